// What a game is told, and what it can do.
#include "common/base/random.h"
#include "tests/support/game_rig.h"
#include "tests/support/sandbox.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdio.h>

#define assert_ok(call) assert_int_equal(call, FAR_OK)

static const far_game scripted = {GAME_RIG_TABLE, .command = game_rig_run_script};
static world *sim;
static far_id subject, other;
static char heard[512];

#define HEAR(...) (void)snprintf(heard + strlen(heard), sizeof heard - strlen(heard), __VA_ARGS__)

static void assert_heard(const char *expected) {
    assert_string_equal(heard, expected);
    heard[0] = 0;
}

static void hear_start(const far_world *w) {
    HEAR("%s ", world_game_callback(sim));
    assert_ok(w->start_timer(w, 1, 7, 9, NULL));
}

static void hear_join(const far_world *w, uint64_t client, const far_session *session, bool resumed) {
    HEAR("%s:%d:%s ", resumed ? "resume" : "join", (int)client, (const char *)session->user_data);
    if (client == 13) {
        assert_ok(w->kick(w, client, "unlucky \xff"));
    }
}

static void hear_leave(const far_world *w, uint64_t client) {
    assert_ok(w->get_session(w, client, &(far_session){.size = sizeof(far_session)}));
    HEAR("leave:%d ", (int)client);
}

static void hear_message(const far_world *w, uint64_t client, const void *message, size_t bytes) {
    HEAR("message:%d:%zu ", (int)client, bytes);
    assert_ok(bytes ? w->send(w, FAR_EVERYONE, message, bytes) : w->kick(w, client, "silent"));
}

static void hear_input(const far_world *w, uint64_t client, const far_input *input) {
    HEAR("input:%d:%g@%d ", (int)client, (double)input->forward, (int)w->tick);
}

static void hear_timer(const far_world *w, uint32_t tag, uint64_t about) {
    HEAR("timer:%u:%d@%d ", tag, (int)about, (int)w->tick);
}

static void hear_tick(const far_world *w) {
    HEAR("tick@%d ", (int)w->tick);
}

static void hear_chunk(const far_world *w, const int64_t chunk[3], bool active) {
    (void)w;
    HEAR("%c%d ", active ? '+' : '-', (int)chunk[0]);
}

static const far_game listener = {GAME_RIG_TABLE,      .start = hear_start,     .join = hear_join,
                                  .leave = hear_leave, .message = hear_message, .input = hear_input,
                                  .timer = hear_timer, .tick = hear_tick,       .chunk = hear_chunk};

TEST(callbacks_come_in_their_stated_order) {
    sim = game_rig_world(&listener);
    (void)sandbox_drop(sim, UNIT_BOX, 0, 1, 0);
    assert_heard("");
    sandbox_run(sim, 1);
    assert_heard("start tick@0 ");
    const command commands[] = {{.type = COMMAND_JOIN, .client_id = 5, .data = "a", .size = 1},
                                {.type = COMMAND_JOIN, .client_id = 2, .data = "b", .size = 1},
                                {.type = COMMAND_INPUT, .client_id = 5, .input.forward = 1},
                                {.type = COMMAND_INPUT, .client_id = 5, .input.forward = -INPUT_AXIS_MAX},
                                {.type = COMMAND_INPUT, .client_id = 2}};
    world_step(sim, commands, COUNT_OF(commands));
    assert_heard("join:5:a join:2:b input:2:0@1 input:5:-1@1 timer:7:9@1 tick@1 +0 ");
    assert_null(world_game_callback(sim));
    sim = game_rig_restart(sim, &listener);
    game_rig_join(sim, 5);
    game_rig_leave(sim, 5);
    game_rig_leave(sim, 2);
    assert_heard("resume:5:ticket leave:5 leave:2 -0 ");
    world_destroy(sim);
}

TEST(a_client_that_is_turned_away_leaves_no_trace_and_a_kicked_one_leaves) {
    sim = game_rig_world(&listener);
    game_rig_join(sim, 13);
    assert_heard("start join:13:ticket ");
    assert_true(game_rig_output(sim, GAME_OUTPUT_KICK, 0)->refused);
    assert_string_equal(game_rig_output(sim, GAME_OUTPUT_KICK, 0)->data, "unlucky ?");
    assert_int_equal(world_session_count(sim) + world_entity_count(sim), 0);
    game_rig_join(sim, 1);
    world_apply(sim, &(command){.type = COMMAND_MESSAGE, .client_id = 1}, 1);
    assert_heard("join:1:ticket +0 message:1:0 leave:1 -0 ");
    assert_false(game_rig_output(sim, GAME_OUTPUT_KICK, 0)->refused);
    world_destroy(sim);
}

