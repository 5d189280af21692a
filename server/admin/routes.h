// The admin API's routes. The one table drives dispatch, the checking of queries, and ctl with its help.
#pragma once

#include "server/admin/admin.h"
#include "server/config/json_writer.h"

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
    bool required; // ctl takes a required input by its place, and any other as an option
} route_input;

typedef struct {
    const char *method, *path;
    const char *verb; // its name in ctl
    const char *summary;
    const char *example;                  // the words after the verb
    route_input inputs[ROUTE_MAX_INPUTS]; // up to the first without a name
    const char *columns;                  // the keys of each of "items" that ctl shows, between spaces
    bool open;                            // needs no token
    bool streams;                         // server-sent events, so it has only `parse`

    // The three parts of a call; see admin.h. `parse` and `run` may be NULL. A call is done when `run`
    // returns, unless that called call_wait.
    bool (*parse)(admin_call *call, failure *why);
    bool (*run)(admin_call *call, host *server, failure *why);
    void (*format)(admin_call *call, json_writer *out);
} admin_route;

extern const admin_route admin_routes[];
extern const size_t admin_route_count;

size_t route_input_count(const admin_route *route);
