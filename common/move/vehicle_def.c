// A vehicle's settings and state: defaults, checks and bytes.
#include "common/move/vehicle.h"

#include "common/math/trig.h"
#include "common/move/setting_table.h"

#include <stdio.h>

#define WHEEL_MAX_METRES 64.0f
// No tick gives more, and the next one can multiply it without overflow.
#define WHEEL_STATE_MAX 1e12f

#define LOAD_MAX 1e5f // m/s^2, rad/s^2, and times its weight

#define SETTING(name, usual, low, high)                                                                      \
    { #name, offsetof(vehicle_def, name), usual, low, high }

static const float_setting settings[] = {
    SETTING(top_speed, 70, 0.1f, 300),
    SETTING(reverse_speed, 12, 0.1f, 300),
    SETTING(acceleration, 8, 0, 200),
    SETTING(braking, 14, 0, 200),
    SETTING(rolling, 0.5f, 0, 200),
    SETTING(hold_speed, 0.5f, 0, 300),
    SETTING(grip, 1.2f, 0, 10),
    SETTING(slip_angle, 0.08f, 0.01f, 0.5f),
    SETTING(steer_angle, 0.6f, 0, 1.2f),
    SETTING(steer_rate, 5, 0.1f, 1000),
    SETTING(stability, 0.5f, 0, 1),
    SETTING(lean, 0.4f, 0, 1),
    SETTING(suspension_travel, 0.3f, 0.01f, 4),
    SETTING(suspension_hertz, 1.5f, 0.2f, 10),
    SETTING(suspension_damping, 0.5f, 0, 5),
    SETTING(anti_roll, 0.5f, 0, 4),
    SETTING(drag, 0.0004f, 0, 0.1f),
    SETTING(downforce, 0.0008f, 0, 0.1f),
    SETTING(air_damping, 2, 0, 100),
};

const setting_table vehicle_settings = {settings, COUNT_OF(settings)};

bool vehicle_load_is_bearable(const body_acceleration *load, float burden) {
    return float_within(burden, 0, LOAD_MAX) && vec3_length(load->linear) <= LOAD_MAX &&
           vec3_length(load->angular) <= LOAD_MAX;
}

vehicle_def vehicle_def_default(void) {
    vehicle_def def = {0};
    settings_set_usual(vehicle_settings, &def);
    return def;
}

wheel_def wheel_def_default(void) {
    return (wheel_def){.radius = 0.35f, .grip = 1, .driven = true};
}

body_def vehicle_default_body(void) {
    body_def body = body_def_default();
    body.form = shape_box(vec3(0.9f, 0.3f, 2.1f));
    body.density = 280;
    body.friction = 0.2f; // so that a scrape does not stop it
    return body;
}

static bool wheel_check(const wheel_def *wheel, failure *why) {
    return check_length(wheel->position, WHEEL_MAX_METRES, "m", "position", why) &&
           check_range(wheel->radius, 0.01f, 8, "radius", why) &&
           check_range(wheel->steer, -1, 1, "steer", why) && check_range(wheel->grip, 0, 10, "grip", why);
}

bool vehicle_def_check(const vehicle_def *def, failure *why) {
    if (!settings_in_range(vehicle_settings, def, why)) {
        return false;
    }
    if (def->wheel_count > VEHICLE_WHEELS_MAX) {
        return refuse(why, FAILURE_TOO_LARGE, "wheels", "a vehicle may have at most %d wheels",
                      VEHICLE_WHEELS_MAX);
    }
    for (unsigned i = 0; i < def->wheel_count; i++) {
        if (!wheel_check(&def->wheels[i], why)) {
            char path[24];
            (void)snprintf(path, sizeof path, "wheels[%u]", i);
            return refuse_within(why, path);
        }
    }
    return true;
}

uint32_t vehicle_wheels(const vehicle_def *def, const shape *chassis, wheel_def wheels[VEHICLE_WHEELS_MAX]) {
    if (def->wheel_count) {
        memcpy(wheels, def->wheels, def->wheel_count * sizeof *wheels);
        return def->wheel_count;
    }
    far_vec3 half = vec3_add(chassis->half_extents, vec3(chassis->radius, chassis->radius, chassis->radius));
    for (int i = 0; i < 4; i++) {
        bool rear = i >= 2;
        wheel_def wheel = wheel_def_default();
        wheel.radius = float_clamp(half.z / 6, 0.01f, 8);
        // At full compression a quarter of the radius is still below the chassis.
        wheel.position = vec3_mul(vec3(i % 2 ? 0.95f : -0.95f, 1, rear ? 0.65f : -0.65f),
                                  vec3(half.x, 0.75f * wheel.radius - half.y, half.z));
        wheel.steer = rear ? 0 : 1;
        wheel.grip = rear ? 1.2f : 1; // at the limit the car runs wide, and does not spin
        wheel.handbrake = rear;
        wheels[i] = wheel;
    }
    return 4;
}

static float reach_of(const vehicle_def *def, const shape *chassis, const wheel_def *wheel) {
    far_vec3 farthest = vec3_abs(wheel->position);
    float droop = wheel->radius + def->suspension_travel;
    farthest.y = float_max(farthest.y, float_abs(wheel->position.y - droop));
    return vec3_length(vec3_max(vec3_sub(farthest, chassis->half_extents), vec3(0, 0, 0))) - chassis->radius;
}

static uint8_t partner_of(const vehicle_layout *layout, uint32_t index) {
    far_vec3 own = layout->wheels[index].position;
    for (uint32_t other = layout->wheel_count; other-- > 0;) {
        if (own.x * layout->wheels[other].position.x < 0 && own.z == layout->wheels[other].position.z) {
            return (uint8_t)other;
        }
    }
    return (uint8_t)index;
}

vehicle_layout vehicle_layout_of(const vehicle_def *def, const shape *chassis) {
    vehicle_layout layout = {.wheelbase = 0.01f,
                             .most_tangent = float_sin(def->steer_angle) / float_cos(def->steer_angle)};
    layout.wheel_count = vehicle_wheels(def, chassis, layout.wheels);
    float pivot = 0; // the mean Z of the wheels that do not steer
    float fixed = 0;
    for (uint32_t i = 0; i < layout.wheel_count; i++) {
        if (layout.wheels[i].steer == 0) {
            fixed++;
            pivot += (layout.wheels[i].position.z - pivot) / fixed;
        }
        layout.partners[i] = partner_of(&layout, i);
        layout.reach_metres = float_max(layout.reach_metres, reach_of(def, chassis, &layout.wheels[i]));
    }
    for (uint32_t i = 0; i < layout.wheel_count; i++) {
        if (layout.wheels[i].steer != 0) {
            layout.wheelbase = float_max(layout.wheelbase, float_abs(pivot - layout.wheels[i].position.z));
        }
    }
    return layout;
}

void write_vehicle_def(byte_writer *writer, const vehicle_def *def) {
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        write_f32(writer, setting_value(&settings[i], def));
    }
    write_varint(writer, def->wheel_count);
    for (uint32_t i = 0; i < def->wheel_count; i++) {
        const wheel_def *wheel = &def->wheels[i];
        write_vec3(writer, wheel->position);
        write_vec3(writer, vec3(wheel->radius, wheel->steer, wheel->grip));
        write_varint(writer, (unsigned)wheel->driven | (unsigned)wheel->handbrake << 1);
    }
}

