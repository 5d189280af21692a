// Writes and reads entity states as bits.
//
//   exact:  chunk, 3 x 24 bits of offset, unturned?, [4 floats]
//   whole:  chunk, 3 offsets, flight, velocity, spin, unturned?, [largest, 3 components]
//   delta:  1, three nudges of the position                        all else is as predicted
//           0 1, position, rotation                                each a triple of residuals
//           0 0 1, velocity, spin, position, rotation
//           0 0 0, flight, largest, velocity, spin, position, rotation
#include "protocol/snapshot/state_code.h"

enum {
    LEVEL_MAX = 30,
    QUOTIENT_MAX = 15,
    RESIDUAL_MAX = 1 << 27,
};

// `spread` is the plain bits in the Rice code of a place: 1 where the guess is often well off.
typedef struct {
    unsigned level, spread;
} level_guess;

// A triple shares one level. At level 0 all three are 0; otherwise each has a Rice code with
// level - 1 plain bits. The level itself is written as its place in a list that starts from a guess.
static unsigned place_of_level(unsigned level, unsigned guess) {
    if (level > 2 * guess) {
        return level;
    }
    return level > guess ? 2 * (level - guess) - 1 : 2 * (guess - level);
}

static unsigned level_at_place(unsigned place, unsigned guess) {
    if (place > 2 * guess) {
        return place;
    }
    return place & 1 ? guess + (place + 1) / 2 : guess - place / 2;
}

static inline unsigned put_triple(bit_writer *writer, const int64_t values[3], level_guess guess) {
    const uint64_t coded[3] = {zigzag(values[0]), zigzag(values[1]), zigzag(values[2])};
    uint64_t sum = coded[0] + coded[1] + coded[2];
    unsigned level = sum ? 1 + bit_length(sum / 6) : 0;
    put_rice(writer, place_of_level(level, guess.level), guess.spread);
    for (int axis = 0; level && axis < 3; axis++) {
        put_rice(writer, coded[axis], level - 1);
    }
    return level;
}

static unsigned take_triple(bit_reader *reader, int64_t values[3], level_guess guess) {
    unsigned level = level_at_place((unsigned)take_rice(reader, guess.spread, 2 * LEVEL_MAX), guess.level);
    if (level > LEVEL_MAX) {
        reader->failed = true;
        level = 0;
    }
    FOR_AXES (axis) {
        values[axis] = level ? unzigzag(take_rice(reader, level - 1, QUOTIENT_MAX)) : 0;
    }
    return level;
}

static int32_t checked(bit_reader *reader, int64_t value, int32_t most) {
    reader->failed |= value < -most || value > most;
    return reader->failed ? 0 : (int32_t)value;
}

static void put_chunk(bit_writer *writer, chunk_coord centre, chunk_coord chunk) {
    FOR_AXES (axis) {
        put_golomb(writer, zigzag(chunk.along[axis] - centre.along[axis]), 1);
    }
}

static chunk_coord take_chunk(bit_reader *reader, chunk_coord centre) {
    chunk_coord chunk = centre;
    FOR_AXES (axis) {
        chunk.along[axis] += unzigzag(take_golomb(reader, 1, 4 * (uint64_t)CHUNK_LIMIT));
    }
    reader->failed |= !chunk_is_in_range(chunk);
    return chunk;
}

void put_exact_pose(bit_writer *writer, chunk_coord centre, const body_state *state) {
    put_chunk(writer, centre, chunk_of_position(&state->position));
    FOR_AXES (axis) {
        put_bits(writer, (uint32_t)position_lattice(&state->position, axis), CHUNK_LATTICE_BITS);
    }
    far_quat q = state->rotation;
    const uint32_t parts[4] = {float_bits(q.x), float_bits(q.y), float_bits(q.z), float_bits(q.w)};
    bool unturned = (parts[0] | parts[1] | parts[2]) == 0 && parts[3] == float_bits(1);
    put_bits(writer, unturned, 1);
    for (int part = 0; !unturned && part < 4; part++) {
        put_bits(writer, parts[part], 32);
    }
}

