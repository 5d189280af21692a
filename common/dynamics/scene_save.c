// Copies, writes and restores what a scene holds beyond its bodies' definitions and states.
#include "common/dynamics/scene_save.h"

#include "common/dynamics/pair_manifolds.h"

enum {
    SAVED_AS_HELD = UINT8_MAX & ~CONTACT_FLAGS
};

// No body can give more, and the solver can multiply them without overflow.
#define IMPULSE_MAX 1e20f
#define LENGTH_MAX_METRES 1e6f

void scene_copy_take(scene_copy *copy, const scene *physics) {
    store_copy(&copy->bodies, &physics->bodies);
    copy->awake_contacts = physics->contacts.count;
    ARRAY_RESIZE(copy->contacts, physics->contacts.count);
    for (size_t i = 0; i < physics->contacts.count; i++) {
        copy->contacts.items[i] = whole_contact_of(&physics->contacts.items[i]);
    }
    for (size_t slot = 0; slot < physics->bodies.slots.count && physics->sleepers; slot++) {
        const held_contacts *held = physics->bodies.slots.items[slot].held;
        if (held) {
            ARRAY_APPEND(copy->contacts, held->items, held->count);
        }
    }
}

void scene_copy_free(scene_copy *copy) {
    store_free(&copy->bodies);
    ARRAY_FREE(copy->contacts);
}

sleep_state store_sleep_state(const body_store *bodies, uint32_t slot) {
    body_row row = store_row(bodies, slot);
    return (sleep_state){row.block->still_ticks[row.lane], bodies->slots.items[slot].island_next};
}

void scene_list_around(const scene *physics, uint32_t slot, float metres, u32_array *slots) {
    near_body body = near_body_of(physics, slot);
    float reach = body.profile->outer_radius + vec3_length(body.coasting) + metres;
    grid_box box = grid_box_around(&body.position, vec3(-reach, -reach, -reach), vec3(reach, reach, reach));
    size_t first = slots->count;
    (void)broad_phase_query(physics->grid, &box, NULL, SIZE_MAX, slots);
    for (size_t i = first; i < slots->count; i++) {
        if (slots->items[i] == slot) {
            slots->items[i] = slots->items[--slots->count];
        }
    }
}

size_t scene_pair_contacts(const scene *physics, uint64_t pair, whole_contact *found, size_t most) {
    const contact_array *awake = &physics->contacts;
    size_t count = 0;
    for (size_t at = first_at_or_after(&physics->bodies, awake, pair);
         at < awake->count && awake->items[at].pair == pair && count < most; at++) {
        found[count++] = whole_contact_of(&awake->items[at]);
    }
    const uint32_t holders[] = {pair_low(pair), pair_high(pair)};
    for (size_t side = 0; side < COUNT_OF(holders); side++) {
        const held_contacts *held = physics->bodies.slots.items[holders[side]].held;
        for (size_t i = 0; held && i < held->count && count < most; i++) {
            if (held->items[i].head.pair == pair) {
                found[count++] = held->items[i];
            }
        }
    }
    return count;
}

void scene_copy_order_contacts(scene_copy *copy, u32_array *order) {
    u64_array pairs = {0};
    keyed_array sorted = {0};
    for (size_t i = 0; i < copy->contacts.count; i++) {
        ARRAY_PUSH(pairs, copy->contacts.items[i].head.pair);
    }
    order_pairs(&copy->bodies, &pairs, &sorted);
    for (size_t i = 0; i < sorted.count; i++) {
        ARRAY_PUSH(*order, (uint32_t)sorted.items[i].value);
    }
    ARRAY_FREE(pairs);
    ARRAY_FREE(sorted);
}

void write_contact(byte_writer *writer, const whole_contact *touch, bool held) {
    const contact_data *data = &touch->data;
    write_u8(writer, touch->head.flags | (held ? SAVED_AS_HELD : 0));
    write_u8(writer, touch->head.points);
    write_varint(writer, touch->head.part);
    write_varint(writer, touch->head.material);
    write_f32(writer, touch->head.drift_metres);
    write_vec3(writer, data->normal);
    write_vec3(writer, data->offset);
    write_vec3(writer, data->friction_impulse);
    write_vec3(writer, vec3(data->friction, data->restitution, data->twist_impulse));

    for (uint32_t i = 0; i < touch->head.points; i++) {
        write_vec3(writer, data->points[i].from_a);
        write_f32(writer, data->points[i].separation);
        write_f32(writer, data->impulse[i]);
    }
}

bool scene_restore_sleep(scene *physics, uint32_t slot, sleep_state sleep) {
    if (!store_is_awake(&physics->bodies, slot)) {
        return sleep.still_ticks == 0 && sleep.island_next == 0;
    }
    if (sleep.island_next) {
        body_put_to_rest(physics, slot, sleep.island_next);
    } else if (sleep.still_ticks) {
        body_row row = row_open(physics, slot);
        row.block->still_ticks[row.lane] =
            sleep.still_ticks < physics->timing.sleep_ticks ? sleep.still_ticks : physics->timing.sleep_ticks;
        row_close(physics, slot, FAT_BOX_KEEP);
    }
    return true;
}

// Rings are whole when each sleeper leads to a sleeper that no other leads to.
bool scene_check_islands(scene *physics) {
    bool whole = true;
    for (uint32_t slot = 1; slot < physics->bodies.slots.count && whole; slot++) {
        uint32_t next = physics->bodies.slots.items[slot].island_next;
        if (next) {
            whole = store_has(&physics->bodies, next) && slot_is_asleep(physics, next) &&
                    !slot_set_has(&physics->disturbed, next);
        }
        if (next && whole) {
            slot_set_add(&physics->disturbed, next);
        }
    }
    slot_set_clear(&physics->disturbed);
    return whole;
}

