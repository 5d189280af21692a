// Keeps the log of past poses, and reads a moment back from it.
#include "common/base/ensure.h"
#include "common/base/random.h"
#include "server/sim/save/section.h"
#include "server/sim/world_state.h"

#include <inttypes.h>

enum {
    FRACTIONS_PER_TICK = 256
};

typedef struct pose_track {
    past_pose present; // as it was last recorded
    uint8_t teleports;
    bool watched;
    far_id avatar; // the entity's id while a session controls it
    // For the rewind numbered `question`: its poses on the ticks either side of the moment.
    uint64_t question;
    const past_pose *before, *after;
    bool teleported; // between those two
    bool unborn;
} pose_track;

static bool is_on(const world *sim) {
    return rewind_is_on(&sim->settings.lag_compensation);
}

static pose_track *track_of(const pose_history *history, uint32_t slot) {
    return slot < history->tracks.count ? history->tracks.items[slot] : NULL;
}

static bool is_kept(world *sim, uint32_t slot) {
    pose_history *history = &sim->history;
    while (history->kept_kinds.count < sim->kinds.count) {
        bool listed = rewind_lists_kind(&sim->settings.lag_compensation,
                                        sim->kinds.items[history->kept_kinds.count].name);
        ARRAY_PUSH(history->kept_kinds, listed);
    }
    far_id id = world_entity_in_slot(sim, slot);
    const pose_track *track = track_of(history, slot);
    return id && ((track && track->avatar == id) || history->kept_kinds.items[sim->records.items[slot].kind]);
}

static uint64_t pose_digest(const past_pose *past) {
    uint64_t digest = mix_in(mix_in(mix64(past->tick), past->id), past->change);
    const float turn[] = {past->rotation.x, past->rotation.y, past->rotation.z};
    FOR_AXES (axis) {
        digest = mix_in(digest, (uint64_t)past->position.chunk[axis]);
        digest =
            mix_in(digest, (uint64_t)float_bits(past->position.local[axis]) << 32 | float_bits(turn[axis]));
    }
    return mix_in(digest, float_bits(past->rotation.w));
}

static void add_to_log(pose_history *history, past_pose past) {
    history->log_digest += pose_digest(&past);
    ARRAY_PUSH(history->log, past);
}

static past_pose present_pose(const world *sim, uint32_t slot) {
    const body_store *bodies = scene_bodies(sim->physics);
    body_row row = store_row(bodies, slot);
    return (past_pose){
        0, bodies->slots.items[slot].id, row_position(bodies, row), row_rotation(row), PAST_MOVED, slot};
}

static pose_track *add_track(world *sim, uint32_t slot) {
    pose_history *history = &sim->history;
    while (history->tracks.count <= slot) {
        ARRAY_PUSH(history->tracks, NULL);
    }
    pose_track *track = history->tracks.items[slot] = memory_alloc(sizeof *track);
    *track = (pose_track){present_pose(sim, slot), sim->records.items[slot].teleports};
    return track;
}

static void watch(world *sim, uint32_t slot, bool spawned) {
    pose_history *history = &sim->history;
    pose_track *track = track_of(history, slot);
    if (!track && is_kept(sim, slot)) {
        track = add_track(sim, slot);
    }
    if (track && spawned) {
        track->present.change = PAST_SPAWNED;
    }
    if (track && !track->watched) {
        track->watched = true;
        ARRAY_PUSH(history->watched, slot);
    }
}

void pose_history_set_controlled(world *sim, far_id id, bool controlled) {
    if (is_on(sim) && sim->settings.lag_compensation.avatars && entity_exists(sim, id)) {
        uint32_t slot = store_find(scene_bodies(sim->physics), id);
        pose_track *track = track_of(&sim->history, slot);
        track = track ? track : add_track(sim, slot);
        track->avatar = controlled ? id : 0;
        watch(sim, slot, false);
    }
}

// Returns whether it may change again without an event.
static bool record_one(world *sim, uint32_t slot) {
    pose_track *track = sim->history.tracks.items[slot];
    if (!is_kept(sim, slot)) {
        memory_free(track);
        sim->history.tracks.items[slot] = NULL;
        return false;
    }
    past_pose now = present_pose(sim, slot);
    past_pose past = track->present;
    if (past.change == PAST_SPAWNED) {
        past = now;
        past.change = PAST_SPAWNED;
    } else if (track->teleports != sim->records.items[slot].teleports) {
        past.change = PAST_TELEPORTED;
    }
    if (past.change != PAST_MOVED || !position_equal(&past.position, &now.position) ||
        !quat_equal(past.rotation, now.rotation)) {
        past.tick = sim->tick;
        add_to_log(&sim->history, past);
    }
    track->present = now;
    track->teleports = sim->records.items[slot].teleports;
    track->watched = store_is_awake(scene_bodies(sim->physics), slot);
    return track->watched;
}

