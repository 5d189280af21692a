// All of it happens inside the target, which may be a mount point. That takes many renames, so a folder
// stands for as long as the target is between two worlds, and nothing opens it meanwhile. That folder is
// emptied without asking, so its name is not one that a user would choose.
#include "server/storage/dir_copy.h"

#include "server/os/clock.h"
#include "server/os/folders.h"
#include "server/storage/dir_files.h"
#include "server/trace/recording.h"
#include "server/trace/writer.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define READY_FOLDER "farfield-incoming"
#define STAGE_FOLDER READY_FOLDER PARTIAL_SUFFIX
#define OUTGOING_FOLDER "replaced" PARTIAL_SUFFIX
#define VACATED_FILE "vacated" // in the ready folder, once the old world has left the target

enum {
    LISTINGS_MAX = 100
};

bool dir_copy_check_settled(const real_disk *folder, failure *why) {
    return !folder_has(folder, READY_FOLDER) ||
           refuse(why, FAILURE_DAMAGED, NULL, "a backup or a restore into %s was interrupted; run it again",
                  folder->prefix);
}

typedef struct {
    int file;
    const char *folder;
} copy_output;

static bool write_output(void *context, const void *data, size_t size, failure *why) {
    const copy_output *out = context;
    return file_write_all(out->file, data, size) || refuse_errno(why, "write to", out->folder);
}

// A trace that is growing is copied as far as it has got, which is what a power cut would leave.
static bool copy_file(const real_disk *from, const real_disk *to, const char *name, failure *why) {
    int source = real_disk_open(from, name, O_RDONLY, why);
    if (source < 0) {
        return false;
    }
    struct stat about;
    copy_output out = {real_disk_open(to, name, O_WRONLY | O_CREAT | O_TRUNC, why), to->prefix};
    bool copied =
        out.file >= 0 && (fstat(source, &about) == 0 || refuse_errno(why, "examine", name)) &&
        trace_copy(&from->store, source, 0, (uint64_t)about.st_size, (trace_sink){write_output, &out}, why);
    if (copied) {
        // Retention goes by the time. Modes that were lost on the way must not open up a secret.
        (void)futimens(out.file, (struct timespec[]){about.st_atim, about.st_mtim});
        if (dir_file_role_of(name) == DIR_FILE_CONTENT) {
            (void)fchmod(out.file, about.st_mode & FOLDER_MODE_PUBLIC);
        }
        copied = fsync(out.file) == 0 || refuse_errno(why, "sync a file in", to->prefix);
    }
    if (out.file >= 0) {
        (void)close(out.file);
    }
    (void)close(source);
    return copied;
}

// Newest first, since a server drops the oldest meanwhile: what is copied is then one unbroken run.
static bool copy_listed_traces(const real_disk *from, const real_disk *to, failure *why) {
    disk_entry_array traces = {0};
    bool listed = list_traces(&from->store, &traces, why) &&
                  (traces.count || refuse(why, FAILURE_INVALID, NULL, "%s holds no world", from->prefix));
    size_t left = traces.count;
    while (listed && left && copy_file(from, to, traces.items[left - 1].name, why)) {
        left--;
    }
    bool copied = listed && (!left || (left < traces.count && why->code == FAILURE_NOT_FOUND));
    ARRAY_FREE(traces);
    return copied;
}

// It may even drop the newest that was listed, having begun another.
static bool copy_traces(const real_disk *from, const real_disk *to, failure *why) {
    bool copied = copy_listed_traces(from, to, why);
    for (int i = 1; !copied && why->code == FAILURE_NOT_FOUND && i < LISTINGS_MAX; i++) {
        copied = copy_listed_traces(from, to, why);
    }
    return copied;
}

// After the traces, because whatever names or describes one is on disk before it.
static bool copy_the_rest(const real_disk *from, const real_disk *to, failure *why) {
    disk_entry_array files = {0};
    bool copied = from->store.list(from->store.context, &files, why);
    for (size_t i = 0; copied && i < files.count; i++) {
        const disk_entry *file = &files.items[i];
        dir_file_role role = dir_file_role_of(file->name);
        if (role == DIR_FILE_CONTENT || role == DIR_FILE_RECORD || role == DIR_FILE_SECRET) {
            copied = copy_file(from, to, file->name, why) || why->code == FAILURE_NOT_FOUND;
        }
    }
    ARRAY_FREE(files);
    return copied && to->store.sync_names(to->store.context, why);
}

