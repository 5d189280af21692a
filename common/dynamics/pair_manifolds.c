// A manifold where bodies are close, and otherwise one from their time of impact. Taking the
// second from a sweep, not from a wide margin, keeps a fast body from hitting what it only passes.
#include "common/dynamics/body_motion.h"
#include "common/dynamics/pair_frame.h"

bool may_collide(const body_def *a, const body_def *b) {
    if (!(a->layer & b->mask) || !(b->layer & a->mask) || (a->sensor && b->sensor)) {
        return false;
    }
    return a->sensor || b->sensor || a->motion == MOTION_DYNAMIC || b->motion == MOTION_DYNAMIC;
}

// True when A heads into a face that it will only graze, such as the side of the next of two floor
// tiles that are level with each other. A round body meets that tile's edge, and at a shallow angle.
static bool only_grazes(const near_body *a, const placed_shape *second, far_vec3 travel,
                        const manifold *touch) {
    float closing = vec3_dot(travel, touch->normal);
    float share = a->profile->def.form.radius > 0 ? 0.03f : 1;
    if (closing < share * float_max(0.4f * slop_of(a), 0.3f * vec3_length(travel))) {
        return false;
    }
    float gap = least_separation(touch);
    if (gap < -slop_of(a)) {
        return false;
    }
    placed_shape shrunk = place_shrunk(a);
    cast_hit hit;
    return !cast_shape(&shrunk, vec3_scale(travel, float_max(1, (gap + 4 * slop_of(a)) / closing)), second,
                       &hit);
}

bool manifold_of_bodies(const near_body *a, const near_body *b, pair_manifold *found) {
    far_vec3 offset = position_offset(&a->position, &b->position);
    far_vec3 travel = vec3_sub(a->travel, b->travel);
    float margin = a->margin + b->margin;
    float distance = vec3_length(travel);
    if (spheres_pass(offset, travel, a->profile->outer_radius + b->profile->outer_radius + margin)) {
        return false;
    }
    placed_shape first = place_first(a);
    placed_shape second = place_second(a, b, offset, margin + distance);
    bool close = collide(&first, &second, margin, &found->touch);
    if (turn_fast(a, b) && !(close && least_separation(&found->touch) <= slop_of(a))) {
        return manifold_of_turning_bodies(a, b, &second, found);
    }
    if (close) {
        found->offset = offset;
        found->at_impact = false;
        // Gravity alone presses a body onto an edge that it barely rests on, and that is no graze.
        far_vec3 driven = vec3_sub(a->coasting, b->coasting);
        return b->profile->def.motion == MOTION_DYNAMIC || !only_grazes(a, &second, driven, &found->touch);
    }
    if (distance <= margin) {
        return false;
    }
    placed_shape shrunk = place_shrunk(a);
    cast_hit hit;
    manifold touch;
    if (!cast_shape(&shrunk, travel, &second, &hit)) {
        return false;
    }
    first.centre = vec3_scale(travel, hit.fraction);
    if (!collide(&first, &second, margin, &touch)) {
        return false;
    }
    *found = manifold_at_impact(&touch, offset, first.centre);
    found->time = hit.fraction;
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
