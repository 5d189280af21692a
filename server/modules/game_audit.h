// Names the state that a game keeps where no save holds it: a variable of its module that changes, and a
// write to a member that is not listed. It only looks, so the game plays the same with it and without.
#pragma once

#include "server/modules/struct_gaps.h"
#include "server/sim/game.h"

typedef struct game_audit game_audit;

// Called once for each variable and member, on the thread that steps the world.
typedef void audit_listener(void *context, const char *finding);

// NULL when the world has no game. The world must outlive it.
game_audit *game_audit_start(world *sim, audit_listener *found, void *context);
// Takes a last look. Call it while nothing steps the world. `audit` may be NULL.
void game_audit_stop(game_audit *audit);

typedef struct {
    struct_gap gap;
    bool written;
    uint8_t value[16];    // that was written, when the gap is in doubt
    const char *callback; // that wrote it
} audited_gap;

const audited_gap *game_audit_gaps(const game_audit *audit, size_t *count);
void audit_describe_write(const audited_gap *watched, char *text, size_t capacity);
