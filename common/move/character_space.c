// Finds a character's neighbours, and collides and slides its capsule.
#include "common/move/character_space.h"

#include "common/dynamics/scene_query.h"
#include "common/terrain/terrain_collide.h"

enum {
    SLIDE_CASTS_MAX = 5
};

#define SKIN CHARACTER_SKIN_METRES
// A barrier may be passed by this much, so that rounding does not count as breaking it.
#define BARRIER_SLACK_METRES 1e-6f

bool character_is_blocked_by(const body_def *own, const body_def *other) {
    const collision_filter blockers = blocker_filter(collision_class_of(own));
    return filter_admits(&blockers, collision_class_of(other));
}

static bool is_nearer(const neighbour *a, const neighbour *b) {
    return a->gap != b->gap ? a->gap < b->gap : a->id < b->id;
}

static void keep_neighbour(character_space *space, const neighbour *other) {
    neighbour *all = space->neighbours;
    if (space->count == NEIGHBOURS_MAX) {
        uint32_t farthest = 0;
        for (uint32_t i = 1; i < NEIGHBOURS_MAX; i++) {
            farthest = is_nearer(&all[farthest], &all[i]) ? i : farthest;
        }
        if (!is_nearer(other, &all[farthest])) {
            return;
        }
        memmove(&all[farthest], &all[farthest + 1], (--space->count - farthest) * sizeof *all);
    }
    uint32_t place = space->count++;
    for (; place > 0 && all[place - 1].id > other->id; place--) {
        all[place] = all[place - 1];
    }
    all[place] = *other;
}

// The broad phase over-reports, so this test on relative positions decides what is a neighbour.
static void consider(character_space *space, uint32_t slot, far_vec3 own_half, far_vec3 reach) {
    const body_store *bodies = scene_bodies(space->physics);
    body_row row = store_row(bodies, slot);
    const body_profile *profile = row_profile(bodies, row);
    if (!character_is_blocked_by(space->body, &profile->def)) {
        return;
    }
    body_state state = row_state(bodies, row);
    float fastest = vec3_length(state.velocity) + vec3_length(state.angular_velocity) * profile->outer_radius;
    if (profile->def.character || (profile->def.motion == MOTION_DYNAMIC && fastest < SLEEP_SPEED)) {
        state.velocity = state.angular_velocity = vec3(0, 0, 0);
    }
    basis axes = basis_of(state.rotation);
    far_vec3 centre = position_offset(&space->frame, &state.position);
    far_vec3 halfway = vec3_scale(state.velocity, scene_timing(space->physics)->tick_seconds / 2);
    far_vec3 half = vec3_add(vec3_add(shape_reach(&profile->def.form, &axes), vec3_abs(halfway)), own_half);
    far_vec3 gap = vec3_sub(vec3_abs(vec3_add(centre, halfway)), half);
    if (gap.x <= reach.x && gap.y <= reach.y && gap.z <= reach.z) {
        float range = vec3_length(vec3_add(own_half, reach)) + 2 * vec3_length(halfway);
        keep_neighbour(space, &(neighbour){scene_place_body(space->physics, slot, &space->frame, range),
                                           profile, centre, state.velocity, state.angular_velocity,
                                           bodies->slots.items[slot].id, slot,
                                           float_max(gap.x, float_max(gap.y, gap.z))});
    }
}

void space_gather(character_space *space, far_vec3 reach) {
    const shape *form = &space->body->form;
    far_vec3 own_half = vec3(form->radius, form->radius + form->half_extents.y, form->radius);
    const collision_filter blockers = blocker_filter(collision_class_of(space->body));
    const u32_array *found =
        scene_candidates(space->physics, space->worker, &space->frame,
                         vec3_add(vec3_add(own_half, reach), vec3(SKIN, SKIN, SKIN)), &blockers);
    space->count = 0;
    for (size_t i = 0; i < found->count; i++) {
        if (found->items[i] != space->slot) {
            consider(space, found->items[i], own_half, reach);
        }
    }
}

