// The tick's side of the journal: queues records, and decides when to checkpoint.
#include "server/journal/journal_state.h"

#include "server/trace/writer.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    CLOCK_NOTE_MS = 60000,
    CLOCK_DRIFT_MS = 250,
    RETRY_FIRST_MS = 250,
    RETRY_DOUBLINGS = 4,
    TIDY_MS = 60000,
    TRACE_RECORDS_MIN_BYTES = 1 << 20,
    TRACE_RECORDS_MAX_BYTES = 64 << 20,
};

journal_settings journal_settings_default(void) {
    return (journal_settings){
        .sync_interval_ms = 250,
        .checkpoint_work_ms = 4000,
        .checkpoint_seconds = 600,
        .keep_bytes = 1 << 30,
        .buffer_bytes = 64 << 20,
    };
}

void journal_lock(journal *log) {
    if (log->threads.lock) {
        log->threads.lock(log->threads.context);
    }
}

void journal_unlock(journal *log) {
    if (log->threads.unlock) {
        log->threads.unlock(log->threads.context);
    }
}

void journal_wake(journal *log, journal_lane lane) {
    if (log->threads.wake) {
        log->threads.wake(log->threads.context, lane);
    }
}

journal_shared journal_look(journal *log) {
    journal_lock(log);
    journal_shared copy = log->shared;
    journal_unlock(log);
    return copy;
}

uint64_t journal_enqueue(journal *log, const world *sim, queue_priority priority) {
    journal_front *front = &log->front;
    journal_shared *shared = &log->shared;
    uint64_t position = POSITION_NOWHERE;
    bool wake = false;
    journal_lock(log);
    if (shared->accepting) {
        wake = (shared->queue.size == 0 && shared->next_look_ns == JOURNAL_NEVER) ||
               (priority == QUEUE_URGENT && !shared->urgent);
        if (shared->queue.size == 0) {
            shared->queue_since_ns = front->now.monotonic_ns;
        }
        if (priority != QUEUE_IDLE && shared->play_queued_ns == JOURNAL_NEVER) {
            shared->play_queued_ns = front->now.monotonic_ns;
        }
        shared->urgent |= priority == QUEUE_URGENT;
        write_bytes(&shared->queue, front->record.data, front->record.size);
        position = shared->queued += front->record.size;
        shared->queued_tick = world_tick(sim);
        front->records++;
    }
    journal_unlock(log);
    front->record.size = 0;
    front->played |= priority != QUEUE_IDLE;
    if (wake) {
        journal_wake(log, LANE_RECORDS);
    }
    return position;
}

// Readers take ticks to come at the tick rate, so a note is needed only when they have not.
void journal_note_clock(journal *log, const world *sim) {
    journal_front *front = &log->front;
    int64_t elapsed_ms = front->now.unix_ms - front->noted_unix_ms;
    int64_t expected_ms =
        (int64_t)((world_tick(sim) - front->noted_tick) * 1000 / world_get_settings(sim)->tick_rate);
    if (elapsed_ms >= CLOCK_NOTE_MS || llabs(elapsed_ms - expected_ms) > CLOCK_DRIFT_MS) {
        front->noted_tick = world_tick(sim);
        front->noted_unix_ms = front->now.unix_ms;
        record_clock(&front->record, front->now.unix_ms);
        (void)journal_enqueue(log, sim, QUEUE_IDLE);
    }
}

// What is queued is still written, so the trace ends on a whole tick.
static void break_off_when_full(journal *log) {
    journal_shared *shared = &log->shared;
    journal_lock(log);
    bool full = shared->accepting && shared->queue.size > log->settings.buffer_bytes;
    if (full) {
        shared->accepting = false;
        shared->urgent = true;
        shared->failures++;
        (void)refuse(&shared->error, FAILURE_SYSTEM, NULL,
                     "the disk is too slow: %zu bytes are waiting for %s", shared->queue.size,
                     log->store->prefix);
    }
    journal_unlock(log);
    if (full) {
        journal_wake(log, LANE_RECORDS);
    }
}

void journal_begin_tick(journal *log, const world *sim, journal_time now, command *commands, size_t count) {
    journal_front *front = &log->front;
    front->now = now;
    world_assign_ids(sim, commands, count);
    break_off_when_full(log);
    journal_note_clock(log, sim);
    front->tick_is_idle =
        count == 0 && world_awake_count(sim) == 0 && !game_def_is_set(&world_get_settings(sim)->game);
    if (!front->tick_is_idle) {
        record_tick(&front->record, commands, count);
        (void)journal_enqueue(log, sim, QUEUE_PLAY);
    }
}

void journal_end_tick(journal *log, const world *sim, uint64_t step_ns) {
    journal_front *front = &log->front;
    front->work_ns += step_ns;
    record_hash(&front->record, world_hash(sim));
    (void)journal_enqueue(log, sim, front->tick_is_idle ? QUEUE_IDLE : QUEUE_PLAY);
    journal_note_events(log, sim);
}

