// Tries seeded random spots, then ever higher ones, and then ever farther ones.
#include "server/sim/placement.h"

#include "common/dynamics/scene_query.h"
#include "common/terrain/terrain_collide.h"

enum {
    LEVEL_ATTEMPTS = 24,
    RISING_ATTEMPTS = 256,
    ALL_ATTEMPTS = 288,
    SLOPE_STEPS = 16
};

// Of the disc, on each of the last attempts. Newcomers that shared one spot would cost the square of their
// number.
#define WIDENING 1.25f
// Left under the body, so that it starts clear of what it stands on.
#define CLEARANCE_METRES 0.01f

static bool blocks(const void *context, uint32_t slot, const body_def *other) {
    (void)slot;
    const body_def *def = context;
    return !other->sensor && (def->layer & other->mask) && (other->layer & def->mask);
}

static far_vec3 point_in_disc(dice *chance, float radius) {
    for (;;) {
        float x = 2 * dice_unit(chance) - 1;
        float z = 2 * dice_unit(chance) - 1;
        if (x * x + z * z <= 1) {
            return vec3(x * radius, 0, z * radius);
        }
    }
}

static far_position above_ground(terrain_view *ground, const placed_shape *body, far_position at) {
    float half_height = shape_reach(&body->form, &body->axes).y;
    far_position foot = position_moved(at, vec3(0, -half_height, 0));
    far_position lifted = foot;
    terrain_lift_out_of_caves(ground, &lifted);
    terrain_lift_to_surface(ground, &lifted);
    if (!position_equal(&lifted, &foot)) {
        at = position_moved(lifted, vec3(0, half_height + CLEARANCE_METRES, 0));
    }
    // On a slope its side may still be in the ground.
    for (int step = 0; step < SLOPE_STEPS && terrain_overlaps(ground, &at, body); step++) {
        at = position_moved(at, vec3(0, CLEARANCE_METRES * (float)(1 + step * step), 0));
    }
    return at;
}

far_position find_free_spot(const scene *physics, const body_def *def, const body_state *state, float spread,
                            dice *chance) {
    if (shape_outer_radius(&def->form) > TERRAIN_MAX_SHAPE_METRES) {
        return state->position;
    }
    far_quat rotation = quat_normalize(state->rotation);
    const placed_shape body = {def->form, vec3(0, 0, 0), basis_of(rotation)};
    const collision_filter solids = solid_filter(def);
    const scene_filter filter = {.ignore_terrain = true, .among = &solids, .accept = blocks, .context = def};
    float height = 2 * shape_reach(&body.form, &body.axes).y + CLEARANCE_METRES;
    u64_array in_the_way = {0};
    far_position at = state->position;
    for (int attempt = spread > 0 ? 0 : LEVEL_ATTEMPTS; attempt < ALL_ATTEMPTS; attempt++) {
        spread = attempt < RISING_ATTEMPTS ? spread
                                           : WIDENING * float_max(spread, 2 * shape_outer_radius(&def->form));
        at = above_ground(scene_terrain_view(physics, 0), &body,
                          position_moved(state->position, point_in_disc(chance, spread)));
        if (attempt > LEVEL_ATTEMPTS && attempt < RISING_ATTEMPTS) {
            at = position_moved(at, vec3(0, height * (float)(attempt - LEVEL_ATTEMPTS), 0));
        }
        in_the_way.count = 0;
        scene_overlap(physics, 0, &def->form, &at, rotation, &filter, &in_the_way);
        if (in_the_way.count == 0) {
            break;
        }
    }
    ARRAY_FREE(in_the_way);
    return at;
}
