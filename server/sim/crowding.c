// Counts bodies that are placed inside each other, by what they collide with.
#include "server/sim/crowding.h"

#include "common/base/random.h"
#include "common/dynamics/scene_query.h"

typedef struct {
    crowd_group groups[CROWD_GROUPS_MAX];
    size_t count;
} crowd;

void crowd_tally_free(crowd_tally *tally) {
    cell_map_free(&tally->cubes);
    ARRAY_FREE(tally->groups);
}

// Characters stop each other, and are stopped by fixed bodies, without any contact.
static collision_filter partner_filter(collision_class own) {
    collision_filter filter = contact_filter(own);
    filter.roles |= own.role & (COLLIDER_CHARACTER | COLLIDER_PASSER) ? COLLIDER_FIXED : 0;
    filter.roles |= own.role & COLLIDER_FIXED ? COLLIDER_CHARACTER | COLLIDER_PASSER : 0;
    filter.roles |= own.role & COLLIDER_CHARACTER;
    return filter;
}

static bool same_class(collision_class a, collision_class b) {
    return a.layer == b.layer && a.mask == b.mask && a.role == b.role;
}

static void crowd_add(crowd *here, collision_class what, uint32_t count) {
    size_t at = 0;
    while (at < here->count && at < CROWD_GROUPS_MAX - 1 && !same_class(here->groups[at].what, what)) {
        at++;
    }
    if (at == here->count) {
        here->groups[here->count++] = (crowd_group){0};
    }
    here->groups[at].what = collision_class_union(here->groups[at].what, what);
    here->groups[at].count += count;
}

// How many a body of the crowd collides with.
static uint32_t count_partners(const crowd *here, collision_class own) {
    const collision_filter filter = partner_filter(own);
    uint32_t partners = 0;
    for (size_t i = 0; i < here->count; i++) {
        partners += filter_admits(&filter, here->groups[i].what) ? here->groups[i].count : 0;
    }
    return partners - filter_admits(&filter, own);
}

static bool has_busy_partner(const crowd *here, collision_class own) {
    const collision_filter filter = partner_filter(own);
    for (size_t i = 0; i < here->count; i++) {
        if (filter_admits(&filter, here->groups[i].what) &&
            count_partners(here, here->groups[i].what) >= OVERLAPPING_BODIES_MAX) {
            return true;
        }
    }
    return false;
}

// Returns one more than the index of the cube's first group.
static uint32_t tally_body(crowd_tally *tally, const entity_def *def, uint32_t copies) {
    const far_position *at = &def->state.position;
    int shift = 31 - __builtin_clz((uint32_t)(shape_inner_radius(&def->body.form) * LATTICE_PER_METRE));
    int64_t cube[3];
    FOR_AXES (axis) {
        cube[axis] = (int64_t)mix_in(mix_in((uint64_t)shift, (uint64_t)at->chunk[axis]),
                                     (uint32_t)position_lattice(at, axis) >> shift);
    }
    const collision_class what = collision_class_of(&def->body);
    uint32_t first = cell_map_find(&tally->cubes, cube);
    if (!first) {
        ARRAY_PUSH(tally->groups, (crowd_group){what, copies});
        cell_map_insert(&tally->cubes, cube, (uint32_t)tally->groups.count);
        return (uint32_t)tally->groups.count;
    }
    uint32_t link = first;
    for (size_t seen = 1; seen < CROWD_GROUPS_MAX && !same_class(tally->groups.items[link - 1].what, what);
         seen++) {
        if (!tally->groups.items[link - 1].next) {
            ARRAY_PUSH(tally->groups, (crowd_group){what});
            tally->groups.items[link - 1].next = (uint32_t)tally->groups.count;
        }
        link = tally->groups.items[link - 1].next;
    }
    crowd_group *group = &tally->groups.items[link - 1];
    group->what = collision_class_union(group->what, what);
    group->count += copies;
    return first;
}

static void gather_tallied(crowd *here, const crowd_tally *tally, uint32_t first) {
    here->count = 0;
    for (uint32_t link = first; link; link = tally->groups.items[link - 1].next) {
        here->groups[here->count++] = tally->groups.items[link - 1];
    }
}

// Adds the scene's bodies that the newcomer is inside, if there may be at least `least` of them.
static void gather_present(crowd *here, const scene *physics, const entity_def *def,
                           const collision_filter *among, size_t least) {
    float radius = float_min(shape_inner_radius(&def->body.form), BODY_MAX_DYNAMIC_METRES);
    const body_store *bodies = scene_bodies(physics);
    const u32_array *near =
        scene_candidates(physics, 0, &def->state.position, vec3(radius, radius, radius), among);
    for (size_t i = 0; i < near->count && near->count >= least; i++) {
        body_row row = store_row(bodies, near->items[i]);
        const body_profile *profile = row_profile(bodies, row);
        const collision_class what = collision_class_of(&profile->def);
        if (among && !filter_admits(among, what)) {
            continue;
        }
        far_position at = row_position(bodies, row);
        if (vec3_length(position_offset(&def->state.position, &at)) <
            1.99f * float_min(radius, profile->inner_radius)) {
            crowd_add(here, what, 1);
        }
    }
}

// The bodies that the newcomer passes through may be very many, so they are looked at last.
bool crowd_tally_add(crowd_tally *tally, const scene *physics, const entity_def *def, uint32_t copies,
                     const char *field, failure *why) {
    const collision_class own = collision_class_of(&def->body);
    const collision_filter partners = partner_filter(own);
    uint32_t first = tally_body(tally, def, copies);
    crowd here;
    gather_tallied(&here, tally, first);
    uint32_t tallied = count_partners(&here, own);
    if (physics && tallied < OVERLAPPING_BODIES_MAX) {
        gather_present(&here, physics, def, &partners, OVERLAPPING_BODIES_MAX - tallied);
    }
    if (count_partners(&here, own) < OVERLAPPING_BODIES_MAX) {
        return true;
    }
    if (physics) {
        gather_tallied(&here, tally, first);
        gather_present(&here, physics, def, NULL, 0);
    }
    return !has_busy_partner(&here, own) ||
           refuse(why, FAILURE_TOO_LARGE, field,
                  "more than %d bodies that collide would be inside each other; space them out, or give them "
                  "a mask that lets them pass",
                  OVERLAPPING_BODIES_MAX);
}
