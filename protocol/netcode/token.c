// Mints and reads connect tokens.
#include "protocol/netcode/token.h"

#include "protocol/netcode/packet.h"

#include <inttypes.h>
#include <sodium.h>

enum {
    TOKEN_PLAIN_BYTES = TOKEN_SEALED_BYTES - NETCODE_MAC_BYTES,
    ASSOCIATED_BYTES = NETCODE_VERSION_BYTES + 8 + 8,
};

static void write_address(byte_writer *writer, const net_address *address) {
    write_u8(writer, (uint8_t)address->family);
    if (address->family == ADDRESS_IPV4) {
        write_bytes(writer, address->bytes, 4);
    } else {
        for (size_t i = 0; i < sizeof address->bytes; i += 2) {
            write_u16(writer, (uint16_t)(address->bytes[i] << 8 | address->bytes[i + 1]));
        }
    }
    write_u16(writer, address->port);
}

static net_address read_address(byte_reader *reader) {
    uint8_t bytes[16];
    uint8_t family = read_u8(reader);
    if (family == ADDRESS_IPV4) {
        read_bytes(reader, bytes, 4);
        return address_ipv4(bytes, read_u16(reader));
    }
    reader->failed |= family != ADDRESS_IPV6;
    for (size_t i = 0; i < sizeof bytes; i += 2) {
        bytes[i + 1] = read_u8(reader);
        bytes[i] = read_u8(reader);
    }
    return address_ipv6(bytes, read_u16(reader));
}

static void write_terms(byte_writer *writer, const token_terms *terms) {
    write_u32(writer, (uint32_t)terms->timeout_s);
    write_u32(writer, terms->address_count);
    for (uint32_t i = 0; i < terms->address_count; i++) {
        write_address(writer, &terms->addresses[i]);
    }
    write_bytes(writer, terms->client_key, NETCODE_KEY_BYTES);
    write_bytes(writer, terms->server_key, NETCODE_KEY_BYTES);
}

static void read_terms(byte_reader *reader, token_terms *terms) {
    terms->timeout_s = (int32_t)read_u32(reader);
    terms->address_count = read_u32(reader);
    reader->failed |= terms->address_count < 1 || terms->address_count > NETCODE_ADDRESSES_MAX;
    for (uint32_t i = 0; i < terms->address_count && !reader->failed; i++) {
        terms->addresses[i] = read_address(reader);
    }
    read_bytes(reader, terms->client_key, NETCODE_KEY_BYTES);
    read_bytes(reader, terms->server_key, NETCODE_KEY_BYTES);
}

static void associated_data(uint64_t expires_unix_s, uint8_t data[ASSOCIATED_BYTES]) {
    byte_writer writer = writer_over(data, ASSOCIATED_BYTES);
    write_netcode_identity(&writer);
    write_u64(&writer, expires_unix_s);
}

static bool check_request(const token_request *request, failure *why) {
    if (request->address_count < 1 || request->address_count > NETCODE_ADDRESSES_MAX) {
        return refuse(why, FAILURE_INVALID, "addresses", "a token names 1 to %d addresses",
                      NETCODE_ADDRESSES_MAX);
    }
    for (size_t i = 0; i < request->address_count; i++) {
        const net_address *address = &request->addresses[i];
        char text[ADDRESS_TEXT_BYTES];
        if (address->port == 0 || address_is_any(address)) {
            return refuse(why, FAILURE_INVALID, "addresses",
                          "no client can reach %s: give the server a public address",
                          address_format(address, text));
        }
    }
    if (request->expires_s > TOKEN_MAX_EXPIRES_S) {
        return refuse(why, FAILURE_INVALID, "expires", "a token lasts at most %d seconds, not %" PRIu64,
                      TOKEN_MAX_EXPIRES_S, request->expires_s);
    }
    if (request->user_data_size > NETCODE_USER_DATA_BYTES) {
        return refuse(why, FAILURE_TOO_LARGE, "user_data", "a token holds at most %d bytes of user data",
                      NETCODE_USER_DATA_BYTES);
    }
    return true;
}

