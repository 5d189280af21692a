// Counted allocation over the C library's.
#include "common/base/memory.h"

#include "common/base/ensure.h"
#include "common/base/system_memory.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CACHE_LINE_BYTES = 64,
    HEADER_BYTES = 16
};

// Sits just before each block.
typedef struct {
    uint64_t bytes;
    uint32_t lead_bytes; // from the C library's pointer to the block
    uint32_t aligned;
} header;

static atomic_uint_least64_t live_bytes;
static atomic_uint_least64_t allocations;
static atomic_int fill_byte = -1;
static memory_faults faults;

static header *header_of(void *block) {
    return (header *)((char *)block - HEADER_BYTES);
}

_Noreturn void memory_exhausted(const char *what) {
    char cause[160];
    (void)snprintf(cause, sizeof cause, "out of memory: could not allocate %s, with %llu MiB in use", what,
                   (unsigned long long)(atomic_load(&live_bytes) >> 20));
    if (faults.exhausted) {
        faults.exhausted(cause);
    }
    (void)fprintf(stderr, "farfield: %s\n", cause);
    abort();
}

static void *or_exhausted(void *block, size_t bytes) {
    if (!block) {
        char what[32];
        (void)snprintf(what, sizeof what, "%llu bytes", (unsigned long long)bytes);
        memory_exhausted(what);
    }
    return block;
}

static void account(char *block, size_t old_bytes, size_t bytes) {
    atomic_fetch_add_explicit(&live_bytes, (uint64_t)bytes - old_bytes, memory_order_relaxed);
    atomic_fetch_add_explicit(&allocations, 1, memory_order_relaxed);
    int fill = atomic_load_explicit(&fill_byte, memory_order_relaxed);
    if (fill >= 0 && bytes > old_bytes) {
        memset(block + old_bytes, fill, bytes - old_bytes);
    }
}

static size_t system_bytes(uint64_t bytes, uint32_t aligned) {
    return (size_t)bytes + HEADER_BYTES + (aligned ? CACHE_LINE_BYTES : 0);
}

// Resizes `block`, which may be NULL, or gives NULL and leaves it alone. A large block grows by
// being remapped, so the contents move only when the new address is aligned differently.
static void *reallocate(void *block, size_t bytes, uint32_t aligned) {
    header old = block ? *header_of(block) : (header){0};
    bool denied = bytes > SIZE_MAX / 2 || (faults.denies && faults.denies());
    char *base = denied ? NULL
                        : system_memory_resize(block ? (char *)block - old.lead_bytes : NULL,
                                               block ? system_bytes(old.bytes, old.aligned) : 0,
                                               system_bytes(bytes, aligned));
    if (!base) {
        return NULL;
    }
    uint32_t lead = HEADER_BYTES;
    if (aligned) {
        lead += (uint32_t)(-(uintptr_t)(base + HEADER_BYTES) % CACHE_LINE_BYTES);
    }
    if (block && lead != old.lead_bytes) {
        memmove(base + lead, base + old.lead_bytes, old.bytes < bytes ? (size_t)old.bytes : bytes);
    }
    *header_of(base + lead) = (header){bytes, lead, aligned};
    account(base + lead, (size_t)old.bytes, bytes);
    return base + lead;
}

void *memory_alloc(size_t bytes) {
    return or_exhausted(reallocate(NULL, bytes, 0), bytes);
}

void *memory_aligned(size_t bytes) {
    return or_exhausted(reallocate(NULL, bytes, 1), bytes);
}

void *memory_resize(void *block, size_t bytes) {
    return or_exhausted(reallocate(block, bytes, block ? header_of(block)->aligned : 0), bytes);
}

void *memory_zeroed(size_t count, size_t item_bytes) {
    ENSURE(item_bytes == 0 || count <= SIZE_MAX / item_bytes);
    return memset(memory_alloc(count * item_bytes), 0, count * item_bytes);
}

void memory_free(void *block) {
    if (block) {
        const header old = *header_of(block);
        atomic_fetch_sub_explicit(&live_bytes, old.bytes, memory_order_relaxed);
        system_memory_free((char *)block - old.lead_bytes, system_bytes(old.bytes, old.aligned));
    }
}

void memory_free_all(void *const blocks[], size_t count) {
    for (size_t i = 0; i < count; i++) {
        memory_free(blocks[i]);
    }
}

char *memory_copy_text(const char *text) {
    size_t bytes = strlen(text) + 1;
    return memcpy(memory_alloc(bytes), text, bytes);
}

memory_usage memory_usage_now(void) {
    return (memory_usage){atomic_load(&live_bytes), atomic_load(&allocations)};
}

void memory_set_fill(int byte) {
    atomic_store(&fill_byte, byte);
}

void memory_set_faults(memory_faults hooks) {
    faults = hooks;
}

static size_t grown_capacity(size_t capacity, size_t wanted, size_t item_bytes) {
    // Large arrays grow by a sixteenth: their slack counts against the memory that a body costs.
    size_t grown = capacity * item_bytes < 256 * (size_t)1024 ? capacity * 2 : capacity + capacity / 16;
    grown = grown > wanted ? grown : wanted < 4 ? 4 : wanted;
    ENSURE(grown <= SIZE_MAX / item_bytes);
    return grown;
}

// Items that fill whole cache lines start on one, so vector kernels can keep theirs in arrays.
static void *reallocate_items(void *items, size_t count, size_t item_bytes) {
    return reallocate(items, count * item_bytes,
                      items ? header_of(items)->aligned : item_bytes % (CACHE_LINE_BYTES / 2) == 0);
}

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_bytes) {
    *capacity = grown_capacity(*capacity, wanted, item_bytes);
    return or_exhausted(reallocate_items(items, *capacity, item_bytes), *capacity * item_bytes);
}

void *array_try_grow(void *items, size_t *capacity, size_t wanted, size_t item_bytes) {
    size_t grown = grown_capacity(*capacity, wanted, item_bytes);
    void *moved = reallocate_items(items, grown, item_bytes);
    *capacity = moved ? grown : *capacity;
    return moved ? moved : items;
}
