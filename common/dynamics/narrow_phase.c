// Turns near pairs into contacts, carrying over the last tick's impulses and, where the bodies have
// barely moved against each other, its manifolds.
#include "common/base/ensure.h"
#include "common/base/prefetch.h"
#include "common/dynamics/near_pair.h"

enum {
    NARROW_GRAIN = 128,
    COLLECT_GRAIN_RANGES = 8
};

// An older manifold lends its impulses only if it faced nearly the same way.
#define WARM_START_COSINE 0.9f

// Each old point's impulse goes to the nearest new point, so the load is kept whatever the points do.
static void carry_impulses(const contact *old, contact_data *data, uint32_t points) {
    data->friction_impulse = vec3_add(data->friction_impulse, old->data->friction_impulse);
    data->twist_impulse += old->data->twist_impulse;
    for (uint32_t i = 0; i < old->points; i++) {
        uint32_t nearest = 0;
        float least = 0;
        for (uint32_t j = 0; j < points && points > 1; j++) {
            far_vec3 apart = vec3_sub(data->points[j].from_a, old->data->points[i].from_a);
            float squared = vec3_dot(apart, apart);
            nearest = j == 0 || squared < least ? j : nearest;
            least = j == 0 ? squared : float_min(squared, least);
        }
        data->impulse[nearest] += old->data->impulse[i];
    }
}

static const contact *match_old_contact(near_pair *pair, far_vec3 normal) {
    uint32_t best = pair->old_count;
    float best_cosine = WARM_START_COSINE;
    for (uint32_t i = 0; i < pair->old_count && i < PAIR_MANIFOLDS_MAX; i++) {
        float cosine = vec3_dot(pair->old[i].data->normal, normal);
        if (cosine > best_cosine && !(pair->taken >> i & 1) && pair->old[i].points) {
            best = i;
            best_cosine = cosine;
        }
    }
    pair->taken |= best < pair->old_count ? 1u << best : 0;
    return best < pair->old_count ? &pair->old[best] : NULL;
}

void pair_lend_impulses(near_pair *pair, contact *made) {
    const contact *old = made->points ? match_old_contact(pair, made->data->normal) : NULL;
    if (old) {
        carry_impulses(old, made->data, made->points);
    }
}

material pair_surface(const scene *physics, const near_pair *pair, const manifold *touch) {
    const body_def *b = &pair->b->profile->def;
    if (pair->head.body_b == 0) {
        return material_find(physics->materials, touch->material);
    }
    return (material){
        .friction = b->friction, .restitution = b->restitution, .rolling_resistance = b->rolling_resistance};
}

contact *pair_add_contact(const scene *physics, scene_worker *own, const near_pair *pair,
                          const pair_manifold *found) {
    const body_def *a = &pair->a->profile->def;
    const body_def *b = &pair->b->profile->def;
    const uint32_t points = found->touch.count;
    uint32_t flags = pair->head.flags;
    flags |= found->at_impact ? CONTACT_AT_IMPACT : 0;
    flags |= b->motion == MOTION_DYNAMIC ? 0 : CONTACT_FIXED;
    flags |= a->sensor || b->sensor ? CONTACT_SENSOR | CONTACT_TOUCHING : 0;
    flags |= b->sensor ? CONTACT_B_SENSES : 0;
    for (uint32_t i = 0; i < pair->old_count; i++) {
        flags |= pair->old[i].flags & (CONTACT_TOUCHING | CONTACT_BURDENED);
    }
    contact *made = worker_add_contact(physics, own, &pair->head, points);
    made->part = found->touch.part;
    made->material = found->touch.material;
    made->points = (uint8_t)points;
    made->flags = (uint8_t)flags;
    made->impact_time = found->at_impact ? float_min(found->time, 1) : 0;
    made->drift_metres = found->at_impact || points == 0 ? CONTACT_STALE_METRES : 0;
    const material surface = pair_surface(physics, pair, &found->touch);
    contact_data *data = made->data;
    data->normal = found->touch.normal;
    data->friction = float_sqrt(a->friction * surface.friction);
    data->offset = found->offset;
    data->restitution = float_max(a->restitution, surface.restitution);
    data->friction_impulse = vec3(0, 0, 0);
    data->twist_impulse = 0;
    data->rolling = contact_rolling_of(pair->a->profile, pair->b->profile, surface.rolling_resistance);
    memset(data->impulse, 0, sizeof data->impulse);
    for (uint32_t i = 0; i == 0 || i < points; i++) {
        data->points[i] = (contact_point){found->touch.points[i].point, found->touch.points[i].separation};
    }
    own->any_bounce |= data->restitution > 0;
    return made;
}

