// The files that release 0.1.0 made open whole, under its simulation revision and under any other.
#include "server/journal/recovery.h"
#include "server/modules/game_module.h"
#include "server/os/real_disk.h"
#include "server/sim/game.h"
#include "tests/support/live_server.h"
#include "tests/support/test.h"
#include "tests/support/trace_rewrite.h"
#include "tests/upgrade/ledger.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#define KEPT "tests/upgrade/0.1.0"
#define NEWEST "0000000002.trace"
#define CLIENT UINT64_C(0x8000000000000005)

enum {
    KEPT_REVISION = 1,
    CHECKPOINT_TICK = 105, // of the crashed directory
    CRASH_TICK = 120
};

static const char *ledger_path(void) {
    return built_file("tests/modules/ledger.so");
}

// What another revision's physics may not change.
static bool holds_identity(const cJSON *found, const cJSON *wanted) {
    static const char *const keys[] = {"id", "name", "kind", "shape", "motion", "fields"};
    bool all = true;
    for (size_t i = 0; all && i < COUNT_OF(keys); i++) {
        const cJSON *value = answer_find(wanted, keys[i]);
        all = !value || answer_holds(answer_find(found, keys[i]), value);
    }
    return all;
}

static const char *next_line(const char **text) {
    int length = (int)strcspn(*text, "\n");
    const char *line = scratch_text("%.*s", length, *text);
    *text += length + ((*text)[length] == '\n');
    return line;
}

// That release exported long data as several lines, each but the last with "more".
static const cJSON *next_kept_value(const char **text, const char **line) {
    const char *data = "";
    for (;;) {
        *line = next_line(text);
        cJSON *value = **line ? (cJSON *)answer_parse(*line) : NULL;
        if (!value || !answer_find(value, "more")) {
            return value;
        }
        data = scratch_text("%s%s", data, answer_text(value, "data"));
        if (!cJSON_IsTrue(answer_find(value, "more"))) {
            cJSON_DeleteItemFromObject(value, "more");
            cJSON_ReplaceItemInObject(value, "data", cJSON_CreateString(data));
            return value;
        }
    }
}

static void assert_lines(const char *found, const char *name, const char *part,
                         bool (*agree)(const cJSON *, const cJSON *)) {
    const char *wanted = scratch_read(scratch_text(KEPT "/%s.%s.jsonl", name, part), NULL);
    while (*found || *wanted) {
        const char *found_line = next_line(&found);
        const char *wanted_line = NULL;
        const cJSON *kept = next_kept_value(&wanted, &wanted_line);
        if (!*found_line || !kept || !agree(answer_parse(found_line), kept)) {
            fail_msg("the %s of %s differ:\n  found  %s\n  wanted %s", part, name, found_line, wanted_line);
        }
    }
}

static void assert_opens(const char *path, const char *name, bool same_revision, int ticks) {
    const char *dump = scratch_path("dump.jsonl");
    const char *fields = scratch_path("fields.jsonl");
    process_result result =
        RUN_FARFIELD("replay", path, "--module", ledger_path(), "--dump", dump, "--fields", fields, "--json");
    assert_exit(result, same_revision ? 0 : 3);
    bool same_results = same_revision || strstr(result.err, "every hash matches");
    assert_int_equal(answer_number(answer_parse(result.out), "ticks_checked") == ticks,
                     same_results || !ticks);
    assert_lines(scratch_read(dump, NULL), name, "entities",
                 same_results || !ticks ? answer_holds : holds_identity);
    assert_lines(scratch_read(fields, NULL), name, "fields", answer_holds);
    result = RUN_FARFIELD("trace", "export", path);
    assert_exit(result, 0);
    assert_lines(result.out, name, "commands", answer_holds);
    assert_exit(RUN_FARFIELD("trace", "info", path), 0);
}

static const char *copy_crashed(record_edit *edit) {
    const char *directory = scratch_directory();
    for (int i = 1; i <= 2; i++) {
        (void)rewrite_trace(scratch_text(KEPT "/crashed/%010d.trace", i), edit,
                            scratch_text("%s/%010d.trace", directory, i));
    }
    return directory;
}

