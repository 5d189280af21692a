// Keeps each mover's settings, state and input, steps them all, and saves them.
#include "common/base/ensure.h"
#include "common/base/prefetch.h"
#include "common/base/random.h"
#include "server/sim/save/section.h"
#include "server/sim/world_state.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    MOVER_GRAIN = 64,
    STEERING_MAX_BYTES = 64
};

struct mover_record {
    uint64_t def_digest, digest;
    uint32_t slot;
    bool has_input;       // a session's, on this tick
    bool quiet;           // a character whose last tick changed nothing, with nothing awake near it
    bool touches_changed; // on this tick, and not yet reported
    player_input input;
    mover_plan plan;
    saved_mover kept;
    touch_list new_touches; // while `touches_changed`
    vehicle_layout layout;  // zero unless it is a vehicle
};

static mover_record *record_of(const world *sim, far_id id) {
    uint32_t slot = store_find(scene_bodies(sim->physics), id);
    return slot < sim->movers.by_slot.count ? sim->movers.by_slot.items[slot] : NULL;
}

static void write_running_state(byte_writer *writer, const saved_mover *mover) {
    write_mover_state(writer, &mover->def, &mover->state);
    write_varint(writer, mover->steering.ticks);
    if (mover->steering.ticks) {
        write_input(writer, &mover->steering.input, NULL);
    }
}

// A plain body that nothing steers counts for nothing, since it may or may not have a record.
static uint64_t digest_of(const mover_record *record) {
    if (record->kept.def.type == MOVER_NONE && record->kept.steering.ticks == 0) {
        return 0;
    }
    uint8_t bytes[MOVER_STATE_MAX_BYTES + STEERING_MAX_BYTES];
    byte_writer writer = writer_over(bytes, sizeof bytes);
    write_running_state(&writer, &record->kept);
    uint64_t digest = mix_in(record->def_digest, XXH3_64bits(bytes, writer.size));
    for (uint32_t i = 0; i < record->kept.touching.count; i++) {
        digest = mix_in(digest, record->kept.touching.ids[i]);
    }
    return digest;
}

static void note_change(mover_table *table, mover_record *record) {
    table->digest -= record->digest;
    record->digest = digest_of(record);
    table->digest += record->digest;
    record->quiet = false;
}

static void set_def(mover_record *record, const mover_def *def) {
    uint8_t bytes[MOVER_DEF_MAX_BYTES];
    byte_writer writer = writer_over(bytes, sizeof bytes);
    write_mover_def(&writer, def);
    record->kept.def = *def;
    record->def_digest = mix_in(XXH3_64bits(bytes, writer.size), record->kept.id);
}

// The entity must exist.
static mover_record *find_or_add(world *sim, far_id id) {
    mover_table *table = &sim->movers;
    uint32_t slot = store_find(scene_bodies(sim->physics), id);
    ENSURE(slot != 0);
    while (table->by_slot.count <= slot) {
        ARRAY_PUSH(table->by_slot, NULL);
    }
    mover_record *record = table->by_slot.items[slot];
    if (!record) {
        record = table->by_slot.items[slot] = memory_zeroed(1, sizeof *record);
        record->slot = slot;
        record->kept.id = id;
        set_def(record, &(mover_def){0});
        table->stale = true;
    }
    return record;
}

static void drop(mover_table *table, mover_record *record) {
    table->digest -= record->digest;
    table->by_slot.items[record->slot] = NULL;
    table->stale = true;
    memory_free(record);
}

// In order of id.
static void list_movers(const world *sim, u32_array *slots) {
    slots->count = 0;
    for (uint32_t slot = 0; slot < sim->movers.by_slot.count; slot++) {
        if (sim->movers.by_slot.items[slot]) {
            ARRAY_PUSH(*slots, slot);
        }
    }
    keyed_array scratch = {0};
    (void)store_sort_by_id(scene_bodies(sim->physics), slots->items, slots->count, &scratch);
    ARRAY_FREE(scratch);
}

