// Cars that are driven at random through random clutter neither stick nor escape.
#include "common/math/trig.h"
#include "server/sim/query.h"
#include "server/sim/world_edit.h"
#include "tests/support/random_bodies.h"
#include "tests/support/test.h"
#include "tests/support/test_cars.h"

#define YARD_METRES 24.0f // from the middle to a wall
#define WALL_METRES 60.0f // high
#define TOP_SPEED 14.0f
// A light car that a heavy one meets head on leaves at up to three times the top speed.
#define WILD_SPEED (3.5f * TOP_SPEED)
enum {
    CARS = 5,
    LEGS = 12,
    LEG_SECONDS = 2
};

typedef enum {
    FLOOR_FLAT,
    FLOOR_VOXELS,
    FLOOR_TILES,
    FLOOR_HILLS,
    FLOOR_KINDS
} floor_kind;

typedef struct {
    far_id id;
    float scale;
    player_input input;
    body_state before;
    bool was_clear, was_alone; // of everything, and of dynamic bodies, for a tick's travel
    int beside;                // the axis across the one wall that was all it was not clear of, or -1
    dvec3 leg_start;
    bool excused; // something that is really there may have held it on this leg
} driver;

typedef struct {
    uint64_t seed;
    rng random;
    world *sim;
    uint32_t rate;
    driver drivers[CARS];
    far_id first_wall, last_wall; // their sides take turns
    u64_array touched;
    uint32_t free_legs; // those on which a car had no excuse
} yard;

static void expect(const yard *place, const driver *car, bool holds, const char *what, float amount) {
    if (!holds) {
        dvec3 at = sandbox_place(place->sim, car->id);
        fail_msg("seed %d, tick %d at %u Hz: car %d of scale %.2f at %.2f %.2f %.2f %s (%g)",
                 (int)place->seed, (int)world_tick(place->sim), place->rate, (int)car->id, (double)car->scale,
                 at.x, at.y, at.z, what, (double)amount);
    }
}

static void fix_box(world *sim, far_vec3 half, far_vec3 at, far_quat rotation) {
    entity_def def = sandbox_body(sim, shape_box(half), (double)at.x, (double)at.y, (double)at.z);
    def.body.motion = MOTION_STATIC;
    def.state.rotation = rotation;
    strcpy(def.kind, "fixed");
    (void)sandbox_spawn(sim, def);
}

static void build_walls(yard *place) {
    float thick = random_scale(&place->random, 0.02f, 1);
    uint32_t pieces = 1 + rng_below(&place->random, 20);
    place->first_wall = world_entity_count(place->sim) + 1;
    place->last_wall = world_entity_count(place->sim) + 4 * (far_id)pieces;
    float half = (YARD_METRES + 2) / (float)pieces;
    for (uint32_t i = 0; i < 4 * pieces; i++) {
        float along = (float)(i >> 2 << 1 | 1) * half - YARD_METRES - 2;
        float out = (i & 1 ? 1.0f : -1.0f) * (YARD_METRES + thick);
        fix_box(place->sim, i & 2 ? vec3(thick, WALL_METRES, half) : vec3(half, WALL_METRES, thick),
                i & 2 ? vec3(out, 0, along) : vec3(along, 0, out), QUAT_IDENTITY);
    }
}

// Voxels and tiles have their tops at 0.
static void build_floor(yard *place, floor_kind kind) {
    if (kind == FLOOR_VOXELS) {
        sandbox_fill(place->sim, (metre_box){{-27, -2, -27}, {26, -1, 26}}, MATERIAL_STONE);
    }
    uint32_t side = kind == FLOOR_TILES ? 2 + rng_below(&place->random, 12) : 0;
    float thick = random_scale(&place->random, 0.02f, 1);
    for (uint32_t row = 0; row < side; row++) {
        for (uint32_t column = 0; column < side; column++) {
            float half = (YARD_METRES + 2) / (float)side;
            far_vec3 at = vec3((float)(2 * row + 1) * half - YARD_METRES - 2, -thick,
                               (float)(2 * column + 1) * half - YARD_METRES - 2);
            fix_box(place->sim, vec3(half, thick, half), at, QUAT_IDENTITY);
        }
    }
}

