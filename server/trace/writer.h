// Turns keyframes and records into the bytes of a trace.
#pragma once

#include "server/trace/disk.h"
#include "server/trace/format.h"

typedef struct {
    bool (*write)(void *context, const void *data, size_t size, failure *why);
    void *context;
} trace_sink;

enum {
    TRACE_PIECE_BYTES = 1 << 20 // how much is worth gathering for one write
};

// Empties `out` into the sink, once it holds `least_bytes`.
bool trace_hand_over(byte_writer *out, size_t least_bytes, trace_sink sink, failure *why);
// Frees `out`. If the trace is `whole`, first hands over what it holds and a closing barrier.
bool trace_close(byte_writer *out, bool whole, uint64_t lineage, trace_sink sink, failure *why);
// Gives the sink a range of an open file's bytes.
bool trace_copy(const disk *store, int file, uint64_t from, uint64_t to, trace_sink sink, failure *why);

// The header of a trace that stands alone and begins with `sim`.
trace_header trace_header_of(const world *sim);

// Writes everything up to the first record.
bool trace_write_keyframe(trace_sink sink, const trace_header *header, const world_settings *settings,
                          world_capture *capture, failure *why);
// The same, straight from a world.
bool trace_write_world(trace_sink sink, const trace_header *header, const world *sim, failure *why);

// Each of these appends one record to a growing writer. A change is numbered from 1, and 0 applies
// commands that were never proposed.
void record_tick(byte_writer *out, const command *commands, size_t count);
void record_hash(byte_writer *out, uint64_t hash);
void record_propose(byte_writer *out, uint64_t change, const command *commands, size_t count);
void record_apply(byte_writer *out, uint64_t change, uint64_t hash, const command *commands, size_t count);
void record_withdraw(byte_writer *out, uint64_t change);
void record_clock(byte_writer *out, int64_t unix_ms);
// `type` is RECORD_SYNCED or RECORD_CLOSED.
void record_barrier(byte_writer *out, record_type type, uint64_t lineage);

// What is written to `out` between these two is the payload.
size_t record_begin(byte_writer *out, record_type type);
void record_end(byte_writer *out, size_t start);
