// Colours and batches the contacts, and runs the solver's passes in order.
#include "common/dynamics/solver.h"

#include "common/math/trig.h"

enum {
    COLOURS_PER_ROUND = 32,
    BODY_GRAIN = 64 * BLOCK_ROWS,
    CONTACT_GRAIN = 128
};

#define NO_CLASS UINT32_MAX

// In the order in which they are solved. Contacts with fixed bodies come after those of the same
// bodies with others, so that the last word goes to what cannot be passed through.
enum {
    GROUP_PLAIN,
    GROUP_STRAINED,
    GROUP_STRAINED_FIXED,
    GROUP_FIXED,
    GROUP_SENSOR
};

typedef struct {
    solver_job job;
    const solver *state;
    const kernel_set *kernels;
    workers *pool;
    body_stage for_bodies;
    contact_stage for_contacts;
    size_t first_batch;
} solver_pass;

void solver_free(solver *state) {
    ARRAY_FREE(state->bodies);
    ARRAY_FREE(state->moves);
    ARRAY_FREE(state->extras);
    ARRAY_FREE(state->strain_hops);
    ARRAY_FREE(state->groups);
    ARRAY_FREE(state->batches);
    ARRAY_FREE(state->constraints);
    u32_array *lists[] = {&state->colours_used, &state->uncoloured, &state->classes,
                          &state->class_starts, &state->order,      &state->colour_ends};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        ARRAY_FREE(*lists[i]);
    }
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

// Gives the first free colour to each contact in `uncoloured`, and leaves there those that found none.
// A contact's class is its colour and its number of points. Returns how many colours were taken.
static uint32_t colour_round(solver *state, const contact *contacts, bool fixed, uint32_t first_colour) {
    uint32_t *used = state->colours_used.items;
    memset(used, 0, state->colours_used.count * sizeof *used);
    uint32_t taken = 0;
    size_t left = 0;
    for (size_t i = 0; i < state->uncoloured.count; i++) {
        uint32_t index = state->uncoloured.items[i];
        const contact *touch = &contacts[index];
        uint32_t other = fixed ? touch->actor_a : touch->actor_b;
        uint32_t open = ~(used[touch->actor_a] | used[other]);
        if (!open) {
            state->uncoloured.items[left++] = index;
            continue;
        }
        uint32_t colour = (uint32_t)__builtin_ctz(open);
        used[touch->actor_a] |= 1u << colour;
        used[other] |= 1u << colour;
        taken |= 1u << colour;
        state->classes.items[index] = (first_colour + colour) * MANIFOLD_MAX_POINTS + touch->points - 1;
    }
    state->uncoloured.count = left;
    return COLOURS_PER_ROUND - (uint32_t)__builtin_clz(taken);
}

// True when a much heavier body presses on the other, or is about to.
static bool crushes(const solver_body *a, const solver_body *b, const contact *touch, float seconds) {
    float lighter = float_max(a->inverse_mass, b->inverse_mass);
    if (lighter <= STRAIN_MASS_RATIO * float_min(a->inverse_mass, b->inverse_mass)) {
        return false;
    }
    const float *impulses = touch->data->impulse;
    float load = impulses[0] + impulses[1] + impulses[2] + impulses[3];
    return !(touch->flags & CONTACT_TOUCHING) ? touch->drift_metres == 0 || (touch->flags & CONTACT_AHEAD)
                                              : load * lighter > STRAIN_ACCELERATION * seconds;
}

// Counts down from the crushed bodies along their contacts.
static void spread_strain(solver *state, const contact_array *contacts) {
    uint8_t *hops = state->strain_hops.items;
    for (uint8_t level = STRAIN_HOPS; level > 0; level--) {
        for (size_t i = 0; i < contacts->count; i++) {
            const contact *touch = &contacts->items[i];
            if (state->groups.items[i] == GROUP_SENSOR ||
                (hops[touch->actor_a] != level && hops[touch->actor_b] != level)) {
                continue;
            }
            bool fixed = touch->flags & CONTACT_FIXED;
            uint32_t next = hops[touch->actor_a] == level ? touch->actor_b : touch->actor_a;
            state->groups.items[i] = fixed ? GROUP_STRAINED_FIXED : GROUP_STRAINED;
            if (!fixed && hops[next] < level) {
                hops[next] = (uint8_t)(level - 1);
            }
        }
    }
}