static far_vec3 random_spot(yard *place, float margin) {
    float x = rng_symmetric(&place->random, YARD_METRES - margin);
    return vec3(x, 0, rng_symmetric(&place->random, YARD_METRES - margin));
}

static far_quat random_heading(yard *place) {
    return turn_about(vec3(0, 1, 0), (double)rng_symmetric(&place->random, FLOAT_PI));
}

static void add_kerbs_and_ramps(yard *place) {
    for (int i = 0; i < 10; i++) {
        far_quat heading = random_heading(place);
        far_vec3 at = random_spot(place, 0);
        float length = random_between(&place->random, 1, 6);
        if (i % 2) {
            fix_box(place->sim, vec3(0.3f, random_scale(&place->random, 0.01f, 0.3f), length), at, heading);
        } else {
            far_quat tilt = turn_about(vec3(1, 0, 0), (double)random_between(&place->random, 0.05f, 0.6f));
            fix_box(place->sim, vec3(2, 0.1f, length), at, quat_normalize(quat_mul(heading, tilt)));
        }
    }
}

static size_t count_touched(yard *place, const shape *form, const body_state *pose,
                            const query_filter *filter) {
    place->touched.count = 0;
    world_overlap(place->sim, form, &pose->position, pose->rotation, filter, &place->touched);
    return place->touched.count;
}

// Raises it until it touches nothing.
static far_id drop_in(yard *place, entity_def def) {
    while (count_touched(place, &def.body.form, &def.state, NULL)) {
        def.state.position = position_moved(def.state.position, vec3(0, 0.25f, 0));
    }
    return sandbox_spawn(place->sim, def);
}

// What is longer than a few metres stands still, and is mostly buried.
static void add_clutter(yard *place, bool fixed) {
    for (int i = 0; i < (fixed ? 14 : 30); i++) {
        float length = random_scale(&place->random, RANDOM_LENGTH_MIN, fixed ? RANDOM_LENGTH_MAX : 5);
        shape form = random_shape_of_length(&place->random, length, RANDOM_ASPECT_MAX);
        far_vec3 at = random_spot(place, 5);
        entity_def def = random_body(&place->random, place->sim, form, (double)at.x, 0, (double)at.z);
        if (!fixed) {
            def.body.restitution = float_min(def.body.restitution, 0.5f);
            (void)drop_in(place, def);
            continue;
        }
        const basis axes = basis_of(def.state.rotation);
        def.state.position =
            position_moved(def.state.position, vec3(0, -float_max(shape_reach(&form, &axes).y - 2, 0), 0));
        def.body.motion = MOTION_STATIC;
        strcpy(def.kind, "fixed");
        (void)sandbox_spawn(place->sim, def);
    }
}

static void add_cars(yard *place) {
    for (int i = 0; i < CARS; i++) {
        float scale = i ? random_scale(&place->random, 0.25f, 2.5f) : 1;
        far_vec3 at = random_spot(place, 6);
        far_quat heading = random_heading(place);
        // One starts by brushing along a wall.
        if (i == 0) {
            at = vec3(YARD_METRES - 1.5f, 0, YARD_METRES - 4);
            heading = turn_about(vec3(0, 1, 0), (double)-random_between(&place->random, 0.02f, 0.25f));
        }
        entity_def def = sandbox_car(place->sim, scale, 2 + rng_below(&place->random, 3), (double)at.x,
                                     0.7 * (double)scale, (double)at.z);
        def.mover.vehicle.top_speed = TOP_SPEED;
        def.state.rotation = heading;
        def.state.velocity = quat_rotate(heading, vec3(0, 0, i == 0 ? -TOP_SPEED : 0));
        place->drivers[i] = (driver){drop_in(place, def), scale};
    }
}

static world *create_world(floor_kind floor, uint32_t rate) {
    world_settings settings = world_settings_default();
    settings.ground = terrain_def_default(floor == FLOOR_FLAT    ? TERRAIN_FLAT
                                          : floor == FLOOR_HILLS ? TERRAIN_HILLS
                                                                 : TERRAIN_NONE);
    if (floor == FLOOR_HILLS) {
        settings.ground.generator.amplitude = 2.5f;
        settings.ground.generator.wavelength = 32;
    }
    settings.tick_rate = rate;
    world *sim = world_create(&settings, NULL);
    world_settings_free(&settings);
    return sim;
}