static void end_touches(world *sim, mover_record *record) {
    report_touches(record->kept.id, &record->kept.touching, &(touch_list){0}, &sim->events);
}

void movers_define(world *sim, far_id id, const entity_def *def, uint32_t parts) {
    sim->movers.bodies_edited = true;
    if (def->mover.type == MOVER_NONE && !record_of(sim, id)) {
        return;
    }
    mover_record *record = find_or_add(sim, id);
    mover_state *state = &record->kept.state;
    if (def->mover.type != record->kept.def.type) {
        *state = mover_state_start(&def->mover, &def->state);
        end_touches(sim, record);
    }
    if (def->mover.type == MOVER_CHARACTER && (parts & CHANGE_POSITION)) {
        state->character = (character_state){state->character.velocity, state->character.carried};
    }
    if (parts & CHANGE_VELOCITY) {
        mover_take_velocity(&def->mover, state, def->state.velocity);
    }
    if (!def->mover.custom) {
        memset(state->custom, 0, sizeof state->custom);
    }
    set_def(record, &def->mover);
    record->layout = def->mover.type == MOVER_VEHICLE
                         ? vehicle_layout_of(&def->mover.vehicle, &def->body.form)
                         : (vehicle_layout){0};
    scene_set_reach(sim->physics, record->slot, record->layout.reach_metres);
    note_change(&sim->movers, record);
}

void movers_remove(world *sim, far_id id) {
    mover_record *record = record_of(sim, id);
    sim->movers.bodies_edited = true;
    if (record) {
        end_touches(sim, record);
        drop(&sim->movers, record);
    }
}

bool movers_push_character(world *sim, far_id id, far_vec3 impulse) {
    mover_record *record = record_of(sim, id);
    if (!record || record->kept.def.type != MOVER_CHARACTER) {
        return false;
    }
    const character_state *state = &record->kept.state.character;
    far_vec3 gain = vec3_limit(vec3_scale(vec3_limit(impulse, 1e12f), 1 / record->kept.def.character.mass),
                               BODY_MAX_SPEED);
    far_vec3 velocity = vec3_add(vec3_add(state->velocity, state->carried), vec3_add(state->knocked, gain));
    mover_take_velocity(&record->kept.def, &record->kept.state, velocity);
    scene_set_velocity(sim->physics, record->slot, velocity, vec3(0, 0, 0));
    note_change(&sim->movers, record);
    return true;
}

bool movers_restore_touches(world *sim, far_id id, const touched_ids *touching) {
    mover_record *record = record_of(sim, id);
    if (!record || record->kept.def.type != MOVER_CHARACTER || record->kept.touching.count) {
        return false;
    }
    record->kept.touching = *touching;
    note_change(&sim->movers, record);
    return true;
}

bool entity_steer(world *sim, far_id id, const entity_steering *steering) {
    if (!entity_exists(sim, id)) {
        return false;
    }
    mover_record *record = find_or_add(sim, id);
    record->kept.steering = *steering;
    // The step hashes it again anyway, but the commands may be applied with no step.
    note_change(&sim->movers, record);
    return true;
}

void entity_give_input(world *sim, far_id id, const player_input *input) {
    if (entity_exists(sim, id)) {
        mover_record *record = find_or_add(sim, id);
        record->input = *input;
        record->has_input = true;
    }
}

void movers_set_hook(world *sim, const mover_hook *hook) {
    sim->movers.hook = hook ? *hook : (mover_hook){0};
}

void movers_set_memory(world *sim, far_id id, const uint8_t memory[MOVER_CUSTOM_BYTES]) {
    mover_record *record = record_of(sim, id);
    if (record && record->kept.def.custom) {
        memcpy(record->kept.state.custom, memory, MOVER_CUSTOM_BYTES);
        note_change(&sim->movers, record);
    }
}

const mover_def *world_entity_mover(const world *sim, far_id id) {
    const mover_record *record = record_of(sim, id);
    return record && record->kept.def.type != MOVER_NONE ? &record->kept.def : NULL;
}