TEST(sessions_from_before_the_game_join_when_it_starts) {
    sim = game_rig_world(NULL);
    game_rig_join(sim, 13);
    game_rig_join(sim, 2);
    game_rig_join(sim, 5);
    sim = game_rig_restart(sim, &listener);
    game_rig_leave(sim, 5);
    assert_heard("start join:2:ticket join:5:ticket join:13:ticket leave:5 +0 ");
    assert_null(world_find_session(sim, 13));
    game_rig_join(sim, 2);
    assert_heard("resume:2:ticket ");
    world_destroy(sim);
}

TEST(the_longest_message_arrives_whole_through_stored_commands) {
    static uint8_t message[FAR_GAME_MESSAGE_MAX_BYTES];
    for (size_t i = 0; i < sizeof message; i++) {
        message[i] = (uint8_t)mix64(i);
    }
    byte_writer bytes = {0};
    byte_writer room = {0};
    command cmd = {COMMAND_MESSAGE, .client_id = 1, .data = message, .size = sizeof message};
    write_command(&bytes, &cmd);
    byte_reader reader = reader_over(bytes.data, bytes.size);
    assert_true(read_command(&reader, &cmd, &room, NULL));
    sim = game_rig_world(&listener);
    game_rig_join(sim, 1);
    world_apply(sim, &cmd, 1);
    assert_heard("start join:1:ticket +0 message:1:16384 ");
    assert_memory_equal(game_rig_output(sim, GAME_OUTPUT_MESSAGE, 0)->data, message, sizeof message);
    assert_true(game_rig_command(sim, "{}")->refused);
    writer_free(&bytes);
    writer_free(&room);
    world_destroy(sim);
}

TEST(only_chunks_that_no_other_window_holds_are_announced) {
    static const far_game game = {GAME_RIG_TABLE, .chunk = hear_chunk};
    world_settings settings = game_rig_settings(&game);
    settings.window.radius[0] = 1;
    sim = game_rig_create(&settings);
    game_rig_join(sim, 1);
    game_rig_join(sim, 2);
    assert_heard("+-1 +0 +1 ");
    sandbox_teleport(sim, world_find_session(sim, 1)->avatar, 80, 1, 16);
    assert_heard("+2 +3 ");
    sandbox_teleport(sim, world_find_session(sim, 2)->avatar, 144, 1, 16);
    assert_heard("--1 -0 +4 +5 ");

    byte_writer save = sandbox_save(sim);
    world_destroy(sim);
    settings = game_rig_settings(&game);
    sim = sandbox_restore(&settings, &save, NULL);
    sandbox_run(sim, 2);
    assert_heard("-1 -3 -5 ");
    world_settings_free(&settings);
    writer_free(&save);
    world_destroy(sim);
}

static void hear_contact(const far_world *w, const far_contact *contact) {
    HEAR("%s:%d:%d ", contact->began ? "hit" : "parted", (int)contact->entity, (int)contact->other);
    assert_true(!contact->began || (contact->impulse > 0 && contact->normal.y < -0.9f));
    assert_int_equal(w->remove(w, contact->entity), contact->began ? FAR_OK : FAR_ERROR_NO_ENTITY);
}

static void hear_sensor(const far_world *w, far_id sensor, far_id visitor, bool entered) {
    (void)w;
    HEAR("%s:%d:%d ", entered ? "in" : "out", (int)sensor, (int)visitor);
}

static void hear_crossing(const far_world *w, far_id entity, const int64_t from[3], const int64_t to[3]) {
    (void)w;
    HEAR("crossed:%d:%d>%d ", (int)entity, (int)from[1], (int)to[1]);
}

static void drop_through_a_sensor(const far_world *w) {
    far_body body = game_rig_body(w, FAR_MOVER_NONE, 5, 33, 5);
    (void)game_rig_spawn(w, &body);
    body = game_rig_body(w, FAR_MOVER_NONE, 5, 28, 5);
    body.motion = FAR_MOTION_STATIC;
    body.sensor = true;
    (void)game_rig_spawn(w, &body);
}

