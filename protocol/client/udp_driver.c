// Runs a client on libuv's sockets and clock.
#include "protocol/client/client_state.h"
#include "protocol/client/public_address.h"
#include "protocol/socket/client_socket.h"

enum {
    UPDATE_PERIOD_MS = 4,
    // libuv reads about 32 datagrams in a turn. The limit keeps a flood from holding up a frame.
    TURNS_PER_POLL = 64,
};

struct far_udp {
    far_client_config config; // the application's
    far_client *client;
    client_socket *port;
    bool has_received;
    bool owns_loop;
    uv_loop_t own_loop;
    uv_timer_t timer; // only on the application's loop
};

static void send_datagram(void *context, const far_address *to, const uint8_t *data, size_t size) {
    far_udp *driver = context;
    net_address address = address_from_public(to);
    (void)client_socket_send(driver->port, &address, data, size);
}

static void receive_datagram(void *context, const net_address *from, const uint8_t *data, size_t size) {
    far_udp *driver = context;
    far_address address = address_to_public(from);
    driver->has_received = true;
    far_client_receive(driver->client, &address, data, size, uv_hrtime());
}

static void forward_event(void *context, far_client *client, const far_event *event) {
    const far_udp *driver = context;
    driver->config.on_event(driver->config.context, client, event);
}

static void forward_token_request(void *context, far_client *client) {
    const far_udp *driver = context;
    driver->config.request_token(driver->config.context, client);
}

static const void *forward_file_request(void *context, const char *name, size_t *size) {
    const far_udp *driver = context;
    return driver->config.terrain_file(driver->config.context, name, size);
}

static void on_timer(uv_timer_t *timer) {
    far_udp_poll(timer->data);
}

static far_client *create_client(far_udp *driver, const far_client_config *config) {
    if (!config || config->size == 0) {
        return far_client_create(config);
    }
    driver->config.size = sizeof driver->config;
    copy_sized(&driver->config, config);
    far_client_config wrapped = driver->config;
    wrapped.context = driver;
    wrapped.send = send_datagram;
    wrapped.on_event = wrapped.on_event ? forward_event : NULL;
    wrapped.request_token = wrapped.request_token ? forward_token_request : NULL;
    wrapped.terrain_file = wrapped.terrain_file ? forward_file_request : NULL;
    return far_client_create(&wrapped);
}

far_udp *far_udp_create(struct uv_loop_s *loop, const far_client_config *config) {
    far_udp *driver = memory_zeroed(1, sizeof *driver);
    driver->client = create_client(driver, config);
    driver->owns_loop = loop == NULL;
    int error = driver->client && driver->owns_loop ? uv_loop_init(&driver->own_loop) : 0;
    if (error != 0) {
        (void)client_refuse(NULL, uv_strerror(error));
    }
    if (!driver->client || error != 0) {
        far_client_destroy(driver->client);
        memory_free(driver);
        return NULL;
    }
    driver->port = client_socket_create(loop ? loop : &driver->own_loop, receive_datagram, driver);
    if (loop) {
        (void)uv_timer_init(loop, &driver->timer);
        driver->timer.data = driver;
        (void)uv_timer_start(&driver->timer, on_timer, 0, UPDATE_PERIOD_MS);
    }
    return driver;
}

far_client *far_udp_client(far_udp *driver) {
    return driver->client;
}

void far_udp_poll(far_udp *driver) {
    driver->has_received = driver->owns_loop;
    for (int turn = 0; turn < TURNS_PER_POLL && driver->has_received; turn++) {
        driver->has_received = false;
        (void)uv_run(&driver->own_loop, UV_RUN_NOWAIT);
    }
    far_client_update(driver->client, uv_hrtime());
}

static void on_timer_closed(uv_handle_t *timer) {
    memory_free(timer->data);
}

void far_udp_destroy(far_udp *driver) {
    if (!driver) {
        return;
    }
    far_client_destroy(driver->client);
    client_socket_close(driver->port);
    if (!driver->owns_loop) {
        uv_close((uv_handle_t *)&driver->timer, on_timer_closed);
        return;
    }
    (void)uv_run(&driver->own_loop, UV_RUN_DEFAULT);
    (void)uv_loop_close(&driver->own_loop);
    memory_free(driver);
}
