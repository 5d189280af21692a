// A vehicle's tick: find the ground, turn the input into demands on the wheels, solve, and report. The
// solving is done for a batch of vehicles at once, by common/dynamics/kernels/solve_wheels.c.
#include "common/move/vehicle.h"

#include "common/base/ensure.h"
#include "common/dynamics/ray_bundle.h"
#include "common/math/trig.h"

#define LEAST_GROUND_COSINE 0.3f // a steeper face is a wall, and left to the chassis
#define CRAWL_SPEED 1.0f         // m/s; faster than this, throttle against the motion brakes
#define STEER_PAST_GRIP 0.4f     // of slip_angle, so that full lock does reach the tyres' limit
#define SLIDE_ALLOWED 1.5f       // times slip_angle, before stability steps in
#define SLIDE_RECOVERY_RATE 4.0f // per second
#define WHEELSPIN_SPEED 5.0f     // m/s, shown for a tyre that the engine overpowers
// A vehicle this near to rest is put exactly at rest, or rounding would move it for ever.
#define PARKED_SPEED 0.001f
#define PARKED_ACCELERATION 0.02f
// The most m/s at which a bump stop lifts the chassis. Under a load that has pressed it to the ground, a
// faster lift would only shake the load.
#define BUMP_STOP_SPEED 1.0f
#define LOADED_BUMP_STOP_SPEED 0.5f
#define HEFT_PER_LOAD 1.5f // for each time its own weight that a parked vehicle bears
#define HEFT_MAX 1000.0f
#define ANCHOR_BREAK_METRES 0.05f
#define ANCHOR_SKID_SPEED 0.02f // m/s; a skid drags the anchor along

_Static_assert((int)VEHICLE_WHEELS_MAX <= (int)BUNDLE_RAYS_MAX, "each wheel has a ray");

// The dynamic body under a wheel.
typedef struct {
    uint32_t slot;  // 0 for none
    float coupling; // the share of the reaction that it gets
    far_vec3 point; // from its centre
} wheel_footing;

typedef struct {
    const scene *physics;
    const vehicle_def *def;
    const vehicle_layout *layout;
    const player_input *input;
    vehicle_state *state;
    vehicle_plan *plan;
    solver_chassis *solver;
    const body_profile *profile;
    float seconds;
    body_state body;
    basis axes;
    uint32_t touching; // wheels
    far_vec3 travel;   // the velocity over the ground, as right, up and forward
    float heft;        // what the solvers take its inertia for, over what it is: see carry.c
    float cornering;   // m/s^2 that the tyres can give
    bool ground_moves; // a wheel is on a kinematic body that is awake
    bool on_dynamic, at_rest;
    wheel_footing footings[VEHICLE_WHEELS_MAX];
} vehicle_tick;

// A whole car's force would shoot a light body away, so it gets a share in proportion to its mass.
static void stand_on_body(vehicle_tick *tick, const ground_hit *hits, uint32_t index) {
    const body_store *bodies = scene_bodies(tick->physics);
    uint32_t slot = hits[index].slot;
    body_row row = store_row(bodies, slot);
    const body_profile *profile = row_profile(bodies, row);
    if (profile->def.motion == MOTION_STATIC) {
        return;
    }
    solver_wheel *solved = &tick->solver->wheels[index];
    body_state under = row_state(bodies, row);
    far_vec3 point = vec3_add(position_offset(&under.position, &tick->body.position), solved->point);
    // The chassis moves in a straight line through a tick, so on ground that turns it takes the chord.
    far_vec3 spin = under.angular_velocity;
    far_vec3 inwards = vec3_cross(spin, vec3_cross(spin, vec3_sub(point, solved->point)));
    solved->ground_velocity =
        vec3_add_scaled(vec3_add(under.velocity, vec3_cross(spin, point)), inwards, tick->seconds / 2);
    if (profile->def.motion == MOTION_KINEMATIC) {
        tick->ground_moves |= store_is_awake(bodies, slot);
        return;
    }
    float coupling = float_min(tick->profile->inverse_mass / profile->inverse_mass, 1);
    tick->footings[index] = (wheel_footing){slot, coupling, point};
    tick->on_dynamic = true;
    solved->ground_velocity = vec3_scale(solved->ground_velocity, coupling);
    // Each wheel on the body expects the others to push as it does.
    float sharers = 0;
    for (uint32_t i = 0; i < tick->layout->wheel_count; i++) {
        sharers += hits[i].found && hits[i].slot == slot ? 1.0f : 0.0f;
    }
    const basis axes = basis_of(under.rotation);
    far_vec3 give = vec3(inverse_mass_at(profile, &axes, point, tick->axes.axis[0]),
                         inverse_mass_at(profile, &axes, point, solved->normal),
                         inverse_mass_at(profile, &axes, point, tick->axes.axis[2]));
    solved->ground_give = vec3_scale(give, sharers * coupling * coupling / tick->profile->inverse_mass);
}

