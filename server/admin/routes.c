// The table of routes.
#include "server/admin/answers.h"
#include "server/admin/route_parts.h"
#include "server/admin/view_inputs.h"
#include "server/config/entity_json.h"
#include "server/config/terrain_json.h"

#define ENTITY_ID                                                                                            \
    { IN_PATH, "id", "ID", "the entity's id", .required = true, .schema = &id_schema }
#define JSON_BODY(what)                                                                                      \
    { IN_BODY, "body", "JSON", what, .required = true }
#define PAGE_LIMIT                                                                                           \
    {                                                                                                        \
        IN_QUERY, "limit", "N", "how many at most; 1 to 1000, and 1000 by default",                          \
            COUNT_FROM(1, PAGE_MAX_ITEMS)                                                                    \
    }
#define PAGE_CURSOR                                                                                          \
    { IN_QUERY, "cursor", "CURSOR", "the \"next\" of the page before" }
#define COUNT_FROM(low, high) .schema = SCHEMA(SCHEMA_INTEGER, .min = (low), .max = (high))
#define METRES_UP_TO(high) .schema = SCHEMA(SCHEMA_NUMBER, .max = (high))
#define ENTITY_COLUMNS "id name kind position velocity asleep"

// clang-format off
const admin_route admin_routes[] = {
    {"GET", "/v1/status", "status", "show the tick, the hash, counts, timings and the journal's health",
     .roles = FOR_READ, .run = get_status, .play = get_recording_status, .format = format_status,
     .state = &status_state, .answer = &status_schema},
    {"GET", "/healthz", "health", "fail unless ticks advance and the disk works",
     .open = true, .parse = check_health, .format = format_health,
     .answer = &health_schema},
    {"GET", "/v1/role", "role", "show what the token may do: admin, read, mint or metrics",
     .roles = FOR_ALL, .format = format_role,
     .answer = &role_schema},
    {"GET", "/metrics", "metrics", "print the metrics in Prometheus's text format",
     .roles = FOR_READ | FOR_METRICS, .run = get_status, .format = format_metrics,
     .state = &status_state, .answer = &text_schema, .refusals = MAY_CONFLICT,
     .content_type = "text/plain; version=0.0.4; charset=utf-8"},
    {"GET", "/openapi.json", "openapi", "print this API's description, in OpenAPI 3.1",
     .roles = FOR_ALL, .format = format_openapi, .answer = SCHEMA(SCHEMA_MAP), .verbatim = true},

    {"GET", "/v1/entities", "entities", "list entities in order of id",
     "--near 31000,0,0 --radius 50 --kind prop",
     {{IN_QUERY, "chunk", "X,Y,Z", "only those in this chunk, as x,y,z"},
      {IN_QUERY, "near", "X,Y,Z", "only those whose centres are within the radius of this point, as x,y,z"},
      {IN_QUERY, "radius", "METRES", "goes with near", .schema = &number_schema},
      {IN_QUERY, "kind", "KIND", "only those of this kind"},
      {IN_QUERY, "name", "NAME", "only those with exactly this name"},
      PAGE_LIMIT, PAGE_CURSOR},
     ENTITY_COLUMNS, .roles = FOR_READ, .parse = parse_entity_filter, .read = list_entities, .format = format_entity_page,
     .state = &entity_page_state, .answer = &entity_page_schema},
    {"GET", "/v1/entities/{id}", "entity", "show one entity", "1", {ENTITY_ID},
     .roles = FOR_READ, .parse = parse_entity_id, .read = get_entity, .format = format_entity,
     .state = &entity_state, .answer = &entity_schema, .refusals = MAY_BE_MISSING},
    {"POST", "/v1/entities", "spawn", "spawn an entity, or all of an array of them",
     "'{\"name\": \"ball\", \"position\": [31000, 5, 0]}'",
     {JSON_BODY("an entity as in a world file, or an array of them"),
      {IN_QUERY, "at", "X,Y,Z", "where those without a position go, each above the last"}},
     ENTITY_COLUMNS, .parse = parse_spawn, .run = submit_change, .format = format_changed,
     .state = &change_state, .body = &spawn_schema, .answer = &spawned_schema, .refusals = MAY_CONFLICT},
    {"PATCH", "/v1/entities/{id}", "change", "change or teleport an entity",
     "1 '{\"position\": [\"1000000000000000.5\", 5, 0]}'",
     {ENTITY_ID, JSON_BODY("the keys to change")},
     .parse = parse_change, .run = submit_entity_change, .format = format_changed,
     .state = &change_state, .body = &entity_change_schema, .answer = &entity_schema,
     .refusals = MAY_BE_MISSING | MAY_CONFLICT},
    {"POST", "/v1/entities/{id}/push", "push", "give an entity an impulse", "1 '{\"impulse\": [0, 5000, 0]}'",
     {ENTITY_ID, JSON_BODY("any of impulse, force, offset, angular_impulse and torque")},
     .parse = parse_push, .run = submit_change, .format = format_changed,
     .state = &change_state, .body = &push_schema, .answer = &entity_schema,
     .refusals = MAY_BE_MISSING | MAY_CONFLICT},
    {"POST", "/v1/entities/{id}/input", "input", "walk, drive or push an entity for some ticks",
     "1 '{\"forward\": 32767, \"ticks\": 120}'",
     {ENTITY_ID, JSON_BODY("any of right, forward, yaw, pitch, buttons, game and ticks")},
     .parse = parse_steer, .run = submit_change, .format = format_changed,
     .state = &change_state, .body = &steer_schema, .answer = &entity_schema,
     .refusals = MAY_BE_MISSING | MAY_CONFLICT},
    {"DELETE", "/v1/entities/{id}", "remove", "remove an entity", "1", {ENTITY_ID},
     .parse = parse_remove, .run = submit_change, .format = format_removal,
     .state = &change_state, .answer = &removal_schema, .refusals = MAY_BE_MISSING | MAY_CONFLICT},
    {"POST", "/v1/removals", "remove-many", "remove several entities in one change", "'{\"ids\": [\"2\", \"3\"]}'",
     {JSON_BODY("an object with their ids, up to 2048")},
     .parse = parse_removals, .run = submit_removals, .format = format_removals,
     .state = &change_state, .body = &removals_schema, .answer = &removal_count_schema, .refusals = MAY_CONFLICT},

    {"GET", "/v1/chunks", "chunks", "list the chunks that hold entities", "--limit 20", {PAGE_LIMIT, PAGE_CURSOR},
     "chunk slab entities", .roles = FOR_READ, .parse = parse_chunk_page, .read = list_chunks, .format = format_chunk_page,
     .state = &chunk_page_state, .answer = &chunk_page_schema},
    {"GET", "/v1/chunks/{chunk}", "chunk", "list a chunk's members by kind", "968,0,-1",
     {{IN_PATH, "chunk", "X,Y,Z", "the chunk's indices, as x,y,z", .required = true}},
     .roles = FOR_READ, .parse = parse_chunk, .read = get_chunk, .format = format_chunk,
     .state = &chunk_state, .answer = &chunk_members_schema},
    {"POST", "/v1/voxels", "voxels", "fill a box of voxels",
     "'{\"min\": [31004, 0, 4], \"max\": [31007, 2, 4], \"material\": 1}'",
     {JSON_BODY("one box as in a world file")},
     .run = submit_voxels, .format = format_voxels,
     .state = &change_state, .body = &voxel_fill_schema, .answer = &filled_schema, .refusals = MAY_CONFLICT},
    {"POST", "/v1/raycast", "raycast", "find the first thing along a ray", "31000,50,0 0,-1,0 100",
     {{IN_BODY_KEY, "from", "FROM", "where it starts, as X,Y,Z", FORM_COORDINATES, true},
      {IN_BODY_KEY, "direction", "DIRECTION", "X,Y,Z, of any length", FORM_NUMBERS, true},
      {IN_BODY_KEY, "distance", "DISTANCE", "how far to look, in metres", FORM_NUMBER, true},
      {IN_BODY_KEY, "kind", "KIND", "pass through bodies of other kinds"},
      {IN_BODY_KEY, "ignore_entity", "ID", "pass through this entity"},
      {IN_BODY_KEY, "client", "ID", "cast against the world as this client last saw it"},
      {IN_BODY_KEY, "ignore_layers", "BITS", "pass through bodies that are only on these layers", FORM_NUMBER},
      {IN_BODY_KEY, "ignore_terrain", NULL, "pass through terrain", FORM_FLAG},
      {IN_BODY_KEY, "ignore_bodies", NULL, "pass through bodies", FORM_FLAG},
      {IN_BODY_KEY, "include_sensors", NULL, "stop at sensors too", FORM_FLAG}},
     .roles = FOR_READ, .parse = parse_ray, .read = cast_admin_ray, .format = format_ray,
     .state = &ray_state, .body = &ray_schema, .answer = &hit_schema, .refusals = MAY_BE_MISSING},

    {"GET", "/v1/world", "world", "show the world's origin, terrain, materials, kinds and window",
     .roles = FOR_READ, .answer = &world_facts_schema, .read = describe_world, .format = format_world,
     .state = &world_facts_state},
    {"GET", "/v1/view", "view", "take one compact frame of the entities around a point, nearest first",
     "--near 31000,0,0 --limit 10 --json",
     {{IN_QUERY, "near", "X,Y,Z", "the point; by default the world's origin"},
      {IN_QUERY, "follow", "ID", "instead, wherever this entity is", .schema = &id_schema},
      {IN_QUERY, "radius", "METRES", "how far to look; 512 by default", METRES_UP_TO(VIEW_RADIUS_MAX_METRES)},
      {IN_QUERY, "limit", "N", "how many at most; 2000 by default", COUNT_FROM(1, VIEW_MAX_ENTITIES)}},
     .roles = FOR_READ, .refusals = MAY_BE_MISSING, .answer = &view_schema,
     .parse = parse_view, .read = take_view, .format = format_view, .state = &view_state},
    {"GET", "/v1/sessions", "sessions", "list the world's sessions, with the centres of their windows",
     .columns = "id entity viewpoint window_centre",
     .roles = FOR_READ, .answer = &sessions_schema, .read = list_sessions, .format = format_sessions,
     .state = &sessions_state},
    {"GET", "/v1/map", "map", "count entities from above, in cells as small as the limit allows", "--limit 20",
     {{IN_QUERY, "near", "X,Y,Z", "only the square around this point"},
      {IN_QUERY, "radius", "METRES", "goes with near", METRES_UP_TO(VIEW_RADIUS_MAX_METRES)},
      {IN_QUERY, "limit", "N", "how many cells at most; 4096 by default",
       COUNT_FROM(MAP_MIN_CELLS, MAP_MAX_CELLS)}},
     "cell entities chunks fullest",
     .roles = FOR_READ, .answer = &map_schema, .parse = parse_map, .read = take_map, .format = format_map,
     .state = &map_state},
    {"GET", "/v1/terrain/heights", "heights", "sample the surface of the unedited ground on a square grid",
     "31000,0 --spacing 8 --count 5 --json",
     {{IN_QUERY, "from", "X,Z", "the lowest corner, in whole metres", .required = true},
      {IN_QUERY, "spacing", "METRES", "between samples; 1 by default", COUNT_FROM(1, HEIGHTS_MAX_SPACING_METRES)},
      {IN_QUERY, "count", "N", "samples a side; 65 by default", COUNT_FROM(1, HEIGHTS_MAX_SIDE)}},
     .roles = FOR_READ, .answer = &heights_schema,
     .parse = parse_heights, .read = take_heights, .format = format_heights, .state = &heights_state},
    {"GET", "/v1/terrain/edits", "edits", "list the chunks around a point that have voxel edits", "31000,0,0",
     {{IN_QUERY, "near", "X,Y,Z", "the point", .required = true},
      {IN_QUERY, "radius", "METRES", "half the side of the cube; 256 by default",
       METRES_UP_TO(EDITS_MAX_RADIUS_METRES)}},
     "chunk digest", .roles = FOR_READ, .answer = &edit_list_schema,
     .parse = parse_edit_list, .read = take_edit_list, .format = format_edit_list,
     .state = &edit_list_state},
    {"GET", "/v1/voxels", "read-voxels", "read a box of voxels, as runs", "31004,-1,4 31007,3,4 --json",
     {{IN_QUERY, "min", "MIN", "the lowest voxel, as X,Y,Z", .required = true},
      {IN_QUERY, "max", "MAX", "the highest", .required = true}},
     .roles = FOR_READ, .answer = &voxel_box_schema,
     .parse = parse_voxel_box, .read = take_voxel_box, .format = format_voxel_box,
     .state = &voxel_box_state},
    {"GET", "/v1/replay", "timeline", "show a recording's range, keyframes and problems",
     .roles = FOR_READ, .refusals = MAY_CONFLICT, .answer = &replay_schema,
     .run = refuse_while_live, .play = describe_replay, .format = format_replay, .state = &replay_state},
    {"POST", "/v1/replay", "seek", "go to a tick of a recording, or set its speed", "--tick 600",
     {{IN_BODY_KEY, "tick", "TICK", "where to go", FORM_NUMBER},
      {IN_BODY_KEY, "earlier", NULL, "if that tick is lost, go to the last one before it", FORM_FLAG},
      {IN_BODY_KEY, "speed", "TIMES", "how fast it plays; 0.01 to 100 times real time", FORM_NUMBER}},
     .refusals = MAY_CONFLICT, .body = &replay_move_schema, .answer = &replay_schema,
     .parse = parse_replay_move, .run = refuse_while_live, .play = move_replay, .format = format_replay,
     .state = &replay_state},

    {"GET", "/v1/clients", "clients", "list clients with their round trip, loss and bandwidth",
     .columns = "id entity address connected_seconds round_trip_ms loss sent_bytes_per_second",
     .roles = FOR_READ, .run = list_clients, .play = list_no_clients, .format = format_clients,
     .state = &client_list_state, .answer = &client_page_schema},
    {"DELETE", "/v1/clients/{id}", "kick", "disconnect a client", "7 --reason 'Back in five minutes'",
     {{IN_PATH, "id", "ID", "the client's id", .required = true, .schema = &id_schema},
      {IN_QUERY, "reason", "TEXT", "what the client is told"}},
     .parse = parse_kick, .run = kick_client, .format = format_kick,
     .state = &kick_state, .answer = &kick_schema, .refusals = MAY_BE_MISSING | MAY_CONFLICT},
    {"POST", "/v1/tokens", "token", "mint a connect token, in base64", "7 --expires 60",
     {{IN_BODY_KEY, "client_id", "ID", "the client's id", .required = true},
      {IN_BODY_KEY, "expires", "SECONDS", "how long it can start a session; 300 by default", FORM_NUMBER},
      {IN_BODY_KEY, "user_data", "BASE64", "up to 256 bytes that the client cannot read or change"}},
     .roles = FOR_MINT, .parse = parse_token_request, .run = mint_for_client, .format = format_token,
     .state = &token_state, .body = &token_request_schema, .answer = &token_schema, .refusals = MAY_CONFLICT},

    {"POST", "/v1/game", "game", "give the game a command, and show its answer", "'{\"restart\": true}'",
     {JSON_BODY("whatever the game takes")},
     .parse = parse_game_command, .run = submit_game_command, .format = format_game_answer,
     .state = &game_command_state, .body = &any_schema, .answer = &game_answer_schema,
     .refusals = MAY_CONFLICT | MAY_BE_REFUSED},
    {"GET", "/v1/game", "game-state", "show the game's module and settings, and the world's fields",
     .roles = FOR_READ, .read = get_game, .format = format_game,
     .state = &game_facts_state, .answer = &game_state_schema, .refusals = MAY_CONFLICT},
    {"GET", "/v1/fields", "fields", "list the fields that the game declares",
     .columns = "scope kind name type count sent_to retired", .roles = FOR_READ, .read = list_field_defs, .format = format_field_defs,
     .state = &field_list_state, .answer = &field_page_schema},
    {"GET", "/v1/players", "players", "list the players who have fields, present or not", "--limit 20",
     {PAGE_LIMIT, PAGE_CURSOR}, "id present entity fields",
     .roles = FOR_READ, .parse = parse_player_page, .read = list_players, .format = format_players,
     .state = &players_state, .answer = &player_page_schema},
    {"GET", "/v1/players/{id}", "player", "show one player's fields", "7",
     {{IN_PATH, "id", "ID", "the client's id", .required = true, .schema = &id_schema}},
     .roles = FOR_READ, .parse = parse_player_id, .read = get_player, .format = format_players,
     .state = &players_state, .answer = &player_schema, .refusals = MAY_CONFLICT},
    {"GET", "/v1/events", "events", "follow the events that the game reports, one JSON object a line", "--after 0",
     {{IN_QUERY, "after", "ID", "begin after this event, or with the oldest for 0; by default from now on",
       .schema = &id_schema}},
     .streams = true, .roles = FOR_READ, .parse = parse_event_stream,
     .answer = &event_schema},

    {"POST", "/v1/pause", "pause", "stop ticking; clients stay connected",
     .parse = parse_no_keys, .run = start_pause, .play = pause_recording, .format = format_progress,
     .state = &control_state, .answer = &progress_schema, .refusals = MAY_CONFLICT},
    {"POST", "/v1/resume", "resume", "start ticking again",
     .parse = parse_no_keys, .run = start_resume, .play = resume_recording, .format = format_progress,
     .state = &control_state, .answer = &progress_schema, .refusals = MAY_CONFLICT},
    {"POST", "/v1/step", "step", "run some ticks of a paused world", "--ticks 60",
     {{IN_BODY_KEY, "ticks", "N", "how many; 1 by default", FORM_NUMBER}},
     .parse = parse_step, .run = start_step, .play = step_recording, .format = format_progress,
     .state = &control_state, .body = &step_schema, .answer = &progress_schema, .refusals = MAY_CONFLICT},
    {"POST", "/v1/save", "save", "write a keyframe of the world to disk",
     .parse = parse_no_keys, .run = start_save, .format = format_progress,
     .state = &control_state, .answer = &progress_schema, .refusals = MAY_CONFLICT},
    {"POST", "/v1/shutdown", "shutdown", "tell the clients, save and exit",
     .parse = parse_no_keys, .run = start_shutdown, .format = format_progress,
     .state = &control_state, .answer = &progress_schema, .refusals = MAY_CONFLICT},
};
// clang-format on

const size_t admin_route_count = COUNT_OF(admin_routes);
_Static_assert(COUNT_OF(admin_routes) <= ROUTES_MAX, "raise ROUTES_MAX");

size_t route_input_count(const admin_route *route) {
    size_t count = 0;
    while (count < ROUTE_MAX_INPUTS && route->inputs[count].name) {
        count++;
    }
    return count;
}

bool route_has_effect(const admin_route *route) {
    return strcmp(route->method, "GET") != 0 && route->roles == 0;
}

bool route_allows(const admin_route *route, admin_role role) {
    return route->open || role == ROLE_ADMIN || (route->roles >> role & 1);
}
