// Writes beside the path, and renames.
#include "server/io/output_file.h"

#include "server/io/output_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OUTPUT_MODE = 0666 // before the umask
};

bool output_open(output_file *out, const char *path, output_timing timing, failure *why) {
    if (snprintf(out->path, PATH_BYTES, "%s", path) >= PATH_BYTES ||
        snprintf(out->temporary, PATH_BYTES, "%s.%ld.partial", path, (long)getpid()) >= PATH_BYTES) {
        return refuse(why, FAILURE_TOO_LARGE, NULL, "a path is too long");
    }
    if (!check_is_no_servers_file(path, why)) {
        return false;
    }
    bool standard = strcmp(path, "-") == 0;
    struct stat about;
    if (standard || !path[0] || timing == OUTPUT_AT_ONCE ||
        (lstat(path, &about) == 0 && !S_ISREG(about.st_mode))) {
        out->temporary[0] = '\0';
    }
    // Its other names cannot be found, and one of them may be a server's trace.
    if (!standard && !out->temporary[0] && stat(path, &about) == 0 && S_ISREG(about.st_mode) &&
        about.st_nlink > 1) {
        return refuse(why, FAILURE_INVALID, NULL,
                      "writing %s would destroy the file that it is a hard link to; name a new file", path);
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
