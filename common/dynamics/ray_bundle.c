// Casts a bundle of rays at the terrain, and then at the bodies whose bounds meet the bundle's.
#include "common/dynamics/ray_bundle.h"

#include "common/dynamics/collision_filter.h"
#include "common/dynamics/scene_query.h"
#include "common/terrain/terrain_ray.h"

// A ray that finds no ground on a body is cast again from this far to each side. Two bodies that adjoin leave
// a crack of rounding between them, and one of those rays then lands on a body, even where two cracks cross.
#define SEAM_METRES 0.004f
// A body that is level with the terrain, to within this, is not the ground.
#define FLUSH_METRES 0x1p-12f

typedef struct {
    const scene *physics;
    const ray_bundle *bundle;
    far_vec3 travels[BUNDLE_RAYS_MAX];
    far_vec3 centre, half; // of the box around all the rays
    ground_hit *hits;
} bundle_cast;

static bool is_ground(const ray_bundle *bundle, const cast_hit *hit) {
    return !hit->started_inside && vec3_dot(hit->normal, bundle->direction) < -bundle->least_cosine;
}

static bool boxes_overlap(far_vec3 centre, far_vec3 half, far_vec3 other_centre, far_vec3 other_half) {
    far_vec3 gap = vec3_sub(vec3_abs(vec3_sub(centre, other_centre)), vec3_add(half, other_half));
    return float_max(gap.x, float_max(gap.y, gap.z)) <= 2 * SEAM_METRES;
}

// Across the rays, and askew to the axes, along which seams tend to run.
static far_vec3 step_off_seam(far_vec3 direction) {
    far_vec3 across = vec3_cross(direction, vec3(0.53f, 0, 0.848f));
    return vec3_scale(vec3_normalize_or(across, vec3(0, 1, 0)), SEAM_METRES);
}

// The distance is to where the ray itself meets the plane of what was hit, so that a slope has no step in it.
static bool cast_beside(const bundle_cast *cast, uint32_t ray, far_vec3 aside, const placed_shape *body,
                        ground_hit *found) {
    const ray_bundle *bundle = cast->bundle;
    cast_hit hit;
    if (!cast_ray(vec3_add(bundle->starts[ray], aside), cast->travels[ray], body, &hit) ||
        !is_ground(bundle, &hit)) {
        return false;
    }
    found->normal = hit.normal;
    found->distance = hit.fraction * bundle->lengths[ray] +
                      vec3_dot(aside, hit.normal) / vec3_dot(bundle->direction, hit.normal);
    return true;
}

static void cast_one_at_body(const bundle_cast *cast, uint32_t ray, uint32_t slot, const placed_shape *body) {
    ground_hit hit = {.found = true, .slot = slot};
    if (!cast_beside(cast, ray, vec3(0, 0, 0), body, &hit)) {
        far_vec3 aside = step_off_seam(cast->bundle->direction);
        if (!cast_beside(cast, ray, aside, body, &hit) &&
            !cast_beside(cast, ray, vec3_negate(aside), body, &hit)) {
            return;
        }
    }
    ground_hit *best = &cast->hits[ray];
    const body_store *bodies = scene_bodies(cast->physics);
    if (best->found && best->slot == 0 && hit.distance > best->distance - FLUSH_METRES) {
        return;
    }
    if (!best->found || hit.distance < best->distance ||
        (hit.distance == best->distance && store_id(bodies, slot) < store_id(bodies, best->slot))) {
        *best = hit;
    }
}

static void cast_all_at_body(const bundle_cast *cast, const body_def *owner, uint32_t slot) {
    const ray_bundle *bundle = cast->bundle;
    const body_store *bodies = scene_bodies(cast->physics);
    body_row row = store_row(bodies, slot);
    const body_profile *profile = row_profile(bodies, row);
    const far_position at = row_position(bodies, row);
    float radius = 1.001f * profile->outer_radius;
    if (!boxes_overlap(position_offset(&bundle->origin, &at), vec3(radius, radius, radius), cast->centre,
                       cast->half) ||
        profile->def.sensor || !may_collide(owner, &profile->def)) {
        return;
    }
    const placed_shape body = scene_place_body(cast->physics, slot, &bundle->origin,
                                               vec3_length(vec3_add(vec3_abs(cast->centre), cast->half)));
    // In the body's own axes, where its bounds are tight.
    far_vec3 half =
        vec3_add(body.form.half_extents, vec3(body.form.radius, body.form.radius, body.form.radius));
    far_vec3 direction = basis_to_local(&body.axes, bundle->direction);
    for (uint32_t ray = 0; ray < bundle->count; ray++) {
        far_vec3 start = basis_to_local(&body.axes, vec3_sub(bundle->starts[ray], body.centre));
        far_vec3 halfway = vec3_scale(direction, bundle->lengths[ray] / 2);
        if (boxes_overlap(vec3_add(start, halfway), vec3_abs(halfway), vec3(0, 0, 0), half)) {
            cast_one_at_body(cast, ray, slot, &body);
        }
    }
}

static void cast_at_terrain(const bundle_cast *cast, terrain_view *view) {
    const ray_bundle *bundle = cast->bundle;
    cast_hit hits[BUNDLE_RAYS_MAX];
    uint32_t met =
        terrain_cast_rays(view, &bundle->origin, bundle->starts, cast->travels, bundle->count, hits);
    for (uint32_t ray = 0; ray < bundle->count; ray++) {
        if ((met >> ray & 1) && is_ground(bundle, &hits[ray])) {
            cast->hits[ray] = (ground_hit){.found = true,
                                           .material = hits[ray].material,
                                           .distance = hits[ray].fraction * bundle->lengths[ray],
                                           .normal = hits[ray].normal};
        }
    }
}

void scene_find_ground(const scene *physics, uint32_t worker, const ray_bundle *bundle,
                       ground_hit hits[BUNDLE_RAYS_MAX]) {
    bundle_cast cast;
    cast.physics = physics;
    cast.bundle = bundle;
    cast.hits = hits;
    far_vec3 low = bundle->starts[0];
    far_vec3 high = low;
    for (uint32_t ray = 0; ray < bundle->count; ray++) {
        cast.travels[ray] = vec3_scale(bundle->direction, bundle->lengths[ray]);
        far_vec3 end = vec3_add(bundle->starts[ray], cast.travels[ray]);
        low = vec3_min(low, vec3_min(bundle->starts[ray], end));
        high = vec3_max(high, vec3_max(bundle->starts[ray], end));
        hits[ray].found = false;
    }
    cast.centre = vec3_scale(vec3_add(low, high), 0.5f);
    cast.half = vec3_sub(high, cast.centre);

    const body_store *bodies = scene_bodies(physics);
    const body_def *owner = &row_profile(bodies, store_row(bodies, bundle->owner))->def;
    if (owner->mask & LAYER_TERRAIN) {
        cast_at_terrain(&cast, scene_terrain_view(physics, worker));
    }
    const collision_filter solids = solid_filter(owner);
    const far_vec3 margin = vec3(2 * SEAM_METRES, 2 * SEAM_METRES, 2 * SEAM_METRES);
    const u32_array *near = scene_candidates_within(physics, worker, &bundle->origin, vec3_sub(low, margin),
                                                    vec3_add(high, margin), &solids);
    for (size_t i = 0; i < near->count; i++) {
        if (near->items[i] != bundle->owner) {
            cast_all_at_body(&cast, owner, near->items[i]);
        }
    }
}
