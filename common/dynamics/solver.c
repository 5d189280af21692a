// The contact solver. It takes the bodies that are near something, and their contacts, and advances them by a
// tick. The method is Erin Catto's soft step ("Solver2D", Box2D and Box3D): sequential impulses, with many
// small steps in place of many iterations. This file runs the passes in order, colouring.c orders the
// contacts, and kernels/solve_bodies.c and kernels/solve_contacts.c do the arithmetic.
//
//   mark, colour                find the burdened contacts, and put all in order
//   prepare                     turn each contact into a constraint
//   for each sub-step:
//       bounce                  carry out its collisions with restitution, one by one (bounces.c)
//       accelerate              apply gravity, damping and the last sub-step's impulses
//       warm start              apply the last tick's impulses (in the first sub-step only)
//       push                    solve the contacts as springs, which push overlaps apart
//       move                    add the velocities to the displacements
//       relax                   solve the contacts as rigid, with no push
//   store, finish               keep the impulses for the next tick, and turn the bodies (kernels/tumble.h)
//
// Sub-steps. A tick is cut into sub-steps of at most 1/240 s, so contacts are about as stiff at any tick
// rate. Manifolds are made once a tick. A sub-step keeps their normals and levers, and works out each
// separation from how far the two bodies have moved and turned. The solver sees only those displacements and
// never a position, so it is equally exact everywhere in the world. A point that is still apart is
// speculative: it lets the bodies close the gap and no more.
//
// Soft contacts. An overlap is pushed out by a heavily damped spring, whose frequency is given rather than
// its stiffness, so it behaves alike for any mass. The speed that the spring adds moves the bodies, and the
// relaxing pass then takes it away, so that bodies which start inside each other do not fly apart.
//
// Warm starting. One pass carries a load only a little way down a stack. So each point keeps its impulse and
// starts from it on the next sub-step, and the narrow phase hands it on to the next tick's manifold. A stack
// at rest then starts from the answer.
//
// Colouring. Contacts are coloured so that no two of one colour share a dynamic body. Colours are solved one
// after another, and within one no contact reads what another writes. Contacts with bodies that cannot be
// pushed come last, so that any error which remains is between dynamic bodies and not through a floor.
//
// Lanes. A batch is up to 1, 4 or 8 contacts of one colour with equally many points, one in each lane of a
// vector. The kernels are written once and compiled for each width.
//
// Bounces. These passes never make a body bounce. Before each sub-step, bounces.c takes the contacts that
// have restitution and will close in it, in order of time, and changes their bodies' velocities. The passes
// then find those contacts parting.
//
// Heavy on light. A light body under a much heavier one passes on only a small part of the load in each pass,
// and a spring that is sized for the light body gives way. load_paths.c marks as burdened the few contacts at
// which that would show. They get colours of their own, stiffer springs and more passes. The two go together:
// a spring that is n times as stiff needs n pushing passes, or a stack on it sways more and more.
//
// The same bits everywhere. Contacts arrive in order of their bodies' ids, and one thread colours them in
// that order, so colours follow from the world's state and not from slots or from the order in which
// pairs were found. Threads and the lane width decide only how a colour is cut into pieces and batches, which
// cannot matter, since its contacts are independent. Each lane does the same IEEE operations at every width,
// and nothing is summed across lanes or threads.
#include "common/dynamics/solver.h"

#include "common/math/trig.h"

enum {
    SHARED_REPEAT_BATCHES = 64 // in a colour, on average; fewer are not worth a meeting of threads
};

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
    ARRAY_FREE(state->forces);
    ARRAY_FREE(state->constraints);
    ARRAY_FREE(state->closing_lanes);
    bounces_free(&state->bouncing);
    contact_graph_free(&state->graph);
    load_paths_free(&state->loads);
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

// Threads do not wait for each other between these colours. So a stage that changes bodies must be given one
// colour at a time.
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

// Gives the burdened colours all but the last of their passes.
static void repeat_burdened(solver_pass *pass, contact_stage stage, int passes) {
    const colouring *plan = pass->plan;
    size_t colours = plan->first_fixed_colour - plan->first_burdened_colour;
    if (colours == 0) {
        return;
    }
    size_t first = plan->first_batches.items[(size_t)plan->first_burdened_colour * plan->pieces];
    size_t end = plan->first_batches.items[(size_t)plan->first_fixed_colour * plan->pieces];
    pass->job.repeating = true;
    for (int repeat = 1; repeat < passes; repeat++) {
        if (end - first < SHARED_REPEAT_BATCHES * colours) {
            pass->kernels->run_contacts(&pass->job, stage, first, end);
        } else {
            run_colour_range(pass, stage, plan->first_burdened_colour, plan->first_fixed_colour);
        }
    }
    pass->job.repeating = false;
}

