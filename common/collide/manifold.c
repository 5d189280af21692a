// Chooses the routine for a pair of shapes, and holds those in which one is a sphere.
#include "common/collide/manifold.h"

#include "common/collide/pairings.h"

// `core` is the point of a sphere's or capsule's core that is nearest to the sphere `b`.
static inline bool collide_round_sphere(far_vec3 core, float radius, const placed_shape *b, float margin,
                                        far_vec3 normal_if_centred, float centred_metres, manifold *touch) {
    far_vec3 between = vec3_sub(b->centre, core);
    float distance_squared = vec3_dot(between, between);
    float radii = radius + b->form.radius;
    if (distance_squared > (radii + margin) * (radii + margin)) {
        return false;
    }
    float distance = float_sqrt(distance_squared);
    far_vec3 normal = normal_if_centred;
    if (distance > centred_metres) {
        normal = vec3(between.x / distance, between.y / distance, between.z / distance);
    }
    return touch_at_one_point(touch, normal, vec3_add_scaled(core, normal, radius),
                              float_min(distance - radii, margin));
}

static bool collide_spheres(const placed_shape *a, const placed_shape *b, float margin, manifold *touch) {
    return collide_round_sphere(a->centre, a->form.radius, b, margin, vec3(0, 1, 0), 1e-9f, touch);
}

static bool collide_capsule_sphere(const placed_shape *capsule, const placed_shape *sphere, float margin,
                                   manifold *touch) {
    float half = capsule->form.half_extents.y;
    far_vec3 axis = capsule->axes.axis[1];
    float along = float_clamp(vec3_dot(vec3_sub(sphere->centre, capsule->centre), axis), -half, half);
    return collide_round_sphere(vec3_add_scaled(capsule->centre, axis, along), capsule->form.radius, sphere,
                                margin, capsule->axes.axis[0], 1e-5f * (1 + half), touch);
}

// `local` is the sphere's centre along the box's axes, and is in the box.
static bool collide_box_buried_sphere(const placed_shape *box, const placed_shape *sphere, far_vec3 local,
                                      manifold *touch) {
    far_vec3 depths = vec3_sub(box->form.half_extents, vec3_abs(local));
    // Of equally near faces, the top is the one least likely to lead into something else.
    int axis = depths.x < depths.y ? 0 : 1;
    axis = depths.z < vec3_axis(depths, axis) ? 2 : axis;
    far_vec3 normal = vec3_scale(box->axes.axis[axis], vec3_axis(local, axis) < 0 ? -1 : 1);
    float depth = vec3_axis(depths, axis);
    return touch_at_one_point(touch, normal, vec3_add_scaled(sphere->centre, normal, depth),
                              -depth - sphere->form.radius);
}

static bool collide_box_sphere(const placed_shape *box, const placed_shape *sphere, float margin,
                               manifold *touch) {
    far_vec3 half = box->form.half_extents;
    far_vec3 local = basis_to_local(&box->axes, vec3_sub(sphere->centre, box->centre));
    far_vec3 excess = vec3_sub(local, vec3_min(vec3_max(local, vec3_negate(half)), half));
    float distance_squared = vec3_dot(excess, excess);
    float radius = sphere->form.radius;
    if (distance_squared > (radius + margin) * (radius + margin)) {
        return false;
    }
    if (distance_squared < 1e-18f) {
        return collide_box_buried_sphere(box, sphere, local, touch);
    }
    float distance = float_sqrt(distance_squared);
    far_vec3 normal =
        basis_to_world(&box->axes, vec3(excess.x / distance, excess.y / distance, excess.z / distance));
    return touch_at_one_point(touch, normal, vec3_add_scaled(sphere->centre, normal, -distance),
                              float_min(distance - radius, margin));
}

// For a routine that was given the shapes the other way round.
static inline bool flipped(bool touching, manifold *touch) {
    if (touching) {
        touch->normal = vec3_negate(touch->normal);
    }
    return touching;
}

// Every pair of types has a case, so a pair that lacks a manifold does not compile.
bool collide_shapes(const placed_shape *a, const placed_shape *b, float margin, manifold *touch) {
    touch->count = 0;
    touch->part = 0;
    touch->material = 0;
    switch (a->form.type) {
    case SHAPE_SPHERE:
        switch (b->form.type) {
        case SHAPE_SPHERE:
            return collide_spheres(a, b, margin, touch);
        case SHAPE_CAPSULE:
            return flipped(collide_capsule_sphere(b, a, margin, touch), touch);
        case SHAPE_BOX:
            return flipped(collide_box_sphere(b, a, margin, touch), touch);
        }
        break;
    case SHAPE_CAPSULE:
        switch (b->form.type) {
        case SHAPE_SPHERE:
            return collide_capsule_sphere(a, b, margin, touch);
        case SHAPE_CAPSULE:
            return collide_capsules(a, b, margin, touch);
        case SHAPE_BOX:
            return flipped(collide_box_capsule(b, a, margin, touch), touch);
        }
        break;
    case SHAPE_BOX:
        switch (b->form.type) {
        case SHAPE_SPHERE:
            return collide_box_sphere(a, b, margin, touch);
        case SHAPE_CAPSULE:
            return collide_box_capsule(a, b, margin, touch);
        case SHAPE_BOX:
            return collide_boxes(a, b, margin, touch);
        }
        break;
    }
    __builtin_unreachable();
}
