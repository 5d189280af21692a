// Turns HTTP requests into admin calls, and their results into responses.
#include "server/serve/http_server.h"

#include "server/inspector/origin.h"
#include "server/inspector/page.h"
#include "server/json/json_writer.h"
#include "server/os/clock.h"
#include "server/os/log.h"
#include "server/serve/lingering.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SWEEP_MS = 1000,
    STREAM_BLOCK_BYTES = 16 << 10,
    CONNECTION_MEMORY_BYTES = 2 * HTTP_HEADER_BYTES, // also holds them parsed, and the answer's
    LINGERING_POLL_MS = 1,
    EVICTIONS_IN_FLIGHT = 16, // connections that have been told to go, and are not yet closed
    // Stands in for %00, which would otherwise cut a path short and make it name something else.
    SUBSTITUTE_CHARACTER = 0x1a,
};

typedef enum {
    CLIENT_IDLE,
    CLIENT_SENDING_BODY,
    CLIENT_SUSPENDED,
    CLIENT_READING_ANSWER,
    CLIENT_AWAITING_EVENTS, // suspended too, but ours to resume
} http_client_state;

// A connection, and the request that it is in.
typedef struct {
    http_server *http;
    struct MHD_Connection *connection;
    http_client_state state;
    uint64_t since_ns;
    bool hung_up;

    bool authorized, over_budget;
    byte_writer body;
    size_t body_size, held_bytes;
    admin_call *call;
    json_writer refusal; // the answer, when there is no call
    event_reader events;
    const char *method, *path; // libmicrohttpd's, until the request ends
} http_client;

struct http_server {
    struct MHD_Daemon *daemon;
    admin *api;
    call_runner runner;
    event_source source;
    bool closing;
    uv_poll_t ready;
    uv_timer_t timer;
    int open_handles;
    ARRAY(http_client *) clients;
    lingering refused;
    size_t held_bytes;
};

static void enter(http_client *client, http_client_state state) {
    client->state = state;
    client->since_ns = clock_now_ns();
}

static void hold(http_server *http, http_client *client, size_t bytes) {
    http->held_bytes = http->held_bytes - client->held_bytes + bytes;
    client->held_bytes = bytes;
}

