// Manifolds from the time of impact of bodies that turn fast.
//
// Such a manifold has the normal and the levers of the moment of impact. The solver takes every point as
// closing at a steady rate from the start of the tick, so each is given the gap that its rate at the impact
// closes by then.
#include "common/dynamics/body_motion.h"
#include "common/dynamics/pair_frame.h"
#include "common/terrain/terrain_turning.h"

static overlap_limit graze_limit(const near_body *a) {
    return (overlap_limit){slop_of(a), 0.75f * slop_of(a)};
}

// A body that tumbles may go further than its spin says.
static float furthest_swing(const near_body *body) {
    return body->swing * (1 + vec3_length(body->turn));
}

// `now` has the shapes at the time of impact. A hit at which no point is closing still gets its manifold: it
// is a graze that a harder hit may follow, and the sweep after the solver looks only at bodies with contacts.
static pair_manifold manifold_at_turning_impact(const manifold *touch, const moving_shape moving[2],
                                                const placed_shape now[2], float time, float margin) {
    pair_manifold found = {
        .touch = *touch, .offset = vec3_sub(now[1].centre, now[0].centre), .at_impact = true, .time = time};
    float furthest = float_max(margin, least_separation(touch));
    found.touch.count = 0;
    for (uint32_t i = 0; i < touch->count; i++) {
        const manifold_point point = touch->points[i];
        if (point.separation <= furthest) {
            far_vec3 from_a = vec3_sub(point.point, now[0].centre);
            far_vec3 of_b = motion_at_point(&moving[1], &now[1], vec3_sub(point.point, now[1].centre));
            float closing =
                vec3_dot(touch->normal, vec3_sub(motion_at_point(&moving[0], &now[0], from_a), of_b));
            found.touch.points[found.touch.count++] =
                (manifold_point){from_a, float_max(point.separation + float_max(closing, 0) * time, 0)};
        }
    }
    return found;
}

bool manifold_of_turning_bodies(const near_body *a, const near_body *b, const placed_shape *second,
                                const manifold *close, pair_manifold *found) {
    far_vec3 offset = position_offset(&a->position, &b->position);
    far_vec3 travel = vec3_sub(a->travel, b->travel);
    // Most pairs in a heap that tumbles are plainly too far apart.
    float gap = close ? least_separation(close) : a->margin + b->margin;
    float closing = close ? float_max(vec3_dot(travel, close->normal), 0) : vec3_length(travel);
    if (gap > closing + furthest_swing(a) + furthest_swing(b)) {
        return false;
    }
    float radius = a->profile->outer_radius;
    if (b->swing > 0 ? spheres_pass(offset, travel, radius + b->profile->outer_radius)
                     : !sphere_may_reach(second, vec3(0, 0, 0), travel, radius)) {
        return false;
    }
    // A piece that is cut from a large shape would turn about the wrong point.
    const moving_shape moving[2] = {motion_of(a, vec3(0, 0, 0), a->travel, a->turn),
                                    b->swing > 0 ? motion_of(b, offset, b->travel, b->turn)
                                                 : (moving_shape){*second, b->travel}};
    turning_hit hit;
    if (!cast_turning_to_hit(&moving[0], &moving[1], graze_limit(a), &hit)) {
        return false;
    }
    hit.shapes[1].centre = vec3_add_scaled(offset, b->travel, hit.time);
    *found = manifold_at_turning_impact(&hit.touch, moving, hit.shapes, hit.time, a->margin + b->margin);
    return true;
}

uint32_t manifolds_of_turning_on_terrain(terrain_view *ground, const near_body *a,
                                         pair_manifold found[PAIR_MANIFOLDS_MAX]) {
    const placed_shape first = place_first(a);
    manifold touches[TERRAIN_MAX_MANIFOLDS];
    uint32_t near_count = terrain_collide(ground, &a->position, &first, a->margin, touches);
    // What it touches already will turn it aside, so the sweep follows those surfaces.
    known_surfaces touched = {0};
    far_vec3 travel = a->travel;
    for (uint32_t i = 0; i < near_count; i++) {
        if (least_separation(&touches[i]) <= slop_of(a)) {
            far_vec3 normal = touches[i].normal;
            found[touched.count] = (pair_manifold){.touch = touches[i]};
            touched.normals[touched.count++] = normal;
            travel = vec3_add_scaled(travel, normal, -float_max(vec3_dot(travel, normal), 0));
        }
    }
    uint32_t count = touched.count;
    // The sweep passes over every surface that is like those, such as the next slope under a stick's other
    // end.
    for (uint32_t i = 0; i < near_count; i++) {
        if (least_separation(&touches[i]) > slop_of(a) && is_known_surface(&touched, touches[i].normal)) {
            found[count++] = (pair_manifold){.touch = touches[i]};
        }
    }
    const moving_shape moving[2] = {motion_of(a, vec3(0, 0, 0), travel, a->turn)};
    float time;
    if (!terrain_cast_turning(ground, &a->position, &moving[0], graze_limit(a), &touched, &time)) {
        return count;
    }
    const placed_shape now[2] = {moving_shape_at(&moving[0], time)};
    uint32_t later = terrain_collide(ground, &a->position, &now[0], a->margin, touches);
    for (uint32_t i = 0; i < later; i++) {
        if (!is_known_surface(&touched, touches[i].normal)) {
            found[count++] = manifold_at_turning_impact(&touches[i], moving, now, time, a->margin);
        }
    }
    return count;
}
