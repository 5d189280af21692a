// The faces of smooth ground, and of the walls where edited voxels cut it.
#include "common/terrain/faces.h"

// Triangles up to this many metres across keep their precision as floats, and need not be cut.
#define UNCUT_SPACING_METRES 2.0
#define SHORTEST_EDGE_METRES 2e-5f

typedef struct {
    uint32_t count;
    dvec3 corners[POLYGON_MAX_CORNERS];
} precise_polygon;

static void set_axis(dvec3 *point, int axis, double value) {
    *(axis == 0 ? &point->x : axis == 1 ? &point->y : &point->z) = value;
}

// Keeps the side of the plane `axis` = `level` that `sign` points to. New corners lie exactly on it.
static void cut(precise_polygon *outline, int axis, double level, int sign) {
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

// Passes on a polygon of either winding, unless it has no area.
static void offer_face(const face_search *search, const precise_polygon *outline, dvec3 normal) {
    double area = 0;
    for (uint32_t i = 2; i < outline->count; i++) {
        area += dvec3_dot(normal, dvec3_cross(dvec3_sub(outline->corners[i - 1], outline->corners[0]),
                                              dvec3_sub(outline->corners[i], outline->corners[0])));
    }
    face found;
    found.normal = dvec3_rounded(normal);
    far_vec3 *corners = found.outline.corners;
    uint32_t count = 0;
    for (uint32_t i = 0; i < outline->count; i++) {
        far_vec3 corner =
            dvec3_rounded(dvec3_sub(outline->corners[area < 0 ? outline->count - 1 - i : i], search->centre));
        if (count == 0 || (far_enough(corner, corners[count - 1]) && far_enough(corner, corners[0]))) {
            corners[count++] = corner;
        }
    }
    found.outline.count = count;
    if (count >= 3 && double_abs(area) > 1e-10) {
        search->visit(search->context, &found);
    }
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

// The common case. A grid's own triangle is already wound the right way, and has no short edge.
static void offer_triangle(const face_search *search, dvec3 a, dvec3 b, dvec3 c, const ground_plane *plane) {
    face found;
    found.normal = dvec3_rounded(plane_normal(plane));
    found.outline.count = 3;
    found.outline.corners[0] = dvec3_rounded(dvec3_sub(a, search->centre));
    found.outline.corners[1] = dvec3_rounded(dvec3_sub(b, search->centre));
    found.outline.corners[2] = dvec3_rounded(dvec3_sub(c, search->centre));
    search->visit(search->context, &found);
}

static void take_triangle(const surface_walk *walk, dvec3 a, dvec3 b, dvec3 c, const ground_plane *plane) {
    if (!walk->exact && walk->take == take_whole) {
        offer_triangle(walk->search, a, b, c, plane);
        return;
    }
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

static void walk_cell(const surface_walk *walk, int32_t i, int32_t j) {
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
        take_triangle(walk, corners[0], corners[3], corners[2], &planes[0]);
        take_triangle(walk, corners[0], corners[1], corners[3], &planes[1]);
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
            walk_cell(walk, i, j);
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

void find_surface_faces(const face_search *search, bool edited) {
    ground_patch patch = ground_patch_under(search->here, &search->area);
    if (patch.high >= search->area.low.y && patch.low <= search->area.high.y) {
        walk_surface(&(surface_walk){search, search->area, search->here->spacing > UNCUT_SPACING_METRES,
                                     edited ? take_unedited : take_whole},
                     &patch);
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
    precise_polygon outline;
    outline.count = 4;
    for (int k = 0; k < 4; k++) {
        int32_t at[3];
        at[wall->axis] = wall->corners.min[wall->axis];
        at[u] = k == 1 || k == 2 ? wall->corners.max[u] : wall->corners.min[u];
        at[v] = k >= 2 ? wall->corners.max[v] : wall->corners.min[v];
        outline.corners[k] = (dvec3){at[0], at[1], at[2]};
    }
    offer_face(search, &outline, wall_normal(wall));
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