const neighbour *space_find(const character_space *space, far_id id) {
    for (uint32_t i = 0; i < space->count; i++) {
        if (space->neighbours[i].id == id) {
            return &space->neighbours[i];
        }
    }
    return NULL;
}

placed_shape space_capsule(const character_space *space, far_vec3 at) {
    return (placed_shape){space->body->form, at, {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}};
}

static barrier barrier_of(const manifold *touch, far_vec3 at, const neighbour *body) {
    barrier made = {
        .normal = vec3_negate(touch->normal), .distance = touch->points[0].separation, .body = body};
    for (uint32_t i = 0; i < touch->count; i++) {
        made.point = vec3_add_scaled(made.point, touch->points[i].point, 1 / (float)touch->count);
        made.distance = float_min(made.distance, touch->points[i].separation);
    }
    made.offset = vec3_dot(made.normal, at);
    return made;
}

static barrier barrier_of_character(const character_space *space, const manifold *touch, far_vec3 at,
                                    const neighbour *other) {
    barrier made = barrier_of(touch, at, other);
    // Two on one axis would both leave by the same way.
    if (made.normal.y == 0 && vec3_length(level(vec3_sub(other->centre, at))) < 1e-4f) {
        bool first = scene_bodies(space->physics)->slots.items[space->slot].id < other->id;
        made.normal = vec3(first ? -1 : 1, 0, 0);
    }
    made.offset = vec3_dot(made.normal, at) - float_max(made.distance - SKIN, 0) / 2;
    return made;
}

void space_contacts(const character_space *space, far_vec3 at, float margin, float stride,
                    barrier_set *found) {
    const placed_shape capsule = space_capsule(space, at);
    manifold touches[TERRAIN_MAX_MANIFOLDS];
    found->count =
        space->ground ? terrain_collide(space->ground, &space->frame, &capsule, margin, touches) : 0;
    for (uint32_t i = 0; i < found->count; i++) {
        found->items[i] = barrier_of(&touches[i], at, NULL);
    }
    for (uint32_t i = 0; i < space->count && found->count < BARRIERS_MAX - SLIDE_CASTS_MAX; i++) {
        const neighbour *other = &space->neighbours[i];
        bool character = other->profile->def.character;
        if (!(space->skip_moving && neighbour_moves(other)) &&
            collide_shapes(&capsule, &other->solid, character ? margin + 2 * stride : margin, touches)) {
            found->items[found->count++] =
                character ? barrier_of_character(space, touches, at, other) : barrier_of(touches, at, other);
        }
    }
}

bool space_cast(const character_space *space, far_vec3 from, far_vec3 direction, float distance,
                barrier *hit) {
    const placed_shape capsule = space_capsule(space, from);
    far_vec3 travel = vec3_scale(direction, distance);
    cast_hit first = {.fraction = 2};
    const neighbour *body = NULL;
    cast_hit next;
    if (space->ground && terrain_cast_shape(space->ground, &space->frame, &capsule, travel, &next) &&
        !next.started_inside) {
        first = next;
    }
    for (uint32_t i = 0; i < space->count; i++) {
        const neighbour *other = &space->neighbours[i];
        if (!(space->skip_moving && neighbour_moves(other)) &&
            cast_shape(&capsule, travel, &other->solid, &next) && !next.started_inside &&
            next.fraction < first.fraction) {
            first = next;
            body = other;
        }
    }
    float at_hit = vec3_dot(first.normal, vec3_add_scaled(from, travel, first.fraction));
    *hit = (barrier){first.normal, float_min(at_hit + SKIN, vec3_dot(first.normal, from)), first.point,
                     first.fraction * distance, body};
    return first.fraction <= 1;
}

static float shortfall(const barrier *wall, far_vec3 point) {
    return wall->offset - vec3_dot(wall->normal, point);
}

