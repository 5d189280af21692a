// A pip between two fingers leaves at their speed over the tangent of the angle between them. The solver
// keeps that angle through a tick, however far the pip has gone, and a kinematic or very heavy finger never
// tires. When the fingers slip off, the huge impulses that they leave for the next tick no longer cancel.
// Either way the body could leave at any speed.
//
// So contacts may raise a body's speed only to some times that of what drives it: the fastest of the bodies
// that push on it, directly or through others, where a lighter one counts for less by the ratio of their
// masses. The factor leaves room for levers and bounces, and is lower for a body whose contacts mostly
// cancel. Speed here is the one that would give a body all its kinetic energy, so it includes spin.
#include "common/dynamics/scene_state.h"

enum {
    DRIVE_PASSES = 4
};

#define SQUEEZED_LOAD 3.0f // over the change of velocity
#define SQUEEZED_GAIN 3.0f
#define FREE_GAIN 12.0f

static float energy_speed(const body_profile *profile, far_quat rotation, far_vec3 velocity, far_vec3 spin) {
    far_vec3 own = quat_rotate(quat_inverse(rotation), spin);
    far_vec3 inverse = profile->inverse_inertia;
    float turning = own.x * own.x / inverse.x + own.y * own.y / inverse.y + own.z * own.z / inverse.z;
    return float_sqrt(vec3_dot(velocity, velocity) + turning * profile->inverse_mass);
}

// As the tick began or a bounce left it, and with what gravity adds. A blow may come down a row of any
// length.
static float find_start_speed(const scene *physics, size_t index) {
    const near_body *body = &physics->near_bodies.items[index];
    float rate = 1 / physics->timing.tick_seconds;
    if (body->profile->def.motion != MOTION_DYNAMIC) {
        return (vec3_length(body->travel) + body->swing) * rate;
    }
    far_quat rotation = row_rotation(store_row(&physics->bodies, physics->near_slots.items[index]));
    float speed =
        energy_speed(body->profile, rotation, vec3_scale(body->coasting, rate), vec3_scale(body->turn, rate));
    return float_max(speed, physics->solving.bodies.items[index].bounced_speed) +
           vec3_length(body->profile->gravity) * physics->timing.tick_seconds;
}

static inline float start_speed(const scene *physics, size_t index) {
    float *known = &physics->passages.items[index].start_speed;
    *known = *known > 0 ? *known : find_start_speed(physics, index);
    return *known;
}

static far_vec3 velocity_change(const scene *physics, size_t index) {
    return vec3_add_scaled(physics->solving.bodies.items[index].velocity,
                           physics->near_bodies.items[index].coasting, -1 / physics->timing.tick_seconds);
}

// The share of its speed that a body may keep.
static float kept_share(const scene *physics, size_t index) {
    const near_body *body = &physics->near_bodies.items[index];
    const solver_body *solved = &physics->solving.bodies.items[index];
    const body_passage *passage = &physics->passages.items[index];
    float speed = energy_speed(body->profile, body->rotation, solved->velocity, solved->spin);
    if (speed <= solved->bounced_speed + PUSH_OUT_SPEED) {
        return 1;
    }
    bool squeezed = passage->load > SQUEEZED_LOAD * vec3_length(velocity_change(physics, index));
    float most = float_max(start_speed(physics, index) + PUSH_OUT_SPEED,
                           (squeezed ? SQUEEZED_GAIN : FREE_GAIN) * passage->drive);
    return speed > most ? most / speed : 1;
}

// Drops from `keys` the bodies that are within their limits.
static void keep_too_fast(scene *physics) {
    size_t kept = 0;
    for (size_t i = 0; i < physics->keys.count; i++) {
        physics->keys.items[kept] = physics->keys.items[i];
        kept += kept_share(physics, (size_t)physics->keys.items[i]) < 1;
    }
    physics->keys.count = kept;
}

static void list_jolted(scene *physics) {
    physics->keys.count = 0;
    for (size_t i = 1; i < physics->passages.count; i++) {
        if (physics->passages.items[i].first_touch == 1 ||
            physics->solving.bodies.items[i].inverse_mass == 0) {
            continue;
        }
        const near_body *body = &physics->near_bodies.items[i];
        far_vec3 change = velocity_change(physics, i);
        far_vec3 rim = vec3_scale(vec3_add_scaled(physics->solving.bodies.items[i].spin, body->turn,
                                                  -1 / physics->timing.tick_seconds),
                                  body->profile->outer_radius);
        if (vec3_dot(change, change) + vec3_dot(rim, rim) > PUSH_OUT_SPEED * PUSH_OUT_SPEED) {
            ARRAY_PUSH(physics->keys, i);
        }
    }
}

static void pass_on_drive(scene *physics, const contact *touch, uint32_t from, uint32_t to, bool first) {
    float inverse_mass = physics->solving.bodies.items[to].inverse_mass;
    body_passage *pushed = &physics->passages.items[to];
    if (inverse_mass > 0) {
        float speed = first ? start_speed(physics, from) : physics->passages.items[from].drive;
        float share =
            inverse_mass / float_max(physics->solving.bodies.items[from].inverse_mass, inverse_mass);
        pushed->drive = float_max(pushed->drive, speed * share);
        pushed->load += first ? touch->tick_impulse * inverse_mass : 0;
    }
}

static void spread_drives(scene *physics, bool first) {
    for (size_t i = 0; i < physics->contacts.count; i++) {
        const contact *touch = &physics->contacts.items[i];
        if (touch->tick_impulse > 0) {
            pass_on_drive(physics, touch, touch->body_a, touch->body_b, first);
            pass_on_drive(physics, touch, touch->body_b, touch->body_a, first);
        }
    }
}

// A body that was squeezed on the last tick starts this one with those impulses.
static void add_old_loads(scene *physics) {
    for (size_t i = 0; i < physics->old_contacts.count; i++) {
        const contact *old = &physics->old_contacts.items[i];
        float impulse = 0;
        for (uint32_t k = 0; k < old->points; k++) {
            impulse += old->data->impulse[k] * (float)physics->timing.substeps;
        }
        const uint32_t slots[] = {pair_low(old->pair), pair_high(old->pair)};
        for (size_t k = 0; k < COUNT_OF(slots); k++) {
            uint32_t index = index_if_near(physics, slots[k]);
            physics->passages.items[index].load +=
                impulse * physics->solving.bodies.items[index].inverse_mass;
        }
    }
}

// Drives only rise, so a body that is within its limit needs no more passes.
void squeezes_limit(scene *physics) {
    list_jolted(physics);
    keep_too_fast(physics);
    if (physics->keys.count) {
        add_old_loads(physics);
    }
    for (int pass = 0; pass < DRIVE_PASSES && physics->keys.count; pass++) {
        spread_drives(physics, pass == 0);
        keep_too_fast(physics);
    }
    for (size_t i = 0; i < physics->keys.count; i++) {
        size_t index = (size_t)physics->keys.items[i];
        float share = kept_share(physics, index);
        solver_body *solved = &physics->solving.bodies.items[index];
        solver_move *move = &physics->solving.moves.items[index];
        solved->velocity = vec3_scale(solved->velocity, share);
        solved->spin = vec3_scale(solved->spin, share);
        move->moved = vec3_scale(move->moved, share);
        move->turned = vec3_scale(move->turned, share);
    }
}
