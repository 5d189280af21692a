// Rays against a segment that is swollen by a radius.
#include "common/shapes/segment.h"

#include "common/shapes/parts.h"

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

bool ray_hits_round(far_vec3 from, far_vec3 travel, const placed_shape *target, cast_hit *hit) {
    line_segment core = core_segment(target);
    double radius = (double)target->form.radius;
    dvec3 start = dvec3_of(from);
    dvec3 away = dvec3_sub(start, segment_at(&core, segment_place_nearest(&core, start)));
    if (dvec3_dot(away, away) < radius * radius) {
        return ray_starts_inside(from, travel, hit);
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
