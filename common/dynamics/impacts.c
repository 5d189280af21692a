// Makes up for what the solver leaves out when it holds normals, levers and inertia fixed through a tick.
//
// Before it runs: a body that will turn before it first touches anything is turned there at once, so that
// it meets the blow with the inertia that it will then have.
//
// After it: a bar that has struck a ball goes on turning, and would overtake the ball's straight path. So the
// ball is followed from the impact to the end of the tick, and kept ahead of the bar.
#include "common/dynamics/body_motion.h"
#include "common/dynamics/pair_manifolds.h"

enum {
    FOLLOW_STEPS_MAX = 64
};

// Of the struck body's inner radius: how far the bar may go into it.
#define FOLLOW_DEPTH_SHARE 0.25f
// A dynamic body is a bar to one that is this many times smaller.
#define BAR_SIZE_RATIO 4.0f

static void turn_to_impact(scene *physics, uint32_t index, float time) {
    near_body *body = &physics->near_bodies.items[index];
    const moving_shape path = motion_of(body, vec3(0, 0, 0), body->travel, body->turn);
    const body_attitude to =
        attitude_on(body, &path, body->turn, physics->solving.bodies.items[index].spin, time);
    near_body_turn_to(physics, index, to.rotation, to.spin);
    physics->passages.items[index].turned_early = vec3_scale(to.spin, time * physics->timing.tick_seconds);
}

void impacts_prepare(scene *physics) {
    ARRAY_RESIZE(physics->passages, physics->near_bodies.count);
    body_passage *passages = physics->passages.items;
    for (size_t i = 0; i < physics->passages.count; i++) {
        passages[i] = (body_passage){.first_touch = 1};
    }
    bool any_impact = false;
    for (size_t i = 0; i < physics->contacts.count; i++) {
        const contact *touch = &physics->contacts.items[i];
        float *first_a = &passages[touch->body_a].first_touch;
        float *first_b = &passages[touch->body_b].first_touch;
        if (touch->points && (touch->flags & CONTACT_AT_IMPACT)) {
            // One at the very end of the tick is still a contact.
            float time = float_min(touch->impact_time, 0.999f);
            *first_a = float_min(*first_a, time);
            *first_b = float_min(*first_b, time);
            any_impact = true;
        } else if (touch->points) {
            *first_a = *first_b = 0;
        }
    }
    for (uint32_t i = 1; i < physics->passages.count && any_impact; i++) {
        float time = passages[i].first_touch;
        const near_body *body = &physics->near_bodies.items[i];
        if (time > 0 && time < 1 && body->swing > 0 && body->profile->def.motion == MOTION_DYNAMIC) {
            turn_to_impact(physics, i, time);
        }
    }
}

// The bar's path from `time` on, in the frame of where A began the tick.
static moving_shape bar_from(const scene *physics, const contact *touch, float time) {
    const near_body *bar = &physics->near_bodies.items[touch->body_b];
    const solver_move *move = &physics->solving.moves.items[touch->body_b];
    float own_start =
        bar->profile->def.motion == MOTION_DYNAMIC ? physics->passages.items[touch->body_b].first_touch : 0;
    far_vec3 before = vec3_scale(bar->travel, own_start);
    far_vec3 offset = position_offset(&physics->near_bodies.items[touch->body_a].position, &bar->position);
    const moving_shape whole =
        motion_of(bar, vec3_add(offset, before), vec3_sub(move->moved, before), move->turned);
    return moving_shape_from(&whole, time > own_start ? (time - own_start) / (1 - own_start) : 0);
}

