// Each level's cells are four times as wide as the last's, from 2 m to 32 km. A box is listed in each
// cell that it touches on one level. A cell also says which of its 64 children exist, so that a search
// descends only into occupied space.
#include "common/dynamics/broad_phase.h"

#include "common/base/prefetch.h"
#include "common/dynamics/box_list.h"

enum {
    LEVELS = 8,
    // Boxes go to 32 m cells at least, which a moving body leaves seldom, unless that cell is crowded.
    ROOMY_LEVEL = 2,
    CROWDED_MEMBERS = 192,
    // A new member sets aside its share of cells and lists, so that members which spread out allocate
    // nothing.
    MEMBERS_PER_RESERVED_CELL = 16,
    WARM_CELLS_MAX = 4 * GRID_WARM_BATCH,
};

typedef struct {
    int64_t index[3];
    uint64_t children;
    box_list boxes;
    uint8_t level;
    bool used;
} cell;

struct broad_phase {
    cell *cells; // open addressing
    size_t mask, cell_count;
    size_t level_members[LEVELS];
    ARRAY(uint8_t) member_levels;
    box_pool lists;
};

typedef struct {
    int64_t low[3], high[3];
} cell_range;

grid_box grid_box_around(const far_position *at, far_vec3 low, far_vec3 high) {
    grid_box box;
    FOR_AXES (axis) {
        box.chunk[axis] = at->chunk[axis];
        box.low[axis] = float_floor((at->local[axis] + vec3_axis(low, axis)) * GRID_UNITS_PER_METRE - 0.125f);
        box.high[axis] =
            float_floor((at->local[axis] + vec3_axis(high, axis)) * GRID_UNITS_PER_METRE + 0.125f) + 1;
    }
    return box;
}

// Of a cell's width in metres.
static inline uint32_t cell_bits(uint32_t level) {
    return 2 * level + 1;
}

static inline cell_range range_of(const grid_box *box, uint32_t level) {
    cell_range range;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        int64_t corner = box->chunk[axis] * FAR_CHUNK_METRES;
        range.low[axis] = (corner + (box->low[axis] >> GRID_UNIT_BITS)) >> cell_bits(level);
        range.high[axis] = (corner + (box->high[axis] >> GRID_UNIT_BITS)) >> cell_bits(level);
    }
    return range;
}

// Steps `index` through the range, and says whether there is more.
static inline bool next_index(const cell_range *range, int64_t index[3]) {
#pragma GCC unroll 3
    FOR_AXES (axis) {
        if (index[axis] < range->high[axis]) {
            index[axis]++;
            return true;
        }
        index[axis] = range->low[axis];
    }
    return false;
}

static inline clipped_box clip_to_cell(const grid_box *box, uint32_t level, const int64_t index[3]) {
    const int64_t steps_per_unit = 1 << (CELL_STEP_BITS - GRID_UNIT_BITS); // in a cell of 1 m
    clipped_box clipped = {0};
#pragma GCC unroll 3
    FOR_AXES (axis) {
        int64_t corner =
            (index[axis] * ((int64_t)1 << cell_bits(level)) - box->chunk[axis] * FAR_CHUNK_METRES) *
            GRID_UNITS_PER_METRE;
        int64_t low = ((box->low[axis] - corner) * steps_per_unit) >> cell_bits(level);
        int64_t high = ((box->high[axis] - corner) * steps_per_unit) >> cell_bits(level);
        clipped.low[axis] = (uint8_t)(low < 0 ? 0 : low);
        clipped.high[axis] = (uint8_t)(high > CELL_STEP_MAX ? CELL_STEP_MAX : high);
        clipped.continued |= (uint8_t)((low < 0) << axis);
    }
    return clipped;
}

static inline size_t home_of(const broad_phase *grid, uint32_t level, const int64_t index[3]) {
    uint64_t hash = ((uint64_t)index[0] + level * 0x51ed27u) * 0x9e3779b97f4a7c15 +
                    (uint64_t)index[1] * 0xc2b2ae3d27d4eb4f + (uint64_t)index[2] * 0x165667b19e3779f9;
    return (size_t)(((hash ^ hash >> 29) * 0xbf58476d1ce4e5b9) >> 32) & grid->mask;
}