void pose_history_record(world *sim) {
    pose_history *history = &sim->history;
    if (!is_on(sim)) {
        return;
    }
    for (; history->events_read < sim->events.count; history->events_read++) {
        const world_event *event = &sim->events.items[history->events_read];
        if (event->type == EVENT_SPAWNED || event->type == EVENT_REMOVED || event->type == EVENT_CHANGED ||
            event->type == EVENT_WOKE) {
            watch(sim, event->slot, event->type == EVENT_SPAWNED);
        }
    }
    (void)store_sort_by_id(scene_bodies(sim->physics), history->watched.items, history->watched.count,
                           &history->by_id);
    size_t count = 0;
    for (size_t i = 0; i < history->watched.count; i++) {
        uint32_t slot = history->watched.items[i];
        history->watched.items[count] = slot;
        count += record_one(sim, slot);
    }
    history->watched.count = count;
}

static uint64_t earliest_time(const world *sim) {
    // While it is off, a trace holds no longest rewind, but poses may be left from before.
    uint32_t rewind_ms = is_on(sim) ? sim->settings.lag_compensation.max_rewind_ms : 0;
    uint64_t now = sim->tick * FRACTIONS_PER_TICK;
    uint64_t longest = (uint64_t)rewind_ms * sim->settings.tick_rate * FRACTIONS_PER_TICK / 1000;
    return now > longest ? now - longest : 0;
}

void pose_history_forget_old(world *sim) {
    pose_history *history = &sim->history;
    past_pose_array *log = &history->log;
    while (history->first < log->count &&
           log->items[history->first].tick < earliest_time(sim) / FRACTIONS_PER_TICK) {
        history->log_digest -= pose_digest(&log->items[history->first++]);
    }
    if (history->first > log->count / 2) {
        log->count -= history->first;
        memmove(log->items, log->items + history->first, log->count * sizeof *log->items);
        history->first = 0;
    }
}

uint64_t pose_history_view_time(const world *sim, const player_input *input) {
    uint64_t time = (sim->tick + 1) * FRACTIONS_PER_TICK;
    return !is_on(sim) ? 0 : time > input->view_lag ? time - input->view_lag : 1;
}

// The first entry of an entity from a tick on holds its pose on that tick.
static void look_back(world *sim, uint64_t tick, far_id own) {
    pose_history *history = &sim->history;
    size_t start = history->log.count;
    while (start > history->first && history->log.items[start - 1].tick >= tick) {
        start--;
    }
    for (size_t i = start; i < history->log.count; i++) {
        const past_pose *past = &history->log.items[i];
        pose_track *track = track_of(history, past->slot);
        if (!track || track->present.id != past->id || past->id == own) {
            continue;
        }
        if (track->question != history->question) {
            track->question = history->question;
            track->before = past;
            track->after = &track->present;
            track->teleported = track->unborn = false;
            ARRAY_PUSH(history->seen, (posed_body){.slot = past->slot});
        }
        track->unborn |= past->change == PAST_SPAWNED;
        if (past->tick == tick) {
            track->teleported |= past->change == PAST_TELEPORTED;
        } else if (track->after == &track->present) {
            track->after = past;
        }
    }
}

static void interpolate(const pose_track *track, float fraction, posed_body *body) {
    const past_pose *before = track->before;
    far_quat from = before->rotation;
    far_quat to = track->after->rotation;
    float keep = 1 - fraction;
    float take = quat_dot(from, to) < 0 ? -fraction : fraction;
    body->position = position_moved(
        before->position, vec3_scale(position_offset(&before->position, &track->after->position), fraction));
    body->rotation = quat_normalize((far_quat){keep * from.x + take * to.x, keep * from.y + take * to.y,
                                               keep * from.z + take * to.z, keep * from.w + take * to.w});
}

