// The journal's disk work: appending and syncing records, and writing and installing keyframes.
#include "server/journal/journal_state.h"

#include "server/journal/retention.h"
#include "server/trace/recording.h"
#include "server/trace/writer.h"

// Never a trace's name, so that recovery cannot meet half a keyframe. The next one overwrites it.
#define PARTIAL_NAME "keyframe.partial"

enum {
    // Idle ticks reach the operating system as soon as any others, but wake the disk this seldom.
    IDLE_SYNC_MS = 10000,
    BATCH_KEPT_BYTES = 4 << 20,
};

typedef struct {
    uint64_t end, tick;
    bool holds_play, urgent;
} batch_extent;

static bool append(journal *log, int file, uint64_t *file_size, const void *data, size_t size, failure *why) {
    if (size && !log->store->append(log->store->context, file, data, size, why)) {
        return false;
    }
    *file_size += size;
    journal_lock(log);
    log->shared.written_bytes += size;
    journal_unlock(log);
    return true;
}

static bool append_mark(journal *log, int file, uint64_t *file_size, failure *why) {
    uint8_t bytes[TRACE_MARK_BYTES];
    byte_writer mark = writer_over(bytes, sizeof bytes);
    record_mark(&mark, RECORD_SYNCED, log->lineage);
    return append(log, file, file_size, bytes, mark.size, why);
}

static batch_extent take_batch(journal *log) {
    journal_shared *shared = &log->shared;
    journal_file *trace = &log->trace;
    if (trace->batch.capacity > BATCH_KEPT_BYTES) {
        writer_free(&trace->batch);
    }
    byte_writer empty = {.data = trace->batch.data, .capacity = trace->batch.capacity};
    journal_lock(log);
    batch_extent extent = {shared->queued, shared->queued_tick, shared->play_queued_ns != JOURNAL_NEVER,
                           shared->urgent};
    if (shared->cut >= trace->written) {
        trace->cut_offset = trace->size + (shared->cut - trace->written);
    }
    trace->batch = shared->queue;
    shared->queue = empty;
    shared->play_in_flight_ns = shared->play_queued_ns;
    shared->play_queued_ns = JOURNAL_NEVER;
    shared->urgent = false;
    journal_unlock(log);
    return extent;
}

// Call these two with the lock.
static void note_durable(journal_shared *shared, batch_extent extent) {
    shared->durable = extent.end;
    shared->durable_tick = extent.tick;
    shared->play_in_flight_ns = JOURNAL_NEVER;
}

static void break_stream(journal *log, bool tail_may_last) {
    journal_shared *shared = &log->shared;
    shared->tail_may_last = tail_may_last;
    shared->accepting = shared->holding = shared->urgent = false;
    shared->spoiled = true;
    shared->queue.size = 0;
    log->trace.written = shared->queued = shared->durable;
    log->trace.sync_due_ns = JOURNAL_NEVER;
    // The lag goes on growing from the oldest play that was lost.
    if (shared->play_queued_ns < shared->play_in_flight_ns) {
        shared->play_in_flight_ns = shared->play_queued_ns;
    }
    shared->play_queued_ns = JOURNAL_NEVER;
}

// After a failed sync nothing can be known of the unsynced bytes, so the file is never written again.
// They are cut off before anyone is told, lest recovery apply a change that was refused.
static void give_up_trace(journal *log, const failure *why) {
    const disk *store = log->store;
    bool is_cut = store->truncate(store->context, log->trace.file, log->trace.durable_size, NULL) &&
                  store->sync(store->context, log->trace.file, NULL);
    journal_lock(log);
    break_stream(log, !is_cut);
    log->shared.error = *why;
    log->shared.failures++;
    journal_unlock(log);
}

static void write_queue(journal *log, uint64_t now_ns, bool must_sync) {
    journal_file *trace = &log->trace;
    batch_extent extent = take_batch(log);
    failure why;
    bool written = append(log, trace->file, &trace->size, trace->batch.data, trace->batch.size, &why);
    trace->written = extent.end;
    if (written && !extent.holds_play && !extent.urgent && !must_sync && now_ns < trace->sync_due_ns) {
        if (trace->sync_due_ns == JOURNAL_NEVER) {
            trace->sync_due_ns = now_ns + (uint64_t)IDLE_SYNC_MS * NS_PER_MS;
        }
        return;
    }
    trace->sync_due_ns = JOURNAL_NEVER;
    written = written && log->store->sync(log->store->context, trace->file, &why);
    if (written) {
        written = append_mark(log, trace->file, &trace->size, &why);
        trace->durable_size = trace->size;
        journal_lock(log);
        note_durable(&log->shared, extent);
        extent.urgent |= log->shared.urgent; // somebody may have begun to wait meanwhile
        journal_unlock(log);
    }
    if (!written) {
        give_up_trace(log, &why);
    }
    if (extent.urgent || !written) {
        journal_wake(log, LANE_TICK);
    }
}

