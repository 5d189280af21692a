// Finds a character's neighbours, and collides and slides its capsule.
#include "common/move/character_space.h"

#include "common/dynamics/scene_query.h"
#include "common/terrain/terrain_collide.h"

// A barrier may be passed by this much, so that rounding does not count as breaking it.
#define BARRIER_SLACK_METRES 1e-6f
// Covers the tolerance of a cast, and the rounding in the axes of the largest body.
#define BOUNDS_SLACK_METRES 0.002f
// A direction this near to a surface's own runs along it.
#define GRAZING_SINE 1e-4f

bool character_is_blocked_by(const body_def *own, const body_def *other) {
    const collision_filter blockers = blocker_filter(collision_class_of(own));
    return filter_admits(&blockers, collision_class_of(other));
}

// What cannot be pushed comes first, since nothing else keeps the character out of it.
static bool matters_more(const neighbour *a, const neighbour *b) {
    if (neighbour_is_dynamic(a) != neighbour_is_dynamic(b)) {
        return neighbour_is_dynamic(b);
    }
    return a->gap != b->gap ? a->gap < b->gap : a->id < b->id;
}

static void keep_neighbour(neighbour_list *list, const neighbour *other) {
    neighbour *all = list->items;
    if (list->count == NEIGHBOURS_MAX) {
        uint32_t least = 0;
        for (uint32_t i = 1; i < NEIGHBOURS_MAX; i++) {
            least = matters_more(&all[least], &all[i]) ? i : least;
        }
        if (!matters_more(other, &all[least])) {
            return;
        }
        memmove(&all[least], &all[least + 1], (--list->count - least) * sizeof *all);
    }
    uint32_t place = list->count++;
    for (; place > 0 && all[place - 1].id > other->id; place--) {
        all[place] = all[place - 1];
    }
    all[place] = *other;
}

typedef struct {
    far_vec3 own_half, reach;
    bool by_distance; // there are too many bodies, and their bounds are too coarse to choose among them
} gathering;

static float largest_of(far_vec3 v) {
    return float_max(v.x, float_max(v.y, v.z));
}

static bool is_within(far_vec3 gap, far_vec3 reach) {
    return gap.x <= reach.x && gap.y <= reach.y && gap.z <= reach.z;
}

// The broad phase over-reports, so this test on relative positions decides what is a neighbour.
static void consider(character_space *space, uint32_t slot, const gathering *wanted) {
    const body_store *bodies = scene_bodies(space->physics);
    body_row row = store_row(bodies, slot);
    const body_profile *profile = row_profile(bodies, row);
    if (!character_is_blocked_by(space->body, &profile->def)) {
        return;
    }
    const far_position position = row_position(bodies, row);
    far_vec3 centre = position_offset(&space->frame, &position);
    if (profile->def.character) {
        float radius = profile->radius;
        far_vec3 half = vec3(radius, radius + profile->half_extents.y, radius);
        far_vec3 gap = vec3_sub(vec3_abs(centre), vec3_add(half, wanted->own_half));
        if (is_within(gap, wanted->reach)) {
            keep_neighbour(&space->characters, &(neighbour){.profile = profile,
                                                            .centre = centre,
                                                            .id = store_id(bodies, slot),
                                                            .slot = slot,
                                                            .gap = largest_of(gap)});
        }
        return;
    }
    far_vec3 velocity = row_vec3(row.block->velocity, row.lane);
    far_vec3 spin = row_vec3(row.block->spin, row.lane);
    float rate = vec3_length(spin);
    if (profile->def.motion == MOTION_DYNAMIC &&
        vec3_length(velocity) + rate * profile->outer_radius < SLEEP_SPEED) {
        velocity = spin = vec3(0, 0, 0);
        rate = 0;
    }
    float seconds = scene_timing(space->physics)->tick_seconds;
    float swing = float_min(rate * seconds, 2) * profile->core_radius;
    basis axes = basis_of(row_rotation(row));
    far_vec3 halfway = vec3_scale(velocity, seconds / 2);
    float outer = profile->outer_radius;
    far_vec3 turned = vec3_min(vec3_add(shape_reach(&profile->def.form, &axes), vec3(swing, swing, swing)),
                               vec3(outer, outer, outer));
    far_vec3 half = vec3_add(vec3_add(turned, vec3_abs(halfway)), wanted->own_half);
    far_vec3 gap = vec3_sub(vec3_abs(vec3_add(centre, halfway)), half);
    if (!is_within(gap, wanted->reach)) {
        return;
    }
    float travel = 2 * vec3_length(halfway) + swing;
    float range = vec3_length(vec3_add(wanted->own_half, wanted->reach)) + travel;
    neighbour other = {scene_place_body(space->physics, slot, &space->frame, range),
                       profile,
                       centre,
                       velocity,
                       spin,
                       store_id(bodies, slot),
                       slot,
                       largest_of(gap)};
    far_vec3 padded =
        vec3_add_scaled(vec3(BOUNDS_SLACK_METRES, BOUNDS_SLACK_METRES, BOUNDS_SLACK_METRES), half, 1.000001f);
    other.low = vec3_sub(vec3_add(centre, halfway), padded);
    other.high = vec3_add(vec3_add(centre, halfway), padded);
    if (wanted->by_distance) {
        const placed_shape capsule = space_capsule(space, vec3(0, 0, 0));
        other.gap = shape_distance(&capsule, &other.solid).distance - travel;
    }
    keep_neighbour(&space->bodies, &other);
}

