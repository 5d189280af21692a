// Moves datagrams between a socket and two queues, many to a system call. libuv only polls the socket:
// its own UDP handle reads a few dozen datagrams a turn, and one failed send fails its whole batch.
#include "server/serve/udp_thread.h"

#include "common/base/ensure.h"
#include "common/base/memory.h"
#include "protocol/netcode/netcode.h"
#include "protocol/socket/socket_address.h"
#include "server/os/clock.h"
#include "server/serve/reply_source.h"

#include <errno.h>
#include <linux/sock_diag.h>
#include <stdatomic.h>

enum {
    CALL_DATAGRAMS = 64,
    CALLS_A_TURN = 16, // then sending gets its turn, however much is arriving
    // A wake costs more than a datagram does, and often takes the processor from the tick. So under steady
    // traffic the socket is read on a timer.
    REST_MS = 1,
    REST_AFTER_DATAGRAMS = 8, // in one rest's time
    REST_BELOW_DATAGRAMS = 128,
};

// What one recvmmsg or sendmmsg works on.
typedef struct {
    struct mmsghdr messages[CALL_DATAGRAMS];
    struct iovec parts[CALL_DATAGRAMS];
    struct sockaddr_storage names[CALL_DATAGRAMS];
    control_buffer controls[CALL_DATAGRAMS];
} call_space;

struct udp_thread {
    int descriptor;
    bool ipv6;
    void (*arrived)(void *context, size_t waiting);
    void *context;
    datagram_queue inbound, outbound;
    atomic_uint_fast64_t send_failures;
    atomic_bool stopping;
    pthread_t thread;
    datagram_batch unflushed; // the caller's

    // The rest is the port's thread's.
    uv_loop_t loop;
    uv_poll_t readable;
    uv_timer_t rest;
    uv_async_t flushed;
    uint64_t counted_since_ms;
    size_t counted;
    reply_sources *sources; // NULL unless bound to every address
    datagram_batch received, sending;
    call_space in, out;
    uint8_t buffers[CALL_DATAGRAMS][DATAGRAM_MAX_BYTES + 1];
};

static void prepare_to_receive(udp_thread *port, int count) {
    for (int i = 0; i < count; i++) {
        port->in.parts[i] = (struct iovec){port->buffers[i], sizeof port->buffers[i]};
        port->in.messages[i].msg_hdr = (struct msghdr){.msg_name = &port->in.names[i],
                                                       .msg_namelen = sizeof port->in.names[i],
                                                       .msg_iov = &port->in.parts[i],
                                                       .msg_iovlen = 1,
                                                       .msg_control = &port->in.controls[i],
                                                       .msg_controllen = sizeof port->in.controls[i]};
    }
}

// True when there may be more.
static bool receive_some(udp_thread *port) {
    int count = recvmmsg(port->descriptor, port->in.messages, CALL_DATAGRAMS, 0, NULL);
    if (count <= 0) {
        return false;
    }
    uint64_t now_ns = clock_now_ns();
    for (int i = 0; i < count; i++) {
        queued_datagram item = {.peer = address_from_socket((struct sockaddr *)&port->in.names[i]),
                                .size = port->in.messages[i].msg_len,
                                .arrived_ns = now_ns,
                                .data = port->buffers[i]};
        datagram_batch_add(&port->received, &item);
        if (port->sources) {
            reply_sources_learn(port->sources, &item.peer, &port->in.messages[i].msg_hdr);
        }
    }
    prepare_to_receive(port, count);
    port->counted += (size_t)count;
    port->arrived(port->context, datagram_queue_put(&port->inbound, &port->received));
    return count == CALL_DATAGRAMS;
}

static void on_readable(uv_poll_t *handle, int status, int events);

static void on_rested(uv_timer_t *timer) {
    udp_thread *port = timer->data;
    on_readable(&port->readable, 0, UV_READABLE);
}

static void on_readable(uv_poll_t *handle, int status, int events) {
    (void)status; // libuv stops polling at an error, which reading clears
    (void)events;
    udp_thread *port = handle->data;
    if (uv_now(&port->loop) - port->counted_since_ms >= REST_MS) {
        port->counted_since_ms = uv_now(&port->loop);
        port->counted = 0;
    }
    for (int calls = 0; calls < CALLS_A_TURN && receive_some(port); calls++) {
    }
    // A flood would overflow a stock socket buffer during a rest.
    if (port->counted >= REST_AFTER_DATAGRAMS && port->counted < REST_BELOW_DATAGRAMS) {
        uv_poll_stop(handle);
        uv_timer_start(&port->rest, on_rested, REST_MS, 0);
    } else if (!uv_is_active((uv_handle_t *)handle)) {
        uv_poll_start(handle, UV_READABLE, on_readable);
    }
}

static void prepare_to_send(udp_thread *port, unsigned index, const queued_datagram *item) {
    struct msghdr *message = &port->out.messages[index].msg_hdr;
    port->out.parts[index] = (struct iovec){(void *)item->data, item->size};
    *message =
        (struct msghdr){.msg_name = &port->out.names[index],
                        .msg_namelen = address_to_socket(&item->peer, port->ipv6, &port->out.names[index]),
                        .msg_iov = &port->out.parts[index],
                        .msg_iovlen = 1};
    if (port->sources) {
        reply_sources_apply(port->sources, &item->peer, message, &port->out.controls[index]);
    }
}

