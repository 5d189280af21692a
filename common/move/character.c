// A character's tick. It first makes its own move among things as they stand, and is then moved by them,
// which is in character_ride.c. Every part of either move is cast, so nothing takes it into what stands
// still.
#include "common/move/character.h"

#include "common/dynamics/scene_query.h"
#include "common/math/trig.h"
#include "common/move/character_walker.h"
#include "common/move/plain_body.h"
#include "common/terrain/open_ground.h"
#include "common/terrain/terrain_collide.h"

// The capsule's round foot can hang on the edge of a step until the contact's normal has only this Y.
#define EDGE_NORMAL_Y 0.2f
// It is not raised by less to get its skin back, since that takes a cast.
#define RAISED_LEAST_METRES 0.0002f
// Covers the skin, the nudge onto a step, and a slow body's acceleration.
#define REACH_SLACK_METRES 0.05f

static void leave_ground(character_state *state) {
    *state =
        (character_state){.velocity = state->velocity, .carried = state->carried, .knocked = state->knocked};
}

static void stand(walker *self, far_vec3 normal, float ground_y, const neighbour *body) {
    character_state *state = self->state;
    *state = (character_state){.velocity = level(state->velocity),
                               .carried = state->carried,
                               .ground_normal = normal,
                               .ground_depth = self->at.y - ground_y,
                               .ground = body ? body->id : 0,
                               .grounded = true,
                               .knocked = state->knocked};
}

// In the air, the input speeds it up in the direction asked for, as far as the speed asked for. That turns
// it, and slows it only when the direction is against its motion. Turning gains it no speed.
static far_vec3 steered_in_air(const walker *self, far_vec3 velocity) {
    float wanted = vec3_length(self->wish);
    if (wanted == 0) {
        return velocity;
    }
    far_vec3 direction = vec3_scale(self->wish, 1 / wanted);
    float gain =
        float_clamp(wanted - vec3_dot(velocity, direction), 0, self->def->air_acceleration * self->seconds);
    return gain > 0 ? vec3_limit(vec3_add_scaled(velocity, direction, gain),
                                 float_max(wanted, vec3_length(velocity)))
                    : velocity;
}

static bool is_ground(const void *context, uint32_t slot, const body_def *def) {
    (void)slot;
    return !def->character && character_is_blocked_by(context, def);
}

// How fast the ground rises under it as it runs. The foot's normal also leans on a step's edge or a pebble,
// so the ground must go on rising ahead.
static float climbing_speed(const walker *self) {
    const character_state *state = self->state;
    float by_normal = -vec3_dot(level(state->velocity), state->ground_normal) / state->ground_normal.y;
    if (by_normal <= 0) {
        return 0;
    }
    float speed = vec3_length(level(state->velocity));
    float ahead = self->def->radius;
    float above = ahead * self->steepest + SKIN;
    far_vec3 from = vec3_add_scaled(vec3_scale(level(state->ground_normal), -ahead), level(state->velocity),
                                    ahead / speed);
    from.y = above - state->ground_depth;
    const scene_cast_def ray = {
        .from = position_moved(self->space.frame, from), .direction = DOWN, .distance = above};
    const scene_filter filter = {
        .ignore_terrain = !self->space.ground, .accept = is_ground, .context = self->space.body};
    query_hit hit;
    if (!scene_cast(self->space.physics, self->space.worker, &ray, &filter, &hit) || hit.started_inside) {
        return 0;
    }
    return float_min(by_normal, speed * (above - hit.distance) / ahead);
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
    if (state->grounded) {
        far_vec3 lacking = vec3_sub(self->wish, level(state->velocity));
        float most = def->acceleration * self->seconds;
        state->velocity = vec3_length(lacking) <= most
                              ? self->wish
                              : vec3_add(level(state->velocity), vec3_limit(lacking, most));
    } else {
        far_vec3 steered =
            vec3_add_scaled(steered_in_air(self, level(state->velocity)), UP, state->velocity.y);
        state->velocity = vec3_add_scaled(steered, self->gravity, self->seconds);
    }
    if (state->grounded && input && (input->buttons & INPUT_JUMP) && def->jump_speed > 0) {
        // The mean over the tick, so that a jump is as high at any tick rate.
        state->velocity.y = def->jump_speed + climbing_speed(self) + self->gravity.y * self->seconds / 2;
        leave_ground(state);
    }
    state->velocity = vec3_limit(state->velocity, BODY_MAX_SPEED);
}