void space_gather(character_space *space, far_vec3 reach) {
    const shape *form = &space->body->form;
    gathering wanted = {vec3(form->radius, form->radius + form->half_extents.y, form->radius), reach, false};
    const collision_filter blockers = blocker_filter(collision_class_of(space->body));
    const u32_array *found =
        scene_candidates(space->physics, space->worker, &space->frame,
                         vec3_add(vec3_add(wanted.own_half, reach), vec3(SKIN, SKIN, SKIN)), &blockers);
    space->reach = reach;
    do {
        space->bodies.count = space->characters.count = 0;
        for (size_t i = 0; i < found->count; i++) {
            if (found->items[i] != space->slot) {
                consider(space, found->items[i], &wanted);
            }
        }
        wanted.by_distance = !wanted.by_distance && space->bodies.count == NEIGHBOURS_MAX;
    } while (wanted.by_distance);
}

const neighbour *space_find(const character_space *space, far_id id) {
    for (uint32_t i = 0; i < space->bodies.count; i++) {
        if (space->bodies.items[i].id == id) {
            return &space->bodies.items[i];
        }
    }
    return NULL;
}

placed_shape space_capsule(const character_space *space, far_vec3 at) {
    return (placed_shape){space->body->form, at, {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}};
}

barrier barrier_of_contact(const manifold *touch, far_vec3 at, const neighbour *body) {
    barrier made = {.normal = vec3_negate(touch->normal),
                    .distance = least_separation(touch),
                    .body = body,
                    .material = touch->material};
    for (uint32_t i = 0; i < touch->count; i++) {
        made.point = vec3_add_scaled(made.point, touch->points[i].point, 1 / (float)touch->count);
    }
    made.offset = vec3_dot(made.normal, at);
    return made;
}

// Whether a capsule whose centre stays within `low` and `high` may touch it.
static inline bool may_meet(const neighbour *other, far_vec3 low, far_vec3 high) {
    return !other->passed &&
           largest_of(vec3_max(vec3_sub(other->low, high), vec3_sub(low, other->high))) <= 0;
}

void space_contacts(const character_space *space, far_vec3 at, float margin, barrier_set *found) {
    const placed_shape capsule = space_capsule(space, at);
    manifold touches[TERRAIN_MAX_MANIFOLDS];
    found->count =
        space->ground ? terrain_collide(space->ground, &space->frame, &capsule, margin, touches) : 0;
    for (uint32_t i = 0; i < found->count; i++) {
        found->items[i] = barrier_of_contact(&touches[i], at, NULL);
    }
    const far_vec3 around = vec3(margin, margin, margin);
    for (uint32_t i = 0; i < space->bodies.count && found->count < CONTACTS_MAX; i++) {
        const neighbour *other = &space->bodies.items[i];
        if (may_meet(other, vec3_sub(at, around), vec3_add(at, around)) &&
            collide_shapes(&capsule, &other->solid, margin, touches)) {
            found->items[found->count++] = barrier_of_contact(touches, at, other);
        }
    }
}

static bool goes_deeper(far_vec3 direction, far_vec3 normal) {
    return vec3_dot(direction, normal) < -GRAZING_SINE;
}

