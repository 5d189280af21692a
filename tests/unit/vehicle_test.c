// A vehicle in a scene of its own, against closed forms.
#include "common/base/random.h"
#include "common/math/trig.h"
#include "common/move/vehicle.h"
#include "tests/support/test.h"

#include <math.h>

#define G 9.81
enum {
    CAR = 1,
    OTHER = 2,
    FULL = INPUT_AXIS_MAX
};

static const uint32_t rates[] = {20, 60, 240};

// Zero is flat ground of grip 1 at the origin, 60 ticks a second and no sleep.
typedef struct {
    uint32_t rate;
    bool sleep, hills;
    float grip, slope;
    int64_t origin[3];
} track;

typedef struct {
    track where;
    material_table materials;
    event_array events;
    terrain *ground;
    scene *physics;
    vehicle_def def;
    vehicle_state state;
} rig;

static far_position place(const rig *car, far_vec3 offset) {
    return position_moved(position_of_metres(car->where.origin), offset);
}

static body_state body_in(const rig *car, uint32_t slot) {
    return row_state(scene_bodies(car->physics), store_row(scene_bodies(car->physics), slot));
}

static far_vec3 offset_of(const rig *car) {
    far_position origin = place(car, vec3(0, 0, 0));
    body_state body = body_in(car, CAR);
    return position_offset(&origin, &body.position);
}

static float speed_of(const rig *car) {
    return vec3_length(body_in(car, CAR).velocity);
}

static float uprightness(const rig *car) {
    return basis_of(body_in(car, CAR).rotation).axis[1].y;
}

// Right, up and backwards.
static far_vec3 own_velocity(const rig *car) {
    body_state body = body_in(car, CAR);
    return quat_rotate(quat_inverse(body.rotation), body.velocity);
}

static bool is_asleep(const rig *car) {
    return !store_is_awake(scene_bodies(car->physics), CAR);
}

static void move_to(rig *car, far_position at, far_quat rotation, far_vec3 velocity) {
    const body_def chassis = vehicle_default_body();
    scene_replace(car->physics, CAR, &chassis, &(body_state){at, rotation, .velocity = velocity});
}

static void add_box(rig *car, body_motion motion, far_vec3 half_extents, far_vec3 at, float friction) {
    body_def def = body_def_default();
    def.form = shape_box(half_extents);
    def.motion = motion;
    def.friction = friction;
    scene_add(car->physics, OTHER, OTHER, 0, &def,
              &(body_state){.position = place(car, at), .rotation = QUAT_IDENTITY});
}

// A slope is gravity at an angle, down towards the front right.
static void start(rig *car, track where) {
    where.rate = where.rate ? where.rate : 60;
    *car = (rig){.where = where, .def = vehicle_def_default()};
    terrain_def ground = terrain_def_default(where.hills ? TERRAIN_HILLS : TERRAIN_FLAT);
    material surface = material_find(&car->materials, ground.material);
    surface.grip = where.grip > 0 ? where.grip : 1;
    ARRAY_PUSH(car->materials, surface);
    car->ground = terrain_create(&ground, &car->materials, 7, where.origin);
    float downhill = float_sin(where.slope);
    far_vec3 gravity = vec3_scale(vec3(0.6f * downhill, -float_cos(where.slope), -0.8f * downhill), (float)G);
    step_timing timing = step_timing_of(where.rate, gravity, where.sleep);
    car->physics = scene_create(&timing, car->ground, &car->materials, &car->events);
    far_position at = place(car, vec3(0, 0, 0));
    ground_sample under;
    assert_true(terrain_ground_at(scene_terrain_view(car->physics, 0), &at, &under));
    const body_def chassis = vehicle_default_body();
    at = place(car, vec3(0, (float)under.height + 0.8f, 0));
    scene_add(car->physics, CAR, CAR, 0, &chassis, &(body_state){.position = at, .rotation = QUAT_IDENTITY});
}