TEST(a_falling_ball_is_followed_to_its_removal) {
    static const far_game game = {GAME_RIG_TABLE, .start = drop_through_a_sensor, .contact = hear_contact,
                                  .sensor = hear_sensor, .crossed = hear_crossing};
    sim = game_rig_world(&game);
    sandbox_run(sim, 200);
    assert_heard("crossed:1:1>0 in:2:1 out:2:1 hit:1:0 parted:1:0 ");
    world_destroy(sim);
}

static void bounce(const far_world *w, far_id entity, const int64_t from[3], const int64_t to[3]) {
    (void)to;
    far_body body = game_rig_get(w, entity);
    memcpy(body.position.chunk, from, sizeof body.position.chunk);
    assert_ok(w->set(w, entity, &body));
}

TEST(callbacks_that_cause_each_other_for_ever_are_stopped_and_commands_keep_their_ids) {
    static const far_game game = {GAME_RIG_TABLE, .start = drop_through_a_sensor, .crossed = bounce};
    sim = game_rig_world(&game);
    entity_def def = sandbox_body(sim, UNIT_BOX, 50, 1, 0);
    command spawn = {.type = COMMAND_SPAWN, .spawn = &def};
    world_assign_ids(sim, &spawn, 1);
    world_step(sim, &spawn, 1);
    assert_near(sandbox_place(sim, spawn.entity).x, 50, 0);
    sandbox_teleport(sim, spawn.entity, 500, 1, 0);
    assert_non_null(strstr(game_rig_output(sim, GAME_OUTPUT_LOG, 0)->data, "32 rounds"));
    world_destroy(sim);
}

static void misuse_calls(const far_world *w) {
    far_body body = game_rig_body(w, FAR_MOVER_NONE, 0, 1, 0);
    far_input input = {.size = sizeof input};
    float value = 0;
    const far_vec3 zero = {0};
    const far_id stale = other;
    assert_int_equal(w->remove(w, stale), FAR_ERROR_NO_ENTITY);
    assert_int_equal(w->get(w, stale, &body), FAR_ERROR_NO_ENTITY);
    assert_int_equal(w->set(w, stale, &body), FAR_ERROR_NO_ENTITY);
    assert_int_equal(w->push(w, stale, zero, zero), FAR_ERROR_NO_ENTITY);
    assert_int_equal(w->steer(w, stale, &input), FAR_ERROR_NO_ENTITY);
    assert_int_equal(w->set_setting(w, stale, "mass", 1), FAR_ERROR_NO_ENTITY);
    assert_int_equal(w->control(w, 1, stale, 0), FAR_ERROR_NO_ENTITY);
    assert_int_equal(w->set_relevance(w, 1, stale, FAR_RELEVANT_NEVER), FAR_ERROR_NO_ENTITY);
    assert_null(w->entity_fields(w, stale, 4));
    assert_string_equal(w->error_text(w), "there is no entity 1");
    assert_int_equal(w->kick(w, 2, ""), FAR_ERROR_NO_CLIENT);
    assert_int_equal(w->send(w, 2, "", 0), FAR_ERROR_NO_CLIENT);
    assert_int_equal(w->send(w, 1, "", FAR_GAME_MESSAGE_MAX_BYTES + 1), FAR_ERROR_LIMIT);
    assert_int_equal(w->get_setting(w, subject, "mass", &value), FAR_ERROR_NOT_FOUND);
    assert_int_equal(w->start_timer(w, 0, 0, 0, NULL), FAR_ERROR_INVALID);
    assert_int_equal(w->report(w, "won", "{"), FAR_ERROR_INVALID);
    assert_int_equal(w->report(w, "a\nb", "{}"), FAR_ERROR_INVALID);
    assert_int_equal(w->spawn(w, NULL, NULL), FAR_ERROR_INVALID);
    assert_int_equal(w->get(w, subject, &(far_body){0}), FAR_ERROR_INVALID);
    assert_int_equal(w->fill_voxels(w, (int64_t[3]){1}, (int64_t[3]){0}, 1, 0), FAR_ERROR_INVALID);

    float *const numbers[] = {&body.position.local[1],
                              &body.rotation.w,
                              &body.velocity.x,
                              &body.angular_velocity.z,
                              &body.radius,
                              &body.half_height,
                              &body.half_extents.y,
                              &body.density,
                              &body.friction,
                              &body.restitution,
                              &body.gravity_scale,
                              &body.linear_damping,
                              &body.angular_damping,
                              &body.rolling_resistance};
    for (size_t i = 0; i < 2 * COUNT_OF(numbers); i++) {
        float was = *numbers[i / 2];
        *numbers[i / 2] = i % 2 ? NAN : INFINITY;
        assert_int_equal(w->spawn(w, &body, NULL), FAR_ERROR_NOT_FINITE);
        assert_int_equal(w->set(w, subject, &body), FAR_ERROR_NOT_FINITE);
        *numbers[i / 2] = was;
    }
    input.yaw = NAN;
    assert_int_equal(w->steer(w, subject, &input), FAR_ERROR_NOT_FINITE);
    assert_int_equal(w->push(w, subject, (far_vec3){NAN}, zero), FAR_ERROR_NOT_FINITE);
    assert_int_equal(w->find_room(w, &body, NAN), FAR_ERROR_NOT_FINITE);
    assert_int_equal(w->cast(w, &(far_query){sizeof(far_query), .distance = NAN}, NULL),
                     FAR_ERROR_NOT_FINITE);
    assert_int_equal(w->cast(w, &(far_query){sizeof(far_query), .distance = 1}, NULL), FAR_ERROR_INVALID);
    body.kind = "a kind whose name is too long to be kept";
    assert_int_equal(w->spawn(w, &body, NULL), FAR_ERROR_INVALID);
    assert_non_null(strstr(w->error_text(w), "kind"));
}

