// The inside of a world. Only the sources in this folder and in save/ include it.
#pragma once

#include "common/dynamics/scene.h"
#include "server/sim/entity_ids.h"
#include "server/sim/event_ids.h"
#include "server/sim/message_allowance.h"
#include "server/sim/movers.h"
#include "server/sim/pose_history.h"
#include "server/sim/world_edit.h"

// What an entity has besides its body.
typedef struct {
    char *name; // NULL when empty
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
    entity_ids ids;       // outside the hash, which covers each id once it is given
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
    chunk_grid *chunks;
    window_shape *window;

    event_array events;
    u32_array free_slots;
    u32_array removed_slots; // not free again until the commands that removed them are done
};

// world.c
void world_update_hash(world *sim);
// Of the settings that bodies at rest depend on.
uint64_t laws_digest(const world_settings *settings);

// entities.c
// False when the table of kinds is full.
bool kind_intern(world *sim, const char *name, uint16_t *kind);
// Around a run of commands, to hold back the ids that they want from whatever else spawns meanwhile.
void entities_reserve_ids(world *sim, const command *commands, size_t count);
void entities_spend_ids(world *sim, const command *commands, size_t count);
// For an id that has been given, and that no resident has. False when the world is full.
bool entity_add(world *sim, far_id id, const entity_def *def);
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
// Just after it: puts the characters' contact events among those that it made, which begin at `first_event`.
void movers_report(world *sim, size_t first_event);

// command_apply.c
void apply_commands(world *sim, const command *commands, size_t count);
