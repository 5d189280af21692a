// What a golden scene is, and the tools for directing one. Coordinates are metres from the world's origin.
#pragma once

#include "common/base/random.h"
#include "server/sim/world.h"

// All that a director has. `chance` starts afresh on every tick, so a scene can go on from a save.
typedef struct {
    world *sim;
    uint64_t tick;
    rng chance;
    command_list commands; // for this tick
    uint64_t trail;        // a digest of what was seen, since a world's hash leaves out events and answers
} stage;

typedef struct {
    const char *name;
    uint32_t ticks;                              // a multiple of GOLDEN_PARTS
    void (*configure)(world_settings *settings); // starts from the defaults
    void (*direct)(stage *set);                  // before every tick
} golden_scene;

void stage_note(stage *set, uint64_t value);
void stage_note_vector(stage *set, far_vec3 value);
void stage_note_position(stage *set, const far_position *at);
// The last step's hash, events and game outputs.
void stage_note_step(stage *set);

far_vec3 stage_random_vector(stage *set, float reach);
far_quat stage_random_rotation(stage *set);
// A box, a sphere or a capsule, by `index` modulo 3, about `size` from its centre to its surface.
shape stage_random_shape(stage *set, uint32_t index, float size);
// Now and then it is 0.
far_id stage_random_entity(stage *set);
// What a restless player does. Each of them keeps to one thing for a while.
player_input stage_wandering_input(const stage *set, uint64_t player);

far_position stage_place(const stage *set, far_vec3 offset);
// The same, with Y counted from the ground.
far_position stage_place_on_ground(stage *set, far_vec3 offset);
entity_def stage_body(const stage *set, shape form, body_motion motion, far_vec3 offset);
entity_def stage_mover(mover_type type, far_position at);

// Notes whether the world would take the command, and gives it anyway, so that some are skipped.
void stage_give(stage *set, const command *cmd);
void stage_spawn(stage *set, const entity_def *def);
void stage_fill(stage *set, far_position corner, int64_t across, int64_t high, uint16_t material_id);
// Steers every character and vehicle, but for those of the kind "idle".
void stage_steer_movers(stage *set);
// Clients join, play, come back and leave.
void stage_host_clients(stage *set, uint64_t count);
// Pushes, changes or replaces one entity.
void stage_meddle(stage *set);
// Asks one question of each kind near some entity.
void stage_query(stage *set);
