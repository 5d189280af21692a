// Wraps each of a disk's writes in a look at whether the directory is still this server's.
#include "server/storage/manifest_guard.h"

#include "server/trace/recording.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

// Without a manifest, a directory is still ours if it is empty or its newest trace is.
static bool newest_trace_is_ours(const manifest_guard *guard) {
    const disk *store = &guard->folder->store;
    uint64_t newest = 0;
    if (!newest_trace_sequence(store, &newest, NULL)) {
        return false;
    }
    char name[TRACE_NAME_BYTES];
    trace_name(newest, name);
    return newest == 0 ||
           (newest == guard->named_trace && trace_lineage(store, name) == guard->stated.lineage);
}

static bool refuse_replaced(const manifest_guard *guard, failure *why) {
    return refuse(
        why, FAILURE_SYSTEM, NULL,
        "the files in %s have been replaced while this server ran, so it records nothing more there",
        guard->folder->prefix);
}

// A copy of this world that has as many traces has the same text.
static bool is_another_file(const manifest_guard *guard) {
    struct stat written;
    struct stat found;
    return fstat(guard->file, &written) == 0 &&
           fstatat(guard->folder->folder, MANIFEST_FILE, &found, 0) == 0 && written.st_ino != found.st_ino;
}

// Call it with the mutex.
static bool check_still_ours(const manifest_guard *guard, failure *why) {
    if (atomic_load(&guard->overwritten)) {
        return refuse_replaced(guard, why);
    }
    if (guard->text.size == 0) {
        return true;
    }
    byte_writer text = {0};
    failure cause = {0};
    bool ours = real_disk_read(guard->folder, MANIFEST_FILE, MANIFEST_MAX_BYTES, &text, &cause)
                    ? text.size == guard->text.size && memcmp(text.data, guard->text.data, text.size) == 0 &&
                          !is_another_file(guard)
                    : cause.code != FAILURE_NOT_FOUND || newest_trace_is_ours(guard);
    writer_free(&text);
    return ours || refuse_replaced(guard, why);
}

static bool lock_and_check_still_ours(manifest_guard *guard, failure *why) {
    pthread_mutex_lock(&guard->mutex);
    bool ours = check_still_ours(guard, why);
    pthread_mutex_unlock(&guard->mutex);
    return ours;
}

// cp writes into the file that is there, which then no longer ends where our last write did.
static bool check_not_overwritten(manifest_guard *guard, int file, failure *why) {
    off_t written = lseek(file, 0, SEEK_CUR);
    struct stat about;
    if (written > 0 && fstat(file, &about) == 0 && about.st_size != written) {
        atomic_store(&guard->overwritten, true);
    }
    return !atomic_load(&guard->overwritten) || refuse_replaced(guard, why);
}

static void close_manifest(manifest_guard *guard) {
    if (guard->file >= 0) {
        (void)close(guard->file);
    }
    guard->file = -1;
}

static bool announce(manifest_guard *guard, uint64_t sequence, failure *why) {
    manifest next = guard->stated;
    next.newest_trace = sequence;
    close_manifest(guard);
    bool written = manifest_write(guard->folder, &next, why);
    // A write that failed may have replaced it all the same.
    guard->text.size = 0;
    (void)real_disk_read(guard->folder, MANIFEST_FILE, MANIFEST_MAX_BYTES, &guard->text, NULL);
    guard->file = real_disk_open(guard->folder, MANIFEST_FILE, O_RDONLY, NULL);
    return written;
}

static bool guarded_append(void *context, int file, const void *data, size_t size, failure *why) {
    manifest_guard *guard = context;
    const disk *store = &guard->folder->store;
    return check_not_overwritten(guard, file, why) && store->append(store->context, file, data, size, why);
}

// It follows a failure, after which a file of any size may still be ours.
static bool guarded_truncate(void *context, int file, uint64_t size, failure *why) {
    manifest_guard *guard = context;
    const disk *store = &guard->folder->store;
    if (atomic_load(&guard->overwritten)) {
        return refuse_replaced(guard, why);
    }
    if (!store->truncate(store->context, file, size, why)) {
        return false;
    }
    (void)lseek(file, 0, SEEK_END);
    return true;
}

static bool guarded_sync(void *context, int file, failure *why) {
    manifest_guard *guard = context;
    const disk *store = &guard->folder->store;
    return store->sync(store->context, file, why) && check_not_overwritten(guard, file, why) &&
           lock_and_check_still_ours(guard, why);
}

static bool guarded_remove(void *context, const char *name, failure *why) {
    manifest_guard *guard = context;
    const disk *store = &guard->folder->store;
    return (!trace_sequence_of(name) || lock_and_check_still_ours(guard, why)) &&
           store->remove(store->context, name, why);
}

static bool guarded_rename(void *context, const char *from, const char *to, failure *why) {
    manifest_guard *guard = context;
    const disk *store = &guard->folder->store;
    uint64_t sequence = trace_sequence_of(to);
    pthread_mutex_lock(&guard->mutex);
    // The first trace goes before its manifest, so that a manifest always means that there was a world.
    bool renamed = check_still_ours(guard, why) && (sequence <= 1 || announce(guard, sequence, why)) &&
                   store->rename(store->context, from, to, why);
    guard->named_trace = renamed ? sequence : guard->named_trace;
    renamed = renamed &&
              (sequence != 1 || (store->sync_names(store->context, why) && announce(guard, sequence, why)));
    pthread_mutex_unlock(&guard->mutex);
    return renamed;
}

void manifest_guard_open(manifest_guard *guard, const real_disk *folder, const manifest *stated) {
    *guard = (manifest_guard){.folder = folder, .stated = *stated, .file = -1};
    pthread_mutex_init(&guard->mutex, NULL);
    // `files` comes first, so its context is the guard too.
    (void)real_disk_init(&guard->files, folder->prefix, NULL);
    guard->files.folder = folder->folder;
    guard->files.store.append = guarded_append;
    guard->files.store.truncate = guarded_truncate;
    guard->files.store.remove = guarded_remove;
    guard->files.store.sync = guarded_sync;
    guard->files.store.rename = guarded_rename;
}

void manifest_guard_close(manifest_guard *guard) {
    if (guard->folder) {
        pthread_mutex_destroy(&guard->mutex);
        writer_free(&guard->text);
        close_manifest(guard);
    }
}
