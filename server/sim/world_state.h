// The inside of a world. Only the sources in this folder and in save/ include it.
#pragma once

#include "common/dynamics/scene.h"
#include "server/sim/event_ids.h"
#include "server/sim/message_allowance.h"
#include "server/sim/movers.h"
#include "server/sim/pose_history.h"
#include "server/sim/world_edit.h"

// What an entity has besides its body.
typedef struct {
    char *name;          // NULL when empty
    uint32_t generation; // of the slot's entity, or of the next one that it will hold
    uint16_t kind;
    uint8_t teleports;
} entity_record;

typedef struct {
    char name[ENTITY_KIND_BYTES];
    uint64_t digest;
} entity_kind;

typedef struct {
    world_session shown;
    player_input input;
    bool has_input;           // on this tick
    uint64_t view_time;       // see pose_history_view_time
    uint32_t message_backlog; // see message_allowance.h
} session;

typedef ARRAY(entity_record) record_array;
typedef ARRAY(entity_kind) kind_array;
typedef ARRAY(session) session_array;

struct world {
    world_settings settings;
    world_options options;

    // State.
    uint64_t tick;
    terrain *ground;
    scene *physics;
    record_array records; // by slot
    kind_array kinds;
    mover_table movers;
    session_array sessions; // in order of client id
    pose_history history;
    uint32_t broadcast_backlog;
    game_state *game;    // NULL unless the world has a module, or had one
    event_ids numbering; // outside the hash and the save; a trace's header holds it

    // Follows from the state.
    size_t entity_count;
    uint64_t sessions_digest, hash;
    u64_array session_ids; // in the same order, and so close together that a search stays in the cache
    u64_array taken_slots; // a bit each; the lowest free slot is always the next
    uint32_t free_search_start;
    chunk_grid *chunks;
    window_shape *window;

    event_array events;
    u32_array removed_slots; // not free again until the commands that removed them are done
};

static inline far_id id_of(uint32_t slot, uint32_t generation) {
    return (far_id)generation << ENTITY_SLOT_BITS | slot;
}

// world.c
void world_update_hash(world *sim);
// Of the settings that bodies at rest depend on.
uint64_t laws_digest(const world_settings *settings);

// entities.c
// False when the table of kinds is full.
bool kind_intern(world *sim, const char *name, uint16_t *kind);
// Makes the slot exist, free and with nothing in it yet.
void slots_extend(world *sim, uint32_t slot);
void slot_set_taken(world *sim, uint32_t slot, bool taken);
bool id_is_available(const world *sim, far_id id);
bool entity_apply_change(world *sim, far_id id, const entity_change *change);
entity_def entity_def_in(const body_store *bodies, const entity_record *record, const entity_kind *kinds,
                         uint32_t slot);

// sessions.c
session *session_find(const world *sim, uint64_t client_id);
bool session_join(world *sim, const command *cmd);
bool session_take_input(world *sim, const command *cmd);
void session_insert(world *sim, const world_session *shown);
// Acts on this tick's inputs when `act` is set, and forgets them either way.
void sessions_use_inputs(world *sim, bool act);

// movers.c
// A session's input, for the next movers_step alone.
void entity_give_input(world *sim, far_id id, const player_input *input);
// Just before scene_step.
void movers_step(world *sim);

// commands.c
void apply_commands(world *sim, const command *commands, size_t count);