static uint32_t find_manifolds(const scene *physics, terrain_view *ground, const near_body *a,
                               const near_body *b, pair_manifold found[PAIR_MANIFOLDS_MAX]) {
    if (ground) {
        return turns_fast_for_terrain(a) ? manifolds_of_turning_on_terrain(ground, a, found)
                                         : manifolds_of_terrain(ground, &physics->timing, a, found);
    }
    return a->profile->def.sensor || b->profile->def.sensor
               ? manifold_of_sensor(a, b, found)
               : manifold_of_bodies(&physics->timing, a, b, found);
}

uint32_t pair_find_manifolds(const scene *physics, scene_worker *own, const near_pair *pair,
                             pair_manifold found[PAIR_MANIFOLDS_MAX]) {
    if (pair->head.body_b != 0 && !may_collide(&pair->a->profile->def, &pair->b->profile->def)) {
        return 0;
    }
    return find_manifolds(physics, pair->head.body_b ? NULL : own->ground, pair->a, pair->b, found);
}

void pair_renew_contacts(const scene *physics, scene_worker *own, near_pair *pair) {
    pair_manifold found[PAIR_MANIFOLDS_MAX];
    uint32_t count = pair_find_manifolds(physics, own, pair, found);
    for (uint32_t i = 0; i < count; i++) {
        pair_lend_impulses(pair, pair_add_contact(physics, own, pair, &found[i]));
    }
}

// The low bodies come in order, so only the high ones need this. A near body is found through its bounds, so
// those come first. Its id is for the merge with the old contacts.
static inline void prefetch_pairs(const scene *physics, size_t index) {
    if (index + 16 >= physics->near_pairs.count) {
        return;
    }
    const uint64_t *pairs = physics->near_pairs.items + index;
    prefetch(&physics->bounds.items[pair_high(pairs[16])]);
    prefetch(&physics->bodies.slots.items[pair_high(pairs[16])].id);
    prefetch_bytes(&physics->near_bodies.items[near_index(physics, pair_high(pairs[6]))], sizeof(near_body));
}

static void narrow_task(void *context, size_t begin, size_t end, uint32_t worker) {
    scene *physics = context;
    scene_worker *own = &physics->workers.items[worker];
    const contact_array *old = &physics->old_contacts;
    size_t first = own->heads.count;
    size_t first_byte = own->data[physics->data_turn].count;
    size_t at = first_at_or_after(&physics->bodies, old, physics->near_pairs.items[begin]);
    uint64_t previous = 0;
    bool may_have_seams = physics->obstacles + !terrain_is_empty(physics->ground) > 1;
    fixed_pair_array *put_off = &physics->fixed->workers.items[worker].pairs;
    size_t first_put_off = put_off->count;
    for (size_t i = begin; i < end; i++) {
        prefetch_pairs(physics, i);
        uint64_t near = physics->near_pairs.items[i];
        uint32_t low = near_index(physics, pair_low(near));
        uint32_t high = near_index(physics, pair_high(near));
        // Near bodies are in order of id, so this says that the contacts will be in order of pair.
        ENSURE(low < high && pair_of(low, high) > previous);
        previous = pair_of(low, high);
        // A mask, since this is as good as random and a branch would be mispredicted.
        uint32_t flipped = 0u - high_leads(physics->near_bodies.items[low].profile,
                                           physics->near_bodies.items[high].profile);
        near_pair pair = {.head = {.pair = near,
                                   .body_a = low ^ ((low ^ high) & flipped),
                                   .body_b = high ^ ((low ^ high) & flipped),
                                   .flags = flipped & CONTACT_FLIPPED}};
        pair.a = &physics->near_bodies.items[pair.head.body_a];
        pair.b = &physics->near_bodies.items[pair.head.body_b];
        while (at < old->count && pair_precedes(&physics->bodies, old->items[at].pair, near)) {
            at++;
        }
        for (; at < old->count && old->items[at].pair == pair.head.pair; at++) {
            pair.old = pair.old_count++ ? pair.old : &old->items[at];
        }
        if (may_have_seams && is_fixed_pair(&pair)) {
            ARRAY_PUSH(*put_off,
                       (fixed_pair){.pair = pair, .contacts_before = (uint32_t)(own->heads.count - first)});
        } else {
            pair_make_contacts(physics, own, &pair);
        }
    }
    physics->outputs.items[begin / NARROW_GRAIN] =
        (range_output){worker, (uint32_t)first, (uint32_t)(own->heads.count - first), first_byte};
    physics->fixed->ranges.items[begin / NARROW_GRAIN] =
        (fixed_range){worker, (uint32_t)first_put_off, (uint32_t)(put_off->count - first_put_off)};
}

