// Reads heights, planes, materials and voxels around an anchor.
#include "common/terrain/locale.h"

#include "common/terrain/game_ground.h"

// The most samples that are worth reading one by one for a bound.
enum {
    CEILING_MAX_SAMPLES = 36
};

locale locale_at(terrain_view *view, const int64_t anchor[3]) {
    const terrain *ground = view->ground;
    locale here = {view,
                   ground,
                   {anchor[0], anchor[1], anchor[2]},
                   (double)metres_from_origin(ground, anchor[1], 1),
                   .spacing = 1};
    for (int side = 0; side < 2; side++) {
        int axis = 2 * side;
        if (ground->def.type != TERRAIN_HEIGHTMAP) {
            here.first_sample[side] = (int64_t)wrapped_from_origin(ground, anchor[axis], axis);
            continue;
        }
        int64_t spacing = ground->spacing_lattice;
        int64_t steps = (metres_from_origin(ground, anchor[axis], axis) - ground->def.map.corner[side]) *
                        (1 << LATTICE_BITS);
        // Most spacings are powers of two, and a division would be the slowest step here.
        here.first_sample[side] = spacing & (spacing - 1) ? steps / spacing - (steps % spacing < 0)
                                                          : steps >> __builtin_ctzll((uint64_t)spacing);
        here.grid_start[side] = (double)(here.first_sample[side] * spacing - steps) * (double)LATTICE_METRES;
        here.spacing = (double)spacing * (double)LATTICE_METRES;
    }
    return here;
}

locale locale_of(terrain_view *view, const far_position *at, dvec3 *point) {
    int64_t anchor[3];
    double within[3];
    FOR_AXES (axis) {
        anchor[axis] = position_metre(at, axis);
        within[axis] = (double)at->local[axis] - (int32_t)at->local[axis];
    }
    *point = (dvec3){within[0], within[1], within[2]};
    return locale_at(view, anchor);
}

metre_box locale_box(const locale *here, const voxel_range *range) {
    metre_box box;
    FOR_AXES (axis) {
        box.min[axis] = here->anchor[axis] + range->min[axis];
        box.max[axis] = here->anchor[axis] + range->max[axis];
    }
    return box;
}

cell_range grid_cells_under(const locale *here, const aabb *area) {
    cell_range cells;
    for (int side = 0; side < 2; side++) {
        double high = dvec3_axis(area->high, 2 * side);
        int32_t last = grid_cell(here, side, high);
        cells.first[side] = grid_cell(here, side, dvec3_axis(area->low, 2 * side));
        cells.last[side] = last - (last > cells.first[side] && grid_line(here, side, last) == high);
    }
    return cells;
}

static ground_plane plane_through(const locale *here, int32_t i, int32_t j, double height, double rise_x,
                                  double rise_z) {
    double slope_x = here->spacing == 1 ? rise_x : rise_x / here->spacing;
    double slope_z = here->spacing == 1 ? rise_z : rise_z / here->spacing;
    return (ground_plane){height - slope_x * grid_line(here, 0, i) - slope_z * grid_line(here, 1, j), slope_x,
                          slope_z};
}

void grid_cell_planes(const locale *here, int32_t i, int32_t j, const double heights[4],
                      ground_plane planes[2]) {
    planes[0] = plane_through(here, i, j, heights[0], heights[2] - heights[0], heights[3] - heights[2]);
    planes[1] = plane_through(here, i, j, heights[0], heights[3] - heights[1], heights[1] - heights[0]);
}

ground_plane ground_plane_at(const locale *here, double x, double z) {
    int32_t i = grid_cell(here, 0, x);
    int32_t j = grid_cell(here, 1, z);
    ground_plane planes[2];
    double heights[4];
    grid_cell_heights(here, i, j, heights);
    grid_cell_planes(here, i, j, heights, planes);
    return planes[x - grid_line(here, 0, i) < z - grid_line(here, 1, j)];
}

uint16_t ground_material_at(const locale *here, double x, double z) {
    const terrain_def *def = &here->ground->def;
    if (def->type != TERRAIN_HEIGHTMAP || !def->map.samples->materials) {
        return def->material;
    }
    const heightmap *map = def->map.samples;
    uint16_t painted =
        map->materials[heightmap_index(map, here->first_sample[0] + grid_cell(here, 0, x + here->spacing / 2),
                                       here->first_sample[1] + grid_cell(here, 1, z + here->spacing / 2))];
    return material_is_solid(here->ground, painted) ? painted : def->material;
}

static bool is_in_one_triangle(const locale *here, const aabb *area, const cell_range *cells) {
    double diagonal = grid_line(here, 0, cells->first[0]) - grid_line(here, 1, cells->first[1]);
    return cells->first[0] == cells->last[0] && cells->first[1] == cells->last[1] &&
           (area->low.x - area->high.z > diagonal || area->high.x - area->low.z < diagonal);
}