static void build_yard(yard *place) {
    floor_kind floor = (floor_kind)rng_below(&place->random, FLOOR_KINDS);
    place->rate = (const uint32_t[]){20, 30, 60, 60, 60, 120}[rng_below(&place->random, 6)];
    place->sim = create_world(floor, place->rate);
    build_floor(place, floor);
    build_walls(place);
    add_kerbs_and_ramps(place);
    add_clutter(place, true);
    add_clutter(place, false);
    add_cars(place);
}

static shape chassis_grown(const yard *place, const driver *car, float metres) {
    far_vec3 half = world_entity_body(place->sim, car->id)->form.half_extents;
    return shape_box(vec3_add(half, vec3(metres, metres, metres)));
}

// The speed at which it would have as much energy with no spin.
static float energy_speed(const yard *place, const driver *car, const body_state *body) {
    far_vec3 spin = quat_rotate(quat_inverse(body->rotation), body->angular_velocity);
    far_vec3 inertia = shape_unit_inertia(&world_entity_body(place->sim, car->id)->form);
    return float_sqrt(vec3_dot(body->velocity, body->velocity) + vec3_dot(vec3_mul(spin, spin), inertia));
}

// -1 unless all that was last touched are pieces of one wall.
static int axis_across_wall(const yard *place) {
    far_id side = (place->touched.items[0] - place->first_wall) % 4;
    for (size_t i = 0; i < place->touched.count; i++) {
        far_id id = place->touched.items[i];
        if (id < place->first_wall || id > place->last_wall || (id - place->first_wall) % 4 != side) {
            return -1;
        }
    }
    return side & 2 ? 0 : 2;
}

// Another body may come at it from as far as the wildest speed takes it in a tick.
static void look_around(yard *place, driver *car) {
    car->before = sandbox_state(place->sim, car->id);
    float fastest =
        vec3_length(car->before.velocity) + 2.4f * car->scale * vec3_length(car->before.angular_velocity);
    const shape wide = chassis_grown(place, car, car->scale + (fastest + WILD_SPEED) / (float)place->rate);
    const query_filter loose = {.ignore_entity = car->id, .ignore_terrain = true, .kind = "prop"};
    car->was_alone = count_touched(place, &wide, &car->before, &loose) == 0;
    // A tick's travel is mostly along the ground.
    far_vec3 travel = vec3_abs(quat_rotate(quat_inverse(car->before.rotation), car->before.velocity));
    float turning = 2.4f * car->scale * vec3_length(car->before.angular_velocity);
    shape near = chassis_grown(place, car, 0.04f + (turning + 2) / (float)place->rate);
    near.half_extents = vec3_add_scaled(near.half_extents, travel, 1 / (float)place->rate);
    car->was_clear = car->was_alone && count_touched(place, &near, &car->before,
                                                     &(query_filter){.ignore_entity = car->id}) == 0;
    car->beside = car->was_alone && !car->was_clear ? axis_across_wall(place) : -1;
}

// Each wheel that touched must have something where its ray ended.
static void check_wheels(yard *place, const driver *car) {
    const vehicle_def *def = &world_entity_mover(place->sim, car->id)->vehicle;
    const vehicle_state *state = sandbox_car_state(place->sim, car->id);
    for (uint32_t i = 0; car->was_alone && i < state->wheel_count; i++) {
        const wheel_state *wheel = &state->wheels[i];
        if (wheel->contact && wheel->suspension_length > 0) {
            far_vec3 tread = def->wheels[i].position;
            tread.y -= wheel->suspension_length + def->wheels[i].radius;
            const body_state at = {
                position_moved(car->before.position, quat_rotate(car->before.rotation, tread)),
                QUAT_IDENTITY};
            const shape spot = shape_sphere(0.02f);
            expect(place, car,
                   count_touched(place, &spot, &at, &(query_filter){.ignore_entity = car->id}) > 0,
                   "has a wheel on nothing", (float)i);
        }
    }
}

static bool is_blocked(const yard *place, const driver *car, const body_state *body, far_vec3 direction,
                       float metres) {
    const shape chassis = chassis_grown(place, car, -0.001f);
    query_hit hit;
    return world_cast_shape(place->sim, &chassis, &body->position, body->rotation, direction, metres,
                            &(query_filter){.ignore_entity = car->id}, &hit);
}

