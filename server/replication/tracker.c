// Samples tracked entities from the world.
#include "server/replication/tracker.h"

#include "common/base/ensure.h"

#include <xxhash.h>

enum {
    // An awake body counts as at rest once it has not moved at all for this long.
    STILL_ROUNDS = 30,
    FALL_ROUNDS = 12,
    RECORDS_AT_ONCE = 256,
};

// Smaller shapes are bounded by their outer sphere, which saves looking at their rotation.
#define ROUND_BOUNDS_METRES 2.0f
// A velocity that strays from free flight by less than this in a round is steady.
#define STEADY_METRES_PER_SECOND 1e-4f
// Slower bodies gain too little from a fine velocity to pay for the change of mode.
#define COASTING_METRES_PER_SECOND 0.004f

void tracker_init(entity_tracker *tracker, const world *sim, const replication_settings *settings,
                  uint32_t phases) {
    const world_settings *physics = world_get_settings(sim);
    *tracker =
        (entity_tracker){.sim = sim,
                         .settings = settings,
                         .parameters = {settings->position_bits, settings->rotation_bits, physics->tick_rate},
                         .phases = phases,
                         .wide = chunk_grid_create()};
    history_init(&tracker->history, phases);
    FOR_AXES (axis) {
        tracker->parameters.gravity[axis] = quantise_gravity(vec3_axis(physics->gravity, axis));
    }
}

void tracker_free(entity_tracker *tracker) {
    history_free(&tracker->history);
    ARRAY_FREE(tracker->entities);
    ARRAY_FREE(tracker->free_records[0]);
    ARRAY_FREE(tracker->free_records[1]);
    ARRAY_FREE(tracker->movers);
    ARRAY_FREE(tracker->record_of_slot);
    ARRAY_FREE(tracker->kinds);
    chunk_grid_destroy(tracker->wide);
}

void tracker_begin_round(entity_tracker *tracker) {
    motion_history *history = &tracker->history;
    history_begin_round(history, ++tracker->round, world_tick(tracker->sim));
    float seconds =
        (float)(history->now->tick - history->before->tick) / (float)tracker->parameters.tick_rate;
    tracker->fall = vec3_scale(world_get_settings(tracker->sim)->gravity, seconds);
}

static kind_rule rule_of_kind(entity_tracker *tracker, uint16_t kind) {
    while (tracker->kinds.count <= kind) {
        const char *name = world_kind_name(tracker->sim, (uint16_t)tracker->kinds.count);
        kind_rule rule = {.priority = 1};
        for (uint32_t i = 0; i < tracker->settings->kind_count; i++) {
            const kind_replication *listed = &tracker->settings->kinds[i];
            if (strcmp(listed->kind, name) == 0) {
                rule = (kind_rule){listed->priority, -float_floor(-listed->range / FAR_CHUNK_METRES)};
            }
        }
        ARRAY_PUSH(tracker->kinds, rule);
    }
    return tracker->kinds.items[kind];
}

// The margin keeps rounding from taking a narrow entity's bounds past the next chunk.
static bool is_wide(kind_rule rule, float outer_radius) {
    return rule.range_chunks > 0 || outer_radius > FAR_CHUNK_METRES - 1;
}

bool tracker_would_be_wide(entity_tracker *tracker, const entity_status *status) {
    const body_def *body = world_entity_body(tracker->sim, status->id);
    return is_wide(rule_of_kind(tracker, status->kind), shape_outer_radius(&body->form));
}

void tracker_define(const entity_tracker *tracker, const tracked_entity *entity, introduction *intro) {
    introduction_define(intro, world_kind_name(tracker->sim, entity->kind),
                        world_entity_body(tracker->sim, entity->id));
}

// True when the kind or the body is new.
static bool read_definition(entity_tracker *tracker, tracked_entity *entity, const entity_status *status) {
    introduction intro;
    entity->kind = status->kind;
    tracker_define(tracker, entity, &intro);
    uint64_t hash = XXH3_64bits(intro.def, intro.def_bytes) | 1; // never the 0 of a new record
    if (hash == entity->def_hash) {
        return false;
    }
    const body_def *body = world_entity_body(tracker->sim, entity->id);
    kind_rule rule = rule_of_kind(tracker, status->kind);
    entity->def_hash = hash;
    entity->fixed = body->motion == MOTION_STATIC;
    entity->outer_radius = shape_outer_radius(&body->form);
    entity->priority = rule.priority;
    entity->place.range_chunks = rule.range_chunks;
    entity->place.wide = is_wide(rule, entity->outer_radius);
    return true;
}

