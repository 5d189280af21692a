// Sends never queue: a datagram that would have to wait is better lost.
#include "protocol/socket/client_socket.h"

#include "common/base/memory.h"

enum {
    FAMILIES = 2,
    // A joining client gets bursts of full packets, and a game may read only once a frame.
    RECEIVE_BUFFER_BYTES = 1 << 20,
};

struct client_socket {
    uv_udp_t sockets[FAMILIES];
    bool is_open[FAMILIES];
    int unclosed;
    datagram_sender *receive;
    void *context;
    char buffer[DATAGRAM_MAX_BYTES + 1]; // one more, so that a datagram that is too long stays too long
};

client_socket *client_socket_create(uv_loop_t *loop, datagram_sender *receive, void *context) {
    client_socket *port = memory_zeroed(1, sizeof *port);
    port->receive = receive;
    port->context = context;
    port->unclosed = FAMILIES;
    for (int i = 0; i < FAMILIES; i++) {
        (void)uv_udp_init(loop, &port->sockets[i]); // makes no socket yet, so it cannot fail
        port->sockets[i].data = port;
    }
    return port;
}

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)suggested;
    client_socket *port = handle->data;
    *buffer = uv_buf_init(port->buffer, sizeof port->buffer);
}

static void on_datagram(uv_udp_t *handle, ssize_t size, const uv_buf_t *buffer, const struct sockaddr *from,
                        unsigned flags) {
    (void)flags;
    client_socket *port = handle->data;
    if (size >= 0 && from) {
        net_address address = address_from_socket(from);
        port->receive(port->context, &address, (const uint8_t *)buffer->base, (size_t)size);
    }
}

static int open_socket(uv_udp_t *handle, address_family family) {
    struct sockaddr_storage any;
    (void)address_to_socket(&(net_address){.family = (uint16_t)family}, false, &any);
    int error = uv_udp_bind(handle, (const struct sockaddr *)&any, 0);
    if (error != 0) {
        return error;
    }
    int bytes = RECEIVE_BUFFER_BYTES;
    (void)uv_recv_buffer_size((uv_handle_t *)handle, &bytes);
    return uv_udp_recv_start(handle, lend_buffer, on_datagram);
}

int client_socket_send(client_socket *port, const net_address *to, const uint8_t *data, size_t size) {
    int index = to->family == ADDRESS_IPV6;
    if (!port->is_open[index]) {
        int error = open_socket(&port->sockets[index], (address_family)to->family);
        if (error != 0) {
            return error;
        }
        port->is_open[index] = true;
    }
    struct sockaddr_storage address;
    (void)address_to_socket(to, false, &address);
    uv_buf_t buffer = uv_buf_init((char *)data, (unsigned)size);
    int sent = uv_udp_try_send(&port->sockets[index], &buffer, 1, (const struct sockaddr *)&address);
    return sent < 0 ? sent : 0;
}

static void on_closed(uv_handle_t *handle) {
    client_socket *port = handle->data;
    if (--port->unclosed == 0) {
        memory_free(port);
    }
}

void client_socket_close(client_socket *port) {
    for (int i = 0; i < FAMILIES; i++) {
        uv_close((uv_handle_t *)&port->sockets[i], on_closed);
    }
}
