// A character and the bodies that move: pushes, weight, rides and blows. To the solver a character is
// kinematic, and so immovable. Its finite mass and strength come from here.
#include "common/dynamics/scene_query.h"
#include "common/dynamics/scene_save.h"
#include "common/math/trig.h"
#include "common/move/character_walker.h"

enum {
    BLOWS_MAX = 16,
    BLOW_PASSES = 24
};

// A light body under a character bears at most this many times its own weight, or it would shoot out.
#define LOAD_RATIO_MAX 4.0f
// A body with less than this share of a character's mass slides out from under it, rather than carrying it.
#define CARRIER_MASS_SHARE 0.1f
// A ground that is this much further from where its speed could take it was teleported, and leaves its rider.
#define ANCHOR_BREAK_METRES 0.25f
// m/s^2. However weak its push, its feet hold it as friction would.
#define LEAST_GRIP 5.0f
// m/s^2. A load may have come through a row of bodies, whose masses do not all count.
#define LOAD_ACCELERATION_MAX 30.0f
// A body drives another before it when their contact's normal is this near to the blow's.
#define BEHIND_COSINE 0.7f
// m/s. Less than this is no knock at all.
#define KNOCKED_LEAST_SPEED 0.001f

// ---- Pushing ----

static void add_push(walker *self, uint32_t slot, far_vec3 arm, far_vec3 impulse) {
    character_plan *plan = self->plan;
    if (plan->push_count < CHARACTER_PUSHES_MAX && !vec3_is_zero(impulse)) {
        plan->pushes[plan->push_count].slot = slot;
        plan->pushes[plan->push_count].impulse = impulse;
        plan->pushes[plan->push_count++].angular_impulse = vec3_cross(arm, impulse);
    }
}

// The mass that a dynamic body seems to have, to an impulse along `direction` at `arm` from its centre.
static float mass_at(const neighbour *body, far_vec3 arm, far_vec3 direction) {
    return 1 / inverse_mass_at(body->profile, &body->solid.axes, arm, direction);
}

static bool is_pushed(const walker *self, const barrier_set *met, uint32_t index) {
    const barrier *wall = &met->items[index];
    bool pushed = neighbour_is_dynamic(wall->body) && float_abs(wall->normal.y) < self->space.walkable_y &&
                  wall->body->id != self->state->ground && vec3_dot(self->wish, wall->normal) < 0;
    for (uint32_t i = 0; i < index && pushed; i++) {
        pushed = met->items[i].body != wall->body;
    }
    return pushed;
}

void walker_push(walker *self, const barrier_set *met) {
    float shares = 0;
    for (uint32_t i = 0; i < met->count; i++) {
        shares += is_pushed(self, met, i) ? 1 : 0;
    }
    for (uint32_t i = 0; i < met->count; i++) {
        if (is_pushed(self, met, i)) {
            const neighbour *body = met->items[i].body;
            far_vec3 direction = vec3_normalize_or(vec3_negate(level(met->items[i].normal)), vec3(1, 0, 0));
            // Level with its centre, so that a crate slides rather than topples.
            far_vec3 arm = level(vec3_sub(met->items[i].point, body->centre));
            far_vec3 moving = vec3_add(body->velocity, vec3_cross(body->spin, arm));
            float lacking = vec3_dot(vec3_sub(vec3_add(self->wish, self->state->carried), moving), direction);
            float most = self->def->push_force * self->seconds / shares;
            add_push(self, body->slot, arm,
                     vec3_scale(direction, float_clamp(lacking * mass_at(body, arm, direction), 0, most)));
        }
    }
}

// ---- Riding ----

// Follows the arc, so that a rider does not spiral off a turntable.
far_vec3 neighbour_velocity_at(const neighbour *body, far_vec3 point, float seconds) {
    float rate = vec3_length(body->spin);
    if (rate == 0) {
        return body->velocity;
    }
    far_vec3 axis = vec3_scale(body->spin, 1 / rate);
    far_vec3 across = vec3_cross(axis, vec3_sub(point, body->centre));
    float sine = 0;
    float cosine = 0;
    float_sin_cos(rate * seconds / 2, &sine, &cosine);
    far_vec3 chord = vec3_add_scaled(vec3_scale(across, cosine), vec3_cross(axis, across), sine);
    return vec3_limit(vec3_add_scaled(body->velocity, chord, 2 * sine / seconds), BODY_MAX_SPEED);
}