static void meet_ground(vehicle_tick *tick, const ray_bundle *rays, const ground_hit *hits, uint32_t index) {
    const wheel_def *wheel = &tick->layout->wheels[index];
    const ground_hit *hit = &hits[index];
    solver_wheel *solved = &tick->solver->wheels[index];
    wheel_state *shown = &tick->state->wheels[index];
    float travel = tick->def->suspension_travel;
    float length = hit->found ? hit->distance - wheel->radius : travel;
    shown->contact = hit->found && length <= travel;
    shown->material = shown->contact ? hit->material : 0;
    shown->suspension_length = float_clamp(length, 0, travel);
    tick->touching += shown->contact;
    tick->footings[index].slot = 0;
    solved->compression = travel - length;
    solved->friction = tick->def->grip * wheel->grip;
    solved->partner = tick->layout->partners[index];
    solved->flags = hit->found ? WHEEL_NEAR_GROUND : 0;
    solved->ground_velocity = solved->ground_give = vec3(0, 0, 0);
    if (!hit->found) {
        solved->point = solved->normal = solved->impulse = vec3(0, 0, 0);
        return;
    }
    solved->point = vec3_add_scaled(rays->starts[index], rays->direction, hit->distance);
    solved->normal = hit->normal;
    solved->impulse = vec3_scale(shown->push, tick->seconds);
    if (hit->slot) {
        stand_on_body(tick, hits, index);
    } else {
        solved->friction *= material_grip(scene_materials(tick->physics), hit->material);
    }
}

// The rays also cover this tick's fall, so that the bump stops meet the ground before the chassis does.
static void find_ground(vehicle_tick *tick, uint32_t worker, uint32_t slot) {
    ray_bundle rays;
    rays.owner = slot;
    rays.origin = tick->body.position;
    rays.direction = vec3_negate(tick->axes.axis[1]);
    rays.least_cosine = LEAST_GROUND_COSINE;
    rays.count = tick->layout->wheel_count;
    float fall = float_max(vec3_dot(tick->body.velocity, rays.direction), 0) * tick->seconds;
    for (uint32_t i = 0; i < rays.count; i++) {
        const wheel_def *wheel = &tick->layout->wheels[i];
        rays.starts[i] = basis_to_world(&tick->axes, wheel->position);
        rays.lengths[i] = wheel->radius + tick->def->suspension_travel + fall;
    }
    ground_hit hits[BUNDLE_RAYS_MAX];
    scene_find_ground(tick->physics, worker, &rays, hits);
    for (uint32_t i = 0; i < rays.count; i++) {
        meet_ground(tick, &rays, hits, i);
    }
}

static void measure_motion(vehicle_tick *tick) {
    solver_chassis *solver = tick->solver;
    far_vec3 ground = vec3(0, 0, 0);
    float friction = 0;
    for (uint32_t i = 0; i < solver->wheel_count; i++) {
        if (tick->state->wheels[i].contact) {
            ground = vec3_add(ground, solver->wheels[i].ground_velocity);
        }
        friction += solver->wheels[i].friction;
    }
    far_vec3 velocity =
        vec3_add_scaled(tick->body.velocity, ground, -1 / float_max((float)tick->touching, 1));
    tick->travel = vec3_mul(basis_to_local(&tick->axes, velocity), vec3(1, 1, -1));
    float pressing =
        vec3_length(tick->profile->gravity) + tick->def->downforce * tick->travel.z * tick->travel.z;
    float on_each = pressing / (float)solver->wheel_count;
    tick->cornering = friction * on_each;
    solver->nominal_load = on_each * tick->seconds;
}