TEST(bad_calls_return_named_errors_and_change_nothing) {
    sim = game_rig_world(&scripted);
    other = sandbox_drop(sim, UNIT_BOX, 0, 1, 0);
    sandbox_remove(sim, other);
    subject = sandbox_drop(sim, UNIT_BOX, 0, 1, 0);
    game_rig_join(sim, 1);
    uint64_t before = world_hash(sim);
    game_rig_play(sim, misuse_calls);
    assert_int_equal(world_hash(sim), before);
    world_destroy(sim);
}

static void build_and_look(const far_world *w) {
    far_body body = game_rig_body(w, FAR_MOVER_NONE, 10, 5, 1);
    body.kind = "far";
    far_id distant = game_rig_spawn(w, &body);
    body = game_rig_body(w, FAR_MOVER_NONE, 4, 5, 1);
    far_id close = game_rig_spawn(w, &body);
    assert_ok(w->push(w, close, (far_vec3){0, 0, 2 * body.mass}, (far_vec3){0}));
    assert_near(game_rig_get(w, close).velocity.z, 2, 1e-5);

    far_ids ids;
    assert_ok(w->list_entities(w, (int64_t[3]){0}, NULL, &ids));
    assert_true(ids.count == 2 && ids.items[0] == distant && ids.items[1] == close);
    assert_ok(w->list_entities(w, NULL, "far", &ids));
    assert_true(ids.count == 1 && ids.items[0] == distant);
    assert_ok(w->list_entities(w, (int64_t[3]){1}, "far", &ids));
    assert_int_equal(ids.count, 0);

    far_query query = {sizeof query, w->maths->corner_of((int64_t[3]){0, 5, 1}), {3, 0, 0}, 20};
    far_cast_hit hit = {.size = sizeof hit};
    assert_ok(w->cast(w, &query, &hit));
    assert_true(hit.entity == close && hit.distance == 3.5f);
    assert_ok(w->nearest(w, &query, 5, &ids));
    assert_true(ids.count == 2 && ids.items[0] == close);
    query.kind = "far";
    query.shape = FAR_SHAPE_SPHERE;
    query.radius = 1;
    assert_ok(w->cast(w, &query, &hit));
    assert_near(hit.distance, 8.5, 0.01);
    query.kind = NULL;
    query.radius = 4;
    assert_ok(w->overlap(w, &query, &ids));
    assert_true(ids.count == 1 && ids.items[0] == close);

    const int64_t wall[3] = {2, 5, 1};
    uint16_t material_id = 0;
    uint16_t bits = 0;
    assert_ok(w->fill_voxels(w, wall, wall, 300, 77));
    assert_ok(w->get_voxel(w, wall, &material_id, &bits));
    assert_true(material_id == 300 && bits == 77);
    query =
        (far_query){sizeof query, w->maths->moved(query.from, (far_vec3){0, 0.25f, 0.25f}), {1, 0, 0}, 20};
    assert_ok(w->cast(w, &query, &hit));
    assert_true(hit.entity == 0 && hit.material == 300 && hit.distance == 2);
    query.distance = 1;
    assert_int_equal(w->cast(w, &query, &hit), FAR_ERROR_NOT_FOUND);

    assert_ok(w->find_room(w, &body, 3));
    assert_ok(
        w->overlap(w, &(far_query){sizeof query, body.position, .shape = body.shape, .radius = 0.49f}, &ids));
    assert_int_equal(ids.count, 0);
}

