// A vehicle's tick: find the ground, turn the input into demands on the wheels, solve, and report.
#include "common/dynamics/scene_query.h"
#include "common/math/trig.h"
#include "common/move/vehicle_solver.h"

#define LEAST_GROUND_COSINE 0.3f // a steeper face is a wall, and left to the chassis
#define CRAWL_SPEED 1.0f         // m/s; faster than this, throttle against the motion brakes
#define STEER_PAST_GRIP 0.4f     // of slip_angle, so that full lock does reach the tyres' limit
#define SLIDE_ALLOWED 1.5f       // times slip_angle, before stability steps in
#define SLIDE_RECOVERY_RATE 4.0f // per second
#define WHEELSPIN_SPEED 5.0f     // m/s, shown for a tyre that the engine overpowers
// A vehicle this near to rest is put exactly at rest, or rounding would move it for ever.
#define PARKED_SPEED 0.001f
#define PARKED_ACCELERATION 0.02f
#define ANCHOR_SLACK_METRES 0.002f
#define ANCHOR_BREAK_METRES 0.05f
#define ANCHOR_SKID_SPEED 0.02f // m/s; a skid drags the anchor along
#define ANCHOR_RATE 10.0f       // per second

typedef struct {
    uint32_t slot; // 0 for terrain
    far_vec3 normal, velocity;
    far_vec3 point;       // from the chassis's centre
    far_vec3 from_ground; // the same point, from the centre of the body that it is on
    float coupling;       // the share of the reaction that the body gets
} wheel_ground;

typedef struct {
    const scene *physics;
    const vehicle_def *def;
    const body_profile *profile;
    uint32_t slot;
    body_state body;
    basis axes;
    wheel_def wheels[VEHICLE_WHEELS_MAX];
    wheel_ground grounds[VEHICLE_WHEELS_MAX];
    uint32_t touching;      // wheels
    far_vec3 travel;        // the velocity over the ground, as right, up and forward
    float cornering;        // m/s^2 that the tyres can give
    float pivot, wheelbase; // the Z of the axle that it turns about, and the steered wheels' distance from it
    bool ground_may_move;
    vehicle_solver solver;
} vehicle_tick;

static bool bears_wheels(const void *context, uint32_t slot, const body_def *def) {
    const vehicle_tick *tick = context;
    return slot != tick->slot && !def->sensor && may_collide(&tick->profile->def, def);
}

// A whole car's force would shoot a light body away, so it gets a share in proportion to its mass.
static void stand_on_body(vehicle_tick *tick, wheel_ground *ground, const far_position *point) {
    const body_store *bodies = scene_bodies(tick->physics);
    body_row row = store_row(bodies, ground->slot);
    body_state under = row_state(bodies, row);
    float inverse_mass = row_profile(bodies, row)->inverse_mass;
    ground->coupling = inverse_mass > 0 ? float_min(tick->profile->inverse_mass / inverse_mass, 1) : 0;
    ground->from_ground = position_offset(&under.position, point);
    ground->velocity =
        vec3_scale(vec3_add(under.velocity, vec3_cross(under.angular_velocity, ground->from_ground)),
                   inverse_mass > 0 ? ground->coupling : 1);
    tick->ground_may_move |= inverse_mass > 0 || store_is_awake(bodies, ground->slot);
}

