// Runs the real program, whose path is in $FARFIELD. No child outlives the test program, however it ends.
#pragma once

#include "tests/support/answer.h"
#include "tests/support/scratch.h"

#include <stdint.h>
#include <sys/types.h>

enum {
    PATIENCE_SECONDS = 120 // generous, for sanitizers on a loaded machine
};

// A list that ends with NULL. Entries such as "NAME=value" at its start go into the child's environment.
#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    int status;            // 128 plus the signal, when one ended it
    const char *out, *err; // last until the program ends
} process_result;

typedef struct {
    pid_t pid;
    const char *out_path, *err_path;
    bool ended;
    int status;
} process;

process *process_start(const char *const *arguments);
// The same for any other program, by its path.
process *process_start_program(const char *program, const char *const *arguments);
bool process_has_ended(process *child);
void process_signal(process *child, int signal_number);
process_result process_wait(process *child);

#define RUN_FARFIELD(...) process_wait(process_start(ARGUMENTS(__VA_ARGS__)))
// Requires exit status 0, and parses standard output. Pass "--json" yourself.
#define RUN_FARFIELD_JSON(...) process_json(RUN_FARFIELD(__VA_ARGS__))
const cJSON *process_json(process_result result);

// A new copy of a folder.
const char *copy_of_folder(const char *path);
// The names and contents of all that is under a folder, to compare with itself later.
const char *folder_contents(const char *path);
// A file that the build made, by its path from the program's folder.
const char *built_file(const char *name);

// Shows what the child wrote when its status is another.
#define assert_exit(result, expected) assert_exit_at((result), (expected), __FILE__, __LINE__)
void assert_exit_at(process_result result, int expected, const char *file, int line);

// Tests `condition` every few milliseconds until it holds, and fails after PATIENCE_SECONDS.
#define WAIT_UNTIL(condition)                                                                                \
    for (uint64_t began_ns_ = 0; !(condition);) {                                                            \
        wait_a_moment(&began_ns_, #condition);                                                               \
    }
void wait_a_moment(uint64_t *began_ns, const char *condition);
