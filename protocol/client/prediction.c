// Each predicted tick leaves two digests. A snapshot that has the same ones costs nothing more; otherwise
// the scene is filled again from the snapshot, and the inputs since then are replayed.
#include "protocol/client/prediction.h"

#include "common/math/float_mode.h"
#include "common/rules/rules.h"
#include "protocol/client/client_state.h"
#include "protocol/client/neighbours.h"
#include "protocol/client/smoothing.h"

#include <xxhash.h>

// Neighbours are chosen for the present lead and this much more, in case snapshots are lost.
#define SPARE_SECONDS 0.3f
// Prediction stops this long before the avatar could touch a shape that is not known. It starts again from
// twice as far off, so that it does not flicker.
#define UNKNOWN_SHAPE_SECONDS 0.5f

enum {
    HISTORY_TICKS = 512,
    LEAD_TICKS_MAX = 256, // bounds a replay; the rest of the history holds inputs that the server may repeat
    BODY_STATE_BYTES_MAX = 128,
};

typedef struct {
    uint64_t motion; // of the body's and the mover's state: a difference is a correction
    uint64_t traces; // of the sleep timer and the contacts: a difference is put right before it shows
} tick_digests;

typedef struct {
    uint64_t input_tick, digest_tick; // that the rest are for
    player_input input;
    tick_digests digests;
} tick_record;

struct predictor {
    // What the server last said. The avatar state points into the store.
    far_id avatar;
    bool has_settings, is_readable, is_news;
    avatar_settings settings;
    uint64_t settings_digest;
    avatar_state point;
    mover_state told_state;

    far_prediction_status status;
    tick_record *history; // by tick; NULL until there is something to predict from
    bool must_rewind, must_snap;

    scene *physics;
    event_array events;
    neighbourhood near;
    uint64_t surroundings; // a digest of the neighbours and the terrain that the scene was filled for
    u32_array close;
    uint32_t slot;
    uint64_t tick;
    mover_def def;
    mover_state state;
    body_state before, now; // at the last two ticks

    bool is_live; // it follows the input clock, rather than the snapshots
    uint64_t updated_ns;
    body_state raw; // between those ticks
    pose_error error;
};

predictor *predictor_create(void) {
    predictor *ahead = memory_zeroed(1, sizeof *ahead);
    ahead->status = FAR_PREDICTION_NO_AVATAR;
    return ahead;
}

void predictor_destroy(predictor *ahead) {
    if (!ahead) {
        return;
    }
    if (ahead->physics) {
        scene_destroy(ahead->physics);
    }
    void *blocks[] = {ahead->history, ahead->events.items, ahead->near.bodies.items, ahead->close.items,
                      ahead};
    memory_free_all(blocks, COUNT_OF(blocks));
}

static void take_settings(predictor *ahead, byte_reader reader) {
    uint64_t digest = XXH3_64bits(reader.data, reader.size);
    if (!ahead->has_settings || digest != ahead->settings_digest) {
        ahead->settings = read_avatar_settings(&reader);
        ahead->settings_digest = digest;
        ahead->has_settings = !reader.failed;
        ahead->must_rewind = true;
    }
}

void predictor_take_avatar(void *client, const snapshot_own *own) {
    client_session *session = ((far_client *)client)->session;
    predictor *ahead = session->ahead;
    byte_reader reader = reader_over(own->extra, own->extra_bytes);
    avatar_state point = read_avatar_state(&reader, own->tick);
    if (own->id != ahead->avatar) {
        ahead->avatar = own->id;
        ahead->has_settings = session->view.has_predicted = false;
        ahead->status = FAR_PREDICTION_NO_AVATAR;
    }
    if (!reader.failed && point.settings.size) {
        take_settings(ahead, point.settings);
    }
    ahead->must_snap |= point.teleports != ahead->point.teleports;
    ahead->point = point;
    ahead->is_news = true;
    ahead->is_readable = !reader.failed && ahead->has_settings && body_state_check(&own->state, NULL);
    if (ahead->is_readable) {
        ahead->told_state = read_mover_state(&point.mover, &ahead->settings.mover);
        ahead->is_readable = !point.mover.failed;
    }
}

