// The terrain as seen from one voxel, its anchor. Points are doubles, in metres from the anchor's lowest
// corner, so no result can depend on where in the world, or in a chunk, the anchor is.
//
// Smooth ground is a grid of samples, numbered from the cell that holds the anchor. The diagonal from each
// cell's lowest corner cuts it into two triangles.
#pragma once

#include "common/math/precise.h"
#include "common/terrain/ground_cache.h"

typedef struct {
    terrain_view *view;
    const terrain *ground;
    int64_t anchor[3];
    double altitude;         // of the anchor above the origin
    int64_t first_sample[2]; // what sample (0, 0) is to the generator or the heightmap
    double grid_start[2];    // its X and Z
    double spacing;
} locale;

typedef struct {
    dvec3 low, high;
} aabb;

// Inclusive, counted from the anchor.
typedef struct {
    int32_t min[3], max[3];
} voxel_range;

// Inclusive cells of the grid, along X and Z.
typedef struct {
    int32_t first[2], last[2];
} cell_range;

// y = height + slope_x · x + slope_z · z
typedef struct {
    double height, slope_x, slope_z;
} ground_plane;

typedef enum {
    VOXEL_EMPTY,
    VOXEL_SOLID,
    VOXEL_SMOOTH, // not edited, so solid wherever it is under the smooth surface
} voxel_state;

// `value` must be within ±2^31.
static inline int32_t double_floor(double value) {
    int32_t whole = (int32_t)value;
    return whole - ((double)whole > value);
}

static inline aabb aabb_around(dvec3 centre, dvec3 reach) {
    return (aabb){dvec3_sub(centre, reach), dvec3_add(centre, reach)};
}

// Around a box that moves in a straight line.
static inline aabb aabb_along(dvec3 from, dvec3 to, dvec3 reach) {
    dvec3 low = {double_min(from.x, to.x), double_min(from.y, to.y), double_min(from.z, to.z)};
    dvec3 high = {double_max(from.x, to.x), double_max(from.y, to.y), double_max(from.z, to.z)};
    return (aabb){dvec3_sub(low, reach), dvec3_add(high, reach)};
}

static inline voxel_range voxels_of_aabb(const aabb *area) {
    return (voxel_range){
        {double_floor(area->low.x), double_floor(area->low.y), double_floor(area->low.z)},
        {double_floor(area->high.x), double_floor(area->high.y), double_floor(area->high.z)}};
}

static inline double plane_height(const ground_plane *plane, double x, double z) {
    return plane->height + plane->slope_x * x + plane->slope_z * z;
}

static inline dvec3 plane_normal(const ground_plane *plane) {
    dvec3 up = {0 - plane->slope_x, 1, 0 - plane->slope_z};
    return dvec3_scale(up, 1 / dvec3_length(up));
}

locale locale_at(terrain_view *view, const int64_t anchor[3]);
// Anchored at the voxel that holds `at`. `point` is where `at` is in it.
locale locale_of(terrain_view *view, const far_position *at, dvec3 *point);
metre_box locale_box(const locale *here, const voxel_range *range);

// `side` is 0 for X and 1 for Z.
static inline double grid_line(const locale *here, int side, int32_t index) {
    return here->grid_start[side] + index * here->spacing;
}

static inline int32_t grid_cell(const locale *here, int side, double coordinate) {
    double offset = coordinate - here->grid_start[side];
    return double_floor(here->spacing == 1 ? offset : offset / here->spacing);
}

static inline int32_t grid_sample(const locale *here, int32_t i, int32_t j) {
    const terrain *ground = here->ground;
    if (ground->def.type == TERRAIN_HILLS) {
        return cached_relief(here->view, (uint64_t)here->first_sample[0] + (uint64_t)i,
                             (uint64_t)here->first_sample[1] + (uint64_t)j);
    }
    if (ground->def.type == TERRAIN_HEIGHTMAP) {
        return heightmap_sample(ground->def.map.samples, here->first_sample[0] + i,
                                here->first_sample[1] + j);
    }
    return 0;
}

static inline double grid_height(const locale *here, int32_t i, int32_t j) {
    return here->ground->level - here->altitude + grid_sample(here, i, j) * here->ground->unit;
}

// The cells that have some area under the region.
cell_range grid_cells_under(const locale *here, const aabb *area);
// Heights at (i, j), (i, j + 1), (i + 1, j) and (i + 1, j + 1).
static inline void grid_cell_heights(const locale *here, int32_t i, int32_t j, double heights[4]) {
    for (int k = 0; k < 4; k++) {
        heights[k] = grid_height(here, i + k / 2, j + k % 2);
    }
}

// A cell's two triangles: the one on the side of higher X, and the one on the side of higher Z.
void grid_cell_planes(const locale *here, int32_t i, int32_t j, const double heights[4],
                      ground_plane planes[2]);
ground_plane ground_plane_at(const locale *here, double x, double z);
uint16_t ground_material_at(const locale *here, double x, double z);

typedef struct {
    double low, high; // of the samples
    bool planar;      // the surface over the region lies in `plane`
    ground_plane plane;
} ground_patch;

// Reads every sample of the cells under the region.
ground_patch ground_patch_under(const locale *here, const aabb *area);
// A height that the unedited ground under the region, smooth or voxel, does not pass. It costs the same
// for any region.
double ground_ceiling(const locale *here, const aabb *area);

// False when the smooth surface alone decides what is solid in the region.
bool locale_has_voxels(const locale *here, const aabb *area);
// False only when nothing solid is in the region.
bool locale_may_touch(const locale *here, const aabb *area);

voxel_state locale_voxel_state(const locale *here, const int32_t cell[3]);
// A point on the smooth surface is not solid; one on a voxel's lowest sides is part of that voxel.
bool locale_is_solid(const locale *here, dvec3 point);
// Of the voxel that holds the point, or where that is not edited, of the smooth ground above or below it.
uint16_t locale_material(const locale *here, dvec3 point);
