// The solver takes all contacts at once, and so would share a blow among a row of balls. Real ones collide
// two at a time, each passing the blow on to the next. So before each sub-step, the contacts that bounce and
// whose gaps will close in it wait in a queue by time. The first is carried out, the other contacts of its
// bodies are foreseen again, and so on until the sub-step has no more. Contacts that share a body and close
// at the same moment are one collision, so that a box lands flat across two tiles.
//
// A body moves by its last velocity for the whole sub-step, so a change part of the way through also sets its
// displacement back by what it would have gained until then. Gaps are then straight lines in time, whatever
// has happened before.
//
// What is left goes to the solver, which does not bounce: contacts that close slowly, so that bouncy bodies
// come to rest, and those that have had BOUNCES_MAX, which bounds the work.
#include "common/dynamics/bounces.h"

#include "common/base/bytes.h"

#define NEVER 1e30f

static void enqueue(u64_array *queue, uint64_t key) {
    size_t place = queue->count;
    ARRAY_PUSH(*queue, key);
    for (; place > 0 && key < queue->items[(place - 1) / 2]; place = (place - 1) / 2) {
        queue->items[place] = queue->items[(place - 1) / 2];
    }
    queue->items[place] = key;
}

static uint64_t dequeue(u64_array *queue) {
    uint64_t *keys = queue->items;
    uint64_t first = keys[0];
    uint64_t last = keys[--queue->count];
    size_t place = 0;
    for (size_t child = 1; child < queue->count; place = child, child = 2 * place + 1) {
        child += child + 1 < queue->count && keys[child + 1] < keys[child];
        if (last <= keys[child]) {
            break;
        }
        keys[place] = keys[child];
    }
    keys[place] = last;
    return first;
}

// Times are not negative, so their bits are in order.
static uint64_t key_of(float seconds, uint32_t index) {
    return (uint64_t)float_bits(seconds) << 32 | index;
}

static inline float closing_acceleration(const solver_job *job, const contact *touch) {
    return vec3_dot(vec3_sub(job->extras[touch->body_a].gravity, job->extras[touch->body_b].gravity),
                    touch->data->normal);
}

// One point's gap during the sub-step.
typedef struct {
    float first_metres;
    float closing; // before the sub-step's gravity
} gap_line;

static inline gap_line gap_of(const solver_job *job, const contact *touch, uint32_t point) {
    const contact_data *data = touch->data;
    far_vec3 from_a = data->points[point].from_a;
    far_vec3 arm_a = vec3_cross(from_a, data->normal);
    far_vec3 arm_b = vec3_cross(vec3_sub(from_a, data->offset), data->normal);
    const solver_move *a = &job->moves[touch->body_a];
    const solver_move *b = &job->moves[touch->body_b];
    return (gap_line){data->points[point].separation + vec3_dot(vec3_sub(b->moved, a->moved), data->normal) +
                          (vec3_dot(b->turned, arm_b) - vec3_dot(a->turned, arm_a)),
                      -vec3_dot(relative_velocity(&job->bodies[touch->body_a], &job->bodies[touch->body_b],
                                                  from_a, data->offset),
                                data->normal)};
}

static void foresee(bounces *state, const solver_job *job, uint32_t index, float now) {
    const contact *touch = &job->contacts[index];
    contact_bounces *own = &state->contacts.items[index];
    if (touch->data->restitution == 0 || own->count == BOUNCES_MAX) {
        return;
    }
    float seconds = job->timing.substep_seconds;
    float gained = closing_acceleration(job, touch) * seconds;
    float least = job->timing.bounce_speed +
                  BOUNCE_PRESSED_SECONDS * float_abs(vec3_dot(job->timing.gravity, touch->data->normal));
    float due = NEVER;
    for (uint32_t point = 0; point < touch->points; point++) {
        gap_line gap = gap_of(job, touch, point);
        float closing = gap.closing + gained;
        if (gap.closing > least && closing > 0 && gap.first_metres <= closing * seconds) {
            due = float_min(due, float_max(gap.first_metres / closing, now));
        }
    }
    if (due != NEVER && due != own->due_seconds) {
        enqueue(&state->queue, key_of(due, index));
    }
    own->due_seconds = due;
}

void bounces_begin(bounces *state) {
    state->contacts.count = state->bounced.count = 0;
}

void bounces_foresee(bounces *state, const solver_job *job, const contact_graph *graph, uint32_t index) {
    if (state->contacts.count == 0) {
        ARRAY_RESIZE(state->contacts, graph->next_ends.count / 2);
        for (size_t i = 0; i < state->contacts.count; i++) {
            state->contacts.items[i] = (contact_bounces){.due_seconds = NEVER};
        }
        ARRAY_RESIZE(state->colliding, graph->first_ends.count);
        memset(state->colliding.items, 0, state->colliding.count * sizeof(bool));
    }
    foresee(state, job, index, 0);
}

static void join_body(bounces *state, const solver_job *job, uint32_t body) {
    if (!state->colliding.items[body] && job->bodies[body].inverse_mass > 0) {
        state->colliding.items[body] = true;
        ARRAY_PUSH(state->bodies, (colliding_body){body, job->bodies[body].velocity, job->bodies[body].spin});
    }
}