static int descriptor_of(const http_client *client) {
    return MHD_get_connection_info(client->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static void wake_stream(http_client *client) {
    if (client->state == CLIENT_AWAITING_EVENTS) {
        client->state = CLIENT_READING_ANSWER;
        MHD_resume_connection(client->connection);
    }
}

static void wake_streams(http_server *http) {
    for (size_t i = 0; i < http->clients.count; i++) {
        wake_stream(http->clients.items[i]);
    }
}

// libmicrohttpd then finds the connection closed, and cleans up as usual.
static void hang_up(http_client *client) {
    client->hung_up = true;
    (void)shutdown(descriptor_of(client), SHUT_RDWR);
    wake_stream(client);
}

// Connections that have shown no token go first, so that they cannot crowd out an operator.
static void make_room(http_server *http) {
    http_client *victim = NULL;
    size_t open = 0;
    for (size_t i = 0; i < http->clients.count; i++) {
        http_client *client = http->clients.items[i];
        open += !client->hung_up;
        if (!client->hung_up && client->state != CLIENT_SUSPENDED &&
            (!victim || client->authorized < victim->authorized ||
             (client->authorized == victim->authorized && client->since_ns < victim->since_ns))) {
            victim = client;
        }
    }
    if (open >= HTTP_CONNECTIONS_MAX && victim) {
        log_warning("the admin port has %d connections, so an old one is closed", HTTP_CONNECTIONS_MAX);
        hang_up(victim);
    }
}

static void on_connection(void *context, struct MHD_Connection *connection, void **attached,
                          enum MHD_ConnectionNotificationCode code) {
    http_server *http = context;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        make_room(http);
        http_client *client = memory_zeroed(1, sizeof *client);
        client->http = http;
        client->connection = connection;
        enter(client, CLIENT_IDLE);
        ARRAY_PUSH(http->clients, client);
        *attached = client;
        return;
    }
    for (size_t i = 0; i < http->clients.count; i++) {
        if (http->clients.items[i] == *attached) {
            http->clients.items[i] = http->clients.items[--http->clients.count];
        }
    }
    memory_free(*attached);
}

static void on_request_ended(void *context, struct MHD_Connection *connection, void **attached,
                             enum MHD_RequestTerminationCode code) {
    (void)connection, (void)code;
    http_server *http = context;
    http_client *client = *attached;
    if (!client) {
        return;
    }
    hold(http, client, 0);
    writer_free(&client->body);
    admin_call_free(client->call);
    json_writer_free(&client->refusal);
    event_reader_free(&client->events);
    *client = (http_client){.http = http, .connection = client->connection, .hung_up = client->hung_up};
    enter(client, CLIENT_IDLE);
}

static bool only_reads(const http_client *client) {
    return strcmp(client->method, MHD_HTTP_METHOD_GET) == 0 ||
           strcmp(client->method, MHD_HTTP_METHOD_HEAD) == 0;
}

// What an operator did is news; what a dashboard reads, a stranger tries or a held key repeats is not.
static void log_answer(const http_client *client, unsigned status) {
    const char *last_segment = strrchr(client->path, '/');
    bool steers = last_segment && strcmp(last_segment, "/input") == 0;
    log_line(client->authorized && !only_reads(client) && !steers ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG,
             "admin: %.16s %.200s gave %u", client->method, client->path, status);
}

static ssize_t read_events(void *context, uint64_t position, char *to, size_t room) {
    (void)position;
    http_client *client = context;
    const event_source *source = &client->http->source;
    size_t size = source->read(source->events, &client->events, to, room);
    if (client->hung_up || (size == 0 && (client->http->closing || client->events.failed))) {
        return MHD_CONTENT_READER_END_OF_STREAM;
    }
    if (size > 0) {
        enter(client, CLIENT_READING_ANSWER);
    } else {
        client->state = CLIENT_AWAITING_EVENTS;
        MHD_suspend_connection(client->connection);
    }
    return (ssize_t)size;
}

static struct MHD_Response *create_response(http_client *client, const admin_response *answer) {
    if (!answer->streams) {
        return MHD_create_response_from_buffer(answer->body_size, (void *)answer->body,
                                               MHD_RESPMEM_PERSISTENT);
    }
    client->events = client->http->source.follow(client->http->source.events, answer->after_event);
    return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_events, client, NULL);
}

static enum MHD_Result respond(http_server *http, http_client *client, const admin_response *answer) {
    log_answer(client, answer->status);
    enter(client, CLIENT_READING_ANSWER);
    hold(http, client, answer->body_size);
    struct MHD_Response *response = create_response(client, answer);
    if (!response) {
        return MHD_NO;
    }
    bool has_tag = answer->header_name && strcmp(answer->header_name, MHD_HTTP_HEADER_ETAG) == 0;
    char clock[ADMIN_CLOCK_BYTES];
    admin_format_clock(http->api, clock_now_ns(), clock);
    const char *headers[][2] = {{MHD_HTTP_HEADER_CONTENT_TYPE, answer->content_type},
                                {MHD_HTTP_HEADER_CACHE_CONTROL, has_tag ? "no-cache" : "no-store"},
                                {"Content-Security-Policy", PAGE_SECURITY_POLICY},
                                {"Cross-Origin-Opener-Policy", "same-origin"},
                                {"Cross-Origin-Resource-Policy", "same-origin"},
                                {"Referrer-Policy", "no-referrer"},
                                {"X-Frame-Options", "DENY"},
                                {"X-Content-Type-Options", "nosniff"},
                                {"X-Accel-Buffering", answer->streams ? "no" : NULL},
                                {ADMIN_CLOCK_HEADER, client->authorized ? clock : NULL},
                                {answer->header_name, answer->header_value}};
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        if (headers[i][0] && headers[i][1]) {
            (void)MHD_add_response_header(response, headers[i][0], headers[i][1]);
        }
    }
    enum MHD_Result queued = MHD_queue_response(client->connection, answer->status, response);
    MHD_destroy_response(response);
    return queued;
}

