// Reads and replaces whole files.
#include "server/os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_PIECE_BYTES = 65536
};

bool refuse_errno(failure *why, const char *action, const char *path) {
    int error = errno;
    char text[128];
    return refuse(why, error == ENOENT ? FAILURE_NOT_FOUND : FAILURE_SYSTEM, NULL, "cannot %s %s: %s", action,
                  path, strerror_r(error, text, sizeof text));
}

bool path_join(char joined[PATH_BYTES], const char *directory, const char *name, failure *why) {
    size_t length = strlen(directory);
    const char *slash = length > 0 && directory[length - 1] != '/' ? "/" : "";
    return snprintf(joined, PATH_BYTES, "%s%s%s", directory, slash, name) < PATH_BYTES ||
           refuse(why, FAILURE_TOO_LARGE, NULL, "the path of %s is over %d bytes", name, PATH_BYTES - 1);
}

const char *path_split(const char *path, char folder[PATH_BYTES]) {
    const char *name = basename(path);
    (void)snprintf(folder, PATH_BYTES, "%.*s", (int)(name - path), path);
    return name;
}

static bool refuse_size(failure *why, const char *path, size_t limit_bytes) {
    return refuse(why, FAILURE_TOO_LARGE, NULL, "%s is larger than the limit of %zu bytes", path,
                  limit_bytes);
}

static bool read_to_end(int descriptor, const char *path, size_t limit_bytes, byte_writer *contents,
                        failure *why) {
    struct stat about;
    if (fstat(descriptor, &about) == 0 && S_ISREG(about.st_mode) && (uint64_t)about.st_size > limit_bytes) {
        return refuse_size(why, path, limit_bytes);
    }
    size_t start = contents->size;
    for (;;) {
        uint8_t *piece = writer_extend(contents, READ_PIECE_BYTES);
        ssize_t got = read(descriptor, piece, READ_PIECE_BYTES);
        contents->size -= READ_PIECE_BYTES - (got > 0 ? (size_t)got : 0);
        if (got == 0) {
            *piece = 0;
            return true;
        }
        if (got < 0 && errno != EINTR) {
            return refuse_errno(why, "read", path);
        }
        if (contents->size - start > limit_bytes) {
            return refuse_size(why, path, limit_bytes);
        }
    }
}

bool file_read_at(file_place place, size_t limit_bytes, byte_writer *contents, failure *why) {
    int descriptor = openat(place.folder, place.name, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return refuse_errno(why, "open", place.path);
    }
    bool whole = read_to_end(descriptor, place.path, limit_bytes, contents, why);
    (void)close(descriptor);
    return whole;
}

bool file_read(const char *path, size_t limit_bytes, byte_writer *contents, failure *why) {
    return file_read_at((file_place){AT_FDCWD, path, path}, limit_bytes, contents, why);
}

bool file_write_all(int descriptor, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t wrote = write(descriptor, (const uint8_t *)data + done, size - done);
        if (wrote < 0 && errno != EINTR) {
            return false;
        }
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    return true;
}

static bool write_in_place(const char *path, const void *data, size_t size, failure *why) {
    int descriptor = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    if (descriptor < 0) {
        return refuse_errno(why, "open", path);
    }
    bool written = file_write_all(descriptor, data, size) || refuse_errno(why, "write", path);
    (void)close(descriptor);
    return written;
}

// A rename is durable only once its directory is.
static bool sync_parent(file_place place, failure *why) {
    char folder[PATH_BYTES];
    (void)path_split(place.name, folder);
    int descriptor = openat(place.folder, folder[0] ? folder : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) {
        return errno == EACCES || refuse_errno(why, "open the directory of", place.path);
    }
    bool synced =
        fsync(descriptor) == 0 || errno == EINVAL || refuse_errno(why, "sync the directory of", place.path);
    (void)close(descriptor);
    return synced;
}

bool file_replace_at(file_place place, const void *data, size_t size, unsigned mode, failure *why) {
    char temporary[PATH_BYTES];
    if (snprintf(temporary, sizeof temporary, "%s.%08" PRIx32 PARTIAL_SUFFIX, place.name,
                 randombytes_random()) >= PATH_BYTES) {
        return refuse(why, FAILURE_TOO_LARGE, NULL, "a path is over %d bytes", PATH_BYTES - 18);
    }
    int descriptor =
        openat(place.folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE_PRIVATE);
    if (descriptor < 0) {
        return refuse_errno(why, "create", place.path);
    }
    (void)fchmod(descriptor, mode); // some file systems have no modes
    bool written = (file_write_all(descriptor, data, size) && fsync(descriptor) == 0 &&
                    renameat(place.folder, temporary, place.folder, place.name) == 0) ||
                   refuse_errno(why, "write", place.path);
    (void)close(descriptor);
    if (!written) {
        (void)unlinkat(place.folder, temporary, 0);
    }
    return written && sync_parent(place, why);
}

static bool replace_file(const char *path, const void *data, size_t size, unsigned mode, failure *why) {
    return file_replace_at((file_place){AT_FDCWD, path, path}, data, size, mode, why);
}

// A rename would replace a link itself, so links are followed first. /dev/stdout is one, and the shell
// that opened what it leads to must still have that file afterwards.
bool file_write_atomic(const char *path, const void *data, size_t size, unsigned mode, failure *why) {
    struct stat about;
    if (stat(path, &about) != 0) {
        return replace_file(path, data, size, mode, why);
    }
    struct stat output;
    if (fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == about.st_dev &&
        output.st_ino == about.st_ino) {
        return file_write_all(STDOUT_FILENO, data, size) || refuse_errno(why, "write", path);
    }
    char target[PATH_MAX];
    if (!S_ISREG(about.st_mode) || !realpath(path, target)) {
        return write_in_place(path, data, size, why);
    }
    return replace_file(target, data, size, mode, why);
}
