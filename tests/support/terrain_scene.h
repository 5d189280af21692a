// Small terrains for tests, each with a plain record of its edits to check answers against.
#pragma once

#include "common/base/random.h"
#include "common/terrain/heightmap.h"
#include "common/terrain/terrain_collide.h"

enum {
    SCENE_MAP_SIDE = 65,
    SCENE_WATER = 9, // a material that is not solid
};

typedef enum {
    SCENE_EMPTY,
    SCENE_FLAT,       // level with the voxels' corners
    SCENE_FLAT_ASKEW, // between them
    SCENE_HILLS,
    SCENE_VOXEL,
    SCENE_ROUGH_MAP, // random heights, 0.75 m apart
    SCENE_WIDE_MAP,  // terraces, 5 m apart
    SCENE_KINDS,
} scene_kind;

typedef struct {
    int64_t origin[3];
    terrain *ground, *unedited;
    terrain_view *view, *unedited_view;
    heightmap *map;
    uint8_t *samples;
    ARRAY(voxel_fill) fills; // from the origin
} scene;

// `origin` may be NULL.
scene scene_of(scene_kind kind, const int64_t origin[3]);
scene scene_of_def(const terrain_def *def, const int64_t origin[3]);
// Centred on the origin. `sample` counts 1/256 m up from `height`.
scene scene_of_map(double spacing, float height, uint16_t (*sample)(int column, int row),
                   const int64_t origin[3]);
void scene_free(scene *place);

// All of these count from the origin.
void scene_fill(scene *place, metre_box box, uint16_t id);
// Boxes of stone, dirt, air and water within 8 m of the origin.
void scene_scatter(scene *place, uint64_t seed, int count);
far_position scene_point(const scene *place, far_vec3 at);
// From the list of fills and the unedited ground alone.
bool scene_is_solid(const scene *place, far_vec3 at);

far_vec3 scene_random_vec3(rng *random, float reach);
// A sphere, capsule or box up to about `size` metres from its centre, in any orientation.
placed_shape scene_random_shape(rng *random, float size);
placed_shape scene_upright(shape form);
