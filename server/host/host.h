// A running server without its sockets, files, threads or clock. It joins the world, the gateway and
// the journal. This is what an operator can ask of it; host_drive.h is how it is made and kept going.
// Everything here is called on the one thread that ticks, between ticks, so callers keep their work
// there short: parse before, and format after.
#pragma once

#include "server/host/counters.h"
#include "server/sim/world.h"

enum {
    HOST_CHANGE_MAX_COMMANDS = 100000,
    HOST_STEP_MAX_TICKS = 1000000,
    HOST_WAITING_MAX = 1024, // operations that have not been answered yet
    HOST_TOKEN_BYTES = 2048,
    HOST_TOKEN_MAX_SECONDS = 30 * 24 * 3600,
    HOST_ADDRESS_TEXT_BYTES = 64,
    HOST_DROP_REASONS_MAX = 64,
    HOST_TIMING_TICKS = 256, // timings cover this many of the latest ticks
    HOST_TIME_BUCKETS = 14,
};

typedef struct host host;

// Read it and query it; change it only with host_change.
world *host_world(host *server);

typedef struct {
    const failure *refusal; // NULL when the operation succeeded
    size_t culprit;         // of a refused change: the command at fault, or `command_count` when none is
    // A change's commands, with the ids that spawns were given once it is applied. Valid during the call.
    const command *commands;
    size_t command_count;
} host_outcome;

// Called exactly once, on the ticking thread, perhaps before the operation's function returns. Ticks go on
// while an operation waits for the disk. It may read the host, but must not start another operation.
typedef void host_done(void *context, const host_outcome *outcome);

// Operations take effect in the order in which they were asked for. Past HOST_WAITING_MAX, or once a
// shutdown has begun, they are refused with FAILURE_CONFLICT. `done` may be NULL.

// All or nothing: the commands are copied, checked together, made durable and only then applied, paused
// or not. A failing disk, or no memory for the copies, refuses them with FAILURE_SYSTEM. Joins, leaves and
// inputs are not changes.
// `applied`, which may be NULL, is called before `done`, while the world is just as the change left it:
// copy the answer then, and send it after `done`. A change that is refused may never get that far.
void host_change(host *server, const command *commands, size_t count, host_done *applied, host_done *done,
                 void *context);
// Clients stay connected while paused. Pausing or resuming twice is harmless.
void host_pause(host *server, host_done *done, void *context);
void host_resume(host *server, host_done *done, void *context);
// Runs 1 to HOST_STEP_MAX_TICKS ticks as fast as it can. FAILURE_CONFLICT unless paused; a pause, resume
// or shutdown that is asked for meanwhile cuts it short, with FAILURE_CONFLICT too.
void host_step(host *server, uint64_t ticks, host_done *done, void *context);
// Done once a keyframe of the world, as it is now or later, is durable.
void host_save(host *server, host_done *done, void *context);
// Tells the clients, stops ticking and saves. The server ends after `done`.
void host_shutdown(host *server, host_done *done, void *context);

// The client is told `reason`, which may be NULL. FAILURE_NOT_FOUND when it is not connected.
bool host_kick(host *server, uint64_t client_id, const char *reason, failure *why);

// `user_data` is at most SESSION_USER_DATA_BYTES, and is padded with zeros.
bool host_mint_token(host *server, uint64_t client_id, uint32_t expires_seconds, const uint8_t *user_data,
                     size_t user_data_size, uint8_t token[HOST_TOKEN_BYTES], failure *why);

typedef struct {
    uint64_t client_id;
    far_id avatar; // 0 until its join has been applied
    char address[HOST_ADDRESS_TEXT_BYTES];
    double connected_seconds;
    double round_trip_ms;
    double loss; // the share of packets sent to it that were lost, from 0 to 1
    double sent_bytes_per_second, received_bytes_per_second;
} host_client;

typedef ARRAY(host_client) host_client_array;

// Appends the connected clients, in order of client id.
void host_list_clients(const host *server, host_client_array *clients);

// The longest time that each bucket of a histogram counts.
extern const uint64_t host_time_bounds_ns[HOST_TIME_BUCKETS];

// 80% of the period: a tick that takes longer has little time to spare.
static inline uint64_t host_slow_tick_ns(uint32_t tick_rate) {
    return UINT64_C(800000000) / tick_rate;
}

// Every tick since the start.
typedef struct {
    uint64_t sum_ns;
    uint64_t counts[HOST_TIME_BUCKETS + 1]; // the last is of times past every bound
} host_histogram;

// Names in a status are string constants, so a status can be copied to another thread.
typedef struct {
    const char *name;
    double mean_ms, p99_ms, max_ms;
    host_histogram ever;
} host_timing;

typedef struct {
    const char *name;
    uint64_t count;
} drop_tally;

typedef enum {
    TICK_GATHER,    // joins, leaves and inputs become commands
    TICK_RECORD,    // the commands, and afterwards the hash, go to the journal
    TICK_STEP,      // the simulation
    TICK_REPLICATE, // snapshots are built, sealed and handed over
    TICK_CHECKPOINT,
    TICK_PHASE_COUNT,
} tick_phase;

typedef struct {
    bool healthy;
    char problem[sizeof(((failure *)0)->message)]; // why it is not
} host_journal_status;

typedef struct {
    uint64_t tick, hash;
    bool paused, stopping;
    const char *fault; // why it began paused, until a tick has run; or NULL
    const char *kernels;
    uint32_t threads;
    host_counters counters;

    host_timing tick_time;
    host_timing phases[TICK_PHASE_COUNT];
    host_timing step_phases[PHASE_COUNT]; // the parts of TICK_STEP
    host_histogram tick_delay;            // from when a tick was due until it began

    drop_tally drops[HOST_DROP_REASONS_MAX]; // datagrams and inputs, by reason
    size_t drop_count;

    host_journal_status journal;
} host_status;

// Monotonic.
uint64_t host_clock_ns(const host *server);
bool host_is_paused(const host *server);
void host_get_status(const host *server, host_status *status);
