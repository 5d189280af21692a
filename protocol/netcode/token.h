// Connect tokens: what a backend gives a client so that a server will let it in.
#pragma once

#include "protocol/netcode/netcode.h"

enum {
    CONNECT_TOKEN_BYTES = 2048,
    TOKEN_NONCE_BYTES = 24,
    TOKEN_SEALED_BYTES = 1024,
    TOKEN_DEFAULT_EXPIRES_S = 300,
    TOKEN_MAX_EXPIRES_S = 30 * 24 * 3600,
    TOKEN_DEFAULT_TIMEOUT_S = 15,
};

typedef struct {
    uint64_t client_id;
    const net_address *addresses; // the client tries them in order
    size_t address_count;         // 1 to NETCODE_ADDRESSES_MAX
    uint64_t now_unix_s;
    uint64_t expires_s; // how long it can start a session; 0 means the default
    int32_t timeout_s;  // the silence that ends the session; 0 means the default, negative never
    const void *user_data;
    size_t user_data_size; // up to NETCODE_USER_DATA_BYTES; the rest is zero
} token_request;

// Names the field at fault: "addresses", "expires" or "user_data".
bool token_mint(const token_request *request, const uint8_t private_key[NETCODE_KEY_BYTES],
                uint8_t token[CONNECT_TOKEN_BYTES], failure *why);

// What both parts of a token hold.
typedef struct {
    int32_t timeout_s;
    uint32_t address_count;
    net_address addresses[NETCODE_ADDRESSES_MAX];
    uint8_t client_key[NETCODE_KEY_BYTES]; // seals what the client sends
    uint8_t server_key[NETCODE_KEY_BYTES];
} token_terms;

// The part that a client can read.
typedef struct {
    uint64_t created_unix_s, expires_unix_s;
    uint8_t nonce[TOKEN_NONCE_BYTES];
    uint8_t sealed[TOKEN_SEALED_BYTES];
    token_terms terms;
} public_token;

// The part that only the backend and the server can read.
typedef struct {
    uint64_t client_id;
    token_terms terms;
    uint8_t user_data[NETCODE_USER_DATA_BYTES];
} private_token;

bool token_read(const void *data, size_t size, public_token *token, failure *why);
// False when it was sealed with another key or expiry, or is malformed.
bool token_open(const uint8_t sealed[TOKEN_SEALED_BYTES], const uint8_t nonce[TOKEN_NONCE_BYTES],
                uint64_t expires_unix_s, const uint8_t private_key[NETCODE_KEY_BYTES], private_token *token);