static enum MHD_Result respond_with_call(http_server *http, http_client *client) {
    admin_response answer = admin_finish(client->call);
    return respond(http, client, &answer);
}

// For a request that never becomes a call.
static enum MHD_Result turn_away(http_server *http, http_client *client, unsigned status, const char *code,
                                 const char *message) {
    json_put_error(&client->refusal, code, message, NULL);
    json_end_line(&client->refusal);
    bool is_busy = status == MHD_HTTP_SERVICE_UNAVAILABLE;
    return respond(http, client,
                   &(admin_response){.status = status,
                                     .content_type = "application/json",
                                     .header_name = is_busy ? MHD_HTTP_HEADER_RETRY_AFTER : NULL,
                                     .header_value = "1",
                                     .body = client->refusal.bytes.data,
                                     .body_size = client->refusal.bytes.size});
}

typedef struct {
    admin_parameter items[ADMIN_MAX_PARAMETERS + 1];
    size_t count;
} parameter_list;

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                     const char *value) {
    (void)kind;
    parameter_list *query = context;
    query->items[query->count++] = (admin_parameter){name, value};
    return query->count < COUNT_OF(query->items) ? MHD_YES : MHD_NO;
}

static const char *header(const http_client *client, const char *name) {
    return MHD_lookup_connection_value(client->connection, MHD_HEADER_KIND, name);
}

// libmicrohttpd leaves out the body of a 304, and keeps its length.
static enum MHD_Result respond_with_file(http_server *http, http_client *client, const page_file *file) {
    bool is_known = page_file_is_known(file, header(client, MHD_HTTP_HEADER_IF_NONE_MATCH));
    return respond(http, client,
                   &(admin_response){.status = is_known ? MHD_HTTP_NOT_MODIFIED : MHD_HTTP_OK,
                                     .content_type = file->content_type,
                                     .header_name = MHD_HTTP_HEADER_ETAG,
                                     .header_value = file->tag,
                                     .body = file->bytes,
                                     .body_size = file->size});
}

static enum MHD_Result dispatch(http_server *http, http_client *client) {
    // The page holds no secret, and a link on any site may lead to it.
    page_file file;
    if (only_reads(client) && page_find_file(client->path, &file)) {
        return respond_with_file(http, client, &file);
    }
    if (origin_is_foreign(header(client, "Sec-Fetch-Site"), header(client, "Origin"),
                          header(client, MHD_HTTP_HEADER_HOST))) {
        return turn_away(http, client, MHD_HTTP_FORBIDDEN, "forbidden",
                         "a page of another origin may not call this API");
    }
    if (client->over_budget && client->body_size <= ADMIN_MAX_BODY_BYTES) {
        return turn_away(http, client, MHD_HTTP_SERVICE_UNAVAILABLE, "system",
                         "too many large requests are under way; try again");
    }
    parameter_list query = {0};
    (void)MHD_get_connection_values(client->connection, MHD_GET_ARGUMENT_KIND, add_parameter, &query);
    bool too_large = client->body_size > ADMIN_MAX_BODY_BYTES;
    client->call = admin_begin(
        http->api, &(admin_request){.method = client->method,
                                    .path = client->path,
                                    .query = query.items,
                                    .query_count = query.count,
                                    .authorization = header(client, MHD_HTTP_HEADER_AUTHORIZATION),
                                    .last_event_id = header(client, "Last-Event-ID"),
                                    .deadline = header(client, ADMIN_DEADLINE_HEADER),
                                    .body = client->body.data,
                                    .body_size = too_large ? client->body_size : client->body.size,
                                    .now_seconds = (double)clock_now_ns() * 1e-9});
    writer_free(&client->body);
    if (admin_is_done(client->call)) {
        return respond_with_call(http, client);
    }
    enter(client, CLIENT_SUSPENDED);
    MHD_suspend_connection(client->connection);
    http->runner.submit(http->runner.context, client->call, client);
    return MHD_YES;
}

