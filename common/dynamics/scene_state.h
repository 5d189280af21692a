// The inside of a scene, and the phases of its step. Only this folder includes it.
#pragma once

#include "common/dynamics/broad_phase.h"
#include "common/dynamics/carry.h"
#include "common/dynamics/solver.h"

#include <stdatomic.h>

// A body that is near another, or near terrain, on this tick. Near body i is solver body i, and number 0 is
// terrain.
typedef struct {
    far_position position;
    const body_profile *profile;
    far_vec3 coasting; // how far its velocity takes it in a tick
    far_vec3 travel;   // the same with gravity
    float margin;      // its share of the contact margin
    basis axes;
    far_quat rotation;
    far_vec3 turn; // how far its spin turns it in a tick, as a rotation vector
    float swing;   // how far that may carry its surface
} near_body;

// What happens to a near body in the course of a tick.
typedef struct {
    float first_touch;     // the share of the tick before any of its contacts can act; 1 when it has none
    far_vec3 turned_early; // what it was turned by before the solver ran: see impacts.c
    bool rebounds;         // it flies on from that impact, along a path that nothing has swept
    bool meets_terrain, meets_mover; // the second is a kinematic body that moves
    bool is_sheltered;               // it touches something still, whose load another contact is to bear
    const contact *pressed;          // one that it has sunk too far into, with something that stands still
    float load;        // the speed that its contacts' impulses would give it if they all pushed one way
    float drive;       // the speed of what pushes it: see squeezes.c
    float start_speed; // there too; 0 until it is needed
} body_passage;

typedef ARRAY(grid_change) change_array;

typedef struct {
    far_id id;
    chunk_coord from, to;
    uint32_t slot;
} crossing;

enum {
    PAGE_WORDS = 64
};

// A set of slots that can be listed in order without looking at the stretches that have none.
typedef struct {
    u64_array bits;
    ARRAY(bool) pages; // whether each PAGE_WORDS of those have any set
} slot_bitset;

static inline void slot_bitset_add(const slot_bitset *set, uint32_t slot) {
    set->bits.items[slot / 64] |= (uint64_t)1 << (slot % 64);
    set->pages.items[slot / 64 / PAGE_WORDS] = true;
}

typedef struct {
    _Alignas(64) terrain_view *ground;
    u32_array found;
    uint64_t candidates; // that its searches have found, ever
    u64_array pairs, sort_spare;
    contact_array heads;
    ARRAY(char) data[2]; // this tick's and the last one's, by turns
    slot_bitset near;
    change_array refits; // bodies that got a new fat box
    size_t refits_moved; // so many of those the broad phase has heard of
    ARRAY(grid_box)
    lost_boxes; // what the broad phase holds for rows that could not keep theirs in a crossing
    ARRAY(crossing) crossings;
    u32_array motionless;
    digest_sum digest;
    bool any_bounce;
} scene_worker;

// Where one range of a parallel loop left its output.
typedef struct {
    uint32_t worker, first, count;
    size_t first_byte;
    size_t joined; // where it goes among all the ranges' outputs
} range_output;

// A set of slots that is cleared in the time that it took to fill.
typedef struct {
    ARRAY(bool) flags; // by slot
    u32_array slots;
} slot_set;

typedef struct {
    uint32_t slot, own_profile;
} carried_body;

typedef struct {
    uint64_t digest; // of the profile that it is the twin of
    uint32_t profile;
} weightless_twin;

typedef struct {
    ARRAY(carried_body) bodies; // for the next step
    ARRAY(measured_load) loads; // these two are from the last
    u32_array released;
    ARRAY(weightless_twin) twins; // by profile
    ARRAY(float) burdens;         // these two are scratch, by near body
    ARRAY(bool) touched;
} carried_lists;

typedef struct fixed_pair_set fixed_pair_set;

struct scene {
    step_timing timing;
    const terrain *ground;
    const material_table *materials;
    event_array *events;
    crossing_watcher watcher;

