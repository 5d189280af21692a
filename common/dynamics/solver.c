// Runs the solver's passes in order.
#include "common/dynamics/solver.h"

#include "common/math/trig.h"

typedef struct {
    solver_job job;
    const colouring *plan;
    const kernel_set *kernels;
    workers *pool;
    body_stage for_bodies;
    contact_stage for_contacts;
    size_t first_colour, end_colour;
} solver_pass;

void solver_free(solver *state) {
    ARRAY_FREE(state->bodies);
    ARRAY_FREE(state->moves);
    ARRAY_FREE(state->extras);
    ARRAY_FREE(state->constraints);
    colouring_free(&state->plan);
}

void solver_resize(solver *state, size_t count) {
    size_t padded = (count + BLOCK_ROWS - 1) / BLOCK_ROWS * BLOCK_ROWS;
    ARRAY_RESIZE(state->bodies, padded);
    ARRAY_RESIZE(state->moves, padded);
    ARRAY_RESIZE(state->extras, padded);
    for (size_t i = count; i < padded; i++) {
        state->bodies.items[i] = (solver_body){0};
        state->moves.items[i] = (solver_move){0};
        state->extras.items[i] = (solver_extra){0};
    }
}

static void body_task(void *context, size_t piece, size_t end, uint32_t worker) {
    (void)worker;
    const solver_pass *pass = context;
    const uint32_t *firsts = pass->plan->first_bodies;
    pass->kernels->run_bodies(&pass->job, pass->for_bodies, firsts[piece], firsts[end]);
}

static void contact_task(void *context, size_t piece, size_t end, uint32_t worker) {
    (void)worker;
    const solver_pass *pass = context;
    for (size_t colour = pass->first_colour; colour < pass->end_colour; colour++) {
        const uint32_t *firsts = &pass->plan->first_batches.items[colour * pass->plan->pieces];
        pass->kernels->run_contacts(&pass->job, pass->for_contacts, firsts[piece], firsts[end]);
    }
}

static void run_bodies(solver_pass *pass, body_stage stage) {
    pass->for_bodies = stage;
    workers_run(pass->pool, pass->plan->pieces, 1, body_task, pass);
}

// Pieces do not wait for each other between the colours, so several suit only a stage that changes no body.
static void run_at_once(solver_pass *pass, contact_stage stage, size_t first_colour, size_t end_colour) {
    pass->for_contacts = stage;
    pass->first_colour = first_colour;
    pass->end_colour = end_colour;
    workers_run(pass->pool, pass->plan->pieces, 1, contact_task, pass);
}

static void run_colour_range(solver_pass *pass, contact_stage stage, size_t first, size_t end) {
    for (size_t colour = first; colour < end; colour++) {
        run_at_once(pass, stage, colour, colour + 1);
    }
}

static void run_colours(solver_pass *pass, contact_stage stage) {
    const colouring *plan = pass->plan;
    run_colour_range(pass, stage, 0, plan->first_heavy_colour);
    pass->job.repeating = true;
    for (int repeat = 1; repeat < HEAVY_PASSES && (stage == CONTACTS_PUSH || stage == CONTACTS_RELAX);
         repeat++) {
        run_colour_range(pass, stage, plan->first_heavy_colour, plan->first_fixed_colour);
    }
    pass->job.repeating = false;
    run_colour_range(pass, stage, plan->first_heavy_colour, plan->colours);
}

// The three coefficients of a damped spring, in the form that Box2D and Box3D give them.
static softness softness_of(float hertz, float stiffening, float seconds) {
    float omega = 2 * FLOAT_PI * hertz * stiffening;
    float damping = 2 * CONTACT_DAMPING_RATIO * stiffening + seconds * omega;
    float stiffness = seconds * omega * damping;
    return (softness){omega / damping, stiffness / (1 + stiffness), 1 / (1 + stiffness)};
}

void solver_run(solver *state, contact_array *contacts, bool any_bounce, const step_timing *timing,
                const kernel_set *kernels, workers *pool) {
    float seconds = timing->substep_seconds;
    const colouring_job wanted = {contacts, state->bodies.items, state->bodies.count,
                                  seconds,  any_bounce,          kernels};
    colouring_update(&state->plan, &wanted, pool);
    ARRAY_RESIZE(state->constraints, state->plan.constraint_bytes / sizeof(cache_line) + 1);
    solver_pass pass = {
        .job = {.timing = *timing,
                .soft = {{softness_of(CONTACT_HERTZ, 1, seconds),
                          softness_of(FIXED_CONTACT_HERTZ, 1, seconds)},
                         {softness_of(CONTACT_HERTZ, HEAVY_STIFFENING, seconds),
                          softness_of(FIXED_CONTACT_HERTZ, HEAVY_STIFFENING, seconds)}},
                .any_bounce = any_bounce,
                .bodies = state->bodies.items,
                .moves = state->moves.items,
                .extras = state->extras.items,
                .contacts = contacts->items,
                .order = state->plan.order.items,
                .batches = state->plan.batches.items,
                .shared = state->plan.pieces > 1,
                .constraints = (char *)state->constraints.items},
        .plan = &state->plan,
        .kernels = kernels,
        .pool = pool,
    };
    run_at_once(&pass, CONTACTS_PREPARE, 0, state->plan.colours);
    for (uint32_t substep = 0; substep < timing->substeps; substep++) {
        run_bodies(&pass, BODIES_ACCELERATE);
        if (substep == 0) {
            run_colours(&pass, CONTACTS_WARM_START);
        }
        run_colours(&pass, CONTACTS_PUSH);
        run_bodies(&pass, BODIES_MOVE);
        run_colours(&pass, CONTACTS_RELAX);
    }
    if (any_bounce) {
        run_colours(&pass, CONTACTS_BOUNCE);
    }
    run_at_once(&pass, CONTACTS_STORE, 0, state->plan.colours);
    run_bodies(&pass, BODIES_FINISH);
}
