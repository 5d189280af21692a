#include "server/io/heap_trim.h"

#include <stdlib.h>

#if defined(__GLIBC__) && !defined(SANITIZED)

#include <malloc.h>

enum {
    KEPT_TOP_BYTES = 64 << 10,
    OWN_MAPPING_BYTES = 1 << 20, // more than any of a client's buffers, which would each take a mapping
};

// malloc_trim leaves the top of a thread's heap alone, and the library's own limit for it only ever rises.
void heap_trim_prepare(void) {
    (void)mallopt(M_TRIM_THRESHOLD, KEPT_TOP_BYTES);
    (void)mallopt(M_TOP_PAD, 0);
    (void)mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
}

void heap_trim(void) {
    (void)malloc_trim(0);
}

#else

void heap_trim_prepare(void) {
}

void heap_trim(void) {
}

#endif
