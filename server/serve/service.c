// Starts the parts of a server in an order that leaves nothing behind when refused, and stops them.
#include "server/serve/service.h"

#include "common/base/ensure.h"
#include "protocol/netcode/token.h"
#include "server/assets/recorded_file.h"
#include "server/os/log.h"
#include "server/serve/agones.h"
#include "server/serve/crash_report.h"
#include "server/serve/event_service.h"
#include "server/serve/game_watch.h"
#include "server/serve/health.h"
#include "server/serve/http_server.h"
#include "server/serve/process_usage.h"
#include "server/storage/secrets.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    LAST_ANSWERS_MS = 1000, // how long slow readers can put off the exit
};

typedef struct {
    const service_options *options;
    world_options simulation;
    data_dir *dir;
    world *sim;
    recovery_report recovery;
    journal_writer *journal;
    secrets keys;
    spent_tokens *spent;
    bound_socket game, admin_listener;
    server_addresses addresses;
    tick_thread *ticker;
    admin *api;
    game_watch watch;
    event_service events;
    health_sources health;
    agones *sidecar; // or NULL

    uv_loop_t loop;
    uv_async_t progress;
    uv_poll_t signalled;
    uv_timer_t parting;
    uint64_t parting_until_ms;
    int signals;
    http_server *http;
} service;

// Blocked in every thread and read from a descriptor, a signal interrupts nothing, and a second one
// cannot end the process in the middle of its save.
static int take_over_signals(void) {
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGINT);
    struct sigaction hang_up;
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN) {
        sigaddset(&stopping, SIGHUP);
    }
    pthread_sigmask(SIG_BLOCK, &stopping, NULL);
    int descriptor = signalfd(-1, &stopping, SFD_NONBLOCK | SFD_CLOEXEC);
    ENSURE(descriptor >= 0);
    return descriptor;
}

// Everything that can refuse a start without writing.
static bool claim(service *run, failure *why) {
    const service_options *options = run->options;
    data_dir_recovery how = {.settings = &options->file->settings,
                             .computing = run->simulation,
                             .hooks = game_watch_hooks(&run->watch),
                             .unrecorded = &run->events.unrecorded,
                             .recover_with = options->recover_with};
    run->dir = data_dir_open(options->directory, &how, &run->sim, &run->recovery, why);
    if (!run->dir || !secrets_check(options->directory, why)) {
        return false;
    }
    if (run->sim) {
        event_service_take_up(&run->events, run->sim);
        game_watch_examine(&run->watch, run->sim, &run->recovery);
    }
    run->spent = spent_tokens_open(data_dir_files(run->dir), why);
    return run->spent && socket_bind_udp(&options->game, &run->game, why) &&
           socket_listen_tcp(&options->admin, &run->admin_listener, why);
}

static void log_recovery(const service *run) {
    const recovery_report *report = &run->recovery;
    const char *directory = run->options->directory;
    if (!report->resumed) {
        log_info("made a new world of %zu entities in %s", world_entity_count(run->sim), directory);
        return;
    }
    log_info("resumed the world in %s at tick %" PRIu64 ", with %zu entities", directory,
             world_tick(run->sim), world_entity_count(run->sim));
    if (!report->closed) {
        log_warning("the last server did not stop cleanly; %" PRIu64 " ticks were recovered from %s",
                    report->ticks_replayed, report->trace);
    }
    if (report->unfinished_tick) {
        log_warning("it ended inside a tick, which was left out");
    }
    if (report->handed_over) {
        log_info("%s was closed by the program that wrote it, of simulation revision %" PRIu32, report->trace,
                 report->revision);
    } else if (report->other_revision) {
        log_info("the world moves from simulation revision %" PRIu32 " to %d%s", report->revision,
                 SIMULATION_REVISION,
                 report->ticks_replayed ? "; every recovered tick has its recorded hash" : "");
    }
    if (report->upgraded) {
        log_info("the world's settings%s or its secret seed have changed, and now apply",
                 game_def_is_set(&world_get_settings(run->sim)->game) ? ", its game module" : "");
    }
}

