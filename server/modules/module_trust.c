// The user's list is a folder of empty files, named by content, so that commands need no lock to add to it.
//
// A seal has a line for each module's copy, with that file's device, inode and time of last change to the
// nanosecond. The kernel chooses those, and no archive can set them, so a sender cannot know what they will
// be. The seal must also be this user's own, or another user of the machine could make one.
#include "server/modules/module_trust.h"

#include "server/assets/recorded_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SEAL_MAX_BYTES = 16 << 20,
    SEAL_LINE_BYTES = 192,
    STATE_DIRECTORY_MODE = 0700,
};

static bool is_ours(const struct stat *about) {
    return about->st_uid == geteuid();
}

// As the XDG Base Directory Specification has it, a relative path does not count. Returns the length of the
// part that must exist already, or 0 when there is no list.
static size_t list_entry_path(const content_id *id, char path[PATH_BYTES]) {
    const char *state = secure_getenv("XDG_STATE_HOME");
    bool has_state = state && state[0] == '/';
    const char *base = has_state ? state : secure_getenv("HOME");
    char digits[CONTENT_ID_TEXT_BYTES];
    if (!base || base[0] != '/' ||
        snprintf(path, PATH_BYTES, "%s%s/farfield/trusted-modules/%s", base, has_state ? "" : "/.local/state",
                 content_id_format(id, digits)) >= PATH_BYTES) {
        return 0;
    }
    return has_state ? 1 : strlen(base);
}

static bool is_listed(const content_id *id) {
    char path[PATH_BYTES];
    struct stat about;
    return list_entry_path(id, path) && lstat(path, &about) == 0 && is_ours(&about);
}

void module_trust_remember(const content_id *id) {
    char path[PATH_BYTES];
    size_t existing = list_entry_path(id, path);
    if (!existing || is_listed(id)) {
        return;
    }
    // Under sudo the home may be another user's, who could not write to folders that root had made there.
    bool writable = false;
    for (char *slash = strchr(path + existing, '/'); slash; slash = strchr(slash + 1, '/')) {
        struct stat about;
        *slash = '\0';
        if (stat(path, &about) == 0) {
            writable = is_ours(&about) || (about.st_mode & S_ISVTX);
        } else {
            writable = writable && mkdir(path, STATE_DIRECTORY_MODE) == 0;
        }
        *slash = '/';
    }
    int entry = writable ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE_PRIVATE) : -1;
    if (entry >= 0) {
        (void)close(entry);
    }
}

static bool examine(const real_disk *folder, const char *name, struct stat *about) {
    int file = real_disk_open(folder, name, O_PATH | O_NOFOLLOW, NULL);
    if (file < 0) {
        return false;
    }
    bool regular = fstat(file, about) == 0 && S_ISREG(about->st_mode);
    (void)close(file);
    return regular;
}

static bool describe_copy(const real_disk *folder, const content_id *id, char line[SEAL_LINE_BYTES]) {
    char name[DISK_NAME_BYTES];
    char digits[CONTENT_ID_TEXT_BYTES];
    struct stat about;
    return examine(folder, content_name(&module_kind, id, name), &about) &&
           snprintf(line, SEAL_LINE_BYTES, "%s %ju %ju %jd.%09ld\n", content_id_format(id, digits),
                    (uintmax_t)about.st_dev, (uintmax_t)about.st_ino, (intmax_t)about.st_ctim.tv_sec,
                    about.st_ctim.tv_nsec) > 0;
}

// Only a module's first line counts, so that a forger has one guess.
static bool is_sealed(const content_id *id, const real_disk *folder) {
    struct stat about;
    char line[SEAL_LINE_BYTES];
    byte_writer seal = {0};
    const char *first = NULL;
    if (examine(folder, MODULE_SEAL_FILE, &about) && is_ours(&about) && describe_copy(folder, id, line) &&
        real_disk_read(folder, MODULE_SEAL_FILE, SEAL_MAX_BYTES, &seal, NULL)) {
        first = memmem(seal.data, seal.size, line, CONTENT_ID_TEXT_BYTES - 1);
    }
    bool sealed = first && strncmp(first, line, strlen(line)) == 0;
    writer_free(&seal);
    return sealed;
}

bool module_is_trusted(const content_id *id, const real_disk *folder) {
    return is_listed(id) || is_sealed(id, folder);
}

void module_trust_seal(const real_disk *folder, const content_id *ids, size_t count) {
    byte_writer seal = {0};
    for (size_t i = 0; i < count; i++) {
        char line[SEAL_LINE_BYTES];
        if (describe_copy(folder, &ids[i], line)) {
            write_bytes(&seal, line, strlen(line));
        }
    }
    if (seal.size) {
        (void)real_disk_replace(folder, MODULE_SEAL_FILE, seal.data, seal.size, FILE_MODE_PRIVATE, NULL);
    }
    writer_free(&seal);
}
