// Golden scenes of characters and vehicles on courses made of bodies, with clients who see the past.
#include "common/math/trig.h"
#include "tests/golden/scenes.h"

static void configure_course(world_settings *settings, mover_type type) {
    memcpy(settings->origin, (int64_t[3]){-((int64_t)1 << 40), 31, 2040}, sizeof settings->origin);
    settings->ground = terrain_def_default(TERRAIN_FLAT);
    settings->player = stage_mover(type, position_of_metres(settings->origin));
    memcpy(settings->player.kind, "player", sizeof "player");
    settings->player_spread = 5;
    settings->lag_compensation = (rewind_settings){2, {"player", "prop"}, 200};
}

static void add_block(stage *set, far_vec3 half, body_motion motion, far_vec3 at, float tilt) {
    entity_def def = stage_body(set, shape_box(half), motion, at);
    def.state.rotation = quat_from_axis_angle(vec3(1, 0, 0), tilt);
    if (motion == MOTION_KINEMATIC) {
        def.state.velocity = vec3(0.3f, 0.2f, -0.5f);
        def.state.angular_velocity.y = 0.4f;
    }
    def.body.density = 150;
    memcpy(def.kind, "idle", sizeof "idle");
    stage_spawn(set, &def);
}

// Nobody else steers or meddles with it.
static void add_idler(stage *set, mover_type type, far_vec3 at, float tilt) {
    entity_def def = stage_mover(type, stage_place(set, at));
    def.state.rotation = quat_from_axis_angle(vec3(1, 0, 0), tilt);
    memcpy(def.kind, "idle", sizeof "idle");
    stage_spawn(set, &def);
}

static void steer_first(stage *set, uint32_t count, player_input input, uint32_t ticks) {
    for (far_id id = 1; id <= count; id++) {
        stage_give(set, &(command){.type = COMMAND_STEER, .entity = id, .steer = {input, ticks}});
    }
}

enum {
    WALKING_LANES = 7,
    DRIVING_LANES = 3
};

// Lanes run towards -Z: stairs, a ramp, a cliff, a low roof, a crate, a corner and another character.
static void build_walking_lanes(stage *set) {
    for (int lane = 0; lane < WALKING_LANES; lane++) {
        add_idler(set, MOVER_CHARACTER, vec3(20 + 4 * (float)lane, 1, 0), 0);
    }
    for (int step = 1; step <= 4; step++) {
        add_block(set, vec3(1, 0.11f * (float)step, 0.3f), MOTION_STATIC,
                  vec3(20, 0.11f * (float)step, -1 - 0.6f * (float)step), 0);
    }
    add_block(set, vec3(1, 0.1f, 0.5f), MOTION_STATIC, vec3(20, 2.2f, -1), 0);
    add_block(set, vec3(1, 0.1f, 3), MOTION_STATIC, vec3(24, 0.9f, -4), 0.4f);
    add_block(set, vec3(1, 0.1f, 3), MOTION_STATIC, vec3(28, 2, -3), 1.1f);
    add_block(set, vec3(1, 0.1f, 3), MOTION_STATIC, vec3(32, 2, -3), -0.3f);
    add_block(set, vec3(0.5f, 0.5f, 0.5f), MOTION_DYNAMIC, vec3(36.2f, 0.5f, -2), 0);
    for (int side = -1; side <= 1; side += 2) {
        entity_def wall =
            stage_body(set, shape_box(vec3(0.1f, 2, 2)), MOTION_STATIC, vec3(40.2f + (float)side, 2, -3));
        wall.state.rotation = quat_from_axis_angle(vec3(0, 1, 0), 0.6f * (float)side);
        stage_spawn(set, &wall);
    }
    add_idler(set, MOVER_CHARACTER, vec3(44.1f, 1, -3), 0);
}

static void build_playground(stage *set) {
    add_block(set, vec3(2, 0.2f, 2), MOTION_KINEMATIC, vec3(-12, 0.3f, 0), 0);
    add_idler(set, MOVER_CHARACTER, vec3(-11, 1.5f, 0), 0);
    add_idler(set, MOVER_CHARACTER, vec3(-12, 1, -2.8f), 0);
    add_block(set, vec3(2, 0.2f, 1), MOTION_DYNAMIC, vec3(-20, 0.2f, 0), 0);
    add_idler(set, MOVER_CHARACTER, vec3(-19, 2, 0), 0);
    // More neighbours than a character keeps track of.
    add_idler(set, MOVER_CHARACTER, vec3(0, 1.4f, 20), 0);
    for (int i = 0; i < 80; i++) {
        far_vec3 at = vec3_add(vec3_mul(stage_random_vector(set, 0.4f), vec3(1, 0.1f, 1)), vec3(0, 0.2f, 20));
        add_block(set, vec3(0.05f, 0.05f, 0.05f), MOTION_STATIC, at, (float)i);
    }
    entity_def boulder = stage_body(set, shape_sphere(0.7f), MOTION_DYNAMIC, vec3(-26, 1.5f, 0.2f));
    boulder.state.velocity.x = 12;
    stage_spawn(set, &boulder);
    for (uint32_t i = 0; i < 12; i++) {
        far_vec3 at = vec3_add(vec3_mul(stage_random_vector(set, 5), vec3(1, 0, 1)), vec3(0, 1, 0));
        entity_def def = i < 3 ? stage_mover(MOVER_CHARACTER, stage_place(set, at))
                               : stage_body(set, stage_random_shape(set, i, 0.4f), (body_motion)(i % 2), at);
        stage_spawn(set, &def);
    }
}