// The ray also covers this tick's fall, so that the bump stop meets the ground before the chassis does.
static void find_ground(vehicle_tick *tick, uint32_t worker, uint32_t index, wheel_state *shown) {
    const wheel_def *wheel = &tick->wheels[index];
    solver_wheel *solved = &tick->solver.wheels[index];
    float travel = tick->def->suspension_travel;
    far_vec3 down = vec3_negate(tick->axes.axis[1]);
    far_vec3 mount = basis_to_world(&tick->axes, wheel->position);
    float fall = float_max(vec3_dot(tick->body.velocity, down), 0) * tick->solver.seconds;
    const scene_cast_def ray = {.from = position_moved(tick->body.position, mount),
                                .direction = down,
                                .distance = wheel->radius + travel + fall};
    const collision_filter solids = solid_filter(&tick->profile->def);
    const scene_filter filter = {.ignore_terrain = !(tick->profile->def.mask & LAYER_TERRAIN),
                                 .ignore_overlaps = true,
                                 .among = &solids,
                                 .accept = bears_wheels,
                                 .context = tick};
    query_hit hit = {0};
    solved->near_ground = scene_cast(tick->physics, worker, &ray, &filter, &hit) &&
                          vec3_dot(hit.normal, down) < -LEAST_GROUND_COSINE;
    solved->length = solved->near_ground ? hit.distance - wheel->radius : travel;
    shown->contact = solved->near_ground && solved->length <= travel;
    shown->material = shown->contact ? hit.material : 0;
    shown->suspension_length = float_clamp(solved->length, 0, travel);
    tick->touching += shown->contact;
    solved->friction = tick->def->grip * wheel->grip;
    if (!solved->near_ground) {
        return;
    }
    wheel_ground *ground = &tick->grounds[index];
    *ground = (wheel_ground){
        .slot = hit.slot, .normal = hit.normal, .point = vec3_add_scaled(mount, down, hit.distance)};
    if (hit.slot) {
        stand_on_body(tick, ground, &hit.position);
    } else {
        solved->friction *= material_find(scene_materials(tick->physics), hit.material).grip;
    }
}

static void measure_motion(vehicle_tick *tick) {
    vehicle_solver *solver = &tick->solver;
    far_vec3 velocity = tick->body.velocity;
    float friction = 0;
    for (uint32_t i = 0; i < solver->wheel_count; i++) {
        if (solver->wheels[i].near_ground && solver->wheels[i].length <= tick->def->suspension_travel) {
            velocity = vec3_add_scaled(velocity, tick->grounds[i].velocity, -1 / (float)tick->touching);
        }
        friction += solver->wheels[i].friction / (float)solver->wheel_count;
    }
    tick->travel = vec3_mul(basis_to_local(&tick->axes, velocity), vec3(1, 1, -1));
    float pressing =
        vec3_length(tick->profile->gravity) + tick->def->downforce * tick->travel.z * tick->travel.z;
    tick->cornering = friction * pressing;
    solver->nominal_load = pressing * solver->seconds / (float)solver->wheel_count;
}

static void measure_layout(vehicle_tick *tick) {
    uint32_t count = tick->solver.wheel_count;
    float fixed = 0;
    for (uint32_t i = 0; i < count; i++) {
        far_vec3 at = tick->wheels[i].position;
        if (tick->wheels[i].steer == 0) {
            fixed++;
            tick->pivot += (at.z - tick->pivot) / fixed;
        }
        tick->solver.wheels[i].partner = i;
        for (uint32_t other = 0; other < count; other++) {
            if (at.x * tick->wheels[other].position.x < 0 && at.z == tick->wheels[other].position.z) {
                tick->solver.wheels[i].partner = other;
            }
        }
    }
    tick->wheelbase = 0.01f;
    for (uint32_t i = 0; i < count; i++) {
        if (tick->wheels[i].steer != 0) {
            tick->wheelbase = float_max(tick->wheelbase, float_abs(tick->pivot - tick->wheels[i].position.z));
        }
    }
}

// The tangent of the steering angle, to the right. Full lock asks for what the tyres can give at this
// speed, and for more when it is into a slide.
static float steering_tangent(const vehicle_tick *tick, float steering) {
    float sine = 0;
    float cosine = 0;
    float_sin_cos(tick->def->steer_angle, &sine, &cosine);
    float speed = float_max(float_abs(tick->travel.z), CRAWL_SPEED);
    float slide = float_max((steering > 0 ? tick->travel.x : -tick->travel.x) / speed, 0);
    float useful = tick->wheelbase * tick->cornering / (speed * speed) +
                   STEER_PAST_GRIP * tick->def->slip_angle +
                   (tick->travel.z > 0 ? float_max(slide - tick->def->slip_angle, 0) : 0);
    return steering * float_min(sine / cosine, useful);
}

