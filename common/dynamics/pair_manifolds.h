// Where two bodies, or a body and terrain, touch now or will touch during this tick. A test on
// relative positions and velocities alone decides it.
#pragma once

#include "common/dynamics/scene_state.h"
#include "common/terrain/terrain_collide.h"

enum {
    PAIR_MANIFOLDS_MAX = 2 * TERRAIN_MAX_MANIFOLDS
};

// In the frame of A's centre. For one made at a time of impact, the points and the offset are as they
// will be, and the separations are as they are now.
typedef struct {
    manifold touch;
    far_vec3 offset; // to B's centre
    bool at_impact;
    float time; // of the impact, as a share of the tick; 0 when it is not known
} pair_manifold;

// True when `high` is to be body A: the dynamic one, or else the smaller.
static inline bool high_leads(const body_profile *low, const body_profile *high) {
    return high->rank < low->rank;
}

bool manifold_of_bodies(const step_timing *timing, const near_body *a, const near_body *b,
                        pair_manifold *found);
// Passing right through a sensor during the tick counts. `found` gets no points.
bool manifold_of_sensor(const near_body *a, const near_body *b, pair_manifold *found);
uint32_t manifolds_of_terrain(terrain_view *ground, const step_timing *timing, const near_body *a,
                              pair_manifold found[PAIR_MANIFOLDS_MAX]);

// True when a corner swings too far in a tick for a margin and a straight sweep to stand for its arc.
static inline bool turn_fast(const near_body *a, const near_body *b) {
    float thinnest = float_min(a->profile->inner_radius, b->profile->inner_radius);
    return a->swing + b->swing > float_min(FAST_SWING_METRES, thinnest / 4);
}

// The ground is broad, so a margin serves for longer.
static inline bool turns_fast_for_terrain(const near_body *a) {
    return a->swing > float_clamp(a->profile->inner_radius / 2, FAST_SWING_METRES, SPIN_MARGIN_MAX_METRES);
}

// These are for those. The pair must not touch now, and `second` is B's shape as the pair's frame has it.
// `close` is their manifold if they are within their margins, and otherwise NULL.
bool manifold_of_turning_bodies(const near_body *a, const near_body *b, const placed_shape *second,
                                const manifold *close, pair_manifold *found);
uint32_t manifolds_of_turning_on_terrain(terrain_view *ground, const near_body *a,
                                         pair_manifold found[PAIR_MANIFOLDS_MAX]);
