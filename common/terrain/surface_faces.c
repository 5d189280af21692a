// The faces of smooth ground, and of the walls where edited voxels cut it.
#include "common/collide/geometry.h"
#include "common/terrain/faces.h"

// Triangles up to this many metres across keep their precision as floats, and need not be cut.
#define UNCUT_SPACING_METRES 8.0
#define SHORTEST_EDGE_METRES 2e-5f
#define THINNEST_METRES 2e-6f

typedef struct {
    uint32_t count;
    dvec3 corners[POLYGON_MAX_CORNERS];
} precise_polygon;

static void set_axis(dvec3 *point, int axis, double value) {
    *(axis == 0 ? &point->x : axis == 1 ? &point->y : &point->z) = value;
}

// Keeps the side of the plane `axis` = `level` that `sign` points to. New corners lie exactly on it.
static inline void cut(precise_polygon *outline, int axis, double level, int sign) {
    bool all_kept = true;
    for (uint32_t i = 0; i < outline->count; i++) {
        all_kept &= sign * (dvec3_axis(outline->corners[i], axis) - level) >= 0;
    }
    if (all_kept) {
        return;
    }
    precise_polygon kept;
    kept.count = 0;
    for (uint32_t i = 0; i < outline->count && kept.count + 2 <= POLYGON_MAX_CORNERS; i++) {
        dvec3 from = outline->corners[i];
        dvec3 to = outline->corners[i + 1 == outline->count ? 0 : i + 1];
        double from_depth = sign * (dvec3_axis(from, axis) - level);
        double to_depth = sign * (dvec3_axis(to, axis) - level);
        if (from_depth >= 0) {
            kept.corners[kept.count++] = from;
        }
        if ((from_depth < 0 && to_depth > 0) || (from_depth > 0 && to_depth < 0)) {
            dvec3 crossing =
                dvec3_add_scaled(from, dvec3_sub(to, from), from_depth / (from_depth - to_depth));
            set_axis(&crossing, axis, level);
            kept.corners[kept.count++] = crossing;
        }
    }
    outline->count = kept.count < 3 ? 0 : kept.count;
    memcpy(outline->corners, kept.corners, outline->count * sizeof *kept.corners);
}

static void cut_between(precise_polygon *outline, int axis, double low, double high) {
    cut(outline, axis, low, 1);
    cut(outline, axis, high, -1);
}

static aabb bounds_of(const precise_polygon *outline) {
    aabb bounds = {outline->corners[0], outline->corners[0]};
    for (uint32_t i = 1; i < outline->count; i++) {
        dvec3 at = outline->corners[i];
        bounds.low = aabb_along(bounds.low, at, (dvec3){0}).low;
        bounds.high = aabb_along(bounds.high, at, (dvec3){0}).high;
    }
    return bounds;
}

static bool far_enough(far_vec3 a, far_vec3 b) {
    far_vec3 edge = vec3_sub(a, b);
    return vec3_dot(edge, edge) > SHORTEST_EDGE_METRES * SHORTEST_EDGE_METRES;
}

static bool plane_in_reach(const face_probe *probe, far_vec3 normal, float height) {
    return height - shape_extent(&probe->body, normal) + float_min(vec3_dot(normal, probe->path), 0) <=
           probe_reach(probe);
}

// Adds a convex polygon as a fan. Nothing is known of what lies past its outline.
static void add_fan(const face_search *search, const far_vec3 *corners, uint32_t count, far_vec3 normal,
                    float height) {
    face_array *faces = &search->here->view->batch.faces;
    for (uint32_t i = 2; i < count; i++) {
        far_vec3 base = vec3_sub(corners[i], corners[0]);
        float area = vec3_dot(normal, vec3_cross(vec3_sub(corners[i - 1], corners[0]), base));
        if (area > 0 && area * area > THINNEST_METRES * THINNEST_METRES * vec3_dot(base, base)) {
            *ARRAY_ADD(*faces) = (face){.corners = {{corners[0], i == 2 ? FALL_SHARP : 0},
                                                    {corners[i - 1], FALL_SHARP},
                                                    {corners[i], i + 1 == count ? FALL_SHARP : 0}},
                                        .normal = normal,
                                        .height = height};
        }
    }
}

