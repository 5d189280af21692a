// Reading entities: one by its id, or a filtered page.
#include "server/admin/call.h"

#include "common/base/sort.h"

#include <inttypes.h>
#include <stdlib.h>

#define RADIUS_MAX_METRES 1e18

enum {
    NEARBY_MAX_CHUNKS = 7 // each way, which makes a box of under SCAN_SLICE chunks
};

static bool parse_sphere(const admin_call *call, entity_filter *filter, failure *why) {
    const char *near = call_query(call, "near");
    const char *radius = call_query(call, "radius");
    filter->by_distance = near || radius;
    if (!filter->by_distance) {
        return true;
    }
    if (!near || !radius) {
        return refuse(why, FAILURE_INVALID, near ? "radius" : "near", "near and radius go together");
    }
    if (!read_position_text(near, &filter->near, why)) {
        return refuse_parameter(why, "near");
    }
    return (text_to_double(radius, &filter->radius, why) && filter->radius >= 0 &&
            filter->radius <= RADIUS_MAX_METRES) ||
           refuse(why, FAILURE_INVALID, "radius", "radius: expected a number from 0 to %g, not '%.48s'",
                  RADIUS_MAX_METRES, radius);
}

bool parse_entity_filter(admin_call *call, failure *why) {
    entity_filter *filter = &call->filter;
    const char *chunk = call_query(call, "chunk");
    const char *cursor = call_query(call, "cursor");
    filter->by_chunk = chunk != NULL;
    filter->by_kind = call_query(call, "kind") != NULL;
    filter->by_name = call_query(call, "name") != NULL;
    if (chunk && !read_chunk_text(chunk, &filter->chunk, why)) {
        return refuse_parameter(why, "chunk");
    }
    if (cursor && cursor[0] && !text_to_unsigned(cursor, 0, UINT64_MAX, &filter->after, why)) {
        return refuse(why, FAILURE_INVALID, "cursor", "cursor: expected the \"next\" of an earlier page");
    }
    return call_read_limit(call, why) && parse_sphere(call, filter, why) &&
           call_read_text(call, "kind", filter->kind, sizeof filter->kind, why) &&
           call_read_text(call, "name", filter->name, sizeof filter->name, why);
}

// The lowest ids that pass a filter, found without keeping or sorting all that do.
typedef struct {
    const world *sim;
    const entity_filter *filter;
    uint16_t kind;
    size_t wanted;
    far_id ceiling; // no higher id can be among them
    u64_array *ids;
} selection;

static void keep_lowest(selection *chosen) {
    u64_array *ids = chosen->ids;
    if (ids->count > 1) {
        qsort(ids->items, ids->count, sizeof(far_id), compare_u64);
    }
    if (ids->count > 0 && ids->count >= chosen->wanted) {
        ids->count = chosen->wanted;
        chosen->ceiling = ids->items[chosen->wanted - 1];
    }
}

static bool passes(const selection *chosen, far_id id) {
    const entity_filter *filter = chosen->filter;
    const char *name = filter->by_name ? world_entity_name(chosen->sim, id) : "";
    entity_status status;
    return name && strcmp(name, filter->name) == 0 && world_entity_status(chosen->sim, id, &status) &&
           (!filter->by_kind || status.kind == chosen->kind) &&
           (!filter->by_chunk || chunk_equal(chunk_of_position(&status.state.position), filter->chunk)) &&
           (!filter->by_distance ||
            position_distance(&filter->near, &status.state.position) <= filter->radius);
}

static void consider(selection *chosen, uint32_t slot) {
    far_id id = world_entity_in_slot(chosen->sim, slot);
    if (id <= chosen->filter->after || id > chosen->ceiling || !passes(chosen, id)) {
        return;
    }
    ARRAY_PUSH(*chosen->ids, id);
    if (chosen->ids->count == 2 * chosen->wanted) {
        keep_lowest(chosen);
    }
}

