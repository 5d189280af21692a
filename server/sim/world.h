// A world and the one function that advances it. No I/O and no clock.
// One thread at a time may change a world. Functions that take it const may run on several at once.
#pragma once

#include "common/dynamics/compute.h"
#include "common/dynamics/event.h"
#include "common/space/chunk_grid.h"
#include "server/sim/command.h"

#include "server/sim/settings.h"

// Rises whenever the same commands would give other results.
enum {
    SIMULATION_REVISION = 2
};

typedef struct world world;

// An empty world at tick 0. Copies `settings`, which must pass their check. `options` may be NULL.
world *world_create(const world_settings *settings, const world_options *options);
void world_destroy(world *sim);
void world_set_options(world *sim, const world_options *options);
// "avx2", "sse2", "neon" or "scalar".
const char *world_kernel_name(const world *sim);

// Whether every one of the commands would apply now, judged together. `culprit` gets the index of
// the first that would not. Only the thread that steps the world may ask. They must not depend on each other
// (a spawn and a push of that entity).
bool world_check_commands(const world *sim, const command *commands, size_t count, size_t *culprit,
                          failure *why);
// The same without what depends on where bodies are (crowding, headroom), which world_apply does not enforce.
bool world_can_apply(const world *sim, const command *commands, size_t count);

// Fills in the ids that spawns and joins will get if these are the next commands applied, so that
// they can be recorded first. Ids that are already set stay.
void world_assign_ids(const world *sim, command *commands, size_t count);

// Ids come from a counter, and none is given twice. Every id so far is below this one.
far_id world_next_id(const world *sim);
// Moves the counter on. Until they are spent, a spawn or a join may still ask for the ids passed over.
void world_skip_ids(world *sim, uint64_t count);
void world_spend_skipped_ids(world *sim);

// Applies commands in order, in no time. Each must pass command_check. One that no longer makes
// sense (its entity is gone, the world is full) changes nothing and gives EVENT_COMMAND_SKIPPED.
void world_apply(world *sim, const command *commands, size_t count);

// Applies the commands, then advances one tick.
void world_step(world *sim, const command *commands, size_t count);

// What happened during the last world_apply or world_step, in a fixed order.
const world_event *world_events(const world *sim, size_t *count);

// How many ticks have run.
uint64_t world_tick(const world *sim);
// Of the state as it stands, also after world_apply. O(1).
uint64_t world_hash(const world *sim);
const world_settings *world_get_settings(const world *sim);
const terrain *world_terrain(const world *sim);
const scene *world_scene(const world *sim);

size_t world_entity_count(const world *sim);
// False when no living entity has that id.
bool world_entity_status(const world *sim, far_id id, entity_status *status);
bool world_entity_def(const world *sim, far_id id, entity_def *def);
// Valid until the world next changes. NULL when no living entity has that id.
const char *world_entity_name(const world *sim, far_id id);
const body_def *world_entity_body(const world *sim, far_id id);

// Valid until the world next changes. NULL unless that entity is a living character or vehicle.
const mover_def *world_entity_mover(const world *sim, far_id id);
const mover_state *world_entity_mover_state(const world *sim, far_id id);
void world_prefetch_mover(const world *sim, far_id id);

// A slot is a resident entity's handle: a small number, for tables kept beside the world. It is used again
// once the entity goes, differs after a restore, and must never affect a result. Slots are below the limit.
// An id that no living entity has gives slot 0, and an empty slot gives id 0.
uint32_t world_entity_slot(const world *sim, far_id id);
uint32_t world_slot_limit(const world *sim);
far_id world_entity_in_slot(const world *sim, uint32_t slot);
// Appends, in order, the `limit` lowest ids above `after`.
void world_list_entities(const world *sim, far_id after, size_t limit, u64_array *ids);

// Of the entities that can move by themselves. Any other changes only together
// with an event that names it.
size_t world_awake_count(const world *sim);

// Kinds are numbered in order of first use, and keep their numbers.
uint16_t world_kind_count(const world *sim);
const char *world_kind_name(const world *sim, uint16_t kind);
bool world_find_kind(const world *sim, const char *name, uint16_t *kind);

// Its members are entity slots.
const chunk_grid *world_chunks(const world *sim);

// A session, the entity that it controls and the entity that its window follows are three things.
// Either entity may be 0; the window then stays where it was.
typedef struct {
    uint64_t client_id;
    far_id avatar, viewpoint;
    chunk_coord window_centre;
    uint8_t user_data[SESSION_USER_DATA_BYTES];
} world_session;

// In order of client id. Valid until the world next changes.
size_t world_session_count(const world *sim);
const world_session *world_session_at(const world *sim, size_t index);
const world_session *world_find_session(const world *sim, uint64_t client_id);
const window_shape *world_window_shape(const world *sim);