// The cell, or the unused place where it would go.
static inline cell *find_cell(const broad_phase *grid, uint32_t level, const int64_t index[3]) {
    for (size_t at = home_of(grid, level, index);; at = (at + 1) & grid->mask) {
        cell *here = &grid->cells[at];
        if (!here->used || ((here->index[0] ^ index[0]) | (here->index[1] ^ index[1]) |
                            (here->index[2] ^ index[2]) | (here->level ^ level)) == 0) {
            return here;
        }
    }
}

static void resize_table(broad_phase *grid, size_t size) {
    cell *old = grid->cells;
    size_t old_size = old ? grid->mask + 1 : 0;
    grid->cells = memory_zeroed(size, sizeof *grid->cells);
    grid->mask = size - 1;
    for (size_t i = 0; i < old_size; i++) {
        if (old[i].used) {
            *find_cell(grid, old[i].level, old[i].index) = old[i];
        }
    }
    memory_free(old);
}

broad_phase *broad_phase_create(void) {
    broad_phase *grid = memory_zeroed(1, sizeof *grid);
    resize_table(grid, 64);
    return grid;
}

void broad_phase_destroy(broad_phase *grid) {
    ARRAY_FREE(grid->lists.units);
    ARRAY_FREE(grid->member_levels);
    memory_free(grid->cells);
    memory_free(grid);
}

// Turns `index` into its parent's, and returns its bit there.
static uint64_t go_to_parent(int64_t index[3]) {
    uint64_t bit = (uint64_t)1 << ((index[0] & 3) | (index[1] & 3) << 2 | (index[2] & 3) << 4);
    FOR_AXES (axis) {
        index[axis] >>= 2;
    }
    return bit;
}

static void reserve_cells(broad_phase *grid, size_t count) {
    while (2 * count > grid->mask) {
        resize_table(grid, 2 * (grid->mask + 1));
    }
}

// Also makes the ancestors that it lacks.
static cell *create_cell(broad_phase *grid, uint32_t level, const int64_t index[3]) {
    reserve_cells(grid, grid->cell_count + LEVELS);
    cell *made = find_cell(grid, level, index);
    int64_t at[3] = {index[0], index[1], index[2]};
    for (cell *here = made; !here->used;) {
        *here = (cell){.index = {at[0], at[1], at[2]},
                       .children = here->children,
                       .level = (uint8_t)level,
                       .used = true};
        grid->cell_count++;
        if (++level < LEVELS) {
            uint64_t bit = go_to_parent(at);
            here = find_cell(grid, level, at);
            here->children |= bit;
        }
    }
    return made;
}

// Closes the gap by moving back the cells that were placed past it.
static void erase_cell(broad_phase *grid, cell *gone) {
    size_t gap = (size_t)(gone - grid->cells);
    for (size_t at = (gap + 1) & grid->mask; grid->cells[at].used; at = (at + 1) & grid->mask) {
        size_t home = home_of(grid, grid->cells[at].level, grid->cells[at].index);
        if (((at - home) & grid->mask) >= ((at - gap) & grid->mask)) {
            grid->cells[gap] = grid->cells[at];
            gap = at;
        }
    }
    grid->cells[gap] = (cell){0};
    grid->cell_count--;
}

static void erase_while_empty(broad_phase *grid, cell *here) {
    while (here->boxes.count == 0 && here->children == 0) {
        int64_t at[3] = {here->index[0], here->index[1], here->index[2]};
        uint32_t level = here->level + 1u;
        erase_cell(grid, here);
        if (level == LEVELS) {
            return;
        }
        uint64_t bit = go_to_parent(at);
        here = find_cell(grid, level, at);
        here->children &= ~bit;
    }
}

