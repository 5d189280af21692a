// Gives the host real time, real datagrams and admin calls, and logs what it reports.
#include "server/serve/tick_thread.h"

#include "common/base/ensure.h"
#include "common/math/float_mode.h"
#include "server/os/clock.h"
#include "server/os/log.h"
#include "server/serve/crash_report.h"
#include "server/serve/udp_thread.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>

enum {
    // Waking for each datagram would cost more than handling it. They wait for the next tick, unless it
    // is far off or so many have come that it would start late.
    DATAGRAM_WAIT_MAX_NS = 20000000,
    DATAGRAM_WAKE_COUNT = 128,
    // Admin calls stop this long before a deadline, since a slice cannot be cut short. They still get one
    // turn before each, even when ticks are behind.
    ADMIN_MARGIN_NS = 2000000,
    ADMIN_TURN_NS = 500000,
    TIMER_SLACK_NS = 1000,
    LOGGED_LOSS_NS = 50000000,
};

typedef struct {
    admin_call *call;
    void *owner;
} job;

typedef ARRAY(job) job_array;

struct tick_thread {
    tick_thread_options options;
    pthread_t thread;
    atomic_uint_fast64_t busy_since_ns, attended_tick;
    atomic_uint players;

    pthread_mutex_t lock;
    pthread_cond_t roused;
    bool woken, has_datagrams, wants_datagrams, stop_asked, ended;
    job_array submitted, finished;

    // The thread's own.
    host *server;
    udp_thread *port;
    datagram_batch arrivals;
    job_array active;
    uint64_t served_deadline_ns; // calls have had a turn before this one
    bool stopping, journal_troubled;
};

tick_thread *tick_thread_create(void) {
    tick_thread *ticker = memory_zeroed(1, sizeof *ticker);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&ticker->roused, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&ticker->lock, NULL);
    return ticker;
}

void tick_thread_destroy(tick_thread *ticker) {
    udp_thread_destroy(ticker->port);
    pthread_cond_destroy(&ticker->roused);
    pthread_mutex_destroy(&ticker->lock);
    ARRAY_FREE(ticker->submitted);
    ARRAY_FREE(ticker->finished);
    ARRAY_FREE(ticker->active);
    datagram_batch_free(&ticker->arrivals);
    memory_free(ticker);
}

static void wake_and_unlock(tick_thread *ticker) {
    ticker->woken = true;
    pthread_cond_signal(&ticker->roused);
    pthread_mutex_unlock(&ticker->lock);
}

void tick_thread_wake(void *context) {
    tick_thread *ticker = context;
    pthread_mutex_lock(&ticker->lock);
    wake_and_unlock(ticker);
}

static void on_datagrams(void *context, size_t waiting) {
    tick_thread *ticker = context;
    pthread_mutex_lock(&ticker->lock);
    ticker->has_datagrams = true;
    if (ticker->wants_datagrams || waiting >= DATAGRAM_WAKE_COUNT) {
        wake_and_unlock(ticker);
    } else {
        pthread_mutex_unlock(&ticker->lock);
    }
}

static journal_time read_clocks(void *context) {
    (void)context;
    return journal_time_now();
}

static void send_datagram(void *context, const net_address *to, const uint8_t *data, size_t size) {
    udp_thread_send(((tick_thread *)context)->port, to, data, size);
}

static void flush_datagrams(void *context) {
    udp_thread_flush(((tick_thread *)context)->port);
}

static void keep_spent_token(void *context, const spent_token *token) {
    spent_tokens_add(((tick_thread *)context)->options.spent, token);
}

static uint64_t count_stored_tokens(void *context) {
    return spent_tokens_stored(((tick_thread *)context)->options.spent);
}

static bool can_store_tokens(void *context) {
    return spent_tokens_are_writable(((tick_thread *)context)->options.spent, NULL);
}

static void release_spent_token(void *context, uint64_t client_id) {
    spent_tokens_end_session(((tick_thread *)context)->options.spent, client_id);
}

static bool recall_spent_token(void *server, const spent_token *token) {
    return host_add_spent_token(server, token);
}

static size_t count_drops(void *context, drop_tally *drops, size_t room) {
    udp_drops port = udp_thread_drops(((tick_thread *)context)->port);
    const drop_tally counters[] = {{"socket_full", port.socket_full},
                                   {"receive_queue_full", port.receive_queue_full},
                                   {"send_queue_full", port.send_queue_full},
                                   {"send_failed", port.send_failed}};
    ENSURE(room >= COUNT_OF(counters));
    memcpy(drops, counters, sizeof counters);
    return COUNT_OF(counters);
}

static void log_client(void *context, const gateway_client *client, const char *reason) {
    (void)context;
    char address[ADDRESS_TEXT_BYTES];
    address_format(&client->address, address);
    if (reason) {
        log_info("client %" PRIu64 " at %s disconnected: %s", client->client_id, address, reason);
    } else {
        log_info("client %" PRIu64 " connected from %s", client->client_id, address);
    }
}