// Each time that the bar catches up, the body is put back on its surface and given its speed there. A dynamic
// bar would have to pay for that speed, so it moves the body and leaves the speed to the next tick's contact.
static void follow_through(scene *physics, const contact *touch) {
    const near_body *body = &physics->near_bodies.items[touch->body_a];
    solver_move *move = &physics->solving.moves.items[touch->body_a];
    far_vec3 *velocity = &physics->solving.bodies.items[touch->body_a].velocity;
    float time = physics->passages.items[touch->body_a].first_touch;
    float seconds = (1 - time) * physics->timing.tick_seconds;
    far_vec3 before = vec3_scale(body->travel, time);
    moving_shape bar = bar_from(physics, touch, time);
    moving_shape struck = motion_of(body, before, vec3_sub(move->moved, before), move->turned);
    float depth = FOLLOW_DEPTH_SHARE * body->profile->inner_radius;
    far_vec3 gained = vec3(0, 0, 0);
    int steps = 0;
    for (; steps < FOLLOW_STEPS_MAX && cast_turning(&struck, &bar, (overlap_limit){depth, depth / 4}, &time);
         steps++) {
        struck = moving_shape_from(&struck, time);
        bar = moving_shape_from(&bar, time);
        seconds *= 1 - time;
        manifold caught;
        if (seconds <= 0 || !collide_shapes(&bar.start, &struck.start, 0, &caught)) {
            break;
        }
        far_vec3 of_bar =
            motion_at_point(&bar, &bar.start, vec3_sub(caught.points[0].point, bar.start.centre));
        float closing = float_max(vec3_dot(caught.normal, vec3_sub(of_bar, struck.travel)), 0);
        struck.start.centre = vec3_add_scaled(struck.start.centre, caught.normal, -least_separation(&caught));
        struck.travel = vec3_add_scaled(struck.travel, caught.normal, closing);
        far_vec3 own = vec3_add(*velocity, gained);
        gained = vec3_add_scaled(
            gained, caught.normal,
            float_max(vec3_dot(caught.normal, vec3_sub(vec3_scale(of_bar, 1 / seconds), own)), 0));
    }
    if (steps > 0) {
        move->moved = vec3_limit(vec3_add(struck.start.centre, struck.travel),
                                 BODY_MAX_SPEED * physics->timing.tick_seconds);
        *velocity = touch->flags & CONTACT_FIXED ? vec3_add(*velocity, gained) : *velocity;
    }
}

static bool is_bar(const scene *physics, const contact *touch) {
    const near_body *a = &physics->near_bodies.items[touch->body_a];
    const near_body *b = &physics->near_bodies.items[touch->body_b];
    return b->swing > 0 && turn_fast(a, b) &&
           ((touch->flags & CONTACT_FIXED) ||
            b->profile->core_radius > BAR_SIZE_RATIO * a->profile->outer_radius);
}

static inline bool may_be_overtaken(const scene *physics, const contact *touch) {
    const solver_move *bar = &physics->solving.moves.items[touch->body_b];
    far_vec3 apart = vec3_sub(physics->solving.moves.items[touch->body_a].moved, bar->moved);
    float lag_squared = vec3_dot(bar->turned, bar->turned) * vec3_dot(apart, apart);
    const float least = FOLLOW_DEPTH_SHARE * SHAPE_MIN_METRES;
    return lag_squared > least * least &&
           float_sqrt(lag_squared) >
               FOLLOW_DEPTH_SHARE * physics->near_bodies.items[touch->body_a].profile->inner_radius;
}

void impacts_finish(scene *physics) {
    // Most scenes have no bar at all.
    float longest = 0;
    float smallest = SHAPE_MAX_METRES;
    for (uint32_t i = 1; i < physics->passages.count; i++) {
        const body_passage *passage = &physics->passages.items[i];
        const near_body *body = &physics->near_bodies.items[i];
        if (passage->first_touch > 0 && passage->first_touch < 1) {
            solver_move *move = &physics->solving.moves.items[i];
            move->turned = vec3_sub(move->turned, passage->turned_early);
        }
        float length = body->profile->inverse_mass > 0 ? body->profile->core_radius : __builtin_inff();
        longest = float_max(longest, body->swing > 0 ? length : 0);
        smallest = float_min(smallest, body->profile->outer_radius);
    }
    for (size_t i = 0; i < physics->contacts.count && longest > BAR_SIZE_RATIO * smallest; i++) {
        const contact *touch = &physics->contacts.items[i];
        if (may_be_overtaken(physics, touch) && touch->tick_impulse > 0 && is_bar(physics, touch)) {
            follow_through(physics, touch);
        }
    }
}
