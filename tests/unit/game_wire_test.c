// A game's messages, fields, kicks and marks between the real gateway and client library, and its reports.
#include "server/sim/game.h"
#include "tests/support/fake_game.h"
#include "tests/support/host_rig.h"
#include "tests/support/test.h"

#include <stdio.h>

enum {
    MOTES = 60,
    BANNED_CLIENT = 13,
    SPECTATOR = 14,
    CLIENTS = 3,
};

typedef struct {
    uint32_t open, private_value, secret;
    char label[12];
    uint16_t history[200];
} values;

static const far_field_def value_fields[] = {
    FAR_FIELD(values, open, FAR_UINT32, FAR_TO_EVERYONE),
    FAR_FIELD(values, private_value, FAR_UINT32, FAR_TO_OWNER),
    FAR_FIELD(values, secret, FAR_UINT32, FAR_TO_NO_ONE),
    FAR_FIELD(values, label, FAR_TEXT, FAR_TO_EVERYONE),
    FAR_FIELD(values, history, FAR_UINT16, FAR_TO_EVERYONE),
};
static const far_record_def records[] = {
    FAR_RECORD(FAR_SCOPE_WORLD, NULL, values, value_fields),
    FAR_RECORD(FAR_SCOPE_ENTITY, "mote", values, value_fields),
    FAR_RECORD(FAR_SCOPE_CHUNK, NULL, values, value_fields),
    FAR_RECORD(FAR_SCOPE_PLAYER, NULL, values, value_fields),
};

// Nothing here is replayed, so the tests steer the game through a variable.
static struct {
    void (*each_tick)(const far_world *game);
    far_id motes[MOTES];
    size_t heard, echoes, changes, sent;
} script;

static far_id spawn_mote(const far_world *game, int64_t chunk_x) {
    far_body body = {.size = sizeof body};
    assert_int_equal(game->default_body(game, FAR_MOVER_NONE, &body), FAR_OK);
    body.kind = "mote";
    body.mask = 0;
    body.position = (far_position){{chunk_x, 0, 0}, {16, 16, 16}};
    far_id id = 0;
    assert_int_equal(game->spawn(game, &body, &id), FAR_OK);
    return id;
}

static void on_start(const far_world *game) {
    for (int i = 0; i < MOTES; i++) {
        script.motes[i] = spawn_mote(game, i % 20);
    }
}

static void on_join(const far_world *game, uint64_t client, const far_session *session, bool resumed) {
    (void)session, (void)resumed;
    if (client == BANNED_CLIENT) {
        (void)game->kick(game, client, "no entry");
    } else if (client == SPECTATOR) {
        (void)game->control(game, client, 0, script.motes[19]);
    }
}

static void on_message(const far_world *game, uint64_t client, const void *message, size_t bytes) {
    script.heard++;
    if (bytes == 3 && memcmp(message, "bye", 3) == 0) {
        (void)game->kick(game, client, "as you wish");
    } else {
        assert_int_equal(game->send(game, client, message, bytes), FAR_OK);
    }
}

static void on_tick(const far_world *game) {
    if (script.each_tick) {
        script.each_tick(game);
    }
}

static const far_game table = {sizeof table,
                               FAR_GAME_VERSION,
                               "wire",
                               "1",
                               records,
                               COUNT_OF(records),
                               .start = on_start,
                               .join = on_join,
                               .message = on_message,
                               .tick = on_tick};

static fake_game *create_game(void) {
    memset(&script, 0, sizeof script);
    world_settings settings = world_settings_default();
    settings.gravity.y = 0;
    memcpy(settings.game.module, "wire.so", sizeof "wire.so");
    assert_true(world_settings_attach_game(&settings, &table, NULL));
    fake_game *game = fake_game_create(&settings, NULL, 1);
    world_settings_free(&settings);
    return game;
}

static fake_player *join(fake_game *game, uint64_t client_id, const far_client_config *config) {
    fake_player *player = fake_game_join(game, client_id, config);
    FAKE_RUN_UNTIL(game, world_find_session(game->sim, client_id), 10000);
    FAKE_RUN_UNTIL(game, far_client_get_state(player->client) == FAR_CLIENT_CONNECTED, 10000);
    return player;
}

