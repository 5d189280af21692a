// The first play is audited. Later ones repeat it, with restarts and without, which shows what an audit
// cannot see, such as allocated memory. They also tell a harmless buffer from state, and a member that hides
// in what could be padding from padding itself.
#include "server/cli/game_exercise.h"

#include "common/base/ensure.h"
#include "common/base/random.h"
#include "server/cli/rewound_kinds.h"
#include "server/modules/game_audit.h"
#include "server/modules/game_module.h"
#include "server/modules/module_variables.h"
#include "server/modules/trial.h"
#include "server/os/log.h"
#include "server/serve/crash_report.h"
#include "server/trace/replay.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    PLAYERS = 3,
    PLAY_SECONDS = 20,
    TICKS_LEAST = 8,
    RESTART_TICKS = 23,
    PATIENCE_SECONDS = 60, // for a whole play
    NUMBER_MAX_BYTES = 8,
    ENTITY_TICKS_MAX = 2 << 20, // so that a large world is played for less time
};

static world *fresh_world(const world_file *file) {
    world *sim = world_create(&file->settings, NULL);
    world_file_populate(file, sim);
    return sim;
}

// It changes twice a second.
static player_input any_input(uint64_t client_id, uint64_t half_second) {
    rng chance = {mix_in(mix64(client_id), half_second)};
    player_input input = {.forward = INPUT_AXIS_MAX, .game_size = INPUT_GAME_BYTES};
    input.yaw = (uint16_t)rng_next(&chance);
    input.pitch = (int16_t)((int32_t)rng_below(&chance, 12000) - 8000);
    input.buttons = (uint16_t)(rng_next(&chance) & (0xff00 | INPUT_JUMP | INPUT_RUN));
    for (size_t i = 0; i < INPUT_GAME_BYTES; i++) {
        input.game[i] = (uint8_t)rng_below(&chance, 4);
    }
    return input;
}

// The players join one by one, play, send a message now and then, and leave on the last tick.
static void gather_commands(const world *sim, uint64_t ticks, command_list *commands) {
    uint64_t tick = world_tick(sim);
    uint32_t tick_rate = world_get_settings(sim)->tick_rate;
    command_list_clear(commands);
    for (uint64_t id = 1; id <= PLAYERS; id++) {
        if (tick == id) {
            command_list_add(commands, &(command){.type = COMMAND_JOIN, .client_id = id});
        } else if (world_find_session(sim, id) && tick + 1 == ticks) {
            command_list_add(commands, &(command){.type = COMMAND_LEAVE, .client_id = id});
        } else if (world_find_session(sim, id)) {
            const player_input input = any_input(id, 2 * tick / tick_rate);
            command_list_add(commands, &(command){.type = COMMAND_INPUT, .client_id = id, .input = input});
            if (tick % tick_rate == (PLAYERS + id) % tick_rate) {
                command_list_add(commands, &(command){COMMAND_MESSAGE, .client_id = id, .data = input.game,
                                                      .size = (size_t)1 << tick / tick_rate % 6});
            }
        }
    }
    if (tick == ticks / 2) {
        const command empty = command_for_game("{}");
        command_list_add(commands, &empty);
    }
}

typedef struct {
    const world_file *file;
    uint64_t ticks;
    u64_array hashes; // of the first play
    ARRAY(char *) findings;
    ARRAY(audited_gap) gaps;
    bool failed; // by a finding; otherwise they are warnings
} exercise;

// As a server's restart does, with a new copy of the module.
static world *restart(world *sim, const world_file *file) {
    world_settings settings = world_settings_copy(&file->settings);
    world *next =
        game_module_attach_afresh(&settings, NULL) ? world_through_save(sim, &settings, NULL, NULL) : NULL;
    ENSURE(next);
    world_settings_free(&settings);
    world_destroy(sim);
    return next;
}

// Returns the first tick that differs from the first play, or 0.
static uint64_t play(exercise *trial, world **sim, bool restarting) {
    command_list commands = {0};
    uint64_t differing = 0;
    for (uint64_t tick = 0; tick < trial->ticks && !differing; tick++) {
        if (restarting && tick % RESTART_TICKS == PLAYERS + 1) {
            *sim = restart(*sim, trial->file);
        }
        gather_commands(*sim, trial->ticks, &commands);
        world_step(*sim, commands.items, commands.count);
        if (tick == trial->hashes.count) {
            ARRAY_PUSH(trial->hashes, world_hash(*sim));
        }
        differing = trial->hashes.items[tick] == world_hash(*sim) ? 0 : tick + 1;
    }
    command_list_free(&commands);
    return differing;
}

static void fill_gap(void *context, uint32_t record, uint8_t *memory, bool first_in_step) {
    const audited_gap *doubted = context;
    if (first_in_step && record == doubted->gap.record) {
        memcpy(memory + doubted->gap.offset, doubted->value, doubted->gap.bytes);
    }
}

// With `doubted`, the game finds in that gap what it once wrote there, instead of zeros.
static uint64_t play_again(exercise *trial, bool restarting, audited_gap *doubted) {
    world *sim = fresh_world(trial->file);
    world_observe_game(sim, (game_observer){doubted, doubted ? fill_gap : NULL});
    uint64_t differing = play(trial, &sim, restarting);
    world_destroy(sim);
    return differing;
}

