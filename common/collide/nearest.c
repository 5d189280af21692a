// Closed forms for the nearest points of segments and boxes, and the distances that follow from them.
#include "common/collide/nearest.h"

double segment_place_nearest_segment(const line_segment *a, const line_segment *b) {
    dvec3 across = dvec3_cross(a->half, b->half);
    double area_squared = dvec3_dot(across, across);
    double place = 0;
    if (area_squared > 1e-24 * dvec3_dot(a->half, a->half) * dvec3_dot(b->half, b->half)) {
        double lines =
            dvec3_dot(dvec3_cross(dvec3_sub(b->centre, a->centre), b->half), across) / area_squared;
        place = double_clamp(lines, -1, 1);
    }
    // Going across and back settles the cases in which an end is nearest.
    return segment_place_nearest(a, segment_at(b, segment_place_nearest(b, segment_at(a, place))));
}

static inline double slope_of_distance(const line_segment *line, dvec3 half, double place) {
    return dvec3_dot(box_excess(half, segment_at(line, place)), line->half);
}

// The slope of the squared distance never falls, and is linear between the places where the line
// crosses the plane of a face. So those bracket its zero, and interpolation then finds it exactly.
double segment_place_nearest_box(const line_segment *line, dvec3 half) {
    double low = -1;
    double low_slope = slope_of_distance(line, half, low);
    if (low_slope >= 0) {
        return low;
    }
    double high = 1;
    double high_slope = slope_of_distance(line, half, high);
    if (high_slope <= 0) {
        return high;
    }
#pragma GCC unroll 6
    for (int face = 0; face < 6; face++) {
        int axis = face / 2;
        double rate = dvec3_axis(line->half, axis);
        double to_plane = (face % 2 ? 1 : -1) * dvec3_axis(half, axis) - dvec3_axis(line->centre, axis);
        if ((to_plane - rate * low) * (to_plane - rate * high) >= 0) {
            continue;
        }
        double place = to_plane / rate;
        double slope = slope_of_distance(line, half, place);
        if (slope < 0) {
            low = place;
            low_slope = slope;
        } else {
            high = place;
            high_slope = slope;
        }
    }
    return low + (high - low) * (low_slope / (low_slope - high_slope));
}

// From the nearest point of the box to that of the segment, which is `on_line`.
static dvec3 box_to_segment(const placed_shape *box, const line_segment *line, dvec3 *on_line) {
    line_segment local = segment_in_box(line, box);
    dvec3 half = dvec3_of(box->form.half_extents);
    double place = segment_place_nearest_box(&local, half);
    *on_line = segment_at(line, place);
    return dvec3_to_world(&box->axes, box_excess(half, segment_at(&local, place)));
}

core_gap cores_nearest(const convex *a, dvec3 shift, const convex *b) {
    core_type core_a = convex_core(a);
    core_type core_b = convex_core(b);
    if (core_a == CORE_CONVEX || core_b == CORE_CONVEX || (core_a == CORE_BOX && core_b == CORE_BOX)) {
        return cores_nearest_by_search(a, shift, b);
    }
    core_gap gap;
    if (core_a == CORE_BOX) {
        line_segment line = core_segment(b->body);
        line.centre = dvec3_sub(line.centre, shift);
        gap.between = box_to_segment(a->body, &line, &gap.on_b);
        gap.on_b = dvec3_add(gap.on_b, shift);
        return gap;
    }
    line_segment line = core_segment(a->body);
    line.centre = dvec3_add(line.centre, shift);
    dvec3 on_a;
    if (core_b == CORE_BOX) {
        gap.between = dvec3_scale(box_to_segment(b->body, &line, &on_a), -1);
        gap.on_b = dvec3_add(on_a, gap.between);
        return gap;
    }
    line_segment other = core_segment(b->body);
    on_a = segment_at(&line, segment_place_nearest_segment(&line, &other));
    gap.on_b = segment_at(&other, segment_place_nearest(&other, on_a));
    gap.between = dvec3_sub(gap.on_b, on_a);
    return gap;
}

shape_gap convex_distance(const convex *a, const convex *b) {
    core_gap cores = cores_nearest(a, (dvec3){0}, b);
    double length = dvec3_length(cores.between);
    double distance = length - convex_radius(a) - convex_radius(b);
    if (distance <= CORES_TOUCH_METRES) {
        return (shape_gap){.normal = {0, 1, 0}};
    }
    dvec3 normal = dvec3_scale(cores.between, 1 / length);
    dvec3 on_b = dvec3_add_scaled(cores.on_b, normal, -convex_radius(b));
    return (shape_gap){(float)distance, dvec3_rounded(dvec3_add_scaled(on_b, normal, -distance)),
                       dvec3_rounded(on_b), dvec3_rounded(normal)};
}

shape_gap shape_distance(const placed_shape *a, const placed_shape *b) {
    convex first = convex_of_shape(a);
    convex second = convex_of_shape(b);
    return convex_distance(&first, &second);
}