// Moves along `way` until `wall` is met. Where the way runs along the wall, the casts are the guard.
static far_vec3 meet_along(const barrier *wall, far_vec3 point, far_vec3 way) {
    float rate = vec3_dot(wall->normal, way);
    return float_abs(rate) > 1e-5f ? vec3_add_scaled(point, way, shortfall(wall, point) / rate) : point;
}

// A point that breaks one more barrier has its answer on that barrier: first a face, then a crease,
// then a corner (Seidel's incremental method).
far_vec3 barriers_nearest(const barrier_set *set, far_vec3 target) {
    const barrier *all = set->items;
    far_vec3 point = target;
    for (uint32_t i = 0; i < set->count; i++) {
        if (shortfall(&all[i], point) <= BARRIER_SLACK_METRES) {
            continue;
        }
        far_vec3 on_face = meet_along(&all[i], target, all[i].normal);
        point = on_face;
        for (uint32_t j = 0; j < i; j++) {
            if (shortfall(&all[j], point) <= BARRIER_SLACK_METRES) {
                continue;
            }
            far_vec3 crease = vec3_cross(all[i].normal, all[j].normal);
            point = meet_along(&all[j], on_face, vec3_cross(crease, all[i].normal));
            for (uint32_t k = 0; k < j; k++) {
                if (shortfall(&all[k], point) > BARRIER_SLACK_METRES) {
                    point = meet_along(&all[k], point, crease);
                }
            }
        }
    }
    return point;
}

// Steep ground stops the level part of the move as a wall would, and walkable ground then lifts it.
static far_vec3 aim_on_foot(const character_space *space, const barrier_set *set, far_vec3 from,
                            far_vec3 target) {
    barrier_set walls;
    walls.count = 0;
    for (uint32_t i = 0; i < set->count; i++) {
        far_vec3 normal = set->items[i].normal;
        float size = vec3_length(level(normal));
        if (normal.y < space->walkable_y && normal.y > -0.1f && size > 1e-3f) {
            float offset = set->items[i].offset - normal.y * float_max(from.y, target.y);
            walls.items[walls.count++] = (barrier){vec3_scale(level(normal), 1 / size),
                                                   float_min(offset, vec3_dot(level(normal), from)) / size};
        }
    }
    target = barriers_nearest(&walls, target);
    for (uint32_t i = 0; i < set->count; i++) {
        if (set->items[i].normal.y >= space->walkable_y) {
            target.y += float_max(shortfall(&set->items[i], target), 0) / set->items[i].normal.y;
        }
    }
    return target;
}

// A cast says nothing of terrain that it starts inside, so from there a move must be too short to tunnel.
static bool starts_in_terrain(const barrier_set *set) {
    bool inside = false;
    for (uint32_t i = 0; i < set->count; i++) {
        inside |= !set->items[i].body && set->items[i].distance < 0;
    }
    return inside;
}

far_vec3 space_slide(const character_space *space, barrier_set *set, far_vec3 from, far_vec3 target,
                     slide_style style) {
    float longest = starts_in_terrain(set) ? space->body->form.radius / 2
                                           : vec3_length(vec3_sub(target, from)) / space->walkable_y + SKIN;
    for (int cast = 0; cast < SLIDE_CASTS_MAX && set->count < BARRIERS_MAX; cast++) {
        far_vec3 goal = style == SLIDE_ON_FOOT ? aim_on_foot(space, set, from, target) : target;
        far_vec3 move = vec3_limit(vec3_sub(barriers_nearest(set, goal), from), longest);
        float length = vec3_length(move);
        if (length < 4 * LATTICE_METRES) {
            break;
        }
        far_vec3 direction = vec3_scale(move, 1 / length);
        barrier *hit = &set->items[set->count];
        if (!space_cast(space, from, direction, length + 2 * SKIN, hit)) {
            return vec3_add(from, move);
        }
        set->count++;
        float clear = hit->distance - SKIN / float_max(-vec3_dot(hit->normal, direction), 1e-3f);
        if (clear >= length) {
            return vec3_add(from, move);
        }
        from = vec3_add_scaled(from, direction, float_max(clear, 0));
    }
    return from;
}
