// Characters among each other. They are upright and all move at once, so they meet sideways only: none stands
// on another or holds it down, and one that drops onto another is moved aside as it falls.
#include "common/base/random.h"
#include "common/math/trig.h"
#include "common/move/character_space.h"

// Two that are nearer than this move apart, until they have the whole skin between them.
#define CROWDED_METRES (0.3f * SKIN)
// Of an overlap's depth. A heap that began in a line would otherwise stay in one, and take long to spread.
#define SCATTER_SHARE 0.1f

typedef struct {
    far_vec3 away; // from the other, and level
    float gap;     // along that
} level_gap;

// A direction that depends on the pair alone, and is the opposite one for the other of the two.
static far_vec3 direction_of_pair(far_id own, far_id other) {
    uint64_t draw = own < other ? mix_in(mix64(own), other) : mix_in(mix64(other), own);
    far_vec3 direction = {0};
    float_sin_cos((float)(draw >> 48) * (2 * FLOAT_PI / 65536), &direction.z, &direction.x);
    return own < other ? direction : vec3_negate(direction);
}

// As the tick began. False when one is wholly above the other.
static bool measure_gap(const character_space *space, const neighbour *other, level_gap *found) {
    const shape *form = &space->body->form;
    float radii = form->radius + other->profile->radius;
    float above =
        float_max(float_abs(other->centre.y) - (form->half_extents.y + other->profile->half_extents.y), 0);
    if (above >= radii) {
        return false;
    }
    far_vec3 away = level(vec3_negate(other->centre));
    found->gap = vec3_length(away) - float_sqrt(radii * radii - above * above);
    if (found->gap < CROWDED_METRES) {
        far_vec3 scatter = direction_of_pair(store_id(scene_bodies(space->physics), space->slot), other->id);
        away = vec3_add_scaled(away, scatter, SCATTER_SHARE * (CROWDED_METRES - found->gap));
    }
    found->away = vec3_normalize_or(away, vec3(1, 0, 0));
    return true;
}

// Each of two may close half of the gap, so they cannot overlap whatever the other does.
void crowd_add_barriers(const character_space *space, far_vec3 at, float stride, barrier_set *set) {
    float range = 2 * (vec3_length(level(at)) + stride) + SKIN;
    for (uint32_t i = 0; i < space->characters.count && set->count < CONTACTS_MAX; i++) {
        const neighbour *other = &space->characters.items[i];
        level_gap apart;
        if (other->gap <= range && measure_gap(space, other, &apart) && apart.gap <= range) {
            float offset = vec3_dot(apart.away, at);
            if (apart.gap >= CROWDED_METRES) {
                offset = float_min(offset, -float_max(apart.gap - SKIN, 0) / 2);
            }
            set->items[set->count++] =
                (barrier){.normal = apart.away, .offset = offset, .distance = apart.gap, .body = other};
        }
    }
}

// No other character bars this move. It may press into one, which then moves in its turn, so that a heap
// spreads from the inside.
far_vec3 crowd_way_out(const character_space *space) {
    far_vec3 way_out = vec3(0, 0, 0);
    for (uint32_t i = 0; i < space->characters.count; i++) {
        const neighbour *other = &space->characters.items[i];
        level_gap apart;
        if (other->gap < SKIN && measure_gap(space, other, &apart) && apart.gap < CROWDED_METRES) {
            way_out = vec3_add_scaled(way_out, apart.away, (SKIN - apart.gap) / 2);
        }
    }
    return way_out;
}
