// The game: its commands, its fields and its events.
#include "server/admin/call.h"

#include "common/base/sort.h"
#include "server/config/game_json.h"
#include "server/sim/game/owner_scan.h"

static bool require_game(const world *sim, failure *why) {
    return game_def_is_set(&world_get_settings(sim)->game) ||
           refuse(why, FAILURE_CONFLICT, NULL, "this world has no game module");
}

bool parse_game_command(admin_call *call, failure *why) {
    if (!call_body(call)) {
        return refuse(why, FAILURE_INVALID, NULL, "the body must be a command for the game, as JSON");
    }
    char *text = json_text_for_game(call_body(call), why);
    if (text) {
        commands_add_game_command(&call->commands, text);
    }
    memory_free(text);
    return call->commands.count > 0;
}

static void command_applied(void *context, const host_outcome *outcome) {
    (void)outcome;
    admin_call *call = context;
    size_t count = 0;
    const game_output *outputs = world_game_outputs(host_world(call->server), &count);
    call->ticks = world_tick(host_world(call->server));
    for (size_t i = 0; i < count && !call->game_text; i++) {
        if (outputs[i].type == GAME_OUTPUT_ANSWER) {
            call->game_text = memory_copy_text(outputs[i].data);
            call->game_refused = outputs[i].refused;
        }
    }
}

static void command_ended(void *context, const host_outcome *outcome) {
    admin_call *call = context;
    pacing_end(call->line, &call->turn);
    call_end(call, outcome->refusal);
    call->status_code = call->game_refused && !call->error_code ? 422 : call->status_code;
}

bool submit_game_command(admin_call *call, host *server, failure *why) {
    return require_game(host_world(server), why) && call_submit(call, command_applied, command_ended, why);
}

void format_game_answer(admin_call *call, json_writer *out) {
    const char *answer = call->game_text ? call->game_text : "null";
    json_begin_object(out, NULL);
    json_put_unsigned(out, "tick", call->ticks);
    json_put_game_text(out, "answer", answer);
    if (call->game_refused) {
        failure why;
        (void)refuse(&why, FAILURE_INVALID, NULL, "the game refused the command: %s", answer);
        json_begin_object(out, "error");
        json_put_text(out, "code", "refused");
        json_put_text(out, "message", why.message);
        json_put_null(out, "field");
        json_end_object(out);
    }
    json_end_object(out);
}

// Only the game's table bounds this answer, so it is made at once.
bool get_game(admin_call *call, world *sim, failure *why) {
    if (!require_game(sim, why)) {
        return false;
    }
    const game_def *game = &world_get_settings(sim)->game;
    char *fields = fields_to_json(sim, &(far_owner){FAR_SCOPE_WORLD});
    json_writer out = {0};
    json_begin_object(&out, NULL);
    json_put_text(&out, "id", game->id);
    json_put_text(&out, "build", game->build);
    json_put_text(&out, "module", game->module);
    json_put_hash(&out, "module_hash", game->module_hash);
    json_put_game_text(&out, "settings", game->settings ? game->settings : "{}");
    json_put_unsigned(&out, "tick", world_tick(sim));
    json_put_raw(&out, "fields", fields ? fields : "{}");
    json_end_object(&out);
    call->game_text = memory_copy_text(json_writer_text(&out));
    json_writer_free(&out);
    memory_free(fields);
    return true;
}

bool list_field_defs(admin_call *call, world *sim, failure *why) {
    (void)why;
    size_t count = 0;
    const field_def *defs = world_field_defs(sim, &count);
    ARRAY_APPEND(call->field_defs, defs, count);
    return true;
}

void format_field_defs(admin_call *call, json_writer *out) {
    json_begin_object(out, NULL);
    json_begin_array(out, "items");
    for (size_t i = 0; i < call->field_defs.count; i++) {
        json_put_field_def(out, NULL, &call->field_defs.items[i]);
    }
    json_end_array(out);
    json_put_null(out, "next");
    json_end_object(out);
}

void format_game(admin_call *call, json_writer *out) {
    json_put_raw(out, NULL, call->game_text);
}

