// Skips empty space, and answers the other questions about what is in a large box.
#include "common/terrain/route.h"

#include "common/terrain/terrain_collide.h"

route route_of(const locale *here, dvec3 start, dvec3 travel, dvec3 reach, double leg_metres) {
    double longest = double_max(double_abs(travel.x), double_max(double_abs(travel.y), double_abs(travel.z)));
    return (route){here, start, travel, reach, (int32_t)double_min(longest / leg_metres, 1e6) + 1, 0, 1};
}

static route_leg legs_from(const route *way, int32_t first, int32_t count) {
    double from = (double)first / way->legs;
    double to = (double)(first + count) / way->legs;
    return (route_leg){from, to,
                       aabb_along(dvec3_add_scaled(way->start, way->travel, from),
                                  dvec3_add_scaled(way->start, way->travel, to), way->reach)};
}

bool route_next(route *way, route_leg *leg) {
    while (way->next < way->legs) {
        int32_t count = way->stride < way->legs - way->next ? way->stride : way->legs - way->next;
        *leg = legs_from(way, way->next, count);
        // A short route is cheaper to test in full than to bound first.
        if (way->legs > 2 && !locale_may_touch(way->here, &leg->area)) {
            way->next += count;
            way->stride = count + count / 2 + 1;
        } else if (count > 1) {
            way->stride = count / 2;
        } else {
            way->next++;
            way->stride = 1;
            return true;
        }
    }
    return false;
}

bool terrain_may_touch(terrain_view *view, const metre_box *box) {
    const terrain *ground = view->ground;
    double bottom = (double)metres_from_origin(ground, box->min[1], 1);
    if ((ground->firm || ground->def.type == TERRAIN_VOXEL) && bottom <= ground->highest) {
        const uint64_t widest = 1 << 24;
        uint64_t across = (uint64_t)box->max[0] - (uint64_t)box->min[0];
        uint64_t along = (uint64_t)box->max[2] - (uint64_t)box->min[2];
        if (bottom <= ground->lowest || across > widest || along > widest) {
            return true;
        }
        locale here = locale_at(view, box->min);
        if (ground_ceiling(&here, &(aabb){.high = {(double)across + 1, 0, (double)along + 1}}) >= 0) {
            return true;
        }
    }
    return edit_store_touches(&ground->edits, box);
}

// The lowest edited voxel from `at` up to `top`, or `top` + 1.
static int64_t next_edit_above(const terrain *ground, const int64_t at[3], int64_t top) {
    metre_box column = {{at[0], at[1], at[2]}, {at[0], top, at[2]}};
    if (!edit_store_touches(&ground->edits, &column)) {
        return top + 1;
    }
    while (column.min[1] < column.max[1]) {
        metre_box lower = column;
        lower.max[1] = column.min[1] + (int64_t)(((uint64_t)column.max[1] - (uint64_t)column.min[1]) / 2);
        if (edit_store_touches(&ground->edits, &lower)) {
            column = lower;
        } else {
            column.min[1] = lower.max[1] + 1;
        }
    }
    return column.min[1];
}

// How high, in metres above the origin, the unedited ground is known to be solid all the way up.
static double solid_up_to(const locale *here, dvec3 point) {
    const terrain *ground = here->ground;
    if (!ground->smooth) {
        return double_floor(ground->lowest) - CAVE_DEPTH_METRES - 1;
    }
    locale level = *here;
    level.altitude = 0;
    ground_plane plane = ground_plane_at(&level, point.x, point.z);
    return plane_height(&plane, point.x, point.z);
}

// Rises to the surface, to the next edit or to the next voxel. False at the top of the world.
static bool rise(const locale *here, dvec3 point, far_position *at) {
    const terrain *ground = here->ground;
    int64_t metre = here->anchor[1] + 1;
    int64_t steps = 0;
    voxel edited;
    double top = solid_up_to(here, point);
    int64_t top_metre = ground->origin[1] + double_floor(top);
    if (!edit_store_voxel(&ground->edits, here->anchor, &edited) && top_metre >= here->anchor[1] &&
        (ground->smooth || top_metre > here->anchor[1])) {
        metre = next_edit_above(ground, here->anchor, top_metre);
        if (metre > top_metre) {
            metre = top_metre;
            steps = -double_floor((double_floor(top) - top) * (double)LATTICE_PER_METRE);
        }
    }
    far_position higher = position_of_metres((int64_t[3]){0, metre, 0});
    (void)position_move_lattice(&higher, (int64_t[3]){0, steps, 0});
    if (position_axis_offset(at, &higher, 1) <= 0) {
        return !position_move_lattice(at, (int64_t[3]){0, 1, 0});
    }
    at->chunk[1] = higher.chunk[1];
    at->local[1] = higher.local[1];
    return true;
}

void terrain_lift_to_surface(terrain_view *view, far_position *at) {
    for (bool rising = true; rising;) {
        dvec3 point;
        locale here = locale_of(view, at, &point);
        rising = locale_is_solid(&here, point) && rise(&here, point, at);
    }
}

void terrain_lift_out_of_caves(terrain_view *view, far_position *at) {
    if (view->ground->def.type != TERRAIN_VOXEL) {
        return;
    }
    dvec3 point;
    const locale here = locale_of(view, at, &point);
    const aabb column = aabb_around(point, (dvec3){0.5, 0.5, 0.5});
    double above = ground_ceiling(&here, &column) + 1 - point.y;
    if (above > 0) {
        far_position top = position_moved(*at, vec3(0, (float)above, 0));
        float depth = float_min((float)above, TERRAIN_MAX_TRAVEL_METRES);
        cast_hit hit;
        if (terrain_cast_ray(view, &top, vec3(0, -depth, 0), &hit)) {
            *at = position_moved(top, vec3(0, -depth * hit.fraction, 0));
        }
    }
}
