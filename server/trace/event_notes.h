// A game's events as notes in a trace. A note comes after the tick or change that caused it. Replay has no
// need of it, but a reader of events then needs no replay, and so no module and no particular revision.
#pragma once

#include "server/sim/game.h"
#include "server/trace/format.h"

enum {
    EVENT_BACKLOG_MAX_BYTES = 32 << 20 // of the events that no trace has taken
};

typedef struct {
    uint64_t tick;
    game_output report;
} game_event;

// Appends one record.
void record_event(byte_writer *out, const game_event *event);
// False for a malformed note. The event's data is put in `text`.
bool read_event(byte_reader *payload, game_event *event, byte_writer *text);

typedef struct {
    game_event event;  // its data is a copy
    uint64_t position; // the holder's own
} held_event;

// Events that are not yet known to be on disk, oldest first. Zero is empty.
typedef struct {
    ARRAY(held_event) held;
    size_t bytes;
} event_backlog;

bool event_backlog_is_full(const event_backlog *backlog);
void event_backlog_add(event_backlog *backlog, const game_event *event, uint64_t position);
// When it is full, the older half makes room.
void event_backlog_add_newest(event_backlog *backlog, const game_event *event);
// The same for each of the last step or change.
void event_backlog_gather(event_backlog *backlog, const world *sim);
void event_backlog_drop_up_to(event_backlog *backlog, uint64_t id);
void event_backlog_free(event_backlog *backlog);