static void note_finding(void *context, const char *finding) {
    ARRAY_PUSH(((exercise *)context)->findings, memory_copy_text(finding));
}

static module_variable_array copy_variables(const exercise *trial) {
    module_variable_array variables = {0};
    module_file module;
    if (module_file_open(&module, trial->file->settings.game.table)) {
        module_variables_list(&module, &variables);
        module_file_close(&module);
    }
    return variables;
}

// The size of the largest that has changed since the copy, or 0. Frees them.
static size_t largest_changed(module_variable_array *variables) {
    size_t largest = 0;
    for (size_t i = 0; i < variables->count; i++) {
        module_variable *variable = &variables->items[i];
        size_t offset = 0;
        largest =
            module_variable_changed(variable, &offset) && variable->size > largest ? variable->size : largest;
        module_variable_free(variable);
    }
    ARRAY_FREE(*variables);
    return largest;
}

static bool play_audited(exercise *trial, failure *why) {
    world *sim = fresh_world(trial->file);
    module_variable_array variables = copy_variables(trial);
    game_audit *audit = game_audit_start(sim, note_finding, trial);
    (void)play(trial, &sim, false);
    size_t gap_count = 0;
    const audited_gap *gaps = game_audit_gaps(audit, &gap_count);
    ARRAY_APPEND(trial->gaps, gaps, gap_count);
    game_audit_stop(audit);
    // A buffer, or a table that is filled at its first use, may do no harm. Lone numbers are state.
    size_t largest = largest_changed(&variables);
    trial->failed = largest > 0 && largest <= NUMBER_MAX_BYTES;
    bool spelt = check_rewound_kinds(trial->file, sim, why);
    world_destroy(sim);
    return spelt;
}

// A harmless variable is the same after two plays as after one, and makes no difference to either.
static void judge_variables(exercise *trial) {
    module_variable_array variables = copy_variables(trial);
    uint64_t differing = play_again(trial, false, NULL);
    trial->failed |= largest_changed(&variables) > 0 && trial->findings.count > 0;
    if (!differing && trial->findings.count) {
        differing = play_again(trial, true, NULL);
    }
    if (differing && !trial->findings.count) {
        char text[300];
        (void)snprintf(text, sizeof text,
                       "the game was played again with the same commands, and differed on tick %" PRIu64
                       ". It reads a clock, a file or rand(), or keeps state in allocated or thread-local "
                       "memory; keep state in fields",
                       differing);
        note_finding(trial, text);
    }
    trial->failed |= differing > 0;
}

static void print_finding(const char *start, const char *text) {
    char escaped[LOG_ESCAPED_BYTES];
    log_escape(text, escaped);
    (void)fprintf(stderr, "farfield check: %s%s\n", start, escaped);
}

static void judge_gaps(exercise *trial) {
    bool repeatable = !trial->failed;
    for (size_t i = 0; i < trial->gaps.count; i++) {
        audited_gap *watched = &trial->gaps.items[i];
        char text[500];
        if (!watched->gap.in_doubt && !watched->written) {
            (void)snprintf(text, sizeof text, "%s is not among the game's fields, so it cannot hold state",
                           watched->gap.label);
            print_finding("warning: ", text);
        } else if (!watched->gap.in_doubt) {
            trial->failed = true;
        } else if (watched->written && repeatable && play_again(trial, false, watched)) {
            audit_describe_write(watched, text, sizeof text);
            note_finding(trial, text);
            trial->failed = true;
        }
    }
}

static uint64_t ticks_to_play(const world *sim) {
    uint64_t ticks = (uint64_t)PLAY_SECONDS * world_get_settings(sim)->tick_rate;
    uint64_t affordable = TICKS_LEAST + ENTITY_TICKS_MAX / (world_entity_count(sim) + 1);
    return ticks < affordable ? ticks : affordable;
}

static void play_in_child(world *sim, const command *commands, size_t count) {
    (void)commands, (void)count;
    (void)play(&(exercise){.ticks = ticks_to_play(sim)}, &sim, false);
}

bool exercise_game(const world_file *file, failure *why) {
    if (!game_def_is_set(&file->settings.game)) {
        return true;
    }
    crash_report_watch_offline();
    world *sim = fresh_world(file);
    exercise trial = {file, ticks_to_play(sim)};
    failure cause;
    bool survives = trial_survives(sim, play_in_child, NULL, 0, PATIENCE_SECONDS, &cause);
    world_destroy(sim);
    if (!survives) {
        return refuse(why, FAILURE_INVALID, "game.module",
                      "the game module %s when it is played with made-up players, inputs and messages",
                      cause.message);
    }
    bool passed = play_audited(&trial, why);
    judge_variables(&trial);
    judge_gaps(&trial);
    for (size_t i = 0; i < trial.findings.count; i++) {
        if (passed && trial.failed) {
            passed = refuse(why, FAILURE_INVALID, "game.module", "%s", trial.findings.items[i]);
        } else {
            print_finding(trial.failed ? "" : "warning: ", trial.findings.items[i]);
        }
        memory_free(trial.findings.items[i]);
    }
    ARRAY_FREE(trial.findings);
    ARRAY_FREE(trial.gaps);
    ARRAY_FREE(trial.hashes);
    return passed;
}
