// What every call has, whichever its route. A route keeps its own variables in `state`.
#pragma once

#include "server/admin/pacing.h"
#include "server/admin/routes.h"
#include "server/host/host.h"

enum {
    SCAN_SLICE = 4096,             // entities or chunks that a listing looks at before a tick may run
    FIELDS_SLICE_BYTES = 16 << 10, // of a game's fields that are written as JSON before one may
};

// Apart from the simulation's view, so that looking far away cannot push its ground out of the cache. All
// calls share it, since a new cache takes megabytes, and milliseconds of the tick's thread to touch.
typedef struct {
    const terrain *viewed;
    terrain_view *view;
} ground_reader;

struct admin_call {
    const admin_route *route;
    admin_role role; // unless the route is open
    const admin_options *options;
    // These two are for `parse` alone.
    const admin_request *request;
    char path_value[160];

    json_document *document; // NULL without a body
    host *server;            // NULL on a recording
    trace_playback *playback;
    void *state;          // as the route's row describes it
    uint64_t deadline_ms; // by the host's clock; 0 for none
    bool started, waiting, done;
    bool has_work; // `run` sets it to be run again, perhaps after a tick
    ground_reader *ground;
    change_line *line;
    change_turn turn;
    command_list commands; // for call_submit

    unsigned status_code;
    const char *error_code; // NULL unless it was refused
    failure refusal;
    const char *header_name;
    char header_value[64];
    uint64_t after_event; // where a stream begins
    json_writer answer;
};

// A parameter of the query, or NULL.
const char *call_query(const admin_call *call, const char *name);
// NULL without a body.
const json *call_body(const admin_call *call);
// A missing body counts as {}.
bool call_read_body(const admin_call *call, json_table table, void *target, failure *why);
// Puts the place in the body before the message. Returns false.
bool call_refuse_body(const admin_call *call, failure *why);
// Names a parameter of the path or the query. Returns false.
bool refuse_parameter(failure *why, const char *name);

// Readers of parameters. `text` is "x,y,z".
bool call_read_limit(const admin_call *call, size_t *limit, failure *why);
bool call_read_id(const admin_call *call, uint64_t *id, failure *why);
bool read_chunk_text(const char *text, chunk_coord *chunk, failure *why);
bool read_position_text(const char *text, far_position *at, failure *why);
// Leaves `text` alone when the query lacks it.
bool call_read_text(const admin_call *call, const char *name, char *text, size_t capacity, failure *why);

// Says that the host will answer later, and gives the context for its callback, which calls call_end.
void *call_wait(admin_call *call);
// `refusal` is NULL for success.
void call_end(admin_call *call, const failure *refusal);

// Gives the call's commands to the host when their turn comes, and until then has `run` called again.
// `ended` must call pacing_end.
bool call_submit(admin_call *call, host_done *applied, host_done *ended, failure *why);

// A measured value, to four decimal places.
void put_measure(json_writer *out, const char *key, double value);