// The lowest level on which the box spans at most two cells an axis.
static uint32_t fitting_level(const grid_box *box) {
    int32_t widest = 0;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        int32_t width = box->high[axis] - box->low[axis];
        widest = width > widest ? width : widest;
    }
    uint32_t level = 0;
    while (level < LEVELS - 1 && widest > GRID_UNITS_PER_METRE << cell_bits(level)) {
        level++;
    }
    return level;
}

static uint32_t choose_level(const broad_phase *grid, const grid_box *box) {
    uint32_t fitting = fitting_level(box);
    uint32_t level = fitting > ROOMY_LEVEL ? fitting : ROOMY_LEVEL;
    for (; level > fitting; level--) {
        cell_range range = range_of(box, level);
        if (find_cell(grid, level, range.low)->boxes.count < CROWDED_MEMBERS) {
            break;
        }
    }
    return level;
}

static inline void add_entry(broad_phase *grid, uint32_t member, const grid_box *box, uint32_t level,
                             const int64_t index[3]) {
    cell *here = find_cell(grid, level, index);
    here = here->used ? here : create_cell(grid, level, index);
    const clipped_box clipped = clip_to_cell(box, level, index);
    box_list_add(&grid->lists, &here->boxes, member, &clipped);
}

static inline void remove_entry(broad_phase *grid, cell *here, uint32_t member) {
    box_list_remove(&grid->lists, &here->boxes, member);
    erase_while_empty(grid, here);
}

static inline bool range_has(const cell_range *range, const int64_t index[3]) {
    int64_t outside = 0;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        outside |= (index[axis] - range->low[axis]) | (range->high[axis] - index[axis]);
    }
    return outside >= 0;
}

static void insert_at_level(broad_phase *grid, uint32_t member, const grid_box *box, uint32_t level) {
    cell_range range = range_of(box, level);
    int64_t index[3] = {range.low[0], range.low[1], range.low[2]};
    do {
        add_entry(grid, member, box, level, index);
    } while (next_index(&range, index));
    grid->level_members[level]++;
    grid->member_levels.items[member] = (uint8_t)level;
}

void broad_phase_insert(broad_phase *grid, uint32_t member, const grid_box *box) {
    if (member >= grid->member_levels.count) {
        ARRAY_RESIZE(grid->member_levels, (size_t)member + 1);
        reserve_cells(grid, member / MEMBERS_PER_RESERVED_CELL);
        box_pool_reserve(&grid->lists, member);
    }
    insert_at_level(grid, member, box, choose_level(grid, box));
}

void broad_phase_remove(broad_phase *grid, uint32_t member, const grid_box *box) {
    uint32_t level = grid->member_levels.items[member];
    cell_range range = range_of(box, level);
    int64_t index[3] = {range.low[0], range.low[1], range.low[2]};
    do {
        remove_entry(grid, find_cell(grid, level, index), member);
    } while (next_index(&range, index));
    grid->level_members[level]--;
}

void broad_phase_move(broad_phase *grid, uint32_t member, const grid_box *from, const grid_box *to) {
    uint32_t level = choose_level(grid, to);
    if (level != grid->member_levels.items[member]) {
        broad_phase_remove(grid, member, from);
        insert_at_level(grid, member, to, level);
        return;
    }
    cell_range was = range_of(from, level);
    cell_range is = range_of(to, level);
    int64_t index[3] = {is.low[0], is.low[1], is.low[2]};
    do {
        if (range_has(&was, index)) {
            const clipped_box clipped = clip_to_cell(to, level, index);
            box_list_replace(&grid->lists, &find_cell(grid, level, index)->boxes, member, &clipped);
        } else {
            add_entry(grid, member, to, level, index);
        }
    } while (next_index(&is, index));
    memcpy(index, was.low, sizeof index);
    do {
        if (!range_has(&is, index)) {
            remove_entry(grid, find_cell(grid, level, index), member);
        }
    } while (next_index(&was, index));
}

