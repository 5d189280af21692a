// Where the rest of the simulation meets a game. Call these only when `sim->game` is not NULL.
#pragma once

#include "server/sim/world.h"

typedef struct game_state game_state;

// Also for a world that has no module, but holds what one left.
game_state *game_create(world *sim);
void game_destroy(game_state *game);
uint64_t game_digest(const game_state *game);

// The parts of a step, in order. A world_apply has no tick.
void game_begin(game_state *game, const command *commands, size_t count, bool stepping);
void game_before_command(game_state *game, const command *order, size_t index);
// Only when the command applied.
void game_after_command(game_state *game, const command *order, size_t index);
void game_tick(game_state *game);
void game_finish(game_state *game);

// The entity has been removed, or is of another kind now.
void game_forget_entity(game_state *game, far_id id, bool removed);

// A game's part of a capture: the items of its sections, one after another.
typedef struct {
    uint32_t tag;
    size_t end;
} captured_item;

typedef struct {
    byte_writer bytes;
    ARRAY(captured_item) items;
} game_capture;

// Appends to an empty capture.
void game_capture_take(game_capture *capture, const game_state *game);
// Each reads one item of its section.
bool game_read_header(game_state *game, byte_reader *reader);
bool game_read_fields(game_state *game, byte_reader *reader);
bool game_read_timer(game_state *game, byte_reader *reader);
bool game_read_mark(game_state *game, byte_reader *reader);
// After the last section.
void game_restored(game_state *game);
