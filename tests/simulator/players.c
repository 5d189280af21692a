// Real clients that play, talk, leave and come back, each over a link of its own that goes bad.
#include "protocol/client/public_address.h"
#include "protocol/netcode/token.h"
#include "tests/simulator/simulation.h"

#include <inttypes.h>

enum {
    SILENCE_SECONDS = 2, // short, so that runs have many time-outs
    MESSAGE_MAX_BYTES = 3000,
    MESSAGES_AHEAD_MAX = 8,
};

static simulated_player *player_at(simulation *run, const net_address *address) {
    return &run->players[address->port - run->players[0].port.address.port];
}

void send_datagram(simulation *run, fake_port *from, const net_address *to, const uint8_t *data,
                   size_t size) {
    const simulated_player *player = player_at(run, from == &run->server_port ? to : &from->address);
    REQUIRE(run, size > 0 && size <= DATAGRAM_MAX_BYTES, "a datagram has %zu bytes", size);
    digest_bytes(run, data, size);
    uint8_t copy[DATAGRAM_MAX_BYTES];
    memcpy(copy, data, size);
    if (chance(run, player->damage)) {
        note(run, FAULT_DATAGRAM_DAMAGED);
        uint32_t bit = below(run, (uint32_t)size * 8);
        copy[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    uint64_t before = run->network.link.sent;
    run->shields++;
    fake_port_send(from, to, copy, size);
    run->shields--;
    run->counts->of[FAULT_DATAGRAM_LOST] += run->network.link.sent == before;
    run->counts->of[FAULT_DATAGRAM_REPEATED] += run->network.link.sent == before + 2;
}

void deliver_due_datagrams(simulation *run) {
    const delayed_datagram *first = run->network.link.heap.items[0];
    uintptr_t port = (uintptr_t)first->owner;
    if (port > 0) {
        uint64_t *newest = &run->players[port - 1].newest_datagram;
        run->counts->of[FAULT_DATAGRAM_REORDERED] += first->order < *newest;
        *newest = first->order > *newest ? first->order : *newest;
    }
    fake_network_advance(&run->network, 0);
}

static void send_to_server(void *context, const far_address *to, const uint8_t *data, size_t size) {
    simulated_player *player = context;
    net_address address = address_from_public(to);
    send_datagram(player->run, &player->port, &address, data, size);
}

static void receive_from_server(void *context, const net_address *from, const uint8_t *data, size_t size) {
    simulated_player *player = context;
    far_address address = address_to_public(from);
    far_client_receive(player->client, &address, data, size, player->run->network.now_ns);
}

static void connect_anew(void *context, far_client *client) {
    simulated_player *player = context;
    simulation *run = player->run;
    token_request request = {.client_id = player->client_id,
                             .addresses = &run->server_port.address,
                             .address_count = 1,
                             .now_unix_s = (uint64_t)time_now(run).unix_ms / 1000,
                             .timeout_s = SILENCE_SECONDS};
    uint8_t token[FAR_TOKEN_BYTES];
    narrate(run, "client %" PRIu64 " connects", player->client_id);
    REQUIRE(run,
            token_mint(&request, SERVER_KEY, token, NULL) && far_client_connect(client, token, sizeof token),
            "a token is refused");
}

// A session's messages are numbered, and the number gives the bytes.
static size_t write_message(uint32_t number, uint8_t message[MESSAGE_MAX_BYTES]) {
    rng content = {number};
    size_t size = 1 + rng_below(&content, number % 8 == 3 ? MESSAGE_MAX_BYTES : 40);
    for (size_t i = 0; i < size; i++) {
        message[i] = (uint8_t)rng_next(&content);
    }
    return size;
}

static void check_echo(simulated_player *player, const far_event *event) {
    uint8_t expected[MESSAGE_MAX_BYTES];
    size_t size = write_message(player->messages_back, expected);
    REQUIRE(player->run, event->message_bytes == size && memcmp(event->message, expected, size) == 0,
            "convergence: client %" PRIu64 " got another message than its number %u", player->client_id,
            player->messages_back);
    player->messages_back++;
    note(player->run, CHECK_MESSAGE);
}

static void end_of_session(simulated_player *player, const far_event *event) {
    simulation *run = player->run;
    narrate(run, "client %" PRIu64 " is disconnected: %s", player->client_id, event->text);
    REQUIRE(run, event->reason != FAR_REASON_PROTOCOL_ERROR,
            "convergence: client %" PRIu64 " is thrown out: %s", player->client_id, event->text);
    REQUIRE(run, player->entities_announced == 0 && player->chunks_announced == 0,
            "convergence: client %" PRIu64 " was never told that %" PRId64 " entities and %" PRId64
            " chunks left",
            player->client_id, player->entities_announced, player->chunks_announced);
    run->counts->of[FAULT_TIMED_OUT] += event->reason == FAR_REASON_TIMED_OUT;
    player->messages_sent = player->messages_back = 0;
    player->avatar_seen = false;
    player->snapshot_tick = player->destroyed.count = 0;
}

static void check_stays_destroyed(simulated_player *player, far_id entity) {
    for (size_t i = 0; i < player->destroyed.count; i++) {
        REQUIRE(player->run, player->destroyed.items[i] != entity,
                "convergence: for client %" PRIu64 ", entity %" PRIu64 " has come back to life",
                player->client_id, entity);
    }
}

static void check_time_goes_forward(simulated_player *player) {
    far_client_stats stats = {.size = sizeof stats};
    far_client_get_stats(player->client, &stats);
    REQUIRE(player->run, stats.snapshot_tick >= player->snapshot_tick,
            "convergence: client %" PRIu64 " has gone back from tick %" PRIu64 " to tick %" PRIu64,
            player->client_id, player->snapshot_tick, stats.snapshot_tick);
    player->snapshot_tick = stats.snapshot_tick;
}

static void take_event(void *context, far_client *client, const far_event *event) {
    (void)client;
    simulated_player *player = context;
    far_event_type type = event->type;
    player->entities_announced += type == FAR_EVENT_ENTITY_ENTERED;
    player->entities_announced -= type == FAR_EVENT_ENTITY_LEFT || type == FAR_EVENT_ENTITY_DESTROYED;
    player->chunks_announced += (type == FAR_EVENT_CHUNK_ENTERED) - (type == FAR_EVENT_CHUNK_LEFT);
    if (type == FAR_EVENT_CONNECTED) {
        narrate(player->run, "client %" PRIu64 " is connected", player->client_id);
    } else if (type == FAR_EVENT_DISCONNECTED) {
        end_of_session(player, event);
    } else if (type == FAR_EVENT_MESSAGE) {
        check_echo(player, event);
    } else if (type == FAR_EVENT_ENTITY_DESTROYED) {
        ARRAY_PUSH(player->destroyed, event->entity->id);
    } else if (type == FAR_EVENT_ENTITY_ENTERED) {
        check_stays_destroyed(player, event->entity->id);
    }
}

void players_prepare(simulation *run) {
    run->network.link.random.state = rng_next(&run->random);
    for (uint32_t i = 0; i < run->plan.player_count; i++) {
        simulated_player *player = &run->players[i];
        *player = (simulated_player){.run = run, .client_id = i + 1};
        fake_network_attach(&run->network, &player->port, receive_from_server, player);
        player->client = far_client_create(&(far_client_config){.size = sizeof(far_client_config),
                                                                .context = player,
                                                                .send = send_to_server,
                                                                .on_event = take_event,
                                                                .request_token = connect_anew,
                                                                .no_prediction = chance(run, 0.5f)});
    }
    players_heal_links(run);
}

static void heal_link(simulated_player *player) {
    simulation *run = player->run;
    link_faults fair = {.delay_ns = ONE_OF(run, uint64_t, 1, 20, 60) * NS_PER_MS};
    fair.jitter_ns = fair.delay_ns / 4;
    fair.loss = ONE_OF(run, float, 0, 0, 0.05f);
    player->port.up = player->port.down = fair;
    player->damage = 0;
    player->link_heals_ns = NEVER;
}

void players_heal_links(simulation *run) {
    for (uint32_t i = 0; i < run->plan.player_count; i++) {
        heal_link(&run->players[i]);
    }
}

static void spoil_direction(simulation *run, link_faults *faults) {
    faults->loss = ONE_OF(run, float, 0, 0.1f, 0.3f, 0.6f, 1);
    faults->duplicates = ONE_OF(run, float, 0, 0.3f);
    faults->delay_ns = any_scale(run, 400) * NS_PER_MS;
    faults->jitter_ns = ONE_OF(run, uint64_t, 0, 40, 150, 1200) * NS_PER_MS;
}

static void spoil_link(simulated_player *player) {
    simulation *run = player->run;
    spoil_direction(run, &player->port.up);
    spoil_direction(run, &player->port.down);
    player->damage = ONE_OF(run, float, 0, 0.1f);
    player->link_heals_ns = run->network.now_ns + below(run, 4000) * NS_PER_MS;
    narrate(run, "the link of client %" PRIu64 " goes bad, and loses %.1f up and %.1f down",
            player->client_id, (double)player->port.up.loss, (double)player->port.down.loss);
}

static void play(simulated_player *player) {
    simulation *run = player->run;
    if (happens(run, 2)) {
        far_input input = {.size = sizeof input, .buttons = (uint16_t)below(run, 4)};
        input.forward = ONE_OF(run, float, 0, 0, 1, -0.5f);
        input.right = input.forward * rng_symmetric(&run->random, 1);
        input.yaw = rng_symmetric(&run->random, 3);
        (void)far_client_set_input(player->client, &input);
    }
    if (run->plan.has_game && player->messages_sent - player->messages_back < MESSAGES_AHEAD_MAX &&
        happens(run, 2)) {
        uint8_t message[MESSAGE_MAX_BYTES];
        size_t size = write_message(player->messages_sent, message);
        player->messages_sent += far_client_send(player->client, message, size);
    }
}

static void weather_storm(simulated_player *player) {
    simulation *run = player->run;
    if (happens(run, run->plan.link_fault_rate)) {
        spoil_link(player);
    } else if (run->network.now_ns >= player->link_heals_ns) {
        heal_link(player);
    }
    if (happens(run, run->plan.churn_rate)) {
        chance(run, 0.5f) ? far_client_disconnect(player->client) : connect_anew(player, player->client);
    }
    play(player);
}

static void notice_avatar(simulated_player *player) {
    far_id avatar = far_client_avatar(player->client);
    if (avatar && !player->avatar_seen) {
        note(player->run, avatar == player->last_avatar ? PLAY_REJOIN : PLAY_JOIN);
        player->avatar_seen = true;
        player->last_avatar = avatar;
    }
}

void players_frame(simulation *run) {
    for (uint32_t i = 0; i < run->plan.player_count; i++) {
        simulated_player *player = &run->players[i];
        if (run->storming) {
            weather_storm(player);
        }
        if (far_client_get_state(player->client) == FAR_CLIENT_DISCONNECTED && happens(run, 4)) {
            connect_anew(player, player->client);
        }
        far_client_update(player->client, run->network.now_ns);
        notice_avatar(player);
        check_time_goes_forward(player);
    }
}