static void stop(rig *car) {
    scene_destroy(car->physics);
    terrain_destroy(car->ground);
    ARRAY_FREE(car->materials);
    ARRAY_FREE(car->events);
}

static void tick(rig *car, player_input input) {
    vehicle_plan plan;
    const body_def chassis = vehicle_default_body();
    const vehicle_layout layout = vehicle_layout_of(&car->def, &chassis.form);
    vehicle_plan_ticks(car->physics, 0, &(vehicle_call){CAR, &car->def, &layout, input, &car->state, &plan},
                       1);
    vehicle_apply(car->physics, CAR, &plan);
    car->events.count = 0;
    scene_step(car->physics);
    size_t count = 0;
    const measured_load *load = scene_measured_loads(car->physics, &count);
    if (count) {
        vehicle_take_load(&car->state, load);
    }
}

// Returns how upright it was at its worst.
static float drive(rig *car, float seconds, player_input input) {
    float worst = 1;
    for (int left = (int)(seconds * (float)car->where.rate + 0.5f); left > 0; left--) {
        tick(car, input);
        worst = float_min(worst, uprightness(car));
    }
    return worst;
}

static void wait_for(rig *car, float seconds) {
    (void)drive(car, seconds, (player_input){0});
}

static void launch(rig *car, float speed) {
    wait_for(car, 2);
    scene_set_velocity(car->physics, CAR, vec3(0, 0, -speed), vec3(0, 0, 0));
    car->state.held = false;
}

static void without_air(rig *car) {
    car->def.drag = car->def.downforce = car->def.rolling = 0;
}

static double ride_height(const vehicle_def *def) {
    double omega = 2 * (double)FLOAT_PI * (double)def->suspension_hertz;
    return 0.3 + 0.35 / 4 + (double)def->suspension_travel - G / (omega * omega);
}

TEST(the_springs_sag_by_gravity_over_their_frequency_squared) {
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        rig car;
        start(&car, (track){.rate = rates[i]});
        wait_for(&car, 3);
        assert_near(offset_of(&car).y, ride_height(&car.def), 3e-4);
        car.def.suspension_hertz = 2.5f;
        wait_for(&car, 3);
        assert_near(offset_of(&car).y, ride_height(&car.def), 3e-4);
        for (int wheel = 0; wheel < 4; wheel++) {
            assert_true(car.state.wheels[wheel].contact);
            assert_int_equal(car.state.wheels[wheel].material, car.materials.items[0].id);
            assert_near(car.state.wheels[wheel].push.y, G / 4, 0.02);
        }
        stop(&car);
    }
}

TEST(a_parked_car_does_not_move_by_a_bit_even_on_a_slope) {
    for (size_t i = 0; i < 3 * COUNT_OF(rates); i++) {
        rig car;
        start(&car, (track){.rate = rates[i / 3], .slope = 0.25f * (float)(i % 3), .origin = {31000, 0, 0}});
        wait_for(&car, 4);
        uint64_t digest = scene_digest(car.physics);
        for (uint32_t count = 0; count < 10 * car.where.rate; count++) {
            tick(&car, (player_input){0});
            assert_int_equal(scene_digest(car.physics), digest);
        }
        assert_true(speed_of(&car) == 0 && !is_asleep(&car));
        stop(&car);
    }
}

TEST(cargo_does_not_walk_a_parked_car_down_a_slope) {
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        rig car;
        start(&car, (track){.rate = rates[i], .slope = 0.15f});
        add_box(&car, MOTION_DYNAMIC, vec3(0.5f, 0.4f, 0.5f), vec3(0, 1.5f, 0.2f), 2.6f);
        wait_for(&car, 10);
        far_vec3 before = offset_of(&car);
        wait_for(&car, 10);
        assert_near(vec3_length(vec3_sub(offset_of(&car), before)), 0, 1e-4);
        stop(&car);
    }
}

