// Finds what a client lacks and, when not all of it fits, what has waited longest for its distance.
#include "server/replication/plan.h"

#include "common/base/prefetch.h"

enum {
    // An awake entity that does not change is confirmed now and then, so that it keeps a baseline.
    REFRESH_AFTER_SNAPSHOTS = BASELINE_AGE_MAX / 2,
    REFRESH_EVERY_SNAPSHOTS = 4,
    // When this many enter at once, as on joining, they are repeated only this often: at every turn they
    // would cost a round trip's worth of copies.
    FLOOD_ENTRIES = 128,
    FLOOD_REPEAT_SNAPSHOTS = 4,
    // Measuring a distance takes a trip to memory, and a rough one ranks as well.
    MEASURE_EVERY_SNAPSHOTS = 8,
    FETCH_AHEAD = 8,
    // Estimates: what they miss is carried over in the budget.
    SCATTERED_HEAD_BITS = 8,
    INTRODUCTION_BITS = 28,
    // A shared code is its baseline's age, its length, and its bits.
    SHARED_AGE_BITS = 5,
    SHARED_LENGTH_BITS = 6,
    SHARED_CODE_BITS = 64 - SHARED_AGE_BITS - SHARED_LENGTH_BITS,
};

// An entity this far away gains priority half as fast as one at the viewer.
#define HALF_PRIORITY_METRES 8.0f
// For entering, leaving and coming to rest, which a client cannot guess, the first time that they are sent.
#define NEWS_WEIGHT 4.0f
// For what is already on its way, and is repeated only in case it is lost.
#define REPEAT_WEIGHT 0.25f
#define AVATAR_WEIGHT 1e6f

void plan_free(snapshot_plan *plan) {
    ARRAY_FREE(plan->records);
    ARRAY_FREE(plan->long_codes);
    ARRAY_FREE(plan->ranking);
    ARRAY_FREE(plan->sorting);
    ARRAY_FREE(plan->sent);
    ARRAY_FREE(plan->close);
}

static bool sent_within(const entity_tracker *tracker, const view_entry *entry, uint32_t snapshots) {
    return entry->ever_sent && (uint16_t)(tracker->round - entry->sent_round) < snapshots * tracker->phases;
}

// Clients with alike round trips need the same delta, so the first to code it leaves it for the rest.
// Two threads may both code it; they then store the same word.
static bool take_shared_code(tracked_summary *summary, planned_record *record) {
    uint64_t word = atomic_load_explicit(&summary->codes[record->age % SHARED_CODES], memory_order_relaxed);
    if (low_bits(word, SHARED_AGE_BITS) != record->age) {
        return false;
    }
    record->bits = record->cost_bits = (uint16_t)low_bits(word >> SHARED_AGE_BITS, SHARED_LENGTH_BITS);
    record->code = word >> (SHARED_AGE_BITS + SHARED_LENGTH_BITS);
    return true;
}

static bool enter_again_if_redefined(const entity_tracker *tracker, view_entry *entry) {
    if (entry->phase_round >= tracker->summaries.items[entry->record].defined_round) {
        return false;
    }
    entry->phase = ENTRY_ENTERING;
    entry->phase_round = tracker->round;
    return true;
}

// RECORD_END when there is nothing to say.
static record_type record_needed(const entity_tracker *tracker, client_view *view, planned_record *record) {
    view_entry *entry = &view->entries.items[record->handle];
    if (!entry_in_view(entry)) {
        return entry->phase == ENTRY_LEAVING ? RECORD_LEFT : RECORD_DESTROYED;
    }
    tracked_summary *summary = &tracker->summaries.items[entry->record];
    if (entry->phase == ENTRY_ENTERING || enter_again_if_redefined(tracker, entry)) {
        return RECORD_ENTER;
    }
    record->frame_index = summary->frame_index;
    uint64_t rounds = tracker->round - entry->acknowledged_round;
    bool has_baseline = !summary->at_rest && entry->acknowledged_round >= summary->continuous_round &&
                        rounds <= (uint64_t)BASELINE_AGE_MAX * tracker->phases;
    if (entry->acknowledged_round >= summary->changed_round) {
        if (summary->at_rest) {
            view_deactivate(view, record->handle);
        }
        if (!has_baseline || rounds < (uint64_t)REFRESH_AFTER_SNAPSHOTS * tracker->phases ||
            sent_within(tracker, entry, REFRESH_EVERY_SNAPSHOTS)) {
            return RECORD_END;
        }
    }
    if (!has_baseline) {
        return RECORD_STATE;
    }
    record->age = (uint8_t)((uint32_t)rounds / tracker->phases);
    if (!take_shared_code(summary, record)) {
        const quantised_motion *base =
            &tracker_frame(tracker, entry->acknowledged_round)->motions.items[entry->baseline_index];
        prefetch(base->position);
        prefetch(&base->flight);
        prefetch(&tracker->frame->motions.items[record->frame_index]);
    }
    return RECORD_DELTA;
}