static tick_record *record_of(predictor *ahead, uint64_t tick) {
    if (!ahead->history) {
        ahead->history = memory_zeroed(HISTORY_TICKS, sizeof *ahead->history);
    }
    return &ahead->history[tick % HISTORY_TICKS];
}

void predictor_take_input(predictor *ahead, uint64_t tick, const player_input *input) {
    if (ahead->status != FAR_PREDICTION_OFF) {
        tick_record *record = record_of(ahead, tick);
        record->input_tick = tick;
        record->input = *input;
        ahead->must_rewind |= tick <= ahead->tick;
    }
}

// A tick that was given no input gets what the server will make up for it.
static const player_input *input_for(predictor *ahead, uint64_t tick, uint32_t tick_rate) {
    for (uint64_t back = 0; back <= input_repeat_ticks(tick_rate) && back < tick; back++) {
        const tick_record *record = record_of(ahead, tick - back);
        if (record->input_tick == tick - back) {
            return &record->input;
        }
    }
    return NULL;
}

static tick_digests digests_of(const body_state *body, bool asleep, byte_reader mover, byte_reader traces) {
    uint8_t bytes[BODY_STATE_BYTES_MAX];
    byte_writer writer = writer_over(bytes, sizeof bytes);
    write_body_state(&writer, body);
    return (tick_digests){XXH3_64bits_withSeed(mover.data, mover.size, XXH3_64bits(bytes, writer.size)),
                          XXH3_64bits_withSeed(traces.data, traces.size, asleep)};
}

static void note_digests(predictor *ahead, tick_digests digests) {
    tick_record *record = record_of(ahead, ahead->tick);
    record->digest_tick = ahead->tick;
    record->digests = digests;
}

static void record_tick(predictor *ahead) {
    uint8_t mover_bytes[MOVER_STATE_MAX_BYTES];
    byte_writer mover = writer_over(mover_bytes, sizeof mover_bytes);
    write_mover_state(&mover, &ahead->def, &ahead->state);
    uint8_t trace_bytes[SNAPSHOT_OWN_EXTRA_BYTES];
    byte_writer traces = writer_over(trace_bytes, sizeof trace_bytes);
    find_close_bodies(ahead->physics, ahead->slot, &ahead->close);
    write_traces(&traces, ahead->physics, ahead->slot, &ahead->close);
    bool asleep = store_sleep_state(scene_bodies(ahead->physics), ahead->slot).island_next != 0;
    note_digests(ahead, digests_of(&ahead->now, asleep, reader_over(mover.data, mover.size),
                                   reader_over(traces.data, traces.size)));
}

static body_state avatar_body(const predictor *ahead) {
    const body_store *bodies = scene_bodies(ahead->physics);
    return row_state(bodies, store_row(bodies, ahead->slot));
}

static void run_to(far_client *client, uint64_t target) {
    predictor *ahead = client->session->ahead;
    const mover_hook hook = rules_mover_hook(&client->rules);
    while (ahead->tick < target) {
        ahead->tick++;
        mover_call call = {.physics = ahead->physics,
                           .slot = ahead->slot,
                           .def = &ahead->def,
                           .input = input_for(ahead, ahead->tick, client->session->world.tick_rate)};
        mover_plan plan;
        mover_plan_tick(&call, &hook, &ahead->state, &plan);
        mover_apply(ahead->physics, ahead->slot, &plan);
        scene_step(ahead->physics);
        size_t load_count = 0;
        const measured_load *load = scene_measured_loads(ahead->physics, &load_count);
        if (load_count) {
            vehicle_take_load(&ahead->state.vehicle, load);
        }
        ahead->events.count = 0;
        ahead->before = ahead->now;
        ahead->now = avatar_body(ahead);
        record_tick(ahead);
        client->totals.ticks_predicted++;
    }
}

static tick_digests told_digests(const predictor *ahead, const snapshot_own *own) {
    return digests_of(&own->state, own->asleep, ahead->point.mover, ahead->point.traces);
}