TEST(the_kept_files_give_their_committed_dumps) {
    const bool same = (int)SIMULATION_REVISION == KEPT_REVISION;
    assert_opens(KEPT "/save.trace", "save", same, 0);
    assert_opens(KEPT "/run.trace", "run", same, 20);
    assert_opens(KEPT "/crashed", "crashed", same, 20);
}

TEST(another_revision_gets_the_same_entities_fields_and_commands_and_exits_with_3) {
    assert_opens(rewrite_trace(KEPT "/save.trace", raise_revision, scratch_path("save")), "save", false, 0);
    assert_opens(rewrite_trace(KEPT "/run.trace", raise_revision, scratch_path("run")), "run", false, 20);
    assert_opens(copy_crashed(raise_revision), "crashed", false, 20);
}

static uint32_t records_seen;
static char sections_seen[128];

static void take_stock(uint8_t type, uint8_t *payload, size_t size) {
    records_seen |= type < 32 ? 1u << type : 1;
    size_t length = strlen(sections_seen);
    if (type == RECORD_SECTION && size > 4 && length + 4 < sizeof sections_seen &&
        !memmem(sections_seen, length, payload, 4)) {
        memcpy(sections_seen + length, payload, 4);
    }
}

TEST(the_kept_trace_has_every_record_section_and_command_of_its_format) {
    (void)rewrite_trace(KEPT "/run.trace", take_stock, scratch_path("copy"));
    assert_int_equal(records_seen, (1u << (RECORD_CLOSED + 1)) - 1);
    assert_string_equal(sections_seen, "WRLD"
                                       "VOXL"
                                       "FREE"
                                       "ENTS"
                                       "MOVE"
                                       "SESS"
                                       "VIEW"
                                       "PAST"
                                       "CONT"
                                       "GAME"
                                       "FLDS"
                                       "TIME"
                                       "MARK");
    const char *commands = scratch_read(KEPT "/run.commands.jsonl", NULL);
    for (int type = COMMAND_SPAWN; type <= COMMAND_GAME; type++) {
        assert_contains(commands, scratch_text("\"type\":\"%s\"", command_type_name((command_type)type)));
    }
}

static bool attach_ledger(void *context, world_settings *settings, failure *why) {
    (void)context;
    return game_module_attach_instead(settings, ledger_path(), why);
}

// What dumps leave out.
static void assert_the_rest(const world *sim) {
    const world_settings *settings = world_get_settings(sim);
    assert_string_equal(material_find(&settings->materials, 20).name, "ice");
    assert_int_equal(settings->window.offsets[1][2], -1);
    assert_int_equal(settings->lag_compensation.max_rewind_ms, 50);
    assert_string_equal(settings->game.settings, "{\"rounds\":3}");

    terrain_view *view = terrain_view_create(world_terrain(sim));
    const int64_t *origin = settings->origin;
    const voxel floor = terrain_voxel(view, (int64_t[3]){origin[0] - 12, origin[1] + 99, origin[2] + 12});
    const voxel lone = terrain_voxel(view, (int64_t[3]){origin[0], origin[1] + 110, origin[2]});
    assert_true(floor.material == 20 && floor.game == 0xbeef && lone.material == MATERIAL_SAND &&
                lone.game == 9);
    assert_int_equal(terrain_voxel(view, (int64_t[3]){origin[0] - 13, origin[1] + 99, origin[2]}).material,
                     0);
    terrain_view_destroy(view);

    assert_int_equal(world_session_count(sim), 1);
    assert_int_equal(world_find_session(sim, CLIENT)->avatar, 7);
    assert_string_equal((const char *)world_find_session(sim, CLIENT)->user_data, "ticket");
    assert_int_equal(world_relevance(sim, CLIENT, 1), FAR_RELEVANT_ALWAYS);
}

