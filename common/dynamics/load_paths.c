// A contact's spring is sized for its lighter body, and one pass moves no more impulse than would stop that
// body. So a contact gives way in proportion to its *strain*: the acceleration that its load alone would give
// its lighter body. Contacts in series add up, and a chain whose strains sum to a hundred gravities sinks by
// over a centimetre and begins to sway. That is rare even in a heap of very mixed masses, where loads find
// their way through the heavy bodies.
//
// Wherever a heavy body strains a light one, its load is followed from body to body. At each it divides among
// the contacts that lie ahead, as the last tick's impulses did, until it meets what cannot be pushed or has
// become too small to matter. If the strains along some way reach BURDEN_STRAIN, all the contacts that the
// load passed through are burdened. An impact has no impulses to go by, so it is followed as the load that
// it is expected to bring. A load that is many times greater again would tip a body and squirt it out within
// the tick, so it burdens every contact of the bodies on its way.
//
// A burdened contact is stiffer, so marking one that has given way lifts its load, and a stack could hop for
// ever between the two states. So a burdened contact stays so down to a fraction of the strain that made it
// so, and is taken to bear its share of the heavy body's weight even at moments when it bears nothing.
#include "common/dynamics/load_paths.h"

#include <stdatomic.h>

enum {
    MARK_GRAIN = 1024
};

enum {
    MARK_WAS_BURDENED = 1,
    MARK_STRAINED = 2 // by a heavy body
};

#define NO_FRONT UINT32_MAX
#define NOT_REACHED UINT32_MAX
#define RELIEVED (UINT32_MAX - 1) // the load on this body has been followed, and its contacts are burdened

// A load goes on through contacts whose normals are at least this near its direction.
#define AHEAD_COSINE 0.2f
// A heavy body's impact is shared among the contacts that are at least this near to facing the same way.
#define ALONGSIDE_COSINE 0.5f
#define SAME_FRONT_COSINE 0.98f
// A load crushes when its strains are this many times those that burden.
#define CRUSHING_STRAINS 8.0f

typedef struct {
    load_paths *paths;
    const contact_graph *graph;
    contact *contacts;
    const solver_body *bodies;
    const step_timing *timing;
    atomic_bool any_strained;
} load_search;

static float load_of(const contact *touch) {
    const float *impulses = touch->data->impulse;
    return impulses[0] + impulses[1] + impulses[2] + impulses[3];
}

static float strain_of(const load_search *search, const contact *touch, float load) {
    return load *
           float_max(search->bodies[touch->body_a].inverse_mass, search->bodies[touch->body_b].inverse_mass) /
           search->timing->substep_seconds;
}

static bool exceeds(const load_search *search, size_t index, float strain, float limit) {
    return strain >
           (search->paths->marks.items[index] & MARK_WAS_BURDENED ? BURDEN_KEPT_SHARE * limit : limit);
}

static uint32_t heavy_end_of(const load_search *search, size_t index) {
    const contact *touch = &search->contacts[index];
    return 2 * (uint32_t)index +
           (search->bodies[touch->body_b].inverse_mass < search->bodies[touch->body_a].inverse_mass);
}

static float closing_speed(const load_search *search, const contact *touch, const contact_point *point) {
    return -vec3_dot(relative_velocity(&search->bodies[touch->body_a], &search->bodies[touch->body_b],
                                       point->from_a, touch->data->offset),
                     touch->data->normal);
}

// The load that the heavier body is about to bring, if this contact alone has to stop it and hold it up.
static float expected_load(const load_search *search, size_t index) {
    const contact *touch = &search->contacts[index];
    const solver_body *a = &search->bodies[touch->body_a];
    const solver_body *b = &search->bodies[touch->body_b];
    const contact_point *nearest = contact_nearest_point(touch);
    float closing = closing_speed(search, touch, nearest);
    float weight = float_max(
        vec3_dot(search->timing->gravity, normal_from_end(search->contacts, heavy_end_of(search, index))), 0);
    float seconds = search->timing->tick_seconds;
    if (!(search->paths->marks.items[index] & MARK_WAS_BURDENED)) {
        if (nearest->separation > (closing + weight * seconds) * seconds) {
            return 0;
        }
        weight = touch->flags & CONTACT_TOUCHING ? 0 : weight;
    }
    return (weight + float_max(closing, 0) / BURDEN_IMPACT_SECONDS) * search->timing->substep_seconds /
           float_min(a->inverse_mass, b->inverse_mass);
}