// This point keeps its distance from the ground however that turns.
static far_vec3 centre_of_foot(const walker *self) {
    return vec3_add_scaled(self->at, DOWN, self->space.body->form.half_extents.y);
}

far_vec3 walker_anchor_error(walker *self) {
    character_state *state = self->state;
    const body_store *bodies = scene_bodies(self->space.physics);
    uint32_t slot = store_find(bodies, state->ground);
    far_vec3 error = vec3(0, 0, 0);
    state->anchored = slot != 0;
    if (slot) {
        const body_state floor = row_state(bodies, store_row(bodies, slot));
        const basis axes = basis_of(floor.rotation);
        far_vec3 arm = basis_to_world(&axes, state->anchor);
        far_vec3 velocity = vec3_add(floor.velocity, vec3_cross(floor.angular_velocity, arm));
        error = vec3_sub(vec3_add(position_offset(&self->space.frame, &floor.position), arm),
                         centre_of_foot(self));
        state->anchored =
            vec3_length(error) <=
            ANCHOR_BREAK_METRES + (vec3_length(velocity) + vec3_length(state->carried)) * self->seconds;
    }
    bool settled = vec3_is_zero(state->velocity) && vec3_length(error) < SETTLED_METRES;
    return state->anchored && !settled ? error : vec3(0, 0, 0);
}

// Takes the velocity of what it stands on, and keeps its momentum when that is something new.
static void stand_on_ground(walker *self, const character_state *before, bool strayed) {
    character_state *state = self->state;
    bool same_ground = before->grounded && before->ground == state->ground;
    const neighbour *floor = space_find(&self->space, state->ground);
    bool carries = floor && floor->profile->inverse_mass * self->def->mass * CARRIER_MASS_SHARE <= 1;
    far_vec3 carried =
        carries ? neighbour_velocity_at(floor, centre_of_foot(self), self->seconds) : vec3(0, 0, 0);
    if (neighbour_is_dynamic(floor)) {
        // Were it to stop short, the character would crush it. The next tick follows it down.
        carried.y = float_max(carried.y, 0);
        if (neighbour_moves(floor) || !vec3_is_zero(self->at)) {
            far_vec3 arm = vec3_sub(vec3_add_scaled(self->at, DOWN, state->ground_depth), floor->centre);
            float load = float_min(self->def->mass, LOAD_RATIO_MAX * mass_at(floor, arm, UP));
            add_push(self, floor->slot, arm, vec3_scale(self->gravity, load * self->seconds));
        }
    }
    if (neighbour_is_dynamic(floor) && carries) {
        // An anchor that is kept gathers no error.
        state->anchored = true;
        state->anchor =
            same_ground && before->anchored && !strayed
                ? before->anchor
                : basis_to_local(&floor->solid.axes, vec3_sub(centre_of_foot(self), floor->centre));
    }
    if (!same_ground) {
        state->velocity = vec3_add(state->velocity, level(vec3_sub(state->carried, carried)));
    }
    state->carried = carried;
}

// ---- Blows ----
//
// The character and the dynamic bodies that it meets on this tick collide with no bounce, by sequential
// impulses: a row for each body, and one for the grip of its feet. It then moves at its new velocity, ahead
// of them, so the solver has little left to do. What the solver did have to do shows a load that no velocity
// did, as when a car at rest drives against the character. That impulse is handed back to the body on the
// next tick, and shared in the same way. Where a wall keeps the character from giving way, the solver stops
// the body against it.

typedef struct {
    const neighbour *body;
    far_vec3 normal; // towards the character
    far_vec3 arm;    // from the body's centre
    float mass;      // the body's, there
    float speed;     // the body's, along the normal
    float load;      // the impulse that is handed back
    float impulse;   // on the character
    // A heavier body that drives this one before it, as a car does a crate. `mass` and `speed` are of both.
    uint32_t backer;
    float backer_share; // of the mass
} blow;

