#include "server/sim/ground_check.h"

#include "common/base/random.h"

#include <inttypes.h>

enum {
    PATCH_METRES = 8,
    ENTITY_PATCHES = 32,
    DISTANT_PATCHES = 32,
    DISTANT_REACH_BITS = 16,
};

typedef struct {
    const world_settings *settings;
    terrain_view *views[2];
} ground_pair;

static bool check_patch(const ground_pair *ground, int64_t x, int64_t z, failure *why) {
    const terrain_def *def = &ground->settings->ground;
    int64_t middle = ground->settings->origin[1] + (int64_t)def->height;
    int64_t reach = (int64_t)def->generator.amplitude + 1;
    for (int column = 0; column < PATCH_METRES * PATCH_METRES; column++) {
        int64_t at[3] = {x + column % PATCH_METRES, middle - reach, z + column / PATCH_METRES};
        for (; at[1] <= middle + reach; at[1]++) {
            if (terrain_voxel(ground->views[0], at).material !=
                terrain_voxel(ground->views[1], at).material) {
                return refuse(why, FAILURE_CONFLICT, "game.module",
                              "the new module generates other ground at %" PRId64 ", %" PRId64 ", %" PRId64
                              ", which would move it under the stored world; put the generator back, or use "
                              "a new data directory",
                              at[0], at[1], at[2]);
            }
        }
    }
    return true;
}

// Patches go from a place towards 0, and so never over the edge of the world.
static bool check_near(const ground_pair *ground, const int64_t metres[3], int64_t away_x, int64_t away_z,
                       failure *why) {
    return check_patch(ground, metres[0] > 0 ? metres[0] - away_x - PATCH_METRES : metres[0] + away_x,
                       metres[2] > 0 ? metres[2] - away_z - PATCH_METRES : metres[2] + away_z, why);
}

bool check_same_generated_ground(const world *before, const world *after, failure *why) {
    const world_settings *settings = world_get_settings(after);
    if (settings->ground.type != TERRAIN_GAME ||
        settings->game.table == world_get_settings(before)->game.table) {
        return true;
    }
    ground_pair ground = {
        settings, {terrain_view_create(world_terrain(before)), terrain_view_create(world_terrain(after))}};
    bool same = true;
    rng chance = {1};
    for (uint32_t i = 0; same && i < DISTANT_PATCHES; i++) {
        uint32_t reach = 1u << (i * DISTANT_REACH_BITS / DISTANT_PATCHES);
        uint32_t away_x = rng_below(&chance, reach);
        same = check_near(&ground, settings->origin, away_x, rng_below(&chance, reach), why);
    }
    u64_array ids = {0};
    world_list_entities(after, 0, ENTITIES_MAX, &ids);
    for (size_t i = 0; same && i < ids.count; i += ids.count / ENTITY_PATCHES + 1) {
        entity_status status;
        if (world_entity_status(after, ids.items[i], &status)) {
            chunk_coord chunk = chunk_of_position(&status.state.position);
            same =
                check_near(&ground, (int64_t[3]){chunk_metre(chunk, 0), 0, chunk_metre(chunk, 2)}, 0, 0, why);
        }
    }
    ARRAY_FREE(ids);
    terrain_view_destroy(ground.views[0]);
    terrain_view_destroy(ground.views[1]);
    return same;
}