// Passes on a polygon of either winding, unless it has no area.
static void offer_face(const face_search *search, const precise_polygon *outline, dvec3 normal) {
    if (outline->count == 0) {
        return;
    }
    float height = (float)dvec3_dot(normal, dvec3_sub(search->centre, outline->corners[0]));
    if (!plane_in_reach(&search->probe, dvec3_rounded(normal), height)) {
        return;
    }
    double area = 0;
    for (uint32_t i = 2; i < outline->count; i++) {
        area += dvec3_dot(normal, dvec3_cross(dvec3_sub(outline->corners[i - 1], outline->corners[0]),
                                              dvec3_sub(outline->corners[i], outline->corners[0])));
    }
    far_vec3 corners[POLYGON_MAX_CORNERS];
    uint32_t count = 0;
    for (uint32_t i = 0; i < outline->count; i++) {
        far_vec3 corner =
            dvec3_rounded(dvec3_sub(outline->corners[area < 0 ? outline->count - 1 - i : i], search->centre));
        if (count == 0 || (far_enough(corner, corners[count - 1]) && far_enough(corner, corners[0]))) {
            corners[count++] = corner;
        }
    }
    add_fan(search, corners, count, dvec3_rounded(normal), height);
}

typedef struct surface_walk surface_walk;

// Goes through the smooth surface over a region, in as few polygons as is cheap to find.
struct surface_walk {
    const face_search *search;
    aabb area;
    bool exact; // cuts the polygons to the area's sides
    void (*take)(const surface_walk *walk, precise_polygon *outline, const ground_plane *plane);
    const voxel_wall *wall;
    bool above;
};

static void take_whole(const surface_walk *walk, precise_polygon *outline, const ground_plane *plane) {
    offer_face(walk->search, outline, plane_normal(plane));
}

static void take_triangle(const surface_walk *walk, dvec3 a, dvec3 b, dvec3 c, const ground_plane *plane) {
    precise_polygon outline;
    outline.count = 3;
    outline.corners[0] = a;
    outline.corners[1] = b;
    outline.corners[2] = c;
    if (walk->exact) {
        cut_between(&outline, 0, walk->area.low.x, walk->area.high.x);
        cut_between(&outline, 2, walk->area.low.z, walk->area.high.z);
    }
    if (outline.count) {
        walk->take(walk, &outline, plane);
    }
}

// `halves` has a bit for each of the cell's triangles that is wanted.
static void walk_cell(const surface_walk *walk, int32_t i, int32_t j, unsigned halves) {
    const locale *here = walk->search->here;
    double heights[4];
    grid_cell_heights(here, i, j, heights);
    dvec3 corners[4];
    bool all_below = true;
    bool all_above = true;
    for (int k = 0; k < 4; k++) {
        corners[k] = (dvec3){grid_line(here, 0, i + k / 2), heights[k], grid_line(here, 1, j + k % 2)};
        all_below &= corners[k].y < walk->area.low.y;
        all_above &= corners[k].y > walk->area.high.y;
    }
    if (walk->wall || !(all_below || all_above)) {
        ground_plane planes[2];
        grid_cell_planes(here, i, j, heights, planes);
        if (halves & 1) {
            take_triangle(walk, corners[0], corners[3], corners[2], &planes[0]);
        }
        if (halves & 2) {
            take_triangle(walk, corners[0], corners[1], corners[3], &planes[1]);
        }
    }
}

static void walk_surface(const surface_walk *walk, const ground_patch *patch) {
    if (patch->planar) {
        precise_polygon outline;
        outline.count = 4;
        for (int k = 0; k < 4; k++) {
            double x = k < 2 ? walk->area.low.x : walk->area.high.x;
            double z = k == 0 || k == 3 ? walk->area.low.z : walk->area.high.z;
            outline.corners[k] = (dvec3){x, plane_height(&patch->plane, x, z), z};
        }
        walk->take(walk, &outline, &patch->plane);
        return;
    }
    cell_range cells = grid_cells_under(walk->search->here, &walk->area);
    for (int32_t i = cells.first[0]; i <= cells.last[0]; i++) {
        for (int32_t j = cells.first[1]; j <= cells.last[1]; j++) {
            walk_cell(walk, i, j, 3);
        }
    }
}

