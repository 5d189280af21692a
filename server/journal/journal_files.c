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

static bool append(journal_writer *journal, int file, uint64_t *file_size, const void *data, size_t size,
                   failure *why) {
    if (size && !journal->store->append(journal->store->context, file, data, size, why)) {
        return false;
    }
    *file_size += size;
    journal_lock(journal);
    journal->shared.written_bytes += size;
    journal_unlock(journal);
    return true;
}

static bool append_barrier(journal_writer *journal, int file, uint64_t *file_size, failure *why) {
    uint8_t bytes[TRACE_BARRIER_BYTES];
    byte_writer barrier = writer_over(bytes, sizeof bytes);
    record_barrier(&barrier, RECORD_SYNCED, journal->lineage);
    return append(journal, file, file_size, bytes, barrier.size, why);
}

static batch_extent take_batch(journal_writer *journal) {
    journal_shared *shared = &journal->shared;
    journal_file *trace = &journal->trace;
    if (trace->batch.capacity > BATCH_KEPT_BYTES) {
        writer_free(&trace->batch);
    }
    byte_writer empty = {.data = trace->batch.data, .capacity = trace->batch.capacity};
    journal_lock(journal);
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
    journal_unlock(journal);
    return extent;
}

// Call these two with the lock.
static void note_durable(journal_shared *shared, batch_extent extent) {
    shared->durable = extent.end;
    shared->durable_tick = extent.tick;
    shared->play_in_flight_ns = JOURNAL_NEVER;
}

static void break_stream(journal_writer *journal, bool tail_may_last) {
    journal_shared *shared = &journal->shared;
    shared->tail_may_last = tail_may_last;
    shared->accepting = shared->holding = shared->urgent = false;
    shared->spoiled = true;
    shared->queue.size = 0;
    journal->trace.written = shared->queued = shared->durable;
    journal->trace.sync_due_ns = JOURNAL_NEVER;
    // The lag goes on growing from the oldest play that was lost.
    if (shared->play_queued_ns < shared->play_in_flight_ns) {
        shared->play_in_flight_ns = shared->play_queued_ns;
    }
    shared->play_queued_ns = JOURNAL_NEVER;
}

// After a failed sync nothing can be known of the unsynced bytes, so the file is never written again.
// They are cut off before anyone is told, lest recovery apply a change that was refused.
static void give_up_trace(journal_writer *journal, const failure *why) {
    const disk *store = journal->store;
    bool is_cut = store->truncate(store->context, journal->trace.file, journal->trace.durable_size, NULL) &&
                  store->sync(store->context, journal->trace.file, NULL);
    journal_lock(journal);
    break_stream(journal, !is_cut);
    journal->shared.error = *why;
    journal->shared.failures++;
    journal_unlock(journal);
}

static void write_queue(journal_writer *journal, uint64_t now_ns, bool must_sync) {
    journal_file *trace = &journal->trace;
    batch_extent extent = take_batch(journal);
    failure why;
    bool written = append(journal, trace->file, &trace->size, trace->batch.data, trace->batch.size, &why);
    trace->written = extent.end;
    if (written && !extent.holds_play && !extent.urgent && !must_sync && now_ns < trace->sync_due_ns) {
        if (trace->sync_due_ns == JOURNAL_NEVER) {
            trace->sync_due_ns = now_ns + (uint64_t)IDLE_SYNC_MS * NS_PER_MS;
        }
        return;
    }
    trace->sync_due_ns = JOURNAL_NEVER;
    written = written && journal->store->sync(journal->store->context, trace->file, &why);
    if (written) {
        written = append_barrier(journal, trace->file, &trace->size, &why);
        trace->durable_size = trace->size;
        journal_lock(journal);
        note_durable(&journal->shared, extent);
        extent.urgent |= journal->shared.urgent; // somebody may have begun to wait meanwhile
        journal_unlock(journal);
    }
    if (!written) {
        give_up_trace(journal, &why);
    }
    if (extent.urgent || !written) {
        journal_wake(journal, LANE_TICK);
    }
}

