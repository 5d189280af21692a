// Linear probing. A removal closes its gap, so a map that churns for ever never needs rebuilding.
#include "common/space/cell_map.h"

#include "common/base/ensure.h"
#include "common/base/memory.h"
#include "common/base/prefetch.h"
#include "common/base/random.h"

#include <string.h>

static uint32_t hash_cell(const int64_t cell[3]) {
    return (uint32_t)mix64((uint64_t)cell[0] * 0x9e3779b97f4a7c15 + (uint64_t)cell[1] * 0xc2b2ae3d27d4eb4f +
                           (uint64_t)cell[2] * 0x165667b19e3779f9);
}

// The cell's entry, or the free one where it belongs.
static cell_entry *probe(const cell_map *map, const int64_t cell[3], uint32_t hash) {
    size_t mask = map->capacity - 1;
    size_t index = hash & mask;
    while (map->entries[index].value != 0 && !cells_equal(map->entries[index].cell, cell)) {
        index = (index + 1) & mask;
    }
    return &map->entries[index];
}

void cell_map_free(cell_map *map) {
    memory_free(map->entries);
    *map = (cell_map){0};
}

void cell_map_reserve(cell_map *map, size_t count) {
    size_t capacity = map->capacity ? map->capacity : 8;
    while (count > capacity / 8 * 5) {
        capacity *= 2;
    }
    if (capacity == map->capacity) {
        return;
    }
    cell_map old = *map;
    map->entries = memset(memory_aligned(capacity * sizeof(cell_entry)), 0, capacity * sizeof(cell_entry));
    map->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.entries[i].value != 0) {
            *probe(map, old.entries[i].cell, old.entries[i].hash) = old.entries[i];
        }
    }
    memory_free(old.entries);
}

void cell_map_prefetch(const cell_map *map, const int64_t cell[3]) {
    if (map->count) {
        prefetch(&map->entries[hash_cell(cell) & (map->capacity - 1)]);
    }
}

uint32_t cell_map_find(const cell_map *map, const int64_t cell[3]) {
    return map->count ? probe(map, cell, hash_cell(cell))->value : 0;
}

void cell_map_insert(cell_map *map, const int64_t cell[3], uint32_t value) {
    cell_map_reserve(map, map->count + 1);
    uint32_t hash = hash_cell(cell);
    cell_entry *entry = probe(map, cell, hash);
    ENSURE(entry->value == 0 && value != 0);
    *entry = (cell_entry){{cell[0], cell[1], cell[2]}, hash, value};
    map->count++;
}

uint32_t cell_map_remove(cell_map *map, const int64_t cell[3]) {
    ENSURE(map->count > 0);
    size_t mask = map->capacity - 1;
    size_t gap = (size_t)(probe(map, cell, hash_cell(cell)) - map->entries);
    uint32_t value = map->entries[gap].value;
    ENSURE(value != 0);
    for (size_t next = (gap + 1) & mask; map->entries[next].value != 0; next = (next + 1) & mask) {
        // An entry may move back as far as the place where its probe starts.
        if (((next - map->entries[next].hash) & mask) >= ((next - gap) & mask)) {
            map->entries[gap] = map->entries[next];
            gap = next;
        }
    }
    map->entries[gap].value = 0;
    map->count--;
    return value;
}
