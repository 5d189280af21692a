// A game for the Farfield server, in C or C++. docs/games.md is the manual.
//
// A game is a shared library that exports far_game_entry and links against nothing of Farfield's. The server
// calls the functions in its far_game, and hands each a far_world: the table of all that a game can do.
//
// - Keep every piece of state in fields. A static variable, a clock or a file makes replays diverge.
// - Callbacks come one at a time and never inside each other. A call takes effect at once, and the callbacks
//   that it causes come later in the same tick.
// - A pointer that the server gives out is good until the callback returns.
// - A call that fails changes nothing. It returns an error, or NULL, and `error_text` says why.
// - Set each struct's `size`, as types.h says.
#ifndef FARFIELD_GAME_H
#define FARFIELD_GAME_H

#include "farfield/rules.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// Rises with each release that adds to this header or to rules.h. A server loads modules of its own version
// and of every earlier one.
#define FAR_GAME_VERSION 2

#define FAR_USER_DATA_BYTES 256
// In place of a client id, in `send` and `set_relevance`. No client with this id may connect.
#define FAR_EVERYONE UINT64_MAX

typedef enum far_result {
    FAR_OK = 0,
    FAR_ERROR_NO_ENTITY = 1,  // the id is stale, or never was one
    FAR_ERROR_NO_CLIENT = 2,  // that client has no session
    FAR_ERROR_NOT_FINITE = 3, // a NaN or an infinity
    FAR_ERROR_INVALID = 4,    // any other bad argument
    FAR_ERROR_LIMIT = 5,      // past a stated limit
    FAR_ERROR_NOT_FOUND = 6   // a cast hit nothing; there is no such timer, setting or key
} far_result;

// ---- Fields ----

// Who is sent a field. An entity's owner is the client that controls it, and a player's is that player.
typedef enum far_visibility {
    FAR_TO_NO_ONE = 0,
    FAR_TO_OWNER = 1,
    FAR_TO_EVERYONE = 2
} far_visibility;

// One member of a struct of yours. An array's length follows from `bytes`.
typedef struct far_field_def {
    const char *name; // up to 31 letters, digits and underscores
    far_field_type type;
    far_visibility visibility;
    uint32_t offset, bytes;
} far_field_def;

