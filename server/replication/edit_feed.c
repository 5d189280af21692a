// Compares the terrain with what a client was told, and queues the differences.
#include "server/replication/edit_feed.h"

#include "common/base/ensure.h"
#include "common/base/sort.h"
#include "protocol/channel/greeting.h"

enum {
    DISTANCE_MAX_CHUNKS = 1 << 15 // along an axis; only in a column can it be more, and those all come last
};

void edit_feed_free(edit_feed *feed) {
    for (size_t i = 0; i < feed->chunks.count; i++) {
        chunk_copy_free(&feed->chunks.items[i].told);
    }
    ARRAY_FREE(feed->chunks);
    ARRAY_FREE(feed->owed);
    cell_map_free(&feed->numbers);
}

void edit_feed_notice(edit_feed *feed, const metre_box *box) {
    chunk_box reached = chunk_box_intersection(feed->kept, chunks_of_voxels(box));
    if (!chunk_box_is_empty(reached)) {
        feed->changes = feed->has_changes ? chunk_box_union(feed->changes, reached) : reached;
        feed->has_changes = true;
    }
}

static void follow_window(edit_feed *feed, const world *sim, chunk_coord centre) {
    feed->centre = centre;
    feed->changes = feed->kept = edited_chunks_kept(world_window_shape(sim), centre);
    feed->placed = feed->has_changes = feed->owes_window = true;
    size_t count = 0;
    cell_map_free(&feed->numbers);
    for (size_t i = 0; i < feed->chunks.count; i++) {
        fed_chunk *entry = &feed->chunks.items[i];
        if (entry->told.edits && chunk_box_holds(&feed->kept, entry->chunk)) {
            feed->chunks.items[count++] = *entry;
            cell_map_insert(&feed->numbers, entry->chunk.along, (uint32_t)count);
        } else {
            chunk_copy_free(&entry->told);
        }
    }
    feed->chunks.count = count;
}

static void add_new_chunks(edit_feed *feed, const world *sim) {
    edited_chunk_array edited = {0};
    terrain_list_edited_chunks(world_terrain(sim), feed->changes, &edited);
    for (size_t i = 0; i < edited.count; i++) {
        chunk_coord chunk = edited.items[i].chunk;
        if (!cell_map_find(&feed->numbers, chunk.along) &&
            window_shape_contains(world_window_shape(sim), feed->centre, chunk)) {
            ARRAY_PUSH(feed->chunks, (fed_chunk){chunk});
            cell_map_insert(&feed->numbers, chunk.along, (uint32_t)feed->chunks.count);
        }
    }
    ARRAY_FREE(edited);
}

static uint32_t squared_distance(chunk_coord a, chunk_coord b) {
    uint32_t sum = 0;
    FOR_AXES (axis) {
        int64_t apart =
            a.along[axis] > b.along[axis] ? a.along[axis] - b.along[axis] : b.along[axis] - a.along[axis];
        apart = apart < DISTANCE_MAX_CHUNKS ? apart : DISTANCE_MAX_CHUNKS;
        sum += (uint32_t)(apart * apart);
    }
    return sum;
}

static void list_what_is_owed(edit_feed *feed, const terrain *ground) {
    feed->owed.count = 0;
    for (size_t i = 0; i < feed->chunks.count; i++) {
        fed_chunk *entry = &feed->chunks.items[i];
        if (chunk_box_holds(&feed->changes, entry->chunk)) {
            entry->is_stale = entry->told.digest != terrain_chunk_digest(ground, entry->chunk);
        }
        if (entry->is_stale) {
            ARRAY_PUSH(feed->owed, (uint64_t)~squared_distance(entry->chunk, feed->centre) << 32 | i);
        }
    }
    u64_array spare = {0};
    sort_u64(feed->owed.items, feed->owed.count, &spare);
    ARRAY_FREE(spare);
    feed->has_changes = false;
}

// 0 when there is nothing to say.
static uint8_t write_next_message(edit_feed *feed, const terrain *ground, byte_writer *body) {
    bool complete = feed->owed.count == 0;
    if (feed->owes_window || (feed->owes_completion && complete)) {
        write_chunk_coord(body, feed->centre);
        write_u8(body, complete);
        feed->owes_window = false;
        feed->owes_completion = !complete;
        return MESSAGE_EDIT_WINDOW;
    }
    if (complete) {
        return 0;
    }
    fed_chunk *entry = &feed->chunks.items[(uint32_t)feed->owed.items[--feed->owed.count]];
    entry->is_stale = false;
    write_chunk_coord(body, entry->chunk);
    terrain_write_chunk_patch(ground, entry->chunk, &entry->told, body);
    return MESSAGE_CHUNK_EDITS;
}

void edit_feed_fill(edit_feed *feed, const world *sim, uint64_t client_id, stream_sender *stream) {
    const world_session *session = world_find_session(sim, client_id);
    if (!session || stream_backlog_bytes(stream) >= SEGMENT_BYTES) {
        return;
    }
    // The client forgets by the same rule at the same place in the stream, so no move may go untold.
    if (!feed->placed || !chunk_equal(feed->centre, session->window_centre)) {
        follow_window(feed, sim, session->window_centre);
    }
    if (feed->has_changes) {
        add_new_chunks(feed, sim);
        list_what_is_owed(feed, world_terrain(sim));
    }
    byte_writer body = {0};
    for (uint8_t type; stream_backlog_bytes(stream) < SEGMENT_BYTES &&
                       (type = write_next_message(feed, world_terrain(sim), &body));) {
        ENSURE(stream_queue(stream, type, body.data, body.size));
        body.size = 0;
    }
    writer_free(&body);
}
