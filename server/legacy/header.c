// A version 1 header has no event ids, and its settings end with two optional parts.
#include "server/legacy/trace.h"
#include "server/sim/event_ids.h"

enum {
    PART_LAG_COMPENSATION = 1,
    PART_GAME = 2,
    FIXED_BYTES = 4 + 1 + 8 + 8, // revision, cause, lineage and hash
    VARINTS = 5,                 // sequence, previous records, tick, entities and time
};

// Avatars were rewound only if their kind was listed.
static rewind_settings read_lag_compensation(byte_reader *old) {
    rewind_settings rewinding = {.max_rewind_ms = (uint32_t)read_varint_up_to(old, REWIND_MAX_MS)};
    rewinding.kind_count = (uint32_t)read_varint_up_to(old, REWIND_KINDS_MAX);
    for (uint32_t i = 0; i < rewinding.kind_count; i++) {
        read_text(old, rewinding.kinds[i], sizeof rewinding.kinds[i]);
    }
    return rewinding;
}

// There was no secret seed and no rate of messages. Files are found by their hashes; see files.h.
static world_settings read_settings(byte_reader *old) {
    world_settings settings = {.seed = read_u64(old), .message_bytes_per_second = UINT32_MAX};
    settings.tick_rate = read_u32(old);
    settings.gravity = read_vec3(old);
    settings.sleep = read_varint_up_to(old, 1);
    FOR_AXES (axis) {
        settings.origin[axis] = read_signed_varint(old);
    }
    settings.ground = read_terrain_def(old);
    settings.materials = read_material_table(old);
    settings.player = read_entity_def(old);
    settings.player_spread = read_f32(old);
    settings.window = read_window_def(old);
    uint64_t parts = read_varint_up_to(old, PART_LAG_COMPENSATION | PART_GAME);
    if (parts & PART_LAG_COMPENSATION) {
        settings.lag_compensation = read_lag_compensation(old);
    }
    if (parts & PART_GAME) {
        settings.game = read_game_def(old);
    }
    return settings;
}

void legacy_translate_header(byte_reader *old, byte_writer *out) {
    read_bytes(old, writer_extend(out, FIXED_BYTES), FIXED_BYTES);
    for (int i = 0; i < VARINTS; i++) {
        write_varint(out, read_varint(old));
    }
    write_varint(out, 0); // the last event
    write_event_ids(out, &(event_ids){0});
    world_settings settings = read_settings(old);
    old->failed = old->failed || reader_left(old) > 0 || !world_settings_check(&settings, NULL);
    if (!old->failed) {
        write_world_settings(out, &settings);
    }
    world_settings_free(&settings);
}
