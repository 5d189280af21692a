// The entities that inputs move: characters, vehicles, and plain bodies while they are steered.
#pragma once

#include "server/sim/character_contacts.h"

// All that a save holds of one.
typedef struct {
    far_id id; // first, so that a list is searched by it
    entity_steering steering;
    touched_ids touching;
    mover_def def;
    mover_state state;
} saved_mover;

typedef ARRAY(saved_mover) saved_mover_array;
typedef struct mover_record mover_record;

// Zero is empty.
typedef struct {
    ARRAY(mover_record *) by_slot; // NULL for other entities
    u32_array order;               // the slots that have one, in order of id; made again when `stale`
    bool stale;
    uint64_t digest;
    mover_hook hook;
    event_array touch_events; // of this tick, until the scene has made its own
    keyed_array touch_order;
    // These say when characters that stand idle must look around again. They never affect a result.
    bool bodies_edited;
    uint64_t terrain_digest;
} mover_table;

// Call after the body is added to the scene or changed in it. `parts` are CHANGE_ bits.
void movers_define(world *sim, far_id id, const entity_def *def, uint32_t parts);
void movers_remove(world *sim, far_id id);
// Call straight after scene_step.
void movers_take_loads(world *sim);
// False when the entity is not a character.
bool movers_push_character(world *sim, far_id id, far_vec3 impulse);

// False unless the entity is a character that touches nothing yet.
bool movers_restore_touches(world *sim, far_id id, const touched_ids *touching);

// `saved` is the copy that movers_section made, in order of id. MOVER_NONE's when the entity has none.
mover_def saved_mover_def(const saved_mover_array *saved, far_id id);
