// One timer serves every bot, a share of them at a time, so that their packets are spread over a tick.
#include "server/cli/bots/bot_swarm.h"

#include "common/math/trig.h"
#include "protocol/client/client_state.h"
#include "protocol/client/public_address.h"
#include "protocol/socket/client_socket.h"
#include "server/assets/terrain_files.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#define STUCK_SPEED 0.5f // m/s
#define FRAME_NS (8 * NS_PER_MS)
// 5,000 a second: requests are large, and a burst of them would overflow the server's socket.
#define START_GAP_NS UINT64_C(200000)
// Looking through a view is slow, so the bots take turns. The period is no multiple of a tick.
#define SURVEY_GAP_NS (23 * NS_PER_MS)

enum {
    TIMER_PERIOD_MS = 2,
    SPARE_DESCRIPTORS = 64,
    TOKEN_SECONDS = 30, // they are used at once, and the server remembers each until it expires
};

typedef struct swarm swarm;

typedef struct {
    swarm *flock;
    far_client *client;
    client_socket *port;
    bot_result *result;
    rng random;
    uint64_t turn_ns, heard_ns;
    bool is_backing; // or braking, so being slow does not mean being stuck
} swarm_bot;

struct swarm {
    const swarm_options *options;
    swarm_bot *bots;
    size_t started, ended;
    uint64_t began_ns, updates, surveys;
    bool is_impaired, is_leaving, has_failed;
    failure *why;
    bad_link outgoing, incoming;
    uv_loop_t loop;
    uv_timer_t timer;
    uv_signal_t interrupt, terminate;
};

static void transmit(swarm_bot *self, const net_address *to, const uint8_t *data, size_t size) {
    int error = client_socket_send(self->port, to, data, size);
    if (error == UV_EMFILE || error == UV_ENFILE) {
        self->flock->has_failed = !refuse(self->flock->why, FAILURE_SYSTEM, "",
                                          "each bot needs a socket: %s (see ulimit -n)", uv_strerror(error));
    }
}

static void deliver(swarm_bot *self, const net_address *from, const uint8_t *data, size_t size) {
    far_address address = address_to_public(from);
    self->heard_ns = uv_hrtime();
    far_client_receive(self->client, &address, data, size, self->heard_ns);
}

static void on_send(void *context, const far_address *to, const uint8_t *data, size_t size) {
    swarm_bot *self = context;
    swarm *flock = self->flock;
    net_address address = address_from_public(to);
    if (flock->is_impaired && !flock->is_leaving) {
        bad_link_send(&flock->outgoing, &flock->options->faults, self, &address, data, size, uv_hrtime());
    } else {
        transmit(self, &address, data, size);
    }
}

static void on_receive(void *context, const net_address *from, const uint8_t *data, size_t size) {
    swarm_bot *self = context;
    swarm *flock = self->flock;
    if (flock->is_impaired) {
        bad_link_send(&flock->incoming, &flock->options->faults, self, from, data, size, uv_hrtime());
    } else {
        deliver(self, from, data, size);
    }
}

static void on_event(void *context, far_client *client, const far_event *event) {
    (void)client;
    swarm_bot *self = context;
    if (event->type == FAR_EVENT_CONNECTED) {
        self->result->connected = true;
        self->result->connect_ns = uv_hrtime() - self->flock->began_ns;
    } else if (event->type == FAR_EVENT_DISCONNECTED) {
        self->result->reason = event->reason;
        (void)snprintf(self->result->text, sizeof self->result->text, "%s", event->text);
        self->flock->ended++;
    }
}

// By name alone, since the directory may have been moved.
static bool attach_terrain(void *context, terrain_def *def, failure *why) {
    const swarm_options *options = ((const swarm_bot *)context)->flock->options;
    (void)content_name_parse(&heightmap_kind, basename(options->server->heightmap), &def->map.id);
    (void)content_name_parse(&material_map_kind, basename(options->server->material_map),
                             &def->map.material_id);
    real_disk folder;
    return real_disk_init(&folder, options->directory, why) &&
           terrain_files_attach_recorded(def, &folder, why);
}

static bool is_stuck(const swarm_bot *self) {
    far_entity avatar = {.size = sizeof avatar};
    return self->turn_ns && far_client_find_entity(self->client, far_client_avatar(self->client), &avatar) &&
           vec3_length(avatar.velocity) < STUCK_SPEED;
}

