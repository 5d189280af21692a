// Each level's cells are four times as wide as the last's, from 2 m to 32 km. A box is listed in each
// cell that it touches on one level. A cell also says which of its 64 children exist, so that a search
// descends only into occupied space.
#include "common/dynamics/broad_phase.h"

#include "common/base/ensure.h"
#include "common/base/prefetch.h"

enum {
    LEVELS = 8,
    // Boxes go to 32 m cells at least, which a moving body leaves seldom, unless that cell is crowded.
    ROOMY_LEVEL = 2,
    CROWDED_MEMBERS = 192,

    // A box within a cell is six fields of 9 bits, each under a guard bit, so one subtraction tests it.
    FIELD_BITS = 10,
    FIELD_MAX = 511,
    // Above them, a bit for each axis on which the box began in an earlier cell.
    CONTINUED_SHIFT = 60,
    SIZE_CLASSES = 26,
    LEAST_CAPACITY = 4,
    ENTRY_BYTES = sizeof(uint64_t) + sizeof(uint32_t),
    ARENA_BYTES = 1 << 16,
};

#define GUARD_BITS 0x0802008020080200u

typedef struct {
    int64_t index[3];
    uint64_t children;
    uint64_t *boxes; // followed by the members
    uint32_t count;
    uint8_t size_class, level;
    bool used;
} cell;

