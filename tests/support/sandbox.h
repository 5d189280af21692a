// Small worlds for tests of the simulation. Coordinates are metres from the world's origin.
#pragma once

#include "common/math/precise.h"
#include "server/sim/world.h"

#define SANDBOX_GRAVITY 9.81
#define UNIT_BOX shape_box(vec3(0.5f, 0.5f, 0.5f))

// Zero is an empty world at 0, at 60 Hz, with the usual gravity and with sleep on.
typedef struct {
    terrain_type ground;
    bool weightless, sleepless;
    uint32_t tick_rate;
    int64_t origin[3];
    world_options options;
} sandbox_def;

world *sandbox_create(sandbox_def def);
void sandbox_run(world *sim, int ticks);

far_position sandbox_position(const world *sim, double x, double y, double z);
// The default entity, with that shape and place.
entity_def sandbox_body(const world *sim, shape form, double x, double y, double z);
// A box, a sphere or a capsule, by `index` modulo 3. Each is twice `half` high.
shape sandbox_shape(int index, float half);

// These apply one command, in no time, and fail the test if the world would refuse it.
far_id sandbox_spawn(world *sim, entity_def def);
far_id sandbox_drop(world *sim, shape form, double x, double y, double z);
far_id sandbox_fix(world *sim, shape form, double x, double y, double z);
void sandbox_remove(world *sim, far_id id);
// Takes the named parts from `from`, and ignores the rest.
void sandbox_change(world *sim, far_id id, uint32_t parts, entity_def from);
void sandbox_teleport(world *sim, far_id id, double x, double y, double z);
void sandbox_set_velocity(world *sim, far_id id, far_vec3 velocity);
void sandbox_push(world *sim, far_id id, entity_push push);
void sandbox_fill(world *sim, metre_box box, uint16_t material_id);

body_state sandbox_state(const world *sim, far_id id);
dvec3 sandbox_place(const world *sim, far_id id);
double sandbox_speed(const world *sim, far_id id);
bool sandbox_is_asleep(const world *sim, far_id id);
// Among the last step's events. `entity` 0 counts those of any.
size_t sandbox_count_events(const world *sim, event_type type, far_id entity);

// Every section with its heading, end to end. Free it with writer_free.
byte_writer sandbox_save(const world *sim);
world *sandbox_restore(const world_settings *settings, const byte_writer *save, const world_options *options);
