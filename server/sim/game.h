// A world's game, as the rest of the server sees it. Every function here also works on a world without one.
//
// Attach the module's table to the settings, then create or restore the world from them. A world whose
// settings name a module that is not attached can be restored, read and saved, but not stepped.
// `start` and `migrate` run inside the first step, join, message or admin command, so they replay. A world
// migrates when its module's hash, build, settings or fields differ from those that it last ran with.
#pragma once

#include "common/rules/field.h"
#include "server/sim/event_ids.h"
#include "server/sim/world.h"

// Checks the table, and gives it, its id and its build to `settings->game`, whose `module` must be set. Also
// gives the table's generator to terrain of type "game". The table must outlive the worlds made from these.
bool world_settings_attach_game(world_settings *settings, const far_game *table, failure *why);

// The callback that is running ("tick", "join"), or NULL. Any thread or signal handler may ask.
// A thread that is inside "generate" or "move" is told that instead.
// With NULL for `sim`, it looks at the calling thread alone.
const char *world_game_callback(const world *sim);

// For tools that look over a game's shoulder. It is no part of the state. Zero is none.
typedef struct {
    void *context;
    // A callback has asked for a struct, of the record with that index in the game's table.
    void (*lent)(void *context, uint32_t record, uint8_t *memory, bool first_in_step);
    // A callback has returned, or the rules have had their turn.
    void (*returned)(void *context, const char *callback);
} game_observer;

void world_observe_game(world *sim, game_observer observer);

// ---- Out of the game ----

typedef enum {
    GAME_OUTPUT_MESSAGE, // for `client_id`, which may be FAR_EVERYONE
    // The session has already ended inside the world, so no leave need follow. The data is the reason.
    GAME_OUTPUT_KICK,
    GAME_OUTPUT_LOG,
    GAME_OUTPUT_REPORT, // the data is JSON
    GAME_OUTPUT_ANSWER, // one for each admin command; the data is JSON, and "null" when the game gave none
} game_output_type;

typedef struct {
    game_output_type type;
    uint64_t client_id;
    bool refused;         // a kick turned the client away as it joined; an answer's command was refused
    far_log_level level;  // of a log line
    size_t command_index; // of an answer's command
    char name[FIELD_NAME_BYTES]; // of a report
    uint64_t number;             // of a report: its id as an event
    const char *data;            // a zero follows it; all but messages are UTF-8
    size_t size;
} game_output;

// What the last world_apply or world_step produced, in order. Valid until the next.
const game_output *world_game_outputs(const world *sim, size_t *count);

// The id of the newest event, or where the last jump led. The next has the one after it.
uint64_t world_last_event_id(const world *sim);
const event_ids *world_event_ids(const world *sim);
// Entities' ids jump with them, since the history that was left behind gave some of those too.
void world_set_event_ids(world *sim, const event_ids *ids);
// Says that what happens from here on may differ from what was served. An earlier fork stands.
void world_fork_event_ids(world *sim);
void world_unfork_event_ids(world *sim);

// Whether it is JSON of at most that size.
bool json_text_is_valid(const char *json, size_t most_bytes);

// ---- Fields ----

// The module's fields in the order of its table, then retired ones. An index keeps its meaning for as long
// as the world is in memory. A world without its module attached has those that were saved.
const field_def *world_field_defs(const world *sim, size_t *count);

// Members of `owner` that its scope does not use must be zero. A value is empty when it is zero, also for
// an owner that does not exist or has no such field. It is valid until the world next changes.
field_value world_field_value(const world *sim, const far_owner *owner, uint32_t field);
// Walks an owner's values that are not zero, in order of index. `*cursor` starts at 0.
bool world_next_field(const world *sim, const far_owner *owner, size_t *cursor, uint32_t *field,
                      field_value *value);

typedef ARRAY(far_owner) owner_array;

// Appends those of one scope that have any value, in order of id or of chunk.
void world_field_owners(const world *sim, far_scope scope, owner_array *owners);
// The same in no order and a slice at a time, for a caller that must not hold up a tick. It looks at `count`
// places, and says whether any are left. `*place` starts at SIZE_MAX. The world may change between slices: an
// owner that stays is found at least once.
bool world_scan_field_owners(const world *sim, far_scope scope, size_t *place, size_t count,
                             owner_array *owners);

typedef struct {
    far_owner owner;
    uint32_t field;
} field_change;

// The values that the last world_apply or world_step changed, each once, leaving out removed entities.
const field_change *world_field_changes(const world *sim, size_t *count);

// ---- Relevance ----

typedef struct {
    uint64_t client_id; // or FAR_EVERYONE
    far_id entity;
    far_relevance relevance;
} relevance_mark;

// The client's own mark, or else the one for everyone.
far_relevance world_relevance(const world *sim, uint64_t client_id, far_id entity);
// Those of exactly this client id, which may be FAR_EVERYONE, in order of entity.
const relevance_mark *world_relevance_marks(const world *sim, uint64_t client_id, size_t *count);
// Rises whenever any mark changes. It is not part of the state.
uint64_t world_relevance_version(const world *sim);

// ---- The rest of the state, for comparing worlds ----

typedef struct {
    bool started;
    uint64_t reports; // how many there have been, which is saved
    size_t timers, active_chunks;
    uint64_t timers_digest, marks_digest, fields_digest;
} game_summary;

game_summary world_game_summary(const world *sim);
