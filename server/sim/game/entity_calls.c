// A game's calls that make, read, change and steer entities. Each is checked as the command for it would be.
#include "common/move/setting_table.h"
#include "common/rules/rules.h"
#include "server/sim/game/state.h"
#include "server/sim/placement.h"

#include <xxhash.h>

#define ROOM_MAX_METRES 100000.0f

// The stamp of a body from `default_body`. One from `get` has 1 + the number of setting changes before it.
#define STAMP_OF_DEFAULTS UINT64_MAX

static far_result give_body(game_state *game, far_body whole, uint64_t stamp, far_body *to) {
    whole.stamp = stamp;
    whole.kind = arena_copy(&game->callback_memory, whole.kind, strlen(whole.kind));
    whole.name = arena_copy(&game->callback_memory, whole.name, strlen(whole.name));
    if (!whole.kind || !whole.name) {
        return call_out_of_room(game);
    }
    copy_sized(to, &whole);
    return FAR_OK;
}

static entity_def default_def(const game_state *game, far_mover mover) {
    entity_def def = entity_def_default();
    def.state.position = game->calls.origin;
    if (mover == FAR_MOVER_VEHICLE) {
        def.body = vehicle_default_body();
    }
    const mover_def settings = mover_def_default((mover_type)mover);
    entity_def_set_mover(&def, &settings);
    return def;
}

static far_result default_body(const far_world *calls, far_mover mover, far_body *body) {
    game_state *game = game_of(calls);
    TRY(need_argument(game, body, true, "body"));
    if ((unsigned)mover > FAR_MOVER_VEHICLE) {
        return call_fails(game, FAR_ERROR_INVALID, "there is no mover %d", (int)mover);
    }
    const entity_def def = default_def(game, mover);
    return give_body(game, body_for_game(&def), STAMP_OF_DEFAULTS, body);
}

static far_result find_room(const far_world *calls, far_body *given, float spread) {
    game_state *game = game_of(calls);
    entity_def def = default_def(game, FAR_MOVER_NONE);
    far_body body = body_for_game(&def);
    TRY(body_from_game(game, given, &body, &def));
    if (!float_within(spread, 0, ROOM_MAX_METRES) ||
        shape_outer_radius(&def.body.form) > BODY_MAX_DYNAMIC_METRES) {
        return call_fails(
            game, float_is_finite(spread) ? FAR_ERROR_INVALID : FAR_ERROR_NOT_FINITE,
            "spread must be from 0 to 100000 m, and the body reach at most 64 m from its centre");
    }
    body.position = find_free_spot(world_scene(game->sim), &def, spread, &game->chance);
    if (given->size >= offsetof(far_body, rotation)) {
        given->position = body.position;
    }
    return FAR_OK;
}

far_result spawn_for_game(game_state *game, const entity_def *def, far_id *id) {
    command cmd = {.type = COMMAND_SPAWN, .spawn = def};
    if (!world_check_commands(game->sim, &cmd, 1, NULL, &game->error)) {
        return call_refused(game);
    }
    *id = entity_spawn(game->sim, 0, def);
    return *id ? FAR_OK : call_fails(game, FAR_ERROR_LIMIT, "the world has no free id");
}

static far_result spawn(const far_world *calls, const far_body *given, far_id *entity) {
    game_state *game = game_of(calls);
    entity_def def = default_def(game, FAR_MOVER_NONE);
    far_body body = body_for_game(&def);
    far_id id = 0;
    TRY(body_from_game(game, given, &body, &def));
    TRY(spawn_for_game(game, &def, &id));
    movers_set_memory(game->sim, id, body.move_state);
    if (entity) {
        *entity = id;
    }
    return FAR_OK;
}

static far_result remove_entity(const far_world *calls, far_id entity) {
    TRY(need_entity(game_of(calls), entity));
    entity_remove(game_of(calls)->sim, entity);
    return FAR_OK;
}

static far_body living_body(const world *sim, far_id entity, entity_def *def) {
    entity_status status;
    (void)world_entity_def(sim, entity, def);
    (void)world_entity_status(sim, entity, &status);
    far_body body = body_for_game(def);
    body.asleep = status.asleep;
    const mover_state *state = world_entity_mover_state(sim, entity);
    if (state) {
        memcpy(body.move_state, state->custom, sizeof body.move_state);
        body.grounded = def->mover.type == MOVER_CHARACTER && state->character.grounded;
        for (uint32_t i = 0; def->mover.type == MOVER_VEHICLE && i < state->vehicle.wheel_count; i++) {
            body.grounded = body.grounded || state->vehicle.wheels[i].contact;
        }
    }
    return body;
}

static far_result get(const far_world *calls, far_id entity, far_body *body) {
    game_state *game = game_of(calls);
    TRY(need_entity(game, entity));
    TRY(need_argument(game, body, true, "body"));
    entity_def def;
    return give_body(game, living_body(game->sim, entity, &def), game->setting_changes.count + 1, body);
}

static far_result run_command(game_state *game, const command *cmd) {
    if (!world_check_commands(game->sim, cmd, 1, NULL, &game->error)) {
        return call_refused(game);
    }
    return apply_command(game->sim, cmd) ? FAR_OK
                                         : call_fails(game, FAR_ERROR_INVALID, "the change does not apply");
}

static uint64_t settings_digest(mover_def mover) {
    mover.custom = false;
    uint8_t bytes[MOVER_DEF_MAX_BYTES];
    byte_writer writer = writer_over(bytes, sizeof bytes);
    write_mover_def(&writer, &mover);
    return XXH3_64bits(bytes, writer.size);
}