TEST(what_a_call_makes_is_found_by_the_next) {
    sim = game_rig_world(&scripted);
    game_rig_play(sim, build_and_look);
    world_destroy(sim);
}

static void make_movers(const far_world *w) {
    far_body body = game_rig_body(w, FAR_MOVER_CHARACTER, 0, 1, 0);
    subject = game_rig_spawn(w, &body);
    assert_ok(w->set_setting(w, subject, "walk_speed", 2));
    assert_ok(w->set_setting(w, subject, "collide_with_characters", 0));
    assert_int_equal(w->set_setting(w, subject, "walk_speed", -1), FAR_ERROR_INVALID);
    body = game_rig_body(w, FAR_MOVER_VEHICLE, 50, 1, 0);
    other = game_rig_spawn(w, &body);
    assert_ok(w->set_setting(w, other, "top_speed", 5));
}

static void steer_movers(const far_world *w) {
    assert_ok(w->steer(w, subject, &(far_input){sizeof(far_input), .forward = 1, .yaw = 1}));
    assert_ok(w->steer(w, other, &(far_input){sizeof(far_input), .forward = 1}));
    const far_body bodies[] = {game_rig_get(w, subject), game_rig_get(w, other)};
    assert_ok(w->set(w, subject, &bodies[0]));
    assert_ok(w->set(w, other, &bodies[1]));
    assert_true(w->tick < 100 || (bodies[0].grounded && bodies[1].grounded));
}

static void take_the_character(const far_world *w, uint64_t client, const far_session *session,
                               bool resumed) {
    (void)resumed;
    assert_ok(w->remove(w, session->avatar));
    assert_ok(w->control(w, client, subject, other));
}

TEST(a_game_steers_and_tunes_movers_over_their_players) {
    static const far_game game = {GAME_RIG_TABLE, .start = make_movers, .tick = steer_movers,
                                  .join = take_the_character};
    sim = game_rig_world(&game);
    game_rig_join(sim, 1);
    game_rig_join(sim, 2);
    assert_true(world_find_session(sim, 1)->avatar == 0 && world_find_session(sim, 2)->avatar == subject);
    assert_int_equal(world_find_session(sim, 1)->window_centre.along[0], 1);
    for (int tick = 0; tick < 180; tick++) {
        world_step(sim, &(command){.type = COMMAND_INPUT, .client_id = 2, .input.right = 9000}, 1);
        assert_int_equal(sandbox_count_events(sim, EVENT_CHANGED, 0), 0);
    }
    assert_near(sandbox_state(sim, subject).velocity.x, -2 * sin(1), 0.01);
    assert_near(sandbox_state(sim, other).velocity.z, -4.5, 0.6);
    assert_false(world_entity_mover(sim, subject)->character.collide_with_characters);
    world_destroy(sim);
}

static void mark_and_respawn(const far_world *w) {
    far_ids clients;
    far_owners chunks;
    assert_ok(w->list_clients(w, &clients));
    assert_true(clients.count == 2 && clients.items[1] == 2);
    assert_ok(w->list_active_chunks(w, &chunks));
    assert_int_equal(chunks.count, 1);
    assert_ok(w->spawn_avatar(w, 1, &subject));
    assert_ok(w->set_relevance(w, FAR_EVERYONE, subject, FAR_RELEVANT_NEVER));
    assert_ok(w->set_relevance(w, 2, subject, FAR_RELEVANT_ALWAYS));
}

