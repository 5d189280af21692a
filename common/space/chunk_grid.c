// The chunk grid is a tree of linked lists: slabs hold chunks, a chunk holds one group for each kind
// in it, and a group holds members. Chunks and slabs are also found by their coordinates. A member
// costs twelve bytes, and a record that empties is reused, so crossings allocate nothing.
#include "common/space/chunk_grid.h"

#include "common/base/ensure.h"
#include "common/base/prefetch.h"

// A new member sets aside its share of chunks, so that members which spread out allocate nothing either.
enum {
    MEMBERS_PER_RESERVED_CHUNK = 16
};

// Records are named by their index. Record 0 of each array means none, and takes the writes that
// would go to a missing neighbour.
typedef struct {
    uint32_t next, previous, parent;
} list_link;

typedef struct {
    list_link in_chunk;
    uint32_t first_member;
    uint16_t kind;
} group;

// A chunk or a slab.
typedef struct {
    list_link in_parent;
    uint32_t first_child;
    uint32_t population; // members of a chunk, or chunks of a slab
    int64_t at[3];
} grid_node;

typedef struct {
    ARRAY(grid_node) records;
    uint32_t first_free;
    cell_map by_coordinates;
} node_table;

struct chunk_grid {
    ARRAY(list_link) members; // member m is record m + 1
    ARRAY(group) groups;
    uint32_t first_free_group;
    node_table chunks, slabs;
    uint32_t first_slab;
};

// Any of the arrays above, seen as the links that its records begin with.
typedef struct {
    char *records;
    size_t record_bytes;
} link_view;

#define LINKS_OF(array) ((link_view){(char *)(array).items, sizeof *(array).items})

static inline list_link *link_at(link_view view, uint32_t index) {
    return (list_link *)(view.records + index * view.record_bytes);
}

static inline void list_add(link_view view, uint32_t *first, uint32_t index, uint32_t parent) {
    *link_at(view, index) = (list_link){.next = *first, .parent = parent};
    link_at(view, *first)->previous = index;
    *first = index;
}

static inline void list_remove(link_view view, uint32_t *first, uint32_t index) {
    list_link removed = *link_at(view, index);
    link_at(view, removed.next)->previous = removed.previous;
    *(removed.previous ? &link_at(view, removed.previous)->next : first) = removed.next;
}

static uint32_t node_open(node_table *table, const int64_t at[3]) {
    uint32_t index = table->first_free;
    if (index) {
        table->first_free = table->records.items[index].in_parent.next;
    } else {
        index = (uint32_t)table->records.count;
        (void)ARRAY_ADD(table->records);
    }
    table->records.items[index] = (grid_node){.at = {at[0], at[1], at[2]}};
    cell_map_insert(&table->by_coordinates, at, index);
    return index;
}

static void node_close(node_table *table, uint32_t *first_sibling, uint32_t index) {
    grid_node *closed = &table->records.items[index];
    list_remove(LINKS_OF(table->records), first_sibling, index);
    (void)cell_map_remove(&table->by_coordinates, closed->at);
    closed->in_parent.next = table->first_free;
    table->first_free = index;
}

static uint32_t chunk_open(chunk_grid *grid, chunk_coord chunk) {
    const slab_coord slab_at = slab_holding(chunk);
    uint32_t slab_index = cell_map_find(&grid->slabs.by_coordinates, slab_at.along);
    if (!slab_index) {
        slab_index = node_open(&grid->slabs, slab_at.along);
        list_add(LINKS_OF(grid->slabs.records), &grid->first_slab, slab_index, 0);
    }
    grid_node *slab = &grid->slabs.records.items[slab_index];
    uint32_t index = node_open(&grid->chunks, chunk.along);
    list_add(LINKS_OF(grid->chunks.records), &slab->first_child, index, slab_index);
    slab->population++;
    return index;
}

static void chunk_close(chunk_grid *grid, uint32_t index) {
    uint32_t slab_index = grid->chunks.records.items[index].in_parent.parent;
    grid_node *slab = &grid->slabs.records.items[slab_index];
    node_close(&grid->chunks, &slab->first_child, index);
    if (--slab->population == 0) {
        node_close(&grid->slabs, &grid->first_slab, slab_index);
    }
}

static uint32_t group_find_or_open(chunk_grid *grid, uint32_t chunk_index, uint16_t kind) {
    uint32_t *first = &grid->chunks.records.items[chunk_index].first_child;
    for (uint32_t index = *first; index; index = grid->groups.items[index].in_chunk.next) {
        if (grid->groups.items[index].kind == kind) {
            return index;
        }
    }
    uint32_t index = grid->first_free_group;
    if (index) {
        grid->first_free_group = grid->groups.items[index].in_chunk.next;
    } else {
        index = (uint32_t)grid->groups.count;
        (void)ARRAY_ADD(grid->groups);
    }
    grid->groups.items[index] = (group){.kind = kind};
    list_add(LINKS_OF(grid->groups), first, index, chunk_index);
    return index;
}

