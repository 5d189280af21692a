// Rays. One walks the voxels in order, an axis at a time, and follows its height above smooth ground from
// triangle to triangle. Neither asks whether a point is inside a polygon, so there is no crack to slip
// through.
#include "common/terrain/terrain_ray.h"

#include "common/terrain/route.h"
#include "common/terrain/terrain_collide.h"

#include <float.h>

#define LEG_METRES 3.0
#define REACH_METRES 0.001 // voxels this near to a ray are looked at
// Far less than a lattice step, and far more than a double's rounding.
#define ON_SURFACE_METRES 1e-7

typedef struct {
    locale here;
    double start[3], travel[3];
    int32_t first_cell[3];
    cast_hit hit;
    double fraction; // the hit's, unrounded
    bool buried;     // it has been under the smooth surface
} ray;

static dvec3 ray_point(const ray *line, double fraction) {
    return (dvec3){line->start[0] + line->travel[0] * fraction, line->start[1] + line->travel[1] * fraction,
                   line->start[2] + line->travel[2] * fraction};
}

static bool report(ray *line, double fraction, dvec3 normal, uint16_t id) {
    dvec3 travel = {line->travel[0], line->travel[1], line->travel[2]};
    line->fraction = fraction;
    line->hit = (cast_hit){(float)fraction + 0.0f, dvec3_rounded(dvec3_scale(travel, fraction)),
                           dvec3_rounded(normal), .material = id};
    return true;
}

static double clearance(const ray *line, const ground_plane *plane, double fraction) {
    dvec3 at = ray_point(line, fraction);
    return at.y - plane_height(plane, at.x, at.z);
}

static inline bool hit_plane(ray *line, const ground_plane *plane, double from, double to) {
    double before = clearance(line, plane, from);
    double after = clearance(line, plane, to);
    line->buried |= before < -ON_SURFACE_METRES;
    if (!(after <= 0 && after < before)) {
        return false;
    }
    double fraction = before <= 0 ? from : from + (to - from) * before / (before - after);
    dvec3 at = ray_point(line, fraction);
    return report(line, fraction, plane_normal(plane), ground_material_at(&line->here, at.x, at.z));
}

static bool hit_cell(ray *line, const int32_t cell[2], double from, double to) {
    const locale *here = &line->here;
    ground_plane planes[2];
    double heights[4];
    grid_cell_heights(here, cell[0], cell[1], heights);
    grid_cell_planes(here, cell[0], cell[1], heights, planes);
    // Positive on the first triangle's side of the diagonal.
    double lead =
        line->start[0] - grid_line(here, 0, cell[0]) - (line->start[2] - grid_line(here, 1, cell[1]));
    double before = lead + (line->travel[0] - line->travel[2]) * from;
    double after = lead + (line->travel[0] - line->travel[2]) * to;
    if ((before < 0) == (after < 0)) {
        return hit_plane(line, &planes[before < 0], from, to);
    }
    double middle = from + (to - from) * before / (before - after);
    return hit_plane(line, &planes[before < 0], from, middle) ||
           hit_plane(line, &planes[after < 0], middle, to);
}

// The ray must not be under the surface at `from`.
static bool hit_surface(ray *line, double from, double to) {
    const locale *here = &line->here;
    if (here->ground->def.type == TERRAIN_FLAT) {
        return hit_plane(line, &(ground_plane){here->ground->level - here->altitude}, from, to);
    }
    dvec3 at = ray_point(line, from);
    int32_t cell[2] = {grid_cell(here, 0, at.x), grid_cell(here, 1, at.z)};
    for (;;) {
        double leaving = to;
        int crossed = -1;
        for (int side = 0; side < 2; side++) {
            int axis = 2 * side;
            double speed = line->travel[axis];
            double when = speed == 0
                              ? to
                              : (grid_line(here, side, cell[side] + (speed > 0)) - line->start[axis]) / speed;
            if (when < leaving) {
                leaving = when;
                crossed = axis;
            }
        }
        leaving = double_max(leaving, from);
        if (hit_cell(line, cell, from, leaving)) {
            return true;
        }
        if (crossed < 0) {
            return false;
        }
        cell[crossed / 2] += line->travel[crossed] > 0 ? 1 : -1;
        from = leaving;
    }
}

static bool is_under_surface(const ray *line, double fraction) {
    dvec3 at = ray_point(line, fraction);
    ground_plane plane = ground_plane_at(&line->here, at.x, at.z);
    return clearance(line, &plane, fraction) < -ON_SURFACE_METRES;
}

static bool is_blocked(const ray *line, voxel_state state, double fraction) {
    return state == VOXEL_SOLID || (state == VOXEL_SMOOTH && is_under_surface(line, fraction));
}

// When the ray leaves this layer of voxels. Every leg uses this one formula, so they agree where they meet.
static double leaving_time(const ray *line, int axis, int32_t layer) {
    double speed = line->travel[axis];
    return speed == 0 ? DBL_MAX : (layer + (speed > 0) - line->start[axis]) / speed;
}

static int32_t layer_at(const ray *line, int axis, double fraction) {
    if (fraction == 0 || line->travel[axis] == 0) {
        return line->first_cell[axis];
    }
    int32_t step = line->travel[axis] > 0 ? 1 : -1;
    int32_t layer = double_floor(line->start[axis] + line->travel[axis] * fraction) - 2 * step;
    while (leaving_time(line, axis, layer) <= fraction) {
        layer += step;
    }
    return layer;
}

static uint16_t cell_material(const ray *line, const int32_t cell[3]) {
    return locale_material(&line->here, (dvec3){cell[0] + 0.5, cell[1] + 0.5, cell[2] + 0.5});
}