    // State.
    body_store bodies;
    contact_array contacts; // of awake bodies

    // Follows from the state.
    digest_sum awake_digest, resting_digest;
    size_t sleepers, obstacles;  // obstacles are the bodies that are not dynamic
    size_t filtering;            // bodies that may turn down a pair: see filters_pairs
    ARRAY(swept_bounds) bounds;  // by slot
    ARRAY(float) reaches_metres; // see scene_set_reach; by slot, as far as the last that has had one
    float longest_reach_metres;  // that any body has had
    ARRAY(body_course) courses;  // by slot
    uint32_t steps;              // since the scene was made; only the differences between its values matter
    broad_phase *grid;
    u64_array pairs; // by slot: those whose fat boxes overlap, and of which one is awake; it may lack those
                     // that cannot collide

    // Waiting for scene_settle or the next step.
    slot_set refitted;  // their pairs must be found again
    slot_set disturbed; // their manifolds must be made again
    u32_array steered;  // their bounds and fat boxes must be made again
    contact_array woken_contacts;
    ARRAY(held_contacts *) spent_holds;
    carried_lists carrying;

    // Scratch.
    world_options options;
    const kernel_set *kernels;
    ARRAY(scene_worker) workers;
    ARRAY(range_output) outputs;
    u64_array kept_pairs, near_pairs, keys, sort_spare;
    keyed_array by_id;
    u32_array near_slots, pair_starts, islands, wake_queue;
    ARRAY(near_body) near_bodies;
    ARRAY(body_passage) passages;
    ARRAY(atomic_bool) in_contact;
    ARRAY(uint8_t) island_flags;
    contact_array old_contacts;
    fixed_pair_set *fixed;
    change_array refits;
    atomic_bool moving; // a worker has `grid` and `refitted` to itself
    uint32_t data_turn;
    solver solving;
};

void slot_set_add(slot_set *set, uint32_t slot);
void slot_set_clear(slot_set *set);

static inline bool slot_set_has(const slot_set *set, uint32_t slot) {
    return slot < set->flags.count && set->flags.items[slot];
}

static inline const body_profile *slot_profile(const scene *physics, uint32_t slot) {
    return slot ? row_profile(&physics->bodies, store_row(&physics->bodies, slot))
                : &physics->bodies.profiles.all.items[0];
}

static inline bool slot_is_asleep(const scene *physics, uint32_t slot) {
    return physics->bodies.slots.items[slot].island_next != 0;
}

static inline float slot_reach_metres(const scene *physics, uint32_t slot) {
    return slot < physics->reaches_metres.count ? physics->reaches_metres.items[slot] : 0;
}

static inline void report_body(scene *physics, event_type type, uint32_t slot) {
    ARRAY_PUSH(*physics->events,
               (world_event){.type = type, .slot = slot, .entity = store_id(&physics->bodies, slot)});
}

// The lesser number is the low one.
static inline uint64_t pair_by_number(uint32_t a, uint32_t b) {
    return a < b ? pair_of(a, b) : pair_of(b, a);
}

static inline uint32_t near_index(const scene *physics, uint32_t slot) {
    return physics->bounds.items[slot].radius_and_index & BOUNDS_INDEX_MASK;
}

// 0 for a body that is not near another on this tick.
static inline uint32_t index_if_near(const scene *physics, uint32_t slot) {
    uint32_t index = near_index(physics, slot);
    return index < physics->near_slots.count && physics->near_slots.items[index] == slot ? index : 0;
}

