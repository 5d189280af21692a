// One end of a session, played by the fuzzer. It holds the session's key, so what it sends is decrypted.
//
// A step's first byte is its kind in the low two bits, then PEER_SKIPS and PEER_IS_DEAF, and in the high four
// how many times FAKE_STEP_NS pass before it is sent.
#pragma once

#include "protocol/channel/acks.h"
#include "protocol/channel/stream.h"
#include "protocol/netcode/packet.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/fake_game.h"

typedef enum {
    PEER_PAYLOAD,      // as it is
    PEER_ACKNOWLEDGES, // u8 type, and what follows the acknowledgements, which are filled in
    PEER_MESSAGE,      // u8 type and body, which are cut into segments
    PEER_LONG_MESSAGE, // u8 power of two first: the same, with that many copies of the body
} peer_step;

enum {
    PEER_SKIPS = 4,   // a few sequence numbers, as if packets were lost
    PEER_IS_DEAF = 8, // and so never acknowledges what is sent to it meanwhile
};

typedef struct {
    bool is_server;
    uint8_t key[NETCODE_KEY_BYTES];
    uint64_t sequence, now_ns;
    void (*deliver)(void *context, const datagram *sealed);
    void (*wait)(void *context); // FAKE_STEP_NS
    void *context;

    bool deaf;
    ack_tracker acks;
    stream_sender outgoing;
    server_timing timing;
} fuzz_peer;

// Takes note of a datagram from the other end.
void peer_hears(fuzz_peer *self, const uint8_t *data, size_t size);
void peer_send(fuzz_peer *self, packet_type type, const void *body, size_t size);
// Plays all the steps that are left, and frees what that took.
void peer_play(fuzz_peer *self, byte_reader *input);

// A gateway on a specimen world.
fake_game *specimen_gateway(size_t index);
far_client_config specimen_client_config(void);
// Makes seeds of what one end sends in a real session in each specimen world. A seed's first step is the
// world's index.
void seed_sessions(bool of_server);
