// The inside of the broad phase: its cells, and where a box lies among them.
//
// Each level's cells are four times as wide as the last's, from 2 m to 32 km. A box is listed in each
// cell that it touches on one level. A cell also says which of its 64 children exist, so that a search
// descends only into occupied space.
//
// Any number of bodies may share a place if they cannot collide with each other, and each of them must not
// have to look at all the others. So once a cell is crowded, such bodies go to a tree of cells for their role
// and their lowest layer, and a search passes over the trees that hold nothing for it. Most scenes have only
// the main tree. A tier is one level of one tree.
//
// Moves and searches that are far apart would spend their time waiting for memory. So each first puts its
// visits to cells in a queue, and the queue is run with the lists of later visits already asked for.
#pragma once

#include "common/base/prefetch.h"
#include "common/dynamics/broad_phase.h"

enum {
    QUEUED_VISITS = 32,
    FETCHED_VISITS = 3, // ahead of the one that is being made
    PLACED_AHEAD = 6,
    LEVELS = 8,
    TOP_LEVEL = LEVELS - 1,
    MAIN_TREE = 0,
    LAYER_CHOICES = 33, // the lowest of 32 layers, or none
    TREES = 1 + COLLIDER_KINDS * LAYER_CHOICES,
    TOO_WIDE = TREES * LEVELS, // in place of a tier; such a box is at the top of the main tree
    // Boxes go to 32 m cells at least, which a moving body leaves seldom, unless that cell is crowded.
    ROOMY_LEVEL = 2,
    CROWDED_MEMBERS = 192,
    // A new member sets aside its share of cells and lists, so that members which spread out allocate
    // nothing.
    MEMBERS_PER_RESERVED_CELL = 16,
    CACHED_CELLS = 1024, // so few stay in the cache by themselves
};

typedef struct {
    int64_t index[3];
    uint64_t children;
    box_list boxes;
    uint16_t tier;
    bool used;
} cell;

typedef struct {
    uint16_t tier;
    uint8_t own_tree; // where it goes from a crowded cell
} member_place;

typedef struct {
    uint32_t level_members[LEVELS];
    uint32_t levels; // a bit for each that has members
    uint32_t members;
    uint32_t owners;       // the members whose own tree it is, wherever they are
    collision_class holds; // of all its owners since it last had none
} cell_tree;

struct broad_phase {
    cell *cells; // open addressing
    size_t mask, cell_count;
    ARRAY(member_place) places;
    box_pool lists;
    uint32_t side_tree_count;
    uint8_t side_trees[TREES]; // those that have members, but for the main one
    cell_tree trees[TREES];
};

// Where a box lies on a level whose cells are at least as wide. Each of its cells is named by a corner: a bit
// for each axis on which that is the second cell.
typedef struct {
    int64_t first[3];
    uint32_t last_corner;
    uint32_t lows, highs; // in the first cell and the last
} cell_cover;

// Of a cell's width in metres.
static inline uint32_t cell_bits(uint32_t tier) {
    return 2 * (tier % LEVELS) + 1;
}

static inline int64_t cell_of(const grid_box *box, int axis, int32_t side, uint32_t tier) {
    // A cell of the roomy level is a chunk, which a compiler cannot see below.
    if (cell_bits(tier) == CHUNK_METRE_BITS) {
        return box->chunk.along[axis] + (side >> (GRID_UNIT_BITS + CHUNK_METRE_BITS));
    }
    return (box->chunk.along[axis] * FAR_CHUNK_METRES + (side >> GRID_UNIT_BITS)) >> cell_bits(tier);
}

// From the corner of the cell with that index.
static inline int64_t steps_to(const grid_box *box, int axis, int32_t side, uint32_t tier, int64_t index) {
    int64_t corner_metres =
        index * ((int64_t)1 << cell_bits(tier)) - box->chunk.along[axis] * FAR_CHUNK_METRES;
    return ((side - corner_metres * GRID_UNITS_PER_METRE) * (1 << (CELL_STEP_BITS - GRID_UNIT_BITS))) >>
           cell_bits(tier);
}

static inline cell_cover cell_cover_on(const grid_box *box, uint32_t tier) {
    cell_cover cover = {0};
#pragma GCC unroll 3
    FOR_AXES (axis) {
        cover.first[axis] = cell_of(box, axis, box->low[axis], tier);
        uint32_t low = (uint32_t)steps_to(box, axis, box->low[axis], tier, cover.first[axis]);
        uint32_t high = (uint32_t)steps_to(box, axis, box->high[axis], tier, cover.first[axis]);
        cover.last_corner |= high >> CELL_STEP_BITS << axis;
        cover.lows |= low << (CELL_STEP_BITS * axis);
        cover.highs |= (high & CELL_STEP_MAX) << (CELL_STEP_BITS * axis);
    }
    return cover;
}

// Most boxes are on the roomy level, where a cell is a chunk and this comes to very little.
static inline __attribute__((always_inline)) cell_cover cell_cover_of(const grid_box *box, uint32_t tier) {
    return tier % LEVELS == ROOMY_LEVEL ? cell_cover_on(box, ROOMY_LEVEL) : cell_cover_on(box, tier);
}

// Corners run from 0, and come back to it after the last.
static inline uint32_t next_corner(const cell_cover *cover, uint32_t corner) {
    return (corner - cover->last_corner) & cover->last_corner;
}

static inline void index_corner(const cell_cover *cover, uint32_t corner, int64_t index[3]) {
#pragma GCC unroll 3
    FOR_AXES (axis) {
        index[axis] = cover->first[axis] + (corner >> axis & 1);
    }
}

