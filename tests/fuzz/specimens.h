// Small worlds that between them put every kind of thing into a save, a snapshot and an admin answer.
#pragma once

#include "server/config/world_file.h"
#include "server/sim/game.h"

enum {
    SPECIMEN_WORLDS = 6,
    SPECIMEN_WEIGHTLESS = 3,
    SPECIMEN_TICKS = 4,
    SPECIMEN_HEIGHTMAP_BYTES = 2 * 8 * 8,
};

// World files. The first two name a game, and the last a heightmap.
extern const char *const specimen_worlds[SPECIMEN_WORLDS];
// It has a field of every type, timers, marks, rules of its own, and reads the JSON that it is given.
extern const far_game specimen_game;

// Whatever file is asked for.
const uint8_t *specimen_heightmap(void);
// Attaches specimen_game and specimen_heightmap where the settings want them. The heightmap lasts until the
// next call but one.
bool specimen_attach(world_settings *settings, failure *why);
// Attached. Free it with world_file_free.
world_file specimen_file(size_t index);
// Populated.
world *specimen_world(size_t index);

// Appends commands for that tick of a specimen world. Over SPECIMEN_TICKS there is one of every type.
void specimen_commands(uint64_t tick, command_list *commands);
