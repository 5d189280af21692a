// The Farfield client library, for C and C++. docs/client.md is its manual.
//
// A far_client has no socket, clock or thread: you hand it datagrams and the time, and it hands you
// datagrams and events. If you have no sockets of your own, far_udp at the end of this file does that.
// One thread at a time may use a client; different clients share nothing.
//
// Set each struct's `size`, as types.h says: with a `size` of 0 a call gives false. In any other member, zero
// means the default.
#ifndef FARFIELD_CLIENT_H
#define FARFIELD_CLIENT_H

#include "farfield/rules.h"
#include "farfield/types.h"

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// Rises with each release that adds to this header. An older library ignores the members that it does not
// know.
#define FAR_CLIENT_VERSION 2
// That of the library in use.
FAR_API uint32_t far_client_version(void);

#define FAR_TOKEN_BYTES 2048
#define FAR_DATAGRAM_MAX_BYTES 1200

typedef struct far_client far_client;

// A UDP endpoint. An IPv4 address mapped into IPv6 counts as that IPv4 address.
typedef struct far_address {
    uint8_t bytes[16]; // in network order; IPv4 uses the first four
    uint16_t port;     // in the machine's own order
    uint16_t version;  // 4 or 6
} far_address;

// ---- Entities ----

// An entity as the server last described it.
typedef struct far_entity {
    uint32_t size;
    uint32_t handle; // below 65,536, and unique among the entities in view: an index for your own tables
    far_id id;
    uint64_t tick; // the newest at which this state is known to hold
    far_position position;
    // The chunk of `position` again, as slab * FAR_SLAB_CHUNKS + chunk_in_slab.
    int64_t slab[3];
    uint8_t chunk_in_slab[3];
    bool at_rest; // static, asleep or still; the pose is then exact
    far_quat rotation;
    far_vec3 velocity, angular_velocity;
    far_motion motion;
    far_shape shape;
    float radius;          // of a sphere or a capsule
    float half_height;     // of a capsule's straight part
    far_vec3 half_extents; // of a box
    char kind[32];
    uint64_t reserved;
} far_entity;

// ---- Events ----

typedef enum far_reason {
    FAR_REASON_NONE = 0,
    FAR_REASON_LEFT = 1, // by far_client_disconnect, or far_client_connect with another token
    FAR_REASON_TOKEN_EXPIRED = 2,
    FAR_REASON_NO_ANSWER = 3, // no server there, or one that will not take this token
    FAR_REASON_DENIED = 4,    // the server is full, is stopping, or cannot write to its disk
    FAR_REASON_OTHER_PROTOCOL = 5,
    FAR_REASON_OTHER_GAME = 6,
    FAR_REASON_KICKED = 7,
    FAR_REASON_SHUTDOWN = 8,
    FAR_REASON_REPLACED = 9, // the same client id connected from elsewhere
    FAR_REASON_TIMED_OUT = 10,
    FAR_REASON_PROTOCOL_ERROR = 11,
    FAR_REASON_CLOSED = 12, // by the server, for a reason that was lost or that this release does not know
    FAR_REASON_TURNED_AWAY = 13,  // by the game, as the client joined
    FAR_REASON_OTHER_TERRAIN = 14 // the application's heightmap or generator is not the server's
} far_reason;

typedef enum far_event_type {
    FAR_EVENT_CONNECTED = 1,    // far_client_get_world works from here on
    FAR_EVENT_DISCONNECTED = 2, // ends every attempt and every session, after its entities have left
    FAR_EVENT_ENTITY_ENTERED = 3,
    // These two wait until the picture reaches that moment, and the entity is in view until then.
    FAR_EVENT_ENTITY_LEFT = 4, // the view; it may come back
    FAR_EVENT_ENTITY_DESTROYED = 5,
    FAR_EVENT_CHUNK_ENTERED = 6, // the window
    FAR_EVENT_CHUNK_LEFT = 7,
    FAR_EVENT_CHUNK_CHANGED = 8, // the voxels of a chunk in the window
    FAR_EVENT_MESSAGE = 9,       // from the game
    FAR_EVENT_FIELD_CHANGED = 10 // also when a value that is not zero first arrives
} far_event_type;