// In passes, so that the cache misses of each overlap. Returns how many are entering.
static size_t list_records(snapshot_plan *plan, const entity_tracker *tracker, client_view *view) {
    ARRAY_RESERVE(plan->records, view->entries.count);
    planned_record *records = plan->records.items;
    size_t count = 0;
    for (size_t word = 0; word < view->active.count; word++) {
        for (uint64_t bits = view->active.items[word]; bits; bits &= bits - 1) {
            size_t handle = word * 64 + (size_t)__builtin_ctzll(bits);
            prefetch(&view->entries.items[handle].record);
            records[count++] = (planned_record){.handle = (uint16_t)handle};
        }
    }
    for (size_t i = 0; i < count; i++) {
        const view_entry *entry = &view->entries.items[records[i].handle];
        if (entry->phase == ENTRY_HELD) {
            prefetch(&tracker->summaries.items[entry->record]);
        }
    }
    size_t needed = 0;
    size_t entering = 0;
    for (size_t i = 0; i < count; i++) {
        planned_record *record = &records[needed];
        record->handle = records[i].handle;
        record->type = (uint8_t)record_needed(tracker, view, record);
        needed += record->type != RECORD_END;
        entering += record->type == RECORD_ENTER;
    }
    plan->records.count = needed;
    return entering;
}

// Returns how many it took out of the plan.
static size_t hold_back_repeats(snapshot_plan *plan, const entity_tracker *tracker, const client_view *view) {
    size_t due = plan->records.count;
    plan->records.count = 0;
    for (size_t i = 0; i < due; i++) {
        const view_entry *entry = &view->entries.items[plan->records.items[i].handle];
        if (entry->phase != ENTRY_ENTERING || !sent_within(tracker, entry, FLOOD_REPEAT_SNAPSHOTS)) {
            plan->records.items[plan->records.count++] = plan->records.items[i];
        }
    }
    return due - plan->records.count;
}

static bit_writer begin_code(snapshot_plan *plan) {
    ARRAY_RESERVE(plan->long_codes, plan->long_codes.count + STATE_CODE_BYTES_MAX + BITS_SLACK_BYTES);
    return (bit_writer){.data = plan->long_codes.items + plan->long_codes.count};
}

static void end_code(snapshot_plan *plan, const bit_writer *writer, planned_record *record) {
    record->bits = record->cost_bits = (uint16_t)writer->count;
    if (writer->count <= BITS_AT_ONCE) {
        record->code = low_bits(load_word(writer->data), record->bits);
    } else {
        record->code = plan->long_codes.count;
        plan->long_codes.count += (writer->count + 7) / 8;
    }
}

static bool code_delta(snapshot_plan *plan, const entity_tracker *tracker, const view_entry *entry,
                       planned_record *record) {
    const motion_frame *base = tracker_frame(tracker, entry->acknowledged_round);
    uint64_t ticks = tracker->frame->tick - base->tick;
    bit_writer writer = begin_code(plan);
    if (ticks > PREDICTION_TICKS_MAX ||
        !put_motion_delta(&writer, &tracker->parameters, &base->motions.items[entry->baseline_index],
                          (uint32_t)ticks, &tracker->frame->motions.items[record->frame_index])) {
        return false;
    }
    end_code(plan, &writer, record);
    if (record->bits <= SHARED_CODE_BITS) {
        uint64_t word = (record->code << SHARED_LENGTH_BITS | record->bits) << SHARED_AGE_BITS | record->age;
        atomic_store_explicit(&tracker->summaries.items[entry->record].codes[record->age % SHARED_CODES],
                              word, memory_order_relaxed);
    }
    return true;
}