void take_exact_pose(bit_reader *reader, chunk_coord centre, body_state *state) {
    *state = (body_state){.rotation = QUAT_IDENTITY};
    chunk_to_array(take_chunk(reader, centre), state->position.chunk);
    FOR_AXES (axis) {
        state->position.local[axis] = (float)take_bits(reader, CHUNK_LATTICE_BITS) * LATTICE_METRES;
    }
    if (!take_bits(reader, 1)) {
        float parts[4];
        for (int part = 0; part < 4; part++) {
            parts[part] = float_from_bits((uint32_t)take_bits(reader, 32));
        }
        state->rotation = (far_quat){parts[0], parts[1], parts[2], parts[3]};
    }
    reader->failed |= !position_is_valid(&state->position) ||
                      !float_within(quat_dot(state->rotation, state->rotation), 0.5f, 2);
}

// Velocity and spin are written in multiples of these.
static int64_t velocity_multiples(const quantised_motion *motion, int64_t steps) {
    return motion->flight == FLIGHT_JOSTLED ? divide_rounded(steps, JOSTLED_VELOCITY_STEPS) : steps;
}

static int64_t spin_multiples(const quantised_motion *motion, int64_t steps) {
    return motion->flight == FLIGHT_JOSTLED ? divide_rounded(steps, JOSTLED_SPIN_STEPS) : steps;
}

static void set_rates(bit_reader *reader, const int64_t velocity[3], const int64_t spin[3],
                      quantised_motion *motion) {
    bool jostled = motion->flight == FLIGHT_JOSTLED;
    FOR_AXES (axis) {
        motion->velocity[axis] =
            checked(reader, velocity[axis] * (jostled ? JOSTLED_VELOCITY_STEPS : 1), VELOCITY_STEPS_MAX);
        motion->spin[axis] =
            (int16_t)checked(reader, spin[axis] * (jostled ? JOSTLED_SPIN_STEPS : 1), SPIN_STEPS_MAX);
    }
}

enum {
    STANCE_FOLLOWS = 3 // in place of a flight mode, so that plain bodies pay nothing for stances
};

static uint8_t take_flight(bit_reader *reader) {
    return (uint8_t)checked(reader, (int64_t)take_bits(reader, 2), FLIGHT_FALLING);
}

static level_guess guess_whole_velocity(const quantised_motion *motion) {
    return (level_guess){motion->flight == FLIGHT_JOSTLED ? 2 : 11, 1};
}

void put_whole_motion(bit_writer *writer, const snapshot_parameters *parameters, chunk_coord centre,
                      chunk_coord chunk, const quantised_motion *motion) {
    int64_t velocity[3];
    int64_t spin[3];
    put_chunk(writer, centre, chunk);
    FOR_AXES (axis) {
        put_bits(writer, low_bits(motion->position[axis], offset_bits(parameters)), offset_bits(parameters));
        velocity[axis] = velocity_multiples(motion, motion->velocity[axis]);
        spin[axis] = spin_multiples(motion, motion->spin[axis]);
    }
    if (motion->stance.form != STANCE_NONE) {
        put_bits(writer, STANCE_FOLLOWS, 2);
        put_stance(writer, &motion->stance);
    }
    put_bits(writer, motion->flight, 2);
    (void)put_triple(writer, velocity, guess_whole_velocity(motion));
    (void)put_triple(writer, spin, (level_guess){0, 0});
    bool unturned =
        motion->largest == 3 && (motion->rotation[0] | motion->rotation[1] | motion->rotation[2]) == 0;
    put_bits(writer, unturned, 1);
    if (!unturned) {
        put_bits(writer, motion->largest, 2);
        FOR_AXES (axis) {
            put_bits(writer, zigzag(motion->rotation[axis]), parameters->rotation_bits);
        }
    }
}