static void log_lost_time(void *context, uint64_t lost_ns) {
    (void)context;
    // Smaller losses, which no player would notice, are only counted.
    if (lost_ns >= LOGGED_LOSS_NS) {
        log_warning("fell behind, and gave up %.3f s rather than catch up", (double)lost_ns * 1e-9);
    }
}

// Each level has a format of its own, and so an allowance of its own: chatter cannot crowd out an error.
static void log_game(void *context, const game_output *line) {
    (void)context;
    switch (line->level) {
    case FAR_LOG_DEBUG:
        log_debug("game detail: %s", line->data);
        break;
    case FAR_LOG_INFO:
        log_info("game: %s", line->data);
        break;
    case FAR_LOG_WARNING:
        log_warning("game warning: %s", line->data);
        break;
    default:
        log_error("game error: %s", line->data);
    }
}

static void publish_report(void *context, uint64_t tick, const game_output *report) {
    const tick_thread_options *options = &((tick_thread *)context)->options;
    event_feed_add(options->events, tick, report);
    options->progress(options->context);
}

static void watch_journal(tick_thread *ticker) {
    journal_health health = journal_get_health(ticker->options.hosting.journal, clock_now_ns());
    crash_report_note(world_tick(host_world(ticker->server)), health.trace);
    bool troubled = health.error[0] != '\0';
    if (troubled && !ticker->journal_troubled) {
        log_error("%s: %s", health.recording ? "a checkpoint failed" : "play goes on unrecorded",
                  health.error);
    } else if (!troubled && ticker->journal_troubled) {
        log_info("the journal is healthy again");
    }
    ticker->journal_troubled = troubled;
}

static void note_attendance(tick_thread *ticker) {
    size_t players = host_player_count(ticker->server);
    if (players > 0) {
        ticker->attended_tick = world_tick(host_world(ticker->server));
    }
    ticker->players = (unsigned)players;
}

static void deliver_datagrams(tick_thread *ticker) {
    udp_thread_receive(ticker->port, &ticker->arrivals);
    queued_datagram item;
    for (size_t offset = 0; datagram_batch_next(&ticker->arrivals, &offset, &item);) {
        host_receive(ticker->server, &item.peer, item.data, item.size, item.arrived_ns);
    }
}

static void accept_calls(tick_thread *ticker) {
    for (size_t i = 0; i < ticker->submitted.count; i++) {
        ARRAY_PUSH(ticker->active, ticker->submitted.items[i]);
    }
    ticker->submitted.count = 0;
}

static void take_requests(tick_thread *ticker) {
    pthread_mutex_lock(&ticker->lock);
    ticker->woken = ticker->has_datagrams = ticker->wants_datagrams = false;
    accept_calls(ticker);
    bool stop_asked = ticker->stop_asked;
    pthread_mutex_unlock(&ticker->lock);
    if (stop_asked && !ticker->stopping) {
        ticker->stopping = true;
        host_shutdown(ticker->server, NULL, NULL);
    }
}

static void hand_back(tick_thread *ticker, job done) {
    pthread_mutex_lock(&ticker->lock);
    ARRAY_PUSH(ticker->finished, done);
    pthread_mutex_unlock(&ticker->lock);
}

static bool advance_call(tick_thread *ticker, admin_call *call, uint64_t until_ns) {
    do {
        (void)admin_advance(call, ticker->server);
    } while (admin_has_work(call) && clock_now_ns() < until_ns);
    return admin_is_done(call);
}

// False when time ran out while a call still had work to do.
static bool advance_calls(tick_thread *ticker, uint64_t deadline_ns) {
    uint64_t now_ns = clock_now_ns();
    bool is_close = deadline_ns <= now_ns + ADMIN_MARGIN_NS;
    if (is_close && deadline_ns > now_ns && deadline_ns == ticker->served_deadline_ns) {
        return true;
    }
    ticker->served_deadline_ns = deadline_ns;
    uint64_t least_ns = now_ns + ADMIN_TURN_NS;
    uint64_t until_ns = is_close ? least_ns : deadline_ns - ADMIN_MARGIN_NS;
    bool in_time = true;
    bool work_left = false;
    size_t kept = 0;
    for (size_t i = 0; i < ticker->active.count; i++) {
        job next = ticker->active.items[i];
        in_time = in_time && (i == 0 || clock_now_ns() < until_ns);
        if (in_time && advance_call(ticker, next.call, least_ns)) {
            hand_back(ticker, next);
        } else {
            work_left |= admin_has_work(next.call);
            ticker->active.items[kept++] = next;
        }
    }
    if (kept < ticker->active.count && !host_has_stopped(ticker->server)) {
        ticker->options.progress(ticker->options.context);
    }
    ticker->active.count = kept;
    return in_time && !work_left;
}

