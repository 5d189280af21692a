// The sections of sessions, and of the times that they were viewing.
#include "common/base/random.h"
#include "server/sim/save/section.h"
#include "server/sim/world_state.h"

#include <inttypes.h>

static uint64_t digest_sessions(const world *sim) {
    return sim->sessions_digest;
}

static void capture_sessions(void *copy, const world *sim) {
    ARRAY_COPY(*(session_array *)copy, sim->sessions);
}

static void write_sessions(void *copy, section_writer *out) {
    const session_array *sessions = copy;
    for (size_t i = 0; i < sessions->count; i++) {
        const world_session *shown = &sessions->items[i].shown;
        byte_writer *bytes = section_item(out);
        write_varint(bytes, shown->client_id);
        write_varint(bytes, shown->avatar);
        write_varint(bytes, shown->viewpoint);
        write_chunk_coord(bytes, shown->window_centre);
        write_user_data(bytes, shown->user_data);
    }
}

static bool read_session(world_restore *restore, byte_reader *reader) {
    world *sim = restore->sim;
    world_session shown = {.client_id = read_varint(reader)};
    shown.avatar = read_varint(reader);
    shown.viewpoint = read_varint(reader);
    shown.window_centre = read_chunk_coord(reader);
    read_user_data(reader, shown.user_data);
    if (reader->failed || sim->sessions.count == SESSIONS_MAX || world_find_session(sim, shown.client_id) ||
        (shown.avatar && !entity_exists(sim, shown.avatar)) ||
        (shown.viewpoint && !entity_exists(sim, shown.viewpoint))) {
        return false;
    }
    session_insert(sim, &shown);
    return true;
}

static bool has_every_session(world_restore *restore) {
    return restore->items_read == restore->totals.sessions;
}

static void destroy_sessions(world *sim) {
    ARRAY_FREE(sim->sessions);
    ARRAY_FREE(sim->session_ids);
}

const state_section sessions_section = {
    .tag = "SESS",
    .holds = "sessions",
    .digest = digest_sessions,
    .copy_bytes = sizeof(session_array),
    .capture = capture_sessions,
    .write = write_sessions,
    .free_copy = free_array_copy,
    .read_item = read_session,
    .finish = has_every_session,
    .destroy = destroy_sessions,
};

static uint64_t digest_view_times(const world *sim) {
    uint64_t digest = 0;
    for (size_t i = 0; i < sim->sessions.count; i++) {
        const session *member = &sim->sessions.items[i];
        digest += member->view_time ? mix_in(mix64(member->view_time), member->shown.client_id) : 0;
    }
    return digest;
}

static void write_view_times(void *copy, section_writer *out) {
    (void)copy;
    const session_array *sessions = section_copy(out, &sessions_section);
    for (size_t i = 0; i < sessions->count; i++) {
        if (sessions->items[i].view_time) {
            byte_writer *bytes = section_item(out);
            write_varint(bytes, sessions->items[i].shown.client_id);
            write_varint(bytes, sessions->items[i].view_time);
        }
    }
}

static bool read_view_time(world_restore *restore, byte_reader *reader) {
    session *member = session_find(restore->sim, read_varint(reader));
    if (member) {
        member->view_time = read_varint(reader);
    }
    return member != NULL;
}

static void visit_view_times(const world *sim, hidden_walk *walk) {
    for (size_t i = 0; i < sim->sessions.count; i++) {
        hidden_begin(walk, 0, "sessions[%" PRIu64 "]", sim->sessions.items[i].shown.client_id);
        hidden_number(walk, "view_time", sim->sessions.items[i].view_time);
    }
}

const state_section view_times_section = {
    .tag = "VIEW",
    .holds = "view times",
    .digest = digest_view_times,
    .write = write_view_times,
    .read_item = read_view_time,
    .visit = visit_view_times,
};
