// Puts a benchmark scene into a Farfield world, and reads it back. The scene's origin is the world's.
#pragma once

#include "server/sim/world.h"
#include "tests/support/scenes.h"

// Free them with world_settings_free. `origin_metres` may be NULL.
world_settings scene_settings(const bench_scene *chosen, const int64_t origin_metres[3]);

// `ids` gets an item for each body.
void scene_spawn(world *sim, const scene_body_array *bodies, far_id *ids);
void scene_read_motions(const world *sim, const far_id *ids, size_t count, scene_motion *motions);

// Spawns weightless spheres 2 km under the origin, and steps until everything in the world sleeps.
// False when that takes over ten seconds of the world's time.
bool scene_add_sleepers(world *sim, uint32_t count);