TEST(a_slope_past_the_grip_slides_it_as_coulomb_says) {
    rig car;
    start(&car, (track){.grip = 0.1f, .slope = 0.3f});
    without_air(&car);
    wait_for(&car, 2);
    float before = speed_of(&car);
    wait_for(&car, 1);
    assert_near(speed_of(&car) - before, G * (sin(0.3) - 0.1 * 1.2 * 1.1 * cos(0.3)), 0.05);
    stop(&car);
}

TEST(speed_follows_the_engines_curve_to_the_top_and_in_reverse) {
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        rig car;
        start(&car, (track){.rate = rates[i]});
        wait_for(&car, 2);
        (void)drive(&car, 12, (player_input){.forward = FULL});
        assert_near(-own_velocity(&car).z, 70 * tanh(8 * 12.0 / 70), 0.3);
        assert_near(car.state.wheels[0].spin, speed_of(&car) / 0.35f, 0.1);
        assert_near(offset_of(&car).x, 0, 0.05);
        (void)drive(&car, 12, (player_input){.forward = -FULL});
        assert_near(own_velocity(&car).z, 12, 0.1);
        stop(&car);
    }
}

TEST(braking_distance_is_set_by_grip) {
    for (size_t i = 0; i < 2 * COUNT_OF(rates); i++) {
        rig car;
        start(&car, (track){.rate = rates[i / 2], .grip = i % 2 ? 0.25f : 1});
        without_air(&car);
        const body_def chassis = vehicle_default_body();
        wheel_def wheels[VEHICLE_WHEELS_MAX];
        car.def.wheel_count = vehicle_wheels(&car.def, &chassis.form, wheels);
        for (uint32_t wheel = 0; wheel < 4; wheel++) {
            car.def.wheels[wheel] = wheels[wheel];
            car.def.wheels[wheel].grip = 1;
        }
        launch(&car, 30);
        (void)drive(&car, 12, (player_input){.buttons = INPUT_BRAKE});
        double expected = 30.0 * 30 / (2 * 1.2 * (double)car.where.grip * G) - 15.0 / car.where.rate;
        assert_near(-offset_of(&car).z, expected, 0.01 * expected);
        assert_true(car.state.parked);
        stop(&car);
    }
}

TEST(full_lock_corners_at_the_limit_of_grip) {
    for (size_t i = 0; i < 2 * COUNT_OF(rates); i++) {
        rig car;
        start(&car, (track){.rate = rates[i / 2], .grip = i % 2 ? 0.4f : 1});
        without_air(&car);
        launch(&car, 35);
        (void)drive(&car, 3, (player_input){.right = FULL});
        far_vec3 before = body_in(&car, CAR).velocity;
        tick(&car, (player_input){.right = FULL});
        float pull = vec3_length(vec3_sub(body_in(&car, CAR).velocity, before)) * (float)car.where.rate;
        assert_near((double)pull / (1.2 * (double)car.where.grip * G), 1, 0.06);
        assert_true(offset_of(&car).x > 10 && car.state.wheels[1].steering < car.state.wheels[0].steering);
        stop(&car);
    }
}

TEST(a_slow_turn_has_the_radius_of_its_geometry) {
    rig car;
    start(&car, (track){0});
    without_air(&car);
    launch(&car, 2);
    (void)drive(&car, 2, (player_input){.right = -FULL});
    assert_near(-own_velocity(&car).z / body_in(&car, CAR).angular_velocity.y, 1.3 * 2.1 / tan(0.6), 0.1);
    stop(&car);
}

TEST(no_steering_or_braking_at_top_speed_spins_or_rolls_it) {
    for (size_t i = 0; i < 3 * COUNT_OF(rates); i++) {
        rig car;
        start(&car, (track){.rate = rates[i / 3], .grip = (const float[]){0.3f, 1, 2.5f}[i % 3]});
        launch(&car, 70);
        for (int step = 0; step < 160 && speed_of(&car) > 10; step++) {
            const player_input input = {.right = step < 30 || step / 7 % 2 ? FULL : -FULL,
                                        .forward = step < 90 ? FULL : 0,
                                        .buttons = step >= 120 ? INPUT_BRAKE : 0};
            assert_true(drive(&car, 0.1f, input) > 0.98f);
            assert_near(own_velocity(&car).x / own_velocity(&car).z, 0, 0.25);
        }
        stop(&car);
    }
}

