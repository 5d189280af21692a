// Nearest points of segments, polygon clipping, and the choice of four contact points.
#include "common/collide/geometry.h"

#include "common/base/ensure.h"
#include "common/collide/nearest.h"

// Points this close in depth count as level, so that rounding does not choose among them.
#define LEVEL_METRES 0.0001f
// A load presses soft contacts in, and those that were left out sink a little further than those that carry
// it. Were they chosen for that, the patch would rock between two sets of points for ever. So points also
// count as level within a share of their depth, up to a limit.
#define LEVEL_SHARE 0.5f
#define PRESSED_LEVEL_METRES 0.002f
// A point must beat the best by this factor, so that equal ones go by order and not by rounding.
#define CLEARLY_MORE 1.001f

static line_segment segment_between(far_vec3 from, far_vec3 to) {
    dvec3 half = dvec3_scale(dvec3_between(from, to), 0.5);
    return (line_segment){dvec3_add(dvec3_of(from), half), half};
}

static float fraction_of_place(double place) {
    return (float)((place + 1) / 2);
}

float segment_nearest(far_vec3 from, far_vec3 to, far_vec3 point) {
    line_segment line = segment_between(from, to);
    return fraction_of_place(segment_place_nearest(&line, dvec3_of(point)));
}

void segments_nearest(far_vec3 a_from, far_vec3 a_to, far_vec3 b_from, far_vec3 b_to, float *along_a,
                      float *along_b) {
    line_segment a = segment_between(a_from, a_to);
    line_segment b = segment_between(b_from, b_to);
    double place = segment_place_nearest_segment(&a, &b);
    *along_a = fraction_of_place(place);
    *along_b = fraction_of_place(segment_place_nearest(&b, segment_at(&a, place)));
}

void polygon_clip(polygon *outline, far_vec3 normal, float offset) {
    uint32_t count = outline->count;
    if (count == 0) {
        return;
    }
    // Rounding can make a nearly flat run of corners cross the plane more than twice.
    far_vec3 kept[2 * POLYGON_MAX_CORNERS];
    uint32_t kept_count = 0;
    far_vec3 previous = outline->corners[count - 1];
    float previous_height = vec3_dot(normal, previous) - offset;
    for (uint32_t i = 0; i < count; i++) {
        far_vec3 corner = outline->corners[i];
        float height = vec3_dot(normal, corner) - offset;
        bool crosses = (previous_height < 0 && height > 0) || (previous_height > 0 && height < 0);
        // A segment has one side, not two.
        if (crosses && (count > 2 || i == 1)) {
            float share = previous_height / (previous_height - height);
            kept[kept_count++] = vec3_lerp(previous, corner, share);
        }
        if (height <= 0) {
            kept[kept_count++] = corner;
        }
        previous = corner;
        previous_height = height;
    }
    outline->count = kept_count < POLYGON_MAX_CORNERS ? kept_count : POLYGON_MAX_CORNERS;
    for (uint32_t i = 0; i < outline->count; i++) {
        outline->corners[i] = kept[i];
    }
}

// Of the deepest points, the furthest from the middle, which is a corner of the patch.
static uint32_t deepest_corner(const manifold_point *points, uint32_t count) {
    float least = points[0].separation;
    far_vec3 sum = {0};
    for (uint32_t i = 0; i < count; i++) {
        least = float_min(least, points[i].separation);
        sum = vec3_add(sum, points[i].point);
    }
    far_vec3 middle = vec3_scale(sum, 1 / (float)count);
    float level = least + float_clamp(-LEVEL_SHARE * least, LEVEL_METRES, PRESSED_LEVEL_METRES);
    uint32_t best = 0;
    float to_beat = -1;
    for (uint32_t i = 0; i < count; i++) {
        far_vec3 arm = vec3_sub(points[i].point, middle);
        if (points[i].separation <= level && vec3_dot(arm, arm) > to_beat) {
            best = i;
            to_beat = vec3_dot(arm, arm) * CLEARLY_MORE;
        }
    }
    return best;
}

// Twice the area of the triangle, signed by which side of the line `point` is on.
static inline float area_beside(far_vec3 from, far_vec3 to, far_vec3 point, far_vec3 normal) {
    return vec3_dot(vec3_cross(normal, vec3_sub(to, from)), vec3_sub(point, from));
}

// How much `point` would add to the one, two or three points that `touch` has.
static float spread_gained(const manifold *touch, far_vec3 point) {
    far_vec3 a = touch->points[0].point;
    if (touch->count == 1) {
        far_vec3 across = vec3_cross(vec3_sub(point, a), touch->normal);
        return vec3_dot(across, across);
    }
    far_vec3 b = touch->points[1].point;
    float beside = area_beside(a, b, point, touch->normal);
    if (touch->count == 2) {
        return float_abs(beside);
    }
    far_vec3 c = touch->points[2].point;
    return float_abs(beside) + float_abs(area_beside(b, c, point, touch->normal)) +
           float_abs(area_beside(c, a, point, touch->normal)) -
           float_abs(area_beside(a, b, c, touch->normal));
}

void manifold_reduce(const manifold_point *points, uint32_t count, manifold *touch) {
    ENSURE(points != touch->points);
    if (count <= MANIFOLD_MAX_POINTS) {
        touch->count = count;
        for (uint32_t i = 0; i < count; i++) {
            touch->points[i] = points[i];
        }
        return;
    }
    touch->points[0] = points[deepest_corner(points, count)];
    float least_gain = LEVEL_METRES * LEVEL_METRES;
    for (touch->count = 1; touch->count < MANIFOLD_MAX_POINTS; touch->count++) {
        uint32_t best = count;
        float to_beat = least_gain;
        for (uint32_t i = 0; i < count; i++) {
            float gain = spread_gained(touch, points[i].point);
            if (gain > to_beat) {
                best = i;
                to_beat = gain * CLEARLY_MORE;
            }
        }
        if (best == count) {
            return;
        }
        if (touch->count == 1) {
            least_gain = 0.001f * to_beat;
        }
        touch->points[touch->count] = points[best];
    }
}
