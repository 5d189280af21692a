// Reads and writes the manifest, and compares a directory with it.
#include "server/storage/manifest.h"

#include "server/json/json.h"
#include "server/json/json_writer.h"
#include "server/trace/recording.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define MIXTURE "%s is a mixture, as when a backup is copied over a server's files: "
#define USE_RESTORE "\"farfield restore\" puts a backup in place and keeps what it replaces"

static bool read_number(const json *root, const char *key, uint64_t *number) {
    const json *value = json_type_of(root) == JSON_OBJECT ? json_get(root, key) : NULL;
    return value && json_read_unsigned(value, 0, UINT64_MAX, number, NULL);
}

bool manifest_read(const real_disk *folder, manifest *found, failure *why) {
    *found = (manifest){0};
    byte_writer text = {0};
    failure cause;
    if (!real_disk_read(folder, MANIFEST_FILE, MANIFEST_MAX_BYTES, &text, &cause)) {
        writer_free(&text);
        return cause.code == FAILURE_NOT_FOUND || refuse(why, cause.code, NULL, "%s", cause.message);
    }
    json_document *document =
        json_parse(text.data, text.size, (json_limits){MANIFEST_MAX_BYTES, MANIFEST_MAX_BYTES}, NULL, &cause);
    bool read = document && read_number(json_root(document), "lineage", &found->lineage) &&
                read_number(json_root(document), "newest_trace", &found->newest_trace) &&
                read_number(json_root(document), "contents_digest", &found->contents_digest) &&
                (!json_get(json_root(document), "restored_trace") ||
                 read_number(json_root(document), "restored_trace", &found->restored_trace));
    json_free(document);
    writer_free(&text);
    return read || refuse(why, FAILURE_DAMAGED, NULL,
                          "%s" MANIFEST_FILE " is damaged; remove it, and it is made again", folder->prefix);
}

bool manifest_write(const real_disk *folder, const manifest *stated, failure *why) {
    json_writer out = {0};
    json_begin_object(&out, NULL);
    json_put_id(&out, "lineage", stated->lineage);
    json_put_unsigned(&out, "newest_trace", stated->newest_trace);
    json_put_id(&out, "contents_digest", stated->contents_digest);
    if (stated->restored_trace) {
        json_put_unsigned(&out, "restored_trace", stated->restored_trace);
    }
    json_end_object(&out);
    json_end_line(&out);
    bool written =
        real_disk_replace(folder, MANIFEST_FILE, out.bytes.data, out.bytes.size, FILE_MODE_PUBLIC, why);
    json_writer_free(&out);
    return written;
}

// 0 for a trace that was made offline, which may begin any directory, and for one whose header cannot be
// read.
static uint64_t lineage_of(const disk *store, const char *name) {
    trace_reader *reader = trace_reader_open(store, name, NULL);
    uint64_t lineage = reader ? trace_reader_header(reader)->lineage : 0;
    trace_reader_close(reader);
    return lineage;
}

static bool check_listed(const manifest *stated, const disk *store, const disk_entry_array *traces,
                         failure *why) {
    const char *newest = traces->items[traces->count - 1].name;
    uint64_t lineage = lineage_of(store, newest);
    for (size_t i = 0; lineage && i + 1 < traces->count; i++) {
        uint64_t other = lineage_of(store, traces->items[i].name);
        if (other && other != lineage) {
            return refuse(
                why, FAILURE_DAMAGED, NULL,
                MIXTURE
                "%s and %s belong to two different worlds. Move one world's traces away; " USE_RESTORE,
                store->prefix, traces->items[i].name, newest);
        }
    }
    char last[TRACE_NAME_BYTES];
    trace_name(stated->newest_trace, last);
    return !lineage || stated->lineage != lineage || trace_sequence_of(newest) <= stated->newest_trace ||
           refuse(why, FAILURE_DAMAGED, NULL,
                  MIXTURE MANIFEST_FILE
                  " is from a copy that ends with %s, but there is also %s. " USE_RESTORE
                  ". To go on from %s instead, remove " MANIFEST_FILE,
                  store->prefix, last, newest, newest);
}

static bool read_numbering(const disk *store, const char *name, event_ids *ids) {
    trace_reader *reader = trace_reader_open(store, name, NULL);
    bool is_served = reader && trace_reader_header(reader)->lineage;
    *ids = is_served ? trace_reader_header(reader)->numbering : (event_ids){0};
    trace_reader_close(reader);
    return is_served;
}

// A backup's last trace is forked, and the server that goes on from it makes its event ids jump there.
static bool check_forks_were_taken_up(const disk *store, const disk_entry_array *traces, failure *why) {
    event_ids before = {0};
    for (size_t i = 0; i < traces->count; i++) {
        event_ids ids;
        if (read_numbering(store, traces->items[i].name, &ids) && before.forked && !ids.forked &&
            !(ids.jump_count && ids.jumps[ids.jump_count - 1].from == before.fork)) {
            return refuse(why, FAILURE_DAMAGED, NULL,
                          MIXTURE "%s ends a copy, and %s does not go on from it. " USE_RESTORE
                                  ". To go on from the newest trace instead, move %s away",
                          store->prefix, traces->items[i - 1].name, traces->items[i].name,
                          traces->items[i - 1].name);
        }
        before = ids;
    }
    return true;
}

// The trace that the manifest names may not have got its name, but one before it had.
static bool check_none_is_missing(const manifest *stated, const disk *store, const disk_entry_array *traces,
                                  failure *why) {
    const char *newest = traces->count ? traces->items[traces->count - 1].name : "";
    if (trace_sequence_of(newest) + (traces->count > 0) >= stated->newest_trace ||
        (traces->count && lineage_of(store, newest) != stated->lineage)) {
        return true;
    }
    char last[TRACE_NAME_BYTES];
    trace_name(stated->newest_trace, last);
    return refuse(
        why, FAILURE_DAMAGED, NULL,
        "%s lacks its newest traces, as a copy of a running server's directory can: " MANIFEST_FILE
        " names %s. \"farfield backup\" makes a whole copy. To go on without them, remove " MANIFEST_FILE,
        store->prefix, last);
}

bool manifest_check_traces(const manifest *stated, const disk *store, failure *why) {
    disk_entry_array traces = {0};
    bool whole = list_traces(store, &traces, why) && check_none_is_missing(stated, store, &traces, why) &&
                 (!traces.count || check_listed(stated, store, &traces, why)) &&
                 check_forks_were_taken_up(store, &traces, why);
    ARRAY_FREE(traces);
    return whole;
}

// Without a manifest, a directory is still ours if it is empty or its newest trace is.
static bool newest_trace_is_ours(const manifest_guard *guard) {
    const disk *store = &guard->folder->store;
    disk_entry_array traces = {0};
    bool ours = list_traces(store, &traces, NULL);
    if (ours && traces.count) {
        const char *newest = traces.items[traces.count - 1].name;
        ours = trace_sequence_of(newest) == guard->named_trace &&
               lineage_of(store, newest) == guard->stated.lineage;
    }
    ARRAY_FREE(traces);
    return ours;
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
