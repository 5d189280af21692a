// A carrier has already counted gravity, so for one step its body takes a profile without it.
//
// The carrier is solved before the contacts are, and so cannot know what they will do. If it gave its body
// one blow a tick, a load would press the body down between blows, and the two would never come to rest. So a
// carrier at rest expects the load that the last step measured, and the part of its push that bears that load
// is spread over the sub-steps as gravity is. The two then cancel in every sub-step. The load is measured in
// the last sub-step, by when the rest of the push has been shared out: counting the inertia of a heavy load
// as more load would make the two swing ever wider.
#include "common/base/ensure.h"
#include "common/dynamics/scene_state.h"

// Each profile's twin is kept until another profile takes its index.
static uint32_t weightless_profile(scene *physics, uint32_t own) {
    profile_table *profiles = &physics->bodies.profiles;
    while (physics->carrying.twins.count <= own) {
        ARRAY_PUSH(physics->carrying.twins, (weightless_twin){0});
    }
    weightless_twin *twin = &physics->carrying.twins.items[own];
    uint64_t digest = profiles->all.items[own].digest;
    if (!twin->profile || twin->digest != digest) {
        if (twin->profile) {
            profile_release(profiles, twin->profile);
        }
        body_def weightless = profiles->all.items[own].def;
        weightless.gravity_scale = 0;
        *twin = (weightless_twin){digest, profile_acquire(profiles, &weightless, &physics->timing)};
    }
    return twin->profile;
}

void scene_carry(scene *physics, uint32_t slot, far_vec3 velocity, far_vec3 spin, bool may_sleep) {
    island_wake(physics, slot);
    body_row row = store_row(&physics->bodies, slot);
    ENSURE(!(row.block->flags[row.lane] & ROW_CARRIED));
    row_set_velocity(row, velocity, spin);
    row_stop_coasting(physics, row);
    row.block->still_ticks[row.lane] *= may_sleep;
    row.block->flags[row.lane] |= ROW_CARRIED;
    uint32_t own = row.block->profile[row.lane];
    row.block->profile[row.lane] = weightless_profile(physics, own);
    ARRAY_PUSH(physics->carrying.bodies, (carried_body){slot, own});
    row_fit_later(physics, row);
}

void scene_brace(scene *physics, uint32_t slot, body_acceleration against) {
    ARRAY_PUSH(physics->carrying.forces, (carried_force){slot, slot, against});
}

void scene_stand_on(scene *physics, uint32_t slot, uint32_t under, far_vec3 impulse,
                    far_vec3 angular_impulse) {
    island_wake(physics, under);
    const body_profile *profile = slot_profile(physics, under);
    const basis axes = basis_of(row_rotation(store_row(&physics->bodies, under)));
    float rate = 1 / physics->timing.tick_seconds;
    far_vec3 turn = vec3_mul(basis_to_local(&axes, angular_impulse), profile->inverse_inertia);
    const body_acceleration pressure = {vec3_scale(impulse, profile->inverse_mass * rate),
                                        vec3_scale(basis_to_world(&axes, turn), rate)};
    ARRAY_PUSH(physics->carrying.forces, (carried_force){under, slot, pressure});
}

const measured_load *scene_measured_loads(const scene *physics, size_t *count) {
    *count = physics->carrying.loads.count;
    return physics->carrying.loads.items;
}

void scene_set_reach(scene *physics, uint32_t slot, float metres) {
    if (metres == slot_reach_metres(physics, slot)) {
        return;
    }
    while (physics->reaches_metres.count <= slot) {
        ARRAY_PUSH(physics->reaches_metres, 0);
    }
    physics->reaches_metres.items[slot] = metres;
    physics->longest_reach_metres = float_max(physics->longest_reach_metres, metres);
}

void scene_solve_wheels(const scene *physics, solver_chassis *all, size_t count) {
    physics->kernels->solve_wheels(all, count, physics->timing.tick_seconds);
}

// The bounds that the last step left them have no room for a fall.
void carried_begin(scene *physics) {
    u32_array *released = &physics->carrying.released;
    while (released->count) {
        uint32_t slot = released->items[--released->count];
        if (store_has(&physics->bodies, slot)) {
            row_fit_later(physics, store_row(&physics->bodies, slot));
        }
    }
}

void carried_enlist(scene *physics) {
    const slot_bitset *near = &physics->workers.items[0].near;
    for (size_t i = 0; i < physics->carrying.forces.count; i++) {
        uint32_t slot = physics->carrying.forces.items[i].slot;
        near->bits.items[slot / 64] |= (uint64_t)1 << (slot % 64);
        near->pages.items[slot / 64 / PAGE_WORDS] = true;
    }
}

void carried_enter_solver(scene *physics) {
    ARRAY_RESIZE(physics->solving.forces, physics->carrying.forces.count);
    for (size_t i = 0; i < physics->carrying.forces.count; i++) {
        const carried_force *force = &physics->carrying.forces.items[i];
        uint32_t body = near_index(physics, force->slot);
        bool braces = force->source == force->slot;
        physics->solving.forces.items[i] =
            (solver_force){.body = body, .braces = braces, .acceleration = force->acceleration};
        if (!braces) {
            atomic_store_explicit(&physics->in_contact.items[body], true, memory_order_relaxed);
            atomic_store_explicit(&physics->in_contact.items[near_index(physics, force->source)], true,
                                  memory_order_relaxed);
        }
    }
}

void carried_end(scene *physics) {
    carried_lists *lists = &physics->carrying;
    lists->loads.count = 0;
    for (size_t i = 0; i < lists->forces.count; i++) {
        const solver_force *force = &physics->solving.forces.items[i];
        if (force->braces && !(vec3_is_zero(force->load.linear) && vec3_is_zero(force->load.angular))) {
            ARRAY_PUSH(lists->loads, (measured_load){lists->forces.items[i].slot, force->load});
        }
    }
    lists->forces.count = 0;
    while (lists->bodies.count) {
        carried_body body = lists->bodies.items[--lists->bodies.count];
        body_row row = store_row(&physics->bodies, body.slot);
        row.block->profile[row.lane] = body.own_profile;
        row.block->flags[row.lane] &= ~(uint32_t)ROW_CARRIED;
        ARRAY_PUSH(lists->released, body.slot);
    }
}

void carried_free(carried_lists *lists) {
    ARRAY_FREE(lists->bodies);
    ARRAY_FREE(lists->forces);
    ARRAY_FREE(lists->loads);
    ARRAY_FREE(lists->released);
    ARRAY_FREE(lists->twins);
}