// True when the bounds or the chunk differ.
static bool measure_footprint(const entity_tracker *tracker, tracked_entity *entity) {
    float reach[3] = {entity->outer_radius, entity->outer_radius, entity->outer_radius};
    if (entity->outer_radius > ROUND_BOUNDS_METRES) {
        basis axes = basis_of(entity->state.rotation);
        far_vec3 half = shape_reach(&world_entity_body(tracker->sim, entity->id)->form, &axes);
        FOR_AXES (axis) {
            reach[axis] = vec3_axis(half, axis);
        }
    }
    const far_position *at = &entity->state.position;
    footprint *place = &entity->place;
    int64_t differs = 0;
    FOR_AXES (axis) {
        int64_t min = at->chunk[axis] + float_floor((at->local[axis] - reach[axis]) / FAR_CHUNK_METRES);
        int64_t max = at->chunk[axis] + float_floor((at->local[axis] + reach[axis]) / FAR_CHUNK_METRES);
        differs |= (min ^ place->bounds.min.along[axis]) | (max ^ place->bounds.max.along[axis]) |
                   (at->chunk[axis] ^ place->chunk.along[axis]);
        place->bounds.min.along[axis] = min;
        place->bounds.max.along[axis] = max;
        place->chunk.along[axis] = at->chunk[axis];
    }
    return differs != 0;
}

static void file_as_wide(entity_tracker *tracker, uint32_t record, bool was_wide) {
    const tracked_entity *entity = &tracker->entities.items[record];
    if (was_wide) {
        chunk_grid_remove(tracker->wide, record);
    }
    if (entity->place.wide) {
        chunk_grid_insert(tracker->wide, record, 0, entity->place.chunk);
        int64_t reach = entity->place.range_chunks + float_floor(entity->outer_radius / FAR_CHUNK_METRES) + 2;
        tracker->wide_reach_chunks = reach > tracker->wide_reach_chunks ? reach : tracker->wide_reach_chunks;
    }
}

static void set_awake(entity_tracker *tracker, uint32_t record, bool awake) {
    tracked_entity *entity = &tracker->entities.items[record];
    if (awake && entity->mover_index == NOT_TRACKED) {
        entity->mover_index = (uint32_t)tracker->movers.count;
        ARRAY_PUSH(tracker->movers, (tracked_mover){entity->slot, record});
    } else if (!awake && entity->mover_index != NOT_TRACKED) {
        tracked_mover last = tracker->movers.items[--tracker->movers.count];
        tracker->movers.items[entity->mover_index] = last;
        tracker->entities.items[last.record].mover_index = entity->mover_index;
        entity->mover_index = NOT_TRACKED;
    }
}

static bool shorter_than(far_vec3 v, float length) {
    return vec3_dot(v, v) < length * length;
}

// A short hop in a pile is not worth two changes of mode, so a fall must last before it counts. A body
// with no history, being new or just woken, gets the benefit of the doubt.
static flight_mode judge_flight(const entity_tracker *tracker, tracked_entity *entity, far_vec3 velocity,
                                bool has_history) {
    flight_mode steady =
        shorter_than(velocity, COASTING_METRES_PER_SECOND) ? FLIGHT_JOSTLED : FLIGHT_COASTING;
    if (!has_history) {
        entity->rounds_to_fall = 0;
        return steady;
    }
    far_vec3 gained = vec3_sub(velocity, entity->state.velocity);
    bool unchanged = shorter_than(gained, STEADY_METRES_PER_SECOND);
    if (unchanged && tracker->history.now->tick == tracker->history.before->tick) {
        return (flight_mode)entity->flight;
    }
    if (unchanged || !shorter_than(vec3_sub(gained, tracker->fall), STEADY_METRES_PER_SECOND)) {
        entity->rounds_to_fall = FALL_ROUNDS;
        return unchanged ? steady : FLIGHT_JOSTLED;
    }
    if (entity->rounds_to_fall > 0) {
        entity->rounds_to_fall--;
    }
    return entity->rounds_to_fall ? FLIGHT_JOSTLED : FLIGHT_FALLING;
}