// It and what it points to last until the callback returns.
typedef struct far_event {
    uint32_t size;
    far_event_type type;
    const far_entity *entity; // for the entity events; otherwise NULL
    // For FAR_EVENT_DISCONNECTED.
    far_reason reason;
    bool will_reconnect;
    const char *text; // for people; it may be the server's own words. Never NULL
    // For FAR_EVENT_MESSAGE. A zero follows it.
    const void *message;
    size_t message_bytes;
    // For FAR_EVENT_FIELD_CHANGED.
    far_owner owner;
    const char *field;
    // For the chunk events. The slot is below far_terrain_info.window_slots, and is the chunk's own from when
    // it enters until it leaves. A change has no slot. A column enters and leaves with Y = 0.
    int64_t chunk[3];
    uint32_t chunk_slot;
    uint64_t reserved;
} far_event;

// In snake case: "timed_out".
FAR_API const char *far_reason_name(far_reason reason);

// ---- A client's life ----

typedef struct far_client_config {
    uint32_t size;
    void *context; // passed to each callback

    // Sends one datagram, without calling the client. One that cannot be sent is simply lost.
    void (*send)(void *context, const far_address *to, const uint8_t *data, size_t size);
    // These two run at the end of a call into the client, and may call anything but far_client_destroy.
    void (*on_event)(void *context, far_client *client, const far_event *event);
    // Setting it turns on reconnection after a time-out or a server's shutdown. Get a new token, and pass
    // it to far_client_connect now or later; or give up with far_client_disconnect.
    void (*request_token)(void *context, far_client *client);
    uint32_t reconnect_attempts; // in a row; the default is 8

    uint32_t packets_per_second; // the most that carry inputs; the default is 64
    // A server of another game or build refuses the client. NULL accepts any. Up to 127 bytes; copied.
    const char *game_id, *game_build;

    // Gives the bytes of a file of the server's heightmap, or NULL, without calling the client. `name` has no
    // folder. The bytes must last until the session ends. Without this, such a world has no terrain here.
    const void *(*terrain_file)(void *context, const char *name, size_t *size);
    // The game's terrain generator and movement step, the same that its module has. Copied. May be NULL.
    const far_rules *rules;
    bool no_prediction; // the avatar is then drawn like any other entity, a round trip late
    uint64_t reserved;
} far_client_config;

typedef enum far_client_state {
    FAR_CLIENT_DISCONNECTED = 0,
    FAR_CLIENT_CONNECTING = 1,
    FAR_CLIENT_CONNECTED = 2,
    FAR_CLIENT_RECONNECTING = 3 // between attempts, or waiting for the token that it asked for
} far_client_state;

// NULL when `config` is refused; far_client_error(NULL) then says why.
FAR_API far_client *far_client_create(const far_client_config *config);
// Tells the server, and reports no more events. Takes NULL.
FAR_API void far_client_destroy(far_client *client);

// Why the last refused call was refused, naming the field at fault. Calls on a const client leave it alone.
FAR_API const char *far_client_error(const far_client *client);

// Ends any present session, and starts connecting at the next update. A token is good for one session.
// False, with nothing changed, when it is not a token.
FAR_API bool far_client_connect(far_client *client, const void *token, size_t size);
FAR_API void far_client_disconnect(far_client *client);
FAR_API far_client_state far_client_get_state(const far_client *client);

// Times are nanoseconds on any one clock that does not go back.
// Takes any bytes from anyone; what is not from the server is counted and dropped.
FAR_API void far_client_receive(far_client *client, const far_address *from, const void *data, size_t size,
                                uint64_t now_ns);
// Sends what is due and notices time-outs. Call it every frame, after receiving.
FAR_API void far_client_update(far_client *client, uint64_t now_ns);

// ---- Playing ----

// The input holds for every tick until the next is set. A button that is pressed and released between two
// ticks still counts for one. False, with nothing changed, for a value that is not finite or too long.
FAR_API bool far_client_set_input(far_client *client, const far_input *input);

typedef struct far_world_info {
    uint32_t size;
    uint32_t protocol_version, simulation_revision;
    uint32_t tick_rate, snapshot_rate; // a second
    uint64_t client_id, seed;
    int64_t origin[3]; // whole metres; positions already include it
    far_vec3 gravity;
    const char *game_id, *game_build; // valid while connected
    uint64_t reserved;
} far_world_info;

// False unless connected.
FAR_API bool far_client_get_world(const far_client *client, far_world_info *world);

// The entity that this client controls, or 0.
FAR_API far_id far_client_avatar(const far_client *client);
// The entities in view. Indices are in no order, and hold until the next receive or update.
FAR_API size_t far_client_entity_count(const far_client *client);
FAR_API bool far_client_entity_at(const far_client *client, size_t index, far_entity *entity);
FAR_API bool far_client_find_entity(const far_client *client, far_id id, far_entity *entity);