// The tangent of the steering angle, to the right. Full lock asks for what the tyres can give at this
// speed, and for more when it is into a slide.
static float steering_tangent(const vehicle_tick *tick, float steering) {
    float speed = float_max(float_abs(tick->travel.z), CRAWL_SPEED);
    float slide = float_max((steering > 0 ? tick->travel.x : -tick->travel.x) / speed, 0);
    float useful = tick->layout->wheelbase * tick->cornering / (speed * speed) +
                   STEER_PAST_GRIP * tick->def->slip_angle +
                   (tick->travel.z > 0 ? float_max(slide - tick->def->slip_angle, 0) : 0);
    return steering * float_min(tick->layout->most_tangent, useful);
}

// The inner wheel turns further (Ackermann), so that the tyres do not fight in a tight turn.
static void steer(vehicle_tick *tick) {
    vehicle_state *state = tick->state;
    float most_turn = tick->def->steer_rate * tick->seconds;
    state->steering = float_clamp((float)tick->input->right / INPUT_AXIS_MAX, state->steering - most_turn,
                                  state->steering + most_turn);
    float tangent = steering_tangent(tick, state->steering);
    float curvature = tangent / tick->layout->wheelbase;
    for (uint32_t i = 0; i < tick->solver->wheel_count; i++) {
        const wheel_def *wheel = &tick->layout->wheels[i];
        float ahead = float_max(1 - wheel->position.x * curvature, 0.25f);
        float across = wheel->steer * tangent;
        state->wheels[i].steering = across == 0 ? 0 : float_atan2(-across, ahead);
        tick->solver->wheels[i].heading =
            vec3_add_scaled(vec3_scale(tick->axes.axis[0], across), tick->axes.axis[2], -ahead);
    }
}

// At full throttle the engine and the drag balance at the top speed.
static float engine_pull(const vehicle_def *def, float throttle, float speed) {
    float top = throttle > 0 ? def->top_speed : def->reverse_speed;
    float fraction = speed * speed / (top * top);
    return throttle * float_max(def->acceleration * (1 - fraction) + def->drag * speed * speed, 0);
}

static void work_pedals(vehicle_tick *tick) {
    const vehicle_def *def = tick->def;
    const player_input *input = tick->input;
    vehicle_state *state = tick->state;
    solver_chassis *solver = tick->solver;
    float throttle = (float)input->forward / INPUT_AXIS_MAX;
    float speed = tick->travel.z;
    bool against = throttle * speed < 0 && float_abs(speed) > CRAWL_SPEED;
    float pedal = input->buttons & INPUT_BRAKE ? 1 : against ? float_abs(throttle) : 0;
    float pull = pedal > 0 ? 0 : engine_pull(def, throttle, speed);
    float braking = pedal * def->braking + (throttle == 0 ? def->rolling : 0);
    state->held =
        throttle == 0 && def->hold_speed > 0 && (state->held || vec3_length(tick->travel) < def->hold_speed);
    // It stays at rest however fast a load presses it down on its springs.
    far_vec3 going = tick->travel;
    going.y = state->burden > 0 ? float_max(going.y, 0) : going.y;
    tick->at_rest = throttle == 0 && vec3_length(going) < CRAWL_SPEED;
    solver->pull = pull * tick->seconds;
    solver->braking = braking * tick->seconds;
    for (uint32_t i = 0; i < solver->wheel_count; i++) {
        const wheel_def *wheel = &tick->layout->wheels[i];
        bool locked = state->held || (wheel->handbrake && (input->buttons & INPUT_HANDBRAKE));
        solver->wheels[i].flags |= (wheel->driven ? WHEEL_DRIVEN : 0u) | (locked ? WHEEL_LOCKED : 0u);
    }
}

