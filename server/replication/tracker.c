// Samples tracked entities from the world.
#include "server/replication/tracker.h"

#include "common/base/ensure.h"
#include "common/base/prefetch.h"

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
                         .frame = tracker->frames,
                         .wide = chunk_grid_create()};
    FOR_AXES (axis) {
        tracker->parameters.gravity[axis] = quantise_gravity(vec3_axis(physics->gravity, axis));
    }
}

void tracker_free(entity_tracker *tracker) {
    for (size_t i = 0; i < COUNT_OF(tracker->frames); i++) {
        ARRAY_FREE(tracker->frames[i].motions);
    }
    ARRAY_FREE(tracker->summaries);
    ARRAY_FREE(tracker->entities);
    ARRAY_FREE(tracker->free_records[0]);
    ARRAY_FREE(tracker->free_records[1]);
    ARRAY_FREE(tracker->movers);
    ARRAY_FREE(tracker->record_of_slot);
    ARRAY_FREE(tracker->kinds);
    chunk_grid_destroy(tracker->wide);
}

void tracker_begin_round(entity_tracker *tracker) {
    tracker->round++;
    tracker->frame_before = tracker->frame;
    tracker->frame = &tracker->frames[tracker_frame(tracker, tracker->round) - tracker->frames];
    tracker->frame->tick = world_tick(tracker->sim);
    tracker->frame->motions.count = 0;
    float seconds =
        (float)(tracker->frame->tick - tracker->frame_before->tick) / (float)tracker->parameters.tick_rate;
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
    entity->form = body->form;
    entity->fixed = body->motion == MOTION_STATIC;
    entity->outer_radius = shape_outer_radius(&body->form);
    entity->priority = rule.priority;
    entity->place.range_chunks = rule.range_chunks;
    entity->place.wide = is_wide(rule, entity->outer_radius);
    return true;
}

