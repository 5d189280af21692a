// Finds an entity's handle from its id.
#pragma once

#include "farfield/types.h"

#include <stddef.h>

enum {
    NO_HANDLE = 0xffff
};

// Zero is empty.
typedef struct {
    far_id *ids;
    uint16_t *handles;
    uint32_t count, capacity;
} handle_map;

void handle_map_free(handle_map *map);
uint16_t handle_map_find(const handle_map *map, far_id id);
// `id` must not be 0, nor in the map already.
void handle_map_add(handle_map *map, far_id id, uint16_t handle);
// `id` must be in the map.
void handle_map_remove(handle_map *map, far_id id);

static inline size_t handle_map_bytes(const handle_map *map) {
    return map->capacity * (sizeof(far_id) + sizeof(uint16_t));
}