static far_vec3 reach_for(const character_def *def, float steepest, float stride, float seconds) {
    float sideways = 2 * stride + PUSH_OUT_SPEED * seconds + def->radius / 25 + REACH_SLACK_METRES;
    return vec3(sideways, sideways + stride * steepest + def->step_height + def->radius, sideways);
}

// What stopped part of a move takes that part of the velocity.
static void keep_achieved_velocity(walker *self, far_vec3 achieved) {
    far_vec3 *velocity = &self->state->velocity;
    if (vec3_length(vec3_add_scaled(achieved, *velocity, -self->seconds)) > 1e-5f) {
        *velocity = vec3_limit(vec3_scale(achieved, 1 / self->seconds), vec3_length(*velocity));
    }
}

// The common case needs no contact and no cast.
static bool walk_on_open_ground(walker *self) {
    const character_def *def = self->def;
    if (!self->state->grounded || self->state->ground || self->space.bodies.count || !self->space.ground ||
        !vec3_is_zero(self->state->carried) || !vec3_is_zero(self->state->knocked)) {
        return false;
    }
    far_vec3 stride = vec3_scale(self->state->velocity, self->seconds);
    far_vec3 way_out = vec3(0, 0, 0);
    if (self->space.characters.count) {
        way_out = vec3_limit(crowd_way_out(&self->space), PUSH_OUT_SPEED * self->seconds);
        barrier_set others;
        others.count = 0;
        crowd_add_barriers(&self->space, way_out, vec3_length(stride), &others);
        stride = barriers_nearest(&others, vec3_add(way_out, stride));
        stride = vec3_length(stride) < 4 * LATTICE_METRES ? vec3(0, 0, 0) : stride;
    }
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
    if (self->space.characters.count) {
        keep_achieved_velocity(self, vec3_sub(stride, way_out));
    }
    stand(self, rest.normal, rest.height - radius * rest.normal.y, NULL);
    return true;
}

// Slides by `move`, and leaves in `contacts` those that it has afterwards.
static void shift(walker *self, far_vec3 move, slide_style style, barrier_set *contacts) {
    if (!vec3_is_zero(move)) {
        self->at = space_slide(&self->space, contacts, self->at, vec3_add(self->at, move), style);
        space_contacts(&self->space, self->at, CONTACT_METRES, contacts);
    }
}

// It goes no deeper into one thing to get out of another.
static void get_out_of_overlaps(walker *self, barrier_set *contacts) {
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
    float most = PUSH_OUT_SPEED * self->seconds;
    way_out = vec3_limit(way_out, most);
    shift(self, way_out, SLIDE_FREELY, contacts);
    shift(self, vec3_limit(crowd_way_out(&self->space), float_max(most - vec3_length(way_out), 0)),
          SLIDE_ON_FOOT, contacts);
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

// Whether what it touches holds the capsule up, as the steep sides of a ditch do between them. If so,
// `support` becomes level ground under its foot, which belongs to the flattest of those.
static bool is_wedged(const walker *self, far_vec3 at, barrier *support) {
    const float trial = 0.01f;
    barrier_set contacts;
    space_contacts(&self->space, at, 2 * SKIN, &contacts);
    for (uint32_t i = 0; i < contacts.count; i++) {
        *support = contacts.items[i].normal.y > support->normal.y ? contacts.items[i] : *support;
    }
    support->normal = UP;
    support->point.y = at.y - self->def->height / 2 - SKIN;
    crowd_add_barriers(&self->space, at, 0, &contacts);
    float sinks = at.y - barriers_nearest(&contacts, vec3_add_scaled(at, DOWN, trial)).y;
    float walkable_y = self->space.walkable_y;
    return contacts.count > 1 && sinks <= trial * (1 - walkable_y * walkable_y) + 1e-5f;
}

// Where it may come down.
typedef struct {
    float drop;            // the most that the capsule may be lowered
    float lowest, highest; // for the ground's height; the second is for edges alone
} landing_limits;

// As much of `lift` as a ceiling leaves it.
static float headroom(const walker *self, far_vec3 from, float lift) {
    barrier ceiling;
    return space_cast(&self->space, from, UP, lift + SKIN, &ceiling) ? float_max(ceiling.distance - SKIN, 0)
                                                                     : lift;
}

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
        if (!is_wedged(self, vec3_add_scaled(from, DOWN, drop), &hit)) {
            return false;
        }
    }
    bool settled = vec3_is_zero(from) && float_abs(drop) < SETTLED_METRES;
    if (drop < 0 && !settled) {
        drop = drop < -RAISED_LEAST_METRES ? -headroom(self, from, -drop) : 0;
    }
    self->at = vec3_add_scaled(from, DOWN, settled ? 0 : drop);
    stand(self, hit.normal, hit.point.y, hit.body);
    return true;
}

