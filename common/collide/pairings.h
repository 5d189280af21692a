// The manifold of each pairing that has a file of its own. For this folder's own use.
// They follow collide_shapes, but leave `part` and `material` alone.
#pragma once

#include "common/collide/manifold.h"

bool collide_capsules(const placed_shape *a, const placed_shape *b, float margin, manifold *touch);
bool collide_box_capsule(const placed_shape *box, const placed_shape *capsule, float margin, manifold *touch);
bool collide_boxes(const placed_shape *a, const placed_shape *b, float margin, manifold *touch);

static inline bool touch_at_one_point(manifold *touch, far_vec3 normal, far_vec3 on_a, float separation) {
    touch->normal = normal;
    touch->count = 1;
    touch->points[0] = (manifold_point){vec3_add_scaled(on_a, normal, separation / 2), separation};
    return true;
}