typedef struct {
    uint32_t count;
    blow items[BLOWS_MAX];
    far_vec3 gain; // of velocity, from them all and the grip
    far_vec3 grip; // the part of that which is the grip's
} blow_set;

// The direction and the impulse with which the solver held the body off on the last tick.
static float solver_load(const walker *self, const neighbour *body, cast_hit *where) {
    const scene *physics = self->space.physics;
    const body_store *bodies = scene_bodies(physics);
    whole_contact touch;
    if (body->gap > CONTACT_MARGIN_METRES || !store_is_awake(bodies, body->slot) ||
        !scene_pair_contacts(physics, pair_by_id(bodies, body->slot, self->space.slot), &touch, 1)) {
        return 0;
    }
    float load = 0;
    for (uint32_t i = 0; i < touch.head.points; i++) {
        load += touch.data.impulse[i] * (float)scene_timing(physics)->substeps;
    }
    if (load > 0) {
        *where = (cast_hit){.point = vec3_add(body->centre, touch.data.points[0].from_a),
                            .normal = touch.data.normal};
    }
    return load;
}

// Casts the capsule along `move`, as seen from the body, and `beyond` metres more. `velocity` is the body's,
// where it is nearest.
static bool meets(const walker *self, const neighbour *body, far_vec3 move, float beyond, far_vec3 *velocity,
                  cast_hit *hit) {
    *velocity = body->velocity;
    if (body->gap > vec3_length(self->at) + vec3_length(move) + beyond + SKIN) {
        return false;
    }
    const placed_shape capsule = space_capsule(&self->space, self->at);
    far_vec3 nearest = body->centre;
    if (!vec3_is_zero(body->spin)) {
        const shape_gap gap = shape_distance(&capsule, &body->solid);
        nearest = gap.distance > 0 ? gap.on_b : self->at;
    }
    *velocity = neighbour_velocity_at(body, nearest, self->seconds);
    far_vec3 travel = vec3_add_scaled(move, *velocity, -self->seconds);
    return cast_shape(&capsule, vec3_add(travel, vec3_limit(travel, beyond)), &body->solid, hit);
}

// Whether the body in `slot` is against the row's, or will hit it on this tick, on the side away from the
// character.
static bool is_behind(const walker *self, uint32_t slot, far_vec3 velocity, const blow *row) {
    far_vec3 travel =
        vec3_add_scaled(vec3_scale(velocity, self->seconds), row->normal, CONTACT_MARGIN_METRES / 2);
    float range = vec3_length(row->body->centre) + row->body->profile->outer_radius + vec3_length(travel);
    const placed_shape behind = scene_place_body(self->space.physics, slot, &self->space.frame, range);
    cast_hit hit;
    return cast_shape(&behind, travel, &row->body->solid, &hit) &&
           vec3_dot(hit.normal, row->normal) < -BEHIND_COSINE;
}

static void add_backer(const walker *self, blow *row) {
    const scene *physics = self->space.physics;
    const body_store *bodies = scene_bodies(physics);
    const body_profile *profile = row->body->profile;
    const far_position at = row_position(bodies, store_row(bodies, row->body->slot));
    const collision_filter dynamic = {profile->def.layer, profile->def.mask, COLLIDER_DYNAMIC};
    float reach = profile->outer_radius + CONTACT_MARGIN_METRES;
    const u32_array *found =
        scene_candidates(physics, self->space.worker, &at, vec3(reach, reach, reach), &dynamic);
    float least = profile->inverse_mass;
    float speed = 0;
    for (size_t i = 0; i < found->count; i++) {
        uint32_t slot = found->items[i];
        body_row other = store_row(bodies, slot);
        float inverse_mass = row_profile(bodies, other)->inverse_mass;
        bool heavier = inverse_mass < least ||
                       (inverse_mass == least && store_id(bodies, slot) < store_id(bodies, row->backer));
        far_vec3 velocity = row_vec3(other.block->velocity, other.lane);
        if (heavier && filter_admits(&dynamic, collision_class_of(&row_profile(bodies, other)->def)) &&
            store_id(bodies, slot) != self->state->ground && is_behind(self, slot, velocity, row)) {
            least = inverse_mass;
            speed = vec3_dot(velocity, row->normal);
            row->backer = slot;
        }
    }
    if (row->backer) {
        row->mass += 1 / least;
        row->backer_share = 1 / (least * row->mass);
        row->speed += (speed - row->speed) * row->backer_share;
    }
}

