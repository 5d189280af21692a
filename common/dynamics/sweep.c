// The last word on where a body may go: not through, and not far into, terrain or a body that stands still.
//
// Contacts look ahead along the path that a body starts the tick on, so a body with no contact is safe. One
// that has contacts may be sent along another path, or be pressed harder than a soft contact can resist. Two
// guards act on the move that the solver has chosen for it:
//
//   the sweep    follows the move, turning included, and cuts it short where the body is half its inner
//                radius into something. It is then still on the side that it came from.
//   the lift     takes the body straight out again, as far as the depth that a hard press is allowed.
//
// Whatever pushed the body goes on into it, since only the body can give way. A body that begins the tick
// deeper than these limits, as when it was placed there, may not go deeper and is eased out.
#include "common/dynamics/body_motion.h"
#include "common/dynamics/scene_query.h"
#include "common/terrain/terrain_turning.h"

enum {
    SWEEP_GRAIN = 256,
    BOUNDS_UNITS_PER_METRE = 128,
    EASING_LIFTS = 4, // after these, a body that is caught between two things need only go no deeper
    LIFTS_MAX = 10
};

// Of a body's inner radius: both how deep the sweep lets it go, and the move that needs one.
#define SWEEP_SHARE 0.5f
// How deep a body may be pressed: this, or that share of its inner radius if it is less.
#define PRESSED_METRES 0.02f
#define PRESSED_SHARE 0.25f
// A body that is deeper loses this share of the excess each second, at up to that speed. A contact does more.
#define EASING_RATE 6.0f
#define EASING_SPEED 1.0f
#define ROUNDING_METRES 0.00002f

// One body, and the frame of where it began the tick.
typedef struct {
    const scene *physics;
    const near_body *body;
    terrain_view *ground; // NULL when it meets none
    const uint32_t *stills;
    size_t still_count;
    float reach; // all that matters is this near
    moving_shape path;
} guard;

static float pressed_depth(const body_profile *profile) {
    return float_min(PRESSED_METRES, PRESSED_SHARE * profile->inner_radius);
}

// A rebound begins late, and meets other bodies where their own velocities have taken them by then.
static float rebound_time_to(const guard *state, body_row row, float start) {
    const scene *physics = state->physics;
    const body_profile *profile = row_profile(&physics->bodies, row);
    const far_position at = row_position(&physics->bodies, row);
    far_vec3 offset = position_offset(&state->body->position, &at);
    float seconds = physics->timing.tick_seconds;
    far_vec3 coasting = vec3_scale(row_vec3(row.block->velocity, row.lane), seconds);
    if (spheres_pass(vec3_sub(vec3_add_scaled(offset, coasting, start), state->path.start.centre),
                     vec3_add_scaled(state->path.travel, coasting, start - 1),
                     profile->outer_radius + state->body->profile->outer_radius)) {
        return 1;
    }
    const near_body other = near_body_of(physics, row.block->slot[row.lane]);
    uint32_t slot = row.block->slot[row.lane];
    uint32_t index = index_if_near(physics, slot);
    bool held_up = slot_is_asleep(physics, slot) || (index && physics->in_contact.items[index]);
    const moving_shape whole = motion_of(&other, offset, held_up ? coasting : other.travel, other.turn);
    const moving_shape rest = moving_shape_from(&whole, start);
    float depth = pressed_depth(state->body->profile);
    float time;
    return cast_turning(&state->path, &rest, (overlap_limit){depth, depth / 2}, &time) ? time : 1;
}

// Its velocity in its row no longer says where it goes.
static bool has_bounced(const scene *physics, uint32_t slot) {
    return physics->solving.bodies.items[index_if_near(physics, slot)].last_bounce;
}

// Bounds are much cheaper to read than rows. They wrap, so this may say yes for a body that is far away.
static bool bounds_overlap(const swept_bounds *bounds, const far_position *at, far_vec3 half) {
    bool overlap = true;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        uint32_t middle = (uint32_t)at->chunk[axis] * (FAR_CHUNK_METRES * BOUNDS_UNITS_PER_METRE) +
                          (uint32_t)(at->local[axis] * BOUNDS_UNITS_PER_METRE);
        float apart = (float)(int16_t)((bounds->axis[axis] >> 16) - middle);
        overlap &= float_abs(apart) <=
                   (float)(bounds->axis[axis] & 0xffff) + vec3_axis(half, axis) * BOUNDS_UNITS_PER_METRE + 1;
    }
    return overlap;
}

