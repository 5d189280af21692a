// Records real sessions as steps for a peer.
#include "tests/fuzz/peer.h"

#include "protocol/client/client_state.h"
#include "tests/fuzz/specimens.h"

// Listens in on one port.
static struct {
    bool of_server, raw;
    fake_game *game;
    datagram_sender *receive;
    uint8_t key[NETCODE_KEY_BYTES];
    replay_window window;
    stream_receiver incoming;
    uint64_t last_ns;
    byte_writer seed;
} tap;

fake_game *specimen_gateway(size_t index) {
    static replication_settings replicating;
    world_file file = specimen_file(index);
    replicating = file.server.replication;
    fake_game *game = fake_game_create(&file.settings,
                                       &(gateway_options){.max_clients = 2, .replication = &replicating}, 1);
    world_file_populate(&file, game->sim);
    world_file_free(&file);
    fake_game_restart(game);
    return game;
}

static const void *give_heightmap(void *context, const char *name, size_t *size) {
    (void)context;
    (void)name;
    *size = SPECIMEN_HEIGHTMAP_BYTES;
    return specimen_heightmap();
}

far_client_config specimen_client_config(void) {
    return (far_client_config){
        .size = sizeof(far_client_config), .terrain_file = give_heightmap, .rules = specimen_game.rules};
}

static void add_step(peer_step kind, uint8_t first, const byte_reader *rest) {
    uint64_t waits = (tap.game->network.now_ns - tap.last_ns) / FAKE_STEP_NS;
    tap.last_ns = tap.game->network.now_ns;
    seed_step(&tap.seed, (uint8_t)(kind | (waits < 15 ? waits : 15) << 4), &first, 1);
    write_bytes(&tap.seed, rest->data + rest->offset, reader_left(rest));
}

static void add_payload(byte_reader *payload) {
    uint8_t type = read_u8(payload);
    if (type == PAYLOAD_FAREWELL) {
        add_step(PEER_PAYLOAD, type, payload);
        return;
    }
    (void)read_acks(payload, 0, UINT64_MAX);
    if (type != PAYLOAD_SEGMENT || tap.raw) {
        add_step(PEER_ACKNOWLEDGES, type, payload);
        return;
    }
    if (tap.of_server) {
        (void)read_timing(payload);
    }
    ENSURE(stream_read_segment(&tap.incoming, payload));
    stream_message message;
    while (stream_next_message(&tap.incoming, MESSAGE_TO_CLIENT_MAX_BYTES, &message) == STREAM_MESSAGE) {
        add_step(PEER_MESSAGE, message.type, &message.body);
    }
}

static void overhear(void *context, const net_address *from, const uint8_t *data, size_t size) {
    sealed_packet packet;
    datagram body;
    if (packet_peek(data, size, &packet) == DROP_NONE && packet.type == PACKET_PAYLOAD &&
        packet_open(&packet, tap.key, &tap.window, &body) == DROP_NONE) {
        add_payload(&(byte_reader){body.data, body.size});
    }
    tap.receive(context, from, data, size);
}

static void play(fake_game *game, far_client *client, uint64_t span_ms) {
    fake_game_run(game, 2 * span_ms);
    ENSURE(far_client_set_input(client, &(far_input){sizeof(far_input), 0.5f, 1, 2, 0, FAR_BUTTON_JUMP, 1}));
    ENSURE(far_client_send(client, "hello", 5));
    command_list commands = {0};
    for (uint64_t tick = 0; tick < SPECIMEN_TICKS; tick++) {
        command_list_clear(&commands);
        specimen_commands(tick, &commands);
        for (size_t i = 0; i < commands.count; i++) {
            fake_game_apply(game, &commands.items[i]);
        }
        fake_game_run(game, span_ms);
    }
    command_list_free(&commands);
}

// Entities come to rest, change, leave the view and come back, over a link that loses packets.
static void play_on(fake_game *game, fake_player *player) {
    player->port.up.loss = player->port.down.loss = 0.2f;
    entity_change parts = {CHANGE_VELOCITY | CHANGE_SHAPE, entity_def_default()};
    command cmd = {COMMAND_CHANGE, 1, .change = &parts};
    parts.to.body.form = shape_box(vec3(1, 2, 3));
    const far_id changed[] = {1, 3, far_client_avatar(player->client)};
    for (size_t i = 0; i < COUNT_OF(changed); i++) {
        cmd.entity = changed[i];
        fake_game_apply(game, &cmd);
        fake_game_run(game, 160);
        parts = (entity_change){CHANGE_POSITION, entity_def_default()};
        parts.to.state.position.chunk[0] = 900;
    }
}

static void seed_session(size_t index, bool of_server, bool raw) {
    fake_game *game = specimen_gateway(index);
    const far_client_config config = specimen_client_config();
    fake_player *player = fake_game_join(game, 1, &config);
    const token_terms *terms = &player->client->session->transport.token.terms;
    fake_port *port = of_server ? &player->port : &game->port;
    memset(&tap, 0, sizeof tap);
    tap.of_server = of_server;
    tap.raw = raw;
    tap.game = game;
    tap.receive = port->receive;
    tap.last_ns = game->network.now_ns;
    memcpy(tap.key, of_server ? terms->server_key : terms->client_key, sizeof tap.key);
    port->receive = overhear;
    const uint8_t choices = index < 2 ? 0 : (uint8_t)(2 * index); // a spread of the client target's
    seed_step(&tap.seed, (uint8_t)index, &choices, 1);
    // The server's target steps a world all that time, which is slow unless nothing in it touches.
    play(game, player->client, of_server || index == SPECIMEN_WEIGHTLESS ? 60 : 12);
    if (index == SPECIMEN_WEIGHTLESS) {
        play_on(game, player);
    }
    if (raw) {
        ENSURE(gateway_kick(game->gate, 1, "goodbye", fake_network_time(&game->network)));
        fake_game_run(game, 8);
    }
    seed_finish(&tap.seed);
    stream_receiver_free(&tap.incoming);
    fake_game_destroy(game);
}

void seed_sessions(bool of_server) {
    for (size_t index = 0; index < SPECIMEN_WORLDS; index++) {
        seed_session(index, of_server, false);
    }
    seed_session(0, of_server, true);
}
