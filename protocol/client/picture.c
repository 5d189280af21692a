// Chooses a moment for each entity, reads its track there, and hides the steps that late news would make.
#include "protocol/client/client_state.h"

#define DEFAULT_EXTRAPOLATION_MS 200.0f
#define SETTING_MAX_MS 1000.0f
#define CARRY_MAX_METRES 100000.0f
#define CARRY_MAX_S 0.75
#define BLEND_NS (250 * NS_PER_MS)
#define BLEND_MAX_METRES 32.0f // a larger difference snaps

void picture_free(picture *view) {
    for (size_t i = 0; i < view->figures.count; i++) {
        ARRAY_FREE(view->figures.items[i].samples);
    }
    ARRAY_FREE(view->figures);
}

bool far_client_set_view(far_client *client, const far_view_settings *settings) {
    far_view_settings known = {.size = sizeof known};
    if (!copy_sized(&known, settings)) {
        return client_refuse(client, "size: set it to sizeof(far_view_settings)");
    }
    if (!float_within(known.min_delay_ms, 0, SETTING_MAX_MS)) {
        return client_refuse(client, "min_delay_ms: must be from 0 to 1,000");
    }
    if (!float_within(known.extrapolation_ms, 0, SETTING_MAX_MS)) {
        return client_refuse(client, "extrapolation_ms: must be from 0 to 1,000");
    }
    if (!float_within(known.carry_metres, 0, CARRY_MAX_METRES)) {
        return client_refuse(client, "carry_metres: must be from 0 to 100,000");
    }
    picture_settings taken = {known.min_delay_ms, known.extrapolation_ms, known.carry_metres};
    for (const char *const *kind = known.carry_kinds; kind && *kind; kind++) {
        if (taken.kind_count == CARRY_KINDS_MAX || strlen(*kind) >= SNAPSHOT_KIND_BYTES) {
            return client_refuse(client, "carry_kinds: up to 16, of up to 31 bytes each");
        }
        memcpy(taken.kinds[taken.kind_count++], *kind, strlen(*kind) + 1);
    }
    client->view_settings = taken;
    return true;
}

static double extrapolation_ticks(const far_client *client) {
    float chosen_ms = client->view_settings.extrapolation_ms;
    return (double)(chosen_ms > 0 ? chosen_ms : DEFAULT_EXTRAPOLATION_MS) *
           client->session->view.clock.tick_rate / 1000;
}

static double shown_tick(const picture *view) {
    return (double)view->shown / TICK_FRACTIONS;
}

void picture_advance(far_client *client) {
    client_session *session = client->session;
    picture *view = &session->view;
    if (!view->clock.synchronised) {
        return;
    }
    render_clock_advance(&view->clock,
                         (double)client->view_settings.min_delay_ms * view->clock.tick_rate / 1000,
                         extrapolation_ticks(client), client->now_ns);
    view->frame_ns = client->now_ns;
    view->shown = (uint64_t)(view->clock.now * TICK_FRACTIONS + 0.5);
    view->present = session->clock.synchronised ? session->clock.due - 1 : shown_tick(view);
}

bool far_client_get_view_time(const far_client *client, far_view_time *time) {
    const picture *view = client->session ? &client->session->view : NULL;
    if (!view || !view->clock.running) {
        return false;
    }
    double tick_ms = 1000 / view->clock.tick_rate;
    return copy_sized(time,
                      &(far_view_time){sizeof *time, (uint32_t)(view->shown % TICK_FRACTIONS),
                                       view->shown / TICK_FRACTIONS, (float)(view->clock.delay * tick_ms),
                                       (float)((view->present - shown_tick(view)) * tick_ms)});
}

uint16_t picture_take_view_lag(picture *view, uint64_t input_tick) {
    uint64_t seen = view->aimed_at ? view->aimed_at : view->shown;
    view->aimed_at = 0;
    uint64_t lag = seen > 0 && seen < input_tick * TICK_FRACTIONS ? input_tick * TICK_FRACTIONS - seen : 0;
    return lag < UINT16_MAX ? (uint16_t)lag : UINT16_MAX;
}

static bool may_be_carried(const picture_settings *settings, const snapshot_entity *known) {
    for (size_t i = 0; i < settings->kind_count; i++) {
        if (strcmp(settings->kinds[i], known->def->kind) == 0) {
            return true;
        }
    }
    return settings->kind_count == 0 && stance_wheel_count(&known->stance) > 0;
}

// How many ticks ahead of the shown moment it is drawn. Both distances are taken at that moment, where
// they change smoothly.
static double carried_ticks(const far_client *client, const snapshot_entity *known,
                            const track_query *shown) {
    const picture_settings *settings = &client->view_settings;
    if (settings->carry_metres == 0 || !may_be_carried(settings, known)) {
        return 0;
    }
    const picture *view = &client->session->view;
    const snapshot_entity *own = snapshot_store_find(client->session->store, far_client_avatar(client));
    if (!own || view->present <= shown->tick) {
        return 0;
    }
    far_position here = track_at(&view->figures.items[own->handle].samples, shown).state.position;
    far_position there = track_at(&view->figures.items[known->handle].samples, shown).state.position;
    float share = float_clamp(2 - (float)position_distance(&here, &there) / settings->carry_metres, 0, 1);
    double lead = view->present - shown->tick;
    double most = CARRY_MAX_S * shown->tick_rate;
    return (double)(share * share * (3 - 2 * share)) * (lead < most ? lead : most);
}

