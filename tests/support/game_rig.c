// Worlds that run a game whose table is compiled into the test.
#include "tests/support/game_rig.h"

#include "tests/support/sandbox.h"
#include "tests/support/test.h"

static void attach(world_settings *settings, const far_game *table) {
    game_def_free(&settings->game);
    settings->game = table ? (game_def){.module = "test.so"} : (game_def){0};
    failure why;
    if (table && !world_settings_attach_game(settings, table, &why)) {
        fail_msg("the game was refused: %s", why.message);
    }
}

world_settings game_rig_settings(const far_game *table) {
    world_settings settings = world_settings_default();
    settings.ground = terrain_def_default(TERRAIN_FLAT);
    settings.window = (window_def){0};
    settings.player.state.position = position_of_metres((int64_t[3]){16, 1, 16});
    settings.player_spread = 4;
    attach(&settings, table);
    return settings;
}

world *game_rig_create(world_settings *settings) {
    assert_true(world_settings_check(settings, NULL));
    world *sim = world_create(settings, NULL);
    world_settings_free(settings);
    return sim;
}

world *game_rig_world(const far_game *table) {
    world_settings settings = game_rig_settings(table);
    return game_rig_create(&settings);
}

world *game_rig_restart(world *sim, const far_game *table) {
    byte_writer save = sandbox_save(sim);
    world_settings settings = world_settings_copy(world_get_settings(sim));
    world_destroy(sim);
    attach(&settings, table);
    sim = sandbox_restore(&settings, &save, NULL);
    world_settings_free(&settings);
    writer_free(&save);
    return sim;
}

void game_rig_join(world *sim, uint64_t client_id) {
    world_apply(sim, &(command){.type = COMMAND_JOIN, .client_id = client_id, .data = "ticket", .size = 6},
                1);
}

void game_rig_leave(world *sim, uint64_t client_id) {
    world_apply(sim, &(command){.type = COMMAND_LEAVE, .client_id = client_id}, 1);
}

const game_output *game_rig_command(world *sim, const char *json) {
    const command cmd = command_for_game(json);
    world_apply(sim, &cmd, 1);
    return game_rig_output(sim, GAME_OUTPUT_ANSWER, 0);
}

const game_output *game_rig_output(const world *sim, game_output_type type, size_t index) {
    size_t count;
    const game_output *outputs = world_game_outputs(sim, &count);
    for (size_t i = 0; i < count; i++) {
        if (outputs[i].type == type && index-- == 0) {
            return &outputs[i];
        }
    }
    return NULL;
}

static void (*next_script)(const far_world *calls);

bool game_rig_run_script(const far_world *calls, const char *json) {
    (void)json;
    next_script(calls);
    return true;
}

void game_rig_play(world *sim, void (*script)(const far_world *calls)) {
    next_script = script;
    const game_output *answer = game_rig_command(sim, "{}");
    assert_true(answer && !answer->refused);
}

far_body game_rig_body(const far_world *calls, far_mover mover, float x, float y, float z) {
    far_body body = {.size = sizeof body};
    assert_int_equal(calls->default_body(calls, mover, &body), FAR_OK);
    body.position = calls->maths->moved(body.position, (far_vec3){x, y, z});
    return body;
}

far_id game_rig_spawn(const far_world *calls, const far_body *body) {
    far_id id = 0;
    if (calls->spawn(calls, body, &id) != FAR_OK) {
        fail_msg("the spawn was refused: %s", calls->error_text(calls));
    }
    return id;
}

far_body game_rig_get(const far_world *calls, far_id entity) {
    far_body body = {.size = sizeof body};
    assert_int_equal(calls->get(calls, entity, &body), FAR_OK);
    return body;
}
