// The game: its commands, its fields and its events.
#include "server/admin/route_parts.h"

#include "common/base/sort.h"
#include "server/config/game_json.h"
#include "server/sim/game.h"

static bool require_game(const world *sim, failure *why) {
    return game_def_is_set(&world_get_settings(sim)->game) ||
           refuse(why, FAILURE_CONFLICT, NULL, "this world has no game module");
}

typedef struct {
    uint64_t tick;
    char *answer; // JSON, or NULL
    bool refused;
} game_reply;

static void free_game_reply(void *state) {
    game_reply *reply = state;
    memory_free(reply->answer);
}

const route_state game_command_state = {sizeof(game_reply), free_game_reply};

bool parse_game_command(admin_call *call, failure *why) {
    if (!call_body(call)) {
        return refuse(why, FAILURE_INVALID, NULL, "the body must be a command for the game, as JSON");
    }
    char *text = json_text_for_game(call_body(call), why);
    if (text) {
        const command cmd = command_for_game(text);
        command_list_add(&call->commands, &cmd);
    }
    memory_free(text);
    return call->commands.count > 0;
}

static void command_applied(void *context, const host_outcome *outcome) {
    (void)outcome;
    admin_call *call = context;
    game_reply *reply = call->state;
    size_t count = 0;
    const game_output *outputs = world_game_outputs(host_world(call->server), &count);
    reply->tick = world_tick(host_world(call->server));
    for (size_t i = 0; i < count && !reply->answer; i++) {
        if (outputs[i].type == GAME_OUTPUT_ANSWER) {
            reply->answer = memory_copy_text(outputs[i].data);
            reply->refused = outputs[i].refused;
        }
    }
}

static void command_ended(void *context, const host_outcome *outcome) {
    admin_call *call = context;
    game_reply *reply = call->state;
    pacing_end(call->line, &call->turn);
    call_end(call, outcome->refusal);
    call->status_code = reply->refused && !call->error_code ? 422 : call->status_code;
}

bool submit_game_command(admin_call *call, host *server, failure *why) {
    return require_game(host_world(server), why) && call_submit(call, command_applied, command_ended, why);
}

void format_game_answer(admin_call *call, json_writer *out) {
    game_reply *reply = call->state;
    const char *answer = reply->answer ? reply->answer : "null";
    json_begin_object(out, NULL);
    json_put_unsigned(out, "tick", reply->tick);
    json_put_game_text(out, "answer", answer);
    if (reply->refused) {
        failure why;
        (void)refuse(&why, FAILURE_INVALID, NULL, "the game refused the command: %s", answer);
        json_put_error_member(out, "refused", why.message, NULL);
    }
    json_end_object(out);
}

static void free_description(void *state) {
    json_writer_free(state);
}

const route_state game_facts_state = {sizeof(json_writer), free_description};

// Only the game's table bounds this answer, so it is made at once.
bool get_game(admin_call *call, world *sim, failure *why) {
    if (!require_game(sim, why)) {
        return false;
    }
    const game_def *game = &world_get_settings(sim)->game;
    char *fields = fields_to_json(sim, &(far_owner){FAR_SCOPE_WORLD});
    json_writer *out = call->state;
    json_begin_object(out, NULL);
    json_put_text(out, "id", game->id);
    json_put_text(out, "build", game->build);
    json_put_text(out, "module", game->module);
    json_put_hash(out, "module_hash", game->module_hash);
    json_put_game_text(out, "settings", game->settings ? game->settings : "{}");
    json_put_unsigned(out, "tick", world_tick(sim));
    json_put_raw(out, "fields", fields ? fields : "{}");
    json_end_object(out);
    memory_free(fields);
    return true;
}

void format_game(admin_call *call, json_writer *out) {
    json_put_raw(out, NULL, json_writer_text(call->state));
}

static void free_field_list(void *state) {
    ARRAY_FREE(*(field_def_array *)state);
}

const route_state field_list_state = {sizeof(field_def_array), free_field_list};

bool list_field_defs(admin_call *call, world *sim, failure *why) {
    (void)why;
    field_def_array *list = call->state;
    size_t count = 0;
    const field_def *defs = world_field_defs(sim, &count);
    ARRAY_APPEND(*list, defs, count);
    return true;
}

void format_field_defs(admin_call *call, json_writer *out) {
    field_def_array *list = call->state;
    json_begin_object(out, NULL);
    json_begin_array(out, "items");
    for (size_t i = 0; i < list->count; i++) {
        json_put_field_def(out, NULL, &list->items[i]);
    }
    json_end_array(out);
    json_put_null(out, "next");
    json_end_object(out);
}

typedef struct {
    uint64_t client_id;
    bool present;
    far_id avatar;
    char *fields; // JSON, or NULL
} player_row;

