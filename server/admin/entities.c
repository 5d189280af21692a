// Reading entities: one by its id, or a filtered page.
#include "server/admin/route_parts.h"

#include "common/base/sort.h"
#include "server/admin/entity_copies.h"

#include <inttypes.h>
#include <stdlib.h>

#define RADIUS_MAX_METRES 1e18

enum {
    NEARBY_MAX_CHUNKS = 7 // each way, which makes a box of under SCAN_SLICE chunks
};

bool entity_copies_take_fields(entity_copies *copies, const world *sim) {
    for (size_t bytes = 0; copies->fields_taken < copies->reports.count && bytes < FIELDS_SLICE_BYTES;) {
        bytes += entity_record_take_fields(sim, &copies->reports.items[copies->fields_taken++]);
    }
    return copies->fields_taken < copies->reports.count;
}

void entity_copies_put(json_writer *out, const entity_copies *copies) {
    json_begin_array(out, "items");
    for (size_t i = 0; i < copies->reports.count; i++) {
        json_put_entity(out, NULL, &copies->reports.items[i]);
    }
    json_end_array(out);
}

void entity_copies_free(entity_copies *copies) {
    for (size_t i = 0; i < copies->reports.count; i++) {
        entity_record_free(&copies->reports.items[i]);
    }
    ARRAY_FREE(copies->reports);
}

typedef struct {
    bool by_chunk, by_distance, by_kind, by_name;
    chunk_coord chunk;
    far_position near;
    double radius;
    char kind[ENTITY_KIND_BYTES], name[ENTITY_NAME_BYTES];
    far_id after;
} listing_filter;

typedef struct {
    listing_filter filter;
    size_t limit, scanned;
    u64_array ids;
    bool found_all; // the search is over, and only fields are left to copy
    entity_copies copies;
} entity_page;

static void free_entity_page(void *state) {
    entity_page *page = state;
    ARRAY_FREE(page->ids);
    entity_copies_free(&page->copies);
}

const route_state entity_page_state = {sizeof(entity_page), free_entity_page};

static bool parse_sphere(const admin_call *call, listing_filter *filter, failure *why) {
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
    entity_page *page = call->state;
    listing_filter *filter = &page->filter;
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
    return call_read_limit(call, &page->limit, why) && parse_sphere(call, filter, why) &&
           call_read_text(call, "kind", filter->kind, sizeof filter->kind, why) &&
           call_read_text(call, "name", filter->name, sizeof filter->name, why);
}

// The lowest ids that pass a filter, found without keeping or sorting all that do.
typedef struct {
    const world *sim;
    const listing_filter *filter;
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
    const listing_filter *filter = chosen->filter;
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
    const listing_filter *filter = chosen->filter;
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

// Counts on from the cursor, which soon fills a page where ids are dense. False, with nothing done, unless
// that settles it.
static bool consider_next_ids(selection *chosen) {
    far_id last = chosen->filter->after;
    for (size_t tries = 0; tries < SCAN_SLICE; tries++) {
        if (last >= world_next_id(chosen->sim) - 1 || chosen->ids->count == chosen->wanted) {
            return true;
        }
        if (passes(chosen, ++last)) {
            ARRAY_PUSH(*chosen->ids, last);
        }
    }
    chosen->ids->count = 0;
    return false;
}

// False when no slot is left.
static bool consider_slice(selection *chosen, size_t *scanned) {
    size_t limit = world_slot_limit(chosen->sim);
    for (size_t end = *scanned + SCAN_SLICE; *scanned < end && *scanned < limit; ++*scanned) {
        consider(chosen, (uint32_t)*scanned);
    }
    return *scanned < limit;
}

// Looks for one more than the limit, which tells whether there is another page. Ticks may run between
// slices, so the entities are judged again and copied at the end, all from one tick.
static void find_entities(entity_page *page, const world *sim) {
    listing_filter *filter = &page->filter;
    u64_array *ids = &page->ids;
    selection chosen = {sim, filter, CHUNK_ANY_KIND, page->limit + 1, UINT64_MAX, ids};
    if (filter->by_kind && !world_find_kind(chosen.sim, filter->kind, &chosen.kind)) {
        page->found_all = true;
        return;
    }
    if (ids->count > page->limit) {
        chosen.ceiling = ids->items[page->limit];
    }
    size_t known = ids->count;
    page->found_all =
        (page->scanned == 0 && (consider_nearby_chunks(&chosen) || consider_next_ids(&chosen))) ||
        !consider_slice(&chosen, &page->scanned);
    if (ids->count != known) {
        keep_lowest(&chosen);
    }
    for (size_t i = 0; page->found_all && i < ids->count && i < page->limit; i++) {
        if (passes(&chosen, ids->items[i])) {
            (void)entity_record_take_body(sim, ids->items[i], ARRAY_ADD(page->copies.reports));
        }
    }
}

bool list_entities(admin_call *call, world *sim, failure *why) {
    (void)why;
    entity_page *page = call->state;
    if (!page->found_all) {
        find_entities(page, sim);
    }
    call->has_work = !page->found_all || entity_copies_take_fields(&page->copies, sim);
    return true;
}

void format_entity_page(admin_call *call, json_writer *out) {
    entity_page *page = call->state;
    json_begin_object(out, NULL);
    entity_copies_put(out, &page->copies);
    json_put_id_or_null(out, "next", page->ids.count > page->limit ? page->ids.items[page->limit - 1] : 0);
    json_end_object(out);
}

typedef struct {
    far_id id;
    entity_report report;
} entity_call;

static void free_entity_call(void *state) {
    entity_call *entity = state;
    entity_record_free(&entity->report);
}

const route_state entity_state = {sizeof(entity_call), free_entity_call};

bool parse_entity_id(admin_call *call, failure *why) {
    entity_call *entity = call->state;
    return call_read_id(call, &entity->id, why);
}

bool get_entity(admin_call *call, world *sim, failure *why) {
    entity_call *entity = call->state;
    return entity_record_take(sim, entity->id, &entity->report) ||
           refuse(why, FAILURE_NOT_FOUND, "id", "there is no entity %" PRIu64, entity->id);
}

void format_entity(admin_call *call, json_writer *out) {
    const entity_call *entity = call->state;
    json_put_entity(out, NULL, &entity->report);
}