static void add_blow(walker *self, const neighbour *body, far_vec3 move, blow_set *blows) {
    cast_hit hit;
    cast_hit loaded;
    far_vec3 velocity;
    float load = solver_load(self, body, &loaded);
    // The body may speed up, and the solver would stop it dead if it came close unforeseen.
    float beyond = CONTACT_MARGIN_METRES + LOAD_ACCELERATION_MAX * self->seconds * self->seconds / 2;
    if (!meets(self, body, move, beyond, &velocity, &hit) && load == 0) {
        return;
    }
    hit = load > 0 ? loaded : hit;
    // A cast gives any one point of a flat contact, which would make a square blow seem a glancing one.
    if (float_abs(hit.normal.y) < 0.1f) {
        float half = self->space.body->form.half_extents.y;
        hit.point.y = float_clamp(body->centre.y, self->at.y - half, self->at.y + half);
    }
    far_vec3 arm = vec3_sub(hit.point, body->centre);
    blow *row = &blows->items[blows->count++];
    *row = (blow){.body = body,
                  .normal = hit.normal,
                  .arm = arm,
                  .mass = mass_at(body, arm, hit.normal),
                  .speed = vec3_dot(velocity, hit.normal)};
    float own_speed = vec3_dot(whole_velocity(self->state), hit.normal);
    if (load > 0 || row->speed > own_speed) {
        add_backer(self, row);
    }
    float most = (row->mass + self->def->mass) * LOAD_ACCELERATION_MAX * self->seconds;
    row->load = float_min(load, most);
    // As much of a light body's blow as can come back as a load is left to the solver, which may bounce it
    // off.
    if (row->mass <= self->def->mass) {
        row->speed -= float_clamp(row->speed - own_speed, 0, most / row->mass);
    }
    // One that has bounced off has given its load all the same.
    row->speed = load > 0 ? float_max(row->speed, own_speed) : row->speed;
}

static bool has_blow(const blow_set *blows, const neighbour *body) {
    bool found = false;
    for (uint32_t i = 0; i < blows->count; i++) {
        found |= blows->items[i].body == body;
    }
    return found;
}

// m/s^2
static float grip_of(const walker *self) {
    const character_def *def = self->def;
    return self->state->grounded
               ? float_min(def->acceleration, float_max(def->push_force / def->mass, LEAST_GRIP))
               : 0;
}

static void solve_blows(const walker *self, blow_set *blows) {
    const character_def *def = self->def;
    const character_state *state = self->state;
    far_vec3 velocity = whole_velocity(state);
    float grip = grip_of(self);
    for (int pass = 0; pass < (blows->count ? BLOW_PASSES : 1); pass++) {
        far_vec3 sliding = vec3_add(state->knocked, level(vec3_sub(blows->gain, blows->grip)));
        far_vec3 holding = vec3_limit(vec3_negate(sliding), grip * self->seconds);
        blows->gain = vec3_add(blows->gain, vec3_sub(holding, blows->grip));
        blows->grip = holding;
        for (uint32_t i = 0; i < blows->count; i++) {
            blow *row = &blows->items[i];
            // The ground takes what presses it down.
            far_vec3 way = state->grounded && row->normal.y < 0 ? level(row->normal) : row->normal;
            float closing = row->speed + (row->load - row->impulse) / row->mass -
                            vec3_dot(vec3_add(velocity, blows->gain), row->normal);
            float change =
                float_max(closing / (1 / row->mass + vec3_dot(way, way) / def->mass), -row->impulse);
            row->impulse += change;
            blows->gain = vec3_add_scaled(blows->gain, way, change / def->mass);
        }
    }
}

static far_vec3 knocked_velocity(const walker *self, const blow_set *blows) {
    far_vec3 knocked = vec3_add(self->state->knocked, level(blows->gain));
    return vec3_length(knocked) < KNOCKED_LEAST_SPEED ? vec3(0, 0, 0) : vec3_limit(knocked, BODY_MAX_SPEED);
}

