// One seed's run: what the simulator's files share. A run has a process to itself, and frees nothing.
// Draw one random number a statement, so that a seed means the same to every compiler.
#pragma once

#include "farfield/client.h"
#include "server/config/world_file.h"
#include "server/host/host_drive.h"
#include "server/journal/journal_drive.h"
#include "tests/simulator/fiber.h"
#include "tests/simulator/game.h"
#include "tests/simulator/tally.h"
#include "tests/support/fake_disk.h"
#include "tests/support/fake_network.h"

#define NEVER UINT64_MAX

enum {
    PLAYERS_MAX = 4,
    SPAWNS_MAX = 3, // in one change
    LANE_COUNT = LANE_KEYFRAME + 1,
};

typedef enum {
    ACTION_CREATE,
    ACTION_APPEND,
    ACTION_TRUNCATE,
    ACTION_SYNC,
    ACTION_RENAME,
    ACTION_REMOVE,
    ACTION_SYNC_NAMES,
    ACTION_COUNT,
} disk_action;

// What the seed chose for the whole run.
typedef struct {
    world_file file;
    bool has_game;
    bool has_tiny_buffer; // which even a healthy disk may let overflow
    uint32_t player_count;
    uint64_t frame_ns;       // between the clients' updates
    uint64_t sync_ns;        // the longest that a healthy disk takes
    uint64_t capacity_bytes; // of the disk
    // A second, during a storm.
    float request_rate, crash_rate, disk_fault_rate, allocation_fault_rate, link_fault_rate, churn_rate;
    float hiccup_rate;
    // Chances.
    float read_error, action_error[ACTION_COUNT], crash_after[ACTION_COUNT];
    float preemption, start_fault;
    float crash_on_answer; // to a change, when a promise is newest
    float race_join;       // a spawn is asked for as a client is about to join, and take its id
    float race_checkpoint; // a change is asked for with a save, and the tick stalls while both are under way
} run_plan;

typedef struct {
    fiber *thread;
    uint64_t due_ns;
    bool listening, rung; // it waits to be woken; it was, while busy
} server_lane;

typedef struct {
    net_address from;
    uint64_t arrived_ns;
    datagram content;
} arrival;

typedef enum {
    SERVER_DOWN,
    SERVER_STARTING,
    SERVER_SERVING,
    SERVER_STOPPING,
} server_phase;

// One life of the server. A crash forgets all of it.
typedef struct {
    server_phase phase;
    server_lane lanes[LANE_COUNT], *running;
    uint64_t began_ns, connected_ns; // the second is when a client last did
    uint64_t ends_ns;                // when it is killed, or NEVER
    bool recording;                  // as the journal last said
    bool asked_to_stop, exited;
    bool locked; // the journal's lock is held
    bool out_of_memory, allocation_denied;
    uint64_t out_of_memory_ns;
    // Count down to a fault; 0 is none.
    uint64_t allocations_left, disk_operations_left;
    uint64_t stall_ns;
    bool races_checkpoint; // until the next answer to a change
    uint64_t tokens_spent, tokens_stored;

    world *sim;
    journal_writer *journal;
    host *server;
    ARRAY(arrival) inbox;
} server_life;

typedef struct {
    fake_disk *fake;
    disk store; // what the server is given
    disk_condition condition;
    uint64_t heals_ns, stalled_until_ns;
    uint64_t troubled_ns; // when an operation last failed or was slow; 0 for never
    uint64_t proven_ns;   // when the server last showed, in a calm, that it was recording
    uint64_t failures;
    bool dropped_trace;
} simulated_disk;

typedef struct simulation simulation;

typedef struct {
    simulation *run;
    fake_port port;
    far_client *client;
    uint64_t client_id;
    float damage;
    uint64_t link_heals_ns;
    uint64_t newest_datagram;
    far_id last_avatar;
    bool avatar_seen;
    // Of the present session.
    uint32_t messages_sent, messages_back;
    int64_t entities_announced, chunks_announced;
    uint64_t snapshot_tick;
    u64_array destroyed;
} simulated_player;

typedef enum {
    CHANGE_UNSETTLED, // a crash may leave it whole or leave it out
    CHANGE_MUST_STAY,
    CHANGE_MUST_BE_ABSENT,
} change_promise;

typedef struct {
    simulation *run;
    change_promise promise;
    uint32_t life;
    bool recovered; // the last recovery had it
    bool for_game;
    uint32_t spawn_count;
    far_id spawned[SPAWNS_MAX]; // once acknowledged
    far_id removed;
} asked_change;

typedef struct {
    uint32_t turns, waiting;
    bool wants_pause, wants_resume, wants_change, wants_shutdown;
    bool acknowledged; // set by each change that is
    asked_change changes[CHANGES_MAX];
    uint32_t change_count;
    ARRAY(metre_box) fills;
} simulated_operator;

