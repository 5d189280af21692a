// A golden scene of what strains the physics: floors in pieces, bouncy rows, heavy loads, things that spin,
// crushers, bullets, loaded cars and walkers. They are close enough to run into each other. All is drawn from
// the world's seed, so other seeds give other yards.
#include "common/math/trig.h"
#include "tests/golden/scenes.h"

// One exhibit's place, and the way that it faces.
typedef struct {
    stage *set;
    far_position ground;
    far_quat facing;
} plot;

static float between(const plot *at, float least, float most) {
    return least + (most - least) * rng_unit(&at->set->chance);
}

static entity_def body_on(const plot *at, shape form, body_motion motion, far_vec3 offset) {
    entity_def def = stage_body(at->set, form, motion, vec3(0, 0, 0));
    def.state.position = position_moved(at->ground, quat_rotate(at->facing, offset));
    def.state.rotation = at->facing;
    return def;
}

static void spawn_moving(const plot *at, entity_def def, far_vec3 velocity) {
    def.state.velocity = quat_rotate(at->facing, velocity);
    stage_spawn(at->set, &def);
}

static void fix_box(const plot *at, far_vec3 half, far_vec3 offset) {
    spawn_moving(at, body_on(at, shape_box(half), MOTION_STATIC, offset), vec3(0, 0, 0));
}

static void add_mover(const plot *at, mover_type type, far_vec3 offset, bool wanders) {
    entity_def def = stage_mover(type, position_moved(at->ground, quat_rotate(at->facing, offset)));
    def.state.rotation = at->facing;
    memcpy(def.kind, wanders ? "busy" : "idle", sizeof "idle");
    stage_spawn(at->set, &def);
}

// Tiles that are flush with the ground or stand proud of it, and move together or not at all. A ramp and a
// rail in two lengths adjoin them.
static void build_tiles(const plot *at) {
    float half = between(at, 0.2f, 0.8f);
    uint32_t choice = rng_below(&at->set->chance, 6);
    float top = choice % 2 ? 0 : 0.4f;
    for (int i = 0; i < 16; i++) {
        int row = i / 4;
        far_vec3 middle = vec3(((float)(i % 4) * 2 - 3) * half, top - 0.2f, ((float)row * 2 - 3) * half);
        entity_def tile = body_on(at, shape_box(vec3(half, 0.2f, half)),
                                  choice < 4 ? MOTION_STATIC : MOTION_KINEMATIC, middle);
        tile.body.friction = i % 7 ? 0.6f : 0.1f;
        spawn_moving(at, tile, vec3(choice < 4 ? 0 : 0.5f, 0, 0));
    }
    entity_def ramp = body_on(at, shape_box(vec3(1, 0.1f, 4 * half)), MOTION_STATIC, vec3(4 * half, top, 0));
    ramp.state.rotation = quat_mul(at->facing, quat_from_axis_angle(vec3(0, 0, 1), 0.3f));
    stage_spawn(at->set, &ramp);
    for (int side = -1; side <= 1; side += 2) {
        entity_def rail = body_on(at, shape_capsule(0.15f, 2 * half), MOTION_STATIC,
                                  vec3((float)side * 2 * half, top + 0.1f, 4 * half));
        rail.state.rotation = quat_mul(at->facing, quat_from_axis_angle(vec3(0, 0, 1), FLOAT_PI / 2));
        stage_spawn(at->set, &rail);
    }
    for (uint32_t i = 0; i < 6; i++) {
        shape form = stage_random_shape(at->set, i, i < 3 ? 0.3f : 0.05f);
        far_vec3 offset = vec3(-3 * half, top + (i == 5 ? -0.05f : 0.4f), ((float)i - 2.5f) * half);
        far_vec3 swerve = stage_random_vector(at->set, 2);
        spawn_moving(at, body_on(at, form, MOTION_DYNAMIC, offset), vec3_add(swerve, vec3(4, 0, 1)));
    }
}

