// Reads counts, points and radii from a query, and copies the names of kinds.
#include "server/admin/view_inputs.h"

#include <math.h>

bool call_read_count(const admin_call *call, const char *name, uint64_t min, uint64_t max, uint64_t *count,
                     failure *why) {
    const char *text = call_query(call, name);
    return !text || text_to_unsigned(text, min, max, count, why) || refuse_parameter(why, name);
}

bool call_read_radius(const admin_call *call, double max_metres, double *metres, failure *why) {
    const char *text = call_query(call, "radius");
    return !text || (text_to_double(text, metres, why) && *metres >= 0 && *metres <= max_metres) ||
           refuse(why, FAILURE_INVALID, "radius", "radius: expected a number from 0 to %g, not '%.48s'",
                  max_metres, text);
}

bool call_read_near(const admin_call *call, far_position *at, failure *why) {
    const char *text = call_query(call, "near");
    return !text || read_position_text(text, at, why) || refuse_parameter(why, "near");
}

bool call_require(const admin_call *call, const char *name, failure *why) {
    return call_query(call, name) || refuse(why, FAILURE_INVALID, name, "this route needs %s=", name);
}

chunk_box chunks_around(const far_position *centre, double radius_metres) {
    chunk_box box = {chunk_of_position(centre), chunk_of_position(centre)};
    FOR_AXES (axis) {
        double local = (double)centre->local[axis];
        box.min.along[axis] += (int64_t)floor((local - radius_metres) / FAR_CHUNK_METRES);
        box.max.along[axis] += (int64_t)floor((local + radius_metres) / FAR_CHUNK_METRES);
    }
    return chunk_box_intersection(box, ALL_CHUNKS);
}

void take_kinds(kind_name_array *kinds, const world *sim) {
    ARRAY_RESIZE(*kinds, world_kind_count(sim));
    for (size_t kind = 0; kind < kinds->count; kind++) {
        const char *name = world_kind_name(sim, (uint16_t)kind);
        memcpy(kinds->items[kind].text, name, strlen(name) + 1);
    }
}

void put_kinds(json_writer *out, const kind_name_array *kinds) {
    json_begin_array(out, "kinds");
    for (size_t i = 0; i < kinds->count; i++) {
        json_put_text(out, NULL, kinds->items[i].text);
    }
    json_end_array(out);
}
