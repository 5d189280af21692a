// run, replay, diff and trace, on the real program.
#include "server/storage/data_dir.h"
#include "server/trace/writer.h"
#include "tests/support/journal_rig.h"
#include "tests/support/process.h"
#include "tests/support/test.h"
#include "tests/support/trace_rewrite.h"

#include <stdio.h>
#include <unistd.h>

#define BALLS                                                                                                \
    "\"terrain\": {\"type\": \"flat\"}, \"origin\": [31000, 0, 0], \"entities\": ["                          \
    "{\"name\": \"rock\", \"position\": [0, 4, 0]}, {\"name\": \"ball\", \"position\": [9, 50, 0]}]"

static const char *world_path(void) {
    return scratch_file("world.json", "{" BALLS "}");
}

static const char *push_at_tick_40(int impulse) {
    return scratch_file(
        "commands.jsonl",
        scratch_text(
            "{\"tick\": 10, \"type\": \"join\", \"client_id\": \"5\"}\n"
            "{\"tick\": 20, \"between_ticks\": true, \"type\": \"spawn\", \"spawn\": {\"name\": \"late\"}}\n"
            "{\"tick\": 40, \"type\": \"push\", \"entity\": \"2\", \"push\": {\"impulse\": [%d, 0, 0]}}\n",
            impulse));
}

static const char *record(const char *world_file, const char *commands, const char *ticks) {
    const char *trace = scratch_path("run.trace");
    assert_exit(RUN_FARFIELD("run", world_file, "--ticks", ticks, "--commands", commands, "--trace", trace),
                0);
    return trace;
}

static const char *sample(void) {
    return record(world_path(), push_at_tick_40(500), "100");
}

static const char *hash_at(const char *trace, const char *tick) {
    return answer_text(RUN_FARFIELD_JSON("replay", trace, "--to", tick, "--json"), "hash");
}

static const cJSON *json_of(process_result result, int status) {
    assert_exit(result, status);
    return answer_parse(result.out);
}

static const char *rewrite(const char *trace, record_edit *edit) {
    return rewrite_trace(trace, edit, scratch_path("edited.trace"));
}

// The push is told as 500 N s in the trace that recorded the hashes, and as 501 here.
static void strengthen_push(uint8_t type, uint8_t *payload, size_t size) {
    if (type == RECORD_TICK && size > 6 && payload[0] == COMMAND_PUSH) {
        store_little_endian(payload + 3, float_bits(501), 4);
    }
}

static const char *with_byte_changed(const char *trace, size_t from_end, size_t dropped) {
    size_t size = 0;
    const char *original = scratch_read(trace, &size);
    uint8_t *bytes = scratch_keep(memcpy(memory_alloc(size), original, size), memory_free);
    bytes[size - from_end] ^= 0x10;
    const char *path = scratch_path("damaged.trace");
    scratch_write(path, bytes, size - dropped);
    return path;
}

TEST(a_run_replays_to_the_same_hash_and_dump_on_any_threads_and_kernels) {
    const char *world_file = world_path();
    const char *trace = scratch_path("a.trace");
    const char *dump = scratch_path("a.jsonl");
    const cJSON *ran = RUN_FARFIELD_JSON("run", world_file, "--ticks", "30", "--threads", "1", "--simd",
                                         "scalar", "--trace", trace, "--dump", dump, "--json");
    assert_near(answer_number(ran, "tick"), 30, 0);
    assert_near(answer_number(ran, "entities"), 2, 0);
    assert_true(answer_number(ran, "ms_per_tick") > 0);
    const cJSON *falling = answer_parse(strchr(scratch_read(dump, NULL), '\n') + 1);
    assert_string_equal(answer_text(falling, "position[0]"), "31009");
    assert_near(answer_number(falling, "velocity[1]"), -9.81 / 2, 1e-3);

    const cJSON *again = RUN_FARFIELD_JSON("replay", trace, "--threads", "3", "--check-restore", "--json");
    assert_string_equal(answer_text(again, "hash"), answer_text(ran, "hash"));
    assert_near(answer_number(again, "ticks_checked"), 30, 0);
    assert_string_equal(RUN_FARFIELD("replay", trace, "--dump", "-").out, scratch_read(dump, NULL));
}