static void attach(chunk_grid *grid, uint32_t member, uint16_t kind, chunk_coord chunk) {
    uint32_t chunk_index = cell_map_find(&grid->chunks.by_coordinates, chunk.along);
    if (!chunk_index) {
        chunk_index = chunk_open(grid, chunk);
    }
    uint32_t group_index = group_find_or_open(grid, chunk_index, kind);
    list_add(LINKS_OF(grid->members), &grid->groups.items[group_index].first_member, member + 1, group_index);
    grid->chunks.records.items[chunk_index].population++;
}

static uint32_t group_index_of(const chunk_grid *grid, uint32_t member) {
    ENSURE(member < grid->members.count - 1 && grid->members.items[member + 1].parent != 0);
    return grid->members.items[member + 1].parent;
}

chunk_grid *chunk_grid_create(void) {
    chunk_grid *grid = memory_zeroed(1, sizeof *grid);
    ARRAY_PUSH(grid->members, (list_link){0});
    ARRAY_PUSH(grid->groups, (group){0});
    ARRAY_PUSH(grid->chunks.records, (grid_node){0});
    ARRAY_PUSH(grid->slabs.records, (grid_node){0});
    return grid;
}

void chunk_grid_destroy(chunk_grid *grid) {
    if (!grid) {
        return;
    }
    ARRAY_FREE(grid->members);
    ARRAY_FREE(grid->groups);
    ARRAY_FREE(grid->chunks.records);
    ARRAY_FREE(grid->slabs.records);
    cell_map_free(&grid->chunks.by_coordinates);
    cell_map_free(&grid->slabs.by_coordinates);
    memory_free(grid);
}

void chunk_grid_insert(chunk_grid *grid, uint32_t member, uint16_t kind, chunk_coord chunk) {
    ENSURE(member < UINT32_MAX - 1 && kind != CHUNK_ANY_KIND);
    while (grid->members.count < (size_t)member + 2) {
        ARRAY_PUSH(grid->members, (list_link){0});
    }
    size_t chunks = member / MEMBERS_PER_RESERVED_CHUNK;
    ARRAY_RESERVE(grid->groups, chunks);
    ARRAY_RESERVE(grid->chunks.records, chunks);
    cell_map_reserve(&grid->chunks.by_coordinates, chunks);
    ENSURE(grid->members.items[member + 1].parent == 0);
    attach(grid, member, kind, chunk);
}

void chunk_grid_remove(chunk_grid *grid, uint32_t member) {
    uint32_t group_index = group_index_of(grid, member);
    group *left = &grid->groups.items[group_index];
    uint32_t chunk_index = left->in_chunk.parent;
    grid_node *chunk = &grid->chunks.records.items[chunk_index];
    list_remove(LINKS_OF(grid->members), &left->first_member, member + 1);
    grid->members.items[member + 1].parent = 0;
    if (!left->first_member) {
        list_remove(LINKS_OF(grid->groups), &chunk->first_child, group_index);
        left->in_chunk.next = grid->first_free_group;
        grid->first_free_group = group_index;
    }
    if (--chunk->population == 0) {
        chunk_close(grid, chunk_index);
    }
}

bool chunk_grid_move(chunk_grid *grid, uint32_t member, chunk_coord chunk) {
    const group *present = &grid->groups.items[group_index_of(grid, member)];
    if (cells_equal(grid->chunks.records.items[present->in_chunk.parent].at, chunk.along)) {
        return false;
    }
    uint16_t kind = present->kind;
    chunk_grid_remove(grid, member);
    attach(grid, member, kind, chunk);
    return true;
}

// A move follows two chains of records. Each loop here asks memory for the next link of every move's chains.
void chunk_grid_move_all(chunk_grid *grid, const chunk_move *moves, size_t count) {
    ENSURE(count <= CHUNK_MOVES_MAX);
    const list_link *members = grid->members.items;
    const group *groups = grid->groups.items;
    const grid_node *chunks = grid->chunks.records.items;
    uint32_t targets[CHUNK_MOVES_MAX];
    for (size_t i = 0; i < count; i++) {
        prefetch(&members[moves[i].member + 1]);
        cell_map_prefetch(&grid->chunks.by_coordinates, moves[i].chunk.along);
    }
    for (size_t i = 0; i < count; i++) {
        prefetch(&groups[group_index_of(grid, moves[i].member)]);
        prefetch(&members[members[moves[i].member + 1].next]);
        prefetch(&members[members[moves[i].member + 1].previous]);
        targets[i] = cell_map_find(&grid->chunks.by_coordinates, moves[i].chunk.along);
        prefetch(&chunks[targets[i]].first_child);
    }
    for (size_t i = 0; i < count; i++) {
        prefetch_bytes(&chunks[groups[members[moves[i].member + 1].parent].in_chunk.parent], sizeof *chunks);
        prefetch_bytes(&groups[chunks[targets[i]].first_child], sizeof *groups);
    }
    for (size_t i = 0; i < count; i++) {
        prefetch(&members[groups[chunks[targets[i]].first_child].first_member]);
    }
    for (size_t i = 0; i < count; i++) {
        (void)chunk_grid_move(grid, moves[i].member, moves[i].chunk);
    }
}

