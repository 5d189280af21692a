// Sorts contacts into groups, colours each group greedily in order of pair, and batches each colour.
#include "common/dynamics/colouring.h"

#include "common/base/ensure.h"

#include <stdatomic.h>

// Groups are in the order in which they are solved, and each has colours of its own. Contacts with fixed
// bodies come after those between dynamic bodies, so that the last word goes to what cannot be passed
// through.
enum {
    GROUP_PLAIN,
    GROUP_BURDENED,
    GROUP_BURDENED_FIXED,
    GROUP_FIXED,
    SOLVED_GROUPS,
    GROUP_SENSOR = SOLVED_GROUPS
};

enum {
    COLOURS_PER_ROUND = 32,
    LINK_GRAIN = 1024,
    STRETCH_BODIES = 4 * BLOCK_ROWS, // a piece is made of whole stretches
    // Work is counted in units of what one body costs the solver. A contact costs this, and one more for each
    // point.
    CONTACT_WORK = 3,
    LEAST_PIECE_WORK = 1500,
    WORK_SAMPLING = 16, // the work of contacts is estimated from one in this many
};

#define NO_CLASS UINT32_MAX

typedef struct {
    colouring *plan;
    const colouring_job *job;
    size_t old_count;
    atomic_bool changed;
} linking;

void colouring_free(colouring *plan) {
    void *blocks[] = {plan->order.items,          plan->batches.items,      plan->first_batches.items,
                      plan->stretch_pieces.items, plan->stretch_work.items, plan->links.items,
                      plan->colours_used.items,   plan->uncoloured.items,   plan->classes.items,
                      plan->class_ends.items};
    memory_free_all(blocks, COUNT_OF(blocks));
}

static uint16_t group_of(const colouring_job *job, const contact *touch) {
    if (touch->points == 0) {
        return GROUP_SENSOR;
    }
    ENSURE(touch->points >= 1 && touch->points <= MANIFOLD_MAX_POINTS);
    if (touch->flags & CONTACT_FIXED) {
        // Many contacts of one colour may share this body, so it must be one that none of them can move.
        ENSURE(job->bodies[touch->body_b].inverse_mass == 0);
        return touch->flags & CONTACT_BURDENED ? GROUP_BURDENED_FIXED : GROUP_FIXED;
    }
    return touch->flags & CONTACT_BURDENED ? GROUP_BURDENED : GROUP_PLAIN;
}

// Notes what the order depends on for each contact, and whether any of it differs from the last tick's.
static void link_task(void *context, size_t begin, size_t end, uint32_t worker) {
    (void)worker;
    linking *pass = context;
    bool changed = end > pass->old_count;
    for (size_t i = begin; i < end; i++) {
        const contact *touch = &pass->job->contacts->items[i];
        const uint16_t group = group_of(pass->job, touch);
        contact_link *link = &pass->plan->links.items[i];
        changed = changed || link->body_a != touch->body_a || link->body_b != touch->body_b ||
                  link->group != group || link->points != touch->points;
        link->body_a = touch->body_a;
        link->body_b = touch->body_b;
        link->group = group;
        link->points = touch->points;
    }
    if (changed) {
        atomic_store_explicit(&pass->changed, true, memory_order_relaxed);
    }
}

// The body whose piece a contact belongs to.
static inline uint32_t leading_body(const contact_link *link) {
    return link->group >= GROUP_BURDENED_FIXED || link->body_a < link->body_b ? link->body_a : link->body_b;
}

static uint32_t count_pieces(const colouring_job *job, const workers *pool) {
    size_t most = (job->body_count + (CONTACT_WORK + 1) * job->contacts->count) / LEAST_PIECE_WORK;
    return most > workers_count(pool) ? workers_count(pool) : most ? (uint32_t)most : 1;
}

// Cuts the bodies into one run for each piece, so that the pieces have about equal work.
static void cut_pieces(colouring *plan, size_t body_count) {
    size_t stretches = (body_count + STRETCH_BODIES - 1) / STRETCH_BODIES;
    ARRAY_RESIZE(plan->stretch_pieces, stretches);
    ARRAY_RESIZE(plan->stretch_work, stretches);
    uint32_t *work = plan->stretch_work.items;
    uint64_t total = (uint64_t)stretches * STRETCH_BODIES;
    for (size_t i = 0; i < stretches; i++) {
        work[i] = STRETCH_BODIES;
    }
    for (size_t i = 0; i < plan->links.count && plan->pieces > 1; i += WORK_SAMPLING) {
        uint32_t sampled = WORK_SAMPLING * ((uint32_t)CONTACT_WORK + plan->links.items[i].points);
        work[leading_body(&plan->links.items[i]) / STRETCH_BODIES] += sampled;
        total += sampled;
    }
    uint32_t piece = 0;
    uint64_t before = 0;
    for (size_t i = 0; i < stretches; before += work[i++]) {
        while (before * plan->pieces >= total * (piece + 1)) {
            plan->first_bodies[++piece] = (uint32_t)i * STRETCH_BODIES;
        }
        plan->stretch_pieces.items[i] = (uint8_t)piece;
    }
    while (piece < plan->pieces) {
        plan->first_bodies[++piece] = (uint32_t)body_count;
    }
}