// Whether a body merely carries these settings along, so that applying them would undo what the game chose.
static bool are_passed_back(const game_state *game, far_id entity, uint64_t stamp, const mover_def *given) {
    if (stamp == STAMP_OF_DEFAULTS) {
        return settings_digest(*given) == settings_digest(mover_def_default(given->type));
    }
    for (uint64_t i = stamp - 1; i < game->setting_changes.count; i++) {
        if (game->setting_changes.items[i].entity == entity) {
            return game->setting_changes.items[i].replaced == settings_digest(*given);
        }
    }
    return false;
}

static far_result set(const far_world *calls, far_id entity, const far_body *given) {
    game_state *game = game_of(calls);
    TRY(need_entity(game, entity));
    entity_def was;
    far_body body = living_body(game->sim, entity, &was);
    entity_def def = was;
    TRY(body_from_game(game, given, &body, &def));
    if (def.mover.type != MOVER_NONE && def.mover.type == was.mover.type &&
        are_passed_back(game, entity, body.stamp, &def.mover)) {
        mover_def own = was.mover;
        own.custom = def.mover.custom;
        entity_def_set_mover(&def, &own);
    }
    const entity_change change = entity_change_between(&was, &def);
    TRY(change.parts ? run_command(game, &(command){COMMAND_CHANGE, entity, .change = &change}) : FAR_OK);
    movers_set_memory(game->sim, entity, body.move_state);
    return FAR_OK;
}

static far_result push(const far_world *calls, far_id entity, far_vec3 impulse, far_vec3 offset) {
    game_state *game = game_of(calls);
    TRY(need_entity(game, entity));
    if (!vec3_is_finite(impulse) || !vec3_is_finite(offset)) {
        return call_fails(game, FAR_ERROR_NOT_FINITE, "the impulse or its offset is not finite");
    }
    return run_command(
        game,
        &(command){.type = COMMAND_PUSH, .entity = entity, .push = {.impulse = impulse, .offset = offset}});
}

static far_result steer(const far_world *calls, far_id entity, const far_input *given) {
    game_state *game = game_of(calls);
    TRY(need_entity(game, entity));
    TRY(need_argument(game, given, true, "input"));
    far_input input = {.size = sizeof input};
    copy_sized(&input, given);
    entity_steering steering = {.ticks = 1};
    if (!input_from_game(&input, &steering.input)) {
        return call_fails(game,
                          input.game_size > FAR_INPUT_GAME_BYTES ? FAR_ERROR_INVALID : FAR_ERROR_NOT_FINITE,
                          "the input has a number that is not finite, or too many game bytes");
    }
    (void)entity_steer(game->sim, entity, &steering);
    ARRAY_PUSH(game->steered, entity);
    return FAR_OK;
}

// Where a setting is in a mover's definition. Both are NULL when there is none of that name.
typedef struct {
    float *number;
    bool *flag;
} setting_place;

static setting_place find_setting(mover_def *mover, const char *name) {
    bool walks = mover->type == MOVER_CHARACTER;
    if (walks && strcmp(name, "collide_with_characters") == 0) {
        return (setting_place){.flag = &mover->character.collide_with_characters};
    }
    setting_table table = walks ? character_settings : vehicle_settings;
    char *def = walks ? (char *)&mover->character : (char *)&mover->vehicle;
    for (size_t i = 0; mover->type != MOVER_NONE && i < table.count; i++) {
        if (strcmp(table.rows[i].name, name) == 0) {
            return (setting_place){.number = (float *)(void *)(def + table.rows[i].offset)};
        }
    }
    return (setting_place){0};
}

static far_result get_setting(const far_world *calls, far_id entity, const char *name, float *value) {
    game_state *game = game_of(calls);
    TRY(need_entity(game, entity));
    TRY(need_argument(game, value, false, "value"));
    const mover_def *present = world_entity_mover(game->sim, entity);
    mover_def mover = present ? *present : mover_def_default(MOVER_NONE);
    name = name ? name : "";
    setting_place place = find_setting(&mover, name);
    if (place.number) {
        *value = *place.number;
    } else if (place.flag) {
        *value = (float)*place.flag;
    } else {
        return call_fails(game, FAR_ERROR_NOT_FOUND, "the entity has no setting \"%.40s\"", name);
    }
    return FAR_OK;
}

static far_result set_setting(const far_world *calls, far_id entity, const char *name, float value) {
    game_state *game = game_of(calls);
    float was = 0;
    TRY(get_setting(calls, entity, name, &was));
    if (!float_is_finite(value)) {
        return call_fails(game, FAR_ERROR_NOT_FINITE, "%s is not finite", name);
    }
    if (was == value) {
        return FAR_OK;
    }
    entity_change wanted = {CHANGE_MOVER, entity_def_default()};
    wanted.to.mover = *world_entity_mover(game->sim, entity);
    const setting_change change = {entity, settings_digest(wanted.to.mover)};
    setting_place place = find_setting(&wanted.to.mover, name);
    if (place.number) {
        *place.number = value;
    } else if (place.flag) {
        *place.flag = value != 0;
    }
    TRY(run_command(game, &(command){COMMAND_CHANGE, entity, .change = &wanted}));
    ARRAY_PUSH(game->setting_changes, change);
    return FAR_OK;
}

void offer_entity_calls(far_world *calls) {
    calls->default_body = default_body;
    calls->find_room = find_room;
    calls->spawn = spawn;
    calls->remove = remove_entity;
    calls->get = get;
    calls->set = set;
    calls->push = push;
    calls->steer = steer;
    calls->get_setting = get_setting;
    calls->set_setting = set_setting;
}
