// libFuzzer's entry points. It leaves alone the options that begin with two dashes, which are ours:
//   --target=NAME   which target to run
//   --seeds=FOLDER  write that target's seeds there, check that they reach its goals, and end
//   --cpu=SECONDS   end after that much processor time, however busy the machine is
#include "tests/fuzz/fuzz.h"

#include "common/base/random.h"
#include "protocol/netcode/packet.h"

#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>

enum {
    INPUT_MAX_CPU_SECONDS = 60
};

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

static const fuzz_target *const targets[] = {&handshake_target, &server_target, &client_target,
                                             &trace_target,     &json_target,   &admin_target};
static const fuzz_target *chosen;
static const char *seed_folder;
static ARRAY(byte_writer) seeds;
static bool goal_is_reached[GOALS_MAX];
static double cpu_seconds;
// Keys and nonces are the same on every run of an input, so that a finding can be repeated.
static rng chance;

static const char *source_name(void) {
    return "seeded";
}

static uint32_t draw_word(void) {
    return (uint32_t)rng_next(&chance);
}

static void draw_bytes(void *const to, const size_t size) {
    for (size_t done = 0; done < size; done += 8) {
        store_little_endian((uint8_t *)to + done, rng_next(&chance), size - done < 8 ? size - done : 8);
    }
}

void reach(const char *goal, bool reached) {
    for (size_t i = 0; seed_folder && reached && chosen->goals[i]; i++) {
        goal_is_reached[i] |= strcmp(chosen->goals[i], goal) == 0;
    }
}

bool next_step(byte_reader *input, byte_reader *step) {
    size_t left = reader_left(input);
    if (left == 0) {
        return false;
    }
    const uint8_t *start = input->data + input->offset;
    const uint8_t *end = memmem(start, left, STEP_SEPARATOR, strlen(STEP_SEPARATOR));
    *step = reader_over(start, end ? (size_t)(end - start) : left);
    input->offset += step->size + (end ? strlen(STEP_SEPARATOR) : 0);
    return true;
}

uint8_t *copy_rest(byte_reader *step, size_t *size) {
    *size = reader_left(step);
    uint8_t *copy = memory_alloc(*size);
    read_bytes(step, copy, *size);
    return copy;
}

char *take_text(byte_reader *step, char end) {
    const uint8_t *start = step->data + step->offset;
    const uint8_t *found = memchr(start, end, reader_left(step));
    size_t length = found ? (size_t)(found - start) : reader_left(step);
    step->offset += length + (found != NULL);
    return memcpy(memory_zeroed(length + 1, 1), start, length);
}

void seed_step(byte_writer *seed, uint8_t kind, const void *data, size_t size) {
    if (seed->size > 0) {
        write_bytes(seed, STEP_SEPARATOR, strlen(STEP_SEPARATOR));
    }
    write_u8(seed, kind);
    write_bytes(seed, data, size);
}

void seed_finish(byte_writer *seed) {
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/seed-%zu", seed_folder, seeds.count + 1);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(seed->data, 1, seed->size, file) != seed->size || fclose(file) != 0) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    ARRAY_PUSH(seeds, *seed);
    *seed = (byte_writer){0};
}

void seed_text(uint8_t kind, const char *text) {
    byte_writer seed = {0};
    seed_step(&seed, kind, text, strlen(text));
    seed_finish(&seed);
}

static bool seeds_reach_goals(void) {
    for (size_t i = 0; i < seeds.count; i++) {
        (void)LLVMFuzzerTestOneInput(seeds.items[i].data, seeds.items[i].size);
    }
    bool all = true;
    for (size_t i = 0; chosen->goals[i]; i++) {
        if (!goal_is_reached[i]) {
            (void)fprintf(stderr, "no seed reaches the goal \"%s\"\n", chosen->goals[i]);
            all = false;
        }
    }
    return all;
}

static const char *option_value(char **arguments, const char *prefix) {
    for (; *arguments; arguments++) {
        if (strncmp(*arguments, prefix, strlen(prefix)) == 0) {
            return *arguments + strlen(prefix);
        }
    }
    return NULL;
}

// libFuzzer's own time-out goes by the wall clock, which a busy machine or a stopped process would trip.
static void input_hangs(int number) {
    (void)number;
    abort();
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc;
    (void)signal(SIGPROF, input_hangs);
    static randombytes_implementation source = {
        .implementation_name = source_name, .random = draw_word, .buf = draw_bytes};
    (void)randombytes_set_implementation(&source);
    netcode_start_crypto();
    const char *name = option_value(*argv, "--target=");
    for (size_t i = 0; name && i < COUNT_OF(targets); i++) {
        chosen = strcmp(targets[i]->name, name) == 0 ? targets[i] : chosen;
    }
    if (!chosen) {
        (void)fprintf(stderr, "--target= must name a target; see docs/fuzzing.md\n");
        exit(2);
    }
    seed_folder = option_value(*argv, "--seeds=");
    if (seed_folder) {
        chosen->make_seeds();
        exit(seeds_reach_goals() ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    const char *seconds = option_value(*argv, "--cpu=");
    cpu_seconds = seconds ? strtod(seconds, NULL) : 0;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    chance.state = 0;
    byte_reader input = reader_over(data, size);
    (void)setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = INPUT_MAX_CPU_SECONDS}, NULL);
    chosen->run(&input);
    if (cpu_seconds > 0 && (double)clock() > cpu_seconds * CLOCKS_PER_SEC) {
        cpu_seconds = 0;
        (void)raise(SIGUSR1); // libFuzzer prints its totals and ends
    }
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    size_t mutated = size > 0 && seed % 2 ? mutate_value(data, size, capacity, chosen->is_text, seed) : 0;
    return mutated ? mutated : LLVMFuzzerMutate(data, size, capacity);
}
