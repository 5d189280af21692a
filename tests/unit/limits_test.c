// Stated limits hold at the limit, and the work below them follows the job.
#include "tests/support/test.h"

#include "common/base/random.h"
#include "server/config/game_json.h"
#include "server/config/world_file.h"
#include "server/trace/format.h"
#include "tests/support/game_rig.h"
#include "tests/support/sandbox.h"
#include "tests/support/scratch.h"

enum {
    MARKED = 40,
    CLIENTS = 3
};

static world_file parsed(const char *text) {
    world_file file;
    failure why;
    if (!world_file_parse(text, strlen(text), "world.json", &file, &why)) {
        fail_msg("%s", why.message);
    }
    return file;
}

static world *loaded(const char *text) {
    world_file file = parsed(text);
    world *sim = world_create(&file.settings, NULL);
    assert_int_equal(world_file_populate(&file, sim).code, FAILURE_NONE);
    world_file_free(&file);
    return sim;
}

static const far_game scripted = {GAME_RIG_TABLE, .command = game_rig_run_script};

TEST(players_who_join_at_one_spot_are_never_put_inside_each_other) {
    world *sim = loaded("{\"terrain\": {\"type\": \"flat\"}, \"player\": {\"spread\": 0}}");
    for (uint64_t client_id = 1; client_id <= 400; client_id++) {
        game_rig_join(sim, client_id);
    }
    for (far_id a = 1; a <= 400; a++) {
        const far_position at = sandbox_state(sim, a).position;
        for (far_id b = 1; b < a; b++) {
            const far_position other = sandbox_state(sim, b).position;
            assert_true(position_distance(&at, &other) > 0.999);
        }
    }
    world_destroy(sim);
}

TEST(a_record_has_room_for_its_most_commands_at_their_largest) {
    entity_def def = entity_def_default();
    command cmd = {.type = COMMAND_SPAWN, .entity = UINT64_MAX, .spawn = &def};
    mover_def mover = mover_def_default(MOVER_VEHICLE);
    mover.vehicle.wheel_count = VEHICLE_WHEELS_MAX;
    entity_def_set_mover(&def, &mover);
    memset(def.name, 'n', sizeof def.name - 1);
    memset(def.kind, 'k', sizeof def.kind - 1);
    def.body.layer = UINT32_MAX;
    FOR_AXES (axis) {
        def.state.position.chunk[axis] = -CHUNK_LIMIT + 1;
    }
    byte_writer bytes = {0};
    write_command(&bytes, &cmd);
    assert_in_range(bytes.size, 512, TRACE_COMMAND_MAX_BYTES - 64);
    writer_free(&bytes);
}

TEST(a_game_takes_exactly_64_kib_of_json) {
    for (size_t size = GAME_JSON_MAX_BYTES; size <= GAME_JSON_MAX_BYTES + 1; size++) {
        const char *text = scratch_text("\"%0*d\"", (int)size - 2, 0);
        json_document *document = json_parse(text, size, (json_limits){size, 1}, NULL, NULL);
        char *taken = json_text_for_game(json_root(document), NULL);
        assert_int_equal(taken != NULL, size == GAME_JSON_MAX_BYTES);
        assert_true(!taken || json_text_is_valid(taken, GAME_JSON_MAX_BYTES));
        memory_free(taken);
        json_free(document);
    }
}

// Filling a real GiB takes seconds, so this box is one that no file could hold.
TEST(a_box_that_could_pass_the_limit_on_edits_is_named_rather_than_left_out) {
    world_file file = parsed(
        "{\"voxels\": [{\"min\": [0, 0, 0], \"max\": [0, 0, 0]}, {\"min\": [0, 0, 0], \"max\": [0, 0, 0]}]}");
    file.voxels.items[1].box = (metre_box){{0, 0, 0}, {1023, 4095, 1023}};
    world *sim = world_create(&file.settings, NULL);
    const failure why = world_file_populate(&file, sim);
    assert_int_equal(why.code, FAILURE_TOO_LARGE);
    assert_contains(why.message, "voxels[1] ");
    world_destroy(sim);
    world_file_free(&file);
}

static rng chance;
static far_relevance wanted[CLIENTS + 1][MARKED + 1];

static void set_random_marks(const far_world *game) {
    for (uint32_t left = rng_below(&chance, 60); left > 0; left--) {
        uint64_t client_id = 1 + rng_below(&chance, CLIENTS);
        far_id entity = 1 + rng_below(&chance, MARKED);
        wanted[client_id][entity] = (far_relevance)rng_below(&chance, 3);
        assert_int_equal(game->set_relevance(game, client_id, entity, wanted[client_id][entity]), FAR_OK);
    }
}

static void assert_marks_are_as_wanted(const world *sim, uint64_t client_id) {
    size_t count = 0;
    const relevance_mark *marks = world_relevance_marks(sim, client_id, &count);
    size_t at = 0;
    for (far_id entity = 1; entity <= MARKED; entity++) {
        assert_int_equal(world_relevance(sim, client_id, entity), wanted[client_id][entity]);
        assert_true(!wanted[client_id][entity] || (at < count && marks[at++].entity == entity));
    }
    assert_int_equal(count, at);
}

TEST(marks_that_are_merged_in_together_are_those_that_were_set_one_by_one) {
    world *sim = game_rig_world(&scripted);
    for (int i = 0; i < MARKED; i++) {
        (void)sandbox_fix(sim, UNIT_BOX, 2 * i, 9, 0);
    }
    for (uint64_t client_id = 1; client_id <= CLIENTS; client_id++) {
        game_rig_join(sim, client_id);
    }
    for (int turn = 0; turn < 200; turn++) {
        game_rig_play(sim, set_random_marks);
        if (turn % 7 == 0) {
            const command again[] = {command_for_game("{}"), // runs the script once more, in the same change
                                     {.type = COMMAND_LEAVE, .client_id = 2},
                                     {.type = COMMAND_JOIN, .client_id = 2}};
            world_apply(sim, again, COUNT_OF(again));
            memset(wanted[2], 0, sizeof wanted[2]);
        }
        sim = turn % 10 == 0 ? game_rig_restart(sim, &scripted) : sim;
        for (uint64_t client_id = 1; client_id <= CLIENTS; client_id++) {
            assert_marks_are_as_wanted(sim, client_id);
        }
    }
    world_destroy(sim);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(players_who_join_at_one_spot_are_never_put_inside_each_other),
        cmocka_unit_test(a_record_has_room_for_its_most_commands_at_their_largest),
        cmocka_unit_test(a_game_takes_exactly_64_kib_of_json),
        cmocka_unit_test(a_box_that_could_pass_the_limit_on_edits_is_named_rather_than_left_out),
        cmocka_unit_test(marks_that_are_merged_in_together_are_those_that_were_set_one_by_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
