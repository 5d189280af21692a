// Golden scenes of rigid bodies: a busy pile, stacks that sleep, and drifters at the edge of the range.
#include "common/math/trig.h"
#include "tests/golden/scenes.h"

static void configure_pile(world_settings *settings) {
    memcpy(settings->origin, (int64_t[3]){31000, -7, -2048}, sizeof settings->origin);
}

static void build_pit(stage *set) {
    entity_def floor = stage_body(set, shape_box(vec3(2000, 1, 2000)), MOTION_STATIC, vec3(700, -1, -900));
    stage_spawn(set, &floor);
    for (int side = 0; side < 4; side++) {
        far_quat turn = quat_from_axis_angle(vec3(0, 1, 0), (float)side * FLOAT_PI / 2);
        entity_def rail =
            stage_body(set, shape_capsule(1, 300), MOTION_STATIC, quat_rotate(turn, vec3(4.5f, 0.7f, 0)));
        rail.state.rotation = quat_mul(turn, quat_from_axis_angle(vec3(1, 0, 0), FLOAT_PI / 2));
        stage_spawn(set, &rail);
    }
    entity_def dome = stage_body(set, shape_sphere(200), MOTION_STATIC, vec3(1, -199.7f, 1));
    stage_spawn(set, &dome);
    entity_def paddle = stage_body(set, shape_box(vec3(3, 0.4f, 0.2f)), MOTION_KINEMATIC, vec3(0, 0.7f, 0));
    paddle.state.angular_velocity.y = 1.5f;
    stage_spawn(set, &paddle);
    for (uint32_t i = 0; i < 3; i++) {
        entity_def sensor =
            stage_body(set, stage_random_shape(set, i, 1), (body_motion)i, vec3((float)i, 2, 0));
        sensor.body.sensor = true;
        stage_spawn(set, &sensor);
    }
}

static void pour(stage *set, uint32_t index) {
    far_vec3 at = vec3_add(stage_random_vector(set, 2.5f), vec3(0, 4, 0));
    entity_def def = stage_body(set, stage_random_shape(set, index, 0.45f), MOTION_DYNAMIC, at);
    def.state.rotation = stage_random_rotation(set);
    def.state.angular_velocity = stage_random_vector(set, index % 11 ? 3 : 100);
    def.body.density = 200 + 3000 * rng_unit(&set->chance);
    def.body.friction = rng_unit(&set->chance);
    def.body.restitution = index % 4 ? 0 : 0.7f;
    def.body.gravity_scale = index % 5 ? 1 : 1.7f;
    def.body.linear_damping = index % 7 ? 0 : 0.5f;
    def.body.angular_damping = index % 2 ? 0 : 0.8f;
    def.body.rolling_resistance *= (float)(index % 4);
    def.body.layer = index % 8 ? 1 : 2;
    def.body.mask = index % 9 ? UINT32_MAX : 1;
    stage_spawn(set, &def);
}

static void shoot(stage *set) {
    far_vec3 from = vec3_add(stage_random_vector(set, 6), vec3(0, 9, 0));
    entity_def def =
        stage_body(set, stage_random_shape(set, (uint32_t)set->tick, 0.06f), MOTION_DYNAMIC, from);
    def.state.velocity = vec3_scale(vec3_sub(stage_random_vector(set, 2), from), 35);
    def.state.angular_velocity = stage_random_vector(set, 40);
    stage_spawn(set, &def);
}

static void direct_pile(stage *set) {
    if (set->tick == 0) {
        build_pit(set);
    }
    for (uint32_t i = 0; set->tick % 20 == 0 && set->tick < 60 && i < 22; i++) {
        pour(set, i);
    }
    if (set->tick % 13 == 12) {
        shoot(set);
    }
    if (set->tick % 3 == 2) {
        stage_meddle(set);
    }
    stage_query(set);
}

const golden_scene pile_scene = {"pile", 160, configure_pile, direct_pile};

static void configure_rest(world_settings *settings) {
    settings->ground = terrain_def_default(TERRAIN_FLAT);
}

