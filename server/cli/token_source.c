// Reads the private key and server.json.
#include "server/cli/token_source.h"

#include "server/os/clock.h"
#include "server/storage/secrets.h"

static bool add_address(token_source *source, const char *text, failure *why) {
    net_address address;
    if (!address_parse(text, &address, why)) {
        return false;
    }
    if (source->address_count == 0 || !address_equal(&address, &source->addresses[0])) {
        source->addresses[source->address_count++] = address;
    }
    return true;
}

static bool add_server_addresses(token_source *source, const char *directory, bool local_first,
                                 failure *why) {
    server_file server;
    if (!server_file_read(directory, &server, why) ||
        (local_first && !add_address(source, server.game, why))) {
        return false;
    }
    for (size_t i = 0; i < server.public_count; i++) {
        if (!add_address(source, server.public_addresses[i], why)) {
            return false;
        }
    }
    return true;
}

bool token_source_open(const char *directory, const char *public_text, bool local_first, token_source *source,
                       failure *why) {
    *source = (token_source){0};
    bool has_addresses = public_text ? add_address(source, public_text, why)
                                     : add_server_addresses(source, directory, local_first, why);
    if (!has_addresses && !local_first && why && why->code == FAILURE_NOT_FOUND) {
        return refuse(why, FAILURE_NOT_FOUND, NULL,
                      "no server is running on %s; start it, or give its address with --public", directory);
    }
    return has_addresses && secrets_read_private_key(directory, source->private_key, why);
}

bool token_source_mint(const token_source *source, token_request *request, uint8_t token[CONNECT_TOKEN_BYTES],
                       failure *why) {
    request->addresses = source->addresses;
    request->address_count = source->address_count;
    request->now_unix_s = clock_wall_ms() / 1000;
    return token_mint(request, source->private_key, token, why);
}
