// Finds the surface of each type of ground.
#include "common/terrain/survey.h"

#include "common/terrain/game_ground.h"
#include "common/terrain/locale.h"

static int32_t layer_at(double height) {
    return double_floor(height / FAR_COLUMN_VOXELS);
}

// A game promises only a ceiling, so the search ends a layer below the range that its settings name.
static surface_sample game_surface(terrain_view *view, uint64_t x, uint64_t z) {
    const terrain *ground = view->ground;
    for (int32_t layer = layer_at(ground->highest); layer >= layer_at(ground->lowest) - 1; layer--) {
        const uint16_t *materials = game_ground_layer(view, x, layer, z);
        for (int y = FAR_COLUMN_VOXELS - 1; y >= 0; y--) {
            if (materials[y] != MATERIAL_AIR) {
                return (surface_sample){layer * FAR_COLUMN_VOXELS + y + 1, materials[y]};
            }
        }
    }
    return (surface_sample){0};
}

static surface_sample voxel_surface(const terrain *ground, uint64_t x, uint64_t z) {
    ground_generator source = ground->source;
    source.caves = false;
    int64_t top = (source.height + generator_relief(&source, x, z)) >> RELIEF_BITS;
    uint32_t masks[MATERIALS_BUILT_IN];
    generator_column(&source, x, top - 1, z, masks);
    surface_sample sample = {(double)top, MATERIAL_AIR};
    for (int id = 0; id < MATERIALS_BUILT_IN; id++) {
        sample.material = masks[id] & 1 ? (uint16_t)id : sample.material;
    }
    return sample;
}

surface_sample terrain_surface_at(terrain_view *view, int64_t x, int64_t z) {
    const terrain *ground = view->ground;
    uint64_t across = wrapped_from_origin(ground, x, 0);
    uint64_t along = wrapped_from_origin(ground, z, 2);
    if (ground->def.type == TERRAIN_VOXEL) {
        return ground->by_game ? game_surface(view, across, along) : voxel_surface(ground, across, along);
    }
    if (ground->def.type == TERRAIN_HILLS) {
        return (surface_sample){ground->level +
                                    generator_relief(&ground->source, across, along) * ground->unit,
                                ground->def.material};
    }
    far_position at = position_of_metres((int64_t[3]){x, ground->origin[1], z});
    ground_sample found = {0};
    (void)terrain_ground_at(view, &at, &found);
    return (surface_sample){found.height, found.material};
}

uint32_t terrain_surface_cost(const terrain *ground) {
    return ground->by_game ? (uint32_t)(layer_at(ground->highest) - layer_at(ground->lowest) + 2) : 1;
}

bool terrain_is_smooth(const terrain *ground) {
    return ground->smooth;
}

bool terrain_voxel_is_edited(const terrain *ground, const int64_t metres[3]) {
    voxel value;
    return edit_store_voxel(&ground->edits, metres, &value);
}
