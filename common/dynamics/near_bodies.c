// Copies the bodies of near pairs from their rows to the narrow phase and the solver, and back.
#include "common/dynamics/kernels/integrate.h"
#include "common/dynamics/scene_state.h"

// A move that ends this far from where free flight would have was cut short.
#define STRAY_METRES 0.01f

enum {
    NEAR_BODY_GRAIN = 128,
    SORT_GRAIN = 1024
};

// These two write each member where it lies, which is much faster than making a struct and copying it.
static inline void fill_near_body(const scene *physics, body_row row, near_body *body) {
    const step_timing *timing = &physics->timing;
    const body_profile *profile = row_profile(&physics->bodies, row);
    const far_vec3 velocity = row_vec3(row.block->velocity, row.lane);
    const far_vec3 turn = vec3_scale(row_vec3(row.block->spin, row.lane), timing->tick_seconds);
    const far_quat rotation = row_rotation(row);
    const float falling_seconds = (timing->tick_seconds + timing->substep_seconds) / 2;
    const float swing = vec3_length(turn) * profile->core_radius;
    body->position = row_position(&physics->bodies, row);
    body->profile = profile;
    body->coasting = vec3_scale(velocity, timing->tick_seconds);
    body->travel =
        vec3_scale(vec3_add_scaled(velocity, profile->gravity, falling_seconds), timing->tick_seconds);
    body->margin = CONTACT_MARGIN_METRES / 2 + float_min(swing, SPIN_MARGIN_MAX_METRES);
    body->axes = basis_of(rotation);
    body->rotation = rotation;
    body->turn = turn;
    body->swing = swing;
}

static inline void fill_solver_body(scene *physics, size_t index, body_row row, far_vec3 spin) {
    const near_body *body = &physics->near_bodies.items[index];
    const body_profile *profile = body->profile;
    const far_vec3 velocity = row_vec3(row.block->velocity, row.lane);
    far_vec3 diagonal = vec3(0, 0, 0);
    far_vec3 products = vec3(0, 0, 0);
#pragma GCC unroll 3
    FOR_AXES (axis) {
        far_vec3 along = body->axes.axis[axis];
        far_vec3 scaled = vec3_scale(along, vec3_axis(profile->inverse_inertia, axis));
        diagonal = vec3_add(diagonal, vec3_mul(scaled, along));
        products = vec3_add(products, vec3(scaled.y * along.z, scaled.x * along.z, scaled.x * along.y));
    }
    solver_body *solved = memset(&physics->solving.bodies.items[index], 0, sizeof *solved);
    solved->velocity = velocity;
    solved->inverse_mass = profile->inverse_mass;
    solved->spin = spin;
    solved->inverse_inertia_diagonal = diagonal;
    solved->inverse_inertia_products = products;
    physics->solving.moves.items[index] = (solver_move){.core_radius = profile->core_radius};
    solver_extra *extra = &physics->solving.extras.items[index];
    extra->free_velocity = velocity;
    extra->linear_keep = profile->linear_keep;
    extra->free_spin = spin;
    extra->angular_keep = profile->angular_keep;
    extra->gravity = profile->gravity;
    extra->tumbling_profile = row.block->profile[row.lane] & profile->tumbles;
    extra->rotation = body->rotation;
}

near_body near_body_of(const scene *physics, uint32_t slot) {
    near_body body;
    fill_near_body(physics, store_row(&physics->bodies, slot), &body);
    return body;
}

void near_body_turn_to(scene *physics, uint32_t index, far_quat rotation, far_vec3 spin) {
    physics->near_bodies.items[index].rotation = rotation;
    physics->near_bodies.items[index].axes = basis_of(rotation);
    fill_solver_body(physics, index, store_row(&physics->bodies, physics->near_slots.items[index]), spin);
}