// Mostly gentle bends at part throttle. Against a wall it backs away on full lock.
static void drive(swarm_bot *self, far_input *input) {
    bool backs = is_stuck(self) && !self->is_backing;
    input->forward = backs ? -1 : 0.5f + rng_symmetric(&self->random, 0.2f);
    input->right = backs ? 1 : rng_symmetric(&self->random, 0.5f);
    if (!backs && rng_below(&self->random, 6) == 0) {
        input->buttons = FAR_BUTTON_BRAKE;
    }
    self->is_backing = backs || input->buttons;
}

// A jump is pressed for one tick, and gets it over whatever has stopped it.
static void walk(swarm_bot *self, far_input *input) {
    input->forward = 1;
    input->yaw = rng_symmetric(&self->random, FLOAT_PI);
    input->right = rng_symmetric(&self->random, 0.3f);
    input->buttons = FAR_BUTTON_JUMP;
    if (is_stuck(self) || rng_below(&self->random, 4) == 0) {
        (void)far_client_set_input(self->client, input);
    }
    input->buttons = rng_below(&self->random, 3) == 0 ? FAR_BUTTON_RUN : 0;
}

// Goes one way for a few seconds, then another.
static void wander(swarm_bot *self, uint64_t now_ns) {
    if (now_ns < self->turn_ns || !far_client_avatar(self->client)) {
        return;
    }
    far_input input = {.size = sizeof input};
    far_stance stance = {.size = sizeof stance};
    if (far_client_get_stance(self->client, far_client_avatar(self->client), &stance) && stance.wheel_count) {
        drive(self, &input);
    } else {
        walk(self, &input);
    }
    (void)far_client_set_input(self->client, &input);
    self->turn_ns = now_ns + (1000 + rng_below(&self->random, 3000)) * NS_PER_MS;
}

// A state's age is from when the server had it, which is taken to be half a round trip before it came.
static void survey_staleness(swarm_bot *self) {
    far_world_info world = {sizeof world};
    far_client_stats stats = {sizeof stats};
    far_client_get_stats(self->client, &stats);
    if (!far_client_get_world(self->client, &world) || stats.server_paused) {
        return;
    }
    double unheard_ms = (double)(uv_hrtime() - self->heard_ns) * 1e-6 + (double)stats.round_trip_ms / 2;
    bot_result *result = self->result;
    far_entity entity = {sizeof entity};
    for (size_t i = 0; far_client_entity_at(self->client, i, &entity); i++) {
        if (!entity.at_rest) {
            double age_ms =
                unheard_ms + (double)(int64_t)(stats.server_tick - entity.tick) * 1000 / world.tick_rate;
            result->staleness_count++;
            result->staleness_sum_ms += age_ms;
            result->staleness_max_ms = age_ms > result->staleness_max_ms ? age_ms : result->staleness_max_ms;
        }
    }
}

static void start_bot(swarm *flock) {
    swarm_bot *self = &flock->bots[flock->started];
    token_request request = {.client_id = flock->options->first_client_id + flock->started++,
                             .expires_s = TOKEN_SECONDS};
    uint8_t token[CONNECT_TOKEN_BYTES];
    if (!token_source_mint(flock->options->tokens, &request, token, flock->why)) {
        flock->has_failed = true;
        return;
    }
    (void)far_client_connect(self->client, token, sizeof token);
}

static void pass_due(bad_link *link,
                     void (*pass)(swarm_bot *, const net_address *, const uint8_t *, size_t)) {
    uint64_t now_ns = uv_hrtime();
    for (delayed_datagram *due; (due = bad_link_take(link, now_ns)) != NULL; memory_free(due)) {
        pass(due->owner, &due->peer, due->data, due->size);
    }
}

static void on_timer(uv_timer_t *timer) {
    swarm *flock = timer->data;
    size_t count = flock->options->count;
    uint64_t elapsed_ns = uv_hrtime() - flock->began_ns;
    while (flock->started < count && flock->started <= elapsed_ns / START_GAP_NS && !flock->has_failed) {
        start_bot(flock);
    }
    pass_due(&flock->incoming, deliver);
    uint64_t due = elapsed_ns / FRAME_NS * count + elapsed_ns % FRAME_NS * count / FRAME_NS;
    for (uint64_t update = due - flock->updates > count ? due - count : flock->updates; update < due;
         update++) {
        swarm_bot *self = &flock->bots[update % count];
        uint64_t now_ns = uv_hrtime();
        wander(self, now_ns);
        far_client_update(self->client, now_ns);
    }
    flock->updates = due;
    pass_due(&flock->outgoing, transmit);
    if (flock->surveys < elapsed_ns / SURVEY_GAP_NS) {
        flock->surveys = elapsed_ns / SURVEY_GAP_NS;
        survey_staleness(&flock->bots[flock->surveys % count]);
    }
    bool is_stopped = flock->options->stop && atomic_load(flock->options->stop);
    if (is_stopped || elapsed_ns >= flock->options->duration_ns || flock->ended == count ||
        flock->has_failed) {
        uv_stop(&flock->loop);
    }
}

