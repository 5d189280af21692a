// The C library would move a large block to any address as it grows, which splits its huge pages. So on Linux
// such a block is a mapping of its own that always starts on one. Sanitizers watch only the library's blocks.
#include "common/base/system_memory.h"

#include <stdlib.h>

#if defined(__linux__) && !defined(SANITIZED)

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE_BYTES = 2 << 20,
    LARGEST_PAGE_BYTES = 64 << 10, // that any system has, huge ones aside
    ADVICE_COLLAPSE = 25,          // MADV_COLLAPSE, since Linux 6.1
};

static size_t mapped_bytes(size_t bytes) {
    return (bytes + LARGEST_PAGE_BYTES - 1) / LARGEST_PAGE_BYTES * LARGEST_PAGE_BYTES;
}

static char *map_aligned(size_t bytes) {
    char *wide =
        mmap(NULL, bytes + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (wide == MAP_FAILED) {
        return NULL;
    }
    size_t lead = -(uintptr_t)wide % HUGE_PAGE_BYTES;
    if (lead) {
        (void)munmap(wide, lead);
    }
    (void)munmap(wide + lead + bytes, HUGE_PAGE_BYTES - lead);
    (void)madvise(wide + lead, bytes, MADV_HUGEPAGE);
    return wide + lead;
}

static void *remap(char *block, size_t old_bytes, size_t bytes) {
    char *moved = mremap(block, old_bytes, bytes, 0);
    if (moved == MAP_FAILED) {
        moved = map_aligned(bytes);
        if (!moved) {
            return NULL;
        }
        if (mremap(block, old_bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, moved) == MAP_FAILED) {
            // The target may be unmapped by now, and even someone else's, so it is left alone.
            return NULL;
        }
    }
    // The old end had no room for a huge page.
    size_t old_whole = old_bytes / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    if (old_whole < old_bytes && old_whole + HUGE_PAGE_BYTES <= bytes) {
        (void)madvise(moved + old_whole, HUGE_PAGE_BYTES, ADVICE_COLLAPSE);
    }
    return moved;
}

void *system_memory_resize(void *block, size_t old_bytes, size_t bytes) {
    if (old_bytes < HUGE_PAGE_BYTES && bytes < HUGE_PAGE_BYTES) {
        return realloc(block, bytes);
    }
    if (old_bytes >= HUGE_PAGE_BYTES && bytes >= HUGE_PAGE_BYTES) {
        return remap(block, mapped_bytes(old_bytes), mapped_bytes(bytes));
    }
    void *other = bytes < HUGE_PAGE_BYTES ? malloc(bytes) : map_aligned(mapped_bytes(bytes));
    if (other && block) {
        memcpy(other, block, old_bytes < bytes ? old_bytes : bytes);
        system_memory_free(block, old_bytes);
    }
    return other;
}

void system_memory_free(void *block, size_t bytes) {
    if (bytes < HUGE_PAGE_BYTES) {
        free(block);
    } else {
        (void)munmap(block, mapped_bytes(bytes));
    }
}

#else

void *system_memory_resize(void *block, size_t old_bytes, size_t bytes) {
    (void)old_bytes;
    return realloc(block, bytes);
}

void system_memory_free(void *block, size_t bytes) {
    (void)bytes;
    free(block);
}

#endif
