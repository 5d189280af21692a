// Which members are in which chunk, by kind. Members are small dense integers that the caller
// chooses. Every change is O(1), and memory follows the occupied chunks. The order of a listing
// depends on history, so sort it before it can affect a result.
#pragma once

#include "common/base/memory.h"
#include "common/space/chunk.h"

enum {
    CHUNK_ANY_KIND = 0xffff,
    CHUNK_MOVES_MAX = 32
};

typedef struct chunk_grid chunk_grid;

typedef struct {
    chunk_coord chunk;
    uint32_t members;
} chunk_occupancy;

typedef ARRAY(chunk_occupancy) chunk_occupancy_array;

chunk_grid *chunk_grid_create(void);
void chunk_grid_destroy(chunk_grid *grid);

void chunk_grid_insert(chunk_grid *grid, uint32_t member, uint16_t kind, chunk_coord chunk);
void chunk_grid_remove(chunk_grid *grid, uint32_t member);
// True when that is a crossing.
bool chunk_grid_move(chunk_grid *grid, uint32_t member, chunk_coord chunk);

typedef struct {
    uint32_t member;
    chunk_coord chunk;
} chunk_move;

// Makes up to CHUNK_MOVES_MAX moves in order, much faster than one at a time when they are far apart.
void chunk_grid_move_all(chunk_grid *grid, const chunk_move *moves, size_t count);

chunk_coord chunk_grid_chunk_of(const chunk_grid *grid, uint32_t member);
size_t chunk_grid_occupied_count(const chunk_grid *grid);

// These append. Several threads may call them while nothing changes the grid.
void chunk_grid_members(const chunk_grid *grid, chunk_coord chunk, uint16_t kind, u32_array *members);
// The occupied chunks in `box`, found through slabs: the cost follows what is
// occupied, however large the box.
void chunk_grid_occupied(const chunk_grid *grid, chunk_box box, chunk_occupancy_array *found);
// Every occupied chunk, a slice at a time: looks at `count` places from `*place`, which starts at 0, and says
// whether any are left. The grid may change between slices: a chunk keeps its place until it empties.
bool chunk_grid_scan(const chunk_grid *grid, size_t *place, size_t count, chunk_occupancy_array *found);
