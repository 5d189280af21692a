// The admin API and ctl, against the real server.
#include "tests/support/test.h"

#include "common/base/memory.h"
#include "protocol/netcode/token.h"
#include "tests/support/live_server.h"

#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

// The ball is entity 1. The crates are 2 to 101, ten to a row, from (31000, 1, 0) in steps of 8 m.
static const char world_text[] =
    "{\"origin\": [31000, 0, 0], \"terrain\": {\"type\": \"flat\"},"
    " \"materials\": [{\"id\": 9, \"name\": \"brick\"}], \"entities\": ["
    "  {\"name\": \"ball & co\", \"position\": [0, 20, -0.5]},"
    "  {\"kind\": \"crate\", \"motion\": \"static\", \"shape\": {\"type\": \"box\"}, \"position\": [0, 1, 0],"
    "   \"grid\": {\"count\": [10, 1, 10], \"spacing\": [8, 0, 8]}}]}";

static live_server start_paused(const char *directory) {
    return live_server_start(scratch_file("world.json", world_text), directory, ARGUMENTS("--paused"));
}

static const char *hash_now(const live_server *server) {
    return answer_text(live_get(server, "/v1/status"), "hash");
}

// The ids of every page, each followed by a space.
static const char *listed_ids(const live_server *server, const char *query) {
    const char *ids = "";
    for (const char *cursor = ""; cursor;) {
        const cJSON *page = live_get(server, scratch_text("/v1/entities?%s&cursor=%s", query, cursor));
        for (size_t i = 0; i < answer_count(page, "items"); i++) {
            ids = scratch_text("%s%s ", ids, answer_text(page, scratch_text("items[%zu].id", i)));
        }
        cursor = cJSON_GetStringValue(answer_find(page, "next"));
    }
    return ids;
}

TEST(filters_and_pages_agree_with_the_layout) {
    live_server server = start_paused(NULL);
    const char *all = "1 ";
    const char *near = "";
    for (int i = 0; i < 100; i++) {
        int x = i % 10 * 8 - 32;
        int z = i / 10 * 8 - 40;
        all = scratch_text("%s%d ", all, i + 2);
        near = x * x + z * z <= 24 * 24 ? scratch_text("%s%d ", near, i + 2) : near;
    }
    assert_string_equal(listed_ids(&server, "limit=7"), all);
    assert_string_equal(listed_ids(&server, "near=0,0,0&radius=1e18"), all);
    assert_string_equal(listed_ids(&server, "kind=crate&limit=50"), all + 2);
    assert_string_equal(listed_ids(&server, "near=31032,1,40&radius=24&limit=3"), near);
    assert_string_equal(listed_ids(&server, "chunk=968,0,0"), "2 12 22 32 ");
    assert_string_equal(listed_ids(&server, "chunk=968,0,0&near=31000,1,0&radius=9"), "2 12 ");
    assert_string_equal(listed_ids(&server, "name=ball%20%26+co"), "1 ");
    assert_string_equal(listed_ids(&server, "kind=ghost"), "");

    int members = 0;
    int chunks = 0;
    for (const char *cursor = ""; cursor; chunks++) {
        const cJSON *page = live_get(&server, scratch_text("/v1/chunks?limit=1&cursor=%s", cursor));
        members += (int)answer_number(page, "items[0].entities");
        cursor = cJSON_GetStringValue(answer_find(page, "next"));
    }
    assert_int_equal(members, 101);
    assert_int_equal(chunks, 4 * 3 + 1);
    assert_string_equal(answer_text(live_get(&server, "/v1/chunks/968,0,0"), "members.crate[3]"), "32");
    assert_int_equal(answer_number(live_get(&server, "/v1/chunks/-5,0,0"), "entities"), 0);
    live_server_stop(&server);
}

TEST(a_far_chunk_comes_back_exactly_and_survives_a_kill) {
    live_server server = start_paused(NULL);
    const cJSON *made =
        live_post(&server, "/v1/entities",
                  "{\"position\": {\"chunk\": [\"9007199254740993\", 0, 0], \"local\": [0.25, 5, 0]}}");
    assert_string_equal(answer_text(made, "chunk[0]"), "9007199254740993");
    assert_string_equal(answer_text(made, "position[0]"), "288230376151711776.25");
    const char *hash = hash_now(&server);
    process_signal(server.child, SIGKILL);
    (void)process_wait(server.child);

    server = start_paused(server.directory);
    assert_string_equal(hash_now(&server), hash);
    assert_string_equal(listed_ids(&server, "chunk=9007199254740993,0,0"),
                        scratch_text("%s ", answer_text(made, "id")));
    live_server_stop(&server);
}