typedef struct {
    uint64_t id; // of the one player, or the first of the page
    bool as_list;
    size_t limit, scanned;
    u64_array ids;
    bool found_all; // the search is over, and only fields are left to copy
    ARRAY(player_row) players;
} player_page;

static void free_player_page(void *state) {
    player_page *page = state;
    for (size_t i = 0; i < page->players.count; i++) {
        memory_free(page->players.items[i].fields);
    }
    ARRAY_FREE(page->players);
    ARRAY_FREE(page->ids);
}

const route_state players_state = {sizeof(player_page), free_player_page};

static void take_player(player_page *page, const world *sim, uint64_t client_id) {
    const world_session *session = world_find_session(sim, client_id);
    ARRAY_PUSH(page->players, (player_row){client_id, session != NULL, session ? session->avatar : 0,
                                           fields_to_json(sim, &(far_owner){FAR_SCOPE_PLAYER, client_id})});
}

bool parse_player_id(admin_call *call, failure *why) {
    player_page *page = call->state;
    return call_read_id(call, &page->id, why);
}

bool get_player(admin_call *call, world *sim, failure *why) {
    player_page *page = call->state;
    take_player(page, sim, page->id);
    return require_game(sim, why);
}

// A cursor is the first id of its page.
bool parse_player_page(admin_call *call, failure *why) {
    player_page *page = call->state;
    const char *cursor = call_query(call, "cursor");
    page->as_list = true;
    page->scanned = SIZE_MAX;
    if (cursor && cursor[0] && !text_to_unsigned(cursor, 0, UINT64_MAX, &page->id, why)) {
        return refuse(why, FAILURE_INVALID, "cursor", "cursor: expected the \"next\" of an earlier page");
    }
    return call_read_limit(call, &page->limit, why);
}

// Keeps the lowest ids from the cursor on: one more than the limit, which is the next page's cursor.
static void find_players(player_page *page, const world *sim) {
    u64_array *ids = &page->ids;
    owner_array owners = {0};
    size_t known = ids->count;
    page->found_all = !world_scan_field_owners(sim, FAR_SCOPE_PLAYER, &page->scanned, SCAN_SLICE, &owners);
    for (size_t i = 0; i < owners.count; i++) {
        uint64_t id = owners.items[i].id;
        if (id >= page->id && (known <= page->limit || id < ids->items[page->limit])) {
            ARRAY_PUSH(*ids, id);
        }
    }
    ARRAY_FREE(owners);
    u64_array spare = {0};
    sort_u64(ids->items, ids->count, &spare);
    ARRAY_FREE(spare);
    size_t kept = 0;
    for (size_t i = 0; i < ids->count && kept <= page->limit; i++) {
        if (kept == 0 || ids->items[i] != ids->items[kept - 1]) {
            ids->items[kept++] = ids->items[i];
        }
    }
    ids->count = kept;
}

bool list_players(admin_call *call, world *sim, failure *why) {
    (void)why;
    player_page *page = call->state;
    if (!page->found_all) {
        find_players(page, sim);
    }
    for (size_t bytes = 0;
         page->found_all && page->players.count < page->ids.count && bytes < FIELDS_SLICE_BYTES;) {
        take_player(page, sim, page->ids.items[page->players.count]);
        const char *fields = page->players.items[page->players.count - 1].fields;
        bytes += fields ? strlen(fields) : 0;
    }
    call->has_work = !page->found_all || page->players.count < page->ids.count;
    return true;
}

static void put_player(json_writer *out, const player_row *player) {
    json_begin_object(out, NULL);
    json_put_id(out, "id", player->client_id);
    json_put_bool(out, "present", player->present);
    json_put_id_or_null(out, "entity", player->avatar);
    json_put_raw(out, "fields", player->fields ? player->fields : "{}");
    json_end_object(out);
}

void format_players(admin_call *call, json_writer *out) {
    player_page *page = call->state;
    if (!page->as_list) {
        put_player(out, page->players.items);
        return;
    }
    bool more = page->players.count > page->limit;
    json_begin_object(out, NULL);
    json_begin_array(out, "items");
    for (size_t i = 0; i < page->players.count - more; i++) {
        put_player(out, &page->players.items[i]);
    }
    json_end_array(out);
    json_put_id_or_null(out, "next", more ? page->players.items[page->limit].client_id : 0);
    json_end_object(out);
}

// The header comes first, because a browser that reconnects sends it with the address that it began with.
bool parse_event_stream(admin_call *call, failure *why) {
    const char *header = call->request->last_event_id;
    bool resumes = header && header[0];
    const char *after = resumes ? header : call_query(call, "after");
    call->after_event = UINT64_MAX;
    return !after || text_to_unsigned(after, 0, UINT64_MAX, &call->after_event, why) ||
           refuse_parameter(why, resumes ? "Last-Event-ID" : "after");
}