typedef struct far_client_stats {
    uint32_t size;
    // Of the present session.
    bool server_paused;
    uint64_t server_tick;   // the newest that the server has told of
    uint64_t snapshot_tick; // of the newest snapshot
    uint64_t input_tick;    // the newest that an input was sent for
    float round_trip_ms;
    float loss;            // the recent share of this client's packets that were lost, from 0 to 1
    float input_margin_ms; // how long before their tick inputs are meant to arrive
    // Since the client was made.
    uint64_t snapshots;
    uint64_t entity_updates;             // poses that differ from the one before
    uint64_t inputs_missed;              // ticks that the server ran without this client's input
    uint64_t sent_bytes, received_bytes; // UDP payload
    uint64_t dropped_datagrams;          // duplicates, strays and damage
    uint64_t corrections;                // predictions that the server overruled
    uint64_t ticks_predicted;            // replays included
} far_client_stats;

FAR_API bool far_client_get_stats(const far_client *client, far_client_stats *stats);

// ---- Prediction ----
// The avatar runs ahead of the server by itself, and far_client_pose draws it. docs/prediction.md says how.

typedef enum far_prediction_status {
    FAR_PREDICTING = 0,
    FAR_PREDICTION_OFF = 1,
    FAR_PREDICTION_NO_AVATAR = 2,
    FAR_PREDICTION_NO_TERRAIN = 3, // a heightmap or a game's generator was not supplied
    FAR_PREDICTION_NO_STEP = 4,    // nor was the game's movement step
    FAR_PREDICTION_UNREADABLE = 5,
    FAR_PREDICTION_OUT_OF_TOUCH = 6
} far_prediction_status;

typedef struct far_prediction {
    uint32_t size;
    far_prediction_status status;
    const char *text;            // the status, for people; never NULL, and never freed
    uint64_t applied_input_tick; // of the newest input that the server is known to have used
    // While predicting: the avatar after the newest tick, exactly, with no smoothing.
    uint64_t tick;
    far_position position;
    far_quat rotation;
    far_vec3 velocity, angular_velocity;
    far_vec3 error; // what corrections have left in the drawn position, and is still fading
    uint64_t reserved;
} far_prediction;

// As of the last update. False when nothing is predicted; `status` and `text` then say why.
FAR_API bool far_client_get_prediction(const far_client *client, far_prediction *prediction);

// How a character or a vehicle stands. The avatar's is exact, and predicted when its pose is. Another
// entity's is coarse, and as the server last described it.
typedef struct far_stance {
    uint32_t size;
    bool exact;
    bool grounded;        // for a vehicle, by any wheel
    uint32_t wheel_count; // 0 for a character
    float steering;       // from -1 to 1, to the right
    // Only for an exact character on the ground.
    far_id ground; // 0 for terrain
    far_vec3 ground_normal;
    uint64_t reserved;
} far_stance;

typedef struct far_wheel_state {
    uint32_t size;
    bool contact, skidding;
    float compression; // from 0 at full droop to 1
    // The rest is 0 unless the stance is exact.
    uint16_t material; // of the terrain under it
    far_vec3 position; // of its centre, in the chassis's frame
    float radius;
    float steering;       // radians about the chassis's +Y
    float rotation, spin; // radians and rad/s, forwards
    float slip;           // m/s at which it slides
} far_wheel_state;

// False for an entity that is not in view, or is a plain body; and for a wheel that it does not have.
FAR_API bool far_client_get_stance(const far_client *client, far_id id, far_stance *stance);
FAR_API bool far_client_get_wheel(const far_client *client, far_id id, uint32_t index,
                                  far_wheel_state *wheel);

// ---- The game's messages and fields ----

// Reliable and in order, for as long as the session lasts. False, with nothing sent, unless connected, past
// FAR_GAME_MESSAGE_MAX_BYTES, or while 2 MiB wait to be sent.
FAR_API bool far_client_send(far_client *client, const void *message, size_t bytes);

typedef struct far_field_info {
    uint32_t size;
    far_scope scope;
    const char *kind, *name; // valid while connected; `kind` is empty unless the scope is entities
    far_field_type type;
    uint32_t count; // of elements; for text, of bytes with the terminator
    bool owner_only;
    uint64_t reserved;
} far_field_info;

// The fields that the game sends to clients.
FAR_API size_t far_client_field_count(const far_client *client);
FAR_API bool far_client_field_at(const far_client *client, size_t index, far_field_info *info);

