// Trials before the first tick, and a watchdog from then on.
#include "server/serve/game_watch.h"

#include "common/base/sort.h"
#include "server/modules/game_module.h"
#include "server/modules/trial.h"
#include "server/os/log.h"
#include "server/serve/crash_report.h"

#include <inttypes.h>

enum {
    LOOK_MS = 1000,
    BARRED_MINUTES = 10,
    BLAME_TRIAL_SECONDS = 1,   // there may be a dozen of these, and a false alarm blames nobody
    TICK_TRIAL_MAX_SECONDS = 5 // it holds up the start, and a false alarm only pauses
};

static bool has_game(const world *sim) {
    return game_def_is_set(&world_get_settings(sim)->game);
}

static bool change_survives(void *context, world *sim, const command *commands, size_t count, failure *why) {
    return !has_game(sim) ||
           trial_survives(sim, world_apply, commands, count, ((game_watch *)context)->hang_seconds, why);
}

// Tries the tick without what the clients from `first` to `last` sent. A leave is not the client's to choose,
// so it stays.
static bool survives_without(world *sim, const command *commands, size_t count, uint64_t first,
                             uint64_t last) {
    ARRAY(command) kept = {0};
    for (const command *cmd = commands; cmd < commands + count; cmd++) {
        if (!command_has(cmd, FROM_CLIENT) || cmd->client_id < first || cmd->client_id > last) {
            ARRAY_PUSH(kept, *cmd);
        }
    }
    bool survives = trial_survives(sim, world_step, kept.items, kept.count, BLAME_TRIAL_SECONDS, NULL);
    ARRAY_FREE(kept);
    return survives;
}

// Halves the senders until one is left. It is blamed only if the tick fails with it and runs without it.
static void find_culprit(void *context, world *sim, const command *commands, size_t count) {
    game_watch *watch = context;
    u64_array senders = {0};
    u64_array spare = {0};
    for (size_t i = 0; i < count && has_game(sim); i++) {
        if (command_has(&commands[i], FROM_CLIENT)) {
            ARRAY_PUSH(senders, commands[i].client_id);
        }
    }
    sort_u64(senders.items, senders.count, &spare);
    if (senders.count && !trial_survives(sim, world_step, commands, count, BLAME_TRIAL_SECONDS, NULL) &&
        survives_without(sim, commands, count, 0, UINT64_MAX)) {
        size_t low = 0;
        for (size_t high = senders.count; high - low > 1;) {
            size_t middle = (low + high) / 2;
            *(survives_without(sim, commands, count, senders.items[middle], UINT64_MAX) ? &low : &high) =
                middle;
        }
        watch->culprit = senders.items[low];
        if (survives_without(sim, commands, count, watch->culprit, watch->culprit)) {
            watch->barred_ms = BARRED_MINUTES * 60 * 1000;
        }
    }
    ARRAY_FREE(senders);
    ARRAY_FREE(spare);
}

replay_hooks game_watch_hooks(game_watch *watch) {
    return (replay_hooks){.context = watch,
                          .survives = change_survives,
                          .unfinished = find_culprit,
                          .reload = game_module_attach_afresh};
}

// The stored sessions end soon after a start unless their clients return, so a fault in `leave` would
// otherwise bring down every server in turn.
static bool leaving_survives(world *sim, uint32_t patience_seconds, failure *why) {
    ARRAY(command) leaves = {0};
    for (size_t i = 0; i < world_session_count(sim); i++) {
        ARRAY_PUSH(leaves,
                   (command){.type = COMMAND_LEAVE, .client_id = world_session_at(sim, i)->client_id});
    }
    bool survives =
        !leaves.count || trial_survives(sim, world_step, leaves.items, leaves.count, patience_seconds, why);
    ARRAY_FREE(leaves);
    return survives;
}

void game_watch_examine(game_watch *watch, world *sim, const recovery_report *report) {
    if (report->changes_left_out) {
        log_error("the game module %s on an admin change that was never answered; that change and %" PRIu64
                  " after it were left out, and replaying %s reproduces it",
                  report->fault.message, report->changes_left_out - 1, report->trace);
    }
    watch->barred_ms = report->upgraded ? 0 : watch->barred_ms;
    if (watch->barred_ms) {
        log_error("the game module failed on what client %" PRIu64
                  " sent, so that client is turned away for %d minutes; replaying %s reproduces it",
                  watch->culprit, BARRED_MINUTES, report->trace);
    }
    if (!has_game(sim)) {
        return;
    }
    uint32_t patience_seconds =
        watch->hang_seconds < TICK_TRIAL_MAX_SECONDS ? watch->hang_seconds : TICK_TRIAL_MAX_SECONDS;
    // The trial has no clients, so a fault that needs several shows only by coming twice.
    failure cause = {.message = "has failed since the last start"};
    if (!trial_survives(sim, world_step, NULL, 0, patience_seconds, &cause) ||
        (report->failed_at_once && !report->upgraded && !watch->barred_ms)) {
        (void)refuse(&watch->fault, FAILURE_CONFLICT, NULL,
                     "paused, because the game module %s in tick %" PRIu64
                     "; start again with a mended module, or change the world and resume",
                     cause.message, world_tick(sim) + 1);
    } else if (!leaving_survives(sim, patience_seconds, &cause)) {
        (void)refuse(&watch->fault, FAILURE_CONFLICT, NULL,
                     "paused, because the game module %s when the stored players leave; start again with a "
                     "mended module, or change the world and resume",
                     cause.message);
    }
}

// Counts its own looks rather than the time, so that a process that was stopped for a while goes on.
static void look(uv_timer_t *timer) {
    game_watch *watch = timer->data;
    uint64_t busy_ms = tick_thread_busy_ns(watch->ticker) / NS_PER_MS;
    watch->stuck_seconds = busy_ms >= LOOK_MS ? watch->stuck_seconds + 1 : 0;
    if (watch->stuck_seconds >= watch->hang_seconds && watch->stuck_seconds > 1) {
        crash_report_note_hang((uint32_t)(busy_ms / 1000));
        tick_thread_abort(watch->ticker);
        uv_timer_stop(timer);
    }
}

static void log_finding(void *context, const char *finding) {
    (void)context;
    log_error("%s", finding);
}

void game_watch_start(game_watch *watch, world *sim, uv_loop_t *loop, tick_thread *ticker) {
    if (!has_game(sim)) {
        return;
    }
    const game_def *game = &world_get_settings(sim)->game;
    log_info("the game is \"%s\", build \"%s\", from %s (%016" PRIx64 ")", game->id, game->build,
             game->module, game->module_hash);
    if (watch->fault.code) {
        log_error("%s", watch->fault.message);
    }
    crash_report_watch_game(sim);
    watch->audit = game_audit_start(sim, log_finding, NULL);
    watch->first_tick = world_tick(sim);
    watch->ticker = ticker;
    uv_timer_init(loop, &watch->timer);
    watch->timer.data = watch;
    uv_timer_start(&watch->timer, look, LOOK_MS, LOOK_MS);
}

void game_watch_stop(game_watch *watch) {
    crash_report_watch_game(NULL);
    game_audit_stop(watch->audit);
    if (watch->ticker) {
        uv_close((uv_handle_t *)&watch->timer, NULL);
    }
}
