// Asking about places: occupied chunks, a chunk's members, and rays.
#include "server/admin/route_parts.h"

#include "server/admin/view_inputs.h"
#include "server/config/entity_json.h"
#include "server/config/game_json.h"
#include "server/sim/query.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    bool has_cursor;
    chunk_coord cursor;
    size_t limit, scanned;
    chunk_occupancy_array chunks;
} chunk_page;

static void free_chunk_page(void *state) {
    chunk_page *page = state;
    ARRAY_FREE(page->chunks);
}

const route_state chunk_page_state = {sizeof(chunk_page), free_chunk_page};

// A cursor is the last chunk of a page, with underscores, which need no escape in a URL.
bool parse_chunk_page(admin_call *call, failure *why) {
    chunk_page *page = call->state;
    char cursor[80] = "";
    if (!call_read_text(call, "cursor", cursor, sizeof cursor, why)) {
        return false;
    }
    for (char *mark = strchr(cursor, '_'); mark; mark = strchr(mark, '_')) {
        *mark = ',';
    }
    page->has_cursor = cursor[0] != '\0';
    if (page->has_cursor && !read_chunk_text(cursor, &page->cursor, why)) {
        return refuse(why, FAILURE_INVALID, "cursor", "cursor: expected the \"next\" of an earlier page");
    }
    return call_read_limit(call, &page->limit, why);
}

static int compare_chunks(const void *a, const void *b) {
    return chunk_compare(((const chunk_occupancy *)a)->chunk, ((const chunk_occupancy *)b)->chunk);
}

// Keeps the lowest chunks past the cursor: one more than the limit, which tells whether there is another
// page.
bool list_chunks(admin_call *call, world *sim, failure *why) {
    (void)why;
    chunk_page *page = call->state;
    size_t known = page->chunks.count;
    call->has_work = chunk_grid_scan(world_chunks(sim), &page->scanned, SCAN_SLICE, &page->chunks);
    chunk_occupancy *chunks = page->chunks.items;
    size_t count = known;
    for (size_t i = known; i < page->chunks.count; i++) {
        if ((!page->has_cursor || chunk_compare(chunks[i].chunk, page->cursor) > 0) &&
            (known <= page->limit || compare_chunks(&chunks[i], &chunks[page->limit]) < 0)) {
            chunks[count++] = chunks[i];
        }
    }
    if (count > known) {
        qsort(chunks, count, sizeof *chunks, compare_chunks);
    }
    // A chunk that emptied and filled again between slices may have been met twice.
    size_t kept = 0;
    for (size_t i = 0; i < count && kept <= page->limit; i++) {
        if (kept == 0 || compare_chunks(&chunks[i], &chunks[kept - 1]) != 0) {
            chunks[kept++] = chunks[i];
        }
    }
    page->chunks.count = kept;
    return true;
}

static void begin_chunk(json_writer *out, chunk_coord chunk, size_t members) {
    json_begin_object(out, NULL);
    json_put_indices(out, "chunk", chunk.along);
    json_put_indices(out, "slab", slab_holding(chunk).along);
    json_put_unsigned(out, "entities", members);
}

void format_chunk_page(admin_call *call, json_writer *out) {
    chunk_page *page = call->state;
    const chunk_occupancy *chunks = page->chunks.items;
    size_t count = page->chunks.count;
    json_begin_object(out, NULL);
    json_begin_array(out, "items");
    for (size_t i = 0; i < count && i < page->limit; i++) {
        begin_chunk(out, chunks[i].chunk, chunks[i].members);
        json_end_object(out);
    }
    json_end_array(out);
    if (count > page->limit) {
        const int64_t *last = chunks[page->limit - 1].chunk.along;
        char cursor[80];
        (void)snprintf(cursor, sizeof cursor, "%" PRId64 "_%" PRId64 "_%" PRId64, last[0], last[1], last[2]);
        json_put_text(out, "next", cursor);
    } else {
        json_put_null(out, "next");
    }
    json_end_object(out);
}

typedef struct {
    far_id id;
    uint16_t kind;
} chunk_member;

typedef struct {
    chunk_coord chunk;
    chunk_occupancy_array occupancy; // one, unless it is empty
    size_t scanned;
    ARRAY(chunk_member) members;
    kind_name_array kinds;
    char *fields; // JSON, or NULL
} chunk_census;

