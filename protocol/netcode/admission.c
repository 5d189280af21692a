// Checks run from cheapest to dearest: a repeated or spent token is known by its MAC, so only a new one
// is decrypted, and only that is rate-limited. Junk therefore never delays a handshake under way.
#include "protocol/netcode/admission.h"

#include "common/base/ensure.h"
#include "common/base/memory.h"
#include "protocol/netcode/lookup.h"
#include "protocol/netcode/rate_limit.h"

#include <sodium.h>

enum {
    // New tokens a second. A host's share is large because a campus or a load test is one host.
    TOKENS_PER_ENDPOINT = 50,
    TOKENS_PER_HOST = 10000,
    TOKENS_IN_ALL = 50000,
    BUCKETS = 4096,
    ANSWERS_PER_HANDSHAKE = 30,
    HANDSHAKE_MAX_S = 30,
    SPENT_SWEEP_S = 60,
    RETURN_MAX_S = 24 * 3600,
    CHALLENGE_PLAIN_BYTES = CHALLENGE_TOKEN_BYTES - NETCODE_MAC_BYTES,
};

typedef struct {
    applicant who;               // first, so that a pointer to it is one to the handshake
    uint64_t challenge_sequence; // ties the response to this address and this token
    uint64_t began_ns;
    rate_limit answers;
} handshake;

struct admission {
    uint8_t private_key[NETCODE_KEY_BYTES], challenge_key[NETCODE_KEY_BYTES];
    net_address addresses[NETCODE_ADDRESSES_MAX];
    size_t address_count;
    uint64_t packet_sequence, challenge_sequence;

    ARRAY(handshake) handshakes;
    lookup by_address, by_mac; // to indices of handshakes
    uint64_t expired_ns;

    lookup spent; // from MAC to expiry
    uint64_t swept_unix_s;
    // The latest expiry among forgotten tokens. Setting the wall clock back must not revive them.
    uint64_t forgotten_unix_s;

    uint64_t bucket_seed;
    rate_limit endpoints[BUCKETS], hosts[BUCKETS], everyone;
};

admission *admission_create(const uint8_t private_key[NETCODE_KEY_BYTES], const net_address *public_addresses,
                            size_t address_count) {
    ENSURE(address_count >= 1 && address_count <= NETCODE_ADDRESSES_MAX);
    netcode_start_crypto();
    admission *door = memory_zeroed(1, sizeof *door);
    memcpy(door->private_key, private_key, NETCODE_KEY_BYTES);
    memcpy(door->addresses, public_addresses, address_count * sizeof *public_addresses);
    door->address_count = address_count;
    randombytes_buf(door->challenge_key, NETCODE_KEY_BYTES);
    randombytes_buf(&door->bucket_seed, sizeof door->bucket_seed);
    // Sessions count under the same keys, and an earlier run may have challenged the same token, so this
    // starts far above them and at random, with room to count.
    randombytes_buf(&door->packet_sequence, sizeof door->packet_sequence);
    door->packet_sequence = door->packet_sequence >> 2 | UINT64_C(1) << 63;
    return door;
}

void admission_destroy(admission *door) {
    ARRAY_FREE(door->handshakes);
    lookup_free(&door->by_address);
    lookup_free(&door->by_mac);
    lookup_free(&door->spent);
    sodium_memzero(door, sizeof *door);
    memory_free(door);
}

static handshake *find_handshake(admission *door, const lookup *table, lookup_key key) {
    const uint64_t *index = lookup_find(table, key);
    return index ? &door->handshakes.items[*index] : NULL;
}

static void index_handshake(admission *door, const handshake *entry) {
    uint64_t index = (uint64_t)(entry - door->handshakes.items);
    lookup_set(&door->by_address, key_of_address(&entry->who.address), index);
    lookup_set(&door->by_mac, key_of_mac(entry->who.token.mac), index);
}

static void end_handshake(admission *door, handshake *entry) {
    if (!entry) {
        return;
    }
    lookup_remove(&door->by_address, key_of_address(&entry->who.address));
    lookup_remove(&door->by_mac, key_of_mac(entry->who.token.mac));
    const handshake *last = &door->handshakes.items[--door->handshakes.count];
    if (entry != last) {
        *entry = *last;
        index_handshake(door, entry);
    }
}