// sendmmsg stops at the first datagram that fails. That one alone is given up.
static void send_prepared(udp_thread *port, unsigned count) {
    for (unsigned done = 0; done < count;) {
        int sent = sendmmsg(port->descriptor, port->out.messages + done, count - done, 0);
        if (sent > 0) {
            done += (unsigned)sent;
        } else if (errno != EINTR) {
            atomic_fetch_add(&port->send_failures, 1);
            done++;
        }
    }
}

static void send_waiting(udp_thread *port) {
    datagram_queue_take(&port->outbound, &port->sending);
    unsigned count = 0;
    queued_datagram item;
    for (size_t offset = 0; datagram_batch_next(&port->sending, &offset, &item);) {
        prepare_to_send(port, count++, &item);
        if (count == CALL_DATAGRAMS) {
            send_prepared(port, count);
            count = 0;
            // A thousand sends take milliseconds, which a stock socket buffer cannot wait.
            (void)receive_some(port);
        }
    }
    send_prepared(port, count);
}

static void on_flushed(uv_async_t *handle) {
    udp_thread *port = handle->data;
    bool stopping = atomic_load(&port->stopping);
    send_waiting(port);
    if (stopping) {
        uv_stop(&port->loop);
    }
}

static void *run_port(void *context) {
    udp_thread *port = context;
    (void)pthread_setname_np(pthread_self(), "udp");
    uv_run(&port->loop, UV_RUN_DEFAULT);
    return NULL;
}

// The forcing option passes the system's cap, for a process that is allowed to.
static void enlarge_buffer(int descriptor, int forcing_option, int option) {
    int bytes = UDP_SOCKET_BYTES;
    if (setsockopt(descriptor, SOL_SOCKET, forcing_option, &bytes, sizeof bytes) != 0) {
        (void)setsockopt(descriptor, SOL_SOCKET, option, &bytes, sizeof bytes);
    }
}

udp_thread *udp_thread_start(const bound_socket *bound, void (*arrived)(void *context, size_t waiting),
                             void *context) {
    udp_thread *port = memory_zeroed(1, sizeof *port);
    port->descriptor = bound->descriptor;
    port->ipv6 = bound->address.family == ADDRESS_IPV6;
    port->arrived = arrived;
    port->context = context;
    enlarge_buffer(port->descriptor, SO_RCVBUFFORCE, SO_RCVBUF);
    enlarge_buffer(port->descriptor, SO_SNDBUFFORCE, SO_SNDBUF);
    if (address_is_any(&bound->address)) {
        port->sources = reply_sources_create(port->descriptor, port->ipv6);
    }
    datagram_queue_init(&port->inbound, UDP_QUEUE_BYTES);
    datagram_queue_init(&port->outbound, UDP_QUEUE_BYTES);
    prepare_to_receive(port, CALL_DATAGRAMS);

    ENSURE(uv_loop_init(&port->loop) == 0);
    ENSURE(uv_poll_init(&port->loop, &port->readable, port->descriptor) == 0);
    ENSURE(uv_async_init(&port->loop, &port->flushed, on_flushed) == 0);
    ENSURE(uv_timer_init(&port->loop, &port->rest) == 0);
    port->readable.data = port;
    port->rest.data = port;
    port->flushed.data = port;
    uv_poll_start(&port->readable, UV_READABLE, on_readable);
    ENSURE(pthread_create(&port->thread, NULL, run_port, port) == 0);
    return port;
}

void udp_thread_stop(udp_thread *port) {
    atomic_store(&port->stopping, true);
    uv_async_send(&port->flushed);
    pthread_join(port->thread, NULL);
    uv_close((uv_handle_t *)&port->readable, NULL);
    uv_close((uv_handle_t *)&port->rest, NULL);
    uv_close((uv_handle_t *)&port->flushed, NULL);
    uv_run(&port->loop, UV_RUN_DEFAULT);
}

void udp_thread_destroy(udp_thread *port) {
    if (!port) {
        return;
    }
    ENSURE(uv_loop_close(&port->loop) == 0);
    reply_sources_destroy(port->sources);
    datagram_queue_free(&port->inbound);
    datagram_queue_free(&port->outbound);
    datagram_batch_free(&port->unflushed);
    datagram_batch_free(&port->received);
    datagram_batch_free(&port->sending);
    memory_free(port);
}

void udp_thread_receive(udp_thread *port, datagram_batch *batch) {
    datagram_queue_take(&port->inbound, batch);
}

void udp_thread_send(udp_thread *port, const net_address *to, const uint8_t *data, size_t size) {
    datagram_batch_add(&port->unflushed,
                       &(queued_datagram){.peer = *to, .size = (uint32_t)size, .data = data});
}

void udp_thread_flush(udp_thread *port) {
    if (port->unflushed.count > 0) {
        datagram_queue_put(&port->outbound, &port->unflushed);
        uv_async_send(&port->flushed);
    }
}

udp_drops udp_thread_drops(udp_thread *port) {
    uint32_t kernel[SK_MEMINFO_VARS] = {0};
    (void)getsockopt(port->descriptor, SOL_SOCKET, SO_MEMINFO, kernel, &(socklen_t){sizeof kernel});
    return (udp_drops){.socket_full = kernel[SK_MEMINFO_DROPS],
                       .receive_queue_full = datagram_queue_dropped(&port->inbound),
                       .send_queue_full = datagram_queue_dropped(&port->outbound),
                       .send_failed = atomic_load(&port->send_failures)};
}

size_t udp_thread_socket_bytes(const udp_thread *port) {
    int bytes = 0;
    (void)getsockopt(port->descriptor, SOL_SOCKET, SO_RCVBUF, &bytes, &(socklen_t){sizeof bytes});
    // Linux reports twice what it granted, having added room for its own bookkeeping.
    return (size_t)bytes / 2;
}
