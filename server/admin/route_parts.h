// The states, bodies and parts that the rows of routes.c name, by the file that has them.
#pragma once

#include "server/admin/call.h"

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

// entities.c
extern const route_state entity_page_state, entity_state;
bool parse_entity_filter(admin_call *call, failure *why);
bool list_entities(admin_call *call, world *sim, failure *why);
void format_entity_page(admin_call *call, json_writer *out);
bool parse_entity_id(admin_call *call, failure *why);
bool get_entity(admin_call *call, world *sim, failure *why);
void format_entity(admin_call *call, json_writer *out);

// changes.c
extern const route_state change_state;
extern const json_schema spawn_schema, push_schema, steer_schema, removals_schema;
bool parse_spawn(admin_call *call, failure *why);
bool parse_change(admin_call *call, failure *why);
bool parse_steer(admin_call *call, failure *why);
bool parse_push(admin_call *call, failure *why);
bool parse_remove(admin_call *call, failure *why);
bool parse_removals(admin_call *call, failure *why);
bool submit_removals(admin_call *call, host *server, failure *why);
bool submit_change(admin_call *call, host *server, failure *why);
bool submit_entity_change(admin_call *call, host *server, failure *why);
bool submit_voxels(admin_call *call, host *server, failure *why);
void format_changed(admin_call *call, json_writer *out);
void format_removal(admin_call *call, json_writer *out);
void format_removals(admin_call *call, json_writer *out);
void format_voxels(admin_call *call, json_writer *out);

// space.c
extern const route_state chunk_page_state, chunk_state, ray_state;
extern const json_schema ray_schema;
bool parse_chunk_page(admin_call *call, failure *why);
bool list_chunks(admin_call *call, world *sim, failure *why);
void format_chunk_page(admin_call *call, json_writer *out);
bool parse_chunk(admin_call *call, failure *why);
bool get_chunk(admin_call *call, world *sim, failure *why);
void format_chunk(admin_call *call, json_writer *out);
bool parse_ray(admin_call *call, failure *why);
bool cast_admin_ray(admin_call *call, world *sim, failure *why);
void format_ray(admin_call *call, json_writer *out);

// clients.c
extern const route_state client_list_state, kick_state, token_state;
extern const json_schema token_request_schema;
bool list_clients(admin_call *call, host *server, failure *why);
bool list_no_clients(admin_call *call, trace_playback *playback, failure *why);
void format_clients(admin_call *call, json_writer *out);
bool parse_kick(admin_call *call, failure *why);
bool kick_client(admin_call *call, host *server, failure *why);
void format_kick(admin_call *call, json_writer *out);
bool parse_token_request(admin_call *call, failure *why);
bool mint_for_client(admin_call *call, host *server, failure *why);
void format_token(admin_call *call, json_writer *out);

// game.c
extern const route_state game_command_state, game_facts_state, field_list_state, players_state;
bool parse_game_command(admin_call *call, failure *why);
bool submit_game_command(admin_call *call, host *server, failure *why);
void format_game_answer(admin_call *call, json_writer *out);
bool get_game(admin_call *call, world *sim, failure *why);
void format_game(admin_call *call, json_writer *out);
bool list_field_defs(admin_call *call, world *sim, failure *why);
void format_field_defs(admin_call *call, json_writer *out);
bool parse_player_page(admin_call *call, failure *why);
bool list_players(admin_call *call, world *sim, failure *why);
bool parse_player_id(admin_call *call, failure *why);
bool get_player(admin_call *call, world *sim, failure *why);
void format_players(admin_call *call, json_writer *out);
bool parse_event_stream(admin_call *call, failure *why);

// status.c
extern const route_state status_state;
bool get_status(admin_call *call, host *server, failure *why);
bool get_recording_status(admin_call *call, trace_playback *playback, failure *why);
void format_status(admin_call *call, json_writer *out);

// metrics.c
void format_metrics(admin_call *call, json_writer *out);

// openapi.c
void format_openapi(admin_call *call, json_writer *out);

// control.c
extern const route_state control_state;
extern const json_schema step_schema;
bool check_health(admin_call *call, failure *why);
void format_health(admin_call *call, json_writer *out);
void format_role(admin_call *call, json_writer *out);
bool parse_no_keys(admin_call *call, failure *why);
bool parse_step(admin_call *call, failure *why);
bool start_pause(admin_call *call, host *server, failure *why);
bool start_resume(admin_call *call, host *server, failure *why);
bool start_step(admin_call *call, host *server, failure *why);
bool start_save(admin_call *call, host *server, failure *why);
bool start_shutdown(admin_call *call, host *server, failure *why);
bool pause_recording(admin_call *call, trace_playback *playback, failure *why);
bool resume_recording(admin_call *call, trace_playback *playback, failure *why);
bool step_recording(admin_call *call, trace_playback *playback, failure *why);
void format_progress(admin_call *call, json_writer *out);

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
