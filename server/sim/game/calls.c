// What all of a game's calls share, and those for fields, output, timers and random numbers.
#include "common/base/utf8.h"
#include "server/sim/game/state.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    OUTPUTS_MAX = 1 << 18, // in a tick
    LOG_LINES_MAX = 256,   // the same
    LOG_LINE_BYTES = 1024,
};

#define TIMER_MAX_TICKS ((uint64_t)1 << 48)

far_result call_fails(game_state *game, far_result result, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(game->error.message, sizeof game->error.message, format, arguments);
    va_end(arguments);
    return result;
}

far_result call_refused(game_state *game) {
    const failure why = game->error;
    return call_fails(game, why.code == FAILURE_TOO_LARGE ? FAR_ERROR_LIMIT : FAR_ERROR_INVALID, "%s%s%.500s",
                      why.field, why.field[0] ? ": " : "", why.message);
}

far_result call_out_of_room(game_state *game) {
    return call_fails(game, FAR_ERROR_LIMIT,
                      "a callback may be given %d MiB, and a tick may put out as much, in %d pieces",
                      ARENA_MAX_BYTES >> 20, OUTPUTS_MAX);
}

far_result need_entity(game_state *game, far_id id) {
    return entity_exists(game->sim, id)
               ? FAR_OK
               : call_fails(game, FAR_ERROR_NO_ENTITY, "there is no entity %" PRIu64, id);
}

far_result need_client(game_state *game, uint64_t client_id) {
    return world_find_session(game->sim, client_id)
               ? FAR_OK
               : call_fails(game, FAR_ERROR_NO_CLIENT, "client %" PRIu64 " has no session", client_id);
}

far_result need_argument(game_state *game, const void *pointer, bool sized, const char *name) {
    if (!pointer) {
        (void)call_fails(game, FAR_ERROR_INVALID, "%s is NULL", name);
        return FAR_ERROR_INVALID;
    }
    return !sized || *(const uint32_t *)pointer
               ? FAR_OK
               : call_fails(game, FAR_ERROR_INVALID, "set the size of %s to its sizeof", name);
}

far_result need_position(game_state *game, const far_position *at) {
    if (!vec3_is_finite(vec3(at->local[0], at->local[1], at->local[2]))) {
        return call_fails(game, FAR_ERROR_NOT_FINITE, "the position is not finite");
    }
    return position_is_valid(at)
               ? FAR_OK
               : call_fails(game, FAR_ERROR_INVALID,
                            "the position is out of range or off the lattice; make it with maths->moved");
}

far_result give_ids(game_state *game, far_ids *ids) {
    const void *copy = arena_copy(&game->callback_memory, game->ids.items, game->ids.count * sizeof(far_id));
    *ids = (far_ids){copy, copy ? game->ids.count : 0};
    return copy ? FAR_OK : call_out_of_room(game);
}

far_result give_owners(game_state *game, owner_array *owners, far_owners *to) {
    const void *copy =
        arena_copy(&game->callback_memory, owners->items, owners->count * sizeof *owners->items);
    *to = (far_owners){copy, copy ? owners->count : 0};
    ARRAY_FREE(*owners);
    return copy ? FAR_OK : call_out_of_room(game);
}

bool output_add(game_state *game, game_output output) {
    output.data =
        game->outputs.count < OUTPUTS_MAX ? arena_copy(&game->step_memory, output.data, output.size) : NULL;
    if (output.data) {
        ARRAY_PUSH(game->outputs, output);
    }
    return output.data != NULL;
}

PRINTF_LIKE(3, 0)
static void log_line(game_state *game, far_log_level level, const char *format, va_list arguments) {
    char line[LOG_LINE_BYTES] = "the game's further log lines on this tick are dropped";
    if (!format || game->log_lines > LOG_LINES_MAX ||
        (game->log_lines++ < LOG_LINES_MAX && vsnprintf(line, sizeof line, format, arguments) < 0)) {
        return;
    }
    utf8_mend(line);
    (void)output_add(game, (game_output){.type = GAME_OUTPUT_LOG,
                                         .level = (unsigned)level < FAR_LOG_ERROR ? level : FAR_LOG_ERROR,
                                         .data = line,
                                         .size = strlen(line)});
}

void game_log(game_state *game, far_log_level level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_line(game, level, format, arguments);
    va_end(arguments);
}

PRINTF_LIKE(3, 4) static void call_log(const far_world *calls, far_log_level level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_line(game_of(calls), level, format, arguments);
    va_end(arguments);
}

static const char *error_text(const far_world *calls) {
    return game_of(calls)->error.message;
}

static void *world_fields(const far_world *calls, size_t bytes) {
    return fields_lend(game_of(calls), &(far_owner){FAR_SCOPE_WORLD}, bytes);
}

