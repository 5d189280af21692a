// Weighs changes, and lets them through in order. Work is counted in spawns.
#include "server/admin/pacing.h"

#include <inttypes.h>

enum {
    WORK_OF_ANY_CHANGE = 16,
    WORK_OF_A_GAME_COMMAND = 128, // a guess, since only the game knows
};

static uint64_t chunk_limit(const world *sim) {
    switch (world_get_settings(sim)->ground.type) {
    case TERRAIN_NONE:
    case TERRAIN_FLAT:
        return RUNNING_MAX_CHUNKS_OF_FLAT;
    case TERRAIN_HILLS:
    case TERRAIN_HEIGHTMAP:
        return RUNNING_MAX_CHUNKS_OF_HILLS;
    default:
        return RUNNING_MAX_CHUNKS_OF_VOXELS;
    }
}

static uint64_t chunks_touched(const metre_box *box) {
    uint64_t chunks = 1;
    FOR_AXES (axis) {
        chunks *= (uint64_t)((box->max[axis] >> CHUNK_METRE_BITS) - (box->min[axis] >> CHUNK_METRE_BITS)) + 1;
    }
    return chunks;
}

// The commands of one request are all of one type.
bool pacing_check_size(const world *sim, const command_list *commands, failure *why) {
    const command *first = commands->items;
    if (first->type == COMMAND_SPAWN && commands->count > RUNNING_MAX_SPAWNS) {
        return refuse(why, FAILURE_TOO_LARGE, NULL,
                      "%zu entities at once would make a tick late; spawn at most %d a request, or pause the "
                      "world first",
                      commands->count, RUNNING_MAX_SPAWNS);
    }
    if (first->type == COMMAND_FILL_VOXELS && chunks_touched(&first->fill.box) > chunk_limit(sim)) {
        return refuse(why, FAILURE_TOO_LARGE, "max",
                      "a box in %" PRIu64 " chunks would make a tick late; fill at most %" PRIu64
                      " a request, or pause the world first",
                      chunks_touched(&first->fill.box), chunk_limit(sim));
    }
    return true;
}

static uint64_t work_of(const world *sim, const command_list *commands) {
    switch (commands->items->type) {
    case COMMAND_FILL_VOXELS:
        return chunks_touched(&commands->items->fill.box) * RUNNING_MAX_SPAWNS / chunk_limit(sim);
    case COMMAND_GAME:
        return WORK_OF_A_GAME_COMMAND;
    default:
        return commands->count;
    }
}

change_turn pacing_join(change_line *line, const world *sim, const command_list *commands) {
    return (change_turn){++line->issued, WORK_OF_ANY_CHANGE + work_of(sim, commands)};
}

bool pacing_is_next(const change_line *line, const change_turn *turn) {
    return turn->place == line->admitted + 1 &&
           (line->work_under_way == 0 || line->work_under_way + turn->work <= RUNNING_MAX_SPAWNS);
}

void pacing_begin(change_line *line, change_turn *turn) {
    line->admitted++;
    line->work_under_way += turn->work;
    turn->place = 0;
}

void pacing_end(change_line *line, const change_turn *turn) {
    line->work_under_way -= turn->work;
}
