// Writes beside the path, and renames.
#include "server/cli/output_file.h"

#include "server/cli/output_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

// Such as /dev/stderr or /dev/fd/3. The shell that opened what it leads to must still have that afterwards.
static bool names_a_descriptor(const char *link) {
    return strncmp(link, "/dev/", strlen("/dev/")) == 0 || strncmp(link, "/proc/", strlen("/proc/")) == 0;
}

// A new file takes the old one's place, since whoever has the old one open could go on reading it.
static bool open_beside(output_file *out, output_timing timing, failure *why) {
    char target[PATH_MAX];
    if (realpath(out->path, target)) {
        memcpy(out->target, target, strlen(target) + 1);
    }
    if (snprintf(out->temporary, PATH_BYTES, "%s.XXXXXX" PARTIAL_SUFFIX, out->target) >= PATH_BYTES) {
        return refuse(why, FAILURE_TOO_LARGE, NULL, "a path is too long");
    }
    out->descriptor = mkostemps(out->temporary, sizeof PARTIAL_SUFFIX - 1, O_CLOEXEC);
    if (out->descriptor < 0) {
        return refuse_errno(why, "create", out->path);
    }
    if (timing == OUTPUT_AT_ONCE) {
        if (rename(out->temporary, out->target) != 0) {
            return refuse_errno(why, "create", out->path) || output_finish(out, false, NULL);
        }
        out->temporary[0] = '\0';
    }
    return true;
}

bool output_open(output_file *out, const char *path, output_timing timing, failure *why) {
    if (snprintf(out->path, PATH_BYTES, "%s", path) >= PATH_BYTES) {
        return refuse(why, FAILURE_TOO_LARGE, NULL, "a path is too long");
    }
    memcpy(out->target, out->path, PATH_BYTES);
    out->temporary[0] = '\0';
    if (!check_is_no_servers_file(path, why)) {
        return false;
    }
    struct stat about;
    struct stat name;
    bool exists = stat(path, &about) == 0;
    bool is_link = lstat(path, &name) == 0 && S_ISLNK(name.st_mode);
    if (strcmp(path, "-") == 0) {
        out->descriptor = dup(STDOUT_FILENO);
    } else if (exists ? S_ISREG(about.st_mode) && !(is_link && names_a_descriptor(path))
                      : path[0] && !is_link) {
        return open_beside(out, timing, why);
    } else {
        out->descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, FILE_MODE_PRIVATE);
    }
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
            complete && (rename(out->temporary, out->target) == 0 || refuse_errno(why, "write", out->path));
        if (!complete) {
            (void)unlink(out->temporary);
        }
    }
    return complete;
}
