// A game's calls about sessions.
#include "common/base/utf8.h"
#include "server/sim/game/state.h"
#include "server/sim/placement.h"

#include <stdio.h>

enum {
    KICK_REASON_BYTES = 256
};

_Static_assert(FAR_USER_DATA_BYTES == SESSION_USER_DATA_BYTES, "the public header repeats this");

static far_result list_clients(const far_world *calls, far_ids *clients) {
    game_state *game = game_of(calls);
    TRY(need_argument(game, clients, false, "clients"));
    game->ids.count = 0;
    for (size_t i = 0; i < world_session_count(game->sim); i++) {
        ARRAY_PUSH(game->ids, world_session_at(game->sim, i)->client_id);
    }
    return give_ids(game, clients);
}

static far_result get_session(const far_world *calls, uint64_t client, far_session *to) {
    game_state *game = game_of(calls);
    TRY(need_argument(game, to, true, "session"));
    TRY(need_client(game, client));
    const world_session *shown = world_find_session(game->sim, client);
    far_session whole = {sizeof whole, entity_exists(game->sim, shown->avatar) ? shown->avatar : 0,
                         entity_exists(game->sim, shown->viewpoint) ? shown->viewpoint : 0};
    chunk_to_array(shown->window_centre, whole.window_centre);
    memcpy(whole.user_data, shown->user_data, sizeof whole.user_data);
    copy_sized(to, &whole);
    return FAR_OK;
}

static far_result control(const far_world *calls, uint64_t client, far_id avatar, far_id viewpoint) {
    game_state *game = game_of(calls);
    TRY(need_client(game, client));
    TRY(avatar ? need_entity(game, avatar) : FAR_OK);
    TRY(viewpoint ? need_entity(game, viewpoint) : FAR_OK);
    session_control(game->sim, client, avatar, viewpoint);
    return FAR_OK;
}

static far_result spawn_avatar(const far_world *calls, uint64_t client, far_id *entity) {
    game_state *game = game_of(calls);
    TRY(need_client(game, client));
    const world_settings *settings = world_get_settings(game->sim);
    entity_def def = settings->player;
    def.state.position = find_free_spot(world_scene(game->sim), &def, settings->player_spread, &game->chance);
    far_id id = 0;
    TRY(spawn_for_game(game, &def, &id));
    session_control(game->sim, client, id, id);
    if (entity) {
        *entity = id;
    }
    return FAR_OK;
}

static far_result kick(const far_world *calls, uint64_t client, const char *reason) {
    game_state *game = game_of(calls);
    TRY(need_client(game, client));
    char text[KICK_REASON_BYTES];
    (void)snprintf(text, sizeof text, "%s", reason ? reason : "");
    utf8_mend(text);
    const char *copy = arena_copy(&game->step_memory, text, strlen(text));
    if (!copy) {
        return call_out_of_room(game);
    }
    ARRAY_PUSH(game->kicks, (pending_kick){client, copy, game->joining && game->joining_client == client});
    return FAR_OK;
}

static far_result set_relevance(const far_world *calls, uint64_t client, far_id entity,
                                far_relevance relevance) {
    game_state *game = game_of(calls);
    TRY(client == FAR_EVERYONE ? FAR_OK : need_client(game, client));
    TRY(need_entity(game, entity));
    if ((unsigned)relevance > FAR_RELEVANT_NEVER) {
        return call_fails(game, FAR_ERROR_INVALID, "there is no relevance %d", (int)relevance);
    }
    return marks_set(&game->marks, &(relevance_mark){client, entity, relevance})
               ? FAR_OK
               : call_fails(game, FAR_ERROR_LIMIT, "a world may have at most %d marks", MARKS_MAX);
}

static far_result send_message(const far_world *calls, uint64_t client, const void *message, size_t bytes) {
    game_state *game = game_of(calls);
    TRY(client == FAR_EVERYONE ? FAR_OK : need_client(game, client));
    TRY(bytes ? need_argument(game, message, false, "message") : FAR_OK);
    if (bytes > FAR_GAME_MESSAGE_MAX_BYTES) {
        return call_fails(game, FAR_ERROR_LIMIT, "a message may have at most %d bytes",
                          FAR_GAME_MESSAGE_MAX_BYTES);
    }
    if (!allowance_take(game->sim, client, bytes)) {
        return call_fails(game, FAR_ERROR_LIMIT,
                          "messages may run %d MiB ahead of the %u bytes a second that a client is sure to "
                          "get; send this one on a later tick",
                          MESSAGE_BACKLOG_MAX_BYTES >> 20,
                          (unsigned)world_get_settings(game->sim)->message_bytes_per_second);
    }
    const game_output output = {
        .type = GAME_OUTPUT_MESSAGE, .client_id = client, .data = message, .size = bytes};
    return output_add(game, output) ? FAR_OK : call_out_of_room(game);
}

void offer_session_calls(far_world *calls) {
    calls->list_clients = list_clients;
    calls->get_session = get_session;
    calls->control = control;
    calls->spawn_avatar = spawn_avatar;
    calls->kick = kick;
    calls->set_relevance = set_relevance;
    calls->send = send_message;
}
