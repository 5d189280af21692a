// Whole files in and out. Every failure names the path and the cause.
#pragma once

#include "common/base/bytes.h"
#include "common/base/failure.h"

// Ends the name of a file that is still being written.
#define PARTIAL_SUFFIX ".partial"

enum {
    PATH_BYTES = 4096,
    FILE_MODE_PUBLIC = 0644,
    FILE_MODE_PRIVATE = 0600,
};

bool path_join(char joined[PATH_BYTES], const char *directory, const char *name, failure *why);
// Returns what follows the last slash. `folder` takes the rest, so it ends in a slash or is empty.
const char *path_split(const char *path, char folder[PATH_BYTES]);

// Appends the file, which may be a pipe, to the growing writer `contents`, followed by a zero byte that
// its size does not count. FAILURE_NOT_FOUND when there is none, FAILURE_TOO_LARGE past `limit_bytes`.
// Free `contents` either way.
bool file_read(const char *path, size_t limit_bytes, byte_writer *contents, failure *why);

// Readers, and the disk after a crash, see either the old contents or all of the new. A path that is
// not a regular file (a pipe, /dev/stdout) is simply written to.
bool file_write_atomic(const char *path, const void *data, size_t size, unsigned mode, failure *why);

// A file within a folder that is open, or within the working directory for AT_FDCWD.
typedef struct {
    int folder;
    const char *name;
    const char *path; // for messages
} file_place;

bool file_read_at(file_place place, size_t limit_bytes, byte_writer *contents, failure *why);
// As file_write_atomic, but whatever has that name is replaced, even a link.
bool file_replace_at(file_place place, const void *data, size_t size, unsigned mode, failure *why);

// Writes everything, whatever signals arrive. False with errno set.
bool file_write_all(int descriptor, const void *data, size_t size);

// Refuses with "cannot ACTION PATH: " and errno's text; FAILURE_NOT_FOUND when that is the cause.
bool refuse_errno(failure *why, const char *action, const char *path);
