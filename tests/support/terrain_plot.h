// Small terrains for tests, each with a plain record of its edits to check answers against.
#pragma once

#include "common/base/random.h"
#include "common/terrain/heightmap.h"
#include "common/terrain/terrain_collide.h"

enum {
    PLOT_MAP_SIDE = 65,
    PLOT_WATER = 9, // a material that is not solid
};

typedef enum {
    PLOT_EMPTY,
    PLOT_FLAT,       // level with the voxels' corners
    PLOT_FLAT_ASKEW, // between them
    PLOT_HILLS,
    PLOT_VOXEL,
    PLOT_ROUGH_MAP, // random heights, 0.75 m apart
    PLOT_WIDE_MAP,  // terraces, 5 m apart
    PLOT_KINDS,
} plot_kind;

typedef struct {
    int64_t origin[3];
    terrain *ground, *unedited;
    terrain_view *view, *unedited_view;
    heightmap *map;
    uint8_t *samples;
    ARRAY(voxel_fill) fills; // from the origin
} plot;

// `origin` may be NULL.
plot plot_of(plot_kind kind, const int64_t origin[3]);
plot plot_of_def(const terrain_def *def, const int64_t origin[3]);
// Centred on the origin. `sample` counts 1/256 m up from `height`.
plot plot_of_map(double spacing, float height, uint16_t (*sample)(int column, int row),
                 const int64_t origin[3]);
void plot_free(plot *place);

// All of these count from the origin.
void plot_fill(plot *place, metre_box box, uint16_t id);
// Boxes of stone, dirt, air and water within 8 m of the origin.
void plot_scatter(plot *place, uint64_t seed, int count);
far_position plot_point(const plot *place, far_vec3 at);
// From the list of fills and the unedited ground alone.
bool plot_is_solid(const plot *place, far_vec3 at);

// A sphere, capsule or box up to about `size` metres from its centre, in any orientation.
placed_shape plot_random_shape(rng *random, float size);
placed_shape plot_upright(shape form);