// Up to `known_tick` the newest sample still holds.
static drawn_pose pose_on_track(const far_client *client, const snapshot_entity *known, uint64_t known_tick) {
    const picture *view = &client->session->view;
    const track *samples = &view->figures.items[known->handle].samples;
    const track_sample *last = &samples->items[samples->count - 1];
    track_query query = {shown_tick(view), view->clock.tick_rate, extrapolation_ticks(client),
                         .body = &known->def->body};
    double lead = carried_ticks(client, known, &query);
    query.tick += lead;
    query.reach += lead;
    query.accelerates = lead > 0 && known_tick <= last->tick;
    far_pose_source source = FAR_POSE_INTERPOLATED;
    if (lead > 0) {
        source = FAR_POSE_CARRIED;
    } else if (query.tick < (double)samples->items[0].tick) {
        source = FAR_POSE_EARLY;
    } else if (query.tick > (double)known_tick && !known->at_rest) {
        source = FAR_POSE_EXTRAPOLATED;
    }
    if (query.tick > (double)last->tick && known_tick > last->tick) {
        query.tick =
            (double)last->tick + (query.tick > (double)known_tick ? query.tick - (double)known_tick : 0);
    }
    track_sample found = track_at(samples, &query);
    return (drawn_pose){source, found.state, found.teleports};
}

static drawn_pose blended_pose(const far_client *client, const snapshot_entity *known, uint64_t known_tick) {
    const picture *view = &client->session->view;
    const figure *drawn = &view->figures.items[known->handle];
    drawn_pose pose = pose_on_track(client, known, known_tick);
    uint64_t age_ns = view->frame_ns - drawn->blend_ns;
    if (drawn->is_blending && age_ns < BLEND_NS) {
        float left = 1 - (float)age_ns / (float)BLEND_NS;
        (void)position_move(&pose.state.position, vec3_scale(drawn->offset, left * left));
        pose.state.rotation =
            quat_mul(rotation_between(QUAT_IDENTITY, drawn->twist, left * left), pose.state.rotation);
    }
    return pose;
}

drawn_pose picture_pose(const far_client *client, const snapshot_entity *known) {
    if (client->draws_nothing) {
        return (drawn_pose){FAR_POSE_INTERPOLATED, known->state};
    }
    const picture *view = &client->session->view;
    if (view->has_predicted && known->id == far_client_avatar(client)) {
        const track *samples = &view->figures.items[known->handle].samples;
        return (drawn_pose){FAR_POSE_PREDICTED, view->predicted,
                            samples->items[samples->count - 1].teleports};
    }
    const departure *leaving = departure_of_handle(&client->session->leaving, known->handle);
    return blended_pose(client, known,
                        leaving ? leaving->known_tick
                                : snapshot_store_known_tick(client->session->store, known));
}

bool far_client_pose(const far_client *client, far_id id, far_pose *pose) {
    const snapshot_entity *known = find_entity_in_view(client, id);
    if (!known) {
        return false;
    }
    drawn_pose drawn = picture_pose(client, known);
    return copy_sized(pose,
                      &(far_pose){sizeof *pose, drawn.source, drawn.state.position, drawn.state.rotation,
                                  drawn.state.velocity, drawn.state.angular_velocity, drawn.teleports});
}

static void extend_track(picture *view, const snapshot_entity *known, const snapshot_change *change) {
    track *samples = &view->figures.items[known->handle].samples;
    uint64_t shown = view->shown / TICK_FRACTIONS;
    track_sample last = samples->items[samples->count - 1];
    if (change->held_until_tick > last.tick && change->held_until_tick < known->tick) {
        last.tick = change->held_until_tick;
        track_add(samples, &last, shown);
    }
    track_add(samples, &(track_sample){known->tick, known->state, last.teleports + change->teleported},
              shown);
}

static void blend_from(far_client *client, const snapshot_entity *known, const drawn_pose *before) {
    picture *view = &client->session->view;
    figure *drawn = &view->figures.items[known->handle];
    drawn_pose after = pose_on_track(client, known, known->tick);
    drawn->offset = position_offset(&after.state.position, &before->state.position);
    drawn->twist = quat_normalize(quat_mul(before->state.rotation, quat_inverse(after.state.rotation)));
    drawn->blend_ns = view->frame_ns;
    drawn->is_blending =
        after.teleports == before->teleports && vec3_length(drawn->offset) <= BLEND_MAX_METRES;
}

void picture_note_state(far_client *client, const snapshot_entity *known, const snapshot_change *change) {
    if (client->draws_nothing) {
        return;
    }
    picture *view = &client->session->view;
    while (view->figures.count <= known->handle) {
        ARRAY_PUSH(view->figures, (figure){0});
    }
    figure *drawn = &view->figures.items[known->handle];
    if (!change) {
        drawn->samples.count = 0;
        drawn->is_blending = false;
        track_add(&drawn->samples, &(track_sample){known->tick, known->state}, 0);
        return;
    }
    // Usually the news is of a moment that has not been drawn yet, and changes nothing on the screen.
    if (shown_tick(view) <= (double)change->held_until_tick && client->view_settings.carry_metres == 0) {
        extend_track(view, known, change);
        return;
    }
    drawn_pose before = blended_pose(client, known, change->held_until_tick);
    extend_track(view, known, change);
    if (before.source == FAR_POSE_CARRIED || shown_tick(view) > (double)change->held_until_tick) {
        blend_from(client, known, &before);
    }
}