TEST(exported_commands_make_the_same_trace_again) {
    const char *trace = sample();
    process_result exported = RUN_FARFIELD("trace", "export", trace);
    assert_exit(exported, 0);
    const char *again = record(world_path(), scratch_file("again.jsonl", exported.out), "100");
    size_t sizes[2];
    const char *bytes[2] = {scratch_read(trace, &sizes[0]), scratch_read(again, &sizes[1])};
    assert_int_equal(sizes[0], sizes[1]);
    assert_memory_equal(bytes[0], bytes[1], sizes[0]);
    assert_exit(RUN_FARFIELD("diff", trace, again), 0);

    const cJSON *part = RUN_FARFIELD_JSON("trace", "export", trace, "--from", "15", "--to", "40", "--json");
    assert_int_equal(answer_count(part, "items"), 1);
    assert_string_equal(answer_text(part, "items[0].spawn.name"), "late");
    const cJSON *info = RUN_FARFIELD_JSON("trace", "info", trace, "--json");
    assert_near(answer_number(info, "ticks"), 100, 0);
    assert_near(answer_number(info, "commands"), 3, 0);
    assert_string_equal(answer_text(info, "hash"), hash_at(trace, "100"));
}

TEST(replay_names_the_first_tick_that_differs) {
    process_result result = RUN_FARFIELD("replay", rewrite(sample(), strengthen_push), "--json");
    const cJSON *answer = json_of(result, 1);
    assert_contains(result.err, "diverged at tick 41");
    assert_near(answer_number(answer, "tick"), 41, 0);
    assert_near(answer_number(answer, "ticks_checked"), 40, 0);
}

TEST(another_revision_opens_and_exits_with_3) {
    const char *other = rewrite(sample(), raise_revision);
    process_result result = RUN_FARFIELD("replay", other, "--json");
    assert_near(answer_number(json_of(result, 3), "tick"), 100, 0);
    assert_contains(result.err, "every hash matches");
    assert_exit(RUN_FARFIELD("trace", "info", other), 0);
    const char *save = scratch_path("save.trace");
    assert_exit(RUN_FARFIELD("trace", "cut", other, "--from", "50", "--out", save), 0);
    assert_exit(RUN_FARFIELD("replay", save), 0);
    assert_exit(RUN_FARFIELD("trace", "cut", other, "--from", "50", "--to", "50", "--out", save), 0);
    assert_exit(RUN_FARFIELD("replay", save), 0);
}

TEST(diff_tells_commands_from_settings_results_and_length) {
    const char *trace = sample();
    const char *harder = record(world_path(), push_at_tick_40(501), "100");
    const cJSON *answer = json_of(RUN_FARFIELD("diff", trace, harder, "--json"), 1);
    assert_string_equal(answer_text(answer, "cause"), "commands");
    assert_near(answer_number(answer, "tick"), 41, 0);
    assert_near(answer_number(answer, "commands[1].push.impulse[0]"), 501, 0);
    assert_string_equal(answer_text(answer, "entity"), "2");
    assert_string_equal(answer_text(answer, "name"), "ball");
    assert_string_equal(answer_text(answer, "field"), "position[0]");
    assert_string_not_equal(answer_text(answer, "a"), answer_text(answer, "b"));
    assert_contains(RUN_FARFIELD("diff", trace, harder).out, "entity 2 \"ball\", field \"position[0]\"");
    assert_exit(RUN_FARFIELD("diff", trace, harder, "--to", "40"), 0);

    // The same commands as `harder`, with the hashes of `trace`.
    answer = json_of(RUN_FARFIELD("diff", harder, rewrite(trace, strengthen_push), "--json"), 1);
    assert_string_equal(answer_text(answer, "cause"), "results");
    assert_near(answer_number(answer, "tick"), 41, 0);
    assert_true(answer_bool(answer, "reproduced[0]") && !answer_bool(answer, "reproduced[1]"));

    const char *moon = scratch_file("moon.json", "{\"gravity\": [0, -1.6, 0], " BALLS "}");
    answer = json_of(RUN_FARFIELD("diff", trace, record(moon, push_at_tick_40(500), "100"), "--json"), 1);
    assert_string_equal(answer_text(answer, "setting"), "gravity");
    assert_string_equal(answer_text(answer, "field"), "position[1]");
    const char *rewinding =
        scratch_file("rewinding.json", "{\"lag_compensation\": {\"kinds\": [\"prop\"]}, " BALLS "}");
    answer = json_of(RUN_FARFIELD("diff", trace, record(rewinding, push_at_tick_40(500), "1"), "--json"), 1);
    assert_string_equal(answer_text(answer, "setting"), "lag_compensation");

    answer =
        json_of(RUN_FARFIELD("diff", trace, record(world_path(), push_at_tick_40(500), "70"), "--json"), 1);
    assert_string_equal(answer_text(answer, "cause"), "length");
    assert_near(answer_number(answer, "tick"), 70, 0);
}