static far_vec3 ride_move(const walker *self, const blow_set *blows) {
    far_vec3 velocity = vec3_add(self->state->carried, knocked_velocity(self, blows));
    return vec3_scale(vec3_add_scaled(velocity, UP, blows->gain.y), self->seconds);
}

// A second round finds what the first one's blows send it into. Bodies at rest bar its way as walls do,
// unless it is knocked: then it collides with those too, or a pebble behind it would stop a car.
static void take_blows(walker *self, blow_set *blows) {
    for (int round = 0; round < 2 && (round == 0 || blows->count); round++) {
        bool knocked = !vec3_is_zero(knocked_velocity(self, blows));
        far_vec3 move = ride_move(self, blows);
        for (uint32_t i = 0; i < self->space.bodies.count && blows->count < BLOWS_MAX; i++) {
            neighbour *body = &self->space.bodies.items[i];
            if (neighbour_is_dynamic(body) && body->id != self->state->ground && !has_blow(blows, body)) {
                add_blow(self, body, body->passed || knocked ? move : vec3(0, 0, 0), blows);
                body->passed |= knocked && has_blow(blows, body);
            }
        }
        solve_blows(self, blows);
    }
}

// A body that keeps pace with it, and makes up on each tick for what its grip took, gives no blow.
static void note_if_hardest(walker *self, const blow *row) {
    const scene *physics = self->space.physics;
    character_blow *hardest = &self->plan->hardest;
    float least = self->def->mass * (grip_of(self) + LOAD_ACCELERATION_MAX) * self->seconds;
    whole_contact touch;
    if (row->impulse > (hardest->body ? hardest->impulse : least) &&
        !(scene_pair_contacts(physics, pair_by_id(scene_bodies(physics), row->body->slot, self->space.slot),
                              &touch, 1) &&
          (touch.head.flags & CONTACT_TOUCHING))) {
        *hardest = (character_blow){row->body->id, row->arm, row->normal, row->impulse};
    }
}

// `achieved` is the velocity that the character really has.
static void answer_blows(walker *self, const blow_set *blows, far_vec3 achieved) {
    for (uint32_t i = 0; i < blows->count; i++) {
        const blow *row = &blows->items[i];
        note_if_hardest(self, row);
        float room = float_max(vec3_dot(achieved, row->normal) - row->speed, 0) * row->mass;
        float impulse = float_min(row->load - row->impulse, room);
        add_push(self, row->body->slot, row->arm, vec3_scale(row->normal, impulse * (1 - row->backer_share)));
        add_push(self, row->backer, vec3(0, 0, 0), vec3_scale(row->normal, impulse * row->backer_share));
    }
}

// ---- The ride as a whole ----

// A dynamic body that it is deep inside has been unable to give way, and bars it from going deeper.
static void bar_with_overlapped(const walker *self, barrier_set *set) {
    const placed_shape capsule = space_capsule(&self->space, self->at);
    for (uint32_t i = 0; i < self->space.bodies.count && set->count < CONTACTS_MAX; i++) {
        const neighbour *body = &self->space.bodies.items[i];
        manifold touch;
        if (body->passed && neighbour_is_dynamic(body) && body->id != self->state->ground &&
            collide_shapes(&capsule, &body->solid, 0, &touch)) {
            barrier wall = barrier_of_contact(&touch, self->at, body);
            wall.offset += float_min(vec3_dot(wall.normal, body->velocity), 0) * self->seconds;
            set->items[set->count] = wall;
            set->count += wall.distance < -YIELDING_OVERLAP_METRES;
        }
    }
}

