// The admin API's routes. The one table drives dispatch, who may call what, the checking of queries,
// /openapi.json, and ctl with its help.
#pragma once

#include "server/admin/admin.h"
#include "server/json/json_schema.h"

enum {
    ROUTES_MAX = 48,
    ROUTE_MAX_INPUTS = 10,
    PAGE_MAX_ITEMS = 1000,
};

typedef enum {
    IN_PATH = 1, // the segment that the path writes as {name}
    IN_QUERY,
    IN_BODY_KEY,
    IN_BODY, // the whole body
} input_place;

// What a body key holds, so that ctl can make its JSON from a word.
typedef enum {
    FORM_TEXT,
    FORM_NUMBER,
    FORM_NUMBERS,     // "x,y,z"
    FORM_COORDINATES, // "x,y,z", kept exact
    FORM_FLAG,
} input_form;

typedef struct {
    input_place place;
    const char *name;
    const char *value_name; // "X,Y,Z"
    const char *help;
    input_form form;
    bool required;             // ctl takes a required input by its place, and any other as an option
    const json_schema *schema; // of an input in the path or the query; NULL is any text
} route_input;

// The admin token may call every route. A route names the lesser ones that may call it too.
enum {
    FOR_READ = 1 << ROLE_READ,
    FOR_MINT = 1 << ROLE_MINT,
    FOR_METRICS = 1 << ROLE_METRICS,
    FOR_ALL = FOR_READ | FOR_MINT | FOR_METRICS,
};

// Refusals that a route has beyond those of every call.
enum {
    MAY_BE_MISSING = 1, // 404
    MAY_CONFLICT = 2,   // 409
    MAY_BE_REFUSED = 4, // 422, by the game
};

// A route's own variables: a struct that only its file knows, which each call gets zeroed.
typedef struct {
    size_t bytes;
    void (*release)(void *state); // frees what it points to, however far the call came; may be NULL
} route_state;

typedef struct {
    const char *method, *path;
    const char *verb; // its name in ctl
    const char *summary;
    const char *example;                  // the words after the verb
    route_input inputs[ROUTE_MAX_INPUTS]; // up to the first without a name
    const char *columns;                  // the keys of each of "items" that ctl shows, between spaces
    bool verbatim;                        // ctl prints the answer as it came, as it does any that is not JSON
    bool open;                            // needs no token
    bool streams;                         // server-sent events, so it has only `parse`
    unsigned roles;                       // FOR_READ and the like
    unsigned refusals;                    // MAY_BE_MISSING and the like
    const json_schema *body, *answer;     // of a stream, the data of its events
    const char *content_type;             // if the answer is not JSON: `format` then writes out->bytes
    const route_state *state;             // NULL if it keeps nothing

    // The three parts of a call; see admin.h. `parse` and `run` may be NULL. A call is done when `run`
    // returns, unless that called call_wait.
    bool (*parse)(admin_call *call, failure *why);
    bool (*run)(admin_call *call, host *server, failure *why);
    // In place of `run`, for a route that only reads the world, and so serves a recording as well.
    bool (*read)(admin_call *call, world *sim, failure *why);
    // In place of `run` on a recording. A route that has `run` and not this is refused there.
    bool (*play)(admin_call *call, trace_playback *playback, failure *why);
    void (*format)(admin_call *call, json_writer *out);
} admin_route;

extern const admin_route admin_routes[];
extern const size_t admin_route_count;

size_t route_input_count(const admin_route *route);
// Whether a call leaves the server or its world other than it was.
bool route_has_effect(const admin_route *route);
bool route_allows(const admin_route *route, admin_role role);