static inline bool cell_cover_has(const cell_cover *cover, const int64_t index[3]) {
    uint64_t outside = 0;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        outside |= ((uint64_t)index[axis] - (uint64_t)cover->first[axis]) &
                   ~(uint64_t)(cover->last_corner >> axis & 1);
    }
    return outside == 0;
}

static inline clipped_box clip_to_corner(const cell_cover *cover, uint32_t corner) {
    static const uint32_t bytes[] = {0, 0xff, 0xff00, 0xffff, 0xff0000, 0xff00ff, 0xffff00, 0xffffff};
    return (clipped_box){cover->lows & ~bytes[corner], cover->highs | bytes[cover->last_corner & ~corner],
                         corner};
}

// For a box of any size.
static inline clipped_box clip_to_cell(const grid_box *box, uint32_t tier, const int64_t index[3]) {
    clipped_box clipped = {0};
#pragma GCC unroll 3
    FOR_AXES (axis) {
        int64_t low = steps_to(box, axis, box->low[axis], tier, index[axis]);
        int64_t high = steps_to(box, axis, box->high[axis], tier, index[axis]);
        clipped.lows |= (uint32_t)(low < 0 ? 0 : low) << (CELL_STEP_BITS * axis);
        clipped.highs |= (uint32_t)(high > CELL_STEP_MAX ? CELL_STEP_MAX : high) << (CELL_STEP_BITS * axis);
        clipped.continued |= (uint32_t)(low < 0) << axis;
    }
    return clipped;
}

// The cells of the top level that a box touches, for one that is wider than they are.
typedef struct {
    int64_t low[3], high[3], index[3];
} wide_walk;

static inline wide_walk walk_start(const grid_box *box) {
    wide_walk walk;
    FOR_AXES (axis) {
        walk.index[axis] = walk.low[axis] = cell_of(box, axis, box->low[axis], TOP_LEVEL);
        walk.high[axis] = cell_of(box, axis, box->high[axis], TOP_LEVEL);
    }
    return walk;
}

static inline bool walk_on(wide_walk *walk) {
    FOR_AXES (axis) {
        if (walk->index[axis] < walk->high[axis]) {
            walk->index[axis]++;
            return true;
        }
        walk->index[axis] = walk->low[axis];
    }
    return false;
}

static inline uint32_t hash_of(uint32_t tier, const int64_t index[3]) {
    uint64_t hash = ((uint64_t)index[0] + tier * 0x51ed27u) * 0x9e3779b97f4a7c15 +
                    (uint64_t)index[1] * 0xc2b2ae3d27d4eb4f + (uint64_t)index[2] * 0x165667b19e3779f9;
    return (uint32_t)(((hash ^ hash >> 29) * 0xbf58476d1ce4e5b9) >> 32);
}

// The cell, or the unused place where it would go.
static inline cell *find_hashed(const broad_phase *grid, uint32_t hash, uint32_t tier,
                                const int64_t index[3]) {
    for (size_t at = hash & grid->mask;; at = (at + 1) & grid->mask) {
        cell *here = &grid->cells[at];
        if (!here->used || ((here->index[0] ^ index[0]) | (here->index[1] ^ index[1]) |
                            (here->index[2] ^ index[2]) | (here->tier ^ tier)) == 0) {
            return here;
        }
    }
}

static inline cell *find_cell(const broad_phase *grid, uint32_t tier, const int64_t index[3]) {
    return find_hashed(grid, hash_of(tier, index), tier, index);
}

typedef enum {
    VISIT_SEARCH,
    VISIT_SEARCH_BELOW, // the cell and all its descendants
    VISIT_ADD,
    VISIT_REPLACE,
    VISIT_REMOVE
} visit_purpose;

typedef struct {
    int64_t index[3];
    uint32_t hash;
    uint32_t owner; // the member that changes, or the search's place in its batch
    clipped_box clipped;
    uint16_t tier, purpose;
} cell_visit;

typedef struct {
    size_t count;
    cell_visit items[QUEUED_VISITS];
} visit_queue;

static inline void prefetch_cell(const broad_phase *grid, uint32_t hash) {
    prefetch(&grid->cells[hash & grid->mask]);
    prefetch(&grid->cells[hash & grid->mask].used);
}

// The queue must have room.
static inline void queue_visit(const broad_phase *grid, visit_queue *queue, visit_purpose purpose,
                               uint32_t owner, uint32_t tier, const int64_t index[3], clipped_box clipped) {
    uint32_t hash = hash_of(tier, index);
    queue->items[queue->count++] =
        (cell_visit){{index[0], index[1], index[2]}, hash, owner, clipped, (uint16_t)tier, (uint16_t)purpose};
    prefetch_cell(grid, hash);
}

static inline cell *visited_cell(const broad_phase *grid, const cell_visit *visit) {
    return find_hashed(grid, visit->hash, visit->tier, visit->index);
}

// The lowest level from `least` on which the box spans at most two cells an axis, or else TOO_WIDE.
static inline uint32_t fitting_level(const grid_box *box, uint32_t least) {
    int32_t widest = 0;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        int32_t width = box->high[axis] - box->low[axis];
        widest = width > widest ? width : widest;
    }
    uint32_t level = least;
    while (level < LEVELS && widest > GRID_UNITS_PER_METRE << cell_bits(level)) {
        level++;
    }
    return level < LEVELS ? level : TOO_WIDE;
}