struct broad_phase {
    cell *cells; // open addressing
    size_t mask, cell_count;
    size_t level_members[LEVELS];
    ARRAY(uint8_t) member_levels;
    // Lists are cut from arenas and kept for reuse, so that moving bodies allocate nothing.
    void *spare_lists[SIZE_CLASSES];
    ARRAY(void *) arenas;
    char *arena_next;
    size_t arena_left_bytes;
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

// The part of a box that lies in one cell.
typedef struct {
    uint64_t lows, highs; // three fields each
    uint64_t continued;
} clipped_box;

static inline clipped_box clip_to_cell(const grid_box *box, uint32_t level, const int64_t index[3]) {
    clipped_box clipped = {0};
#pragma GCC unroll 3
    FOR_AXES (axis) {
        int64_t corner =
            (index[axis] * ((int64_t)1 << cell_bits(level)) - box->chunk[axis] * FAR_CHUNK_METRES) *
            GRID_UNITS_PER_METRE;
        int64_t low = ((box->low[axis] - corner) * 8) >> cell_bits(level);
        int64_t high = ((box->high[axis] - corner) * 8) >> cell_bits(level);
        clipped.lows |= (uint64_t)(low < 0 ? 0 : low) << (FIELD_BITS * axis);
        clipped.highs |= (uint64_t)(high > FIELD_MAX ? FIELD_MAX : high) << (FIELD_BITS * axis);
        clipped.continued |= (uint64_t)(low < 0) << (CONTINUED_SHIFT + axis);
    }
    return clipped;
}

// Counting from the far side turns "at least" into "at most".
static inline uint64_t pack_fields(uint64_t near_side, uint64_t far_side) {
    const uint64_t all = FIELD_MAX | FIELD_MAX << FIELD_BITS | FIELD_MAX << (2 * FIELD_BITS);
    return near_side | (all - far_side) << (3 * FIELD_BITS);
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
    for (size_t i = 0; i < grid->arenas.count; i++) {
        memory_free(grid->arenas.items[i]);
    }
    ARRAY_FREE(grid->arenas);
    ARRAY_FREE(grid->member_levels);
    memory_free(grid->cells);
    memory_free(grid);
}

static inline size_t capacity_of(const cell *here) {
    return (size_t)LEAST_CAPACITY << here->size_class;
}

static inline uint32_t *members_of(const cell *here) {
    return (uint32_t *)(here->boxes + capacity_of(here));
}

static void take_list(broad_phase *grid, cell *here) {
    void **spare = &grid->spare_lists[here->size_class];
    if (*spare) {
        here->boxes = *spare;
        memcpy(spare, here->boxes, sizeof *spare);
        return;
    }
    size_t bytes = capacity_of(here) * ENTRY_BYTES;
    if (bytes > grid->arena_left_bytes) {
        size_t usual = ARENA_BYTES * (1 + grid->arenas.count / 8);
        grid->arena_left_bytes = bytes > usual ? bytes : usual;
        grid->arena_next = memory_aligned(grid->arena_left_bytes);
        ARRAY_PUSH(grid->arenas, grid->arena_next);
    }
    here->boxes = (uint64_t *)grid->arena_next;
    grid->arena_next += bytes;
    grid->arena_left_bytes -= bytes;
}

static void return_list(broad_phase *grid, const cell *here) {
    memcpy(here->boxes, &grid->spare_lists[here->size_class], sizeof(void *));
    grid->spare_lists[here->size_class] = here->boxes;
}

static void resize_list(broad_phase *grid, cell *here, uint32_t size_class) {
    ENSURE(size_class < SIZE_CLASSES);
    const cell old = *here;
    here->size_class = (uint8_t)size_class;
    take_list(grid, here);
    if (old.boxes) {
        memcpy(here->boxes, old.boxes, old.count * sizeof *old.boxes);
        memcpy(members_of(here), members_of(&old), old.count * sizeof(uint32_t));
        return_list(grid, &old);
    }
}

// Turns `index` into its parent's, and returns its bit there.
static uint64_t go_to_parent(int64_t index[3]) {
    uint64_t bit = (uint64_t)1 << ((index[0] & 3) | (index[1] & 3) << 2 | (index[2] & 3) << 4);
    FOR_AXES (axis) {
        index[axis] >>= 2;
    }
    return bit;
}

// Also makes the ancestors that it lacks.
static cell *create_cell(broad_phase *grid, uint32_t level, const int64_t index[3]) {
    if (2 * (grid->cell_count + LEVELS) > grid->mask) {
        resize_table(grid, 2 * (grid->mask + 1));
    }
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
    while (here->count == 0 && here->children == 0) {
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
        if (find_cell(grid, level, range.low)->count < CROWDED_MEMBERS) {
            break;
        }
    }
    return level;
}

static inline uint64_t entry_for(const grid_box *box, uint32_t level, const int64_t index[3]) {
    clipped_box clipped = clip_to_cell(box, level, index);
    return pack_fields(clipped.lows, clipped.highs) | clipped.continued;
}

static inline void add_entry(broad_phase *grid, uint32_t member, const grid_box *box, uint32_t level,
                             const int64_t index[3]) {
    cell *here = find_cell(grid, level, index);
    here = here->used ? here : create_cell(grid, level, index);
    if (!here->boxes || here->count == capacity_of(here)) {
        resize_list(grid, here, here->boxes ? here->size_class + 1u : 0);
    }
    here->boxes[here->count] = entry_for(box, level, index);
    members_of(here)[here->count++] = member;
}

static inline uint32_t find_entry(const cell *here, uint32_t member) {
    const uint32_t *members = members_of(here);
    uint32_t at = 0;
    for (; at + 8 <= here->count; at += 8) {
        typedef uint32_t four __attribute__((vector_size(16)));
        four eight[2];
        uint64_t matches[2];
        memcpy(eight, members + at, sizeof eight);
        four equal = (four)((eight[0] == member) | (eight[1] == member));
        memcpy(matches, &equal, sizeof matches);
        if (matches[0] | matches[1]) {
            break;
        }
    }
    while (at < here->count && members[at] != member) {
        at++;
    }
    ENSURE(at < here->count);
    return at;
}

static inline void remove_entry(broad_phase *grid, cell *here, uint32_t member) {
    uint32_t at = find_entry(here, member);
    uint32_t last = --here->count;
    members_of(here)[at] = members_of(here)[last];
    here->boxes[at] = here->boxes[last];
    if (last == 0) {
        return_list(grid, here);
        here->boxes = NULL;
        erase_while_empty(grid, here);
    } else if (4 * (size_t)last < capacity_of(here)) {
        resize_list(grid, here, here->size_class - 1u);
    }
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
            cell *here = find_cell(grid, level, index);
            here->boxes[find_entry(here, member)] = entry_for(to, level, index);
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

// These cover the roomy level alone, since the finer ones are crowded and so already in the cache,
// and two opposite corners, which are nearly always all of a box's cells.
void broad_phase_prefetch_cells(const broad_phase *grid, uint32_t member, const grid_box *box) {
    cell_range range = range_of(box, ROOMY_LEVEL);
    const cell *corners[] = {&grid->cells[home_of(grid, ROOMY_LEVEL, range.low)],
                             &grid->cells[home_of(grid, ROOMY_LEVEL, range.high)]};
    for (size_t i = 0; i < COUNT_OF(corners); i++) {
        prefetch(corners[i]);
        prefetch(corners[i] + 1);
    }
    prefetch(&grid->member_levels.items[member]);
}

static inline void prefetch_list(const cell *here) {
    const char *list = (const char *)here->boxes;
    for (size_t offset = 0; list && offset < here->count * sizeof(uint64_t) && offset < 1024; offset += 128) {
        prefetch(list + offset);
        prefetch(list + offset + 64);
        prefetch((const char *)members_of(here) + offset / 2);
    }
}

void broad_phase_prefetch_lists(const broad_phase *grid, const grid_box *box) {
    cell_range range = range_of(box, ROOMY_LEVEL);
    const cell *low = find_cell(grid, ROOMY_LEVEL, range.low);
    const cell *high = find_cell(grid, ROOMY_LEVEL, range.high);
    prefetch_list(low);
    if (high != low) {
        prefetch_list(high);
    }
}

// Two boxes may share several cells. They are reported only in the one where their overlap begins.
static inline void scan_cell(const cell *here, const clipped_box *clipped, u32_array *found) {
    uint64_t limits = pack_fields(clipped->highs, clipped->lows) | GUARD_BITS;
    const uint64_t *boxes = here->boxes;
    const uint32_t *members = members_of(here);
#pragma GCC unroll 4
    for (size_t i = 0, count = here->count; i < count; i++) {
        if (__builtin_expect(((limits - boxes[i]) & GUARD_BITS) == GUARD_BITS, 0) &&
            !(boxes[i] & clipped->continued)) {
            ARRAY_PUSH(*found, members[i]);
        }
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
        int shift = FIELD_BITS * axis + 7;
        within &= from[axis][clipped->lows >> shift & 3] & ~from[axis][(clipped->highs >> shift & 3) + 1];
    }
    return within;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as there are levels
static void search_cell(const broad_phase *grid, const cell *here, const grid_box *box, bool descend,
                        size_t limit, u32_array *found) {
    clipped_box clipped = clip_to_cell(box, here->level, here->index);
    if (here->count) {
        scan_cell(here, &clipped, found);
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