// `outline` lies within one column of voxels, and `range` holds every voxel that it touches.
static void offer_column_parts(const face_search *search, const precise_polygon *outline, dvec3 normal,
                               const voxel_range *range) {
    int32_t cell[3] = {range->min[0], range->min[1], range->min[2]};
    aabb bounds = bounds_of(outline);
    if (bounds.low.y == bounds.high.y && range->max[1] > range->min[1]) {
        // It lies between two voxels. When both are edited, the voxels' own faces take its place.
        voxel_state under = locale_voxel_state(search->here, cell);
        cell[1]++;
        voxel_state over = locale_voxel_state(search->here, cell);
        if (under != VOXEL_EMPTY && over != VOXEL_SOLID && (under == VOXEL_SMOOTH || over == VOXEL_SMOOTH)) {
            offer_face(search, outline, normal);
        }
        return;
    }
    for (; cell[1] <= range->max[1]; cell[1]++) {
        if (locale_voxel_state(search->here, cell) == VOXEL_SMOOTH) {
            precise_polygon part = *outline;
            cut_between(&part, 1, cell[1], cell[1] + 1);
            offer_face(search, &part, normal);
        }
    }
}

// Halves the polygon until each part is clear of edits or lies in one column.
// NOLINTNEXTLINE(misc-no-recursion): each level halves a side of a bounded region
static void offer_unedited_parts(const face_search *search, const precise_polygon *outline, dvec3 normal) {
    if (outline->count == 0) {
        return;
    }
    aabb bounds = bounds_of(outline);
    voxel_range range = voxels_of_aabb(&bounds);
    range.min[1] -= range.min[1] == bounds.low.y;
    range.max[0] -= range.max[0] == bounds.high.x && range.max[0] > range.min[0];
    range.max[2] -= range.max[2] == bounds.high.z && range.max[2] > range.min[2];
    metre_box box = locale_box(search->here, &range);
    int axis = range.max[0] - range.min[0] >= range.max[2] - range.min[2] ? 0 : 2;
    if (!edit_store_touches(&search->here->ground->edits, &box)) {
        offer_face(search, outline, normal);
    } else if (range.min[axis] == range.max[axis]) {
        offer_column_parts(search, outline, normal, &range);
    } else {
        int32_t middle = range.min[axis] + (range.max[axis] - range.min[axis] + 1) / 2;
        for (int sign = -1; sign <= 1; sign += 2) {
            precise_polygon half = *outline;
            cut(&half, axis, middle, sign);
            offer_unedited_parts(search, &half, normal);
        }
    }
}

static void take_unedited(const surface_walk *walk, precise_polygon *outline, const ground_plane *plane) {
    cut_between(outline, 1, walk->area.low.y, walk->area.high.y);
    offer_unedited_parts(walk->search, outline, plane_normal(plane));
}

// One row of samples, less `datum`.
static void read_row(const locale *here, int32_t i, int32_t j, int32_t datum, uint32_t count, float *levels) {
    const heightmap *map = here->ground->def.map.samples;
    int64_t column = (int64_t)((uint64_t)here->first_sample[0] + (uint64_t)i);
    if (here->ground->def.type == TERRAIN_HEIGHTMAP && !map->big_endian && column >= 0 &&
        column + count <= map->columns) {
        const uint8_t *bytes = map->heights + 2 * heightmap_index(map, column, here->first_sample[1] + j);
        for (size_t k = 0; k < count; k++) {
            levels[k] = (float)((bytes[2 * k + 1] << 8 | bytes[2 * k]) - datum);
        }
        return;
    }
    for (uint32_t k = 0; k < count; k++) {
        levels[k] = (float)(grid_sample(here, i + (int32_t)k, j) - datum);
    }
}

static bool is_planar(const height_grid *grid) {
    const float *levels = grid->levels;
    float rise_x = levels[1] - levels[0];
    float rise_z = levels[grid->width] - levels[0];
    for (size_t j = grid->rows; j-- > 0;) {
        for (size_t i = grid->width; i-- > 0;) {
            if (levels[j * grid->width + i] != levels[0] + rise_x * (float)i + rise_z * (float)j) {
                return false;
            }
        }
    }
    return true;
}