static void check_against_server(far_client *client, const snapshot_own *own) {
    predictor *ahead = client->session->ahead;
    const tick_record *record = record_of(ahead, own->tick);
    if (own->tick > ahead->tick || record->digest_tick != own->tick) {
        ahead->must_rewind = true;
        return;
    }
    tick_digests told = told_digests(ahead, own);
    client->totals.corrections += told.motion != record->digests.motion;
    ahead->must_rewind |= told.motion != record->digests.motion || told.traces != record->digests.traces;
}

static void look_around(far_client *client, const snapshot_own *own, uint64_t target) {
    predictor *ahead = client->session->ahead;
    float tick_seconds = scene_timing(ahead->physics)->tick_seconds;
    float seconds = (float)(target - own->tick) * tick_seconds + SPARE_SECONDS +
                    1 / float_max((float)client->session->world.snapshot_rate, 1);
    neighbourhood_gather(&ahead->near, client->session->store, &ahead->settings.body, &ahead->point,
                         tick_seconds, seconds);
    uint64_t surroundings = ahead->near.digest + terrain_edits_digest(client->session->land.ground);
    ahead->must_rewind |= surroundings != ahead->surroundings;
    ahead->surroundings = surroundings;
}

static void rewind_to_server(predictor *ahead, const snapshot_own *own) {
    ahead->slot = neighbourhood_fill(&ahead->near, own->id, ahead->physics);
    if (ahead->settings.mover.type == MOVER_VEHICLE) {
        scene_set_reach(
            ahead->physics, ahead->slot,
            vehicle_layout_of(&ahead->settings.mover.vehicle, &ahead->settings.body.form).reach_metres);
    }
    restore_traces(ahead->point.traces, ahead->physics, ahead->slot, own->asleep);
    ahead->events.count = 0;
    ahead->tick = own->tick;
    ahead->def = ahead->settings.mover;
    ahead->state = ahead->told_state;
    ahead->before = ahead->now = avatar_body(ahead);
    note_digests(ahead, told_digests(ahead, own));
}

static void prepare_scene(predictor *ahead, const client_session *session) {
    if (ahead->physics) {
        return;
    }
    const welcome *world = &session->world;
    step_timing timing = step_timing_of(world->tick_rate, world->gravity, world->sleep);
    ahead->physics = scene_create(&timing, session->land.ground, &world->materials, &ahead->events);
}

static far_prediction_status judge(far_client *client, const snapshot_own *own, uint64_t target) {
    const predictor *ahead = client->session->ahead;
    if (client->config.no_prediction) {
        return FAR_PREDICTION_OFF;
    }
    if (!own) {
        return FAR_PREDICTION_NO_AVATAR;
    }
    float seconds = (ahead->status == FAR_PREDICTION_UNREADABLE ? 2 : 1) * UNKNOWN_SHAPE_SECONDS;
    if (!ahead->is_readable ||
        may_reach_unknown_shape(client->session->store, &ahead->settings.body, seconds)) {
        return FAR_PREDICTION_UNREADABLE;
    }
    if (ahead->settings.mover.custom && !client->rules.move) {
        return FAR_PREDICTION_NO_STEP;
    }
    if (!client->session->land.ground) {
        return FAR_PREDICTION_NO_TERRAIN;
    }
    return target - own->tick > LEAD_TICKS_MAX ? FAR_PREDICTION_OUT_OF_TOUCH : FAR_PREDICTING;
}

// Ticks take the clock's whole numbers, so the picture is always between the last two.
static body_state raw_pose(const far_client *client) {
    const predictor *ahead = client->session->ahead;
    double past = ahead->is_live ? client->session->clock.due - (double)ahead->tick : 1;
    return pose_between(&ahead->before, &ahead->now, float_clamp((float)past, 0, 1));
}

