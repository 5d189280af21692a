// Seals and opens packets:
//
//   prefix (sequence bytes << 4 | type) | sequence, 1 to 8 bytes | encrypted body | MAC
#include "protocol/netcode/packet.h"

#include "common/base/ensure.h"

#include <sodium.h>

enum {
    ASSOCIATED_BYTES = NETCODE_VERSION_BYTES + 8 + 1,
    PACKET_MIN_BYTES = 1 + 1 + NETCODE_MAC_BYTES,
};

const char *drop_reason_name(drop_reason reason) {
    static const char *const names[DROP_REASON_COUNT] = {
        [DROP_NONE] = "none",
        [DROP_WRONG_SIZE] = "wrong_size",
        [DROP_WRONG_TYPE] = "wrong_type",
        [DROP_WRONG_VERSION] = "wrong_version",
        [DROP_UNKNOWN_ADDRESS] = "unknown_address",
        [DROP_REPLAYED] = "replayed",
        [DROP_UNDECRYPTABLE] = "undecryptable",
        [DROP_TOKEN_EXPIRED] = "token_expired",
        [DROP_TOKEN_INVALID] = "token_invalid",
        [DROP_TOKEN_FOR_OTHER_SERVER] = "token_for_other_server",
        [DROP_TOKEN_USED] = "token_used",
        [DROP_TOKEN_NOT_STORED] = "token_not_stored",
        [DROP_CHALLENGE_INVALID] = "challenge_invalid",
        [DROP_ALREADY_CONNECTED] = "already_connected",
        [DROP_SERVER_FULL] = "server_full",
        [DROP_RATE_LIMITED] = "rate_limited",
        [DROP_MALFORMED_PAYLOAD] = "malformed_payload",
        [DROP_INPUT_LATE] = "input_late",
        [DROP_INPUT_TOO_EARLY] = "input_too_early",
        [DROP_INBOX_FULL] = "inbox_full",
    };
    return names[reason];
}

void netcode_start_crypto(void) {
    ENSURE(sodium_init() >= 0);
}

void write_netcode_identity(byte_writer *writer) {
    write_bytes(writer, NETCODE_VERSION, NETCODE_VERSION_BYTES);
    write_u64(writer, NETCODE_PROTOCOL_ID);
}

bool read_netcode_identity(byte_reader *reader) {
    const uint8_t *version = reader_take(reader, NETCODE_VERSION_BYTES);
    return version && memcmp(version, NETCODE_VERSION, NETCODE_VERSION_BYTES) == 0 &&
           read_u64(reader) == NETCODE_PROTOCOL_ID;
}

void packet_nonce(uint64_t sequence, uint8_t nonce[PACKET_NONCE_BYTES]) {
    store_little_endian(nonce, 0, 4);
    store_little_endian(nonce + 4, sequence, 8);
}

static void associated_data(uint8_t prefix, uint8_t data[ASSOCIATED_BYTES]) {
    byte_writer writer = writer_over(data, ASSOCIATED_BYTES);
    write_netcode_identity(&writer);
    write_u8(&writer, prefix);
}

void packet_seal(packet_type type, uint64_t sequence, const uint8_t key[NETCODE_KEY_BYTES], const void *body,
                 size_t size, datagram *out) {
    ENSURE(size <= NETCODE_PAYLOAD_MAX_BYTES);
    size_t sequence_bytes = 1;
    while (sequence_bytes < 8 && sequence >> (8 * sequence_bytes) != 0) {
        sequence_bytes++;
    }
    out->data[0] = (uint8_t)(sequence_bytes << 4 | type);
    store_little_endian(out->data + 1, sequence, sequence_bytes);
    uint8_t associated[ASSOCIATED_BYTES];
    uint8_t nonce[PACKET_NONCE_BYTES];
    associated_data(out->data[0], associated);
    packet_nonce(sequence, nonce);
    (void)crypto_aead_chacha20poly1305_ietf_encrypt(out->data + 1 + sequence_bytes, NULL, body, size,
                                                    associated, sizeof associated, NULL, nonce, key);
    out->size = 1 + sequence_bytes + size + NETCODE_MAC_BYTES;
}

drop_reason packet_peek(const uint8_t *data, size_t size, sealed_packet *packet) {
    if (size < PACKET_MIN_BYTES || size > DATAGRAM_MAX_BYTES) {
        return DROP_WRONG_SIZE;
    }
    unsigned type = data[0] & 15;
    size_t sequence_bytes = data[0] >> 4;
    if (type == PACKET_REQUEST || type > PACKET_DISCONNECT || sequence_bytes < 1 || sequence_bytes > 8) {
        return DROP_WRONG_TYPE;
    }
    if (size < 1 + sequence_bytes + NETCODE_MAC_BYTES) {
        return DROP_WRONG_SIZE;
    }
    *packet = (sealed_packet){(packet_type)type, load_little_endian(data + 1, sequence_bytes), data[0],
                              data + 1 + sequence_bytes, size - 1 - sequence_bytes};
    return DROP_NONE;
}

static uint64_t *seen_word(replay_window *window, uint64_t sequence) {
    return &window->seen[sequence % REPLAY_WINDOW_PACKETS / 64];
}

static uint64_t seen_bit(uint64_t sequence) {
    return UINT64_C(1) << (sequence % 64);
}

static bool is_replayed(replay_window *window, uint64_t sequence) {
    return sequence <= window->newest && (window->newest - sequence >= REPLAY_WINDOW_PACKETS ||
                                          (*seen_word(window, sequence) & seen_bit(sequence)) != 0);
}

static void note_seen(replay_window *window, uint64_t sequence) {
    if (sequence > window->newest) {
        for (uint64_t back = 1; back < sequence - window->newest && back < REPLAY_WINDOW_PACKETS; back++) {
            *seen_word(window, sequence - back) &= ~seen_bit(sequence - back);
        }
        window->newest = sequence;
    }
    *seen_word(window, sequence) |= seen_bit(sequence);
}

static bool body_size_fits(packet_type type, size_t size) {
    switch (type) {
    case PACKET_CHALLENGE:
    case PACKET_RESPONSE:
        return size == CHALLENGE_BYTES;
    case PACKET_KEEP_ALIVE:
        return size == KEEP_ALIVE_BYTES;
    case PACKET_PAYLOAD:
        return size > 0;
    default:
        return size == 0;
    }
}

drop_reason packet_open(const sealed_packet *packet, const uint8_t key[NETCODE_KEY_BYTES],
                        replay_window *window, datagram *body) {
    bool is_protected = packet->type >= PACKET_KEEP_ALIVE;
    if (is_protected && is_replayed(window, packet->sequence)) {
        return DROP_REPLAYED;
    }
    uint8_t associated[ASSOCIATED_BYTES];
    uint8_t nonce[PACKET_NONCE_BYTES];
    associated_data(packet->prefix, associated);
    packet_nonce(packet->sequence, nonce);
    if (crypto_aead_chacha20poly1305_ietf_decrypt(body->data, NULL, NULL, packet->sealed, packet->sealed_size,
                                                  associated, sizeof associated, nonce, key) != 0) {
        return DROP_UNDECRYPTABLE;
    }
    if (is_protected) {
        note_seen(window, packet->sequence);
    }
    body->size = packet->sealed_size - NETCODE_MAC_BYTES;
    return body_size_fits(packet->type, body->size) ? DROP_NONE : DROP_WRONG_SIZE;
}
