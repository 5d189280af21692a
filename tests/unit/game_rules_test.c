// The parts of a game that clients run too: its terrain, its movement step and the maths that they get.
#include "common/base/random.h"
#include "common/rules/maths.h"
#include "common/rules/rules.h"
#include "server/sim/ground_check.h"
#include "tests/support/game_rig.h"
#include "tests/support/sandbox.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#include <math.h>

static const far_game scripted = {GAME_RIG_TABLE, .command = game_rig_run_script};
static far_id subject;

// Steps of material 1000 that rise a metre every four along X, and would go on up for ever.
static void stairs(far_column *column) {
    assert_string_equal(game_code_running, "generate");
    for (int y = 0; y < FAR_COLUMN_VOXELS; y++) {
        column->materials[y] = column->y + y < column->x >> 2 ? 1000 : 0;
    }
}

// Rises for as many ticks as it has fuel, and is then left to the built-in step.
static bool jetpack(far_move *move) {
    far_cast_hit hit = {.size = sizeof hit};
    if (!move->state[0] || !move->ray(move, (far_vec3){0}, (far_vec3){0, -1, 0}, 50, &hit) ||
        move->sweep(move, (far_vec3){0}, (far_vec3){0, 1, 0}, 1, &hit)) {
        return false;
    }
    assert_string_equal(game_code_running, "move");
    move->state[0]--;
    move->velocity = (far_vec3){0, 6, 0};
    return true;
}

static void make_flyer(const far_world *w) {
    far_body body = game_rig_body(w, FAR_MOVER_CHARACTER, 10, 4, 0);
    body.custom_step = true;
    body.move_state[0] = 30;
    subject = game_rig_spawn(w, &body);
}

// One column in 200 has ore under its top.
static void stairs_with_ore(far_column *column) {
    stairs(column);
    int64_t depth = (column->x >> 2) - 3 - column->y;
    if (mix_in((uint64_t)column->x, (uint64_t)column->z) % 200 == 0 && depth >= 0 &&
        depth < FAR_COLUMN_VOXELS) {
        column->materials[depth] = 1001;
    }
}

TEST(a_generator_that_changes_under_one_version_is_noticed) {
    static const far_rules rules[] = {
        {sizeof *rules, 3, stairs}, {sizeof *rules, 3, stairs}, {sizeof *rules, 3, stairs_with_ore}};
    static const far_game games[] = {{GAME_RIG_TABLE, .rules = &rules[0]},
                                     {GAME_RIG_TABLE, .rules = &rules[1]},
                                     {GAME_RIG_TABLE, .rules = &rules[2]}};
    world *worlds[COUNT_OF(games)];
    for (size_t i = 0; i < COUNT_OF(games); i++) {
        world_settings settings = game_rig_settings(&games[i]);
        settings.ground = terrain_def_default(TERRAIN_GAME);
        settings.origin[2] = METRE_LIMIT - 1;
        assert_true(world_settings_attach_game(&settings, &games[i], NULL));
        worlds[i] = game_rig_create(&settings);
    }
    failure why;
    assert_true(check_same_generated_ground(worlds[0], worlds[1], &why));
    assert_false(check_same_generated_ground(worlds[0], worlds[2], &why));
    assert_contains(why.message, "generates other ground at");
    for (size_t i = 0; i < COUNT_OF(games); i++) {
        world_destroy(worlds[i]);
    }
}

TEST(a_game_makes_its_own_ground_and_moves_in_its_own_way) {
    static const far_rules rules = {sizeof rules, 3, stairs, jetpack};
    static const far_game game = {GAME_RIG_TABLE, .rules = &rules, .start = make_flyer};
    world_settings settings = game_rig_settings(&game);
    settings.ground = terrain_def_default(TERRAIN_GAME);
    settings.origin[0] = (int64_t)1 << 50;
    assert_false(world_settings_attach_game(&settings, &scripted, NULL));
    assert_true(world_settings_attach_game(&settings, &game, NULL));
    world_settings patched = settings;
    patched.ground.generator.version++;
    assert_false(world_settings_check_upgrade(&settings, &patched, NULL));
    const int64_t east = settings.origin[0];
    world *sim = game_rig_create(&settings);

    terrain_view *view = terrain_view_create(world_terrain(sim));
    for (int64_t x = -200; x < 400; x += 7) {
        int64_t top = x >> 2 < 64 ? x >> 2 : 64;
        assert_int_equal(terrain_voxel(view, (int64_t[3]){east + x, top - 1, x}).material, 1000);
        assert_int_equal(terrain_voxel(view, (int64_t[3]){east + x, top, x}).material, 0);
    }
    terrain_view_destroy(view);
    sandbox_fill(sim, (metre_box){{east, -40, 0}, {east + 3, -1, 3}}, 1000);
    assert_int_equal(terrain_edits_digest(world_terrain(sim)), 0);

    sandbox_run(sim, 10);
    sim = game_rig_restart(sim, &game);
    sandbox_run(sim, 20);
    assert_near(sandbox_place(sim, subject).y, 7, 0.001);
    sandbox_run(sim, 150);
    assert_near(sandbox_place(sim, subject).y, 2.9, 0.02);
    assert_null(world_game_callback(sim));
    world_destroy(sim);
}

