// Nothing ends on the far side of what stands still, however it is thrown, spun, struck or crushed.
#include "common/shapes/operations.h"
#include "server/sim/query.h"
#include "tests/support/random_bodies.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <math.h>

enum {
    BODIES_MAX = 4
};

typedef enum {
    STATIC_WALLS,
    KINEMATIC_WALLS,
    VOXEL_WALLS,
    HILLS, // no walls, and only the ground to stay above
    ROOM_KINDS
} room_kind;

// A cube about the origin.
typedef struct {
    world *sim;
    room_kind kind;
    far_quat tilt;
    float half;
    int count;
    far_id ids[BODIES_MAX];
    shape forms[BODIES_MAX];
} room;

static placed_shape placed_body(const world *sim, far_id id, shape form) {
    return placed_at(form, dvec3_rounded(sandbox_place(sim, id)), sandbox_state(sim, id).rotation);
}

static void build_walls(room *place, float thickness) {
    const basis axes = basis_of(place->tilt);
    for (int wall = 0; wall < 6; wall++) {
        far_vec3 own = basis_of(QUAT_IDENTITY).axis[wall % 3];
        float wide = place->half + thickness;
        far_vec3 half = vec3_add_scaled(vec3(wide, wide, wide), own, thickness / 2 - wide);
        dvec3 at = dvec3_scale(dvec3_of(axes.axis[wall % 3]),
                               (wall < 3 ? 1 : -1) * (double)(place->half + thickness / 2));
        entity_def def = sandbox_body(place->sim, shape_box(vec3_max(half, vec3(0.005f, 0.005f, 0.005f))),
                                      at.x, at.y, at.z);
        def.body.motion = place->kind == STATIC_WALLS ? MOTION_STATIC : MOTION_KINEMATIC;
        def.state.rotation = place->tilt;
        (void)sandbox_spawn(place->sim, def);
    }
}

// Each body starts in a corner of its own.
static room make_room(rng *random, room_kind kind) {
    uint32_t tick_rate = random_tick_rate(random);
    room place = {sandbox_create((sandbox_def){.ground = kind == HILLS ? TERRAIN_HILLS : TERRAIN_NONE,
                                               .tick_rate = tick_rate}),
                  kind, QUAT_IDENTITY};
    float length = random_scale(random, RANDOM_LENGTH_MIN, kind >= VOXEL_WALLS ? 6 : RANDOM_LENGTH_MAX);
    place.half = length * random_scale(random, 1.8f, 4);
    if (kind == VOXEL_WALLS) {
        int64_t inner = (int64_t)ceilf(place.half);
        place.half = (float)inner;
        sandbox_fill(place.sim, (metre_box){{-inner - 1, -inner - 1, -inner - 1}, {inner, inner, inner}}, 1);
        sandbox_fill(place.sim, (metre_box){{-inner, -inner, -inner}, {inner - 1, inner - 1, inner - 1}}, 0);
    } else if (kind != HILLS) {
        place.tilt = random_awkward_rotation(random);
        build_walls(&place, random_scale(random, 0.01f, 0.5f));
    }
    place.count = 1 + (int)rng_below(random, BODIES_MAX);
    for (int i = 0; i < place.count; i++) {
        float own = fmaxf(length * (i ? random_scale(random, 0.05f, 1) : 1), RANDOM_LENGTH_MIN);
        place.forms[i] = random_shape_of_length(random, own, RANDOM_ASPECT_MAX);
        far_vec3 at =
            quat_rotate(place.tilt, vec3_scale(vec3(i & 1 ? 1 : -1, -1, i & 2 ? 1 : -1), place.half / 2));
        entity_def def = random_body(random, place.sim, place.forms[i], (double)at.x,
                                     kind == HILLS ? 60 : (double)at.y, (double)at.z);
        query_hit hit;
        if (kind == HILLS && world_cast_ray(place.sim, &def.state.position, vec3(0, -1, 0), 200,
                                            &(query_filter){.ignore_bodies = true}, &hit)) {
            (void)position_move(&def.state.position, vec3(0, 2 * length - hit.distance, 0));
        }
        place.ids[i] = sandbox_spawn(place.sim, def);
    }
    return place;
}