TEST(an_entity_can_be_changed_copied_pushed_and_removed) {
    live_server server = start_paused(NULL);
    http_reply changed =
        live_request(&server, "PATCH", "/v1/entities/1", "{\"position\": [-33, 9, 0], \"friction\": 0.25}");
    assert_int_equal(changed.status, 200);
    assert_string_equal(answer_text(changed.json, "chunk[0]"), "-2");
    assert_string_equal(answer_text(changed.json, "name"), "ball & co");
    const cJSON *copy = live_post(&server, "/v1/entities", changed.body);
    assert_string_equal(answer_text(copy, "id"), "102");
    assert_near(answer_number(copy, "friction"), 0.25, 0);

    double mass = 1000 * 4.0 / 3 * 3.14159265 * 0.125;
    const cJSON *pushed = live_post(&server, "/v1/entities/1/push", "{\"impulse\": [1000, 0, 0]}");
    assert_near(answer_number(pushed, "velocity[0]"), 1000 / mass, 1e-4);

    assert_int_equal(live_request(&server, "DELETE", "/v1/entities/1", NULL).status, 200);
    assert_int_equal(live_request(&server, "GET", "/v1/entities/1", NULL).status, 404);
    const cJSON *many = live_post(&server, "/v1/entities",
                                  "[{}, {\"grid\": {\"count\": [2, 1, 1], \"spacing\": [3, 0, 0]}}]");
    assert_string_equal(answer_text(many, "items[2].position[0]"), "3");
    assert_int_equal(answer_count(live_post(&server, "/v1/entities", "[]"), "items"), 0);
    live_server_stop(&server);
}

TEST(a_character_and_a_vehicle_are_spawned_changed_and_steered_across_a_restart) {
    live_server server = start_paused(NULL);
    live_post(&server, "/v1/entities",
              "[{\"character\": {\"walk_speed\": 3}, \"position\": [0, 1, 0]},"
              " {\"vehicle\": {}, \"position\": [9, 1, 0]}]");
    http_reply reply = live_request(&server, "PATCH", "/v1/entities/102", "{\"character\": {\"mass\": 70}}");
    assert_int_equal(answer_number(reply.json, "character.walk_speed"), 3);
    reply = live_request(&server, "PATCH", "/v1/entities/103", "{\"vehicle\": {\"grip\": -1}}");
    assert_string_equal(answer_text(reply.json, "error.field"), "vehicle.grip");
    live_post(&server, "/v1/entities/102/input", "{\"forward\": 32767, \"ticks\": 60}");
    live_post(&server, "/v1/entities/103/input", "{\"forward\": 32767, \"ticks\": 60}");
    live_post(&server, "/v1/step", "{\"ticks\": 20}");
    live_server_stop(&server);

    server = start_paused(server.directory);
    live_post(&server, "/v1/step", "{\"ticks\": 40}");
    const cJSON *walker = live_get(&server, "/v1/entities/102");
    assert_true(answer_bool(walker, "grounded"));
    assert_near(answer_number(walker, "velocity[2]"), -3, 1e-4);
    reply = live_request(&server, "GET", "/v1/entities/103", NULL);
    assert_int_equal(answer_count(reply.json, "wheels"), 4);
    assert_true(answer_number(reply.json, "velocity[2]") < -2);
    assert_int_equal(answer_count(live_post(&server, "/v1/entities", reply.body), "vehicle.wheels"), 0);
    live_server_stop(&server);
}