const mover_state *world_entity_mover_state(const world *sim, far_id id) {
    const mover_record *record = record_of(sim, id);
    return record && record->kept.def.type != MOVER_NONE ? &record->kept.state : NULL;
}

void world_prefetch_mover(const world *sim, far_id id) {
    const mover_record *record = record_of(sim, id);
    if (record) {
        prefetch(&record->kept.def);
        prefetch(&record->kept.state);
    }
}

static bool can_skip(const world *sim, const mover_call *call, const mover_record *record) {
    if (call->input || call->def->custom) {
        return false;
    }
    return call->def->type == MOVER_CHARACTER
               ? record->quiet && !sim->movers.bodies_edited &&
                     !character_may_be_disturbed(sim->physics, call->worker, call->slot,
                                                 &call->def->character)
               : call->def->type == MOVER_NONE || !store_is_awake(scene_bodies(sim->physics), call->slot);
}

static bool stands_idle(const world *sim, const mover_call *call, const mover_record *record) {
    if (record->plan.type != PLAN_CHARACTER || call->input || record->plan.character.push_count ||
        !vec3_is_zero(record->plan.character.move.velocity)) {
        return false;
    }
    const body_def *floor = world_entity_body(sim, record->kept.state.character.ground);
    return (!floor || floor->motion == MOTION_STATIC) &&
           !character_may_be_disturbed(sim->physics, call->worker, call->slot, &call->def->character);
}

static void plan_queued(const world *sim, uint32_t worker, vehicle_queue *queue) {
    vehicle_plan_ticks(sim->physics, worker, queue->calls, queue->count);
    while (queue->count) {
        mover_record *record = sim->movers.by_slot.items[queue->calls[--queue->count].slot];
        record->digest = digest_of(record);
    }
}

static void plan_task(void *context, size_t begin, size_t end, uint32_t worker) {
    const world *sim = context;
    vehicle_queue queue;
    queue.count = 0;
    touch_list touches;
    for (size_t i = begin; i < end; i++) {
        if (i % SCENE_WARM_BATCH == 0) {
            scene_warm_around(sim->physics, &sim->movers.order.items[i], end - i);
        }
        if (i + 1 < end) {
            const mover_record *next = sim->movers.by_slot.items[sim->movers.order.items[i + 1]];
            prefetch(next);
            prefetch(&next->plan);
            // It is likely to be of the type that this one is.
            if (sim->movers.by_slot.items[sim->movers.order.items[i]]->kept.def.type == MOVER_VEHICLE) {
                prefetch_bytes(&next->kept, sizeof next->kept);
                prefetch_bytes(&next->layout, sizeof next->layout);
            } else {
                prefetch_bytes(&next->kept, offsetof(saved_mover, def.character) + sizeof(character_def));
                prefetch_bytes(&next->kept.state, sizeof(character_state));
            }
        }
        uint32_t slot = sim->movers.order.items[i];
        mover_record *record = sim->movers.by_slot.items[slot];
        entity_steering *steering = &record->kept.steering;
        const player_input *held = steering->ticks ? &steering->input : NULL;
        const mover_call call = {
            sim->physics,    worker, slot,    &record->kept.def, record->has_input ? &record->input : held,
            &record->layout, &queue, &touches};
        record->plan.type = PLAN_NOTHING;
        if (!can_skip(sim, &call, record)) {
            list_touches(&record->kept.touching, &touches);
            mover_plan_tick(&call, &sim->movers.hook, &record->kept.state, &record->plan);
            if (touches_differ(&record->kept.touching, &touches)) {
                record->touches_changed = true;
                record->new_touches = touches;
            }
            steering->ticks -= steering->ticks > 0;
            if (record->plan.type != PLAN_VEHICLE) {
                uint64_t before = record->digest;
                record->digest = digest_of(record);
                record->quiet = record->digest == before && stands_idle(sim, &call, record);
            } else if (queue.count == VEHICLE_BATCH) {
                plan_queued(sim, worker, &queue);
            }
        }
    }
    plan_queued(sim, worker, &queue);
}