static void log_unused_contents(const world_file *file, uint64_t made_with) {
    if (made_with && made_with != file->contents_digest) {
        log_warning(
            "the world file's entities or voxels have changed since this world was made, and are ignored: "
            "they apply only to a new world. Change this one through the admin API, or use a new data "
            "directory");
    } else if (!made_with && (file->entries.count || file->voxels.count)) {
        log_info("the world file's entities and voxels are ignored: they apply only to a new world");
    }
}

static void signal_progress(void *context) {
    uv_async_send(&((service *)context)->progress);
}

static bool start_recording(service *run, failure *why) {
    if (!run->sim) {
        run->sim = world_create(&run->options->file->settings, &run->simulation);
        *why = world_file_populate(run->options->file, run->sim);
        if (why->code != FAILURE_NONE) {
            return false;
        }
    }
    data_dir_recording how = {.journal = run->options->file->server.journal,
                              .world_text = run->options->file_text,
                              .contents_digest = run->options->file->contents_digest,
                              .wake = tick_thread_wake,
                              .context = run->ticker};
    uint64_t made_with = data_dir_contents_digest(run->dir);
    run->journal = data_dir_start(run->dir, run->sim, &how, why);
    writer_free(run->options->file_text);
    if (!run->journal || !secrets_obtain(data_dir_files(run->dir), &run->keys, why)) {
        return false;
    }
    const event_archive archive = {.loop = &run->loop, .wake = signal_progress, .context = run};
    if (!event_service_start(&run->events, run->sim, data_dir_files(run->dir), archive, why)) {
        return false;
    }
    crash_report_watch(run->dir, run->options->directory);
    log_recovery(run);
    if (run->recovery.resumed) {
        log_unused_contents(run->options->file, made_with);
    }
    game_watch_start(&run->watch, run->sim, &run->loop, run->ticker);
    return true;
}

static bool is_healthy(void *context, failure *why) {
    const service *run = context;
    return run->journal ? health_check(&run->health, why)
                        : refuse(why, FAILURE_CONFLICT, NULL, "the server has stopped");
}

static void on_signal(uv_poll_t *handle, int status, int events) {
    (void)status, (void)events;
    service *run = handle->data;
    struct signalfd_siginfo about;
    while (read(run->signals, &about, sizeof about) == sizeof about) {
        log_info("stopping: %s", strsignal((int)about.ssi_signo));
        tick_thread_ask_to_stop(run->ticker);
    }
}

// The last answers wait for the final save, so that a shutdown is answered only when it is over.
static void on_progress(uv_async_t *handle) {
    service *run = handle->data;
    if (run->journal && tick_thread_has_ended(run->ticker)) {
        uv_stop(&run->loop);
    } else {
        http_server_collect(run->http);
    }
}

static void start_ticking(service *run) {
    const server_settings *limits = &run->options->file->server;
    tick_thread_options options = {
        .hosting = {.sim = run->sim,
                    .journal = run->journal,
                    .simulation = run->simulation,
                    .network = {.public_addresses = run->addresses.accepted.items,
                                .public_address_count = run->addresses.accepted.count,
                                .max_clients = limits->max_clients,
                                .snapshot_rate = limits->replication.snapshot_rate,
                                .client_bytes_per_second = limits->replication.client_bytes_per_second,
                                .replication = &limits->replication,
                                .rejoin_grace_ms = limits->rejoin_grace_ms,
                                .barred_client_id = run->watch.culprit,
                                .barred_ms = run->watch.barred_ms,
                                .pool = run->simulation.pool},
                    .token_address_count = run->addresses.public_count,
                    .paused = run->options->paused || run->watch.fault.code,
                    .fault = run->watch.fault.code ? run->watch.fault.message : NULL},
        .game = &run->game,
        .spent = run->spent,
        .events = run->events.feed,
        .progress = signal_progress,
        .context = run};
    memcpy(options.hosting.network.private_key, run->keys.private_key, PRIVATE_KEY_BYTES);
    tick_thread_start(run->ticker, &options);
}

static void log_ready(const service *run, const server_file *about) {
    char game[ADDRESS_TEXT_BYTES];
    log_info("serving clients on UDP %s and the admin API on http://%s%s",
             address_format(&run->game.address, game), about->admin,
             run->options->paused || run->watch.fault.code ? ", paused" : "");
    if (address_is_any(&run->game.address) && run->options->public_addresses.count == 0) {
        log_warning("without --public, connect tokens name %s, which only this machine can reach",
                    about->game);
    }
    if (address_is_loopback(&run->game.address) && !address_is_loopback(&run->addresses.accepted.items[0])) {
        log_warning("connect tokens name %s, but --bind is on loopback, which other machines cannot reach",
                    about->public_addresses[0]);
    }
    if (!address_is_loopback(&run->admin_listener.address)) {
        log_warning("the admin port is not encrypted; keep it on a private network or behind a TLS proxy");
    }
}