static void capture_checkpoint(journal *log, const world *sim, keyframe_cause cause) {
    journal_front *front = &log->front;
    journal_shared *shared = &log->shared;
    checkpoint *next = &log->next;
    world_capture_take(next->capture, sim);
    next->failed = false;
    next->header = trace_header_of(sim);
    next->header.cause = cause;
    next->header.lineage = log->lineage;
    next->header.unix_ms = front->now.unix_ms;
    next->header.previous_records =
        cause == CAUSE_CHECKPOINT ? front->records - front->records_at_trace : log->changes_left_out;

    journal_lock(log);
    next->header.sequence = shared->sequence + 1;
    shared->cut = shared->queued;
    shared->queued_tick = world_tick(sim);
    shared->unix_ms = front->now.unix_ms;
    // The disk may have failed during the capture.
    shared->spoiled = cause == CAUSE_CHECKPOINT && !shared->accepting;
    if (cause != CAUSE_CHECKPOINT) {
        shared->accepting = shared->holding = true;
    }
    journal_unlock(log);

    front->records_at_cut = front->records;
    front->work_ns = 0;
    front->played = front->outcome_lost = false;
    front->checkpoint_ns = front->now.monotonic_ns;
    front->noted_tick = world_tick(sim);
    front->noted_unix_ms = front->now.unix_ms;
    journal_advance_saves(log, TICKET_SAVE_WANTED, NULL);
    // Queued before the keyframe can be installed, so that the new trace is never without them.
    journal_repeat_proposals(log, sim);
    if (cause != CAUSE_CHECKPOINT) {
        journal_repeat_events(log, sim);
    }

    journal_lock(log);
    shared->stage = CHECKPOINT_CAPTURED;
    journal_unlock(log);
    journal_wake(log, LANE_KEYFRAME);
}

static void learn_how_checkpoint_went(journal *log) {
    journal_front *front = &log->front;
    bool failed = log->next.failed;
    journal_advance_saves(log, TICKET_SAVE_RUNNING, failed ? &log->next.why : NULL);
    if (failed) {
        uint32_t doublings =
            front->failed_attempts < RETRY_DOUBLINGS ? front->failed_attempts : RETRY_DOUBLINGS;
        front->next_attempt_ns =
            front->now.monotonic_ns + ((uint64_t)RETRY_FIRST_MS * NS_PER_MS << doublings);
        front->failed_attempts++;
    } else {
        front->records_at_trace = front->records_at_cut;
        log->changes_left_out = 0;
        front->next_attempt_ns = 0;
        front->failed_attempts = 0;
    }
    journal_lock(log);
    log->shared.stage = CHECKPOINT_IDLE;
    log->shared.retry_ns = failed ? front->next_attempt_ns : JOURNAL_NEVER;
    journal_unlock(log);
    if (failed) {
        journal_wake(log, LANE_RECORDS);
    }
}

static bool checkpoint_is_due(const journal *log, const journal_shared *seen) {
    const journal_front *front = &log->front;
    if (journal_has_ticket(log, TICKET_SAVE_WANTED, TICKET_SAVE_WANTED)) {
        return true;
    }
    if (front->failed_attempts || !seen->accepting) {
        return front->now.monotonic_ns >= front->next_attempt_ns;
    }
    // Only whole traces can be dropped, so one must stay small beside the limit on them all.
    uint64_t bytes = seen->queued - seen->cut;
    uint64_t seconds = (front->now.monotonic_ns - front->checkpoint_ns) / NS_PER_MS / 1000;
    return front->work_ns / NS_PER_MS >= log->settings.checkpoint_work_ms ||
           (front->played && seconds >= log->settings.checkpoint_seconds) ||
           bytes >= TRACE_RECORDS_MAX_BYTES ||
           (bytes >= TRACE_RECORDS_MIN_BYTES && bytes >= log->settings.keep_bytes / 4);
}

static void checkpoint_when_due(journal *log, const world *sim) {
    journal_shared seen = journal_look(log);
    if (seen.stage != CHECKPOINT_IDLE) {
        return;
    }
    if (!checkpoint_is_due(log, &seen)) {
        world_capture_prepare(log->next.capture, sim);
    } else if (seen.accepting) {
        capture_checkpoint(log, sim, CAUSE_CHECKPOINT);
    } else if (seen.durable == seen.queued && !journal_has_ticket(log, TICKET_PROPOSED, TICKET_SYNC)) {
        // Positions start to move again here, so nothing may still be waiting for an old one.
        capture_checkpoint(log, sim, CAUSE_GAP);
    }
}

// Traces grow old without any checkpoint.
static void tidy_when_due(journal *log) {
    journal_front *front = &log->front;
    if (log->settings.keep_seconds && front->now.monotonic_ns >= front->tidy_ns) {
        front->tidy_ns = front->now.monotonic_ns + (uint64_t)TIDY_MS * NS_PER_MS;
        journal_lock(log);
        log->shared.tidy_wanted = true;
        log->shared.unix_ms = front->now.unix_ms;
        journal_unlock(log);
        journal_wake(log, LANE_KEYFRAME);
    }
}

