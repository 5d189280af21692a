// The life of contacts between ticks: their events, and their moves to and from sleepers.
#include "common/dynamics/scene_state.h"

// Passes over one pair's contacts, and returns the first that touches.
static const contact *take_pair(const contact_array *contacts, size_t *at, uint64_t pair) {
    const contact *touching = NULL;
    for (; *at < contacts->count && contacts->items[*at].pair == pair; ++*at) {
        if (!touching && (contacts->items[*at].flags & CONTACT_TOUCHING)) {
            touching = &contacts->items[*at];
        }
    }
    return touching;
}

static void report_ended(scene *physics, const contact *touch) {
    bool swap = touch->flags & CONTACT_B_SENSES;
    const body_slot *slots = physics->bodies.slots.items;
    world_event event = {.type = touch->flags & CONTACT_SENSOR ? EVENT_SENSOR_LEFT : EVENT_CONTACT_ENDED,
                         .entity = slots[swap ? contact_slot_b(touch) : contact_slot_a(touch)].id};
    event.contact.other = slots[swap ? contact_slot_a(touch) : contact_slot_b(touch)].id;
    ARRAY_PUSH(*physics->events, event);
}

static void report_began(scene *physics, const contact *touch) {
    report_ended(physics, touch);
    world_event *event = &physics->events->items[physics->events->count - 1];
    const contact_data *data = touch->data;
    const far_vec3 from_a = contact_nearest_point(touch)->from_a;
    bool swap = touch->flags & CONTACT_B_SENSES;
    event->type = touch->flags & CONTACT_SENSOR ? EVENT_SENSOR_ENTERED : EVENT_CONTACT_BEGAN;
    event->contact.offset = swap ? vec3_sub(from_a, data->offset) : from_a;
    event->contact.normal = swap ? vec3_negate(data->normal) : data->normal;
    event->contact.impulse = touch->tick_impulse;
    event->contact.part = touch->part;
    event->contact.material = touch->material;
}

// A character keeps a gap from a body that it pushes or stands on, and across that gap they touch. It also
// gives way to the impulse that the contact keeps, so that is made the tick's mean: a push that came in the
// first sub-step would otherwise leave no trace.
static void finish_character_contact(const scene *physics, contact *touch) {
    float mean = touch->tick_impulse / (float)(physics->timing.substeps * touch->points);
    for (uint32_t i = 0; i < touch->points; i++) {
        touch->data->impulse[i] = mean;
        touch->flags |= touch->data->points[i].separation < 1.2f * CONTACT_SLOP_METRES ? CONTACT_TOUCHING : 0;
    }
}

// Each must have another contact after it.
static inline bool goes_on_alone(const contact *was, const contact *is) {
    return (was->pair == is->pair) & (was[1].pair != was->pair) & (is[1].pair != is->pair) &
           !((was->flags ^ is->flags) & (CONTACT_TOUCHING | CONTACT_SENSOR));
}

void contacts_report(scene *physics) {
    // Every character is among the bodies that `filtering` counts.
    for (size_t i = 0; physics->filtering && i < physics->contacts.count; i++) {
        contact *touch = &physics->contacts.items[i];
        if ((touch->flags & CONTACT_FIXED) && touch->points &&
            physics->near_bodies.items[touch->body_b].profile->def.character) {
            finish_character_contact(physics, touch);
        }
    }
    const contact_array *before = &physics->old_contacts;
    const contact_array *after = &physics->contacts;
    for (size_t old_at = 0, new_at = 0; old_at < before->count || new_at < after->count;) {
        // Nearly every pair has one contact, which goes on as it was.
        while (old_at + 1 < before->count && new_at + 1 < after->count &&
               goes_on_alone(&before->items[old_at], &after->items[new_at])) {
            old_at++;
            new_at++;
        }
        bool old_first =
            new_at == after->count ||
            (old_at < before->count &&
             pair_precedes(&physics->bodies, before->items[old_at].pair, after->items[new_at].pair));
        uint64_t pair = old_first ? before->items[old_at].pair : after->items[new_at].pair;
        const contact *was = take_pair(before, &old_at, pair);
        const contact *is = take_pair(after, &new_at, pair);
        bool same = was && is && !((was->flags ^ is->flags) & CONTACT_SENSOR);
        if (was && !same) {
            report_ended(physics, was);
        }
        if (is && !same) {
            report_began(physics, is);
        }
    }
}

