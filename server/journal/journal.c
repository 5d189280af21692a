// The journal records a live world into a data directory, and the tick never waits for the disk.
//
// The work is done in three lanes, which a server runs on three threads and a test runs in any order. The
// tick (this file and journal_tickets.c) codes records and puts them in a queue. The records lane appends
// that queue to the newest trace and syncs it. The keyframe lane compresses and writes captures of the world,
// and drops old traces. Those two are in journal_files.c. Each lane has a struct of its own, and all else is
// under one lock, which is never held across a call to the disk.
//
// Records form one stream, whichever file they go to, and a position is a count of its bytes. Two positions
// say how things stand: `queued` is the end of what the tick has made, and `durable` is the end of what has
// been synced. Whatever must wait for the disk notes its position, and goes on when `durable` reaches it.
//
// A checkpoint starts a new trace, so that recovery has little to replay. The tick captures the world and
// cuts the stream at `queued`. The keyframe lane writes the capture to a file with no trace's name, while
// records still go to the old trace. The records lane then copies those after the cut into the new file,
// syncs it and renames it. A crash at any moment therefore leaves a newest trace that holds everything
// durable.
//
// A ticket is a change, a save or a sync that somebody waits for. A change is recorded as a proposal, and is
// applied to the world only when that record is durable. Recovery applies any proposal that was left open, so
// one sync is usually enough to answer it. journal_tickets.c says when a second is needed.
//
// When the disk fails, or falls a whole buffer behind, the stream breaks off and play goes on unrecorded.
// Changes are refused meanwhile. The tick keeps trying a checkpoint, and the first that succeeds starts the
// stream again, with a header that tells of the gap.
//
// The journal promises these things:
//
// - Every ticket gets exactly one answer. What was answered as safe survives a power cut, and a change that
//   was refused never appears later, unless the refusal said that it was in doubt.
// - While the disk keeps up, a crash loses at most `sync_interval_ms` of play, and only from the end.
// - Nobody hears of a game's event until it is durable.
// - A trace has its name only when its keyframe is whole, and is never written again after a failed sync.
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

void journal_lock(journal_writer *journal) {
    if (journal->threads.lock) {
        journal->threads.lock(journal->threads.context);
    }
}

void journal_unlock(journal_writer *journal) {
    if (journal->threads.unlock) {
        journal->threads.unlock(journal->threads.context);
    }
}

void journal_wake(journal_writer *journal, journal_lane lane) {
    if (journal->threads.wake) {
        journal->threads.wake(journal->threads.context, lane);
    }
}

journal_shared journal_look(journal_writer *journal) {
    journal_lock(journal);
    journal_shared copy = journal->shared;
    journal_unlock(journal);
    return copy;
}

uint64_t journal_enqueue(journal_writer *journal, const world *sim, queue_priority priority) {
    journal_front *front = &journal->front;
    journal_shared *shared = &journal->shared;
    uint64_t position = POSITION_NOWHERE;
    bool wake = false;
    journal_lock(journal);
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
    journal_unlock(journal);
    front->record.size = 0;
    front->played |= priority != QUEUE_IDLE;
    if (wake) {
        journal_wake(journal, LANE_RECORDS);
    }
    return position;
}

// Readers take ticks to come at the tick rate, so a note is needed only when they have not.
void journal_note_clock(journal_writer *journal, const world *sim) {
    journal_front *front = &journal->front;
    int64_t elapsed_ms = front->now.unix_ms - front->noted_unix_ms;
    int64_t expected_ms =
        (int64_t)((world_tick(sim) - front->noted_tick) * 1000 / world_get_settings(sim)->tick_rate);
    if (elapsed_ms >= CLOCK_NOTE_MS || llabs(elapsed_ms - expected_ms) > CLOCK_DRIFT_MS) {
        front->noted_tick = world_tick(sim);
        front->noted_unix_ms = front->now.unix_ms;
        record_clock(&front->record, front->now.unix_ms);
        (void)journal_enqueue(journal, sim, QUEUE_IDLE);
    }
}

// Each event is held until it is durable, since only then may anyone hear of it.
static uint64_t queue_event(journal_writer *journal, const world *sim, const game_event *event) {
    record_event(&journal->front.record, event);
    return journal_enqueue(journal, sim, QUEUE_URGENT);
}