const posed_body_array *pose_history_rewind(world *sim, uint64_t client_id) {
    pose_history *history = &sim->history;
    pose_history_record(sim);
    history->question++;
    history->seen.count = 0;
    const session *member = session_find(sim, client_id);
    if (!member || member->view_time == 0) {
        return &history->seen;
    }
    uint64_t time = member->view_time > earliest_time(sim) ? member->view_time : earliest_time(sim);
    if (time < sim->tick * FRACTIONS_PER_TICK) {
        look_back(sim, time / FRACTIONS_PER_TICK, member->shown.avatar);
    }
    float fraction = (float)(time % FRACTIONS_PER_TICK) / FRACTIONS_PER_TICK;
    size_t count = 0;
    for (size_t i = 0; i < history->seen.count; i++) {
        posed_body body = history->seen.items[i];
        const pose_track *track = history->tracks.items[body.slot];
        interpolate(track, track->teleported ? 0 : fraction, &body);
        history->seen.items[count] = body;
        count += !track->unborn;
    }
    history->seen.count = count;
    return &history->seen;
}

bool pose_history_displaces(const pose_history *history, uint32_t slot) {
    const pose_track *track = track_of(history, slot);
    return track && track->question == history->question;
}

static uint64_t digest_history(const world *sim) {
    ENSURE(sim->history.first < sim->history.log.count || sim->history.log_digest == 0);
    return sim->history.log_digest;
}

static void capture_history(void *copy, const world *sim) {
    past_pose_array *poses = copy;
    size_t count = sim->history.log.count - sim->history.first;
    poses->count = 0;
    ARRAY_APPEND(*poses, &sim->history.log.items[sim->history.first], count);
}

static void write_past_pose(byte_writer *writer, const past_pose *past) {
    write_varint(writer, past->tick);
    write_varint(writer, past->id);
    write_varint(writer, past->change);
    write_position(writer, &past->position);
    write_vec3(writer, vec3(past->rotation.x, past->rotation.y, past->rotation.z));
    write_f32(writer, past->rotation.w);
}

static void write_history(void *copy, section_writer *out) {
    const past_pose_array *poses = copy;
    for (size_t i = 0; i < poses->count; i++) {
        write_past_pose(section_item(out), &poses->items[i]);
    }
}

static bool read_past_pose(world_restore *restore, byte_reader *reader) {
    world *sim = restore->sim;
    const past_pose_array *log = &sim->history.log;
    past_pose past = {.tick = read_varint_up_to(reader, sim->tick)};
    past.id = read_varint(reader);
    past.slot = store_find(scene_bodies(sim->physics), past.id);
    past.change = (past_change)read_varint_up_to(reader, PAST_SPAWNED);
    past.position = read_position(reader);
    far_vec3 imaginary = read_vec3(reader);
    past.rotation = (far_quat){imaginary.x, imaginary.y, imaginary.z, read_f32(reader)};
    if (reader->failed || !float_within(quat_dot(past.rotation, past.rotation), 0.99f, 1.01f) ||
        (log->count && log->items[log->count - 1].tick > past.tick)) {
        return false;
    }
    add_to_log(&sim->history, past);
    return true;
}

static bool resume_history(world_restore *restore) {
    world *sim = restore->sim;
    for (uint32_t slot = 1; slot < sim->records.count && is_on(sim); slot++) {
        watch(sim, slot, false);
    }
    for (size_t i = 0; i < sim->sessions.count; i++) {
        pose_history_set_controlled(sim, sim->sessions.items[i].shown.avatar, true);
    }
    return true;
}

static void visit_history(const world *sim, hidden_walk *walk) {
    static const char *const changes[] = {
        [PAST_MOVED] = "moved", [PAST_TELEPORTED] = "teleported", [PAST_SPAWNED] = "spawned"};
    for (size_t i = sim->history.first; i < sim->history.log.count; i++) {
        const past_pose *past = &sim->history.log.items[i];
        hidden_begin(walk, past->id, "past_poses[%" PRIu64 "]", past->tick);
        hidden_pose(walk, &past->position, past->rotation);
        hidden_put(walk, "then", HIDDEN_TEXT, 0, changes[past->change]);
    }
}

static void destroy_history(world *sim) {
    pose_history *history = &sim->history;
    memory_free_all((void *const *)history->tracks.items, history->tracks.count);
    void *blocks[] = {history->log.items,     history->tracks.items, history->kept_kinds.items,
                      history->watched.items, history->seen.items,   history->by_id.items};
    memory_free_all(blocks, COUNT_OF(blocks));
}

const state_section past_poses_section = {
    .tag = "PAST",
    .holds = "past poses",
    .digest = digest_history,
    .copy_bytes = sizeof(past_pose_array),
    .capture = capture_history,
    .write = write_history,
    .free_copy = free_array_copy,
    .read_item = read_past_pose,
    .finish = resume_history,
    .visit = visit_history,
    .destroy = destroy_history,
};
