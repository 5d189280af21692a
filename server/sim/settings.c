// Checks, compares, writes and reads a world's settings.
#include "server/sim/settings.h"

enum {
    PART_GAME = 1,
    PART_SECRET = 2,
    PARTS_KNOWN = 3
};

#define PLAYER_SPREAD_MAX_METRES 100000.0f

bool rewind_lists_kind(const rewind_settings *settings, const char *kind) {
    for (uint32_t i = 0; i < settings->kind_count; i++) {
        if (strcmp(settings->kinds[i], kind) == 0) {
            return true;
        }
    }
    return false;
}

// Half of it, less the headers of the packets.
uint32_t message_rate_within(uint32_t client_bytes_per_second) {
    return client_bytes_per_second / 16 * 7;
}

world_settings world_settings_default(void) {
    world_settings settings = {
        .tick_rate = 60,
        .gravity = {0, -9.81f, 0},
        .sleep = true,
        .ground = terrain_def_default(TERRAIN_NONE),
        .player = entity_def_default(),
        .player_spread = 20,
        .window.radius = {4, 2, 4},
        .lag_compensation = {.max_rewind_ms = 500, .avatars = true},
        .message_bytes_per_second = message_rate_within(64000),
    };
    memcpy(settings.player.kind, "player", sizeof "player");
    return settings;
}

world_settings world_settings_copy(const world_settings *settings) {
    world_settings copy = *settings;
    copy.materials = material_table_copy(&settings->materials);
    copy.window = window_def_copy(&settings->window);
    copy.game = game_def_copy(&settings->game);
    return copy;
}

void world_settings_free(world_settings *settings) {
    ARRAY_FREE(settings->materials);
    window_def_free(&settings->window);
    game_def_free(&settings->game);
}

bool world_settings_check(const world_settings *settings, failure *why) {
    if (settings->tick_rate < TICK_RATE_MIN || settings->tick_rate > TICK_RATE_MAX) {
        return refuse(why, FAILURE_INVALID, "tick_rate", "tick_rate must be from %d to %d, not %u",
                      TICK_RATE_MIN, TICK_RATE_MAX, (unsigned)settings->tick_rate);
    }
    FOR_AXES (axis) {
        if (settings->origin[axis] <= -METRE_LIMIT || settings->origin[axis] >= METRE_LIMIT) {
            return refuse(why, FAILURE_INVALID, "origin", "origin must be within 2^62 m of 0");
        }
    }
    if (!entity_def_check(&settings->player, why) ||
        !check_range(settings->player_spread, 0, PLAYER_SPREAD_MAX_METRES, "spread", why)) {
        return refuse_within(why, "player");
    }
    if (settings->lag_compensation.kind_count > REWIND_KINDS_MAX ||
        settings->lag_compensation.max_rewind_ms > REWIND_MAX_MS) {
        return refuse(why, FAILURE_TOO_LARGE, "lag_compensation",
                      "at most %d kinds can be rewound, by at most %d ms", REWIND_KINDS_MAX, REWIND_MAX_MS);
    }
    return check_length(settings->gravity, GRAVITY_MAX, "m/s^2", "gravity", why) &&
           (terrain_def_check(&settings->ground, why) || refuse_within(why, "terrain")) &&
           (material_table_check(&settings->materials, why) || refuse_within(why, "materials")) &&
           (window_def_check(&settings->window, why) || refuse_within(why, "window")) &&
           (game_def_check(&settings->game, why) || refuse_within(why, "game")) &&
           (settings->ground.type != TERRAIN_GAME || game_def_is_set(&settings->game) ||
            refuse(why, FAILURE_INVALID, "terrain.type", "terrain of type \"game\" needs a game module"));
}

// A file's hash tells it from another, so whether its id is known too makes no difference.
static void write_without_ids(byte_writer *writer, world_settings settings) {
    heightmap_def *map = &settings.ground.map;
    settings.game.module_id = map->id = map->material_id = (content_id){0};
    memset(&map->source, 0, sizeof map->source);
    write_world_settings(writer, &settings);
}

bool world_settings_equal(const world_settings *a, const world_settings *b) {
    byte_writer first = {0};
    byte_writer second = {0};
    write_without_ids(&first, *a);
    write_without_ids(&second, *b);
    bool equal = first.size == second.size && memcmp(first.data, second.data, first.size) == 0;
    writer_free(&first);
    writer_free(&second);
    return equal;
}

void world_settings_keep_secret(world_settings *wanted, const world_settings *stored) {
    if (stored->secret.source == SECRET_DRAWN && wanted->secret.source != SECRET_FIXED) {
        wanted->secret = stored->secret;
    }
}

bool world_settings_check_upgrade(const world_settings *stored, const world_settings *wanted, failure *why) {
    terrain_type type = stored->ground.type;
    const char *moved = NULL;
    if (!terrain_def_same_ground(&stored->ground, &wanted->ground)) {
        moved = "terrain";
    } else if (type != TERRAIN_NONE && memcmp(stored->origin, wanted->origin, sizeof stored->origin) != 0) {
        moved = "origin";
    } else if ((type == TERRAIN_HILLS || type == TERRAIN_VOXEL || type == TERRAIN_GAME) &&
               stored->seed != wanted->seed) {
        moved = "seed";
    }
    return !moved || refuse(why, FAILURE_CONFLICT, moved,
                            "changing \"%s\" would move the ground under the stored world; put it back, or "
                            "use a new data directory",
                            moved);
}

