// A game's calls that list, cast and look for things, and those about voxels.
#include "common/base/sort.h"
#include "common/rules/rules.h"
#include "server/sim/game/state.h"
#include "server/sim/query.h"

#include <stdlib.h>

static far_result list_entities(const far_world *calls, const int64_t chunk[3], const char *kind,
                                far_ids *entities) {
    game_state *game = game_of(calls);
    const world *sim = game->sim;
    TRY(need_argument(game, entities, false, "entities"));
    game->ids.count = 0;
    uint16_t wanted = CHUNK_ANY_KIND;
    if (kind && !world_find_kind(sim, kind, &wanted)) {
        return give_ids(game, entities);
    }
    if (chunk) {
        game->slots.count = 0;
        chunk_grid_members(world_chunks(sim), chunk_from_array(chunk), wanted, &game->slots);
        for (size_t i = 0; i < game->slots.count; i++) {
            ARRAY_PUSH(game->ids, world_entity_in_slot(sim, game->slots.items[i]));
        }
    }
    for (uint32_t slot = 1; !chunk && slot < world_slot_limit(sim); slot++) {
        far_id id = world_entity_in_slot(sim, slot);
        if (id && (!kind || entity_kind_number(sim, id) == wanted)) {
            ARRAY_PUSH(game->ids, id);
        }
    }
    sort_u64(game->ids.items, game->ids.count, &game->spare);
    return give_ids(game, entities);
}

static far_result list_active_chunks(const far_world *calls, far_owners *chunks) {
    game_state *game = game_of(calls);
    TRY(need_argument(game, chunks, false, "chunks"));
    const cell_map *holders = &game->active.holders;
    owner_array found = {0};
    for (size_t i = 0; i < holders->capacity; i++) {
        if (holders->entries[i].value) {
            ARRAY_PUSH(found, owner_of_chunk(chunk_from_array(holders->entries[i].cell)));
        }
    }
    if (found.count) {
        qsort(found.items, found.count, sizeof *found.items, compare_owners);
    }
    return give_owners(game, &found, chunks);
}

typedef struct {
    far_query asked;
    shape form;
    query_filter filter;
} checked_query;

// Most games take any failure for a miss, so the log names the first too.
static far_result check_rewind(game_state *game, const query_filter *filter) {
    failure why;
    if (world_check_rewind(game->sim, filter, &why)) {
        return FAR_OK;
    }
    if (!game->warned_of_rewind) {
        game->warned_of_rewind = true;
        game_log(game, FAR_LOG_ERROR, "a query as a client saw the world was refused: %s", why.message);
    }
    return call_fails(game, FAR_ERROR_INVALID, "%s", why.message);
}

// `client` is NULL for the present.
static far_result check_query(game_state *game, const uint64_t *client, const far_query *given,
                              checked_query *query) {
    TRY(need_argument(game, given, true, "query"));
    *query = (checked_query){.asked.size = sizeof query->asked};
    far_query *asked = &query->asked;
    copy_sized(asked, given);
    TRY(need_position(game, &asked->from));
    if (!vec3_is_finite(asked->direction) || !vec3_is_finite(asked->half_extents) ||
        !quat_is_finite(asked->rotation) ||
        !vec3_is_finite(vec3(asked->distance, asked->radius, asked->half_height))) {
        return call_fails(game, FAR_ERROR_NOT_FINITE, "the query has a number that is not finite");
    }
    if (!float_within(quat_dot(asked->rotation, asked->rotation), 1e-12f, 1e12f)) {
        asked->rotation = QUAT_IDENTITY;
    }
    query->form = asked->shape
                      ? shape_from_game(asked->shape, asked->radius, asked->half_height, asked->half_extents)
                      : shape_sphere(SHAPE_MIN_METRES);
    if (!shape_check(&query->form, &game->error) ||
        !check_range(asked->distance, 0, QUERY_MAX_METRES, "distance", &game->error)) {
        return call_refused(game);
    }
    if (shape_outer_radius(&query->form) > BODY_MAX_DYNAMIC_METRES) {
        return call_fails(game, FAR_ERROR_LIMIT, "a query's shape may reach %g m from its centre",
                          (double)BODY_MAX_DYNAMIC_METRES);
    }
    query->filter = (query_filter){.ignore_layers = asked->ignore_layers,
                                   .ignore_entity = asked->ignore_entity,
                                   .ignore_terrain = asked->ignore_terrain,
                                   .ignore_bodies = asked->ignore_entities,
                                   .include_sensors = asked->include_sensors,
                                   .kind = asked->kind,
                                   .seen_by = client};
    return client ? check_rewind(game, &query->filter) : FAR_OK;
}