static bool check_is_another_folder(const real_disk *source, const real_disk *target, failure *why) {
    struct stat a;
    struct stat b;
    return fstat(source->folder, &a) != 0 || fstat(target->folder, &b) != 0 || a.st_dev != b.st_dev ||
           a.st_ino != b.st_ino ||
           refuse(why, FAILURE_INVALID, NULL, "%s and %s are one directory", source->prefix, target->prefix);
}

// What an interrupted copy left may be written over.
static bool check_is_empty(const real_disk *target, failure *why) {
    disk_entry_array files = {0};
    bool empty = target->store.list(target->store.context, &files, why);
    for (size_t i = 0; empty && i < files.count && !folder_has(target, READY_FOLDER); i++) {
        empty = strcmp(files.items[i].name, LOCK_FILE) == 0 ||
                refuse(why, FAILURE_CONFLICT, NULL, "%s is not empty: it has %.100s. Name a new directory",
                       target->prefix, files.items[i].name);
    }
    ARRAY_FREE(files);
    return empty;
}

// Root restores for the user whose directory it is.
static void give_to_owner(const real_disk *target, const real_disk *folder, const char *name) {
    struct stat owner;
    if (geteuid() == 0 && fstat(target->folder, &owner) == 0) {
        (void)!fchownat(folder->folder, name, owner.st_uid, owner.st_gid, AT_SYMLINK_NOFOLLOW);
    }
}

// What a kill leaves behind must not keep the owner out.
static bool lock_target(dir_copy *copy, failure *why) {
    bool locked = dir_lock_take(&copy->lock, &copy->target, why);
    if (locked && copy->lock.made_file) {
        give_to_owner(&copy->target, &copy->target, LOCK_FILE);
    }
    return locked;
}

bool dir_copy_begin(dir_copy *copy, const real_disk *source, const char *target, bool may_replace,
                    failure *why) {
    *copy = (dir_copy){.may_replace = may_replace};
    (void)real_disk_init(&copy->stage, "", NULL);
    if (!real_disk_init(&copy->target, target, why) ||
        !(target[0] || refuse(why, FAILURE_INVALID, NULL, "the new directory's path is empty")) ||
        !dir_copy_check_settled(source, why)) {
        return false;
    }
    copy->made_target = access(target, F_OK) != 0;
    return folder_make(&copy->target, FOLDER_MODE_PRIVATE, why) &&
           check_is_another_folder(source, &copy->target, why) &&
           (may_replace || check_is_empty(&copy->target, why)) && lock_target(copy, why) &&
           folder_remove(&copy->target, STAGE_FOLDER, why) &&
           folder_enter(&copy->stage, &copy->target, STAGE_FOLDER, true, why) &&
           copy_traces(source, &copy->stage, why) && copy_the_rest(source, &copy->stage, why);
}

static bool move(const real_disk *from, const real_disk *to, const char *name, failure *why) {
    return renameat(from->folder, name, to->folder, name) == 0 ||
           refuse_errno(why, "move a file to", to->prefix);
}

static bool sync_both(const real_disk *first, const real_disk *second, failure *why) {
    return first->store.sync_names(first->store.context, why) &&
           second->store.sync_names(second->store.context, why);
}

static bool name_replaced_folder(dir_copy *copy, failure *why) {
    if (!folder_has(&copy->target, OUTGOING_FOLDER)) {
        return true;
    }
    time_t now = (time_t)(clock_wall_ms() / 1000);
    struct tm parts;
    size_t length =
        strftime(copy->replaced, sizeof copy->replaced, "replaced-%Y%m%dT%H%M%SZ", gmtime_r(&now, &parts));
    for (int another = 2; folder_has(&copy->target, copy->replaced); another++) {
        (void)snprintf(copy->replaced + length, sizeof copy->replaced - length, "-%d", another);
    }
    give_to_owner(&copy->target, &copy->target, OUTGOING_FOLDER);
    return copy->target.store.rename(&copy->target, OUTGOING_FOLDER, copy->replaced, why) &&
           copy->target.store.sync_names(&copy->target, why);
}

