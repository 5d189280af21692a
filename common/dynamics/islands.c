// Sleep. Dynamic bodies that have contacts with each other form an island, which sleeps and wakes as
// one. A kinematic body is an island alone, so a platform does not tie together all that stands on it.
#include "common/base/ensure.h"
#include "common/base/sort.h"
#include "common/dynamics/pair_manifolds.h"
#include "common/dynamics/scene_query.h"

// Past any contact that a body at rest can have.
#define NEIGHBOUR_METRES 0.1f

enum {
    ISLAND_RESTLESS = 1,
    ISLAND_SUPPORTED = 2,
    ISLAND_MOVING = 4
};

// A sleeping island is a ring of its bodies, linked by `island_next`.
static void wake_ring(scene *physics, uint32_t first) {
    uint32_t slot = first;
    while (slot_is_asleep(physics, slot)) {
        ENSURE(physics->sleepers > 0 && !store_is_awake(&physics->bodies, slot));
        (void)row_open(physics, slot);
        body_row row = store_switch_table(&physics->bodies, slot);
        row.block->flags[row.lane] &= ~(uint32_t)ROW_ASLEEP;
        row_close(physics, slot, FAT_BOX_KEEP);
        slot_set_add(&physics->refitted, slot);
        physics->sleepers--;
        report_body(physics, EVENT_WOKE, slot);

        body_slot *woken = &physics->bodies.slots.items[slot];
        for (size_t i = 0; woken->held && i < woken->held->count; i++) {
            woken->held->items[i].head.data = &woken->held->items[i].data;
            ARRAY_PUSH(physics->woken_contacts, woken->held->items[i].head);
        }
        if (woken->held) {
            ARRAY_PUSH(physics->spent_holds, woken->held);
        }
        slot = woken->island_next;
        woken->held = NULL;
        woken->island_next = 0;
    }
    // Had it led anywhere else, part of the island would be left asleep.
    ENSURE(slot == first);
}

static far_vec3 reach_of(const near_body *body) {
    return shape_reach(&body->profile->def.form, &body->axes);
}

static far_vec3 widened(far_vec3 reach, float metres) {
    return vec3_add(reach, vec3(metres, metres, metres));
}

// Kinematic sleepers that it wakes join the queue.
static void wake_neighbours(scene *physics, uint32_t slot) {
    near_body body = near_body_of(physics, slot);
    far_vec3 reach = widened(reach_of(&body), NEIGHBOUR_METRES);
    const collision_filter filter = contact_filter(collision_class_of(&body.profile->def));
    const u32_array *found =
        scene_candidates(physics, 0, &body.position, widened(reach, physics->longest_reach_metres), &filter);
    (void)store_sort_by_id(&physics->bodies, found->items, found->count, &physics->by_id);
    for (size_t i = 0; i < found->count; i++) {
        if (!slot_is_asleep(physics, found->items[i])) {
            continue;
        }
        near_body other = near_body_of(physics, found->items[i]);
        far_vec3 gap =
            vec3_sub(vec3_abs(position_offset(&body.position, &other.position)),
                     vec3_add(reach, widened(reach_of(&other), slot_reach_metres(physics, found->items[i]))));
        bool bounds_overlap = gap.x <= 0 && gap.y <= 0 && gap.z <= 0;
        if (bounds_overlap && may_collide(&body.profile->def, &other.profile->def)) {
            wake_ring(physics, found->items[i]);
            if (other.profile->def.motion == MOTION_KINEMATIC) {
                ARRAY_PUSH(physics->wake_queue, found->items[i]);
            }
        }
    }
}

void islands_wake_around(scene *physics, uint32_t slot) {
    physics->wake_queue.count = 0;
    ARRAY_PUSH(physics->wake_queue, slot);
    for (size_t i = 0; i < physics->wake_queue.count && physics->sleepers; i++) {
        wake_neighbours(physics, physics->wake_queue.items[i]);
    }
}

void island_wake(scene *physics, uint32_t slot) {
    if (slot_is_asleep(physics, slot)) {
        wake_ring(physics, slot);
        if (slot_profile(physics, slot)->def.motion == MOTION_KINEMATIC) {
            islands_wake_around(physics, slot);
        }
    }
}

static bool is_dynamic_sleeper(const scene *physics, uint32_t slot) {
    return slot_is_asleep(physics, slot) && slot_profile(physics, slot)->def.motion == MOTION_DYNAMIC;
}

bool islands_wake_touched(scene *physics) {
    size_t sleepers = physics->sleepers;
    for (size_t i = 0; i < physics->near_pairs.count && physics->sleepers; i++) {
        uint64_t pair = physics->near_pairs.items[i];
        uint32_t sleeper =
            store_is_awake(&physics->bodies, pair_high(pair)) ? pair_low(pair) : pair_high(pair);
        if (is_dynamic_sleeper(physics, sleeper) && bodies_touch(physics, pair)) {
            wake_ring(physics, sleeper);
        }
    }
    return physics->sleepers < sleepers;
}

static uint32_t root_of(uint32_t *parents, uint32_t index) {
    while (parents[index] != index) {
        parents[index] = parents[parents[index]];
        index = parents[index];
    }
    return index;
}

static bool near_body_is_awake(const scene *physics, uint32_t index) {
    return store_is_awake(&physics->bodies, physics->near_slots.items[index]);
}

