// Writes and reads avatar states. Bodies are named by id, since the two ends keep them in different slots.
#include "protocol/snapshot/avatar_state.h"

#include "protocol/snapshot/definition.h"

// Past a wheel's ray or a step down, so that a platform is known exactly before it is stood on.
#define CLOSE_METRES 1.5f

enum {
    CONTACT_BYTES_MAX = 192
};

void write_avatar_settings(byte_writer *writer, const body_def *body, const mover_def *mover) {
    write_wire_body(writer, body);
    write_mover_def(writer, mover);
}

avatar_settings read_avatar_settings(byte_reader *reader) {
    unknown_parts unknown;
    avatar_settings settings = {.body = read_wire_body(reader, &unknown)};
    settings.mover = read_mover_def(reader);
    reader->failed |= unknown.shape || unknown.property || reader_left(reader) > 0;
    reader->failed = reader->failed || !mover_def_check(&settings.mover, &settings.body, NULL);
    return settings;
}

void write_avatar_state(byte_writer *writer, const avatar_state *point, uint64_t tick) {
    write_u8(writer, point->teleports);
    write_varint(writer, point->input_tick && point->input_tick <= tick ? tick - point->input_tick + 1 : 0);
    write_part(writer, point->settings.data, point->settings.size);
    write_u8(writer, (uint8_t)point->platform_count);
    for (uint32_t i = 0; i < point->platform_count; i++) {
        write_varint(writer, point->platforms[i].id);
        write_body_state(writer, &point->platforms[i].state);
    }
    write_part(writer, point->mover.data, point->mover.size);
}

avatar_state read_avatar_state(byte_reader *reader, uint64_t tick) {
    avatar_state point = {.teleports = read_u8(reader)};
    uint64_t age = read_varint_up_to(reader, tick);
    point.input_tick = age ? tick - age + 1 : 0;
    point.settings = read_part(reader);
    point.platform_count = (uint32_t)read_varint_up_to(reader, AVATAR_STATE_PLATFORMS_MAX);
    for (uint32_t i = 0; i < point.platform_count; i++) {
        point.platforms[i].id = read_varint(reader);
        point.platforms[i].state = read_body_state(reader);
    }
    point.mover = read_part(reader);
    size_t left = reader->failed ? 0 : reader_left(reader);
    point.traces = reader_over(reader_take(reader, left), left);
    return point;
}

void find_close_bodies(const scene *physics, uint32_t slot, u32_array *close) {
    close->count = 0;
    scene_list_around(physics, slot, CLOSE_METRES, close);
    keyed_array scratch = {0};
    (void)store_sort_by_id(scene_bodies(physics), close->items, close->count, &scratch);
    ARRAY_FREE(scratch);
}

void choose_platforms(const scene *physics, const u32_array *close, avatar_state *point) {
    const body_store *bodies = scene_bodies(physics);
    for (size_t i = 0; i < close->count && point->platform_count < AVATAR_STATE_PLATFORMS_MAX; i++) {
        uint32_t slot = close->items[i];
        body_row row = store_row(bodies, slot);
        const body_def *def = &row_profile(bodies, row)->def;
        if (store_is_awake(bodies, slot) && def->motion == MOTION_KINEMATIC && !def->sensor &&
            !def->character) {
            point->platforms[point->platform_count++] =
                (exact_platform){bodies->slots.items[slot].id, row_state(bodies, row)};
        }
    }
}

void write_traces(byte_writer *writer, const scene *physics, uint32_t slot, const u32_array *close) {
    const body_store *bodies = scene_bodies(physics);
    write_varint(writer, store_sleep_state(bodies, slot).still_ticks);
    whole_contact touches[AVATAR_STATE_CONTACTS_MAX];
    size_t count = scene_pair_contacts(physics, pair_of(0, slot), touches, COUNT_OF(touches));
    // Those with points go first, since a floor of small tiles gives many that have none.
    for (int with_points = 1; with_points >= 0; with_points--) {
        for (size_t i = 0; i < close->count; i++) {
            size_t added = scene_pair_contacts(physics, pair_by_id(bodies, close->items[i], slot),
                                               touches + count, COUNT_OF(touches) - count);
            count += added && (touches[count].head.points > 0) == with_points ? added : 0;
        }
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t pair = touches[i].head.pair;
        uint32_t other = pair_low(pair) == slot ? pair_high(pair) : pair_low(pair);
        bool held = !store_is_awake(bodies, slot) && (!other || !store_is_awake(bodies, other));
        uint8_t bytes[CONTACT_BYTES_MAX];
        byte_writer saved = writer_over(bytes, sizeof bytes);
        write_contact(&saved, &touches[i], held);
        // The id and the length take at most 12 bytes.
        if (saved.failed || writer->capacity - writer->size < saved.size + 12) {
            return;
        }
        write_varint(writer, store_id(bodies, other));
        write_part(writer, bytes, saved.size);
    }
}

void restore_traces(byte_reader reader, scene *physics, uint32_t slot, bool asleep) {
    uint32_t still_ticks = (uint32_t)read_varint_up_to(&reader, UINT32_MAX);
    (void)scene_restore_sleep(physics, slot, (sleep_state){still_ticks, asleep ? slot : 0});
    far_id own = store_id(scene_bodies(physics), slot);
    for (int i = 0; i < AVATAR_STATE_CONTACTS_MAX && !reader.failed && reader_left(&reader); i++) {
        far_id id = read_varint(&reader);
        byte_reader rest = read_part(&reader);
        (void)scene_read_contact(physics, id < own ? id : own, id < own ? own : id, &rest);
    }
    scene_settle(physics);
}