static void write_heightmap_ids(byte_writer *writer, const heightmap_def *map) {
    write_bytes(writer, &map->id, sizeof map->id);
    write_bytes(writer, &map->material_id, sizeof map->material_id);
    write_u8(writer, (uint8_t)map->source.sample);
    write_u8(writer, map->source.converted);
    write_f32(writer, map->source.low);
    write_f32(writer, map->source.high);
}

static void read_heightmap_ids(byte_reader *reader, heightmap_def *map) {
    read_bytes(reader, &map->id, sizeof map->id);
    read_bytes(reader, &map->material_id, sizeof map->material_id);
    map->source.sample = (sample_type)read_known_varint(reader, SAMPLE_F32);
    map->source.converted = read_varint_up_to(reader, 1);
    map->source.low = read_f32(reader);
    map->source.high = read_f32(reader);
}

static void write_lag_compensation(byte_writer *writer, const rewind_settings *rewinding) {
    write_varint(writer, rewinding->max_rewind_ms);
    write_u8(writer, rewinding->avatars);
    write_varint(writer, rewinding->kind_count);
    for (uint32_t i = 0; i < rewinding->kind_count; i++) {
        write_text(writer, rewinding->kinds[i]);
    }
}

static void read_lag_compensation(byte_reader *reader, rewind_settings *rewinding) {
    rewinding->max_rewind_ms = (uint32_t)read_varint_up_to(reader, REWIND_MAX_MS);
    rewinding->avatars = read_varint_up_to(reader, 1);
    rewinding->kind_count = (uint32_t)read_varint_up_to(reader, REWIND_KINDS_MAX);
    for (uint32_t i = 0; i < rewinding->kind_count; i++) {
        read_text(reader, rewinding->kinds[i], sizeof rewinding->kinds[i]);
    }
}

void write_world_settings(byte_writer *writer, const world_settings *settings) {
    write_u64(writer, settings->seed);
    write_u32(writer, settings->tick_rate);
    write_vec3(writer, settings->gravity);
    write_u8(writer, settings->sleep);
    FOR_AXES (axis) {
        write_signed_varint(writer, settings->origin[axis]);
    }
    write_terrain_def(writer, &settings->ground);
    if (settings->ground.type == TERRAIN_HEIGHTMAP) {
        write_heightmap_ids(writer, &settings->ground.map);
    }
    write_material_table(writer, &settings->materials);
    write_entity_def(writer, &settings->player);
    write_f32(writer, settings->player_spread);
    write_window_def(writer, &settings->window);
    write_lag_compensation(writer, &settings->lag_compensation);
    // A bit for each optional part that follows.
    uint32_t parts =
        (game_def_is_set(&settings->game) ? PART_GAME : 0u) | (settings->secret.source ? PART_SECRET : 0u);
    write_varint(writer, parts);
    if (parts & PART_GAME) {
        write_game_def(writer, &settings->game);
        write_bytes(writer, &settings->game.module_id, sizeof(content_id));
        write_varint(writer, settings->message_bytes_per_second);
    }
    if (parts & PART_SECRET) {
        write_u8(writer, settings->secret.source == SECRET_DRAWN);
        write_bytes(writer, settings->secret.key, sizeof settings->secret.key);
    }
}

bool read_world_settings(byte_reader *reader, world_settings *settings, failure *why) {
    *settings = (world_settings){.seed = read_u64(reader)};
    settings->tick_rate = read_u32(reader);
    settings->gravity = read_vec3(reader);
    settings->sleep = read_varint_up_to(reader, 1);
    FOR_AXES (axis) {
        settings->origin[axis] = read_signed_varint(reader);
    }
    settings->ground = read_terrain_def(reader);
    if (settings->ground.type == TERRAIN_HEIGHTMAP) {
        read_heightmap_ids(reader, &settings->ground.map);
    }
    settings->materials = read_material_table(reader);
    settings->player = read_entity_def(reader);
    settings->player_spread = read_f32(reader);
    settings->window = read_window_def(reader);
    read_lag_compensation(reader, &settings->lag_compensation);
    uint64_t parts = read_known_varint(reader, PARTS_KNOWN);
    if (parts & PART_GAME) {
        settings->game = read_game_def(reader);
        read_bytes(reader, &settings->game.module_id, sizeof(content_id));
        settings->message_bytes_per_second = (uint32_t)read_varint_up_to(reader, UINT32_MAX);
    }
    if (parts & PART_SECRET) {
        settings->secret.source = read_varint_up_to(reader, 1) ? SECRET_DRAWN : SECRET_FIXED;
        read_bytes(reader, settings->secret.key, sizeof settings->secret.key);
    }
    if (reader->failed || !world_settings_check(settings, NULL)) {
        world_settings_free(settings);
        return refuse(why, FAILURE_DAMAGED, NULL, "the world's settings are malformed or out of range");
    }
    return true;
}