// Takes into the collision those of a contact's points that touch, if any do.
static void join_contact(bounces *state, const solver_job *job, uint32_t index, float now) {
    const contact *touch = &job->contacts[index];
    contact_bounces *own = &state->contacts.items[index];
    float acceleration = closing_acceleration(job, touch);
    size_t before = state->points.count;
    for (uint32_t point = 0; point < touch->points; point++) {
        gap_line gap = gap_of(job, touch, point);
        float closed = (gap.closing + acceleration * job->timing.substep_seconds) * now;
        if (gap.first_metres - closed < BOUNCE_TOUCH_METRES) {
            collision_point *added = ARRAY_ADD(state->points);
            added->contact = index;
            added->a = &job->bodies[touch->body_a];
            added->b = &job->bodies[touch->body_b];
            added->data = touch->data;
            added->from_a = touch->data->points[point].from_a;
            // A velocity is that of the middle of the last sub-step.
            added->hidden_closing = acceleration * (job->timing.substep_seconds / 2 + now);
        }
    }
    if (state->points.count > before) {
        if (own->count++ == 0) {
            ARRAY_PUSH(state->bounced, index);
        }
        own->due_seconds = NEVER;
        join_body(state, job, touch->body_a);
        join_body(state, job, touch->body_b);
    }
}

// The free velocities change too, or the solver would take the bounce for an impulse to start from.
static void change_course(const solver_job *job, const colliding_body *before, float now) {
    solver_body *body = &job->bodies[before->body];
    solver_move *move = &job->moves[before->body];
    solver_extra *extra = &job->extras[before->body];
    body->velocity = vec3_limit(body->velocity, BODY_MAX_SPEED);
    body->spin = vec3_limit(body->spin, BODY_MAX_SPIN);
    far_vec3 pushed = vec3_sub(body->velocity, before->velocity);
    far_vec3 twisted = vec3_sub(body->spin, before->spin);
    extra->free_velocity = vec3_add(body->velocity, vec3_sub(extra->free_velocity, before->velocity));
    extra->free_spin = vec3_add(body->spin, vec3_sub(extra->free_spin, before->spin));
    move->moved = vec3_add_scaled(move->moved, pushed, -now);
    move->turned = vec3_add_scaled(move->turned, twisted, -now);
    body->last_bounce = job->substep + 1;
    far_vec3 inverse = body->inverse_inertia_diagonal;
    float gyration_metres =
        float_sqrt(body->inverse_mass / float_min(inverse.x, float_min(inverse.y, inverse.z)));
    body->bounced_speed = vec3_length(body->velocity) + vec3_length(body->spin) * gyration_metres;
}

static void collide(bounces *state, const solver_job *job, const contact_graph *graph, uint32_t first) {
    float now = state->contacts.items[first].due_seconds;
    state->points.count = state->bodies.count = 0;
    join_contact(state, job, first, now);
    for (size_t i = 0; i < state->bodies.count; i++) {
        FOR_ENDS(end, graph, state->bodies.items[i].body) {
            if (state->contacts.items[end / 2].due_seconds != NEVER) {
                join_contact(state, job, end / 2, now);
            }
        }
    }
    state->contacts.items[first].due_seconds = NEVER;
    collide_at_points(state->points.items, state->points.count);
    for (size_t i = 0; i < state->points.count; i++) {
        const collision_point *point = &state->points.items[i];
        state->contacts.items[point->contact].impulse += vec3_dot(point->impulse, point->data->normal);
    }
    for (size_t i = 0; i < state->bodies.count; i++) {
        change_course(job, &state->bodies.items[i], now);
    }
    for (size_t i = 0; i < state->bodies.count; i++) {
        state->colliding.items[state->bodies.items[i].body] = false;
        FOR_ENDS(end, graph, state->bodies.items[i].body) {
            // One between two of them is left to the later.
            if (!state->colliding.items[body_at_end(job->contacts, end ^ 1)]) {
                foresee(state, job, end / 2, now);
            }
        }
    }
}

bool bounces_run(bounces *state, const solver_job *job, const contact_graph *graph) {
    bool any = state->queue.count > 0;
    while (state->queue.count) {
        uint64_t key = dequeue(&state->queue);
        uint32_t index = (uint32_t)key;
        // A contact that has been foreseen again leaves its old time in the queue.
        if (key == key_of(state->contacts.items[index].due_seconds, index)) {
            collide(state, job, graph, index);
        }
    }
    return any;
}

void bounces_finish(bounces *state, contact *contacts) {
    for (size_t i = 0; i < state->bounced.count; i++) {
        contact *touch = &contacts[state->bounced.items[i]];
        touch->tick_impulse += state->contacts.items[state->bounced.items[i]].impulse;
        touch->flags |= CONTACT_TOUCHING;
        // The bodies may be back where they were, but not by the way that the manifold was made for.
        touch->drift_metres = CONTACT_STALE_METRES;
    }
}

void bounces_free(bounces *state) {
    void *blocks[] = {state->contacts.items,  state->bounced.items, state->queue.items,
                      state->colliding.items, state->bodies.items,  state->points.items};
    memory_free_all(blocks, COUNT_OF(blocks));
}