static world *recover(const char *directory, recovery_report *report) {
    real_disk files;
    failure why = {0};
    assert_true(real_disk_init(&files, directory, NULL));
    trace_reader *reader = trace_reader_open(&files.store, NEWEST, NULL);
    assert_non_null(reader);
    world_settings wanted = world_settings_copy(trace_reader_settings(reader));
    trace_reader_close(reader);
    world *sim = NULL;
    if (!attach_ledger(NULL, &wanted, &why) ||
        !recover_world(&files.store, &wanted, NULL, &(game_recovery){{attach_ledger}}, &sim, report, &why)) {
        fail_msg("recovery failed: %s", why.message);
    }
    world_settings_free(&wanted);
    return sim;
}

static trace_replay *alongside;

static void give_the_hash_found(uint8_t type, uint8_t *payload, size_t size) {
    if (type != RECORD_HASH && type != RECORD_APPLY) {
        return;
    }
    trace_entry entry = {.type = ENTRY_CLOCK};
    while (entry.type == ENTRY_CLOCK) {
        assert_int_equal(replay_next(alongside, UINT64_MAX, &entry, NULL), REPLAY_PLAYED);
    }
    byte_reader in = reader_over(payload, size);
    if (type == RECORD_APPLY) {
        (void)read_varint(&in);
    }
    store_little_endian(payload + in.offset, world_hash(replay_world(alongside)), sizeof(uint64_t));
}

// Makes it the directory of a release whose physics gave this run the results that this build gives it.
static const char *with_matching_hashes(const char *directory) {
    real_disk files;
    assert_true(real_disk_init(&files, directory, NULL));
    const replay_options options = {.assets = {attach_ledger}, .past_other_revision = true};
    alongside = replay_open((trace_source){&files.store, NEWEST}, &options, NULL);
    assert_non_null(alongside);
    const char *newest = scratch_text("%s/" NEWEST, directory);
    (void)rewrite_trace(newest, give_the_hash_found, newest);
    replay_close(alongside);
    return directory;
}

static void change_nothing(uint8_t type, uint8_t *payload, size_t size) {
    (void)type, (void)payload, (void)size;
}

static void assert_recovers(const char *directory, bool same_revision) {
    recovery_report report = {0};
    world *sim = recover(directory, &report);
    assert_int_equal(report.other_revision, !same_revision);
    assert_true(report.unfinished_tick && !report.closed);
    assert_int_equal(report.changes_completed, 1);
    assert_int_equal(report.torn_bytes, 9);
    assert_int_equal(world_tick(sim), CRASH_TICK);
    assert_the_rest(sim);
    world_destroy(sim);
}

TEST(where_hashes_match_the_crashed_directory_recovers_with_its_voxels_sessions_and_settings) {
    assert_recovers(with_matching_hashes(copy_crashed(change_nothing)),
                    (int)SIMULATION_REVISION == KEPT_REVISION);
    assert_recovers(with_matching_hashes(copy_crashed(raise_revision)), false);
}

static const char *named_module;

static uint64_t named_module_hash(void) {
    size_t bytes = 0;
    const char *module = scratch_read(named_module, &bytes);
    return XXH3_64bits(module, bytes);
}

static void name_the_module(uint8_t type, uint8_t *payload, size_t size) {
    uint8_t named[8];
    store_little_endian(named, LEDGER_MODULE_HASH, sizeof named);
    uint8_t *place = type == RECORD_HEADER ? memmem(payload, size, named, sizeof named) : NULL;
    if (place) {
        store_little_endian(place, named_module_hash(), sizeof named);
    }
}

// As a server with that build of the game would have left it.
static const char *copy_crashed_with_module(const char *module) {
    named_module = module;
    const char *directory = copy_crashed(name_the_module);
    size_t size = 0;
    const char *bytes = scratch_read(module, &size);
    scratch_write(scratch_text("%s/module-%016" PRIx64 ".so", directory, named_module_hash()), bytes, size);
    return directory;
}

static const char *ledger_world(void) {
    return scratch_file("world.json",
                        scratch_text("{\"seed\": 7, \"origin\": [\"1152921504606846979\", -40, -31000], "
                                     "\"terrain\": {\"type\": \"hills\"}, \"game\": {\"module\": \"%s\"}}",
                                     named_module));
}