static void group_contacts(solver *state, const contact_array *contacts, float substep_seconds) {
    ARRAY_RESIZE(state->groups, contacts->count);
    ARRAY_RESIZE(state->strain_hops, state->bodies.count);
    memset(state->strain_hops.items, 0, state->strain_hops.count);
    bool strained = false;
    for (size_t i = 0; i < contacts->count; i++) {
        const contact *touch = &contacts->items[i];
        const solver_body *a = &state->bodies.items[touch->actor_a];
        const solver_body *b = &state->bodies.items[touch->actor_b];
        uint8_t group = touch->flags & CONTACT_SENSOR  ? GROUP_SENSOR
                        : touch->flags & CONTACT_FIXED ? GROUP_FIXED
                                                       : GROUP_PLAIN;
        state->groups.items[i] = group;
        if (group == GROUP_PLAIN && crushes(a, b, touch, substep_seconds)) {
            state->strain_hops.items[a->inverse_mass > b->inverse_mass ? touch->actor_a : touch->actor_b] =
                STRAIN_HOPS;
            strained = true;
        }
    }
    if (strained) {
        spread_strain(state, contacts);
    }
}

static uint32_t colour_contacts(solver *state, const contact_array *contacts) {
    ARRAY_RESIZE(state->colours_used, state->bodies.count);
    ARRAY_RESIZE(state->classes, contacts->count);
    ARRAY_RESERVE(state->uncoloured, contacts->count + 1);
    memset(state->classes.items, 0xff, contacts->count * sizeof *state->classes.items);
    uint32_t colours = 0;
    for (int group = GROUP_PLAIN; group < GROUP_SENSOR; group++) {
        state->first_strained_colour = group == GROUP_STRAINED ? colours : state->first_strained_colour;
        state->first_fixed_colour = colours;
        const uint8_t *groups = state->groups.items;
        uint32_t *uncoloured = state->uncoloured.items;
        size_t count = 0;
        for (uint32_t i = 0, all = (uint32_t)contacts->count; i < all; i++) {
            uncoloured[count] = i;
            count += groups[i] == group;
        }
        state->uncoloured.count = count;
        while (state->uncoloured.count) {
            colours += colour_round(state, contacts->items, group >= GROUP_STRAINED_FIXED, colours);
        }
    }
    return colours;
}

// A counting sort. Afterwards each class's start has moved to its end.
static void order_by_class(solver *state, uint32_t class_count) {
    ARRAY_RESIZE(state->class_starts, class_count + 1);
    ARRAY_RESIZE(state->order, state->classes.count);
    uint32_t *starts = memset(state->class_starts.items, 0, (class_count + 1) * sizeof *starts);
    const uint32_t *classes = state->classes.items;
    for (size_t i = 0; i < state->classes.count; i++) {
        if (classes[i] != NO_CLASS) {
            starts[classes[i] + 1]++;
        }
    }
    for (uint32_t i = 0; i < class_count; i++) {
        starts[i + 1] += starts[i];
    }
    for (uint32_t i = 0; i < state->classes.count; i++) {
        if (classes[i] != NO_CLASS) {
            state->order.items[starts[classes[i]]++] = i;
        }
    }
}

// Its classes are merged in the order of their contacts, so that a worker's share of every colour has
// nearly the same bodies, and those stay in its cache. Returns where the next batch's constraints go.
static size_t batch_colour(solver *state, const contact *contacts, uint32_t colour, bool any_bounce,
                           const kernel_set *kernels, size_t bytes) {
    const uint32_t *ends = &state->class_starts.items[(size_t)colour * MANIFOLD_MAX_POINTS];
    const uint32_t *order = state->order.items;
    uint32_t next[MANIFOLD_MAX_POINTS] = {colour ? ends[-1] : 0, ends[0], ends[1], ends[2]};
    bool strained = colour >= state->first_strained_colour && colour < state->first_fixed_colour;
    for (;;) {
        uint32_t points = 0;
        for (uint32_t i = 0; i < MANIFOLD_MAX_POINTS; i++) {
            points =
                next[i] < ends[i] && (!points || order[next[i]] < order[next[points - 1]]) ? i + 1 : points;
        }
        if (!points) {
            return bytes;
        }
        uint32_t first = next[points - 1];
        uint32_t count =
            ends[points - 1] - first < kernels->lanes ? ends[points - 1] - first : kernels->lanes;
        ARRAY_PUSH(state->batches, (contact_batch){bytes, first, (uint8_t)count, (uint8_t)points, strained,
                                                   contacts[order[first]].flags & CONTACT_FIXED});
        bytes += kernels->constraint_bytes(points, any_bounce);
        next[points - 1] += count;
    }
}