// Events that are queued need no limit here, because the queue has one.
void journal_note_events(journal_writer *journal, const world *sim) {
    size_t count = 0;
    const game_output *outputs = world_game_outputs(sim, &count);
    for (size_t i = 0; i < count; i++) {
        if (outputs[i].type != GAME_OUTPUT_REPORT) {
            continue;
        }
        const game_event event = {world_tick(sim), outputs[i]};
        uint64_t position = queue_event(journal, sim, &event);
        if (position != POSITION_NOWHERE || !event_backlog_is_full(&journal->front.events)) {
            event_backlog_add(&journal->front.events, &event, position);
        }
    }
}

// Where the stream begins anew, records the events that it has lost or never had.
static void repeat_events(journal_writer *journal, const world *sim) {
    uint64_t durable = journal_look(journal).durable;
    for (size_t i = 0; i < journal->front.events.held.count; i++) {
        held_event *held = &journal->front.events.held.items[i];
        if (held->position > durable) {
            held->position = queue_event(journal, sim, &held->event);
        }
    }
}

void journal_release_events(journal_writer *journal, event_listener *listener, void *context) {
    event_backlog *backlog = &journal->front.events;
    uint64_t durable = backlog->held.count ? journal_look(journal).durable : 0;
    uint64_t last_id = 0;
    for (size_t i = 0; i < backlog->held.count && backlog->held.items[i].position <= durable; i++) {
        const game_event *event = &backlog->held.items[i].event;
        if (listener) {
            listener(context, event->tick, &event->report);
        }
        last_id = event->report.number;
    }
    event_backlog_drop_up_to(backlog, last_id);
}

// What is queued is still written, so the trace ends on a whole tick.
static void break_off_when_full(journal_writer *journal) {
    journal_shared *shared = &journal->shared;
    journal_lock(journal);
    bool full = shared->accepting && shared->queue.size > journal->settings.buffer_bytes;
    if (full) {
        shared->accepting = false;
        shared->urgent = true;
        shared->failures++;
        (void)refuse(&shared->error, FAILURE_SYSTEM, NULL,
                     "the disk is too slow: %zu bytes are waiting for %s", shared->queue.size,
                     journal->store->prefix);
    }
    journal_unlock(journal);
    if (full) {
        journal_wake(journal, LANE_RECORDS);
    }
}

void journal_begin_tick(journal_writer *journal, const world *sim, journal_time now, command *commands,
                        size_t count) {
    journal_front *front = &journal->front;
    front->now = now;
    world_assign_ids(sim, commands, count);
    break_off_when_full(journal);
    journal_note_clock(journal, sim);
    front->tick_is_idle =
        count == 0 && world_awake_count(sim) == 0 && !game_def_is_set(&world_get_settings(sim)->game);
    if (!front->tick_is_idle) {
        record_tick(&front->record, commands, count);
        (void)journal_enqueue(journal, sim, QUEUE_PLAY);
    }
}

void journal_end_tick(journal_writer *journal, const world *sim, uint64_t step_ns) {
    journal_front *front = &journal->front;
    front->work_ns += step_ns;
    record_hash(&front->record, world_hash(sim));
    (void)journal_enqueue(journal, sim, front->tick_is_idle ? QUEUE_IDLE : QUEUE_PLAY);
    journal_note_events(journal, sim);
}

static void capture_checkpoint(journal_writer *journal, const world *sim, keyframe_cause cause) {
    journal_front *front = &journal->front;
    journal_shared *shared = &journal->shared;
    pending_keyframe *next = &journal->next;
    world_capture_take(next->capture, sim);
    next->failed = false;
    next->header = trace_header_of(sim);
    next->header.cause = cause;
    next->header.lineage = journal->lineage;
    next->header.unix_ms = front->now.unix_ms;
    next->header.previous_records = cause == CAUSE_CHECKPOINT ? front->records - front->records_at_trace : 0;

    journal_lock(journal);
    next->header.sequence = shared->sequence + 1;
    shared->cut = shared->queued;
    shared->queued_tick = world_tick(sim);
    shared->unix_ms = front->now.unix_ms;
    // The disk may have failed during the capture.
    shared->spoiled = cause == CAUSE_CHECKPOINT && !shared->accepting;
    if (cause != CAUSE_CHECKPOINT) {
        shared->accepting = shared->holding = true;
    }
    journal_unlock(journal);

    front->records_at_cut = front->records;
    front->work_ns = 0;
    front->played = front->outcome_lost = false;
    front->checkpoint_ns = front->now.monotonic_ns;
    front->noted_tick = world_tick(sim);
    front->noted_unix_ms = front->now.unix_ms;
    journal_advance_saves(journal, TICKET_SAVE_WANTED, NULL);
    // Queued before the keyframe can be installed, so that the new trace is never without them.
    journal_repeat_proposals(journal, sim);
    if (cause != CAUSE_CHECKPOINT) {
        repeat_events(journal, sim);
    }

    journal_lock(journal);
    shared->stage = CHECKPOINT_CAPTURED;
    journal_unlock(journal);
    journal_wake(journal, LANE_KEYFRAME);
}

