// The golden scenes as a program for any target. rules.mk compares what it writes.
#include "tests/golden/golden.h"

#include <stdio.h>

static const char usage[] = "usage: golden play|resume auto|baseline|scalar SAVES REPORT\n"
                            "play writes SAVES, and resume reads it.\n";

static bool read_file(const char *path, byte_writer *bytes, failure *why) {
    FILE *file = fopen(path, "rb");
    uint8_t piece[4096];
    for (size_t size; file && (size = fread(piece, 1, sizeof piece, file)) > 0;) {
        write_bytes(bytes, piece, size);
    }
    return (file && fclose(file) == 0) || refuse(why, FAILURE_SYSTEM, NULL, "cannot read %s", path);
}

static bool write_file(const char *path, const byte_writer *bytes, failure *why) {
    FILE *file = fopen(path, "wb");
    bool whole = file && fwrite(bytes->data, 1, bytes->size, file) == bytes->size;
    return (file && fclose(file) == 0 && whole) || refuse(why, FAILURE_SYSTEM, NULL, "cannot write %s", path);
}

static bool run(char **words, const world_options *options, failure *why) {
    byte_writer saves = {0};
    byte_writer report = {0};
    bool done;
    if (strcmp(words[1], "play") == 0) {
        golden_play(options, &report, &saves);
        done = write_file(words[3], &saves, why);
    } else {
        done = read_file(words[3], &saves, why);
        byte_reader reader = reader_over(saves.data, saves.size);
        done = done && golden_resume(options, &reader, &report, why);
    }
    done = done && write_file(words[4], &report, why);
    writer_free(&saves);
    writer_free(&report);
    return done;
}

int main(int count, char **words) {
    static const char *const choices[] = {
        [SIMD_AUTO] = "auto", [SIMD_BASELINE] = "baseline", [SIMD_SCALAR] = "scalar"};
    size_t choice = 0;
    while (count == 5 && choice < COUNT_OF(choices) && strcmp(words[2], choices[choice]) != 0) {
        choice++;
    }
    if (count != 5 || choice == COUNT_OF(choices) ||
        (strcmp(words[1], "play") != 0 && strcmp(words[1], "resume") != 0)) {
        (void)fputs(usage, stderr);
        return 2;
    }
    // A second thread, where the widest kernels run, shows a target's weaker ordering of memory.
    world_options options = {.simd = (simd_choice)choice,
                             .pool = choice == SIMD_AUTO ? workers_create(2) : NULL};
    failure why;
    bool done = run(words, &options, &why);
    if (!done) {
        (void)fprintf(stderr, "golden: %s\n", why.message);
    }
    workers_destroy(options.pool);
    return !done;
}
