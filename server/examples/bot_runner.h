// Runs a game's bots: the command line, connect tokens, a frame loop and a table of scores.
// A game gives only the function that plays. Everything here is on the public client library.
#pragma once

#include <farfield/client.h>
#include <farfield/rules.h>

typedef struct {
    far_client *client;
    uint64_t id;
    double seconds;  // since the start
    double deadline; // the game's to use
} bot;

typedef struct {
    const char *id;
    const far_rules *rules; // or NULL
    // Fills in `input`, which starts empty, on every frame that the bot has an avatar.
    void (*play)(bot *self, const far_pose *avatar, far_input *input);
    const char *const *scores; // players' FAR_UINT32 fields to print at the end, then NULL
} bot_game;

// Returns the exit status: 1 when a bot never connected, and 2 for bad usage.
int bots_main(const bot_game *game, int argument_count, char **arguments);

static inline far_owner bot_player(const bot *self) {
    return (far_owner){FAR_SCOPE_PLAYER, self->id};
}

static inline uint32_t bot_count_of(const bot *self, far_owner owner, const char *field) {
    uint32_t value = 0;
    far_client_get_field(self->client, owner, field, FAR_UINT32, &value, sizeof value);
    return value;
}
