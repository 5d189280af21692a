// Keeps changes from making a tick late. A change is applied whole, so while ticks run it must be small;
// and those that wait for the disk together are applied together, so only so much may wait at once.
#pragma once

#include "server/host/host.h"

enum {
    RUNNING_MAX_SPAWNS = 2048,
    // Chunks that one box of voxels may touch. It is compared with the ground, which costs what that does.
    RUNNING_MAX_CHUNKS_OF_FLAT = 128,
    RUNNING_MAX_CHUNKS_OF_HILLS = 36,
    RUNNING_MAX_CHUNKS_OF_VOXELS = 18,
};

// Zero is empty. Only the thread that ticks uses it.
typedef struct {
    uint64_t issued, admitted; // places in line
    uint64_t work_under_way;
} change_line;

typedef struct {
    uint64_t place; // from 1; 0 when it is not waiting
    uint64_t work;
} change_turn;

// Refuses a change that is too large to apply between two ticks.
bool pacing_check_size(const world *sim, const command_list *commands, failure *why);

change_turn pacing_join(change_line *line, const world *sim, const command_list *commands);
bool pacing_is_next(const change_line *line, const change_turn *turn);
// For one that is next. Call pacing_end when the change has been answered.
void pacing_begin(change_line *line, change_turn *turn);
void pacing_end(change_line *line, const change_turn *turn);