static bool same_pose(const body_state *a, const body_state *b) {
    const float left[] = {a->position.local[0], a->position.local[1], a->position.local[2], a->rotation.x,
                          a->rotation.y,        a->rotation.z,        a->rotation.w};
    const float right[] = {b->position.local[0], b->position.local[1], b->position.local[2], b->rotation.x,
                           b->rotation.y,        b->rotation.z,        b->rotation.w};
    for (size_t i = 0; i < COUNT_OF(left); i++) {
        if (float_bits(left[i]) != float_bits(right[i])) {
            return false;
        }
    }
    return chunk_equal(chunk_of_position(&a->position), chunk_of_position(&b->position));
}

static uint8_t rounds_since(const entity_tracker *tracker, uint64_t round) {
    return tracker->round - round < UINT8_MAX ? (uint8_t)(tracker->round - round) : UINT8_MAX;
}

// To the bit. The floats lie side by side.
static bool same_but_for_position(const body_state *a, const body_state *b) {
    const size_t first = offsetof(body_state, rotation);
    const size_t end = offsetof(body_state, angular_velocity) + sizeof a->angular_velocity;
    return memcmp((const char *)a + first, (const char *)b + first, end - first) == 0;
}

static void sample_motion(entity_tracker *tracker, tracked_entity *entity, const body_state *state) {
    motion_history *history = &tracker->history;
    bool was_moving = entity->track != NO_TRACK;
    entity->flight = (uint8_t)judge_flight(tracker, entity, state->velocity, was_moving);
    if (!was_moving) {
        entity->track = history_take_track(history);
        entity->changed_round = entity->continuous_round = tracker->round;
    }
    framed_motion *now = &history->now->tracks.items[entity->track];
    const quantised_motion *before = was_moving ? &history->before->tracks.items[entity->track].motion : NULL;
    bool changed;
    if (before && before->flight == entity->flight && stance_equal(&before->stance, &entity->stance) &&
        same_but_for_position(state, &entity->state)) {
        now->motion = *before;
        changed = quantise_position(&tracker->parameters, &state->position, &now->motion);
    } else {
        quantise_motion(&tracker->parameters, state, (flight_mode)entity->flight, &now->motion);
        now->motion.stance = entity->stance;
        changed = !before || !quantised_motion_equal(&now->motion, before);
    }
    entity->changed_round = changed ? tracker->round : entity->changed_round;
    now->round = (uint32_t)tracker->round;
    now->unchanged_rounds = rounds_since(tracker, entity->changed_round);
    now->unbroken_rounds = rounds_since(tracker, entity->continuous_round);
}

static void come_to_rest(entity_tracker *tracker, tracked_entity *entity) {
    if (entity->track != NO_TRACK) {
        history_release_track(&tracker->history, entity->track);
        entity->track = NO_TRACK;
        entity->changed_round = tracker->round;
    }
}

static void sample_stance(const entity_tracker *tracker, tracked_entity *entity) {
    const mover_def *def = world_entity_mover(tracker->sim, entity->id);
    entity_stance stance =
        def ? stance_of(def, world_entity_mover_state(tracker->sim, entity->id)) : (entity_stance){0};
    entity->is_mover = def != NULL;
    if (!stance_equal(&stance, &entity->stance)) {
        entity->stance = stance;
        entity->changed_round = tracker->round;
    }
}

// False only when its footprint is sure to be the same, which spares most movers a look at it.
static bool may_have_shifted(tracked_entity *entity, const far_position *at) {
    unsigned overhangs = 0;
    int64_t crossed = 0;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        overhangs = overhangs << 2 | (unsigned)(at->local[axis] - entity->outer_radius < 0) << 1 |
                    (at->local[axis] + entity->outer_radius >= FAR_CHUNK_METRES);
        crossed |= at->chunk[axis] ^ entity->state.position.chunk[axis];
    }
    bool differs = crossed || overhangs != entity->overhangs;
    entity->overhangs = (uint8_t)overhangs;
    return differs || entity->outer_radius > ROUND_BOUNDS_METRES;
}

