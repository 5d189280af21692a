// The rows of routes.c that are for drawing a world and for moving through a recording, and their parts.
#pragma once

#include "server/admin/view_inputs.h"

enum {
    VIEW_DEFAULT_ENTITIES = 2000,
    VIEW_MAX_ENTITIES = 10000,
    VIEW_DEFAULT_RADIUS_METRES = 512,
    MAP_MIN_CELLS = 4, // those that meet at zero never merge
    MAP_DEFAULT_CELLS = 4096,
    MAP_MAX_CELLS = 16384,
    HEIGHTS_DEFAULT_SIDE = 65,
    HEIGHTS_MAX_SIDE = 129,
    HEIGHTS_MAX_SPACING_METRES = 1 << 20,
    VOXEL_READ_MAX_VOXELS = 1 << 18,
    EDITS_DEFAULT_RADIUS_METRES = 256,
    EDITS_MAX_RADIUS_METRES = 512,
};

// world_facts.c
bool describe_world(admin_call *call, world *sim, failure *why);
void format_world(admin_call *call, json_writer *out);
bool list_sessions(admin_call *call, world *sim, failure *why);
void format_sessions(admin_call *call, json_writer *out);
extern const json_schema world_facts_schema, sessions_schema;
extern const route_state world_facts_state, sessions_state;

// view.c
bool parse_view(admin_call *call, failure *why);
bool take_view(admin_call *call, world *sim, failure *why);
void format_view(admin_call *call, json_writer *out);
extern const json_schema view_schema;
extern const route_state view_state;

// map.c
bool parse_map(admin_call *call, failure *why);
bool take_map(admin_call *call, world *sim, failure *why);
void format_map(admin_call *call, json_writer *out);
extern const json_schema map_schema;
extern const route_state map_state;

// ground.c
bool parse_heights(admin_call *call, failure *why);
bool take_heights(admin_call *call, world *sim, failure *why);
void format_heights(admin_call *call, json_writer *out);
bool parse_voxel_box(admin_call *call, failure *why);
bool take_voxel_box(admin_call *call, world *sim, failure *why);
void format_voxel_box(admin_call *call, json_writer *out);
bool parse_edit_list(admin_call *call, failure *why);
bool take_edit_list(admin_call *call, world *sim, failure *why);
void format_edit_list(admin_call *call, json_writer *out);
extern const json_schema heights_schema, voxel_box_schema, edit_list_schema;
extern const route_state heights_state, voxel_box_state, edit_list_state;

// replay.c
bool refuse_while_live(admin_call *call, host *server, failure *why);
bool describe_replay(admin_call *call, trace_playback *playback, failure *why);
bool parse_replay_move(admin_call *call, failure *why);
bool move_replay(admin_call *call, trace_playback *playback, failure *why);
void format_replay(admin_call *call, json_writer *out);
extern const json_schema replay_schema, replay_move_schema;
extern const route_state replay_state;

#define COUNT_FROM(low, high) .schema = SCHEMA(SCHEMA_INTEGER, .min = (low), .max = (high))
#define METRES_UP_TO(high) .schema = SCHEMA(SCHEMA_NUMBER, .max = (high))