ground_patch read_surface(const face_search *search) {
    const locale *here = search->here;
    const terrain *ground = here->ground;
    if (ground->def.type == TERRAIN_FLAT || here->spacing > UNCUT_SPACING_METRES) {
        return ground_patch_under(here, &search->area);
    }
    cell_range cells = grid_cells_under(here, &search->area);
    uint32_t width = (uint32_t)(cells.last[0] - cells.first[0]) + 2;
    uint32_t rows = (uint32_t)(cells.last[1] - cells.first[1]) + 2;
    if (width == 2 && rows == 2) {
        ground_patch patch = ground_patch_under(here, &search->area);
        if (patch.planar) {
            return patch;
        }
    }
    terrain_view *view = here->view;
    ARRAY_RESERVE(view->levels, (size_t)width * (rows + 2) + GRID_PADDING);
    float *levels = view->levels.items + width;
    memset(view->levels.items, 0, width * sizeof *levels);
    memset(levels + (size_t)width * rows, 0, (width + GRID_PADDING) * sizeof *levels);
    // Levels count from the ground under the shape, so that floats are finest there.
    int32_t datum =
        grid_sample(here, cells.first[0] + (int32_t)width / 2, cells.first[1] + (int32_t)rows / 2);
    double base = ground->level - here->altitude + datum * ground->unit;
    float low = 0;
    float high = 0;
    for (uint32_t j = 0; j < rows; j++) {
        read_row(here, cells.first[0], cells.first[1] + (int32_t)j, datum, width, levels + (size_t)j * width);
    }
    for (size_t k = 0; k < (size_t)width * rows; k++) {
        low = float_min(low, levels[k]);
        high = float_max(high, levels[k]);
    }
    dvec3 first = {grid_line(here, 0, cells.first[0]), base, grid_line(here, 1, cells.first[1])};
    view->grid = (height_grid){.levels = levels,
                               .width = width,
                               .rows = rows,
                               .first = dvec3_rounded(dvec3_sub(first, search->centre)),
                               .spacing = (float)here->spacing,
                               .unit = (float)ground->unit};
    if (is_planar(&view->grid)) {
        return ground_patch_under(here, &search->area);
    }
    return (ground_patch){.low = base + (double)low * ground->unit,
                          .high = base + (double)high * ground->unit};
}

// Replaces the grid's triangles from `first` on that an edit touches with what the edits leave of them.
static void cut_edited_triangles(const face_search *search, size_t first) {
    const locale *here = search->here;
    face_array *faces = &here->view->batch.faces;
    const surface_walk walk = {search, search->area, false, take_unedited};
    const dvec3 padding = {0.001, 0.001, 0.001};
    // The last face, whole or cut, takes the place of each that goes.
    for (size_t index = faces->count; index-- > first;) {
        const face_corner *corners = faces->items[index].corners;
        far_vec3 low = vec3_min(vec3_min(corners[0].at, corners[1].at), corners[2].at);
        far_vec3 high = vec3_max(vec3_max(corners[0].at, corners[1].at), corners[2].at);
        aabb bounds = aabb_along(dvec3_add(search->centre, dvec3_of(low)),
                                 dvec3_add(search->centre, dvec3_of(high)), padding);
        if (locale_has_voxels(here, &bounds)) {
            unsigned half = corners[1].at.x > corners[0].at.x ? 1 : 2;
            faces->items[index] = faces->items[--faces->count];
            walk_cell(&walk, grid_cell(here, 0, (bounds.low.x + bounds.high.x) / 2),
                      grid_cell(here, 1, (bounds.low.z + bounds.high.z) / 2), half);
        }
    }
}

void add_surface_faces(const face_search *search, const ground_patch *patch, bool edited) {
    if (patch->high < search->area.low.y || patch->low > search->area.high.y) {
        return;
    }
    terrain_view *view = search->here->view;
    bool wide = search->here->spacing > UNCUT_SPACING_METRES;
    if (wide || patch->planar) {
        walk_surface(&(surface_walk){search, search->area, wide, edited ? take_unedited : take_whole}, patch);
        return;
    }
    size_t first = view->batch.faces.count;
    FACE_KERNEL(add_grid_faces, view->batch.lanes)(&view->grid, &search->probe, &view->batch.faces);
    if (edited) {
        cut_edited_triangles(search, first);
    }
}

