// Asks a game's generator for columns. The view's cache keeps what is solid, and this the last column's
// materials, which do not fit there.
#include "common/terrain/game_ground.h"

#include "common/rules/maths.h"

const uint16_t *game_ground_layer(terrain_view *view, uint64_t x, int64_t layer, uint64_t z) {
    const terrain *ground = view->ground;
    const uint64_t key[3] = {x, (uint64_t)layer, z};
    if (view->game_column.filled && memcmp(key, view->game_column.key, sizeof key) == 0) {
        return view->game_column.materials;
    }
    const int64_t bottom = layer * FAR_COLUMN_VOXELS;
    far_column column = {sizeof column,
                         &game_maths,
                         ground->seed,
                         (int64_t)x,
                         bottom,
                         (int64_t)z,
                         ground->def.height,
                         ground->def.generator.amplitude,
                         ground->def.generator.wavelength};
    if (ground->def.generate && (double)bottom < ground->highest) {
        const char *caller = game_code_running; // a game's own cast may be what asks
        game_code_running = "generate";
        ground->def.generate(&column);
        game_code_running = caller;
    }
    for (int y = 0; y < FAR_COLUMN_VOXELS; y++) {
        view->game_column.materials[y] =
            (double)(bottom + y + 1) <= ground->highest ? column.materials[y] : 0;
    }
    memcpy(view->game_column.key, key, sizeof key);
    view->game_column.filled = true;
    return view->game_column.materials;
}

uint16_t game_ground_material(terrain_view *view, const int64_t metres[3], int above) {
    int64_t y = metres_from_origin(view->ground, metres[1], 1) + above;
    return game_ground_layer(view, wrapped_from_origin(view->ground, metres[0], 0), y >> 5,
                             wrapped_from_origin(view->ground, metres[2], 2))[y & 31];
}
