// Payloads to the server, from a client that has a good token. The gateway and the world run on meanwhile.
#include "tests/fuzz/peer.h"

#include "protocol/netcode/client.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/specimens.h"

typedef struct {
    fake_game *game;
    fake_port port;
    netcode_client transport;
    fuzz_peer player;
} server_rig;

static void arrive(void *context, const net_address *from, const uint8_t *data, size_t size) {
    server_rig *rig = context;
    netcode_delivery delivery;
    if (rig->transport.state != NETCODE_CONNECTED) {
        (void)netcode_client_receive(&rig->transport, from, data, size, rig->game->network.now_ns, &delivery);
    }
    peer_hears(&rig->player, data, size);
}

static void deliver(void *context, const datagram *sealed) {
    server_rig *rig = context;
    gateway_receive(rig->game->gate, &rig->port.address, sealed->data, sealed->size,
                    fake_network_time(&rig->game->network));
}

static void wait(void *context) {
    fake_game_run(((server_rig *)context)->game, FAKE_STEP_NS / NS_PER_MS);
}

static void connect_player(server_rig *rig) {
    fake_network *network = &rig->game->network;
    fake_network_attach(network, &rig->port, arrive, rig);
    uint8_t bytes[FAR_TOKEN_BYTES];
    public_token token;
    fake_game_mint(rig->game, 1, bytes);
    ENSURE(token_read(bytes, sizeof bytes, &token, NULL));
    netcode_client_start(&rig->transport, &token, fake_port_send, &rig->port, network->now_ns);
    netcode_client_update(&rig->transport, network->now_ns);
    fake_network_advance(network, 0);
    ENSURE(rig->transport.state == NETCODE_CONNECTED);
    memcpy(rig->player.key, token.terms.client_key, NETCODE_KEY_BYTES);
    rig->player.sequence = rig->transport.sequence;
}

static void run(byte_reader *input) {
    byte_reader first;
    if (!next_step(input, &first)) {
        return;
    }
    server_rig rig = {specimen_gateway(read_u8(&first) % SPECIMEN_WORLDS),
                      .player = {.deliver = deliver, .wait = wait, .context = &rig}};
    rig.game->paused = read_u8(&first) == 'p';
    connect_player(&rig);
    peer_play(&rig.player, input);
    if (gateway_client_count(rig.game->gate) > 0) {
        gateway_client told = gateway_client_at(rig.game->gate, 0);
        ENSURE(told.loss >= 0 && told.loss <= 1 && told.round_trip_ms >= 0);
    }
    reach("an input", rig.game->buttons_seen);
    reach("a message", rig.game->applied[COMMAND_MESSAGE]);
    reach("snapshots", gateway_get_counters(rig.game->gate).snapshots > 2);
    check_world(rig.game->sim);
    fake_game_destroy(rig.game);
}

static void make_seeds(void) {
    seed_sessions(false);
}

const fuzz_target server_target = {"server", run, make_seeds, {"an input", "a message", "snapshots"}};