void take_whole_motion(bit_reader *reader, const snapshot_parameters *parameters, chunk_coord centre,
                       chunk_coord *chunk, quantised_motion *motion) {
    int64_t velocity[3];
    int64_t spin[3];
    *motion = (quantised_motion){.largest = 3};
    *chunk = take_chunk(reader, centre);
    FOR_AXES (axis) {
        motion->position[axis] = ((uint64_t)chunk->along[axis] << offset_bits(parameters)) +
                                 take_bits(reader, offset_bits(parameters));
    }
    motion->flight = (uint8_t)take_bits(reader, 2);
    if (motion->flight == STANCE_FOLLOWS) {
        motion->stance = take_stance(reader);
        motion->flight = take_flight(reader);
    }
    (void)take_triple(reader, velocity, guess_whole_velocity(motion));
    (void)take_triple(reader, spin, (level_guess){0, 0});
    set_rates(reader, velocity, spin, motion);
    if (!take_bits(reader, 1)) {
        motion->largest = (uint8_t)take_bits(reader, 2);
        FOR_AXES (axis) {
            int64_t part = unzigzag(take_bits(reader, parameters->rotation_bits));
            motion->rotation[axis] = (int16_t)checked(reader, part, rotation_steps_max(parameters));
        }
    }
}

// What is left of each part once its prediction is taken away.
typedef struct {
    int64_t velocity[3], spin[3], position[3], rotation[3];
} residuals;

// How much of a delta is not as predicted. Packets hold these numbers, in unary.
typedef enum {
    DELTA_NUDGE,
    DELTA_POSE,
    DELTA_RATES,
    DELTA_FORM
} delta_extent;

// The guesses were fitted to a settling pile and to colliding drifters.
static unsigned less_by(unsigned level, unsigned amount) {
    return level > amount ? level - amount : 0;
}

static level_guess guess_velocity(const quantised_motion *now) {
    return now->flight == FLIGHT_JOSTLED ? (level_guess){1, 0} : (level_guess){8, 1};
}

static level_guess guess_spin(unsigned velocity_level) {
    return (level_guess){less_by(velocity_level, 2), 0};
}

static level_guess guess_position(const quantised_motion *now, unsigned velocity_level) {
    if (!velocity_level) {
        return (level_guess){1, 1};
    }
    return (level_guess){now->flight == FLIGHT_JOSTLED ? velocity_level + 6 : less_by(velocity_level, 2), 1};
}

static level_guess guess_rotation(unsigned position_level) {
    return (level_guess){less_by(position_level, 1), 0};
}

static int32_t kept_component(const int32_t rotation[4], unsigned largest, int axis) {
    int32_t part = rotation[axis + ((unsigned)axis >= largest)];
    return rotation[largest] < 0 ? -part : part;
}

// A body in steady flight. Without spin, and with the missing component clearly the largest, the
// rotation predicts itself.
static inline bool coasts_unturned(const snapshot_parameters *parameters, const quantised_motion *base) {
    int32_t clear = rotation_steps_max(parameters) * 2 / 3;
    const int16_t *spin = base->spin;
    const int16_t *kept = base->rotation;
    return base->flight == FLIGHT_COASTING && (spin[0] | spin[1] | spin[2]) == 0 &&
           ((kept[0] | kept[1] | kept[2]) == 0 ||
            (__builtin_abs(kept[0]) < clear && __builtin_abs(kept[1]) < clear &&
             __builtin_abs(kept[2]) < clear));
}

static inline void put_nudges(bit_writer *writer, const int64_t nudges[3]) {
    uint64_t code = 1; // DELTA_NUDGE
    unsigned count = 1;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        unsigned moves = nudges[axis] != 0;
        code |= (moves | (unsigned)(nudges[axis] < 0) << 1) << count;
        count += 1 + moves;
    }
    put_bits(writer, code, count);
}