// How far the body reaches into the walls, or past them.
static float depth_in_walls(const room *place, int index) {
    const placed_shape body = placed_body(place->sim, place->ids[index], place->forms[index]);
    const basis axes = basis_of(place->tilt);
    float deepest = -place->half;
    FOR_AXES (axis) {
        deepest = fmaxf(deepest, fabsf(vec3_dot(body.centre, axes.axis[axis])) +
                                     shape_extent(&body, axes.axis[axis]) - place->half);
    }
    return deepest;
}

// A corner may go in by the body's own thickness, or by what it swings in a tick without being swept.
static bool is_on_the_near_side(const room *place, int index) {
    if (place->kind == HILLS) {
        const far_position at = sandbox_state(place->sim, place->ids[index]).position;
        query_hit hit;
        return world_cast_ray(place->sim, &at, vec3(0, -1, 0), 50000, &(query_filter){.ignore_bodies = true},
                              &hit) &&
               !hit.started_inside;
    }
    far_vec3 centre =
        quat_rotate(quat_inverse(place->tilt), dvec3_rounded(sandbox_place(place->sim, place->ids[index])));
    return fmaxf(fabsf(centre.x), fmaxf(fabsf(centre.y), fabsf(centre.z))) < place->half &&
           depth_in_walls(place, index) < shape_inner_radius(&place->forms[index]) + 0.02f;
}

static void throw_one(rng *random, const room *place) {
    entity_def def = {0};
    far_vec3 heading = random_direction(random);
    def.state.velocity = vec3_scale(heading, 0.999f * random_scale(random, 1, BODY_MAX_SPEED));
    heading = random_direction(random);
    def.state.angular_velocity = vec3_scale(heading, 0.999f * random_scale(random, 0.5f, BODY_MAX_SPIN));
    sandbox_change(place->sim, place->ids[rng_below(random, (uint32_t)place->count)],
                   CHANGE_VELOCITY | CHANGE_ANGULAR_VELOCITY, def);
}

// A kinematic ram that is aimed at a body, and goes on through the walls. Half of them spin.
static void launch_ram(rng *random, const room *place) {
    dvec3 target = sandbox_place(place->sim, place->ids[rng_below(random, (uint32_t)place->count)]);
    const shape form = random_shape_of_length(random, place->half, 10);
    far_vec3 heading = random_direction(random);
    dvec3 at = dvec3_add_scaled(target, dvec3_of(heading), -(double)place->half);
    entity_def def = random_body(random, place->sim, form, at.x, at.y, at.z);
    def.body.motion = MOTION_KINEMATIC;
    float speed =
        place->half * (float)world_get_settings(place->sim)->tick_rate * random_scale(random, 0.03f, 2);
    def.state.velocity = vec3_scale(heading, fminf(speed, 0.999f * BODY_MAX_SPEED));
    float spin = rng_below(random, 2) ? random_scale(random, 0.5f, 100) : 0;
    def.state.angular_velocity = random_vector(random, spin);
    (void)sandbox_spawn(place->sim, def);
}

static void shake_rooms(room_kind kind, uint64_t seeds) {
    FOR_SEEDS(seed, seeds) {
        rng random = {seed * ROOM_KINDS + kind};
        room place = make_room(&random, kind);
        for (int tick = 0; tick < 100; tick++) {
            if (rng_below(&random, 12) == 0) {
                throw_one(&random, &place);
            }
            if (rng_below(&random, 30) == 0) {
                launch_ram(&random, &place);
            }
            sandbox_run(place.sim, 1);
            for (int i = 0; i < place.count; i++) {
                if (!is_on_the_near_side(&place, i)) {
                    fail_msg("seed %" PRIu64 ": on tick %d, body %d (%s) is %g m into the walls", seed, tick,
                             i, shape_text(&place.forms[i]), (double)depth_in_walls(&place, i));
                }
            }
        }
        world_destroy(place.sim);
    }
}

TEST(nothing_leaves_a_room_of_thin_static_walls) {
    shake_rooms(STATIC_WALLS, 1400);
}