// Leaves `path` empty when there is no such file.
static void locate_copy(const service *run, const content_kind *kind, const content_id *id,
                        char path[HEIGHTMAP_PATH_BYTES]) {
    char folder[PATH_BYTES];
    char name[DISK_NAME_BYTES];
    if (content_id_is_set(id) && realpath(run->options->directory, folder) &&
        snprintf(path, HEIGHTMAP_PATH_BYTES, "%s/%s", folder, content_name(kind, id, name)) >=
            HEIGHTMAP_PATH_BYTES) {
        memcpy(path, name, sizeof name);
    }
}

// Returns once the tick's thread has ended.
static bool serve(service *run, failure *why) {
    run->addresses = server_addresses_choose(&run->game, &run->options->public_addresses);
    server_file about = server_addresses_describe(&run->addresses, &run->game, &run->admin_listener);
    const terrain_def *ground = &world_get_settings(run->sim)->ground;
    if (ground->type == TERRAIN_HEIGHTMAP) {
        locate_copy(run, &heightmap_kind, &ground->map.id, about.heightmap);
        locate_copy(run, &material_map_kind, &ground->map.material_id, about.material_map);
    }
    if (!server_file_write(data_dir_files(run->dir), &about, why)) {
        return false;
    }
    run->health = (health_sources){.ticker = run->ticker,
                                   .journal = run->journal,
                                   .spent = run->spent,
                                   .watch = &run->watch,
                                   .max_clients = run->options->file->server.max_clients};
    run->api = admin_create(&(admin_options){.token = run->keys.admin_token,
                                             .read_token = run->keys.read_token,
                                             .mint_token = run->keys.mint_token,
                                             .metrics_token = run->keys.metrics_token,
                                             .context = run,
                                             .is_healthy = is_healthy,
                                             .measure_process = process_usage_now});
    run->http =
        http_server_start(&run->loop, &run->admin_listener, run->api, run->ticker, run->events.feed, why);
    if (!run->http) {
        return false;
    }
    uint64_t first_tick = world_tick(run->sim);
    start_ticking(run);
    log_ready(run, &about);
    run->options->ready(run->options->context, &about, first_tick, run->recovery.resumed);
    if (run->sidecar) {
        agones_start_reporting(run->sidecar, health_for_agones, &run->health);
    }

    uv_run(&run->loop, UV_RUN_DEFAULT);

    if (run->sidecar) {
        agones_stop_reporting(run->sidecar);
    }
    tick_thread_join(run->ticker);
    http_server_stop_listening(run->http);
    return true;
}

static bool release(service *run, failure *why) {
    socket_close(&run->game);
    socket_close(&run->admin_listener);
    spent_tokens_close(run->spent);
    game_watch_stop(&run->watch);
    crash_report_watch(NULL, run->options->directory);
    if (run->journal) {
        // While the directory is still locked, so that it cannot be the next server's file.
        server_file_remove(data_dir_files(run->dir));
    }
    run->journal = NULL;
    return !run->dir || data_dir_close(run->dir, run->sim, why);
}

static void open_loop(service *run) {
    ENSURE(uv_loop_init(&run->loop) == 0);
    ENSURE(uv_async_init(&run->loop, &run->progress, on_progress) == 0);
    ENSURE(uv_poll_init(&run->loop, &run->signalled, run->signals) == 0);
    run->progress.data = run;
    run->signalled.data = run;
    uv_poll_start(&run->signalled, UV_READABLE, on_signal);
}

static void on_parting_timer(uv_timer_t *timer) {
    service *run = timer->data;
    if (!http_server_is_answering(run->http) || uv_now(&run->loop) >= run->parting_until_ms) {
        uv_stop(&run->loop);
    }
}