static void on_signal(uv_signal_t *handle, int number) {
    (void)number;
    uv_stop(handle->loop);
}

static void allow_sockets(size_t count) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < count + SPARE_DESCRIPTORS) {
        limit.rlim_cur =
            count + SPARE_DESCRIPTORS < limit.rlim_max ? count + SPARE_DESCRIPTORS : limit.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static void create_bots(swarm *flock, bot_result *results) {
    const swarm_options *options = flock->options;
    flock->bots = memory_zeroed(options->count, sizeof *flock->bots);
    for (size_t i = 0; i < options->count; i++) {
        swarm_bot *self = &flock->bots[i];
        results[i] = (bot_result){.stats.size = sizeof(far_client_stats)};
        *self = (swarm_bot){.flock = flock, .result = &results[i], .random = {mix_in(options->seed, i)}};
        self->port = client_socket_create(&flock->loop, on_receive, self);
        self->client =
            far_client_create(&(far_client_config){.size = sizeof(far_client_config),
                                                   .context = self,
                                                   .send = on_send,
                                                   .on_event = on_event,
                                                   .packets_per_second = options->packets_per_second,
                                                   .no_prediction = i >= options->predicting});
        self->client->draws_nothing = true;
        self->client->attach_terrain = options->server && i < options->predicting ? attach_terrain : NULL;
    }
}

// Goodbyes skip the bad link, and are paced like the starts, so that the server is left with no ghosts.
static void destroy_bots(swarm *flock) {
    flock->is_leaving = true;
    for (size_t i = 0; i < flock->options->count; i++) {
        swarm_bot *self = &flock->bots[i];
        far_client_get_stats(self->client, &self->result->stats);
        self->result->entities = far_client_entity_count(self->client);
        if (flock->options->inspect) {
            flock->options->inspect(flock->options->context, self->client);
        }
        far_client_destroy(self->client);
        client_socket_close(self->port);
        if (i % 8 == 7) {
            uv_sleep(1);
        }
    }
    memory_free(flock->bots);
}

bool swarm_run(const swarm_options *options, bot_result *results, uint64_t *elapsed_ns, failure *why) {
    const link_faults *faults = &options->faults;
    swarm flock = {.options = options,
                   .why = why,
                   .is_impaired = faults->loss > 0 || faults->delay_ns > 0 || faults->jitter_ns > 0,
                   .outgoing.random = {mix64(options->seed)},
                   .incoming.random = {mix64(~options->seed)}};
    allow_sockets(options->count);
    int error = uv_loop_init(&flock.loop);
    if (error != 0) {
        return refuse(why, FAILURE_SYSTEM, "", "cannot make an event loop: %s", uv_strerror(error));
    }
    create_bots(&flock, results);
    (void)uv_signal_init(&flock.loop, &flock.interrupt);
    (void)uv_signal_init(&flock.loop, &flock.terminate);
    (void)uv_signal_start(&flock.interrupt, on_signal, SIGINT);
    (void)uv_signal_start(&flock.terminate, on_signal, SIGTERM);
    (void)uv_timer_init(&flock.loop, &flock.timer);
    flock.timer.data = &flock;
    (void)uv_timer_start(&flock.timer, on_timer, 0, TIMER_PERIOD_MS);

    flock.began_ns = uv_hrtime();
    (void)uv_run(&flock.loop, UV_RUN_DEFAULT);
    *elapsed_ns = uv_hrtime() - flock.began_ns;

    destroy_bots(&flock);
    uv_close((uv_handle_t *)&flock.timer, NULL);
    uv_close((uv_handle_t *)&flock.interrupt, NULL);
    uv_close((uv_handle_t *)&flock.terminate, NULL);
    (void)uv_run(&flock.loop, UV_RUN_DEFAULT);
    (void)uv_loop_close(&flock.loop);
    bad_link_free(&flock.outgoing);
    bad_link_free(&flock.incoming);
    return !flock.has_failed;
}
