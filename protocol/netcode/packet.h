// netcode's packets: their framing, encryption and replay protection.
#pragma once

#include "common/base/bytes.h"
#include "protocol/netcode/token.h"

#define NETCODE_VERSION "NETCODE 1.02"
// How often handshake packets and keep-alives repeat.
#define NETCODE_REPEAT_NS (100 * NS_PER_MS)

enum {
    NETCODE_VERSION_BYTES = sizeof NETCODE_VERSION,
    REQUEST_BYTES = 1 + NETCODE_VERSION_BYTES + 8 + 8 + TOKEN_NONCE_BYTES + TOKEN_SEALED_BYTES,
    CHALLENGE_TOKEN_BYTES = 300,
    CHALLENGE_BYTES = 8 + CHALLENGE_TOKEN_BYTES,
    KEEP_ALIVE_BYTES = 8,
    PACKET_NONCE_BYTES = 12,
    DISCONNECT_COPIES = 6,
    REPLAY_WINDOW_PACKETS = 256,
};

typedef enum {
    PACKET_REQUEST,
    PACKET_DENIED,
    PACKET_CHALLENGE,
    PACKET_RESPONSE,
    PACKET_KEEP_ALIVE,
    PACKET_PAYLOAD,
    PACKET_DISCONNECT,
} packet_type;

typedef struct {
    size_t size;
    uint8_t data[DATAGRAM_MAX_BYTES];
} datagram;

// An encrypted packet whose header has been read.
typedef struct {
    packet_type type;
    uint64_t sequence;
    uint8_t prefix;
    const uint8_t *sealed;
    size_t sealed_size;
} sealed_packet;

// Zero has seen nothing.
typedef struct {
    uint64_t newest;
    uint64_t seen[REPLAY_WINDOW_PACKETS / 64];
} replay_window;

// Call it before any other use of libsodium, which is several times slower without it.
void netcode_start_crypto(void);

// The version and the protocol id, with which tokens, requests and all associated data begin.
void write_netcode_identity(byte_writer *writer);
bool read_netcode_identity(byte_reader *reader);

void packet_nonce(uint64_t sequence, uint8_t nonce[PACKET_NONCE_BYTES]);

// `size` is at most NETCODE_PAYLOAD_MAX_BYTES.
void packet_seal(packet_type type, uint64_t sequence, const uint8_t key[NETCODE_KEY_BYTES], const void *body,
                 size_t size, datagram *out);
// The checks that need no key. A request is not an encrypted packet.
drop_reason packet_peek(const uint8_t *data, size_t size, sealed_packet *packet);
// `window` may be NULL for the types that have no replay protection.
drop_reason packet_open(const sealed_packet *packet, const uint8_t key[NETCODE_KEY_BYTES],
                        replay_window *window, datagram *body);

// Times may arrive slightly out of order, so this never subtracts them.
static inline bool has_elapsed(uint64_t now_ns, uint64_t since_ns, uint64_t span_ns) {
    return now_ns >= since_ns + span_ns;
}

static inline bool has_timed_out(uint64_t now_ns, uint64_t since_ns, int32_t timeout_s) {
    return timeout_s > 0 && has_elapsed(now_ns, since_ns, (uint64_t)timeout_s * NS_PER_SECOND);
}

// An end that was itself frozen has not listened, so that time is not its peer's silence. Returns when
// the peer counts as last heard, given that this end last ran at `ran_ns`.
static inline uint64_t forgive_freeze(uint64_t heard_ns, uint64_t ran_ns, uint64_t now_ns) {
    bool was_frozen = has_elapsed(now_ns, ran_ns, 2 * NS_PER_SECOND);
    return was_frozen && heard_ns <= ran_ns ? heard_ns + (now_ns - ran_ns - NS_PER_SECOND) : heard_ns;
}
