// The inside of a world's game. Only this folder includes it.
#pragma once

#include "common/base/random.h"
#include "common/base/sort.h"
#include "common/rules/maths.h"
#include "common/rules/public_structs.h"
#include "common/space/cell_map.h"
#include "server/sim/game.h"
#include "server/sim/message_allowance.h"
#include "server/sim/query.h"
#include "server/sim/world_edit.h"

#include <stdatomic.h>

enum {
    SCOPES = FAR_SCOPE_PLAYER + 1,
    ARENA_MAX_BYTES = 256 << 20,
    FIELD_STORE_MAX_BYTES = 1 << 30,
    TIMERS_MAX = 1 << 20,
    MARKS_MAX = 1 << 16,
};

// Memory that never moves, and is all given back at once.
typedef struct {
    ARRAY(uint8_t *) blocks;
    uint8_t *next;
    size_t left, used_bytes;
} arena;

// One of the module's structs. Its fields have the indices from `first`.
typedef struct {
    uint32_t first, count, bytes;
} record_layout;

// One owner's values: for each, its field's index, its size and its bytes, in order of index.
typedef struct {
    far_owner owner;
    uint8_t *values;
    uint32_t size;
    uint32_t loan; // 1 + its index in `loans`, or 0
} field_record;

// An owner's fields as the module's struct, from the first time that it asks until the step ends.
typedef struct {
    far_owner owner;
    record_layout layout;
    uint8_t *memory; // NULL once the owner has gone
} field_loan;

typedef struct {
    field_def_array defs;
    u32_array offsets; // of the module's own fields, which come first
    ARRAY(record_layout) layouts;
    u32_array layout_of_kind; // 1 + its index; 0 until looked up

    ARRAY(field_record) records;
    cell_map index[SCOPES]; // to 1 + a place in `records`
    uint64_t digest, bytes;

    ARRAY(field_loan) loans;
    ARRAY(field_change) changes;
    byte_writer packed, building;
} field_store;

typedef struct {
    uint64_t due, id, subject;
    uint32_t tag;
} game_timer;

typedef ARRAY(game_timer) timer_array;

typedef struct {
    timer_array heap;
    cell_map places; // from an id to 1 + its place in the heap
    uint64_t last_id, digest;
} timer_queue;

typedef ARRAY(relevance_mark) mark_array;

typedef struct {
    mark_array all; // in order of client, then of entity
    // What has been set since marks_sweep, which comes before what `all` says.
    mark_array recent;
    cell_map recent_places; // from a client and an entity to 1 + their place there
    size_t count;           // with those
    uint64_t digest, version;
    bool some_are_stale;
} mark_list;

typedef struct {
    uint64_t client_id;
    window *follower;
} followed_session;

typedef struct {
    chunk_coord chunk;
    int step; // 1 when it became active, and -1 when it stopped
} chunk_turn;

typedef ARRAY(followed_session) followed_array;

typedef struct {
    window_def
        def; // of the windows that the game has been told of; a restored one may differ from the world's
    window_shape *form;
    bool outdated;
    followed_array sessions, spare; // in order of client id
    cell_map holders;               // how many windows hold each chunk
    ARRAY(chunk_turn) turns;
} active_chunks;

typedef struct {
    uint64_t client_id;
    const char *reason;
    bool refused;
} pending_kick;

typedef struct {
    uint64_t client_id;
    size_t order;
    player_input input;
} pending_input;

// A call of `set_setting`.
typedef struct {
    far_id entity;
    uint64_t replaced; // a digest of its settings until then
} setting_change;

struct game_state {
    far_world calls; // first, so that a call finds the rest
    world *sim;
    far_game table; // all zero when no module is attached
    _Atomic(const char *) callback;
    game_observer observer;

    // State.
    bool started;
    uint64_t ran_with; // a digest of the module, settings and fields
    char ran_build[GAME_ID_BYTES];
    dice chance;
    uint64_t reports;
    field_store fields;
    timer_queue timers;
    mark_list marks;
    active_chunks active;

    bool warned_of_rewind; // the log has named a query for what is not rewound
    uint64_t identity;     // what `ran_with` becomes
    u32_array saved_index; // while restoring: from a save's field to ours

    // For one step, or one callback.
    arena step_memory, callback_memory;
    ARRAY(game_output) outputs;
    ARRAY(pending_kick) kicks;
    ARRAY(pending_input) inputs;
    ARRAY(setting_change) setting_changes; // in this callback
    u64_array steered, ids, spare;
    u32_array slots;
    query_neighbour_array neighbours;
    size_t next_event, log_lines;
    byte_writer incoming; // a message or an admin's command, with a terminator
    uint64_t joining_client;
    bool resumed, joining;
    const char **answer; // NULL outside `command`
    failure error;
};

static inline game_state *game_of(const far_world *calls) {
    return (game_state *)calls;
}

