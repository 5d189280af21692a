// A character's tick. It first makes its own move among things as they stand, and is then moved by them.
#include "common/move/character.h"

#include "common/dynamics/scene_query.h"
#include "common/math/trig.h"
#include "common/move/character_space.h"
#include "common/move/plain_body.h"
#include "common/terrain/open_ground.h"
#include "common/terrain/terrain_collide.h"

#define SKIN CHARACTER_SKIN_METRES
#define UP ((far_vec3){0, 1, 0})
#define DOWN ((far_vec3){0, -1, 0})
// The capsule's round foot can hang on the edge of a step until the contact's normal has only this Y.
#define EDGE_NORMAL_Y 0.2f
// A character that stands still is not moved by less, so it comes to an exact rest.
#define SETTLED_METRES 0.0005f
// The solver pushes a dynamic body out of an overlap as shallow as this.
#define YIELDING_OVERLAP_METRES 0.02f
// Covers the skin, the nudge onto a step, and a slow body's acceleration.
#define REACH_SLACK_METRES 0.05f
// Nearer than this, a surface is a contact. It is under the skin, so that the seams of a wall or a floor
// that the character slides along are not felt.
#define CONTACT_METRES (SKIN / 2)
// A light body under a character bears at most this many times its own weight, or it would shoot out.
#define LOAD_RATIO_MAX 4.0f

// One character's tick in progress.
typedef struct {
    const character_def *def;
    character_state *state;
    character_plan *plan;
    float seconds;
    far_vec3 gravity;
    float steepest; // the tangent of the slope limit
    far_vec3 wish;  // the velocity that the input asks for
    far_vec3 reach; // that the neighbours were gathered with
    far_vec3 at;    // where it has got to
    character_space space;
} walker;

// ---- Other bodies: pushes, weight, rides and blows ----
// To the solver a character is kinematic, and so immovable. Its finite mass and strength come from here.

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

