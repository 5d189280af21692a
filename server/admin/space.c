// Asking about places: occupied chunks, a chunk's members, and rays.
#include "server/admin/call.h"

#include "server/admin/view_inputs.h"
#include "server/config/game_json.h"
#include "server/sim/rewind.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

// A cursor is the last chunk of a page, with underscores, which need no escape in a URL.
bool parse_chunk_page(admin_call *call, failure *why) {
    char cursor[80] = "";
    if (!call_read_text(call, "cursor", cursor, sizeof cursor, why)) {
        return false;
    }
    for (char *mark = strchr(cursor, '_'); mark; mark = strchr(mark, '_')) {
        *mark = ',';
    }
    call->has_cursor = cursor[0] != '\0';
    if (call->has_cursor && !read_chunk_text(cursor, &call->chunk, why)) {
        return refuse(why, FAILURE_INVALID, "cursor", "cursor: expected the \"next\" of an earlier page");
    }
    return call_read_limit(call, why);
}

static int compare_chunks(const void *a, const void *b) {
    return chunk_compare(((const chunk_occupancy *)a)->chunk, ((const chunk_occupancy *)b)->chunk);
}

// Keeps the lowest chunks past the cursor: one more than the limit, which tells whether there is another
// page.
bool list_chunks(admin_call *call, world *sim, failure *why) {
    (void)why;
    size_t known = call->chunks.count;
    call->has_work = chunk_grid_scan(world_chunks(sim), &call->scanned, SCAN_SLICE, &call->chunks);
    chunk_occupancy *chunks = call->chunks.items;
    size_t count = known;
    for (size_t i = known; i < call->chunks.count; i++) {
        if ((!call->has_cursor || chunk_compare(chunks[i].chunk, call->chunk) > 0) &&
            (known <= call->limit || compare_chunks(&chunks[i], &chunks[call->limit]) < 0)) {
            chunks[count++] = chunks[i];
        }
    }
    if (count > known) {
        qsort(chunks, count, sizeof *chunks, compare_chunks);
    }
    // A chunk that emptied and filled again between slices may have been met twice.
    size_t kept = 0;
    for (size_t i = 0; i < count && kept <= call->limit; i++) {
        if (kept == 0 || compare_chunks(&chunks[i], &chunks[kept - 1]) != 0) {
            chunks[kept++] = chunks[i];
        }
    }
    call->chunks.count = kept;
    return true;
}

static void begin_chunk(json_writer *out, chunk_coord chunk, size_t members) {
    json_begin_object(out, NULL);
    json_put_indices(out, "chunk", chunk.along);
    json_put_slab(out, "slab", chunk.along);
    json_put_unsigned(out, "entities", members);
}

void format_chunk_page(admin_call *call, json_writer *out) {
    const chunk_occupancy *chunks = call->chunks.items;
    size_t count = call->chunks.count;
    json_begin_object(out, NULL);
    json_begin_array(out, "items");
    for (size_t i = 0; i < count && i < call->limit; i++) {
        begin_chunk(out, chunks[i].chunk, chunks[i].members);
        json_end_object(out);
    }
    json_end_array(out);
    if (count > call->limit) {
        const int64_t *last = chunks[call->limit - 1].chunk.along;
        char cursor[80];
        (void)snprintf(cursor, sizeof cursor, "%" PRId64 "_%" PRId64 "_%" PRId64, last[0], last[1], last[2]);
        json_put_text(out, "next", cursor);
    } else {
        json_put_null(out, "next");
    }
    json_end_object(out);
}

bool parse_chunk(admin_call *call, failure *why) {
    return read_chunk_text(call->path_value, &call->chunk, why) || refuse_parameter(why, "chunk");
}

// The slots to look at now. A crowded chunk's members are found among all slots, a slice at a time.
static u32_array next_slots(admin_call *call, const world *sim) {
    u32_array slots = {0};
    if (call->scanned == 0) {
        chunk_grid_occupied(world_chunks(sim), (chunk_box){call->chunk, call->chunk}, &call->chunks);
        if (call->chunks.count == 0 || call->chunks.items[0].members <= SCAN_SLICE) {
            chunk_grid_members(world_chunks(sim), call->chunk, CHUNK_ANY_KIND, &slots);
            return slots;
        }
    }
    while (slots.count < SCAN_SLICE && call->scanned < world_slot_limit(sim)) {
        ARRAY_PUSH(slots, (uint32_t)call->scanned++);
    }
    call->has_work = call->scanned < world_slot_limit(sim);
    return slots;
}

bool get_chunk(admin_call *call, world *sim, failure *why) {
    (void)why;
    u32_array slots = next_slots(call, sim);
    for (size_t i = 0; i < slots.count; i++) {
        entity_status status;
        if (world_entity_status(sim, world_entity_in_slot(sim, slots.items[i]), &status) &&
            chunk_equal(chunk_of_position(&status.state.position), call->chunk)) {
            ARRAY_PUSH(call->members, (chunk_member){status.id, status.kind});
        }
    }
    ARRAY_FREE(slots);
    if (call->has_work) {
        return true;
    }
    const far_owner owner = owner_of_chunk(call->chunk);
    call->game_text = fields_to_json(sim, &owner);
    call_take_kinds(call, sim);
    return true;
}

