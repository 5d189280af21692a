// Changes through the admin API: their deadlines, where spawns go, and removing many.
#include "tests/support/test.h"

#include "server/admin/admin.h"
#include "tests/support/answer.h"
#include "tests/support/host_rig.h"
#include "tests/support/scratch.h"

#define TOKEN "0123456789abcdef"
#define MILLISECOND_NS UINT64_C(1000000)

typedef struct {
    admin *api;
    host_rig *rig;
} bench;

static bench open_bench(const char *world_json) {
    return (bench){admin_create(&(admin_options){.token = TOKEN}), host_rig_create(world_json, true)};
}

static void close_bench(bench *at) {
    host_rig_destroy(at->rig);
    admin_destroy(at->api);
}

static admin_call *post(bench *at, admin_request request, const char *body) {
    request.method = "POST";
    request.authorization = "Bearer " TOKEN;
    request.body = (const uint8_t *)body;
    request.body_size = strlen(body);
    request.now_seconds = (double)host_clock_ns(at->rig->server) * 1e-9;
    return admin_begin(at->api, &request);
}

static const cJSON *finish(bench *at, admin_call *call, unsigned status) {
    while (!admin_advance(call, at->rig->server)) {
        host_rig_run(at->rig, MILLISECOND_NS);
    }
    admin_response response = admin_finish(call);
    assert_int_equal(response.status, status);
    const cJSON *answer = answer_parse(scratch_text("%.*s", (int)response.body_size, response.body));
    admin_call_free(call);
    return answer;
}

static const char *deadline_after(const bench *at, uint64_t milliseconds) {
    char clock[ADMIN_CLOCK_BYTES];
    admin_format_clock(at->api, host_clock_ns(at->rig->server) + milliseconds * MILLISECOND_NS, clock);
    return scratch_text("%s", clock);
}

TEST(a_request_does_nothing_after_its_deadline_wherever_it_waited) {
    bench at = open_bench("{}");
    admin_request spawn = {.path = "/v1/entities", .deadline = deadline_after(&at, 100)};
    (void)finish(&at, post(&at, spawn, "{}"), 200);

    admin_call *for_the_tick =
        post(&at, (admin_request){.path = "/v1/resume", .deadline = spawn.deadline}, "{}");
    at.rig->disk_stalled = true;
    admin_call *for_the_disk =
        post(&at, spawn, "{\"grid\": {\"count\": [2048, 1, 1], \"spacing\": [2, 0, 0]}}");
    admin_call *in_line = post(&at, spawn, "{}");
    assert_false(admin_advance(for_the_disk, at.rig->server));
    assert_false(admin_advance(in_line, at.rig->server));
    host_rig_run(at.rig, 200 * MILLISECOND_NS);
    at.rig->disk_stalled = false;

    admin_call *on_the_way = post(&at, spawn, "{}");
    assert_true(admin_is_done(on_the_way));
    (void)finish(&at, for_the_disk, 200);
    admin_call *late[] = {for_the_tick, in_line, on_the_way};
    for (size_t i = 0; i < COUNT_OF(late); i++) {
        assert_contains(answer_text(finish(&at, late[i], 409), "error.message"), "after its deadline");
    }
    assert_true(host_is_paused(at.rig->server));
    (void)finish(&at, post(&at, (admin_request){.path = "/v1/entities"}, "{}"), 200);
    assert_int_equal(world_entity_count(at.rig->sim), 2050);
    close_bench(&at);
}

TEST(a_deadline_holds_only_for_the_server_whose_clock_it_is_by) {
    bench at = open_bench("{}");
    admin_request spawn = {.path = "/v1/entities", .deadline = deadline_after(&at, 100000)};
    admin_destroy(at.api);
    at.api = admin_create(&(admin_options){.token = TOKEN});
    assert_contains(answer_text(finish(&at, post(&at, spawn, "{}"), 409), "error.message"),
                    "has since stopped");
    static const char *const malformed[] = {"", "5000", "abc/", "abc/-1", "abc/0"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        spawn.deadline = malformed[i];
        assert_string_equal(answer_text(finish(&at, post(&at, spawn, "{}"), 400), "error.field"),
                            "Farfield-Deadline");
    }
    assert_int_equal(world_entity_count(at.rig->sim), 0);
    close_bench(&at);
}

TEST(entries_without_a_position_are_stacked_where_the_query_says) {
    bench at = open_bench("{}");
    admin_parameter place = {"at", "9007199254740993.25,10,-3"};
    const admin_request spawn = {.path = "/v1/entities", .query = &place, .query_count = 1};
    const cJSON *answer = finish(
        &at,
        post(&at, spawn,
             "[{}, {\"position\": [1, 2, 3]}, {\"grid\": {\"count\": [1, 2, 1], \"spacing\": [0, -4, 0]}},"
             " {\"shape\": {\"type\": \"sphere\", \"radius\": 2}}]"),
        200);
    static const char *const heights[] = {"10", "2", "15", "11", "17.5"};
    for (size_t i = 0; i < COUNT_OF(heights); i++) {
        assert_string_equal(answer_text(answer, scratch_text("items[%zu].position[0]", i)),
                            i == 1 ? "1" : "9007199254740993.25");
        assert_string_equal(answer_text(answer, scratch_text("items[%zu].position[1]", i)), heights[i]);
    }
    place.value = "0,4611686018427387903.5,0";
    assert_contains(answer_text(finish(&at, post(&at, spawn, "[{}, {}]"), 400), "error.message"),
                    "past the edge");
    place.value = "1,2";
    assert_string_equal(answer_text(finish(&at, post(&at, spawn, "{}"), 400), "error.field"), "at");
    close_bench(&at);
}

TEST(removing_many_passes_over_repeats_and_what_is_gone) {
    bench at = open_bench("{\"entities\": [{\"grid\": {\"count\": [4, 1, 1], \"spacing\": [2, 0, 0]}}]}");
    const admin_request removal = {.path = "/v1/removals"};
    const char *ids = "{\"ids\": [\"3\", 1, \"99\", 3, 0]}";
    assert_int_equal(answer_number(finish(&at, post(&at, removal, ids), 200), "removed"), 2);
    assert_int_equal(answer_number(finish(&at, post(&at, removal, ids), 200), "removed"), 0);
    assert_string_equal(
        answer_text(finish(&at, post(&at, removal, "{\"ids\": [2, \"x\"]}"), 400), "error.field"), "ids[1]");
    assert_int_equal(world_entity_count(at.rig->sim), 2);
    assert_non_null(world_entity_body(at.rig->sim, 2));
    assert_non_null(world_entity_body(at.rig->sim, 4));
    close_bench(&at);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_does_nothing_after_its_deadline_wherever_it_waited),
        cmocka_unit_test(a_deadline_holds_only_for_the_server_whose_clock_it_is_by),
        cmocka_unit_test(entries_without_a_position_are_stacked_where_the_query_says),
        cmocka_unit_test(removing_many_passes_over_repeats_and_what_is_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
