// Drives the gateway as its header asks a host to.
#include "tests/support/fake_game.h"

#include "protocol/client/public_address.h"
#include "tests/support/test.h"

#include <stdio.h>

static void server_send(void *context, const net_address *to, const uint8_t *data, size_t size) {
    fake_game *game = context;
    fake_port_send(&game->port, to, data, size);
}

static void server_receive(void *context, const net_address *from, const uint8_t *data, size_t size) {
    fake_game *game = context;
    gateway_receive(game->gate, from, data, size, fake_network_time(&game->network));
}

static void keep_spent_token(void *context, const spent_token *token) {
    fake_game *game = context;
    ARRAY_PUSH(game->spent, *token);
}

static uint32_t or_else(uint32_t value, uint32_t fallback) {
    return value ? value : fallback;
}

fake_game *fake_game_create(const world_settings *settings, const gateway_options *options, uint64_t seed) {
    fake_game *game = memory_zeroed(1, sizeof *game);
    game->network.link.random.state = seed;
    game->network.now_ns = 1000 * NS_PER_SECOND;
    game->tick_due_ns = game->network.now_ns;
    fake_network_attach(&game->network, &game->port, server_receive, game);
    world_settings weightless = world_settings_default();
    weightless.gravity = vec3(0, 0, 0);
    game->sim = world_create(settings ? settings : &weightless, NULL);
    world_settings_free(&weightless);

    gateway_options *chosen = &game->options;
    *chosen = options ? *options : (gateway_options){0};
    memset(chosen->private_key, 0x5a, sizeof chosen->private_key);
    chosen->public_addresses = &game->port.address;
    chosen->public_address_count = 1;
    chosen->max_clients = or_else(chosen->max_clients, 16);
    chosen->snapshot_rate = or_else(chosen->snapshot_rate, 20);
    chosen->client_bytes_per_second = or_else(chosen->client_bytes_per_second, 64000);
    chosen->send = server_send;
    chosen->token_spent = keep_spent_token;
    chosen->context = game;
    fake_game_restart(game);
    return game;
}

void fake_game_restart(fake_game *game) {
    gateway_destroy(game->gate);
    game->gate = gateway_create(&game->options, game->sim, fake_network_time(&game->network));
    for (size_t i = 0; i < game->spent.count; i++) {
        gateway_add_spent_token(game->gate, &game->spent.items[i]);
    }
}

void fake_game_destroy(fake_game *game) {
    for (size_t i = 0; i < game->players.count; i++) {
        far_client_destroy(game->players.items[i]->client);
        memory_free(game->players.items[i]);
    }
    gateway_destroy(game->gate);
    world_destroy(game->sim);
    fake_network_free(&game->network);
    ARRAY_FREE(game->players);
    ARRAY_FREE(game->spent);
    command_list_free(&game->commands);
    memory_free(game);
}

void fake_game_apply(fake_game *game, command *cmd) {
    world_assign_ids(game->sim, cmd, 1);
    world_apply(game->sim, cmd, 1);
    gateway_observe(game->gate);
}

void fake_game_mint(const fake_game *game, uint64_t client_id, uint8_t token[FAR_TOKEN_BYTES]) {
    token_request request = {client_id, &game->port.address, 1, fake_network_time(&game->network).unix_s,
                             .timeout_s = game->token_timeout_s};
    assert_true(token_mint(&request, game->options.private_key, token, NULL));
}

static uint64_t player_now_ns(const fake_player *player) {
    uint64_t now_ns = player->game->network.now_ns;
    return now_ns - player->clock_lost_ns + (uint64_t)((int64_t)now_ns * player->clock_error_ppm / 1000000);
}

static void player_send(void *context, const far_address *to, const uint8_t *data, size_t size) {
    fake_player *player = context;
    net_address address = address_from_public(to);
    fake_port_send(&player->port, &address, data, size);
}

static void player_receive(void *context, const net_address *from, const uint8_t *data, size_t size) {
    fake_player *player = context;
    far_address address = address_to_public(from);
    if (!player->frozen) {
        far_client_receive(player->client, &address, data, size, player_now_ns(player));
    }
}

static void count_event(void *context, far_client *client, const far_event *event) {
    (void)client;
    fake_player *player = context;
    if (event->type < COUNT_OF(player->events)) {
        player->events[event->type]++;
    }
    if (event->type == FAR_EVENT_DISCONNECTED) {
        player->reason = event->reason;
        (void)snprintf(player->text, sizeof player->text, "%s", event->text);
    }
}

void fake_player_connect(void *player, far_client *client) {
    const fake_player *self = player;
    uint8_t token[FAR_TOKEN_BYTES];
    fake_game_mint(self->game, self->client_id, token);
    assert_true(far_client_connect(client, token, sizeof token));
}

fake_player *fake_game_join(fake_game *game, uint64_t client_id, const far_client_config *config) {
    fake_player *player = memory_zeroed(1, sizeof *player);
    player->game = game;
    player->client_id = client_id;
    fake_network_attach(&game->network, &player->port, player_receive, player);
    far_client_config chosen = config ? *config : (far_client_config){0};
    chosen.size = sizeof chosen;
    chosen.context = player;
    chosen.send = player_send;
    chosen.on_event = chosen.on_event ? chosen.on_event : count_event;
    player->client = far_client_create(&chosen);
    assert_non_null(player->client);
    ARRAY_PUSH(game->players, player);
    fake_player_connect(player, player->client);
    return player;
}

static void run_tick(fake_game *game, net_time due) {
    command_list_clear(&game->commands);
    gateway_commands(game->gate, due, &game->commands);
    world_assign_ids(game->sim, game->commands.items, game->commands.count);
    for (size_t i = 0; i < game->commands.count; i++) {
        const command *cmd = &game->commands.items[i];
        assert_true(command_check(cmd, NULL));
        game->applied[cmd->type]++;
        if (cmd->type == COMMAND_INPUT) {
            game->buttons_seen |= cmd->input.buttons;
        }
    }
    world_step(game->sim, game->commands.items, game->commands.count);
    gateway_observe(game->gate);
}

void fake_game_run(fake_game *game, uint64_t span_ms) {
    for (uint64_t run_ns = 0; run_ns < span_ms * NS_PER_MS; run_ns += FAKE_STEP_NS) {
        fake_network_advance(&game->network, FAKE_STEP_NS);
        net_time now = fake_network_time(&game->network);
        while (game->tick_due_ns <= now.now_ns) {
            if (!game->paused) {
                run_tick(game, (net_time){game->tick_due_ns, now.unix_s});
            }
            gateway_send(game->gate, now);
            game->tick_due_ns += NS_PER_SECOND / world_get_settings(game->sim)->tick_rate;
        }
        for (size_t i = 0; i < game->players.count; i++) {
            fake_player *player = game->players.items[i];
            if (!player->frozen) {
                far_client_update(player->client, player_now_ns(player));
            }
        }
    }
}