// Copies a field's newest value to the `bytes` at `values`, cut or padded with zeros; text stays terminated.
// A client has those of the world, of the players who are there, of the chunks in its window and of the
// entities in view. Any other reads as zero, as does one that has yet to arrive. False, with zeros, when
// the game sends no field of that scope, kind, name and type.
//     far_client_get_field(client, (far_owner){FAR_SCOPE_ENTITY, id}, "health", FAR_INT32, &hp, sizeof hp);
FAR_API bool far_client_get_field(far_client *client, far_owner owner, const char *name, far_field_type type,
                                  void *values, size_t bytes);
// Those of one scope that have any value here, in no order. Fills up to `room`, and returns how many there
// are.
FAR_API size_t far_client_list_owners(const far_client *client, far_scope scope, far_owner *owners,
                                      size_t room);

// ---- The picture of this frame ----

typedef struct far_view_settings {
    uint32_t size;
    float min_delay_ms;     // the adaptive delay never falls below it; up to 1,000
    float extrapolation_ms; // how long an entity goes on without news; 200 by default, up to 1,000
    // Vehicles within this distance of the avatar are shown at the present, as the avatar is. That fades
    // out by twice the distance. 0 turns it off.
    float carry_metres;
    // Up to 16 kinds to carry instead of vehicles, then NULL. Copied.
    const char *const *carry_kinds;
} far_view_settings;

// They last across sessions.
FAR_API bool far_client_set_view(far_client *client, const far_view_settings *settings);

typedef struct far_view_time {
    uint32_t size;
    uint32_t fraction; // in 256ths of a tick
    uint64_t tick;     // with the fraction, the moment that interpolated poses show
    float delay_ms;    // how far that is meant to trail arriving snapshots
    float lag_ms;      // how far it trails the present
} far_view_time;

// It moves only in far_client_update. False until the update after the first snapshot.
FAR_API bool far_client_get_view_time(const far_client *client, far_view_time *time);

typedef enum far_pose_source {
    FAR_POSE_INTERPOLATED = 0, // or known to be still
    FAR_POSE_EXTRAPOLATED = 1, // news of it is late
    FAR_POSE_CARRIED = 2,
    FAR_POSE_PREDICTED = 3,
    FAR_POSE_EARLY = 4 // it came into view after the moment shown, and waits at its first pose
} far_pose_source;

typedef struct far_pose {
    uint32_t size;
    far_pose_source source;
    far_position position;
    far_quat rotation;
    far_vec3 velocity, angular_velocity;
    uint32_t teleports; // changes on the frame that it snaps, for trails, motion blur and cameras
    uint64_t reserved;
} far_pose;

// Where to draw an entity, as of the last far_client_update. False when it is not in view.
FAR_API bool far_client_pose(const far_client *client, far_id id, far_pose *pose);

// ---- Terrain ----

#define FAR_CHUNK_VOXELS 32768

typedef enum far_terrain_type {
    FAR_TERRAIN_NONE = 0,
    FAR_TERRAIN_FLAT = 1,
    FAR_TERRAIN_HILLS = 2,
    FAR_TERRAIN_VOXEL = 3,
    FAR_TERRAIN_HEIGHTMAP = 4,
    FAR_TERRAIN_GAME = 5
} far_terrain_type;

typedef struct far_terrain_info {
    uint32_t size;
    far_terrain_type type;
    bool available;      // false when it needs a terrain_file or rules that the client was not given
    bool edits_complete; // all that the window held when it last moved have arrived
    bool window_columns; // the window is of whole columns
    uint32_t window_slots;
    int64_t window_centre[3]; // a chunk
} far_terrain_info;

typedef struct far_voxel {
    uint16_t material; // 0 is air
    uint16_t game;
} far_voxel;

typedef struct far_material {
    uint32_t size;
    uint16_t id;
    bool solid;
    float friction, restitution, grip;
    char name[32]; // or empty
    float rolling_resistance;
} far_material;

typedef struct far_ground {
    uint32_t size;
    uint16_t material;
    far_position position;
    double height; // above the point that was asked about
    far_vec3 normal;
    uint64_t reserved;
} far_ground;

typedef struct far_ray {
    uint32_t size;
    far_position from;
    far_vec3 direction;   // of any length but 0
    float distance;       // up to 100,000 m
    far_id ignore_entity; // usually the avatar
    bool ignore_terrain, ignore_entities;
    uint64_t reserved;
} far_ray;

typedef struct far_ray_hit {
    uint32_t size;
    bool hit, started_inside;
    uint16_t material; // of terrain
    far_id entity;     // 0 for terrain
    float distance;
    far_position position;
    far_vec3 normal;
    uint64_t reserved;
} far_ray_hit;

