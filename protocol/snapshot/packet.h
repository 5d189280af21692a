// The frame of a snapshot packet, around the entity states that state_code.h writes. packet.c draws it.
#pragma once

#include "protocol/snapshot/state_code.h"
#include "protocol/snapshot/store.h"

enum {
    SNAPSHOT_PARTS_MAX = 32,
    BASELINE_AGE_MAX = 24, // snapshots
    DEF_TABLE_SIZE = 64,
    DEF_BYTES_MAX = 255,
    // In a packet's first byte, above the part.
    PACKET_LAST = 1 << 5,
    PACKET_COMPLETE = 1 << 6,
    RECORD_END_BITS = 4,
    RECORD_HEAD_BITS_MAX = 80,
};

typedef struct {
    uint64_t number, tick;
    chunk_coord centre;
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
} entity_record_type;

// Deltas whose handles follow each other and whose baselines are equally old share one head.
typedef struct {
    entity_record_type type;
    uint32_t handle; // of the first record
    uint32_t age;    // of the baselines of deltas
    uint32_t more;   // deltas after the first
} record_head;

// What a head is written relative to. Zero at the start of each packet.
typedef struct {
    uint32_t next_handle, usual_age;
} record_cursor;

// A lone delta of an odd age does not change the usual one.
static inline void pass_record_head(record_cursor *cursor, const record_head *head) {
    cursor->next_handle = head->handle + head->more + 1;
    if (head->type == RECORD_DELTA && (head->more || !cursor->usual_age)) {
        cursor->usual_age = head->age;
    }
}

static inline void put_record_head(bit_writer *writer, record_cursor *cursor, const record_head *head) {
    bool usual = head->type == RECORD_DELTA && head->age == cursor->usual_age;
    put_bits(writer, usual ? 1 : (uint64_t)head->type << 1, usual ? 1 : RECORD_END_BITS);
    put_golomb(writer, head->handle - cursor->next_handle, 1);
    if (head->type == RECORD_DELTA) {
        if (!usual) {
            put_golomb(writer, head->age - 1, 2);
        }
        put_golomb(writer, head->more, 0);
    }
    pass_record_head(cursor, head);
}

static inline void put_record_end(bit_writer *writer) {
    put_bits(writer, 0, RECORD_END_BITS);
}

// Gives RECORD_END when it fails.
record_head take_record_head(bit_reader *reader, record_cursor *cursor);

// How a RECORD_ENTER begins. A client keeps a table of definitions, so that alike entities share one.
typedef struct {
    far_id id;
    uint32_t def_index; // DEF_TABLE_SIZE when it is not to be kept
    uint8_t def_bytes;  // 0 when the table already holds it
    uint8_t def[DEF_BYTES_MAX + BITS_SLACK_BYTES];
} introduction;

// Fills `def` and `def_bytes`.
void introduction_define(introduction *intro, const char *kind, const body_def *body);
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