// The old world gets copies of the secrets too, and is then a data directory like any other.
static bool move_old_world_out(dir_copy *copy, failure *why) {
    real_disk *target = &copy->target;
    disk_entry_array files = {0};
    bool moved = target->store.list(target, &files, why);
    bool any = folder_has(target, OUTGOING_FOLDER);
    for (size_t i = 0; i < files.count; i++) {
        any |= dir_file_role_of(files.items[i].name) == DIR_FILE_TRACE;
    }
    if (moved && any) {
        real_disk outgoing;
        moved = folder_enter(&outgoing, target, OUTGOING_FOLDER, true, why);
        for (size_t i = 0; moved && i < files.count; i++) {
            const disk_entry *file = &files.items[i];
            dir_file_role role = dir_file_role_of(file->name);
            if (role == DIR_FILE_SECRET) {
                moved = copy_file(target, &outgoing, file->name, why);
                give_to_owner(target, &outgoing, file->name);
            } else if (role != DIR_FILE_OTHER && strcmp(file->name, LOCK_FILE) != 0) {
                moved = move(target, &outgoing, file->name, why);
            }
        }
        moved = moved && sync_both(&outgoing, target, why);
        real_disk_unpin(&outgoing);
    }
    ARRAY_FREE(files);
    return moved;
}

static bool move_copy_in(dir_copy *copy, failure *why) {
    disk_entry_array files = {0};
    bool moved = copy->stage.store.list(&copy->stage, &files, why) &&
                 real_disk_replace(&copy->stage, VACATED_FILE, "", 0, FILE_MODE_PRIVATE, why);
    for (size_t i = 0; moved && i < files.count; i++) {
        const disk_entry *file = &files.items[i];
        dir_file_role role = dir_file_role_of(file->name);
        if (role != DIR_FILE_LOCAL && !(role == DIR_FILE_SECRET && folder_has(&copy->target, file->name))) {
            give_to_owner(&copy->target, &copy->stage, file->name);
            moved = move(&copy->stage, &copy->target, file->name, why);
        }
    }
    ARRAY_FREE(files);
    return moved && sync_both(&copy->target, &copy->stage, why);
}

static bool old_world_is_out(const real_disk *target) {
    real_disk outgoing;
    uint64_t newest = 0;
    bool is_out = folder_enter(&outgoing, target, OUTGOING_FOLDER, false, NULL) &&
                  newest_trace_sequence(&outgoing.store, &newest, NULL) && newest;
    real_disk_unpin(&outgoing);
    return is_out;
}

// The part of its copy that an earlier attempt had moved in is no world, and must not be kept as the old one.
// Someone may have moved that one back by hand, so nothing goes unless it is seen to be safe.
static bool drop_unfinished_copy(const dir_copy *copy, failure *why) {
    const real_disk *target = &copy->target;
    if (!folder_has(target, READY_FOLDER "/" VACATED_FILE) ||
        (copy->may_replace && !old_world_is_out(target))) {
        return true;
    }
    const disk *store = &target->store;
    disk_entry_array files = {0};
    bool dropped = store->list(store->context, &files, why);
    for (size_t i = 0; dropped && i < files.count; i++) {
        const disk_entry *file = &files.items[i];
        dir_file_role role = dir_file_role_of(file->name);
        if (role == DIR_FILE_TRACE || role == DIR_FILE_CONTENT || role == DIR_FILE_RECORD) {
            dropped = store->remove(store->context, file->name, why);
        }
    }
    ARRAY_FREE(files);
    return dropped && store->sync_names(store->context, why);
}

// An earlier attempt's folder is emptied and renamed over, so that its name never stops standing.
bool dir_copy_install(dir_copy *copy, failure *why) {
    real_disk *target = &copy->target;
    copy->installed = drop_unfinished_copy(copy, why) && folder_empty(target, READY_FOLDER, why) &&
                      target->store.rename(target, STAGE_FOLDER, READY_FOLDER, why) &&
                      target->store.sync_names(target, why) && move_old_world_out(copy, why) &&
                      move_copy_in(copy, why) && name_replaced_folder(copy, why) &&
                      folder_remove(target, READY_FOLDER, why) && target->store.sync_names(target, why);
    return copy->installed;
}

void dir_copy_end(dir_copy *copy) {
    if (copy->lock.held) {
        (void)folder_remove(&copy->target, STAGE_FOLDER, NULL);
    }
    dir_lock_release(&copy->lock, &copy->target, true);
    real_disk_unpin(&copy->stage);
    real_disk_unpin(&copy->target);
    if (copy->made_target && !copy->installed) {
        (void)rmdir(copy->target.prefix);
    }
}
