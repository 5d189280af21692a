// Reads and writes the manifest, and compares a directory with it.
#include "server/storage/manifest.h"

#include "server/json/json.h"
#include "server/json/json_writer.h"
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

static bool check_listed(const manifest *stated, const disk *store, const disk_entry_array *traces,
                         failure *why) {
    const char *newest = traces->items[traces->count - 1].name;
    uint64_t lineage = trace_lineage(store, newest);
    for (size_t i = 0; lineage && i + 1 < traces->count; i++) {
        uint64_t other = trace_lineage(store, traces->items[i].name);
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
        (traces->count && trace_lineage(store, newest) != stated->lineage)) {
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