static void make_batches(solver *state, const contact_array *contacts, bool any_bounce,
                         const kernel_set *kernels) {
    state->batches.count = state->colour_ends.count = state->first_strained_colour =
        state->first_fixed_colour = 0;
    if (contacts->count == 0) {
        return;
    }
    uint32_t colours = colour_contacts(state, contacts);
    order_by_class(state, colours * MANIFOLD_MAX_POINTS);
    size_t bytes = 0;
    for (uint32_t colour = 0; colour < colours; colour++) {
        bytes = batch_colour(state, contacts->items, colour, any_bounce, kernels, bytes);
        ARRAY_PUSH(state->colour_ends, (uint32_t)state->batches.count);
    }
    ARRAY_RESIZE(state->constraints, bytes / sizeof(cache_line) + 1);
}

static void body_task(void *context, size_t begin, size_t end, uint32_t worker) {
    (void)worker;
    const solver_pass *pass = context;
    pass->kernels->run_bodies(&pass->job, pass->for_bodies, begin, end);
}

static void contact_task(void *context, size_t begin, size_t end, uint32_t worker) {
    (void)worker;
    const solver_pass *pass = context;
    pass->kernels->run_contacts(&pass->job, pass->for_contacts, pass->first_batch + begin,
                                pass->first_batch + end);
}

static void run_bodies(solver_pass *pass, body_stage stage) {
    pass->for_bodies = stage;
    workers_run(pass->pool, pass->state->bodies.count, BODY_GRAIN, body_task, pass);
}

static void run_batches(solver_pass *pass, contact_stage stage, size_t first, size_t end) {
    pass->for_contacts = stage;
    pass->first_batch = first;
    workers_run(pass->pool, end - first, CONTACT_GRAIN / pass->kernels->lanes, contact_task, pass);
}

static void run_colour_range(solver_pass *pass, contact_stage stage, size_t first, size_t end) {
    const uint32_t *ends = pass->state->colour_ends.items;
    for (size_t colour = first; colour < end; colour++) {
        run_batches(pass, stage, colour ? ends[colour - 1] : 0, ends[colour]);
    }
}

static void run_colours(solver_pass *pass, contact_stage stage) {
    const solver *state = pass->state;
    run_colour_range(pass, stage, 0, state->first_strained_colour);
    pass->job.repeating = true;
    for (int repeat = 1; repeat < STRAIN_PASSES && (stage == CONTACTS_PUSH || stage == CONTACTS_RELAX);
         repeat++) {
        run_colour_range(pass, stage, state->first_strained_colour, state->first_fixed_colour);
    }
    pass->job.repeating = false;
    run_colour_range(pass, stage, state->first_strained_colour, state->colour_ends.count);
}

static softness softness_of(float hertz, float stiffening, float seconds) {
    float omega = 2 * FLOAT_PI * hertz * stiffening;
    float damping = 2 * CONTACT_DAMPING_RATIO * stiffening + seconds * omega;
    float stiffness = seconds * omega * damping;
    return (softness){omega / damping, stiffness / (1 + stiffness), 1 / (1 + stiffness)};
}

void solver_run(solver *state, contact_array *contacts, bool any_bounce, const step_timing *timing,
                const kernel_set *kernels, workers *pool) {
    float seconds = timing->substep_seconds;
    group_contacts(state, contacts, seconds);
    make_batches(state, contacts, any_bounce, kernels);
    solver_pass pass = {
        .job = {.timing = *timing,
                .soft = {{softness_of(CONTACT_HERTZ, 1, seconds),
                          softness_of(FIXED_CONTACT_HERTZ, 1, seconds)},
                         {softness_of(CONTACT_HERTZ, STRAIN_STIFFENING, seconds),
                          softness_of(FIXED_CONTACT_HERTZ, STRAIN_STIFFENING, seconds)}},
                .any_bounce = any_bounce,
                .bodies = state->bodies.items,
                .moves = state->moves.items,
                .extras = state->extras.items,
                .contacts = contacts->items,
                .order = state->order.items,
                .batches = state->batches.items,
                .batch_count = state->batches.count,
                .constraints = (char *)state->constraints.items},
        .state = state,
        .kernels = kernels,
        .pool = pool,
    };
    run_batches(&pass, CONTACTS_PREPARE, 0, state->batches.count);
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
    run_batches(&pass, CONTACTS_STORE, 0, state->batches.count);
    run_bodies(&pass, BODIES_FINISH);
}