TEST(nothing_leaves_a_room_of_kinematic_walls_that_stand_still) {
    shake_rooms(KINEMATIC_WALLS, 400);
}

TEST(nothing_leaves_a_room_of_voxels) {
    shake_rooms(VOXEL_WALLS, 150);
}

TEST(nothing_goes_under_hills) {
    shake_rooms(HILLS, 200);
}

typedef enum {
    THIN_FLOOR,
    THICK_FLOOR,
    FLAT_GROUND,
    VOXEL_FLOOR,
    FLOOR_KINDS
} floor_kind;

// A stack on a floor at y = 0, and a lid just above it.
typedef struct {
    room stack;
    float height, lid_half_height, floor_half;
    bool bouncy;
    far_id lid;
} press;

static press make_press(rng *random, floor_kind kind, body_motion lid_motion) {
    uint32_t tick_rate = random_tick_rate(random);
    world *sim = sandbox_create(
        (sandbox_def){.ground = kind == FLAT_GROUND ? TERRAIN_FLAT : TERRAIN_NONE, .tick_rate = tick_rate});
    float length = random_scale(random, RANDOM_LENGTH_MIN, kind == VOXEL_FLOOR ? 3 : RANDOM_LENGTH_MAX / 2);
    if (kind == VOXEL_FLOOR) {
        sandbox_fill(sim, (metre_box){{-32, -1, -32}, {31, -1, 31}}, 1);
    } else if (kind != FLAT_GROUND) {
        float half = kind == THIN_FLOOR ? 0.005f : 5;
        (void)sandbox_fix(sim, shape_box(vec3(4000, half, 4000)), 0, (double)-half, 0);
    }
    press made = {{sim, .count = 1 + (int)rng_below(random, 3)},
                  .floor_half = kind == VOXEL_FLOOR ? 32 : 4000};
    made.bouncy = rng_below(random, 4) == 0;
    for (int i = 0; i < made.stack.count; i++) {
        made.stack.forms[i] = random_shape_of_length(random, length, RANDOM_ASPECT_MAX);
        entity_def def = random_body(random, sim, made.stack.forms[i], 0, 0, 0);
        def.state.rotation = rng_below(random, 2) ? def.state.rotation : QUAT_IDENTITY;
        def.body.restitution = made.bouncy ? def.body.restitution : 0;
        const placed_shape body = placed_at(def.body.form, vec3(0, 0, 0), def.state.rotation);
        float extent = shape_extent(&body, vec3(0, 1, 0));
        def.state.position = sandbox_position(sim, 0, (double)(made.height + extent), 0);
        made.height += 2 * extent;
        made.stack.ids[i] = sandbox_spawn(sim, def);
    }
    made.lid_half_height = fmaxf(length * random_scale(random, 0.02f, 1), 0.005f);
    entity_def lid = sandbox_body(sim, shape_box(vec3(length, made.lid_half_height, length)), 0,
                                  (double)(made.height + made.lid_half_height), 0);
    lid.body.motion = lid_motion;
    lid.body.density = lid_motion == MOTION_DYNAMIC ? 100000 : lid.body.density;
    made.lid = sandbox_spawn(sim, lid);
    return made;
}

static void run_press(const press *rig, uint64_t seed, int ticks, double most_speed) {
    const room *stack = &rig->stack;
    for (int tick = 0; tick < ticks; tick++) {
        sandbox_run(stack->sim, 1);
        for (int i = 0; i < stack->count; i++) {
            const placed_shape body = placed_body(stack->sim, stack->ids[i], stack->forms[i]);
            // One that has squirted over the edge of the voxels may fall.
            if (fmaxf(fabsf(body.centre.x), fabsf(body.centre.z)) + shape_outer_radius(&body.form) >
                rig->floor_half) {
                return;
            }
            float depth = shape_extent(&body, vec3(0, 1, 0)) - body.centre.y;
            double speed = sandbox_speed(stack->sim, stack->ids[i]);
            if (body.centre.y <= 0 || depth > 0.75f * shape_inner_radius(&body.form) + 0.02f ||
                speed > most_speed) {
                fail_msg("seed %" PRIu64
                         ": body %d (%s) is %g m into the floor, and goes at %g m/s of the %g allowed",
                         seed, i, shape_text(&body.form), (double)depth, speed, most_speed);
            }
        }
    }
}

