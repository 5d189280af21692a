// The admin API, with no socket, file or clock: a request goes in, and a status and a body come out.
//
// A call has three parts, so that the tick pays only for the part that touches the world:
//   1. admin_begin checks and parses the request, on the network thread;
//   2. admin_advance, on the tick thread between ticks, copies what is asked for or submits the change;
//   3. admin_finish formats the answer, on the network thread.
// One thread at a time may hold a call.
#pragma once

#include "common/base/bytes.h"
#include "common/base/failure.h"

enum {
    ADMIN_MAX_BODY_BYTES = 16 << 20,
    ADMIN_MAX_BODY_VALUES = 2 << 20,
    ADMIN_LESSER_BODY_BYTES = 64 << 10, // with a lesser token
    ADMIN_REQUESTS_PER_SECOND = 20000,  // for each role, and as many in one burst
    ADMIN_MAX_PARAMETERS = 32,
    ADMIN_CLOCK_BYTES = 40,
};

// See deadline.h.
#define ADMIN_CLOCK_HEADER "Farfield-Clock"
#define ADMIN_DEADLINE_HEADER "Farfield-Deadline"

typedef struct host host;
typedef struct world world;
typedef struct trace_playback trace_playback;
typedef struct admin admin;
typedef struct admin_call admin_call;

// What a token lets its holder do.
typedef enum {
    ROLE_ADMIN,   // anything
    ROLE_READ,    // look, for dashboards
    ROLE_MINT,    // mint connect tokens, for a backend
    ROLE_METRICS, // read the metrics, for Prometheus
    ROLE_COUNT,
} admin_role;

// Ends with NULL.
extern const char *const admin_role_names[ROLE_COUNT + 1];

typedef struct {
    double cpu_seconds;
    uint64_t resident_bytes;
} process_usage;

// What only the program around the API can do.
typedef struct {
    const char *token, *read_token, *mint_token, *metrics_token; // not kept; the lesser ones may be NULL
    void *context;
    // On the network thread, for /healthz, which must answer while the tick is stuck. False says why.
    bool (*is_healthy)(void *context, failure *why);
    process_usage (*measure_process)(void); // on the network thread, for /metrics; may be NULL
} admin_options;

admin *admin_create(const admin_options *options);
// After every call has been freed.
void admin_destroy(admin *api);

typedef struct {
    const char *name;
    const char *value; // NULL when there was no "="
} admin_parameter;

// Nothing in it is kept after admin_begin returns.
typedef struct {
    const char *method;
    const char *path; // percent-decoded, without the query
    // Percent-decoded. Pass up to ADMIN_MAX_PARAMETERS + 1, so that too many can be refused.
    const admin_parameter *query;
    size_t query_count;
    const char *authorization; // the header's value, or NULL
    const char *last_event_id; // the same
    const uint8_t *body;
    size_t body_size;     // past ADMIN_MAX_BODY_BYTES the request is refused, and `body` is not read
    double now_seconds;   // monotonic, for the limit on rate; the host's clock too
    const char *deadline; // the header's value, or NULL
} admin_request;

// Whether a header carries one of the tokens. A body that comes without one need not be stored.
bool admin_is_authorized(const admin *api, const char *authorization);

// The value of the clock's header, for answers to those who have a token.
void admin_format_clock(const admin *api, uint64_t now_ns, char text[ADMIN_CLOCK_BYTES]);

// Never NULL: a refusal is a call that is already done.
admin_call *admin_begin(admin *api, const admin_request *request);
bool admin_is_done(const admin_call *call);

// True when the call is done. Otherwise it waits for the disk or for ticks: call again whenever the host
// has made progress. Advance calls in the order in which they began.
bool admin_advance(admin_call *call, host *server);
// Whether advancing it again at once would get further: a search of a large world goes in short slices.
bool admin_has_work(const admin_call *call);
// Ends a call that is not done with status 503, when the server stops under it. If it has been advanced,
// the host still holds it: free it only once the host is gone.
void admin_abandon(admin_call *call);

typedef struct {
    unsigned status;
    const char *content_type;
    const char *header_name, *header_value; // Allow, WWW-Authenticate or Retry-After; or NULL
    const uint8_t *body;
    size_t body_size;
    // In place of a body, the caller streams the events that follow this id; UINT64_MAX is from now on.
    bool streams;
    uint64_t after_event;
} admin_response;

// The call must be done. The response lives as long as the call.
admin_response admin_finish(admin_call *call);
// A call that has been advanced must be done first, even if its client has gone.
void admin_call_free(admin_call *call);
