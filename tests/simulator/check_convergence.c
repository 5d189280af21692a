// Compares what a client holds, through its public interface alone, with the server's paused world.
#include "tests/simulator/simulation.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    simulated_player *player;
    world *sim;
    const world_session *session;
    const window_def *extent;
    const replication_settings *settings;
    tally *compared;
    failure *difference;
} comparison;

#define DIFFER(at, ...) refuse((at)->difference, FAILURE_CONFLICT, NULL, __VA_ARGS__)

static bool in_window(const comparison *at, const int64_t chunk[3]) {
    return window_holds(at->extent, at->session->window_centre.along, chunk);
}

static float range_of(const comparison *at, const char *kind) {
    for (uint32_t i = 0; i < at->settings->kind_count; i++) {
        if (strcmp(at->settings->kinds[i].kind, kind) == 0) {
            return at->settings->kinds[i].range;
        }
    }
    return 0;
}

// Whether the window, or the kind's range, holds a chunk within `margin` chunks of the entity's.
static bool is_near(const comparison *at, const entity_def *real, int margin) {
    const int64_t *chunk = real->state.position.chunk;
    int64_t range = (int64_t)(range_of(at, real->kind) / FAR_CHUNK_METRES);
    bool in_range = range > 0;
    FOR_AXES (axis) {
        in_range &= imaxabs(chunk[axis] - at->session->window_centre.along[axis]) <= range + margin;
    }
    int side = 2 * margin + 1;
    for (int i = 0; i < side * side * side && !in_range; i++) {
        in_range =
            in_window(at, (const int64_t[]){chunk[0] + i % side - margin, chunk[1] + i / side % side - margin,
                                            chunk[2] + i / side / side - margin});
    }
    return in_range;
}

static bool same_body(const far_entity *shown, const entity_def *real) {
    const shape *form = &real->body.form;
    return strcmp(shown->kind, real->kind) == 0 && (int)shown->motion == (int)real->body.motion &&
           (int)shown->shape == (int)form->type && shown->radius == form->radius &&
           vec3_is_zero(
               vec3_sub(vec3_add(shown->half_extents, vec3(0, shown->half_height, 0)), form->half_extents));
}

static bool same_pose(const comparison *at, const far_entity *shown, const body_state *real) {
    far_vec3 apart = vec3_abs(position_offset(&shown->position, &real->position));
    far_quat turn = quat_mul(shown->rotation, quat_inverse(real->rotation));
    float step = shown->at_rest ? 0 : ldexpf(1, -(int)at->settings->position_bits);
    float angle = shown->at_rest ? 1e-6f : ldexpf(4, -(int)at->settings->rotation_bits);
    return apart.x <= step && apart.y <= step && apart.z <= step &&
           vec3_length(vec3(turn.x, turn.y, turn.z)) <= angle;
}

static bool field_matches(const comparison *at, far_owner owner, uint32_t field, bool is_sent) {
    size_t count = 0;
    const field_def *def = &world_field_defs(at->sim, &count)[field];
    uint8_t real[sizeof(prop_record)] = {0};
    uint8_t shown[sizeof real];
    if (is_sent) {
        field_unpack(def, world_field_value(at->sim, &owner, field), real);
    }
    (void)far_client_get_field(at->player->client, owner, def->name, def->type, shown, sizeof shown);
    at->compared->of[CHECK_CLIENT_FIELD]++;
    return memcmp(real, shown, sizeof real) == 0 ||
           DIFFER(at, "the field %s of %s %" PRIu64 " is another", def->name, field_scope_name(owner.scope),
                  owner.id);
}

// An owner that the client should not know of must read as zeros.
static bool fields_match(const comparison *at, far_owner owner, bool is_known) {
    size_t count = 0;
    const field_def *defs = world_field_defs(at->sim, &count);
    for (uint32_t field = 0; field < count; field++) {
        field_visibility visibility = defs[field].visibility;
        bool may_see = visibility == FIELD_TO_EVERYONE ||
                       (visibility == FIELD_TO_OWNER && owner.id == at->player->client_id);
        if (defs[field].scope == owner.scope && !field_matches(at, owner, field, is_known && may_see)) {
            return false;
        }
    }
    return true;
}