static void spoil_link(fake_player *player) {
    player->port.up = player->port.down = (link_faults){0.1f, 0.05f, 30 * NS_PER_MS, 30 * NS_PER_MS};
}

static bool sees(const fake_player *player, far_id id) {
    return far_client_find_entity(player->client, id, &(far_entity){sizeof(far_entity)});
}

TEST(refusals_and_kicks_carry_their_reasons) {
    fake_game *game = create_game();
    fake_player *stranger =
        fake_game_join(game, 1, &(far_client_config){sizeof(far_client_config), .game_id = "chess"});
    fake_player *banned = fake_game_join(game, BANNED_CLIENT, NULL);
    fake_player *guest = join(game, 2, &(far_client_config){sizeof(far_client_config), .game_id = "wire"});
    assert_true(far_client_send(guest->client, "bye", 3));
    FAKE_RUN_UNTIL(game, stranger->reason && banned->reason && guest->reason, 5000);
    assert_int_equal(stranger->reason, FAR_REASON_OTHER_GAME);
    assert_non_null(strstr(stranger->text, "\"wire\", build \"1\""));
    assert_int_equal(banned->reason, FAR_REASON_TURNED_AWAY);
    assert_string_equal(banned->text, "no entry");
    assert_int_equal(guest->reason, FAR_REASON_KICKED);
    assert_string_equal(guest->text, "as you wish");
    assert_int_equal(world_session_count(game->sim), 0);
    assert_false(far_client_send(guest->client, "", 0));
    fake_game_destroy(game);
}

static size_t make_message(size_t number, uint8_t message[FAR_GAME_MESSAGE_MAX_BYTES]) {
    size_t size = number == 1 ? FAR_GAME_MESSAGE_MAX_BYTES : number * 4 % 252;
    for (size_t i = 0; i < size; i++) {
        message[i] = (uint8_t)(number + i * 7);
    }
    return size;
}

static void on_event(void *context, far_client *client, const far_event *event) {
    (void)context, (void)client;
    script.changes += event->type == FAR_EVENT_FIELD_CHANGED && strcmp(event->field, "label") == 0;
    if (event->type == FAR_EVENT_MESSAGE) {
        uint8_t expected[FAR_GAME_MESSAGE_MAX_BYTES];
        assert_int_equal(event->message_bytes, make_message(script.echoes++, expected));
        assert_memory_equal(event->message, expected, event->message_bytes);
    }
}

static const far_client_config LISTENING = {sizeof LISTENING, .on_event = on_event};

TEST(a_flood_of_messages_is_slowed_and_none_is_lost_on_a_bad_link) {
    enum {
        MESSAGES = 1500
    };
    fake_game *game = create_game();
    fake_player *player = join(game, 1, &LISTENING);
    spoil_link(player);
    static uint8_t message[FAR_GAME_MESSAGE_MAX_BYTES + 1];
    assert_false(far_client_send(player->client, message, sizeof message));
    for (size_t i = 0; i < MESSAGES; i++) {
        assert_true(far_client_send(player->client, message, make_message(i, message)));
    }
    fake_game_run(game, 2000);
    assert_in_range(script.heard, 1, 3 * GATEWAY_MESSAGE_UNITS_PER_SECOND);
    FAKE_RUN_UNTIL(game, script.echoes == MESSAGES, 60000);
    assert_true(gateway_get_counters(game->gate).drops[DROP_INBOX_FULL] > 0);
    fake_game_destroy(game);
}

static void flood_client(const far_world *game) {
    static const uint8_t message[FAR_GAME_MESSAGE_MAX_BYTES];
    (void)game->send(game, FAR_EVERYONE, message, sizeof message);
}

static void flood_both_ways_and_change_fields(const far_world *game) {
    static const uint8_t message[FAR_GAME_MESSAGE_MAX_BYTES];
    while (game->send(game, 1, message, sizeof message) == FAR_OK) {
        script.sent++;
    }
    while (game->send(game, FAR_EVERYONE, message, sizeof message) == FAR_OK) {
        script.sent++;
    }
    for (int i = 0; i < 10; i++) {
        values *fields = game->entity_fields(game, script.motes[i], sizeof *fields);
        for (size_t k = 0; k < COUNT_OF(fields->history); k++) {
            fields->history[k] = (uint16_t)game->random_below(game, UINT16_MAX);
        }
    }
}