static void take_player(admin_call *call, const world *sim, uint64_t client_id) {
    const world_session *session = world_find_session(sim, client_id);
    ARRAY_PUSH(call->players,
               (player_record){client_id, session != NULL, session ? session->avatar : 0,
                               fields_to_json(sim, &(far_owner){FAR_SCOPE_PLAYER, client_id})});
}

bool get_player(admin_call *call, world *sim, failure *why) {
    take_player(call, sim, call->id);
    return require_game(sim, why);
}

// A cursor is the first id of its page.
bool parse_player_page(admin_call *call, failure *why) {
    const char *cursor = call_query(call, "cursor");
    call->as_list = true;
    call->scanned = SIZE_MAX;
    if (cursor && cursor[0] && !text_to_unsigned(cursor, 0, UINT64_MAX, &call->id, why)) {
        return refuse(why, FAILURE_INVALID, "cursor", "cursor: expected the \"next\" of an earlier page");
    }
    return call_read_limit(call, why);
}

// Keeps the lowest ids from the cursor on: one more than the limit, which is the next page's cursor.
static void find_players(admin_call *call, const world *sim) {
    u64_array *ids = &call->ids;
    owner_array owners = {0};
    size_t known = ids->count;
    call->found_all = !world_scan_field_owners(sim, FAR_SCOPE_PLAYER, &call->scanned, SCAN_SLICE, &owners);
    for (size_t i = 0; i < owners.count; i++) {
        uint64_t id = owners.items[i].id;
        if (id >= call->id && (known <= call->limit || id < ids->items[call->limit])) {
            ARRAY_PUSH(*ids, id);
        }
    }
    ARRAY_FREE(owners);
    u64_array spare = {0};
    sort_u64(ids->items, ids->count, &spare);
    ARRAY_FREE(spare);
    size_t kept = 0;
    for (size_t i = 0; i < ids->count && kept <= call->limit; i++) {
        if (kept == 0 || ids->items[i] != ids->items[kept - 1]) {
            ids->items[kept++] = ids->items[i];
        }
    }
    ids->count = kept;
}

bool list_players(admin_call *call, world *sim, failure *why) {
    (void)why;
    if (!call->found_all) {
        find_players(call, sim);
    }
    for (size_t bytes = 0;
         call->found_all && call->players.count < call->ids.count && bytes < FIELDS_SLICE_BYTES;) {
        take_player(call, sim, call->ids.items[call->players.count]);
        const char *fields = call->players.items[call->players.count - 1].fields;
        bytes += fields ? strlen(fields) : 0;
    }
    call->has_work = !call->found_all || call->players.count < call->ids.count;
    return true;
}

static void put_player(json_writer *out, const player_record *player) {
    json_begin_object(out, NULL);
    json_put_id(out, "id", player->client_id);
    json_put_bool(out, "present", player->present);
    json_put_id_or_null(out, "entity", player->avatar);
    json_put_raw(out, "fields", player->fields ? player->fields : "{}");
    json_end_object(out);
}

void format_players(admin_call *call, json_writer *out) {
    if (!call->as_list) {
        put_player(out, call->players.items);
        return;
    }
    bool more = call->players.count > call->limit;
    json_begin_object(out, NULL);
    json_begin_array(out, "items");
    for (size_t i = 0; i < call->players.count - more; i++) {
        put_player(out, &call->players.items[i]);
    }
    json_end_array(out);
    json_put_id_or_null(out, "next", more ? call->players.items[call->limit].client_id : 0);
    json_end_object(out);
}

// The header comes first, because a browser that reconnects sends it with the address that it began with.
bool parse_event_stream(admin_call *call, failure *why) {
    const char *header = call->request->last_event_id;
    bool resumes = header && header[0];
    const char *after = resumes ? header : call_query(call, "after");
    call->id = UINT64_MAX;
    return !after || text_to_unsigned(after, 0, UINT64_MAX, &call->id, why) ||
           refuse_parameter(why, resumes ? "Last-Event-ID" : "after");
}
