// Resting bodies are exact. Moving ones are carried from their last state to the avatar's tick.
#include "protocol/client/neighbours.h"

#include "common/base/prefetch.h"
#include "common/base/random.h"
#include "common/dynamics/collision_filter.h"
#include "common/dynamics/free_turning.h"

#include <stdlib.h>

#define SPARE_METRES 2.0f
#define SPARE_SPEED 8.0f // m/s that the avatar may gain
#define CARRY_MAX_SECONDS 0.5f
#define FAR_OFF_METRES 1e7f

enum {
    FETCH_AHEAD = 6
};

// To its surface, so that a floor counts however far off its centre is.
static float distance_to(const far_position *from, const shape *form, const body_state *state) {
    far_vec3 offset = vec3_min(position_offset(&state->position, from),
                               vec3(FAR_OFF_METRES, FAR_OFF_METRES, FAR_OFF_METRES));
    offset = vec3_max(offset, vec3(-FAR_OFF_METRES, -FAR_OFF_METRES, -FAR_OFF_METRES));
    far_vec3 local = vec3_abs(quat_rotate(quat_inverse(state->rotation), offset));
    return vec3_length(vec3_max(vec3_sub(local, form->half_extents), vec3(0, 0, 0))) - form->radius;
}

// A rough test on chunks, which is enough for most of a view.
static bool is_surely_beyond(const far_position *from, const snapshot_entity *known, float reach,
                             float seconds) {
    const shape *form = &known->def->body.form;
    far_vec3 sizes = vec3_add(form->half_extents, vec3_scale(vec3_abs(known->state.velocity), seconds));
    const int64_t *chunk = known->state.position.chunk;
    int64_t across = llabs(chunk[0] - from->chunk[0]);
    int64_t along = llabs(chunk[2] - from->chunk[2]);
    float between = (float)((across > along ? across : along) - 1) * FAR_CHUNK_METRES;
    return between > reach + form->radius + sizes.x + sizes.y + sizes.z + 1;
}

static void carry(const body_def *def, body_state *state, float seconds) {
    (void)position_move(&state->position, vec3_scale(state->velocity, seconds));
    turn_freely(def, seconds, state);
}

static nearby_body neighbour_of(const snapshot_entity *known, const avatar_state *point,
                                float behind_seconds) {
    nearby_body body = {known->id, known->def->body, known->state, known->at_rest};
    if (stance_wheel_count(&known->stance)) {
        body.def.gravity_scale = 0; // nothing here runs its suspension
    }
    if (!known->at_rest) {
        carry(&body.def, &body.state, float_clamp(behind_seconds, -CARRY_MAX_SECONDS, CARRY_MAX_SECONDS));
    }
    for (uint32_t i = 0; i < point->platform_count; i++) {
        if (point->platforms[i].id == known->id) {
            body.state = point->platforms[i].state;
            body.at_rest = false;
        }
    }
    return body;
}

static int compare_ids(const void *first, const void *second) {
    return compare_u64(&((const nearby_body *)first)->id, &((const nearby_body *)second)->id);
}

static int compare_distances(const void *first, const void *second) {
    const nearby_body *a = first;
    const nearby_body *b = second;
    return a->distance == b->distance ? compare_ids(a, b) : a->distance < b->distance ? -1 : 1;
}

static void keep_nearest(neighbourhood *near) {
    qsort(near->bodies.items, near->bodies.count, sizeof(nearby_body), compare_distances);
    size_t room[] = {MOVING_NEIGHBOURS_MAX, RESTING_NEIGHBOURS_MAX};
    size_t kept = 0;
    for (size_t i = 0; i < near->bodies.count; i++) {
        const nearby_body *body = &near->bodies.items[i];
        if (room[body->at_rest] > 0) {
            room[body->at_rest]--;
            near->bodies.items[kept++] = *body;
        }
    }
    near->bodies.count = kept;
}

static uint64_t digest_of(const nearby_body *body) {
    uint8_t bytes[AVATAR_STATE_SETTINGS_BYTES_MAX] = {0};
    byte_writer writer = writer_over(bytes, sizeof bytes);
    write_body_def(&writer, &body->def);
    write_body_state(&writer, &body->state);
    uint64_t digest = mix_in(body->id, body->at_rest);
    for (size_t at = 0; at < writer.size; at += sizeof digest) {
        digest = mix_in(digest, load_little_endian(bytes + at, sizeof digest));
    }
    return digest;
}

