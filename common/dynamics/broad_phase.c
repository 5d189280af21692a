// Each level's cells are four times as wide as the last's, from 2 m to 32 km. A box is listed in each
// cell that it touches on one level. A cell also says which of its 64 children exist, so that a search
// descends only into occupied space.
//
// Any number of bodies may share a place if they cannot collide with each other, and each of them must not
// have to look at all the others. So once a cell is crowded, such bodies go to a tree of cells for their role
// and their lowest layer, and a search passes over the trees that hold nothing for it. Most scenes have only
// the main tree. A tier is one level of one tree.
#include "common/dynamics/broad_phase.h"

#include "common/base/prefetch.h"
#include "common/dynamics/box_list.h"

enum {
    WARM_AHEAD = 2,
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

grid_box grid_box_around(const far_position *at, far_vec3 low, far_vec3 high) {
    grid_box box = {.chunk = chunk_of_position(at)};
    FOR_AXES (axis) {
        box.low[axis] = float_floor((at->local[axis] + vec3_axis(low, axis)) * GRID_UNITS_PER_METRE - 0.125f);
        box.high[axis] =
            float_floor((at->local[axis] + vec3_axis(high, axis)) * GRID_UNITS_PER_METRE + 0.125f) + 1;
    }
    return box;
}

// Of a cell's width in metres.
static inline uint32_t cell_bits(uint32_t tier) {
    return 2 * (tier % LEVELS) + 1;
}

static inline int64_t cell_of(const grid_box *box, int axis, int32_t side, uint32_t tier) {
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

static wide_walk walk_start(const grid_box *box) {
    wide_walk walk;
    FOR_AXES (axis) {
        walk.index[axis] = walk.low[axis] = cell_of(box, axis, box->low[axis], TOP_LEVEL);
        walk.high[axis] = cell_of(box, axis, box->high[axis], TOP_LEVEL);
    }
    return walk;
}

static bool walk_on(wide_walk *walk) {
    FOR_AXES (axis) {
        if (walk->index[axis] < walk->high[axis]) {
            walk->index[axis]++;
            return true;
        }
        walk->index[axis] = walk->low[axis];
    }
    return false;
}

static inline size_t home_of(const broad_phase *grid, uint32_t tier, const int64_t index[3]) {
    uint64_t hash = ((uint64_t)index[0] + tier * 0x51ed27u) * 0x9e3779b97f4a7c15 +
                    (uint64_t)index[1] * 0xc2b2ae3d27d4eb4f + (uint64_t)index[2] * 0x165667b19e3779f9;
    return (size_t)(((hash ^ hash >> 29) * 0xbf58476d1ce4e5b9) >> 32) & grid->mask;
}

// The cell, or the unused place where it would go.
static inline cell *find_cell(const broad_phase *grid, uint32_t tier, const int64_t index[3]) {
    for (size_t at = home_of(grid, tier, index);; at = (at + 1) & grid->mask) {
        cell *here = &grid->cells[at];
        if (!here->used || ((here->index[0] ^ index[0]) | (here->index[1] ^ index[1]) |
                            (here->index[2] ^ index[2]) | (here->tier ^ tier)) == 0) {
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
            *find_cell(grid, old[i].tier, old[i].index) = old[i];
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
    box_pool_free(&grid->lists);
    ARRAY_FREE(grid->places);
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
static cell *create_cell(broad_phase *grid, uint32_t tier, const int64_t index[3]) {
    reserve_cells(grid, grid->cell_count + LEVELS);
    cell *made = find_cell(grid, tier, index);
    int64_t at[3] = {index[0], index[1], index[2]};
    for (cell *here = made; !here->used;) {
        *here = (cell){
            .index = {at[0], at[1], at[2]}, .children = here->children, .tier = (uint16_t)tier, .used = true};
        grid->cell_count++;
        if (++tier % LEVELS != 0) {
            uint64_t bit = go_to_parent(at);
            here = find_cell(grid, tier, at);
            here->children |= bit;
        }
    }
    return made;
}

// Closes the gap by moving back the cells that were placed past it.
static void erase_cell(broad_phase *grid, cell *gone) {
    size_t gap = (size_t)(gone - grid->cells);
    for (size_t at = (gap + 1) & grid->mask; grid->cells[at].used; at = (at + 1) & grid->mask) {
        size_t home = home_of(grid, grid->cells[at].tier, grid->cells[at].index);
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
        uint32_t tier = here->tier + 1u;
        erase_cell(grid, here);
        if (tier % LEVELS == 0) {
            return;
        }
        uint64_t bit = go_to_parent(at);
        here = find_cell(grid, tier, at);
        here->children &= ~bit;
    }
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

static inline bool is_crowded(const broad_phase *grid, uint32_t tier, const cell_cover *cover) {
    return find_cell(grid, tier, cover->first)->boxes.count >= CROWDED_MEMBERS;
}

// Returns the tier, and the box's cells on it.
static inline uint32_t place_box(const broad_phase *grid, const grid_box *box, uint32_t own_tree,
                                 cell_cover *cover) {
    uint32_t tier = fitting_level(box, ROOMY_LEVEL);
    if (tier == TOO_WIDE) {
        return tier;
    }
    *cover = cell_cover_of(box, tier);
    if (!is_crowded(grid, tier, cover)) {
        return tier;
    }
    tier += own_tree * LEVELS;
    while (tier % LEVELS > fitting_level(box, 0) && is_crowded(grid, tier, cover)) {
        *cover = cell_cover_of(box, --tier);
    }
    return tier;
}

static inline void add_entry(broad_phase *grid, uint32_t member, uint32_t tier, const int64_t index[3],
                             const clipped_box *clipped) {
    cell *here = find_cell(grid, tier, index);
    here = here->used ? here : create_cell(grid, tier, index);
    box_list_add(&grid->lists, &here->boxes, member, clipped);
}

static inline void remove_entry(broad_phase *grid, uint32_t member, uint32_t tier, const int64_t index[3]) {
    cell *here = find_cell(grid, tier, index);
    box_list_remove(&grid->lists, &here->boxes, member);
    erase_while_empty(grid, here);
}

// Enters the member in the cells of `is`, of which it is in those of `was` already. That may be NULL.
static inline void enter_cells(broad_phase *grid, uint32_t member, uint32_t tier, const cell_cover *is,
                               const cell_cover *was) {
    uint32_t corner = 0;
    do {
        int64_t index[3];
        index_corner(is, corner, index);
        const clipped_box clipped = clip_to_corner(is, corner);
        if (was && cell_cover_has(was, index)) {
            box_list_replace(&grid->lists, &find_cell(grid, tier, index)->boxes, member, &clipped);
        } else {
            add_entry(grid, member, tier, index, &clipped);
        }
    } while ((corner = next_corner(is, corner)));
}

// Takes the member from the cells of `was`, but for those of `is`. That may be NULL.
static inline void leave_cells(broad_phase *grid, uint32_t member, uint32_t tier, const cell_cover *was,
                               const cell_cover *is) {
    uint32_t corner = 0;
    do {
        int64_t index[3];
        index_corner(was, corner, index);
        if (!is || !cell_cover_has(is, index)) {
            remove_entry(grid, member, tier, index);
        }
    } while ((corner = next_corner(was, corner)));
}

static void count_member(broad_phase *grid, uint32_t tier, bool arrives) {
    tier = tier == TOO_WIDE ? TOP_LEVEL : tier;
    uint32_t index = tier / LEVELS;
    cell_tree *tree = &grid->trees[index];
    uint32_t change = arrives ? 1 : UINT32_MAX;
    tree->level_members[tier % LEVELS] += change;
    tree->members += change;
    if (index != MAIN_TREE && arrives && tree->members == 1) {
        grid->side_trees[grid->side_tree_count++] = (uint8_t)index;
    } else if (index != MAIN_TREE && tree->members == 0) {
        uint8_t *listed = memchr(grid->side_trees, (int)index, grid->side_tree_count);
        *listed = grid->side_trees[--grid->side_tree_count];
    }
}

static void enter_grid(broad_phase *grid, uint32_t member, const grid_box *box) {
    cell_cover cover;
    uint32_t tier = place_box(grid, box, grid->places.items[member].own_tree, &cover);
    if (tier == TOO_WIDE) {
        wide_walk walk = walk_start(box);
        do {
            const clipped_box clipped = clip_to_cell(box, TOP_LEVEL, walk.index);
            add_entry(grid, member, TOP_LEVEL, walk.index, &clipped);
        } while (walk_on(&walk));
    } else {
        enter_cells(grid, member, tier, &cover, NULL);
    }
    count_member(grid, tier, true);
    grid->places.items[member].tier = (uint16_t)tier;
}

static void leave_grid(broad_phase *grid, uint32_t member, const grid_box *box) {
    uint32_t tier = grid->places.items[member].tier;
    if (tier == TOO_WIDE) {
        wide_walk walk = walk_start(box);
        do {
            remove_entry(grid, member, TOP_LEVEL, walk.index);
        } while (walk_on(&walk));
    } else {
        const cell_cover cover = cell_cover_of(box, tier);
        leave_cells(grid, member, tier, &cover, NULL);
    }
    count_member(grid, tier, false);
}

static uint32_t own_tree_of(collision_class what) {
    const collision_filter contacts = contact_filter(what);
    if (filter_admits(&contacts, what)) {
        return MAIN_TREE;
    }
    uint32_t lowest_layer = what.layer ? (uint32_t)__builtin_ctz(what.layer) : LAYER_CHOICES - 1;
    return 1 + (uint32_t)__builtin_ctz(what.role) * LAYER_CHOICES + lowest_layer;
}

void broad_phase_insert(broad_phase *grid, uint32_t member, const grid_box *box, collision_class what) {
    if (member >= grid->places.count) {
        ARRAY_RESIZE(grid->places, (size_t)member + 1);
        reserve_cells(grid, member / MEMBERS_PER_RESERVED_CELL);
        box_pool_reserve(&grid->lists, member);
    }
    uint32_t own_tree = own_tree_of(what);
    cell_tree *tree = &grid->trees[own_tree];
    tree->holds = tree->owners++ ? collision_class_union(tree->holds, what) : what;
    grid->places.items[member].own_tree = (uint8_t)own_tree;
    enter_grid(grid, member, box);
}

void broad_phase_remove(broad_phase *grid, uint32_t member, const grid_box *box) {
    leave_grid(grid, member, box);
    grid->trees[grid->places.items[member].own_tree].owners--;
}

void broad_phase_move(broad_phase *grid, uint32_t member, const grid_box *from, const grid_box *to) {
    const member_place place = grid->places.items[member];
    cell_cover is;
    uint32_t tier = place_box(grid, to, place.own_tree, &is);
    if (tier == TOO_WIDE || tier != place.tier) {
        leave_grid(grid, member, from);
        enter_grid(grid, member, to);
        return;
    }
    const cell_cover was = cell_cover_of(from, tier);
    enter_cells(grid, member, tier, &is, &was);
    leave_cells(grid, member, tier, &was, &is);
}

bool broad_phase_needs_warming(const broad_phase *grid) {
    return grid->cell_count > CACHED_CELLS;
}

// Covers the roomy level alone, since the finer ones are crowded and so already in the cache.
void broad_phase_warm(const broad_phase *grid, const grid_change *changes, size_t count, bool to_search,
                      grid_warming *batch) {
    int64_t indices[8 * GRID_WARM_BATCH][3];
    size_t cells = 0;
    batch->count = !broad_phase_needs_warming(grid) ? 0 : count < GRID_WARM_BATCH ? count : GRID_WARM_BATCH;
    batch->fetched = 0;
    batch->to_search = to_search;
    for (size_t i = 0; i < batch->count; i++) {
        const grid_box *box = &changes[i].box;
        const grid_box *other = to_search ? box : &changes[i].old_box;
        // The first two cells an axis of those that either box touches.
        cell_cover both = {0};
#pragma GCC unroll 3
        FOR_AXES (axis) {
            int64_t lows[] = {cell_of(box, axis, box->low[axis], ROOMY_LEVEL),
                              cell_of(other, axis, other->low[axis], ROOMY_LEVEL)};
            both.first[axis] = lows[0] < lows[1] ? lows[0] : lows[1];
            int64_t highs[] = {cell_of(box, axis, box->high[axis], ROOMY_LEVEL),
                               cell_of(other, axis, other->high[axis], ROOMY_LEVEL)};
            both.last_corner |= (uint32_t)((highs[0] > highs[1] ? highs[0] : highs[1]) > both.first[axis])
                                << axis;
        }
        prefetch(&grid->places.items[changes[i].member]);
        uint32_t corner = 0;
        do {
            index_corner(&both, corner, indices[cells]);
            prefetch_bytes(&grid->cells[home_of(grid, ROOMY_LEVEL, indices[cells++])], sizeof(cell));
        } while ((corner = next_corner(&both, corner)));
        batch->ends[i] = (uint8_t)cells;
    }
    for (size_t i = 0; i < cells; i++) {
        batch->lists[i] = find_cell(grid, ROOMY_LEVEL, indices[i])->boxes;
    }
}

void broad_phase_warm_ahead(const broad_phase *grid, grid_warming *batch, size_t next) {
    if (batch->count) {
        size_t last = next + WARM_AHEAD < batch->count ? next + WARM_AHEAD : batch->count - 1;
        for (; batch->fetched < batch->ends[last]; batch->fetched++) {
            box_list_prefetch(&grid->lists, &batch->lists[batch->fetched], batch->to_search);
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
        const int shift = CELL_STEP_BITS - 2;
        within &= from[axis][step_on_axis(clipped->lows, (size_t)axis) >> shift] &
                  ~from[axis][(step_on_axis(clipped->highs, (size_t)axis) >> shift) + 1];
    }
    return within;
}

typedef struct {
    const broad_phase *grid;
    const grid_box *box;
    size_t limit;
    u32_array *found;
    const collision_filter *sieve; // or NULL
} grid_search;

// The first of a crowd stay in the main tree. This drops them, from `first` on, without reading their bodies.
static void sift(const grid_search *search, size_t first) {
    const broad_phase *grid = search->grid;
    u32_array *found = search->found;
    size_t kept = first;
    for (size_t i = first; i < found->count; i++) {
        uint32_t own_tree = grid->places.items[found->items[i]].own_tree;
        found->items[kept] = found->items[i];
        kept += filter_admits(search->sieve, grid->trees[own_tree].holds);
    }
    found->count = kept;
}

static void search_branch(const grid_search *search, uint32_t tier, const int64_t index[3]);

// NOLINTNEXTLINE(misc-no-recursion): as deep as there are levels
static inline void search_cell(const grid_search *search, const cell *here, const clipped_box *clipped,
                               bool descend) {
    if (here->boxes.count) {
        size_t first = search->found->count;
        box_list_search(&search->grid->lists, &here->boxes, clipped, search->found);
        if (search->sieve) {
            sift(search, first);
        }
    }
    uint64_t children = descend && here->children ? here->children & children_within(clipped) : 0;
    for (; children && search->found->count <= search->limit; children &= children - 1) {
        int bit = __builtin_ctzll(children);
        const int64_t index[3] = {here->index[0] * 4 + (bit & 3), here->index[1] * 4 + (bit >> 2 & 3),
                                  here->index[2] * 4 + (bit >> 4)};
        search_branch(search, here->tier - 1u, index);
    }
}

// NOLINTNEXTLINE(misc-no-recursion)
static void search_branch(const grid_search *search, uint32_t tier, const int64_t index[3]) {
    const clipped_box clipped = clip_to_cell(search->box, tier, index);
    search_cell(search, find_cell(search->grid, tier, index), &clipped, true);
}

static inline void search_tier(const grid_search *search, uint32_t tier, bool descend) {
    const cell_cover cover = cell_cover_of(search->box, tier);
    uint32_t corner = 0;
    do {
        int64_t index[3];
        index_corner(&cover, corner, index);
        const clipped_box clipped = clip_to_corner(&cover, corner);
        search_cell(search, find_cell(search->grid, tier, index), &clipped, descend);
    } while ((corner = next_corner(&cover, corner)) && search->found->count <= search->limit);
}

static inline void search_tree(const grid_search *search, uint32_t tree) {
    const uint32_t *level_members = search->grid->trees[tree].level_members;
    uint32_t first = fitting_level(search->box, ROOMY_LEVEL);
    if (first == TOO_WIDE) {
        wide_walk walk = walk_start(search->box);
        do {
            search_branch(search, tree * LEVELS + TOP_LEVEL, walk.index);
        } while (search->found->count <= search->limit && walk_on(&walk));
    }
    for (uint32_t level = first; level < LEVELS; level++) {
        if (level == first || level_members[level]) {
            search_tier(search, tree * LEVELS + level, level == first);
        }
    }
}

bool broad_phase_query(const broad_phase *grid, const grid_box *box, const collision_filter *filter,
                       size_t limit, u32_array *found) {
    const grid_search search = {grid, box, limit, found, grid->side_tree_count ? filter : NULL};
    for (uint32_t i = 0; i <= grid->side_tree_count; i++) {
        uint32_t tree = i ? grid->side_trees[i - 1] : MAIN_TREE;
        if (tree == MAIN_TREE || !filter || filter_admits(filter, grid->trees[tree].holds)) {
            search_tree(&search, tree);
        }
    }
    return found->count <= limit;
}
