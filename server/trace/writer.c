// Frames records, and compresses keyframes a section at a time.
#include "server/trace/writer.h"

#include "common/base/ensure.h"
#include "server/sim/game.h"
#include "server/trace/frames.h"

#include <zstd.h>

enum {
    COMPRESSION_LEVEL = 1, // states are mostly float bits, on which higher levels gain little
};

size_t record_begin(byte_writer *out, record_type type) {
    size_t start = out->size;
    write_u8(out, (uint8_t)type);
    (void)writer_begin_sized(out);
    return start;
}

void record_end(byte_writer *out, size_t start) {
    size_t payload_start = start + 2;
    ENSURE(out->size - payload_start <= TRACE_RECORD_MAX_BYTES);
    writer_end_sized(out, payload_start);
    write_u32(out, trace_checksum(out->data + start, out->size - start));
}

static void end_with_commands(byte_writer *out, size_t start, const command *commands, size_t count) {
    ENSURE(commands_weight(commands, count) <= TRACE_COMMANDS_MAX);
    for (size_t i = 0; i < count; i++) {
        write_command(out, &commands[i]);
    }
    record_end(out, start);
}

static void record_u64(byte_writer *out, record_type type, uint64_t value) {
    size_t start = record_begin(out, type);
    write_u64(out, value);
    record_end(out, start);
}

static void record_varint(byte_writer *out, record_type type, uint64_t value) {
    size_t start = record_begin(out, type);
    write_varint(out, value);
    record_end(out, start);
}

// A clock that is set to nonsense must not make the trace unreadable.
static uint64_t storable_time(int64_t unix_ms) {
    return unix_ms < 0 || (uint64_t)unix_ms > TRACE_UNIX_MS_MAX ? 0 : (uint64_t)unix_ms;
}

void record_tick(byte_writer *out, const command *commands, size_t count) {
    end_with_commands(out, record_begin(out, RECORD_TICK), commands, count);
}

void record_hash(byte_writer *out, uint64_t hash) {
    record_u64(out, RECORD_HASH, hash);
}

void record_propose(byte_writer *out, uint64_t change, const command *commands, size_t count) {
    size_t start = record_begin(out, RECORD_PROPOSE);
    write_varint(out, change);
    end_with_commands(out, start, commands, count);
}

void record_apply(byte_writer *out, uint64_t change, uint64_t hash, const command *commands, size_t count) {
    size_t start = record_begin(out, RECORD_APPLY);
    write_varint(out, change);
    write_u64(out, hash);
    end_with_commands(out, start, commands, count);
}

void record_withdraw(byte_writer *out, uint64_t change) {
    record_varint(out, RECORD_WITHDRAW, change);
}

void record_clock(byte_writer *out, int64_t unix_ms) {
    record_varint(out, RECORD_CLOCK, storable_time(unix_ms));
}

void record_barrier(byte_writer *out, record_type type, uint64_t lineage) {
    record_u64(out, type, lineage);
}

bool trace_hand_over(byte_writer *out, size_t least_bytes, trace_sink sink, failure *why) {
    size_t size = out->size;
    if (size < least_bytes) {
        return true;
    }
    out->size = 0;
    return sink.write(sink.context, out->data, size, why);
}

bool trace_close(byte_writer *out, bool whole, uint64_t lineage, trace_sink sink, failure *why) {
    record_barrier(out, RECORD_CLOSED, lineage);
    whole = whole && trace_hand_over(out, 0, sink, why);
    writer_free(out);
    return whole;
}

bool trace_copy(const disk *store, int file, uint64_t from, uint64_t to, trace_sink sink, failure *why) {
    uint8_t *piece = memory_alloc(to - from < TRACE_PIECE_BYTES ? (size_t)(to - from) : TRACE_PIECE_BYTES);
    bool copied = true;
    for (uint64_t offset = from; copied && offset < to; offset += TRACE_PIECE_BYTES) {
        size_t wanted = to - offset < TRACE_PIECE_BYTES ? (size_t)(to - offset) : TRACE_PIECE_BYTES;
        size_t got = 0;
        copied = store->read(store->context, file, offset, piece, wanted, &got, why) &&
                 (got == wanted || refuse(why, FAILURE_SYSTEM, NULL, "something has shortened a trace in %s",
                                          store->prefix)) &&
                 sink.write(sink.context, piece, got, why);
    }
    memory_free(piece);
    return copied;
}

