// The boxes in one cell of the broad phase, kept small and side by side so that sixteen are tested at once.
#pragma once

#include "common/base/memory.h"
#include "common/space/cell_map.h"

#include <stdbool.h>

enum {
    CELL_STEP_BITS = 8,
    CELL_STEP_MAX = (1 << CELL_STEP_BITS) - 1,
    BOX_LIST_CLASSES = 22,
};

// The part of a box that lies in a cell, in steps from the cell's corner.
typedef struct {
    uint32_t lows, highs; // a byte for each axis, X lowest
    uint32_t continued;   // a bit for each axis on which the box began in an earlier cell
} clipped_box;

static inline uint8_t step_on_axis(uint32_t steps, size_t axis) {
    return (uint8_t)(steps >> (CELL_STEP_BITS * axis));
}

// Zero is empty.
typedef struct {
    uint32_t first_unit, count;
    uint8_t size_class;
} box_list;

// Room for four boxes and their members.
typedef struct {
    uint32_t words[10];
} box_unit;

// Lists are cut from one array and kept for reuse, so that moving bodies allocate nothing. Zero is empty.
typedef struct {
    ARRAY(box_unit) units;
    uint32_t spare[BOX_LIST_CLASSES]; // one more than the first unit of an unused list
    cell_map far_places;              // from a long list and one of its later members to that member's index
} box_pool;

void box_pool_free(box_pool *pool);

// Sets aside the room that so many members usually take, each in one or two cells.
void box_pool_reserve(box_pool *pool, size_t members);

// Members are below 2^29, and a list holds each at most once.
void box_list_add(box_pool *pool, box_list *list, uint32_t member, const clipped_box *box);
void box_list_replace(box_pool *pool, const box_list *list, uint32_t member, const clipped_box *box);
void box_list_remove(box_pool *pool, box_list *list, uint32_t member);

// Two boxes may share several cells. This appends only the members whose overlap with `box` begins here.
void box_list_search(const box_pool *pool, const box_list *list, const clipped_box *box, u32_array *found);

// These ask memory for what a search will read, and for what a change will.
void box_list_prefetch(const box_pool *pool, const box_list *list);
void box_list_prefetch_members(const box_pool *pool, const box_list *list);
