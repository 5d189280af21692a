// Checks, writes and reads body definitions and states.
#include "common/dynamics/body_def.h"

#include "common/base/random.h"

#define TYPE_OF(type)                                                                                        \
    _Generic((type)0, float : PROPERTY_FLOAT, uint32_t : PROPERTY_UNSIGNED, bool : PROPERTY_BOOL)
#define AS_DATA(type, name, NAME, bit, flag, usual, low, high, help)                                         \
    {#name, TYPE_OF(type), offsetof(body_def, name), 1u << (bit), flag, (float)(low), (float)(high)},
#define AS_DEFAULT(type, name, NAME, bit, flag, usual, ...) .name = (type)(usual),
#define AS_FLAG(type, name, NAME, bit, flag, ...) | (flag)

const body_property body_properties[BODY_PROPERTY_COUNT] = {BODY_PROPERTIES(AS_DATA)};
static const body_def defaults = {BODY_PROPERTIES(AS_DEFAULT)};

enum {
    KNOWN_FLAGS = BODY_FLAG_CHARACTER | BODY_FLAG_PASSES_CHARACTERS BODY_PROPERTIES(AS_FLAG)
};

// Unrolled, so that the compiler folds the table into the code: these loops run for each spawn and each save.
#define FOR_PROPERTIES(row)                                                                                  \
    _Pragma("GCC unroll 32") for (const body_property *(row) = body_properties;                              \
                                  (row) < body_properties + BODY_PROPERTY_COUNT; (row)++)

body_def body_def_default(void) {
    body_def def = defaults;
    def.form = shape_sphere(0.5f);
    return def;
}

uint32_t body_property_get(const body_property *property, const body_def *def) {
    const void *member = (const char *)def + property->offset;
    if (property->type == PROPERTY_BOOL) {
        return *(const bool *)member;
    }
    uint32_t word;
    memcpy(&word, member, sizeof word);
    return word;
}

void body_property_set(const body_property *property, body_def *def, uint32_t word) {
    void *member = (char *)def + property->offset;
    if (property->type == PROPERTY_BOOL) {
        *(bool *)member = word;
    } else {
        memcpy(member, &word, sizeof word);
    }
}

uint32_t body_def_flags(const body_def *def) {
    uint32_t flags = (def->character ? BODY_FLAG_CHARACTER : 0u) |
                     (def->passes_characters ? BODY_FLAG_PASSES_CHARACTERS : 0u);
    FOR_PROPERTIES(row) {
        if (row->flag && body_property_get(row, def) != body_property_get(row, &defaults)) {
            flags |= row->flag;
        }
    }
    return flags;
}

// The properties as they are stored and hashed: those without a flag, the flags, and then each number whose
// flag is set.
typedef struct {
    uint32_t words[BODY_PROPERTY_COUNT + 1];
    uint32_t count, flags_at;
} property_words;

static property_words words_of(const body_def *def) {
    property_words stored = {0};
    FOR_PROPERTIES(row) {
        if (!row->flag) {
            stored.words[stored.count++] = body_property_get(row, def);
        }
    }
    uint32_t flags = body_def_flags(def);
    stored.flags_at = stored.count;
    stored.words[stored.count++] = flags;
    FOR_PROPERTIES(row) {
        if (row->type != PROPERTY_BOOL && (flags & row->flag)) {
            stored.words[stored.count++] = body_property_get(row, def);
        }
    }
    return stored;
}

bool body_defs_equal(const body_def *a, const body_def *b) {
    const property_words first = words_of(a);
    const property_words second = words_of(b);
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a shape has no padding, and its bits count
    return memcmp(&a->form, &b->form, sizeof a->form) == 0 && a->motion == b->motion &&
           memcmp(&first, &second, sizeof first) == 0;
}

uint64_t body_def_digest(const body_def *def) {
    uint64_t digest = mix_in(shape_digest(&def->form), def->motion);
    const property_words stored = words_of(def);
    for (uint32_t i = 0; i < stored.count; i++) {
        digest = mix_in(digest, stored.words[i]);
    }
    return digest;
}

bool check_range(float value, float low, float high, const char *field, failure *why) {
    return float_within(value, low, high) ||
           refuse(why, FAILURE_INVALID, field, "%s must be from %g to %g, not %g", field, (double)low,
                  (double)high, (double)value);
}

bool check_length(far_vec3 value, float most, const char *unit, const char *field, failure *why) {
    return vec3_length(value) <= most ||
           refuse(why, FAILURE_INVALID, field, "%s must be finite and at most %g %s", field, (double)most,
                  unit);
}

bool body_def_check(const body_def *def, failure *why) {
    if (!shape_check(&def->form, why)) {
        return refuse_within(why, "shape");
    }
    if (def->motion != MOTION_DYNAMIC && def->motion != MOTION_STATIC && def->motion != MOTION_KINEMATIC) {
        return refuse(why, FAILURE_INVALID, "motion", "motion must be dynamic, static or kinematic");
    }
    if (def->motion == MOTION_DYNAMIC && shape_outer_radius(&def->form) > BODY_MAX_DYNAMIC_METRES) {
        return refuse(why, FAILURE_INVALID, "shape",
                      "a dynamic body may reach at most %g m from its centre, not %g m; a static or "
                      "kinematic one may be larger",
                      (double)BODY_MAX_DYNAMIC_METRES, (double)shape_outer_radius(&def->form));
    }
    FOR_PROPERTIES(row) {
        if (row->type == PROPERTY_FLOAT &&
            !check_range(float_from_bits(body_property_get(row, def)), row->low, row->high, row->name, why)) {
            return false;
        }
    }
    return true;
}

bool body_state_check(const body_state *state, failure *why) {
    if (!position_is_valid(&state->position)) {
        return refuse(why, FAILURE_INVALID, "position",
                      "position must be on the lattice and within 2^62 m of 0");
    }
    if (!float_within(quat_dot(state->rotation, state->rotation), 1e-12f, 1e12f)) {
        return refuse(why, FAILURE_INVALID, "rotation",
                      "rotation must be a quaternion x, y, z, w whose length is from 1e-6 to 1e6");
    }
    // A speed that was scaled down to the limit may round to just above it.
    return (vec3_length(state->velocity) <= BODY_MAX_SPEED * 1.00001f ||
            check_length(state->velocity, BODY_MAX_SPEED, "m/s", "velocity", why)) &&
           (vec3_length(state->angular_velocity) <= BODY_MAX_SPIN * 1.00001f ||
            check_length(state->angular_velocity, BODY_MAX_SPIN, "rad/s", "angular_velocity", why));
}

float body_def_mass(const body_def *def) {
    return def->density * shape_volume(&def->form);
}

void write_vec3(byte_writer *writer, far_vec3 v) {
    write_f32(writer, v.x);
    write_f32(writer, v.y);
    write_f32(writer, v.z);
}

far_vec3 read_vec3(byte_reader *reader) {
    far_vec3 v;
    v.x = read_f32(reader);
    v.y = read_f32(reader);
    v.z = read_f32(reader);
    return v;
}

void write_body_def(byte_writer *writer, const body_def *def) {
    write_shape(writer, &def->form);
    write_u8(writer, (uint8_t)def->motion);
    const property_words stored = words_of(def);
    for (uint32_t i = 0; i < stored.count; i++) {
        if (i == stored.flags_at) {
            write_varint(writer, stored.words[i]);
        } else {
            write_u32(writer, stored.words[i]);
        }
    }
}

body_def read_body_def(byte_reader *reader) {
    body_def def = defaults;
    def.form = read_shape(reader);
    def.motion = (body_motion)read_u8(reader);
    FOR_PROPERTIES(row) {
        if (!row->flag) {
            body_property_set(row, &def, read_u32(reader));
        }
    }
    uint64_t flags = read_known_varint(reader, KNOWN_FLAGS);
    def.character = flags & BODY_FLAG_CHARACTER;
    def.passes_characters = flags & BODY_FLAG_PASSES_CHARACTERS;
    FOR_PROPERTIES(row) {
        if (flags & row->flag) {
            body_property_set(row, &def,
                              row->type == PROPERTY_BOOL ? !body_property_get(row, &defaults)
                                                         : read_u32(reader));
        }
    }
    reader->failed = reader->failed || !body_def_check(&def, NULL);
    return def;
}

void write_body_state(byte_writer *writer, const body_state *state) {
    write_position(writer, &state->position);
    write_vec3(writer, vec3(state->rotation.x, state->rotation.y, state->rotation.z));
    write_f32(writer, state->rotation.w);
    write_vec3(writer, state->velocity);
    write_vec3(writer, state->angular_velocity);
}

body_state read_body_state(byte_reader *reader) {
    body_state state = {.position = read_position(reader)};
    far_vec3 imaginary = read_vec3(reader);
    state.rotation = (far_quat){imaginary.x, imaginary.y, imaginary.z, read_f32(reader)};
    state.velocity = read_vec3(reader);
    state.angular_velocity = read_vec3(reader);
    reader->failed = reader->failed || !body_state_check(&state, NULL);
    return state;
}