vehicle_def read_vehicle_def(byte_reader *reader) {
    vehicle_def def = {0};
    read_settings(reader, vehicle_settings, &def);
    def.wheel_count = (uint32_t)read_varint_up_to(reader, VEHICLE_WHEELS_MAX);
    for (uint32_t i = 0; i < def.wheel_count; i++) {
        far_vec3 position = read_vec3(reader);
        far_vec3 sizes = read_vec3(reader);
        uint64_t flags = read_known_varint(reader, 3);
        def.wheels[i] = (wheel_def){position, sizes.x, sizes.y, sizes.z, flags & 1, flags & 2};
    }
    reader->failed = reader->failed || !vehicle_def_check(&def, NULL);
    return def;
}

// Every vehicle is written on every tick for its digest, so a wheel's floats go in one piece.
static void write_wheel_state(byte_writer *writer, const wheel_state *wheel) {
    write_varint(writer, (unsigned)wheel->material << 1 | wheel->contact);
    const float values[] = {wheel->suspension_length,
                            wheel->steering,
                            wheel->rotation,
                            wheel->spin,
                            wheel->slip,
                            wheel->push.x,
                            wheel->push.y,
                            wheel->push.z};
    uint8_t *bytes = writer_extend(writer, sizeof values);
    if (!bytes) {
        return;
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        store_little_endian(&bytes[i * sizeof *values], float_bits(values[i]), sizeof *values);
    }
}

