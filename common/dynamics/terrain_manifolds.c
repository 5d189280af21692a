// A body's manifolds with terrain. One pass finds the surfaces that it is close to and those that its
// velocity takes it into. Only a body that goes further than that pass looks is also swept.
#include "common/dynamics/pair_frame.h"

// Normals closer than this belong to one surface.
#define SAME_SURFACE_COSINE 0.9999f
// Of a body's swing: what may go another way than its spin says, as its arc curves or a blow turns it.
#define UNFORESEEN_SWING 0.25f

static bool has_surface(const pair_manifold *found, uint32_t count, far_vec3 normal) {
    for (uint32_t i = 0; i < count; i++) {
        if (vec3_dot(found[i].touch.normal, normal) > SAME_SURFACE_COSINE) {
            return true;
        }
    }
    return false;
}

// Adds the surfaces at the first hit to the `now` that `found` has.
static uint32_t add_swept_manifolds(terrain_view *ground, const near_body *a, far_vec3 path, float margin,
                                    uint32_t now, pair_manifold found[PAIR_MANIFOLDS_MAX]) {
    // What it touches already will turn it aside, so the sweep follows those surfaces.
    far_vec3 travel = a->travel;
    for (uint32_t i = 0; i < now; i++) {
        const manifold *touch = &found[i].touch;
        float overshoot = vec3_dot(travel, touch->normal) - float_max(least_separation(touch), 0);
        if (!found[i].at_impact && overshoot > 0) {
            travel = vec3_add_scaled(travel, touch->normal, -overshoot);
        }
    }
    placed_shape body = place_shrunk(a);
    cast_hit hit;
    if (!terrain_cast_shape(ground, &a->position, &body, travel, &hit) || hit.started_inside) {
        return now;
    }
    body = place_first(a);
    body.centre = vec3_scale(travel, hit.fraction);
    manifold touches[TERRAIN_MAX_MANIFOLDS];
    uint32_t later = terrain_collide_moving(
        ground, &a->position, &body, vec3_add(vec3_sub(travel, body.centre), vec3_sub(path, a->coasting)),
        margin, touches);
    uint32_t count = now;
    for (uint32_t i = 0; i < later; i++) {
        if (vec3_dot(touches[i].normal, travel) > 0 && !has_surface(found, now, touches[i].normal)) {
            found[count++] = manifold_at_impact(&touches[i], vec3(0, 0, 0), body.centre);
        }
    }
    return count;
}

// How far a body's turning may carry its surface. A capsule that rolls about its core goes nowhere.
static float swing_against_terrain(const near_body *a) {
    const shape *form = &a->profile->def.form;
    float swing = shape_core(form) == CORE_SEGMENT
                      ? vec3_length(vec3_cross(a->turn, a->axes.axis[1])) * form->half_extents.y
                      : a->swing;
    return float_min(swing, SPIN_MARGIN_MAX_METRES);
}

// Keeps the points that the body's path and its turning bring within the margin. False when there are none.
static bool keep_approaching(const manifold *touch, far_vec3 path, far_vec3 turn, float margin,
                             manifold *kept) {
    far_vec3 turning = vec3_cross(touch->normal, turn);
    float closing = vec3_dot(touch->normal, path);
    uint32_t count = 0;
    for (uint32_t i = 0; i < touch->count; i++) {
        const manifold_point *point = &touch->points[i];
        kept->points[count] = *point;
        count += point->separation - float_max(closing + vec3_dot(turning, point->point), 0) <= margin;
    }
    kept->normal = touch->normal;
    kept->count = count;
    kept->part = touch->part;
    kept->material = touch->material;
    return count > 0;
}

uint32_t manifolds_of_terrain(terrain_view *ground, const step_timing *timing, const near_body *a,
                              pair_manifold found[PAIR_MANIFOLDS_MAX]) {
    // The path leaves gravity to the margin, since the ground that a body slides on takes gravity away.
    float still_margin = CONTACT_MARGIN_METRES + vec3_length(vec3_sub(a->travel, a->coasting));
    float swing = swing_against_terrain(a);
    float margin = still_margin + swing;
    // The solver's last pass readies a body for one more sub-step, so no contact may be in the way of that.
    float ticks = 1 + timing->substep_seconds / timing->tick_seconds;
    far_vec3 path = vec3_scale(a->coasting, ticks);
    const placed_shape body = place_first(a);
    manifold touches[TERRAIN_MAX_MANIFOLDS];
    uint32_t near = terrain_collide_moving(ground, &a->position, &body, path, margin, touches);
    uint32_t count = 0;
    for (uint32_t i = 0; i < near; i++) {
        pair_manifold *next = &found[count];
        if (keep_approaching(&touches[i], path, a->turn, still_margin + UNFORESEEN_SWING * swing,
                             &next->touch)) {
            next->offset = vec3(0, 0, 0);
            next->at_impact = least_separation(&next->touch) > margin;
            next->time = 0;
            count++;
        }
    }
    bool fast = vec3_dot(path, path) > TERRAIN_LOOK_AHEAD_METRES * TERRAIN_LOOK_AHEAD_METRES;
    return fast ? add_swept_manifolds(ground, a, path, margin, count, found) : count;
}
