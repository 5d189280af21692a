// No admin request gets more than a little work between two ticks, alone or with others.
#include "tests/support/test.h"

#include "farfield/game.h"
#include "server/admin/call.h"
#include "tests/support/answer.h"
#include "tests/support/host_rig.h"
#include "tests/support/scratch.h"

#include <stdlib.h>

#define TOKEN "0123456789abcdef"

enum {
    PLAYERS = 10000
};

typedef struct {
    uint8_t items[1024];
} chest;

typedef struct {
    uint32_t score;
} player;

// The ids are 1 to PLAYERS, out of order. Any later command takes the fields of every third away.
static bool on_command(const far_world *game, const char *text) {
    bool enrols = strstr(text, "enrol") != NULL;
    for (uint64_t i = 0; i < PLAYERS; i++) {
        uint64_t id = 1 + i * 7919 % PLAYERS;
        ((player *)game->player_fields(game, id, sizeof(player)))->score = enrols || id % 3 != 0;
    }
    return true;
}

static const far_field_def chest_fields[] = {FAR_FIELD(chest, items, FAR_UINT8, FAR_TO_NO_ONE)};
static const far_field_def player_fields[] = {FAR_FIELD(player, score, FAR_UINT32, FAR_TO_NO_ONE)};
static const far_record_def records[] = {FAR_RECORD(FAR_SCOPE_ENTITY, "chest", chest, chest_fields),
                                         FAR_RECORD(FAR_SCOPE_PLAYER, NULL, player, player_fields)};
static const far_game table = {.size = sizeof table,
                               .version = FAR_GAME_VERSION,
                               .id = "chests",
                               .build = "1",
                               .records = records,
                               .record_count = COUNT_OF(records),
                               .command = on_command};

typedef struct {
    admin *api;
    host_rig *rig;
    size_t turns; // of the last call
} bench;

static bench open_bench(const char *more_keys) {
    const char *text = scratch_text("{\"game\": {\"module\": \"built in\"}, %s}", more_keys);
    return (bench){admin_create(&(admin_options){.token = TOKEN}), host_rig_create_game(text, false, &table)};
}

static void close_bench(bench *at) {
    host_rig_destroy(at->rig);
    admin_destroy(at->api);
}

static admin_call *begin(bench *at, const char *method, const char *path, const char *body) {
    return admin_begin(at->api,
                       &(admin_request){method, path, .authorization = "Bearer " TOKEN,
                                        .body = (const uint8_t *)body, .body_size = body ? strlen(body) : 0});
}

static const cJSON *finish(bench *at, admin_call *call) {
    for (at->turns = 0; !admin_is_done(call);) {
        at->turns += admin_has_work(call);
        if (!admin_advance(call, at->rig->server) && !admin_has_work(call)) {
            host_rig_run(at->rig, NS_PER_MS);
        }
    }
    admin_response response = admin_finish(call);
    const cJSON *answer = answer_parse(scratch_text("%.*s", (int)response.body_size, response.body));
    admin_call_free(call);
    return answer;
}

static const cJSON *post(bench *at, const char *path, const char *body) {
    return finish(at, begin(at, "POST", path, body));
}

static const char *row_of(int count, const char *kind) {
    return scratch_text("{\"kind\": \"%s\", \"motion\": \"static\", \"grid\": {\"count\": [%d, 1, 1], "
                        "\"spacing\": [2, 0, 0]}}",
                        kind, count);
}

static const char *wall_in(int chunks) {
    return scratch_text("{\"min\": [31, 0, 0], \"max\": [%d, 0, 0]}", 32 * (chunks - 1));
}

TEST(a_large_change_is_refused_while_ticks_run_and_taken_while_paused) {
    static const struct {
        const char *terrain;
        int chunks;
    } grounds[] = {{"flat", 128}, {"hills", 36}, {"voxel", 18}};
    for (size_t i = 0; i < COUNT_OF(grounds); i++) {
        bench at = open_bench(scratch_text("\"terrain\": {\"type\": \"%s\"}", grounds[i].terrain));
        assert_contains(answer_text(post(&at, "/v1/voxels", wall_in(grounds[i].chunks + 1)), "error.message"),
                        "pause");
        assert_int_equal(terrain_edit_bytes(world_terrain(at.rig->sim)), 0);
        assert_null(answer_find(post(&at, "/v1/voxels", wall_in(grounds[i].chunks)), "error"));
        (void)post(&at, "/v1/pause", NULL);
        assert_null(answer_find(post(&at, "/v1/voxels", wall_in(grounds[i].chunks + 1)), "error"));
        close_bench(&at);
    }
    bench at = open_bench("\"seed\": 1");
    assert_string_equal(answer_text(post(&at, "/v1/entities", row_of(2049, "prop")), "error.code"),
                        "too_large");
    (void)post(&at, "/v1/pause", NULL);
    (void)post(&at, "/v1/entities", row_of(2049, "prop"));
    assert_int_equal(world_entity_count(at.rig->sim), 2049);
    close_bench(&at);
}

