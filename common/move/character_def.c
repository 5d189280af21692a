// A character's settings and state: defaults, checks and bytes.
#include "common/move/character.h"

#include "common/move/setting_table.h"

#include <stddef.h>

#define SETTING(name, usual, low, high)                                                                      \
    { #name, offsetof(character_def, name), usual, low, high }

static const float_setting settings[] = {
    SETTING(radius, 0.3f, 0.05f, 8),        SETTING(height, 1.8f, 0.1f, 32),
    SETTING(walk_speed, 4, 0, 300),         SETTING(run_speed, 7, 0, 300),
    SETTING(jump_speed, 5, 0, 300),         SETTING(acceleration, 60, 0, 1e6f),
    SETTING(air_acceleration, 12, 0, 1e6f), SETTING(step_height, 0.4f, 0, 8),
    SETTING(max_slope, 0.87f, 0, 1.5f),     SETTING(mass, 80, 0.01f, 1e6f),
    SETTING(push_force, 1000, 0, 1e9f),
};

const setting_table character_settings = {settings, COUNT_OF(settings)};

character_def character_def_default(void) {
    character_def def = {.collide_with_characters = true};
    settings_set_usual(character_settings, &def);
    return def;
}

bool character_def_check(const character_def *def, failure *why) {
    if (!settings_in_range(character_settings, def, why)) {
        return false;
    }
    return def->height >= 2 * def->radius ||
           refuse(why, FAILURE_INVALID, "height", "height must be at least twice the radius");
}

void character_shape_body(const character_def *def, body_def *body) {
    body->form = shape_capsule(def->radius, def->height / 2 - def->radius);
    body->motion = MOTION_KINEMATIC;
    body->character = true;
    body->passes_characters = !def->collide_with_characters;
}

void write_character_def(byte_writer *writer, const character_def *def) {
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        write_f32(writer, setting_value(&settings[i], def) + 0.0f);
    }
    write_varint(writer, def->collide_with_characters);
}

character_def read_character_def(byte_reader *reader) {
    character_def def = {0};
    read_settings(reader, character_settings, &def);
    def.collide_with_characters = read_known_varint(reader, 1);
    reader->failed = reader->failed || !character_def_check(&def, NULL);
    return def;
}

enum {
    STATE_GROUNDED = 1,
    STATE_ANCHORED = 2,
    STATE_KNOCKED = 4,
    STATE_FLAGS = 7
};

// This runs for every moving character's hash, so the floats go in one piece.
void write_character_state(byte_writer *writer, const character_state *state) {
    const float values[] = {state->velocity.x,      state->velocity.y,      state->velocity.z,
                            state->carried.x,       state->carried.y,       state->carried.z,
                            state->ground_normal.x, state->ground_normal.y, state->ground_normal.z,
                            state->ground_depth};
    bool anchored = state->anchored && state->ground;
    bool knocked = !vec3_is_zero(state->knocked);
    uint8_t *bytes = writer_extend(writer, sizeof values + 1);
    if (bytes) {
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            store_little_endian(&bytes[4 * i], float_bits(values[i] + 0.0f), 4);
        }
        bytes[sizeof values] = (uint8_t)((state->grounded ? STATE_GROUNDED : 0) |
                                         (anchored ? STATE_ANCHORED : 0) | (knocked ? STATE_KNOCKED : 0));
    }
    write_varint(writer, state->ground);
    if (anchored) {
        write_vec3(writer, vec3_add(state->anchor, vec3(0, 0, 0)));
    }
    if (knocked) {
        write_f32(writer, state->knocked.x + 0.0f);
        write_f32(writer, state->knocked.z + 0.0f);
    }
}

character_state read_character_state(byte_reader *reader) {
    character_state state = {.velocity = read_vec3(reader)};
    state.carried = read_vec3(reader);
    state.ground_normal = read_vec3(reader);
    state.ground_depth = read_f32(reader);
    uint64_t flags = read_known_varint(reader, STATE_FLAGS);
    state.grounded = flags & STATE_GROUNDED;
    state.ground = read_varint(reader);
    state.anchored = flags & STATE_ANCHORED;
    if (state.anchored) {
        state.anchor = read_vec3(reader);
    }
    if (flags & STATE_KNOCKED) {
        state.knocked.x = read_f32(reader);
        state.knocked.z = read_f32(reader);
    }
    bool sound = vec3_length(state.velocity) <= 2 * BODY_MAX_SPEED &&
                 vec3_length(state.carried) <= 2 * BODY_MAX_SPEED && vec3_length(state.ground_normal) <= 2 &&
                 float_within(state.ground_depth, -64, 64) &&
                 vec3_length(state.knocked) <= 2 * BODY_MAX_SPEED &&
                 vec3_length(state.anchor) <= 4 * BODY_MAX_DYNAMIC_METRES &&
                 (!state.anchored || state.ground) && (!state.grounded || state.ground_normal.y > 0.01f);
    reader->failed = reader->failed || !sound;
    return reader->failed ? (character_state){0} : state;
}