static void build_bouncy_row(const plot *at) {
    fix_box(at, vec3(3, 0.5f, 0.5f), vec3(0, 0, 0));
    fix_box(at, vec3(0.05f, 1, 0.5f), vec3(3, 1, 0));
    uint32_t type = rng_below(&at->set->chance, 2);
    float restitution = float_min(between(at, 0.5f, 1.3f), 1);
    float speed = between(at, 2, 40);
    for (int i = 0; i < 6; i++) {
        shape form = type ? shape_sphere(0.2f) : shape_box(vec3(0.2f, 0.2f, 0.2f));
        entity_def def = body_on(at, form, MOTION_DYNAMIC, vec3(i ? 0.4f * (float)i - 1 : -2.5f, 0.7f, 0));
        def.body.restitution = restitution;
        def.body.friction = 0.1f;
        spawn_moving(at, def, vec3(i ? 0 : speed, 0, 0));
    }
}

static void build_heavy_on_light(const plot *at) {
    for (int level = 0; level < 4; level++) {
        float half = level == 3 ? 0.7f : 0.25f;
        float drop = level == 3 ? between(at, 0, 0.5f) : 0;
        entity_def def = body_on(at, shape_box(vec3(half, 0.25f, half)), MOTION_DYNAMIC,
                                 vec3(0.01f * (float)level, 0.25f + 0.5f * (float)level + drop, 0));
        def.body.density = level == 3 ? between(at, 2000, 20000) : 300;
        stage_spawn(at->set, &def);
    }
}

// A driven bar and a loose one sweep through small things, and sticks and plates tumble down on them.
static void build_spinners(const plot *at) {
    for (uint32_t i = 0; i < 2; i++) {
        entity_def bar = body_on(at, shape_box(vec3(2, 0.15f, 0.05f)), i ? MOTION_DYNAMIC : MOTION_KINEMATIC,
                                 vec3(0, 0.2f + 1.5f * (float)i, 0));
        bar.state.angular_velocity.y = between(at, 5, 50);
        stage_spawn(at->set, &bar);
    }
    for (uint32_t i = 0; i < 8; i++) {
        shape form = i < 4   ? stage_random_shape(at->set, i, 0.12f)
                     : i % 2 ? shape_capsule(0.02f, 0.8f)
                             : shape_box(vec3(0.5f, 0.02f, 0.2f));
        far_vec3 offset = vec3_mul(stage_random_vector(at->set, 1.8f), vec3(1, 0, 1));
        offset.y = i < 2 ? 0.2f : i < 4 ? 1.8f : 3;
        entity_def def = body_on(at, form, MOTION_DYNAMIC, offset);
        def.state.rotation = stage_random_rotation(at->set);
        def.state.angular_velocity = stage_random_vector(at->set, 25);
        def.body.restitution = i % 3 ? 0 : 0.6f;
        stage_spawn(at->set, &def);
    }
}

static void build_crusher(const plot *at) {
    fix_box(at, vec3(1.5f, 0.1f, 1.5f), vec3(0, 0.1f, 0));
    fix_box(at, vec3(0.05f, 1, 1.5f), vec3(1.5f, 1, 0));
    entity_def press = body_on(at, shape_box(vec3(1.2f, 0.2f, 1.2f)), MOTION_KINEMATIC, vec3(0, 2.3f, 0));
    press.state.rotation = quat_mul(at->facing, quat_from_axis_angle(vec3(0, 0, 1), between(at, 0, 0.2f)));
    spawn_moving(at, press, vec3(0, -between(at, 1, 3), 0));
    for (uint32_t i = 0; i < 3; i++) {
        shape form = stage_random_shape(at->set, i, 0.25f);
        spawn_moving(at, body_on(at, form, MOTION_DYNAMIC, vec3(0.8f * (float)i - 0.8f, 0.6f, -0.6f)),
                     vec3(0, 0, 0));
    }
    add_mover(at, MOVER_CHARACTER, vec3(0, 1.11f, 0.6f), false);
}

