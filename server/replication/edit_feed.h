// Keeps one client's voxel edits up to date over its reliable stream: those in its window, nearest first.
// It remembers what the client has, not what happened, so its memory does not grow while a client is slow.
#pragma once

#include "protocol/channel/edit_messages.h"
#include "protocol/channel/stream.h"
#include "server/sim/world.h"

typedef struct {
    chunk_coord chunk;
    chunk_copy told;
    bool is_stale;
} fed_chunk;

// Zero is a client that has been told nothing.
typedef struct {
    bool placed;
    chunk_coord centre;
    chunk_box kept;
    ARRAY(fed_chunk) chunks; // that the client has, or is owed
    cell_map numbers;        // from a chunk to its index plus one

    bool has_changes;
    chunk_box changes; // holds every chunk that may have changed since the last look
    u64_array owed;    // distances over indices, with the nearest last
    bool owes_window, owes_completion;
} edit_feed;

void edit_feed_free(edit_feed *feed);
// Call it for every EVENT_VOXELS_CHANGED.
void edit_feed_notice(edit_feed *feed, const metre_box *box);
// Queues only about a segment ahead, so that a new change nearby overtakes older ones farther off.
void edit_feed_fill(edit_feed *feed, const world *sim, uint64_t client_id, stream_sender *stream);