TEST(bad_requests_name_the_field_and_change_nothing) {
    static const struct {
        int status;
        const char *field, *method, *path, *body;
    } cases[] = {
        {400, "position[0]", "POST", "/v1/entities", "{\"position\": [NaN, 0, 0]}"},
        {400, "position", "POST", "/v1/entities", "{\"position\": [\"Infinity\", 0, 0]}"},
        {400, "position", "POST", "/v1/entities", "{\"position\": [1e30, 0, 0]}"},
        {400, "velocity", "PATCH", "/v1/entities/1", "{\"velocity\": [1e999, 0, 0]}"},
        {400, "velocity", "PATCH", "/v1/entities/1", "{\"name\": \"x\", \"velocity\": [1e30, 0, 0]}"},
        {400, "velocity", "PATCH", "/v1/entities/2", "{\"velocity\": [1, 0, 0]}"},
        {400, "[2].shape.radius", "POST", "/v1/entities",
         "[{}, {}, {\"shape\": {\"type\": \"sphere\", \"radius\": 0}}]"},
        {400, NULL, "POST", "/v1/entities"},
        {400, NULL, "PATCH", "/v1/entities/1"},
        {400, NULL, "POST", "/v1/voxels"},
        {413, NULL, "POST", "/v1/entities",
         "{\"grid\": {\"count\": [100, 100, 100], \"spacing\": [2, 2, 2]}}"},
        {413, "max", "POST", "/v1/voxels", "{\"min\": [0, 0, 0], \"max\": [1e6, 1e6, 1e6]}"},
        {400, "direction", "POST", "/v1/raycast",
         "{\"from\": [0, 1, 0], \"direction\": [0, 0, 0], \"distance\": 1}"},
        {404, "client", "POST", "/v1/raycast",
         "{\"from\": [0, 1, 0], \"direction\": [0, 1, 0], \"distance\": 1, \"client\": 5}"},
        {400, "ticks", "POST", "/v1/step", "{\"ticks\": -1}"},
        {400, "client_id", "POST", "/v1/tokens"},
        {400, "user_data", "POST", "/v1/tokens", "{\"client_id\": 1, \"user_data\": \"?\"}"},
        {400, "limit", "GET", "/v1/entities?limit=1001"},
        {400, "kind", "GET", "/v1/entities?kind=a&kind=b"},
        {400, "knid", "GET", "/v1/entities?knid=a"},
        {400, "radius", "GET", "/v1/entities?near=0,0,0"},
        {400, "near", "GET", "/v1/entities?near=nan,0,0&radius=1"},
        {400, "chunk", "GET", "/v1/chunks/1,2"},
        {400, "id", "GET", "/v1/entities/ball"},
        {404, NULL, "DELETE", "/v1/entities/999"},
        {404, NULL, "PATCH", "/v1/entities/0", "{}"},
        {404, NULL, "DELETE", "/v1/clients/5"},
        {404, NULL, "GET", "/v1/entity"},
        {405, NULL, "PUT", "/v1/entities/1", "{}"},
    };
    live_server server = start_paused(NULL);
    const char *hash = hash_now(&server);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        http_reply reply = live_request(&server, cases[i].method, cases[i].path, cases[i].body);
        if (reply.status != cases[i].status) {
            fail_msg("%s %s gave %d: %s", cases[i].method, cases[i].path, reply.status, reply.body);
        }
        assert_true(answer_text(reply.json, "error.code")[0] && answer_text(reply.json, "error.message")[0]);
        if (cases[i].field) {
            assert_string_equal(answer_text(reply.json, "error.field"), cases[i].field);
        }
    }
    assert_contains(live_request(&server, "GET", "/v1/step", NULL).headers, "Allow: POST");
    assert_int_equal(http_request(server.admin, NULL, "DELETE", "/v1/entities/1", NULL).status, 401);
    assert_int_equal(http_request(server.admin, NULL, "GET", "/healthz", NULL).status, 200);
    assert_string_equal(hash_now(&server), hash);
    assert_int_equal(answer_number(live_post(&server, "/v1/step", NULL), "tick"), 1);
    live_server_stop(&server);
}

static const cJSON *ray_down(const live_server *server, const char *from, const char *more) {
    return live_post(
        server, "/v1/raycast",
        scratch_text("{\"from\": %s, \"direction\": [0, -2, 0], \"distance\": 50%s}", from, more));
}

TEST(rays_find_bodies_the_ground_and_new_voxels) {
    live_server server = start_paused(NULL);
    const cJSON *hit = ray_down(&server, "[31008, 10, 0]", "");
    assert_string_equal(answer_text(hit, "entity"), "3");
    assert_near(answer_number(hit, "distance"), 8.5, 1e-4);
    assert_near(answer_number(hit, "normal[1]"), 1, 1e-5);
    hit = ray_down(&server, "[31008, 10, 0]", ", \"ignore_entity\": \"3\"");
    assert_true(cJSON_IsNull(answer_find(hit, "entity")));
    assert_near(answer_number(hit, "distance"), 10, 1e-4);
    assert_false(answer_bool(ray_down(&server, "[0, 51, 0]", ""), "hit"));

    (void)live_post(&server, "/v1/voxels",
                    "{\"min\": [-1, 0, -1], \"max\": [1, 2, 1], \"material\": \"brick\"}");
    hit = ray_down(&server, "[0.5, 51, 0.5]", "");
    assert_near(strtod(answer_text(hit, "position[1]"), NULL), 3, 1e-4);
    assert_int_equal(answer_number(hit, "material"), 9);
    live_server_stop(&server);
}