// Contacts that may share a batch are of one class: they have the same colour, group, piece and number of
// points. This returns the class of those with one point, which the classes for two, three and four follow.
static inline uint32_t first_class_of(uint32_t pieces, uint32_t colour, uint32_t group, uint32_t piece) {
    return ((colour * SOLVED_GROUPS + group) * pieces + piece) * MANIFOLD_MAX_POINTS;
}

// Gives each of `count` contacts the first colour that neither of its dynamic bodies has used, and counts it
// in `class_ends`. A body's used colours are the bits of one word, so a round offers 32 colours. Contacts
// that find none free are left in `uncoloured` for the next round, and this returns how many those are.
static size_t colour_round(colouring *plan, uint32_t first_colour, size_t count) {
    uint32_t *used = memset(plan->colours_used.items, 0, plan->colours_used.count * sizeof *used);
    const uint32_t pieces = plan->pieces;
    const uint8_t *stretch_pieces = plan->stretch_pieces.items;
    size_t first_class = plan->class_ends.count;
    ARRAY_RESIZE(plan->class_ends, first_class_of(pieces, first_colour + COLOURS_PER_ROUND, 0, 0));
    uint32_t *sizes = plan->class_ends.items;
    memset(sizes + first_class, 0, (plan->class_ends.count - first_class) * sizeof *sizes);
    const contact_link *links = plan->links.items;
    uint32_t *classes = plan->classes.items;
    uint32_t *uncoloured = plan->uncoloured.items;
    size_t left = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t index = first_colour ? uncoloured[i] : i;
        const contact_link link = links[index];
        if (link.group == GROUP_SENSOR) {
            classes[index] = NO_CLASS;
            continue;
        }
        // A fixed body is never written, so it uses up no colour.
        uint32_t other = link.group >= GROUP_BURDENED_FIXED ? link.body_a : link.body_b;
        uint32_t *a = &used[(size_t)link.body_a * SOLVED_GROUPS + link.group];
        uint32_t *b = &used[(size_t)other * SOLVED_GROUPS + link.group];
        uint32_t open = ~(*a | *b);
        if (!open) {
            uncoloured[left++] = index;
            continue;
        }
        uint32_t lowest_open = open & (0u - open);
        *a |= lowest_open;
        *b |= lowest_open;
        uint32_t which = first_class_of(pieces, first_colour + (uint32_t)__builtin_ctz(open), link.group,
                                        stretch_pieces[leading_body(&link) / STRETCH_BODIES]) +
                         link.points - 1;
        classes[index] = which;
        sizes[which]++;
    }
    return left;
}

// Sorts the contacts by class into `order`, keeping their order within each. It is a counting sort, and turns
// the sizes in `class_ends` into the places where the classes end.
static void order_by_class(colouring *plan) {
    ARRAY_RESIZE(plan->order, plan->classes.count);
    uint32_t *places = plan->class_ends.items;
    for (uint32_t which = 0, total = 0; which < plan->class_ends.count; which++) {
        uint32_t size = places[which];
        places[which] = total;
        total += size;
    }
    const uint32_t *classes = plan->classes.items;
    uint32_t *order = plan->order.items;
    for (uint32_t i = 0; i < plan->classes.count; i++) {
        if (classes[i] != NO_CLASS) {
            order[places[classes[i]]++] = i;
        }
    }
}

static uint32_t class_start(const colouring *plan, uint32_t which) {
    return which ? plan->class_ends.items[which - 1] : 0;
}

// Batches one piece of a colour, which has a class for each number of points. The next batch is always taken
// from the class whose next contact comes first, so that a pass goes through the bodies in memory once and
// not four times.
static void batch_piece(colouring *plan, uint32_t group, uint32_t first_class) {
    const uint32_t *ends = &plan->class_ends.items[first_class];
    uint32_t next[MANIFOLD_MAX_POINTS] = {class_start(plan, first_class), ends[0], ends[1], ends[2]};
    const uint32_t lanes = plan->kernels->lanes;
    size_t bytes[MANIFOLD_MAX_POINTS];
    // Each head has the index of its class's next contact in its high half, and the class in its low half. So
    // the least head names the class to take from. A class that is used up has UINT64_MAX.
    uint64_t heads[MANIFOLD_MAX_POINTS];
    for (uint32_t i = 0; i < MANIFOLD_MAX_POINTS; i++) {
        bytes[i] = plan->kernels->constraint_bytes(i + 1);
        heads[i] = next[i] < ends[i] ? (uint64_t)plan->order.items[next[i]] << 32 | i : UINT64_MAX;
    }
    for (;;) {
        uint64_t least = heads[0];
#pragma GCC unroll 4
        for (size_t i = 1; i < MANIFOLD_MAX_POINTS; i++) {
            least = heads[i] < least ? heads[i] : least;
        }
        if (least == UINT64_MAX) {
            return;
        }
        uint32_t i = (uint32_t)least;
        uint32_t count = ends[i] - next[i] < lanes ? ends[i] - next[i] : lanes;
        ARRAY_PUSH(plan->batches,
                   (contact_batch){.offset_bytes = plan->constraint_bytes,
                                   .first = next[i],
                                   .count = (uint8_t)count,
                                   .points = (uint8_t)(i + 1),
                                   .burdened = group == GROUP_BURDENED || group == GROUP_BURDENED_FIXED,
                                   .fixed = group >= GROUP_BURDENED_FIXED});
        plan->constraint_bytes += bytes[i];
        next[i] += count;
        heads[i] = next[i] < ends[i] ? (uint64_t)plan->order.items[next[i]] << 32 | i : UINT64_MAX;
    }
}