// The commonest delta, without the work that the others need. False, with nothing written, for those.
static inline bool put_coasting(bit_writer *writer, const snapshot_parameters *parameters,
                                const quantised_motion *base, uint32_t ticks, const quantised_motion *now) {
    if (!quantised_motion_equal_but_for_position(base, now) || !coasts_unturned(parameters, base)) {
        return false;
    }
    int64_t left[3];
    bool nudged = true;
    bool in_range = true;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        uint64_t residual = now->position[axis] - predict_coasting(parameters, base, ticks, axis);
        left[axis] = (int64_t)residual;
        nudged &= residual + 1 <= 2;
        in_range &= residual + RESIDUAL_MAX <= 2 * (uint64_t)RESIDUAL_MAX;
    }
    if (nudged) {
        put_nudges(writer, left);
    } else if (in_range) {
        put_unary(writer, DELTA_POSE);
        unsigned level = put_triple(writer, left, guess_position(now, 0));
        (void)put_triple(writer, (const int64_t[3]){0}, guess_rotation(level));
    }
    return in_range;
}

// Without branches: nudges are as good as random.
static inline void take_nudges(bit_reader *reader, int64_t nudges[3]) {
    uint64_t word = peek_bits(reader);
    unsigned used = 0;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        uint64_t moves = word >> used & 1;
        nudges[axis] = (int64_t)moves - 2 * (int64_t)(word >> (used + 1) & moves);
        used += 1 + (unsigned)moves;
    }
    (void)skip_bits(reader, used);
}

static void put_residuals(bit_writer *writer, delta_extent extent, const residuals *left,
                          const quantised_motion *now) {
    bit_writer out = *writer; // a copy that the compiler can keep in registers
    if (extent == DELTA_FORM) {
        put_bits(&out, (unsigned)now->flight << 3 | (unsigned)now->largest << 5, 7);
    } else {
        put_unary(&out, extent);
    }
    unsigned velocity_level = 0;
    if (extent >= DELTA_RATES) {
        velocity_level = put_triple(&out, left->velocity, guess_velocity(now));
        (void)put_triple(&out, left->spin, guess_spin(velocity_level));
    }
    unsigned level = put_triple(&out, left->position, guess_position(now, velocity_level));
    (void)put_triple(&out, left->rotation, guess_rotation(level));
    *writer = out;
}

// Apart, so that coasting does not pay for its registers.
static __attribute__((noinline)) bool put_any_delta(bit_writer *writer, const snapshot_parameters *parameters,
                                                    const quantised_motion *base, uint32_t ticks,
                                                    const quantised_motion *now) {
    int32_t rotation[4];
    bool same_form = predict_rotation(parameters, base, now, ticks, rotation) == now->largest &&
                     base->flight == now->flight;
    bool same_rates = true;
    bool nudged = true;
    residuals left;
    FOR_AXES (axis) {
        int64_t velocity = velocity_multiples(now, now->velocity[axis]) -
                           velocity_multiples(now, predict_velocity(parameters, base, now, ticks, axis));
        int64_t position =
            (int64_t)(now->position[axis] - predict_position(parameters, base, now, ticks, axis));
        if (position < -RESIDUAL_MAX || position > RESIDUAL_MAX || velocity < -RESIDUAL_MAX ||
            velocity > RESIDUAL_MAX) {
            return false;
        }
        left.velocity[axis] = velocity;
        left.position[axis] = position;
        left.spin[axis] = spin_multiples(now, now->spin[axis]) - spin_multiples(now, base->spin[axis]);
        left.rotation[axis] = now->rotation[axis] - kept_component(rotation, now->largest, axis);
        same_rates &= (velocity | left.spin[axis]) == 0;
        nudged &= left.rotation[axis] == 0 && position >= -1 && position <= 1;
    }
    delta_extent extent = !same_form    ? DELTA_FORM
                          : !same_rates ? DELTA_RATES
                          : nudged      ? DELTA_NUDGE
                                        : DELTA_POSE;
    if (extent == DELTA_NUDGE) {
        put_nudges(writer, left.position);
    } else {
        put_residuals(writer, extent, &left, now);
    }
    return true;
}