// A pip between two fingers may leave faster than they close, but only a few times as fast. A ball that
// bounces between them does gain speed without end.
static double sane_speed(const press *rig, float lid_speed) {
    return rig->bouncy ? 1.001 * (double)BODY_MAX_SPEED
                       : 8 * ((double)lid_speed + 3 + sqrt(2 * SANDBOX_GRAVITY * (double)rig->height));
}

TEST(a_lift_presses_nothing_into_the_floor) {
    FOR_SEEDS(seed, 500) {
        rng random = {seed};
        const press rig = make_press(&random, (floor_kind)(seed % FLOOR_KINDS), MOTION_KINEMATIC);
        world *sim = rig.stack.sim;
        int ticks = (int)random_scale(&random, 1, 100);
        float stroke = rig.height * random_between(&random, 0.3f, 1.2f);
        float speed = fminf(stroke / (float)ticks * (float)world_get_settings(sim)->tick_rate, 200);
        for (int way = -1; way <= 1; way++) {
            sandbox_set_velocity(sim, rig.lid, vec3(0, (float)way * speed, 0));
            run_press(&rig, seed, way ? ticks : 30, sane_speed(&rig, speed));
        }
        sandbox_remove(sim, rig.lid);
        run_press(&rig, seed, 30, sane_speed(&rig, speed));
        world_destroy(sim);
    }
}

TEST(a_very_heavy_body_presses_nothing_into_the_floor) {
    FOR_SEEDS(seed, 500) {
        rng random = {seed};
        const press rig = make_press(&random, (floor_kind)(seed % FLOOR_KINDS), MOTION_DYNAMIC);
        float speed = random_scale(&random, 0.1f, 100);
        sandbox_set_velocity(rig.stack.sim, rig.lid, vec3(0, -speed, 0));
        run_press(&rig, seed, 100, sane_speed(&rig, speed));
        sandbox_remove(rig.stack.sim, rig.lid);
        run_press(&rig, seed, 30, sane_speed(&rig, speed));
        world_destroy(rig.stack.sim);
    }
}

TEST(a_crushed_crate_is_where_it_was_when_the_lift_has_gone) {
    world *sim = sandbox_create((sandbox_def){0});
    entity_def def = sandbox_body(sim, shape_box(vec3(3, 1, 3)), 0, 3, 0);
    def.body.motion = MOTION_KINEMATIC;
    far_id lift = sandbox_spawn(sim, def);
    (void)sandbox_fix(sim, shape_box(vec3(20, 0.1f, 20)), 0, -0.1, 0);
    far_id crate = sandbox_drop(sim, UNIT_BOX, 0.3, 0.5, 0.2);
    for (int way = -1; way <= 1; way++) {
        sandbox_set_velocity(sim, lift, vec3(0, (float)way, 0));
        for (int tick = 0; tick < 108; tick++) {
            sandbox_run(sim, 1);
            assert_true(sandbox_place(sim, crate).y > 0.475);
            assert_near(sandbox_speed(sim, crate), 0, 1.5);
        }
    }
    sandbox_run(sim, 60);
    assert_near(dvec3_length(dvec3_sub(sandbox_place(sim, crate), (dvec3){0.3, 0.5, 0.2})), 0, 0.1);
    assert_true(sandbox_is_asleep(sim, crate));
    world_destroy(sim);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_leaves_a_room_of_thin_static_walls),
        cmocka_unit_test(nothing_leaves_a_room_of_kinematic_walls_that_stand_still),
        cmocka_unit_test(nothing_leaves_a_room_of_voxels),
        cmocka_unit_test(nothing_goes_under_hills),
        cmocka_unit_test(a_lift_presses_nothing_into_the_floor),
        cmocka_unit_test(a_very_heavy_body_presses_nothing_into_the_floor),
        cmocka_unit_test(a_crushed_crate_is_where_it_was_when_the_lift_has_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
