// Chooses the traces to drop, oldest first, so that those that stay are always one unbroken run.
#include "server/journal/retention.h"

#include "server/trace/recording.h"

static size_t count_surplus(const disk *store, const disk_entry_array *traces, uint64_t keep_bytes,
                            uint64_t keep_seconds, int64_t unix_ms) {
    uint64_t old_bytes = 0;
    for (size_t i = 0; i + 1 < traces->count; i++) {
        old_bytes += traces->items[i].size;
    }
    uint64_t share = store->free_bytes(store->context) / 2 + old_bytes / 2;
    uint64_t allowed = share < keep_bytes ? share : keep_bytes;
    size_t surplus = 0;
    for (; surplus + 1 < traces->count; surplus++) {
        const disk_entry *oldest = &traces->items[surplus];
        int64_t age_seconds = (unix_ms - oldest->changed_unix_ms) / 1000;
        bool expired = keep_seconds && age_seconds > 0 && (uint64_t)age_seconds >= keep_seconds;
        if (old_bytes <= allowed && !expired) {
            break;
        }
        old_bytes -= oldest->size;
    }
    return surplus;
}

bool drop_old_traces(const disk *store, uint64_t keep_bytes, uint64_t keep_seconds, int64_t unix_ms,
                     failure *why) {
    disk_entry_array traces = {0};
    bool going = list_traces(store, &traces, why);
    size_t surplus = count_surplus(store, &traces, keep_bytes, keep_seconds, unix_ms);
    // The newest trace's name must be durable before an older one goes. Each removal must be too,
    // or a power cut could bring back a trace without the one that follows it.
    for (size_t i = 0; going && i < surplus; i++) {
        going = store->sync_names(store->context, why) &&
                store->remove(store->context, traces.items[i].name, why);
    }
    ARRAY_FREE(traces);
    return going;
}
