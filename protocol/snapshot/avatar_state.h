// All that a client needs, besides its avatar's body state, to go on from a tick as the server will.
// These are the avatar's extra bytes in a snapshot. Both ends write the last two parts alike, to compare.
//
//   teleports | age of the last input | settings, until acknowledged | platforms | mover state | traces
#pragma once

#include "common/dynamics/scene_save.h"
#include "common/move/mover.h"

enum {
    AVATAR_STATE_PLATFORMS_MAX = 2,
    AVATAR_STATE_CONTACTS_MAX = 12,
    AVATAR_STATE_SETTINGS_BYTES_MAX = 256 + MOVER_DEF_MAX_BYTES,
};

typedef struct {
    body_def body;
    mover_def mover;
} avatar_settings;

void write_avatar_settings(byte_writer *writer, const body_def *body, const mover_def *mover);
// Also fails on anything that a later release has added, since the avatar would be predicted wrongly without
// it.
avatar_settings read_avatar_settings(byte_reader *reader);

// A kinematic body that moves near the avatar. Its rounded state would not carry a rider exactly.
typedef struct {
    far_id id;
    body_state state;
} exact_platform;

// The readers point into the bytes that it was read from.
typedef struct {
    uint8_t teleports;
    uint64_t input_tick;  // of the newest input that the server has used; 0 for none
    byte_reader settings; // empty when the client has them
    uint32_t platform_count;
    exact_platform platforms[AVATAR_STATE_PLATFORMS_MAX];
    byte_reader mover;  // as write_mover_state wrote it
    byte_reader traces; // as write_traces wrote them
} avatar_state;

// Writes all but the traces, which follow.
void write_avatar_state(byte_writer *writer, const avatar_state *point, uint64_t tick);
avatar_state read_avatar_state(byte_reader *reader, uint64_t tick);

// Lists the bodies that the next two functions look at, in order of id. Any thread may.
void find_close_bodies(const scene *physics, uint32_t slot, u32_array *close);
void choose_platforms(const scene *physics, const u32_array *close, avatar_state *point);

// What earlier ticks left in the scene for this body: its sleep timer, and as many contacts as fit.
void write_traces(byte_writer *writer, const scene *physics, uint32_t slot, const u32_array *close);
// For a scene whose bodies were just added, and whose sleepers other than this one were put to sleep.
// A contact with a body that the scene lacks is left out, and so is whatever cannot be read.
void restore_traces(byte_reader reader, scene *physics, uint32_t slot, bool asleep);
