// The real world, gateway and client library, playing over a fake network.
#pragma once

#include "farfield/client.h"
#include "server/gateway/gateway.h"
#include "tests/support/fake_network.h"

#define FAKE_STEP_NS (4 * NS_PER_MS)

typedef struct fake_game fake_game;

typedef struct {
    fake_game *game;
    fake_port port;
    far_client *client;
    uint64_t client_id;
    int64_t clock_error_ppm;
    uint64_t clock_lost_ns;
    bool frozen; // it neither reads nor updates

    size_t events[32]; // counted by type
    far_reason reason; // of the last disconnection
    char text[256];
} fake_player;

struct fake_game {
    fake_network network;
    fake_port port;
    world *sim;
    gateway *gate;
    gateway_options options;
    ARRAY(spent_token) spent;
    ARRAY(fake_player *) players;

    int32_t token_timeout_s; // of those minted from now on; 0 is the default
    bool paused;
    uint64_t tick_due_ns;
    command_list commands;                  // of the last tick
    size_t applied[COMMAND_TYPE_COUNT + 1]; // counted by type
    uint16_t buttons_seen;
};

// Zeros in `options` get usable values. Either argument may be NULL.
fake_game *fake_game_create(const world_settings *settings, const gateway_options *options, uint64_t seed);
void fake_game_destroy(fake_game *game);
// A new gateway on the same world, told of the tokens that the old one spent.
void fake_game_restart(fake_game *game);
void fake_game_apply(fake_game *game, command *cmd);
void fake_game_mint(const fake_game *game, uint64_t client_id, uint8_t token[FAR_TOKEN_BYTES]);

// It starts connecting, from an address of its own. `config` may be NULL; its callbacks get the player.
fake_player *fake_game_join(fake_game *game, uint64_t client_id, const far_client_config *config);
// Connects with a fresh token. Fits far_client_config's request_token.
void fake_player_connect(void *player, far_client *client);

void fake_game_run(fake_game *game, uint64_t span_ms);
// Fails when `condition` does not hold within that much of the network's time.
#define FAKE_RUN_UNTIL(game, condition, limit_ms)                                                            \
    for (uint64_t waited_ms_ = 0; !(condition); waited_ms_ += FAKE_STEP_NS / NS_PER_MS) {                    \
        if (waited_ms_ >= (limit_ms)) {                                                                      \
            fail_msg("%s does not hold after %d ms", #condition, (int)(limit_ms));                           \
        }                                                                                                    \
        fake_game_run((game), FAKE_STEP_NS / NS_PER_MS);                                                     \
    }