TEST(relevance_marks_last_as_long_as_their_entity_and_session) {
    sim = game_rig_world(&scripted);
    game_rig_join(sim, 1);
    game_rig_join(sim, 2);
    game_rig_play(sim, mark_and_respawn);
    sim = game_rig_restart(sim, &scripted);
    assert_int_equal(world_find_session(sim, 1)->avatar, subject);
    assert_int_equal(world_relevance(sim, 1, subject), FAR_RELEVANT_NEVER);
    assert_int_equal(world_relevance(sim, 2, subject), FAR_RELEVANT_ALWAYS);
    game_rig_leave(sim, 2);
    assert_int_equal(world_relevance(sim, 2, subject), FAR_RELEVANT_NEVER);
    sandbox_remove(sim, subject);
    assert_int_equal(world_game_summary(sim).marks_digest, 0);
    world_destroy(sim);
}

static void shoot_at_the_past(const far_world *w, uint64_t client, const far_input *input) {
    (void)input;
    far_query ray = {sizeof ray, w->maths->corner_of((int64_t[3]){5, 9, 9}), {0, 0, -1}, 20};
    HEAR("%d %d", w->cast(w, &ray, NULL), w->cast_as_seen(w, client, &ray, NULL));

    far_query around = {sizeof around, w->maths->corner_of((int64_t[3]){5, 9, 0}),
                        .distance = 1, .shape = FAR_SHAPE_SPHERE,
                        .radius = 1,   .rotation = {0, 0, 0, 1}};
    far_ids found[3];
    assert_ok(w->overlap(w, &around, &found[0]));
    assert_ok(w->overlap_as_seen(w, client, &around, &found[1]));
    assert_ok(w->nearest_as_seen(w, client, &around, 5, &found[2]));
    assert_true(found[0].count == 0 && found[1].count == 1 && found[2].count == 1);
}

TEST(a_shot_finds_its_target_where_the_client_saw_it) {
    static const far_game game = {GAME_RIG_TABLE, .input = shoot_at_the_past};
    world_settings settings = game_rig_settings(&game);
    settings.lag_compensation = (rewind_settings){.kinds = {"prop"}, .kind_count = 1, .max_rewind_ms = 500};
    settings.gravity = vec3(0, 0, 0);
    sim = game_rig_create(&settings);
    game_rig_join(sim, 1);
    sandbox_set_velocity(sim, sandbox_drop(sim, UNIT_BOX, 0, 9, 0), vec3(30, 0, 0));
    sandbox_run(sim, 20);
    world_step(sim, &(command){.type = COMMAND_INPUT, .client_id = 1, .input.view_lag = 10 * 256}, 1);
    assert_heard("6 0");
    world_destroy(sim);
}

static bool read_and_answer(const far_world *w, const char *json) {
    double number = -1;
    const char *text = "";
    assert_int_equal(w->json_number(w, json, "a.3", &number), FAR_ERROR_NOT_FOUND);
    assert_int_equal(w->json_number(w, json, "a.0.x", &number), FAR_ERROR_NOT_FOUND);
    assert_int_equal(w->json_number(w, json, "name", &number), FAR_ERROR_INVALID);
    assert_int_equal(w->json_number(w, "1e999", "", &number), FAR_ERROR_NOT_FINITE);
    assert_near(number, -1, 0);
    assert_ok(w->json_number(w, json, "a.2.b", &number));
    assert_near(number, -250, 0);
    assert_ok(w->json_text(w, json, "name", &text));
    assert_string_equal(text, "\"\n\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80");
    assert_ok(w->json_text(w, json, "a.1", &text));
    assert_ok(w->answer(w, text));
    assert_ok(w->report(w, "sold", w->settings));
    for (int line = 0; line < 1000; line++) {
        w->log(w, FAR_LOG_INFO, "line %d", line);
    }
    return true;
}

