// Makes, writes and reads stances.
#include "protocol/snapshot/stance.h"

#define SKID_SPEED 2.0f // m/s

enum {
    FORM_BITS = 4,
    STEERING_BITS = 6,
    WHEEL_BITS = 4,
    UNKNOWN_LENGTH_ORDER = 3,
    UNKNOWN_BITS_MAX = 255,
};

_Static_assert(STANCE_UNKNOWN == 11, "packets hold this number, so more wheels need a form with a length");

static void set_wheel(entity_stance *stance, unsigned wheel, unsigned code) {
    stance->wheel_pairs[wheel / 2] |= (uint8_t)(code << (wheel % 2 * WHEEL_BITS));
}

float wheel_compression(const vehicle_def *def, const wheel_state *wheel) {
    return float_clamp(1 - wheel->suspension_length / def->suspension_travel, 0, 1);
}

static bool wheel_skids(const wheel_state *wheel) {
    return wheel->contact && float_abs(wheel->slip) > SKID_SPEED;
}

entity_stance stance_of(const mover_def *def, const mover_state *state) {
    if (def->type == MOVER_CHARACTER) {
        return (entity_stance){.form = state->character.grounded ? STANCE_GROUNDED : STANCE_AIRBORNE};
    }
    const vehicle_state *car = &state->vehicle;
    if (def->type != MOVER_VEHICLE || car->wheel_count == 0) {
        return (entity_stance){0};
    }
    entity_stance stance = {.form = (uint8_t)(STANCE_GROUNDED + car->wheel_count),
                            .steering = (int8_t)float_floor(car->steering * STANCE_STEERING_STEPS + 0.5f)};
    for (unsigned i = 0; i < car->wheel_count; i++) {
        const wheel_state *wheel = &car->wheels[i];
        float level = wheel_compression(&def->vehicle, wheel) * (STANCE_COMPRESSION_MASK - 1) + 1.5f;
        set_wheel(&stance, i,
                  wheel->contact ? (unsigned)level | (wheel_skids(wheel) ? STANCE_SKIDDING : 0) : 0);
    }
    return stance;
}

void put_stance(bit_writer *writer, const entity_stance *stance) {
    put_bits(writer, stance->form, FORM_BITS);
    if (stance_wheel_count(stance)) {
        put_bits(writer, zigzag(stance->steering), STEERING_BITS);
    }
    for (unsigned i = 0; i < stance_wheel_count(stance); i++) {
        put_bits(writer, stance_wheel(stance, i), WHEEL_BITS);
    }
}

entity_stance take_stance(bit_reader *reader) {
    entity_stance stance = {.form = (uint8_t)take_bits(reader, FORM_BITS)};
    if (stance.form == STANCE_NONE) {
        reader->failed = true;
        return stance;
    }
    if (stance.form >= STANCE_UNKNOWN) {
        (void)skip_bits(reader, (unsigned)take_golomb(reader, UNKNOWN_LENGTH_ORDER, UNKNOWN_BITS_MAX));
        return (entity_stance){.form = STANCE_UNKNOWN};
    }
    if (stance_wheel_count(&stance)) {
        stance.steering = (int8_t)unzigzag(take_bits(reader, STEERING_BITS));
        reader->failed |= stance.steering < -STANCE_STEERING_STEPS;
    }
    for (unsigned i = 0; i < stance_wheel_count(&stance); i++) {
        set_wheel(&stance, i, (unsigned)take_bits(reader, WHEEL_BITS));
    }
    return stance;
}
