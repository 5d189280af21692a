// What the journal's three lanes keep, and what they share. Only journal*.c include this, and journal.c has
// the overview.
#pragma once

#include "server/journal/journal_drive.h"

// The position of a record that could not be queued.
#define POSITION_NOWHERE UINT64_MAX

enum {
    NS_PER_MS = 1000000
};

// The stage says which lane owns the checkpoint.
typedef enum {
    CHECKPOINT_IDLE,     // the tick
    CHECKPOINT_CAPTURED, // the keyframe lane
    CHECKPOINT_WRITTEN,  // the records lane
    CHECKPOINT_OVER,     // the tick, which has yet to learn how it went
} checkpoint_stage;

typedef struct {
    world_capture *capture;
    world_settings settings;
    trace_header header;
    int file; // -1 when there is none
    uint64_t size;
    bool failed;
    failure why;
} pending_keyframe;

// Guarded by the lock.
typedef struct {
    byte_writer queue;
    uint64_t queued, durable; // positions
    uint64_t queued_tick, durable_tick;
    uint64_t queue_since_ns;    // when the oldest record in the queue was made
    uint64_t play_queued_ns;    // the same for records that are not idle ticks; JOURNAL_NEVER for none
    uint64_t play_in_flight_ns; // and for those that the records lane has taken
    bool urgent;                // somebody waits for what is queued
    // When the records lane will look again by itself, or JOURNAL_NEVER. In steady play the tick then has no
    // need to wake it, which could cost the tick its processor.
    uint64_t next_look_ns;

    bool accepting;     // false once the stream has broken off
    bool tail_may_last; // when it last did, records that are not durable could not be cut off
    bool holding;       // the queue waits for a keyframe, since the current trace cannot be continued
    uint64_t retry_ns;  // when the tick is to be woken for another checkpoint

    checkpoint_stage stage;
    uint64_t cut;
    bool spoiled; // the stream failed under the checkpoint
    bool tidy_wanted;
    int64_t unix_ms;

    uint64_t sequence, checkpoint_tick;
    int64_t history_unix_ms;
    uint64_t checkpoints, failures, written_bytes;
    failure error;
} journal_shared;

// The records lane's own.
typedef struct {
    int file; // -1 when there is none
    uint64_t size, durable_size;
    uint64_t written;    // a position
    uint64_t cut_offset; // where the cut falls in the file
    uint64_t sync_due_ns;
    byte_writer batch;
} journal_file;

typedef enum {
    TICKET_PROPOSED,
    TICKET_APPLIED,
    TICKET_REJECTED,
    TICKET_SYNC,
    TICKET_SAVE_WANTED,
    TICKET_SAVE_RUNNING,
    TICKET_SAVED, // or not, if it has a refusal
} ticket_state;

typedef struct {
    uint64_t name;
    ticket_state state;
    uint64_t awaits; // the position that must be durable for it to move on
    uint64_t change;
    command_list commands;  // as proposed, with no ids filled in
    u64_array promised_ids; // as the proposal has them on disk
    size_t count, culprit;
    failure *refusal;
} journal_ticket;

// The tick's own.
typedef struct {
    ARRAY(journal_ticket) tickets; // oldest first
    size_t proposed_weight;        // of the tickets' commands
    uint64_t changes;
    bool outcome_lost; // of some change, until the next keyframe
    command_list lent; // to the last event
    byte_writer record;
    bool tick_is_idle;
    event_backlog events; // each with the position after its note

    uint64_t records; // in the stream
    uint64_t records_at_trace, records_at_cut;
    uint64_t work_ns, checkpoint_ns, tidy_ns;
    bool played;              // since the last cut
    uint64_t next_attempt_ns; // after a failed checkpoint; 0 otherwise
    uint32_t failed_attempts;
    uint64_t noted_tick;
    int64_t noted_unix_ms;
    journal_time now;
} journal_front;

struct journal_writer {
    const disk *store;
    journal_settings settings;
    journal_threads threads;
    uint64_t lineage;
    journal_front front;
    journal_shared shared;
    journal_file trace;
    pending_keyframe next;
};

void journal_lock(journal_writer *journal);
void journal_unlock(journal_writer *journal);
void journal_wake(journal_writer *journal, journal_lane lane);
// A copy, whose queue must not be read.
journal_shared journal_look(journal_writer *journal);

typedef enum {
    QUEUE_IDLE, // losing it loses nothing but a count of ticks
    QUEUE_PLAY,
    QUEUE_URGENT,
} queue_priority;

// Moves front.record, which holds one record, to the queue. Returns the position after it.
uint64_t journal_enqueue(journal_writer *journal, const world *sim, queue_priority priority);
void journal_note_clock(journal_writer *journal, const world *sim);
// Records the game's events from the step or change that has just been recorded.
void journal_note_events(journal_writer *journal, const world *sim);

// journal_tickets.c
bool journal_next_event(journal_writer *journal, world *sim, journal_event *event);
void journal_repeat_proposals(journal_writer *journal, const world *sim);
bool journal_has_ticket(const journal_writer *journal, ticket_state first, ticket_state last);
// Moves the saves that are in one state to the next. `refusal` may be NULL.
void journal_advance_saves(journal_writer *journal, ticket_state from, const failure *refusal);
void journal_free_tickets(journal_writer *journal);
