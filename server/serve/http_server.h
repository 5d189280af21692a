// The admin port: libmicrohttpd, polled from a libuv loop. A connection is suspended while the tick's
// thread has its call, and is written to at whatever pace it reads, so none can hold up a tick.
#pragma once

#include "server/serve/tick_thread.h"

#include <uv.h>

enum {
    HTTP_CONNECTIONS_MAX = 256,      // the one that has waited longest makes way for another
    HTTP_HEADER_BYTES = 32 << 10,    // the request line and the headers together
    HTTP_HELD_BYTES_MAX = 128 << 20, // bodies and unread answers, over all connections
    HTTP_KEEP_ALIVE_SECONDS = 5,     // of silence on an event stream
    HTTP_TRANSFER_SECONDS = 60,      // to send a request, to read an answer, or to stay idle between
};

typedef struct http_server http_server;

// Whoever advances the calls that need the world; see tick_thread_submit and tick_thread_collect.
typedef struct {
    void (*submit)(void *context, admin_call *call, void *owner);
    void *(*collect)(void *context);
    void *context;
} call_runner;

// Where streams get their events; see event_feed_follow and event_feed_read.
typedef struct {
    event_reader (*follow)(void *events, uint64_t after);
    size_t (*read)(void *events, event_reader *reader, char *to, size_t room);
    void *events;
} event_source;

// Takes over the socket when it succeeds. `api`, `ticker` and `events` must outlive it.
http_server *http_server_start(uv_loop_t *loop, bound_socket *listener, admin *api, tick_thread *ticker,
                               event_feed *events, failure *why);
// The same for a world that has no tick thread.
http_server *http_server_start_with(uv_loop_t *loop, bound_socket *listener, admin *api, call_runner runner,
                                    event_source source, failure *why);
// Answers the calls that the tick's thread has finished, and passes on new events.
void http_server_collect(http_server *http);
// Closes the port, so that another server can have it. Event streams end, and other connections go on.
void http_server_stop_listening(http_server *http);
// True while an answer has not been written in full.
bool http_server_is_answering(const http_server *http);
// Once the tick's thread has ended. Its memory is freed when the loop next runs.
void http_server_stop(http_server *http);
