// What the fuzz targets share. docs/fuzzing.md describes them.
//
// An input is a list of steps with STEP_SEPARATOR between them. Unlike a length, a separator survives when
// the fuzzer inserts or removes bytes. A step's first byte says what to do with the rest.
#pragma once

#include "common/base/bytes.h"
#include "common/base/ensure.h"
#include "common/base/memory.h"

#define STEP_SEPARATOR "\n--\n"

enum {
    GOALS_MAX = 8
};

typedef struct {
    const char *name;
    void (*run)(byte_reader *input);
    void (*make_seeds)(void);
    // What its seeds must reach between them, so that a changed format cannot leave it fuzzing only the
    // first refusal. NULL ends them.
    const char *goals[GOALS_MAX + 1];
    bool is_text;
} fuzz_target;

extern const fuzz_target handshake_target, server_target, client_target, trace_target, json_target,
    admin_target;

// Changes one value of an input that is not empty. Returns the new size, or 0 when it changed nothing.
size_t mutate_value(uint8_t *data, size_t size, size_t capacity, bool is_text, uint64_t seed);

void reach(const char *goal, bool reached);

// False when no step is left.
bool next_step(byte_reader *input, byte_reader *step);
// A block of exactly the size that is left, so that the sanitizer sees any read past it. Free it with
// memory_free.
uint8_t *copy_rest(byte_reader *step, size_t *size);
// Up to `end`, which is passed over, or else all that is left. Free it with memory_free.
char *take_text(byte_reader *step, char end);

void seed_step(byte_writer *seed, uint8_t kind, const void *data, size_t size);
// Stores the seed in the corpus, and leaves it empty.
void seed_finish(byte_writer *seed);
// A seed of one step.
void seed_text(uint8_t kind, const char *text);