// A load that changes pushes on the chassis after the tyres have been solved, and would walk a parked car
// down a slope. So locked tyres pull back towards where they stopped.
static void hold_to_anchor(vehicle_tick *tick) {
    vehicle_state *state = tick->state;
    solver_chassis *solver = tick->solver;
    solver->strayed = solver->turned = vec3(0, 0, 0);
    bool holds = state->held && tick->touching && !tick->ground_moves && !tick->on_dynamic;
    if (holds && state->anchored) {
        far_vec3 moved = position_offset(&state->anchor, &tick->body.position);
        far_quat turn = quat_mul(tick->body.rotation, quat_inverse(state->anchor_rotation));
        far_vec3 turned = vec3_scale(vec3(turn.x, turn.y, turn.z), turn.w < 0 ? -2 : 2);
        bool gripping = false;
        for (uint32_t i = 0; i < solver->wheel_count; i++) {
            gripping |= state->wheels[i].contact && state->wheels[i].slip < ANCHOR_SKID_SPEED;
        }
        if (gripping &&
            vec3_length(moved) + tick->profile->outer_radius * vec3_length(turned) <= ANCHOR_BREAK_METRES) {
            solver->strayed = moved;
            solver->turned = turned;
            return;
        }
    }
    state->anchored = holds;
    state->anchor = holds ? tick->body.position : (far_position){0};
    state->anchor_rotation = holds ? tick->body.rotation : (far_quat){0};
}

// Keeps the car from turning faster than its path can, as braking single wheels would.
static void watch_for_spin(vehicle_tick *tick) {
    solver_chassis *solver = tick->solver;
    if (tick->travel.z <= CRAWL_SPEED || (tick->input->buttons & INPUT_HANDBRAKE)) {
        solver->yaw_low = solver->yaw_high = solver->yaw_effort = 0;
        return;
    }
    float speed = vec3_length(tick->travel);
    float slide = tick->travel.x / speed;
    float path_rate = tick->cornering / speed + SLIDE_RECOVERY_RATE * SLIDE_ALLOWED * tick->def->slip_angle;
    solver->yaw_low = -path_rate - SLIDE_RECOVERY_RATE * slide;
    solver->yaw_high = path_rate - SLIDE_RECOVERY_RATE * slide;
    solver->yaw_effort = tick->def->stability * tick->cornering * tick->seconds * tick->layout->wheelbase /
                         2 * (float)tick->touching / (float)solver->wheel_count;
}

static void feel_the_air(vehicle_tick *tick) {
    const vehicle_def *def = tick->def;
    solver_chassis *solver = tick->solver;
    far_vec3 velocity = tick->body.velocity;
    solver->velocity = vec3_scale(velocity, 1 / (1 + def->drag * vec3_length(velocity) * tick->seconds));
    solver->spin = tick->body.angular_velocity;
    if (tick->touching) {
        float pressing = def->downforce * tick->travel.z * tick->travel.z;
        solver->velocity = vec3_add_scaled(solver->velocity, tick->axes.axis[1], -pressing * tick->seconds);
    } else {
        solver->spin = vec3_scale(solver->spin, 1 / (1 + def->air_damping * tick->seconds));
    }
}

// With more inertia, the same forces change its velocity less. The dampers are raised to suit.
static void take_on_heft(vehicle_tick *tick) {
    tick->heft = 1;
    // A dynamic body under it takes on the heft too, which must not add to the momentum of one that travels.
    if (!tick->at_rest || tick->state->burden == 0 ||
        (tick->on_dynamic && vec3_length(tick->body.velocity) > CRAWL_SPEED)) {
        return;
    }
    tick->heft = float_min(1 + HEFT_PER_LOAD * tick->state->burden, HEFT_MAX);
    solver_chassis *solver = tick->solver;
    float share = 1 / tick->heft;
    solver->spring *= share;
    solver->bar *= share;
    solver->braking *= share;
    solver->nominal_load *= share;
    solver->damper *= float_sqrt(share);
    for (uint32_t i = 0; i < solver->wheel_count; i++) {
        solver->wheels[i].impulse = vec3_scale(solver->wheels[i].impulse, share);
    }
}

