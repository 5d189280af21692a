// Keeps each member's box listed in the cells of the broad phase. grid_cells.h says how those are arranged.
#include "common/dynamics/grid_cells.h"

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