bool journal_poll(journal *log, world *sim, journal_time now, journal_event *event) {
    log->front.now = now;
    if (journal_look(log).stage == CHECKPOINT_OVER) {
        learn_how_checkpoint_went(log);
    }
    if (journal_next_event(log, sim, event)) {
        return true;
    }
    checkpoint_when_due(log, sim);
    tidy_when_due(log);
    return false;
}

journal_health journal_get_health(journal *log, uint64_t monotonic_ns) {
    journal_shared seen = journal_look(log);
    uint64_t oldest_ns =
        seen.play_in_flight_ns < seen.play_queued_ns ? seen.play_in_flight_ns : seen.play_queued_ns;
    journal_health health = {
        .recording = seen.accepting && !seen.holding,
        .checkpointing = seen.stage == CHECKPOINT_CAPTURED || seen.stage == CHECKPOINT_WRITTEN,
        .lag_ms = monotonic_ns > oldest_ns ? (monotonic_ns - oldest_ns) / NS_PER_MS : 0,
        .queued_bytes = seen.queued - seen.durable,
        .durable_tick = seen.durable_tick,
        .checkpoint_tick = seen.checkpoint_tick,
        .history_unix_ms = seen.history_unix_ms,
        .checkpoints = seen.checkpoints,
        .failures = seen.failures,
        .written_bytes = seen.written_bytes,
    };
    trace_name(seen.sequence, health.trace);
    (void)snprintf(health.error, sizeof health.error, "%s", seen.error.message);
    return health;
}

static void work_both_lanes(journal *log) {
    journal_work_keyframe(log);
    (void)journal_work_records(log, log->front.now.monotonic_ns, true);
    journal_work_keyframe(log);
}

journal *journal_start(const disk *store, const world *sim, const recovery_report *report,
                       const journal_settings *settings, journal_threads threads, journal_time now,
                       failure *why) {
    journal *log = memory_alloc(sizeof *log);
    *log = (journal){
        .store = store,
        .settings = *settings,
        .lineage = report->lineage,
        .changes_left_out = report->changes_left_out,
        .front.now = now,
        .shared = {.play_queued_ns = JOURNAL_NEVER,
                   .play_in_flight_ns = JOURNAL_NEVER,
                   .retry_ns = JOURNAL_NEVER,
                   .next_look_ns = JOURNAL_NEVER,
                   .sequence = report->sequence,
                   .checkpoint_tick = world_tick(sim) - report->ticks_replayed},
        .trace = {.file = -1, .sync_due_ns = JOURNAL_NEVER},
        .next = {world_capture_create(), world_settings_copy(world_get_settings(sim)), .file = -1},
    };
    keyframe_cause cause = CAUSE_START;
    if (report->resumed) {
        cause = report->upgraded || report->other_revision ? CAUSE_UPGRADE : CAUSE_RESTART;
        memcpy(log->recovered.name, report->trace, sizeof report->trace);
        log->recovered.tick = world_tick(sim);
    }
    for (size_t i = 0; report->unrecorded && i < report->unrecorded->held.count; i++) {
        event_backlog_add(&log->front.events, &report->unrecorded->held.items[i].event, POSITION_NOWHERE);
    }
    capture_checkpoint(log, sim, cause);
    work_both_lanes(log);
    learn_how_checkpoint_went(log);
    if (log->next.failed) {
        (void)refuse(why, FAILURE_SYSTEM, NULL, "%s", log->next.why.message);
        journal_abandon(log);
        return NULL;
    }
    journal_release_events(log, NULL, NULL); // they are no news
    log->threads = threads;
    return log;
}

bool journal_finish(journal *log, world *sim, journal_time now, failure *why) {
    log->threads = (journal_threads){0};
    journal_event event;
    do {
        work_both_lanes(log);
        while (journal_poll(log, sim, now, &event)) {
        }
    } while (log->front.tickets.count || log->shared.stage != CHECKPOINT_IDLE);

    if (!log->shared.accepting || log->front.records != log->front.records_at_trace) {
        work_both_lanes(log);
        capture_checkpoint(log, sim, log->shared.accepting ? CAUSE_CHECKPOINT : CAUSE_GAP);
        work_both_lanes(log);
    } else {
        log->next.failed = false;
    }
    bool saved = !log->next.failed || refuse(why, FAILURE_SYSTEM, NULL, "%s", log->next.why.message);
    if (log->shared.accepting) {
        // The world is safe without it, so a failure here changes nothing.
        record_mark(&log->front.record, RECORD_CLOSED, log->lineage);
        const disk *store = log->store;
        (void)(store->append(store->context, log->trace.file, log->front.record.data, TRACE_MARK_BYTES,
                             NULL) &&
               store->sync(store->context, log->trace.file, NULL));
    }
    journal_abandon(log);
    return saved;
}

void journal_abandon(journal *log) {
    int files[] = {log->trace.file, log->next.file};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (files[i] >= 0) {
            log->store->close(log->store->context, files[i]);
        }
    }
    journal_free_tickets(log);
    event_backlog_free(&log->front.events);
    world_capture_destroy(log->next.capture);
    world_settings_free(&log->next.settings);
    writer_free(&log->front.record);
    writer_free(&log->shared.queue);
    writer_free(&log->trace.batch);
    memory_free(log);
}
