// Copies the bodies of near pairs from their rows to the narrow phase and the solver, and back.
#include "common/dynamics/kernels/integrate.h"
#include "common/dynamics/scene_state.h"

enum {
    ACTOR_GRAIN = 256
};

actor actor_of(const scene *physics, uint32_t slot) {
    const step_timing *timing = &physics->timing;
    body_row row = store_row(&physics->bodies, slot);
    const body_profile *profile = row_profile(&physics->bodies, row);
    float falling_seconds = (timing->tick_seconds + timing->substep_seconds) / 2;
    float turning =
        vec3_length(row_vec3(row.block->spin, row.lane)) * profile->core_radius * timing->tick_seconds;
    return (actor){
        .position = row_position(&physics->bodies, row),
        .profile = profile,
        .coasting = vec3_scale(row_vec3(row.block->velocity, row.lane), timing->tick_seconds),
        .travel = vec3_scale(
            vec3_add_scaled(row_vec3(row.block->velocity, row.lane), profile->gravity, falling_seconds),
            timing->tick_seconds),
        .margin = CONTACT_MARGIN_METRES / 2 + float_min(turning, SPIN_MARGIN_MAX_METRES),
        .axes = basis_of(row_rotation(row)),
        .rotation = row_rotation(row),
    };
}

static void fill_solver_body(scene *physics, size_t index, body_row row) {
    const actor *body = &physics->actors.items[index];
    const body_profile *profile = body->profile;
    solver_body hot = {.velocity = row_vec3(row.block->velocity, row.lane),
                       .inverse_mass = profile->inverse_mass,
                       .spin = row_vec3(row.block->spin, row.lane)};
#pragma GCC unroll 3
    FOR_AXES (axis) {
        far_vec3 along = body->axes.axis[axis];
        far_vec3 scaled = vec3_scale(along, vec3_axis(profile->inverse_inertia, axis));
        hot.inverse_inertia_diagonal = vec3_add(hot.inverse_inertia_diagonal, vec3_mul(scaled, along));
        hot.inverse_inertia_products = vec3_add(
            hot.inverse_inertia_products, vec3(scaled.y * along.z, scaled.x * along.z, scaled.x * along.y));
    }
    physics->solving.bodies.items[index] = hot;
    physics->solving.moves.items[index] = (solver_move){.core_radius = profile->core_radius};
    physics->solving.extras.items[index] = (solver_extra){.free_velocity = hot.velocity,
                                                          .linear_keep = profile->linear_keep,
                                                          .free_spin = hot.spin,
                                                          .angular_keep = profile->angular_keep,
                                                          .gravity = profile->gravity,
                                                          .rotation = body->rotation};
}

// A few actors among many bodies are far apart in memory, and each row spans many cache lines.
static inline void prefetch_actors(const scene *physics, size_t index, size_t end) {
    const uint32_t *slots = physics->actor_slots.items;
    if (index + 12 < end) {
        prefetch(&physics->bodies.slots.items[slots[index + 12]].row);
        prefetch(&physics->bodies.slots.items[slots[index + 12]].chunk);
    }
    if (index + 4 < end) {
        const char *block = (const char *)store_row(&physics->bodies, slots[index + 4]).block;
#pragma GCC unroll 16
        for (size_t offset = 0; offset < offsetof(body_block, fat); offset += 64) {
            prefetch(block + offset);
        }
    }
}

static void gather_task(void *context, size_t begin, size_t end, uint32_t worker) {
    (void)worker;
    scene *physics = context;
    for (size_t i = begin ? begin : 1; i < end; i++) {
        prefetch_actors(physics, i, physics->actor_slots.count);
        uint32_t slot = physics->actor_slots.items[i];
        physics->bounds.items[slot].radius_and_actor &= ~(uint32_t)BOUNDS_ACTOR_MASK;
        physics->actors.items[i] = actor_of(physics, slot);
        fill_solver_body(physics, i, store_row(&physics->bodies, slot));
    }
}

static inline uint32_t enlist(scene *physics, uint32_t slot) {
    uint32_t *word = &physics->bounds.items[slot].radius_and_actor;
    if ((*word & BOUNDS_ACTOR_MASK) == 0 && slot != 0) {
        *word |= (uint32_t)physics->actor_slots.count;
        ARRAY_PUSH(physics->actor_slots, slot);
    }
    return *word & BOUNDS_ACTOR_MASK;
}

void actors_gather(scene *physics) {
    physics->actor_slots.count = 0;
    ARRAY_PUSH(physics->actor_slots, 0);
    ARRAY_RESIZE(physics->near_actors, physics->near_pairs.count);
    for (size_t i = 0; i < physics->near_pairs.count; i++) {
        physics->near_actors.items[i].low = enlist(physics, pair_low(physics->near_pairs.items[i]));
        physics->near_actors.items[i].high = enlist(physics, pair_high(physics->near_pairs.items[i]));
    }
    size_t count = physics->actor_slots.count;
    ARRAY_RESIZE(physics->actors, count);
    solver_resize(&physics->solving, count);
    physics->actors.items[0] =
        (actor){.profile = slot_profile(physics, 0), .margin = CONTACT_MARGIN_METRES / 2};
    physics->solving.bodies.items[0] = (solver_body){0};
    physics->solving.moves.items[0] = (solver_move){0};
    physics->solving.extras.items[0] = (solver_extra){0};
    workers_run(physics->options.pool, count, ACTOR_GRAIN, gather_task, physics);
}

static void commit_task(void *context, size_t begin, size_t end, uint32_t worker) {
    (void)worker;
    scene *physics = context;
    float still_metres = SLEEP_SPEED * physics->timing.tick_seconds;
    for (size_t i = begin; i < end; i++) {
        prefetch_actors(physics, i, physics->actor_slots.count);
        uint32_t slot = physics->actor_slots.items[i];
        if (!store_is_awake(&physics->bodies, slot)) {
            continue;
        }
        far_vec3 moved = physics->solving.moves.items[i].moved;
        const solver_body *solved = &physics->solving.bodies.items[i];
        body_row row = store_row(&physics->bodies, slot);
#pragma GCC unroll 3
        FOR_AXES (axis) {
            row.block->lattice[axis][row.lane] += lattice_steps(vec3_axis(moved, axis));
        }
        row_set_motion(row, physics->solving.extras.items[i].rotation, solved->velocity, solved->spin);
        bool touching = physics->in_contact.items[i];
        row.block->flags[row.lane] = (row.block->flags[row.lane] & ~(uint32_t)ROW_TOUCHING) | ROW_SOLVED |
                                     (touching ? ROW_TOUCHING : 0);
        // A body that is being pushed out of another moves with no velocity.
        if (touching && vec3_dot(moved, moved) > still_metres * still_metres) {
            row.block->still_ticks[row.lane] = 0;
        }
    }
}

void actors_commit(scene *physics) {
    workers_run(physics->options.pool, physics->actor_slots.count, ACTOR_GRAIN, commit_task, physics);
}
