// The section of contacts, which are outside the hash. They are copied and freed with the scene.
#include "server/sim/save/section.h"
#include "server/sim/world_state.h"

#include <inttypes.h>

// A contact is placed with its first body, which is dynamic if either is. So what rests on a long static body
// stays where it rests.
static void write_contacts(void *copy, section_writer *out) {
    (void)copy;
    scene_copy *physics = captured_scene(out);
    const body_store *bodies = &physics->bodies;
    u32_array order = {0};
    scene_copy_order_contacts(physics, &order);
    for (size_t i = 0; i < order.count; i++) {
        const contact *touch = &physics->contacts.items[order.items[i]].head;
        uint32_t slot = contact_slot_a(touch) ? contact_slot_a(touch) : pair_high(touch->pair);
        section_place(out, slab_holding(bodies->slots.items[slot].chunk), store_id(bodies, slot), i);
    }
    size_t index = 0;
    for (byte_writer *bytes; order.count && (bytes = section_next_placed(out, &index));) {
        const whole_contact *touch = &physics->contacts.items[order.items[index]];
        write_varint(bytes, store_id(bodies, pair_low(touch->head.pair)));
        write_varint(bytes, store_id(bodies, pair_high(touch->head.pair)));
        write_contact(bytes, touch, order.items[index] >= physics->awake_contacts);
    }
    ARRAY_FREE(order);
}

static bool read_contact(world_restore *restore, byte_reader *reader) {
    far_id first = read_varint(reader);
    far_id second = read_varint(reader);
    return scene_read_contact(restore->sim->physics, first, second, reader);
}

static bool settle_contacts(world_restore *restore) {
    scene_settle(restore->sim->physics);
    return restore->items_read == restore->totals.contacts;
}

// It belongs to the higher id, since the lower may be the terrain's.
static void visit_contact(const world *sim, const whole_contact *touch, bool held, hidden_walk *walk) {
    const contact_data *data = &touch->data;
    far_id own = world_entity_in_slot(sim, pair_high(touch->head.pair));
    far_id other = world_entity_in_slot(sim, pair_low(touch->head.pair));
    hidden_begin(walk, own, "contacts[%" PRIu64 "]", other);
    hidden_number(walk, "point_count", touch->head.points);
    hidden_number(walk, "flags", touch->head.flags);
    hidden_number(walk, "asleep", held);
    hidden_number(walk, "sub_shape", touch->head.part);
    hidden_number(walk, "material", touch->head.material);
    hidden_float(walk, "drift", touch->head.drift_metres);
    hidden_vec3(walk, "normal", data->normal);
    hidden_vec3(walk, "offset", data->offset);
    hidden_vec3(walk, "friction_impulse", data->friction_impulse);
    hidden_float(walk, "twist_impulse", data->twist_impulse);
    hidden_float(walk, "friction", data->friction);
    hidden_float(walk, "restitution", data->restitution);
    for (uint32_t i = 0; i < touch->head.points; i++) {
        hidden_begin(walk, own, "contacts[%" PRIu64 "].points[%" PRIu32 "]", other, i);
        hidden_vec3(walk, "offset", data->points[i].from_a);
        hidden_float(walk, "separation", data->points[i].separation);
        hidden_float(walk, "impulse", data->impulse[i]);
    }
}

static void visit_contacts(const world *sim, hidden_walk *walk) {
    scene_copy copy = {0};
    u32_array order = {0};
    scene_copy_take(&copy, sim->physics);
    scene_copy_order_contacts(&copy, &order);
    for (size_t i = 0; i < order.count; i++) {
        visit_contact(sim, &copy.contacts.items[order.items[i]], order.items[i] >= copy.awake_contacts, walk);
    }
    ARRAY_FREE(order);
    scene_copy_free(&copy);
}

const state_section contacts_section = {
    .tag = "CONT",
    .holds = "contacts",
    .write = write_contacts,
    .read_item = read_contact,
    .finish = settle_contacts,
    .visit = visit_contacts,
    .visit_last = true,
};