static void *entity_fields(const far_world *calls, far_id entity, size_t bytes) {
    game_state *game = game_of(calls);
    return need_entity(game, entity) ? NULL
                                     : fields_lend(game, &(far_owner){FAR_SCOPE_ENTITY, entity}, bytes);
}

static void *chunk_fields(const far_world *calls, const int64_t chunk[3], size_t bytes) {
    game_state *game = game_of(calls);
    if (need_argument(game, chunk, false, "chunk")) {
        return NULL;
    }
    const far_position middle = {{chunk[0], chunk[1], chunk[2]}, {1, 1, 1}};
    const far_owner owner = owner_of_chunk(chunk_from_array(chunk));
    return need_position(game, &middle) ? NULL : fields_lend(game, &owner, bytes);
}

static void *player_fields(const far_world *calls, uint64_t client, size_t bytes) {
    return fields_lend(game_of(calls), &(far_owner){FAR_SCOPE_PLAYER, client}, bytes);
}

static far_result list_owners(const far_world *calls, far_scope scope, far_owners *owners) {
    game_state *game = game_of(calls);
    TRY(need_argument(game, owners, false, "owners"));
    if ((unsigned)scope >= SCOPES) {
        return call_fails(game, FAR_ERROR_INVALID, "there is no scope %d", (int)scope);
    }
    owner_array found = {0};
    fields_list_owners(game, scope, &found);
    return give_owners(game, &found, owners);
}

static far_result need_json(game_state *game, const char *json) {
    return json_text_is_valid(json, GAME_JSON_MAX_BYTES)
               ? FAR_OK
               : call_fails(game, FAR_ERROR_INVALID, "the text is not JSON of at most %d bytes",
                            GAME_JSON_MAX_BYTES);
}

static far_result report(const far_world *calls, const char *name, const char *json) {
    game_state *game = game_of(calls);
    if (!name || !field_name_is_valid(name)) {
        return call_fails(game, FAR_ERROR_INVALID,
                          "an event's name is 1 to 31 letters, digits and underscores");
    }
    TRY(need_json(game, json));
    game_output event = {.type = GAME_OUTPUT_REPORT,
                         .number = world_last_event_id(game->sim) + 1,
                         .data = json,
                         .size = strlen(json)};
    memcpy(event.name, name, strlen(name) + 1);
    if (!output_add(game, event)) {
        return call_out_of_room(game);
    }
    game->reports++;
    return FAR_OK;
}

static far_result answer(const far_world *calls, const char *json) {
    game_state *game = game_of(calls);
    if (!game->answer) {
        return call_fails(game, FAR_ERROR_INVALID, "only the command callback can answer");
    }
    TRY(need_json(game, json));
    const char *copy = arena_copy(&game->step_memory, json, strlen(json));
    *game->answer = copy ? copy : *game->answer;
    return copy ? FAR_OK : call_out_of_room(game);
}

static far_result start_timer(const far_world *calls, uint64_t ticks, uint32_t tag, uint64_t subject,
                              uint64_t *timer) {
    game_state *game = game_of(calls);
    if (ticks == 0 || ticks > TIMER_MAX_TICKS) {
        return call_fails(game, FAR_ERROR_INVALID, "a timer runs for 1 to 2^48 ticks");
    }
    if (game->timers.heap.count == TIMERS_MAX) {
        return call_fails(game, FAR_ERROR_LIMIT, "at most %d timers may run at once", TIMERS_MAX);
    }
    const game_timer started = {world_tick(game->sim) + ticks, ++game->timers.last_id, subject, tag};
    timers_add(&game->timers, &started);
    if (timer) {
        *timer = started.id;
    }
    return FAR_OK;
}

static far_result cancel_timer(const far_world *calls, uint64_t timer) {
    game_state *game = game_of(calls);
    return timers_cancel(&game->timers, timer)
               ? FAR_OK
               : call_fails(game, FAR_ERROR_NOT_FOUND, "timer %" PRIu64 " is not running", timer);
}

static uint32_t random_below(const far_world *calls, uint32_t bound) {
    return dice_below(&game_of(calls)->chance, bound);
}

static float random_unit(const far_world *calls) {
    return dice_unit(&game_of(calls)->chance);
}

void offer_general_calls(far_world *calls) {
    calls->error_text = error_text;
    calls->world_fields = world_fields;
    calls->entity_fields = entity_fields;
    calls->chunk_fields = chunk_fields;
    calls->player_fields = player_fields;
    calls->list_owners = list_owners;
    calls->log = call_log;
    calls->report = report;
    calls->answer = answer;
    calls->json_number = call_json_number;
    calls->json_text = call_json_text;
    calls->start_timer = start_timer;
    calls->cancel_timer = cancel_timer;
    calls->random_below = random_below;
    calls->random_unit = random_unit;
}