static dvec3 wall_normal(const voxel_wall *wall) {
    dvec3 normal = {0};
    set_axis(&normal, wall->axis, wall->sign);
    return normal;
}

void offer_wall(const face_search *search, const voxel_wall *wall) {
    int u = (wall->axis + 1) % 3;
    int v = (wall->axis + 2) % 3;
    float normal[3] = {0};
    normal[wall->axis] = (float)wall->sign;
    const int32_t *min = wall->corners.min;
    const int32_t *max = wall->corners.max;
    dvec3 centre = search->centre;
    float low[3] = {(float)(min[0] - centre.x), (float)(min[1] - centre.y), (float)(min[2] - centre.z)};
    float high[3] = {(float)(max[0] - centre.x), (float)(max[1] - centre.y), (float)(max[2] - centre.z)};
    far_vec3 corners[4] = {{low[0], low[1], low[2]}, {0}, {high[0], high[1], high[2]}};
    for (int side = 0; side < 2; side++) {
        int axis = side ? v : u;
        corners[(wall->sign > 0) == side ? 3 : 1] =
            vec3(axis == 0 ? high[0] : low[0], axis == 1 ? high[1] : low[1], axis == 2 ? high[2] : low[2]);
    }
    add_fan(search, corners, 4, vec3(normal[0], normal[1], normal[2]), -normal[wall->axis] * low[wall->axis]);
}

// A level wall shows where the surface is strictly on the far side of it.
static void take_level_part(const surface_walk *walk, precise_polygon *outline, const ground_plane *plane) {
    (void)plane;
    double level = walk->wall->corners.min[1];
    aabb bounds = bounds_of(outline);
    if (walk->above ? bounds.low.y < level : bounds.high.y > level) {
        cut(outline, 1, level, walk->above ? -1 : 1);
        for (uint32_t i = 0; i < outline->count; i++) {
            outline->corners[i].y = level;
        }
        offer_face(walk->search, outline, wall_normal(walk->wall));
    }
}

// An upright wall shows above or below the edge that a piece of the surface has in its plane.
static void take_upright_part(const surface_walk *walk, precise_polygon *outline, const ground_plane *plane) {
    (void)plane;
    const voxel_range *corners = &walk->wall->corners;
    int axis = walk->wall->axis;
    for (uint32_t i = 0; i < outline->count; i++) {
        dvec3 from = outline->corners[i];
        dvec3 to = outline->corners[(i + 1) % outline->count];
        if (dvec3_axis(from, axis) == corners->min[axis] && dvec3_axis(to, axis) == corners->min[axis]) {
            double beyond = walk->above ? double_max(double_max(from.y, to.y), corners->max[1]) + 1
                                        : double_min(double_min(from.y, to.y), corners->min[1]) - 1;
            precise_polygon part = {4, {from, to, {to.x, beyond, to.z}, {from.x, beyond, from.z}}};
            cut_between(&part, 1, corners->min[1], corners->max[1]);
            offer_face(walk->search, &part, wall_normal(walk->wall));
        }
    }
}

void offer_wall_part(const face_search *search, const voxel_wall *wall, bool above) {
    const voxel_range *corners = &wall->corners;
    aabb area = {{corners->min[0], corners->min[1], corners->min[2]},
                 {corners->max[0], corners->max[1], corners->max[2]}};
    if (wall->axis != 1) {
        // Any strip of ground along the wall has the wall's own heights on its edge.
        set_axis(&area.high, wall->axis, corners->max[wall->axis] + 0.125);
    }
    ground_patch patch = ground_patch_under(search->here, &area);
    bool level = wall->axis == 1;
    bool all_above = level ? patch.high < area.low.y : patch.high <= area.low.y;
    bool all_below = level ? patch.low > area.high.y : patch.low >= area.high.y;
    if (above ? all_above : all_below) {
        offer_wall(search, wall);
    } else if (!all_above && !all_below) {
        walk_surface(
            &(surface_walk){search, area, true, level ? take_level_part : take_upright_part, wall, above},
            &patch);
    }
}
