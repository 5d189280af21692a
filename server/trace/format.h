// The layout of a trace. docs/format.md specifies it.
//
//   signature, version | HEADER | SECTION ... | KEYFRAME_END | records ...
//   each record:  u8 type | varint size | payload | u32 checksum
#pragma once

#include "server/sim/event_ids.h"
#include "server/sim/save/save.h"

#define TRACE_SIGNATURE "\211FARFLD\n"

enum {
    TRACE_FORMAT_VERSION = 2,
    TRACE_SIGNATURE_BYTES = 8,
    TRACE_PREAMBLE_BYTES = TRACE_SIGNATURE_BYTES + 4,
    TRACE_CHECKSUM_BYTES = 4,
    TRACE_BARRIER_BYTES = 2 + 8 + TRACE_CHECKSUM_BYTES,
    TRACE_COMMANDS_MAX = 1 << 17,  // in one record, by commands_weight
    TRACE_COMMAND_MAX_BYTES = 768, // more than any takes for each unit of its weight
    TRACE_RECORD_MAX_BYTES = TRACE_COMMANDS_MAX * TRACE_COMMAND_MAX_BYTES,
    TRACE_OPEN_PROPOSALS_MAX = 4096,
    TRACE_OPEN_COMMANDS_MAX = 1 << 18, // the weight of all open proposals together
    TRACE_NAME_BYTES = 32,
};

_Static_assert((int)TRACE_RECORD_MAX_BYTES > SAVE_SECTION_MAX_BYTES + 1024, "a record must hold any section");

// Far beyond any real run, and low enough that sums of ticks and times cannot overflow.
#define TRACE_TICK_MAX ((uint64_t)1 << 52)
#define TRACE_UNIX_MS_MAX ((uint64_t)1 << 47)

// Files hold the numbers of these three enums.
typedef enum {
    RECORD_HEADER = 1,
    RECORD_SECTION = 2,
    RECORD_KEYFRAME_END = 3,
    RECORD_TICK = 4,
    RECORD_HASH = 5,
    RECORD_PROPOSE = 6,
    RECORD_APPLY = 7,
    RECORD_WITHDRAW = 8,
    RECORD_CLOCK = 9,
    // The two barriers. Each vouches that all before it was written whole, which is how a reader tells
    // damage from a torn tail.
    RECORD_SYNCED = 10,
    RECORD_CLOSED = 11,
    RECORD_FIRST_NOTE = 128, // from here up, a reader passes over the types that it does not know
    RECORD_EVENT = RECORD_FIRST_NOTE,
    RECORD_REPAIRED = 129, // the trace was copied offline, and may lack an end that was served
} record_type;

typedef enum {
    SECTION_STORED = 0,
    SECTION_ZSTD = 1
} section_coding;

// How a keyframe relates to the trace before it.
typedef enum {
    CAUSE_START = 0,      // there is none
    CAUSE_CHECKPOINT = 1, // it is the state after `previous_records` of that trace's records
    CAUSE_RESTART = 2,    // it is the state that recovery made of that trace
    CAUSE_UPGRADE = 3,    // the same, under other settings or another simulation revision
    CAUSE_GAP = 4,        // play went on unrecorded, while the disk could not take it
    CAUSE_REPAIR = 5,     // it was salvaged from a trace that began as a checkpoint
} keyframe_cause;

// Whether the trace before goes on past the point where this one takes over.
static inline bool keyframe_overlaps(keyframe_cause cause) {
    return cause == CAUSE_CHECKPOINT || cause == CAUSE_REPAIR;
}

typedef struct {
    uint32_t format; // the version of the file that it was read from
    uint32_t revision;
    keyframe_cause cause;
    // Random for each data directory, and 0 elsewhere. Barriers hold it, so no player can forge one in
    // the bytes of an input.
    uint64_t lineage;
    uint64_t sequence;             // its number within a data directory, from 1
    uint64_t previous_records;     // for a restart or an upgrade, how many open changes recovery left out
    uint64_t tick, hash, entities; // of the keyframe
    int64_t unix_ms;               // 0 when it was not recorded live
    uint64_t last_event;           // the id of the last one before the keyframe
    event_ids numbering;
} trace_header;

uint32_t trace_checksum(const uint8_t *data, size_t size);
// "start", "checkpoint", "restart", "upgrade", "gap" or "repair".
const char *keyframe_cause_name(keyframe_cause cause);
// "0000000007.trace".
void trace_name(uint64_t sequence, char name[TRACE_NAME_BYTES]);
// 0 for a name that trace_name does not make.
uint64_t trace_sequence_of(const char *name);