// These are all false unless connected.
FAR_API bool far_client_get_terrain(const far_client *client, far_terrain_info *info);
// Every id has a material; one that the world does not list has the defaults.
FAR_API bool far_client_get_material(const far_client *client, uint16_t id, far_material *found);
FAR_API bool far_client_find_material(const far_client *client, const char *name, far_material *found);

// Ground can be read at any distance, but edits are known only in the window. Smooth ground fills the voxels
// whose centres are under it.
FAR_API bool far_client_voxel(far_client *client, const int64_t metres[3], far_voxel *value);
// Fills FAR_CHUNK_VOXELS voxels, at index x + 32 y + 1024 z.
FAR_API bool far_client_read_chunk(far_client *client, const int64_t chunk[3], far_voxel *voxels);
FAR_API bool far_client_chunk_is_edited(const far_client *client, const int64_t chunk[3]);
// Flat, hills or heightmap ground straight above or below `at`, before any edit. False for other types.
FAR_API bool far_client_ground(far_client *client, const far_position *at, far_ground *ground);
// Against terrain, and against entities where far_client_pose has them. It passes through sensors.
// False when the ray is refused; a miss is true, with `hit` unset.
FAR_API bool far_client_raycast(far_client *client, const far_ray *ray, far_ray_hit *hit);

// ---- Drawing far from the origin ----
// docs/drawing.md explains these. They need no client. Positions must be valid, as the library's own are.

// To the nearest 2^-19 m. False, with nothing changed, when it is not finite or would leave the world.
FAR_API bool far_position_move(far_position *position, far_vec3 step);
// `position` - `camera`, rounded once, at any distance.
FAR_API far_vec3 far_camera_relative(const far_position *camera, const far_position *position);
// The same from the minimum corner of `chunk`, which for the camera's chunk changes only every 32 m.
FAR_API far_vec3 far_chunk_relative(const int64_t chunk[3], const far_position *position);
// Matrices are column-major, for column vectors. From an object's own axes to the world's about the camera;
// and from those to the axes of a camera that looks along its -Z.
FAR_API void far_model_matrix(const far_position *camera, const far_position *position, far_quat rotation,
                              float matrix[16]);
FAR_API void far_view_matrix(far_quat camera_rotation, float matrix[16]);

// The minimum corner of a slab. Zero is the world's zero.
typedef struct far_origin {
    int64_t slab[3];
} far_origin;

// Once the camera is over 2,048 m away, moves the origin to the slab corner nearest to it and returns true.
// `shift` is the exact metres to ADD to everything that was relative to the old one, or zeros.
FAR_API bool far_origin_follow(far_origin *origin, const far_position *camera, double shift[3]);
// The exact metres to add to something that is relative to `from`, to make it relative to `to`.
FAR_API void far_origin_shift(const far_origin *from, const far_origin *to, double shift[3]);
FAR_API far_vec3 far_origin_relative(const far_origin *origin, const far_position *position);
// The way back. False when `offset` is not finite or is outside the world.
FAR_API bool far_origin_position(const far_origin *origin, far_vec3 offset, far_position *position);

// Your objects each hold a far_origin: `count` of them from `first`, `stride` bytes apart. Brings up to
// `budget` of them to `to`, lowest index first, and calls `move` for each. Returns how many are still behind.
FAR_API size_t far_rebase(const far_origin *to, far_origin *first, size_t count, size_t stride, size_t budget,
                          void (*move)(void *context, size_t index, const double shift[3]), void *context);

typedef enum far_conversion {
    FAR_CONVERSION_EXACT = 0,
    FAR_CONVERSION_ROUNDED = 1,
    FAR_CONVERSION_REFUSED = 2 // not finite, or outside the world; nothing is written
} far_conversion;

// Absolute metres. In, they round to 2^-19 m. Out, they are exact up to 2^34 m.
FAR_API far_conversion far_position_from_doubles(const double metres[3], far_position *position);
FAR_API far_conversion far_position_to_doubles(const far_position *position, double metres[3]);

// ---- Sockets and a clock from libuv ----

typedef struct far_udp far_udp;
struct uv_loop_s;

// Makes a client, as far_client_create does, with `send` left NULL. With a loop, the client runs whenever
// that loop does. With NULL, call far_udp_poll every frame.
FAR_API far_udp *far_udp_create(struct uv_loop_s *loop, const far_client_config *config);
FAR_API far_client *far_udp_client(far_udp *driver);
// Receives what has arrived and updates the client. Never blocks. Not for use from a callback.
FAR_API void far_udp_poll(far_udp *driver);
// Destroys the client too. Your own loop must run once more to release the sockets. Takes NULL.
FAR_API void far_udp_destroy(far_udp *driver);

#ifdef __cplusplus
}
#endif

#endif