static void write_last_answers(service *run) {
    http_server_collect(run->http);
    uv_update_time(&run->loop);
    run->parting_until_ms = uv_now(&run->loop) + LAST_ANSWERS_MS;
    uv_timer_init(&run->loop, &run->parting);
    run->parting.data = run;
    uv_timer_start(&run->parting, on_parting_timer, 1, 1);
    uv_run(&run->loop, UV_RUN_DEFAULT);
    uv_close((uv_handle_t *)&run->parting, NULL);
}

static void close_loop(service *run) {
    if (run->http) {
        write_last_answers(run);
        http_server_stop(run->http);
    }
    uv_close((uv_handle_t *)&run->progress, NULL);
    uv_close((uv_handle_t *)&run->signalled, NULL);
    uv_run(&run->loop, UV_RUN_DEFAULT);
    ENSURE(uv_loop_close(&run->loop) == 0);
}

static bool run_world(const service_options *options, int signals, agones *sidecar, failure *why) {
    service run = {.options = options,
                   .sidecar = sidecar,
                   .game.descriptor = -1,
                   .admin_listener.descriptor = -1,
                   .signals = signals};
    open_loop(&run);
    run.simulation.pool = workers_create(options->threads);
    crash_report_cover_workers(run.simulation.pool);
    run.ticker = tick_thread_create();
    run.events.feed = event_feed_create();
    run.watch = (game_watch){.hang_seconds = options->file->server.hang_seconds};

    bool served = claim(&run, why) && start_recording(&run, why) && serve(&run, why);
    failure ignored;
    bool saved = release(&run, served ? why : &ignored);
    if (served && saved) {
        log_info("saved at tick %" PRIu64 " with hash %016" PRIx64 ", and stopped", world_tick(run.sim),
                 world_hash(run.sim));
    }

    close_loop(&run);
    if (run.api) {
        admin_destroy(run.api);
    }
    if (run.sim) {
        world_destroy(run.sim);
    }
    tick_thread_destroy(run.ticker);
    event_service_free(&run.events);
    workers_destroy(run.simulation.pool);
    return served && saved;
}

static agones_need need_of(const address_list *given) {
    for (size_t i = 0; i < given->count; i++) {
        if (given->items[i].port == 0) {
            return AGONES_NEEDS_PORT;
        }
    }
    return given->count == 0 ? AGONES_NEEDS_ADDRESS : AGONES_NEEDS_NOTHING;
}

static void take_assignment(service_options *options, agones_need need, const net_address *assigned) {
    address_list *named = &options->public_addresses;
    if (need == AGONES_NEEDS_ADDRESS) {
        char text[ADDRESS_TEXT_BYTES];
        log_info("Agones gives this server the address %s", address_format(assigned, text));
        named->items[named->count++] = *assigned;
    } else {
        log_info("Agones gives this server the port %u", assigned->port);
    }
    for (net_address *address = named->items; address < named->items + named->count; address++) {
        address->port = address->port ? address->port : assigned->port;
    }
    // The Passthrough policy forwards a port to the same number.
    options->game.port = options->game.port ? options->game.port : assigned->port;
}

static bool run_under_agones(service_options options, int signals, agones *sidecar, failure *why) {
    agones_need need = need_of(&options.public_addresses);
    net_address assigned = {0};
    agones_outcome outcome =
        agones_await(sidecar, options.agones_wait_seconds, signals, need, &assigned, why);
    if (outcome == AGONES_INTERRUPTED) {
        log_info("stopped while waiting for Agones");
    }
    if (outcome != AGONES_ANSWERED) {
        return outcome == AGONES_INTERRUPTED;
    }
    if (need != AGONES_NEEDS_NOTHING) {
        take_assignment(&options, need, &assigned);
    }
    return run_world(&options, signals, sidecar, why);
}

bool service_run(const service_options *options, failure *why) {
    int signals = take_over_signals();
    crash_report_install();
    log_start_thread();
    agones *sidecar = options->agones_port ? agones_create(options->agones_port) : NULL;
    bool stopped_cleanly =
        sidecar ? run_under_agones(*options, signals, sidecar, why) : run_world(options, signals, NULL, why);
    if (sidecar) {
        // After a failure the exit speaks for itself, and leaves the GameServer Unhealthy.
        if (stopped_cleanly) {
            agones_report_shutdown(sidecar);
        }
        agones_destroy(sidecar);
    }
    log_stop_thread();
    (void)close(signals);
    return stopped_cleanly;
}