// Looks round the whole of the body's path, and as far beyond as it may be lifted. Returns the share of the
// path that moving bodies leave clear, which matters only to a rebound.
static float look_around(guard *state, uint32_t worker, uint32_t index) {
    const scene *physics = state->physics;
    const body_profile *profile = state->body->profile;
    const body_passage *passage = &physics->passages.items[index];
    far_vec3 middle = vec3_add_scaled(state->path.start.centre, state->path.travel, 0.5f);
    float around = profile->outer_radius + profile->inner_radius + 0.01f;
    far_vec3 half = vec3_add_scaled(vec3(around, around, around), vec3_abs(state->path.travel), 0.5f);
    state->reach = vec3_length(middle) + vec3_length(half);
    if (physics->obstacles == 0 && !passage->rebounds) {
        return 1;
    }
    collision_filter filter = solid_filter(&profile->def);
    filter.roles &= passage->rebounds ? UINT32_MAX : ~(uint32_t)COLLIDER_DYNAMIC;
    const far_position at = position_moved(state->body->position, middle);
    const u32_array *found = scene_candidates(physics, worker, &at, half, &filter);
    state->stills = found->items;
    float clear = 1;
    for (size_t i = 0; i < found->count; i++) {
        uint32_t slot = found->items[i];
        if (!bounds_overlap(&physics->bounds.items[slot], &at, half)) {
            continue;
        }
        body_row row = store_row(&physics->bodies, slot);
        const body_def *def = &row_profile(&physics->bodies, row)->def;
        if (!filter_admits(&filter, collision_class_of(def)) || slot == physics->near_slots.items[index]) {
            continue;
        }
        if (def->motion != MOTION_DYNAMIC && vec3_is_zero(row_vec3(row.block->velocity, row.lane)) &&
            vec3_is_zero(row_vec3(row.block->spin, row.lane))) {
            found->items[state->still_count++] = slot;
        } else if (passage->rebounds && !has_bounced(physics, slot)) {
            clear = float_min(clear, rebound_time_to(state, row, passage->first_touch));
        }
    }
    return clear;
}

static placed_shape place_still(const guard *state, size_t index) {
    return scene_place_body(state->physics, state->stills[index], &state->body->position, state->reach);
}

// The share of its path that the body may take.
static float sweep(const guard *state) {
    float inner = state->body->profile->inner_radius;
    const overlap_limit limit = {SWEEP_SHARE * inner, SWEEP_SHARE * inner / 8};
    float clear = 1;
    float time;
    if (state->ground && terrain_cast_turning(state->ground, &state->body->position, &state->path, limit,
                                              &(known_surfaces){0}, &time)) {
        clear = time;
    }
    for (size_t i = 0; i < state->still_count; i++) {
        if (cast_turning(&state->path, &(moving_shape){place_still(state, i)}, limit, &time)) {
            clear = float_min(clear, time);
        }
    }
    return clear;
}

typedef struct {
    float depth;
    far_vec3 way_out;
} overlap;

// Past the last of the still bodies comes terrain.
static overlap overlap_with(const guard *state, size_t index, const placed_shape *body) {
    overlap deepest = {0};
    manifold touches[TERRAIN_MAX_MANIFOLDS];
    if (index < state->still_count) {
        const placed_shape still = place_still(state, index);
        return collide_shapes(&still, body, 0, touches)
                   ? (overlap){-least_separation(touches), touches->normal}
                   : deepest;
    }
    uint32_t count =
        state->ground ? terrain_collide(state->ground, &state->body->position, body, 0, touches) : 0;
    for (uint32_t i = 0; i < count; i++) {
        if (-least_separation(&touches[i]) > deepest.depth) {
            deepest = (overlap){-least_separation(&touches[i]), vec3_negate(touches[i].normal)};
        }
    }
    return deepest;
}

