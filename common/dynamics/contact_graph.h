// Each dynamic body's contacts, for the searches that follow a load or a blow from body to body.
#pragma once

#include "common/dynamics/contact.h"

// A contact has two ends: number 2i is contact i at its body A, and 2i + 1 is that contact at its B.
#define NO_END UINT32_MAX

// Zero is ready.
typedef struct {
    u32_array first_ends; // by body
    u32_array next_ends;  // by end
    bool current;         // its owner clears this when the contacts change
} contact_graph;

// Does nothing if the graph is current. A body's ends come in order of pair, and sensors have none.
void contact_graph_build(contact_graph *graph, const contact_array *contacts, size_t body_count);
void contact_graph_free(contact_graph *graph);

#define FOR_ENDS(end, graph, body)                                                                           \
    for (uint32_t end = (graph)->first_ends.items[body]; (end) != NO_END;                                    \
         (end) = (graph)->next_ends.items[end])

static inline uint32_t body_at_end(const contact *contacts, uint32_t end) {
    return end & 1 ? contacts[end / 2].body_b : contacts[end / 2].body_a;
}

// Away from the body at that end.
static inline far_vec3 normal_from_end(const contact *contacts, uint32_t end) {
    return vec3_scale(contacts[end / 2].data->normal, end & 1 ? -1.0f : 1.0f);
}
