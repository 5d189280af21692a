// The settings that affect a world's results. Every trace begins with them.
#pragma once

#include "common/space/window.h"
#include "common/terrain/material.h"
#include "common/terrain/terrain_def.h"
#include "server/sim/dice.h"
#include "server/sim/entity.h"
#include "server/sim/game_def.h"

enum {
    TICK_RATE_MIN = 1,
    TICK_RATE_MAX = 1000
};

enum {
    REWIND_KINDS_MAX = 16,
    REWIND_MAX_MS = 2000
};

enum {
    MESSAGE_BACKLOG_MAX_BYTES = 2 << 20, // of a game's messages, for one client or for everyone
    MESSAGE_OVERHEAD_BYTES = 5,          // that each counts for besides its own
};

// Whose past poses lag compensation keeps.
typedef struct {
    uint32_t kind_count;
    char kinds[REWIND_KINDS_MAX][ENTITY_KIND_BYTES];
    uint32_t max_rewind_ms;
    bool avatars; // whatever a session controls, of any kind
} rewind_settings;

static inline bool rewind_is_on(const rewind_settings *settings) {
    return (settings->kind_count || settings->avatars) && settings->max_rewind_ms;
}

bool rewind_lists_kind(const rewind_settings *settings, const char *kind);

typedef struct {
    uint64_t seed; // public: clients make the terrain from it
    secret_seed secret;
    uint32_t tick_rate;
    far_vec3 gravity;
    bool sleep;
    int64_t origin[3]; // whole metres; positions in these settings already include it
    terrain_def ground;
    material_table materials;
    entity_def player; // what each joining client gets
    float player_spread;
    window_def window;
    rewind_settings lag_compensation;
    game_def game;
    uint32_t message_bytes_per_second; // that the game may send a client
} world_settings;

// Those of the world file `{}`. Free settings with world_settings_free, wherever they came from.
world_settings world_settings_default(void);
world_settings world_settings_copy(const world_settings *settings);
void world_settings_free(world_settings *settings);
bool world_settings_check(const world_settings *settings, failure *why);
bool world_settings_equal(const world_settings *a, const world_settings *b);
// Gives `wanted` the secret that was drawn for the stored world, unless it fixes one of its own.
void world_settings_keep_secret(world_settings *wanted, const world_settings *stored);
// The part of a client's budget that a game's messages can count on, whatever else it is sent.
uint32_t message_rate_within(uint32_t client_bytes_per_second);
// Refuses a change that would move the terrain under a stored world.
bool world_settings_check_upgrade(const world_settings *stored, const world_settings *wanted, failure *why);

void write_world_settings(byte_writer *writer, const world_settings *settings);
// Leaves nothing to free when it fails.
bool read_world_settings(byte_reader *reader, world_settings *settings, failure *why);
