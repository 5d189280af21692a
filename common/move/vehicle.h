// A raycast vehicle: a dynamic body that is held up and driven by one ray for each wheel. Its forward
// is -Z and its up is +Y. The server and a predicting client run this same step, and all that it carries
// from tick to tick is in the body's state and a vehicle_state.
#pragma once

#include "common/dynamics/carry.h"
#include "common/move/input.h"

enum {
    VEHICLE_WHEELS_MAX = CHASSIS_WHEELS_MAX,
    VEHICLE_BATCH = 8 // so many are planned at once, across lanes
};

typedef struct {
    far_vec3 position; // of its centre at full compression, in the chassis's frame
    float radius;
    float steer; // its share of the steering: 1 at the front, 0 for none, negative to steer the rear
    float grip;  // times the vehicle's
    bool driven, handbrake;
} wheel_def;

// Forces are given as the accelerations that they cause, so the settings suit a chassis of any mass.
typedef struct {
    float top_speed, reverse_speed;       // m/s
    float acceleration, braking, rolling; // m/s^2; the last is the resistance when coasting
    float hold_speed;                     // m/s; slower than this with no throttle, the wheels lock
    float grip;                           // the tyres' coefficient of friction
    float slip_angle;                     // radians, at which a tyre has all its grip
    float steer_angle;                    // radians, at a standstill
    float steer_rate;                     // full locks a second
    float stability;                      // 0 to 1: how hard a spin is resisted
    float lean;                           // 0 to 1: the part of the tyres' leverage that tilts the chassis
    float suspension_travel;              // m
    float suspension_hertz, suspension_damping;
    float anti_roll;       // the bar's stiffness over a spring's
    float drag, downforce; // m/s^2 for each (m/s)^2
    float air_damping;     // of spin, per second, while no wheel touches
    uint32_t wheel_count;  // 0 puts four at the corners of the chassis
    wheel_def wheels[VEHICLE_WHEELS_MAX];
} vehicle_def;

typedef struct {
    bool contact;
    uint16_t material;       // of the terrain under it; 0 on a body or in the air
    float suspension_length; // how far its centre hangs below wheel_def.position
    float steering;          // radians about the chassis's +Y, so positive is to the left
    float rotation;          // radians rolled forwards, from 0 to 2 pi
    float spin;              // rad/s, forwards
    float slip;              // m/s at which the tyre slides over the ground
    far_vec3 push;           // the last tick's acceleration from it: rightwards, upwards and forwards
} wheel_state;

// Zero is a new vehicle. Any state suits any definition, so settings may change between ticks.
typedef struct {
    float steering; // -1 to 1, to the right; it follows the input at steer_rate
    bool held;      // the wheels are locked until the next throttle
    bool parked;    // it did not move at all on the last tick
    // Where its locked tyres keep it against a load that leans on it. Both are zero unless it is anchored.
    bool anchored;
    far_position anchor;
    far_quat anchor_rotation;
    // What leant on it as the last tick ended, as in measured_load. Both are zero unless it was at rest.
    body_acceleration load;
    float burden;
    uint32_t wheel_count;
    wheel_state wheels[VEHICLE_WHEELS_MAX]; // zero past wheel_count
} vehicle_state;

static inline bool vehicle_is_loaded(const vehicle_state *state) {
    return !acceleration_is_zero(state->load);
}

// Whether a state may hold them. More is a blow, and no load.
bool vehicle_load_is_bearable(const body_acceleration *load, float burden);

vehicle_def vehicle_def_default(void);
wheel_def wheel_def_default(void);
// The chassis that the defaults were tuned with: a box of 1.8 by 0.6 by 4.2 m and 1,270 kg.
body_def vehicle_default_body(void);
// Names the field at fault: "grip", "wheels[2].radius".
bool vehicle_def_check(const vehicle_def *def, failure *why);
// Fills `wheels` with those that the vehicle has on this chassis, and returns how many.
uint32_t vehicle_wheels(const vehicle_def *def, const shape *chassis, wheel_def wheels[VEHICLE_WHEELS_MAX]);

// What follows from a vehicle's definition and its chassis's shape.
typedef struct {
    uint32_t wheel_count;
    float wheelbase;    // from the axle that it turns about to the steered wheels
    float most_tangent; // of steer_angle
    // How far the wheels reach past the chassis. Give it to scene_set_reach on restoring a sleeping vehicle.
    float reach_metres;
    uint8_t partners[VEHICLE_WHEELS_MAX]; // across the anti-roll bars; a wheel's own number for none
    wheel_def wheels[VEHICLE_WHEELS_MAX];
} vehicle_layout;

vehicle_layout vehicle_layout_of(const vehicle_def *def, const shape *chassis);

// Equal values give equal bytes. What is out of range fails `reader`.
void write_vehicle_def(byte_writer *writer, const vehicle_def *def);
vehicle_def read_vehicle_def(byte_reader *reader);
void write_vehicle_state(byte_writer *writer, const vehicle_state *state);
vehicle_state read_vehicle_state(byte_reader *reader);

// What one tick does to the bodies of the scene.
typedef struct {
    enum {
        VEHICLE_UNTOUCHED,
        VEHICLE_FLYING,
        VEHICLE_CARRIED // by its wheels; the change of velocity includes gravity's
    } support;
    bool may_sleep;
    bool at_rest;       // it bears its load, and stands on what is under it, all through the tick
    float reach_metres; // of the wheels, beyond the chassis
    far_vec3 velocity_change, spin_change;
    body_acceleration steady; // for scene_brace when it is at rest, and otherwise for scene_ease
    float heft;
    uint32_t reaction_count;
    body_impulse reactions[VEHICLE_WHEELS_MAX];
} vehicle_plan;

// Whether a sleeping vehicle must be stepped for this input. Without such an input a sleeper can be
// skipped: the scene wakes it when it is hit or the ground under it changes.
static inline bool vehicle_input_wakes(const player_input *input) {
    return input && (input->forward != 0 || input->right != 0);
}

typedef struct {
    uint32_t slot;
    const vehicle_def *def;
    const vehicle_layout *layout;
    player_input input; // zero for no driver
    vehicle_state *state;
    vehicle_plan *plan;
} vehicle_call;

// A tick is vehicle_plan_ticks for all vehicles, vehicle_apply for each in order of id, scene_step, and then
// vehicle_take_load for each of scene_measured_loads. Every awake vehicle needs it, driven or not.
// Planning advances `state` and only reads the scene, so workers may plan at once, each by its number.
// It does nothing to a body that is not dynamic, or to a sleeper that the input does not wake.
// `count` is at most VEHICLE_BATCH, and a vehicle gets the same bits in any company.
void vehicle_plan_ticks(const scene *physics, uint32_t worker, const vehicle_call *calls, uint32_t count);
void vehicle_apply(scene *physics, uint32_t slot, const vehicle_plan *plan);
void vehicle_take_load(vehicle_state *state, const measured_load *measured);