// Gives what the server logged.
static const char *assert_takes_over(const char *directory, int tick, const char *const *more) {
    live_server server = live_server_start(ledger_world(), directory, more);
    assert_near(answer_number(live_get(&server, "/v1/status"), "tick"), tick, 0);
    assert_int_equal(answer_count(live_get(&server, "/v1/entities?name=acknowledged"), "items"), 1);
    // A repair leaves this one out: a world with a game acknowledges no change before it has been applied.
    assert_int_equal(answer_count(live_get(&server, "/v1/entities?name=durable"), "items"),
                     tick == CRASH_TICK);
    assert_string_equal(answer_text(live_get(&server, "/v1/sessions"), "items[0].entity"), "7");
    const cJSON *lone =
        live_get(&server, "/v1/voxels?min=1152921504606846979,70,-31000&max=1152921504606846979,70,-31000");
    assert_near(answer_number(lone, "materials[1]"), MATERIAL_SAND, 0);
    (void)live_post(&server, "/v1/step", "{\"ticks\": 18}");
    const int rings = (tick + 18 - 1) / LEDGER_TIMER_TICKS;
    assert_near(answer_number(live_get(&server, "/v1/entities/1"), "fields.count"), 5 * rings, 0);
    const char *logged = live_server_stop(&server).err;

    const cJSON *since =
        RUN_FARFIELD_JSON("replay", scratch_text("%s/0000000003.trace", directory), "--json");
    assert_near(answer_number(since, "ticks_checked"), 18, 0);
    assert_exit(RUN_FARFIELD("replay", directory), 3);
    return logged;
}

TEST(where_hashes_match_a_server_of_another_revision_takes_the_crashed_directory_over_and_records_on) {
    const char *directory = with_matching_hashes(copy_crashed_with_module(ledger_path()));
    assert_contains(assert_takes_over(directory, CRASH_TICK, ARGUMENTS("--paused")),
                    "every recovered tick has its recorded hash");
}

TEST(the_crashed_directory_is_repaired_with_its_voxels_sessions_settings_and_changes) {
    const char *directory = copy_crashed_with_module(ledger_path());
    assert_contains(live_server_refusal(getenv("FARFIELD"), ledger_world(), directory, 3, NULL),
                    "trace repair");
    const char *repaired = scratch_path("repaired.trace");
    const cJSON *said =
        RUN_FARFIELD_JSON("trace", "repair", directory, "--out", repaired, "--trust", "--json");
    assert_near(answer_number(said, "later_changes_kept"), 1, 0);
    assert_near(answer_number(said, "torn_bytes"), 9, 0);
    assert_int_equal(rename(repaired, scratch_text("%s/" NEWEST, directory)), 0);
    world *sim = recover(directory, &(recovery_report){0});
    assert_the_rest(sim);
    world_destroy(sim);
    (void)assert_takes_over(directory, CHECKPOINT_TICK, ARGUMENTS("--paused"));
}

// `make test-upgrade` builds that release, and the game against its headers.
TEST(the_crashed_directory_is_recovered_whole_with_its_own_release) {
    const char *older = getenv("OLDER_FARFIELD");
    if (!older) {
        skip();
    }
    const char *directory = copy_crashed_with_module(built_file("original-ledger.so"));
    (void)assert_takes_over(directory, CRASH_TICK, ARGUMENTS("--paused", "--recover-with", older));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kept_files_give_their_committed_dumps),
        cmocka_unit_test(another_revision_gets_the_same_entities_fields_and_commands_and_exits_with_3),
        cmocka_unit_test(the_kept_trace_has_every_record_section_and_command_of_its_format),
        cmocka_unit_test(
            where_hashes_match_the_crashed_directory_recovers_with_its_voxels_sessions_and_settings),
        cmocka_unit_test(
            where_hashes_match_a_server_of_another_revision_takes_the_crashed_directory_over_and_records_on),
        cmocka_unit_test(the_crashed_directory_is_repaired_with_its_voxels_sessions_settings_and_changes),
        cmocka_unit_test(the_crashed_directory_is_recovered_whole_with_its_own_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
