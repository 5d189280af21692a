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
#include "common/dynamics/broad_phase.h"

#include "common/base/prefetch.h"
#include "common/dynamics/box_list.h"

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

bool broad_phase_needs_warming(const broad_phase *grid) {
    return grid->cell_count > CACHED_CELLS;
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
        size_t home = hash_of(grid->cells[at].tier, grid->cells[at].index) & grid->mask;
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
static inline __attribute__((always_inline)) uint32_t place_box(const broad_phase *grid, const grid_box *box,
                                                                uint32_t own_tree, cell_cover *cover) {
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

static void make_changes(broad_phase *grid, visit_queue *queue) {
    size_t fetched = broad_phase_needs_warming(grid) ? 0 : queue->count;
    for (size_t i = 0; i < queue->count; i++) {
        for (; fetched < queue->count && fetched <= i + FETCHED_VISITS; fetched++) {
            box_list_prefetch_members(&grid->lists, &visited_cell(grid, &queue->items[fetched])->boxes);
        }
        const cell_visit *visit = &queue->items[i];
        cell *here = visited_cell(grid, visit);
        if (visit->purpose == VISIT_REPLACE) {
            box_list_replace(&grid->lists, &here->boxes, visit->owner, &visit->clipped);
        } else if (visit->purpose == VISIT_ADD) {
            here = here->used ? here : create_cell(grid, visit->tier, visit->index);
            box_list_add(&grid->lists, &here->boxes, visit->owner, &visit->clipped);
        } else {
            box_list_remove(&grid->lists, &here->boxes, visit->owner);
            erase_while_empty(grid, here);
        }
    }
    queue->count = 0;
}

static inline __attribute__((always_inline)) void queue_change(broad_phase *grid, visit_queue *queue,
                                                               visit_purpose purpose, uint32_t member,
                                                               uint32_t tier, const int64_t index[3],
                                                               clipped_box clipped) {
    queue_visit(grid, queue, purpose, member, tier, index, clipped);
    if (queue->count == QUEUED_VISITS) {
        make_changes(grid, queue);
    }
}

// Enters the member in the cells of `is`, of which it is in those of `was` already. That may be NULL.
static inline __attribute__((always_inline)) void enter_cells(broad_phase *grid, visit_queue *queue,
                                                              uint32_t member, uint32_t tier,
                                                              const cell_cover *is, const cell_cover *was) {
    uint32_t corner = 0;
    do {
        int64_t index[3];
        index_corner(is, corner, index);
        queue_change(grid, queue, was && cell_cover_has(was, index) ? VISIT_REPLACE : VISIT_ADD, member, tier,
                     index, clip_to_corner(is, corner));
    } while ((corner = next_corner(is, corner)));
}

// Takes the member from the cells of `was`, but for those of `is`. That may be NULL.
static inline __attribute__((always_inline)) void leave_cells(broad_phase *grid, visit_queue *queue,
                                                              uint32_t member, uint32_t tier,
                                                              const cell_cover *was, const cell_cover *is) {
    uint32_t corner = 0;
    do {
        int64_t index[3];
        index_corner(was, corner, index);
        if (!is || !cell_cover_has(is, index)) {
            queue_change(grid, queue, VISIT_REMOVE, member, tier, index, (clipped_box){0});
        }
    } while ((corner = next_corner(was, corner)));
}

static void change_wide(broad_phase *grid, visit_queue *queue, visit_purpose purpose, uint32_t member,
                        const grid_box *box) {
    wide_walk walk = walk_start(box);
    do {
        queue_change(grid, queue, purpose, member, TOP_LEVEL, walk.index,
                     clip_to_cell(box, TOP_LEVEL, walk.index));
    } while (walk_on(&walk));
}

static void count_member(broad_phase *grid, uint32_t tier, bool arrives) {
    tier = tier == TOO_WIDE ? TOP_LEVEL : tier;
    uint32_t index = tier / LEVELS;
    cell_tree *tree = &grid->trees[index];
    uint32_t change = arrives ? 1 : UINT32_MAX;
    tree->level_members[tier % LEVELS] += change;
    tree->levels &= ~(1u << tier % LEVELS);
    tree->levels |= (uint32_t)(tree->level_members[tier % LEVELS] != 0) << tier % LEVELS;
    tree->members += change;
    if (index != MAIN_TREE && arrives && tree->members == 1) {
        grid->side_trees[grid->side_tree_count++] = (uint8_t)index;
    } else if (index != MAIN_TREE && tree->members == 0) {
        uint8_t *listed = memchr(grid->side_trees, (int)index, grid->side_tree_count);
        *listed = grid->side_trees[--grid->side_tree_count];
    }
}

static void enter_grid(broad_phase *grid, visit_queue *queue, uint32_t member, const grid_box *box) {
    cell_cover cover;
    uint32_t tier = place_box(grid, box, grid->places.items[member].own_tree, &cover);
    if (tier == TOO_WIDE) {
        change_wide(grid, queue, VISIT_ADD, member, box);
    } else {
        enter_cells(grid, queue, member, tier, &cover, NULL);
    }
    count_member(grid, tier, true);
    grid->places.items[member].tier = (uint16_t)tier;
}

static void leave_grid(broad_phase *grid, visit_queue *queue, uint32_t member, const grid_box *box) {
    uint32_t tier = grid->places.items[member].tier;
    if (tier == TOO_WIDE) {
        change_wide(grid, queue, VISIT_REMOVE, member, box);
    } else {
        const cell_cover cover = cell_cover_of(box, tier);
        leave_cells(grid, queue, member, tier, &cover, NULL);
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
    visit_queue queue;
    queue.count = 0;
    enter_grid(grid, &queue, member, box);
    make_changes(grid, &queue);
}

void broad_phase_remove(broad_phase *grid, uint32_t member, const grid_box *box) {
    visit_queue queue;
    queue.count = 0;
    leave_grid(grid, &queue, member, box);
    make_changes(grid, &queue);
    grid->trees[grid->places.items[member].own_tree].owners--;
}

// What place_box reads for most boxes.
static inline void prefetch_place(const broad_phase *grid, const grid_change *change) {
    const grid_box *box = &change->box;
    const int64_t index[3] = {cell_of(box, 0, box->low[0], ROOMY_LEVEL),
                              cell_of(box, 1, box->low[1], ROOMY_LEVEL),
                              cell_of(box, 2, box->low[2], ROOMY_LEVEL)};
    prefetch_cell(grid, hash_of(ROOMY_LEVEL, index));
    prefetch(&grid->places.items[change->member]);
}

void broad_phase_move(broad_phase *grid, const grid_change *changes, size_t count) {
    visit_queue queue;
    queue.count = 0;
    for (size_t i = 0; i < count; i++) {
        const grid_change *change = &changes[i];
        if (i + PLACED_AHEAD < count) {
            prefetch_place(grid, &changes[i + PLACED_AHEAD]);
        }
        const member_place place = grid->places.items[change->member];
        cell_cover is;
        uint32_t tier = place_box(grid, &change->box, place.own_tree, &is);
        if (tier == TOO_WIDE || tier != place.tier) {
            leave_grid(grid, &queue, change->member, &change->old_box);
            enter_grid(grid, &queue, change->member, &change->box);
        } else {
            const cell_cover was = cell_cover_of(&change->old_box, tier);
            enter_cells(grid, &queue, change->member, tier, &is, &was);
            leave_cells(grid, &queue, change->member, tier, &was, &is);
        }
    }
    make_changes(grid, &queue);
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
    grid_query *queries;
    size_t limit;
    u32_array *found;
    visit_queue queue;
} grid_search;

// The first of a crowd stay in the main tree. This drops them, from `first` on, without reading their bodies.
static void sift(const grid_search *search, const collision_filter *filter, size_t first) {
    const broad_phase *grid = search->grid;
    u32_array *found = search->found;
    size_t kept = first;
    for (size_t i = first; i < found->count; i++) {
        uint32_t own_tree = grid->places.items[found->items[i]].own_tree;
        found->items[kept] = found->items[i];
        kept += filter_admits(filter, grid->trees[own_tree].holds);
    }
    found->count = kept;
}

static inline void search_cell(const grid_search *search, const grid_query *query, const cell *here,
                               const clipped_box *clipped) {
    if (here->boxes.count) {
        size_t first = search->found->count;
        box_list_search(&search->grid->lists, &here->boxes, clipped, search->found);
        if (here->tier < LEVELS && search->grid->side_tree_count && query->filter) {
            sift(search, query->filter, first);
        }
    }
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as there are levels
static void search_children(const grid_search *search, const grid_query *query, const cell *parent,
                            const clipped_box *within) {
    uint32_t tier = parent->tier - 1u;
    for (uint64_t children = parent->children & children_within(within);
         children && search->found->count <= search->limit; children &= children - 1) {
        int bit = __builtin_ctzll(children);
        const int64_t index[3] = {parent->index[0] * 4 + (bit & 3), parent->index[1] * 4 + (bit >> 2 & 3),
                                  parent->index[2] * 4 + (bit >> 4)};
        const clipped_box clipped = clip_to_cell(query->box, tier, index);
        const cell *here = find_cell(search->grid, tier, index);
        search_cell(search, query, here, &clipped);
        if (here->children) {
            search_children(search, query, here, &clipped);
        }
    }
}

static void make_searches(grid_search *search) {
    const broad_phase *grid = search->grid;
    const size_t count = search->queue.count;
    const cell *cells[QUEUED_VISITS];
    const bool warming = broad_phase_needs_warming(grid);
    for (size_t i = 0, fetched = 0; i < count && search->found->count <= search->limit; i++) {
        for (; fetched < count && fetched <= i + FETCHED_VISITS; fetched++) {
            cells[fetched] = visited_cell(grid, &search->queue.items[fetched]);
            if (warming) {
                box_list_prefetch(&grid->lists, &cells[fetched]->boxes);
            }
        }
        const cell_visit *visit = &search->queue.items[i];
        grid_query *query = &search->queries[visit->owner];
        search_cell(search, query, cells[i], &visit->clipped);
        if (cells[i]->children && visit->purpose == VISIT_SEARCH_BELOW) {
            search_children(search, query, cells[i], &visit->clipped);
        }
        query->end = search->found->count;
    }
    search->queue.count = 0;
}

static inline __attribute__((always_inline)) void queue_search(grid_search *search, visit_purpose purpose,
                                                               uint32_t query, uint32_t tier,
                                                               const int64_t index[3], clipped_box clipped) {
    queue_visit(search->grid, &search->queue, purpose, query, tier, index, clipped);
    if (search->queue.count == QUEUED_VISITS) {
        make_searches(search);
    }
}

static inline void search_tree(grid_search *search, uint32_t query, uint32_t tree) {
    const grid_box *box = search->queries[query].box;
    uint32_t first = fitting_level(box, ROOMY_LEVEL);
    if (first == TOO_WIDE) {
        uint32_t tier = tree * LEVELS + TOP_LEVEL;
        wide_walk walk = walk_start(box);
        do {
            queue_search(search, VISIT_SEARCH_BELOW, query, tier, walk.index,
                         clip_to_cell(box, tier, walk.index));
        } while (search->found->count <= search->limit && walk_on(&walk));
        return;
    }
    for (uint32_t levels = search->grid->trees[tree].levels >> first | 1; levels; levels &= levels - 1) {
        uint32_t tier = tree * LEVELS + first + (uint32_t)__builtin_ctz(levels);
        const cell_cover cover = cell_cover_of(box, tier);
        uint32_t corner = 0;
        do {
            int64_t index[3];
            index_corner(&cover, corner, index);
            queue_search(search, levels & 1 ? VISIT_SEARCH_BELOW : VISIT_SEARCH, query, tier, index,
                         clip_to_corner(&cover, corner));
        } while ((corner = next_corner(&cover, corner)));
    }
}

static bool run_queries(const broad_phase *grid, grid_query *queries, size_t count, size_t limit,
                        u32_array *found) {
    grid_search search;
    search.grid = grid;
    search.queries = queries;
    search.limit = limit;
    search.found = found;
    search.queue.count = 0;
    for (uint32_t query = 0; query < count; query++) {
        const collision_filter *filter = queries[query].filter;
        for (uint32_t i = 0; i <= grid->side_tree_count; i++) {
            uint32_t tree = i ? grid->side_trees[i - 1] : MAIN_TREE;
            if (tree == MAIN_TREE || !filter || filter_admits(filter, grid->trees[tree].holds)) {
                search_tree(&search, query, tree);
            }
        }
    }
    make_searches(&search);
    return found->count <= limit;
}

bool broad_phase_query(const broad_phase *grid, const grid_box *box, const collision_filter *filter,
                       size_t limit, u32_array *found) {
    return run_queries(grid, &(grid_query){box, filter}, 1, limit, found);
}

void broad_phase_query_all(const broad_phase *grid, grid_query *queries, size_t count, u32_array *found) {
    (void)run_queries(grid, queries, count, SIZE_MAX, found);
}

// Covers the roomy level alone, since the finer ones are crowded and so already in the cache.
void broad_phase_warm(const broad_phase *grid, const grid_box *boxes, size_t count) {
    visit_queue queue;
    queue.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (fitting_level(&boxes[i], ROOMY_LEVEL) == ROOMY_LEVEL) {
            const cell_cover cover = cell_cover_of(&boxes[i], ROOMY_LEVEL);
            for (uint32_t corner = 0; queue.count < QUEUED_VISITS;) {
                int64_t index[3];
                index_corner(&cover, corner, index);
                queue_visit(grid, &queue, VISIT_SEARCH, 0, ROOMY_LEVEL, index, (clipped_box){0});
                if (!(corner = next_corner(&cover, corner))) {
                    break;
                }
            }
        }
    }
    for (size_t i = 0; i < queue.count; i++) {
        box_list_prefetch(&grid->lists, &visited_cell(grid, &queue.items[i])->boxes);
    }
}
