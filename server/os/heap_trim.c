#include "server/os/heap_trim.h"

#include <stdlib.h>

#if defined(__GLIBC__)
#include <malloc.h>
#endif

// The library's thresholds stay as they are: lower ones make each large admin read fault its pages in again.
void heap_trim(void) {
#if defined(__GLIBC__) && !defined(SANITIZED)
    (void)malloc_trim(0);
#endif
}