static void find_strained_task(void *context, size_t begin, size_t end, uint32_t worker) {
    (void)worker;
    load_search *search = context;
    bool any = false;
    for (size_t i = begin; i < end; i++) {
        contact *touch = &search->contacts[i];
        search->paths->marks.items[i] = touch->flags & CONTACT_BURDENED ? MARK_WAS_BURDENED : 0;
        if (touch->flags & CONTACT_BURDENED) {
            touch->flags &= (uint8_t)~CONTACT_BURDENED;
        }
        float a = search->bodies[touch->body_a].inverse_mass;
        float b = search->bodies[touch->body_b].inverse_mass;
        bool uneven = float_max(a, b) > BURDEN_MASS_RATIO * float_min(a, b);
        if ((uneven & !(touch->flags & (CONTACT_FIXED | CONTACT_SENSOR))) &&
            exceeds(search, i, strain_of(search, touch, float_max(load_of(touch), expected_load(search, i))),
                    BURDEN_FIRST_STRAIN)) {
            search->paths->marks.items[i] |= MARK_STRAINED;
            any = true;
        }
    }
    if (any) {
        atomic_store_explicit(&search->any_strained, true, memory_order_relaxed);
    }
}

static load_front survey_front(const load_search *search, uint32_t body, far_vec3 direction) {
    const contact *contacts = search->contacts;
    load_front front = {.direction = direction};
    FOR_ENDS(end, search->graph, body) {
        const contact *touch = &contacts[end / 2];
        if (vec3_dot(normal_from_end(contacts, end), direction) > ALONGSIDE_COSINE) {
            front.contacts++;
            if (touch->flags & CONTACT_FIXED) {
                front.grounded |= (touch->flags & CONTACT_TOUCHING) != 0;
            } else {
                front.mass += 1 / search->bodies[body_at_end(contacts, end ^ 1)].inverse_mass;
            }
        }
    }
    return front;
}

// Contacts that face alike share one survey, or a slab on pebbles would cost by the square of their number.
static const load_front *front_at(const load_search *search, uint32_t heavy_end) {
    load_paths *paths = search->paths;
    uint32_t body = body_at_end(search->contacts, heavy_end);
    far_vec3 direction = normal_from_end(search->contacts, heavy_end);
    uint32_t *first = &paths->first_fronts.items[body];
    for (uint32_t i = *first; i != NO_FRONT; i = paths->fronts.items[i].next) {
        if (vec3_dot(paths->fronts.items[i].direction, direction) > SAME_FRONT_COSINE) {
            return &paths->fronts.items[i];
        }
    }
    load_front front = survey_front(search, body, direction);
    front.next = *first;
    *first = (uint32_t)paths->fronts.count;
    ARRAY_PUSH(paths->fronts, front);
    return &paths->fronts.items[*first];
}

// The part of a heavy body's expected load that falls to the contact at this end of it. What it meets shares
// that by mass, so one that also meets the ground brings none. A burdened contact that has not come to rest
// keeps at least an equal share.
static float share_of_expected(const load_search *search, uint32_t heavy_end, bool restless) {
    const load_front *front = front_at(search, heavy_end);
    float inverse_mass = search->bodies[body_at_end(search->contacts, heavy_end ^ 1)].inverse_mass;
    float share = front->grounded ? 0 : 1 / (inverse_mass * front->mass);
    return restless ? float_max(share, 1 / front->contacts) : share;
}

// Loads that reach a body by several ways go on as one.
static void reach(load_paths *paths, const load_step *step) {
    uint32_t *place = &paths->places.items[step->body];
    if (*place == NOT_REACHED) {
        *place = (uint32_t)paths->steps.count;
        ARRAY_PUSH(paths->steps, *step);
    } else if (*place != RELIEVED) {
        paths->steps.items[*place].load += step->load;
        paths->steps.items[*place].expected += step->expected;
    }
}

// Lists the contacts that lie ahead of a load, and returns the sum of what they would bear.
static float list_ahead(const load_search *search, const load_step *step) {
    search->paths->ahead.count = 0;
    float total = 0;
    FOR_ENDS(end, search->graph, step->body) {
        float cosine = vec3_dot(normal_from_end(search->contacts, end), step->direction);
        float borne =
            cosine > AHEAD_COSINE ? load_of(&search->contacts[end / 2]) + cosine * step->expected : 0;
        if (borne > 0) {
            ARRAY_PUSH(search->paths->ahead, (load_bearer){end, borne});
            total += borne;
        }
    }
    return total;
}