static void learn_how_checkpoint_went(journal_writer *journal) {
    journal_front *front = &journal->front;
    bool failed = journal->next.failed;
    journal_advance_saves(journal, TICKET_SAVE_RUNNING, failed ? &journal->next.why : NULL);
    if (failed) {
        uint32_t doublings =
            front->failed_attempts < RETRY_DOUBLINGS ? front->failed_attempts : RETRY_DOUBLINGS;
        front->next_attempt_ns =
            front->now.monotonic_ns + ((uint64_t)RETRY_FIRST_MS * NS_PER_MS << doublings);
        front->failed_attempts++;
    } else {
        front->records_at_trace = front->records_at_cut;
        front->next_attempt_ns = 0;
        front->failed_attempts = 0;
    }
    journal_lock(journal);
    journal->shared.stage = CHECKPOINT_IDLE;
    journal->shared.retry_ns = failed ? front->next_attempt_ns : JOURNAL_NEVER;
    journal_unlock(journal);
    if (failed) {
        journal_wake(journal, LANE_RECORDS);
    }
}

static bool checkpoint_is_due(const journal_writer *journal, const journal_shared *seen) {
    const journal_front *front = &journal->front;
    if (journal_has_ticket(journal, TICKET_SAVE_WANTED, TICKET_SAVE_WANTED)) {
        return true;
    }
    if (front->failed_attempts || !seen->accepting) {
        return front->now.monotonic_ns >= front->next_attempt_ns;
    }
    // Only whole traces can be dropped, so one must stay small beside the limit on them all.
    uint64_t bytes = seen->queued - seen->cut;
    uint64_t seconds = (front->now.monotonic_ns - front->checkpoint_ns) / NS_PER_MS / 1000;
    return front->work_ns / NS_PER_MS >= journal->settings.checkpoint_work_ms ||
           (front->played && seconds >= journal->settings.checkpoint_seconds) ||
           bytes >= TRACE_RECORDS_MAX_BYTES ||
           (bytes >= TRACE_RECORDS_MIN_BYTES && bytes >= journal->settings.keep_bytes / 4);
}

static void checkpoint_when_due(journal_writer *journal, const world *sim) {
    journal_shared seen = journal_look(journal);
    if (seen.stage != CHECKPOINT_IDLE) {
        return;
    }
    if (!checkpoint_is_due(journal, &seen)) {
        world_capture_prepare(journal->next.capture, sim);
    } else if (seen.accepting) {
        capture_checkpoint(journal, sim, CAUSE_CHECKPOINT);
    } else if (seen.durable == seen.queued && !journal_has_ticket(journal, TICKET_PROPOSED, TICKET_SYNC)) {
        // Positions start to move again here, so nothing may still be waiting for an old one.
        capture_checkpoint(journal, sim, CAUSE_GAP);
    }
}

// Traces grow old without any checkpoint.
static void tidy_when_due(journal_writer *journal) {
    journal_front *front = &journal->front;
    if (journal->settings.keep_seconds && front->now.monotonic_ns >= front->tidy_ns) {
        front->tidy_ns = front->now.monotonic_ns + (uint64_t)TIDY_MS * NS_PER_MS;
        journal_lock(journal);
        journal->shared.tidy_wanted = true;
        journal->shared.unix_ms = front->now.unix_ms;
        journal_unlock(journal);
        journal_wake(journal, LANE_KEYFRAME);
    }
}

bool journal_poll(journal_writer *journal, world *sim, journal_time now, journal_event *event) {
    journal->front.now = now;
    if (journal_look(journal).stage == CHECKPOINT_OVER) {
        learn_how_checkpoint_went(journal);
    }
    if (journal_next_event(journal, sim, event)) {
        return true;
    }
    checkpoint_when_due(journal, sim);
    tidy_when_due(journal);
    return false;
}

