// Checks, writes and reads body definitions and states.
#include "common/dynamics/body_def.h"

#include "common/base/memory.h"

body_def body_def_default(void) {
    return (body_def){.form = shape_sphere(0.5f),
                      .density = 1000,
                      .friction = 0.6f,
                      .gravity_scale = 1,
                      .layer = 1,
                      .mask = UINT32_MAX};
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
    return check_range(def->density, 0.01f, 1e6f, "density", why) &&
           check_range(def->friction, 0, 100, "friction", why) &&
           check_range(def->restitution, 0, 1, "restitution", why) &&
           check_range(def->gravity_scale, -100, 100, "gravity_scale", why) &&
           check_range(def->linear_damping, 0, 1000, "linear_damping", why) &&
           check_range(def->angular_damping, 0, 1000, "angular_damping", why);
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
    const float values[] = {def->density,       def->friction,       def->restitution,
                            def->gravity_scale, def->linear_damping, def->angular_damping};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        write_f32(writer, values[i]);
    }
    write_u32(writer, def->layer);
    write_u32(writer, def->mask);
    write_varint(writer, body_def_flags(def));
}

body_def read_body_def(byte_reader *reader) {
    body_def def = {.form = read_shape(reader)};
    def.motion = (body_motion)read_u8(reader);
    float *values[] = {&def.density,       &def.friction,       &def.restitution,
                       &def.gravity_scale, &def.linear_damping, &def.angular_damping};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        *values[i] = read_f32(reader);
    }
    def.layer = read_u32(reader);
    def.mask = read_u32(reader);
    uint64_t flags = read_known_varint(reader, 7);
    def.sensor = flags & 1;
    def.character = flags & 2;
    def.passes_characters = flags & 4;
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