static bool read_contact_data(byte_reader *reader, uint32_t points, contact_data *data) {
    data->normal = read_vec3(reader);
    data->offset = read_vec3(reader);
    data->friction_impulse = read_vec3(reader);
    data->friction = read_f32(reader);
    data->restitution = read_f32(reader);
    data->twist_impulse = read_f32(reader);

    bool sane = float_within(vec3_length(data->normal), 0.99f, 1.01f) &&
                vec3_length(data->offset) <= LENGTH_MAX_METRES &&
                vec3_length(vec3_scale(data->friction_impulse, 1 / IMPULSE_MAX)) <= 1 &&
                float_abs(data->twist_impulse) <= IMPULSE_MAX && float_within(data->friction, 0, 1000) &&
                float_within(data->restitution, 0, 1);
    for (uint32_t i = 0; i < points; i++) {
        data->points[i].from_a = read_vec3(reader);
        data->points[i].separation = read_f32(reader);
        data->impulse[i] = read_f32(reader);
        sane = sane && vec3_length(data->points[i].from_a) <= LENGTH_MAX_METRES &&
               float_abs(data->points[i].separation) <= LENGTH_MAX_METRES &&
               float_within(data->impulse[i], 0, IMPULSE_MAX);
    }
    return sane && !reader->failed;
}

// A contact that is used again as it stands must be one that the narrow phase could have made.
static bool fits_its_bodies(const scene *physics, const whole_contact *touch) {
    if (touch->head.drift_metres > MANIFOLD_REUSE_METRES) {
        return true;
    }
    const body_profile *low = slot_profile(physics, pair_low(touch->head.pair));
    const body_profile *high = slot_profile(physics, pair_high(touch->head.pair));
    bool flipped = high_leads(low, high);
    bool fixed = (flipped ? low : high)->def.motion != MOTION_DYNAMIC;
    return touch->head.points > 0 && (flipped ? high : low)->def.motion == MOTION_DYNAMIC &&
           (touch->head.flags & (CONTACT_FLIPPED | CONTACT_FIXED | CONTACT_SENSOR)) ==
               ((flipped ? CONTACT_FLIPPED : 0) | (fixed ? CONTACT_FIXED : 0));
}

// For a contact that was written with its higher id first. Between bodies that are alike, A is the one that
// comes first, so there the two change parts.
static void turn_round(const scene *physics, whole_contact *touch) {
    const body_profile *low = slot_profile(physics, pair_low(touch->head.pair));
    const body_profile *high = slot_profile(physics, pair_high(touch->head.pair));
    if (high_leads(low, high) || high_leads(high, low)) {
        touch->head.flags ^= CONTACT_FLIPPED;
        return;
    }
    contact_data *data = &touch->data;
    for (uint32_t i = 0; i < touch->head.points; i++) {
        data->points[i].from_a = vec3_sub(data->points[i].from_a, data->offset);
    }
    data->normal = vec3_negate(data->normal);
    data->offset = vec3_negate(data->offset);
    data->friction_impulse = vec3_negate(data->friction_impulse);
    touch->head.flags ^= touch->head.flags & CONTACT_SENSOR ? CONTACT_B_SENSES : 0;
    touch->head.drift_metres = CONTACT_STALE_METRES;
}

static contact_rolling rolling_of(const scene *physics, const contact *touch) {
    const body_profile *b = slot_profile(physics, contact_slot_b(touch));
    return contact_rolling_of(slot_profile(physics, contact_slot_a(touch)), b,
                              contact_slot_b(touch)
                                  ? b->def.rolling_resistance
                                  : material_find(physics->materials, touch->material).rolling_resistance);
}

bool scene_read_contact(scene *physics, far_id first, far_id second, byte_reader *reader) {
    uint32_t low = store_find(&physics->bodies, first < second ? first : second);
    uint32_t high = store_find(&physics->bodies, first < second ? second : first);
    uint8_t flags = read_u8(reader);
    whole_contact touch = {.head = {.pair = pair_of(low, high), .flags = flags & CONTACT_FLAGS}};
    touch.head.points = (uint8_t)read_varint_up_to(reader, MANIFOLD_MAX_POINTS);
    touch.head.part = (uint32_t)read_varint_up_to(reader, UINT32_MAX);
    touch.head.material = (uint16_t)read_varint_up_to(reader, UINT16_MAX);
    touch.head.drift_metres = read_f32(reader);
    if (!read_contact_data(reader, touch.head.points, &touch.data) || first == second || !high ||
        (first && second && !low)) {
        return false;
    }
    if (first > second) {
        turn_round(physics, &touch);
    }
    if (!fits_its_bodies(physics, &touch)) {
        return false;
    }
    touch.data.rolling = rolling_of(physics, &touch.head);
    if (flags & SAVED_AS_HELD) {
        touch.head.data = &touch.data;
        if (!slot_is_asleep(physics, contact_holder(physics, &touch.head))) {
            return false;
        }
        contact_hold(physics, &touch.head);
        return true;
    }
    // It waits for scene_settle as a woken sleeper's contacts do.
    held_contacts *block = memory_alloc(sizeof *block + sizeof touch);
    block->count = 1;
    block->items[0] = touch;
    touch.head.data = &block->items[0].data;
    ARRAY_PUSH(physics->spent_holds, block);
    ARRAY_PUSH(physics->woken_contacts, touch.head);
    return true;
}

void scene_disturb_all(scene *physics) {
    for (uint32_t slot = 1; slot < physics->bodies.slots.count; slot++) {
        if (store_has(&physics->bodies, slot)) {
            island_wake(physics, slot);
            slot_set_add(&physics->disturbed, slot);
        }
    }
    scene_settle(physics);
}