static void predict(far_client *client, const snapshot_own *own, uint64_t target, bool is_fresh) {
    client_session *session = client->session;
    predictor *ahead = session->ahead;
    prepare_scene(ahead, session);
    bool is_live = session->clock.synchronised && target == session->input_tick;
    bool runs_on = !is_fresh && is_live && ahead->is_live && target >= ahead->tick &&
                   target - ahead->tick <= LEAD_TICKS_MAX;
    ahead->must_rewind |= is_fresh || (!runs_on && target != ahead->tick);
    ahead->is_live = is_live;
    if (runs_on) {
        run_to(client, target);
        ahead->raw = raw_pose(client);
    }
    if (ahead->is_news && !is_fresh) {
        check_against_server(client, own);
    }
    if (ahead->is_news || ahead->must_rewind) {
        look_around(client, own, target);
    }
    if (ahead->must_rewind) {
        rewind_to_server(ahead, own);
        run_to(client, target);
    }
    body_state raw = raw_pose(client);
    pose_error_fade(&ahead->error, is_fresh ? 0 : (float)(client->now_ns - ahead->updated_ns) * 1e-9f);
    if (is_fresh || ahead->must_snap || !pose_error_absorb(&ahead->error, &ahead->raw, &raw)) {
        ahead->error = NO_POSE_ERROR;
    }
    ahead->raw = raw;
    ahead->updated_ns = client->now_ns;
    ahead->is_news = ahead->must_rewind = ahead->must_snap = false;
}

void predictor_update(far_client *client) {
    client_session *session = client->session;
    predictor *ahead = session->ahead;
    const snapshot_own *own = snapshot_store_own(session->store);
    uint64_t target = own ? own->tick : 0;
    if (session->clock.synchronised && session->input_tick > target) {
        target = session->input_tick;
    }
    bool is_fresh = ahead->status != FAR_PREDICTING;
    ahead->status = judge(client, own, target);
    if (own && ahead->status == FAR_PREDICTING) {
        ahead->error = is_fresh ? NO_POSE_ERROR : ahead->error;
        uint64_t mode = float_mode_borrow();
        predict(client, own, target, is_fresh);
        float_mode_restore(mode);
        session->view.predicted = pose_error_apply(&ahead->error, ahead->raw);
    }
    session->view.has_predicted = ahead->status == FAR_PREDICTING;
}

static const predictor *predictor_of(const far_client *client, far_id id) {
    return id && id == far_client_avatar(client) ? client->session->ahead : NULL;
}

const avatar_settings *predictor_avatar(const far_client *client, far_id id, const mover_state **state) {
    const predictor *ahead = predictor_of(client, id);
    if (!ahead || !ahead->is_readable) {
        return NULL;
    }
    // Between a snapshot and the next update, the predicted state may be for other settings.
    bool is_predicted = ahead->status == FAR_PREDICTING && ahead->def.type == ahead->settings.mover.type;
    *state = is_predicted ? &ahead->state : &ahead->told_state;
    return &ahead->settings;
}

bool far_client_get_prediction(const far_client *client, far_prediction *prediction) {
    static const char *const texts[] = {
        [FAR_PREDICTING] = "predicting",
        [FAR_PREDICTION_OFF] = "no_prediction is set in the client's configuration",
        [FAR_PREDICTION_NO_AVATAR] = "the client controls no entity",
        [FAR_PREDICTION_NO_TERRAIN] =
            "the client lacks the world's heightmap or the game's terrain generator",
        [FAR_PREDICTION_NO_STEP] = "the game's own step moves the avatar, and the client's rules lack it",
        [FAR_PREDICTION_UNREADABLE] = ("the avatar or a body near it is of a sort that this release does not "
                                       "know; update the client library"),
        [FAR_PREDICTION_OUT_OF_TOUCH] = "the newest snapshot is more than 256 ticks behind the inputs",
    };
    const predictor *ahead = predictor_of(client, far_client_avatar(client));
    far_prediction all = {.size = sizeof all, .status = ahead ? ahead->status : FAR_PREDICTION_NO_AVATAR};
    all.text = texts[all.status];
    all.applied_input_tick = ahead ? ahead->point.input_tick : 0;
    if (ahead && all.status == FAR_PREDICTING) {
        all.tick = ahead->tick;
        all.position = ahead->now.position;
        all.rotation = ahead->now.rotation;
        all.velocity = ahead->now.velocity;
        all.angular_velocity = ahead->now.angular_velocity;
        all.error = ahead->error.offset;
    }
    return copy_sized(prediction, &all) && all.status == FAR_PREDICTING;
}
