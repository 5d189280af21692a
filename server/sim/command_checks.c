// Says whether commands would apply to a world as it stands, before any of them is recorded.

#include "common/dynamics/scene_query.h"
#include "server/sim/crowding.h"
#include "server/sim/world_state.h"

#include <inttypes.h>

// What the commands checked so far would add.
typedef struct {
    const world *sim;
    bool needs_space; // among other bodies, which move
    size_t entities, sessions;
    uint64_t voxel_bytes;
    ARRAY(const char *) kinds;
    crowd_tally crowd;
} batch;

static bool check_kind(batch *added, const char *name, failure *why) {
    uint16_t kind = 0;
    bool known = world_find_kind(added->sim, name, &kind);
    for (size_t i = 0; i < added->kinds.count && !known; i++) {
        known = strcmp(added->kinds.items[i], name) == 0;
    }
    if (!known) {
        ARRAY_PUSH(added->kinds, name);
    }
    return added->sim->kinds.count + added->kinds.count <= ENTITY_KINDS_MAX ||
           refuse(why, FAILURE_TOO_LARGE, "kind", "a world may have at most %d kinds of entity",
                  ENTITY_KINDS_MAX);
}

static bool check_crowding(batch *added, const entity_def *def, failure *why) {
    return !added->needs_space ||
           crowd_tally_add(&added->crowd, added->sim->physics, def, 1, "position", why);
}

static bool blocks_character(const void *context, uint32_t slot, const body_def *def) {
    (void)slot;
    return character_is_blocked_by(context, def);
}

// A capsule that grows from its feet fills what it would sweep by rising. The cast starts inside the
// character itself, and so passes over it.
static bool check_headroom(const world *sim, const entity_def *was, const entity_def *def, failure *why) {
    if (was->mover.type != MOVER_CHARACTER || def->mover.type != MOVER_CHARACTER ||
        def->mover.character.height <= was->mover.character.height) {
        return true;
    }
    const scene_cast_def rise = {&was->body.form, was->state.position, QUAT_IDENTITY, vec3(0, 1, 0),
                                 def->mover.character.height - was->mover.character.height};
    const scene_filter filter = {.ignore_terrain = !(def->body.mask & LAYER_TERRAIN),
                                 .ignore_overlaps = true,
                                 .accept = blocks_character,
                                 .context = &def->body};
    query_hit hit;
    return !scene_cast(sim->physics, 0, &rise, &filter, &hit) ||
           refuse(why, FAILURE_CONFLICT, "character.height", "there is headroom for only %d mm more",
                  (int)(1000 * hit.distance));
}

static bool check_room(batch *added, const entity_def *def, failure *why) {
    if (added->sim->entity_count + ++added->entities > ENTITIES_MAX) {
        return refuse(why, FAILURE_TOO_LARGE, NULL, "a world may have at most %d entities", ENTITIES_MAX);
    }
    return check_kind(added, def->kind, why);
}

static bool spawn_fits(batch *added, const command *cmd, failure *why) {
    return check_room(added, cmd->spawn, why) && check_crowding(added, cmd->spawn, why);
}

static bool find_entity(const batch *added, const command *cmd, entity_def *def, failure *why) {
    return world_entity_def(added->sim, cmd->entity, def) ||
           refuse(why, FAILURE_NOT_FOUND, "id", "there is no entity %" PRIu64, cmd->entity);
}

static bool has_entity(batch *added, const command *cmd, failure *why) {
    entity_def def;
    return find_entity(added, cmd, &def, why);
}

static bool change_fits(batch *added, const command *cmd, failure *why) {
    entity_def def;
    if (!find_entity(added, cmd, &def, why)) {
        return false;
    }
    const entity_def was = def;
    entity_change_apply(cmd->change, &def);
    return entity_def_check(&def, why) &&
           (!(cmd->change->parts & CHANGE_KIND) || check_kind(added, cmd->change->to.kind, why)) &&
           (cmd->change->parts & CHANGE_POSITION
                ? check_crowding(added, &def, why)
                : !added->needs_space || check_headroom(added->sim, &was, &def, why));
}

static bool push_fits(batch *added, const command *cmd, failure *why) {
    entity_def def;
    if (!find_entity(added, cmd, &def, why)) {
        return false;
    }
    return def.body.motion == MOTION_DYNAMIC || def.body.character ||
           refuse(why, FAILURE_CONFLICT, "id", "entity %" PRIu64 " is not dynamic, so it cannot be pushed",
                  cmd->entity);
}

static bool fill_fits(batch *added, const command *cmd, failure *why) {
    return terrain_fill_fits(added->sim->ground, &cmd->fill, &added->voxel_bytes, why);
}

static bool join_fits(batch *added, const command *cmd, failure *why) {
    const world *sim = added->sim;
    if (!world_find_session(sim, cmd->client_id) && sim->sessions.count + ++added->sessions > SESSIONS_MAX) {
        return refuse(why, FAILURE_TOO_LARGE, NULL, "a world may have at most %d sessions", SESSIONS_MAX);
    }
    return check_room(added, &sim->settings.player, why);
}

static bool has_session(batch *added, const command *cmd, failure *why) {
    return world_find_session(added->sim, cmd->client_id) ||
           refuse(why, FAILURE_NOT_FOUND, "client_id", "client %" PRIu64 " has no session", cmd->client_id);
}

static bool has_game(batch *added, const command *cmd, failure *why) {
    (void)cmd;
    return game_def_is_set(&added->sim->settings.game) ||
           refuse(why, FAILURE_CONFLICT, NULL, "this world has no game module");
}

#define AS_FITS(NAME, number, name, traits, bytes, check, write, read, fits, ...) [number] = (fits),
static bool (*const fit_checks[])(batch *, const command *, failure *) = {COMMAND_TABLE(AS_FITS)};

static bool check_batch(const world *sim, bool needs_space, const command *commands, size_t count,
                        size_t *culprit, failure *why) {
    batch added = {.sim = sim, .needs_space = needs_space};
    size_t passed = 0;
    while (passed < count && command_check(&commands[passed], why) &&
           fit_checks[commands[passed].type](&added, &commands[passed], why)) {
        passed++;
    }
    if (culprit && passed < count) {
        *culprit = passed;
    }
    crowd_tally_free(&added.crowd);
    ARRAY_FREE(added.kinds);
    return passed == count;
}

bool world_check_commands(const world *sim, const command *commands, size_t count, size_t *culprit,
                          failure *why) {
    return check_batch(sim, true, commands, count, culprit, why);
}

bool world_can_apply(const world *sim, const command *commands, size_t count) {
    return check_batch(sim, false, commands, count, NULL, NULL);
}