TEST(a_game_that_sends_all_that_it_may_never_gets_its_client_kicked) {
    fake_game *game = create_game();
    fake_player *player = join(game, 1, NULL);
    script.each_tick = flood_both_ways_and_change_fields;
    fake_game_run(game, 150000);
    script.each_tick = NULL;
    assert_true(script.sent > 2 * 127 + 200);
    FAKE_RUN_UNTIL(game, player->events[FAR_EVENT_MESSAGE] == script.sent, 200000);
    assert_int_equal(player->reason, 0);
    fake_game_destroy(game);
}

TEST(messages_use_the_budget_that_snapshots_leave_idle_and_no_more) {
    fake_game *game = create_game();
    fake_player *player = join(game, 1, NULL);
    fake_game_run(game, 2000);
    script.each_tick = flood_client;
    gateway_counters before = gateway_get_counters(game->gate);
    fake_game_run(game, 20000);
    gateway_counters after = gateway_get_counters(game->gate);
    assert_in_range(player->events[FAR_EVENT_MESSAGE] * FAR_GAME_MESSAGE_MAX_BYTES / 20, 52000, 64000);
    assert_true(after.sent_bytes - before.sent_bytes <= UINT64_C(20) * 64000);
    assert_in_range(after.snapshots - before.snapshots, 399, 401);
    fake_game_destroy(game);
}

TEST(a_client_whose_link_stays_too_slow_for_the_messages_is_told_so) {
    fake_game *game = create_game();
    game->options.client_bytes_per_second = 4000; // and the world still reckons with the usual budget
    fake_game_restart(game);
    fake_player *player = join(game, 1, NULL);
    script.each_tick = flood_client;
    FAKE_RUN_UNTIL(game, player->reason, 200000);
    assert_non_null(strstr(player->text, "cannot keep up"));
    fake_game_destroy(game);
}

static void scribble(const far_world *game, values *fields) {
    if (!fields) {
        return;
    }
    uint32_t number = game->random_below(game, 1000);
    if (number % 8 == 0) {
        memset(fields, 0, sizeof *fields);
        return;
    }
    uint32_t *members[] = {&fields->open, &fields->private_value, &fields->secret};
    *members[number % 3] = number % 5 ? number : 0;
    fields->history[number % COUNT_OF(fields->history)] = (uint16_t)number;
}

// Far more changes than the link can carry, while owners come, go and change hands.
static void churn(const far_world *game) {
    for (int i = 0; i < 10; i++) {
        scribble(game,
                 game->entity_fields(game, script.motes[game->random_below(game, MOTES)], sizeof(values)));
    }
    scribble(game,
             game->chunk_fields(game, (const int64_t[]){game->random_below(game, 20), 0, 0}, sizeof(values)));
    scribble(game, game->player_fields(game, 1 + game->random_below(game, CLIENTS + 1), sizeof(values)));
    scribble(game, game->world_fields(game, sizeof(values)));
    far_id *mote = &script.motes[game->random_below(game, MOTES)];
    if (game->tick % 20 == 0) {
        (void)game->control(game, 1 + game->random_below(game, CLIENTS), *mote, *mote);
    } else if (game->tick % 7 == 0) {
        (void)game->remove(game, *mote);
        *mote = spawn_mote(game, game->random_below(game, 20));
    }
}

// Gives 1 when the client has anything of it.
static size_t assert_mirrored(const fake_player *player, far_owner owner, bool in_sight, bool owned) {
    size_t count = 0;
    const field_def *defs = world_field_defs(player->game->sim, &count);
    bool has_any = false;
    for (uint32_t i = 0; i < count; i++) {
        const field_def *def = &defs[i];
        uint8_t expected[sizeof(values)] = {0};
        uint8_t got[sizeof(values)];
        if (def->scope != owner.scope) {
            continue;
        }
        field_value value = world_field_value(player->game->sim, &owner, i);
        if (in_sight &&
            (def->visibility == FIELD_TO_EVERYONE || (owned && def->visibility == FIELD_TO_OWNER))) {
            field_unpack(def, value, expected);
            has_any |= value.size > 0;
        }
        assert_int_equal(far_client_get_field(player->client, owner, def->name, def->type, got, sizeof got),
                         def->visibility != FIELD_TO_NO_ONE);
        assert_memory_equal(got, expected, sizeof got);
    }
    return has_any;
}