TEST(an_admin_command_is_read_answered_and_reported) {
    static const far_game game = {GAME_RIG_TABLE, .command = read_and_answer};
    static const char json[] = "{\"ab\": {}, \"a\": [[], 18446744073709551615, {\"b\": -2.5e2}], "
                               "\"name\": \"\\\"\\n\\u00e9\\u20ac\\ud83d\\ude00\"}";
    sim = game_rig_world(&game);
    for (uint64_t number = 1; number <= 2; number++, sim = game_rig_restart(sim, &game)) {
        assert_string_equal(game_rig_command(sim, json)->data, "18446744073709551615");
        assert_int_equal(game_rig_output(sim, GAME_OUTPUT_REPORT, 0)->number, number);
        assert_string_equal(game_rig_output(sim, GAME_OUTPUT_LOG, 255)->data, "line 255");
        assert_null(game_rig_output(sim, GAME_OUTPUT_LOG, 257));
    }
    char cut[sizeof json] = "";
    for (size_t length = 0; length < strlen(json); cut[length] = json[length], length++) {
        assert_true(game_rig_command(sim, cut)->refused);
    }
    world_destroy(sim);
}

enum {
    TIMERS = 500
};
static uint64_t due_at[TIMERS], last_fired;

static void start_timers(const far_world *w) {
    uint64_t ids[TIMERS];
    for (uint32_t i = 0; i < TIMERS; i++) {
        due_at[i] = 1 + w->random_below(w, 40);
        assert_ok(w->start_timer(w, due_at[i], i, due_at[i], &ids[i]));
        uint32_t victim = w->random_below(w, i + 1);
        if (w->random_unit(w) < 0.4f) {
            assert_int_equal(w->cancel_timer(w, ids[victim]), due_at[victim] ? FAR_OK : FAR_ERROR_NOT_FOUND);
            due_at[victim] = 0;
        }
    }
}

static void check_timer(const far_world *w, uint32_t tag, uint64_t due) {
    assert_true(due == w->tick && due == due_at[tag] && due * TIMERS + tag > last_fired);
    last_fired = due * TIMERS + tag;
    due_at[tag] = 0;
}

TEST(timers_fire_once_on_their_tick_and_in_order) {
    static const far_game game = {GAME_RIG_TABLE, .start = start_timers, .timer = check_timer};
    sim = game_rig_world(&game);
    sandbox_run(sim, 20);
    assert_true(world_game_summary(sim).timers > 100);
    sim = game_rig_restart(sim, &game);
    sandbox_run(sim, 21);
    assert_memory_equal(due_at, (uint64_t[TIMERS]){0}, sizeof due_at);
    world_destroy(sim);
}

TEST(an_older_smaller_table_loads_and_a_newer_interface_is_refused) {
    far_game *old = memory_alloc(offsetof(far_game, join));
    far_game game = listener;
    game.size = offsetof(far_game, join);
    memcpy(old, &game, game.size);
    sim = game_rig_world(old);
    game_rig_join(sim, 1);
    sandbox_run(sim, 1);
    assert_heard("start ");
    sim = game_rig_restart(sim, &listener);
    memory_free(old);
    sandbox_run(sim, 1);
    assert_heard("timer:7:9@1 tick@1 ");
    world_destroy(sim);
    failure why;
    game.version++;
    assert_false(game_table_check(&game, &why));
    assert_int_equal(why.code, FAILURE_NEWER_FORMAT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(callbacks_come_in_their_stated_order),
        cmocka_unit_test(a_client_that_is_turned_away_leaves_no_trace_and_a_kicked_one_leaves),
        cmocka_unit_test(sessions_from_before_the_game_join_when_it_starts),
        cmocka_unit_test(the_longest_message_arrives_whole_through_stored_commands),
        cmocka_unit_test(only_chunks_that_no_other_window_holds_are_announced),
        cmocka_unit_test(a_falling_ball_is_followed_to_its_removal),
        cmocka_unit_test(callbacks_that_cause_each_other_for_ever_are_stopped_and_commands_keep_their_ids),
        cmocka_unit_test(bad_calls_return_named_errors_and_change_nothing),
        cmocka_unit_test(what_a_call_makes_is_found_by_the_next),
        cmocka_unit_test(a_game_steers_and_tunes_movers_over_their_players),
        cmocka_unit_test(relevance_marks_last_as_long_as_their_entity_and_session),
        cmocka_unit_test(a_shot_finds_its_target_where_the_client_saw_it),
        cmocka_unit_test(an_admin_command_is_read_answered_and_reported),
        cmocka_unit_test(timers_fire_once_on_their_tick_and_in_order),
        cmocka_unit_test(an_older_smaller_table_loads_and_a_newer_interface_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
