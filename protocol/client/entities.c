// The entities in view, as the public header presents them.
#include "protocol/client/client_state.h"

_Static_assert((int)FAR_MOTION_STATIC == MOTION_STATIC && (int)FAR_MOTION_KINEMATIC == MOTION_KINEMATIC &&
                   sizeof((far_entity){0}.kind) == SNAPSHOT_KIND_BYTES,
               "the public header repeats these");

static far_entity describe(const snapshot_store *store, const snapshot_entity *known) {
    const body_def *body = &known->def->body;
    const snapshot_own *own = snapshot_store_own(store);
    bool is_exact = own && own->id == known->id && own->tick >= known->tick;
    const body_state *state = is_exact ? &own->state : &known->state;
    const shape_sizes sizes = shape_sizes_of(&body->form);
    far_entity entity = {
        .size = sizeof entity,
        .handle = known->handle,
        .id = known->id,
        .tick = is_exact && !known->at_rest ? own->tick : snapshot_store_known_tick(store, known),
        .position = state->position,
        .at_rest = known->at_rest,
        .rotation = state->rotation,
        .velocity = state->velocity,
        .angular_velocity = state->angular_velocity,
        .motion = (far_motion)body->motion,
        .shape = (far_shape)(known->def->unknown.shape ? known->def->unknown.shape : body->form.type),
        .radius = sizes.radius,
        .half_height = sizes.half_height,
        .half_extents = sizes.half_extents};
    FOR_AXES (axis) {
        entity.slab[axis] = slab_of_chunk(entity.position.chunk[axis]);
        entity.chunk_in_slab[axis] = (uint8_t)(entity.position.chunk[axis] & (FAR_SLAB_CHUNKS - 1));
    }
    memcpy(entity.kind, known->def->kind, sizeof entity.kind);
    return entity;
}

static void report(far_client *client, far_event_type type, const snapshot_entity *known) {
    if (client->config.on_event) {
        ARRAY_PUSH(client->events,
                   (queued_event){.type = type, .entity = describe(client->session->store, known)});
    }
}

// `gone` may be NULL.
static void finish_departure(far_client *client, const departure *gone) {
    if (!gone) {
        return;
    }
    if (client->config.on_event) {
        far_event_type type = gone->destroyed ? FAR_EVENT_ENTITY_DESTROYED : FAR_EVENT_ENTITY_LEFT;
        ARRAY_PUSH(client->events, (queued_event){.type = type, .entity = gone->described});
    }
    departures_remove(&client->session->leaving, gone);
}

static void on_entered(void *context, const snapshot_entity *known) {
    far_client *client = context;
    // No two in view may share an id or a handle.
    finish_departure(client, departure_of_id(&client->session->leaving, known->id));
    finish_departure(client, departure_of_handle(&client->session->leaving, known->handle));
    picture_note_state(client, known, NULL);
    report(client, FAR_EVENT_ENTITY_ENTERED, known);
}

static void on_updated(void *context, const snapshot_entity *known, const snapshot_change *change) {
    far_client *client = context;
    picture_note_state(client, known, change);
    client->totals.entity_updates += change->moved;
}

static void on_left(void *context, const snapshot_entity *known, bool destroyed) {
    far_client *client = context;
    client_session *session = client->session;
    far_pose_source source = picture_pose(client, known).source;
    // What is drawn at the present is past that moment already.
    if (client->draws_nothing || source == FAR_POSE_PREDICTED || source == FAR_POSE_CARRIED) {
        report(client, destroyed ? FAR_EVENT_ENTITY_DESTROYED : FAR_EVENT_ENTITY_LEFT, known);
        return;
    }
    departures_add(&session->leaving,
                   &(departure){.known = *known,
                                .described = describe(session->store, known),
                                .known_tick = snapshot_store_known_tick(session->store, known),
                                .gone_tick = snapshot_store_progress(session->store)->tick,
                                .destroyed = destroyed});
}

snapshot_store *create_entity_store(far_client *client) {
    return snapshot_store_create(&(snapshot_listener){.context = client,
                                                      .entered = on_entered,
                                                      .updated = on_updated,
                                                      .left = on_left,
                                                      .own_updated = predictor_take_avatar});
}

static void report_departures_up_to(far_client *client, uint64_t tick) {
    const departures *leaving = &client->session->leaving;
    for (size_t i = leaving->list.count; i-- > 0;) {
        if (leaving->list.items[i]->gone_tick <= tick) {
            finish_departure(client, leaving->list.items[i]);
        }
    }
}

void report_departures(far_client *client) {
    report_departures_up_to(client, client->session->view.shown / TICK_FRACTIONS);
}

void report_all_entities_left(far_client *client) {
    report_departures_up_to(client, UINT64_MAX);
    for (size_t i = 0; i < far_client_entity_count(client); i++) {
        report(client, FAR_EVENT_ENTITY_LEFT, snapshot_store_at(client->session->store, i));
    }
}

far_id far_client_avatar(const far_client *client) {
    const snapshot_own *own = client->session ? snapshot_store_own(client->session->store) : NULL;
    return own ? own->id : 0;
}

size_t far_client_entity_count(const far_client *client) {
    const client_session *session = client->session;
    return session ? snapshot_store_count(session->store) + session->leaving.list.count : 0;
}

const snapshot_entity *entity_in_view_at(const far_client *client, size_t index) {
    if (index >= far_client_entity_count(client)) {
        return NULL;
    }
    size_t stored = snapshot_store_count(client->session->store);
    return index < stored ? snapshot_store_at(client->session->store, index)
                          : &client->session->leaving.list.items[index - stored]->known;
}

const snapshot_entity *find_entity_in_view(const far_client *client, far_id id) {
    if (!client->session) {
        return NULL;
    }
    const departure *leaving = departure_of_id(&client->session->leaving, id);
    return leaving ? &leaving->known : snapshot_store_find(client->session->store, id);
}

static bool give(const far_client *client, const snapshot_entity *known, far_entity *entity) {
    if (known) {
        const departure *leaving = departure_of_handle(&client->session->leaving, known->handle);
        far_entity whole = leaving ? leaving->described : describe(client->session->store, known);
        return copy_sized(entity, &whole);
    }
    return false;
}

bool far_client_entity_at(const far_client *client, size_t index, far_entity *entity) {
    return give(client, entity_in_view_at(client, index), entity);
}

bool far_client_find_entity(const far_client *client, far_id id, far_entity *entity) {
    return give(client, find_entity_in_view(client, id), entity);
}