static bool append_to_next(void *context, const void *data, size_t size, failure *why) {
    journal_writer *journal = context;
    return append(journal, journal->next.file, &journal->next.size, data, size, why);
}

// Gives the new trace the records since its keyframe, and then its name.
static bool complete_next_trace(journal_writer *journal, const journal_shared *seen, batch_extent *extent) {
    const disk *store = journal->store;
    pending_keyframe *next = &journal->next;
    if (next->failed) {
        return false;
    }
    if (seen->spoiled) {
        return refuse(&next->why, FAILURE_SYSTEM, NULL, "%s", seen->error.message);
    }
    bool filled = false;
    if (seen->holding) {
        *extent = take_batch(journal);
        filled = append(journal, next->file, &next->size, journal->trace.batch.data,
                        journal->trace.batch.size, &next->why);
    } else {
        filled = trace_copy(store, journal->trace.file, journal->trace.cut_offset, journal->trace.size,
                            (trace_sink){append_to_next, journal}, &next->why);
    }
    char name[TRACE_NAME_BYTES];
    trace_name(next->header.sequence, name);
    return filled && append_barrier(journal, next->file, &next->size, &next->why) &&
           store->sync(store->context, next->file, &next->why) &&
           store->rename(store->context, PARTIAL_NAME, name, &next->why);
}

static void settle_files(journal_writer *journal, bool renamed) {
    const disk *store = journal->store;
    int spare = renamed ? journal->trace.file : journal->next.file;
    if (spare >= 0) {
        store->close(store->context, spare);
    }
    if (renamed) {
        journal->trace.file = journal->next.file;
        journal->trace.size = journal->trace.durable_size = journal->next.size;
    } else {
        (void)store->remove(store->context, PARTIAL_NAME, NULL);
    }
    journal->next.file = -1;
}

static void install_checkpoint(journal_writer *journal) {
    journal_shared *shared = &journal->shared;
    pending_keyframe *next = &journal->next;
    journal_shared seen = journal_look(journal);
    batch_extent extent = {0};
    bool renamed = complete_next_trace(journal, &seen, &extent);
    next->failed = !renamed || !journal->store->sync_names(journal->store->context, &next->why);
    settle_files(journal, renamed);

    journal_lock(journal);
    shared->sequence += renamed;
    if (next->failed) {
        // When the new name may or may not last, recovery may pick either trace, so neither may grow.
        if (renamed || seen.holding) {
            break_stream(journal, renamed && seen.holding);
        }
        shared->error = next->why;
        shared->error.code = next->why.code = FAILURE_SYSTEM;
        shared->failures++;
    } else {
        if (seen.holding) {
            note_durable(shared, extent);
            journal->trace.written = extent.end;
        }
        shared->holding = false;
        shared->error = shared->accepting ? (failure){0} : shared->error;
        shared->checkpoint_tick = next->header.tick;
        shared->checkpoints++;
        shared->tidy_wanted = true;
    }
    shared->stage = CHECKPOINT_OVER;
    journal_unlock(journal);
    journal_wake(journal, LANE_TICK);
    journal_wake(journal, LANE_KEYFRAME);
}

// Half of the interval is left for the write and the sync themselves.
static uint64_t batch_period_ns(const journal_writer *journal) {
    return (uint64_t)journal->settings.sync_interval_ms * NS_PER_MS / 2;
}

static uint64_t earlier(uint64_t a_ns, uint64_t b_ns) {
    return a_ns < b_ns ? a_ns : b_ns;
}

static uint64_t records_due_ns(const journal_writer *journal, const journal_shared *seen) {
    if (seen->holding || seen->durable == seen->queued) {
        return JOURNAL_NEVER;
    }
    if (seen->urgent) {
        return 0;
    }
    return seen->queue.size ? earlier(seen->queue_since_ns + batch_period_ns(journal), seen->next_look_ns)
                            : journal->trace.sync_due_ns;
}

