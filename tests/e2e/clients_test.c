// Tokens, bots and the client library's own sockets, against the real server.
#include "farfield/client.h"
#include "tests/support/live_server.h"
#include "tests/support/test.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

typedef struct {
    far_udp *driver;
    far_client *client;
    uv_loop_t *loop;
    far_reason reason;
} player;

static const char *world_path(void) {
    return scratch_file("world.json",
                        "{\"origin\": [31000, 0, 0], \"terrain\": {\"type\": \"flat\"},"
                        " \"player\": {\"position\": [0, 1, 0]}, \"server\": {\"max_clients\": 8}}");
}

static const char *mint(const live_server *server, const char *client_id) {
    const char *path = scratch_path("player.token");
    assert_exit(RUN_FARFIELD("token", "--data", server->directory, "--client-id", client_id, "--out", path),
                0);
    return path;
}

static void on_event(void *context, far_client *client, const far_event *event) {
    (void)client;
    if (event->type == FAR_EVENT_DISCONNECTED) {
        ((player *)context)->reason = event->reason;
    }
}

static void join(player *self, uv_loop_t *loop, const char *token_path) {
    far_client_config config = {.size = sizeof config, .context = self, .on_event = on_event};
    *self = (player){.driver = far_udp_create(loop, &config), .loop = loop};
    assert_non_null(self->driver);
    self->client = far_udp_client(self->driver);
    size_t size = 0;
    const char *token = scratch_read(token_path, &size);
    assert_true(far_client_connect(self->client, token, size));
}

static far_client *polled(player *self) {
    if (self->loop) {
        (void)uv_run(self->loop, UV_RUN_NOWAIT);
    } else {
        far_udp_poll(self->driver);
    }
    return self->client;
}

static double avatar_x(player *self) {
    far_entity entity = {sizeof entity};
    far_id avatar = far_client_avatar(polled(self));
    assert_true(far_client_find_entity(self->client, avatar, &entity));
    return (double)entity.position.chunk[0] * FAR_CHUNK_METRES + (double)entity.position.local[0];
}