void movers_step(world *sim) {
    mover_table *table = &sim->movers;
    if (table->stale) {
        list_movers(sim, &table->order);
        table->stale = false;
    }
    table->bodies_edited |= table->terrain_digest != terrain_edits_digest(sim->ground);
    table->terrain_digest = terrain_edits_digest(sim->ground);
    workers_run(sim->options.pool, table->order.count, MOVER_GRAIN, plan_task, sim);
    table->bodies_edited = false;
    table->digest = 0;
    for (size_t i = 0; i < table->order.count; i++) {
        mover_record *record = table->by_slot.items[table->order.items[i]];
        mover_apply(sim->physics, table->order.items[i], &record->plan);
        table->digest += record->digest;
        if (record->touches_changed) {
            record->touches_changed = false;
            report_touches(record->kept.id, &record->kept.touching, &record->new_touches,
                           &table->touch_events);
            note_change(table, record);
        }
        if (record->plan.type == PLAN_CHARACTER && record->plan.character.hardest.body) {
            report_blow(record->kept.id, &record->plan.character.hardest, &table->touch_events);
        }
        record->has_input = false;
    }
}

void movers_take_loads(world *sim) {
    size_t count = 0;
    const measured_load *loads = scene_measured_loads(sim->physics, &count);
    for (size_t i = 0; i < count; i++) {
        mover_record *record = sim->movers.by_slot.items[loads[i].slot];
        vehicle_take_load(&record->kept.state.vehicle, &loads[i]);
        note_change(&sim->movers, record);
    }
}

void movers_report(world *sim, size_t first_event) {
    if (sim->movers.touch_events.count) {
        merge_touch_events(&sim->events, first_event, &sim->movers.touch_events, &sim->movers.touch_order);
    }
}

// ---- The section of what movers remember, and of steering. Their settings are saved with their entities
// ----

static bool is_worth_saving(const mover_record *record) {
    return record->kept.def.type != MOVER_NONE || record->kept.steering.ticks;
}

static void capture_movers(void *copy, const world *sim) {
    saved_mover_array *saved = copy;
    const mover_table *table = &sim->movers;
    u32_array fresh = {0};
    if (table->stale) {
        list_movers(sim, &fresh);
    }
    const u32_array *order = table->stale ? &fresh : &table->order;
    saved->count = 0;
    for (size_t i = 0; i < order->count; i++) {
        if (is_worth_saving(table->by_slot.items[order->items[i]])) {
            ARRAY_PUSH(*saved, table->by_slot.items[order->items[i]]->kept);
        }
    }
    ARRAY_FREE(fresh);
}

mover_def saved_mover_def(const saved_mover_array *saved, far_id id) {
    const saved_mover *found =
        saved->count ? bsearch(&id, saved->items, saved->count, sizeof *saved->items, compare_u64) : NULL;
    return found ? found->def : mover_def_default(MOVER_NONE);
}

static uint64_t digest_movers(const world *sim) {
    return sim->movers.digest;
}

static void write_movers(void *copy, section_writer *out) {
    const saved_mover_array *movers = copy;
    for (size_t i = 0; i < movers->count; i++) {
        section_place(out, captured_slab_of(out, movers->items[i].id), movers->items[i].id, i);
    }
    size_t index = 0;
    for (byte_writer *bytes; (bytes = section_next_placed(out, &index));) {
        write_varint(bytes, movers->items[index].id);
        write_running_state(bytes, &movers->items[index]);
    }
}

static bool read_mover(world_restore *restore, byte_reader *reader) {
    world *sim = restore->sim;
    far_id id = read_varint(reader);
    if (!entity_exists(sim, id)) {
        return false;
    }
    mover_record *record = find_or_add(sim, id);
    record->kept.state = read_mover_state(reader, &record->kept.def);
    record->kept.steering.ticks = (uint32_t)read_varint_up_to(reader, STEER_MAX_TICKS);
    if (record->kept.steering.ticks) {
        record->kept.steering.input = read_input(reader, NULL);
    }
    note_change(&sim->movers, record);
    return true;
}

