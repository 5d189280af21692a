// What the routes that look at a neighbourhood share.
#pragma once

#include "server/admin/call.h"

#define VIEW_RADIUS_MAX_METRES 1e18

// Each leaves its result alone when the query lacks the parameter.
bool call_read_count(const admin_call *call, const char *name, uint64_t min, uint64_t max, uint64_t *count,
                     failure *why);
bool call_read_radius(const admin_call *call, double max_metres, double *metres, failure *why);
bool call_read_near(const admin_call *call, far_position *at, failure *why);

// Refuses a query that lacks the parameter.
bool call_require(const admin_call *call, const char *name, failure *why);

// The chunks that a cube reaches, cut to the world's range.
chunk_box chunks_around(const far_position *centre, double radius_metres);

typedef struct {
    char text[ENTITY_KIND_BYTES];
} kind_name;

typedef ARRAY(kind_name) kind_name_array;

// Copies the names of the world's kinds, and writes them as "kinds".
void take_kinds(kind_name_array *kinds, const world *sim);
void put_kinds(json_writer *out, const kind_name_array *kinds);