// A few near bodies among many others are far apart in memory, and each row spans many cache lines.
static inline void prefetch_rows(const scene *physics, size_t index, size_t end) {
    const uint32_t *slots = physics->near_slots.items;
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

// Other threads read some of these on the last tick.
static inline void prefetch_outputs(const scene *physics, size_t index) {
    prefetch_to_write(&physics->bounds.items[physics->near_slots.items[index]]);
    prefetch_to_write(&physics->near_bodies.items[index]);
    prefetch_to_write(&physics->near_bodies.items[index].rotation);
    prefetch_to_write(&physics->solving.bodies.items[index]);
    prefetch_to_write(&physics->solving.moves.items[index]);
    prefetch_to_write(&physics->solving.extras.items[index]);
}

static inline void set_near_index(scene *physics, uint32_t slot, size_t index) {
    uint32_t *word = &physics->bounds.items[slot].radius_and_index;
    *word = (*word & ~(uint32_t)BOUNDS_INDEX_MASK) | (uint32_t)index;
}

static void gather_task(void *context, size_t begin, size_t end, uint32_t worker) {
    (void)worker;
    scene *physics = context;
    for (size_t i = begin ? begin : 1; i < end; i++) {
        prefetch_rows(physics, i, physics->near_slots.count);
        prefetch_outputs(physics, i + 8 < end ? i + 8 : i);
        uint32_t slot = physics->near_slots.items[i];
        set_near_index(physics, slot, i);
        atomic_init(&physics->in_contact.items[i], false);
        body_row row = store_row(&physics->bodies, slot);
        fill_near_body(physics, row, &physics->near_bodies.items[i]);
        fill_solver_body(physics, i, row, row_vec3(row.block->spin, row.lane));
    }
}

// Appends the slots of one page that are in any worker's set, and takes them out.
static void enlist_page(scene *physics, size_t page) {
    uint64_t words[PAGE_WORDS];
    bool any = false;
    for (size_t i = 0; i < physics->workers.count; i++) {
        slot_bitset *near = &physics->workers.items[i].near;
        if (near->pages.items[page]) {
            uint64_t *own = &near->bits.items[page * PAGE_WORDS];
            for (size_t word = 0; word < PAGE_WORDS; word++) {
                words[word] = (any ? words[word] : 0) | own[word];
                own[word] = 0;
            }
            near->pages.items[page] = false;
            any = true;
        }
    }
    for (size_t word = 0; any && word < PAGE_WORDS; word++) {
        for (uint64_t bits = words[word]; bits; bits &= bits - 1) {
            uint32_t slot = (uint32_t)(page * PAGE_WORDS + word) * 64 + (uint32_t)__builtin_ctzll(bits);
            if (slot != 0) {
                ARRAY_PUSH(physics->near_slots, slot);
            }
        }
    }
}

// Sorts each body's run of pairs, and turns their indices back into slots.
static void sort_runs_task(void *context, size_t begin, size_t end, uint32_t worker) {
    scene *physics = context;
    const uint32_t *slots = physics->near_slots.items;
    const uint32_t *starts = physics->pair_starts.items;
    uint64_t *runs = physics->kept_pairs.items;
    for (size_t body = begin; body < end; body++) {
        if (starts[body + 1] - starts[body] > 1) {
            sort_u64(&runs[starts[body]], starts[body + 1] - starts[body],
                     &physics->workers.items[worker].sort_spare);
        }
    }
    uint64_t *pairs = physics->near_pairs.items;
    for (size_t i = starts[begin], last = starts[end]; i < last; i++) {
        pairs[i] = pair_of(slots[pair_low(runs[i])], slots[pair_high(runs[i])]);
    }
}

// The bodies' indices stand in for their ids. A counting sort gives each body the run of pairs in which it is
// the low one, and leaves the rest to the workers.
static void sort_near_pairs(scene *physics) {
    size_t bodies = physics->near_slots.count;
    size_t count = physics->near_pairs.count;
    for (size_t i = 1; i < bodies; i++) {
        set_near_index(physics, physics->near_slots.items[i], i);
    }
    ARRAY_RESIZE(physics->pair_starts, bodies + 1);
    uint32_t *starts = memset(physics->pair_starts.items, 0, (bodies + 1) * sizeof *starts);
    uint64_t *pairs = physics->near_pairs.items;
    for (size_t i = 0; i < count; i++) {
        pairs[i] =
            pair_by_number(near_index(physics, pair_low(pairs[i])), near_index(physics, pair_high(pairs[i])));
        starts[pair_low(pairs[i])]++;
    }
    for (size_t body = 1; body <= bodies; body++) {
        starts[body] += starts[body - 1];
    }
    uint64_t *runs = physics->kept_pairs.items;
    for (size_t i = count; i-- > 0;) {
        runs[--starts[pair_low(pairs[i])]] = pairs[i];
    }
    workers_run(physics->options.pool, bodies, SORT_GRAIN, sort_runs_task, physics);
}

// Both lists come in order of slot, which is often that of id already.
void near_bodies_list(scene *physics) {
    physics->near_slots.count = 0;
    ARRAY_PUSH(physics->near_slots, 0);
    for (size_t page = 0; page < physics->workers.items[0].near.pages.count; page++) {
        enlist_page(physics, page);
    }
    if (store_sort_by_id(&physics->bodies, physics->near_slots.items, physics->near_slots.count,
                         &physics->by_id)) {
        sort_near_pairs(physics);
    }
}

void near_bodies_gather(scene *physics) {
    size_t count = physics->near_slots.count;
    ARRAY_RESIZE(physics->near_bodies, count);
    ARRAY_RESIZE(physics->in_contact, count);
    atomic_init(&physics->in_contact.items[0], false);
    solver_resize(&physics->solving, count);
    physics->solving.profiles = physics->bodies.profiles.all.items;
    physics->near_bodies.items[0] =
        (near_body){.profile = slot_profile(physics, 0), .margin = CONTACT_MARGIN_METRES / 2};
    physics->solving.bodies.items[0] = (solver_body){0};
    physics->solving.moves.items[0] = (solver_move){0};
    physics->solving.extras.items[0] = (solver_extra){0};
    workers_run(physics->options.pool, count, NEAR_BODY_GRAIN, gather_task, physics);
}

static void commit_task(void *context, size_t begin, size_t end, uint32_t worker) {
    (void)worker;
    scene *physics = context;
    float still_metres = SLEEP_SPEED * physics->timing.tick_seconds;
    for (size_t i = begin; i < end; i++) {
        prefetch_rows(physics, i, physics->near_slots.count);
        uint32_t slot = physics->near_slots.items[i];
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
        far_vec3 strayed = vec3_sub(moved, physics->near_bodies.items[i].travel);
        if ((row.block->flags[row.lane] & ROW_COASTING) &&
            (touching || vec3_dot(strayed, strayed) > STRAY_METRES * STRAY_METRES)) {
            row.block->flags[row.lane] |= ROW_DEFLECTED;
        }
        // A body that is being pushed out of another moves with no velocity.
        if (touching && vec3_dot(moved, moved) > still_metres * still_metres) {
            row.block->still_ticks[row.lane] = 0;
        }
    }
}

workers_loop near_bodies_start_commit(scene *physics) {
    size_t count = physics->near_slots.count;
    return workers_start(physics->options.pool, count > NEAR_BODY_GRAIN, count, NEAR_BODY_GRAIN, commit_task,
                         physics);
}
