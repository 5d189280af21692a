// The name of immutable bytes: their 256-bit BLAKE2b, which nobody can find other bytes for.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// Zero names nothing.
typedef struct {
    uint8_t bytes[32];
} content_id;

static inline bool content_id_equal(const content_id *a, const content_id *b) {
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

static inline bool content_id_is_set(const content_id *id) {
    return !content_id_equal(id, &(content_id){0});
}
