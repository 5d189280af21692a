// What goes inside netcode's payload packets. docs/protocol.md specifies it.
//
//   segment    1 | acknowledgements | timing, from the server | a piece of the reliable stream
//   farewell   2 | cause | text
//   inputs     3 | acknowledgements | the newest tick | count | inputs, oldest first
//   state      4 | acknowledgements | timing | a snapshot packet, or nothing
#pragma once

#include "common/move/input.h"
#include "protocol/netcode/netcode.h"

// Ticks on the wire stay below this, so that fractions of them fit 64 bits and a double.
#define TICK_LIMIT (UINT64_C(1) << 44)

enum {
    TICK_FRACTIONS = 256,
    INPUTS_PER_PACKET_MAX = 64,
    FAREWELL_TEXT_BYTES = 256,
    FAREWELL_COPIES = 6,
};

typedef enum {
    PAYLOAD_SEGMENT = 1,
    PAYLOAD_FAREWELL = 2,
    PAYLOAD_INPUTS = 3,
    PAYLOAD_STATE = 4,
} payload_type;

// Where the server's clock stands, and how the client's packets fare against it.
typedef struct {
    uint64_t tick;
    bool paused;
    // When the newest acknowledged packet arrived, in fractions of a tick after `tick` was due. An
    // input is in time when it arrives before its own tick is due.
    bool has_arrival;
    int32_t arrival;
    uint8_t missed; // ticks that ran without their input; wraps
} server_timing;

void write_timing(byte_writer *writer, const server_timing *timing);
server_timing read_timing(byte_reader *reader);

// For this many ticks, a tenth of a second, the server repeats the latest input in place of a missing one.
static inline uint32_t input_repeat_ticks(uint32_t tick_rate) {
    return (tick_rate + 9) / 10;
}

// Inputs for consecutive ticks.
typedef struct {
    uint64_t newest_tick;
    size_t count;
    player_input inputs[INPUTS_PER_PACKET_MAX]; // oldest first
} input_run;

// Leaves out as many of the oldest as a fixed writer has no room for.
void write_input_run(byte_writer *writer, const input_run *run);
void read_input_run(byte_reader *reader, input_run *run);

typedef enum {
    FAREWELL_OTHER_PROTOCOL = 1,
    FAREWELL_OTHER_GAME = 2,
    FAREWELL_KICKED = 3,
    FAREWELL_SHUTDOWN = 4,
    FAREWELL_REPLACED = 5,
    FAREWELL_TIMED_OUT = 6,
    FAREWELL_BROKEN_PROTOCOL = 7,
    FAREWELL_TURNED_AWAY = 8,
} farewell_cause;

// Why the server ends a connection. Every protocol version can read it.
typedef struct {
    uint8_t cause; // a farewell_cause, or one that a later release adds
    char text[FAREWELL_TEXT_BYTES];
} farewell;

// Text that is too long is cut between characters.
farewell farewell_of(farewell_cause cause, const char *text);
void write_farewell(byte_writer *writer, const farewell *goodbye);
farewell read_farewell(byte_reader *reader);
