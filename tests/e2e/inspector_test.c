// The inspector's page as a browser asks for it, and a recording served to it.
#include "tests/support/live_server.h"
#include "tests/support/test.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

static const char WORLD[] =
    "{\"terrain\": {\"type\": \"hills\"}, \"entities\": [{\"position\": [0, 30, 0]}]}";

static live_server start(const char *const *options) {
    return live_server_start(scratch_file("world.json", WORLD), NULL, options);
}

static http_reply ask(const live_server *server, const char *request, const char *headers) {
    int connection = http_connect(server->admin);
    http_send(connection, scratch_text("%s HTTP/1.1\r\nHost: admin.test:81\r\nConnection: close\r\n%s\r\n",
                                       request, headers));
    return http_receive(connection);
}

TEST(the_page_needs_no_token_and_is_fetched_once) {
    live_server server = start(ARGUMENTS("--paused"));
    http_reply page = ask(&server, "GET /", "Sec-Fetch-Site: cross-site\r\n");
    assert_int_equal(page.status, 200);
    assert_string_equal(page.body, scratch_read("server/inspector/index.html", NULL));
    static const char *const headers[] = {"Content-Type: text/html; charset=utf-8",
                                          "Content-Security-Policy: default-src 'none'; script-src 'self';",
                                          "frame-ancestors 'none'",
                                          "X-Content-Type-Options: nosniff",
                                          "Referrer-Policy: no-referrer",
                                          "Cache-Control: no-cache",
                                          "ETag: \""};
    for (size_t i = 0; i < sizeof headers / sizeof headers[0]; i++) {
        assert_contains(page.headers, headers[i]);
    }
    const char *tag = strstr(page.headers, "ETag: ") + strlen("ETag: ");
    const char *known = scratch_text("If-None-Match: W/%.*s\r\n", (int)strcspn(tag, "\r"), tag);
    http_reply again = ask(&server, "GET /index.html", known);
    assert_int_equal(again.status, 304);
    assert_int_equal(again.body_size, 0);
    http_reply script = ask(&server, "GET /main.js", known);
    assert_int_equal(script.status, 200);
    assert_contains(script.headers, "Content-Type: text/javascript");
    assert_int_equal(ask(&server, "GET /page.c", "").status, 401);
    assert_int_equal(ask(&server, "POST /", "").status, 401);
    live_server_stop(&server);
}

TEST(another_origin_is_refused_even_with_the_token_and_a_proxy_is_not) {
    static const struct {
        const char *headers;
        int status;
    } cases[] = {
        {"", 200},
        {"Origin: http://admin.test:81\r\n", 200},
        {"Origin: https://proxy.test\r\nSec-Fetch-Site: same-origin\r\n", 200},
        {"Origin: http://admin.test:81\r\nSec-Fetch-Site: same-site\r\n", 403},
        {"Sec-Fetch-Site: cross-site\r\n", 403},
        {"Origin: http://admin.test:82\r\n", 403},
        {"Origin: http://admin.test:81.other.test\r\n", 403},
        {"Origin: null\r\n", 403},
    };
    live_server server = start(ARGUMENTS("--paused"));
    int steps = 0;
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        http_reply reply =
            ask(&server, "POST /v1/step",
                scratch_text("Authorization: Bearer %s\r\n%s", server.token, cases[i].headers));
        assert_int_equal(reply.status, cases[i].status);
        assert_null(strcasestr(reply.headers, "Access-Control"));
        steps += reply.status == 200;
    }
    assert_int_equal(answer_number(live_get(&server, "/v1/status"), "tick"), steps);
    http_reply preflight = ask(&server, "OPTIONS /v1/step",
                               "Origin: http://other.test\r\nAccess-Control-Request-Method: POST\r\n");
    assert_string_equal(answer_text(preflight.json, "error.code"), "forbidden");
    live_server_stop(&server);
}

TEST(the_link_holds_the_token_and_no_query_or_log_does) {
    live_server server = start(ARGUMENTS("--log-level", "debug"));
    assert_string_equal(RUN_FARFIELD("ctl", "--data", server.directory, "inspector").out,
                        scratch_text("http://%s/#token=%s\n", server.admin, server.token));
    assert_int_equal(ask(&server, scratch_text("GET /v1/status?token=%s", server.token), "").status, 401);
    const char *log = live_server_stop(&server).err;
    assert_contains(log, "GET /v1/status gave 401");
    assert_null(strstr(log, server.token));
    assert_string_equal(
        RUN_FARFIELD("ctl", "--url", "https://proxy.test/one/", "--token", "a&b%c+d_", "inspector").out,
        "https://proxy.test/one/#token=a%26b%25c%2Bd_\n");
}

static live_server inspect(const char *const *arguments) {
    process *child = process_start(arguments);
    WAIT_UNTIL(process_has_ended(child) || strchr(scratch_read(child->out_path, NULL), '\n'));
    const cJSON *about = answer_parse(scratch_read(child->out_path, NULL));
    live_server playback = {child, .admin = answer_text(about, "admin"),
                            .token = answer_text(about, "token")};
    assert_string_equal(answer_text(about, "link"),
                        scratch_text("http://%s/#token=%s", playback.admin, playback.token));
    return playback;
}

