// Golden scenes that put the same goings-on on each type of ground.
#include "common/base/ensure.h"
#include "common/terrain/heightmap.h"
#include "tests/golden/scenes.h"

enum {
    MATERIAL_ICE = 20,
    MATERIAL_RUBBER = 21,
    MATERIAL_WATER = 22,
    MAP_COLUMNS = 70,
    MAP_ROWS = 45,
};

static far_position somewhere(stage *set, float spread, float height) {
    far_vec3 offset = stage_random_vector(set, spread);
    return stage_place_on_ground(set, vec3(offset.x, height, offset.z));
}

static void drop(stage *set, uint32_t index, float size, float height, float speed) {
    entity_def def = entity_def_default();
    def.body.form = stage_random_shape(set, index, size);
    def.state.position = somewhere(set, 7, height);
    def.state.rotation = index % 4 ? stage_random_rotation(set) : QUAT_IDENTITY;
    def.state.velocity = vec3_sub(stage_random_vector(set, speed), vec3(0, speed, 0));
    stage_spawn(set, &def);
}

static void edit_ground(stage *set) {
    static const uint16_t materials[] = {MATERIAL_AIR,   MATERIAL_ICE,    MATERIAL_AIR,
                                         MATERIAL_STONE, MATERIAL_RUBBER, MATERIAL_WATER};
    uint16_t chosen = materials[set->tick / 10 % COUNT_OF(materials)];
    far_position corner = somewhere(set, 7, chosen == MATERIAL_AIR ? -1.5f : -0.5f);
    stage_fill(set, corner, 1 + rng_below(&set->chance, 4), 2, chosen);
}

void direct_landscape(stage *set) {
    for (uint32_t i = 0; set->tick == 0 && i < 15; i++) {
        drop(set, i, i < 3 ? 1.1f : 0.4f, 1.5f, 2);
    }
    for (uint32_t i = 0; set->tick == 0 && i < 4; i++) {
        entity_def def = stage_mover(i ? MOVER_CHARACTER : MOVER_VEHICLE, somewhere(set, 8, 1.6f));
        stage_spawn(set, &def);
    }
    if (set->tick % 17 == 16) {
        drop(set, (uint32_t)set->tick, 0.1f, 9, 150);
    } else if (set->tick % 41 == 40) {
        drop(set, (uint32_t)set->tick, 0.4f, set->tick == 40 ? -0.7f : -5, 0);
    }
    if (set->tick % 10 == 5) {
        edit_ground(set);
        stage_meddle(set);
    }
    stage_steer_movers(set);
    stage_host_clients(set, 2);
    stage_query(set);
}

static void configure_ground(world_settings *settings, terrain_type type, int64_t x, int64_t y, int64_t z) {
    static const material materials[] = {
        {MATERIAL_ICE, "ice", 0.02f, 0, 0.15f, true, 0.005f},
        {MATERIAL_RUBBER, "rubber", 1.3f, 0.8f, 1.4f, true, 0.1f},
        {MATERIAL_WATER, "water", 0, 0, 0, false},
    };
    for (size_t i = 0; i < COUNT_OF(materials); i++) {
        ARRAY_PUSH(settings->materials, materials[i]);
    }
    settings->seed = 0xfedcba9876543210 + type;
    settings->ground = terrain_def_default(type);
    memcpy(settings->origin, (int64_t[3]){x, y, z}, sizeof settings->origin);
    settings->player = stage_mover(type == TERRAIN_HILLS ? MOVER_VEHICLE : MOVER_CHARACTER,
                                   position_of_metres(settings->origin));
    settings->player_spread = type == TERRAIN_VOXEL ? 0 : 6;
}

static void configure_flat(world_settings *settings) {
    configure_ground(settings, TERRAIN_FLAT, -1, 0, 2047);
    settings->ground.height = 0.3f;
}

// Enough edits of enough kinds that a chunk is stored in each of its ways.
static void direct_flat(stage *set) {
    if (set->tick == 20) {
        stage_fill(set, stage_place(set, vec3(12, -40, -20)), 70, 45, MATERIAL_SAND);
    }
    for (int slab = 1; set->tick % 50 == 25 && slab < 20; slab++) {
        far_position at = stage_place(set, vec3(2100 * (float)slab, 9, 0));
        stage_fill(set, at, 1, 1, set->tick == 75 && slab % 2 ? MATERIAL_AIR : MATERIAL_SNOW);
    }
    for (uint16_t i = 0; set->tick == 30 && i < 300; i++) {
        far_vec3 at = vec3_add(stage_random_vector(set, 4), vec3(16, 6, -8));
        stage_fill(set, stage_place(set, at), 1, 1, (uint16_t)(100 + i));
    }
    direct_landscape(set);
}

static void configure_hills(world_settings *settings) {
    configure_ground(settings, TERRAIN_HILLS, -((int64_t)1 << 53) - 5, 1000003, ((int64_t)1 << 61) + 11);
    settings->ground.generator.amplitude = 12;
    settings->ground.generator.wavelength = 64;
}

static void configure_caves(world_settings *settings) {
    configure_ground(settings, TERRAIN_VOXEL, ((int64_t)1 << 32) - 3, -((int64_t)1 << 31), 13);
    settings->ground.generator.amplitude = 20;
    settings->ground.generator.wavelength = 64;
    settings->ground.generator.caves = true;
}

static void configure_heightmap(world_settings *settings) {
    static uint8_t heights[2 * MAP_COLUMNS * MAP_ROWS];
    static uint8_t surfaces[MAP_COLUMNS * MAP_ROWS];
    static heightmap *map; // worlds borrow it, so it lasts as long as the program
    configure_ground(settings, TERRAIN_HEIGHTMAP, 123456789, 40, -987654321);
    heightmap_def *def = &settings->ground.map;
    *def = (heightmap_def){"heights.r16",        "surfaces.r8",     MAP_COLUMNS,          MAP_ROWS,
                           .spacing = 0.7,       .height_scale = 9, .corner = {-21, -12}, .big_endian = true,
                           .rows_reversed = true};
    for (size_t i = 0; i < COUNT_OF(surfaces); i++) {
        size_t x = i % MAP_COLUMNS;
        size_t z = i / MAP_COLUMNS;
        uint64_t height = 9 * (x * x + (MAP_ROWS - z) * z * 3) / 2 + mix64(i) % 1500 + (x > 36 ? 9000 : 0);
        heights[2 * i] = (uint8_t)(height >> 8);
        heights[2 * i + 1] = (uint8_t)height;
        surfaces[i] = (x / 5 + z / 5) % 3 ? MATERIAL_GRASS : MATERIAL_ICE;
    }
    map = map ? map : heightmap_create(def, heights, surfaces);
    bool attached = heightmap_attach(def, map, NULL);
    ENSURE(attached);
}

const golden_scene flat_scene = {"flat", 120, configure_flat, direct_flat};
const golden_scene hills_scene = {"hills", 120, configure_hills, direct_landscape};
const golden_scene caves_scene = {"caves", 120, configure_caves, direct_landscape};
const golden_scene heightmap_scene = {"heightmap", 120, configure_heightmap, direct_landscape};