// The overlap that is furthest past what is allowed, with that excess as its depth.
static overlap worst_excess(const guard *state, const placed_shape *end, float easing_seconds) {
    float pressed = pressed_depth(state->body->profile);
    overlap worst = {0};
    far_id worst_id = 0;
    for (size_t i = 0; i <= state->still_count; i++) {
        overlap found = overlap_with(state, i, end);
        if (found.depth <= pressed) {
            continue;
        }
        float beyond = float_max(overlap_with(state, i, &state->path.start).depth - pressed, 0);
        float eased = float_min(EASING_RATE * beyond, EASING_SPEED) * easing_seconds;
        found.depth -= pressed + float_max(beyond - eased, 0);
        far_id id = i < state->still_count ? store_id(&state->physics->bodies, state->stills[i]) : 0;
        if (found.depth > worst.depth || (found.depth == worst.depth && id < worst_id)) {
            worst = found;
            worst_id = id;
        }
    }
    return worst;
}

// Moves `end` out of what it is too deep in, the deepest first. False when there is no room for it nearby.
static bool lift(const guard *state, placed_shape *end) {
    const far_vec3 from = end->centre;
    for (int lifts = 0; lifts < LIFTS_MAX; lifts++) {
        end->centre = lifts == EASING_LIFTS ? from : end->centre;
        overlap worst =
            worst_excess(state, end, lifts < EASING_LIFTS ? state->physics->timing.tick_seconds : 0);
        if (worst.depth <= ROUNDING_METRES) {
            return true;
        }
        end->centre = vec3_add_scaled(end->centre, worst.way_out, worst.depth);
        if (vec3_length(vec3_sub(end->centre, from)) > state->body->profile->inner_radius) {
            break;
        }
    }
    return false;
}

// Ends the move at `time` on the path, and lifts the body from there.
static void stop_at(const guard *state, solver *solving, uint32_t index, float time) {
    solver_move *move = &solving->moves.items[index];
    placed_shape end = moving_shape_at(&state->path, time);
    const far_vec3 reached = end.centre;
    if (!lift(state, &end)) {
        // Between two sides, as in a seam that it has sunk into, it may have room to slide but not to turn.
        end = state->path.start;
        end.centre = reached;
        end = lift(state, &end) ? end : state->path.start;
        time = 0;
    }
    move->moved = end.centre;
    if (time < 1) {
        far_vec3 *spin = &solving->bodies.items[index].spin;
        const body_attitude last = attitude_on(state->body, &state->path, move->turned, *spin, time);
        solving->extras.items[index].rotation = last.rotation;
        *spin = last.spin;
        move->turned = vec3(0, 0, 0);
    }
}

// Takes away the energy that a body got from a fall that it has been spared. Only its climb or descent pays,
// so that what slides on level ground keeps its speed. What that cannot pay is counted as a lift, for which
// the solver's last pass takes from its spin.
static void take_back_fall(solver_body *solved, far_vec3 gravity, far_vec3 fall, const step_timing *timing) {
    float gained = 2 * vec3_dot(gravity, fall);
    if (gained <= 0) {
        return;
    }
    far_vec3 vertical =
        vec3_scale(gravity, vec3_dot(solved->velocity, gravity) / (vec3_dot(gravity, gravity) + 1e-30f));
    float squared = vec3_dot(vertical, vertical);
    float kept = squared > gained ? float_sqrt(1 - gained / squared) : 0;
    solved->velocity = vec3_add_scaled(solved->velocity, vertical, kept - 1);
    if (squared < gained) {
        solved->relaxed_power +=
            (1 - squared / gained) * vec3_dot(timing->gravity, fall) / timing->substep_seconds;
    }
}

