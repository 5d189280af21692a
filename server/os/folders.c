// A new folder lasts only once the one that holds it has been synced.
#include "server/os/folders.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool make_one(const char *path, unsigned mode, failure *why) {
    if (mkdir(path, mode) != 0) {
        int error = errno;
        struct stat about;
        bool exists = stat(path, &about) == 0;
        errno = error;
        return exists || refuse_errno(why, "create", path);
    }
    char above[PATH_BYTES];
    real_disk parent;
    if (path_join(above, path, "..", NULL) && real_disk_init(&parent, above, NULL)) {
        (void)parent.store.sync_names(parent.store.context, NULL); // it may be one that we cannot read
    }
    return true;
}

bool folder_make(real_disk *folder, unsigned mode, failure *why) {
    char path[PATH_BYTES];
    memcpy(path, folder->prefix, sizeof path);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (!make_one(path, slash[1] ? FOLDER_MODE_PUBLIC : mode, why)) {
            return false;
        }
        *slash = '/';
    }
    return real_disk_pin(folder, why);
}

bool folder_enter(real_disk *inner, const real_disk *outer, const char *name, bool create, failure *why) {
    char path[PATH_BYTES];
    (void)real_disk_init(inner, "", NULL);
    if (!path_join(path, outer->prefix, name, why) || !real_disk_init(inner, path, why)) {
        return false;
    }
    if (create && mkdirat(outer->folder, name, FOLDER_MODE_PRIVATE) != 0 && errno != EEXIST) {
        return refuse_errno(why, "create", path);
    }
    int folder = real_disk_open(outer, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, why);
    inner->folder = folder < 0 ? inner->folder : folder;
    return folder >= 0 && (!create || outer->store.sync_names(outer->store.context, why));
}

bool folder_has(const real_disk *folder, const char *name) {
    int file = real_disk_open(folder, name, O_PATH, NULL);
    if (file >= 0) {
        (void)close(file);
    }
    return file >= 0;
}

bool folder_empty(const real_disk *outer, const char *name, failure *why) {
    if (!folder_has(outer, name)) {
        return true;
    }
    real_disk inner;
    disk_entry_array files = {0};
    bool emptied = folder_enter(&inner, outer, name, false, why) && inner.store.list(&inner, &files, why);
    for (size_t i = 0; emptied && i < files.count; i++) {
        emptied = inner.store.remove(&inner, files.items[i].name, why);
    }
    ARRAY_FREE(files);
    real_disk_unpin(&inner);
    return emptied;
}

bool folder_remove(const real_disk *outer, const char *name, failure *why) {
    return folder_empty(outer, name, why) &&
           (unlinkat(outer->folder, name, AT_REMOVEDIR) == 0 || errno == ENOENT ||
            refuse_errno(why, "remove a folder in", outer->prefix));
}