static bool has_wheel_on_steep_face(const yard *place, const driver *car, const body_state *body) {
    const vehicle_def *def = &world_entity_mover(place->sim, car->id)->vehicle;
    for (uint32_t i = 0; i < def->wheel_count; i++) {
        const far_position mount =
            position_moved(body->position, quat_rotate(body->rotation, def->wheels[i].position));
        query_hit hit;
        if (world_cast_ray(place->sim, &mount, quat_rotate(body->rotation, vec3(0, -1, 0)),
                           def->wheels[i].radius + def->suspension_travel,
                           &(query_filter){.ignore_entity = car->id}, &hit) &&
            hit.normal.y < 0.85f) {
            return true;
        }
    }
    return false;
}

// A car is excused when it is tilted, when its wheels do not bear it or are on a steep face, when a loose
// body is near, when something is in its way, or when it is pinched from both sides.
static bool has_excuse(const yard *place, const driver *car, const body_state *body) {
    const vehicle_state *state = sandbox_car_state(place->sim, car->id);
    float borne = 0;
    for (uint32_t i = 0; i < state->wheel_count; i++) {
        borne += state->wheels[i].push.y;
    }
    const basis axes = basis_of(body->rotation);
    return axes.axis[1].y < 0.97f || !float_within(borne, 8, 12) || !car->was_alone ||
           has_wheel_on_steep_face(place, car, body) ||
           is_blocked(place, car, body, vec3_scale(axes.axis[2], car->input.forward > 0 ? -1 : 1),
                      car->scale) ||
           (is_blocked(place, car, body, axes.axis[0], 0.02f) &&
            is_blocked(place, car, body, vec3_negate(axes.axis[0]), 0.02f));
}

static void check_tick(yard *place, driver *car) {
    body_state body = sandbox_state(place->sim, car->id);
    dvec3 at = sandbox_place(place->sim, car->id);
    float seconds = 1 / (float)place->rate;
    expect(place, car, double_max(double_abs(at.x), double_abs(at.z)) < (double)YARD_METRES,
           "is out of the yard", 0);
    ground_sample ground = {.height = -at.y};
    (void)terrain_ground_at(world_terrain_view(place->sim), &body.position, &ground);
    expect(place, car, ground.height < 0, "is under the ground", 0);
    expect(place, car, vec3_length(body.velocity) < WILD_SPEED, "is wildly fast", vec3_length(body.velocity));
    // Gravity, the engine and fully compressed springs give under 60 m/s^2, and the bump stops 1 m/s at a
    // wheel.
    float gain = energy_speed(place, car, &body) - energy_speed(place, car, &car->before);
    expect(place, car, !car->was_alone || gain < 1.5f + 60 * seconds, "gained speed from nothing", gain);
    const vehicle_state *state = sandbox_car_state(place->sim, car->id);
    float most = 11; // gravity and the air
    for (uint32_t i = 0; i < state->wheel_count; i++) {
        most += vec3_length(state->wheels[i].push);
    }
    float change = vec3_length(vec3_sub(body.velocity, car->before.velocity));
    bool wheels_threw_it = most * seconds > 2;
    expect(place, car, !car->was_clear || wheels_threw_it || change < most * seconds,
           "hit something that is not there", change);
    if (car->beside >= 0 && !wheels_threw_it) {
        // A smooth wall can only slow it by friction, whose coefficient is under 0.4.
        far_vec3 blow = vec3_abs(vec3_sub(body.velocity, car->before.velocity));
        float along = vec3_axis(blow, 2 - car->beside);
        expect(place, car, along < 0.4f * vec3_axis(blow, car->beside) + 1.4f * most * seconds,
               "caught on a seam in the wall", along);
    }
    if (!sandbox_is_asleep(place->sim, car->id)) {
        check_wheels(place, car);
    }
    car->excused = car->excused || has_excuse(place, car, &body);
}

// Half the legs are straight, and only those show whether a car is stuck.
static void start_leg(yard *place, driver *car) {
    rng *random = &place->random;
    bool straight = rng_below(random, 2);
    car->input = (player_input){.forward = rng_below(random, 3) ? INPUT_AXIS_MAX : -INPUT_AXIS_MAX};
    if (!straight) {
        car->input.right = (int16_t)rng_symmetric(random, INPUT_AXIS_MAX);
        car->input.forward = rng_below(random, 5) ? car->input.forward : 0;
        car->input.buttons = rng_below(random, 5) ? 0 : INPUT_HANDBRAKE;
    }
    car->excused = !straight;
    car->leg_start = sandbox_place(place->sim, car->id);
    sandbox_drive(place->sim, car->id, car->input, LEG_SECONDS * place->rate);
}