// The cells of a box, and of the one that it replaces if a change is to come.
static inline cell_range range_to_warm(const grid_change *change, bool to_search) {
    cell_range range = range_of(&change->box, ROOMY_LEVEL);
    if (!to_search) {
        cell_range was = range_of(&change->old_box, ROOMY_LEVEL);
#pragma GCC unroll 3
        FOR_AXES (axis) {
            range.low[axis] = was.low[axis] < range.low[axis] ? was.low[axis] : range.low[axis];
            range.high[axis] = was.high[axis] > range.high[axis] ? was.high[axis] : range.high[axis];
        }
    }
    return range;
}

// Covers the roomy level alone, since the finer ones are crowded and so already in the cache.
void broad_phase_warm(const broad_phase *grid, const grid_change *changes, size_t count, bool to_search) {
    int64_t indices[WARM_CELLS_MAX][3];
    size_t cells = 0;
    for (size_t i = 0; i < count && i < GRID_WARM_BATCH && cells < WARM_CELLS_MAX; i++) {
        prefetch(&grid->member_levels.items[changes[i].member]);
        cell_range range = range_to_warm(&changes[i], to_search);
        int64_t index[3] = {range.low[0], range.low[1], range.low[2]};
        do {
            prefetch_bytes(&grid->cells[home_of(grid, ROOMY_LEVEL, index)], sizeof(cell));
            memcpy(indices[cells++], index, sizeof index);
        } while (cells < WARM_CELLS_MAX && next_index(&range, index));
    }
    for (size_t i = 0; i < cells; i++) {
        box_list_prefetch(&grid->lists, &find_cell(grid, ROOMY_LEVEL, indices[i])->boxes, to_search);
    }
}

static uint64_t children_within(const clipped_box *clipped) {
    // For each axis, the children at or past each of the four places.
    static const uint64_t from[3][5] = {
        {UINT64_MAX, 0xeeeeeeeeeeeeeeee, 0xcccccccccccccccc, 0x8888888888888888, 0},
        {UINT64_MAX, 0xfff0fff0fff0fff0, 0xff00ff00ff00ff00, 0xf000f000f000f000, 0},
        {UINT64_MAX, 0xffffffffffff0000, 0xffffffff00000000, 0xffff000000000000, 0},
    };
    uint64_t within = UINT64_MAX;
    FOR_AXES (axis) {
        const int shift = CELL_STEP_BITS - 2;
        within &= from[axis][clipped->low[axis] >> shift] & ~from[axis][(clipped->high[axis] >> shift) + 1];
    }
    return within;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as there are levels
static void search_cell(const broad_phase *grid, const cell *here, const grid_box *box, bool descend,
                        size_t limit, u32_array *found) {
    clipped_box clipped = clip_to_cell(box, here->level, here->index);
    if (here->boxes.count) {
        box_list_search(&grid->lists, &here->boxes, &clipped, found);
    }
    uint64_t children = descend && here->children ? here->children & children_within(&clipped) : 0;
    for (; children && found->count <= limit; children &= children - 1) {
        int bit = __builtin_ctzll(children);
        const int64_t index[3] = {here->index[0] * 4 + (bit & 3), here->index[1] * 4 + (bit >> 2 & 3),
                                  here->index[2] * 4 + (bit >> 4)};
        search_cell(grid, find_cell(grid, here->level - 1u, index), box, true, limit, found);
    }
}

bool broad_phase_query(const broad_phase *grid, const grid_box *box, size_t limit, u32_array *found) {
    uint32_t first = fitting_level(box);
    first = first > ROOMY_LEVEL ? first : ROOMY_LEVEL;
    for (uint32_t level = first; level < LEVELS; level++) {
        if (level > first && grid->level_members[level] == 0) {
            continue;
        }
        cell_range range = range_of(box, level);
        int64_t index[3] = {range.low[0], range.low[1], range.low[2]};
        do {
            const cell *here = find_cell(grid, level, index);
            if (here->used) {
                search_cell(grid, here, box, level == first, limit, found);
            }
        } while (found->count <= limit && next_index(&range, index));
    }
    return found->count <= limit;
}
