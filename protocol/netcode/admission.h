// The server's half of netcode's handshake: from a request to a client that has proved its address.
// Beyond the standard, a token is good for one session only, since a second would repeat nonces.
#pragma once

#include "protocol/netcode/packet.h"

enum {
    HANDSHAKES_MAX = 32768,
    SPENT_TOKENS_MAX = 1 << 20,
};

typedef struct admission admission;

// A client whose token is good.
typedef struct {
    net_address address;
    uint64_t client_id;
    spent_token token;
    int32_t timeout_s;
    uint8_t client_key[NETCODE_KEY_BYTES], server_key[NETCODE_KEY_BYTES];
    uint8_t user_data[NETCODE_USER_DATA_BYTES];
} applicant;

admission *admission_create(const uint8_t private_key[NETCODE_KEY_BYTES], const net_address *public_addresses,
                            size_t address_count);
void admission_destroy(admission *door);

// Each gives the applicant, valid until the next call that changes `door`, or the reason for none.
drop_reason admission_read_request(admission *door, const net_address *from, const uint8_t *data, size_t size,
                                   net_time time, const applicant **who);
drop_reason admission_read_response(admission *door, const net_address *from, const sealed_packet *packet,
                                    const applicant **who);

void admission_write_challenge(admission *door, const applicant *who, datagram *out);
void admission_write_denial(admission *door, const applicant *who, datagram *out);

// Refuses the token from now on, and ends its handshake if it has one.
void admission_spend(admission *door, spent_token token);

// Forgets handshakes that were never finished.
void admission_update(admission *door, uint64_t now_ns);
bool admission_is_idle(const admission *door);