static void code_state(snapshot_plan *plan, const entity_tracker *tracker, replication_client *client,
                       view_entry *entry, planned_record *record) {
    (void)enter_again_if_redefined(tracker, entry);
    record->frame_index = tracker->summaries.items[entry->record].frame_index;
    const tracked_entity *entity = &tracker->entities.items[entry->record];
    bool at_rest = tracker->summaries.items[entry->record].at_rest;
    bit_writer writer = begin_code(plan);
    put_state_head(&writer, entity->teleports, at_rest);
    if (at_rest) {
        put_exact_pose(&writer, client->centre, &entity->state);
        put_stance_if(&writer, entity->stance.form != STANCE_NONE, &entity->stance);
    } else {
        put_whole_motion(&writer, &tracker->parameters, client->centre, entity->state.position.chunk,
                         &tracker->frame->motions.items[record->frame_index]);
    }
    end_code(plan, &writer, record);
    if (record->type == RECORD_ENTER) {
        bool first_use;
        record->def_slot =
            (uint8_t)view_choose_def_slot(&client->view, entity->def_hash, tracker->round, &first_use);
        record->cost_bits += INTRODUCTION_BITS;
        if (first_use &&
            (record->def_slot == DEF_SLOTS || !client->view.defs[record->def_slot].acknowledged)) {
            introduction intro;
            tracker_define(tracker, entity, &intro);
            record->cost_bits += (uint16_t)(intro.def_bytes * 8);
        }
    }
}

static inline size_t code_record(snapshot_plan *plan, const entity_tracker *tracker,
                                 replication_client *client, planned_record *record) {
    view_entry *entry = &client->view.entries.items[record->handle];
    if (record->cost_bits) {
        return record->cost_bits;
    }
    if (record->type == RECORD_DELTA && !code_delta(plan, tracker, entry, record)) {
        record->type = RECORD_STATE;
    }
    if (record->type == RECORD_STATE || record->type == RECORD_ENTER) {
        code_state(plan, tracker, client, entry, record);
    }
    return record->cost_bits;
}

// Starts fetching what a whole state is coded from.
static inline void fetch_for(const entity_tracker *tracker, const client_view *view,
                             const planned_record *record) {
    if (record->type == RECORD_ENTER || record->type == RECORD_STATE) {
        tracker_prefetch(tracker, view->entries.items[record->handle].record);
    }
}

static bool all_fit(snapshot_plan *plan, const entity_tracker *tracker, replication_client *client,
                    size_t budget_bits) {
    size_t bits = 0;
    uint32_t next_handle = 0;
    for (size_t i = 0; i < plan->records.count && bits <= budget_bits; i++) {
        planned_record *record = &plan->records.items[i];
        if (i + FETCH_AHEAD < plan->records.count) {
            fetch_for(tracker, &client->view, record + FETCH_AHEAD);
        }
        bits += code_record(plan, tracker, client, record);
        bits += record->handle == next_handle && record->type == RECORD_DELTA ? 1 : SCATTERED_HEAD_BITS;
        next_handle = record->handle + 1u;
    }
    return bits <= budget_bits;
}