static void feel_weight(vehicle_tick *tick) {
    solver_chassis *solver = tick->solver;
    solver->stop_speed =
        tick->at_rest && vehicle_is_loaded(tick->state) ? LOADED_BUMP_STOP_SPEED : BUMP_STOP_SPEED;
    float seconds = tick->seconds / tick->heft;
    solver->velocity = vec3_add_scaled(solver->velocity, tick->profile->gravity, seconds);
    if (tick->at_rest) {
        solver->velocity = vec3_add_scaled(solver->velocity, tick->state->load.linear, seconds);
        solver->spin = vec3_add_scaled(solver->spin, tick->state->load.angular, seconds);
    }
}

static void describe_chassis(vehicle_tick *tick) {
    const vehicle_def *def = tick->def;
    solver_chassis *solver = tick->solver;
    float omega = 2 * FLOAT_PI * def->suspension_hertz;
    solver->wheel_count = tick->layout->wheel_count;
    float share = tick->seconds / (float)solver->wheel_count;
    solver->right = tick->axes.axis[0];
    solver->up = tick->axes.axis[1];
    solver->back = tick->axes.axis[2];
    solver->inverse_inertia = vec3_scale(tick->profile->inverse_inertia, 1 / tick->profile->inverse_mass);
    solver->lean = def->lean;
    solver->slip_angle = def->slip_angle;
    solver->spring = share * omega * omega;
    solver->damper = share * 2 * def->suspension_damping * omega;
    solver->bar = solver->spring * def->anti_roll;
    solver->travel = def->suspension_travel;
}

// False when there is nothing to do.
static bool begin_tick(vehicle_tick *tick, const scene *physics, uint32_t worker, const vehicle_call *call,
                       solver_chassis *solver) {
    const body_store *bodies = scene_bodies(physics);
    body_row row = store_row(bodies, call->slot);
    call->plan->support = VEHICLE_UNTOUCHED;
    tick->profile = row_profile(bodies, row);
    if (tick->profile->def.motion != MOTION_DYNAMIC ||
        (!store_is_awake(bodies, call->slot) && !vehicle_input_wakes(&call->input))) {
        return false;
    }
    tick->physics = physics;
    tick->def = call->def;
    tick->layout = call->layout;
    tick->input = &call->input;
    tick->state = call->state;
    tick->plan = call->plan;
    tick->solver = solver;
    tick->seconds = scene_timing(physics)->tick_seconds;
    tick->body = row_state(bodies, row);
    tick->axes = basis_of(tick->body.rotation);
    tick->touching = 0;
    tick->ground_moves = tick->on_dynamic = false;
    vehicle_state *state = call->state;
    if (state->wheel_count != call->layout->wheel_count) {
        *state = (vehicle_state){state->steering, state->held, .wheel_count = call->layout->wheel_count};
    }
    describe_chassis(tick);
    find_ground(tick, worker, call->slot);
    measure_motion(tick);
    steer(tick);
    work_pedals(tick);
    hold_to_anchor(tick);
    watch_for_spin(tick);
    take_on_heft(tick);
    feel_the_air(tick);
    feel_weight(tick);
    return true;
}

static bool is_all_but_parked(const vehicle_tick *tick) {
    const solver_chassis *solver = tick->solver;
    float radius = tick->profile->outer_radius;
    float speed = vec3_length(solver->velocity) + radius * vec3_length(solver->spin);
    float change = vec3_length(vec3_sub(solver->velocity, tick->body.velocity)) +
                   radius * vec3_length(vec3_sub(solver->spin, tick->body.angular_velocity));
    return speed < PARKED_SPEED + LATTICE_METRES / tick->seconds &&
           change < PARKED_ACCELERATION * tick->seconds;
}

