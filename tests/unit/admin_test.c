// What the admin API decides before a call reaches the world, and how it searches a large one.
#include "tests/support/test.h"

#include "common/base/memory.h"
#include "server/admin/routes.h"
#include "tests/support/answer.h"
#include "tests/support/host_rig.h"
#include "tests/support/scratch.h"

#define TOKEN "0123456789abcdef"
#define READ_TOKEN "a token for a dashboard"
#define MINT_TOKEN "a token for a backend"
#define METRICS_TOKEN "a token for a scraper"

static bool disk_is_stuck;

static bool is_healthy(void *context, failure *why) {
    (void)context;
    return !disk_is_stuck || refuse(why, FAILURE_CONFLICT, NULL, "the disk is stuck");
}

static admin *new_api(void) {
    return admin_create(&(admin_options){.token = TOKEN,
                                         .read_token = READ_TOKEN,
                                         .mint_token = MINT_TOKEN,
                                         .metrics_token = METRICS_TOKEN,
                                         .is_healthy = is_healthy});
}

// 0 when the call would go on to the world.
static unsigned early_status(admin *api, admin_request request) {
    admin_call *call = admin_begin(api, &request);
    unsigned status = admin_is_done(call) ? admin_finish(call).status : 0;
    admin_call_free(call);
    return status;
}

static const cJSON *finish(admin_call *call) {
    admin_response response = admin_finish(call);
    const cJSON *answer = answer_parse(scratch_text("%.*s", (int)response.body_size, response.body));
    admin_call_free(call);
    return answer;
}

static const cJSON *early_answer(admin *api, const char *method, const char *path,
                                 const char *authorization) {
    return finish(admin_begin(api, &(admin_request){method, path, .authorization = authorization}));
}

TEST(only_the_whole_token_is_let_in) {
    admin *api = new_api();
    static const char *const wrong[] = {NULL,
                                        "",
                                        "Bearer",
                                        "Bearer ",
                                        TOKEN,
                                        "Basic " TOKEN,
                                        "Bearer " TOKEN "0",
                                        "Bearer 0123456789abcde",
                                        "Bearer 0123456789ABCDEF"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_false(admin_is_authorized(api, wrong[i]));
    }
    assert_true(admin_is_authorized(api, "Bearer " TOKEN));
    assert_true(admin_is_authorized(api, "bearer  " TOKEN " "));
    admin_destroy(api);
}

TEST(every_route_but_health_needs_the_token) {
    admin *api = new_api();
    for (size_t i = 0; i < admin_route_count; i++) {
        const admin_route *route = &admin_routes[i];
        assert_int_equal(early_status(api, (admin_request){route->method, route->path}),
                         strcmp(route->path, "/healthz") == 0 ? 200 : 401);
    }
    disk_is_stuck = true;
    assert_int_equal(early_status(api, (admin_request){"GET", "/healthz"}), 503);
    disk_is_stuck = false;
    admin_destroy(api);
}

// The roles are judged by what a route does, and not by what its row says.
TEST(each_lesser_token_does_its_own_job_and_no_other) {
    admin *api = new_api();
    for (const admin_route *route = admin_routes; route < admin_routes + admin_route_count; route++) {
        bool looks = strcmp(route->method, "GET") == 0 || strcmp(route->path, "/v1/raycast") == 0;
        bool mints = strstr("/v1/tokens /v1/role /openapi.json /healthz ", scratch_text("%s ", route->path));
        bool scrapes = strstr("/metrics /v1/role /openapi.json /healthz ", scratch_text("%s ", route->path));
        const struct {
            const char *authorization;
            bool allowed;
        } callers[] = {{"Bearer " TOKEN, true},
                       {"Bearer " READ_TOKEN, looks},
                       {"Bearer " MINT_TOKEN, mints},
                       {"Bearer " METRICS_TOKEN, scrapes}};
        for (size_t i = 0; i < COUNT_OF(callers); i++) {
            unsigned status = early_status(
                api, (admin_request){route->method, route->path, .authorization = callers[i].authorization});
            if (status == 401 || (status != 403) != callers[i].allowed) {
                fail_msg("%s %s gave %u to %s", route->method, route->path, status, callers[i].authorization);
            }
        }
    }
    assert_string_equal(answer_text(early_answer(api, "GET", "/v1/role", "Bearer " MINT_TOKEN), "role"),
                        "mint");
    assert_string_equal(
        answer_text(early_answer(api, "GET", "/v1/status", "Bearer " MINT_TOKEN), "error.message"),
        "this is the mint token, and GET /v1/status needs the read or the admin token");
    admin_destroy(api);
}

TEST(the_rate_is_limited_and_neither_strangers_nor_a_dashboard_use_it_up) {
    admin *api = new_api();
    admin_request request = {"GET", "/v1/status", .authorization = "Bearer " TOKEN, .now_seconds = 5};
    for (int i = 0; i < ADMIN_REQUESTS_PER_SECOND; i++) {
        assert_int_equal(early_status(api, (admin_request){"GET", "/v1/status", .now_seconds = 5}), 401);
        assert_int_equal(
            early_status(api, (admin_request){"GET", "/v1/status", .authorization = "Bearer " READ_TOKEN,
                                              .now_seconds = 5}),
            0);
        assert_int_equal(early_status(api, request), 0);
    }
    assert_int_equal(early_status(api, request), 429);
    assert_int_equal(early_status(api, (admin_request){"GET", "/healthz", .now_seconds = 5}), 200);
    request.now_seconds += 0.001;
    assert_int_equal(early_status(api, request), 0);
    admin_destroy(api);
}