// Two passes of a sort that keeps the order of equals: by the higher id, then by the lower.
void order_pairs(const body_store *bodies, const u64_array *pairs, keyed_array *order) {
    ARRAY_RESIZE(*order, pairs->count);
    for (size_t i = 0; i < pairs->count; i++) {
        order->items[i] = (keyed_value){store_id(bodies, pair_high(pairs->items[i])), i};
    }
    sort_keyed(order);
    for (size_t i = 0; i < pairs->count; i++) {
        order->items[i].key = store_id(bodies, pair_low(pairs->items[order->items[i].value]));
    }
    sort_keyed(order);
}

void contacts_take_in_woken(scene *physics) {
    contact_array *woken = &physics->woken_contacts;
    if (woken->count == 0) {
        return;
    }
    ARRAY_RESIZE(physics->keys, woken->count);
    for (size_t i = 0; i < woken->count; i++) {
        physics->keys.items[i] = woken->items[i].pair;
    }
    order_pairs(&physics->bodies, &physics->keys, &physics->by_id);
    size_t kept = physics->contacts.count;
    ARRAY_RESIZE(physics->contacts, kept + woken->count);
    contact *all = physics->contacts.items;
    for (size_t to = physics->contacts.count; woken->count > 0;) {
        const contact *last = &woken->items[physics->by_id.items[--woken->count].value];
        while (kept > 0 && pair_precedes(&physics->bodies, last->pair, all[kept - 1].pair)) {
            all[--to] = all[--kept];
        }
        all[--to] = *last;
    }
}

// A body's joined manifolds depend on each piece whose load they bear.
static void disturb_joined(scene *physics) {
    for (size_t i = 0; i < physics->contacts.count; i++) {
        const contact *touch = &physics->contacts.items[i];
        if (touch->points == 0 && !(touch->flags & CONTACT_SENSOR) &&
            slot_set_has(&physics->disturbed, contact_slot_b(touch))) {
            slot_set_add(&physics->disturbed, contact_slot_a(touch));
        }
    }
}

void contacts_forget_disturbed(scene *physics) {
    disturb_joined(physics);
    contact_array *contacts = &physics->contacts;
    size_t kept = 0;
    for (size_t at = 0; at < contacts->count;) {
        uint64_t pair = contacts->items[at].pair;
        bool disturbed = slot_set_has(&physics->disturbed, pair_low(pair)) ||
                         slot_set_has(&physics->disturbed, pair_high(pair));
        if (disturbed && ((pair_low(pair) && !store_has(&physics->bodies, pair_low(pair))) ||
                          !store_has(&physics->bodies, pair_high(pair)))) {
            const contact *was = take_pair(contacts, &at, pair);
            if (was) {
                report_ended(physics, was);
            }
            continue;
        }
        if (disturbed) {
            contacts->items[at].drift_metres = CONTACT_STALE_METRES;
        }
        contacts->items[kept++] = contacts->items[at++];
    }
    contacts->count = kept;
}

uint32_t contact_holder(const scene *physics, const contact *touch) {
    return slot_is_asleep(physics, contact_slot_a(touch)) ? contact_slot_a(touch) : contact_slot_b(touch);
}

void contact_hold(scene *physics, const contact *touch) {
    body_slot *holder = &physics->bodies.slots.items[contact_holder(physics, touch)];
    size_t count = holder->held ? holder->held->count : 0;
    holder->held = memory_resize(holder->held, sizeof(held_contacts) + (count + 1) * sizeof(whole_contact));
    holder->held->items[count] = whole_contact_of(touch);
    holder->held->count = count + 1;
}

void contacts_hold_resting(scene *physics) {
    size_t kept = 0;
    for (size_t i = 0; i < physics->contacts.count; i++) {
        const contact *touch = &physics->contacts.items[i];
        if (store_is_awake(&physics->bodies, pair_low(touch->pair)) ||
            store_is_awake(&physics->bodies, pair_high(touch->pair))) {
            physics->contacts.items[kept++] = *touch;
        } else if (!(touch->flags & CONTACT_AT_IMPACT)) {
            contact_hold(physics, touch);
        }
    }
    physics->contacts.count = kept;
}