static void seal_private_part(const token_request *request, const uint8_t private_key[NETCODE_KEY_BYTES],
                              public_token *token) {
    uint8_t plain[TOKEN_PLAIN_BYTES] = {0};
    byte_writer writer = writer_over(plain, sizeof plain);
    write_u64(&writer, request->client_id);
    write_terms(&writer, &token->terms);
    if (request->user_data_size > 0) {
        write_bytes(&writer, request->user_data, request->user_data_size);
    }
    uint8_t associated[ASSOCIATED_BYTES];
    associated_data(token->expires_unix_s, associated);
    (void)crypto_aead_xchacha20poly1305_ietf_encrypt(token->sealed, NULL, plain, sizeof plain, associated,
                                                     sizeof associated, NULL, token->nonce, private_key);
}

bool token_mint(const token_request *request, const uint8_t private_key[NETCODE_KEY_BYTES],
                uint8_t token[CONNECT_TOKEN_BYTES], failure *why) {
    if (!check_request(request, why)) {
        return false;
    }
    netcode_start_crypto();
    public_token fresh = {
        .created_unix_s = request->now_unix_s,
        .expires_unix_s =
            request->now_unix_s + (request->expires_s ? request->expires_s : TOKEN_DEFAULT_EXPIRES_S),
        .terms = {.timeout_s = request->timeout_s ? request->timeout_s : TOKEN_DEFAULT_TIMEOUT_S,
                  .address_count = (uint32_t)request->address_count},
    };
    memcpy(fresh.terms.addresses, request->addresses, request->address_count * sizeof(net_address));
    randombytes_buf(fresh.nonce, sizeof fresh.nonce);
    randombytes_buf(fresh.terms.client_key, NETCODE_KEY_BYTES);
    randombytes_buf(fresh.terms.server_key, NETCODE_KEY_BYTES);
    seal_private_part(request, private_key, &fresh);

    memset(token, 0, CONNECT_TOKEN_BYTES);
    byte_writer writer = writer_over(token, CONNECT_TOKEN_BYTES);
    write_netcode_identity(&writer);
    write_u64(&writer, fresh.created_unix_s);
    write_u64(&writer, fresh.expires_unix_s);
    write_bytes(&writer, fresh.nonce, sizeof fresh.nonce);
    write_bytes(&writer, fresh.sealed, sizeof fresh.sealed);
    write_terms(&writer, &fresh.terms);
    return true;
}

bool token_read(const void *data, size_t size, public_token *token, failure *why) {
    if (!data || size != CONNECT_TOKEN_BYTES) {
        return refuse(why, FAILURE_INVALID, "token", "a connect token is %d bytes, not %" PRIu64,
                      CONNECT_TOKEN_BYTES, data ? (uint64_t)size : 0);
    }
    byte_reader reader = reader_over(data, size);
    if (!read_netcode_identity(&reader)) {
        return refuse(why, FAILURE_INVALID, "token",
                      "this is not a netcode 1.02 token with protocol id 0x%" PRIx64, NETCODE_PROTOCOL_ID);
    }
    token->created_unix_s = read_u64(&reader);
    token->expires_unix_s = read_u64(&reader);
    read_bytes(&reader, token->nonce, sizeof token->nonce);
    read_bytes(&reader, token->sealed, sizeof token->sealed);
    read_terms(&reader, &token->terms);
    if (reader.failed) {
        return refuse(why, FAILURE_INVALID, "token", "the token's list of servers is malformed");
    }
    if (token->created_unix_s > token->expires_unix_s) {
        return refuse(why, FAILURE_INVALID, "token", "the token expires before it was made");
    }
    return true;
}

bool token_open(const uint8_t sealed[TOKEN_SEALED_BYTES], const uint8_t nonce[TOKEN_NONCE_BYTES],
                uint64_t expires_unix_s, const uint8_t private_key[NETCODE_KEY_BYTES], private_token *token) {
    uint8_t plain[TOKEN_PLAIN_BYTES];
    uint8_t associated[ASSOCIATED_BYTES];
    associated_data(expires_unix_s, associated);
    if (crypto_aead_xchacha20poly1305_ietf_decrypt(plain, NULL, NULL, sealed, TOKEN_SEALED_BYTES, associated,
                                                   sizeof associated, nonce, private_key) != 0) {
        return false;
    }
    byte_reader reader = reader_over(plain, sizeof plain);
    token->client_id = read_u64(&reader);
    read_terms(&reader, &token->terms);
    read_bytes(&reader, token->user_data, sizeof token->user_data);
    return !reader.failed;
}
