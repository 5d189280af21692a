// Where the rest of the simulation meets a game. Call these only when `sim->game` is not NULL.
#pragma once

#include "server/sim/world.h"

typedef struct game_state game_state;

// Also for a world that has no module, but holds what one left.
game_state *game_create(world *sim);
void game_destroy(game_state *game);
uint64_t game_digest(const game_state *game);

// The parts of a step, in order. A world_apply has no tick.
void game_begin(game_state *game, size_t count, bool stepping);
void game_before_command(game_state *game, const command *cmd);
// Only when the command applied.
void game_after_command(game_state *game, const command *cmd, size_t index);
void game_tick(game_state *game);
void game_finish(game_state *game);

// The entity has been removed, or is of another kind now.
void game_forget_entity(game_state *game, far_id id, bool removed);

// A game's part of a world_capture.
typedef struct game_capture game_capture;

// Reuses or frees `old`, which may be NULL. Gives NULL for no game.
game_capture *game_capture_take(game_capture *old, const game_state *game);
void game_capture_destroy(game_capture *capture);
// `next_item` says where to write one more item of a section.
void game_capture_write(game_capture *capture, byte_writer *(*next_item)(void *context, uint32_t tag),
                        void *context);
// Each reads one item of its section.
bool game_read_header(game_state *game, byte_reader *reader);
bool game_read_fields(game_state *game, byte_reader *reader);
bool game_read_timer(game_state *game, byte_reader *reader);
bool game_read_mark(game_state *game, byte_reader *reader);
// After the last section.
void game_restored(game_state *game);