// `remeasure` is for one whose footprint may differ although it has not moved.
static inline void sample_state(entity_tracker *tracker, uint32_t record, const body_state *state, bool awake,
                                bool remeasure, entity_news *news) {
    tracked_entity *entity = &tracker->entities.items[record];
    bool was_at_rest = entity->track == NO_TRACK;
    bool halted = !awake || (vec3_is_zero(state->velocity) && vec3_is_zero(state->angular_velocity));
    bool still = halted && same_pose(state, &entity->state);
    if (!awake) {
        entity->still_rounds = STILL_ROUNDS; // so that it stays at rest if it wakes without moving
    } else if (!still) {
        entity->still_rounds = 0;
    } else if (entity->still_rounds < STILL_ROUNDS) {
        entity->still_rounds++;
    }
    if (entity->still_rounds < STILL_ROUNDS) {
        sample_motion(tracker, entity, state);
    } else {
        come_to_rest(tracker, entity);
        entity->changed_round = still ? entity->changed_round : tracker->round;
    }
    news->stirred = was_at_rest && entity->changed_round == tracker->round;
    news->shifted = false;
    remeasure |= may_have_shifted(entity, &state->position);
    entity->state = *state;
    entity->sampled_round = (uint16_t)tracker->round;
    if (remeasure) {
        news->before = entity->place;
        news->shifted = measure_footprint(tracker, entity);
    }
}

void tracker_sample(entity_tracker *tracker, uint32_t record, const entity_status *status,
                    entity_news *news) {
    tracked_entity *entity = &tracker->entities.items[record];
    footprint before = entity->place;
    bool redefined = read_definition(tracker, entity, status);
    bool awake = !status->asleep && !entity->fixed;
    set_awake(tracker, record, awake);
    if (redefined || status->teleports != entity->teleports) {
        entity->changed_round = entity->continuous_round = tracker->round;
    }
    entity->defined_round = redefined ? tracker->round : entity->defined_round;
    entity->teleports = status->teleports;
    sample_stance(tracker, entity);
    sample_state(tracker, record, &status->state, awake, true, news);
    news->before = before;
    news->shifted |= redefined;
    if (news->shifted) {
        file_as_wide(tracker, record, before.wide);
    }
}

void tracker_sample_awake(entity_tracker *tracker, uint32_t record, const body_state *state,
                          entity_news *news) {
    tracked_entity *entity = &tracker->entities.items[record];
    if (entity->is_mover) {
        sample_stance(tracker, entity);
    }
    sample_state(tracker, record, state, true, false, news);
    if (news->shifted) {
        file_as_wide(tracker, record, news->before.wide);
    }
}

static uint32_t take_record(entity_tracker *tracker, bool awake) {
    u32_array *unused = &tracker->free_records[awake];
    if (!unused->count) {
        size_t first = tracker->entities.count;
        ARRAY_RESIZE(tracker->entities, first + RECORDS_AT_ONCE);
        for (size_t record = first + RECORDS_AT_ONCE; record-- > first;) {
            tracker->entities.items[record].id = 0;
            ARRAY_PUSH(*unused, (uint32_t)record);
        }
    }
    return unused->items[--unused->count];
}

uint32_t tracker_add(entity_tracker *tracker, const entity_status *status) {
    bool awake = !status->asleep && world_entity_body(tracker->sim, status->id)->motion != MOTION_STATIC;
    uint32_t record = take_record(tracker, awake);
    uint32_t slot = world_entity_slot(tracker->sim, status->id);
    while (tracker->record_of_slot.count <= slot) {
        ARRAY_PUSH(tracker->record_of_slot, NOT_TRACKED);
    }
    tracker->record_of_slot.items[slot] = record;
    tracker->entities.items[record] =
        (tracked_entity){.id = status->id, .slot = slot, .mover_index = NOT_TRACKED, .born_awake = awake};
    entity_news news;
    tracker_sample(tracker, record, status, &news);
    return record;
}

void tracker_remove(entity_tracker *tracker, uint32_t record) {
    tracked_entity *entity = &tracker->entities.items[record];
    ENSURE(entity->watchers == 0);
    set_awake(tracker, record, false);
    come_to_rest(tracker, entity);
    if (entity->place.wide) {
        chunk_grid_remove(tracker->wide, record);
    }
    tracker->record_of_slot.items[entity->slot] = NOT_TRACKED;
    entity->id = 0;
    ARRAY_PUSH(tracker->free_records[entity->born_awake], record);
}

float tracked_distance(const tracked_entity *entity, const far_position *viewer) {
    // Capped, so that the square of any distance in the world stays finite.
    far_vec3 apart =
        vec3_min(vec3_abs(position_offset(viewer, &entity->state.position)), vec3(1e6f, 1e6f, 1e6f));
    return float_max(vec3_length(apart) - entity->outer_radius, 0);
}
