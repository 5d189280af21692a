// The golden scenes, which between them use every feature of the simulation.
#pragma once

#include "tests/golden/stage.h"

extern const golden_scene pile_scene, rest_scene, void_scene;
extern const golden_scene flat_scene, hills_scene, caves_scene, heightmap_scene;
extern const golden_scene walkers_scene, drivers_scene;
extern const golden_scene game_scene, yard_scene;

// Bodies, characters, cars, edits and queries on whatever ground the world has.
void direct_landscape(stage *set);
// All that the yard starts with, that far from the origin.
void build_yard(stage *set, far_vec3 middle);