// Solid up to 40 m, with a cave where the world file puts its player.
static void hollow_hill(far_column *column) {
    for (int y = 0; y < FAR_COLUMN_VOXELS; y++) {
        column->materials[y] = column->y + y < 40 && (column->y + y < 0 || column->y + y > 5);
    }
}

TEST(a_player_starts_on_top_of_the_games_ground) {
    static const far_rules rules = {sizeof rules, 1, hollow_hill};
    static const far_game game = {GAME_RIG_TABLE, .rules = &rules};
    world_settings settings = game_rig_settings(&game);
    settings.ground = terrain_def_default(TERRAIN_GAME);
    assert_true(world_settings_attach_game(&settings, &game, NULL));
    world *sim = game_rig_create(&settings);
    game_rig_join(sim, 1);
    assert_near(sandbox_place(sim, world_find_session(sim, 1)->avatar).y, 40.5, 0.05);
    world_destroy(sim);
}

TEST(every_input_survives_being_shown_to_a_game) {
    for (int32_t step = -INPUT_AXIS_MAX; step <= INPUT_AXIS_MAX; step++) {
        const player_input input = {(int16_t)step, 0, (uint16_t)step, (int16_t)step};
        const far_input shown = input_for_game(&input);
        player_input back;
        assert_true(input_from_game(&shown, &back));
        assert_true(back.right == input.right && back.yaw == input.yaw && back.pitch == input.pitch);
    }
}

static void try_maths(const far_world *w) {
    const far_maths *maths = w->maths;
    assert_near(maths->sine(1), sin(1), 1e-7);
    assert_near(maths->cosine(1), cos(1), 1e-7);
    assert_near(maths->angle_of(1, -2), atan2(1, -2), 3e-7);
    assert_true(maths->square_root(9) == 3 && maths->square_root(-1) == 0 && maths->sine(NAN) == 0);
    far_quat eighth = maths->turn((far_vec3){0, 2, 0}, (float)M_PI / 4);
    assert_near(maths->rotate(maths->combine(eighth, eighth), (far_vec3){1, 0, 0}).z, -1, 1e-6);
    int64_t cell[3];
    far_position at = maths->moved(w->origin, (far_vec3){-0.5f, 33, 0});
    maths->voxel_of(at, cell);
    assert_true(cell[0] == -1 && cell[1] == 33 && maths->offset(w->origin, at).x == -0.5f);
}

TEST(the_maths_agrees_with_the_c_library) {
    world *sim = game_rig_world(&scripted);
    game_rig_play(sim, try_maths);
    world_destroy(sim);
}

static void assert_within_last_place(float given, double exact) {
    double nearest = fmax(fmin(exact, (double)FLT_MAX), (double)-FLT_MAX);
    assert_near(given, nearest, fmax(fabs(nearest) * 0x1p-23, 0x1p-149));
}

TEST(powers_and_logarithms_are_right_to_the_last_place_and_always_finite) {
    const far_maths *maths = &game_maths;
    rng chance = {1};
    for (int i = 0; i < 20000; i++) {
        float any = ldexpf(1 + rng_unit(&chance) / 2 * (float)(1 + i % 2), i % 276 - 149);
        float small = rng_symmetric(&chance, 120);
        float near_one = 1 + ldexpf(small, -7 - i % 16);
        assert_within_last_place(maths->exponential(small), exp((double)small));
        assert_within_last_place(maths->logarithm(any), log((double)any));
        assert_within_last_place(maths->logarithm(near_one), log((double)near_one));
        assert_within_last_place(maths->power(any, small / 64), pow((double)any, (double)small / 64));
        assert_within_last_place(maths->power(near_one, any), pow((double)near_one, (double)any));
    }
    assert_true(maths->power(2, 10) == 1024 && maths->power(-3, 3) == -27 && maths->power(-2, -2) == 0.25f);
    assert_true(maths->power(0, 0) == 1 && maths->power(0, -1) == 0 && maths->power(-1, 0.5f) == 0);
    assert_true(maths->power(-1, 1e30f) == 1 && maths->power(NAN, 0) == 0 && maths->exponential(0) == 1);
    assert_true(maths->logarithm(1) == 0 && maths->logarithm(0) == 0 && maths->exponential(INFINITY) == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_generator_that_changes_under_one_version_is_noticed),
        cmocka_unit_test(a_game_makes_its_own_ground_and_moves_in_its_own_way),
        cmocka_unit_test(a_player_starts_on_top_of_the_games_ground),
        cmocka_unit_test(every_input_survives_being_shown_to_a_game),
        cmocka_unit_test(the_maths_agrees_with_the_c_library),
        cmocka_unit_test(powers_and_logarithms_are_right_to_the_last_place_and_always_finite),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