static void sleep_until(tick_thread *ticker, uint64_t deadline_ns) {
    struct timespec until = {.tv_sec = (time_t)(deadline_ns / NS_PER_SECOND),
                             .tv_nsec = (long)(deadline_ns % NS_PER_SECOND)};
    uint64_t now_ns = clock_now_ns();
    if (deadline_ns <= now_ns) {
        return;
    }
    ticker->busy_since_ns = 0;
    pthread_mutex_lock(&ticker->lock);
    ticker->wants_datagrams = deadline_ns - now_ns > DATAGRAM_WAIT_MAX_NS;
    ticker->woken |= ticker->wants_datagrams && ticker->has_datagrams;
    for (int status = 0; !ticker->woken && status != ETIMEDOUT;) {
        status = deadline_ns == HOST_NO_DEADLINE
                     ? pthread_cond_wait(&ticker->roused, &ticker->lock)
                     : pthread_cond_timedwait(&ticker->roused, &ticker->lock, &until);
    }
    pthread_mutex_unlock(&ticker->lock);
}

static void end(tick_thread *ticker) {
    (void)advance_calls(ticker, HOST_NO_DEADLINE);
    host_destroy(ticker->server);
    pthread_mutex_lock(&ticker->lock);
    accept_calls(ticker);
    for (size_t i = 0; i < ticker->active.count; i++) {
        admin_abandon(ticker->active.items[i].call);
        ARRAY_PUSH(ticker->finished, ticker->active.items[i]);
    }
    ticker->ended = true;
    pthread_mutex_unlock(&ticker->lock);
    ticker->busy_since_ns = 0;
    ticker->options.progress(ticker->options.context);
}

static void *run_ticks(void *context) {
    tick_thread *ticker = context;
    (void)pthread_setname_np(pthread_self(), "tick");
    (void)prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
    float_mode_reset();
    crash_report_reserve_stack();
    while (!host_has_stopped(ticker->server)) {
        ticker->busy_since_ns = clock_now_ns();
        watch_journal(ticker);
        take_requests(ticker);
        deliver_datagrams(ticker);
        host_advance(ticker->server);
        note_attendance(ticker);
        if (!host_has_stopped(ticker->server) && advance_calls(ticker, host_deadline_ns(ticker->server))) {
            sleep_until(ticker, host_deadline_ns(ticker->server));
        }
    }
    end(ticker);
    return NULL;
}

void tick_thread_start(tick_thread *ticker, const tick_thread_options *options) {
    ticker->options = *options;
    host_options hosting = options->hosting;
    hosting.now = read_clocks;
    hosting.flush = flush_datagrams;
    hosting.time_lost = log_lost_time;
    hosting.game_logged = log_game;
    hosting.report_durable = publish_report;
    hosting.count_drops = count_drops;
    hosting.network.send = send_datagram;
    hosting.network.token_spent = keep_spent_token;
    hosting.network.tokens_stored = count_stored_tokens;
    hosting.network.can_store_tokens = can_store_tokens;
    hosting.network.session_ended = release_spent_token;
    hosting.network.client_changed = log_client;
    hosting.network.context = ticker;
    ticker->port = udp_thread_start(options->game, on_datagrams, ticker);
    size_t granted = udp_thread_socket_bytes(ticker->port);
    if (granted < UDP_SOCKET_BYTES && !address_is_loopback(&options->game->address)) {
        log_info("the UDP receive buffer is %zu KiB; for hundreds of clients, raise net.core.rmem_max to %d",
                 granted / 1024, UDP_SOCKET_BYTES);
    }
    ticker->server = host_create(&hosting);
    spent_tokens_start(options->spent, recall_spent_token, ticker->server);
    note_attendance(ticker);
    ENSURE(pthread_create(&ticker->thread, NULL, run_ticks, ticker) == 0);
}

void tick_thread_ask_to_stop(tick_thread *ticker) {
    pthread_mutex_lock(&ticker->lock);
    ticker->stop_asked = true;
    wake_and_unlock(ticker);
}

bool tick_thread_has_ended(tick_thread *ticker) {
    pthread_mutex_lock(&ticker->lock);
    bool ended = ticker->ended;
    pthread_mutex_unlock(&ticker->lock);
    return ended;
}

void tick_thread_join(tick_thread *ticker) {
    pthread_join(ticker->thread, NULL);
    udp_thread_stop(ticker->port);
}

void tick_thread_submit(tick_thread *ticker, admin_call *call, void *owner) {
    pthread_mutex_lock(&ticker->lock);
    if (ticker->ended) {
        admin_abandon(call);
        ARRAY_PUSH(ticker->finished, (job){call, owner});
        ticker->options.progress(ticker->options.context);
    } else {
        ARRAY_PUSH(ticker->submitted, (job){call, owner});
    }
    wake_and_unlock(ticker);
}

void *tick_thread_collect(tick_thread *ticker) {
    pthread_mutex_lock(&ticker->lock);
    void *owner = ticker->finished.count > 0 ? ticker->finished.items[--ticker->finished.count].owner : NULL;
    pthread_mutex_unlock(&ticker->lock);
    return owner;
}

attendance tick_thread_attendance(tick_thread *ticker) {
    uint32_t players = ticker->players;
    return (attendance){.players = players, .last_tick = ticker->attended_tick};
}

uint64_t tick_thread_busy_ns(tick_thread *ticker) {
    uint64_t since_ns = ticker->busy_since_ns;
    return since_ns ? clock_now_ns() - since_ns : 0;
}

void tick_thread_abort(tick_thread *ticker) {
    (void)pthread_kill(ticker->thread, SIGABRT);
}
