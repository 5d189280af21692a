// A scene's life, and its step.
#include "common/base/ensure.h"
#include "common/dynamics/scene_state.h"
#include "common/math/float_mode.h"

void slot_set_add(slot_set *set, uint32_t slot) {
    if (!slot_set_has(set, slot)) {
        set->flags.items[slot] = true;
        ARRAY_PUSH(set->slots, slot);
    }
}

void slot_set_clear(slot_set *set) {
    while (set->slots.count) {
        set->flags.items[set->slots.items[--set->slots.count]] = false;
    }
}

const char *step_phase_name(step_phase phase) {
    static const char *const names[PHASE_COUNT] = {"commands", "pairs",      "contacts", "solve",
                                                   "move",     "membership", "sleep",    "hash"};
    return names[phase];
}

scene *scene_create(const step_timing *timing, const terrain *ground, const material_table *materials,
                    event_array *events) {
    scene *physics = memory_alloc(sizeof *physics);
    *physics = (scene){.timing = *timing,
                       .ground = ground,
                       .materials = materials,
                       .events = events,
                       .fixed = fixed_pairs_create(),
                       .grid = broad_phase_create()};
    store_init(&physics->bodies, timing);
    ARRAY_PUSH(physics->bounds, (swept_bounds){0});
    ARRAY_PUSH(physics->courses, (body_course){0});
    scene_set_options(physics, &(world_options){0});
    return physics;
}

// Workers are never dropped, since contacts point into their arrays.
void scene_set_options(scene *physics, const world_options *options) {
    physics->options = *options;
    physics->kernels = kernels_choose(options->simd);
    while (physics->workers.count < workers_count(options->pool)) {
        ARRAY_PUSH(physics->workers, (scene_worker){.ground = terrain_view_create(physics->ground)});
    }
    for (size_t i = 0; i < physics->workers.count; i++) {
        terrain_view_set_lanes(physics->workers.items[i].ground, physics->kernels->lanes);
    }
}

void scene_destroy(scene *physics) {
    for (size_t i = 0; i < physics->workers.count; i++) {
        scene_worker *own = &physics->workers.items[i];
        terrain_view_destroy(own->ground);
        void *blocks[] = {own->found.items,     own->pairs.items,      own->sort_spare.items,
                          own->heads.items,     own->data[0].items,    own->data[1].items,
                          own->refits.items,    own->crossings.items,  own->motionless.items,
                          own->near.bits.items, own->near.pages.items, own->lost_boxes.items};
        memory_free_all(blocks, COUNT_OF(blocks));
    }
    for (size_t slot = 0; slot < physics->bodies.slots.count; slot++) {
        memory_free(physics->bodies.slots.items[slot].held);
    }
    for (size_t i = 0; i < physics->spent_holds.count; i++) {
        memory_free(physics->spent_holds.items[i]);
    }
    store_free(&physics->bodies);
    broad_phase_destroy(physics->grid);
    solver_free(&physics->solving);
    fixed_pairs_destroy(physics->fixed);
    carried_free(&physics->carrying);
    void *blocks[] = {physics->contacts.items,
                      physics->bounds.items,
                      physics->courses.items,
                      physics->reaches_metres.items,
                      physics->pairs.items,
                      physics->refitted.flags.items,
                      physics->refitted.slots.items,
                      physics->disturbed.flags.items,
                      physics->disturbed.slots.items,
                      physics->woken_contacts.items,
                      physics->spent_holds.items,

                      physics->workers.items,
                      physics->outputs.items,
                      physics->kept_pairs.items,
                      physics->near_pairs.items,
                      physics->keys.items,
                      physics->sort_spare.items,
                      physics->by_id.items,
                      physics->steered.items,
                      physics->near_slots.items,
                      physics->pair_starts.items,
                      physics->islands.items,
                      physics->wake_queue.items,
                      physics->near_bodies.items,
                      physics->passages.items,
                      physics->in_contact.items,
                      physics->island_flags.items,
                      physics->old_contacts.items,
                      physics->refits.items,
                      physics};
    memory_free_all(blocks, COUNT_OF(blocks));
}