trace_header trace_header_of(const world *sim) {
    return (trace_header){
        .revision = SIMULATION_REVISION,
        .tick = world_tick(sim),
        .hash = world_hash(sim),
        .entities = world_entity_count(sim),
        .last_event = world_last_event_id(sim),
        .numbering = *world_event_ids(sim),
    };
}

static void record_header(byte_writer *out, const trace_header *header, const world_settings *settings) {
    size_t start = record_begin(out, RECORD_HEADER);
    write_u32(out, header->revision);
    write_u8(out, (uint8_t)header->cause);
    write_u64(out, header->lineage);
    write_u64(out, header->hash);
    write_varint(out, header->sequence);
    write_varint(out, header->previous_records);
    write_varint(out, header->tick);
    write_varint(out, header->entities);
    write_varint(out, storable_time(header->unix_ms));
    write_varint(out, header->last_event);
    write_event_ids(out, &header->numbering);
    write_world_settings(out, settings);
    record_end(out, start);
}

typedef struct {
    trace_sink sink;
    ZSTD_CCtx *compressor;
    byte_writer out;
    uint64_t sections;
    keyframe_tally tally;
    failure *why;
} keyframe_writer;

static bool record_section(void *context, const save_section *section) {
    keyframe_writer *writer = context;
    byte_writer *out = &writer->out;
    size_t start = record_begin(out, RECORD_SECTION);
    write_u32(out, section->tag);
    write_varint(out, section->version);
    for (size_t axis = 0; axis < 3; axis++) {
        write_signed_varint(out, section->slab[axis]);
    }
    write_varint(out, section->size);
    uint8_t *body = writer_extend(out, 1 + section->size);
    // With no more room than the plain bytes take, compression fails exactly when it would not pay.
    size_t packed = ZSTD_compressCCtx(writer->compressor, body + 1, section->size, section->data,
                                      section->size, COMPRESSION_LEVEL);
    out->size -= section->size;
    if (ZSTD_isError(packed) || !keyframe_tally_add(&writer->tally, section->size, packed)) {
        ENSURE(keyframe_tally_add(&writer->tally, section->size, section->size));
        body[0] = SECTION_STORED;
        write_bytes(out, section->data, section->size);
    } else {
        body[0] = SECTION_ZSTD;
        out->size += packed;
    }
    record_end(out, start);
    writer->sections++;
    return trace_hand_over(out, TRACE_PIECE_BYTES, writer->sink, writer->why);
}

bool trace_write_keyframe(trace_sink sink, const trace_header *header, const world_settings *settings,
                          world_capture *capture, failure *why) {
    keyframe_writer writer = {.sink = sink, .compressor = ZSTD_createCCtx(), .why = why};
    if (!writer.compressor) {
        return refuse(why, FAILURE_SYSTEM, NULL, "out of memory for a compressor");
    }
    write_bytes(&writer.out, TRACE_SIGNATURE, TRACE_SIGNATURE_BYTES);
    write_u32(&writer.out, TRACE_FORMAT_VERSION);
    record_header(&writer.out, header, settings);
    bool written = world_capture_write(capture, record_section, &writer);
    if (written) {
        record_varint(&writer.out, RECORD_KEYFRAME_END, writer.sections);
        written = trace_hand_over(&writer.out, 0, sink, why);
    }
    (void)ZSTD_freeCCtx(writer.compressor);
    writer_free(&writer.out);
    return written;
}

bool trace_write_world(trace_sink sink, const trace_header *header, const world *sim, failure *why) {
    world_capture *capture = world_capture_create();
    world_capture_take(capture, sim);
    bool written = trace_write_keyframe(sink, header, world_get_settings(sim), capture, why);
    world_capture_destroy(capture);
    return written;
}