#define FAR_FIELD(record, member, type, visibility)                                                          \
    { #member, type, visibility, offsetof(record, member), sizeof(((record *)0)->member) }

// The struct that the world, every chunk, every player or every entity of one kind has. It starts as zeros.
// List every member: the others are zero again on the next tick, and the server names a write to one.
typedef struct far_record_def {
    far_scope scope;
    const char *kind; // for FAR_SCOPE_ENTITY; otherwise NULL
    uint32_t bytes;
    const far_field_def *fields;
    uint32_t field_count;
} far_record_def;

#define FAR_RECORD(scope, kind, record, fields)                                                              \
    { scope, kind, sizeof(record), fields, sizeof(fields) / sizeof((fields)[0]) }

// A stored value that no field of this module can hold.
typedef struct far_old_field {
    uint32_t size;
    far_owner owner;
    const char *name;
    far_field_type type;
    uint32_t count;
    const void *values; // an array of `count` of that type
} far_old_field;

// ---- Entities ----

// What turns input into movement.
typedef enum far_mover {
    FAR_MOVER_NONE = 0, // input pushes the body
    FAR_MOVER_CHARACTER = 1,
    FAR_MOVER_VEHICLE = 2
} far_mover;

// The keys of a world file's "character", of its "vehicle", and of one of its "wheels".
typedef struct far_character_settings {
    float radius, height, walk_speed, run_speed, jump_speed, acceleration, air_acceleration;
    float step_height, max_slope, mass, push_force;
    bool collide_with_characters;
    uint8_t reserved[3];
} far_character_settings;

typedef struct far_wheel_settings {
    far_vec3 position;
    float radius, steer, grip;
    bool driven, handbrake;
    uint16_t reserved;
} far_wheel_settings;

#define FAR_VEHICLE_MAX_WHEELS 8

typedef struct far_vehicle_settings {
    float top_speed, reverse_speed, acceleration, braking, rolling, hold_speed, grip, slip_angle;
    float steer_angle, steer_rate, stability, lean, suspension_travel, suspension_hertz, suspension_damping;
    float anti_roll, drag, downforce, air_damping;
    uint32_t wheel_count; // 0 puts four at the corners
    far_wheel_settings wheels[FAR_VEHICLE_MAX_WHEELS];
} far_vehicle_settings;

// An entity, with the meanings that the world file gives these names. Start from `default_body` or `get`.
typedef struct far_body {
    uint32_t size;
    const char *kind, *name;
    far_position position;
    far_quat rotation;
    far_vec3 velocity, angular_velocity;
    far_shape shape;
    float radius, half_height; // a sphere's or a capsule's
    far_vec3 half_extents;     // a box's
    far_motion motion;
    float density, friction, restitution, gravity_scale, linear_damping, angular_damping;
    uint32_t layer, mask;
    bool sensor;
    far_mover mover;
    bool custom_step;                         // far_rules.move moves this character or vehicle
    uint8_t move_state[FAR_MOVE_STATE_BYTES]; // that step's memory
    // These are only read.
    float mass;
    bool asleep;
    bool grounded; // a character stands, or one of a vehicle's wheels touches
    uint64_t reserved;
    // Only the one that `mover` names counts. While all of it is zero, an entity that has that mover keeps
    // its settings, and any other gets the defaults. A character's shape follows from its settings.
    far_character_settings character;
    far_vehicle_settings vehicle;
    uint64_t stamp; // tells `set` how those settings were come by; leave it as it is
    float rolling_resistance;
    uint32_t reserved_2;
} far_body;

typedef struct far_contact {
    uint32_t size;
    far_id entity, other; // `other` is 0 for terrain; either may be gone by now
    bool began;           // or else ended, and the rest is zero
    far_vec3 offset;      // of the point from `entity`'s centre
    far_vec3 normal;      // from `entity` towards the other
    float impulse;
    uint16_t material; // of terrain
    uint64_t reserved;
} far_contact;

// ---- Queries ----

// With only `size` and `from` set, it is a point that finds everything but sensors.
typedef struct far_query {
    uint32_t size;
    far_position from;
    far_vec3 direction; // of a cast; any length but 0
    float distance;     // how far a cast goes, or how far `nearest` looks
    far_shape shape;    // 0 for a ray
    float radius, half_height;
    far_vec3 half_extents;
    far_quat rotation; // all zero means none
    const char *kind;  // only entities of this kind
    far_id ignore_entity;
    uint32_t ignore_layers;
    bool ignore_terrain, ignore_entities, include_sensors;
    uint64_t reserved;
} far_query;

typedef struct far_ids {
    const uint64_t *items; // a copy, so entities may be removed while it is walked
    size_t count;
} far_ids;

typedef struct far_owners {
    const far_owner *items;
    size_t count;
} far_owners;

// ---- Sessions ----

typedef struct far_session {
    uint32_t size;
    far_id avatar, viewpoint; // either may be 0
    int64_t window_centre[3];
    uint8_t user_data[FAR_USER_DATA_BYTES]; // from its connect token
} far_session;

typedef enum far_relevance {
    FAR_RELEVANT_IN_VIEW = 0,
    FAR_RELEVANT_ALWAYS = 1,
    FAR_RELEVANT_NEVER = 2
} far_relevance;

typedef enum far_log_level {
    FAR_LOG_DEBUG = 0,
    FAR_LOG_INFO = 1,
    FAR_LOG_WARNING = 2,
    FAR_LOG_ERROR = 3
} far_log_level;

#if defined(__GNUC__) && !defined(_WIN32)
#define FAR_LOG_FORMAT __attribute__((format(printf, 3, 4)))
#else
#define FAR_LOG_FORMAT
#endif

// ---- What a game can do ----

typedef struct far_world far_world;

struct far_world {
    uint32_t size;
    uint32_t tick_rate;
    uint64_t tick; // how many have run before this one
    uint64_t seed; // of the terrain; clients know it, so draw nothing from it that they must not foresee
    far_position origin;  // the world file's; every position here already includes it
    const char *settings; // the JSON text of the world file's game.settings
    const far_maths *maths;

    // Why the last call that failed did so.
    const char *(*error_text)(const far_world *world);

    // Fields, to read and to write. `bytes` is the sizeof your struct, which catches the wrong one.
    // A player's are kept for good, and can be reached while that player is away.
    void *(*world_fields)(const far_world *world, size_t bytes);
    void *(*entity_fields)(const far_world *world, far_id entity, size_t bytes);
    void *(*chunk_fields)(const far_world *world, const int64_t chunk[3], size_t bytes);
    void *(*player_fields)(const far_world *world, uint64_t client, size_t bytes);
    // Those of one scope that have a field that is not zero, in order.
    far_result (*list_owners)(const far_world *world, far_scope scope, far_owners *owners);

    // Fills in what the world file's {}, {"character": {}} or {"vehicle": {}} gives, at the origin.
    far_result (*default_body)(const far_world *world, far_mover mover, far_body *body);
    // Moves `body` to a spot above the ground and within `spread` metres where it overlaps nothing. When
    // there is none, the spot is higher up or farther out. Under a roof, it stays in that room.
    far_result (*find_room)(const far_world *world, far_body *body, float spread);
    // `entity` may be NULL.
    far_result (*spawn)(const far_world *world, const far_body *body, far_id *entity);
    far_result (*remove)(const far_world *world, far_id entity);
    far_result (*get)(const far_world *world, far_id entity, far_body *body);
    // Applies whatever differs from the entity as it is, so that `get` then gives `body`. A new position is a
    // teleport; a new kind has new fields. A mover keeps its own settings when the body's are untouched
    // from `default_body`, or from a `get` before this callback's `set_setting`.
    far_result (*set)(const far_world *world, far_id entity, const far_body *body);
    // `impulse` acts at `offset` from the centre, in world axes.
    far_result (*push)(const far_world *world, far_id entity, far_vec3 impulse, far_vec3 offset);
    // The entity's input for the next physics step. Before a tick's physics, it overrules a player's.
    far_result (*steer)(const far_world *world, far_id entity, const far_input *input);
    // A character's or a vehicle's setting, by its name in the world file. True is 1.
    far_result (*get_setting)(const far_world *world, far_id entity, const char *name, float *value);
    far_result (*set_setting)(const far_world *world, far_id entity, const char *name, float value);

    // In order of id. A NULL `chunk` is the whole world, and a NULL `kind` is every kind.
    far_result (*list_entities)(const far_world *world, const int64_t chunk[3], const char *kind,
                                far_ids *entities);
    // The chunks that are in any session's window, in order. A whole column has Y = 0.
    far_result (*list_active_chunks)(const far_world *world, far_owners *chunks);
    // The first thing in the way of a ray or a shape. FAR_ERROR_NOT_FOUND when there is none.
    far_result (*cast)(const far_world *world, const far_query *query, far_cast_hit *hit);
    // The same among entities as they stood in the picture that `client` had when it gave its last input.
    // Avatars are rewound, and the kinds in the world file's lag_compensation. A query whose filters leave
    // none of those is FAR_ERROR_INVALID.
    far_result (*cast_as_seen)(const far_world *world, uint64_t client, const far_query *query,
                               far_cast_hit *hit);
    // What the query's shape touches, in order of id. Terrain is id 0.
    far_result (*overlap)(const far_world *world, const far_query *query, far_ids *entities);
    // Up to `limit` entities whose surfaces are within the query's distance, nearest first.
    far_result (*nearest)(const far_world *world, const far_query *query, size_t limit, far_ids *entities);
    // As `overlap` and `nearest`, in the picture that `cast_as_seen` uses.
    far_result (*overlap_as_seen)(const far_world *world, uint64_t client, const far_query *query,
                                  far_ids *entities);
    far_result (*nearest_as_seen)(const far_world *world, uint64_t client, const far_query *query,
                                  size_t limit, far_ids *entities);

    // Voxels are at absolute whole metres. `bits` are the game's own. `material` and `bits` may be NULL.
    far_result (*get_voxel)(const far_world *world, const int64_t voxel[3], uint16_t *material,
                            uint16_t *bits);
    far_result (*fill_voxels)(const far_world *world, const int64_t min[3], const int64_t max[3],
                              uint16_t material, uint16_t bits);

    // In order of id.
    far_result (*list_clients)(const far_world *world, far_ids *clients);
    far_result (*get_session)(const far_world *world, uint64_t client, far_session *session);
    // Gives a session the entity that its input steers and the one that its window follows. Either may be
    // 0. An entity has one controller, so whoever had it loses it. The old avatar stays in the world.
    far_result (*control)(const far_world *world, uint64_t client, far_id avatar, far_id viewpoint);
    // Spawns the world file's player, as a join does, and gives it to the session. `entity` may be NULL.
    far_result (*spawn_avatar)(const far_world *world, uint64_t client, far_id *entity);
    // Ends the session once this callback has returned. From `join`, it turns the client away.
    far_result (*kick)(const far_world *world, uint64_t client, const char *reason);
    // A client's own mark comes before one for FAR_EVERYONE. Marks end with the entity or the session.
    far_result (*set_relevance)(const far_world *world, uint64_t client, far_id entity,
                                far_relevance relevance);
    // Reliable and in order. FAR_ERROR_LIMIT when too much has been sent to that client lately: try again on
    // a later tick.
    far_result (*send)(const far_world *world, uint64_t client, const void *message, size_t bytes);

    // Takes a printf format.
    void (*log)(const far_world *world, far_log_level level, const char *format, ...) FAR_LOG_FORMAT;
    // An event for the admin stream, which gets it once it is on disk, and not again from a recovery.
    far_result (*report)(const far_world *world, const char *name, const char *json);
    // The answer to the admin command that is being handled.
    far_result (*answer)(const far_world *world, const char *json);
    // Read settings and admin commands. A path is keys and indices with dots between: "gates.2.width".
    // True is 1. Text is a string's contents, or any other value as it was written. A failure leaves the
    // result alone, so put your default there first.
    far_result (*json_number)(const far_world *world, const char *json, const char *path, double *number);
    far_result (*json_text)(const far_world *world, const char *json, const char *path, const char **text);

    // Calls `timer` once, `ticks` (1 or more) from now, with `tag` and `subject`. `timer` may be NULL.
    far_result (*start_timer)(const far_world *world, uint64_t ticks, uint32_t tag, uint64_t subject,
                              uint64_t *timer);
    far_result (*cancel_timer)(const far_world *world, uint64_t timer);

    // In [0, bound), and in [0, 1). Players cannot foresee them. Draw once a statement: compilers order
    // arguments differently.
    uint32_t (*random_below)(const far_world *world, uint32_t bound);
    float (*random_unit)(const far_world *world);
};

#undef FAR_LOG_FORMAT

// ---- What a game is told ----

// Any callback may be NULL. They are listed in the order in which a tick calls them.
typedef struct far_game {
    uint32_t size;
    uint32_t version; // FAR_GAME_VERSION
    // Up to 127 bytes each. A client that names another game or build is refused.
    const char *id, *build;
    const far_record_def *records;
    uint32_t record_count;
    const far_rules *rules; // or NULL

    // Once in a world's life, after the world file's entities are there. Not on a restart.
    void (*start)(const far_world *world);
    // A world that another module ran, or this one with other settings, has been handed over. `old_field`
    // comes first, for each value that has no field now: return true to delete it, or false to keep it.
    bool (*old_field)(const far_world *world, const far_old_field *field);
    void (*migrate)(const far_world *world, const char *previous_build);

    // The session has the world file's player as its avatar. `resumed` means that it had not ended, but has
    // a new connection. Sessions that are there when the game starts join straight after `start`.
    void (*join)(const far_world *world, uint64_t client, const far_session *session, bool resumed);
    // Afterwards the session ends, and its avatar is removed. A client that was turned away never leaves.
    void (*leave)(const far_world *world, uint64_t client);
    // Trust nothing in a message.
    void (*message)(const far_world *world, uint64_t client, const void *message, size_t bytes);
    // The body of POST /v1/game. Return false to refuse it; an answer then says why.
    bool (*command)(const far_world *world, const char *json);
    // Before the input steers the avatar. At most once a tick for each client, in order of id.
    void (*input)(const far_world *world, uint64_t client, const far_input *input);
    void (*timer)(const far_world *world, uint32_t tag, uint64_t subject);
    void (*tick)(const far_world *world);

    // The physics runs here.
    void (*contact)(const far_world *world, const far_contact *contact);
    void (*sensor)(const far_world *world, far_id sensor, far_id visitor, bool entered);
    void (*crossed)(const far_world *world, far_id entity, const int64_t from[3], const int64_t to[3]);
    // A chunk has entered the first window that holds it, or left the last.
    void (*chunk)(const far_world *world, const int64_t chunk[3], bool active);
} far_game;

// The one function that a module exports. The table must last as long as the module is loaded.
FAR_API const far_game *far_game_entry(void);

#ifdef __cplusplus
}
#endif

#endif