static bool cast_at_terrain(const character_space *space, const placed_shape *capsule, far_vec3 direction,
                            float distance, cast_hit *hit) {
    if (!terrain_cast_shape(space->ground, &space->frame, capsule, vec3_scale(direction, distance), hit)) {
        return false;
    }
    if (!hit->started_inside) {
        return true;
    }
    manifold touches[TERRAIN_MAX_MANIFOLDS];
    uint32_t count = terrain_collide(space->ground, &space->frame, capsule, SKIN, touches);
    for (uint32_t i = 0; i < count; i++) {
        const barrier wall = barrier_of_contact(&touches[i], capsule->centre, NULL);
        if (goes_deeper(direction, wall.normal)) {
            *hit = (cast_hit){.point = wall.point, .normal = wall.normal, .material = wall.material};
            return true;
        }
    }
    return false;
}

bool space_cast(const character_space *space, far_vec3 from, far_vec3 direction, float distance,
                barrier *hit) {
    const placed_shape capsule = space_capsule(space, from);
    far_vec3 travel = vec3_scale(direction, distance);
    cast_hit first = {.fraction = 2};
    const neighbour *body = NULL;
    cast_hit next;
    if (space->ground && cast_at_terrain(space, &capsule, direction, distance, &next)) {
        first = next;
    }
    const far_vec3 low = vec3_min(from, vec3_add(from, travel));
    const far_vec3 high = vec3_max(from, vec3_add(from, travel));
    for (uint32_t i = 0; i < space->bodies.count; i++) {
        const neighbour *other = &space->bodies.items[i];
        if (may_meet(other, low, high) && cast_shape(&capsule, travel, &other->solid, &next) &&
            next.fraction < first.fraction && (!next.started_inside || goes_deeper(direction, next.normal))) {
            first = next;
            body = other;
        }
    }
    float at_hit = vec3_dot(first.normal, vec3_add_scaled(from, travel, first.fraction));
    *hit = (barrier){first.normal, float_min(at_hit + SKIN, vec3_dot(first.normal, from)),
                     first.point,  first.fraction * distance,
                     body,         first.material};
    return first.fraction <= 1;
}

static float shortfall(const barrier *wall, far_vec3 point) {
    return wall->offset - vec3_dot(wall->normal, point);
}

// Moves along `way`, which has length 1 or is zero, until `wall` is met. Where the way runs along the wall,
// the casts are the guard.
static far_vec3 meet_along(const barrier *wall, far_vec3 point, far_vec3 way) {
    float rate = vec3_dot(wall->normal, way);
    return float_abs(rate) > GRAZING_SINE ? vec3_add_scaled(point, way, shortfall(wall, point) / rate)
                                          : point;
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
            far_vec3 crease = vec3_normalize_or(vec3_cross(all[i].normal, all[j].normal), vec3(0, 0, 0));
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

// Nothing is known of the bodies beyond the reach.
static far_vec3 within_reach(const character_space *space, far_vec3 from, far_vec3 move) {
    float share = 1;
    FOR_AXES (axis) {
        float along = vec3_axis(move, axis);
        float room = vec3_axis(space->reach, axis) - (along < 0 ? -1.0f : 1.0f) * vec3_axis(from, axis);
        if (float_abs(along) > room) {
            share = room > 0 ? float_min(share, room / float_abs(along)) : 0;
        }
    }
    return vec3_scale(move, share);
}

far_vec3 space_slide(const character_space *space, barrier_set *set, far_vec3 from, far_vec3 target,
                     slide_style style) {
    float longest = starts_in_terrain(set) ? space->body->form.radius / 2
                                           : vec3_length(vec3_sub(target, from)) / space->walkable_y + SKIN;
    for (int cast = 0; cast < SLIDE_CASTS_MAX && set->count < BARRIERS_MAX; cast++) {
        far_vec3 goal = style == SLIDE_ON_FOOT ? aim_on_foot(space, set, from, target) : target;
        far_vec3 move =
            within_reach(space, from, vec3_limit(vec3_sub(barriers_nearest(set, goal), from), longest));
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
        hit->struck = true;
        from = vec3_add_scaled(from, direction, float_max(clear, 0));
        longest -= float_max(clear, 0);
    }
    return from;
}
