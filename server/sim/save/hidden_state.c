// Lists a world's hidden state: first what the hash covers, then what only decides later ticks.
#include "server/sim/save/section.h"

#include <stdarg.h>
#include <stdio.h>

struct hidden_walk {
    hidden_visitor *visit;
    void *context;
    far_id entity;
    char item[96];
};

void hidden_begin(hidden_walk *walk, far_id entity, const char *format, ...) {
    walk->entity = entity;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(walk->item, sizeof walk->item, format, arguments);
    va_end(arguments);
}

void hidden_put(hidden_walk *walk, const char *member, hidden_type type, uint64_t number, const void *data) {
    char field[sizeof walk->item + 32];
    (void)snprintf(field, sizeof field, "%s%s%s", walk->item, member[0] ? "." : "", member);
    walk->visit(walk->context, &(hidden_value){walk->entity, field, type, number, data});
}

void hidden_number(hidden_walk *walk, const char *member, uint64_t number) {
    hidden_put(walk, member, HIDDEN_NUMBER, number, NULL);
}

void hidden_float(hidden_walk *walk, const char *member, float value) {
    hidden_put(walk, member, HIDDEN_FLOATS, 1, &value);
}

void hidden_vec3(hidden_walk *walk, const char *member, far_vec3 value) {
    hidden_put(walk, member, HIDDEN_FLOATS, 3, (const float[]){value.x, value.y, value.z});
}

void hidden_pose(hidden_walk *walk, const far_position *at, far_quat rotation) {
    hidden_put(walk, "position", HIDDEN_POSITION, 0, at);
    hidden_put(walk, "rotation", HIDDEN_FLOATS, 4,
               (const float[]){rotation.x, rotation.y, rotation.z, rotation.w});
}

static void visit_sections(const world *sim, bool last, hidden_walk *walk) {
    for (size_t i = 0; i < STATE_SECTION_COUNT; i++) {
        if (state_sections[i]->visit && state_sections[i]->visit_last == last) {
            state_sections[i]->visit(sim, walk);
        }
    }
}

void world_visit_hidden_state(const world *sim, hidden_visitor *visit, void *context) {
    hidden_walk walk = {visit, context};
    visit_sections(sim, false, &walk);
    visit_sections(sim, true, &walk);
    hidden_begin(&walk, 0, "hash");
    hidden_put(&walk, "", HIDDEN_HASH, world_hash(sim), NULL);
}
