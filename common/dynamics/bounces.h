// Restitution: the collisions of one sub-step, taken in the order in which they happen.
#pragma once

#include "common/dynamics/collision_law.h"
#include "common/dynamics/contact_graph.h"

typedef struct {
    float due_seconds; // into the sub-step
    float impulse;     // along the normal, over the tick
    uint32_t count;    // of its bounces on this tick
} contact_bounces;

// A body in the collision at hand, as it was before.
typedef struct {
    uint32_t body;
    far_vec3 velocity, spin;
} colliding_body;

// `bounced` may be read after a tick, and the rest is scratch. Zero is ready.
typedef struct {
    ARRAY(contact_bounces) contacts; // empty until the tick's first bounce
    u32_array bounced;               // the contacts whose count is not 0
    u64_array queue;                 // a heap of times above contacts
    ARRAY(bool) colliding;           // by body
    ARRAY(colliding_body) bodies;
    ARRAY(collision_point) points;
} bounces;

// Forgets the last tick's.
void bounces_begin(bounces *state);
// Before a sub-step, queues a contact if it will bounce in it. `graph` must be current.
void bounces_foresee(bounces *state, const solver_job *job, const contact_graph *graph, uint32_t index);
// Then carries out those bounces and all that they lead to. False if there were none.
bool bounces_run(bounces *state, const solver_job *job, const contact_graph *graph);
// Once the solver has stored the contacts, adds the tick's bounces to them.
void bounces_finish(bounces *state, contact *contacts);
void bounces_free(bounces *state);