journal_health journal_get_health(journal_writer *journal, uint64_t monotonic_ns) {
    journal_shared seen = journal_look(journal);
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

static void work_both_lanes(journal_writer *journal) {
    journal_work_keyframe(journal);
    (void)journal_work_records(journal, journal->front.now.monotonic_ns, true);
    journal_work_keyframe(journal);
}

// After a kill, the end of the trace that recovery read may be only in memory. The next builds on it, so a
// power cut must not be able to change it.
static bool sync_recovered_trace(const disk *store, const char *name, failure *why) {
    int file = -1;
    if (!store->open(store->context, name, false, &file, why)) {
        return false;
    }
    bool synced = store->sync(store->context, file, why);
    store->close(store->context, file);
    return synced;
}

journal_writer *journal_start(const disk *store, const world *sim, const recovery_report *report,
                              const journal_settings *settings, journal_threads threads, journal_time now,
                              failure *why) {
    failure unsynced;
    if (report->resumed && !sync_recovered_trace(store, report->trace, &unsynced)) {
        (void)refuse(why, FAILURE_SYSTEM, NULL, "%s", unsynced.message);
        return NULL;
    }
    journal_writer *journal = memory_alloc(sizeof *journal);
    *journal = (journal_writer){
        .store = store,
        .settings = *settings,
        .lineage = report->lineage,
        .front.now = now,
        .shared = {.play_queued_ns = JOURNAL_NEVER,
                   .play_in_flight_ns = JOURNAL_NEVER,
                   .retry_ns = JOURNAL_NEVER,
                   .next_look_ns = JOURNAL_NEVER,
                   .sequence = report->sequence},
        .trace = {.file = -1, .sync_due_ns = JOURNAL_NEVER},
        .next = {world_capture_create(), world_settings_copy(world_get_settings(sim)), .file = -1},
    };
    keyframe_cause cause = CAUSE_START;
    if (report->resumed) {
        cause = report->upgraded || report->other_revision ? CAUSE_UPGRADE : CAUSE_RESTART;
    }
    for (size_t i = 0; report->unrecorded && i < report->unrecorded->held.count; i++) {
        event_backlog_add(&journal->front.events, &report->unrecorded->held.items[i].event, POSITION_NOWHERE);
    }
    capture_checkpoint(journal, sim, cause);
    journal->next.header.previous_records = report->changes_left_out;
    work_both_lanes(journal);
    learn_how_checkpoint_went(journal);
    if (journal->next.failed) {
        (void)refuse(why, FAILURE_SYSTEM, NULL, "%s", journal->next.why.message);
        journal_abandon(journal);
        return NULL;
    }
    journal_release_events(journal, NULL, NULL); // they are no news
    journal->threads = threads;
    return journal;
}

bool journal_finish(journal_writer *journal, world *sim, journal_time now, failure *why) {
    journal->threads = (journal_threads){0};
    journal_event event;
    do {
        work_both_lanes(journal);
        while (journal_poll(journal, sim, now, &event)) {
        }
    } while (journal->front.tickets.count || journal->shared.stage != CHECKPOINT_IDLE);

    if (!journal->shared.accepting || journal->front.records != journal->front.records_at_trace) {
        work_both_lanes(journal);
        capture_checkpoint(journal, sim, journal->shared.accepting ? CAUSE_CHECKPOINT : CAUSE_GAP);
        work_both_lanes(journal);
    } else {
        journal->next.failed = false;
    }
    bool saved = !journal->next.failed || refuse(why, FAILURE_SYSTEM, NULL, "%s", journal->next.why.message);
    if (journal->shared.accepting) {
        // The world is safe without it, so a failure here changes nothing.
        record_barrier(&journal->front.record, RECORD_CLOSED, journal->lineage);
        const disk *store = journal->store;
        (void)(store->append(store->context, journal->trace.file, journal->front.record.data,
                             TRACE_BARRIER_BYTES, NULL) &&
               store->sync(store->context, journal->trace.file, NULL));
    }
    journal_abandon(journal);
    return saved;
}

void journal_abandon(journal_writer *journal) {
    int files[] = {journal->trace.file, journal->next.file};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (files[i] >= 0) {
            journal->store->close(journal->store->context, files[i]);
        }
    }
    journal_free_tickets(journal);
    event_backlog_free(&journal->front.events);
    world_capture_destroy(journal->next.capture);
    world_settings_free(&journal->next.settings);
    writer_free(&journal->front.record);
    writer_free(&journal->shared.queue);
    writer_free(&journal->trace.batch);
    memory_free(journal);
}
