// Occupied chunks seen from above. Cells double in size whenever there are too many, which bounds the
// memory and the answer for any world.
#include "server/admin/route_parts.h"

#include "server/admin/view_inputs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAP_SLICE_CHUNKS = 2048
};

typedef struct {
    int64_t cell[3]; // Y is 0
    uint32_t entities, chunks;
    chunk_occupancy fullest;
} map_cell;

typedef struct {
    chunk_box area; // whose Y is ignored
    int level;
    size_t limit, scanned;
    chunk_occupancy_array slice;
    bool has_more_chunks;
    ARRAY(map_cell) cells;
    cell_map indices; // into `cells`, from 1
} world_map;

static void free_map(void *state) {
    world_map *map = state;
    ARRAY_FREE(map->slice);
    ARRAY_FREE(map->cells);
    cell_map_free(&map->indices);
}

const route_state map_state = {sizeof(world_map), free_map};

bool parse_map(admin_call *call, failure *why) {
    world_map *map = call->state;
    uint64_t limit = MAP_DEFAULT_CELLS;
    far_position centre = {0};
    double radius = (double)METRE_LIMIT;
    bool is_local = call_query(call, "near") || call_query(call, "radius");
    if ((is_local && !(call_require(call, "near", why) && call_require(call, "radius", why))) ||
        !call_read_near(call, &centre, why) ||
        !call_read_radius(call, VIEW_RADIUS_MAX_METRES, &radius, why) ||
        !call_read_count(call, "limit", MAP_MIN_CELLS, MAP_MAX_CELLS, &limit, why)) {
        return false;
    }
    map->limit = (size_t)limit;
    map->area = chunks_around(&centre, radius);
    map->has_more_chunks = true;
    return true;
}

static void add_cell(world_map *map, map_cell part) {
    uint32_t found = cell_map_find(&map->indices, part.cell);
    if (!found) {
        ARRAY_PUSH(map->cells, part);
        cell_map_insert(&map->indices, part.cell, (uint32_t)map->cells.count);
        return;
    }
    map_cell *whole = &map->cells.items[found - 1];
    whole->entities += part.entities;
    whole->chunks += part.chunks;
    whole->fullest = part.fullest.members > whole->fullest.members ? part.fullest : whole->fullest;
}

// In place: no cell is written before it has been read.
static void double_cells(world_map *map) {
    size_t count = map->cells.count;
    map->level++;
    map->cells.count = 0;
    cell_map_free(&map->indices);
    map->indices = (cell_map){0};
    cell_map_reserve(&map->indices, count);
    for (size_t i = 0; i < count; i++) {
        map_cell part = map->cells.items[i];
        part.cell[0] >>= 1;
        part.cell[2] >>= 1;
        add_cell(map, part);
    }
}

static void add_slice(world_map *map, const world *sim) {
    map->slice.count = 0;
    map->has_more_chunks = chunk_grid_scan(world_chunks(sim), &map->scanned, MAP_SLICE_CHUNKS, &map->slice);
    for (size_t i = 0; i < map->slice.count; i++) {
        const chunk_occupancy *found = &map->slice.items[i];
        int64_t x = found->chunk.along[0];
        int64_t z = found->chunk.along[2];
        if (chunk_box_holds(&map->area, chunk_at(x, map->area.min.along[1], z))) {
            add_cell(map, (map_cell){{x >> map->level, 0, z >> map->level}, found->members, 1, *found});
        }
    }
}

bool take_map(admin_call *call, world *sim, failure *why) {
    (void)why;
    world_map *map = call->state;
    if (map->cells.count > map->limit) {
        double_cells(map);
    } else {
        add_slice(map, sim);
    }
    call->has_work = map->has_more_chunks || map->cells.count > map->limit;
    return true;
}

static int compare_cells(const void *a, const void *b) {
    return cells_compare(((const map_cell *)a)->cell, ((const map_cell *)b)->cell);
}

void format_map(admin_call *call, json_writer *out) {
    world_map *map = call->state;
    if (map->cells.count > 1) {
        qsort(map->cells.items, map->cells.count, sizeof(map_cell), compare_cells);
    }
    json_begin_object(out, NULL);
    json_put_signed(out, "level", map->level);
    json_begin_array(out, "items");
    for (size_t i = 0; i < map->cells.count; i++) {
        const map_cell *cell = &map->cells.items[i];
        char indices[64];
        (void)snprintf(indices, sizeof indices, "[\"%" PRId64 "\",\"%" PRId64 "\"]", cell->cell[0],
                       cell->cell[2]);
        json_begin_object(out, NULL);
        json_put_raw(out, "cell", indices);
        json_put_unsigned(out, "entities", cell->entities);
        json_put_unsigned(out, "chunks", cell->chunks);
        json_put_indices(out, "fullest", cell->fullest.chunk.along);
        json_end_object(out);
    }
    json_end_array(out);
    json_end_object(out);
}

static const json_field cell_keys[] = {
    KEY("cell", TUPLE_OF(2, SCHEMA(SCHEMA_TEXT, .pattern = "^-?[0-9]+$")),
        "X and Z of its chunks, shifted right by the level."),
    KEY("entities", &count_schema, "At any height."),
    KEY("chunks", &count_schema, "How many of its chunks are occupied."),
    KEY("fullest", &indices_schema, "The chunk that has the most."),
};
static const json_field map_keys[] = {
    KEY("level", &count_schema, "A cell is 2 to this power chunks a side."),
    KEY("items", LIST_OF(SCHEMA(SCHEMA_OBJECT, KEYS(cell_keys))), "In order of X, then Z."),
};
const json_schema map_schema = {SCHEMA_OBJECT, "Map", KEYS(map_keys)};
