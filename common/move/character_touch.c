// What a character is against, for contact events. It keeps its skin from every surface, so distances count
// from there. As with the solver's contacts, a touch ends further out than it begins, and so does not
// flicker.
#include "common/move/character_walker.h"
#include "common/terrain/terrain_collide.h"

#define BEGINS_METRES (SKIN + 0.001f)
#define LASTS_METRES (SKIN + 2 * CONTACT_SLOP_METRES)

static bool list_has(const touch_list *list, far_id id) {
    for (uint32_t i = 0; i < list->count; i++) {
        if (list->items[i].other == id) {
            return true;
        }
    }
    return false;
}

// When the list is full, a touch that goes on takes the place of one that would begin.
static void add_touch(walker *self, const character_touch *touch) {
    touch_list *list = &self->touches;
    if (list->count == CHARACTER_TOUCHES_MAX) {
        if (!list_has(self->touched, touch->other)) {
            return;
        }
        uint32_t fresh = 0;
        while (list_has(self->touched, list->items[fresh].other)) {
            fresh++;
        }
        memmove(&list->items[fresh], &list->items[fresh + 1], (--list->count - fresh) * sizeof *touch);
    }
    uint32_t place = list->count++;
    for (; place > 0 && list->items[place - 1].other > touch->other; place--) {
        list->items[place] = list->items[place - 1];
    }
    list->items[place] = *touch;
}

static void add_surface(walker *self, const barrier *wall) {
    const shape *form = &self->space.body->form;
    far_vec3 closing = vec3_negate(self->coming);
    if (wall->body) {
        closing = vec3_add(closing, neighbour_velocity_at(wall->body, wall->point, self->seconds));
    }
    far_vec3 on_core =
        vec3(0, float_clamp(wall->point.y - self->at.y, -form->half_extents.y, form->half_extents.y), 0);
    add_touch(self,
              &(character_touch){.other = wall->body ? wall->body->id : 0,
                                 .offset = vec3_add_scaled(on_core, wall->normal, -form->radius),
                                 .normal = vec3_negate(wall->normal),
                                 .impulse = self->def->mass * float_max(vec3_dot(closing, wall->normal), 0),
                                 .material = wall->material});
}

void walker_note_struck(walker *self, const barrier_set *met) {
    for (uint32_t i = 0; self->touched && i < met->count; i++) {
        const barrier *wall = &met->items[i];
        if (wall->struck && !neighbour_is_dynamic(wall->body) &&
            !list_has(&self->touches, wall->body ? wall->body->id : 0)) {
            add_surface(self, wall);
        }
    }
}

// `body` is NULL for terrain.
static void feel_for(walker *self, const neighbour *body) {
    far_id id = body ? body->id : 0;
    if (list_has(&self->touches, id)) {
        return;
    }
    bool touched = list_has(self->touched, id);
    bool underfoot = self->state->grounded && self->state->ground == id;
    if (touched && underfoot) {
        add_touch(self, &(character_touch){.other = id});
        return;
    }
    float margin = touched || underfoot ? LASTS_METRES : BEGINS_METRES;
    // A body is placed where it began the tick, so its own move is taken from the character's.
    far_vec3 at = body ? vec3_add_scaled(self->at, neighbour_velocity_at(body, vec3(0, 0, 0), self->seconds),
                                         -self->seconds)
                       : self->at;
    const placed_shape capsule = space_capsule(&self->space, at);
    manifold found[TERRAIN_MAX_MANIFOLDS];
    if (body ? collide_shapes(&capsule, &body->solid, margin, found)
             : terrain_collide(self->space.ground, &self->space.frame, &capsule, margin, found) > 0) {
        const barrier wall = barrier_of_contact(found, at, body);
        add_surface(self, &wall);
    }
}

void walker_note_resting(walker *self) {
    if (!self->touched) {
        return;
    }
    if (self->space.ground) {
        feel_for(self, NULL);
    }
    for (uint32_t i = 0; i < self->space.bodies.count; i++) {
        const neighbour *body = &self->space.bodies.items[i];
        if (!neighbour_is_dynamic(body) && body->gap <= vec3_length(self->at) + LASTS_METRES) {
            feel_for(self, body);
        }
    }
}