static float reach_within(const snapshot_own *own, const body_def *avatar, float seconds) {
    return shape_outer_radius(&avatar->form) + SPARE_METRES +
           (vec3_length(own->state.velocity) + SPARE_SPEED) * seconds;
}

bool may_reach_unknown_shape(const snapshot_store *store, const body_def *avatar, float seconds) {
    if (!snapshot_store_progress(store)->has_met_unknown_shape) {
        return false;
    }
    const snapshot_own *own = snapshot_store_own(store);
    const collision_filter solid = solid_filter(avatar);
    float reach = reach_within(own, avatar, seconds);
    for (size_t i = 0; i < snapshot_store_count(store); i++) {
        const snapshot_entity *known = snapshot_store_at(store, i);
        const body_def *body = &known->def->body;
        if (known->def->unknown.shape && filter_admits(&solid, collision_class_of(body)) &&
            distance_to(&own->state.position, &body->form, &known->state) <=
                reach + vec3_length(known->state.velocity) * seconds) {
            return true;
        }
    }
    return false;
}

void neighbourhood_gather(neighbourhood *near, const snapshot_store *store, const body_def *avatar,
                          const avatar_state *point, float tick_seconds, float seconds) {
    const snapshot_own *own = snapshot_store_own(store);
    float reach = reach_within(own, avatar, seconds);
    near->bodies.count = 0;
    for (size_t i = 0, count = snapshot_store_count(store); i < count; i++) {
        if (i + FETCH_AHEAD < count) {
            prefetch_bytes(snapshot_store_at(store, i + FETCH_AHEAD), sizeof(snapshot_entity));
        }
        const snapshot_entity *known = snapshot_store_at(store, i);
        if (known->def->unknown.shape || is_surely_beyond(&own->state.position, known, reach, seconds)) {
            continue;
        }
        float distance = distance_to(&own->state.position, &known->def->body.form, &known->state);
        if (known->id != own->id && distance <= reach + vec3_length(known->state.velocity) * seconds) {
            int64_t behind = (int64_t)(own->tick - snapshot_store_known_tick(store, known));
            ARRAY_PUSH(near->bodies, neighbour_of(known, point, (float)behind * tick_seconds));
            near->bodies.items[near->bodies.count - 1].distance = distance;
        }
    }
    if (near->bodies.count > MOVING_NEIGHBOURS_MAX) {
        keep_nearest(near);
    }
    near->digest = 0;
    for (size_t i = 0; i < near->bodies.count; i++) {
        near->digest += digest_of(&near->bodies.items[i]);
    }
    ARRAY_PUSH(near->bodies, (nearby_body){own->id, *avatar, own->state});
    qsort(near->bodies.items, near->bodies.count, sizeof(nearby_body), compare_ids);
}

// What a sound server sends is left as it is, to the bit.
static body_state within_limits(body_state state) {
    if (!float_within(quat_dot(state.rotation, state.rotation), 0.999f, 1.001f)) {
        state.rotation = quat_normalize(state.rotation);
    }
    return state;
}

uint32_t neighbourhood_fill(const neighbourhood *near, far_id avatar, scene *physics) {
    for (uint32_t slot = 1; slot < scene_bodies(physics)->slots.count; slot++) {
        if (store_has(scene_bodies(physics), slot)) {
            scene_remove(physics, slot);
        }
    }
    scene_settle(physics);
    for (uint32_t slot = 1; slot <= near->bodies.count; slot++) {
        const nearby_body *body = &near->bodies.items[slot - 1];
        body_state state = within_limits(body->state);
        // An unsound server may give two bodies one id.
        if (!store_find(scene_bodies(physics), body->id)) {
            scene_add(physics, slot, body->id, 0, &body->def, &state);
        }
    }
    // Only now, since adding a static body wakes those around it.
    for (uint32_t slot = 1; slot <= near->bodies.count; slot++) {
        if (near->bodies.items[slot - 1].at_rest && store_has(scene_bodies(physics), slot)) {
            (void)scene_restore_sleep(physics, slot, (sleep_state){.island_next = slot});
        }
    }
    return store_find(scene_bodies(physics), avatar);
}
