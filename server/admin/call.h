// What one call holds between its parts, and the parts themselves, which routes.c puts together.
#pragma once

#include "common/rules/field.h"
#include "server/admin/pacing.h"
#include "server/admin/routes.h"
#include "server/config/entity_json.h"
#include "server/host/host.h"
#include "server/sim/query.h"

enum {
    SCAN_SLICE = 4096,             // entities or chunks that a listing looks at before a tick may run
    FIELDS_SLICE_BYTES = 16 << 10, // of a game's fields that are written as JSON before one may
};

typedef struct {
    bool by_chunk, by_distance, by_kind, by_name;
    chunk_coord chunk;
    far_position near;
    double radius;
    char kind[ENTITY_KIND_BYTES], name[ENTITY_NAME_BYTES];
    far_id after;
} entity_filter;

typedef struct {
    far_position from;
    far_vec3 direction;
    float distance;
    query_filter filter;
    char kind[ENTITY_KIND_BYTES];
    bool as_seen;
    uint64_t client_id;
    bool found;
    query_hit hit;
} ray_call;

typedef struct {
    uint32_t expires_seconds;
    uint8_t user_data[SESSION_USER_DATA_BYTES];
    uint8_t bytes[HOST_TOKEN_BYTES];
} token_call;

typedef struct {
    far_id id;
    uint16_t kind;
} chunk_member;

typedef struct {
    char text[ENTITY_KIND_BYTES];
} kind_name;

typedef struct {
    uint64_t client_id;
    bool present;
    far_id avatar;
    char *fields; // JSON, or NULL
} player_record;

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
    void *part; // what a route keeps in a type of its own file
    void (*free_part)(void *part);
    uint64_t deadline_ms; // by the host's clock; 0 for none
    bool started, waiting, done;
    bool has_work; // `run` sets it to be run again, perhaps after a tick
    size_t scanned;
    bool found_all;      // the search is over, and only fields are left to copy
    size_t fields_taken; // for so many of the entities
    ground_reader *ground;
    change_line *line;
    change_turn turn;

    // What the routes hand from part to part. The arrays are freed with the call.
    uint64_t id; // of an entity or a client
    size_t limit;
    bool as_list;
    command_array commands;
    u32_array culprit_items; // for each command, the item of the body that asked for it
    u64_array ids;
    ARRAY(entity_report) entities;
    chunk_occupancy_array chunks;
    ARRAY(chunk_member) members;
    ARRAY(kind_name) kinds;
    host_client_array clients;
    ARRAY(player_record) players;
    field_def_array field_defs;
    char *game_text; // JSON, or NULL
    bool game_refused;
    union {
        entity_filter filter;
        struct {
            chunk_coord chunk;
            bool has_cursor;
        };
        ray_call ray;
        token_call token;
        char reason[256];
        uint64_t ticks;
        host_status status;
    };

    unsigned status_code;
    const char *error_code; // NULL unless it was refused
    failure refusal;
    const char *header_name;
    char header_value[64];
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
bool call_read_limit(admin_call *call, failure *why);
bool call_read_id(admin_call *call, failure *why);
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

// entities.c
bool parse_entity_filter(admin_call *call, failure *why);
bool list_entities(admin_call *call, world *sim, failure *why);
void format_entity_page(admin_call *call, json_writer *out);
// Copies the game's fields of the next few of the call's entities. True when more are left.
bool take_entity_fields(admin_call *call, const world *sim);
bool get_entity(admin_call *call, world *sim, failure *why);
void format_entities(admin_call *call, json_writer *out);

// changes.c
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
void format_removal(admin_call *call, json_writer *out);
void format_removals(admin_call *call, json_writer *out);
void format_voxels(admin_call *call, json_writer *out);

// space.c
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
extern const json_schema token_request_schema;
bool list_clients(admin_call *call, host *server, failure *why);
void format_clients(admin_call *call, json_writer *out);
bool parse_kick(admin_call *call, failure *why);
bool kick_client(admin_call *call, host *server, failure *why);
void format_kick(admin_call *call, json_writer *out);
bool parse_token_request(admin_call *call, failure *why);
bool mint_for_client(admin_call *call, host *server, failure *why);
void format_token(admin_call *call, json_writer *out);

// game.c
bool parse_game_command(admin_call *call, failure *why);
bool submit_game_command(admin_call *call, host *server, failure *why);
void format_game_answer(admin_call *call, json_writer *out);
bool get_game(admin_call *call, world *sim, failure *why);
void format_game(admin_call *call, json_writer *out);
bool list_field_defs(admin_call *call, world *sim, failure *why);
void format_field_defs(admin_call *call, json_writer *out);
bool parse_player_page(admin_call *call, failure *why);
bool list_players(admin_call *call, world *sim, failure *why);
bool get_player(admin_call *call, world *sim, failure *why);
void format_players(admin_call *call, json_writer *out);
bool parse_event_stream(admin_call *call, failure *why);

// metrics.c
void format_metrics(admin_call *call, json_writer *out);

// openapi.c
void format_openapi(admin_call *call, json_writer *out);

// control.c
extern const json_schema step_schema;
bool check_health(admin_call *call, failure *why);
void format_health(admin_call *call, json_writer *out);
void format_role(admin_call *call, json_writer *out);
bool get_status(admin_call *call, host *server, failure *why);
void format_status(admin_call *call, json_writer *out);
bool parse_no_keys(admin_call *call, failure *why);
bool parse_step(admin_call *call, failure *why);
bool start_pause(admin_call *call, host *server, failure *why);
bool start_resume(admin_call *call, host *server, failure *why);
bool start_step(admin_call *call, host *server, failure *why);
bool start_save(admin_call *call, host *server, failure *why);
bool start_shutdown(admin_call *call, host *server, failure *why);
void format_progress(admin_call *call, json_writer *out);