static void sweep_spent(admission *door, uint64_t now_unix_s) {
    if (now_unix_s - door->swept_unix_s < SPENT_SWEEP_S) {
        return;
    }
    door->swept_unix_s = now_unix_s;
    for (size_t i = 0; i < door->spent.capacity; i++) {
        const lookup_entry *entry = &door->spent.entries[i];
        // Removal may shift another entry into this place.
        while (lookup_entry_is_used(entry) && entry->value <= now_unix_s) {
            if (entry->value > door->forgotten_unix_s) {
                door->forgotten_unix_s = entry->value;
            }
            lookup_remove(&door->spent, entry->key);
        }
    }
}

static bool may_decrypt(admission *door, const net_address *from, uint64_t now_ns) {
    net_address host = *from;
    host.port = 0;
    memset(host.bytes + 8, 0, 8); // one subscriber has a whole IPv6 /64
    size_t endpoint_index = key_hash(key_of_address(from), door->bucket_seed) % BUCKETS;
    size_t host_index = key_hash(key_of_address(&host), door->bucket_seed) % BUCKETS;
    return rate_limit_take(&door->endpoints[endpoint_index], TOKENS_PER_ENDPOINT, now_ns) &&
           rate_limit_take(&door->hosts[host_index], TOKENS_PER_HOST, now_ns) &&
           rate_limit_take(&door->everyone, TOKENS_IN_ALL, now_ns);
}

static bool names_this_server(const admission *door, const token_terms *terms) {
    for (size_t i = 0; i < terms->address_count; i++) {
        for (size_t j = 0; j < door->address_count; j++) {
            if (address_equal(&terms->addresses[i], &door->addresses[j])) {
                return true;
            }
        }
    }
    return false;
}

static uint32_t time_to_return_s(const token_terms *terms) {
    uint64_t seconds = terms->timeout_s > 0 ? (uint64_t)terms->timeout_s * terms->address_count : 0;
    return seconds < RETURN_MAX_S ? (uint32_t)seconds : RETURN_MAX_S;
}

static const applicant *begin_handshake(admission *door, const net_address *from, const private_token *token,
                                        const spent_token *name, uint64_t now_ns) {
    end_handshake(door, find_handshake(door, &door->by_address, key_of_address(from)));
    handshake *entry = ARRAY_ADD(door->handshakes);
    *entry = (handshake){
        .who = {*from, token->client_id, *name, token->terms.timeout_s},
        .challenge_sequence = door->challenge_sequence++,
        .began_ns = now_ns,
    };
    memcpy(entry->who.client_key, token->terms.client_key, NETCODE_KEY_BYTES);
    memcpy(entry->who.server_key, token->terms.server_key, NETCODE_KEY_BYTES);
    memcpy(entry->who.user_data, token->user_data, NETCODE_USER_DATA_BYTES);
    index_handshake(door, entry);
    return &entry->who;
}