ground_patch ground_patch_under(const locale *here, const aabb *area) {
    if (here->ground->def.type == TERRAIN_FLAT) {
        double height = here->ground->level - here->altitude;
        return (ground_patch){height, height, true, {height, 0, 0}};
    }
    cell_range cells = grid_cells_under(here, area);
    double first = grid_height(here, cells.first[0], cells.first[1]);
    double rise_x = grid_height(here, cells.first[0] + 1, cells.first[1]) - first;
    double rise_z = grid_height(here, cells.first[0], cells.first[1] + 1) - first;
    ground_patch patch = {first, first, true};
    for (int32_t i = cells.first[0]; i <= cells.last[0] + 1; i++) {
        for (int32_t j = cells.first[1]; j <= cells.last[1] + 1; j++) {
            double height = grid_height(here, i, j);
            patch.low = double_min(patch.low, height);
            patch.high = double_max(patch.high, height);
            patch.planar &= height == first + rise_x * (i - cells.first[0]) + rise_z * (j - cells.first[1]);
        }
    }
    if (patch.planar) {
        patch.plane = plane_through(here, cells.first[0], cells.first[1], first, rise_x, rise_z);
    } else if (is_in_one_triangle(here, area, &cells)) {
        patch.planar = true;
        patch.plane =
            ground_plane_at(here, (area->low.x + area->high.x) / 2, (area->low.z + area->high.z) / 2);
    }
    return patch;
}

static double generated_ceiling(const locale *here, const cell_range *cells) {
    uint64_t middle[2];
    int32_t reach = 0;
    for (int side = 0; side < 2; side++) {
        int32_t half = (cells->last[side] - cells->first[side] + 2) / 2;
        middle[side] = (uint64_t)here->first_sample[side] + (uint64_t)(cells->first[side] + half);
        reach += half;
    }
    const terrain *ground = here->ground;
    const double rounding = 0.01;
    double relief = generator_relief(&ground->source, middle[0], middle[1]) * ground->unit;
    return double_min(ground->level + relief + reach * ground->steepest + rounding, ground->highest) -
           here->altitude;
}

double ground_ceiling(const locale *here, const aabb *area) {
    const terrain *ground = here->ground;
    if (ground->def.type == TERRAIN_FLAT || ground->by_game) {
        return ground->highest - here->altitude;
    }
    cell_range cells = grid_cells_under(here, area);
    if (ground->def.type != TERRAIN_HEIGHTMAP) {
        return generated_ceiling(here, &cells);
    }
    int64_t first[2];
    int64_t last[2];
    for (int side = 0; side < 2; side++) {
        first[side] = here->first_sample[side] + cells.first[side];
        last[side] = here->first_sample[side] + cells.last[side] + 1;
    }
    if ((last[0] - first[0] + 1) * (last[1] - first[1] + 1) <= CEILING_MAX_SAMPLES) {
        return ground_patch_under(here, area).high;
    }
    return ground->level - here->altitude +
           heightmap_range(ground->def.map.samples, first, last).high * ground->unit;
}

static bool has_edits(const locale *here, const aabb *area) {
    if (here->ground->edits.slabs.count == 0) {
        return false;
    }
    voxel_range range = voxels_of_aabb(area);
    metre_box box = locale_box(here, &range);
    return edit_store_touches(&here->ground->edits, &box);
}

bool locale_has_voxels(const locale *here, const aabb *area) {
    return here->ground->def.type == TERRAIN_VOXEL || has_edits(here, area);
}

bool locale_may_touch(const locale *here, const aabb *area) {
    const terrain *ground = here->ground;
    return ((ground->firm || ground->def.type == TERRAIN_VOXEL) &&
            area->low.y <= ground->highest - here->altitude && area->low.y <= ground_ceiling(here, area)) ||
           has_edits(here, area);
}

voxel_state locale_voxel_state(const locale *here, const int32_t cell[3]) {
    const terrain *ground = here->ground;
    int64_t metres[3] = {here->anchor[0] + cell[0], here->anchor[1] + cell[1], here->anchor[2] + cell[2]};
    voxel value;
    if (edit_store_voxel(&ground->edits, metres, &value)) {
        return material_is_solid(ground, value.material) ? VOXEL_SOLID : VOXEL_EMPTY;
    }
    if (ground->def.type == TERRAIN_VOXEL) {
        return cached_voxels(here->view, metres, 1).solid & 1 ? VOXEL_SOLID : VOXEL_EMPTY;
    }
    return ground->firm ? VOXEL_SMOOTH : VOXEL_EMPTY;
}

bool locale_is_solid(const locale *here, dvec3 point) {
    voxel_state state = locale_voxel_state(
        here, (int32_t[3]){double_floor(point.x), double_floor(point.y), double_floor(point.z)});
    if (state != VOXEL_SMOOTH) {
        return state == VOXEL_SOLID;
    }
    ground_plane plane = ground_plane_at(here, point.x, point.z);
    return point.y < plane_height(&plane, point.x, point.z);
}

uint16_t locale_material(const locale *here, dvec3 point) {
    const terrain *ground = here->ground;
    int64_t metres[3];
    FOR_AXES (axis) {
        metres[axis] = here->anchor[axis] + double_floor(dvec3_axis(point, axis));
    }
    voxel value;
    if (edit_store_voxel(&ground->edits, metres, &value)) {
        return value.material;
    }
    if (ground->by_game) {
        return game_ground_material(here->view, metres, 0);
    }
    if (ground->def.type == TERRAIN_VOXEL) {
        voxel_column column = cached_voxels(here->view, metres, 1);
        return column_material(&column, 0);
    }
    return ground->smooth ? ground_material_at(here, point.x, point.z) : MATERIAL_AIR;
}
