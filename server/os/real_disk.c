// POSIX calls for each operation of a disk.
#include "server/os/real_disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

static const char *directory_of(const real_disk *real) {
    return real->prefix[0] ? real->prefix : ".";
}

static bool is_pinned(const real_disk *real) {
    return real->folder != AT_FDCWD;
}

// Returns the part of `path` to look up from `real->folder`, or NULL.
static const char *locate(const real_disk *real, const char *name, char path[PATH_BYTES], failure *why) {
    if (!path_join(path, real->prefix, name, why)) {
        return NULL;
    }
    return is_pinned(real) ? name : path;
}

static int open_folder(const real_disk *real) {
    return openat(real->folder, is_pinned(real) ? "." : directory_of(real),
                  O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static bool refuse_file(const real_disk *real, const char *action, failure *why) {
    (void)refuse_errno(why, action, directory_of(real));
    if (why) {
        why->code = FAILURE_SYSTEM;
    }
    return false;
}

static bool list(void *context, disk_entry_array *entries, failure *why) {
    int folder = open_folder(context);
    DIR *directory = folder < 0 ? NULL : fdopendir(folder);
    if (!directory) {
        return refuse_errno(why, "list", directory_of(context));
    }
    bool listed = true;
    while (listed) {
        errno = 0;
        const struct dirent *item = readdir(directory); // NOLINT(concurrency-mt-unsafe): the stream is ours
        struct stat about;
        if (!item) {
            listed = errno == 0 || refuse_errno(why, "list", directory_of(context));
            break;
        }
        if (fstatat(dirfd(directory), item->d_name, &about, 0) != 0) {
            // Passing over the newest trace would bring back an older world.
            listed = errno == ENOENT || refuse_errno(why, "list", directory_of(context));
        } else if (S_ISREG(about.st_mode)) {
            disk_entry *entry = ARRAY_ADD(*entries);
            (void)snprintf(entry->name, sizeof entry->name, "%s", item->d_name);
            entry->size = (uint64_t)about.st_size;
            entry->changed_unix_ms = (int64_t)about.st_mtime * 1000;
        }
    }
    (void)closedir(directory);
    return listed;
}

// Traces hold what tokens say about players, so they are private.
int real_disk_open(const real_disk *real, const char *name, int flags, failure *why) {
    char path[PATH_BYTES];
    const char *relative = locate(real, name, path, why);
    int file = relative ? openat(real->folder, relative, flags | O_CLOEXEC, FILE_MODE_PRIVATE) : -1;
    if (relative && file < 0) {
        (void)refuse_errno(why, flags & O_CREAT ? "create" : "open", path);
    }
    return file;
}

static bool open_file(void *context, const char *name, bool create, int *file, failure *why) {
    *file = real_disk_open(context, name, create ? O_RDWR | O_CREAT | O_TRUNC | O_APPEND : O_RDONLY, why);
    return *file >= 0;
}

static void close_file(void *context, int file) {
    (void)context;
    (void)close(file);
}

static bool read_file(void *context, int file, uint64_t offset, void *to, size_t size, size_t *got,
                      failure *why) {
    for (*got = 0; *got < size;) {
        ssize_t more = pread(file, (uint8_t *)to + *got, size - *got, (off_t)(offset + *got));
        if (more == 0) {
            break;
        }
        if (more < 0 && errno != EINTR) {
            return refuse_file(context, "read a trace in", why);
        }
        *got += more > 0 ? (size_t)more : 0;
    }
    return true;
}

// A directory that has been deleted under the server still takes writes, and keeps none of them.
static bool sync_file(void *context, int file, failure *why) {
    struct stat about;
    if (fdatasync(file) != 0 || fstat(file, &about) != 0) {
        return refuse_file(context, "sync a trace in", why);
    }
    return about.st_nlink > 0 ||
           refuse(why, FAILURE_SYSTEM, NULL, "the trace in %s has been deleted", directory_of(context));
}

static bool append(void *context, int file, const void *data, size_t size, failure *why) {
    return file_write_all(file, data, size) || refuse_file(context, "write a trace in", why);
}

static bool truncate_file(void *context, int file, uint64_t size, failure *why) {
    return ftruncate(file, (off_t)size) == 0 || refuse_file(context, "shorten a trace in", why);
}

static bool rename_file(void *context, const char *from, const char *to, failure *why) {
    const real_disk *real = context;
    char old_path[PATH_BYTES];
    char new_path[PATH_BYTES];
    const char *old_name = locate(real, from, old_path, why);
    const char *new_name = locate(real, to, new_path, why);
    return old_name && new_name &&
           (renameat(real->folder, old_name, real->folder, new_name) == 0 ||
            refuse_errno(why, "rename", old_path));
}

static bool remove_file(void *context, const char *name, failure *why) {
    const real_disk *real = context;
    char path[PATH_BYTES];
    const char *relative = locate(real, name, path, why);
    return relative &&
           (unlinkat(real->folder, relative, 0) == 0 || errno == ENOENT || refuse_errno(why, "remove", path));
}

// Some file systems cannot sync a directory, and say so with EINVAL.
static bool sync_names(void *context, failure *why) {
    int directory = open_folder(context);
    if (directory < 0) {
        return refuse_file(context, "open", why);
    }
    bool synced = fsync(directory) == 0 || errno == EINVAL || refuse_file(context, "sync", why);
    (void)close(directory);
    return synced;
}

static uint64_t free_bytes(void *context) {
    const real_disk *real = context;
    struct statvfs about;
    int status = is_pinned(real) ? fstatvfs(real->folder, &about) : statvfs(directory_of(real), &about);
    return status == 0 && about.f_blocks ? (uint64_t)about.f_bavail * about.f_frsize : UINT64_MAX;
}

bool real_disk_init(real_disk *real, const char *directory, failure *why) {
    real->store = (disk){
        .context = real,
        .prefix = real->prefix,
        .list = list,
        .open = open_file,
        .close = close_file,
        .read = read_file,
        .append = append,
        .truncate = truncate_file,
        .sync = sync_file,
        .rename = rename_file,
        .remove = remove_file,
        .sync_names = sync_names,
        .free_bytes = free_bytes,
    };
    real->folder = AT_FDCWD;
    return path_join(real->prefix, directory, "", why);
}

bool real_disk_pin(real_disk *real, failure *why) {
    int folder = open_folder(real);
    if (folder < 0) {
        return refuse_errno(why, "use the directory", directory_of(real));
    }
    real_disk_unpin(real);
    real->folder = folder;
    return true;
}

void real_disk_unpin(real_disk *real) {
    if (is_pinned(real)) {
        (void)close(real->folder);
    }
    real->folder = AT_FDCWD;
}

bool real_disk_read(const real_disk *real, const char *name, size_t limit_bytes, byte_writer *contents,
                    failure *why) {
    char path[PATH_BYTES];
    const char *relative = locate(real, name, path, why);
    return relative && file_read_at((file_place){real->folder, relative, path}, limit_bytes, contents, why);
}

bool real_disk_replace(const real_disk *real, const char *name, const void *data, size_t size, unsigned mode,
                       failure *why) {
    char path[PATH_BYTES];
    const char *relative = locate(real, name, path, why);
    return relative && file_replace_at((file_place){real->folder, relative, path}, data, size, mode, why);
}
