// Writes beside the path, and renames.
#include "server/io/output_file.h"

#include "server/io/real_disk.h"
#include "server/trace/format.h"
#include "server/trace/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OUTPUT_MODE = 0666 // before the umask
};

// Whichever command asks: such a file may be all that there is of a world.
static bool check_is_no_servers_trace(const char *path, failure *why) {
    char *real = realpath(path, NULL);
    bool is_trace = real && trace_sequence_of(strrchr(real, '/') + 1);
    free(real);
    return !is_trace || refuse(why, FAILURE_INVALID, NULL,
                               "writing %s would destroy a server's trace; name a new file", path);
}

bool output_open(output_file *out, const char *path, output_timing timing, failure *why) {
    if (snprintf(out->path, PATH_BYTES, "%s", path) >= PATH_BYTES ||
        snprintf(out->temporary, PATH_BYTES, "%s.%ld.partial", path, (long)getpid()) >= PATH_BYTES) {
        return refuse(why, FAILURE_TOO_LARGE, NULL, "a path is too long");
    }
    if (!check_is_no_servers_trace(path, why)) {
        return false;
    }
    bool standard = strcmp(path, "-") == 0;
    struct stat about;
    if (standard || !path[0] || timing == OUTPUT_AT_ONCE ||
        (lstat(path, &about) == 0 && !S_ISREG(about.st_mode))) {
        out->temporary[0] = '\0';
    }
    out->descriptor = standard ? dup(STDOUT_FILENO)
                               : open(out->temporary[0] ? out->temporary : path,
                                      O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, OUTPUT_MODE);
    return out->descriptor >= 0 || refuse_errno(why, "create", path);
}

bool output_write(void *out, const void *data, size_t size, failure *why) {
    const output_file *file = out;
    return file_write_all(file->descriptor, data, size) || refuse_errno(why, "write", file->path);
}

bool output_finish(output_file *out, bool complete, failure *why) {
    // EINVAL is the answer of a pipe or a terminal.
    complete = complete &&
               (fdatasync(out->descriptor) == 0 || errno == EINVAL || refuse_errno(why, "write", out->path));
    (void)close(out->descriptor);
    if (out->temporary[0]) {
        complete =
            complete && (rename(out->temporary, out->path) == 0 || refuse_errno(why, "write", out->path));
        if (!complete) {
            (void)unlink(out->temporary);
        }
    }
    return complete;
}

static bool check_is_another_file(const char *output, const char *input, failure *why) {
    struct stat a;
    struct stat b;
    bool same = stat(output, &a) == 0 && stat(input, &b) == 0 && S_ISREG(a.st_mode) && a.st_dev == b.st_dev &&
                a.st_ino == b.st_ino;
    return !same ||
           refuse(why, FAILURE_INVALID, NULL, "writing %s would destroy %s; name a new file", output, input);
}

// A trace may be a link to a file of another name, which output_open would not know for one.
static bool check_is_no_trace_in(const char *output, const char *directory, failure *why) {
    real_disk files;
    disk_entry_array traces = {0};
    bool distinct = real_disk_init(&files, directory, why) && list_traces(&files.store, &traces, why);
    for (size_t i = 0; distinct && i < traces.count; i++) {
        char trace[PATH_BYTES];
        distinct = path_join(trace, directory, traces.items[i].name, why) &&
                   check_is_another_file(output, trace, why);
    }
    ARRAY_FREE(traces);
    return distinct;
}

bool check_distinct_files(const char *output, const char *input, failure *why) {
    struct stat about;
    if (!output || !input || stat(input, &about) != 0) {
        return true;
    }
    return S_ISDIR(about.st_mode) ? check_is_no_trace_in(output, input, why)
                                  : check_is_another_file(output, input, why);
}
