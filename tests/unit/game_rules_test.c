// The parts of a game that clients run too: its terrain, its movement step and the maths that they get.
#include "common/game/rules.h"
#include "tests/support/game_rig.h"
#include "tests/support/sandbox.h"
#include "tests/support/test.h"

#include <math.h>

static const far_game scripted = {GAME_RIG_TABLE, .command = game_rig_run_script};
static far_id subject;

// Steps of material 1000 that rise a metre every four along X, and would go on up for ever.
static void stairs(far_column *column) {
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
    move->state[0]--;
    move->velocity = (far_vec3){0, 6, 0};
    return true;
}

static void make_flyer(const far_world *w) {
    far_body body = game_rig_body(w, FAR_MOVER_CHARACTER, 10, 4, 0);
    body.custom = true;
    body.move_state[0] = 30;
    subject = game_rig_spawn(w, &body);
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_game_makes_its_own_ground_and_moves_in_its_own_way),
        cmocka_unit_test(every_input_survives_being_shown_to_a_game),
        cmocka_unit_test(the_maths_agrees_with_the_c_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