chunk_coord chunk_grid_chunk_of(const chunk_grid *grid, uint32_t member) {
    const group *present = &grid->groups.items[group_index_of(grid, member)];
    return chunk_from_array(grid->chunks.records.items[present->in_chunk.parent].at);
}

size_t chunk_grid_occupied_count(const chunk_grid *grid) {
    return grid->chunks.by_coordinates.count;
}

void chunk_grid_members(const chunk_grid *grid, chunk_coord chunk, uint16_t kind, u32_array *members) {
    const grid_node *found =
        &grid->chunks.records.items[cell_map_find(&grid->chunks.by_coordinates, chunk.along)];
    for (uint32_t index = found->first_child; index; index = grid->groups.items[index].in_chunk.next) {
        const group *listed = &grid->groups.items[index];
        if (kind != CHUNK_ANY_KIND && kind != listed->kind) {
            continue;
        }
        for (uint32_t record = listed->first_member; record; record = grid->members.items[record].next) {
            ARRAY_PUSH(*members, record - 1);
        }
    }
}

// A search of one list of nodes for those in an inclusive box that is not empty.
typedef struct node_search node_search;
struct node_search {
    const chunk_grid *grid;
    const int64_t *min, *max; // of chunks or of slabs
    void (*visit)(const node_search *search, const grid_node *inside);
    const chunk_box *wanted;
    chunk_occupancy_array *found;
};

static bool box_is_smaller_than(const node_search *search, size_t count) {
    uint64_t cells = 1;
    FOR_AXES (axis) {
        uint64_t span = (uint64_t)search->max[axis] - (uint64_t)search->min[axis];
        if (span >= count || cells >= count) {
            return false;
        }
        cells *= span + 1;
    }
    return cells < count;
}

// Looks up each cell of the box or walks the list of `count` nodes, whichever is shorter.
static void search_nodes(const node_search *search, const node_table *table, uint32_t first, size_t count) {
    const grid_node *records = table->records.items;
    if (!box_is_smaller_than(search, count)) {
        for (uint32_t index = first; index; index = records[index].in_parent.next) {
            if (cell_is_within(records[index].at, search->min, search->max)) {
                search->visit(search, &records[index]);
            }
        }
        return;
    }
    const int64_t *min = search->min;
    for (int64_t z = 0; z <= search->max[2] - min[2]; z++) {
        for (int64_t y = 0; y <= search->max[1] - min[1]; y++) {
            for (int64_t x = 0; x <= search->max[0] - min[0]; x++) {
                const int64_t at[3] = {min[0] + x, min[1] + y, min[2] + z};
                uint32_t index = cell_map_find(&table->by_coordinates, at);
                if (index) {
                    search->visit(search, &records[index]);
                }
            }
        }
    }
}

static void report_chunk(const node_search *search, const grid_node *chunk) {
    ARRAY_PUSH(*search->found, (chunk_occupancy){chunk_from_array(chunk->at), chunk->population});
}

static void search_slab(const node_search *search, const grid_node *slab) {
    const slab_coord at = {{slab->at[0], slab->at[1], slab->at[2]}};
    const chunk_box part = chunk_box_intersection(*search->wanted, chunks_of_slab(at));
    const node_search chunks = {
        .min = part.min.along, .max = part.max.along, .visit = report_chunk, .found = search->found};
    search_nodes(&chunks, &search->grid->chunks, slab->first_child, slab->population);
}

void chunk_grid_occupied(const chunk_grid *grid, chunk_box box, chunk_occupancy_array *found) {
    if (chunk_box_is_empty(box)) {
        return;
    }
    const slab_coord first = slab_holding(box.min);
    const slab_coord last = slab_holding(box.max);
    const node_search slabs = {.grid = grid,
                               .min = first.along,
                               .max = last.along,
                               .visit = search_slab,
                               .wanted = &box,
                               .found = found};
    search_nodes(&slabs, &grid->slabs, grid->first_slab, grid->slabs.by_coordinates.count);
}

bool chunk_grid_scan(const chunk_grid *grid, size_t *place, size_t count, chunk_occupancy_array *found) {
    const node_search search = {.found = found};
    for (; count > 0 && *place < grid->chunks.records.count; count--) {
        const grid_node *chunk = &grid->chunks.records.items[(*place)++];
        if (chunk->population > 0) {
            report_chunk(&search, chunk);
        }
    }
    return *place < grid->chunks.records.count;
}