static uint64_t plan_next_call(journal_writer *journal, uint64_t now_ns, bool wrote) {
    journal_shared *shared = &journal->shared;
    journal_lock(journal);
    if (wrote || now_ns >= shared->next_look_ns) {
        shared->next_look_ns = wrote ? now_ns + batch_period_ns(journal) : JOURNAL_NEVER;
    }
    bool retry = now_ns >= shared->retry_ns;
    shared->retry_ns = retry ? JOURNAL_NEVER : shared->retry_ns;
    uint64_t next_ns =
        earlier(records_due_ns(journal, shared), earlier(shared->next_look_ns, shared->retry_ns));
    journal_unlock(journal);
    // A paused server's tick sleeps until it is woken.
    if (retry) {
        journal_wake(journal, LANE_TICK);
    }
    return next_ns;
}

uint64_t journal_work_records(journal_writer *journal, uint64_t monotonic_ns, bool hurry) {
    journal_shared seen = journal_look(journal);
    bool installing = seen.stage == CHECKPOINT_WRITTEN;
    uint64_t due_ns = records_due_ns(journal, &seen);
    bool writing = due_ns != JOURNAL_NEVER && (hurry || installing || monotonic_ns >= due_ns);
    if (writing) {
        write_queue(journal, monotonic_ns, hurry || installing);
    }
    if (installing) {
        if (seen.cut == journal->trace.written) {
            journal->trace.cut_offset = journal->trace.size;
        }
        install_checkpoint(journal);
    }
    return plan_next_call(journal, monotonic_ns, writing);
}

// After a kill or a failure, the last trace's name may be only in memory. The next builds on that trace, so a
// power cut must not be able to keep the one and lose the other.
static bool secure_last_name(journal_writer *journal, failure *why) {
    keyframe_cause cause = journal->next.header.cause;
    return cause == CAUSE_START || cause == CAUSE_CHECKPOINT ||
           journal->store->sync_names(journal->store->context, why);
}

// The bulk is synced here, so that the records lane has only the tail left to wait for.
static bool write_keyframe(journal_writer *journal) {
    const disk *store = journal->store;
    pending_keyframe *next = &journal->next;
    next->size = 0;
    return secure_last_name(journal, &next->why) &&
           store->open(store->context, PARTIAL_NAME, true, &next->file, &next->why) &&
           trace_write_keyframe((trace_sink){append_to_next, journal}, &next->header, &next->settings,
                                next->capture, &next->why) &&
           store->sync(store->context, next->file, &next->why);
}

static void note_oldest_keyframe(journal_writer *journal) {
    int64_t unix_ms = oldest_keyframe_time(journal->store);
    journal_lock(journal);
    journal->shared.history_unix_ms = unix_ms ? unix_ms : journal->shared.history_unix_ms;
    journal_unlock(journal);
}

void journal_work_keyframe(journal_writer *journal) {
    journal_lock(journal);
    journal_shared seen = journal->shared;
    journal->shared.tidy_wanted = false;
    journal_unlock(journal);
    bool captured = seen.stage == CHECKPOINT_CAPTURED;
    failure why;
    // After a failure, dropping old traces first may be what makes room.
    bool tidying = seen.tidy_wanted || (captured && seen.error.code != FAILURE_NONE);
    if (tidying && !drop_old_traces(journal->store, journal->settings.keep_bytes,
                                    journal->settings.keep_seconds, seen.unix_ms, &why)) {
        journal_lock(journal);
        journal->shared.error = journal->shared.error.code == FAILURE_NONE ? why : journal->shared.error;
        journal->shared.failures++;
        journal_unlock(journal);
    }
    if (tidying) {
        note_oldest_keyframe(journal);
    }
    if (captured) {
        journal->next.failed = !write_keyframe(journal);
        journal_lock(journal);
        journal->shared.stage = CHECKPOINT_WRITTEN;
        journal_unlock(journal);
        journal_wake(journal, LANE_RECORDS);
    }
}