static far_result cast_for(game_state *game, const uint64_t *client, const far_query *given,
                           far_cast_hit *hit) {
    checked_query query;
    TRY(check_query(game, client, given, &query));
    TRY(hit ? need_argument(game, hit, true, "hit") : FAR_OK);
    const far_query *asked = &query.asked;
    if (!query_check_travel(asked->direction, asked->distance, &game->error)) {
        return call_refused(game);
    }
    query_hit found;
    if (!world_cast_shape(game->sim, asked->shape ? &query.form : NULL, &asked->from, asked->rotation,
                          asked->direction, asked->distance, &query.filter, &found)) {
        return call_fails(game, FAR_ERROR_NOT_FOUND, "the cast hit nothing");
    }
    hit_for_game(&found, hit);
    return FAR_OK;
}

static far_result cast(const far_world *calls, const far_query *query, far_cast_hit *hit) {
    return cast_for(game_of(calls), NULL, query, hit);
}

static far_result cast_as_seen(const far_world *calls, uint64_t client, const far_query *query,
                               far_cast_hit *hit) {
    TRY(need_client(game_of(calls), client));
    return cast_for(game_of(calls), &client, query, hit);
}

static far_result overlap_for(game_state *game, const uint64_t *client, const far_query *given,
                              far_ids *entities) {
    checked_query query;
    TRY(check_query(game, client, given, &query));
    TRY(need_argument(game, entities, false, "entities"));
    game->ids.count = 0;
    world_overlap(game->sim, &query.form, &query.asked.from, query.asked.rotation, &query.filter, &game->ids);
    return give_ids(game, entities);
}

static far_result overlap(const far_world *calls, const far_query *query, far_ids *entities) {
    return overlap_for(game_of(calls), NULL, query, entities);
}

static far_result overlap_as_seen(const far_world *calls, uint64_t client, const far_query *query,
                                  far_ids *entities) {
    TRY(need_client(game_of(calls), client));
    return overlap_for(game_of(calls), &client, query, entities);
}

static far_result nearest_for(game_state *game, const uint64_t *client, const far_query *given, size_t limit,
                              far_ids *entities) {
    checked_query query;
    TRY(check_query(game, client, given, &query));
    TRY(need_argument(game, entities, false, "entities"));
    game->neighbours.count = game->ids.count = 0;
    world_nearest(game->sim, &query.asked.from, query.asked.distance, limit, &query.filter,
                  &game->neighbours);
    for (size_t i = 0; i < game->neighbours.count; i++) {
        ARRAY_PUSH(game->ids, game->neighbours.items[i].entity);
    }
    return give_ids(game, entities);
}

static far_result nearest(const far_world *calls, const far_query *query, size_t limit, far_ids *entities) {
    return nearest_for(game_of(calls), NULL, query, limit, entities);
}

static far_result nearest_as_seen(const far_world *calls, uint64_t client, const far_query *query,
                                  size_t limit, far_ids *entities) {
    TRY(need_client(game_of(calls), client));
    return nearest_for(game_of(calls), &client, query, limit, entities);
}

static far_result check_box(game_state *game, const int64_t min[3], const int64_t max[3], voxel_fill *fill) {
    TRY(need_argument(game, min, false, "the voxel"));
    TRY(need_argument(game, max, false, "max"));
    memcpy(fill->box.min, min, sizeof fill->box.min);
    memcpy(fill->box.max, max, sizeof fill->box.max);
    return voxel_fill_check(fill, &game->error) ? FAR_OK : call_refused(game);
}

static far_result get_voxel(const far_world *calls, const int64_t metres[3], uint16_t *material_id,
                            uint16_t *bits) {
    game_state *game = game_of(calls);
    TRY(check_box(game, metres, metres, &(voxel_fill){0}));
    voxel value = terrain_voxel(world_terrain_view(game->sim), metres);
    if (material_id) {
        *material_id = value.material;
    }
    if (bits) {
        *bits = value.game;
    }
    return FAR_OK;
}

static far_result fill_voxels(const far_world *calls, const int64_t min[3], const int64_t max[3],
                              uint16_t material_id, uint16_t bits) {
    game_state *game = game_of(calls);
    command cmd = {.type = COMMAND_FILL_VOXELS, .fill.value = {material_id, bits}};
    TRY(check_box(game, min, max, &cmd.fill));
    return apply_command(game->sim, &cmd) ? FAR_OK
                                          : call_fails(game, FAR_ERROR_LIMIT, "voxel edits may take %d MiB",
                                                       TERRAIN_MAX_EDIT_BYTES >> 20);
}

void offer_query_calls(far_world *calls) {
    calls->list_entities = list_entities;
    calls->list_active_chunks = list_active_chunks;
    calls->cast = cast;
    calls->cast_as_seen = cast_as_seen;
    calls->overlap = overlap;
    calls->nearest = nearest;
    calls->overlap_as_seen = overlap_as_seen;
    calls->nearest_as_seen = nearest_as_seen;
    calls->get_voxel = get_voxel;
    calls->fill_voxels = fill_voxels;
}