static void show_wheel(const vehicle_tick *tick, uint32_t index, bool parked) {
    const solver_wheel *wheel = &tick->solver->wheels[index];
    wheel_state *shown = &tick->state->wheels[index];
    bool locked = wheel->flags & WHEEL_LOCKED;
    shown->slip = 0;
    if (locked || parked) {
        shown->spin = 0;
    }
    if (shown->contact && !parked) {
        float wheelspin = !wheel->spinning ? 0 : tick->solver->pull > 0 ? WHEELSPIN_SPEED : -WHEELSPIN_SPEED;
        float tread = locked ? 0 : wheel->rolling_speed + wheelspin;
        shown->spin = tread / tick->layout->wheels[index].radius;
        shown->slip = vec3_length(vec3(wheel->side_speed, 0, tread - wheel->rolling_speed));
    } else if (!parked) {
        shown->spin = float_abs(shown->spin) > 0.01f ? shown->spin / (1 + tick->seconds) : 0;
    }
    if (shown->spin != 0) {
        float turns =
            float_clamp((shown->rotation + shown->spin * tick->seconds) * (1 / (2 * FLOAT_PI)), -1e6f, 1e6f);
        shown->rotation = (turns - (float)float_floor(turns)) * (2 * FLOAT_PI);
    }
}

static void plan_reactions(const vehicle_tick *tick) {
    vehicle_plan *plan = tick->plan;
    plan->reaction_count = 0;
    for (uint32_t i = 0; tick->on_dynamic && i < tick->solver->wheel_count; i++) {
        const solver_wheel *wheel = &tick->solver->wheels[i];
        const wheel_footing *footing = &tick->footings[i];
        if (footing->slot && wheel->impulse.y > 0) {
            const basis frame = {{wheel->right, wheel->normal, vec3_cross(wheel->normal, wheel->right)}};
            far_vec3 impulse = vec3_scale(basis_to_world(&frame, wheel->impulse),
                                          -footing->coupling / tick->profile->inverse_mass);
            plan->reactions[plan->reaction_count++] =
                (body_impulse){footing->slot, impulse, vec3_cross(footing->point, impulse)};
        }
    }
}

// The solver was told that the load would come, but it is the contacts that bring it. So this takes it out of
// the change again, and has the step spread the push that bears it. That push is cut down when the wheels
// bear under half the load, as when it was the end of a crash.
static void plan_brace(const vehicle_tick *tick) {
    vehicle_plan *plan = tick->plan;
    const body_acceleration *load = &tick->state->load;
    float seconds = tick->seconds / tick->heft;
    far_vec3 change = vec3_add_scaled(plan->velocity_change, load->linear, -seconds);
    far_vec3 spin_change = vec3_add_scaled(plan->spin_change, load->angular, -seconds);
    float weight = tick->profile->outer_radius * tick->profile->outer_radius / 3;
    float borne = -(vec3_dot(change, load->linear) + weight * vec3_dot(spin_change, load->angular));
    float whole = vec3_dot(load->linear, load->linear) + weight * vec3_dot(load->angular, load->angular);
    float share = float_clamp(2 * borne / float_max(whole * seconds, 1e-20f), 0, 1);
    plan->steady = acceleration_scaled(*load, -share);
    plan->heft = tick->heft;
    plan->velocity_change = vec3_add_scaled(plan->velocity_change, load->linear, (share - 1) * seconds);
    plan->spin_change = vec3_add_scaled(plan->spin_change, load->angular, (share - 1) * seconds);
}

// It is the change along the deck and in yaw. The springs need theirs at once, or they would not be stable.
static void plan_traction(const vehicle_tick *tick) {
    vehicle_plan *plan = tick->plan;
    far_vec3 up = tick->axes.axis[1];
    const body_acceleration change = {
        vec3_add_scaled(plan->velocity_change, up, -vec3_dot(plan->velocity_change, up)),
        vec3_scale(up, vec3_dot(plan->spin_change, up))};
    plan->steady = acceleration_scaled(change, 1 / tick->seconds);
}