TEST(the_handbrake_swings_the_tail_out_and_letting_go_brings_it_back) {
    rig car;
    start(&car, (track){0});
    launch(&car, 25);
    (void)drive(&car, 0.8f, (player_input){.right = FULL, .buttons = INPUT_HANDBRAKE});
    assert_true(own_velocity(&car).x < -0.35f * speed_of(&car));
    assert_true(car.state.wheels[2].spin == 0 && car.state.wheels[2].slip > 10 &&
                car.state.wheels[0].spin > 10);
    assert_true(drive(&car, 2.5f, (player_input){.forward = FULL}) > 0.98f);
    assert_near(own_velocity(&car).x, 0, 0.2);
    assert_true(own_velocity(&car).z < -10);
    stop(&car);
}

TEST(it_lands_a_jump_and_drives_on) {
    for (size_t i = 0; i < 2 * COUNT_OF(rates); i++) {
        rig car;
        start(&car, (track){.rate = rates[i / 2]});
        far_quat askew = quat_from_axis_angle(vec3(0.8f, 0, 0.6f), i % 2 ? 0.3f : -0.3f);
        move_to(&car, place(&car, vec3(0, 6, 0)), askew, vec3(0, 0, -40));
        assert_true(drive(&car, 4, (player_input){.forward = FULL}) > 0.9f);
        assert_true(uprightness(&car) > 0.999f && own_velocity(&car).z < -40);
        assert_near(body_in(&car, CAR).velocity.y, 0, 0.05);
        stop(&car);
    }
}

TEST(a_ramp_and_its_landing_give_no_more_speed_than_the_engine_has) {
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        rig car;
        start(&car, (track){.rate = rates[i]});
        body_def ramp = body_def_default();
        ramp.motion = MOTION_STATIC;
        ramp.form = shape_box(vec3(5, 0.5f, 8));
        scene_add(car.physics, OTHER, OTHER, 0, &ramp,
                  &(body_state){.position = place(&car, vec3(0, 1.3f, -60)),
                                .rotation = quat_from_axis_angle(vec3(1, 0, 0), 0.26f)});
        launch(&car, 40);
        float highest = 0;
        for (uint32_t count = 0; count < 6 * rates[i]; count++) {
            float before = speed_of(&car);
            tick(&car, (player_input){.forward = FULL});
            assert_true((speed_of(&car) - before) * (float)rates[i] < 8 && uprightness(&car) > 0.85f);
            highest = float_max(highest, offset_of(&car).y);
        }
        assert_true(highest > 8 && car.state.wheels[0].contact && speed_of(&car) > 40);
        stop(&car);
    }
}

TEST(seams_between_chunks_cannot_be_felt) {
    // Across them, and then with the left wheels exactly along one.
    for (int along = 0; along < 2; along++) {
        rig car;
        start(&car, (track){0});
        without_air(&car);
        far_quat heading = quat_from_axis_angle(vec3(0, 1, 0), along ? 0 : 0.7f);
        move_to(&car, place(&car, vec3(0.95f * 0.9f, (float)ride_height(&car.def), 0)), heading,
                quat_rotate(heading, vec3(0, 0, -60)));
        for (int count = 0; count < 11 * 60; count++) {
            tick(&car, (player_input){0});
            assert_near(offset_of(&car).y, ride_height(&car.def), 1e-4);
        }
        assert_true(vec3_length(offset_of(&car)) > 20 * FAR_CHUNK_METRES);
        stop(&car);
    }
}

