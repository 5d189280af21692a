// What the commands that read traces share: finding them, naming a tick, and playing with progress.
#pragma once

#include "server/cli/cli.h"
#include "server/modules/game_module.h"
#include "server/trace/replay.h"

#define TRACE_ARGUMENT                                                                                       \
    { "TRACE", OPTION_TEXT, .help = "a trace, a save or a data directory", .required = true }
#define TRUST_OPTION                                                                                         \
    {                                                                                                        \
        TRUST_OPTION_NAME, OPTION_FLAG,                                                                      \
            .help = "load game modules that you have never run, which are native code"                       \
    }
#define THREADS_OPTION                                                                                       \
    {                                                                                                        \
        "--threads", OPTION_UNSIGNED, "N", "threads to simulate on; by default one a processor, up to 8",    \
            .min = 1, .max = WORKERS_MAX                                                                     \
    }
#define SIMD_OPTION                                                                                          \
    {                                                                                                        \
        "--simd", OPTION_CHOICE, NULL, "the kernels to use, which never change a result",                    \
            .fallback = "auto", .choices = simd_names                                                        \
    }

extern const char *const simd_names[];

// It points into itself, so it must not be moved.
typedef struct {
    const char *path;
    const char *module; // to use in place of the one that the traces name; NULL unless set after opening
    bool trust;
    failure distrust; // why a module was not loaded, for a caller whose player may not pass that on
    real_disk files;
    trace_source source;
} trace_input;

// `call` must take TRUST_OPTION.
bool trace_input_open(trace_input *input, const cli_call *call, const char *path, failure *why);
// Reads an option that is a tick or a time; `tick` is left alone when it was not given.
bool trace_input_tick(const trace_input *input, const cli_call *call, const char *option, uint64_t *tick,
                      failure *why);
// Reads --from and --to, which default to 0 and UINT64_MAX.
bool trace_input_range(const trace_input *input, const cli_call *call, uint64_t *from, uint64_t *to,
                       failure *why);
// Attaches terrain files and the game module from beside the traces.
trace_assets trace_input_assets(trace_input *input);
// With those assets, and timing the steps.
trace_replay *trace_input_play(trace_input *input, replay_options options, failure *why);
// Plays to exactly `tick`, or to the end for UINT64_MAX, with every hash checked.
trace_replay *trace_input_play_to(trace_input *input, uint64_t tick, workers *pool, failure *why);
bool check_tick_is_held(uint64_t tick, uint64_t first, uint64_t last, failure *why);
// For a player that has stopped as near to `tick` as it can.
bool check_not_in_gap(trace_replay *replay, uint64_t tick, failure *why);
// Refuses a tick that the player has not come to rest on. UINT64_MAX is any.
bool check_reached(trace_replay *replay, uint64_t tick, failure *why);
// replay_until, which says how far it has come.
replay_status replay_with_progress(trace_replay *replay, uint64_t to, trace_entry *last, failure *why);

// What THREADS_OPTION and SIMD_OPTION ask for.
workers *workers_for(const cli_call *call);
simd_choice simd_for(const cli_call *call);

// A line on standard error every second or so. Zero it, and call it after each tick.
typedef struct {
    uint64_t began_ns, shown_ns, first_tick;
} progress_line;

void progress_show(progress_line *line, const world *sim);
