// Keeps a server safe from its game: one that would fail again after recovery comes up paused, a client
// that made it fail is kept out for a while, and one that hangs is ended, so that it can be started again.
#pragma once

#include "server/journal/recovery.h"
#include "server/modules/game_audit.h"
#include "server/serve/tick_thread.h"

#include <uv.h>

// Set the first member, and zero the rest.
typedef struct {
    uint32_t hang_seconds;

    failure fault;      // why the server must come up paused
    uint64_t culprit;   // the client whose commands made the last tick fail
    uint32_t barred_ms; // 0 when there is none
    uint64_t first_tick;
    game_audit *audit;
    tick_thread *ticker;
    uv_timer_t timer;
    uint32_t stuck_seconds;
} game_watch;

// These do nothing for a world without a game.

replay_hooks game_watch_hooks(game_watch *watch);
// Tries the next tick of a recovered world, and sets `fault`. Call it before the journal's threads start.
void game_watch_examine(game_watch *watch, world *sim, const recovery_report *report);
void game_watch_start(game_watch *watch, world *sim, uv_loop_t *loop, tick_thread *ticker);
// The loop must run once more.
void game_watch_stop(game_watch *watch);