static void keep_busy(stage *set) {
    if (set->tick % 5 == 4) {
        stage_meddle(set);
    }
    stage_steer_movers(set);
    stage_host_clients(set, 3);
    stage_query(set);
}

static void configure_walkers(world_settings *settings) {
    configure_course(settings, MOVER_CHARACTER);
}

static void direct_walkers(stage *set) {
    if (set->tick == 0) {
        build_walking_lanes(set);
        build_playground(set);
    } else if (set->tick == 5 || set->tick == 100) {
        uint16_t buttons = set->tick == 5 ? 0 : INPUT_JUMP | INPUT_RUN;
        steer_first(set, WALKING_LANES, (player_input){.forward = INPUT_AXIS_MAX, .buttons = buttons}, 90);
    }
    keep_busy(set);
}

const golden_scene walkers_scene = {"walkers", 160, configure_walkers, direct_walkers};

static void add_truck(stage *set) {
    entity_def truck = stage_mover(MOVER_VEHICLE, stage_place(set, vec3(0, 1.2f, 12)));
    vehicle_def *def = &truck.mover.vehicle;
    def->wheel_count = 6;
    def->downforce = 0.004f;
    for (uint32_t i = 0; i < def->wheel_count; i++) {
        float axle = (float)(i >> 1) - 1;
        def->wheels[i] = wheel_def_default();
        def->wheels[i].position = vec3(i % 2 ? 0.9f : -0.9f, -0.2f, 1.6f * axle);
        def->wheels[i].steer = -axle;
        def->wheels[i].driven = i >= 2;
        def->wheels[i].handbrake = i >= 4;
    }
    stage_spawn(set, &truck);
}

// Lanes hold a jump, a crash and a run over a loose plank. Other cars stand on a slope, a lift and a raft.
static void build_track(stage *set) {
    for (int lane = 0; lane < DRIVING_LANES; lane++) {
        add_idler(set, MOVER_VEHICLE, vec3(40 + 10 * (float)lane, 0.9f, 0), 0);
    }
    add_block(set, vec3(1, 0.1f, 3), MOTION_STATIC, vec3(40.7f, 0.6f, -7), 0.3f);
    add_block(set, vec3(1, 0.8f, 0.5f), MOTION_DYNAMIC, vec3(50.8f, 0.8f, -7), 0);
    add_block(set, vec3(2, 0.05f, 1), MOTION_DYNAMIC, vec3(60, 0.05f, -4), 0);
    add_block(set, vec3(3, 0.1f, 5), MOTION_STATIC, vec3(-40, 2, 0), 0.25f);
    add_idler(set, MOVER_VEHICLE, vec3(-40, 2.9f, 0), 0.25f);
    add_block(set, vec3(3, 0.2f, 4), MOTION_KINEMATIC, vec3(-55, 0.3f, 0), 0);
    add_idler(set, MOVER_VEHICLE, vec3(-55, 1.3f, 0), 0);
    add_block(set, vec3(3, 0.2f, 4), MOTION_DYNAMIC, vec3(-70, 0.2f, 0), 0);
    add_idler(set, MOVER_VEHICLE, vec3(-70, 1.2f, 0), 0);
    add_idler(set, MOVER_VEHICLE, vec3(-85, 0.8f, 0), 0);
    add_block(set, vec3(0.4f, 0.4f, 0.4f), MOTION_DYNAMIC, vec3(-84.6f, 2.5f, 1), 0);
    add_truck(set);
}

static void configure_drivers(world_settings *settings) {
    configure_course(settings, MOVER_VEHICLE);
}

static void direct_drivers(stage *set) {
    static const player_input phases[] = {
        {.forward = INPUT_AXIS_MAX},
        {.forward = INPUT_AXIS_MAX},
        {.forward = INPUT_AXIS_MAX, .right = 9000},
        {.right = -INPUT_AXIS_MAX, .buttons = INPUT_HANDBRAKE},
        {.buttons = INPUT_BRAKE},
        {.forward = -INPUT_AXIS_MAX},
    };
    if (set->tick == 0) {
        build_track(set);
    } else if (set->tick % 40 == 1) {
        steer_first(set, DRIVING_LANES, phases[set->tick / 40], 40);
    }
    keep_busy(set);
}

const golden_scene drivers_scene = {"drivers", 240, configure_drivers, direct_drivers};
