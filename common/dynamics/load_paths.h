// Finds the contacts through which a heavy body's load runs down light ones.
#pragma once

#include "common/base/workers.h"
#include "common/dynamics/contact_graph.h"
#include "common/dynamics/kernels.h"

// A body that a load has reached.
typedef struct {
    uint32_t body;
    far_vec3 direction;
    float load, expected; // impulses over a sub-step: the whole, and the part that an impact has yet to bring
    float strain;         // summed over the contacts on the way here
} load_step;

// A contact that lies ahead of a load, and how much it would bear in proportion to the others there.
typedef struct {
    uint32_t end;
    float borne;
} load_bearer;

// What a heavy body meets on one side.
typedef struct {
    far_vec3 direction;
    float contacts;
    float mass;    // of the dynamic bodies among them
    bool grounded; // it touches one that cannot be pushed
    uint32_t next; // of the same body
} load_front;

// All scratch. Zero is ready.
typedef struct {
    ARRAY(uint8_t) marks; // by contact
    u32_array places;     // by body: where it is among `steps`
    ARRAY(load_step) steps;
    ARRAY(load_bearer) ahead;
    u32_array path; // of contacts
    ARRAY(load_front) fronts;
    u32_array first_fronts; // by body
} load_paths;

// Sets CONTACT_BURDENED on those contacts, and clears it on all others.
void load_paths_mark(load_paths *paths, contact_graph *graph, contact_array *contacts,
                     const solver_body *bodies, size_t body_count, const step_timing *timing, workers *pool);
void load_paths_free(load_paths *paths);
