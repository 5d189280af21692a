// A carrier has already counted gravity, so for one step its body takes a profile without it.
//
// The carrier is solved before the contacts are, and so cannot know what they will do. If it gave its body
// one blow a tick, a load would press the body down between blows, and the two would never come to rest. So a
// carrier at rest expects the load that the last step measured, and the part of its push that bears that load
// is spread over the sub-steps as gravity is. The two then cancel in every sub-step. The load is measured in
// the last sub-step, by when the rest of the push has been shared out: counting the inertia of a heavy load
// as more load would make the two swing ever wider.
//
// Each of the two solvers still corrects only the carried body's share of any error, which under a load of
// ten times its mass is too little to settle. So both take that body, and what it stands on, to have some
// times their real inertia: the heft. Weights and forces stay as they are, so it comes to rest where it would
// have.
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

// Until the step has numbered its near bodies, a force names bodies by their slots.
static void add_force(scene *physics, force_type type, uint32_t slot, uint32_t source, float heft,
                      body_acceleration acceleration) {
    solver_force *force = ARRAY_ADD(physics->solving.forces);
    force->type = type;
    force->body = slot;
    force->source = source;
    force->heft = heft;
    force->acceleration = acceleration;
}

void scene_ease(scene *physics, uint32_t slot, body_acceleration traction) {
    add_force(physics, FORCE_TRACTION, slot, slot, 1, traction);
}

void scene_brace(scene *physics, uint32_t slot, body_acceleration against, float heft) {
    add_force(physics, FORCE_BRACE, slot, slot, heft, against);
}

void scene_stand_on(scene *physics, uint32_t slot, float heft, const body_impulse *pressure) {
    island_wake(physics, pressure->slot);
    body_row row = store_row(&physics->bodies, pressure->slot);
    const body_profile *profile = row_profile(&physics->bodies, row);
    const basis axes = basis_of(row_rotation(row));
    float rate = 1 / physics->timing.tick_seconds;
    far_vec3 turn = vec3_mul(basis_to_local(&axes, pressure->angular), profile->inverse_inertia);
    const body_acceleration given = {vec3_scale(pressure->linear, profile->inverse_mass * rate),
                                     vec3_scale(basis_to_world(&axes, turn), rate)};
    add_force(physics, FORCE_PRESSURE, pressure->slot, slot, heft, given);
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
    for (size_t i = 0; i < physics->solving.forces.count; i++) {
        const solver_force *force = &physics->solving.forces.items[i];
        if (force->type != FORCE_TRACTION) {
            slot_bitset_add(&physics->workers.items[0].near, force->body);
        }
    }
}

// What the solver takes the body's inverse mass for, over what it is.
static float lightness_of(const scene *physics, uint32_t body) {
    return physics->solving.bodies.items[body].inverse_mass /
           physics->near_bodies.items[body].profile->inverse_mass;
}

// Its weight stays the same.
static void raise_heft(scene *physics, uint32_t index, float heft) {
    float scale = 1 / (heft * lightness_of(physics, index));
    if (scale < 1) {
        solver_body *body = &physics->solving.bodies.items[index];
        solver_extra *extra = &physics->solving.extras.items[index];
        body->inverse_mass *= scale;
        body->inverse_inertia_diagonal = vec3_scale(body->inverse_inertia_diagonal, scale);
        body->inverse_inertia_products = vec3_scale(body->inverse_inertia_products, scale);
        extra->gravity = vec3_scale(extra->gravity, scale);
    }
}

// Marks the near bodies that a dynamic one has been touching. A sensor, or a body that only comes close, must
// not change how a carried one moves.
static void mark_touched(scene *physics) {
    ARRAY_RESIZE(physics->carrying.touched, physics->near_bodies.count);
    bool *touched = memset(physics->carrying.touched.items, 0, physics->near_bodies.count * sizeof *touched);
    for (size_t i = 0; i < physics->contacts.count; i++) {
        const contact *touch = &physics->contacts.items[i];
        if ((touch->flags & (CONTACT_TOUCHING | CONTACT_SENSOR | CONTACT_FIXED)) == CONTACT_TOUCHING) {
            touched[touch->body_a] = touched[touch->body_b] = true;
        }
    }
}