// A body that will be refused is still read, and thrown away, so that its sender gets to hear why.
static void take_body(http_server *http, http_client *client, const char *data, size_t size) {
    client->body_size += size;
    client->over_budget |= client->authorized && http->held_bytes + size > HTTP_HELD_BYTES_MAX;
    if (client->authorized && !client->over_budget && client->body_size <= ADMIN_MAX_BODY_BYTES) {
        write_bytes(&client->body, data, size);
    } else {
        writer_free(&client->body);
    }
    hold(http, client, client->body.size);
}

static enum MHD_Result begin_request(http_server *http, http_client *client, const char *method,
                                     const char *path) {
    enter(client, CLIENT_SENDING_BODY);
    client->method = method;
    client->path = path;
    if (MHD_get_connection_info(client->connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size >
        HTTP_HEADER_BYTES) {
        return turn_away(http, client, MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE, "too_large",
                         "the request line and headers may take 32 KiB");
    }
    client->authorized = admin_is_authorized(http->api, header(client, MHD_HTTP_HEADER_AUTHORIZATION));
    const char *length = header(client, MHD_HTTP_HEADER_CONTENT_LENGTH);
    uint64_t declared_bytes = length ? strtoull(length, NULL, 10) : 0;
    if (declared_bytes <= ADMIN_MAX_BODY_BYTES) {
        return MHD_YES;
    }
    client->body_size = ADMIN_MAX_BODY_BYTES + 1;
    lingering_add(&http->refused, descriptor_of(client), clock_now_ns());
    return dispatch(http, client);
}

// Called for the headers, for each piece of the body, at its end, and again after a suspension.
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *data, size_t *size,
                                  void **attached) {
    (void)version;
    http_server *http = context;
    http_client *client = *attached;
    if (!client) {
        *attached = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
        return begin_request(http, *attached, method, path);
    }
    if (*size > 0) {
        take_body(http, client, data, *size);
        *size = 0;
        return MHD_YES;
    }
    return client->call ? respond_with_call(http, client) : dispatch(http, client);
}

static size_t unescape(void *context, struct MHD_Connection *connection, char *text) {
    (void)context, (void)connection;
    size_t size = MHD_http_unescape(text);
    for (char *zero; (zero = memchr(text, 0, size));) {
        *zero = SUBSTITUTE_CHARACTER;
    }
    return size;
}

static void on_timer(uv_timer_t *timer);

static void run_daemon(http_server *http) {
    (void)MHD_run(http->daemon);
    // Never 0, which would starve the loop's other work; and no timer at all while nobody is connected.
    MHD_UNSIGNED_LONG_LONG wait_ms = SWEEP_MS;
    lingering_drain(&http->refused, clock_now_ns());
    if (http->refused.count > 0) {
        uv_timer_start(&http->timer, on_timer, LINGERING_POLL_MS, 0);
    } else if (MHD_get_timeout(http->daemon, &wait_ms) == MHD_YES || http->clients.count > 0) {
        uv_timer_start(&http->timer, on_timer, wait_ms < 1 ? 1 : wait_ms < SWEEP_MS ? wait_ms : SWEEP_MS, 0);
    }
}

// libmicrohttpd's own time-out starts again with every byte, so it cannot end a trickle.
static void on_timer(uv_timer_t *timer) {
    http_server *http = timer->data;
    uint64_t now_ns = clock_now_ns();
    for (size_t i = 0; i < http->clients.count; i++) {
        http_client *client = http->clients.items[i];
        if (client->state == CLIENT_AWAITING_EVENTS &&
            now_ns - client->since_ns > HTTP_KEEP_ALIVE_SECONDS * NS_PER_SECOND) {
            event_reader_keep_alive(&client->events);
            wake_stream(client);
        } else if (client->state != CLIENT_SUSPENDED && !client->hung_up &&
                   now_ns - client->since_ns > HTTP_TRANSFER_SECONDS * NS_PER_SECOND) {
            hang_up(client);
        }
    }
    run_daemon(http);
}