TEST(diff_names_a_voxel_or_a_session_when_no_entity_differs) {
    static const char *const cases[][3] = {
        {"\"fill_voxels\", \"voxels\": {\"min\": [-40, 70, 3], \"max\": [-40, 70, 3], \"material\": 1}",
         "\"fill_voxels\", \"voxels\": {\"min\": [-40, 70, 3], \"max\": [-39, 70, 3], \"material\": 1}",
         "voxels[-39,70,3].material"},
        {"\"join\", \"client_id\": 8, \"user_data\": \"01\"",
         "\"join\", \"client_id\": 8, \"user_data\": \"02\"", "sessions[8]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *traces[2];
        for (size_t side = 0; side < 2; side++) {
            const char *line = scratch_text("{\"tick\": 1, \"type\": %s}", cases[i][side]);
            traces[side] = record(world_path(), scratch_file("one.jsonl", line), "3");
        }
        assert_string_equal(
            answer_text(json_of(RUN_FARFIELD("diff", traces[0], traces[1], "--json"), 1), "field"),
            cases[i][2]);
    }
}

// A server on which one ball slows down for no recorded reason, as it might on a faulty machine.
static const char *serve_by_hand(bool faulty) {
    world_settings settings = world_settings_default();
    world *sim = NULL;
    const char *path = scratch_directory();
    data_dir *dir =
        data_dir_open(path, &(data_dir_recovery){&settings}, &sim, &(recovery_report){0}, &(failure){0});
    sim = world_create(&settings, NULL);
    command ball = RIG_SPAWN("ball", 0);
    world_apply(sim, &ball, 1);
    journal_writer *journal =
        data_dir_start(dir, sim, &(data_dir_recording){journal_settings_default()}, NULL);
    for (int tick = 1; tick <= 20; tick++) {
        journal_begin_tick(journal, sim, journal_time_now(), NULL, 0);
        world_step(sim, &(command){COMMAND_PUSH, 1, .push.impulse.y = 1}, faulty && tick == 7);
        journal_end_tick(journal, sim, 0);
    }
    assert_true(data_dir_close(dir, sim, NULL));
    world_destroy(sim);
    world_settings_free(&settings);
    return path;
}

TEST(a_desync_that_this_build_cannot_repeat_is_explained_from_the_next_keyframe) {
    const cJSON *answer =
        json_of(RUN_FARFIELD("diff", serve_by_hand(false), serve_by_hand(true), "--json"), 1);
    assert_string_equal(answer_text(answer, "cause"), "results");
    assert_near(answer_number(answer, "tick"), 7, 0);
    assert_near(answer_number(answer, "field_tick"), 20, 0);
    assert_string_equal(answer_text(answer, "name"), "ball");
    assert_string_equal(answer_text(answer, "field"), "position[1]");
}

TEST(diff_compares_dumps_by_value_and_with_traces) {
    const char *a = scratch_file(
        "a.jsonl", "{\"id\":\"1\",\"velocity\":[1,0,0]}\n{\"id\":\"3\",\"name\":\"car\",\"asleep\":true}\n");
    const char *respelled =
        scratch_file("b.jsonl", "\xef\xbb\xbf{\"velocity\": [1.0, 0, 0], \"id\": "
                                "\"1\"}\r\n\r\n{\"id\":\"3\",\"name\":\"car\",\"asleep\":true}");
    assert_exit(RUN_FARFIELD("diff", a, respelled), 0);
    const cJSON *answer = json_of(
        RUN_FARFIELD("diff", a, scratch_file("c.jsonl", "{\"id\":\"1\",\"velocity\":[1,0,0]}"), "--json"), 1);
    assert_string_equal(answer_text(answer, "name"), "car");
    assert_string_equal(answer_text(answer, "field"), "exists");
    process_result refused = RUN_FARFIELD("diff", a, scratch_file("d.txt", "{\"id\":\"1\"}\nhello\n"));
    assert_exit(refused, 2);
    assert_contains(refused.err, "d.txt:2");

    const char *trace = sample();
    const char *dump = scratch_path("at-60.jsonl");
    assert_exit(RUN_FARFIELD("replay", trace, "--to", "60", "--dump", dump), 0);
    assert_exit(RUN_FARFIELD("diff", dump, trace, "--to", "60"), 0);
    assert_exit(RUN_FARFIELD("diff", dump, trace), 1);
}

TEST(cuts_saves_and_branches_hold_the_state_of_their_tick) {
    const char *trace = sample();
    const char *part = scratch_path("part.trace");
    assert_exit(RUN_FARFIELD("trace", "cut", trace, "--from", "15", "--to", "45", "--out", part), 0);
    const cJSON *played = RUN_FARFIELD_JSON("replay", part, "--json");
    assert_near(answer_number(played, "ticks_checked"), 30, 0);
    assert_string_equal(answer_text(played, "hash"), hash_at(trace, "45"));
    assert_exit(RUN_FARFIELD("diff", trace, part, "--to", "45"), 0);

    const char *directory = scratch_path("deep/data");
    assert_exit(RUN_FARFIELD("trace", "branch", trace, "--at", "33", "--data", directory), 0);
    assert_string_equal(hash_at(directory, "33"), hash_at(trace, "33"));
    assert_exit(RUN_FARFIELD("diff", directory, trace), 0);
    process_result again = RUN_FARFIELD("trace", "branch", trace, "--data", directory);
    assert_exit(again, 1);
    assert_contains(again.err, "already holds a world");
}

TEST(a_torn_tail_replays_and_damage_is_refused_until_repaired) {
    const char *trace = sample();
    process_result torn =
        RUN_FARFIELD("replay", with_byte_changed(trace, 1, TRACE_BARRIER_BYTES + 3), "--json");
    assert_near(answer_number(json_of(torn, 0), "tick"), 99, 0);
    assert_contains(torn.err, "torn tail");

    // Each of the last ticks takes 20 bytes.
    const char *damaged = with_byte_changed(trace, TRACE_BARRIER_BYTES + 10 * 20 + 5, 0);
    process_result refused = RUN_FARFIELD("replay", damaged, "--json");
    assert_near(answer_number(json_of(refused, 2), "ticks_checked"), 89, 0);
    assert_contains(refused.err, "damaged.trace is damaged at byte");
    assert_exit(RUN_FARFIELD("trace", "info", damaged), 2);

    const char *repaired = scratch_path("repaired.trace");
    assert_exit(RUN_FARFIELD("trace", "repair", damaged, "--out", damaged), 2);
    assert_exit(RUN_FARFIELD("trace", "repair", damaged, "--out", repaired), 0);
    assert_string_equal(answer_text(RUN_FARFIELD_JSON("replay", repaired, "--json"), "hash"),
                        hash_at(trace, "89"));
}

static void assert_refused(process_result result, int status, const char *words) {
    assert_exit(result, status);
    assert_contains(result.err, words);
}

TEST(bad_input_names_its_cause_and_destroys_nothing) {
    const char *world_file = world_path();
    const char *trace = sample();
    const char *kept = scratch_file("kept", "precious");
    const char *bad =
        scratch_file("bad.jsonl", "{\"tick\": 1, \"type\": \"leave\", \"client_id\": 1}\n{\"tick\": 2}\n");
    assert_refused(RUN_FARFIELD("run", world_file, "--ticks", "5", "--commands", bad, "--trace", kept), 2,
                   "bad.jsonl:2");
    assert_refused(RUN_FARFIELD("run", world_file, "--ticks", "5", "--trace", world_file), 2,
                   "would destroy");
    assert_refused(RUN_FARFIELD("run", world_file, "--ticks", "5", "--trace", "/dev/full"), 1,
                   "No space left");
    assert_refused(RUN_FARFIELD("replay", world_file), 2, "not a Farfield trace");
    assert_refused(RUN_FARFIELD("replay", scratch_directory()), 2, "holds no trace");
    assert_refused(RUN_FARFIELD("replay", trace, "--to", "101", "--dump", kept), 2, "stops at tick 100");
    assert_refused(RUN_FARFIELD("replay", trace, "--from", "21:14"), 2, "not recorded live");
    assert_refused(RUN_FARFIELD("replay", trace, "--from", "soon"), 2, "must be a tick");
    assert_refused(RUN_FARFIELD("trace", "cut", trace, "--from", "9", "--to", "8", "--out", kept), 2,
                   "before --from");
    assert_refused(RUN_FARFIELD("trace", "cut", trace, "--to", "500", "--out", kept), 2, "stops at tick 100");
    assert_refused(RUN_FARFIELD("trace", "export", trace, "--from", "101", "--out", kept), 2,
                   "stops at tick 100");
    assert_refused(RUN_FARFIELD("diff", trace, trace, "--to", "101"), 2, "stops at tick 100");
    const char *late = scratch_path("late.trace");
    assert_exit(RUN_FARFIELD("trace", "cut", trace, "--from", "50", "--out", late), 0);
    assert_refused(RUN_FARFIELD("trace", "export", late, "--from", "49"), 2, "begins at tick 50");
    assert_refused(RUN_FARFIELD("diff", trace, late, "--to", "49"), 2, "begins at tick 50");
    assert_string_equal(scratch_read(kept, NULL), "precious");
}

TEST(repairing_a_directory_says_which_trace_it_read) {
    const char *directory = scratch_path("data");
    assert_exit(RUN_FARFIELD("trace", "branch", sample(), "--data", directory), 0);
    assert_contains(RUN_FARFIELD("trace", "repair", directory, "--out", scratch_path("whole.trace")).out,
                    "only the newest trace, 0000000001.trace, was read");
}

TEST(a_heightmap_is_found_again_by_a_replay_and_checked) {
    const char *folder = scratch_directory();
    uint8_t samples[2 * 5 * 5] = {0};
    scratch_write(scratch_text("%s/map.raw", folder), samples, sizeof samples);
    const char text[] = "{\"terrain\": {\"type\": \"heightmap\", \"file\": \"map.raw\"}, \"entities\": "
                        "[{\"position\": [1, 1, 1]}]}";
    scratch_write(scratch_text("%s/world.json", folder), text, sizeof text - 1);
    const char *trace = record(scratch_text("%s/world.json", folder), scratch_file("none.jsonl", "\n"), "40");
    size_t size = 0;
    const char *bytes = scratch_read(trace, &size);
    const char *alone = scratch_path("alone.trace");
    scratch_write(alone, bytes, size);
    const char *cut = scratch_path("cut.trace");
    assert_contains(RUN_FARFIELD("trace", "cut", alone, "--from", "9", "--out", cut).err, "heightmap-");
    samples[3] = 1;
    scratch_write(scratch_text("%s/map.raw", folder), samples, sizeof samples);
    assert_refused(RUN_FARFIELD("replay", alone), 2, "map.raw");
    assert_string_equal(hash_at(cut, "40"), hash_at(trace, "40"));
}

// A world that looks the same either way, saved at tick 3.
static const char *save_after(const char *commands) {
    const char *world_file = scratch_file(
        "world.json",
        "{\"gravity\": [0, 0, 0], \"lag_compensation\": {\"kinds\": [\"target\"]}, \"entities\": ["
        "{\"name\": \"duck\", \"kind\": \"target\", \"motion\": \"static\", \"position\": [0, 50, 0]},"
        "{\"name\": \"raft\", \"motion\": \"kinematic\", \"position\": [0, 90, 0]}]}");
    const char *save = scratch_path("world.save");
    const char *trace = record(world_file, scratch_file("commands.jsonl", commands), "3");
    assert_exit(RUN_FARFIELD("trace", "cut", trace, "--from", "3", "--out", save), 0);
    return save;
}

static const cJSON *hidden_difference(const char *a, const char *b, const char *field) {
    const cJSON *found = json_of(RUN_FARFIELD("diff", save_after(a), save_after(b), "--json"), 1);
    assert_string_equal(answer_text(found, "field"), field);
    assert_int_equal(answer_number(found, "tick"), 3);
    return found;
}

#define AT_TICK(tick, rest) "{\"tick\": " #tick ", " rest "}\n"
#define MOVE_DUCK(tick, x)                                                                                   \
    AT_TICK(tick, "\"type\": \"change\", \"entity\": \"1\", \"change\": {\"position\": [" #x ", 50, 0]}")
#define VIEW(lag)                                                                                            \
    AT_TICK(0, "\"type\": \"join\", \"client_id\": \"5\"")                                                   \
    AT_TICK(2, "\"type\": \"input\", \"client_id\": \"5\", \"input\": {\"view_lag\": " #lag "}")
#define STEER(ticks) AT_TICK(2, "\"type\": \"steer\", \"entity\": \"2\", \"steer\": {\"ticks\": " #ticks "}")

TEST(diff_names_state_that_no_dump_shows) {
    const cJSON *found = hidden_difference(MOVE_DUCK(1, 4) MOVE_DUCK(2, 0), MOVE_DUCK(1, 5) MOVE_DUCK(2, 0),
                                           "past_poses[2].position");
    assert_string_equal(answer_text(found, "name"), "duck");
    assert_string_equal(answer_text(found, "a[0]"), "4");
    assert_string_equal(answer_text(found, "b[0]"), "5");

    found = hidden_difference(VIEW(100), VIEW(300), "sessions[5].view_time");
    assert_int_equal(answer_number(found, "a"), 3 * 256 - 100);
    assert_int_equal(answer_number(found, "b"), 3 * 256 - 300);

    found = hidden_difference(STEER(10), STEER(20), "steer.ticks");
    assert_string_equal(answer_text(found, "name"), "raft");
    assert_int_equal(answer_number(found, "b"), 19);

    found = hidden_difference("\n",
                              AT_TICK(0, "\"type\": \"spawn\", \"spawn\": {}")
                                  AT_TICK(1, "\"type\": \"remove\", \"entity\": \"3\""),
                              "ids.next");
    assert_string_equal(answer_text(found, "a"), "3");
    assert_string_equal(answer_text(found, "b"), "4");
    assert_exit(RUN_FARFIELD("diff", save_after(VIEW(100)), save_after(VIEW(100))), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_replays_to_the_same_hash_and_dump_on_any_threads_and_kernels),
        cmocka_unit_test(exported_commands_make_the_same_trace_again),
        cmocka_unit_test(replay_names_the_first_tick_that_differs),
        cmocka_unit_test(another_revision_opens_and_exits_with_3),
        cmocka_unit_test(diff_tells_commands_from_settings_results_and_length),
        cmocka_unit_test(diff_names_a_voxel_or_a_session_when_no_entity_differs),
        cmocka_unit_test(diff_names_state_that_no_dump_shows),
        cmocka_unit_test(a_desync_that_this_build_cannot_repeat_is_explained_from_the_next_keyframe),
        cmocka_unit_test(diff_compares_dumps_by_value_and_with_traces),
        cmocka_unit_test(cuts_saves_and_branches_hold_the_state_of_their_tick),
        cmocka_unit_test(a_torn_tail_replays_and_damage_is_refused_until_repaired),
        cmocka_unit_test(bad_input_names_its_cause_and_destroys_nothing),
        cmocka_unit_test(repairing_a_directory_says_which_trace_it_read),
        cmocka_unit_test(a_heightmap_is_found_again_by_a_replay_and_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