// No entity here is a chunk across, and one leaves the view once it is more than a chunk outside.
static bool entity_matches(const comparison *at, far_id id, size_t *found) {
    entity_def real;
    entity_status status;
    (void)world_entity_def(at->sim, id, &real);
    (void)world_entity_status(at->sim, id, &status);
    far_relevance mark =
        id == at->session->avatar ? FAR_RELEVANT_ALWAYS : world_relevance(at->sim, at->player->client_id, id);
    far_entity shown = {.size = sizeof shown};
    if (!far_client_find_entity(at->player->client, id, &shown)) {
        return mark == FAR_RELEVANT_NEVER || (mark == FAR_RELEVANT_IN_VIEW && !is_near(at, &real, 0)) ||
               DIFFER(at, "entity %" PRIu64 " is missing", id);
    }
    ++*found;
    at->compared->of[CHECK_CLIENT_ENTITY]++;
    if (mark == FAR_RELEVANT_NEVER || (mark == FAR_RELEVANT_IN_VIEW && !is_near(at, &real, 2))) {
        return DIFFER(at, "entity %" PRIu64 " should be out of view", id);
    }
    if (!same_body(&shown, &real)) {
        return DIFFER(at, "entity %" PRIu64 " has another kind or body", id);
    }
    if (!same_pose(at, &shown, &real.state)) {
        return DIFFER(at, "entity %" PRIu64 " has another pose, %g m away", id,
                      position_distance(&shown.position, &real.state.position));
    }
    if (!shown.at_rest && (status.asleep || real.body.motion == MOTION_STATIC)) {
        return DIFFER(at, "entity %" PRIu64 " has not come to rest", id);
    }
    return fields_match(at, (far_owner){FAR_SCOPE_ENTITY, id}, true);
}

static bool entities_match(const comparison *at) {
    size_t found = 0;
    for (uint32_t slot = 0; slot < world_slot_limit(at->sim); slot++) {
        far_id id = world_entity_in_slot(at->sim, slot);
        if (id && !entity_matches(at, id, &found)) {
            return false;
        }
    }
    size_t held = far_client_entity_count(at->player->client);
    if (held != found) {
        return DIFFER(at, "it holds %zu entities that are gone", held - found);
    }
    return at->player->entities_announced == (int64_t)held ||
           DIFFER(at, "its events add up to %" PRId64 " of %zu entities", at->player->entities_announced,
                  held);
}

static bool other_fields_match(const comparison *at) {
    bool same = fields_match(at, (far_owner){FAR_SCOPE_WORLD}, true);
    for (uint64_t id = 1; id <= PLAYERS_MAX && same; id++) {
        same = fields_match(at, (far_owner){FAR_SCOPE_PLAYER, id}, world_find_session(at->sim, id) != NULL);
    }
    owner_array chunks = {0};
    size_t held = far_client_list_owners(at->player->client, FAR_SCOPE_CHUNK, NULL, 0);
    ARRAY_RESIZE(chunks, held);
    (void)far_client_list_owners(at->player->client, FAR_SCOPE_CHUNK, chunks.items, held);
    world_field_owners(at->sim, FAR_SCOPE_CHUNK, &chunks);
    for (size_t i = 0; i < chunks.count && same; i++) {
        same = fields_match(at, chunks.items[i], in_window(at, chunks.items[i].chunk));
    }
    ARRAY_FREE(chunks);
    return same;
}

static bool voxel_matches(const comparison *at, terrain_view *view, const int64_t metres[3]) {
    if (!in_window(at, position_of_metres(metres).chunk)) {
        return true;
    }
    far_voxel shown = {0};
    at->compared->of[CHECK_CLIENT_VOXEL]++;
    return (far_client_voxel(at->player->client, metres, &shown) &&
            shown.material == terrain_voxel(view, metres).material) ||
           DIFFER(at, "the voxel at %" PRId64 ", %" PRId64 ", %" PRId64 " is another", metres[0], metres[1],
                  metres[2]);
}

static bool terrain_matches(const comparison *at) {
    far_terrain_info info = {.size = sizeof info};
    if (!far_client_get_terrain(at->player->client, &info) || !info.edits_complete ||
        at->player->chunks_announced != info.window_slots ||
        memcmp(info.window_centre, at->session->window_centre.along, sizeof info.window_centre) != 0) {
        return DIFFER(at, "its window is elsewhere or incomplete");
    }
    const simulated_operator *admin = &at->player->run->admin;
    terrain_view *view = terrain_view_create(world_terrain(at->sim));
    bool same = true;
    for (size_t i = 0; i < admin->fills.count && same; i++) {
        same = voxel_matches(at, view, admin->fills.items[i].min) &&
               voxel_matches(at, view, admin->fills.items[i].max);
    }
    terrain_view_destroy(view);
    return same;
}

bool client_matches_world(simulated_player *player, world *sim, tally *compared, failure *difference) {
    comparison at = {player,
                     sim,
                     world_find_session(sim, player->client_id),
                     &world_get_settings(sim)->window,
                     &player->run->plan.file.server.replication,
                     compared,
                     difference};
    if (!at.session || far_client_get_state(player->client) != FAR_CLIENT_CONNECTED) {
        return DIFFER(&at, "it has no session");
    }
    if (far_client_avatar(player->client) != at.session->avatar) {
        return DIFFER(&at, "its avatar is %" PRIu64 ", not %" PRIu64, far_client_avatar(player->client),
                      at.session->avatar);
    }
    return entities_match(&at) && other_fields_match(&at) && terrain_matches(&at);
}
