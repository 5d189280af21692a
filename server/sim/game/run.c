// Calls a game's callbacks at their places in a step, never one inside another.
#include "common/base/ensure.h"
#include "common/base/sort.h"
#include "common/math/float_mode.h"
#include "common/rules/rules.h"
#include "server/sim/game/state.h"

#include <stdlib.h>

// Callbacks cause events, which cause callbacks. A tick ends after this many rounds of that.
enum {
    EVENT_ROUNDS_MAX = 32
};

void callback_begin(game_state *game, const char *name) {
    atomic_store_explicit(&game->callback, name, memory_order_relaxed);
    game_code_running = name;
}

static void tell_observer(const game_state *game, const char *callback) {
    if (game->observer.returned) {
        game->observer.returned(game->observer.context, callback);
    }
}

void callback_end(game_state *game) {
    const char *name = atomic_load_explicit(&game->callback, memory_order_relaxed);
    atomic_store_explicit(&game->callback, NULL, memory_order_relaxed);
    game_code_running = NULL;
    arena_clear(&game->callback_memory);
    game->setting_changes.count = 0;
    float_mode_reset();
    tell_observer(game, name);
}

// Each `leave` may ask for more.
static void carry_out_kicks(game_state *game) {
    for (size_t i = 0; i < game->kicks.count; i++) {
        const pending_kick kick = game->kicks.items[i];
        if (!world_find_session(game->sim, kick.client_id)) {
            continue;
        }
        if (!kick.refused) {
            TELL(game, leave, &game->calls, kick.client_id);
        }
        (void)session_leave(game->sim, kick.client_id);
        game->marks.some_are_stale = true;
        ARRAY_PUSH(game->outputs, (game_output){.type = GAME_OUTPUT_KICK,
                                                .client_id = kick.client_id,
                                                .refused = kick.refused,
                                                .data = kick.reason,
                                                .size = strlen(kick.reason)});
    }
    game->kicks.count = 0;
}

static void tell_of_join(game_state *game, uint64_t client_id) {
    far_session shown = {.size = sizeof shown};
    (void)game->calls.get_session(&game->calls, client_id, &shown);
    game->joining = !game->resumed;
    game->joining_client = client_id;
    TELL(game, join, &game->calls, client_id, &shown, game->resumed);
    game->joining = false;
}

static void wake(game_state *game) {
    if (!game->table.size) {
        ENSURE(!game_def_is_set(&world_get_settings(game->sim)->game));
        return;
    }
    if (!game->started) {
        game->started = true;
        TELL(game, start, &game->calls);
        // A stored world that had no game may have sessions. Kicks wait, so the list holds still.
        game->resumed = false;
        for (size_t i = 0; i < world_session_count(game->sim); i++) {
            tell_of_join(game, world_session_at(game->sim, i)->client_id);
        }
    } else if (game->ran_with != game->identity) {
        game_migrate(game);
    } else {
        return;
    }
    game->ran_with = game->identity;
    memcpy(game->ran_build, world_get_settings(game->sim)->game.build, sizeof game->ran_build);
    carry_out_kicks(game);
}

void game_begin(game_state *game, size_t count, bool stepping) {
    arena_clear(&game->step_memory);
    game->outputs.count = game->fields.changes.count = game->inputs.count = game->steered.count = 0;
    game->next_event = game->log_lines = 0;
    game->calls.tick = world_tick(game->sim);
    // Recovery empties a change that the game did not survive, and the fault may lie in the migration.
    if (stepping || (count && game->started && game->table.size)) {
        wake(game);
    }
}

void game_before_command(game_state *game, const command *cmd) {
    if (command_has(cmd, FOR_GAME)) {
        wake(game);
        game->resumed = world_find_session(game->sim, cmd->client_id) != NULL;
    }
    if (cmd->type == COMMAND_LEAVE && game->resumed) {
        TELL(game, leave, &game->calls, cmd->client_id);
    }
}

static void run_admin_command(game_state *game, const char *json, size_t bytes, size_t index) {
    const char *answer = "null";
    bool accepted = false;
    if (!game->table.command) {
        answer = "\"the game takes no commands\"";
    } else if (strlen(json) != bytes || !json_text_is_valid(json, GAME_JSON_MAX_BYTES)) {
        answer = "\"the command is not JSON, is nested too deeply or is too long\"";
    } else {
        game->answer = &answer;
        callback_begin(game, "command");
        accepted = game->table.command(&game->calls, json);
        callback_end(game);
        game->answer = NULL;
    }
    ARRAY_PUSH(game->outputs, (game_output){.type = GAME_OUTPUT_ANSWER,
                                            .refused = !accepted,
                                            .command_index = index,
                                            .data = answer,
                                            .size = strlen(answer)});
}

static const char *terminated(game_state *game, const command *cmd) {
    game->incoming.size = 0;
    write_bytes(&game->incoming, cmd->data, cmd->size);
    write_u8(&game->incoming, 0);
    return (const char *)game->incoming.data;
}