static void free_chunk_census(void *state) {
    chunk_census *census = state;
    ARRAY_FREE(census->occupancy);
    ARRAY_FREE(census->members);
    ARRAY_FREE(census->kinds);
    memory_free(census->fields);
}

const route_state chunk_state = {sizeof(chunk_census), free_chunk_census};

bool parse_chunk(admin_call *call, failure *why) {
    chunk_census *census = call->state;
    return read_chunk_text(call->path_value, &census->chunk, why) || refuse_parameter(why, "chunk");
}

// The slots to look at now. A crowded chunk's members are found among all slots, a slice at a time.
static u32_array next_slots(admin_call *call, const world *sim) {
    chunk_census *census = call->state;
    u32_array slots = {0};
    if (census->scanned == 0) {
        chunk_grid_occupied(world_chunks(sim), (chunk_box){census->chunk, census->chunk}, &census->occupancy);
        if (census->occupancy.count == 0 || census->occupancy.items[0].members <= SCAN_SLICE) {
            chunk_grid_members(world_chunks(sim), census->chunk, CHUNK_ANY_KIND, &slots);
            return slots;
        }
    }
    while (slots.count < SCAN_SLICE && census->scanned < world_slot_limit(sim)) {
        ARRAY_PUSH(slots, (uint32_t)census->scanned++);
    }
    call->has_work = census->scanned < world_slot_limit(sim);
    return slots;
}

bool get_chunk(admin_call *call, world *sim, failure *why) {
    (void)why;
    chunk_census *census = call->state;
    u32_array slots = next_slots(call, sim);
    for (size_t i = 0; i < slots.count; i++) {
        entity_status status;
        if (world_entity_status(sim, world_entity_in_slot(sim, slots.items[i]), &status) &&
            chunk_equal(chunk_of_position(&status.state.position), census->chunk)) {
            ARRAY_PUSH(census->members, (chunk_member){status.id, status.kind});
        }
    }
    ARRAY_FREE(slots);
    if (call->has_work) {
        return true;
    }
    const far_owner owner = owner_of_chunk(census->chunk);
    census->fields = fields_to_json(sim, &owner);
    take_kinds(&census->kinds, sim);
    return true;
}

static int compare_members(const void *a, const void *b) {
    const chunk_member *first = a;
    const chunk_member *second = b;
    return first->kind != second->kind ? first->kind - second->kind
                                       : (first->id > second->id) - (first->id < second->id);
}

void format_chunk(admin_call *call, json_writer *out) {
    chunk_census *census = call->state;
    chunk_member *members = census->members.items;
    size_t count = census->members.count;
    if (count > 1) {
        qsort(members, count, sizeof *members, compare_members);
    }
    begin_chunk(out, census->chunk, count);
    json_begin_object(out, "members");
    for (size_t i = 0; i < count;) {
        uint16_t kind = members[i].kind;
        json_begin_array(out, census->kinds.items[kind].text);
        for (; i < count && members[i].kind == kind; i++) {
            json_put_id(out, NULL, members[i].id);
        }
        json_end_array(out);
    }
    json_end_object(out);
    if (census->fields) {
        json_put_raw(out, "fields", census->fields);
    }
    json_end_object(out);
}

typedef struct {
    far_position from;
    far_vec3 direction;
    float distance;
    query_filter filter;
    char kind[ENTITY_KIND_BYTES];
    bool as_seen;
    uint64_t client_id;
    bool found;
    query_hit hit;
} ray_call;

const route_state ray_state = {sizeof(ray_call)};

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
    ray_call *ray = call->state;
    if (!call_read_body(call, JSON_TABLE(ray_fields), ray, why)) {
        return false;
    }
    ray->filter.kind = ray->kind[0] ? ray->kind : NULL;
    return query_check_travel(ray->direction, ray->distance, why) || call_refuse_body(call, why);
}

bool cast_admin_ray(admin_call *call, world *sim, failure *why) {
    ray_call *ray = call->state;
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
    const ray_call *ray = call->state;
    const query_hit *hit = &ray->hit;
    json_begin_object(out, NULL);
    json_put_bool(out, "hit", ray->found);
    if (ray->found) {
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