static bool append_to_next(void *context, const void *data, size_t size, failure *why) {
    journal *log = context;
    return append(log, log->next.file, &log->next.size, data, size, why);
}

// Gives the new trace the records since its keyframe, and then its name.
static bool complete_next_trace(journal *log, const journal_shared *seen, batch_extent *extent) {
    const disk *store = log->store;
    checkpoint *next = &log->next;
    if (next->failed) {
        return false;
    }
    if (seen->spoiled) {
        return refuse(&next->why, FAILURE_SYSTEM, NULL, "%s", seen->error.message);
    }
    bool filled = false;
    if (seen->holding) {
        *extent = take_batch(log);
        filled =
            append(log, next->file, &next->size, log->trace.batch.data, log->trace.batch.size, &next->why);
    } else {
        filled = trace_copy(store, log->trace.file, log->trace.cut_offset, log->trace.size,
                            (trace_sink){append_to_next, log}, &next->why);
    }
    char name[TRACE_NAME_BYTES];
    trace_name(next->header.sequence, name);
    return filled && append_mark(log, next->file, &next->size, &next->why) &&
           store->sync(store->context, next->file, &next->why) &&
           store->rename(store->context, PARTIAL_NAME, name, &next->why);
}

static void settle_files(journal *log, bool renamed) {
    const disk *store = log->store;
    int spare = renamed ? log->trace.file : log->next.file;
    if (spare >= 0) {
        store->close(store->context, spare);
    }
    if (renamed) {
        log->trace.file = log->next.file;
        log->trace.size = log->trace.durable_size = log->next.size;
    } else {
        (void)store->remove(store->context, PARTIAL_NAME, NULL);
    }
    log->next.file = -1;
}

static void install_checkpoint(journal *log) {
    journal_shared *shared = &log->shared;
    checkpoint *next = &log->next;
    journal_shared seen = journal_look(log);
    batch_extent extent = {0};
    bool renamed = complete_next_trace(log, &seen, &extent);
    next->failed = !renamed || !log->store->sync_names(log->store->context, &next->why);
    settle_files(log, renamed);

    journal_lock(log);
    shared->sequence += renamed;
    if (next->failed) {
        // When the new name may or may not last, recovery may pick either trace, so neither may grow.
        if (renamed || seen.holding) {
            break_stream(log, renamed && seen.holding);
        }
        shared->error = next->why;
        shared->error.code = next->why.code = FAILURE_SYSTEM;
        shared->failures++;
    } else {
        if (seen.holding) {
            note_durable(shared, extent);
            log->trace.written = extent.end;
        }
        shared->holding = false;
        shared->error = shared->accepting ? (failure){0} : shared->error;
        shared->checkpoint_tick = next->header.tick;
        shared->checkpoints++;
        shared->tidy_wanted = true;
    }
    shared->stage = CHECKPOINT_OVER;
    journal_unlock(log);
    journal_wake(log, LANE_TICK);
    journal_wake(log, LANE_KEYFRAME);
}

// Half of the interval is left for the write and the sync themselves.
static uint64_t batch_period_ns(const journal *log) {
    return (uint64_t)log->settings.sync_interval_ms * NS_PER_MS / 2;
}

static uint64_t earlier(uint64_t a_ns, uint64_t b_ns) {
    return a_ns < b_ns ? a_ns : b_ns;
}

static uint64_t records_due_ns(const journal *log, const journal_shared *seen) {
    if (seen->holding || seen->durable == seen->queued) {
        return JOURNAL_NEVER;
    }
    if (seen->urgent) {
        return 0;
    }
    return seen->queue.size ? earlier(seen->queue_since_ns + batch_period_ns(log), seen->next_look_ns)
                            : log->trace.sync_due_ns;
}