// Gives each near body its own flags, and says whether any is ready to sleep.
static bool judge_near_bodies(scene *physics) {
    bool any_ready = false;
    for (uint32_t i = 0; i < physics->near_bodies.count; i++) {
        uint8_t flags = ISLAND_RESTLESS;
        if (physics->in_contact.items[i] && near_body_is_awake(physics, i)) {
            body_row row = store_row(&physics->bodies, physics->near_slots.items[i]);
            bool motionless = vec3_is_zero(row_vec3(row.block->velocity, row.lane)) &&
                              vec3_is_zero(row_vec3(row.block->spin, row.lane)) &&
                              vec3_is_zero(physics->near_bodies.items[i].profile->gravity);
            bool ready = row.block->still_ticks[row.lane] >= physics->timing.sleep_ticks;
            flags = (ready ? 0 : ISLAND_RESTLESS) | (motionless ? 0 : ISLAND_MOVING);
            flags |= row.block->flags[row.lane] & ROW_CARRIED ? ISLAND_SUPPORTED : 0;
            any_ready |= ready;
        }
        physics->islands.items[i] = i;
        physics->island_flags.items[i] = flags;
    }
    return any_ready;
}

static void unite(scene *physics, uint32_t a, uint32_t b) {
    uint32_t *parents = physics->islands.items;
    uint8_t *flags = physics->island_flags.items;
    uint32_t root = root_of(parents, a);
    uint32_t other = root_of(parents, b);
    flags[root] = flags[other] = flags[root] | flags[other];
    parents[root > other ? root : other] = root < other ? root : other;
}

// Joins near bodies into islands, whose roots end with the flags of all their members.
static void join_islands(scene *physics) {
    uint32_t *parents = physics->islands.items;
    uint8_t *flags = physics->island_flags.items;
    for (size_t i = 0; i < physics->contacts.count; i++) {
        const contact *touch = &physics->contacts.items[i];
        uint32_t root = root_of(parents, touch->body_a);
        if ((touch->flags & CONTACT_AT_IMPACT) && (touch->flags & CONTACT_TOUCHING)) {
            flags[root] |= ISLAND_RESTLESS;
        }
        if (!(touch->flags & CONTACT_FIXED)) {
            unite(physics, root, touch->body_b);
        } else if (physics->near_bodies.items[touch->body_a].profile->def.motion != MOTION_DYNAMIC) {
            continue;
        } else if (near_body_is_awake(physics, touch->body_b)) {
            flags[root] |= ISLAND_RESTLESS;
        } else if (touch->tick_impulse > 0) {
            flags[root] |= ISLAND_SUPPORTED;
        }
    }
    for (size_t i = 0; i < physics->solving.forces.count; i++) {
        unite(physics, physics->solving.forces.items[i].body, physics->solving.forces.items[i].source);
    }
}

void body_put_to_rest(scene *physics, uint32_t slot, uint32_t island_next) {
    ENSURE(island_next != 0 && store_is_awake(&physics->bodies, slot) && !slot_is_asleep(physics, slot));
    (void)row_open(physics, slot);
    body_row row = store_switch_table(&physics->bodies, slot);
    row_set_velocity(row, vec3(0, 0, 0), vec3(0, 0, 0));
    row.block->still_ticks[row.lane] = 0;
    row.block->flags[row.lane] |= ROW_ASLEEP;
    row_close(physics, slot, FAT_BOX_RENEW);
    physics->bodies.slots.items[slot].island_next = island_next;
    physics->sleepers++;
}

// Leaves in `keys` the index of each near body that is to sleep, below that of its island's root.
static void choose_sleepers(scene *physics) {
    physics->keys.count = 0;
    ARRAY_RESIZE(physics->islands, physics->near_bodies.count);
    ARRAY_RESIZE(physics->island_flags, physics->near_bodies.count);
    if (judge_near_bodies(physics)) {
        join_islands(physics);
        for (uint32_t i = 0; i < physics->near_bodies.count; i++) {
            uint32_t root = root_of(physics->islands.items, i);
            uint8_t flags = physics->island_flags.items[root];
            // Slow is not enough: a drifter with nothing under it keeps drifting.
            if (!(flags & ISLAND_RESTLESS) && ((flags & ISLAND_SUPPORTED) || !(flags & ISLAND_MOVING))) {
                ARRAY_PUSH(physics->keys, (uint64_t)root << 32 | i);
            }
        }
    }
    sort_u64(physics->keys.items, physics->keys.count, &physics->sort_spare);
}

static void put_to_sleep(scene *physics, uint32_t slot, uint32_t island_next) {
    body_put_to_rest(physics, slot, island_next);
    ARRAY_PUSH(physics->by_id, (keyed_value){store_id(&physics->bodies, slot), slot});
}

// Near bodies are in order of id, and so each ring is too.
void islands_sleep(scene *physics) {
    if (physics->timing.sleep_ticks == 0) {
        return;
    }
    choose_sleepers(physics);
    physics->by_id.count = 0;
    const uint64_t *keys = physics->keys.items;
    const uint32_t *slots = physics->near_slots.items;
    for (size_t i = 0, first = 0; i < physics->keys.count; i++) {
        bool last = i + 1 == physics->keys.count || keys[i + 1] >> 32 != keys[i] >> 32;
        put_to_sleep(physics, slots[(uint32_t)keys[i]], slots[(uint32_t)keys[last ? first : i + 1]]);
        first = last ? i + 1 : first;
    }
    for (size_t worker = 0; worker < physics->workers.count; worker++) {
        u32_array *motionless = &physics->workers.items[worker].motionless;
        while (motionless->count) {
            uint32_t slot = motionless->items[--motionless->count];
            put_to_sleep(physics, slot, slot);
        }
    }
    sort_keyed(&physics->by_id);
    for (size_t i = 0; i < physics->by_id.count; i++) {
        report_body(physics, EVENT_FELL_ASLEEP, (uint32_t)physics->by_id.items[i].value);
    }
    if (physics->by_id.count) {
        contacts_hold_resting(physics);
    }
}
