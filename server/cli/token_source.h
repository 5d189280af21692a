// What a command needs to mint tokens for the server that runs on a data directory.
#pragma once

#include "protocol/netcode/token.h"
#include "server/storage/server_file.h"

typedef struct {
    uint8_t private_key[NETCODE_KEY_BYTES];
    net_address addresses[SERVER_PUBLIC_MAX + 1];
    size_t address_count;
} token_source;

// The addresses are the server's public ones. `local_first` puts the one that this machine reaches it by
// before them. `public_text`, when it is not NULL, names the only one, and no server need be running.
bool token_source_open(const char *directory, const char *public_text, bool local_first, token_source *source,
                       failure *why);
// Fills in the request's addresses and time.
bool token_source_mint(const token_source *source, token_request *request, uint8_t token[CONNECT_TOKEN_BYTES],
                       failure *why);