// False, with nothing done, unless the filter names a neighbourhood that one slice can cover.
static bool consider_nearby_chunks(selection *chosen) {
    const entity_filter *filter = chosen->filter;
    chunk_coord centre = filter->by_chunk ? filter->chunk : chunk_of_position(&filter->near);
    int64_t reach = filter->by_chunk ? 0 : (int64_t)(filter->radius / FAR_CHUNK_METRES) + 1;
    const chunk_grid *grid = world_chunks(chosen->sim);
    if (!(filter->by_chunk || filter->by_distance) ||
        (reach > NEARBY_MAX_CHUNKS && chunk_grid_occupied_count(grid) > SCAN_SLICE)) {
        return false;
    }
    chunk_occupancy_array chunks = {0};
    u32_array slots = {0};
    chunk_grid_occupied(grid, chunk_box_grown((chunk_box){centre, centre}, reach), &chunks);
    size_t members = 0;
    for (size_t i = 0; i < chunks.count; i++) {
        members += chunks.items[i].members;
    }
    for (size_t i = 0; members <= SCAN_SLICE && i < chunks.count; i++) {
        chunk_grid_members(grid, chunks.items[i].chunk, chosen->kind, &slots);
    }
    for (size_t i = 0; i < slots.count; i++) {
        consider(chosen, slots.items[i]);
    }
    ARRAY_FREE(slots);
    ARRAY_FREE(chunks);
    return members <= SCAN_SLICE;
}

// False when no slot is left that could matter. An id is never below its slot.
static bool consider_slice(selection *chosen, size_t *scanned) {
    size_t limit = world_slot_limit(chosen->sim);
    for (size_t end = *scanned + SCAN_SLICE; *scanned < end && *scanned < limit; ++*scanned) {
        consider(chosen, (uint32_t)*scanned);
    }
    return *scanned < limit && *scanned <= chosen->ceiling;
}

bool take_entity_fields(admin_call *call, const world *sim) {
    for (size_t bytes = 0; call->fields_taken < call->entities.count && bytes < FIELDS_SLICE_BYTES;) {
        bytes += entity_record_take_fields(sim, &call->entities.items[call->fields_taken++]);
    }
    return call->fields_taken < call->entities.count;
}

// Looks for one more than the limit, which tells whether there is another page. Ticks may run between
// slices, so the entities are judged again and copied at the end, all from one tick.
static void find_entities(admin_call *call, const world *sim) {
    entity_filter *filter = &call->filter;
    u64_array *ids = &call->ids;
    selection chosen = {sim, filter, CHUNK_ANY_KIND, call->limit + 1, UINT64_MAX, ids};
    if (filter->by_kind && !world_find_kind(chosen.sim, filter->kind, &chosen.kind)) {
        call->found_all = true;
        return;
    }
    if (ids->count > call->limit) {
        chosen.ceiling = ids->items[call->limit];
    }
    size_t known = ids->count;
    call->found_all =
        (call->scanned == 0 && consider_nearby_chunks(&chosen)) || !consider_slice(&chosen, &call->scanned);
    if (ids->count != known) {
        keep_lowest(&chosen);
    }
    for (size_t i = 0; call->found_all && i < ids->count && i < call->limit; i++) {
        if (passes(&chosen, ids->items[i])) {
            (void)entity_record_take_body(sim, ids->items[i], ARRAY_ADD(call->entities));
        }
    }
}

bool list_entities(admin_call *call, world *sim, failure *why) {
    (void)why;
    if (!call->found_all) {
        find_entities(call, sim);
    }
    call->has_work = !call->found_all || take_entity_fields(call, sim);
    return true;
}

static void begin_items(const admin_call *call, json_writer *out) {
    json_begin_object(out, NULL);
    json_begin_array(out, "items");
    for (size_t i = 0; i < call->entities.count; i++) {
        json_put_entity(out, NULL, &call->entities.items[i]);
    }
    json_end_array(out);
}

void format_entity_page(admin_call *call, json_writer *out) {
    begin_items(call, out);
    json_put_id_or_null(out, "next", call->ids.count > call->limit ? call->ids.items[call->limit - 1] : 0);
    json_end_object(out);
}

bool get_entity(admin_call *call, world *sim, failure *why) {
    *ARRAY_ADD(call->entities) = (entity_report){0};
    return entity_record_take(sim, call->id, call->entities.items) ||
           refuse(why, FAILURE_NOT_FOUND, "id", "there is no entity %" PRIu64, call->id);
}

void format_entities(admin_call *call, json_writer *out) {
    if (call->as_list) {
        begin_items(call, out);
        json_end_object(out);
    } else {
        json_put_entity(out, NULL, &call->entities.items[0]);
    }
}