static wheel_row make_row(const vehicle_tick *tick, far_vec3 direction, far_vec3 lever) {
    far_vec3 per_mass = vec3_scale(tick->profile->inverse_inertia, 1 / tick->profile->inverse_mass);
    far_vec3 turn = basis_to_world(&tick->axes, vec3_mul(basis_to_local(&tick->axes, lever), per_mass));
    return (wheel_row){direction, lever, turn,
                       .give = vec3_dot(direction, direction) + vec3_dot(lever, turn)};
}

static wheel_row make_wheel_row(const vehicle_tick *tick, const wheel_ground *ground, far_vec3 direction,
                                far_vec3 point, float push) {
    wheel_row row = make_row(tick, direction, vec3_cross(point, direction));
    row.ground_speed = vec3_dot(ground->velocity, direction);
    row.impulse = push * tick->solver.seconds;
    return row;
}

// The inner wheel turns further (Ackermann), so that the tyres do not fight in a tight turn.
static void aim_wheel(vehicle_tick *tick, uint32_t index, float tangent, wheel_state *shown) {
    const wheel_def *wheel = &tick->wheels[index];
    float ahead = float_max(1 - wheel->position.x * tangent / tick->wheelbase, 0.25f);
    float across = wheel->steer * tangent;
    shown->steering = across == 0 ? 0 : float_atan2(-across, ahead);
    solver_wheel *solved = &tick->solver.wheels[index];
    if (!solved->near_ground) {
        return;
    }
    const wheel_ground *ground = &tick->grounds[index];
    far_vec3 heading = basis_to_world(&tick->axes, vec3(across, 0, -ahead));
    far_vec3 right = vec3_normalize_or(vec3_cross(heading, ground->normal), tick->axes.axis[0]);
    // Tyres push from nearer the height of the centre of mass, as if the mass were lower.
    far_vec3 raised = vec3_add_scaled(ground->point, ground->normal,
                                      (tick->def->lean - 1) * vec3_dot(ground->point, ground->normal));
    solved->right = make_wheel_row(tick, ground, right, raised, shown->push.x);
    solved->up = make_wheel_row(tick, ground, ground->normal, ground->point, shown->push.y);
    solved->forward = make_wheel_row(tick, ground, vec3_cross(ground->normal, right), raised, shown->push.z);
}

// At full throttle the engine and the drag balance at the top speed.
static float engine_pull(const vehicle_def *def, float throttle, float speed) {
    float top = throttle > 0 ? def->top_speed : def->reverse_speed;
    float fraction = speed * speed / (top * top);
    return throttle * float_max(def->acceleration * (1 - fraction) + def->drag * speed * speed, 0);
}

static void work_pedals(vehicle_tick *tick, const player_input *input, vehicle_state *state) {
    const vehicle_def *def = tick->def;
    vehicle_solver *solver = &tick->solver;
    float throttle = (float)input->forward / INPUT_AXIS_MAX;
    float speed = tick->travel.z;
    bool against = throttle * speed < 0 && float_abs(speed) > CRAWL_SPEED;
    float pedal = input->buttons & INPUT_BRAKE ? 1 : against ? float_abs(throttle) : 0;
    float pull = pedal > 0 ? 0 : engine_pull(def, throttle, speed);
    float braking = pedal * def->braking + (throttle == 0 ? def->rolling : 0);
    state->held =
        throttle == 0 && def->hold_speed > 0 && (state->held || vec3_length(tick->travel) < def->hold_speed);
    solver->pull = pull * solver->seconds;
    solver->braking = braking * solver->seconds;
    for (uint32_t i = 0; i < solver->wheel_count; i++) {
        const wheel_def *wheel = &tick->wheels[i];
        solver->wheels[i].driven = wheel->driven;
        solver->wheels[i].locked = state->held || (wheel->handbrake && (input->buttons & INPUT_HANDBRAKE));
    }
}

