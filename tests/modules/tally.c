// A game that counts, and misbehaves when its settings say so. It is built three times: as it is, as
// PATCHED, and for a NEWER interface.
#include "farfield/game.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifndef PATCHED
#define PATCHED 0
#endif
#ifndef NEWER
#define NEWER 0
#endif

typedef struct {
    uint32_t ticks;
    int64_t total;
#if PATCHED
    char from[16];
#endif
} tally;

typedef struct {
    uint32_t count;
} counter;

static const far_field_def tally_fields[] = {
    FAR_FIELD(tally, ticks, FAR_UINT32, FAR_TO_EVERYONE),
    FAR_FIELD(tally, total, FAR_INT64, FAR_TO_NO_ONE),
#if PATCHED
    FAR_FIELD(tally, from, FAR_TEXT, FAR_TO_NO_ONE),
#endif
};
static const far_field_def counter_fields[] = {FAR_FIELD(counter, count, FAR_UINT32, FAR_TO_EVERYONE)};
static const far_record_def records[] = {
    FAR_RECORD(FAR_SCOPE_WORLD, NULL, tally, tally_fields),
    FAR_RECORD(FAR_SCOPE_ENTITY, "dial", counter, counter_fields),
    FAR_RECORD(FAR_SCOPE_PLAYER, NULL, counter, counter_fields),
    FAR_RECORD(FAR_SCOPE_CHUNK, NULL, counter, counter_fields),
};

static double number(const far_world *world, const char *json, const char *key) {
    double value = 0;
    (void)world->json_number(world, json, key, &value);
    return value;
}

static bool is_now(const far_world *world, const char *key) {
    return number(world, world->settings, key) == (double)world->tick + 1;
}

static void on_start(const far_world *world) {
    world->log(world, FAR_LOG_INFO, "begun\n%s", "%s\033[2J");
}

// How `move` fails on any thread but the tick's, which waits for that.
static atomic_bool worker_hangs, worker_overflows, worker_came;
static _Thread_local bool is_tick_thread;

static int overflow(const volatile char *outer) {
    volatile char frame[1024] = {*outer};
    return frame[0] ? overflow(frame) + frame[0] : 0;
}

static bool on_move(far_move *move) {
    (void)move;
    while (is_tick_thread && (worker_hangs || worker_overflows) && !worker_came) {
        (void)usleep(1000);
    }
    if (!is_tick_thread) {
        worker_came = true;
        while (worker_hangs) {
            (void)pause();
        }
        return overflow(worker_overflows ? "deeper" : "");
    }
    return false;
}

static void on_input(const far_world *world, uint64_t client, const far_input *input) {
    (void)input;
    if (number(world, world->settings, "poisoner") == (double)client) {
        (void)raise(SIGSEGV);
    }
}

static void on_tick(const far_world *world) {
    is_tick_thread = true;
    worker_hangs = number(world, world->settings, "worker_hangs") > 0;
    worker_overflows = number(world, world->settings, "worker_overflows") > 0;
    static uint32_t hidden;
    ((tally *)world->world_fields(world, sizeof(tally)))->ticks++;
    counter *dial = world->entity_fields(world, 1, sizeof *dial);
    if (!dial) {
        return;
    }
    // Past 2^24, where a float would not show a difference of one.
    dial->count = (1 << 25) + (uint32_t)world->tick * (1 + PATCHED);
    if (number(world, world->settings, "static") > 0) {
        dial->count += hidden++;
    }
    if (is_now(world, "clock_at")) {
        dial->count = (uint32_t)time(NULL);
    }
    if (!PATCHED && is_now(world, "crash_at")) {
        (void)raise(SIGSEGV);
    }
    if (is_now(world, "exit_at")) {
        exit(0);
    }
    while (is_now(world, "hang_at")) {
        (void)pause();
    }
}

static void on_join(const far_world *world, uint64_t client, const far_session *session, bool resumed) {
    (void)session;
    if (!resumed && number(world, world->settings, "banned") == (double)client) {
        (void)world->kick(world, client, "not you");
    }
}

static void on_leave(const far_world *world, uint64_t client) {
    if (!PATCHED && number(world, world->settings, "crash_with") == (double)client) {
        (void)raise(SIGSEGV);
    }
}

static bool on_command(const far_world *world, const char *json) {
    if (number(world, json, "crash") > 0) {
        (void)raise(SIGSEGV);
    }
    int64_t amount = (int64_t)number(world, json, "add");
    if (amount <= 0) {
        (void)world->answer(world, "\"add something\"");
        return false;
    }
    ((tally *)world->world_fields(world, sizeof(tally)))->total += amount;
    ((counter *)world->player_fields(world, (uint64_t)amount, sizeof(counter)))->count++;
    ((counter *)world->chunk_fields(world, (const int64_t[]){amount, 0, -1}, sizeof(counter)))->count++;
    (void)world->report(world, "added", json);
    (void)world->answer(world, "{\n\"added\": true}");
    return true;
}

#if PATCHED
static void on_migrate(const far_world *world, const char *previous_build) {
    if (number(world, world->settings, "crash_migrating") > 0) {
        (void)raise(SIGSEGV);
    }
    tally *all = world->world_fields(world, sizeof *all);
    memcpy(all->from, previous_build, strnlen(previous_build, sizeof all->from - 1));
}
#endif

const far_game *far_game_entry(void) {
    static const far_rules rules = {.size = sizeof rules, .move = on_move};
    static const far_game game = {
        .size = sizeof game,
        .version = FAR_GAME_VERSION + NEWER,
        .id = "tally",
        .build = PATCHED ? "second" : "first",
        .records = records,
        .record_count = sizeof records / sizeof records[0],
        .start = on_start,
        .join = on_join,
        .leave = on_leave,
        .input = on_input,
        .rules = &rules,
        .tick = on_tick,
        .command = on_command,
#if PATCHED
        .migrate = on_migrate,
#endif
    };
    return &game;
}
