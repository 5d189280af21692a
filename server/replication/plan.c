// Finds what a client lacks and, when not all of it fits, what has waited longest for its distance.
#include "server/replication/plan.h"

#include "common/base/prefetch.h"
#include "server/replication/deltas.h"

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
    FETCH_AHEAD = 4,
    // Estimates: what they miss is carried over in the budget.
    SCATTERED_HEAD_BITS = 8,
    INTRODUCTION_BITS = 28,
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
    ARRAY_FREE(plan->undecided);
    ARRAY_FREE(plan->receipts.held);
    ARRAY_FREE(plan->close);
}

static bool sent_within(const entity_tracker *tracker, const view_entry *entry, uint32_t snapshots) {
    return entry->ever_sent && (uint16_t)(tracker->round - entry->sent_round) < snapshots * tracker->phases;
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

// False when no client has needed this delta yet.
static bool take_shared_delta(snapshot_plan *plan, const motion_history *history, planned_record *record) {
    const delta_table *table = &history->deltas[record->age];
    uint64_t head = atomic_load_explicit(&table->heads[record->track], memory_order_acquire);
    record->bits = record->cost_bits = (uint16_t)low_bits(head, SHARED_LENGTH_BITS);
    record->code = head >> SHARED_LENGTH_BITS;
    if (record->bits > BITS_AT_ONCE) {
        bit_writer writer = begin_code(plan);
        store_word(writer.data, record->code);
        store_word(writer.data + BITS_AT_ONCE / 8,
                   atomic_load_explicit(&table->tails[record->track], memory_order_relaxed));
        writer.count = record->bits;
        end_code(plan, &writer, record);
    }
    return head != 0;
}

static bool enter_again_if_redefined(const entity_tracker *tracker, client_view *view, uint16_t handle) {
    view_entry *entry = &view->entries.items[handle];
    if (entry->phase_round >= tracker->entities.items[entry->record].defined_round) {
        return false;
    }
    view_single_out(view, handle);
    entry->phase = ENTRY_ENTERING;
    entry->phase_round = tracker->round;
    return true;
}

// RECORD_END when there is nothing to say.
static entity_record_type record_needed(snapshot_plan *plan, const entity_tracker *tracker, client_view *view,
                                        planned_record *record) {
    view_entry *entry = &view->entries.items[record->handle];
    *record = (planned_record){.handle = record->handle};
    if (!entry_in_view(entry)) {
        return entry->phase == ENTRY_LEAVING ? RECORD_LEFT : RECORD_DESTROYED;
    }
    if (entry->phase == ENTRY_ENTERING || enter_again_if_redefined(tracker, view, record->handle)) {
        return RECORD_ENTER;
    }
    const tracked_entity *entity = &tracker->entities.items[entry->record];
    uint64_t acknowledged_round =
        view_is_current(view, record->handle) ? view->current_round : entry->acknowledged_round;
    uint64_t rounds = tracker->round - acknowledged_round;
    bool has_baseline = entity->track != NO_TRACK && acknowledged_round >= entity->continuous_round &&
                        rounds <= (uint64_t)BASELINE_AGE_MAX * tracker->phases;
    if (acknowledged_round >= entity->changed_round) {
        if (entity->track == NO_TRACK) {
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
    record->track = entity->track;
    record->age = (uint8_t)((uint32_t)rounds / tracker->phases);
    if (!take_shared_delta(plan, &tracker->history, record)) {
        prefetch(&baseline_frame_of(tracker, record->age)->tracks.items[record->track]);
        prefetch(&tracker->history.now->tracks.items[record->track]);
    }
    return RECORD_DELTA;
}

// Gives each active entry a record. Those that another client has not already settled are left undecided.
static void list_active(snapshot_plan *plan, const entity_tracker *tracker, const client_view *view) {
    ARRAY_RESERVE(plan->records, view->entries.count);
    ARRAY_RESERVE(plan->undecided, view->entries.count);
    uint64_t age = (tracker->round - view->current_round) / tracker->phases;
    bool has_current = age >= 1 && age <= BASELINE_AGE_MAX;
    const atomic_uint_least64_t *heads = has_current ? tracker->history.deltas[age].heads : NULL;
    const uint32_t *tracks = view->tracks.items;
    planned_record *records = plan->records.items;
    uint32_t *undecided = plan->undecided.items;
    uint32_t count = 0;
    size_t undecided_count = 0;
    for (size_t block = 0; block < view->current.count; block++) {
        if (view->current.items[block]) {
            touch_bytes(&tracks[block * 64], 64 * sizeof *tracks);
        }
    }
    for (size_t block = 0; block < view->active.count; block++) {
        uint64_t current = has_current ? view->current.items[block] : 0;
        for (uint64_t bits = view->active.items[block]; bits; bits &= bits - 1, count++) {
            size_t handle = block * 64 + (size_t)__builtin_ctzll(bits);
            undecided[undecided_count] = count;
            if (!(current & bits & -bits)) {
                records[count] = (planned_record){.handle = (uint16_t)handle};
                undecided_count++;
                continue;
            }
            uint64_t head = atomic_load_explicit(&heads[tracks[handle]], memory_order_relaxed);
            uint16_t length = (uint16_t)low_bits(head, SHARED_LENGTH_BITS);
            records[count] = (planned_record){head >> SHARED_LENGTH_BITS,
                                              tracks[handle],
                                              (uint16_t)handle,
                                              length,
                                              length,
                                              RECORD_DELTA,
                                              (uint8_t)age,
                                              .routine = true};
            undecided_count += length - 1u >= BITS_AT_ONCE;
        }
    }
    plan->records.count = count;
    plan->undecided.count = undecided_count;
}

static void fetch_undecided(const snapshot_plan *plan, const entity_tracker *tracker,
                            const client_view *view) {
    const motion_frame *base = history_frame(&tracker->history, view->current_round);
    for (size_t i = 0; i < plan->undecided.count; i++) {
        touch(&view->entries.items[plan->records.items[plan->undecided.items[i]].handle].phase);
    }
    for (size_t i = 0; i < plan->undecided.count; i++) {
        const planned_record *record = &plan->records.items[plan->undecided.items[i]];
        const view_entry *entry = &view->entries.items[record->handle];
        if (record->routine && !record->bits && record->track < base->tracks.count) {
            touch(&tracker->history.now->tracks.items[record->track]);
            touch(&base->tracks.items[record->track]);
        } else if (!record->routine && entry_in_view(entry)) {
            touch(&tracker->entities.items[entry->record].track);
        }
    }
}

// In passes, so that the cache misses of each overlap. Returns how many are entering.
static size_t list_records(snapshot_plan *plan, const entity_tracker *tracker, client_view *view) {
    list_active(plan, tracker, view);
    fetch_undecided(plan, tracker, view);
    planned_record *records = plan->records.items;
    size_t needed = plan->records.count;
    size_t entering = 0;
    for (size_t i = 0; i < plan->undecided.count; i++) {
        size_t index = plan->undecided.items[i];
        planned_record *record = &records[index];
        if (record->routine && (record->bits ? take_shared_delta(plan, &tracker->history, record)
                                             : delta_is_news(tracker, record->track, record->age))) {
            continue;
        }
        entity_record_type type = record_needed(plan, tracker, view, record);
        record->type = (uint8_t)type;
        entering += type == RECORD_ENTER;
        needed = type == RECORD_END && index < needed ? index : needed;
    }
    for (size_t i = needed; i < plan->records.count; i++) {
        records[needed] = records[i];
        needed += records[i].type != RECORD_END;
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

static bool code_delta(snapshot_plan *plan, const entity_tracker *tracker, planned_record *record) {
    bit_writer writer = begin_code(plan);
    if (!delta_code(tracker, record->track, record->age, &writer)) {
        return false;
    }
    end_code(plan, &writer, record);
    return true;
}

static void code_state(snapshot_plan *plan, const entity_tracker *tracker, replication_client *client,
                       planned_record *record) {
    (void)enter_again_if_redefined(tracker, &client->view, record->handle);
    const tracked_entity *entity =
        &tracker->entities.items[client->view.entries.items[record->handle].record];
    bool at_rest = entity->track == NO_TRACK;
    record->track = entity->track;
    record->routine = false;
    bit_writer writer = begin_code(plan);
    put_state_head(&writer, entity->teleports, at_rest);
    if (at_rest) {
        put_exact_pose(&writer, client->centre, &entity->state);
        put_stance_if(&writer, entity->stance.form != STANCE_NONE, &entity->stance);
    } else {
        put_whole_motion(&writer, &tracker->parameters, client->centre,
                         chunk_of_position(&entity->state.position),
                         &tracker->history.now->tracks.items[record->track].motion);
    }
    end_code(plan, &writer, record);
    if (record->type == RECORD_ENTER) {
        bool first_use;
        record->def_index =
            (uint8_t)view_choose_def_index(&client->view, entity->def_hash, tracker->round, &first_use);
        record->cost_bits += INTRODUCTION_BITS;
        if (first_use &&
            (record->def_index == DEF_TABLE_SIZE || !client->view.defs[record->def_index].acknowledged)) {
            introduction intro;
            tracker_define(tracker, entity, &intro);
            record->cost_bits += (uint16_t)(intro.def_bytes * 8);
        }
    }
}

static inline size_t code_record(snapshot_plan *plan, const entity_tracker *tracker,
                                 replication_client *client, planned_record *record) {
    if (record->cost_bits) {
        return record->cost_bits;
    }
    if (record->type == RECORD_DELTA && !code_delta(plan, tracker, record)) {
        record->type = RECORD_STATE;
    }
    if (record->type == RECORD_STATE || record->type == RECORD_ENTER) {
        code_state(plan, tracker, client, record);
    }
    return record->cost_bits;
}

// Starts fetching what a whole state is coded from.
static inline void fetch_for(const entity_tracker *tracker, const client_view *view,
                             const planned_record *record) {
    if (record->type == RECORD_ENTER || record->type == RECORD_STATE) {
        prefetch_bytes(&tracker->entities.items[view->entries.items[record->handle].record],
                       sizeof(tracked_entity));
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
            prefetch_bytes(&tracker->entities.items[view->entries.items[handles[i + FETCH_AHEAD]].record],
                           sizeof(tracked_entity));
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
    const tracked_entity *entity = &tracker->entities.items[entry->record];
    float weight = client->view.nearness.items[record->handle];
    if (!entry->ever_sent) {
        return weight * NEWS_WEIGHT;
    }
    if ((uint16_t)(tracker->round - entry->sent_round) <= tracker->round - entity->changed_round) {
        return weight * REPEAT_WEIGHT;
    }
    return record->type == RECORD_STATE && entity->track == NO_TRACK ? weight * NEWS_WEIGHT : weight;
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
        plan->records.items[i].routine = false;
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