void game_after_command(game_state *game, const command *cmd, size_t index) {
    if (cmd->type == COMMAND_JOIN) {
        tell_of_join(game, cmd->client_id);
    } else if (cmd->type == COMMAND_LEAVE) {
        marks_forget_client(&game->marks, cmd->client_id);
    } else if (cmd->type == COMMAND_MESSAGE) {
        const void *text = terminated(game, cmd);
        TELL(game, message, &game->calls, cmd->client_id, text, cmd->size);
    } else if (cmd->type == COMMAND_GAME) {
        run_admin_command(game, terminated(game, cmd), cmd->size, index);
    } else if (cmd->type == COMMAND_INPUT && game->table.input) {
        ARRAY_PUSH(game->inputs, (pending_input){cmd->client_id, index, cmd->input});
    }
    carry_out_kicks(game);
}

static int compare_inputs(const void *first, const void *second) {
    const pending_input *a = first;
    const pending_input *b = second;
    int by_client = compare_u64(&a->client_id, &b->client_id);
    return by_client ? by_client : (a->order > b->order) - (a->order < b->order);
}

static void tell_of_inputs(game_state *game) {
    if (game->inputs.count) {
        qsort(game->inputs.items, game->inputs.count, sizeof *game->inputs.items, compare_inputs);
    }
    for (size_t i = 0; i < game->inputs.count; i++) {
        const pending_input *given = &game->inputs.items[i];
        if ((i + 1 == game->inputs.count || given[1].client_id != given->client_id) &&
            world_find_session(game->sim, given->client_id)) {
            const far_input input = input_for_game(&given->input);
            TELL(game, input, &game->calls, given->client_id, &input);
            carry_out_kicks(game);
        }
    }
}

static void drop_overruled_inputs(game_state *game) {
    sort_u64(game->steered.items, game->steered.count, &game->spare);
    for (size_t i = 0; game->steered.count && i < world_session_count(game->sim); i++) {
        const world_session *member = world_session_at(game->sim, i);
        if (bsearch(&member->avatar, game->steered.items, game->steered.count, sizeof(far_id), compare_u64)) {
            session_drop_input(game->sim, member->client_id);
        }
    }
}

void game_tick(game_state *game) {
    if (!game->table.size) {
        return;
    }
    tell_of_inputs(game);
    for (game_timer due; timers_take_due(&game->timers, world_tick(game->sim), &due);) {
        TELL(game, timer, &game->calls, due.tag, due.subject);
        carry_out_kicks(game);
    }
    TELL(game, tick, &game->calls);
    carry_out_kicks(game);
    drop_overruled_inputs(game);
}

static void tell_of_event(game_state *game, const world_event *event) {
    if (event->type == EVENT_CONTACT_BEGAN) {
        TELL(game, contact, &game->calls,
             &(far_contact){sizeof(far_contact), event->entity, event->contact.other, true,
                            event->contact.offset, event->contact.normal, event->contact.impulse,
                            event->contact.material});
    } else if (event->type == EVENT_CONTACT_ENDED) {
        TELL(game, contact, &game->calls,
             &(far_contact){sizeof(far_contact), event->entity, event->contact.other});
    } else if (event->type == EVENT_SENSOR_ENTERED || event->type == EVENT_SENSOR_LEFT) {
        TELL(game, sensor, &game->calls, event->entity, event->contact.other,
             event->type == EVENT_SENSOR_ENTERED);
    } else if (event->type == EVENT_CROSSED) {
        TELL(game, crossed, &game->calls, event->entity, event->crossing.from.along,
             event->crossing.to.along);
    }
}

// Tells of all that has happened so far. False when there was nothing to tell.
static bool run_round(game_state *game) {
    world *sim = game->sim;
    size_t first = game->next_event;
    size_t end = 0;
    (void)world_events(sim, &end);
    for (size_t count = 0; game->next_event < end; game->next_event++) {
        // A callback may add events, and so move them.
        const world_event event = world_events(sim, &count)[game->next_event];
        tell_of_event(game, &event);
        carry_out_kicks(game);
    }
    sessions_follow(sim);
    active_chunks_follow(game, true);
    for (size_t i = 0; i < game->active.turns.count; i++) {
        const chunk_turn *turn = &game->active.turns.items[i];
        TELL(game, chunk, &game->calls, turn->chunk.along, turn->step > 0);
        carry_out_kicks(game);
    }
    world_settle(sim);
    return game->next_event > first || game->active.turns.count;
}

void game_finish(game_state *game) {
    if (game->table.rules) {
        tell_observer(game, "move or generate");
    }
    int rounds = 0;
    bool awake = game->started && game->table.size && game->ran_with == game->identity;
    while (awake && run_round(game)) {
        if (++rounds == EVENT_ROUNDS_MAX) {
            game_log(game, FAR_LOG_WARNING,
                     "callbacks have caused each other for %d rounds; the game is not told of the rest",
                     rounds);
            sessions_follow(game->sim);
            active_chunks_follow(game, true);
            break;
        }
    }
    entities_release_removed(game->sim);
    marks_sweep(game);
    fields_take_back(game);
}