static uint64_t plan_next_call(journal *log, uint64_t now_ns, bool wrote) {
    journal_shared *shared = &log->shared;
    journal_lock(log);
    if (wrote || now_ns >= shared->next_look_ns) {
        shared->next_look_ns = wrote ? now_ns + batch_period_ns(log) : JOURNAL_NEVER;
    }
    bool retry = now_ns >= shared->retry_ns;
    shared->retry_ns = retry ? JOURNAL_NEVER : shared->retry_ns;
    uint64_t next_ns = earlier(records_due_ns(log, shared), earlier(shared->next_look_ns, shared->retry_ns));
    journal_unlock(log);
    // A paused server's tick sleeps until it is woken.
    if (retry) {
        journal_wake(log, LANE_TICK);
    }
    return next_ns;
}

uint64_t journal_work_records(journal *log, uint64_t monotonic_ns, bool hurry) {
    journal_shared seen = journal_look(log);
    bool installing = seen.stage == CHECKPOINT_WRITTEN;
    uint64_t due_ns = records_due_ns(log, &seen);
    bool writing = due_ns != JOURNAL_NEVER && (hurry || installing || monotonic_ns >= due_ns);
    if (writing) {
        write_queue(log, monotonic_ns, hurry || installing);
    }
    if (installing) {
        if (seen.cut == log->trace.written) {
            log->trace.cut_offset = log->trace.size;
        }
        install_checkpoint(log);
    }
    return plan_next_call(log, monotonic_ns, writing);
}

static bool sync_recovered_trace(journal *log, failure *why) {
    const disk *store = log->store;
    int file = -1;
    if (!store->open(store->context, log->recovered.name, false, &file, why)) {
        return false;
    }
    bool synced = store->sync(store->context, file, why);
    store->close(store->context, file);
    if (synced) {
        log->recovered.name[0] = '\0';
        journal_lock(log);
        log->shared.durable_tick = log->recovered.tick;
        journal_unlock(log);
    }
    return synced;
}

// After a kill or a failure, the last trace's end and even its name may be only in memory. The next builds on
// them, so a power cut must not be able to keep it and change them.
static bool secure_last_trace(journal *log, failure *why) {
    keyframe_cause cause = log->next.header.cause;
    return cause == CAUSE_START || cause == CAUSE_CHECKPOINT ||
           (log->store->sync_names(log->store->context, why) &&
            (!log->recovered.name[0] || sync_recovered_trace(log, why)));
}

// The bulk is synced here, so that the records lane has only the tail left to wait for.
static bool write_keyframe(journal *log) {
    const disk *store = log->store;
    checkpoint *next = &log->next;
    next->size = 0;
    return secure_last_trace(log, &next->why) &&
           store->open(store->context, PARTIAL_NAME, true, &next->file, &next->why) &&
           trace_write_keyframe((trace_sink){append_to_next, log}, &next->header, &next->settings,
                                next->capture, &next->why) &&
           store->sync(store->context, next->file, &next->why);
}

static void note_oldest_keyframe(journal *log) {
    int64_t unix_ms = oldest_keyframe_time(log->store);
    journal_lock(log);
    log->shared.history_unix_ms = unix_ms ? unix_ms : log->shared.history_unix_ms;
    journal_unlock(log);
}

void journal_work_keyframe(journal *log) {
    journal_lock(log);
    journal_shared seen = log->shared;
    log->shared.tidy_wanted = false;
    journal_unlock(log);
    bool captured = seen.stage == CHECKPOINT_CAPTURED;
    failure why;
    // After a failure, dropping old traces first may be what makes room.
    bool tidying = seen.tidy_wanted || (captured && seen.error.code != FAILURE_NONE);
    if (tidying && !drop_old_traces(log->store, log->settings.keep_bytes, log->settings.keep_seconds,
                                    seen.unix_ms, &why)) {
        journal_lock(log);
        log->shared.error = log->shared.error.code == FAILURE_NONE ? why : log->shared.error;
        log->shared.failures++;
        journal_unlock(log);
    }
    if (tidying) {
        note_oldest_keyframe(log);
    }
    if (captured) {
        log->next.failed = !write_keyframe(log);
        journal_lock(log);
        log->shared.stage = CHECKPOINT_WRITTEN;
        journal_unlock(log);
        journal_wake(log, LANE_RECORDS);
    }
}