static void build_stacks(stage *set) {
    for (int row = 0; row < 4; row++) {
        for (int i = row; i < 4; i++) {
            far_vec3 at = vec3((float)i * 1.05f - (float)row * 0.525f - 2, 0.5f + (float)row, 0);
            entity_def box = stage_body(set, shape_box(vec3(0.5f, 0.5f, 0.5f)), MOTION_DYNAMIC, at);
            stage_spawn(set, &box);
        }
    }
    for (int i = 0; i < 6; i++) {
        far_vec3 at = vec3(8, 0.3f + (float)(i >> 1) * 0.6f, 0);
        bool crosswise = i >> 1 == 1;
        at = vec3_add_scaled(at, crosswise ? vec3(1, 0, 0) : vec3(0, 0, 1), i % 2 ? 0.6f : -0.6f);
        entity_def log = stage_body(set, shape_capsule(0.3f, 1), MOTION_DYNAMIC, at);
        log.state.rotation = quat_from_axis_angle(crosswise ? vec3(1, 0, 0) : vec3(0, 0, 1), FLOAT_PI / 2);
        stage_spawn(set, &log);
    }
    // More bodies on one tray than the solver has colours.
    entity_def tray = stage_body(set, shape_box(vec3(3, 0.2f, 3)), MOTION_DYNAMIC, vec3(-12, 0.2f, 0));
    stage_spawn(set, &tray);
    for (int i = 0; i < 36; i++) {
        int row = i / 6;
        far_vec3 at = vec3((float)(i % 6) - 14.5f, 0.7f, (float)row - 2.5f);
        shape form = i % 2 ? shape_sphere(0.3f) : shape_box(vec3(0.3f, 0.3f, 0.3f));
        entity_def cup = stage_body(set, form, MOTION_DYNAMIC, at);
        stage_spawn(set, &cup);
    }
}

// The save finds most of it asleep. Afterwards each island is woken in another way.
static void direct_rest(stage *set) {
    if (set->tick == 0) {
        build_stacks(set);
    } else if (set->tick == 110) {
        entity_def ball = stage_body(set, shape_sphere(0.6f), MOTION_DYNAMIC, vec3(0, 1.5f, -4));
        ball.state.velocity.z = 14;
        stage_spawn(set, &ball);
    } else if (set->tick == 130) {
        stage_fill(set, stage_place(set, vec3(6, -2, -3)), 3, 2, MATERIAL_AIR);
    } else if (set->tick == 170) {
        stage_give(set, &(command){.type = COMMAND_REMOVE, .entity = 17});
    }
}

const golden_scene rest_scene = {"rest", 200, configure_rest, direct_rest};

static void configure_void(world_settings *settings) {
    memcpy(settings->origin, (int64_t[3]){METRE_LIMIT - 150, 77, 150 - METRE_LIMIT}, sizeof settings->origin);
    settings->tick_rate = 23;
    settings->gravity = vec3(0.2f, 0, -0.1f);
    settings->sleep = false;
    settings->player.state.position = position_of_metres(settings->origin);
}

static void release_drifters(stage *set) {
    for (uint32_t i = 0; i < 600; i++) {
        float size = i % 150 < 3 ? 12 : i % 2 ? 1 : 0.02f;
        shape form = stage_random_shape(set, i, size);
        entity_def def = stage_body(set, form, MOTION_DYNAMIC, stage_random_vector(set, 120));
        def.state.rotation = stage_random_rotation(set);
        // Some are so slow that their squares are subnormal.
        def.state.velocity = stage_random_vector(set, i % 50 == 7 ? 570 : i % 10 ? 20 : 1e-20f);
        def.state.angular_velocity = stage_random_vector(set, i % 10 ? 4 : 1e-20f);
        def.body.linear_damping = i % 4 ? 0 : 0.3f;
        stage_spawn(set, &def);
    }
    entity_def hermit = entity_def_default();
    stage_spawn(set, &hermit);
}

static void direct_void(stage *set) {
    if (set->tick == 0) {
        release_drifters(set);
    }
    stage_host_clients(set, 2);
    stage_meddle(set);
    stage_query(set);
    entity_status status;
    if (world_entity_status(set->sim, stage_random_entity(set), &status)) {
        const far_position zero = {0};
        stage_note_vector(set, position_offset(&zero, &status.state.position));
    }
}

const golden_scene void_scene = {"void", 40, configure_void, direct_void};