static void drop_needless_tractions(scene *physics) {
    solver_force_array *forces = &physics->solving.forces;
    mark_touched(physics);
    size_t kept = 0;
    for (size_t i = 0; i < forces->count; i++) {
        uint32_t body = index_if_near(physics, forces->items[i].body);
        ENSURE(body != 0 || forces->items[i].type == FORCE_TRACTION);
        if (forces->items[i].type != FORCE_TRACTION || physics->carrying.touched.items[body]) {
            forces->items[kept++] = forces->items[i];
        }
    }
    forces->count = kept;
}

void carried_enter_solver(scene *physics) {
    if (physics->solving.forces.count == 0) {
        return;
    }
    drop_needless_tractions(physics);
    const solver_force_array *forces = &physics->solving.forces;
    for (size_t i = 0; i < forces->count; i++) {
        solver_force *force = &forces->items[i];
        force->body = near_index(physics, force->body);
        force->source = near_index(physics, force->source);
        if (force->type == FORCE_BRACE) {
            raise_heft(physics, force->body, force->heft);
        }
    }
    for (size_t i = 0; i < forces->count; i++) {
        const solver_force *force = &forces->items[i];
        body_row row = store_row(&physics->bodies, physics->near_slots.items[force->body]);
        // One that is carried and has no heft of its own is being driven, and must feel the whole weight.
        if (!(row.block->flags[row.lane] & ROW_CARRIED) || lightness_of(physics, force->body) < 1) {
            raise_heft(physics, force->body, force->heft);
        }
        if (force->type == FORCE_PRESSURE) {
            atomic_store_explicit(&physics->in_contact.items[force->body], true, memory_order_relaxed);
            atomic_store_explicit(&physics->in_contact.items[force->source], true, memory_order_relaxed);
        }
    }
    for (size_t i = 0; i < forces->count; i++) {
        solver_force *force = &forces->items[i];
        force->heft = 1 / lightness_of(physics, force->body);
        force->acceleration = acceleration_scaled(force->acceleration, 1 / force->heft);
    }
}

// Leaves in `burdens` the force with which other dynamic bodies press on each near body, along gravity and
// times the length of that.
static void sum_burdens(scene *physics) {
    ARRAY_RESIZE(physics->carrying.burdens, physics->near_bodies.count);
    float *burdens = physics->carrying.burdens.items;
    memset(burdens, 0, physics->near_bodies.count * sizeof *burdens);
    far_vec3 gravity = physics->timing.gravity;
    for (size_t i = 0; i < physics->contacts.count; i++) {
        const contact *touch = &physics->contacts.items[i];
        if (!(touch->flags & CONTACT_FIXED)) {
            float on_b =
                vec3_dot(touch->data->normal, gravity) * touch->tick_impulse / physics->timing.tick_seconds;
            burdens[on_b > 0 ? touch->body_b : touch->body_a] += float_abs(on_b);
        }
    }
    for (size_t i = 0; i < physics->solving.forces.count; i++) {
        const solver_force *force = &physics->solving.forces.items[i];
        if (force->type == FORCE_PRESSURE) {
            burdens[force->body] += float_max(vec3_dot(force->acceleration.linear, gravity), 0) /
                                    physics->solving.bodies.items[force->body].inverse_mass;
        }
    }
}

void carried_measure(scene *physics) {
    carried_lists *lists = &physics->carrying;
    lists->loads.count = 0;
    float gravity_squared = float_max(vec3_dot(physics->timing.gravity, physics->timing.gravity), 1e-12f);
    for (size_t i = 0; i < physics->solving.forces.count; i++) {
        const solver_force *force = &physics->solving.forces.items[i];
        if (force->type != FORCE_BRACE || acceleration_is_zero(force->load)) {
            continue;
        }
        if (lists->loads.count == 0) {
            sum_burdens(physics);
        }
        float inverse_mass = physics->near_bodies.items[force->body].profile->inverse_mass;
        ARRAY_PUSH(lists->loads,
                   (measured_load){physics->near_slots.items[force->body],
                                   acceleration_scaled(force->load, force->heft),
                                   lists->burdens.items[force->body] * inverse_mass / gravity_squared});
    }
}

void carried_end(scene *physics) {
    carried_lists *lists = &physics->carrying;
    physics->solving.forces.count = 0;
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
    ARRAY_FREE(lists->loads);
    ARRAY_FREE(lists->released);
    ARRAY_FREE(lists->twins);
    ARRAY_FREE(lists->burdens);
    ARRAY_FREE(lists->touched);
}