// Runs one of the module's callbacks, if it has it.
#define TELL(game, name, ...)                                                                                \
    ((game)->table.name ? (callback_begin(game, #name), (game)->table.name(__VA_ARGS__), callback_end(game)) \
                        : (void)0)

// life.c
void game_destroy(game_state *game);
uint64_t game_digest(const game_state *game);

// run.c
void callback_begin(game_state *game, const char *name);
void callback_end(game_state *game);

// arena.c
// Zeroed. NULL past ARENA_MAX_BYTES.
void *arena_take(arena *memory, size_t bytes);
// With a zero after it.
char *arena_copy(arena *memory, const void *data, size_t bytes);
void arena_clear(arena *memory);
void arena_free(arena *memory);

// table.c
far_game table_known(const far_game *table);
// Fills in the definitions, offsets and layouts of an empty store.
bool table_declare_fields(const far_game *table, field_store *fields, failure *why);

// field_store.c
int compare_owners(const void *first, const void *second);
field_record *record_find(const field_store *fields, const far_owner *owner);
// Valid until another is added or removed.
field_record *record_find_or_add(field_store *fields, const far_owner *owner);
bool record_next(const field_record *record, size_t *cursor, uint32_t *field, field_value *value);
field_value record_value(const field_record *record, uint32_t field);
void values_append(byte_writer *values, uint32_t field, field_value value);
// Takes what `fields->building` holds as the record's values, and notes what changed.
void record_replace(field_store *fields, field_record *record);
void record_set(field_store *fields, field_record *record, uint32_t field, field_value value);
// Removes it when it has no value and is not on loan.
void record_tidy(field_store *fields, field_record *record);
bool field_defs_match(const field_def *a, const field_def *b);
void field_store_free(field_store *fields);

// field_loans.c
void *fields_lend(game_state *game, const far_owner *owner, size_t bytes);
void fields_take_back(game_state *game);
void fields_list_owners(game_state *game, far_scope scope, owner_array *owners);

// migration.c
void game_migrate(game_state *game);

// timers.c
void timers_add(timer_queue *timers, const game_timer *timer);
bool timers_cancel(timer_queue *timers, uint64_t id);
bool timers_take_due(timer_queue *timers, uint64_t tick, game_timer *timer);

// marks.c
// False when there is no room for another.
bool marks_set(mark_list *marks, const relevance_mark *mark);
// Drops those whose entity or session has gone.
void marks_sweep(game_state *game);
void marks_forget_client(mark_list *marks, uint64_t client_id);

// active_chunks.c
// Takes over `def`, and starts with no windows.
void active_chunks_reset(game_state *game, window_def def);
// Moves the windows to the sessions, and leaves in `turns` the chunks that stopped, then those that started.
void active_chunks_follow(game_state *game, bool take_new_shape);
void active_chunks_free(active_chunks *active);

// json_path.c
far_result call_json_number(const far_world *calls, const char *json, const char *path, double *number);
far_result call_json_text(const far_world *calls, const char *json, const char *path, const char **text);

// calls.c
// Notes why a call failed, and returns `result`.
far_result call_fails(game_state *game, far_result result, const char *format, ...) PRINTF_LIKE(3, 4);
// The same for a failure that a check has left in `game->error`.
far_result call_refused(game_state *game);
// The same when an arena is full.
far_result call_out_of_room(game_state *game);
far_result need_entity(game_state *game, far_id id);
far_result need_client(game_state *game, uint64_t client_id);
// The pointer must not be NULL, and with `sized` its struct's size must be set.
far_result need_argument(game_state *game, const void *pointer, bool sized, const char *name);
far_result need_position(game_state *game, const far_position *at);
// Hands over a copy of `game->ids`.
far_result give_ids(game_state *game, far_ids *ids);
far_result give_owners(game_state *game, owner_array *owners, far_owners *to); // and frees `owners`
// Copies the data. False when this step has produced too much.
bool output_add(game_state *game, game_output output);
void game_log(game_state *game, far_log_level level, const char *format, ...) PRINTF_LIKE(3, 4);
// Each fills in its part of the table of calls.
void offer_general_calls(far_world *calls);
void offer_entity_calls(far_world *calls);
void offer_query_calls(far_world *calls);
void offer_session_calls(far_world *calls);

// entity_calls.c
far_result spawn_for_game(game_state *game, const entity_def *def, far_id *id);

// bodies.c
// Its texts point into `def`.
far_body body_for_game(const entity_def *def);
// Lays what the game gave over `def`. `body` comes in as `def` is, and leaves with the game's members.
far_result body_from_game(game_state *game, const far_body *given, far_body *body, entity_def *def);
shape shape_from_game(far_shape type, float radius, float half_height, far_vec3 half_extents);

// Leaves the call at the first step that fails.
#define TRY(step)                                                                                            \
    do {                                                                                                     \
        far_result tried = (step);                                                                           \
        if (tried != FAR_OK) {                                                                               \
            return tried;                                                                                    \
        }                                                                                                    \
    } while (0)
