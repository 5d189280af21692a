// What the admin API decides before a call reaches the world.
#include "tests/support/test.h"

#include "common/base/memory.h"
#include "server/admin/routes.h"
#include "tests/support/answer.h"
#include "tests/support/scratch.h"

#define TOKEN "0123456789abcdef"

static bool disk_is_stuck;

static bool is_healthy(void *context, failure *why) {
    (void)context;
    return !disk_is_stuck || refuse(why, FAILURE_CONFLICT, NULL, "the disk is stuck");
}

static admin *new_api(void) {
    return admin_create(&(admin_options){.token = TOKEN, .is_healthy = is_healthy});
}

// 0 when the call would go on to the world.
static unsigned early_status(admin *api, admin_request request) {
    admin_call *call = admin_begin(api, &request);
    unsigned status = admin_is_done(call) ? admin_finish(call).status : 0;
    admin_call_free(call);
    return status;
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

TEST(the_rate_is_limited_and_strangers_do_not_use_it_up) {
    admin *api = new_api();
    admin_request request = {"GET", "/v1/status", .authorization = "Bearer " TOKEN, .now_seconds = 5};
    for (int i = 0; i < ADMIN_REQUESTS_PER_SECOND; i++) {
        assert_int_equal(early_status(api, (admin_request){"GET", "/v1/status", .now_seconds = 5}), 401);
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_whole_token_is_let_in),
        cmocka_unit_test(every_route_but_health_needs_the_token),
        cmocka_unit_test(the_rate_is_limited_and_strangers_do_not_use_it_up),
        cmocka_unit_test(an_oversized_body_is_refused_unread),
        cmocka_unit_test(a_call_that_the_server_never_reached_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