static void guard_body(scene *physics, uint32_t worker, uint32_t index) {
    const near_body *body = &physics->near_bodies.items[index];
    const body_profile *profile = body->profile;
    const body_passage *passage = &physics->passages.items[index];
    const solver_move *move = &physics->solving.moves.items[index];
    const far_vec3 wanted = move->moved;
    far_vec3 before = vec3_scale(body->travel, passage->first_touch);
    far_vec3 travel = vec3_sub(wanted, before);
    bool must_lift = passage->pressed || (passage->is_sheltered && passage->meets_mover);
    float fast_metres = must_lift || passage->rebounds ? 0 : SWEEP_SHARE * profile->inner_radius;
    // Each body that it was heading for has its own contact. But terrain has one only for the first hit, and
    // a kinematic body's contact may stand for that of a wall behind it, and then leave the wall bare.
    float unswept =
        vec3_length(passage->meets_terrain || passage->meets_mover ? travel : vec3_sub(wanted, body->travel));
    if (profile->def.motion != MOTION_DYNAMIC ||
        unswept + vec3_length(move->turned) * profile->core_radius < fast_metres) {
        return;
    }
    guard state = {physics, body, .path = motion_of(body, before, travel, move->turned)};
    if (unswept + state.path.turn_metres + state.path.roll_metres < fast_metres) {
        return;
    }
    if ((profile->def.mask & LAYER_TERRAIN) && !terrain_is_empty(physics->ground)) {
        state.ground = physics->workers.items[worker].ground;
    }
    float clear = look_around(&state, worker, index);
    clear = float_min(clear, sweep(&state));
    if (clear == 1 && !must_lift) {
        return;
    }
    stop_at(&state, &physics->solving, index, clear);
    far_vec3 *velocity = &physics->solving.bodies.items[index].velocity;
    if (passage->pressed) {
        far_vec3 inwards = passage->pressed->data->normal;
        *velocity = vec3_add_scaled(*velocity, inwards, -float_max(vec3_dot(*velocity, inwards), 0));
    }
    take_back_fall(&physics->solving.bodies.items[index], profile->gravity, vec3_sub(wanted, move->moved),
                   &physics->timing);
}

static void guard_task(void *context, size_t begin, size_t end, uint32_t worker) {
    scene *physics = context;
    for (size_t i = begin ? begin : 1; i < end; i++) {
        if (physics->passages.items[i].first_touch < 1) {
            guard_body(physics, worker, (uint32_t)i);
        }
    }
}

// Notes what each body meets that it cannot push, and the contacts that have given way too far.
static void note_fixed_contacts(scene *physics) {
    for (size_t i = 0; i < physics->contacts.count; i++) {
        const contact *touch = &physics->contacts.items[i];
        if ((touch->flags & (CONTACT_FIXED | CONTACT_SENSOR)) != CONTACT_FIXED) {
            continue;
        }
        body_passage *passage = &physics->passages.items[touch->body_a];
        if (!stands_still(physics, touch)) {
            passage->meets_mover = true;
            continue;
        }
        passage->meets_terrain |= touch->body_b == 0;
        passage->is_sheltered |= touch->points == 0;
        float least = touch->points ? contact_nearest_point(touch)->separation : 0;
        if (least < -PRESSED_SHARE * SHAPE_MIN_METRES &&
            least < -pressed_depth(physics->near_bodies.items[touch->body_a].profile)) {
            passage->pressed = touch;
        }
    }
}

static void note_rebound(scene *physics, uint32_t index) {
    far_vec3 strayed =
        vec3_sub(physics->solving.moves.items[index].moved, physics->near_bodies.items[index].travel);
    physics->passages.items[index].rebounds =
        physics->solving.bodies.items[index].last_bounce && vec3_length(strayed) > CONTACT_MARGIN_METRES;
}

// Notes the bodies that a bounce has taken off the paths that their contacts were made for. One that a
// kinematic body has struck is left to impacts.c, which keeps it ahead of that body.
static void find_rebounds(scene *physics) {
    const u32_array *bounced = &physics->solving.bouncing.bounced;
    for (size_t i = 0; i < bounced->count; i++) {
        const contact *touch = &physics->contacts.items[bounced->items[i]];
        if (!(touch->flags & CONTACT_FIXED) || stands_still(physics, touch)) {
            note_rebound(physics, touch->body_a);
            note_rebound(physics, touch->body_b);
        }
    }
}

void sweep_guard_moves(scene *physics) {
    if (physics->obstacles || !terrain_is_empty(physics->ground) || physics->solving.bouncing.bounced.count) {
        find_rebounds(physics);
        note_fixed_contacts(physics);
        workers_run(physics->options.pool, physics->near_bodies.count, SWEEP_GRAIN, guard_task, physics);
    }
}