TEST(changes_that_come_together_are_applied_a_few_at_a_time_and_in_order) {
    static const int sizes[] = {900, 900, 900, 1, 2048, 1};
    static const size_t totals[] = {1800, 2701, 4749, 4750};
    bench at = open_bench("\"seed\": 1");
    admin_call *calls[COUNT_OF(sizes)];
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        calls[i] = begin(&at, "POST", "/v1/entities", row_of(sizes[i], "prop"));
    }
    for (size_t round = 0; round < COUNT_OF(totals); round++) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            (void)admin_advance(calls[i], at.rig->server);
            assert_false(admin_has_work(calls[i]));
        }
        host_rig_run(at.rig, 50 * NS_PER_MS);
        assert_int_equal(world_entity_count(at.rig->sim), totals[round]);
    }
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_true(admin_is_done(calls[i]));
        assert_int_equal(answer_count(finish(&at, calls[i]), "items"), sizes[i]);
    }
    close_bench(&at);
}

TEST(large_fields_are_copied_in_slices_and_none_is_lost) {
    bench at = open_bench("\"seed\": 1");
    admin_call *calls[] = {begin(&at, "POST", "/v1/entities", row_of(80, "chest")),
                           begin(&at, "GET", "/v1/entities", NULL)};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        const cJSON *answer = finish(&at, calls[i]);
        assert_int_equal(at.turns, 10);
        for (int item = 0; item < 80; item++) {
            assert_int_equal(answer_count(answer, scratch_text("items[%d].fields.items", item)), 1024);
        }
    }
    close_bench(&at);
}

TEST(a_crowded_chunk_and_a_wide_search_go_in_slices) {
    bench at = open_bench("\"entities\": [{\"motion\": \"static\", \"grid\": {\"count\": [20, 20, 20], "
                          "\"spacing\": [1, 1, 1]}},"
                          " {\"motion\": \"static\", \"position\": [32, 0, 0], \"grid\": {\"count\": [4400, "
                          "1, 1], \"spacing\": [32, 0, 0]}}]");
    const cJSON *chunk = finish(&at, begin(&at, "GET", "/v1/chunks/0,0,0", NULL));
    assert_int_equal(at.turns, 4);
    assert_int_equal(answer_count(chunk, "members.prop"), 8000);
    assert_string_equal(answer_text(chunk, "members.prop[7999]"), "8000");
    const admin_parameter query[] = {{"near", "3200,0,0"}, {"radius", "1000"}};
    const cJSON *page =
        finish(&at, admin_begin(at.api, &(admin_request){"GET", "/v1/entities", query, 2, "Bearer " TOKEN}));
    assert_int_equal(at.turns, 4);
    assert_int_equal(answer_count(page, "items"), 63);
    close_bench(&at);
}

TEST(reads_of_the_ground_share_one_cache) {
    bench at = open_bench("\"terrain\": {\"type\": \"voxel\"}");
    const admin_parameter query[] = {{"min", "0,-8,0"}, {"max", "31,8,31"}};
    const admin_request request = {"GET", "/v1/voxels", query, 2, "Bearer " TOKEN};
    const cJSON *alone = finish(&at, admin_begin(at.api, &request));
    uint64_t before_bytes = memory_usage_now().live_bytes;
    admin_call *calls[4];
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        calls[i] = admin_begin(at.api, &request);
        assert_false(admin_advance(calls[i], at.rig->server));
    }
    assert_in_range(memory_usage_now().live_bytes - before_bytes, 0, 1 << 20);
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        assert_true(cJSON_Compare(finish(&at, calls[i]), alone, true));
    }
    close_bench(&at);
}

TEST(a_page_of_players_misses_none_who_stay_while_others_go) {
    bench at = open_bench("\"seed\": 1");
    (void)post(&at, "/v1/game", "\"enrol\"");
    admin_call *listing = begin(&at, "GET", "/v1/players", NULL);
    assert_false(admin_advance(listing, at.rig->server));
    (void)post(&at, "/v1/game", "\"thin out\"");
    const cJSON *page = finish(&at, listing);
    uint64_t last = 0;
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, answer_find(page, "items")) {
        uint64_t id = strtoull(answer_text(item, "id"), NULL, 10);
        assert_true(id == last + 1 || (id == last + 2 && id % 3 == 1));
        last = id;
    }
    assert_int_equal(answer_count(page, "items"), 1000);
    assert_in_range(strtoull(answer_text(page, "next"), NULL, 10), last + 1, last + 2);
    close_bench(&at);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_change_is_refused_while_ticks_run_and_taken_while_paused),
        cmocka_unit_test(changes_that_come_together_are_applied_a_few_at_a_time_and_in_order),
        cmocka_unit_test(large_fields_are_copied_in_slices_and_none_is_lost),
        cmocka_unit_test(a_crowded_chunk_and_a_wide_search_go_in_slices),
        cmocka_unit_test(reads_of_the_ground_share_one_cache),
        cmocka_unit_test(a_page_of_players_misses_none_who_stay_while_others_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