static bool has_ipv6_loopback(void) {
    struct sockaddr_in6 address = {.sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    int probe = socket(AF_INET6, SOCK_DGRAM, 0);
    bool is_bound = probe >= 0 && bind(probe, (const struct sockaddr *)&address, sizeof address) == 0;
    (void)close(probe);
    return is_bound;
}

static void play_until_shutdown(const char *bind_address, uv_loop_t *loop) {
    live_server server = live_server_start(world_path(), NULL, ARGUMENTS("--bind", bind_address));
    player self;
    join(&self, loop, mint(&server, "18446744073709551615"));
    WAIT_UNTIL(far_client_avatar(polled(&self)) != 0);
    far_world_info world = {sizeof world};
    assert_true(far_client_get_world(self.client, &world));
    assert_int_equal(world.client_id, UINT64_MAX);
    double start_x = avatar_x(&self);
    assert_near(start_x, 31000, 21);
    assert_true(far_client_set_input(self.client, &(far_input){sizeof(far_input), .right = 1}));
    WAIT_UNTIL(avatar_x(&self) > start_x + 0.5);
    live_server_stop(&server);
    WAIT_UNTIL(far_client_get_state(polled(&self)) == FAR_CLIENT_DISCONNECTED);
    assert_int_equal(self.reason, FAR_REASON_SHUTDOWN);
    far_udp_destroy(self.driver);
}

TEST(a_polled_client_plays_over_ipv4_and_is_told_of_the_shutdown) {
    play_until_shutdown("127.0.0.1:0", NULL);
}

TEST(a_client_on_the_applications_loop_plays_over_ipv6) {
    if (!has_ipv6_loopback()) {
        skip();
    }
    uv_loop_t loop;
    assert_int_equal(uv_loop_init(&loop), 0);
    play_until_shutdown("[::1]:0", &loop);
    (void)uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
}

static bool has_refused_a_used_token(const live_server *server, player *self) {
    assert_int_not_equal(far_client_get_state(polled(self)), FAR_CLIENT_CONNECTED);
    const cJSON *count = answer_find(live_get(server, "/v1/status"), "network.drops.token_used");
    return count && count->valuedouble > 0;
}

TEST(a_token_stays_spent_across_a_restart) {
    const char *world = world_path();
    live_server server = live_server_start(world, NULL, NULL);
    const char *token = mint(&server, "1");
    player self;
    join(&self, NULL, token);
    WAIT_UNTIL(far_client_avatar(polled(&self)) != 0);
    far_udp_destroy(self.driver);
    live_server_stop(&server);

    server = live_server_start(world, server.directory, ARGUMENTS("--bind", server.game));
    join(&self, NULL, token);
    WAIT_UNTIL(has_refused_a_used_token(&server, &self));
    far_udp_destroy(self.driver);
    live_server_stop(&server);
}

TEST(a_token_is_private_and_bad_requests_write_none) {
    const char *key = "FARFIELD_PRIVATE_KEY=000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";
    const char *data = scratch_directory();
    const char *out = scratch_path("player.token");
    process_result result = RUN_FARFIELD(key, "token", "--data", data, "--client-id", "1", "--out", out);
    assert_exit(result, 2);
    assert_contains(result.err, "--public");
    result = RUN_FARFIELD(key, "token", "--data", data, "--client-id", "1", "--out", out, "--public",
                          "127.0.0.1:9", "--user-data", scratch_file("long", scratch_text("%257s", "")));
    assert_exit(result, 2);
    assert_contains(result.err, "256");
    assert_false(path_exists(out));

    const cJSON *answer = RUN_FARFIELD_JSON(key, "token", "--data", data, "--client-id", "9007199254740993",
                                            "--out", out, "--public", "127.0.0.1:9", "--json");
    assert_string_equal(answer_text(answer, "client_id"), "9007199254740993");
    struct stat file;
    assert_int_equal(stat(out, &file), 0);
    assert_int_equal(file.st_size, FAR_TOKEN_BYTES);
    assert_int_equal(file.st_mode & 0777, 0600);
}

static size_t clients_connected_for(const live_server *server, double seconds) {
    const cJSON *clients = live_get(server, "/v1/clients");
    size_t count = 0;
    for (size_t i = 0; i < answer_count(clients, "items"); i++) {
        count += answer_number(clients, scratch_text("items[%zu].connected_seconds", i)) > seconds &&
                 answer_number(clients, scratch_text("items[%zu].sent_bytes_per_second", i)) > 1000;
    }
    return count;
}

TEST(bots_wander_over_a_bad_link_and_leave_no_one_behind) {
    live_server server = live_server_start(world_path(), NULL, NULL);
    process *bots =
        process_start(ARGUMENTS("bots", "--data", server.directory, "--count", "8", "--seconds", "300",
                                "--loss", "10", "--latency", "100", "--jitter", "20", "--json"));
    WAIT_UNTIL(clients_connected_for(&server, 3) == 8);
    process_result surplus = RUN_FARFIELD("bots", "--data", server.directory, "--seconds", "300");
    assert_exit(surplus, 1);
    assert_contains(surplus.err, "the server is full");

    process_signal(bots, SIGINT);
    const cJSON *report = process_json(process_wait(bots));
    assert_int_equal(answer_number(report, "connected"), 8);
    assert_int_equal(answer_number(report, "predicting"), 8);
    assert_true(answer_number(report, "snapshots") > 80);
    assert_true(answer_number(report, "entity_updates") > answer_number(report, "snapshots"));
    assert_true(answer_number(report, "bytes") > 8 * 500);
    assert_true(answer_number(report, "round_trip_ms") >= 100);
    assert_true(answer_number(report, "loss") > 0);
    assert_true(answer_number(report, "staleness_ms") >= 50); // at least the way down
    assert_true(answer_number(report, "staleness_max_ms") >= answer_number(report, "staleness_ms"));
    assert_near(answer_number(report, "bytes_per_second") * 8 * answer_number(report, "seconds"),
                answer_number(report, "bytes"), 8);
    WAIT_UNTIL(answer_number(live_get(&server, "/v1/status"), "entities") == 0);
    live_server_stop(&server);
}

TEST(the_client_in_the_manual_walks_and_sees_the_ground) {
    live_server server = live_server_start(world_path(), NULL, NULL);
    const char *token = mint(&server, "7");
    const char *given = getenv("FARFIELD");
    const char *program = scratch_text("%s", given ? given : "build/farfield");
    int folder_length = (int)(strlen(program) - strlen("farfield"));
    assert_int_equal(setenv("FARFIELD", scratch_text("%.*sexample-client", folder_length, program), 1), 0);
    process *example = process_start(ARGUMENTS(token));
    assert_int_equal(setenv("FARFIELD", program, 1), 0);
    process_result result = process_wait(example);
    assert_exit(result, 0);
    assert_contains(result.out, "; 405 chunks");
    assert_contains(result.out, " at 0.000 -2.000 -5.000");
    assert_contains(result.out, "  ground 2.");
    (void)live_server_stop(&server);
}

static const char HEIGHTS[] = "a0b1c2d3e4f5g6h7i8"; // three by three

static live_server serve_heightmap(const char *map) {
    const char *text =
        scratch_text("{\"terrain\": {\"type\": \"heightmap\", \"file\": \"%s\", \"spacing\": 40,"
                     " \"height_scale\": 30}, \"player\": {\"character\": {}}}",
                     map);
    return live_server_start(scratch_file("world.json", text), NULL, NULL);
}

TEST(bots_predict_on_the_servers_own_heightmap_and_say_when_it_has_gone) {
    const char *map = scratch_file("map.r16", HEIGHTS);
    live_server server = serve_heightmap(map);
    assert_int_equal(unlink(map), 0);
    process *bots = process_start(
        ARGUMENTS("bots", "--data", server.directory, "--count", "2", "--seconds", "300", "--json"));
    WAIT_UNTIL(clients_connected_for(&server, 1.5) == 2);
    process_signal(bots, SIGINT);
    assert_int_equal(answer_number(process_json(process_wait(bots)), "predicting"), 2);
    const cJSON *about = answer_parse(scratch_read(scratch_text("%s/server.json", server.directory), NULL));
    assert_int_equal(unlink(answer_text(about, "heightmap")), 0);
    process_result refused = RUN_FARFIELD("bots", "--data", server.directory, "--seconds", "300");
    assert_exit(refused, 1);
    assert_contains(refused.err, "1 disconnected (other_terrain)");
    live_server_stop(&server);
}

static player mapped_player;

static const void *give_heights(void *context, const char *name, size_t *size) {
    assert_ptr_equal(context, &mapped_player);
    assert_string_equal(name, "map.r16");
    *size = strlen(HEIGHTS);
    return HEIGHTS;
}

TEST(the_driver_asks_for_a_heightmap_with_the_applications_context) {
    live_server server = serve_heightmap(scratch_file("map.r16", HEIGHTS));
    player *self = &mapped_player;
    self->driver = far_udp_create(
        NULL, &(far_client_config){sizeof(far_client_config), self, .terrain_file = give_heights});
    self->client = far_udp_client(self->driver);
    assert_true(far_client_connect(self->client, scratch_read(mint(&server, "1"), NULL), FAR_TOKEN_BYTES));
    WAIT_UNTIL(far_client_get_prediction(polled(self), &(far_prediction){sizeof(far_prediction)}));
    far_udp_destroy(self->driver);
    live_server_stop(&server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_client_in_the_manual_walks_and_sees_the_ground),
        cmocka_unit_test(a_polled_client_plays_over_ipv4_and_is_told_of_the_shutdown),
        cmocka_unit_test(a_client_on_the_applications_loop_plays_over_ipv6),
        cmocka_unit_test(a_token_stays_spent_across_a_restart),
        cmocka_unit_test(a_token_is_private_and_bad_requests_write_none),
        cmocka_unit_test(bots_wander_over_a_bad_link_and_leave_no_one_behind),
        cmocka_unit_test(bots_predict_on_the_servers_own_heightmap_and_say_when_it_has_gone),
        cmocka_unit_test(the_driver_asks_for_a_heightmap_with_the_applications_context),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
