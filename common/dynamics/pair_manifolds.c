// Where two bodies touch during a tick.
//
// The solver treats a manifold whose bodies are still apart as a wall across the gap. That wall is endless,
// and faces as the bodies do now, so it would stop a body that only passes, and turn one that does hit the
// wrong way. So where the bodies' path crosses the wall, they are moved up to it and the manifold is made
// again. The gap between convex shapes is a convex function of time, so these steps never pass the moment of
// touching. They end there, or at a wall that the path stays clear of. Bodies that are not yet close begin
// with a sweep.
#include "common/dynamics/body_motion.h"
#include "common/dynamics/pair_frame.h"

enum {
    APPROACH_STEPS_MAX = 12
};

// Of the thinner body's inner radius. A normal turns by about this many radians over such a distance.
#define TOUCH_SHARE 0.002f
// A normal that has turned less than this on the way was right from the start.
#define UNTURNED_COSINE 0.999999f

bool may_collide(const body_def *a, const body_def *b) {
    if (!(a->layer & b->mask) || !(b->layer & a->mask) || (a->sensor && b->sensor)) {
        return false;
    }
    return a->sensor || b->sensor || a->motion == MOTION_DYNAMIC || b->motion == MOTION_DYNAMIC;
}

// A's straight path, as B sees it. Times are shares of the tick.
typedef struct {
    placed_shape first, second;
    far_vec3 travel;
    float margin;
    float time, end_time;
} approach;

typedef enum {
    APPROACH_TOUCHES,
    APPROACH_STAYS_CLEAR, // of the wall that the manifold makes
    APPROACH_PASSES
} approach_end;

// `touch` is the manifold at the approach's time, before and after.
static approach_end follow_approach(approach *path, float close_enough, manifold *touch) {
    for (int step = 0; step < APPROACH_STEPS_MAX; step++) {
        float gap = least_separation(touch);
        float closing = vec3_dot(path->travel, touch->normal);
        if (gap <= close_enough) {
            break;
        }
        if (gap >= closing * (path->end_time - path->time)) {
            return closing > 0 || path->time == 0 ? APPROACH_STAYS_CLEAR : APPROACH_PASSES;
        }
        path->time += gap / closing;
        path->first.centre = vec3_scale(path->travel, path->time);
        if (!collide(&path->first, &path->second, path->margin, touch)) {
            return APPROACH_PASSES;
        }
    }
    return APPROACH_TOUCHES;
}

// Two boxes that overlap by less than the slop in passing only graze.
static bool sweep_to_touch(const near_body *a, approach *path, manifold *touch) {
    bool flat_sided = path->first.form.radius == 0 && path->second.form.radius == 0;
    const placed_shape mover = flat_sided ? place_shrunk(a) : path->first;
    cast_hit hit;
    if (!cast_shape(&mover, path->travel, &path->second, &hit)) {
        return false;
    }
    path->time = hit.fraction;
    path->first.centre = vec3_scale(path->travel, hit.fraction);
    return collide(&path->first, &path->second, path->margin, touch);
}

bool manifold_of_bodies(const step_timing *timing, const near_body *a, const near_body *b,
                        pair_manifold *found) {
    far_vec3 offset = position_offset(&a->position, &b->position);
    far_vec3 travel = vec3_sub(a->travel, b->travel);
    float margin = a->margin + b->margin;
    float reach = a->profile->outer_radius + b->profile->outer_radius + margin;
    if (vec3_dot(offset, offset) > reach * reach && spheres_pass(offset, travel, reach)) {
        return false;
    }
    float distance = vec3_length(travel);
    // The solver's last pass readies the bodies for one more sub-step.
    approach path = {place_first(a),
                     place_second(a, b, offset, margin + distance),
                     travel,
                     margin,
                     0,
                     1 + timing->substep_seconds / timing->tick_seconds};
    bool close = vec3_dot(offset, offset) <= reach * reach * 1.0001f &&
                 collide(&path.first, &path.second, margin, &found->touch);
    if (turn_fast(a, b) && !(close && least_separation(&found->touch) <= slop_of(a))) {
        return manifold_of_turning_bodies(a, b, &path.second, close ? &found->touch : NULL, found);
    }
    float close_enough = TOUCH_SHARE * float_min(a->profile->inner_radius, b->profile->inner_radius);
    found->offset = offset;
    found->at_impact = false;
    found->time = 0;
    if (close) {
        float gap = least_separation(&found->touch);
        if (gap <= 0 || gap >= vec3_dot(travel, found->touch.normal) * path.end_time ||
            distance <= 4 * close_enough) {
            return true;
        }
    }
    manifold touch;
    if (close) {
        touch = found->touch;
    } else if (distance <= margin || !sweep_to_touch(a, &path, &touch)) {
        return false;
    }
    approach_end end = follow_approach(&path, float_min(close_enough, CAST_TOLERANCE), &touch);
    if (end == APPROACH_PASSES) {
        return false;
    }
    if (!close || vec3_dot(touch.normal, found->touch.normal) < UNTURNED_COSINE) {
        *found = manifold_at_impact(&touch, offset, path.first.centre);
        found->time = path.time;
    }
    return true;
}

bool manifold_of_sensor(const near_body *a, const near_body *b, pair_manifold *found) {
    far_vec3 offset = position_offset(&a->position, &b->position);
    far_vec3 travel = vec3_sub(a->coasting, b->coasting);
    float distance = vec3_length(travel);
    placed_shape first = place_first(a);
    placed_shape second = place_second(a, b, offset, distance);
    cast_hit hit;
    manifold touch;
    if (collide(&first, &second, 0, &touch)) {
        *found = (pair_manifold){
            {.normal = touch.normal, .points[0].point = touch.points[0].point}, offset, false};
        return true;
    }
    if (distance > CONTACT_MARGIN_METRES && cast_shape(&first, travel, &second, &hit)) {
        *found =
            (pair_manifold){{.normal = vec3_negate(hit.normal), .points[0].point = hit.point}, offset, true};
        return true;
    }
    return false;
}
