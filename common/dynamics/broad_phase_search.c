// Finds the members of the broad phase whose boxes may overlap a box.
#include "common/dynamics/grid_cells.h"

grid_box grid_box_around(const far_position *at, far_vec3 low, far_vec3 high) {
    grid_box box = {.chunk = chunk_of_position(at)};
    FOR_AXES (axis) {
        box.low[axis] = float_floor((at->local[axis] + vec3_axis(low, axis)) * GRID_UNITS_PER_METRE - 0.125f);
        box.high[axis] =
            float_floor((at->local[axis] + vec3_axis(high, axis)) * GRID_UNITS_PER_METRE + 0.125f) + 1;
    }
    return box;
}

bool broad_phase_needs_warming(const broad_phase *grid) {
    return grid->cell_count > CACHED_CELLS;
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
