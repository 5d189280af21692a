// Open addressing with linear probing, at most three quarters full.
#include "protocol/snapshot/handle_map.h"

#include "common/base/memory.h"
#include "common/base/random.h"

void handle_map_free(handle_map *map) {
    memory_free(map->ids);
    memory_free(map->handles);
    *map = (handle_map){0};
}

static uint32_t home_of(const handle_map *map, far_id id) {
    return (uint32_t)mix64(id) & (map->capacity - 1);
}

// Where `id` is, or else the empty place where it would go.
static uint32_t place_of(const handle_map *map, far_id id) {
    uint32_t place = home_of(map, id);
    while (map->ids[place] && map->ids[place] != id) {
        place = (place + 1) & (map->capacity - 1);
    }
    return place;
}

uint16_t handle_map_find(const handle_map *map, far_id id) {
    if (!map->count) {
        return NO_HANDLE;
    }
    uint32_t place = place_of(map, id);
    return map->ids[place] ? map->handles[place] : NO_HANDLE;
}

static void store_handle(handle_map *map, far_id id, uint16_t handle) {
    uint32_t place = place_of(map, id);
    map->ids[place] = id;
    map->handles[place] = handle;
    map->count++;
}

void handle_map_add(handle_map *map, far_id id, uint16_t handle) {
    if (map->count >= map->capacity / 4 * 3) {
        uint32_t capacity = map->capacity ? map->capacity * 2 : 16;
        handle_map grown = {.ids = memory_zeroed(capacity, sizeof(far_id)),
                            .handles = memory_zeroed(capacity, sizeof(uint16_t)),
                            .capacity = capacity};
        for (uint32_t place = 0; place < map->capacity; place++) {
            if (map->ids[place]) {
                store_handle(&grown, map->ids[place], map->handles[place]);
            }
        }
        handle_map_free(map);
        *map = grown;
    }
    store_handle(map, id, handle);
}

void handle_map_remove(handle_map *map, far_id id) {
    uint32_t mask = map->capacity - 1;
    uint32_t hole = place_of(map, id);
    for (uint32_t next = (hole + 1) & mask; map->ids[next]; next = (next + 1) & mask) {
        if (((next - home_of(map, map->ids[next])) & mask) >= ((next - hole) & mask)) {
            map->ids[hole] = map->ids[next];
            map->handles[hole] = map->handles[next];
            hole = next;
        }
    }
    map->ids[hole] = 0;
    map->count--;
}