// Cargo pushes on the chassis after the tyres have been solved, and would walk a parked car down a
// slope a little on each tick. So locked tyres pull back towards where they stopped.
static void hold_to_anchor(vehicle_tick *tick, vehicle_state *state) {
    vehicle_solver *solver = &tick->solver;
    far_vec3 moved = position_offset(&state->anchor, &tick->body.position);
    far_quat turn = quat_mul(tick->body.rotation, quat_inverse(state->anchor_rotation));
    far_vec3 turned = vec3_scale(vec3(turn.x, turn.y, turn.z), turn.w < 0 ? -2 : 2);
    float strayed = vec3_length(moved) + tick->profile->outer_radius * vec3_length(turned);
    bool holds = state->held && tick->touching && !tick->ground_may_move;
    bool gripping = false;
    for (uint32_t i = 0; i < solver->wheel_count; i++) {
        gripping |= state->wheels[i].contact && state->wheels[i].slip < ANCHOR_SKID_SPEED;
    }
    if (!holds || !gripping || !state->anchored || strayed > ANCHOR_BREAK_METRES) {
        state->anchored = holds;
        state->anchor = holds ? tick->body.position : (far_position){0};
        state->anchor_rotation = holds ? tick->body.rotation : (far_quat){0};
        return;
    }
    float rate = float_min(ANCHOR_RATE, 0.5f / solver->seconds);
    for (uint32_t i = 0; i < 2 * solver->wheel_count; i++) {
        wheel_row *row = i % 2 ? &solver->wheels[i / 2].forward : &solver->wheels[i / 2].right;
        float slid = vec3_dot(moved, row->direction) + vec3_dot(turned, row->lever);
        row->ground_speed -= rate * (slid - float_clamp(slid, -ANCHOR_SLACK_METRES, ANCHOR_SLACK_METRES));
    }
}

// Keeps the car from turning faster than its path can, as braking single wheels would.
static void watch_for_spin(vehicle_tick *tick) {
    vehicle_solver *solver = &tick->solver;
    float speed = vec3_length(tick->travel);
    float slide = tick->travel.x / speed;
    float path_rate = tick->cornering / speed + SLIDE_RECOVERY_RATE * SLIDE_ALLOWED * tick->def->slip_angle;
    solver->yaw = make_row(tick, vec3(0, 0, 0), tick->axes.axis[1]);
    solver->yaw_low = -path_rate - SLIDE_RECOVERY_RATE * slide;
    solver->yaw_high = path_rate - SLIDE_RECOVERY_RATE * slide;
    solver->yaw_effort = tick->def->stability * tick->cornering * solver->seconds * tick->wheelbase / 2 *
                         (float)tick->touching / (float)solver->wheel_count;
}

static void feel_the_air(vehicle_tick *tick) {
    const vehicle_def *def = tick->def;
    vehicle_solver *solver = &tick->solver;
    far_vec3 velocity = tick->body.velocity;
    solver->velocity = vec3_scale(velocity, 1 / (1 + def->drag * vec3_length(velocity) * solver->seconds));
    solver->spin = tick->body.angular_velocity;
    if (tick->touching) {
        float pressing = def->downforce * tick->travel.z * tick->travel.z;
        solver->velocity = vec3_add_scaled(solver->velocity, tick->axes.axis[1], -pressing * solver->seconds);
    } else {
        solver->spin = vec3_scale(solver->spin, 1 / (1 + def->air_damping * solver->seconds));
    }
}

static bool is_all_but_parked(const vehicle_tick *tick) {
    const vehicle_solver *solver = &tick->solver;
    float radius = tick->profile->outer_radius;
    float speed = vec3_length(solver->velocity) + radius * vec3_length(solver->spin);
    float change = vec3_length(vec3_sub(solver->velocity, tick->body.velocity)) +
                   radius * vec3_length(vec3_sub(solver->spin, tick->body.angular_velocity));
    return speed < PARKED_SPEED + LATTICE_METRES / solver->seconds &&
           change < PARKED_ACCELERATION * solver->seconds;
}

