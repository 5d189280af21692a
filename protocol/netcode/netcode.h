// What both ends of netcode 1.02 (STANDARD.md in mas-bandwidth/netcode) share with their callers.
#pragma once

#include "protocol/netcode/address.h"

// "FARFIELD" in ASCII. It never changes: netcode's refusals carry no reason, so versions are settled
// by the first payloads instead.
#define NETCODE_PROTOCOL_ID UINT64_C(0x4641524649454c44)

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

enum {
    NETCODE_KEY_BYTES = 32,
    NETCODE_MAC_BYTES = 16,
    NETCODE_USER_DATA_BYTES = 256,
    NETCODE_ADDRESSES_MAX = 32,
    DATAGRAM_MAX_BYTES = 1200,
    // What fits a datagram beside the prefix, the longest sequence number and the MAC.
    NETCODE_PAYLOAD_MAX_BYTES = DATAGRAM_MAX_BYTES - 1 - 8 - NETCODE_MAC_BYTES,
};

typedef struct {
    uint64_t now_ns; // monotonic, from any starting point
    uint64_t unix_s; // only token expiry looks at it
} net_time;

// `data` is valid during the call.
typedef void datagram_sender(void *context, const net_address *to, const uint8_t *data, size_t size);

// A connect token that has had its session. It matters until the token has expired and the session has ended.
typedef struct {
    uint8_t mac[NETCODE_MAC_BYTES];
    uint64_t expires_unix_s;
    uint64_t client_id;
    // How long its client may take to notice that the server is gone and to reach it again: the time-out,
    // once for each of the token's addresses. 0 when that is not known.
    uint32_t return_s;
} spent_token;

// Why a datagram, or a part of one, was not acted on.
typedef enum {
    DROP_NONE,
    DROP_WRONG_SIZE,
    DROP_WRONG_TYPE,
    DROP_WRONG_VERSION, // of netcode, or another protocol id
    DROP_UNKNOWN_ADDRESS,
    DROP_REPLAYED,
    DROP_UNDECRYPTABLE,
    DROP_TOKEN_EXPIRED,
    DROP_TOKEN_INVALID, // sealed with another key, or malformed
    DROP_TOKEN_FOR_OTHER_SERVER,
    DROP_TOKEN_USED,
    DROP_TOKEN_NOT_STORED, // its use cannot be written down
    DROP_CHALLENGE_INVALID,
    DROP_ALREADY_CONNECTED,
    DROP_SERVER_FULL,
    DROP_RATE_LIMITED,
    DROP_MALFORMED_PAYLOAD,
    DROP_INPUT_LATE,
    DROP_INPUT_TOO_EARLY,
    DROP_INBOX_FULL, // a segment, which its client will send again
    DROP_REASON_COUNT,
} drop_reason;

// In snake case, as metrics spell it.
const char *drop_reason_name(drop_reason reason);
