// How a character or a vehicle stands, as far as others need it for drawing. It travels with the motion.
#pragma once

#include "common/move/mover.h"
#include "protocol/snapshot/bits.h"

// Packets hold these numbers.
enum {
    STANCE_NONE = 0,
    STANCE_AIRBORNE = 1,
    STANCE_GROUNDED = 2, // a vehicle is this plus its number of wheels
    STANCE_UNKNOWN =
        STANCE_GROUNDED + VEHICLE_WHEELS_MAX + 1, // this form and those above are for later movers
    STANCE_STEERING_STEPS = 31,
    // A wheel is 0 in the air, or else 1 to this from full droop to full compression.
    STANCE_COMPRESSION_MASK = 7,
    STANCE_SKIDDING = 8,
};

// Zero is a plain body.
typedef struct {
    uint8_t form;
    int8_t steering;
    uint8_t wheel_pairs[VEHICLE_WHEELS_MAX / 2];
} entity_stance;

static inline bool stance_equal(const entity_stance *a, const entity_stance *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

static inline unsigned stance_wheel_count(const entity_stance *stance) {
    return stance->form > STANCE_GROUNDED && stance->form < STANCE_UNKNOWN
               ? (unsigned)stance->form - STANCE_GROUNDED
               : 0;
}

static inline unsigned stance_wheel(const entity_stance *stance, unsigned wheel) {
    return (unsigned)stance->wheel_pairs[wheel / 2] >> (wheel % 2 * 4) & 15;
}

// From 0 at full droop to 1.
float wheel_compression(const vehicle_def *def, const wheel_state *wheel);
entity_stance stance_of(const mover_def *def, const mover_state *state);

// Not for STANCE_NONE or STANCE_UNKNOWN.
void put_stance(bit_writer *writer, const entity_stance *stance);
entity_stance take_stance(bit_reader *reader);

// A bit that says whether it follows.
static inline void put_stance_if(bit_writer *writer, bool follows, const entity_stance *stance) {
    put_bits(writer, follows, 1);
    if (follows) {
        put_stance(writer, stance);
    }
}
