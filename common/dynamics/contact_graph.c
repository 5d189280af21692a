// Threads each body's contacts on a list.
#include "common/dynamics/contact_graph.h"

void contact_graph_build(contact_graph *graph, const contact_array *contacts, size_t body_count) {
    if (graph->current) {
        return;
    }
    graph->current = true;
    ARRAY_RESIZE(graph->first_ends, body_count);
    ARRAY_RESIZE(graph->next_ends, 2 * contacts->count);
    uint32_t *firsts = memset(graph->first_ends.items, 0xff, body_count * sizeof *firsts);
    uint32_t *nexts = graph->next_ends.items;
    for (uint32_t end = 2 * (uint32_t)contacts->count; end > 0; end -= 2) {
        const contact *touch = &contacts->items[end / 2 - 1];
        if (touch->points == 0) {
            continue;
        }
        nexts[end - 2] = firsts[touch->body_a];
        firsts[touch->body_a] = end - 2;
        if (!(touch->flags & CONTACT_FIXED)) {
            nexts[end - 1] = firsts[touch->body_b];
            firsts[touch->body_b] = end - 1;
        }
    }
}

void contact_graph_free(contact_graph *graph) {
    ARRAY_FREE(graph->first_ends);
    ARRAY_FREE(graph->next_ends);
}
