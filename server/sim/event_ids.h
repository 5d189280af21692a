// The ids of a game's events. They count up with the game's reports, and jump ahead when a server takes up a
// history that may have been cut short, so that no id is used twice. They are no part of the state's hash.
#pragma once

#include "common/base/bytes.h"

enum {
    EVENT_JUMPS_MAX = 32 // that are remembered
};

// So that a double holds every id.
#define EVENT_ID_MAX (((uint64_t)1 << 53) - 1)

// `from` is the last id before it, and the next event has the id after `to`. The ids between the two belong
// to other histories, if to any.
typedef struct {
    uint64_t from, to;
} event_jump;

// Zero counts from 1.
typedef struct {
    uint64_t offset; // from a report's number to its id, since the last jump
    // The history was made offline, and may part from one that was served after the event `fork`. It stays so
    // until a server takes it up, and jumps.
    bool forked;
    uint64_t fork;
    uint32_t jump_count;
    event_jump jumps[EVENT_JUMPS_MAX]; // oldest first
} event_ids;

// Ends the fork, and gives the events since then new ids. Returns what it added to them.
// They go on from the microseconds since 1970. No history publishes a million events a second for long, so
// that is ahead of every other history of this world, also of one that nothing here knows of.
uint64_t event_ids_jump(event_ids *ids, int64_t unix_ms);
// The first jump that ends after `id`, or NULL.
const event_jump *event_ids_next_jump(const event_ids *ids, uint64_t id);
// The jump that passed over `id`, or NULL.
const event_jump *event_ids_jump_over(const event_ids *ids, uint64_t id);

void write_event_ids(byte_writer *writer, const event_ids *ids);
// Jumps that are out of order fail `reader`.
event_ids read_event_ids(byte_reader *reader);