bool put_motion_delta(bit_writer *writer, const snapshot_parameters *parameters, const quantised_motion *base,
                      uint32_t ticks, const quantised_motion *now) {
    if ((base->stance.form == STANCE_NONE) != (now->stance.form == STANCE_NONE) ||
        !(put_coasting(writer, parameters, base, ticks, now) ||
          put_any_delta(writer, parameters, base, ticks, now))) {
        return false;
    }
    if (base->stance.form != STANCE_NONE) {
        put_stance_if(writer, !stance_equal(&base->stance, &now->stance), &now->stance);
    }
    return true;
}

static __attribute__((noinline)) void take_any_delta(bit_reader *reader,
                                                     const snapshot_parameters *parameters,
                                                     const quantised_motion *base, uint32_t ticks,
                                                     quantised_motion *now) {
    delta_extent extent = DELTA_NUDGE;
    while (extent < DELTA_FORM && !take_bits(reader, 1)) {
        extent++;
    }
    residuals left = {0};
    *now = (quantised_motion){.flight = base->flight, .stance = base->stance};
    if (extent == DELTA_FORM) {
        now->flight = take_flight(reader);
        now->largest = (uint8_t)take_bits(reader, 2);
    }
    unsigned velocity_level = 0;
    if (extent >= DELTA_RATES) {
        velocity_level = take_triple(reader, left.velocity, guess_velocity(now));
        (void)take_triple(reader, left.spin, guess_spin(velocity_level));
    }
    if (extent == DELTA_NUDGE) {
        take_nudges(reader, left.position);
    } else {
        unsigned level = take_triple(reader, left.position, guess_position(now, velocity_level));
        (void)take_triple(reader, left.rotation, guess_rotation(level));
    }

    FOR_AXES (axis) {
        left.velocity[axis] += velocity_multiples(now, predict_velocity(parameters, base, now, ticks, axis));
        left.spin[axis] += spin_multiples(now, base->spin[axis]);
    }
    set_rates(reader, left.velocity, left.spin, now);
    int32_t rotation[4];
    unsigned largest = predict_rotation(parameters, base, now, ticks, rotation);
    now->largest = extent == DELTA_FORM ? now->largest : (uint8_t)largest;
    FOR_AXES (axis) {
        now->position[axis] =
            predict_position(parameters, base, now, ticks, axis) + (uint64_t)left.position[axis];
        int64_t part = kept_component(rotation, now->largest, axis) + left.rotation[axis];
        now->rotation[axis] = (int16_t)checked(reader, part, rotation_steps_max(parameters));
    }
}

// False, with nothing read, unless the delta changes only the position.
static inline bool take_coasting(bit_reader *reader, const snapshot_parameters *parameters,
                                 const quantised_motion *base, uint32_t ticks, quantised_motion *now) {
    uint64_t extent_bits = peek_bits(reader) & 3;
    if (!extent_bits || !coasts_unturned(parameters, base)) {
        return false;
    }
    int64_t left[3];
    if (extent_bits & 1) {
        (void)skip_bits(reader, DELTA_NUDGE + 1);
        take_nudges(reader, left);
    } else {
        bit_reader trial = *reader;
        int64_t turn[3];
        (void)skip_bits(&trial, DELTA_POSE + 1);
        if (take_triple(&trial, turn, guess_rotation(take_triple(&trial, left, guess_position(base, 0))))) {
            return false;
        }
        *reader = trial;
    }
    *now = *base;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        now->position[axis] = predict_coasting(parameters, base, ticks, axis) + (uint64_t)left[axis];
    }
    return true;
}

void take_motion_delta(bit_reader *reader, const snapshot_parameters *parameters,
                       const quantised_motion *base, uint32_t ticks, quantised_motion *now) {
    if (!take_coasting(reader, parameters, base, ticks, now)) {
        take_any_delta(reader, parameters, base, ticks, now);
    }
    if (base->stance.form != STANCE_NONE && take_bits(reader, 1)) {
        now->stance = take_stance(reader);
    }
}