// Adds the surfaces of kinematic bodies where they will be when the tick ends, and returns the move that
// keeps clear of them.
static far_vec3 dodge_kinematic(const walker *self, barrier_set *set, far_vec3 carry) {
    far_vec3 move = carry;
    float furthest = 0;
    for (uint32_t i = 0; i < self->space.bodies.count && set->count < BARRIERS_MAX - SLIDE_CASTS_MAX; i++) {
        const neighbour *body = &self->space.bodies.items[i];
        far_vec3 velocity;
        cast_hit hit;
        if (!body->passed || neighbour_is_dynamic(body) || body->id == self->state->ground ||
            !meets(self, body, carry, 0, &velocity, &hit)) {
            continue;
        }
        far_vec3 moved = vec3_scale(velocity, self->seconds);
        furthest = float_max(furthest, vec3_length(moved));
        far_vec3 touching = vec3_add_scaled(self->at, vec3_sub(carry, moved), hit.fraction);
        float offset = vec3_dot(hit.normal, vec3_add(touching, moved)) + (hit.started_inside ? 0 : SKIN);
        set->items[set->count++] = (barrier){
            .normal = hit.normal, .offset = offset, .point = hit.point, .body = body, .struck = true};
        move = vec3_sub(barriers_nearest(set, vec3_add(self->at, move)), self->at);
    }
    // A narrow wedge would otherwise shoot it out at any speed.
    return vec3_limit(move, vec3_length(carry) + 2 * furthest + SKIN);
}

// The speed of the fastest thing that could carry, shove or hit the character; 0 when there is none.
static float fastest_neighbour(const walker *self) {
    float fastest = 0;
    for (uint32_t i = 0; i < self->space.bodies.count; i++) {
        const neighbour *body = &self->space.bodies.items[i];
        float arm = float_min(vec3_length(body->centre) + self->def->height, body->profile->outer_radius);
        fastest = float_max(fastest, vec3_length(body->velocity) + vec3_length(body->spin) * arm);
        if (neighbour_is_dynamic(body) && body->id != self->state->ground &&
            store_is_awake(scene_bodies(self->space.physics), body->slot)) {
            fastest = float_max(fastest, LOAD_ACCELERATION_MAX * self->seconds);
        }
    }
    return float_min(fastest, BODY_MAX_SPEED);
}

static far_vec3 without_part_against(far_vec3 velocity, far_vec3 normal) {
    return vec3_add_scaled(velocity, normal, float_max(-vec3_dot(velocity, normal), 0));
}

// Other characters do not bar this move. They may be riding the same body, or be about to be hit by it.
void walker_ride(walker *self, const character_state *before, bool strayed) {
    character_state *state = self->state;
    if (state->grounded) {
        stand_on_ground(self, before, strayed);
    }
    float fastest =
        float_max(fastest_neighbour(self), vec3_length(state->carried)) + vec3_length(state->knocked);
    if (fastest == 0) {
        return;
    }
    float further = 2 * fastest * self->seconds + SKIN;
    space_gather(&self->space, vec3_add(self->space.reach, vec3(further, further, further)));
    for (uint32_t i = 0; i < self->space.bodies.count; i++) {
        self->space.bodies.items[i].passed = neighbour_moves(&self->space.bodies.items[i]);
    }
    blow_set blows = {0};
    take_blows(self, &blows);
    far_vec3 move = ride_move(self, &blows);
    state->knocked = knocked_velocity(self, &blows);
    state->velocity.y += blows.gain.y;

    barrier_set set;
    space_contacts(&self->space, self->at, CONTACT_METRES, &set);
    bar_with_overlapped(self, &set);
    far_vec3 start = self->at;
    far_vec3 target = vec3_add(start, vec3_limit(dodge_kinematic(self, &set, move), further));
    self->at = space_slide(&self->space, &set, start, target, SLIDE_FREELY);
    walker_note_struck(self, &set);
    answer_blows(self, &blows, vec3_scale(self->at, 1 / self->seconds));

    far_vec3 stopped = vec3_sub(self->at, target);
    if (vec3_length(stopped) > 1e-4f) {
        far_vec3 normal = vec3_normalize_or(stopped, UP);
        state->knocked = level(without_part_against(state->knocked, normal));
        state->carried = state->grounded ? state->carried : without_part_against(state->carried, normal);
    }
    if (vec3_length(vec3_add_scaled(vec3_sub(self->at, start), state->carried, -self->seconds)) > 1e-4f) {
        state->anchored = false;
        state->anchor = vec3(0, 0, 0);
    }
}
