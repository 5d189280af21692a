// Rays against spheres, capsules and boxes.
#include "common/collide/ray.h"

// The first root of |from + fraction * travel| = radius, for a line that is heading in. The
// discriminant comes from a cross product, which keeps a pebble 100 km away from rounding to nothing.
static bool enters_ball(dvec3 from, dvec3 travel, double radius, double *fraction) {
    double closing = -dvec3_dot(from, travel);
    dvec3 moment = dvec3_cross(from, travel);
    double discriminant = radius * radius * dvec3_dot(travel, travel) - dvec3_dot(moment, moment);
    if (closing <= 0 || discriminant < 0) {
        return false;
    }
    *fraction =
        double_max(dvec3_dot(from, from) - radius * radius, 0) / (closing + double_sqrt(discriminant));
    return true;
}

bool ray_enters_round(dvec3 from, dvec3 travel, const line_segment *core, double radius, double *fraction) {
    dvec3 offset = dvec3_sub(from, core->centre);
    double half_squared = dvec3_dot(core->half, core->half);
    if (half_squared == 0) {
        return enters_ball(offset, travel, radius, fraction);
    }
    // It enters the endless cylinder first; if that is beyond an end, only that end's ball can be hit.
    double place = dvec3_dot(offset, core->half) / half_squared;
    dvec3 across = dvec3_add_scaled(offset, core->half, -place);
    if (dvec3_dot(across, across) > radius * radius || double_abs(place) <= 1) {
        double rate = dvec3_dot(travel, core->half) / half_squared;
        if (!enters_ball(across, dvec3_add_scaled(travel, core->half, -rate), radius, fraction)) {
            return false;
        }
        place += rate * *fraction;
        if (double_abs(place) <= 1) {
            return true;
        }
    }
    return enters_ball(dvec3_add_scaled(offset, core->half, place < 0 ? 1 : -1), travel, radius, fraction);
}

static bool start_inside(far_vec3 from, far_vec3 travel, cast_hit *hit) {
    *hit = (cast_hit){.point = from, .normal = against_travel(travel), .started_inside = true};
    return true;
}

static bool ray_hits_round(far_vec3 from, far_vec3 travel, const placed_shape *target, cast_hit *hit) {
    line_segment core = core_segment(target);
    double radius = (double)target->form.radius;
    dvec3 start = dvec3_of(from);
    dvec3 away = dvec3_sub(start, segment_at(&core, segment_place_nearest(&core, start)));
    if (dvec3_dot(away, away) < radius * radius) {
        return start_inside(from, travel, hit);
    }
    double fraction;
    if (!ray_enters_round(start, dvec3_of(travel), &core, radius, &fraction) || fraction > 1) {
        return false;
    }
    dvec3 point = dvec3_add_scaled(start, dvec3_of(travel), fraction);
    away = dvec3_sub(point, segment_at(&core, segment_place_nearest(&core, point)));
    *hit = (cast_hit){.fraction = fraction_rounded_down(fraction),
                      .point = dvec3_rounded(point),
                      .normal = vec3_normalize_or(dvec3_rounded(away), against_travel(travel))};
    return true;
}

static bool ray_hits_box(far_vec3 from, far_vec3 travel, const placed_shape *box, cast_hit *hit) {
    dvec3 start = dvec3_to_local(&box->axes, dvec3_between(box->centre, from));
    dvec3 heading = dvec3_to_local(&box->axes, dvec3_of(travel));
    double enter = -1;
    double leave = 1;
    int face = -1;
    bool on_boundary = false;
    FOR_AXES (axis) {
        double half = (double)vec3_axis(box->form.half_extents, axis);
        double speed = double_abs(dvec3_axis(heading, axis));
        // Mirrored, so that the ray goes the positive way.
        double at = dvec3_axis(heading, axis) < 0 ? -dvec3_axis(start, axis) : dvec3_axis(start, axis);
        if (speed == 0) {
            if (double_abs(at) > half) {
                return false;
            }
            on_boundary |= double_abs(at) == half;
            continue;
        }
        if (at >= half) {
            return false;
        }
        leave = double_min(leave, (half - at) / speed);
        if (at <= -half && (-half - at) / speed > enter) {
            enter = (-half - at) / speed;
            face = axis;
        }
    }
    if (enter > leave || (enter <= 0 && on_boundary)) {
        return false;
    }
    if (face < 0) {
        return start_inside(from, travel, hit);
    }
    *hit = (cast_hit){.fraction = fraction_rounded_down(enter),
                      .point = dvec3_rounded(dvec3_add_scaled(dvec3_of(from), dvec3_of(travel), enter)),
                      .normal = vec3_scale(box->axes.axis[face], dvec3_axis(heading, face) < 0 ? 1 : -1)};
    return true;
}

bool cast_ray(far_vec3 from, far_vec3 travel, const placed_shape *target, cast_hit *hit) {
    return target->form.type == SHAPE_BOX ? ray_hits_box(from, travel, target, hit)
                                          : ray_hits_round(from, travel, target, hit);
}
