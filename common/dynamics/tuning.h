// The constants that the physics is tuned with, and what a tick rate and gravity make of them.
// The margin, the slop, the damping ratio, the push-out speed, the rate of sub-steps and the half second
// before sleep are those of Erin Catto's Box2D and Box3D. The two frequencies are close to their 30 and 60
// Hz.
#pragma once

#include "common/math/vec3.h"

// Changing one of these changes results, so the simulation revision must rise with it.
enum {
    SUBSTEPS_PER_SECOND = 240
};                                   // at least, so that contacts are as stiff at any tick rate
#define CONTACT_MARGIN_METRES 0.02f  // shapes this close have a contact
#define SPIN_MARGIN_MAX_METRES 0.25f // added for corners that turn towards each other
#define FAST_SWING_METRES 0.02f      // corners that turn further in a tick are swept along their arcs
#define CONTACT_SLOP_METRES 0.005f   // a graze this shallow is no collision
#define CONTACT_HERTZ 36.0f          // between dynamic bodies
#define FIXED_CONTACT_HERTZ 60.0f    // against what cannot be pushed
#define CONTACT_DAMPING_RATIO 10.0f
#define CONTACT_PATCH_SHARE 0.05f    // of a round contact's radius: the arm at which friction resists a spin
#define PUSH_OUT_SPEED 3.0f          // m/s at most; it moves a body and leaves it no velocity
#define MANIFOLD_REUSE_METRES 0.005f // relative motion before a manifold is made again
#define MANIFOLD_AGEING_METRES 0.00005f // counted as motion on each tick, since moves are rounded
#define MANIFOLD_KEPT_GAP_METRES 0.023f // within the margins of two bodies' bounds
enum {
    MANIFOLD_SWEEPS_MAX = 8
};                                  // over one manifold's points in one pass
#define MANIFOLD_SETTLED_SPEED 0.1f // m/s; a sweep that changes less is the last
// A light body under a heavy one passes on only a small part of the load in each pass, so the contacts
// along that load are burdened: they get more passes and stiffer springs. Strains are in m/s^2, and are
// explained in load_paths.c.
#define BURDEN_MASS_RATIO 8.0f
#define BURDEN_FIRST_STRAIN 120.0f     // at the heavy body, for its load to be followed
#define BURDEN_LEAST_STRAIN 40.0f      // further on
#define BURDEN_STRAIN 1000.0f          // summed along the way
#define BURDEN_KEPT_SHARE 0.3f         // of each of those, for a contact that was burdened on the last tick
#define BURDEN_KEPT_AT_REST_SHARE 0.6f // of the sum, once it has come to rest
#define BURDEN_IMPACT_SECONDS 0.4f     // an impact counts as the load that would stop it in this time
#define BURDEN_STIFFENING 4.0f // of frequency and damping ratio; its square must not pass BURDEN_PUSHES
enum {
    BURDEN_PUSHES = 16,
    BURDEN_RELAXES = 8
};
// Slow impacts do not bounce, or resting bodies never would. The least speed that does is what gravity adds
// in these times: the first for all of it, and the second for the part that lies along the contact's normal.
#define BOUNCE_ANY_SECONDS 0.005f
#define BOUNCE_PRESSED_SECONDS 0.045f
#define BOUNCE_TOUCH_METRES 0.0005f // points this close share in a collision
enum {
    BOUNCES_MAX = 64 // of one contact in a tick
};
#define SLEEP_SPEED 0.03f // m/s, of the fastest point

typedef struct {
    float tick_seconds, substep_seconds;
    uint32_t substeps;
    uint32_t turns; // a tick's rotation is applied in this many parts, each short enough to be accurate
    far_vec3 gravity;
    float bounce_speed;   // the least that bounces, across gravity
    uint32_t sleep_ticks; // how long a body must be still; 0 when nothing sleeps
} step_timing;

static inline step_timing step_timing_of(uint32_t tick_rate, far_vec3 gravity, bool sleep) {
    uint32_t substeps = (SUBSTEPS_PER_SECOND + tick_rate - 1) / tick_rate;
    return (step_timing){
        .tick_seconds = 1.0f / (float)tick_rate,
        .substep_seconds = 1.0f / (float)(tick_rate * substeps),
        .substeps = substeps,
        .turns = (substeps + 3) / 4,
        .gravity = gravity,
        .bounce_speed = 0.01f + BOUNCE_ANY_SECONDS * vec3_length(gravity),
        .sleep_ticks = sleep ? tick_rate / 2 + 1 : 0,
    };
}
