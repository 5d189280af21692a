// A manifold where bodies are close, and otherwise one from their time of impact. Taking the
// second from a sweep, not from a wide margin, keeps a fast body from hitting what it only passes.
#include "common/dynamics/pair_manifolds.h"

// Above this, a float is too coarse at the far end of a shape.
#define LARGE_SHAPE_METRES 16.0f
// Normals closer than this belong to one surface.
#define SAME_SURFACE_COSINE 0.9999f

bool may_collide(const body_def *a, const body_def *b) {
    if (!(a->layer & b->mask) || !(b->layer & a->mask) || (a->sensor && b->sensor)) {
        return false;
    }
    return a->sensor || b->sensor || a->motion == MOTION_DYNAMIC || b->motion == MOTION_DYNAMIC;
}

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

static float slop_of(const near_body *a) {
    return float_min(CONTACT_SLOP_METRES, 0.1f * a->profile->inner_radius);
}

static placed_shape place_shrunk(const near_body *a) {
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

static pair_manifold manifold_at_impact(const manifold *touch, far_vec3 offset, far_vec3 travelled) {
    pair_manifold found = {*touch, vec3_sub(offset, travelled), true};
    for (uint32_t i = 0; i < touch->count; i++) {
        found.touch.points[i].point = vec3_sub(touch->points[i].point, travelled);
        found.touch.points[i].separation += vec3_dot(touch->normal, travelled);
    }
    return found;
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
    float gap = touch->points[0].separation;
    for (uint32_t i = 1; i < touch->count; i++) {
        gap = float_min(gap, touch->points[i].separation);
    }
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
    float reach = a->profile->outer_radius + b->profile->outer_radius + margin + distance;
    if (vec3_dot(offset, offset) > reach * reach * 1.0001f) {
        return false;
    }
    placed_shape first = place_first(a);
    placed_shape second = place_second(a, b, offset, margin + distance);
    if (collide(&first, &second, margin, &found->touch)) {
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

static bool has_surface(const pair_manifold *found, uint32_t count, far_vec3 normal) {
    for (uint32_t i = 0; i < count; i++) {
        if (vec3_dot(found[i].touch.normal, normal) > SAME_SURFACE_COSINE) {
            return true;
        }
    }
    return false;
}

uint32_t manifolds_of_terrain(terrain_view *ground, const near_body *a,
                              pair_manifold found[PAIR_MANIFOLDS_MAX]) {
    const far_vec3 zero = vec3(0, 0, 0);
    float margin = a->margin + CONTACT_MARGIN_METRES / 2;
    placed_shape body = place_first(a);
    manifold touches[TERRAIN_MAX_MANIFOLDS];
    uint32_t now = terrain_collide(ground, &a->position, &body, margin, touches);
    // What it touches already will turn it aside, so the sweep follows those surfaces.
    far_vec3 travel = a->travel;
    for (uint32_t i = 0; i < now; i++) {
        found[i] = (pair_manifold){touches[i], zero, false};
        travel =
            vec3_add_scaled(travel, touches[i].normal, -float_max(vec3_dot(travel, touches[i].normal), 0));
    }
    if (vec3_length(travel) <= margin) {
        return now;
    }
    placed_shape shrunk = place_shrunk(a);
    cast_hit hit;
    if (!terrain_cast_shape(ground, &a->position, &shrunk, travel, &hit) || hit.started_inside) {
        return now;
    }
    body.centre = vec3_scale(travel, hit.fraction);
    uint32_t later = terrain_collide(ground, &a->position, &body, margin, touches);
    uint32_t count = now;
    for (uint32_t i = 0; i < later; i++) {
        if (vec3_dot(touches[i].normal, travel) > 0 && !has_surface(found, now, touches[i].normal)) {
            found[count++] = manifold_at_impact(&touches[i], zero, body.centre);
        }
    }
    return count;
}
