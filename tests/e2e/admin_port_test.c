// The admin port under connections that are slow, stuck, gone or too many.
#include "server/serve/http_server.h"
#include "tests/support/live_server.h"
#include "tests/support/test.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

static const char CROWD[] = "{\"entities\": [{\"motion\": \"static\","
                            " \"grid\": {\"count\": [10, 10, 10], \"spacing\": [3, 3, 3]}}]}";

static live_server start(const char *const *options) {
    return live_server_start(scratch_file("world.json", CROWD), NULL, options);
}

static double tick_of(const live_server *server) {
    return answer_number(live_get(server, "/v1/status"), "tick");
}

static int begin(const live_server *server, const char *request_line, const char *rest) {
    int connection = http_connect(server->admin);
    http_send(connection, scratch_text("%s HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\n%s",
                                       request_line, server->token, rest));
    return connection;
}

TEST(ticks_and_other_admins_go_on_while_one_stops_reading_and_one_stops_writing) {
    live_server server = start(NULL);
    // Far more than the socket buffers of both ends hold.
    const char *request =
        scratch_text("GET /v1/entities?limit=1000 HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\n\r\n",
                     server.token);
    int deaf = http_connect(server.admin);
    for (int i = 0; i < 100; i++) {
        http_send(deaf, request);
    }
    int mute =
        begin(&server, "POST /v1/entities", "Connection: close\r\nContent-Length: 16\r\n\r\n{\"name\": ");
    double until = tick_of(&server) + 30;
    WAIT_UNTIL(tick_of(&server) >= until);

    http_send(mute, "\"slow\"}");
    assert_string_equal(answer_text(http_receive(mute).json, "name"), "slow");
    live_server_stop(&server);
    assert_int_equal(close(deaf), 0);
}

TEST(idle_connections_cannot_crowd_out_an_operator) {
    live_server server = start(ARGUMENTS("--paused"));
    int operator=
        begin(&server, "POST /v1/step", "Connection: close\r\nContent-Length: 12\r\n\r\n{\"ticks\":");
    assert_int_equal(tick_of(&server), 0);
    int idle[HTTP_CONNECTIONS_MAX + 50];
    for (size_t i = 0; i < COUNT_OF(idle); i++) {
        idle[i] = http_connect(server.admin);
    }
    assert_int_equal(tick_of(&server), 0);
    http_send(operator, " 3}");
    assert_int_equal(http_receive(operator).status, 200);
    assert_int_equal(http_receive(idle[0]).status, 0);
    live_server_stop(&server);
    for (size_t i = 1; i < COUNT_OF(idle); i++) {
        assert_int_equal(close(idle[i]), 0);
    }
}

TEST(a_body_past_the_limit_is_refused_whether_or_not_it_is_sent) {
    live_server server = start(ARGUMENTS("--paused"));
    assert_int_equal(
        http_receive(begin(&server, "POST /v1/entities", "Content-Length: 99999999999\r\n\r\n")).status, 413);

    // A client that reads nothing until it has sent everything must be able to finish sending.
    const char *megabyte = scratch_text("%*s", 1 << 20, "");
    int pieces = (ADMIN_MAX_BODY_BYTES >> 20) + 1;
    int whole = begin(&server, "POST /v1/entities", scratch_text("Content-Length: %d\r\n\r\n", pieces << 20));
    int chunked =
        begin(&server, "POST /v1/entities", "Connection: close\r\nTransfer-Encoding: chunked\r\n\r\n");
    for (int i = 0; i < pieces; i++) {
        assert_int_equal(send(whole, megabyte, 1 << 20, MSG_NOSIGNAL), 1 << 20);
    }
    assert_int_equal(http_receive(whole).status, 413);
    const char *chunk = scratch_text("100000\r\n%s\r\n", megabyte);
    for (int i = 0; i < pieces; i++) {
        http_send(chunked, chunk);
    }
    http_send(chunked, "0\r\n\r\n");
    assert_int_equal(http_receive(chunked).status, 413);
    assert_int_equal(answer_number(live_get(&server, "/v1/status"), "entities"), 1000);
    live_server_stop(&server);
}

TEST(headers_are_answered_up_to_their_limit_and_refused_one_byte_past_it) {
    static const char HEAD[] = "GET /healthz HTTP/1.0\r\nX-Pad: ";
    live_server server = start(NULL);
    for (int past = 0; past <= 1; past++) {
        int connection = http_connect(server.admin);
        int padding = (32 << 10) + past - (int)strlen(HEAD) - 4;
        http_send(connection, scratch_text("%s%0*d\r\n\r\n", HEAD, padding, 0));
        assert_int_equal(http_receive(connection).status, past ? 431 : 200);
    }
    live_server_stop(&server);
}

TEST(an_encoded_zero_does_not_cut_a_path_short) {
    live_server server = start(ARGUMENTS("--paused"));
    assert_int_equal(live_request(&server, "GET", "/v1/status%00x", NULL).status, 404);
    live_server_stop(&server);
}

TEST(changes_are_logged_without_the_token_and_a_path_cannot_forge_a_line) {
    live_server server = start(ARGUMENTS("--paused"));
    assert_int_equal(live_request(&server, "POST", "/v1/x%0Aforged", NULL).status, 404);
    live_get(&server, "/v1/status");
    const char *logged = live_server_stop(&server).err;
    assert_contains(logged, "admin: POST /v1/x\\u000aforged gave 404\n");
    assert_null(strstr(logged, "/v1/status"));
    assert_null(strstr(logged, server.token));
}

TEST(a_request_whose_client_has_gone_still_takes_effect) {
    live_server server = start(ARGUMENTS("--paused"));
    int gone = begin(&server, "POST /v1/step", "Content-Length: 18\r\n\r\n{\"ticks\": 1000000}");
    WAIT_UNTIL(tick_of(&server) > 0);
    assert_int_equal(close(gone), 0);
    double until = tick_of(&server) + 100;
    WAIT_UNTIL(tick_of(&server) >= (until < 1000000 ? until : 1000000));
    live_server_stop(&server);
}

TEST(a_request_that_is_under_way_at_a_stop_is_answered) {
    const char *busy = "{\"gravity\": [0, 0, 0], \"entities\": [{\"velocity\": [1, 0, 0],"
                       " \"grid\": {\"count\": [20, 20, 20], \"spacing\": [3, 3, 3]}}]}";
    live_server server = live_server_start(scratch_file("world.json", busy), NULL, ARGUMENTS("--paused"));
    int waiting = begin(&server, "POST /v1/step",
                        "Connection: close\r\nContent-Length: 18\r\n\r\n{\"ticks\": 1000000}");
    WAIT_UNTIL(tick_of(&server) > 0);
    live_server_stop(&server);
    http_reply reply = http_receive(waiting);
    assert_int_equal(reply.status, 409);
    assert_contains(answer_text(reply.json, "error.message"), "of 1000000 ticks");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_and_other_admins_go_on_while_one_stops_reading_and_one_stops_writing),
        cmocka_unit_test(idle_connections_cannot_crowd_out_an_operator),
        cmocka_unit_test(a_body_past_the_limit_is_refused_whether_or_not_it_is_sent),
        cmocka_unit_test(headers_are_answered_up_to_their_limit_and_refused_one_byte_past_it),
        cmocka_unit_test(an_encoded_zero_does_not_cut_a_path_short),
        cmocka_unit_test(changes_are_logged_without_the_token_and_a_path_cannot_forge_a_line),
        cmocka_unit_test(a_request_whose_client_has_gone_still_takes_effect),
        cmocka_unit_test(a_request_that_is_under_way_at_a_stop_is_answered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
