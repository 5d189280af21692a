// Hands out memory from blocks. The first block is kept, so that a light tick allocates nothing.
#include "server/sim/game/state.h"

enum {
    BLOCK_BYTES = 256 << 10,
    ALIGNMENT = 16
};

void *arena_take(arena *memory, size_t bytes) {
    if (bytes >= ARENA_MAX_BYTES - memory->used_bytes) {
        return NULL;
    }
    size_t rounded = (bytes / ALIGNMENT + 1) * ALIGNMENT;
    if (rounded > memory->left) {
        memory->left = rounded > BLOCK_BYTES ? rounded : BLOCK_BYTES;
        memory->next = memory_aligned(memory->left);
        ARRAY_PUSH(memory->blocks, memory->next);
    }
    void *taken = memset(memory->next, 0, rounded);
    memory->next += rounded;
    memory->left -= rounded;
    memory->used_bytes += rounded;
    return taken;
}

char *arena_copy(arena *memory, const void *data, size_t bytes) {
    char *copy = arena_take(memory, bytes);
    return copy && bytes ? memcpy(copy, data, bytes) : copy;
}

void arena_clear(arena *memory) {
    while (memory->blocks.count > 1) {
        memory_free(memory->blocks.items[--memory->blocks.count]);
    }
    memory->next = memory->blocks.count ? memory->blocks.items[0] : NULL;
    memory->left = memory->blocks.count ? BLOCK_BYTES : 0;
    memory->used_bytes = 0;
}

void arena_free(arena *memory) {
    arena_clear(memory);
    memory_free(memory->next);
    ARRAY_FREE(memory->blocks);
}