TEST(control_routes_answer_when_done) {
    live_server server = start_paused(NULL);
    const cJSON *stepped = live_post(&server, "/v1/step", "{\"ticks\": 30}");
    assert_int_equal(answer_number(stepped, "tick"), 30);
    assert_string_equal(answer_text(stepped, "hash"), hash_now(&server));
    assert_near(answer_number(live_get(&server, "/v1/entities/1"), "velocity[1]"), -9.81 / 2, 1e-3);
    (void)live_post(&server, "/v1/save", "{}");
    assert_false(answer_bool(live_post(&server, "/v1/resume", NULL), "paused"));
    assert_int_equal(live_request(&server, "POST", "/v1/step", NULL).status, 409);
    WAIT_UNTIL(answer_number(live_get(&server, "/v1/status"), "tick") > 30);
    assert_true(answer_bool(live_post(&server, "/v1/pause", NULL), "paused"));
    assert_true(answer_bool(live_get(&server, "/v1/status"), "journal.healthy"));
    (void)live_post(&server, "/v1/shutdown", NULL);
    assert_exit(process_wait(server.child), 0);
}

TEST(a_minted_token_is_a_connect_token) {
    live_server server = start_paused(NULL);
    const char *text =
        answer_text(live_post(&server, "/v1/tokens", "{\"client_id\": \"7\", \"expires\": 60}"), "token");
    uint8_t bytes[CONNECT_TOKEN_BYTES];
    size_t size = 0;
    public_token token;
    assert_int_equal(sodium_base642bin(bytes, sizeof bytes, text, strlen(text), NULL, &size, NULL,
                                       sodium_base64_VARIANT_ORIGINAL),
                     0);
    assert_true(token_read(bytes, size, &token, NULL));
    assert_int_equal(token.expires_unix_s - token.created_unix_s, 60);
    char address[ADDRESS_TEXT_BYTES];
    assert_string_equal(address_format(&token.terms.addresses[0], address), server.game);
    live_server_stop(&server);
}

TEST(a_client_is_listed_and_can_be_kicked) {
    live_server server = live_server_start(scratch_file("world.json", world_text), NULL, NULL);
    process *bots =
        process_start(ARGUMENTS("bots", "--data", server.directory, "--count", "1", "--seconds", "100"));
    WAIT_UNTIL(answer_count(live_get(&server, "/v1/entities?kind=player"), "items") == 1);
    const cJSON *client = answer_find(live_get(&server, "/v1/clients"), "items[0]");
    assert_string_equal(answer_text(client, "entity"), "102");
    assert_contains(answer_text(client, "address"), "127.0.0.1:");
    const char *path = scratch_text("/v1/clients/%s?reason=bye", answer_text(client, "id"));
    assert_int_equal(live_request(&server, "DELETE", path, NULL).status, 200);
    WAIT_UNTIL(live_request(&server, "GET", "/v1/entities/102", NULL).status == 404);
    process_signal(bots, SIGTERM);
    (void)process_wait(bots);
    live_server_stop(&server);
}

static double distance_to_the_target(const live_server *server, const char *more) {
    const char *ray = "\"from\": [0, 0, 0], \"direction\": [1, 0, 0], \"distance\": 100000";
    return answer_number(live_post(server, "/v1/raycast", scratch_text("{%s%s}", ray, more)), "distance");
}