// True when the bounds or the chunk differ.
static bool measure_footprint(tracked_entity *entity) {
    float reach[3] = {entity->outer_radius, entity->outer_radius, entity->outer_radius};
    if (entity->outer_radius > ROUND_BOUNDS_METRES) {
        basis axes = basis_of(entity->state.rotation);
        far_vec3 half = shape_reach(&entity->form, &axes);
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
        differs |= (min ^ place->bounds.min[axis]) | (max ^ place->bounds.max[axis]) |
                   (at->chunk[axis] ^ place->chunk[axis]);
        place->bounds.min[axis] = min;
        place->bounds.max[axis] = max;
        place->chunk[axis] = at->chunk[axis];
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
        ARRAY_PUSH(tracker->movers, (tracked_mover){entity->id, record});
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
    if (unchanged && tracker->frame->tick == tracker->frame_before->tick) {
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
    return memcmp(a->position.chunk, b->position.chunk, sizeof a->position.chunk) == 0;
}

// True when the quantised motion differs from the last round's, or there was none.
static bool sample_motion(entity_tracker *tracker, tracked_entity *entity, tracked_summary *summary,
                          const body_state *state) {
    entity->flight = (uint8_t)judge_flight(tracker, entity, state->velocity, !summary->at_rest);
    quantised_motion *motion = ARRAY_ADD(tracker->frame->motions);
    quantise_motion(&tracker->parameters, state, (flight_mode)entity->flight, motion);
    motion->stance = entity->stance;
    bool changed =
        summary->at_rest ||
        !quantised_motion_equal(motion, &tracker->frame_before->motions.items[summary->frame_index]);
    summary->frame_index = (uint32_t)tracker->frame->motions.count - 1;
    for (int i = 0; i < SHARED_CODES; i++) {
        atomic_store_explicit(&summary->codes[i], 0, memory_order_relaxed);
    }
    return changed;
}

// True when it differs from the last.
static bool sample_stance(const entity_tracker *tracker, tracked_entity *entity, bool redefine) {
    // Asking costs a trip to memory, which plain bodies are spared.
    const mover_def *def = redefine || entity->is_mover ? world_entity_mover(tracker->sim, entity->id) : NULL;
    entity->is_mover = def != NULL;
    entity_stance before = entity->stance;
    entity->stance =
        def ? stance_of(def, world_entity_mover_state(tracker->sim, entity->id)) : (entity_stance){0};
    return !stance_equal(&before, &entity->stance);
}

void tracker_sample(entity_tracker *tracker, uint32_t record, const entity_status *status, bool redefine,
                    entity_news *news) {
    tracked_entity *entity = &tracker->entities.items[record];
    tracked_summary *summary = &tracker->summaries.items[record];
    const body_state *state = &status->state;
    news->before = entity->place;
    bool redefined = redefine && read_definition(tracker, entity, status);
    bool awake = !status->asleep && !entity->fixed;
    set_awake(tracker, record, awake);

    bool jumped = status->teleports != entity->teleports;
    bool halted = !awake || (vec3_is_zero(state->velocity) && vec3_is_zero(state->angular_velocity));
    bool still = halted && same_pose(state, &entity->state);
    if (!awake) {
        entity->still_rounds = STILL_ROUNDS; // so that it stays at rest if it wakes without moving
    } else if (!still) {
        entity->still_rounds = 0;
    } else if (entity->still_rounds < STILL_ROUNDS) {
        entity->still_rounds++;
    }
    bool at_rest = entity->still_rounds == STILL_ROUNDS;
    bool shifted_stance = sample_stance(tracker, entity, redefine);
    bool changed = at_rest ? !still || !summary->at_rest : sample_motion(tracker, entity, summary, state);
    if (changed || shifted_stance || jumped || redefined) {
        summary->changed_round = tracker->round;
    }
    if (jumped || summary->at_rest) {
        summary->continuous_round = tracker->round;
    }
    if (redefined) {
        summary->defined_round = tracker->round;
    }
    news->stirred = summary->at_rest && summary->changed_round == tracker->round;
    summary->at_rest = at_rest;
    entity->state = *state;
    entity->teleports = status->teleports;
    entity->sampled_round = tracker->round;

    news->shifted = measure_footprint(entity) || redefined;
    if (news->shifted) {
        file_as_wide(tracker, record, news->before.wide);
    }
}

void tracker_prefetch(const entity_tracker *tracker, uint32_t record) {
    prefetch_bytes(&tracker->entities.items[record], sizeof(tracked_entity));
    prefetch(&tracker->summaries.items[record]);
}

static uint32_t take_record(entity_tracker *tracker, bool awake) {
    u32_array *unused = &tracker->free_records[awake];
    if (!unused->count) {
        size_t first = tracker->entities.count;
        ARRAY_RESIZE(tracker->entities, first + RECORDS_AT_ONCE);
        ARRAY_RESIZE(tracker->summaries, first + RECORDS_AT_ONCE);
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
    uint32_t slot = entity_slot(status->id);
    while (tracker->record_of_slot.count <= slot) {
        ARRAY_PUSH(tracker->record_of_slot, NOT_TRACKED);
    }
    tracker->record_of_slot.items[slot] = record;
    tracker->entities.items[record] =
        (tracked_entity){.id = status->id, .mover_index = NOT_TRACKED, .born_awake = awake};
    tracker->summaries.items[record] = (tracked_summary){.at_rest = true};
    entity_news news;
    tracker_sample(tracker, record, status, true, &news);
    return record;
}

void tracker_remove(entity_tracker *tracker, uint32_t record) {
    tracked_entity *entity = &tracker->entities.items[record];
    ENSURE(entity->watchers == 0);
    set_awake(tracker, record, false);
    if (entity->place.wide) {
        chunk_grid_remove(tracker->wide, record);
    }
    tracker->record_of_slot.items[entity_slot(entity->id)] = NOT_TRACKED;
    entity->id = 0;
    ARRAY_PUSH(tracker->free_records[entity->born_awake], record);
}

float tracked_distance(const tracked_entity *entity, const far_position *viewer) {
    // Capped, so that the square of any distance in the world stays finite.
    far_vec3 apart =
        vec3_min(vec3_abs(position_offset(viewer, &entity->state.position)), vec3(1e6f, 1e6f, 1e6f));
    return float_max(vec3_length(apart) - entity->outer_radius, 0);
}
