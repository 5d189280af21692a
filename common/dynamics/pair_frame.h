// Places the shapes of a pair in the frame of A's centre, where its manifolds are made.
#pragma once

#include "common/dynamics/pair_manifolds.h"

// Above this, a float is too coarse at the far end of a shape.
#define LARGE_SHAPE_METRES 16.0f

static inline placed_shape place_first(const near_body *a) {
    return (placed_shape){a->profile->def.form, vec3(0, 0, 0), a->axes};
}

static inline placed_shape place_second(const near_body *a, const near_body *b, far_vec3 offset,
                                        float reach) {
    if (b->profile->core_radius > LARGE_SHAPE_METRES) {
        return shape_place_near(&b->profile->def.form, &b->position, b->rotation, &a->position,
                                a->profile->outer_radius + reach + 1);
    }
    return (placed_shape){b->profile->def.form, offset, b->axes};
}

static inline float slop_of(const near_body *a) {
    return float_min(CONTACT_SLOP_METRES, 0.1f * a->profile->inner_radius);
}

static inline placed_shape place_shrunk(const near_body *a) {
    return (placed_shape){shape_shrunk(&a->profile->def.form, slop_of(a)), vec3(0, 0, 0), a->axes};
}

// B goes first so that, of two faces, the larger body's gives the normal.
static inline bool collide(const placed_shape *a, const placed_shape *b, float margin, manifold *touch) {
    if (!collide_shapes(b, a, margin, touch)) {
        return false;
    }
    touch->normal = vec3_negate(touch->normal);
    return true;
}

static inline pair_manifold manifold_at_impact(const manifold *touch, far_vec3 offset, far_vec3 travelled) {
    return (pair_manifold){manifold_moved_back(touch, travelled), vec3_sub(offset, travelled), true};
}
