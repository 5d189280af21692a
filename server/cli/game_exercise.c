// The first play is audited. Later ones repeat it in the same process, which shows what an audit cannot see,
// such as allocated memory, and tells a member that hides in what could be padding from padding itself.
#include "server/cli/game_exercise.h"

#include "common/base/random.h"
#include "server/cli/rewound_kinds.h"
#include "server/io/crash_report.h"
#include "server/io/game_audit.h"
#include "server/io/log.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    PLAYERS = 3,
    PLAY_SECONDS = 20,
    TICKS_LEAST = 8,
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
static void gather_commands(const world *sim, uint64_t ticks, command_array *commands) {
    uint64_t tick = world_tick(sim);
    uint32_t tick_rate = world_get_settings(sim)->tick_rate;
    commands->count = 0;
    for (uint64_t id = 1; id <= PLAYERS; id++) {
        if (tick == id) {
            ARRAY_PUSH(*commands, (command){.type = COMMAND_JOIN, .client_id = id});
        } else if (world_find_session(sim, id) && tick + 1 == ticks) {
            ARRAY_PUSH(*commands, (command){.type = COMMAND_LEAVE, .client_id = id});
        } else if (world_find_session(sim, id)) {
            const player_input input = any_input(id, 2 * tick / tick_rate);
            ARRAY_PUSH(*commands, (command){.type = COMMAND_INPUT, .client_id = id, .input = input});
            if (tick % tick_rate == (PLAYERS + id) % tick_rate) {
                commands_add_message(commands, id, input.game, (size_t)1 << tick / tick_rate % 6);
            }
        }
    }
    if (tick == ticks / 2) {
        commands_add_game_command(commands, "{}");
    }
}

// Fills `hashes` when it is empty. Otherwise returns the first tick that differs from them, or 0.
static uint64_t play(world *sim, uint64_t ticks, u64_array *hashes) {
    command_array commands = {0};
    uint64_t differing = 0;
    for (uint64_t tick = 0; tick < ticks && !differing; tick++) {
        gather_commands(sim, ticks, &commands);
        world_step(sim, commands.items, commands.count);
        if (tick == hashes->count) {
            ARRAY_PUSH(*hashes, world_hash(sim));
        }
        differing = hashes->items[tick] == world_hash(sim) ? 0 : tick + 1;
    }
    ARRAY_FREE(commands);
    return differing;
}

static void print_finding(const char *start, const char *text) {
    char escaped[LOG_ESCAPED_BYTES];
    log_escape(text, LOG_FORM_TEXT, escaped);
    (void)fprintf(stderr, "farfield check: %s%s\n", start, escaped);
}

// The caller prints the first.
static void note_finding(void *context, const char *finding) {
    failure *why = context;
    if (why->code) {
        print_finding("", finding);
    } else {
        (void)refuse(why, FAILURE_INVALID, "game.module", "%s", finding);
    }
}

static void fill_gap(void *context, uint32_t record, uint8_t *memory, bool first_in_step) {
    const audited_gap *doubted = context;
    if (first_in_step && record == doubted->gap.record) {
        memcpy(memory + doubted->gap.offset, doubted->value, doubted->gap.bytes);
    }
}

// With `doubted`, the game finds in that gap what it once wrote there, instead of zeros.
static uint64_t play_again(const world_file *file, u64_array *hashes, audited_gap *doubted) {
    world *sim = fresh_world(file);
    world_observe_game(sim, (game_observer){doubted, doubted ? fill_gap : NULL});
    uint64_t differing = play(sim, hashes->count, hashes);
    world_destroy(sim);
    return differing;
}

typedef ARRAY(audited_gap) audited_gap_array;

static void judge_gaps(const world_file *file, u64_array *hashes, audited_gap_array *gaps, failure *why) {
    for (size_t i = 0; i < gaps->count; i++) {
        audited_gap *watched = &gaps->items[i];
        char text[500];
        if (watched->gap.in_doubt && watched->written && play_again(file, hashes, watched)) {
            audit_describe_write(watched, text, sizeof text);
            note_finding(why, text);
        } else if (!watched->gap.in_doubt && !watched->written) {
            (void)snprintf(text, sizeof text, "%s is not among the game's fields, so it cannot hold state",
                           watched->gap.label);
            print_finding("warning: ", text);
        }
    }
}

bool exercise_game(const world_file *file, failure *why) {
    *why = (failure){0};
    if (!game_def_is_set(&file->settings.game)) {
        return true;
    }
    uint64_t ticks = (uint64_t)PLAY_SECONDS * file->settings.tick_rate;
    uint64_t affordable = TICKS_LEAST + ENTITY_TICKS_MAX / (file->entity_count + 1);
    crash_report_watch_offline();
    world *sim = fresh_world(file);
    game_audit *audit = game_audit_start(sim, note_finding, why);
    u64_array hashes = {0};
    (void)play(sim, ticks < affordable ? ticks : affordable, &hashes);
    audited_gap_array gaps = {0};
    size_t gap_count = 0;
    const audited_gap *audited = game_audit_gaps(audit, &gap_count);
    ARRAY_APPEND(gaps, audited, gap_count);
    game_audit_stop(audit);
    bool clean = !why->code && check_rewound_kinds(file, sim, why);
    world_destroy(sim);

    uint64_t differing = clean ? play_again(file, &hashes, NULL) : 0;
    if (differing) {
        (void)refuse(why, FAILURE_INVALID, "game.module",
                     "the game was played twice with the same commands, and differed on tick %" PRIu64
                     ". It reads a clock, a file or rand(), or keeps state in allocated or thread-local "
                     "memory; keep state in fields",
                     differing);
    } else if (clean) {
        judge_gaps(file, &hashes, &gaps, why);
    }
    ARRAY_FREE(gaps);
    ARRAY_FREE(hashes);
    return !why->code;
}
