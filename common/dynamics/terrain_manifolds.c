// A body's manifolds with terrain: those of the surfaces that it is close to, and those of the next that
// it will reach during the tick.
#include "common/dynamics/pair_frame.h"

// Normals closer than this belong to one surface.
#define SAME_SURFACE_COSINE 0.9999f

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