// A save makes no difference between its zeros.
static void visit_character(far_id id, const character_state *state, const touched_ids *touching,
                            hidden_walk *walk) {
    const far_vec3 zero = {0};
    hidden_begin(walk, id, "character");
    hidden_vec3(walk, "own_velocity", vec3_add(state->velocity, zero));
    hidden_vec3(walk, "carried_velocity", vec3_add(state->carried, zero));
    hidden_vec3(walk, "ground_normal", vec3_add(state->ground_normal, zero));
    hidden_float(walk, "ground_depth", state->ground_depth + 0.0f);
    hidden_vec3(walk, "knocked_velocity", vec3_add(state->knocked, zero));
    if (state->anchored) {
        hidden_vec3(walk, "anchor", vec3_add(state->anchor, zero));
    }
    for (uint32_t i = 0; i < touching->count; i++) {
        hidden_begin(walk, id, "character.touches[%u]", (unsigned)i);
        hidden_number(walk, "other", touching->ids[i]);
    }
}

static void visit_vehicle(far_id id, const vehicle_state *state, hidden_walk *walk) {
    hidden_begin(walk, id, "vehicle");
    hidden_float(walk, "steering", state->steering);
    hidden_number(walk, "held", state->held);
    hidden_number(walk, "parked", state->parked);
    if (vehicle_is_loaded(state)) {
        hidden_vec3(walk, "load", state->load.linear);
        hidden_vec3(walk, "angular_load", state->load.angular);
        hidden_float(walk, "burden", state->burden);
    }
    if (state->anchored) {
        hidden_begin(walk, id, "vehicle.anchor");
        hidden_pose(walk, &state->anchor, state->anchor_rotation);
    }
}

static void visit_steering(far_id id, const entity_steering *steering, hidden_walk *walk) {
    const player_input *input = &steering->input;
    hidden_begin(walk, id, "steer");
    hidden_number(walk, "ticks", steering->ticks);
    hidden_float(walk, "right", input->right);
    hidden_float(walk, "forward", input->forward);
    hidden_float(walk, "pitch", input->pitch);
    hidden_number(walk, "yaw", input->yaw);
    hidden_number(walk, "buttons", input->buttons);
    hidden_number(walk, "view_lag", input->view_lag);
    hidden_put(walk, "game", HIDDEN_BYTES, input->game_size, input->game);
}

static void visit_movers(const world *sim, hidden_walk *walk) {
    saved_mover_array movers = {0};
    capture_movers(&movers, sim);
    for (size_t i = 0; i < movers.count; i++) {
        const saved_mover *mover = &movers.items[i];
        if (mover->steering.ticks) {
            visit_steering(mover->id, &mover->steering, walk);
        }
        if (mover->def.type == MOVER_CHARACTER) {
            visit_character(mover->id, &mover->state.character, &mover->touching, walk);
        } else if (mover->def.type == MOVER_VEHICLE) {
            visit_vehicle(mover->id, &mover->state.vehicle, walk);
        }
        if (mover->def.custom) {
            hidden_begin(walk, mover->id, "custom_step");
            hidden_put(walk, "state", HIDDEN_BYTES, MOVER_CUSTOM_BYTES, mover->state.custom);
        }
    }
    ARRAY_FREE(movers);
}

static void destroy_movers(world *sim) {
    mover_table *table = &sim->movers;
    for (size_t slot = 0; slot < table->by_slot.count; slot++) {
        memory_free(table->by_slot.items[slot]);
    }
    ARRAY_FREE(table->by_slot);
    ARRAY_FREE(table->order);
    ARRAY_FREE(table->touch_events);
    ARRAY_FREE(table->touch_order);
}

const state_section movers_section = {
    .tag = "MOVE",
    .holds = "movers",
    .digest = digest_movers,
    .sum = SUM_OF_BODIES,
    .copy_bytes = sizeof(saved_mover_array),
    .capture = capture_movers,
    .write = write_movers,
    .free_copy = free_array_copy,
    .read_item = read_mover,
    .visit = visit_movers,
    .destroy = destroy_movers,
};
