// Finds the boxes that may overlap a box. It is a sparse grid of several levels on integer
// coordinates, so it costs the same at any distance and holds pebbles beside 4 km floors.
// It may report too much, and never affects a result.
#pragma once

#include "common/base/memory.h"
#include "common/space/position.h"

enum {
    GRID_UNIT_BITS = 6,
    GRID_UNITS_PER_METRE = 1 << GRID_UNIT_BITS
};

// Inclusive, in grid units from the corner of `chunk`.
typedef struct {
    int64_t chunk[3];
    int32_t low[3], high[3];
} grid_box;

// The box that holds `at` + `low` to `at` + `high`. Those must be within 10^7 m.
grid_box grid_box_around(const far_position *at, far_vec3 low, far_vec3 high);

typedef struct broad_phase broad_phase;

broad_phase *broad_phase_create(void);
void broad_phase_destroy(broad_phase *grid);

void broad_phase_insert(broad_phase *grid, uint32_t member, const grid_box *box);
// `box` must be where the member is, though it may be given from another chunk.
void broad_phase_remove(broad_phase *grid, uint32_t member, const grid_box *box);
void broad_phase_move(broad_phase *grid, uint32_t member, const grid_box *from, const grid_box *to);

// A loop of moves that are far apart waits for memory unless it calls these in turn, a few moves ahead.
void broad_phase_prefetch_cells(const broad_phase *grid, uint32_t member, const grid_box *box);
void broad_phase_prefetch_lists(const broad_phase *grid, const grid_box *box);

// Appends each member once, in no particular order. It gives up, and returns false, soon after
// `found` passes `limit`. Several threads may ask at once.
bool broad_phase_query(const broad_phase *grid, const grid_box *box, size_t limit, u32_array *found);