static void on_ready(uv_poll_t *handle, int status, int events) {
    (void)status, (void)events;
    run_daemon(handle->data);
}

http_server *http_server_start_with(uv_loop_t *loop, bound_socket *listener, admin *api, call_runner runner,
                                    event_source source, failure *why) {
    http_server *http = memory_zeroed(1, sizeof *http);
    http->api = api;
    http->runner = runner;
    http->source = source;
    // clang-format off
    http->daemon = MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, http,
        MHD_OPTION_LISTEN_SOCKET, listener->descriptor,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)(HTTP_CONNECTIONS_MAX + EVICTIONS_IN_FLIGHT),
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY_BYTES,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_ended, http,
        MHD_OPTION_UNESCAPE_CALLBACK, unescape, NULL,
        MHD_OPTION_END);
    // clang-format on
    if (!http->daemon) {
        memory_free(http);
        refuse(why, FAILURE_SYSTEM, NULL, "libmicrohttpd could not start");
        return NULL;
    }
    listener->descriptor = -1;
    uv_poll_init(loop, &http->ready, MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_timer_init(loop, &http->timer);
    http->ready.data = http;
    http->timer.data = http;
    http->open_handles = 2;
    uv_poll_start(&http->ready, UV_READABLE, on_ready);
    return http;
}

static void submit_to_ticker(void *ticker, admin_call *call, void *owner) {
    tick_thread_submit(ticker, call, owner);
}

static void *collect_from_ticker(void *ticker) {
    return tick_thread_collect(ticker);
}

static event_reader follow_feed(void *feed, uint64_t after) {
    return event_feed_follow(feed, after);
}

static size_t read_feed(void *feed, event_reader *reader, char *to, size_t room) {
    return event_feed_read(feed, reader, to, room);
}

http_server *http_server_start(uv_loop_t *loop, bound_socket *listener, admin *api, tick_thread *ticker,
                               event_feed *events, failure *why) {
    const call_runner runner = {submit_to_ticker, collect_from_ticker, ticker};
    return http_server_start_with(loop, listener, api, runner, (event_source){follow_feed, read_feed, events},
                                  why);
}

void http_server_collect(http_server *http) {
    for (http_client *client; (client = http->runner.collect(http->runner.context));) {
        enter(client, CLIENT_READING_ANSWER);
        MHD_resume_connection(client->connection);
    }
    wake_streams(http);
    run_daemon(http);
}

void http_server_stop_listening(http_server *http) {
    http->closing = true;
    MHD_socket listener = MHD_quiesce_daemon(http->daemon);
    if (listener != MHD_INVALID_SOCKET) {
        (void)close(listener);
    }
}

bool http_server_is_answering(const http_server *http) {
    for (size_t i = 0; i < http->clients.count; i++) {
        if (http->clients.items[i]->state == CLIENT_SUSPENDED ||
            http->clients.items[i]->state == CLIENT_READING_ANSWER) {
            return true;
        }
    }
    return false;
}

static void on_handle_closed(uv_handle_t *handle) {
    http_server *http = handle->data;
    if (--http->open_handles == 0) {
        ARRAY_FREE(http->clients);
        memory_free(http);
    }
}

void http_server_stop(http_server *http) {
    // The daemon must not be stopped with a connection suspended.
    wake_streams(http);
    for (http_client *client; (client = http->runner.collect(http->runner.context));) {
        MHD_resume_connection(client->connection);
    }
    uv_close((uv_handle_t *)&http->ready, on_handle_closed);
    uv_close((uv_handle_t *)&http->timer, on_handle_closed);
    MHD_stop_daemon(http->daemon);
    lingering_drain(&http->refused, UINT64_MAX);
}