static size_t assert_converged(const fake_player *player) {
    const world_session *session = world_find_session(player->game->sim, player->client_id);
    size_t held[FAR_SCOPE_PLAYER + 1] = {assert_mirrored(player, (far_owner){FAR_SCOPE_WORLD}, true, false)};
    for (int i = 0; i < MOTES; i++) {
        far_id id = script.motes[i];
        held[FAR_SCOPE_ENTITY] += assert_mirrored(player, (far_owner){FAR_SCOPE_ENTITY, id}, sees(player, id),
                                                  id == session->avatar);
        int64_t apart = i - session->window_centre.along[0];
        held[FAR_SCOPE_CHUNK] += assert_mirrored(player, (far_owner){FAR_SCOPE_CHUNK, .chunk = {i, 0, 0}},
                                                 apart * apart <= 16, false);
        uint64_t client = (uint64_t)i;
        held[FAR_SCOPE_PLAYER] += assert_mirrored(player, (far_owner){FAR_SCOPE_PLAYER, client},
                                                  client <= CLIENTS, client == player->client_id);
    }
    for (int scope = FAR_SCOPE_WORLD; scope <= FAR_SCOPE_PLAYER; scope++) {
        assert_int_equal(far_client_list_owners(player->client, (far_scope)scope, NULL, 0), held[scope]);
    }
    return held[FAR_SCOPE_ENTITY];
}

TEST(fields_converge_on_exactly_what_each_client_may_see) {
    fake_game *game = create_game();
    for (uint64_t client = 1; client <= CLIENTS; client++) {
        spoil_link(join(game, client, NULL));
    }
    for (int round = 0; round < 6; round++) {
        script.each_tick = churn;
        fake_game_run(game, 1500);
        script.each_tick = NULL;
        fake_game_run(game, 5000);
        for (size_t i = 0; i < CLIENTS; i++) {
            assert_in_range(assert_converged(game->players.items[i]), 1, MOTES - 1);
        }
    }
    fake_game_restart(game);
    for (size_t i = 0; i < CLIENTS; i++) {
        fake_player_connect(game->players.items[i], game->players.items[i]->client);
    }
    fake_game_run(game, 8000);
    assert_true(assert_converged(game->players.items[0]) > 0);
    fake_game_destroy(game);
}

static void name_the_world(const far_world *game) {
    memcpy(((values *)game->world_fields(game, sizeof(values)))->label, "Zürich", sizeof "Zürich");
}

TEST(a_field_is_read_by_name_and_type_and_its_change_is_told_once) {
    fake_game *game = create_game();
    fake_player *player = join(game, 1, &LISTENING);
    script.each_tick = name_the_world;
    fake_game_run(game, 1000);
    assert_int_equal(script.changes, 1);
    char text[3];
    far_owner everything = {FAR_SCOPE_WORLD};
    assert_true(far_client_get_field(player->client, everything, "label", FAR_TEXT, text, sizeof text));
    assert_string_equal(text, "Z");
    assert_false(far_client_get_field(player->client, everything, "label", FAR_BYTES, text, sizeof text));
    far_owner avatar = {FAR_SCOPE_ENTITY, far_client_avatar(player->client)};
    assert_false(far_client_get_field(player->client, avatar, "label", FAR_TEXT, text, sizeof text));
    far_field_info info = {sizeof info};
    assert_int_equal(far_client_field_count(player->client), 4 * COUNT_OF(records));
    assert_true(far_client_field_at(player->client, 1, &info));
    assert_string_equal(info.name, "private_value");
    assert_true(info.owner_only);
    fake_game_destroy(game);
}

