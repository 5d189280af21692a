// Finds the entities nearest a point, a slice at a time, and then copies them all from one tick.
#include "server/admin/view_frame.h"

#include "server/trace/playback.h"

#include <inttypes.h>
#include <stdlib.h>

static void free_frame(void *state) {
    view_frame *frame = state;
    void *blocks[] = {frame->candidates.items, frame->bodies.items, frame->wheels.items, frame->kinds.items};
    memory_free_all(blocks, COUNT_OF(blocks));
}

const route_state view_state = {sizeof(view_frame), free_frame};

bool parse_view(admin_call *call, failure *why) {
    view_frame *frame = call->state;
    uint64_t limit = VIEW_DEFAULT_ENTITIES;
    double radius = VIEW_DEFAULT_RADIUS_METRES;
    frame->has_near = call_query(call, "near") != NULL;
    frame->follows = call_query(call, "follow") != NULL;
    if (frame->has_near && frame->follows) {
        return refuse(why, FAILURE_INVALID, "follow", "give near or follow, not both");
    }
    if (!call_read_near(call, &frame->centre, why) ||
        !call_read_count(call, "follow", 0, UINT64_MAX, &frame->followed, why) ||
        !call_read_radius(call, VIEW_RADIUS_MAX_METRES, &radius, why) ||
        !call_read_count(call, "limit", 1, VIEW_MAX_ENTITIES, &limit, why)) {
        return false;
    }
    frame->limit = (size_t)limit;
    frame->radius = (float)radius;
    frame->ceiling.key = UINT64_MAX;
    return true;
}

static bool find_centre(view_frame *frame, const world *sim, failure *why) {
    entity_status status;
    if (frame->follows) {
        if (!world_entity_status(sim, frame->followed, &status)) {
            return refuse(why, FAILURE_NOT_FOUND, "follow", "there is no entity %" PRIu64, frame->followed);
        }
        frame->centre = status.state.position;
    } else if (!frame->has_near) {
        frame->centre = position_of_metres(world_get_settings(sim)->origin);
    }
    return true;
}

// To the sphere around it, so that a floor is in view wherever its own centre lies.
static float distance_to(const view_frame *frame, const far_position *at, const shape *form) {
    return float_max(vec3_length(position_offset(&frame->centre, at)) - shape_outer_radius(form), 0);
}

static int compare_candidates(const void *first, const void *second) {
    const keyed_value *a = first;
    const keyed_value *b = second;
    return a->key != b->key ? compare_u64(&a->key, &b->key) : compare_u64(&a->value, &b->value);
}

static void keep_nearest(view_frame *frame, size_t room) {
    if (frame->candidates.count > room) {
        qsort(frame->candidates.items, frame->candidates.count, sizeof(keyed_value), compare_candidates);
        frame->ceiling = frame->candidates.items[room];
        frame->candidates.count = room;
        frame->more = true;
    }
}

static void consider(view_frame *frame, const world *sim, uint32_t slot) {
    far_id id = world_entity_in_slot(sim, slot);
    entity_status status;
    if (id == frame->followed || !world_entity_status(sim, id, &status)) {
        return;
    }
    float distance = distance_to(frame, &status.state.position, &world_entity_body(sim, id)->form);
    uint32_t bits = 0;
    memcpy(&bits, &distance, sizeof bits);
    const keyed_value candidate = {bits, id};
    if (distance <= frame->radius && compare_candidates(&candidate, &frame->ceiling) < 0) {
        ARRAY_PUSH(frame->candidates, candidate);
    }
}

static void scan_slice(view_frame *frame, const world *sim) {
    size_t slots = world_slot_limit(sim);
    for (size_t end = frame->scanned + SCAN_SLICE; frame->scanned < end && frame->scanned < slots;
         frame->scanned++) {
        consider(frame, sim, (uint32_t)frame->scanned);
    }
    size_t room = frame->limit - frame->follows;
    frame->scanned_all = frame->scanned >= slots;
    if (frame->scanned_all || frame->candidates.count > 2 * room) {
        keep_nearest(frame, room);
    }
}

static void copy_wheels(view_frame *frame, view_body *body, const vehicle_def *def,
                        const vehicle_state *state) {
    wheel_def wheels[VEHICLE_WHEELS_MAX];
    body->first_wheel = (uint32_t)frame->wheels.count;
    body->wheel_count = (uint8_t)vehicle_wheels(def, &body->form, wheels);
    for (size_t i = 0; i < body->wheel_count; i++) {
        const wheel_state *now = &state->wheels[i];
        ARRAY_PUSH(frame->wheels,
                   (view_wheel){vec3_sub(wheels[i].position, vec3(0, now->suspension_length, 0)),
                                wheels[i].radius, now->steering, now->rotation, now->contact});
    }
}

static void copy_body(view_frame *frame, const world *sim, far_id id) {
    entity_status status;
    if (!world_entity_status(sim, id, &status)) {
        return;
    }
    const body_def *def = world_entity_body(sim, id);
    const mover_def *mover = world_entity_mover(sim, id);
    bool is_vehicle = mover && mover->type == MOVER_VEHICLE;
    view_body body = {id,
                      status.state.position,
                      status.state.rotation,
                      def->form,
                      id == frame->followed ? -1 : distance_to(frame, &status.state.position, &def->form),
                      status.kind,
                      (uint8_t)(status.asleep * VIEW_ASLEEP | (def->motion == MOTION_STATIC) * VIEW_STATIC |
                                (def->motion == MOTION_KINEMATIC) * VIEW_KINEMATIC |
                                def->sensor * VIEW_SENSOR | def->character * VIEW_CHARACTER |
                                is_vehicle * VIEW_VEHICLE)};
    if (body.distance > frame->radius) {
        return;
    }
    if (is_vehicle) {
        copy_wheels(frame, &body, &mover->vehicle, &world_entity_mover_state(sim, id)->vehicle);
    }
    ARRAY_PUSH(frame->bodies, body);
}

// Ticks may have run since a candidate was found, so each is measured again.
static void copy_frame(admin_call *call, view_frame *frame, const world *sim) {
    frame->tick = world_tick(sim);
    frame->hash = world_hash(sim);
    frame->edits = terrain_edits_digest(world_terrain(sim));
    frame->paused = call->playback ? playback_is_paused(call->playback) : host_is_paused(call->server);
    take_kinds(&frame->kinds, sim);
    ARRAY_RESERVE(frame->bodies, frame->candidates.count + 1);
    copy_body(frame, sim, frame->followed);
    for (size_t i = 0; i < frame->candidates.count; i++) {
        copy_body(frame, sim, frame->candidates.items[i].value);
    }
}

bool take_view(admin_call *call, world *sim, failure *why) {
    view_frame *frame = call->state;
    if (!find_centre(frame, sim, why)) {
        return false;
    }
    call->has_work = !frame->scanned_all;
    if (frame->scanned_all) {
        copy_frame(call, frame, sim);
    } else {
        scan_slice(frame, sim);
    }
    return true;
}