// Drives over hills from `metres` along X, and returns the range of the ground's height.
static double drive_over_hills(int64_t metres) {
    rig car;
    start(&car, (track){.hills = true});
    terrain_view *view = scene_terrain_view(car.physics, 0);
    far_position at = position_of_metres((const int64_t[]){metres, 0, 0});
    ground_sample under;
    assert_true(terrain_ground_at(view, &at, &under));
    move_to(&car, position_moved(at, vec3(0, (float)under.height + 2, 0)), QUAT_IDENTITY, vec3(0, 0, -60));
    double low = 1e9;
    double high = -1e9;
    int touching = 0;
    for (int count = 0; count < 30 * 60; count++) {
        tick(&car, (player_input){.forward = FULL});
        body_state body = body_in(&car, CAR);
        assert_true(terrain_ground_at(view, &body.position, &under) && under.height < -0.25);
        low = fmin(low, (double)offset_of(&car).y + under.height);
        high = fmax(high, (double)offset_of(&car).y + under.height);
        touching += car.state.wheels[0].contact;
    }
    assert_true(touching > 10 * 60 && speed_of(&car) > 45 && uprightness(&car) > 0.7f);
    stop(&car);
    return high - low;
}

TEST(hills_are_there_and_as_varied_at_any_distance) {
    assert_near(log(drive_over_hills(1000000000000000) / drive_over_hills(0)), 0, 1);
}

static void park_until_asleep(rig *car) {
    wait_for(car, 4);
    assert_true(is_asleep(car));
}

TEST(a_parked_car_sleeps_until_it_is_driven_or_hit) {
    rig car;
    start(&car, (track){.sleep = true, .slope = 0.2f});
    park_until_asleep(&car);
    tick(&car, (player_input){.buttons = INPUT_BRAKE});
    assert_true(is_asleep(&car));
    (void)drive(&car, 0.2f, (player_input){.forward = -FULL});
    assert_true(own_velocity(&car).z > 1);
    park_until_asleep(&car);

    far_vec3 parked_at = offset_of(&car);
    add_box(&car, MOTION_DYNAMIC, vec3(0.5f, 0.5f, 0.5f), vec3_add(parked_at, vec3(-2, 0, 0)), 0.6f);
    scene_set_velocity(car.physics, OTHER, vec3(10, 0, 0), vec3(0, 0, 0));
    park_until_asleep(&car);
    assert_true(offset_of(&car).x > parked_at.x + 0.3f);
    stop(&car);
}

TEST(it_sleeps_under_a_load_and_on_its_roof) {
    rig car;
    start(&car, (track){.sleep = true});
    add_box(&car, MOTION_DYNAMIC, vec3(0.25f, 0.25f, 0.25f), vec3(0, 1.4f, 0), 0.6f);
    park_until_asleep(&car);
    assert_true((double)offset_of(&car).y < ride_height(&car.def) - 0.005);
    scene_remove(car.physics, OTHER);
    move_to(&car, place(&car, vec3(0, 1, 0)), (far_quat){0, 0, 1, 0}, vec3(0, 0, 0));
    park_until_asleep(&car);
    assert_near(offset_of(&car).y, 0.3, 0.01);
    stop(&car);
}

TEST(a_sleeper_wakes_when_what_its_wheels_stand_on_goes) {
    for (int voxels = 0; voxels < 2; voxels++) {
        rig car;
        start(&car, (track){.sleep = true});
        car.def.suspension_travel = 2.5f;
        voxel_fill fill = {{{-3, 0, -3}, {2, 0, 2}}, {MATERIAL_STONE, 0}};
        if (voxels) {
            terrain_fill(car.ground, &fill);
        } else {
            add_box(&car, MOTION_STATIC, vec3(3, 0.5f, 3), vec3(0, 0.5f, 0), 0.6f);
        }
        move_to(&car, place(&car, vec3(0, 3.8f, 0)), QUAT_IDENTITY, vec3(0, 0, 0));
        park_until_asleep(&car);
        assert_near(offset_of(&car).y, ride_height(&car.def) + 1, 1e-3);
        if (voxels) {
            fill.value.material = MATERIAL_AIR;
            terrain_fill(car.ground, &fill);
            scene_ground_changed(car.physics, &fill.box);
        } else {
            scene_remove(car.physics, OTHER);
        }
        park_until_asleep(&car);
        assert_near(offset_of(&car).y, ride_height(&car.def), 1e-3);
        stop(&car);
    }
}