// Between walls that close in very gently, it is held up while it still has a gap from both.
static bool stand_if_wedged(walker *self) {
    barrier support = {.normal = DOWN};
    bool wedged = is_wedged(self, self->at, &support);
    if (wedged) {
        stand(self, support.normal, support.point.y, support.body);
    }
    return wedged;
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
        if (wall->normal.y < self->space.walkable_y && wall->normal.y > -0.1f && into > most &&
            !(wall->body && wall->body->profile->def.character)) {
            found = wall;
            most = into;
        }
    }
    return found;
}

// Up, across and down. However slowly it walks, it goes far enough across for its foot to catch the edge.
static bool step_up(walker *self, far_vec3 stride, const barrier *obstacle, landing_limits limits) {
    const character_def *def = self->def;
    float lift = headroom(self, self->at, limits.highest + SKIN - (self->at.y - def->height / 2));
    if (lift < SKIN) {
        return false;
    }
    far_vec3 inwards = vec3_normalize_or(vec3_negate(level(obstacle->normal)), UP);
    float least = float_max(vec3_dot(vec3_sub(obstacle->point, self->at), inwards) - def->radius * 0.96f, 0);
    least = float_min(least, vec3_length(stride) + 2 * SKIN + def->radius / 25);
    far_vec3 across = vec3_add_scaled(stride, inwards, float_max(least - vec3_dot(stride, inwards), 0));
    far_vec3 raised = vec3_add_scaled(self->at, UP, lift);
    barrier_set met;
    space_contacts(&self->space, raised, CONTACT_METRES, &met);
    crowd_add_barriers(&self->space, raised, vec3_length(across), &met);
    far_vec3 over = space_slide(&self->space, &met, raised, vec3_add(raised, across), SLIDE_ON_FOOT);
    bool passed = vec3_dot(obstacle->normal, vec3(over.x, self->at.y, over.z)) < obstacle->offset - 1e-4f;
    limits.drop = over.y - self->at.y + SKIN;
    return passed && land(self, over, limits);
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
    if (!land(self, end, limits) && !step_off_edge(self, limits) && !stand_if_wedged(self)) {
        leave_ground(state);
    }
}