void scene_watch_crossings(scene *physics, crossing_watcher watcher) {
    physics->watcher = watcher;
}

const char *scene_kernel_name(const scene *physics) {
    return physics->kernels->name;
}

const step_timing *scene_timing(const scene *physics) {
    return &physics->timing;
}

const material_table *scene_materials(const scene *physics) {
    return physics->materials;
}

const body_store *scene_bodies(const scene *physics) {
    return &physics->bodies;
}

terrain_view *scene_terrain_view(const scene *physics, uint32_t worker) {
    return physics->workers.items[worker].ground;
}

// Each row takes out of a sum exactly what it put in.
static bool sum_fits_table(digest_sum sum, const row_table *table) {
    return table->rows > 0 || (sum.half[0] == 0 && sum.half[1] == 0);
}

uint64_t scene_digest(const scene *physics) {
    ENSURE(physics->steered.count == 0);
    ENSURE(sum_fits_table(physics->awake_digest, &physics->bodies.awake));
    ENSURE(sum_fits_table(physics->resting_digest, &physics->bodies.resting));
    uint32_t low = physics->awake_digest.half[0] + physics->resting_digest.half[0];
    uint32_t high = physics->awake_digest.half[1] + physics->resting_digest.half[1];
    return (uint64_t)high << 32 | low;
}

scene_traffic scene_last_traffic(const scene *physics) {
    // Prepare, warm start and store, and two passes a sub-step.
    return (scene_traffic){physics->bodies.awake.rows *
                               (sizeof(body_block) / BLOCK_ROWS + sizeof(swept_bounds)),
                           physics->solving.plan.constraint_bytes, 3 + 2 * physics->timing.substeps};
}

uint64_t scene_candidates_seen(const scene *physics) {
    uint64_t seen = 0;
    for (size_t i = 0; i < physics->workers.count; i++) {
        seen += physics->workers.items[i].candidates;
    }
    return seen;
}

static bool any_bounce(const scene *physics) {
    bool any = false;
    for (size_t i = 0; i < physics->workers.count; i++) {
        any |= physics->workers.items[i].any_bounce;
    }
    return any;
}

void scene_step(scene *physics) {
    const world_options *options = &physics->options;
    float_mode_reset();
    scene_settle(physics);
    carried_begin(physics);
    rows_fit_steered(physics);

    do {
        pairs_find(physics);
        carried_enlist(physics);
        near_bodies_list(physics);
    } while (islands_wake_touched(physics));
    report_phase(options, PHASE_PAIRS);

    contacts_take_in_woken(physics);
    near_bodies_gather(physics);
    contacts_make(physics);
    carried_enter_solver(physics);
    report_phase(options, PHASE_CONTACTS);

    impacts_prepare(physics);
    solver_run(&physics->solving, &physics->contacts, any_bounce(physics), &physics->timing, physics->kernels,
               options->pool);
    report_phase(options, PHASE_SOLVE);

    impacts_finish(physics);
    squeezes_limit(physics);
    contacts_free_spent(physics);
    sweep_guard_moves(physics);
    solver_finish(&physics->solving, &physics->timing, physics->kernels, options->pool);
    report_phase(options, PHASE_MOVE);

    // Twice, this thread reports events while the workers begin on what comes next.
    const workers_loop committing = near_bodies_start_commit(physics);
    contacts_report(physics);
    report_phase(options, PHASE_CONTACTS);
    workers_finish(&committing);
    rows_advance(physics);
    pairs_finish_moves(physics);
    report_phase(options, PHASE_MOVE);

    const workers_loop searching = pairs_start_search(physics);
    rows_report_crossings(physics);
    report_phase(options, PHASE_MEMBERSHIP);
    pairs_refit(physics, &searching);
    report_phase(options, PHASE_PAIRS);

    carried_measure(physics);
    islands_sleep(physics);
    carried_end(physics);
    report_phase(options, PHASE_SLEEP);
}