static void show_wheel(const vehicle_tick *tick, uint32_t index, bool parked, wheel_state *shown) {
    const vehicle_solver *solver = &tick->solver;
    const solver_wheel *wheel = &solver->wheels[index];
    shown->slip = 0;
    if (wheel->locked || parked) {
        shown->spin = 0;
    }
    if (shown->contact && !parked) {
        float rolling = row_speed(solver, &wheel->forward);
        float wheelspin = !wheel->spinning ? 0 : solver->pull > 0 ? WHEELSPIN_SPEED : -WHEELSPIN_SPEED;
        float tread = wheel->locked ? 0 : rolling + wheelspin;
        shown->spin = tread / tick->wheels[index].radius;
        shown->slip = vec3_length(vec3(row_speed(solver, &wheel->right), 0, tread - rolling));
    } else if (!parked) {
        shown->spin = float_abs(shown->spin) > 0.01f ? shown->spin / (1 + solver->seconds) : 0;
    }
    if (shown->spin != 0) {
        float turns =
            float_clamp((shown->rotation + shown->spin * solver->seconds) / (2 * FLOAT_PI), -1e6f, 1e6f);
        shown->rotation = (turns - (float)float_floor(turns)) * (2 * FLOAT_PI);
    }
}

static void plan_reaction(const vehicle_tick *tick, uint32_t index, vehicle_plan *plan) {
    const solver_wheel *wheel = &tick->solver.wheels[index];
    const wheel_ground *ground = &tick->grounds[index];
    if (ground->coupling > 0 && wheel->up.impulse > 0) {
        const basis frame = {{wheel->right.direction, wheel->up.direction, wheel->forward.direction}};
        far_vec3 push = vec3(wheel->right.impulse, wheel->up.impulse, wheel->forward.impulse);
        far_vec3 impulse =
            vec3_scale(basis_to_world(&frame, push), -ground->coupling / tick->profile->inverse_mass);
        plan->reactions[plan->reaction_count++] =
            (wheel_reaction){ground->slot, impulse, vec3_cross(ground->from_ground, impulse)};
    }
}

static void conclude(vehicle_tick *tick, bool idle, vehicle_state *state, vehicle_plan *plan) {
    vehicle_solver *solver = &tick->solver;
    bool carried = false;
    for (uint32_t i = 0; i < solver->wheel_count; i++) {
        carried |= solver->wheels[i].up.impulse > 0;
    }
    bool parked = carried && idle && is_all_but_parked(tick);
    for (uint32_t i = 0; i < solver->wheel_count; i++) {
        const solver_wheel *wheel = &solver->wheels[i];
        // While it is parked every tick repeats the last exactly, so sleeping changes nothing.
        if (!parked || !state->parked) {
            state->wheels[i].push = vec3_scale(
                vec3(wheel->right.impulse, wheel->up.impulse, wheel->forward.impulse), 1 / solver->seconds);
        }
        show_wheel(tick, i, parked, &state->wheels[i]);
        plan_reaction(tick, i, plan);
    }
    state->parked = parked;
    if (parked) {
        solver->velocity = solver->spin = vec3(0, 0, 0);
    } else if (!carried) {
        feel_the_air(tick);
    }
    // One that lies on its roof is left to fall asleep as any body does.
    bool lying = idle && vec3_length(tick->body.velocity) < CRAWL_SPEED;
    plan->support = carried ? VEHICLE_CARRIED : lying ? VEHICLE_UNTOUCHED : VEHICLE_FLYING;
    plan->may_sleep = idle && !tick->ground_may_move;
    plan->velocity_change = vec3_sub(solver->velocity, tick->body.velocity);
    plan->spin_change = vec3_sub(solver->spin, tick->body.angular_velocity);
}