static void fly(walker *self, barrier_set *met) {
    far_vec3 start = self->at;
    far_vec3 target = vec3_add_scaled(start, self->state->velocity, self->seconds);
    self->at = space_slide(&self->space, met, start, target, SLIDE_ON_FOOT);
    walker_push(self, met);
    bool hindered = self->at.y > target.y + 1e-5f;
    bool held_up = self->state->velocity.y <= 0 || hindered;
    far_vec3 achieved = vec3_sub(self->at, start);
    if (held_up && self->gravity.y <= 0 &&
        (land(self, self->at, (landing_limits){2 * SKIN, -1e9f, 1e9f}) ||
         (hindered && stand_if_wedged(self)))) {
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

// Sets it member by member, since clearing its lists would cost more than a stride does.
static void walker_begin(walker *self, const scene *physics, uint32_t worker, uint32_t slot,
                         const character_def *def, const touch_list *touched) {
    const body_store *bodies = scene_bodies(physics);
    body_row row = store_row(bodies, slot);
    const body_def *body = &row_profile(bodies, row)->def;
    self->def = def;
    self->seconds = scene_timing(physics)->tick_seconds;
    self->gravity = vec3_scale(scene_timing(physics)->gravity, body->gravity_scale);
    self->steepest = slope_limit(def, &self->space.walkable_y);
    self->wish = self->at = vec3(0, 0, 0);
    self->touched = body->sensor ? NULL : touched;
    self->touches.count = 0;
    self->space.physics = physics;
    self->space.worker = worker;
    self->space.slot = slot;
    self->space.body = body;
    self->space.frame = row_position(bodies, row);
    terrain_view *ground = scene_terrain_view(physics, worker);
    self->space.ground = (body->mask & LAYER_TERRAIN) && !terrain_view_is_empty(ground) ? ground : NULL;
}

static void walker_give_touches(walker *self, touch_list *touches) {
    walker_note_resting(self);
    if (touches) {
        touches->count = self->touches.count;
        for (uint32_t i = 0; i < touches->count; i++) {
            touches->items[i] = self->touches.items[i];
        }
    }
}

// `to_anchor` is the move that takes it back to its place on its ground.
static void move_among_things(walker *self, far_vec3 to_anchor) {
    const character_state before = *self->state;
    barrier_set met;
    space_contacts(&self->space, self->at, CONTACT_METRES, &met);
    shift(self, to_anchor, SLIDE_FREELY, &met);
    get_out_of_overlaps(self, &met);
    crowd_add_barriers(&self->space, self->at, vec3_length(level(before.velocity)) * self->seconds, &met);
    if (before.grounded) {
        walk(self, &met);
    } else {
        fly(self, &met);
    }
    walker_note_struck(self, &met);
    walker_ride(self, &before, vec3_length(level(vec3_sub(self->at, to_anchor))) > 1e-5f);
    self->state->velocity = vec3_limit(self->state->velocity, BODY_MAX_SPEED);
}

void character_plan_tick(const scene *physics, uint32_t worker, uint32_t slot, const character_def *def,
                         const player_input *input, character_state *state, touch_list *touches,
                         character_plan *plan) {
    walker self;
    walker_begin(&self, physics, worker, slot, def, touches);
    self.state = state;
    self.plan = plan;
    plan->push_count = 0;
    plan->hardest.body = 0;

    far_vec3 to_anchor = state->anchored ? walker_anchor_error(&self) : vec3(0, 0, 0);
    steer(&self, input);
    self.coming = whole_velocity(state);
    float stride = vec3_length(state->velocity) * self.seconds;
    space_gather(&self.space,
                 vec3_add(reach_for(def, self.steepest, stride, self.seconds), vec3_abs(to_anchor)));
    if (!walk_on_open_ground(&self)) {
        move_among_things(&self, to_anchor);
    }
    walker_give_touches(&self, touches);
    far_quat rotation = row_rotation(store_row(scene_bodies(physics), slot));
    plan->move = (kinematic_move){facing(&self, input, rotation), vec3_scale(self.at, 1 / self.seconds)};
}

void character_follow_touches(const scene *physics, uint32_t worker, uint32_t slot, const character_def *def,
                              far_vec3 velocity, touch_list *touches) {
    character_state in_the_air = {0};
    walker self;
    walker_begin(&self, physics, worker, slot, def, touches);
    self.state = &in_the_air;
    body_row row = store_row(scene_bodies(physics), slot);
    self.coming = row_vec3(row.block->velocity, row.lane);
    self.at = vec3_scale(velocity, self.seconds);
    space_gather(&self.space, vec3_add(vec3_abs(self.at),
                                       vec3(REACH_SLACK_METRES, REACH_SLACK_METRES, REACH_SLACK_METRES)));
    walker_give_touches(&self, touches);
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
