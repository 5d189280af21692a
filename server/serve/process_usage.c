// Asks Linux about this process.
#include "server/serve/process_usage.h"

#include "common/base/memory.h"
#include "server/os/files.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    STATM_MAX_BYTES = 4096
};

// The second number is the resident size, in pages.
static uint64_t resident_bytes(void) {
    byte_writer text = {0};
    failure why;
    const char *gap =
        file_read("/proc/self/statm", STATM_MAX_BYTES, &text, &why) ? strchr((char *)text.data, ' ') : NULL;
    uint64_t pages = gap ? strtoull(gap, NULL, 10) : 0;
    writer_free(&text);
    return pages * (uint64_t)sysconf(_SC_PAGESIZE);
}

process_usage process_usage_now(void) {
    struct timespec used = {0};
    (void)clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (process_usage){(double)used.tv_sec + (double)used.tv_nsec * 1e-9, resident_bytes()};
}
