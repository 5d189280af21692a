// Combines the bound addresses with the public ones.
#include "server/serve/server_addresses.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    ENTRY_BYTES = 512
};

static void add_once(address_list *list, net_address address) {
    for (size_t i = 0; i < list->count; i++) {
        if (address_equal(&list->items[i], &address)) {
            return;
        }
    }
    list->items[list->count++] = address;
}

bool address_list_parse(const char *text, address_list *list, failure *why) {
    *list = (address_list){0};
    do {
        if (list->count == SERVER_PUBLIC_MAX) {
            return refuse(why, FAILURE_TOO_LARGE, NULL, "at most %d addresses can be given",
                          SERVER_PUBLIC_MAX);
        }
        text += strspn(text, " ");
        size_t length = strcspn(text, ",");
        char entry[ENTRY_BYTES];
        (void)snprintf(entry, sizeof entry, "%.*s", (int)length, text);
        net_address *address = &list->items[list->count++];
        if (!address_resolve(entry, address, why)) {
            return false;
        }
        if (address_is_any(address)) {
            return refuse(why, FAILURE_INVALID, NULL,
                          "no client can connect to %s; give an address of this server", entry);
        }
        text += length;
    } while (*text++ == ',');
    return true;
}

server_addresses server_addresses_choose(const bound_socket *game, const address_list *given) {
    server_addresses chosen = {0};
    for (size_t i = 0; i < given->count; i++) {
        net_address address = given->items[i];
        address.port = address.port ? address.port : game->address.port;
        add_once(&chosen.accepted, address);
    }
    chosen.public_count = chosen.accepted.count;
    add_once(&chosen.accepted, socket_local_address(game));
    if (address_is_any(&game->address) && game->address.family == ADDRESS_IPV6) {
        add_once(&chosen.accepted, address_ipv6((const uint8_t[16]){[15] = 1}, game->address.port));
    }
    if (chosen.public_count == 0) {
        chosen.public_count = chosen.accepted.count;
    }
    return chosen;
}

server_file server_addresses_describe(const server_addresses *addresses, const bound_socket *game,
                                      const bound_socket *admin_listener) {
    server_file about = {.pid = getpid(), .public_count = addresses->public_count};
    net_address local = socket_local_address(game);
    address_format(&local, about.game);
    local = socket_local_address(admin_listener);
    address_format(&local, about.admin);
    for (size_t i = 0; i < addresses->public_count; i++) {
        address_format(&addresses->accepted.items[i], about.public_addresses[i]);
    }
    return about;
}
