// Looks up names and binds sockets.
#include "server/os/sockets.h"

#include "protocol/socket/socket_address.h"
#include "server/os/files.h"

#include <ctype.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

enum {
    LISTEN_BACKLOG = 512
};

// A name has a letter, so that a mistyped number is never sent to a resolver.
static bool is_host_name(const char *text, size_t length) {
    bool has_letter = false;
    for (size_t i = 0; i < length; i++) {
        if (!isalnum((unsigned char)text[i]) && !strchr(".-_", text[i])) {
            return false;
        }
        has_letter |= isalpha((unsigned char)text[i]) != 0;
    }
    return has_letter && length < NI_MAXHOST;
}

static bool look_up(const char *name, net_address *address, failure *why) {
    struct addrinfo *found = NULL;
    int status = getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_DGRAM}, &found);
    if (status != 0) {
        // Only an answer that there is no such name puts the name at fault. Any other failure may pass.
        bool is_unknown = status == EAI_NONAME || status == EAI_NODATA || status == EAI_ADDRFAMILY;
        return refuse(why, is_unknown ? FAILURE_INVALID : FAILURE_SYSTEM, NULL, "cannot look up %s: %s", name,
                      status == EAI_SYSTEM ? strerror(errno) : gai_strerror(status));
    }
    *address = address_from_socket(found->ai_addr);
    for (const struct addrinfo *entry = found; entry; entry = entry->ai_next) {
        if (entry->ai_family == AF_INET && address->family != ADDRESS_IPV4) {
            *address = address_from_socket(entry->ai_addr);
        }
    }
    freeaddrinfo(found);
    return true;
}

bool address_resolve(const char *text, net_address *address, failure *why) {
    if (address_parse(text, address, why)) {
        return true;
    }
    size_t length = strcspn(text, ":");
    char part[NI_MAXHOST];
    net_address port_only;
    if (!is_host_name(text, length) || snprintf(part, sizeof part, "0.0.0.0%s", text + length) < 0 ||
        !address_parse(part, &port_only, NULL)) {
        return false;
    }
    (void)snprintf(part, sizeof part, "%.*s", (int)length, text);
    if (!look_up(part, address, why)) {
        return false;
    }
    address->port = port_only.port;
    return true;
}

static bool set_option(int descriptor, int level, int name, int value) {
    return setsockopt(descriptor, level, name, &value, sizeof value) == 0;
}

// Only TCP reuses addresses, so that a restart need not wait for old connections. With UDP that would
// let two servers share a port.
static bool bind_descriptor(int descriptor, int type, const net_address *address,
                            struct sockaddr_storage *name) {
    bool ipv6 = address->family == ADDRESS_IPV6;
    socklen_t length = address_to_socket(address, ipv6, name);
    return (!ipv6 || set_option(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, 0)) &&
           (type != SOCK_STREAM || set_option(descriptor, SOL_SOCKET, SO_REUSEADDR, 1)) &&
           bind(descriptor, (struct sockaddr *)name, length) == 0 &&
           (type != SOCK_STREAM || listen(descriptor, LISTEN_BACKLOG) == 0) &&
           getsockname(descriptor, (struct sockaddr *)name, &length) == 0;
}

static bool open_socket(int type, const net_address *address, bound_socket *bound, failure *why) {
    int family = address->family == ADDRESS_IPV6 ? AF_INET6 : AF_INET;
    *bound = (bound_socket){.descriptor = socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    struct sockaddr_storage name;
    if (bound->descriptor >= 0 && bind_descriptor(bound->descriptor, type, address, &name)) {
        bound->address = address_from_socket((struct sockaddr *)&name);
        return true;
    }
    int error = errno;
    char text[ADDRESS_TEXT_BYTES];
    address_format(address, text);
    socket_close(bound);
    errno = error;
    return refuse_errno(why, type == SOCK_STREAM ? "listen on TCP" : "bind UDP", text);
}

bool socket_bind_udp(const net_address *address, bound_socket *bound, failure *why) {
    return open_socket(SOCK_DGRAM, address, bound, why);
}

bool socket_listen_tcp(const net_address *address, bound_socket *bound, failure *why) {
    return open_socket(SOCK_STREAM, address, bound, why);
}

void socket_close(bound_socket *bound) {
    if (bound->descriptor >= 0) {
        (void)close(bound->descriptor);
        bound->descriptor = -1;
    }
}

net_address socket_local_address(const bound_socket *bound) {
    return address_is_any(&bound->address)
               ? address_ipv4((const uint8_t[]){127, 0, 0, 1}, bound->address.port)
               : bound->address;
}
