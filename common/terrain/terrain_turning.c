// Conservative advancement, as in turning_cast.c. The ground is not convex, so each step lists the surfaces
// within some distance, and goes no further than that distance or than any of their planes allows. A
// turning shape may still come to a ridge that faced away from it, so a step that ends too deep is halved.
#include "common/terrain/terrain_turning.h"

// How far a step looks: this, or a share of the shape's radius if that is more.
#define LOOK_METRES 0.5f
#define LOOK_SHARE 0.25f
#define KNOWN_SURFACE_COSINE 0.9f

bool is_known_surface(const known_surfaces *known, far_vec3 normal) {
    for (uint32_t i = 0; i < known->count; i++) {
        if (vec3_dot(known->normals[i], normal) > KNOWN_SURFACE_COSINE) {
            return true;
        }
    }
    return false;
}

// Moves `time` on to when the sphere around the shape touches the ground. False when it never does.
static bool skip_open_air(terrain_view *view, const far_position *frame, const moving_shape *mover,
                          float *time) {
    const placed_shape around = {shape_sphere(shape_outer_radius(&mover->start.form)),
                                 vec3_add_scaled(mover->start.centre, mover->travel, *time),
                                 mover->start.axes};
    cast_hit hit;
    if (!terrain_cast_shape(view, frame, &around, vec3_scale(mover->travel, 1 - *time), &hit)) {
        return false;
    }
    *time += hit.fraction * (1 - *time);
    return true;
}

bool terrain_cast_turning(terrain_view *view, const far_position *frame, const moving_shape *mover,
                          overlap_limit limit, const known_surfaces *known, float *time) {
    float distance = vec3_length(mover->travel);
    float speed = distance + mover->turn_metres + mover->roll_metres;
    float look = float_max(LOOK_METRES, LOOK_SHARE * shape_outer_radius(&mover->start.form));
    uint32_t steps = turning_steps_max(vec3_length(mover->turn)) + (uint32_t)(speed / look);
    uint32_t count = 0;
    float last_step = 0;
    for (*time = 0; *time < 1; steps--) {
        if (count == 0 && distance * (1 - *time) > look && !skip_open_air(view, frame, mover, time)) {
            return false;
        }
        const placed_shape now = moving_shape_at(mover, *time);
        float reach = speed * (1 - *time);
        float step = reach <= look ? 1 : look / speed;
        manifold touches[TERRAIN_MAX_MANIFOLDS];
        count = terrain_collide(view, frame, &now, float_min(reach, look), touches);
        for (uint32_t i = 0; i < count && *time == 0; i++) {
            limit = is_known_surface(known, touches[i].normal)
                        ? limit
                        : limit_from(limit, least_separation(&touches[i]));
        }
        float least_room = __builtin_inff();
        for (uint32_t i = 0; i < count; i++) {
            float room = least_separation(&touches[i]) + limit.depth;
            if (!is_known_surface(known, touches[i].normal)) {
                least_room = float_min(least_room, room);
                step = room > limit.tolerance
                           ? float_min(step, time_to_surface(mover, &now, &touches[i], room))
                           : step;
            }
        }
        if (least_room < -limit.tolerance && last_step * speed > limit.tolerance && steps > 0) {
            last_step /= 2;
            *time -= last_step;
            continue;
        }
        if (least_room <= limit.tolerance || steps == 0 || *time + step == *time) {
            return true;
        }
        *time += step;
        last_step = step;
    }
    return false;
}
