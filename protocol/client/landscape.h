// A session's terrain, made here from the welcome and kept up to date with edits, and its window.
#pragma once

#include "common/terrain/terrain.h"
#include "farfield/client.h"
#include "protocol/channel/edit_messages.h"
#include "protocol/channel/stream.h"

// Zero until the welcome.
typedef struct {
    // NULL when the world has a heightmap or generator that the application does not supply. It stays
    // where it is for the session, so a scene may borrow it.
    terrain *ground;
    terrain_view *reader;
    heightmap *map;
    failure refusal; // of the application's heightmap or generator

    window_shape *form;
    window *follower;
    bool placed;
    chunk_coord centre; // as snapshots have it

    bool edits_complete;
    chunk_coord edits_centre; // as the edits have it
    chunk_box kept;
} landscape;

// From the session's welcome. False, with `refusal` set, when the ground here is not the server's.
bool landscape_open(far_client *client);
void landscape_free(landscape *land);
// Reports the chunks that leave and enter. NULL empties the window.
void landscape_move_window(far_client *client, const chunk_coord *centre);
// Passes over messages that are not about edits. False when one is malformed.
bool landscape_take_message(far_client *client, stream_message *message);
