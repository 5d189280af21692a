// Turns changes in what characters touch into events, and saves what they touch.
#include "server/sim/character_contacts.h"

#include "server/sim/save/section.h"
#include "server/sim/world_state.h"

void list_touches(const touched_ids *known, touch_list *list) {
    list->count = known->count;
    for (uint32_t i = 0; i < known->count; i++) {
        list->items[i] = (character_touch){.other = known->ids[i]};
    }
}

bool touches_differ(const touched_ids *known, const touch_list *now) {
    bool differ = known->count != now->count;
    for (uint32_t i = 0; !differ && i < now->count; i++) {
        differ = known->ids[i] != now->items[i].other;
    }
    return differ;
}

void report_touches(far_id character, touched_ids *known, const touch_list *now, event_array *events) {
    for (uint32_t was = 0, is = 0; was < known->count || is < now->count;) {
        if (is == now->count || (was < known->count && known->ids[was] < now->items[is].other)) {
            ARRAY_PUSH(*events, (world_event){.type = EVENT_CONTACT_ENDED,
                                              .entity = character,
                                              .contact.other = known->ids[was++]});
        } else if (was == known->count || now->items[is].other < known->ids[was]) {
            const character_touch *touch = &now->items[is++];
            ARRAY_PUSH(*events, (world_event){.type = EVENT_CONTACT_BEGAN,
                                              .entity = character,
                                              .contact = {.other = touch->other,
                                                          .offset = touch->offset,
                                                          .normal = touch->normal,
                                                          .impulse = touch->impulse,
                                                          .material = touch->material}});
        } else {
            was++;
            is++;
        }
    }
    known->count = now->count;
    for (uint32_t i = 0; i < now->count; i++) {
        known->ids[i] = now->items[i].other;
    }
}

void report_blow(far_id character, const character_blow *blow, event_array *events) {
    ARRAY_PUSH(*events, (world_event){.type = EVENT_CONTACT_BEGAN,
                                      .entity = blow->body,
                                      .contact = {.other = character,
                                                  .offset = blow->offset,
                                                  .normal = blow->normal,
                                                  .impulse = blow->impulse}});
    ARRAY_PUSH(*events,
               (world_event){.type = EVENT_CONTACT_ENDED, .entity = blow->body, .contact.other = character});
}

static far_id lower_id(const world_event *event) {
    return event->entity < event->contact.other ? event->entity : event->contact.other;
}

static far_id higher_id(const world_event *event) {
    return event->entity < event->contact.other ? event->contact.other : event->entity;
}

static bool is_of_pair(const world_event *event) {
    return event->type == EVENT_CONTACT_BEGAN || event->type == EVENT_CONTACT_ENDED ||
           event->type == EVENT_SENSOR_ENTERED || event->type == EVENT_SENSOR_LEFT;
}

// A step reports wakings, then pairs, and then the rest. Where both lists have a pair, what the step ends
// comes first and what it begins comes last.
static bool comes_after(const world_event *event, const world_event *touch) {
    if (!is_of_pair(event)) {
        return event->type != EVENT_WOKE;
    }
    if (lower_id(event) != lower_id(touch)) {
        return lower_id(event) > lower_id(touch);
    }
    return higher_id(event) != higher_id(touch)
               ? higher_id(event) > higher_id(touch)
               : event->type == EVENT_CONTACT_BEGAN || event->type == EVENT_SENSOR_ENTERED;
}

// The sort keeps the order of equals.
void merge_touch_events(event_array *events, size_t first, event_array *touches, keyed_array *scratch) {
    ARRAY_RESIZE(*scratch, touches->count);
    for (size_t i = 0; i < touches->count; i++) {
        scratch->items[i] = (keyed_value){higher_id(&touches->items[i]), i};
    }
    sort_keyed(scratch);
    for (size_t i = 0; i < touches->count; i++) {
        scratch->items[i].key = lower_id(&touches->items[scratch->items[i].value]);
    }
    sort_keyed(scratch);
    size_t kept = events->count;
    ARRAY_RESIZE(*events, kept + touches->count);
    for (size_t to = events->count; touches->count > 0;) {
        const world_event *last = &touches->items[scratch->items[--touches->count].value];
        while (kept > first && comes_after(&events->items[kept - 1], last)) {
            events->items[--to] = events->items[--kept];
        }
        events->items[--to] = *last;
    }
}

// ---- The section. It is copied, hashed and freed with the movers ----

static void write_touches(void *copy, section_writer *out) {
    (void)copy;
    const saved_mover_array *movers = section_copy(out, &movers_section);
    for (size_t i = 0; i < movers->count; i++) {
        if (movers->items[i].touching.count) {
            section_place(out, captured_slab_of(out, movers->items[i].id), movers->items[i].id, i);
        }
    }
    size_t index = 0;
    for (byte_writer *bytes; (bytes = section_next_placed(out, &index));) {
        const saved_mover *mover = &movers->items[index];
        write_varint(bytes, mover->id);
        write_varint(bytes, mover->touching.count);
        for (uint32_t i = 0; i < mover->touching.count; i++) {
            write_varint(bytes, mover->touching.ids[i]);
        }
    }
}

// A body that was removed since the last step is still among them.
static bool read_touches(world_restore *restore, byte_reader *reader) {
    far_id id = read_varint(reader);
    touched_ids touching = {.count = (uint32_t)read_varint_up_to(reader, CHARACTER_TOUCHES_MAX)};
    for (uint32_t i = 0; i < touching.count; i++) {
        touching.ids[i] = read_varint(reader);
        if (touching.ids[i] == id || (i > 0 && touching.ids[i] <= touching.ids[i - 1])) {
            return false;
        }
    }
    return touching.count > 0 && movers_restore_touches(restore->sim, id, &touching);
}

const state_section touches_section = {
    .tag = "TUCH",
    .holds = "characters' contacts",
    .write = write_touches,
    .read_item = read_touches,
};