static void build_loaded_car(const plot *at) {
    add_mover(at, MOVER_VEHICLE, vec3(0, 0.9f, 0), rng_below(&at->set->chance, 2) == 0);
    entity_def cargo = body_on(at, shape_box(vec3(0.4f, 0.2f, 0.4f)), MOTION_DYNAMIC, vec3(0, 1.6f, 0.8f));
    cargo.body.density = between(at, 100, 6000);
    stage_spawn(at->set, &cargo);
    add_mover(at, MOVER_CHARACTER, vec3(0, 2.4f, -0.8f), false);
    for (int i = 0; i < 3; i++) {
        fix_box(at, vec3(0.1f, 0.6f, 1), vec3(1.3f, 0.6f, 2 * (float)i - 3));
    }
}

static void build_walkers(const plot *at) {
    entity_def turntable = body_on(at, shape_box(vec3(1.5f, 0.1f, 1.5f)), MOTION_KINEMATIC, vec3(0, 0.1f, 0));
    turntable.state.angular_velocity.y = between(at, 0.2f, 2);
    stage_spawn(at->set, &turntable);
    spawn_moving(at, body_on(at, shape_box(vec3(0.3f, 0.3f, 0.3f)), MOTION_DYNAMIC, vec3(0.9f, 0.5f, 0.9f)),
                 vec3(0, 0, 0));
    for (int i = 0; i < 3; i++) {
        add_mover(at, MOVER_CHARACTER, vec3(0.7f * (float)i - 0.7f, 1.2f, 0), i > 0);
    }
    spawn_moving(at, body_on(at, shape_sphere(0.5f), MOTION_DYNAMIC, vec3(-4, 1.5f, 0)),
                 vec3(between(at, 4, 20), 0, 0));
}

void build_yard(stage *set, far_vec3 middle) {
    static void (*const exhibits[])(const plot *at) = {
        build_tiles,   build_bouncy_row, build_heavy_on_light, build_spinners, build_tiles,
        build_crusher, build_loaded_car, build_loaded_car,     build_walkers};
    float spacing = 4 + 5 * rng_unit(&set->chance);
    for (uint32_t i = 0; i < COUNT_OF(exhibits); i++) {
        uint32_t row = i / 3;
        far_vec3 offset = vec3_add_scaled(middle, vec3((float)(i % 3) - 1, 0, (float)row - 1), spacing);
        float heading = rng_below(&set->chance, 2) ? rng_symmetric(&set->chance, FLOAT_PI) : 0;
        exhibits[i](
            &(plot){set, stage_place_on_ground(set, offset), quat_from_axis_angle(vec3(0, 1, 0), heading)});
    }
}

static void shoot(stage *set) {
    far_vec3 from = vec3_add(stage_random_vector(set, 4), vec3(0, 5, 0));
    entity_def def = entity_def_default();
    def.body.form = stage_random_shape(set, (uint32_t)set->tick, set->tick % 2 ? 0.03f : 0.2f);
    def.body.restitution = set->tick % 4 ? 0 : 0.9f;
    def.state.position = stage_place_on_ground(set, from);
    def.state.velocity = vec3_sub(stage_random_vector(set, 60), vec3(0, 40, 0));
    def.state.angular_velocity = stage_random_vector(set, 50);
    stage_spawn(set, &def);
}

static void direct_yard(stage *set) {
    if (set->tick == 0) {
        build_yard(set, vec3(0, 0, 0));
    } else if (set->tick % 11 == 10) {
        shoot(set);
    } else if (set->tick % 23 == 2) {
        far_vec3 offset = vec3_mul(stage_random_vector(set, 9), vec3(1, 0.1f, 1));
        stage_fill(set, stage_place_on_ground(set, offset), 2, 1,
                   set->tick % 2 ? MATERIAL_AIR : MATERIAL_STONE);
    } else if (set->tick % 9 == 8) {
        stage_meddle(set);
    }
    stage_steer_movers(set);
}

static void configure_yard(world_settings *settings) {
    memcpy(settings->origin, (int64_t[3]){4090, -3, -((int64_t)1 << 50)}, sizeof settings->origin);
    settings->ground = terrain_def_default(TERRAIN_FLAT);
}

const golden_scene yard_scene = {"yard", 160, configure_yard, direct_yard};