float vehicle_reach(const vehicle_def *def, const shape *chassis) {
    wheel_def wheels[VEHICLE_WHEELS_MAX];
    float reach = 0;
    for (uint32_t i = vehicle_wheels(def, chassis, wheels); i-- > 0;) {
        far_vec3 farthest = vec3_abs(wheels[i].position);
        float droop = wheels[i].radius + def->suspension_travel;
        farthest.y = float_max(farthest.y, float_abs(wheels[i].position.y - droop));
        far_vec3 outside = vec3_max(vec3_sub(farthest, chassis->half_extents), vec3(0, 0, 0));
        reach = float_max(reach, vec3_length(outside) - chassis->radius);
    }
    return reach;
}

void vehicle_plan_tick(const scene *physics, uint32_t worker, uint32_t slot, const vehicle_def *def,
                       const player_input *input, vehicle_state *state, vehicle_plan *plan) {
    static const player_input no_driver;
    input = input ? input : &no_driver;
    const body_store *bodies = scene_bodies(physics);
    body_row row = store_row(bodies, slot);
    const body_profile *profile = row_profile(bodies, row);
    *plan = (vehicle_plan){0};
    if (profile->def.motion != MOTION_DYNAMIC ||
        (!store_is_awake(bodies, slot) && !vehicle_input_wakes(input))) {
        return;
    }
    vehicle_tick tick = {
        physics, def, profile, slot, row_state(bodies, row), .axes = basis_of(row_rotation(row))};
    vehicle_solver *solver = &tick.solver;
    solver->def = def;
    solver->seconds = scene_timing(physics)->tick_seconds;
    solver->wheel_count = vehicle_wheels(def, &profile->def.form, tick.wheels);
    if (state->wheel_count != solver->wheel_count) {
        *state = (vehicle_state){state->steering, state->held, .wheel_count = solver->wheel_count};
    }
    for (uint32_t i = 0; i < solver->wheel_count; i++) {
        find_ground(&tick, worker, i, &state->wheels[i]);
    }
    measure_motion(&tick);
    measure_layout(&tick);

    float most_turn = def->steer_rate * solver->seconds;
    state->steering = float_clamp((float)input->right / INPUT_AXIS_MAX, state->steering - most_turn,
                                  state->steering + most_turn);
    float tangent = steering_tangent(&tick, state->steering);
    for (uint32_t i = 0; i < solver->wheel_count; i++) {
        aim_wheel(&tick, i, tangent, &state->wheels[i]);
    }
    work_pedals(&tick, input, state);
    hold_to_anchor(&tick, state);
    if (tick.travel.z > CRAWL_SPEED && !(input->buttons & INPUT_HANDBRAKE)) {
        watch_for_spin(&tick);
    }

    feel_the_air(&tick);
    solver->velocity = vec3_add_scaled(solver->velocity, profile->gravity, solver->seconds);
    vehicle_solve(solver);
    conclude(&tick, !vehicle_input_wakes(input) && state->steering == 0, state, plan);
    plan->reach_metres = vehicle_reach(def, &profile->def.form);
}

void vehicle_apply(scene *physics, uint32_t slot, const vehicle_plan *plan) {
    if (plan->support == VEHICLE_UNTOUCHED) {
        return;
    }
    body_state body = row_state(scene_bodies(physics), store_row(scene_bodies(physics), slot));
    far_vec3 velocity = vec3_add(body.velocity, plan->velocity_change);
    far_vec3 spin = vec3_add(body.angular_velocity, plan->spin_change);
    if (plan->support == VEHICLE_CARRIED) {
        scene_carry(physics, slot, velocity, spin, plan->may_sleep);
    } else {
        scene_set_velocity(physics, slot, velocity, spin);
    }
    scene_set_reach(physics, slot, plan->reach_metres);
    for (uint32_t i = 0; i < plan->reaction_count; i++) {
        const wheel_reaction *reaction = &plan->reactions[i];
        scene_push(physics, reaction->slot, reaction->impulse, reaction->angular_impulse);
    }
}