// rows.c: keeps digests and boxes in step with rows. Each change to a row goes between open and close.
body_row row_open(scene *physics, uint32_t slot);
typedef enum {
    FAT_BOX_KEEP,   // if it still fits
    FAT_BOX_RENEW,  // in any case
    FAT_BOX_ABSENT, // the row has none
} fat_box_choice;
void row_close(scene *physics, uint32_t slot, fat_box_choice choice);
void row_drop_fat_box(scene *physics, body_row row);
// Adds it to `refits`.
void row_ask_for_search(scene *physics, uint32_t slot);
// Whatever changes a row between steps must call this, as row_close does.
void row_stop_coasting(scene *physics, body_row row);
// Within the limits, and without values too small to matter.
void row_set_velocity(body_row row, far_vec3 velocity, far_vec3 spin);
// For a row whose velocity was set without opening it: the next step makes its bounds and fat box again.
static inline void row_fit_later(scene *physics, body_row row) {
    if (!(row.block->flags[row.lane] & ROW_STEERED)) {
        row.block->flags[row.lane] |= ROW_STEERED;
        ARRAY_PUSH(physics->steered, row.block->slot[row.lane]);
    }
}
// Does that.
void rows_fit_steered(scene *physics);
// Moves all awake rows that the solver did not, and leaves in the workers what that led to.
void rows_advance(scene *physics);
void rows_report_crossings(scene *physics);

// pairs.c
// The broad phase takes one change at a time. So in a loop that does not ask it anything, each worker tells
// it of its own refits whenever it is free, while the others go on.
void pairs_offer_moves(scene *physics, scene_worker *own);
// After such a loop, tells it of the rest, and gathers all of them in `refits`.
void pairs_finish_moves(scene *physics);
// After a step's moves, these two bring the pairs up to date.
workers_loop pairs_start_search(scene *physics);
void pairs_refit(scene *physics, const workers_loop *searching);
// Leaves in `near_pairs` those that may touch during this tick, and their slots in the workers' sets.
void pairs_find(scene *physics);

// near_bodies.c
near_body near_body_of(const scene *physics, uint32_t slot);
// Moves the slots in the workers' sets to `near_slots`, and puts those and `near_pairs` in order of id.
void near_bodies_list(scene *physics);
// Makes a near body of each of those slots, and notes its index in its bounds.
void near_bodies_gather(scene *physics);
// Starts a near body from another rotation and spin.
void near_body_turn_to(scene *physics, uint32_t index, far_quat rotation, far_vec3 spin);
// Copies the solver's results to the rows.
workers_loop near_bodies_start_commit(scene *physics);

// narrow_phase.c
bool bodies_touch(const scene *physics, uint64_t pair);
void contacts_make(scene *physics);
// Until this, the data of `old_contacts` can be read.
void contacts_free_spent(scene *physics);

// fixed_pairs.c
fixed_pair_set *fixed_pairs_create(void);
void fixed_pairs_destroy(fixed_pair_set *set);

// contact_list.c
void contacts_report(scene *physics);
void contacts_take_in_woken(scene *physics);
void contacts_forget_disturbed(scene *physics);
// Hands those with no awake body to the sleepers that they belong to.
void contacts_hold_resting(scene *physics);
uint32_t contact_holder(const scene *physics, const contact *touch);
void contact_hold(scene *physics, const contact *touch);

// impacts.c: before and after the solver's sub-steps.
void impacts_prepare(scene *physics);
void impacts_finish(scene *physics);

// squeezes.c: holds a body that squirts out from between others to a sane speed.
void squeezes_limit(scene *physics);

// sweep.c: stops bodies before they pass into what does not move.
void sweep_guard_moves(scene *physics);

// carry.c: around a step.
void carried_begin(scene *physics);
// Makes near bodies of those that forces act on.
void carried_enlist(scene *physics);
void carried_enter_solver(scene *physics);
void carried_measure(scene *physics);
void carried_end(scene *physics);
void carried_free(carried_lists *lists);

// islands.c
void island_wake(scene *physics, uint32_t slot);
// Wakes what may rest on, or overlap, a body that is not dynamic.
void islands_wake_around(scene *physics, uint32_t slot);
// True when an awake body touched a sleeping one.
bool islands_wake_touched(scene *physics);
void islands_sleep(scene *physics);
void body_put_to_rest(scene *physics, uint32_t slot, uint32_t island_next);