TEST(a_ray_finds_a_target_where_a_client_saw_it) {
    const char *range =
        "{\"gravity\": [0, 0, 0], \"player\": {\"position\": [0, 50, 0]},"
        " \"lag_compensation\": {\"kinds\": [\"target\"], \"max_rewind_ms\": 100},"
        " \"entities\": [{\"kind\": \"target\", \"position\": [5, 0, 0], \"velocity\": [10, 0, 0]}]}";
    live_server server = live_server_start(scratch_file("range.json", range), NULL, NULL);
    process *bots =
        process_start(ARGUMENTS("bots", "--data", server.directory, "--seconds", "300", "--latency", "150"));
    WAIT_UNTIL(answer_count(live_get(&server, "/v1/entities?kind=player"), "items") == 1);
    const char *as_client =
        scratch_text(", \"client\": \"%s\"", answer_text(live_get(&server, "/v1/clients"), "items[0].id"));
    // The target flies away, so only a rewind can make the later ray the shorter.
    double present = 0;
    WAIT_UNTIL((present = distance_to_the_target(&server, ""),
                distance_to_the_target(&server, as_client) < present - 0.8));
    (void)live_post(&server, "/v1/pause", NULL);
    assert_near(distance_to_the_target(&server, "") - distance_to_the_target(&server, as_client), 1, 1e-3);
    http_reply refused = live_request(
        &server, "POST", "/v1/raycast",
        scratch_text("{\"from\": [0, 0, 0], \"direction\": [1, 0, 0], \"distance\": 9, \"kind\": \"prop\"%s}",
                     as_client));
    assert_int_equal(refused.status, 400);
    assert_contains(refused.body, "is not rewound");
    process_signal(bots, SIGTERM);
    (void)process_wait(bots);
    live_server_stop(&server);
    assert_exit(RUN_FARFIELD("replay", server.directory), 0);
}

#define CTL(...) RUN_FARFIELD("ctl", "--data", server.directory, __VA_ARGS__)

TEST(ctl_prints_tables_or_the_answer_itself) {
    live_server server = start_paused(NULL);
    assert_string_equal(CTL("entities", "--name", "ball & co").out,
                        "ID  NAME       KIND  POSITION       VELOCITY  ASLEEP\n"
                        "1   ball & co  prop  31000,20,-0.5  0,0,0     no\n");
    assert_contains(CTL("entities", "--limit", "2").err, "--cursor=2");
    assert_contains(CTL("chunk", "968,0,-1").out, "members.prop  1\n");
    assert_exit(CTL("chunk", "-1,0,-1"), 0);
    assert_contains(CTL("spawn", "{\"name\": \"\\u001b[2J\"}").out, " ?[2J\n");
    assert_exit(CTL("spawn", scratch_text("@%s", scratch_file("two.json", "[{}, {}] // two"))), 0);
    assert_int_equal(answer_number(process_json(CTL("status", "--json")), "entities"), 104);
    const cJSON *hit =
        process_json(CTL("raycast", "31008,10,0", "0,-1,0", "50", "--ignore-bodies", "--json"));
    assert_near(answer_number(hit, "distance"), 10, 1e-4);
    assert_int_equal(answer_number(process_json(CTL("step", "--ticks", "3", "--json")), "tick"), 3);
    assert_exit(CTL("change", "1", "{\"position\": [-1.23456, 9, 0]}"), 0);
    assert_contains(CTL("entities", "--limit", "1").out, " -1.234,9,0 ");
    assert_exit(CTL("change", "1", "{\"velocity\": 1}"), 2);
    assert_exit(CTL("remove", "999"), 1);

    assert_exit(RUN_FARFIELD("ctl", "--url", server.admin, "--token", server.token, "pause"), 0);
    assert_exit(RUN_FARFIELD(scratch_text("FARFIELD_ADMIN_TOKEN=%s", server.token), "ctl", "--url",
                             scratch_text("http://%s/", server.admin), "save"),
                0);
    process_result refused = RUN_FARFIELD("ctl", "--url", server.admin, "--token", "wrong", "status");
    assert_exit(refused, 1);
    assert_contains(refused.err, "not this server's admin token");

    assert_exit(CTL("shutdown"), 0);
    assert_exit(process_wait(server.child), 0);
    assert_exit(CTL("status"), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_and_pages_agree_with_the_layout),
        cmocka_unit_test(a_far_chunk_comes_back_exactly_and_survives_a_kill),
        cmocka_unit_test(an_entity_can_be_changed_copied_pushed_and_removed),
        cmocka_unit_test(a_character_and_a_vehicle_are_spawned_changed_and_steered_across_a_restart),
        cmocka_unit_test(bad_requests_name_the_field_and_change_nothing),
        cmocka_unit_test(rays_find_bodies_the_ground_and_new_voxels),
        cmocka_unit_test(control_routes_answer_when_done),
        cmocka_unit_test(a_minted_token_is_a_connect_token),
        cmocka_unit_test(a_client_is_listed_and_can_be_kicked),
        cmocka_unit_test(a_ray_finds_a_target_where_a_client_saw_it),
        cmocka_unit_test(ctl_prints_tables_or_the_answer_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