// False when the colour has no contacts.
static bool batch_colour(colouring *plan, uint32_t group, uint32_t colour) {
    if (class_start(plan, first_class_of(plan->pieces, colour, group, 0)) ==
        class_start(plan, first_class_of(plan->pieces, colour, group + 1, 0))) {
        return false;
    }
    for (uint32_t piece = 0; piece < plan->pieces; piece++) {
        batch_piece(plan, group, first_class_of(plan->pieces, colour, group, piece));
        ARRAY_PUSH(plan->first_batches, (uint32_t)plan->batches.count);
    }
    return true;
}

// No two contacts of a colour may share a dynamic body, or results would depend on lanes and threads. This
// runs on one thread, so each new colouring has only one of its colours checked, and they take turns.
static void check_next_colour(colouring *plan, size_t body_count) {
    plan->checked_colour = (plan->checked_colour + 1) % plan->colours;
    const uint32_t *firsts = &plan->first_batches.items[(size_t)plan->checked_colour * plan->pieces];
    uint32_t *uses = memset(plan->colours_used.items, 0, body_count * sizeof *uses);
    for (uint32_t index = firsts[0]; index < firsts[plan->pieces]; index++) {
        const contact_batch batch = plan->batches.items[index];
        for (uint32_t lane = 0; lane < batch.count; lane++) {
            const contact_link link = plan->links.items[plan->order.items[batch.first + lane]];
            uses[link.body_a]++;
            uses[link.body_b] += !batch.fixed;
            ENSURE(uses[link.body_a] == 1 && uses[link.body_b] <= 1);
        }
    }
}

static void colour_and_batch(colouring *plan, size_t body_count) {
    ARRAY_RESIZE(plan->colours_used, body_count * SOLVED_GROUPS);
    ARRAY_RESIZE(plan->classes, plan->links.count);
    ARRAY_RESERVE(plan->uncoloured, plan->links.count);
    plan->class_ends.count = plan->batches.count = plan->first_batches.count = plan->constraint_bytes = 0;
    ARRAY_PUSH(plan->first_batches, 0);
    plan->colours = 0;
    uint32_t colours = 0;
    for (size_t left = plan->links.count; left > 0; colours += COLOURS_PER_ROUND) {
        left = colour_round(plan, colours, left);
    }
    order_by_class(plan);
    // Each class may end in a batch that is not full. How many do changes from tick to tick in a steady pile.
    ARRAY_RESERVE(plan->batches, plan->links.capacity / plan->kernels->lanes + plan->class_ends.count);
    for (uint32_t group = 0; group < SOLVED_GROUPS; group++) {
        plan->first_burdened_colour = group == GROUP_BURDENED ? plan->colours : plan->first_burdened_colour;
        plan->first_fixed_colour = plan->colours;
        // Greedy colouring leaves no gaps, so the first empty colour ends the group.
        for (uint32_t colour = 0; colour < colours && batch_colour(plan, group, colour); colour++) {
            plan->colours++;
        }
    }
    // Every contact that got a colour is in a batch.
    size_t batched = 0;
    for (size_t i = 0; i < plan->batches.count; i++) {
        batched += plan->batches.items[i].count;
    }
    ENSURE(batched == class_start(plan, (uint32_t)plan->class_ends.count));
    if (plan->colours) {
        check_next_colour(plan, body_count);
    }
}

void colouring_update(colouring *plan, const colouring_job *job, workers *pool) {
    linking pass = {.plan = plan, .job = job, .old_count = plan->links.count};
    ARRAY_RESIZE(plan->links, job->contacts->count);
    workers_run(pool, plan->links.count, LINK_GRAIN, link_task, &pass);
    uint32_t pieces = count_pieces(job, pool);
    bool same_links = !atomic_load(&pass.changed) && plan->links.count == pass.old_count;
    bool same_pieces = plan->pieces == pieces && plan->first_bodies[pieces] == job->body_count;
    if (!same_links || !same_pieces || plan->kernels != job->kernels) {
        plan->kernels = job->kernels;
        plan->pieces = pieces;
        cut_pieces(plan, job->body_count);
        colour_and_batch(plan, job->body_count);
    }
}