drop_reason admission_read_request(admission *door, const net_address *from, const uint8_t *data, size_t size,
                                   net_time time, const applicant **who) {
    if (size != REQUEST_BYTES) {
        return DROP_WRONG_SIZE;
    }
    byte_reader reader = reader_over(data + 1, size - 1);
    if (!read_netcode_identity(&reader)) {
        return DROP_WRONG_VERSION;
    }
    spent_token name = {.expires_unix_s = read_u64(&reader)};
    const uint8_t *nonce = reader_take(&reader, TOKEN_NONCE_BYTES);
    const uint8_t *sealed = reader_take(&reader, TOKEN_SEALED_BYTES);
    memcpy(name.mac, data + size - NETCODE_MAC_BYTES, NETCODE_MAC_BYTES);
    if (name.expires_unix_s <= time.unix_s || name.expires_unix_s <= door->forgotten_unix_s) {
        return DROP_TOKEN_EXPIRED;
    }
    handshake *known = find_handshake(door, &door->by_mac, key_of_mac(name.mac));
    if (lookup_find(&door->spent, key_of_mac(name.mac)) ||
        (known && !address_equal(&known->who.address, from))) {
        return DROP_TOKEN_USED;
    }
    if (known) {
        *who = &known->who;
        return rate_limit_take(&known->answers, ANSWERS_PER_HANDSHAKE, time.now_ns) ? DROP_NONE
                                                                                    : DROP_RATE_LIMITED;
    }
    if (!may_decrypt(door, from, time.now_ns)) {
        return DROP_RATE_LIMITED;
    }
    private_token token;
    if (!token_open(sealed, nonce, name.expires_unix_s, door->private_key, &token)) {
        return DROP_TOKEN_INVALID;
    }
    if (!names_this_server(door, &token.terms)) {
        return DROP_TOKEN_FOR_OTHER_SERVER;
    }
    sweep_spent(door, time.unix_s);
    if (door->handshakes.count >= HANDSHAKES_MAX || door->spent.count >= SPENT_TOKENS_MAX) {
        return DROP_RATE_LIMITED;
    }
    name.client_id = token.client_id;
    name.return_s = time_to_return_s(&token.terms);
    *who = begin_handshake(door, from, &token, &name, time.now_ns);
    return DROP_NONE;
}

// The same every time for one handshake, so a response is checked by making it again.
static void make_challenge(const admission *door, const handshake *entry, uint8_t body[CHALLENGE_BYTES]) {
    uint8_t plain[CHALLENGE_PLAIN_BYTES] = {0};
    uint8_t nonce[PACKET_NONCE_BYTES];
    store_little_endian(plain, entry->who.client_id, 8);
    memcpy(plain + 8, entry->who.user_data, NETCODE_USER_DATA_BYTES);
    packet_nonce(entry->challenge_sequence, nonce);
    store_little_endian(body, entry->challenge_sequence, 8);
    (void)crypto_aead_chacha20poly1305_ietf_encrypt(body + 8, NULL, plain, sizeof plain, NULL, 0, NULL, nonce,
                                                    door->challenge_key);
}

drop_reason admission_read_response(admission *door, const net_address *from, const sealed_packet *packet,
                                    const applicant **who) {
    const handshake *entry = find_handshake(door, &door->by_address, key_of_address(from));
    if (!entry) {
        return DROP_UNKNOWN_ADDRESS;
    }
    datagram body;
    drop_reason reason = packet_open(packet, entry->who.client_key, NULL, &body);
    if (reason != DROP_NONE) {
        return reason;
    }
    uint8_t expected[CHALLENGE_BYTES];
    make_challenge(door, entry, expected);
    *who = &entry->who;
    return sodium_memcmp(body.data, expected, sizeof expected) == 0 ? DROP_NONE : DROP_CHALLENGE_INVALID;
}

void admission_write_challenge(admission *door, const applicant *who, datagram *out) {
    uint8_t body[CHALLENGE_BYTES];
    make_challenge(door, (const handshake *)who, body);
    packet_seal(PACKET_CHALLENGE, door->packet_sequence++, who->server_key, body, sizeof body, out);
}

void admission_write_denial(admission *door, const applicant *who, datagram *out) {
    packet_seal(PACKET_DENIED, door->packet_sequence++, who->server_key, "", 0, out);
}

void admission_spend(admission *door, spent_token token) {
    lookup_set(&door->spent, key_of_mac(token.mac), token.expires_unix_s);
    end_handshake(door, find_handshake(door, &door->by_mac, key_of_mac(token.mac)));
}

void admission_update(admission *door, uint64_t now_ns) {
    if (!has_elapsed(now_ns, door->expired_ns, NETCODE_REPEAT_NS)) {
        return;
    }
    door->expired_ns = now_ns;
    for (size_t i = door->handshakes.count; i-- > 0;) {
        handshake *entry = &door->handshakes.items[i];
        if (has_timed_out(now_ns, entry->began_ns, entry->who.timeout_s) ||
            has_timed_out(now_ns, entry->began_ns, HANDSHAKE_MAX_S)) {
            end_handshake(door, entry);
        }
    }
}

bool admission_is_idle(const admission *door) {
    return door->handshakes.count == 0;
}