static void set_marks(const far_world *game) {
    (void)game->set_relevance(game, FAR_EVERYONE, script.motes[10], FAR_RELEVANT_ALWAYS);
    (void)game->set_relevance(game, 1, script.motes[0], FAR_RELEVANT_NEVER);
}

static void clear_marks(const far_world *game) {
    (void)game->set_relevance(game, FAR_EVERYONE, script.motes[10], FAR_RELEVANT_IN_VIEW);
    (void)game->set_relevance(game, 1, script.motes[0], FAR_RELEVANT_IN_VIEW);
}

TEST(marks_and_viewpoints_decide_what_is_in_view) {
    fake_game *game = create_game();
    fake_player *player = join(game, 1, NULL);
    FAKE_RUN_UNTIL(game, sees(player, script.motes[0]), 1000);
    script.each_tick = set_marks;
    FAKE_RUN_UNTIL(game, !sees(player, script.motes[0]) && sees(player, script.motes[10]), 1000);
    fake_player *spectator = join(game, SPECTATOR, NULL);
    FAKE_RUN_UNTIL(game, sees(spectator, script.motes[19]) && sees(spectator, script.motes[10]), 1000);
    assert_int_equal(far_client_avatar(spectator->client), 0);
    assert_false(sees(spectator, script.motes[1]));
    script.each_tick = clear_marks;
    FAKE_RUN_UNTIL(game, sees(player, script.motes[0]) && !sees(player, script.motes[10]), 1000);
    fake_game_destroy(game);
}

static void report_each_tick(const far_world *game) {
    assert_int_equal(game->report(game, "tick", "{}"), FAR_OK);
}

TEST(reports_wait_for_the_disk_and_then_come_in_order) {
    script.each_tick = report_each_tick;
    host_rig *rig = host_rig_create_game("{\"game\": {\"module\": \"wire.so\"}}", false, &table);
    rig->disk_stalled = true;
    host_rig_run(rig, NS_PER_SECOND);
    assert_true(world_tick(rig->sim) > 50);
    assert_int_equal(rig->reports, 0);
    rig->disk_stalled = false;
    host_rig_run(rig, NS_PER_SECOND);
    assert_in_range(rig->reports, 100, host_rig_status(rig).counters.durable_tick);
    host_rig_destroy(rig);
}

// 120 KB a second, which is about twice what a client's stream carries.
static void chatter(const far_world *game) {
    static const uint8_t message[2000];
    (void)game->send(game, FAR_EVERYONE, message, sizeof message);
}

static void chatter_and_name_the_world(const far_world *game) {
    chatter(game);
    name_the_world(game);
}

TEST(edits_and_fields_overtake_a_backlog_of_messages) {
    fake_game *game = create_game();
    fake_player *player = join(game, 1, NULL);
    script.each_tick = chatter;
    fake_game_run(game, 10000);
    script.each_tick = chatter_and_name_the_world;
    fake_game_apply(game, &(command){COMMAND_FILL_VOXELS, .fill = {{{9, 9, 9}, {9, 9, 9}}, {1}}});
    FAKE_RUN_UNTIL(game, player->events[FAR_EVENT_CHUNK_CHANGED] && player->events[FAR_EVENT_FIELD_CHANGED],
                   300);
    assert_in_range(player->events[FAR_EVENT_MESSAGE], 200, 450);
    fake_game_destroy(game);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refusals_and_kicks_carry_their_reasons),
        cmocka_unit_test(a_flood_of_messages_is_slowed_and_none_is_lost_on_a_bad_link),
        cmocka_unit_test(a_game_that_sends_all_that_it_may_never_gets_its_client_kicked),
        cmocka_unit_test(messages_use_the_budget_that_snapshots_leave_idle_and_no_more),
        cmocka_unit_test(a_client_whose_link_stays_too_slow_for_the_messages_is_told_so),
        cmocka_unit_test(fields_converge_on_exactly_what_each_client_may_see),
        cmocka_unit_test(a_field_is_read_by_name_and_type_and_its_change_is_told_once),
        cmocka_unit_test(marks_and_viewpoints_decide_what_is_in_view),
        cmocka_unit_test(reports_wait_for_the_disk_and_then_come_in_order),
        cmocka_unit_test(edits_and_fields_overtake_a_backlog_of_messages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