static void run_colours(solver_pass *pass, contact_stage stage) {
    const colouring *plan = pass->plan;
    run_colour_range(pass, stage, 0, plan->first_burdened_colour);
    if (stage == CONTACTS_PUSH || stage == CONTACTS_RELAX) {
        repeat_burdened(pass, stage, stage == CONTACTS_PUSH ? BURDEN_PUSHES : BURDEN_RELAXES);
    }
    run_colour_range(pass, stage, plan->first_burdened_colour, plan->colours);
}

// The kernels pick out the few contacts that may bounce, and one thread takes those in turn.
static void bounce(solver *state, const contact_array *contacts, solver_pass *pass) {
    const colouring *plan = pass->plan;
    run_at_once(pass, CONTACTS_FIND_CLOSING, 0, plan->colours);
    for (size_t i = 0; i < plan->batches.count; i++) {
        const contact_batch *batch = &plan->batches.items[i];
        for (uint32_t lanes = state->closing_lanes.items[i] & ((1u << batch->count) - 1); lanes;
             lanes &= lanes - 1) {
            contact_graph_build(&state->graph, contacts, state->bodies.count);
            bounces_foresee(&state->bouncing, &pass->job, &state->graph,
                            plan->order.items[batch->first + (uint32_t)__builtin_ctz(lanes)]);
        }
    }
    if (bounces_run(&state->bouncing, &pass->job, &state->graph)) {
        run_at_once(pass, CONTACTS_FOLLOW_BOUNCES, 0, plan->colours);
    }
}

// The three coefficients of a damped spring, in the form that Box2D and Box3D give them.
static softness softness_of(float hertz, float stiffening, float seconds) {
    float omega = 2 * FLOAT_PI * hertz * stiffening;
    float damping = 2 * CONTACT_DAMPING_RATIO * stiffening + seconds * omega;
    float stiffness = seconds * omega * damping;
    return (softness){.bias_rate = omega / damping,
                      .mass_scale = stiffness / (1 + stiffness),
                      .impulse_scale = 1 / (1 + stiffness)};
}

void solver_run(solver *state, contact_array *contacts, bool any_bounce, const step_timing *timing,
                const kernel_set *kernels, workers *pool) {
    float seconds = timing->substep_seconds;
    state->graph.current = false;
    bounces_begin(&state->bouncing);
    load_paths_mark(&state->loads, &state->graph, contacts, state->bodies.items, state->bodies.count, timing,
                    pool);
    const colouring_job wanted = {.contacts = contacts,
                                  .bodies = state->bodies.items,
                                  .body_count = state->bodies.count,
                                  .kernels = kernels};
    colouring_update(&state->plan, &wanted, pool);
    ARRAY_RESIZE(state->constraints, state->plan.constraint_bytes / sizeof(cache_line) + 1);
    ARRAY_RESIZE(state->closing_lanes, state->plan.batches.count);
    solver_pass pass = {
        .job = {.timing = *timing,
                .soft = {{softness_of(CONTACT_HERTZ, 1, seconds),
                          softness_of(FIXED_CONTACT_HERTZ, 1, seconds)},
                         {softness_of(CONTACT_HERTZ, BURDEN_STIFFENING, seconds),
                          softness_of(FIXED_CONTACT_HERTZ, BURDEN_STIFFENING, seconds)}},
                .bodies = state->bodies.items,
                .moves = state->moves.items,
                .extras = state->extras.items,
                .contacts = contacts->items,
                .order = state->plan.order.items,
                .batches = state->plan.batches.items,
                .closing_lanes = state->closing_lanes.items,
                .shared = state->plan.pieces > 1,
                .constraints = (char *)state->constraints.items},
        .plan = &state->plan,
        .kernels = kernels,
        .pool = pool,
    };
    run_at_once(&pass, CONTACTS_PREPARE, 0, state->plan.colours);
    for (uint32_t substep = 0; substep < timing->substeps; substep++) {
        pass.job.substep = substep;
        if (any_bounce) {
            bounce(state, contacts, &pass);
        }
        forces_apply(&state->forces, &pass.job, substep);
        run_bodies(&pass, BODIES_ACCELERATE);
        if (substep == 0) {
            run_colours(&pass, CONTACTS_WARM_START);
        }
        run_colours(&pass, CONTACTS_PUSH);
        run_bodies(&pass, BODIES_MOVE);
        run_colours(&pass, CONTACTS_RELAX);
    }
    forces_measure(&state->forces, &pass.job);
    run_at_once(&pass, CONTACTS_STORE, 0, state->plan.colours);
    bounces_finish(&state->bouncing, contacts->items);
}

void solver_finish(solver *state, const step_timing *timing, const kernel_set *kernels, workers *pool) {
    solver_pass pass = {.job = {.timing = *timing,
                                .bodies = state->bodies.items,
                                .moves = state->moves.items,
                                .extras = state->extras.items,
                                .profiles = state->profiles},
                        .plan = &state->plan,
                        .kernels = kernels,
                        .pool = pool};
    run_bodies(&pass, BODIES_FINISH);
}
