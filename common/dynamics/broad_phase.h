// Finds the boxes that may overlap a box. It is a sparse grid of several levels on integer
// coordinates, so it costs the same at any distance and holds pebbles beside 4 km floors.
// It may report too much, and never affects a result.
#pragma once

#include "common/base/memory.h"
#include "common/dynamics/box_list.h"
#include "common/dynamics/collision_filter.h"
#include "common/space/chunk.h"

enum {
    GRID_UNIT_BITS = 6,
    GRID_UNITS_PER_METRE = 1 << GRID_UNIT_BITS
};

// Inclusive, in grid units from the corner of `chunk`.
typedef struct {
    chunk_coord chunk;
    int32_t low[3], high[3];
} grid_box;

// The box that holds `at` + `low` to `at` + `high`. Those must be within 10^7 m.
grid_box grid_box_around(const far_position *at, far_vec3 low, far_vec3 high);

typedef struct broad_phase broad_phase;

broad_phase *broad_phase_create(void);
void broad_phase_destroy(broad_phase *grid);

void broad_phase_insert(broad_phase *grid, uint32_t member, const grid_box *box, collision_class what);
// `box` must be where the member is, though it may be given from another chunk.
void broad_phase_remove(broad_phase *grid, uint32_t member, const grid_box *box);

// A member's new box, with some facts that are the caller's own.
typedef struct {
    grid_box box, old_box;
    uint32_t member;
    collision_class what;
    bool awake, coasting, collides_with_terrain;
} grid_change;

// From each one's `old_box`. Many at once are much faster than one at a time.
void broad_phase_move(broad_phase *grid, const grid_change *changes, size_t count);

// Appends each member once, in no particular order. It gives up, and returns false, soon after
// `found` passes `limit`. It may leave out members that `filter` does not admit, and does where there are
// many of them. NULL admits all. Several threads may ask at once.
bool broad_phase_query(const broad_phase *grid, const grid_box *box, const collision_filter *filter,
                       size_t limit, u32_array *found);

typedef struct {
    const grid_box *box;
    const collision_filter *filter;
    size_t end; // receives the length of `found` after its members
} grid_query;

// The same for many boxes, and faster.
void broad_phase_query_all(const broad_phase *grid, grid_query *queries, size_t count, u32_array *found);

// Asks memory for what queries within these few boxes will read.
void broad_phase_warm(const broad_phase *grid, const grid_box *boxes, size_t count);
// False when there is no need, because the grid is small.
bool broad_phase_needs_warming(const broad_phase *grid);