// clang-format off
#define VIEW_ROUTES \
    {"GET", "/v1/world", "world", "show the world's origin, terrain, materials, kinds and window", \
     .roles = FOR_READ, .answer = &world_facts_schema, .read = describe_world, .format = format_world, \
     .state = &world_facts_state}, \
    {"GET", "/v1/view", "view", "take one compact frame of the entities around a point, nearest first", \
     "--near 31000,0,0 --limit 10 --json", \
     {{IN_QUERY, "near", "X,Y,Z", "the point; by default the world's origin"}, \
      {IN_QUERY, "follow", "ID", "instead, wherever this entity is", .schema = &id_schema}, \
      {IN_QUERY, "radius", "METRES", "how far to look; 512 by default", METRES_UP_TO(VIEW_RADIUS_MAX_METRES)}, \
      {IN_QUERY, "limit", "N", "how many at most; 2000 by default", COUNT_FROM(1, VIEW_MAX_ENTITIES)}}, \
     .roles = FOR_READ, .refusals = MAY_BE_MISSING, .answer = &view_schema, \
     .parse = parse_view, .read = take_view, .format = format_view, \
     .state = &view_state}, \
    {"GET", "/v1/sessions", "sessions", "list the world's sessions, with the centres of their windows", \
     .columns = "id entity viewpoint window_centre", \
     .roles = FOR_READ, .answer = &sessions_schema, .read = list_sessions, .format = format_sessions, \
     .state = &sessions_state}, \
    {"GET", "/v1/map", "map", "count entities from above, in cells as small as the limit allows", "--limit 20", \
     {{IN_QUERY, "near", "X,Y,Z", "only the square around this point"}, \
      {IN_QUERY, "radius", "METRES", "goes with near", METRES_UP_TO(VIEW_RADIUS_MAX_METRES)}, \
      {IN_QUERY, "limit", "N", "how many cells at most; 4096 by default", \
       COUNT_FROM(MAP_MIN_CELLS, MAP_MAX_CELLS)}}, \
     "cell entities chunks fullest", \
     .roles = FOR_READ, .answer = &map_schema, .parse = parse_map, .read = take_map, .format = format_map, \
     .state = &map_state}, \
    {"GET", "/v1/terrain/heights", "heights", "sample the surface of the unedited ground on a square grid", \
     "31000,0 --spacing 8 --count 5 --json", \
     {{IN_QUERY, "from", "X,Z", "the lowest corner, in whole metres", .required = true}, \
      {IN_QUERY, "spacing", "METRES", "between samples; 1 by default", COUNT_FROM(1, HEIGHTS_MAX_SPACING_METRES)}, \
      {IN_QUERY, "count", "N", "samples a side; 65 by default", COUNT_FROM(1, HEIGHTS_MAX_SIDE)}}, \
     .roles = FOR_READ, .answer = &heights_schema, \
     .parse = parse_heights, .read = take_heights, .format = format_heights, \
     .state = &heights_state}, \
    {"GET", "/v1/terrain/edits", "edits", "list the chunks around a point that have voxel edits", "31000,0,0", \
     {{IN_QUERY, "near", "X,Y,Z", "the point", .required = true}, \
      {IN_QUERY, "radius", "METRES", "half the side of the cube; 256 by default", \
       METRES_UP_TO(EDITS_MAX_RADIUS_METRES)}}, \
     "chunk digest", .roles = FOR_READ, .answer = &edit_list_schema, \
     .parse = parse_edit_list, .read = take_edit_list, .format = format_edit_list, \
     .state = &edit_list_state}, \
    {"GET", "/v1/voxels", "read-voxels", "read a box of voxels, as runs", "31004,-1,4 31007,3,4 --json", \
     {{IN_QUERY, "min", "MIN", "the lowest voxel, as X,Y,Z", .required = true}, \
      {IN_QUERY, "max", "MAX", "the highest", .required = true}}, \
     .roles = FOR_READ, .answer = &voxel_box_schema, \
     .parse = parse_voxel_box, .read = take_voxel_box, .format = format_voxel_box, \
     .state = &voxel_box_state}, \
    {"GET", "/v1/replay", "timeline", "show a recording's range, keyframes and problems", \
     .roles = FOR_READ, .refusals = MAY_CONFLICT, .answer = &replay_schema, \
     .run = refuse_while_live, .play = describe_replay, .format = format_replay, \
     .state = &replay_state}, \
    {"POST", "/v1/replay", "seek", "go to a tick of a recording, or set its speed", "--tick 600", \
     {{IN_BODY_KEY, "tick", "TICK", "where to go", FORM_NUMBER}, \
      {IN_BODY_KEY, "earlier", NULL, "if that tick is lost, go to the last one before it", FORM_FLAG}, \
      {IN_BODY_KEY, "speed", "TIMES", "how fast it plays; 0.01 to 100 times real time", FORM_NUMBER}}, \
     .refusals = MAY_CONFLICT, .body = &replay_move_schema, .answer = &replay_schema, \
     .parse = parse_replay_move, .run = refuse_while_live, .play = move_replay, .format = format_replay, \
     .state = &replay_state}
// clang-format on