bool bodies_touch(const scene *physics, uint64_t pair) {
    near_body low = near_body_of(physics, pair_low(pair));
    near_body high = near_body_of(physics, pair_high(pair));
    bool flipped = high_leads(low.profile, high.profile);
    pair_manifold found[PAIR_MANIFOLDS_MAX];
    return may_collide(&low.profile->def, &high.profile->def) &&
           find_manifolds(physics, NULL, flipped ? &high : &low, flipped ? &low : &high, found);
}

// Moves the first `count` of an output's contacts to `*to`.
static inline void collect_some(scene *physics, range_output *output, uint32_t count, contact **to) {
    atomic_bool *in_contact = physics->in_contact.items;
    const scene_worker *maker = &physics->workers.items[output->worker];
    char *data = maker->data[physics->data_turn].items;
    for (uint32_t i = 0; i < count; i++) {
        const contact *touch = &maker->heads.items[output->first++];
        **to = *touch;
        (*to)++->data = (contact_data *)(data + output->first_byte);
        output->first_byte += contact_data_bytes(touch->points);
        atomic_store_explicit(&in_contact[touch->body_a], true, memory_order_relaxed);
        atomic_store_explicit(&in_contact[touch->body_b], true, memory_order_relaxed);
    }
}

static void collect_task(void *context, size_t begin, size_t end, uint32_t worker) {
    (void)worker;
    scene *physics = context;
    for (size_t range = begin; range < end; range++) {
        range_output output = physics->outputs.items[range];
        contact *to = &physics->contacts.items[output.joined];
        uint32_t done = 0;
        for (uint32_t i = 0; i < physics->fixed->ranges.items[range].count; i++) {
            const fixed_pair *put_off = fixed_pair_at(physics->fixed, range, i);
            range_output later = put_off->output;
            collect_some(physics, &output, put_off->contacts_before - done, &to);
            collect_some(physics, &later, later.count, &to);
            done = put_off->contacts_before;
        }
        collect_some(physics, &output, output.count - done, &to);
    }
}

// Joins the workers' outputs in order of pair.
static void collect_contacts(scene *physics) {
    size_t count = 0;
    for (size_t range = 0; range < physics->outputs.count; range++) {
        physics->outputs.items[range].joined = count;
        count += physics->outputs.items[range].count;
        for (uint32_t i = 0; i < physics->fixed->ranges.items[range].count; i++) {
            count += fixed_pair_at(physics->fixed, range, i)->output.count;
        }
    }
    ARRAY_RESIZE(physics->contacts, count);
    workers_run(physics->options.pool, count ? physics->outputs.count : 0, COLLECT_GRAIN_RANGES, collect_task,
                physics);
}

void contacts_make(scene *physics) {
    contact_array emptied = physics->old_contacts;
    emptied.count = 0;
    physics->old_contacts = physics->contacts;
    physics->contacts = emptied;
    physics->data_turn ^= 1;
    for (size_t i = 0; i < physics->workers.count; i++) {
        scene_worker *own = &physics->workers.items[i];
        own->heads.count = own->data[physics->data_turn].count = 0;
        own->any_bounce = false;
    }
    ARRAY_RESIZE(physics->outputs, (physics->near_pairs.count + NARROW_GRAIN - 1) / NARROW_GRAIN);
    fixed_pairs_begin(physics);
    workers_run(physics->options.pool, physics->near_pairs.count, NARROW_GRAIN, narrow_task, physics);
    fixed_pairs_make_contacts(physics);
    collect_contacts(physics);
}

void contacts_free_spent(scene *physics) {
    while (physics->spent_holds.count) {
        memory_free(physics->spent_holds.items[--physics->spent_holds.count]);
    }
}
