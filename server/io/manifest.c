// Reads and writes the manifest, and compares a directory with it.
#include "server/io/manifest.h"

#include "server/config/json.h"
#include "server/config/json_writer.h"
#include "server/trace/recording.h"

#include <inttypes.h>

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
                 (!traces.count || check_listed(stated, store, &traces, why));
    ARRAY_FREE(traces);
    return whole;
}

// Without a manifest, a directory is still ours if it is empty or its newest trace is.
static bool newest_trace_is_ours(const manifest_guard *guard) {
    const disk *store = &guard->folder->store;
    disk_entry_array traces = {0};
    bool ours =
        list_traces(store, &traces, NULL) &&
        (!traces.count || lineage_of(store, traces.items[traces.count - 1].name) == guard->stated.lineage);
    ARRAY_FREE(traces);
    return ours;
}

// Call it with the mutex.
static bool check_still_ours(const manifest_guard *guard, failure *why) {
    if (guard->text.size == 0) {
        return true;
    }
    byte_writer text = {0};
    failure cause = {0};
    bool ours = real_disk_read(guard->folder, MANIFEST_FILE, MANIFEST_MAX_BYTES, &text, &cause)
                    ? text.size == guard->text.size && memcmp(text.data, guard->text.data, text.size) == 0
                    : cause.code != FAILURE_NOT_FOUND || newest_trace_is_ours(guard);
    writer_free(&text);
    return ours ||
           refuse(
               why, FAILURE_SYSTEM, NULL,
               "the files in %s have been replaced while this server ran, so it records nothing more there",
               guard->folder->prefix);
}

static bool announce(manifest_guard *guard, uint64_t sequence, failure *why) {
    manifest next = guard->stated;
    next.newest_trace = sequence;
    bool written = manifest_write(guard->folder, &next, why);
    // A write that failed may have replaced it all the same.
    guard->text.size = 0;
    (void)real_disk_read(guard->folder, MANIFEST_FILE, MANIFEST_MAX_BYTES, &guard->text, NULL);
    return written;
}

static bool guarded_sync(void *context, int file, failure *why) {
    manifest_guard *guard = context;
    const disk *store = &guard->folder->store;
    if (!store->sync(store->context, file, why)) {
        return false;
    }
    pthread_mutex_lock(&guard->mutex);
    bool ours = check_still_ours(guard, why);
    pthread_mutex_unlock(&guard->mutex);
    return ours;
}

static bool guarded_rename(void *context, const char *from, const char *to, failure *why) {
    manifest_guard *guard = context;
    const disk *store = &guard->folder->store;
    uint64_t sequence = trace_sequence_of(to);
    pthread_mutex_lock(&guard->mutex);
    // The first trace goes before its manifest, so that a manifest always means that there was a world.
    bool renamed =
        check_still_ours(guard, why) && (sequence <= 1 || announce(guard, sequence, why)) &&
        store->rename(store->context, from, to, why) &&
        (sequence != 1 || (store->sync_names(store->context, why) && announce(guard, sequence, why)));
    pthread_mutex_unlock(&guard->mutex);
    return renamed;
}

void manifest_guard_open(manifest_guard *guard, const real_disk *folder, const manifest *stated) {
    *guard = (manifest_guard){.folder = folder, .stated = *stated};
    pthread_mutex_init(&guard->mutex, NULL);
    // `files` comes first, so its context is the guard too.
    (void)real_disk_init(&guard->files, folder->prefix, NULL);
    guard->files.folder = folder->folder;
    guard->files.store.sync = guarded_sync;
    guard->files.store.rename = guarded_rename;
}

void manifest_guard_close(manifest_guard *guard) {
    if (guard->folder) {
        pthread_mutex_destroy(&guard->mutex);
        writer_free(&guard->text);
    }
}
