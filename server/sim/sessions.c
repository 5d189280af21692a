// Sessions: who is in the world, what each controls, and where each one's window is.
#include "common/base/random.h"
#include "common/base/sort.h"
#include "server/sim/placement.h"
#include "server/sim/world_state.h"

#include <xxhash.h>

// Where the session is, or would go.
static size_t index_of(const world *sim, uint64_t client_id) {
    return count_below(sim->session_ids.items, sim->session_ids.count, sizeof(uint64_t), client_id);
}

session *session_find(const world *sim, uint64_t client_id) {
    size_t index = index_of(sim, client_id);
    return index < sim->sessions.count && sim->sessions.items[index].shown.client_id == client_id
               ? &sim->sessions.items[index]
               : NULL;
}

size_t world_session_count(const world *sim) {
    return sim->sessions.count;
}

const world_session *world_session_at(const world *sim, size_t index) {
    return &sim->sessions.items[index].shown;
}

const world_session *world_find_session(const world *sim, uint64_t client_id) {
    const session *found = session_find(sim, client_id);
    return found ? &found->shown : NULL;
}

static uint64_t digest_of(const world_session *shown) {
    return mix_in(mix_in(mix_in(XXH3_64bits(shown->user_data, sizeof shown->user_data), shown->client_id),
                         shown->avatar),
                  shown->viewpoint);
}

static void replace(world *sim, session *member, const world_session *shown) {
    sim->sessions_digest += digest_of(shown) - digest_of(&member->shown);
    member->shown = *shown;
}

static void list_ids_from(world *sim, size_t index) {
    ARRAY_RESIZE(sim->session_ids, sim->sessions.count);
    for (; index < sim->sessions.count; index++) {
        sim->session_ids.items[index] = sim->sessions.items[index].shown.client_id;
    }
}

void session_insert(world *sim, const world_session *shown) {
    size_t index = index_of(sim, shown->client_id);
    ARRAY_INSERT(sim->sessions, index, (session){.shown = *shown});
    list_ids_from(sim, index);
    sim->sessions_digest += digest_of(shown);
}

bool session_join(world *sim, const command *cmd) {
    session *member = session_find(sim, cmd->client_id);
    if (!member && sim->sessions.count == SESSIONS_MAX) {
        return false;
    }
    world_session shown = member ? member->shown : (world_session){.client_id = cmd->client_id};
    memset(shown.user_data, 0, sizeof shown.user_data);
    if (cmd->size) {
        memcpy(shown.user_data, cmd->data, cmd->size);
    }
    // A game may have left a session without an avatar on purpose.
    if (!entity_exists(sim, shown.avatar) && !(member && game_def_is_set(&sim->settings.game))) {
        entity_def def = sim->settings.player;
        dice chance = {&sim->settings.secret, DICE_FOR_JOINS,
                       mix_in(mix_in(sim->settings.seed, cmd->client_id), sim->tick)};
        def.state.position = find_free_spot(sim->physics, &def, sim->settings.player_spread, &chance);
        shown.avatar = shown.viewpoint = entity_spawn(sim, cmd->entity, &def);
        shown.window_centre = chunk_of_position(&def.state.position);
    }
    if (member) {
        replace(sim, member, &shown);
    } else {
        session_insert(sim, &shown);
    }
    pose_history_set_controlled(sim, shown.avatar, true);
    ARRAY_PUSH(sim->events, (world_event){.type = EVENT_JOINED,
                                          .slot = world_entity_slot(sim, shown.avatar),
                                          .entity = shown.avatar,
                                          .client_id = cmd->client_id});
    return true;
}

bool session_leave(world *sim, uint64_t client_id) {
    session *member = session_find(sim, client_id);
    if (!member) {
        return false;
    }
    ARRAY_PUSH(sim->events, (world_event){.type = EVENT_LEFT,
                                          .slot = world_entity_slot(sim, member->shown.avatar),
                                          .entity = member->shown.avatar,
                                          .client_id = client_id});
    if (entity_exists(sim, member->shown.avatar)) {
        entity_remove(sim, member->shown.avatar);
    }
    sim->sessions_digest -= digest_of(&member->shown);
    size_t index = (size_t)(member - sim->sessions.items);
    ARRAY_REMOVE(sim->sessions, index);
    list_ids_from(sim, index);
    return true;
}

void session_control(world *sim, uint64_t client_id, far_id avatar, far_id viewpoint) {
    for (size_t i = 0; i < sim->sessions.count; i++) {
        session *member = &sim->sessions.items[i];
        bool chosen = member->shown.client_id == client_id;
        if (chosen || (avatar && member->shown.avatar == avatar)) {
            pose_history_set_controlled(sim, member->shown.avatar, false);
            world_session shown = member->shown;
            shown.avatar = chosen ? avatar : 0;
            shown.viewpoint = chosen ? viewpoint : shown.viewpoint;
            if (chosen && viewpoint) {
                shown.window_centre = chunk_grid_chunk_of(sim->chunks, world_entity_slot(sim, viewpoint));
            }
            replace(sim, member, &shown);
        }
    }
    pose_history_set_controlled(sim, avatar, true);
}

bool session_take_input(world *sim, const command *cmd) {
    session *member = session_find(sim, cmd->client_id);
    if (member) {
        member->input = cmd->input;
        member->has_input = true;
        member->view_time = pose_history_view_time(sim, &cmd->input);
    }
    return member != NULL;
}

void session_drop_input(world *sim, uint64_t client_id) {
    session_find(sim, client_id)->has_input = false;
}

void sessions_use_inputs(world *sim, bool act) {
    for (size_t i = 0; i < sim->sessions.count; i++) {
        session *member = &sim->sessions.items[i];
        if (act && member->has_input && entity_exists(sim, member->shown.avatar)) {
            entity_give_input(sim, member->shown.avatar, &member->input);
        }
        member->has_input = false;
    }
}

void sessions_follow(world *sim) {
    for (size_t i = 0; i < sim->sessions.count; i++) {
        session *member = &sim->sessions.items[i];
        far_id avatar = entity_exists(sim, member->shown.avatar) ? member->shown.avatar : 0;
        far_id viewpoint = entity_exists(sim, member->shown.viewpoint) ? member->shown.viewpoint : 0;
        if (avatar != member->shown.avatar || viewpoint != member->shown.viewpoint) {
            world_session shown = member->shown;
            shown.avatar = avatar;
            shown.viewpoint = viewpoint;
            replace(sim, member, &shown);
        }
        if (viewpoint) {
            member->shown.window_centre = chunk_grid_chunk_of(sim->chunks, world_entity_slot(sim, viewpoint));
        }
    }
}
