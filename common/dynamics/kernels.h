// The vector kernels, what they work on, and the choice of a width at run time.
#pragma once

#include "common/dynamics/body_store.h"
#include "common/dynamics/compute.h"
#include "common/dynamics/contact.h"
#include "common/dynamics/wheel_solver.h"

// The box that a body may touch during the next tick, small enough to test many pairs quickly. Each
// axis is a wrapping centre above a half size, both 16 bits of 1/128 m.
typedef struct {
    uint32_t axis[3];
    // The radius of a sphere about the same centre, in 1/64 m, above its index among the near bodies.
    uint32_t radius_and_index;
} swept_bounds;

enum {
    BOUNDS_RADIUS_SHIFT = 23,
    BOUNDS_RADIUS_MAX = 511,
    BOUNDS_INDEX_MASK = (1 << BOUNDS_RADIUS_SHIFT) - 1
};

// The two halves of a sum of digests wrap apart, as lanes do.
typedef struct {
    uint32_t half[2];
} digest_sum;

typedef struct {
    step_timing timing;
    body_block *blocks;
    size_t block_count;
    body_profile *profiles;
    swept_bounds *bounds;
} advance_job;

// The path of a body that is coasting, from where it was when it was last looked up.
typedef struct {
    uint32_t lattice[3];
    float reach; // around its centre, with margins; infinite for a body that is not coasting
    far_vec3 velocity;
    uint32_t stamp; // twice the scene's count of steps at that time, and 1 more if it falls
} body_course;

enum {
    // The row kernels take at most this many at a time: few enough to stay in the nearest cache between them.
    PASS_BLOCKS = 16
};

// A row that needs a new fat box, and that box in grid units from its chunk's corner.
typedef struct {
    uint32_t row;
    int32_t low[3], high[3];
} row_refit;

// What fitting has found so far. Its lists must have room for every row.
typedef struct {
    row_refit *refits;
    uint32_t *motionless; // slots that may sleep with nothing to hold them up
    size_t refit_count, motionless_count;
    digest_sum digest;
} fit_results;

// What contacts read and change most. One cache line, in fours.
typedef struct {
    far_vec3 velocity;
    float inverse_mass;
    far_vec3 spin;
    float relaxed_power;               // see energy_of_lift
    far_vec3 inverse_inertia_diagonal; // in world axes
    uint32_t last_bounce;              // one more than the sub-step in which it last bounced, or 0
    far_vec3 inverse_inertia_products; // yz, xz, xy
    float bounced_speed;               // as its last bounce left it, with its spin counted in
} solver_body;

// Of B's point against A's, where they meet. `offset` is from A's centre to B's.
static inline far_vec3 relative_velocity(const solver_body *a, const solver_body *b, far_vec3 from_a,
                                         far_vec3 offset) {
    return vec3_add(vec3_sub(b->velocity, a->velocity),
                    vec3_sub(vec3_cross(b->spin, vec3_sub(from_a, offset)), vec3_cross(a->spin, from_a)));
}

// How far a body has gone since the tick began.
typedef struct {
    far_vec3 moved;
    float pushed_power; // see energy_of_lift
    far_vec3 turned;    // as a rotation vector
    float core_radius;
} solver_move;

// The rest of what the solver knows about a body.
typedef struct {
    far_vec3 free_velocity; // in this sub-step, before contacts acted
    float linear_keep;
    far_vec3 free_spin;
    float angular_keep;
    far_vec3 gravity;
    uint32_t tumbling_profile; // its profile if it tumbles, or else 0
    far_quat rotation;
} solver_extra;

// As many contacts as there are lanes, which share no dynamic body and have equally many points.
typedef struct {
    size_t offset_bytes; // of its constraints
    uint32_t first;      // in the solver's order
    uint8_t count, points;
    bool burdened;
    bool fixed; // no B is dynamic
} contact_batch;

// A spring and damper, as an implicit step applies it.
typedef struct {
    float bias_rate, mass_scale, impulse_scale;
} softness;

typedef struct {
    step_timing timing;
    softness soft[2][2]; // by a batch's `burdened` and `fixed`
    uint32_t substep;
    bool shared;    // between threads
    bool repeating; // a pass that will be run again, and so adds nothing to the tick's impulse
    solver_body *bodies;
    solver_move *moves;
    solver_extra *extras;
    body_profile *profiles;
    contact *contacts;
    const uint32_t *order;
    const contact_batch *batches;
    char *constraints;
    uint32_t *closing_lanes; // by batch: a bit for each contact that may bounce in this sub-step
} solver_job;

typedef enum {
    BODIES_ACCELERATE,
    BODIES_MOVE,
    BODIES_FINISH
} body_stage;
typedef enum {
    CONTACTS_PREPARE,
    CONTACTS_FIND_CLOSING,
    CONTACTS_FOLLOW_BOUNCES,
    CONTACTS_WARM_START,
    CONTACTS_PUSH,
    CONTACTS_RELAX,
    CONTACTS_STORE
} contact_stage;

typedef struct {
    const char *name;
    uint32_t lanes;
    // Moves the rows that the solver did not. Lists all that have left their chunks, and returns how many.
    size_t (*move_rows)(const advance_job *job, size_t first_block, size_t end_block, uint32_t *crossed);
    // Bounds and digests rows that have been moved, and asks memory for the next ones.
    void (*fit_rows)(const advance_job *job, size_t first_block, size_t end_block, fit_results *results);
    // Copies to `kept` the pairs whose bounds overlap, and returns how many.
    size_t (*keep_near)(swept_bounds *bounds, const uint64_t *pairs, size_t count, uint64_t *kept);
    // Keeps at the front the pairs whose courses may meet, and returns how many. Each one's low body must be
    // coasting.
    size_t (*keep_converging)(body_course *courses, const step_timing *timing, uint64_t *pairs, size_t count);
    // Bodies go in whole blocks, so the arrays are padded to one.
    void (*run_bodies)(const solver_job *job, body_stage stage, size_t begin, size_t end);
    void (*run_contacts)(const solver_job *job, contact_stage stage, size_t first_batch, size_t end_batch);
    size_t (*constraint_bytes)(uint32_t points);
    void (*solve_wheels)(solver_chassis *all, size_t count, float seconds);
} kernel_set;

const kernel_set *kernels_choose(simd_choice choice);

#define DECLARE_KERNELS(width)                                                                               \
    size_t move_rows_##width(const advance_job *job, size_t first_block, size_t end_block,                   \
                             uint32_t *crossed);                                                             \
    void fit_rows_##width(const advance_job *job, size_t first_block, size_t end_block,                      \
                          fit_results *results);                                                             \
    size_t keep_near_##width(swept_bounds *bounds, const uint64_t *pairs, size_t count, uint64_t *kept);     \
    size_t keep_converging_##width(body_course *courses, const step_timing *timing, uint64_t *pairs,         \
                                   size_t count);                                                            \
    void run_bodies_##width(const solver_job *job, body_stage stage, size_t begin, size_t end);              \
    void run_contacts_##width(const solver_job *job, contact_stage stage, size_t first_batch,                \
                              size_t end_batch);                                                             \
    void solve_wheels_##width(solver_chassis *all, size_t count, float seconds);                             \
    size_t constraint_bytes_##width(uint32_t points)

DECLARE_KERNELS(1);
DECLARE_KERNELS(4);
DECLARE_KERNELS(8);