static void drive_leg(yard *place) {
    for (int i = 0; i < CARS; i++) {
        start_leg(place, &place->drivers[i]);
    }
    double farthest[CARS] = {0};
    for (uint32_t tick = 0; tick < LEG_SECONDS * place->rate; tick++) {
        for (int i = 0; i < CARS; i++) {
            look_around(place, &place->drivers[i]);
        }
        sandbox_run(place->sim, 1);
        for (int i = 0; i < CARS; i++) {
            driver *car = &place->drivers[i];
            // Once it has got going, whatever stops it later does not matter.
            bool excused = car->excused;
            check_tick(place, car);
            car->excused = farthest[i] > 0.25 * (double)car->scale ? excused : car->excused;
            farthest[i] = double_max(
                farthest[i], dvec3_length(dvec3_sub(sandbox_place(place->sim, car->id), car->leg_start)));
        }
    }
    for (int i = 0; i < CARS; i++) {
        const driver *car = &place->drivers[i];
        expect(place, car, car->excused || farthest[i] > 0.25 * (double)car->scale, "is stuck",
               (float)farthest[i]);
        place->free_legs += !car->excused;
    }
}

TEST(cars_that_wander_through_clutter_neither_stick_nor_escape) {
    uint64_t free_legs = 0;
    uint64_t seeds = 0;
    FOR_SEEDS(seed, 24) {
        yard place = {seed, {mix64(seed)}};
        build_yard(&place);
        for (int leg = 0; leg < LEGS; leg++) {
            drive_leg(&place);
        }
        free_legs += place.free_legs;
        seeds++;
        ARRAY_FREE(place.touched);
        world_destroy(place.sim);
    }
    // Or the excuses would cover everything.
    assert_true(seeds < 10 || free_legs > 2 * seeds);
}

// Two rows of boxes with a seam under the left wheels, and a seam across every 3 m. The floor may slope.
static double roughness_on_tiles(double slope, float crack) {
    world *sim = sandbox_create((sandbox_def){0});
    const far_quat tilt = turn_about(vec3(1, 0, 0), slope);
    for (int i = 0; i < 80; i++) {
        far_vec3 at = vec3((i % 2 ? 3.0f : -3.0f) - 0.95f * 0.9f, -0.5f, 6 - 3 * (float)(i >> 1));
        fix_box(sim, vec3(3 - crack / 2, 0.5f, 1.5f - crack / 2), quat_rotate(tilt, at), tilt);
    }
    far_vec3 start = quat_rotate(tilt, vec3(0, 0.58f, 0));
    entity_def def = sandbox_car(sim, 1, 2, 0, (double)start.y, (double)start.z);
    def.state.rotation = tilt;
    far_id car = sandbox_spawn(sim, def);
    sandbox_drive(sim, car, (player_input){.forward = INPUT_AXIS_MAX / 2}, 420);
    sandbox_run(sim, 120);
    double worst = 0;
    for (int tick = 0; tick < 300; tick++) {
        const vehicle_state before = *sandbox_car_state(sim, car);
        sandbox_run(sim, 1);
        for (int i = 0; i < 4; i++) {
            const wheel_state *wheel = &sandbox_car_state(sim, car)->wheels[i];
            assert_true(wheel->contact);
            worst = double_max(
                worst, double_abs((double)(wheel->suspension_length - before.wheels[i].suspension_length)));
        }
    }
    assert_true(sandbox_place(sim, car).z < -30);
    world_destroy(sim);
    return worst;
}

TEST(wheels_do_not_feel_the_seams_between_static_boxes) {
    for (int i = 0; i < 6; i++) {
        assert_near(roughness_on_tiles(0.1 * (i % 3), i < 3 ? 0 : 0.001f), 0, 1e-4);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cars_that_wander_through_clutter_neither_stick_nor_escape),
        cmocka_unit_test(wheels_do_not_feel_the_seams_between_static_boxes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
