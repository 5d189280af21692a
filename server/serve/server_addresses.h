// Works out which addresses a server gives to clients, and which it answers to.
#pragma once

#include "server/os/sockets.h"
#include "server/storage/server_file.h"

typedef struct {
    net_address items[SERVER_PUBLIC_MAX + 2];
    size_t count;
} address_list;

// Reads up to SERVER_PUBLIC_MAX addresses with commas between them. A client must be able to use each.
bool address_list_parse(const char *text, address_list *list, failure *why);

typedef struct {
    // A token must name one of these. The public ones come first; after them come the ones that reach
    // the socket from this machine, for which a public address may be no good.
    address_list accepted;
    size_t public_count;
} server_addresses;

server_addresses server_addresses_choose(const bound_socket *game, const address_list *given);
server_file server_addresses_describe(const server_addresses *addresses, const bound_socket *game,
                                      const bound_socket *admin_listener);