TEST(the_body_under_the_wheels_takes_the_opposite_momentum) {
    rig car;
    start(&car, (track){0});
    without_air(&car);
    add_box(&car, MOTION_DYNAMIC, vec3(2, 0.05f, 10), vec3(0, 0.05f, 0), 0);
    wait_for(&car, 2);
    (void)drive(&car, 1, (player_input){.forward = FULL});
    const body_def chassis = vehicle_default_body();
    float momentum = body_def_mass(&chassis) * body_in(&car, CAR).velocity.z;
    assert_true(momentum < -9000);
    assert_near(8000 * body_in(&car, OTHER).velocity.z, -momentum, 20);
    stop(&car);
}

TEST(it_rides_a_moving_platform_and_does_not_fire_off_light_things) {
    rig car;
    start(&car, (track){.sleep = true});
    add_box(&car, MOTION_KINEMATIC, vec3(3, 0.05f, 3), vec3(0, 0.05f, 0), 0.6f);
    park_until_asleep(&car);
    scene_set_velocity(car.physics, OTHER, vec3(2, 1, 2), vec3(0, 0, 0));
    wait_for(&car, 3);
    assert_near(vec3_length(vec3_sub(body_in(&car, CAR).velocity, vec3(2, 1, 2))), 0, 2e-3);
    stop(&car);

    start(&car, (track){0});
    add_box(&car, MOTION_DYNAMIC, vec3(0.1f, 0.03f, 0.1f), vec3(0.855f, 0.03f, -3), 0.6f);
    for (int count = 0; count < 240; count++) {
        tick(&car, (player_input){.forward = FULL / 4});
        assert_true(vec3_length(body_in(&car, OTHER).velocity) < 1);
    }
    assert_true(offset_of(&car).z < -10);
    stop(&car);
}

static player_input random_input(rng *random) {
    player_input input = {.right = (int16_t)rng_symmetric(random, FULL)};
    input.forward = (int16_t)(FULL - (int)rng_below(random, 3 * FULL / 2));
    input.buttons = (uint16_t)(rng_below(random, 4) ? 0 : rng_below(random, 16));
    return input;
}

static vehicle_state through_bytes(const vehicle_state *state) {
    byte_writer bytes = {0};
    write_vehicle_state(&bytes, state);
    byte_reader reader = reader_over(bytes.data, bytes.size);
    vehicle_state read = read_vehicle_state(&reader);
    assert_true(!reader.failed && reader_left(&reader) == 0);
    writer_free(&bytes);
    return read;
}

TEST(the_same_drive_gives_the_same_bits_anywhere_on_any_kernel_and_through_bytes) {
    rig near;
    rig far;
    start(&near, (track){.hills = true, .sleep = true});
    start(&far, (track){.hills = true, .origin = {-((int64_t)1 << 61) + 13, 31007, 1000000000000001}});
    scene_set_options(far.physics, &(world_options){.simd = SIMD_SCALAR});
    rng random = {3};
    for (int second = 0; second < 30; second++) {
        player_input input = second < 6 ? (player_input){0} : random_input(&random);
        assert_true(second != 6 || is_asleep(&near));
        (void)drive(&near, 1, input);
        (void)drive(&far, 1, input);
        far.state = through_bytes(&far.state);
        const far_vec3 places[] = {offset_of(&near), offset_of(&far)};
        const body_state bodies[] = {body_in(&near, CAR), body_in(&far, CAR)};
        assert_memory_equal(&places[0], &places[1], sizeof places[0]);
        assert_memory_equal(&bodies[0].rotation, &bodies[1].rotation, sizeof(far_quat));
    }
    assert_true(vec3_length(offset_of(&near)) > 20);
    stop(&near);
    stop(&far);
}

