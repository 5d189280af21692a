// The golden scenes as a program for any target. rules.mk compares what it writes.
#include "tests/golden/golden.h"

#include <stdio.h>

static const char usage[] =
    "usage: golden play|begin|resume auto|baseline|scalar SAVES REPORT\n"
    "play is the whole of each scene, begin the half before the save, and resume the half after it.\n";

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

typedef enum {
    SPAN_WHOLE,
    SPAN_FIRST_HALF,
    SPAN_SECOND_HALF
} span;

static bool run(span part, const world_options *options, const char *saves_path, const char *report_path,
                failure *why) {
    byte_writer saves = {0};
    byte_writer report = {0};
    byte_writer second_report = {0};
    bool done;
    if (part == SPAN_SECOND_HALF) {
        done = read_file(saves_path, &saves, why);
        byte_reader reader = reader_over(saves.data, saves.size);
        done = done && golden_resume(options, &reader, &report, why);
    } else {
        golden_play(options, &report, &saves, part == SPAN_WHOLE ? &second_report : NULL);
        write_bytes(&report, second_report.data, second_report.size);
        done = write_file(saves_path, &saves, why);
    }
    done = done && write_file(report_path, &report, why);
    writer_free(&saves);
    writer_free(&report);
    writer_free(&second_report);
    return done;
}

// -1 when it is none of them.
static int choose(const char *word, const char *const choices[3]) {
    int index = 2;
    while (index >= 0 && strcmp(word, choices[index]) != 0) {
        index--;
    }
    return index;
}

int main(int count, char **words) {
    static const char *const spans[] = {
        [SPAN_WHOLE] = "play", [SPAN_FIRST_HALF] = "begin", [SPAN_SECOND_HALF] = "resume"};
    static const char *const kernels[] = {
        [SIMD_AUTO] = "auto", [SIMD_BASELINE] = "baseline", [SIMD_SCALAR] = "scalar"};
    int part = count == 5 ? choose(words[1], spans) : -1;
    int simd = count == 5 ? choose(words[2], kernels) : -1;
    if (part < 0 || simd < 0) {
        (void)fputs(usage, stderr);
        return 2;
    }
    // The widest kernels also get a second thread.
    world_options options = {.simd = (simd_choice)simd, .pool = simd == SIMD_AUTO ? workers_create(2) : NULL};
    failure why;
    bool done = run((span)part, &options, words[3], words[4], &why);
    if (!done) {
        (void)fprintf(stderr, "golden: %s\n", why.message);
    }
    workers_destroy(options.pool);
    return !done;
}