static void conclude(vehicle_tick *tick) {
    solver_chassis *solver = tick->solver;
    vehicle_state *state = tick->state;
    vehicle_plan *plan = tick->plan;
    bool idle = !vehicle_input_wakes(tick->input) && state->steering == 0;
    bool carried = false;
    for (uint32_t i = 0; i < solver->wheel_count; i++) {
        solver->wheels[i].impulse = vec3_scale(solver->wheels[i].impulse, tick->heft);
        carried |= solver->wheels[i].impulse.y > 0;
    }
    bool parked = carried && idle && is_all_but_parked(tick);
    for (uint32_t i = 0; i < solver->wheel_count; i++) {
        // While it is parked every tick repeats the last exactly, so sleeping changes nothing.
        if (!parked || !state->parked) {
            state->wheels[i].push = vec3_scale(solver->wheels[i].impulse, 1 / tick->seconds);
        }
        show_wheel(tick, i, parked);
    }
    plan_reactions(tick);
    state->parked = parked;
    if (parked) {
        solver->velocity = solver->spin = vec3(0, 0, 0);
    } else if (!carried) {
        feel_the_air(tick);
    }
    // One that lies on its roof is left to fall asleep as any body does.
    bool lying = idle && vec3_length(tick->body.velocity) < CRAWL_SPEED;
    plan->support = carried ? VEHICLE_CARRIED : lying ? VEHICLE_UNTOUCHED : VEHICLE_FLYING;
    plan->at_rest = carried && tick->at_rest;
    plan->may_sleep = idle && !tick->ground_moves && (plan->at_rest || !tick->on_dynamic);
    plan->reach_metres = tick->layout->reach_metres;
    plan->velocity_change = vec3_sub(solver->velocity, tick->body.velocity);
    plan->spin_change = vec3_sub(solver->spin, tick->body.angular_velocity);
    if (plan->at_rest) {
        plan_brace(tick);
    } else {
        plan_traction(tick);
    }
    state->load = (body_acceleration){0};
    state->burden = 0;
}

void vehicle_plan_ticks(const scene *physics, uint32_t worker, const vehicle_call *calls, uint32_t count) {
    ENSURE(count <= VEHICLE_BATCH);
    vehicle_tick ticks[VEHICLE_BATCH];
    solver_chassis solvers[VEHICLE_BATCH];
    uint32_t begun = 0;
    for (uint32_t i = 0; i < count; i++) {
        begun += begin_tick(&ticks[begun], physics, worker, &calls[i], &solvers[begun]);
    }
    if (begun) {
        scene_solve_wheels(physics, solvers, begun);
    }
    for (uint32_t i = 0; i < begun; i++) {
        conclude(&ticks[i]);
    }
}

void vehicle_apply(scene *physics, uint32_t slot, const vehicle_plan *plan) {
    if (plan->support == VEHICLE_UNTOUCHED) {
        return;
    }
    body_row row = store_row(scene_bodies(physics), slot);
    far_vec3 velocity = vec3_add(row_vec3(row.block->velocity, row.lane), plan->velocity_change);
    far_vec3 spin = vec3_add(row_vec3(row.block->spin, row.lane), plan->spin_change);
    if (plan->support == VEHICLE_CARRIED) {
        scene_carry(physics, slot, velocity, spin, plan->may_sleep);
    } else {
        scene_set_velocity(physics, slot, velocity, spin);
    }
    scene_set_reach(physics, slot, plan->reach_metres);
    if (plan->at_rest) {
        scene_brace(physics, slot, plan->steady, plan->heft);
    } else if (plan->support == VEHICLE_CARRIED) {
        scene_ease(physics, slot, plan->steady);
    }
    for (uint32_t i = 0; i < plan->reaction_count; i++) {
        const body_impulse *reaction = &plan->reactions[i];
        if (plan->at_rest) {
            scene_stand_on(physics, slot, plan->heft, reaction);
        } else {
            scene_push(physics, reaction->slot, reaction->linear, reaction->angular);
        }
    }
}

void vehicle_take_load(vehicle_state *state, const measured_load *measured) {
    if (vehicle_load_is_bearable(&measured->load, measured->burden)) {
        state->burden = measured->burden;
        state->load = measured->load;
    }
}