TEST(an_oversized_body_is_refused_unread) {
    admin *api = new_api();
    admin_request request = {"POST", "/v1/entities", .authorization = "Bearer " TOKEN,
                             .body_size = ADMIN_MAX_BODY_BYTES + 1};
    assert_int_equal(early_status(api, request), 413);
    request = (admin_request){"POST", "/v1/raycast", .authorization = "Bearer " READ_TOKEN,
                              .body_size = ADMIN_LESSER_BODY_BYTES + 1};
    assert_int_equal(early_status(api, request), 413);
    admin_destroy(api);
}

TEST(a_call_that_the_server_never_reached_says_so) {
    admin *api = new_api();
    admin_call *call =
        admin_begin(api, &(admin_request){"POST", "/v1/save", .authorization = "Bearer " TOKEN});
    admin_abandon(call);
    admin_response response = admin_finish(call);
    assert_int_equal(response.status, 503);
    const cJSON *body = answer_parse(scratch_text("%.*s", (int)response.body_size, response.body));
    assert_contains(answer_text(body, "error.message"), "stopping");
    admin_call_free(call);
    admin_destroy(api);
}

// Entities 1 to 10,000 have a chunk each, with X falling from 0 to -9,999. Two more share the first chunk.
static const char LARGE_WORLD[] = "{\"entities\": [{\"motion\": \"static\", \"grid\": {\"count\": [10000, 1, "
                                  "1], \"spacing\": [-32, 0, 0]}},"
                                  " {\"motion\": \"static\", \"kind\": \"rare\", \"name\": \"a\"}, "
                                  "{\"motion\": \"static\", \"kind\": \"rare\"}]}";

static admin_call *begin_listing(admin *api, const char *path, admin_parameter first,
                                 admin_parameter second) {
    const admin_parameter query[] = {first, second};
    return admin_begin(api, &(admin_request){"GET", path, query, COUNT_OF(query), "Bearer " TOKEN});
}

// Requires that the call takes exactly that many more slices.
static const cJSON *finish_listing(admin_call *call, host_rig *rig, int slices) {
    for (; slices > 0; slices--) {
        assert_true(admin_has_work(call));
        assert_int_equal(admin_advance(call, rig->server), slices == 1);
    }
    return finish(call);
}

TEST(a_search_of_a_large_world_goes_in_slices) {
    admin *api = new_api();
    host_rig *rig = host_rig_create(LARGE_WORLD, true);
    const admin_parameter two = {"limit", "2"};
    const cJSON *page =
        finish_listing(begin_listing(api, "/v1/entities", two, (admin_parameter){"name", "a"}), rig, 3);
    assert_int_equal(answer_count(page, "items"), 1);
    assert_string_equal(answer_text(page, "items[0].id"), "10001");

    page = finish_listing(begin_listing(api, "/v1/entities", two, (admin_parameter){"kind", "prop"}), rig, 1);
    assert_string_equal(answer_text(page, "next"), "2");

    page = finish_listing(begin_listing(api, "/v1/entities", (admin_parameter){"near", "-320000,0,0"},
                                        (admin_parameter){"radius", "2000"}),
                          rig, 3);
    assert_int_equal(answer_count(page, "items"), 62);

    page = finish_listing(begin_listing(api, "/v1/chunks", two, (admin_parameter){"cursor", "-4096_0_0"}),
                          rig, 3);
    assert_string_equal(answer_text(page, "items[0].chunk[0]"), "-4095");
    assert_string_equal(answer_text(page, "next"), "-4094_0_0");
    host_rig_destroy(rig);
    admin_destroy(api);
}

TEST(an_entity_that_goes_between_slices_is_left_out_and_the_pages_go_on) {
    admin *api = new_api();
    host_rig *rig = host_rig_create(LARGE_WORLD, true);
    // The first of these is 4095.
    const admin_parameter query[] = {{"limit", "2"}, {"near", "-141000,0,0"}, {"radius", "10000"}};
    admin_call *call =
        admin_begin(api, &(admin_request){"GET", "/v1/entities", query, COUNT_OF(query), "Bearer " TOKEN});
    assert_false(admin_advance(call, rig->server));
    admin_call *removal =
        admin_begin(api, &(admin_request){"DELETE", "/v1/entities/4095", .authorization = "Bearer " TOKEN});
    while (!admin_advance(removal, rig->server)) {
        host_rig_run(rig, NS_PER_MS);
    }
    admin_call_free(removal);
    const cJSON *page = finish_listing(call, rig, 2);
    assert_int_equal(answer_count(page, "items"), 1);
    assert_string_equal(answer_text(page, "items[0].id"), "4096");
    assert_string_equal(answer_text(page, "next"), "4096");
    host_rig_destroy(rig);
    admin_destroy(api);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_whole_token_is_let_in),
        cmocka_unit_test(every_route_but_health_needs_the_token),
        cmocka_unit_test(each_lesser_token_does_its_own_job_and_no_other),
        cmocka_unit_test(the_rate_is_limited_and_neither_strangers_nor_a_dashboard_use_it_up),
        cmocka_unit_test(an_oversized_body_is_refused_unread),
        cmocka_unit_test(a_call_that_the_server_never_reached_says_so),
        cmocka_unit_test(a_search_of_a_large_world_goes_in_slices),
        cmocka_unit_test(an_entity_that_goes_between_slices_is_left_out_and_the_pages_go_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