TEST(a_recording_shows_what_the_server_showed_and_refuses_changes) {
    live_server server = start(ARGUMENTS("--paused"));
    const char *frames[3];
    for (int i = 0; i < 3; i++) {
        (void)live_post(&server, "/v1/step", "{\"ticks\": 40}");
        (void)live_post(&server, "/v1/entities", scratch_text("{\"position\": [%d, 30, 5]}", 5 * i));
        frames[i] = live_request(&server, "GET", "/v1/view", NULL).body;
    }
    live_server_stop(&server);

    live_server playback =
        inspect(ARGUMENTS("replay", server.directory, "--inspect", "--from", "80", "--json"));
    assert_contains(playback.admin, "127.0.0.1:");
    assert_int_equal(http_request(playback.admin, server.token, "GET", "/v1/view", NULL).status, 401);
    assert_int_equal(ask(&playback, "GET /", "").status, 200);
    assert_true(answer_bool(live_get(&playback, "/v1/world"), "replay"));
    assert_string_equal(live_request(&playback, "GET", "/v1/view", NULL).body, frames[1]);
    assert_int_equal(answer_number(live_post(&playback, "/v1/replay", "{\"tick\": 39}"), "last_tick"), 120);
    assert_int_equal(answer_number(live_post(&playback, "/v1/step", NULL), "tick"), 40);
    assert_string_equal(live_request(&playback, "GET", "/v1/view", NULL).body, frames[0]);
    assert_int_equal(answer_count(live_get(&playback, "/v1/entities"), "items"), 2);

    http_reply refusal = live_request(&playback, "DELETE", "/v1/entities/1", NULL);
    assert_int_equal(refusal.status, 409);
    assert_contains(answer_text(refusal.json, "error.message"), "this is a recording");
    assert_int_equal(live_request(&playback, "POST", "/v1/replay", "{\"tick\": 121}").status, 400);

    (void)live_post(&playback, "/v1/replay", "{\"speed\": 100}");
    assert_false(answer_bool(live_post(&playback, "/v1/resume", NULL), "paused"));
    WAIT_UNTIL(answer_bool(live_get(&playback, "/v1/status"), "paused"));
    assert_string_equal(live_request(&playback, "GET", "/v1/view", NULL).body, frames[2]);
    WAIT_UNTIL(strcmp(answer_text(live_get(&playback, "/v1/replay"), "check.state"), "done") == 0);
    assert_int_equal(answer_count(live_get(&playback, "/v1/replay"), "problems"), 0);

    int listener = http_connect(playback.admin);
    http_send(listener,
              scratch_text("GET /v1/events HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\n\r\n",
                           playback.token));
    assert_int_equal(answer_count(live_get(&playback, "/v1/clients"), "items"), 0);
    process_signal(playback.child, SIGINT);
    process_result result = process_wait(playback.child);
    assert_exit(result, 0);
    assert_null(strstr(result.err, playback.token));
    assert_int_equal(http_receive(listener).status, 200);

    assert_exit(RUN_FARFIELD("replay", server.directory, "--inspect", "--from", "121"), 2);
    assert_exit(RUN_FARFIELD("replay", server.directory, "--inspect", "--check-restore"), 2);
    assert_exit(RUN_FARFIELD("replay", server.directory, "--admin", "127.0.0.1:0"), 2);
    assert_exit(RUN_FARFIELD("replay", scratch_directory(), "--inspect"), 2);
}

TEST(a_recorded_game_shows_its_fields_at_each_tick_and_each_event_once) {
    const char *program = getenv("FARFIELD");
    assert_non_null(program);
    const char *world = scratch_text(
        "{\"game\": {\"module\": \"%.*stests/modules/tally.so\"}, \"entities\": [{\"kind\": \"dial\"}]}",
        (int)(strlen(program) - strlen("farfield")), program);
    live_server server = live_server_start(scratch_file("world.json", world), NULL, ARGUMENTS("--paused"));
    for (int i = 0; i < 2; i++) {
        (void)live_post(&server, "/v1/step", "{\"ticks\": 10}");
        (void)live_post(&server, "/v1/game", "{\"add\": 3}");
    }
    const char *fields = live_request(&server, "GET", "/v1/game", NULL).body;
    (void)live_post(&server, "/v1/step", NULL);
    live_server_stop(&server);

    live_server playback = inspect(ARGUMENTS("replay", server.directory, "--inspect", "--json"));
    assert_string_equal(answer_text(live_get(&playback, "/v1/world"), "game"), "tally");
    (void)live_post(&playback, "/v1/replay", "{\"tick\": 20}");
    assert_string_equal(live_request(&playback, "GET", "/v1/game", NULL).body, fields);
    (void)live_post(&playback, "/v1/replay", "{\"tick\": 15}");
    assert_string_not_equal(live_request(&playback, "GET", "/v1/game", NULL).body, fields);
    WAIT_UNTIL(strcmp(answer_text(live_get(&playback, "/v1/replay"), "check.state"), "done") == 0);
    process *reader = process_start(
        ARGUMENTS("ctl", "--url", playback.admin, "--token", playback.token, "events", "--after", "0"));
    WAIT_UNTIL(strstr(scratch_read(reader->out_path, NULL), "\"tick\":20"));
    live_server_stop(&playback);
    const char *events = process_wait(reader).out;
    assert_contains(events, "\"tick\":10");
    assert_null(strstr(strstr(events, "\"tick\":10") + 1, "\"tick\":10"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_page_needs_no_token_and_is_fetched_once),
        cmocka_unit_test(another_origin_is_refused_even_with_the_token_and_a_proxy_is_not),
        cmocka_unit_test(the_link_holds_the_token_and_no_query_or_log_does),
        cmocka_unit_test(a_recording_shows_what_the_server_showed_and_refuses_changes),
        cmocka_unit_test(a_recorded_game_shows_its_fields_at_each_tick_and_each_event_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