// Level ground at the very bottom of a voxel is the top of the one below, which may have been dug out.
static bool struck_dug_ground(const ray *line, const int32_t cell[3]) {
    double above = ray_point(line, line->fraction).y - cell[1];
    return line->hit.normal.x == 0 && line->hit.normal.z == 0 && above < ON_SURFACE_METRES &&
           locale_voxel_state(&line->here, (int32_t[3]){cell[0], cell[1] - 1, cell[2]}) == VOXEL_EMPTY;
}

static bool walk_voxels(ray *line, double from, double to) {
    int32_t cell[3];
    double leaving[3];
    FOR_AXES (axis) {
        cell[axis] = layer_at(line, axis, from);
        leaving[axis] = leaving_time(line, axis, cell[axis]);
    }
    dvec3 entered = {0, 1, 0};
    for (;;) {
        voxel_state state = locale_voxel_state(&line->here, cell);
        if (is_blocked(line, state, from)) {
            return report(line, from, entered, cell_material(line, cell));
        }
        int axis = leaving[1] <= leaving[0] && leaving[1] <= leaving[2] ? 1
                   : leaving[0] <= leaving[2]                           ? 0
                                                                        : 2;
        double until = double_min(leaving[axis], to);
        if (state == VOXEL_SMOOTH && hit_surface(line, from, until) && !struck_dug_ground(line, cell)) {
            return true;
        }
        if (leaving[axis] > to) {
            return false;
        }
        int32_t step = line->travel[axis] > 0 ? 1 : -1;
        cell[axis] += step;
        entered = (dvec3){axis == 0 ? -step : 0, axis == 1 ? -step : 0, axis == 2 ? -step : 0};
        from = until;
        leaving[axis] = leaving_time(line, axis, cell[axis]);
    }
}

// A ray that starts between voxels starts in an open one, if there is one. False when it starts inside.
static bool find_first_cell(ray *line) {
    for (int back = 0; back < 8; back++) {
        bool on_border = true;
        FOR_AXES (axis) {
            int32_t own = double_floor(line->start[axis]);
            line->first_cell[axis] = own - (back >> axis & 1);
            on_border &= line->first_cell[axis] == own || line->start[axis] == own;
        }
        if (on_border && !is_blocked(line, locale_voxel_state(&line->here, line->first_cell), 0)) {
            return true;
        }
    }
    return false;
}

static bool report_inside(ray *line, far_vec3 travel) {
    line->hit = (cast_hit){.normal = vec3_normalize_or(vec3_negate(travel), vec3(0, 1, 0)),
                           .started_inside = true,
                           .material = locale_material(&line->here, ray_point(line, 0))};
    return true;
}

static void aim(ray *line, dvec3 start, far_vec3 travel) {
    FOR_AXES (axis) {
        line->start[axis] = dvec3_axis(start, axis);
        line->travel[axis] = (double)vec3_axis(travel, axis);
    }
}

static bool follow_route(ray *line, far_vec3 travel) {
    if (!find_first_cell(line)) {
        return report_inside(line, travel);
    }
    route way = route_of(&line->here, ray_point(line, 0), dvec3_of(travel),
                         (dvec3){REACH_METRES, REACH_METRES, REACH_METRES}, LEG_METRES);
    for (route_leg leg; route_next(&way, &leg);) {
        if (locale_has_voxels(&line->here, &leg.area)
                ? walk_voxels(line, leg.from, leg.to)
                : line->here.ground->firm && hit_surface(line, leg.from, leg.to)) {
            return true;
        }
    }
    return false;
}

// For a ray that has no voxels near it, and is too short to gain by passing over the sky.
static bool follow_surface(ray *line, far_vec3 travel) {
    line->buried = false;
    bool met = line->here.ground->firm && hit_surface(line, 0, 1);
    return line->buried ? report_inside(line, travel) : met;
}

bool terrain_cast_ray(terrain_view *view, const far_position *frame, far_vec3 travel, cast_hit *hit) {
    dvec3 start;
    ray line = {locale_of(view, frame, &start)};
    aim(&line, start, travel);
    if (!follow_route(&line, travel)) {
        return false;
    }
    *hit = line.hit;
    return true;
}

static bool has_voxels_near(const locale *here, dvec3 origin, const far_vec3 *starts, const far_vec3 *travels,
                            uint32_t count) {
    if (here->ground->def.type != TERRAIN_VOXEL && here->ground->edits.slabs.count == 0) {
        return false;
    }
    far_vec3 low = starts[0];
    far_vec3 high = low;
    for (uint32_t i = 0; i < count; i++) {
        far_vec3 end = vec3_add(starts[i], travels[i]);
        low = vec3_min(low, vec3_min(starts[i], end));
        high = vec3_max(high, vec3_max(starts[i], end));
    }
    const aabb area = aabb_along(dvec3_add(origin, dvec3_of(low)), dvec3_add(origin, dvec3_of(high)),
                                 (dvec3){REACH_METRES, REACH_METRES, REACH_METRES});
    return locale_has_voxels(here, &area);
}

uint32_t terrain_cast_rays(terrain_view *view, const far_position *frame, const far_vec3 *starts,
                           const far_vec3 *travels, uint32_t count, cast_hit *hits) {
    if (terrain_is_empty(view->ground)) {
        return 0;
    }
    dvec3 origin;
    ray line;
    line.buried = false;
    line.here = locale_of(view, frame, &origin);
    bool has_voxels = has_voxels_near(&line.here, origin, starts, travels, count);
    uint32_t met = 0;
    for (uint32_t i = 0; i < count; i++) {
        aim(&line, dvec3_add(origin, dvec3_of(starts[i])), travels[i]);
        if (has_voxels ? follow_route(&line, travels[i]) : follow_surface(&line, travels[i])) {
            hits[i] = line.hit;
            met |= 1u << i;
        }
    }
    return met;
}
