// Checksums and names.
#include "server/trace/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

uint32_t trace_checksum(const uint8_t *data, size_t size) {
    return (uint32_t)XXH3_64bits(data, size);
}

const char *keyframe_cause_name(keyframe_cause cause) {
    static const char *const names[] = {"start", "checkpoint", "restart", "upgrade", "gap", "repair"};
    return names[cause];
}

void trace_name(uint64_t sequence, char name[TRACE_NAME_BYTES]) {
    (void)snprintf(name, TRACE_NAME_BYTES, "%010" PRIu64 ".trace", sequence);
}

uint64_t trace_sequence_of(const char *name) {
    uint64_t sequence = 0;
    for (size_t i = 0; i < 18 && name[i] >= '0' && name[i] <= '9'; i++) {
        sequence = sequence * 10 + (uint64_t)(name[i] - '0');
    }
    char made[TRACE_NAME_BYTES];
    trace_name(sequence, made);
    return strcmp(made, name) == 0 ? sequence : 0;
}