typedef struct {
    uint64_t tick, hash, at_ns;
    uint32_t life;
    bool moving;
} past_state;

// What has happened, and what the server has promised about it.
typedef struct {
    ARRAY(past_state) states;
    lookup known; // their ticks and hashes
    uint64_t promised_tick;
    const char *promise; // what made it
    uint64_t idle_tick;  // the same, until the next power cut
    uint64_t last_report;
    bool has_served; // and recorded
} run_history;

struct simulation {
    rng random;
    bool verbose;
    tally *counts;
    uint64_t digest; // of every datagram, write and state
    run_plan plan;
    bool storming;
    uint64_t calm_tick; // at which the last calm found the server

    fake_network network; // its clock is everyone's
    fake_port server_port;
    int64_t clock_skew_ms;
    uint64_t next_frame_ns, restart_ns;
    bool stays_down;
    uint32_t lives;
    uint32_t shields; // above 0 while the simulator's own code runs on a server's thread

    server_life life;
    ARRAY(spent_token) spent_tokens;
    simulated_disk storage;
    simulated_player players[PLAYERS_MAX];
    simulated_operator admin;
    run_history history;
};

static const uint8_t SERVER_KEY[NETCODE_KEY_BYTES] = {7};

// simulation.c. Returns the run's digest; a failed check ends the process.
uint64_t simulate(uint64_t seed, bool verbose, tally *counts);

// basics.c
void narrate(const simulation *run, const char *format, ...) __attribute__((format(printf, 2, 3)));
_Noreturn void fail_run(const simulation *run, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define REQUIRE(run, condition, ...) ((condition) ? (void)0 : fail_run(run, __VA_ARGS__))
void note(simulation *run, tally_kind kind);
void digest_bytes(simulation *run, const void *data, size_t size);
journal_time time_now(const simulation *run);
uint32_t below(simulation *run, uint32_t bound);
bool chance(simulation *run, float probability);
// Whether something that happens `rate` times a second does so in this frame.
bool happens(simulation *run, float rate);
// From 1 to `most`, with each order of magnitude as likely as any other.
uint64_t any_scale(simulation *run, uint64_t most);
#define ONE_OF(run, type, ...)                                                                               \
    ((const type[]){__VA_ARGS__}[below(run, (uint32_t)COUNT_OF(((const type[]){__VA_ARGS__})))])

// plan.c
void plan_run(simulation *run);

// server.c
void server_prepare(simulation *run);
void server_start(simulation *run);
// Ends the present life, whether it crashed or exited.
void server_bury(simulation *run);
uint64_t server_due_ns(const simulation *run);
void server_run_due_lane(simulation *run);
void server_wake(simulation *run, journal_lane lane);
// These two are for the server's threads.
void lane_sleep(simulation *run, uint64_t span_ns);
_Noreturn void lane_crash(simulation *run);

// storage.c
void storage_prepare(simulation *run);
void storage_misbehave(simulation *run);
void storage_heal(simulation *run);
void storage_crash(simulation *run, crash_kind kind);

// players.c
void players_prepare(simulation *run);
void players_frame(simulation *run);
void players_heal_links(simulation *run);
void send_datagram(simulation *run, fake_port *from, const net_address *to, const uint8_t *data, size_t size);
void deliver_due_datagrams(simulation *run);

// operator.c. On the tick's thread.
void operator_act(simulation *run);

// check_membership.c
void check_membership(simulation *run, const world *sim, bool after_tick);
bool window_holds(const window_def *extent, const int64_t centre[3], const int64_t chunk[3]);

// check_convergence.c. False, with the first difference, until the client holds what the paused world does.
bool client_matches_world(simulated_player *player, world *sim, tally *compared, failure *difference);

// check_durability.c
void history_note_state(simulation *run, const world *sim);
bool history_knows(const simulation *run, uint64_t tick, uint64_t hash);
void promise_tick(simulation *run, uint64_t tick, const char *promise);
void promise_recent_play(simulation *run, crash_kind kind);
void promise_change(simulation *run, asked_change *change, const host_outcome *outcome);
// The voxel, far from all play, that a change fills to show that it was applied.
voxel_fill change_marker(const simulation *run, uint32_t number);
void change_spawn_name(uint32_t number, uint32_t index, char name[ENTITY_NAME_BYTES]);
// Recovers from `store` and checks every promise. `*sim` is NULL when there is no trace.
bool recover_and_check(simulation *run, const disk *store, world **sim, recovery_report *report,
                       failure *why);
trace_assets game_assets(void);

// check_replay.c. The first needs the server to be down, and the second a clean stop on a healthy disk.
void check_replay(simulation *run);
void check_retention(simulation *run);