static void go_to_extremes(vehicle_def *def, uint32_t which) {
    def->grip = which == 0 ? 10 : which == 1 ? 1 : 0;
    def->acceleration = which == 0 ? 200 : 8;
    def->top_speed = which == 0 ? 300 : 0.1f;
    def->lean = def->stability = 1;
    def->steer_angle = 1.2f;
    def->suspension_hertz = which == 1 ? 10 : 0.2f;
    def->suspension_damping = 0;
    def->suspension_travel = which == 1 ? 0.01f : 4;
    def->anti_roll = 4;
    def->drag = def->downforce = which == 2 ? 0.1f : 0;
    assert_true(vehicle_def_check(def, NULL));
}

TEST(settings_at_their_limits_on_any_wheels_leave_a_state_that_can_be_saved) {
    rng random = {5};
    for (uint32_t trial = 0; trial < 24; trial++) {
        rig car;
        start(&car, (track){.rate = trial % 2 ? 1 : 30, .hills = true});
        go_to_extremes(&car.def, trial % 3);
        for (int change = 0; change < 8; change++) {
            car.def.wheel_count = rng_below(&random, VEHICLE_WHEELS_MAX + 1);
            for (uint32_t i = 0; i < car.def.wheel_count; i++) {
                car.def.wheels[i] = wheel_def_default();
                car.def.wheels[i].position.x = rng_symmetric(&random, 2);
                car.def.wheels[i].position.z = (float)rng_below(&random, 3) - 1;
                car.def.wheels[i].steer = (float)rng_below(&random, 3) - 1;
            }
            (void)drive(&car, 1, random_input(&random));
            (void)through_bytes(&car.state);
            body_state body = body_in(&car, CAR);
            assert_true(body_state_check(&body, NULL));
        }
        stop(&car);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_springs_sag_by_gravity_over_their_frequency_squared),
        cmocka_unit_test(a_parked_car_does_not_move_by_a_bit_even_on_a_slope),
        cmocka_unit_test(cargo_does_not_walk_a_parked_car_down_a_slope),
        cmocka_unit_test(a_slope_past_the_grip_slides_it_as_coulomb_says),
        cmocka_unit_test(speed_follows_the_engines_curve_to_the_top_and_in_reverse),
        cmocka_unit_test(braking_distance_is_set_by_grip),
        cmocka_unit_test(full_lock_corners_at_the_limit_of_grip),
        cmocka_unit_test(a_slow_turn_has_the_radius_of_its_geometry),
        cmocka_unit_test(no_steering_or_braking_at_top_speed_spins_or_rolls_it),
        cmocka_unit_test(the_handbrake_swings_the_tail_out_and_letting_go_brings_it_back),
        cmocka_unit_test(it_lands_a_jump_and_drives_on),
        cmocka_unit_test(a_ramp_and_its_landing_give_no_more_speed_than_the_engine_has),
        cmocka_unit_test(seams_between_chunks_cannot_be_felt),
        cmocka_unit_test(hills_are_there_and_as_varied_at_any_distance),
        cmocka_unit_test(a_parked_car_sleeps_until_it_is_driven_or_hit),
        cmocka_unit_test(it_sleeps_under_a_load_and_on_its_roof),
        cmocka_unit_test(a_sleeper_wakes_when_what_its_wheels_stand_on_goes),
        cmocka_unit_test(the_body_under_the_wheels_takes_the_opposite_momentum),
        cmocka_unit_test(it_rides_a_moving_platform_and_does_not_fire_off_light_things),
        cmocka_unit_test(the_same_drive_gives_the_same_bits_anywhere_on_any_kernel_and_through_bytes),
        cmocka_unit_test(settings_at_their_limits_on_any_wheels_leave_a_state_that_can_be_saved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
