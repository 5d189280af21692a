// What passes between a character and other bodies: pushes, weight, rides and blows.
// To the solver a character is kinematic, and so immovable. Its finite mass and strength come from here.
#include "common/math/trig.h"
#include "common/move/character_walker.h"

// A light body under a character bears at most this many times its own weight, or it would shoot out.
#define LOAD_RATIO_MAX 4.0f

static void add_push(walker *self, const neighbour *body, far_vec3 arm, far_vec3 impulse) {
    character_plan *plan = self->plan;
    if (plan->push_count < CHARACTER_PUSHES_MAX && !vec3_is_zero(impulse)) {
        plan->pushes[plan->push_count].slot = body->slot;
        plan->pushes[plan->push_count].impulse = impulse;
        plan->pushes[plan->push_count++].angular_impulse = vec3_cross(arm, impulse);
    }
}

// The mass that a dynamic body seems to have, to an impulse along `direction` at `arm` from its centre.
static float mass_at(const neighbour *body, far_vec3 arm, far_vec3 direction) {
    far_vec3 twist = basis_to_local(&body->solid.axes, vec3_cross(arm, direction));
    return 1 /
           (body->profile->inverse_mass + vec3_dot(twist, vec3_mul(twist, body->profile->inverse_inertia)));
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
            add_push(self, body, arm,
                     vec3_scale(direction, float_clamp(lacking * mass_at(body, arm, direction), 0, most)));
        }
    }
}

// Follows the arc, so that a rider does not spiral off a turntable.
static far_vec3 mean_velocity_at(const neighbour *body, far_vec3 point, float seconds) {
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

// Takes the velocity of what it stands on, and keeps its momentum when that is something new.
static void stand_on_ground(walker *self, bool same_ground) {
    character_state *state = self->state;
    const neighbour *floor = space_find(&self->space, state->ground);
    far_vec3 foot = vec3_sub(self->at, vec3(0, state->ground_depth, 0));
    far_vec3 carried = floor ? mean_velocity_at(floor, foot, self->seconds) : vec3(0, 0, 0);
    if (neighbour_is_dynamic(floor)) {
        // Were it to stop short, the character would crush it. The next tick follows it down.
        carried.y = float_max(carried.y, 0);
        if (neighbour_moves(floor) || !vec3_is_zero(self->at)) {
            far_vec3 arm = vec3_sub(foot, floor->centre);
            float load = float_min(self->def->mass, LOAD_RATIO_MAX * mass_at(floor, arm, vec3(0, 1, 0)));
            add_push(self, floor, arm, vec3_scale(self->gravity, load * self->seconds));
        }
    }
    if (!same_ground) {
        state->velocity = vec3_add(state->velocity, level(vec3_sub(state->carried, carried)));
    }
    state->carried = carried;
}

// A cast gives any one point of a flat contact, which would make a square blow seem a glancing one.
static far_vec3 middle_of_contact(const walker *self, const neighbour *body, const cast_hit *hit) {
    float foot = self->space.body->form.half_extents.y;
    far_vec3 point = hit->point;
    if (float_abs(hit->normal.y) < 0.1f) {
        point.y = float_clamp(body->centre.y, self->at.y - foot, self->at.y + foot);
    }
    return point;
}

// An inelastic collision. Returns the velocity that the character gains.
static far_vec3 take_blow(walker *self, const neighbour *body, const cast_hit *hit, far_vec3 moving) {
    character_state *state = self->state;
    far_vec3 arm = vec3_sub(middle_of_contact(self, body, hit), body->centre);
    float mass = mass_at(body, arm, hit->normal);
    float closing = vec3_dot(vec3_sub(moving, vec3_add(state->velocity, state->carried)), hit->normal);
    far_vec3 gain = vec3_scale(hit->normal, float_max(closing, 0) * mass / (mass + self->def->mass));
    state->velocity = vec3_add(state->velocity, gain);
    // The solver bounces a light body off. It would never see a heavy one catch up.
    if (mass > self->def->mass) {
        add_push(self, body, arm, vec3_scale(gain, -self->def->mass));
    }
    return gain;
}

// Adds to `*move` the blows of dynamic bodies, and to `set` the surfaces of kinematic ones where they
// will be when the tick ends.
static void meet_moving(walker *self, barrier_set *set, far_vec3 *move) {
    const placed_shape capsule = space_capsule(&self->space, self->at);
    const far_vec3 carry = *move;
    for (uint32_t i = 0; i < self->space.count; i++) {
        const neighbour *body = &self->space.neighbours[i];
        if (!neighbour_moves(body) || body->id == self->state->ground) {
            continue;
        }
        far_vec3 nearest =
            vec3_is_zero(body->spin) ? body->centre : shape_distance(&capsule, &body->solid).on_b;
        far_vec3 moving = mean_velocity_at(body, nearest, self->seconds);
        far_vec3 relative = vec3_add_scaled(carry, moving, -self->seconds);
        cast_hit hit;
        if (!cast_shape(&capsule, relative, &body->solid, &hit) || hit.started_inside) {
            continue;
        }
        if (neighbour_is_dynamic(body)) {
            *move = vec3_add_scaled(*move, take_blow(self, body, &hit, moving), self->seconds);
        } else if (set->count < BARRIERS_MAX - 1) {
            far_vec3 touching = vec3_add_scaled(self->at, relative, hit.fraction);
            float offset = vec3_dot(hit.normal, vec3_add_scaled(touching, moving, self->seconds));
            set->items[set->count++] =
                (barrier){hit.normal, offset + CHARACTER_SKIN_METRES, hit.point, 0, body};
            *move = vec3_sub(barriers_nearest(set, vec3_add(self->at, *move)), self->at);
        }
    }
}

// The speed of the fastest thing that could carry or shove the character.
static float fastest_neighbour(const walker *self) {
    float fastest = 0;
    for (uint32_t i = 0; i < self->space.count; i++) {
        const neighbour *body = &self->space.neighbours[i];
        float arm = vec3_length(body->centre) + self->def->height;
        fastest = float_max(fastest, vec3_length(body->velocity) + vec3_length(body->spin) * arm);
    }
    return float_min(fastest, BODY_MAX_SPEED);
}

void walker_ride(walker *self, bool was_grounded, far_id former_ground) {
    character_state *state = self->state;
    if (state->grounded) {
        stand_on_ground(self, was_grounded && state->ground == former_ground);
    }
    float further = float_max(fastest_neighbour(self), vec3_length(state->carried)) * self->seconds;
    if (further == 0) {
        return;
    }
    space_gather(&self->space, vec3_add(self->reach, vec3(further, further, further)));
    self->space.skip_moving = true;
    barrier_set set;
    space_contacts(&self->space, self->at, CHARACTER_CONTACT_METRES, 0, &set);
    far_vec3 move = vec3_scale(state->carried, self->seconds);
    meet_moving(self, &set, &move);
    far_vec3 target = vec3_add(self->at, vec3_limit(move, 2 * further + CHARACTER_SKIN_METRES));
    far_vec3 end = space_slide(&self->space, &set, self->at, target, SLIDE_FREELY);
    far_vec3 stopped = vec3_sub(end, target);
    if (!state->grounded && vec3_length(stopped) > 1e-4f) {
        far_vec3 normal = vec3_normalize_or(stopped, vec3(0, 1, 0));
        state->carried =
            vec3_add_scaled(state->carried, normal, float_max(-vec3_dot(state->carried, normal), 0));
    }
    self->at = end;
}
