// The frame of a snapshot packet, around the entity states that state_code.h writes.
//
//   bytes:  part and flags | snapshot number | tick | window centre | tagged sections, then 0
//   bits:   records in rising order of handle, each with a head | RECORD_END | zeros to a whole byte
#pragma once

#include "protocol/snapshot/state_code.h"
#include "protocol/snapshot/store.h"

enum {
    SNAPSHOT_PARTS_MAX = 32,
    BASELINE_AGE_MAX = 24, // snapshots
    DEF_SLOTS = 64,
    DEF_BYTES_MAX = 255,
    // In a packet's first byte, above the part.
    PACKET_LAST = 1 << 5,
    PACKET_COMPLETE = 1 << 6,
    RECORD_END_BITS = 5,
};

typedef struct {
    uint64_t number, tick;
    int64_t centre[3];
    uint8_t part, flags;
    bool has_parameters, has_own;
    snapshot_parameters parameters;
    snapshot_own own;
} packet_header;

void write_packet_header(byte_writer *writer, const packet_header *header);
// Leaves `parameters` and `own` alone unless the packet has them.
void read_packet_header(byte_reader *reader, packet_header *header);

// Packets hold these numbers.
typedef enum {
    RECORD_END = 0,
    RECORD_DELTA = 1,
    RECORD_STATE = 2,
    RECORD_ENTER = 3,
    RECORD_LEFT = 4,
    RECORD_DESTROYED = 5,
} record_type;

// What a record's head is written relative to. Zero at the start of each packet.
typedef struct {
    uint32_t next_handle;
    uint32_t age; // of the last delta's baseline
} record_cursor;

static inline void put_record_head(bit_writer *writer, record_cursor *cursor, record_type type,
                                   uint32_t handle, uint32_t age) {
    uint32_t gap = handle - cursor->next_handle;
    cursor->next_handle = handle + 1;
    if (type != RECORD_DELTA || age != cursor->age) {
        put_bits(writer, (uint64_t)type << 2, RECORD_END_BITS);
        put_golomb(writer, gap, 1);
        if (type == RECORD_DELTA) {
            put_golomb(writer, age - 1, 1);
            cursor->age = age;
        }
    } else if (gap) {
        put_bits(writer, 2, 2);
        put_golomb(writer, gap - 1, 2);
    } else {
        put_bits(writer, 1, 1);
    }
}

static inline void put_record_end(bit_writer *writer) {
    put_bits(writer, 0, RECORD_END_BITS);
}

// Leaves the record's handle in `next_handle` - 1 and, for a delta, its baseline's age in `age`.
record_type take_record_head(bit_reader *reader, record_cursor *cursor);

// How a RECORD_ENTER begins. A client keeps definitions in slots, so that alike entities share one.
typedef struct {
    far_id id;
    uint32_t def_slot; // DEF_SLOTS when it is not to be kept
    uint8_t def_bytes; // 0 when the slot already holds it
    uint8_t def[DEF_BYTES_MAX + BITS_SLACK_BYTES];
} introduction;

// Fills `def` and `def_bytes`.
void introduction_define(introduction *intro, const char *kind, const body_def *body);
bool introduction_read_def(const introduction *intro, snapshot_def *def);
void put_introduction(bit_writer *writer, const introduction *intro);
void take_introduction(bit_reader *reader, introduction *intro);

// How the state in a RECORD_ENTER or a RECORD_STATE begins. An exact pose or a whole motion follows.
static inline void put_state_head(bit_writer *writer, uint8_t teleports, bool at_rest) {
    put_golomb(writer, teleports, 0);
    put_bits(writer, at_rest, 1);
}

static inline void take_state_head(bit_reader *reader, uint8_t *teleports, bool *at_rest) {
    *teleports = (uint8_t)take_golomb(reader, 0, UINT8_MAX);
    *at_rest = take_bits(reader, 1);
}
