// One thread takes turns between the network, the calls and the tape, since no tick here can be late.
#include "server/serve/replay_service.h"

#include "common/base/ensure.h"
#include "server/admin/replay.h"
#include "server/os/clock.h"
#include "server/os/log.h"
#include "server/serve/http_server.h"
#include "server/serve/recorded_events.h"
#include "server/trace/playback.h"

#include <signal.h>
#include <sodium.h>

enum {
    TURN_NS = 2000000, // of work, before the network is looked at again
    TOKEN_RANDOM_BYTES = 32,
};

typedef struct {
    admin_call *call;
    void *owner;
} pending_call;

typedef struct {
    trace_playback *playback;
    recorded_events events;
    http_server *http;
    ARRAY(pending_call) active, finished;
    uv_loop_t loop;
    uv_idle_t busy;
    uv_timer_t alarm;
    uv_signal_t signals[2];
} replay_service;

static void feed_reports(void *events, const world *sim) {
    size_t count = 0;
    const game_output *outputs = world_game_outputs(sim, &count);
    for (const game_output *output = outputs; count > 0; output++, count--) {
        if (output->type == GAME_OUTPUT_REPORT) {
            recorded_events_add(events, world_event_ids(sim), world_tick(sim), output);
        }
    }
}

static event_reader follow_events(void *events, uint64_t after) {
    return recorded_events_follow(events, after);
}

static size_t read_events(void *events, event_reader *reader, char *to, size_t room) {
    return recorded_events_read(events, reader, to, room);
}

static void advance_calls(replay_service *run) {
    size_t count = run->active.count;
    run->active.count = 0;
    for (size_t i = 0; i < count; i++) {
        pending_call next = run->active.items[i];
        if (admin_advance_on_recording(next.call, run->playback)) {
            ARRAY_PUSH(run->finished, next);
        } else {
            run->active.items[run->active.count++] = next;
        }
    }
}

static void take_turn(uv_idle_t *busy);

static void on_alarm(uv_timer_t *alarm) {
    uv_idle_start(&((replay_service *)alarm->data)->busy, take_turn);
}

// Calls get as long as the tape, or else each slice of a search would wait for a tick of the check.
static void take_turn(uv_idle_t *busy) {
    replay_service *run = busy->data;
    uint64_t tape_began_ns = clock_now_ns();
    uint64_t until_ns = tape_began_ns + TURN_NS;
    bool was_seeking = playback_is_seeking(run->playback);
    while (playback_deadline_ns(run->playback) <= clock_now_ns() && clock_now_ns() < until_ns &&
           playback_is_seeking(run->playback) == was_seeking) {
        playback_advance(run->playback);
    }
    until_ns = clock_now_ns() + (clock_now_ns() - tape_began_ns) + TURN_NS;
    do {
        advance_calls(run);
    } while (run->active.count > 0 && !playback_is_seeking(run->playback) && clock_now_ns() < until_ns);
    http_server_collect(run->http);

    uint64_t deadline_ns = playback_deadline_ns(run->playback);
    uint64_t now_ns = clock_now_ns();
    if (run->active.count == 0 && deadline_ns > now_ns) {
        uv_idle_stop(busy);
        if (deadline_ns != PLAYBACK_NO_DEADLINE) {
            uv_update_time(&run->loop);
            uv_timer_start(&run->alarm, on_alarm, (deadline_ns - now_ns) / 1000000 + 1, 0);
        }
    }
}

static void submit_call(void *context, admin_call *call, void *owner) {
    replay_service *run = context;
    ARRAY_PUSH(run->active, (pending_call){call, owner});
    uv_idle_start(&run->busy, take_turn);
}

static void *collect_call(void *context) {
    replay_service *run = context;
    return run->finished.count > 0 ? run->finished.items[--run->finished.count].owner : NULL;
}

static void on_signal(uv_signal_t *handle, int number) {
    (void)number;
    uv_stop(handle->loop);
}

static void start_handles(replay_service *run) {
    static const int stopping[COUNT_OF(run->signals)] = {SIGINT, SIGTERM};
    (void)signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(stopping); i++) {
        ENSURE(uv_signal_init(&run->loop, &run->signals[i]) == 0);
        ENSURE(uv_signal_start(&run->signals[i], on_signal, stopping[i]) == 0);
    }
    uv_idle_init(&run->loop, &run->busy);
    uv_timer_init(&run->loop, &run->alarm);
    run->busy.data = run;
    run->alarm.data = run;
    uv_idle_start(&run->busy, take_turn);
}

static void stop_handles(replay_service *run) {
    for (size_t i = 0; i < run->active.count; i++) {
        admin_abandon(run->active.items[i].call);
        ARRAY_PUSH(run->finished, run->active.items[i]);
    }
    run->active.count = 0;
    http_server_stop(run->http);
    uv_close((uv_handle_t *)&run->busy, NULL);
    uv_close((uv_handle_t *)&run->alarm, NULL);
    for (size_t i = 0; i < COUNT_OF(run->signals); i++) {
        uv_close((uv_handle_t *)&run->signals[i], NULL);
    }
    uv_run(&run->loop, UV_RUN_DEFAULT);
}

static bool serve(replay_service *run, const replay_service_options *options, bound_socket *listener,
                  failure *why) {
    uint8_t random[TOKEN_RANDOM_BYTES];
    char token[2 * sizeof random + 1];
    ENSURE(sodium_init() >= 0);
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(token, sizeof token, random, sizeof random);
    if (!address_is_loopback(&listener->address)) {
        log_warning(
            "the inspector's port is not encrypted; keep it on a private network or behind a TLS proxy");
    }
    char address[ADDRESS_TEXT_BYTES];
    net_address local = socket_local_address(listener);
    admin *api = admin_create(&(admin_options){.token = token});
    ENSURE(uv_loop_init(&run->loop) == 0);
    run->http =
        http_server_start_with(&run->loop, listener, api, (call_runner){submit_call, collect_call, run},
                               (event_source){follow_events, read_events, &run->events}, why);
    if (run->http) {
        start_handles(run);
        options->ready(options->context, address_format(&local, address), token);
        uv_run(&run->loop, UV_RUN_DEFAULT);
        stop_handles(run);
    }
    ENSURE(uv_loop_close(&run->loop) == 0);
    admin_destroy(api);
    return run->http != NULL;
}

bool replay_service_run(const replay_service_options *options, failure *why) {
    replay_service run = {0};
    bound_socket listener = {.descriptor = -1};
    playback_options taping = {options->playing, options->to, REPLAY_WAYPOINT_BYTES};
    taping.playing.clock_ns = clock_now_ns;
    taping.playing.hooks = (replay_hooks){&run.events, feed_reports};
    if (socket_listen_tcp(&options->admin, &listener, why)) {
        run.playback = playback_open(options->source, &taping, why);
    }
    bool served = run.playback && serve(&run, options, &listener, why);
    socket_close(&listener);
    playback_close(run.playback);
    recorded_events_free(&run.events);
    ARRAY_FREE(run.active);
    ARRAY_FREE(run.finished);
    return served;
}