static void measure_nearness(snapshot_plan *plan, const entity_tracker *tracker, replication_client *client) {
    client_view *view = &client->view;
    uint32_t *handles = plan->sorting.items;
    size_t count = 0;
    for (size_t i = 0; i < plan->records.count; i++) {
        uint32_t handle = plan->records.items[i].handle;
        bool is_due = !client->stats.waiting || view->nearness.items[handle] == 0 ||
                      (handle + client->stats.snapshots) % MEASURE_EVERY_SNAPSHOTS == 0;
        if (is_due && entry_in_view(&view->entries.items[handle])) {
            handles[count++] = handle;
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (i + FETCH_AHEAD < count) {
            prefetch(&tracker->entities.items[view->entries.items[handles[i + FETCH_AHEAD]].record].id);
            prefetch(&tracker->entities.items[view->entries.items[handles[i + FETCH_AHEAD]].record]
                          .state.rotation);
        }
        const tracked_entity *entity = &tracker->entities.items[view->entries.items[handles[i]].record];
        view->nearness.items[handles[i]] =
            entity->priority / (1 + tracked_distance(entity, &client->eye) / HALF_PRIORITY_METRES);
    }
}

static float weight_of(const entity_tracker *tracker, const replication_client *client,
                       const view_entry *entry, const planned_record *record) {
    if (!entry_in_view(entry)) {
        return NEWS_WEIGHT;
    }
    if (entry->id == client->avatar) {
        return AVATAR_WEIGHT;
    }
    const tracked_summary *summary = &tracker->summaries.items[entry->record];
    float weight = client->view.nearness.items[record->handle];
    if (!entry->ever_sent) {
        return weight * NEWS_WEIGHT;
    }
    if ((uint16_t)(tracker->round - entry->sent_round) <= tracker->round - summary->changed_round) {
        return weight * REPEAT_WEIGHT;
    }
    return record->type == RECORD_STATE && summary->at_rest ? weight * NEWS_WEIGHT : weight;
}

// One pass of a radix sort, by the byte at `shift`.
static void sort_by_byte(const uint32_t *from, uint32_t *to, size_t count, unsigned shift) {
    uint32_t starts[257] = {0};
    for (size_t i = 0; i < count; i++) {
        starts[(from[i] >> shift & 0xff) + 1]++;
    }
    for (size_t byte = 1; byte < 256; byte++) {
        starts[byte] += starts[byte - 1];
    }
    for (size_t i = 0; i < count; i++) {
        to[starts[from[i] >> shift & 0xff]++] = from[i];
    }
}

// Each item of the ranking has a record's index in its low half, under the top of its priority's bits.
static void rank_records(snapshot_plan *plan, const entity_tracker *tracker, replication_client *client) {
    size_t count = plan->records.count;
    ARRAY_RESIZE(plan->ranking, count);
    ARRAY_RESIZE(plan->sorting, count);
    measure_nearness(plan, tracker, client);
    for (size_t i = 0; i < count; i++) {
        view_entry *entry = &client->view.entries.items[plan->records.items[i].handle];
        entry->priority += weight_of(tracker, client, entry, &plan->records.items[i]);
        plan->ranking.items[i] = (~float_bits(entry->priority) << 1 & 0xffff0000) | (uint32_t)i;
    }
    sort_by_byte(plan->ranking.items, plan->sorting.items, count, 16);
    sort_by_byte(plan->sorting.items, plan->ranking.items, count, 24);
}

size_t plan_snapshot(snapshot_plan *plan, const entity_tracker *tracker, replication_client *client,
                     size_t budget_bits) {
    plan->long_codes.count = 0;
    bool flooded = list_records(plan, tracker, &client->view) >= FLOOD_ENTRIES;
    size_t held_back = flooded ? hold_back_repeats(plan, tracker, &client->view) : 0;
    size_t due = plan->records.count;
    // A client that was short of room last time most likely is again, and coding all would be wasted.
    if (!client->stats.waiting && all_fit(plan, tracker, client, budget_bits)) {
        return held_back;
    }
    rank_records(plan, tracker, client);
    size_t bits = 0;
    for (size_t rank = 0; rank < due; rank++) {
        planned_record *record = &plan->records.items[plan->ranking.items[rank] & 0xffff];
        if (rank + FETCH_AHEAD < due) {
            fetch_for(tracker, &client->view,
                      &plan->records.items[plan->ranking.items[rank + FETCH_AHEAD] & 0xffff]);
        }
        bits += code_record(plan, tracker, client, record);
        // Heads shrink as the chosen records come to lie side by side.
        size_t head_bits = SCATTERED_HEAD_BITS * (rank + 1) - (SCATTERED_HEAD_BITS - 1) * rank * rank / due;
        if (rank > 0 && bits + head_bits > budget_bits) {
            break;
        }
        record->chosen = true;
    }
    plan->records.count = 0;
    for (size_t i = 0; i < due; i++) {
        if (plan->records.items[i].chosen) {
            plan->records.items[plan->records.count++] = plan->records.items[i];
        }
    }
    return held_back + due - plan->records.count;
}