void write_vehicle_state(byte_writer *writer, const vehicle_state *state) {
    bool loaded = vehicle_is_loaded(state);
    write_f32(writer, state->steering);
    write_varint(writer, (unsigned)state->held | (unsigned)state->parked << 1 |
                             (unsigned)state->anchored << 2 | (unsigned)loaded << 3);
    if (state->anchored) {
        write_position(writer, &state->anchor);
        write_vec3(writer,
                   vec3(state->anchor_rotation.x, state->anchor_rotation.y, state->anchor_rotation.z));
        write_f32(writer, state->anchor_rotation.w);
    }
    if (loaded) {
        write_vec3(writer, state->load.linear);
        write_vec3(writer, state->load.angular);
        write_f32(writer, state->burden);
    }
    write_varint(writer, state->wheel_count);
    for (uint32_t i = 0; i < state->wheel_count; i++) {
        write_wheel_state(writer, &state->wheels[i]);
    }
}

static float read_within(byte_reader *reader, float low, float high) {
    float value = read_f32(reader);
    reader->failed = reader->failed || !float_within(value, low, high);
    return value;
}

vehicle_state read_vehicle_state(byte_reader *reader) {
    vehicle_state state = {.steering = read_within(reader, -1, 1)};
    uint64_t flags = read_known_varint(reader, 15);
    state.held = flags & 1;
    state.parked = flags & 2;
    state.anchored = flags & 4;
    if (state.anchored) {
        state.anchor = read_position(reader);
        far_quat *turn = &state.anchor_rotation;
        float *parts[] = {&turn->x, &turn->y, &turn->z, &turn->w};
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            *parts[i] = read_within(reader, -2, 2);
        }
    }
    if (flags & 8) {
        state.load.linear = read_vec3(reader);
        state.load.angular = read_vec3(reader);
        state.burden = read_f32(reader);
        reader->failed = reader->failed || !vehicle_is_loaded(&state) ||
                         !vehicle_load_is_bearable(&state.load, state.burden);
    }
    state.wheel_count = (uint32_t)read_varint_up_to(reader, VEHICLE_WHEELS_MAX);
    for (uint32_t i = 0; i < state.wheel_count; i++) {
        wheel_state *wheel = &state.wheels[i];
        uint64_t ground = read_varint_up_to(reader, 2 * UINT16_MAX + 1);
        wheel->contact = ground & 1;
        wheel->material = (uint16_t)(ground >> 1);
        wheel->suspension_length = read_within(reader, 0, WHEEL_MAX_METRES);
        wheel->steering = read_within(reader, -FLOAT_PI, FLOAT_PI);
        wheel->rotation = read_within(reader, 0, 2 * FLOAT_PI);
        wheel->spin = read_within(reader, -WHEEL_STATE_MAX, WHEEL_STATE_MAX);
        wheel->slip = read_within(reader, 0, WHEEL_STATE_MAX);
        wheel->push.x = read_within(reader, -WHEEL_STATE_MAX, WHEEL_STATE_MAX);
        wheel->push.y = read_within(reader, 0, WHEEL_STATE_MAX);
        wheel->push.z = read_within(reader, -WHEEL_STATE_MAX, WHEEL_STATE_MAX);
    }
    return reader->failed ? (vehicle_state){0} : state;
}
