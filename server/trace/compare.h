// Plays two recordings side by side until they part.
#pragma once

#include "server/trace/replay.h"

typedef enum {
    PARTING_NONE,
    PARTING_SETTINGS,
    PARTING_STATE,    // they already differ at the first tick that both have
    PARTING_COMMANDS, // they were told different things
    PARTING_RESULTS,  // they were told the same, and recorded different hashes
    PARTING_LENGTH,   // they agree until one ends
} parting_cause;

typedef struct {
    uint64_t tick, hash; // as recorded
    bool reproduced;     // this build computes that hash too, so the player's world is the recorded one
    bool ended;
    // For PARTING_COMMANDS: the first that differs, unless this side has no more at that tick.
    bool has_command, between_ticks;
    command cmd;
    command_list told; // in the last round; it holds the payload of `cmd`
} parting_side;

typedef struct {
    parting_cause cause;
    uint64_t first_tick;   // where the comparison began
    uint64_t command_tick; // how many ticks had run before the differing command
    const char *setting;   // the first that differs, or NULL
    bool modules_differ;   // which is no difference by itself: each machine may have built its own
    parting_side sides[2];
} parting;

// Begins at the later of the players' ticks, and leaves both where they part, or at tick `to`.
bool compare_recordings(trace_replay *const replays[2], uint64_t to, parting *found, failure *why);
// Call it whether or not the comparison succeeded.
void parting_free(parting *found);