// Passes a body's load on through the contacts ahead. Returns the greatest summed strain beyond any of them.
static float pass_on(const load_search *search, load_step step) {
    float total = list_ahead(search, &step);
    float greatest = 0;
    for (size_t i = 0; i < search->paths->ahead.count; i++) {
        uint32_t end = search->paths->ahead.items[i].end;
        float borne = search->paths->ahead.items[i].borne;
        const contact *touch = &search->contacts[end / 2];
        float load = float_min(step.load * (borne / total), borne);
        float strain = strain_of(search, touch, load);
        if (!exceeds(search, end / 2, strain, BURDEN_LEAST_STRAIN)) {
            continue;
        }
        ARRAY_PUSH(search->paths->path, end / 2);
        greatest = float_max(greatest, step.strain + strain);
        if (!(touch->flags & CONTACT_FIXED)) {
            reach(search->paths, &(load_step){.body = body_at_end(search->contacts, end ^ 1),
                                              .direction = normal_from_end(search->contacts, end),
                                              .load = load,
                                              .expected = step.expected * (load / step.load),
                                              .strain = step.strain + strain});
        }
    }
    return greatest;
}

static void follow_load(const load_search *search, uint32_t index) {
    load_paths *paths = search->paths;
    const contact *touch = &search->contacts[index];
    uint32_t heavy_end = heavy_end_of(search, index);
    bool kept = paths->marks.items[index] & MARK_WAS_BURDENED;
    bool restless =
        kept && float_abs(closing_speed(search, touch, contact_nearest_point(touch))) > SLEEP_SPEED / 4;
    float least_sum = BURDEN_STRAIN * (restless ? BURDEN_KEPT_SHARE : kept ? BURDEN_KEPT_AT_REST_SHARE : 1);
    load_step first = {.body = body_at_end(search->contacts, heavy_end ^ 1),
                       .direction = normal_from_end(search->contacts, heavy_end),
                       .expected = expected_load(search, index)};
    if (strain_of(search, touch, first.expected) > BURDEN_LEAST_STRAIN) {
        first.expected *= share_of_expected(search, heavy_end, restless);
    }
    first.load = float_max(load_of(touch), first.expected);
    first.strain = strain_of(search, touch, first.load);
    if (!exceeds(search, index, first.strain, BURDEN_FIRST_STRAIN)) {
        return;
    }
    paths->steps.count = paths->path.count = 0;
    ARRAY_PUSH(paths->path, index);
    reach(paths, &first);
    float greatest = 0;
    for (size_t i = 0; i < paths->steps.count; i++) {
        greatest = float_max(greatest, pass_on(search, paths->steps.items[i]));
    }
    bool burdened = paths->steps.count == 0 || greatest > least_sum;
    for (size_t i = 0; i < paths->steps.count && greatest > CRUSHING_STRAINS * BURDEN_STRAIN; i++) {
        FOR_ENDS(end, search->graph, paths->steps.items[i].body) {
            ARRAY_PUSH(paths->path, end / 2);
        }
    }
    for (size_t i = 0; i < paths->steps.count; i++) {
        paths->places.items[paths->steps.items[i].body] = burdened ? RELIEVED : NOT_REACHED;
    }
    for (size_t i = 0; i < paths->path.count && burdened; i++) {
        search->contacts[paths->path.items[i]].flags |= CONTACT_BURDENED;
    }
}

void load_paths_mark(load_paths *paths, contact_graph *graph, contact_array *contacts,
                     const solver_body *bodies, size_t body_count, const step_timing *timing, workers *pool) {
    load_search search = {
        .paths = paths, .graph = graph, .contacts = contacts->items, .bodies = bodies, .timing = timing};
    ARRAY_RESIZE(paths->marks, contacts->count);
    workers_run(pool, contacts->count, MARK_GRAIN, find_strained_task, &search);
    if (!atomic_load(&search.any_strained)) {
        return;
    }
    contact_graph_build(graph, contacts, body_count);
    ARRAY_RESIZE(paths->places, body_count);
    memset(paths->places.items, 0xff, body_count * sizeof *paths->places.items);
    paths->fronts.count = 0;
    ARRAY_RESIZE(paths->first_fronts, body_count);
    memset(paths->first_fronts.items, 0xff, body_count * sizeof *paths->first_fronts.items);
    for (uint32_t i = 0; i < contacts->count; i++) {
        if (paths->marks.items[i] & MARK_STRAINED) {
            follow_load(&search, i);
        }
    }
}

void load_paths_free(load_paths *paths) {
    void *blocks[] = {paths->marks.items, paths->places.items, paths->steps.items,       paths->path.items,
                      paths->ahead.items, paths->fronts.items, paths->first_fronts.items};
    memory_free_all(blocks, COUNT_OF(blocks));
}