static int compare_members(const void *a, const void *b) {
    const chunk_member *first = a;
    const chunk_member *second = b;
    return first->kind != second->kind ? first->kind - second->kind
                                       : (first->id > second->id) - (first->id < second->id);
}

void format_chunk(admin_call *call, json_writer *out) {
    chunk_member *members = call->members.items;
    size_t count = call->members.count;
    if (count > 1) {
        qsort(members, count, sizeof *members, compare_members);
    }
    begin_chunk(out, call->chunk, count);
    json_begin_object(out, "members");
    for (size_t i = 0; i < count;) {
        uint16_t kind = members[i].kind;
        json_begin_array(out, call->kinds.items[kind].text);
        for (; i < count && members[i].kind == kind; i++) {
            json_put_id(out, NULL, members[i].id);
        }
        json_end_array(out);
    }
    json_end_object(out);
    if (call->game_text) {
        json_put_raw(out, "fields", call->game_text);
    }
    json_end_object(out);
}

static bool read_viewer(const json *value, void *target, const void *context, failure *why) {
    (void)context;
    ray_call *ray = target;
    ray->as_seen = true;
    return json_read_unsigned(value, 0, UINT64_MAX, &ray->client_id, why);
}

static const json_field ray_fields[] = {
    {"from", FIELD_POSITION, MEMBER(ray_call, from), .required = true, .help = "Where it starts."},
    {"direction", FIELD_VEC3, MEMBER(ray_call, direction), .required = true, .help = "Of any length."},
    {"distance", FIELD_FLOAT, MEMBER(ray_call, distance), .required = true, .max = (double)QUERY_MAX_METRES,
     .help = "How far to look, in metres."},
    {"kind", FIELD_TEXT, MEMBER(ray_call, kind), .help = "Pass through bodies of other kinds."},
    {"ignore_entity", FIELD_UNSIGNED, MEMBER(ray_call, filter.ignore_entity),
     .help = "Pass through this entity."},
    {"ignore_layers", FIELD_UNSIGNED, MEMBER(ray_call, filter.ignore_layers),
     .help = "Pass through bodies that are only on these layers."},
    {"ignore_terrain", FIELD_BOOL, MEMBER(ray_call, filter.ignore_terrain), .help = "Pass through terrain."},
    {"ignore_bodies", FIELD_BOOL, MEMBER(ray_call, filter.ignore_bodies), .help = "Pass through bodies."},
    {"include_sensors", FIELD_BOOL, MEMBER(ray_call, filter.include_sensors), .help = "Stop at sensors too."},
    {"client", FIELD_CUSTOM, .read = read_viewer,
     .schema = SCHEMA(SCHEMA_EITHER, OPTIONS(&count_schema, &id_schema)),
     .help = "Cast against the world as this client last saw it."},
};
const json_schema ray_schema = {SCHEMA_OBJECT, "Ray", KEYS(ray_fields)};

bool parse_ray(admin_call *call, failure *why) {
    ray_call *ray = &call->ray;
    if (!call_read_body(call, JSON_TABLE(ray_fields), ray, why)) {
        return false;
    }
    ray->filter.kind = ray->kind[0] ? ray->kind : NULL;
    return query_check_travel(ray->direction, ray->distance, why) || call_refuse_body(call, why);
}

bool cast_admin_ray(admin_call *call, world *sim, failure *why) {
    ray_call *ray = &call->ray;
    if (ray->as_seen && !world_find_session(sim, ray->client_id)) {
        return refuse(why, FAILURE_NOT_FOUND, "client", "no client with that id is in the world");
    }
    if (ray->as_seen && !world_check_rewind(sim, &ray->filter, why)) {
        return false;
    }
    ray->found = ray->as_seen ? world_cast_ray_as_seen(sim, ray->client_id, &ray->from, ray->direction,
                                                       ray->distance, &ray->filter, &ray->hit)
                              : world_cast_ray(sim, &ray->from, ray->direction, ray->distance, &ray->filter,
                                               &ray->hit);
    return true;
}

void format_ray(admin_call *call, json_writer *out) {
    static const char *const details[] = {"distance", "position", "normal",
                                          "entity",   "material", "started_inside"};
    const query_hit *hit = &call->ray.hit;
    json_begin_object(out, NULL);
    json_put_bool(out, "hit", call->ray.found);
    if (call->ray.found) {
        json_put_float(out, "distance", hit->distance);
        json_put_position(out, "position", &hit->position);
        json_put_vec3(out, "normal", hit->normal);
        json_put_id_or_null(out, "entity", hit->entity);
        if (hit->entity) {
            json_put_null(out, "material");
        } else {
            json_put_unsigned(out, "material", hit->material);
        }
        json_put_bool(out, "started_inside", hit->started_inside);
    } else {
        for (size_t i = 0; i < COUNT_OF(details); i++) {
            json_put_null(out, details[i]);
        }
    }
    json_end_object(out);
}