// Pushes the dynamic bodies among `met` that the character is trying to walk into.
static void walker_push(walker *self, const barrier_set *met) {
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
            set->items[set->count++] = (barrier){hit.normal, offset + SKIN, hit.point, 0, body};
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

// The part of the tick in which everything else moves: the character is carried, shoved and hit.
// `former_ground` is what it stood on as the tick began.
static void walker_ride(walker *self, bool was_grounded, far_id former_ground) {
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
    space_contacts(&self->space, self->at, CONTACT_METRES, 0, &set);
    far_vec3 move = vec3_scale(state->carried, self->seconds);
    meet_moving(self, &set, &move);
    far_vec3 target = vec3_add(self->at, vec3_limit(move, 2 * further + SKIN));
    far_vec3 end = space_slide(&self->space, &set, self->at, target, SLIDE_FREELY);
    far_vec3 stopped = vec3_sub(end, target);
    if (!state->grounded && vec3_length(stopped) > 1e-4f) {
        far_vec3 normal = vec3_normalize_or(stopped, vec3(0, 1, 0));
        state->carried =
            vec3_add_scaled(state->carried, normal, float_max(-vec3_dot(state->carried, normal), 0));
    }
    self->at = end;
}

// ---- The character's own move ----

static void leave_ground(character_state *state) {
    *state = (character_state){state->velocity, state->carried};
}

static void stand(walker *self, far_vec3 normal, float ground_y, const neighbour *body) {
    character_state *state = self->state;
    *state = (character_state){level(state->velocity), state->carried,      normal,
                               self->at.y - ground_y,  body ? body->id : 0, true};
}

static void steer(walker *self, const player_input *input) {
    const character_def *def = self->def;
    character_state *state = self->state;
    if (input) {
        self->wish =
            vec3_scale(input_heading(input), input->buttons & INPUT_RUN ? def->run_speed : def->walk_speed);
    }
    // A blow from below, or gravity that points up.
    if (state->grounded && (state->velocity.y > 0.5f || self->gravity.y > 0)) {
        leave_ground(state);
    }
    far_vec3 lacking = vec3_sub(self->wish, level(state->velocity));
    if (state->grounded) {
        float most = def->acceleration * self->seconds;
        state->velocity = vec3_length(lacking) <= most
                              ? self->wish
                              : vec3_add(level(state->velocity), vec3_limit(lacking, most));
    } else {
        // With no direction asked for, it flies on as it was thrown.
        float most = vec3_is_zero(self->wish) ? 0 : def->air_acceleration * self->seconds;
        state->velocity = vec3_add_scaled(vec3_add(state->velocity, vec3_limit(lacking, most)), self->gravity,
                                          self->seconds);
    }
    if (state->grounded && input && (input->buttons & INPUT_JUMP) && def->jump_speed > 0) {
        // The mean over the tick, so that a jump is as high at any tick rate.
        state->velocity.y = def->jump_speed + self->gravity.y * self->seconds / 2;
        leave_ground(state);
    }
    state->velocity = vec3_limit(state->velocity, BODY_MAX_SPEED);
}

static far_vec3 reach_for(const character_def *def, float steepest, float stride, float seconds) {
    float sideways = 2 * stride + PUSH_OUT_SPEED * seconds + def->radius / 25 + REACH_SLACK_METRES;
    return vec3(sideways, sideways + stride * steepest + def->step_height + def->radius, sideways);
}

// The common case needs no contact and no cast.
static bool walk_on_open_ground(walker *self) {
    const character_def *def = self->def;
    if (!self->state->grounded || self->state->ground || self->space.count || !self->space.ground ||
        !vec3_is_zero(self->state->carried)) {
        return false;
    }
    far_vec3 stride = vec3_scale(self->state->velocity, self->seconds);
    float climb = vec3_length(stride) * self->steepest + 2 * SKIN;
    float radius = def->radius + SKIN;
    far_vec3 half = vec3(radius, def->height / 2 + climb + SKIN, radius);
    const open_ground_query query = {vec3_sub(vec3_min(stride, vec3(0, 0, 0)), half),
                                     vec3_add(vec3_max(stride, vec3(0, 0, 0)), half),
                                     stride.x,
                                     stride.z,
                                     radius,
                                     self->steepest};
    ball_rest rest;
    if (!terrain_rest_on_open_ground(self->space.ground, &self->space.frame, &query, &rest)) {
        return false;
    }
    float rise = rest.height + self->space.body->form.half_extents.y;
    if (float_abs(rise) > climb) {
        return false;
    }
    bool level_enough = float_abs(rise) < (vec3_is_zero(stride) ? SETTLED_METRES : 2 * LATTICE_METRES);
    self->at = vec3(stride.x, level_enough ? 0 : rise, stride.z);
    stand(self, rest.normal, rest.height - radius * rest.normal.y, NULL);
    return true;
}

// Leaves in `contacts` those that it has afterwards.
static void get_out_of_overlaps(walker *self, float stride, barrier_set *contacts) {
    space_contacts(&self->space, self->at, CONTACT_METRES, stride, contacts);
    far_vec3 way_out = vec3(0, 0, 0);
    for (int pass = 0; pass < 4; pass++) {
        for (uint32_t i = 0; i < contacts->count; i++) {
            const barrier *wall = &contacts->items[i];
            bool yields = neighbour_is_dynamic(wall->body) && wall->normal.y < self->space.walkable_y;
            if (wall->distance < (yields ? -YIELDING_OVERLAP_METRES : 0.3f * SKIN)) {
                float lacking = 0.4f * SKIN - wall->distance - vec3_dot(wall->normal, way_out);
                way_out = vec3_add_scaled(way_out, wall->normal, float_max(lacking, 0));
            }
        }
    }
    if (!vec3_is_zero(way_out)) {
        way_out = vec3_limit(way_out, PUSH_OUT_SPEED * self->seconds);
        self->at = space_slide(&self->space, contacts, self->at, way_out, SLIDE_FREELY);
        space_contacts(&self->space, self->at, CONTACT_METRES, stride, contacts);
    }
}

// Whether a steep contact is the edge of something whose top is walkable.
static bool is_edge_of_floor(const walker *self, const barrier *hit) {
    const float inwards = 2 * SKIN;
    float above = inwards * (self->steepest + 1);
    far_vec3 from = vec3_add_scaled(hit->point, vec3_normalize_or(level(hit->normal), UP), -inwards);
    from.y += above;
    far_vec3 travel = vec3(0, -2 * above, 0);
    far_position start = position_moved(self->space.frame, from);
    cast_hit top;
    return hit->normal.y >= EDGE_NORMAL_Y &&
           (hit->body ? cast_ray(from, travel, &hit->body->solid, &top)
                      : terrain_cast_ray(self->space.ground, &start, travel, &top)) &&
           !top.started_inside && top.normal.y >= self->space.walkable_y;
}

// Whether surfaces that are each too steep hold the capsule up between them, as a ditch does.
static bool is_wedged(const walker *self, far_vec3 at) {
    const float trial = 0.01f;
    barrier_set contacts;
    space_contacts(&self->space, at, 2 * SKIN, 0, &contacts);
    float sinks = at.y - barriers_nearest(&contacts, vec3_add_scaled(at, DOWN, trial)).y;
    float walkable_y = self->space.walkable_y;
    return contacts.count > 1 && sinks <= trial * (1 - walkable_y * walkable_y) + 1e-5f;
}

// Where it may come down.
typedef struct {
    float drop;            // the most that the capsule may be lowered
    float lowest, highest; // for the ground's height; the second is for edges alone
} landing_limits;

// Lowers the character from `from` onto something that it can stand on, or else changes nothing.
static bool land(walker *self, far_vec3 from, landing_limits limits) {
    barrier hit;
    if (!space_cast(&self->space, from, DOWN, limits.drop + SKIN / EDGE_NORMAL_Y, &hit) ||
        hit.normal.y <= 0) {
        return false;
    }
    float drop = float_max(hit.distance - SKIN / float_max(hit.normal.y, 0.01f), -SKIN);
    if (drop > limits.drop || hit.point.y < limits.lowest) {
        return false;
    }
    if (hit.normal.y < self->space.walkable_y &&
        !(hit.point.y <= limits.highest && is_edge_of_floor(self, &hit))) {
        drop = float_max(drop, 0);
        if (!is_wedged(self, vec3_add_scaled(from, DOWN, drop))) {
            return false;
        }
        hit.normal = UP;
        hit.point.y = from.y - drop - self->def->height / 2 - SKIN;
    }
    bool settled = vec3_is_zero(from) && float_abs(drop) < SETTLED_METRES;
    self->at = vec3_add_scaled(from, DOWN, settled ? 0 : drop);
    stand(self, hit.normal, hit.point.y, hit.body);
    return true;
}

// A foot that has all but left an edge can neither stand on it nor pass it, so it is moved clear.
static bool step_off_edge(walker *self, landing_limits limits) {
    barrier edge;
    if (!space_cast(&self->space, self->at, DOWN, limits.drop, &edge) || edge.normal.y >= EDGE_NORMAL_Y) {
        return false;
    }
    float clearance = self->def->radius * (1 - vec3_length(level(edge.normal))) + SKIN;
    barrier_set met;
    met.count = 0;
    far_vec3 target = vec3_add_scaled(self->at, level(edge.normal), clearance);
    return land(self, space_slide(&self->space, &met, self->at, target, SLIDE_ON_FOOT), limits);
}

// The steep barrier that `stride` heads into most squarely.
static const barrier *find_obstacle(const walker *self, const barrier_set *met, far_vec3 stride) {
    const barrier *found = NULL;
    float most = 1e-6f;
    for (uint32_t i = 0; i < met->count; i++) {
        const barrier *wall = &met->items[i];
        float into = -vec3_dot(stride, wall->normal);
        if (wall->normal.y < self->space.walkable_y && wall->normal.y > -0.1f && into > most) {
            found = wall;
            most = into;
        }
    }
    return found;
}

// Up, across and down. However slowly it walks, it goes far enough across for its foot to catch the edge.
static bool step_up(walker *self, far_vec3 stride, const barrier *obstacle, landing_limits limits) {
    const character_def *def = self->def;
    float lift = limits.highest + SKIN - (self->at.y - def->height / 2);
    barrier ceiling;
    if (space_cast(&self->space, self->at, UP, lift + SKIN, &ceiling)) {
        lift = ceiling.distance - SKIN;
    }
    if (lift < SKIN) {
        return false;
    }
    far_vec3 inwards = vec3_normalize_or(vec3_negate(level(obstacle->normal)), UP);
    float least = float_max(vec3_dot(vec3_sub(obstacle->point, self->at), inwards) - def->radius * 0.96f, 0);
    least = float_min(least, vec3_length(stride) + 2 * SKIN + def->radius / 25);
    far_vec3 across = vec3_add_scaled(stride, inwards, float_max(least - vec3_dot(stride, inwards), 0));
    far_vec3 raised = vec3_add_scaled(self->at, UP, lift);
    barrier_set met;
    space_contacts(&self->space, raised, CONTACT_METRES, vec3_length(across), &met);
    far_vec3 over = space_slide(&self->space, &met, raised, vec3_add(raised, across), SLIDE_ON_FOOT);
    bool passed = vec3_dot(obstacle->normal, vec3(over.x, self->at.y, over.z)) < obstacle->offset - 1e-4f;
    limits.drop = over.y - self->at.y + SKIN;
    return passed && land(self, over, limits);
}

// What stopped part of a move takes that part of the velocity.
static void keep_achieved_velocity(walker *self, far_vec3 achieved) {
    far_vec3 *velocity = &self->state->velocity;
    if (vec3_length(vec3_add_scaled(achieved, *velocity, -self->seconds)) > 1e-5f) {
        *velocity = vec3_limit(vec3_scale(achieved, 1 / self->seconds), vec3_length(*velocity));
    }
}

static void walk(walker *self, barrier_set *met) {
    const character_def *def = self->def;
    character_state *state = self->state;
    far_vec3 stride = vec3_scale(state->velocity, self->seconds);
    float ground_y = self->at.y - state->ground_depth;
    float rise = float_max(-vec3_dot(stride, state->ground_normal) / state->ground_normal.y, 0);
    bool on_edge = state->ground_normal.y < self->space.walkable_y;
    if (on_edge) {
        rise = float_min(rise, float_max(def->height / 2 + SKIN - state->ground_depth, 0));
    }
    // Over a crest the ground falls away, and the point of contact swings round the foot.
    float fall = vec3_length(stride) * self->steepest + def->radius * (1 - self->space.walkable_y) + SKIN;
    landing_limits limits = {.lowest = ground_y - float_max(def->step_height + SKIN, fall),
                             .highest = ground_y + def->step_height + (on_edge ? 0 : rise) + 0.001f};
    far_vec3 target = vec3_add(self->at, vec3(stride.x, rise, stride.z));
    far_vec3 end = space_slide(&self->space, met, self->at, target, SLIDE_ON_FOOT);
    const barrier *obstacle = find_obstacle(self, met, stride);
    bool hindered = vec3_length(level(vec3_sub(end, target))) > 1e-5f;
    if (hindered && obstacle && def->step_height > 0 && step_up(self, stride, obstacle, limits)) {
        return;
    }
    walker_push(self, met);
    keep_achieved_velocity(self, level(vec3_sub(end, self->at)));
    limits.drop = end.y - def->height / 2 - limits.lowest + def->radius * self->steepest;
    self->at = end;
    if (!land(self, end, limits) && !step_off_edge(self, limits)) {
        leave_ground(state);
    }
}

static void fly(walker *self, barrier_set *met) {
    far_vec3 start = self->at;
    far_vec3 target = vec3_add_scaled(start, self->state->velocity, self->seconds);
    self->at = space_slide(&self->space, met, start, target, SLIDE_ON_FOOT);
    walker_push(self, met);
    bool held_up = self->state->velocity.y <= 0 || self->at.y > target.y + 1e-5f;
    far_vec3 achieved = vec3_sub(self->at, start);
    if (held_up && self->gravity.y <= 0 && land(self, self->at, (landing_limits){2 * SKIN, -1e9f, 1e9f})) {
        achieved.y = 0;
    }
    keep_achieved_velocity(self, achieved);
}

static far_quat turned_about_y(float angle) {
    far_quat turn = {0};
    float_sin_cos(angle / 2, &turn.y, &turn.w);
    return turn;
}

// It faces where its input does. With none, it turns with what it stands on.
static far_quat facing(const walker *self, const player_input *input, far_quat now) {
    if (input) {
        return turned_about_y((float)input->yaw * (2 * FLOAT_PI / 65536));
    }
    const neighbour *floor = space_find(&self->space, self->state->ground);
    return floor && floor->spin.y != 0
               ? quat_normalize(quat_mul(turned_about_y(floor->spin.y * self->seconds), now))
               : now;
}

static float slope_limit(const character_def *def, float *walkable_y) {
    float sine = 0;
    float_sin_cos(def->max_slope, &sine, walkable_y);
    float steepest = sine / *walkable_y;
    // So that level ground is walkable under any limit, whatever the rounding of its normal.
    *walkable_y -= 1e-5f;
    return steepest;
}

void character_plan_tick(const scene *physics, uint32_t worker, uint32_t slot, const character_def *def,
                         const player_input *input, character_state *state, character_plan *plan) {
    const body_store *bodies = scene_bodies(physics);
    body_row row = store_row(bodies, slot);
    const body_def *body = &row_profile(bodies, row)->def;
    // Set member by member, since clearing its list of neighbours would cost more than a stride does.
    walker self;
    self.def = def;
    self.state = state;
    self.plan = plan;
    self.seconds = scene_timing(physics)->tick_seconds;
    self.gravity = vec3_scale(scene_timing(physics)->gravity, body->gravity_scale);
    self.steepest = slope_limit(def, &self.space.walkable_y);
    self.wish = self.at = vec3(0, 0, 0);
    self.space.physics = physics;
    self.space.worker = worker;
    self.space.slot = slot;
    self.space.body = body;
    self.space.frame = row_position(bodies, row);
    self.space.ground = body->mask & LAYER_TERRAIN ? scene_terrain_view(physics, worker) : NULL;
    self.space.skip_moving = false;
    plan->push_count = 0;

    steer(&self, input);
    float stride = vec3_length(state->velocity) * self.seconds;
    self.reach = reach_for(def, self.steepest, stride, self.seconds);
    space_gather(&self.space, self.reach);
    if (!walk_on_open_ground(&self)) {
        const character_state before = *state;
        barrier_set met;
        get_out_of_overlaps(&self, stride, &met);
        if (before.grounded) {
            walk(&self, &met);
        } else {
            fly(&self, &met);
        }
        walker_ride(&self, before.grounded, before.ground);
        state->velocity = vec3_limit(state->velocity, BODY_MAX_SPEED);
    }
    plan->move =
        (kinematic_move){facing(&self, input, row_rotation(row)), vec3_scale(self.at, 1 / self.seconds)};
}

void character_apply(scene *physics, uint32_t slot, const character_plan *plan) {
    body_row row = store_row(scene_bodies(physics), slot);
    far_quat was = row_rotation(row);
    const kinematic_move *move = &plan->move;
    // One that stands still is left alone, so that it can fall asleep.
    if (!vec3_is_zero(move->velocity) || !vec3_is_zero(row_vec3(row.block->velocity, row.lane)) ||
        was.y != move->rotation.y || was.w != move->rotation.w) {
        scene_steer(physics, slot, move->rotation, move->velocity);
    }
    for (uint32_t i = 0; i < plan->push_count; i++) {
        scene_push(physics, plan->pushes[i].slot, plan->pushes[i].impulse, plan->pushes[i].angular_impulse);
    }
}

bool character_may_be_disturbed(const scene *physics, uint32_t worker, uint32_t slot,
                                const character_def *def) {
    const body_store *bodies = scene_bodies(physics);
    const step_timing *timing = scene_timing(physics);
    far_position at = row_position(bodies, store_row(bodies, slot));
    far_vec3 reach = vec3_add(reach_for(def, 0, 0, timing->tick_seconds),
                              vec3(def->radius + SKIN, def->height / 2 + SKIN, def->radius + SKIN));
    const collision_filter blockers =
        blocker_filter(collision_class_of(&row_profile(bodies, store_row(bodies, slot))->def));
    const u32_array *found = scene_candidates(physics, worker, &at, reach, &blockers);
    // A body that needs only one still tick to sleep could wake, move and sleep again unseen.
    bool disturbed = timing->sleep_ticks == 1;
    for (size_t i = 0; i < found->count; i++) {
        disturbed |= found->items[i] != slot && store_is_awake(bodies, found->items[i]);
    }
    return disturbed;
}
