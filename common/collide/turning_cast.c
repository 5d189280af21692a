// Conservative advancement (Mirtich, "Impulse-based Dynamic Simulation of Rigid Body Systems"): find a plane
// between the shapes, go forward as far as that plane is sure to keep them apart, and look again.
//
// With only a bound on speed, a step is the gap over the speed of the fastest corner, and a long bar that
// passes close to a ball takes thousands. So the plane is fixed to one shape and turns with it, and each
// corner of the other is followed to second order: its height and its rate of approach are exact, and only
// its acceleration is bounded. Steps then grow with the square root of the gap, and close in on a hit as
// Newton's method does. Either shape may carry the plane, and the longer step is taken.
#include "common/collide/turning_cast.h"

#include "common/math/trig.h"
#include "common/shapes/operations.h"

enum {
    LEAST_STEPS = 64,
    STEPS_PER_RADIAN = 64
};

// The furthest that a point of the box ±`half` goes, for a rotation vector along the box's axes.
static inline float swing_of(far_vec3 half, far_vec3 turn) {
    far_vec3 size = vec3_abs(turn);
    far_vec3 most = vec3(size.y * half.z + size.z * half.y, size.z * half.x + size.x * half.z,
                         size.x * half.y + size.y * half.x);
    return float_sqrt(float_min(vec3_dot(most, most), vec3_dot(turn, turn) * vec3_dot(half, half)));
}

moving_shape moving_shape_of(const placed_shape *start, far_vec3 travel, far_vec3 turn, far_vec3 roll) {
    far_vec3 half = start->form.half_extents;
    moving_shape made = {.start = *start, .travel = travel, .turn = turn, .roll = roll};
    if (!vec3_is_zero(half)) {
        float radians = vec3_length(turn);
        made.roll_metres = swing_of(half, roll);
        // A roll carries corners away from the axis of the turn.
        made.turn_metres =
            float_min(swing_of(half, basis_to_local(&start->axes, turn)) + radians * made.roll_metres,
                      radians * vec3_length(half));
    }
    return made;
}

placed_shape moving_shape_at(const moving_shape *moving, float time) {
    placed_shape now = moving->start;
    now.centre = vec3_add_scaled(now.centre, moving->travel, time);
    if (time > 0 && moving->turn_metres + moving->roll_metres > 0) {
        far_quat rotation = quat_from_turn(vec3_scale(moving->turn, time));
        if (moving->roll_metres > 0) {
            rotation =
                quat_mul(rotation, quat_from_turn(basis_to_world(&now.axes, vec3_scale(moving->roll, time))));
        }
        const basis by = basis_of(rotation);
#pragma GCC unroll 3
        FOR_AXES (axis) {
            now.axes.axis[axis] = basis_to_world(&by, now.axes.axis[axis]);
        }
    }
    return now;
}

moving_shape moving_shape_from(const moving_shape *moving, float time) {
    const placed_shape now = moving_shape_at(moving, time);
    return moving_shape_of(&now, vec3_scale(moving->travel, 1 - time), vec3_scale(moving->turn, 1 - time),
                           vec3_scale(moving->roll, 1 - time));
}

uint32_t turning_steps_max(float radians) {
    return LEAST_STEPS + (uint32_t)(radians * STEPS_PER_RADIAN);
}

// When `height - closing * t - acceleration * t * t / 2` first comes to 0. It must do so.
static inline float time_to_fall(float height, float closing, float acceleration) {
    float root = float_sqrt(closing * closing + 2 * acceleration * height);
    return closing > 0 ? 2 * height / (closing + root) : (root - closing) / acceleration;
}

// How fast its roll can carry a corner along a direction that keeps its angle to the roll's axis.
static inline float roll_along(const moving_shape *mover, const placed_shape *now, far_vec3 direction) {
    if (mover->roll_metres == 0) {
        return 0;
    }
    far_vec3 across = vec3_cross(mover->roll, basis_to_local(&now->axes, direction));
    return float_min(mover->roll_metres, vec3_length(across) * vec3_length(now->form.half_extents));
}

// A plane that the shape approaches, and that moves with something else.
typedef struct {
    far_vec3 normal;        // away from the shape
    far_vec3 pivot, travel; // of what carries it
    far_vec3 turn;
    float wobble_metres; // how far what carries it may come through it
    float hollow_metres; // how much deeper than the nearest point a corner may lie, beside the surface
} moving_plane;

// The height of a corner is n·d, where n is the normal and d leads from the corner to the pivot. The three
// terms of the acceleration bound n''·d, 2n'·d' and n·d''.
static float time_to_moving_plane(const moving_shape *mover, const placed_shape *now,
                                  const moving_plane *plane, float room) {
    far_vec3 half = now->form.half_extents;
    far_vec3 offset = vec3_sub(now->centre, plane->pivot);
    far_vec3 travel = vec3_sub(mover->travel, plane->travel);
    far_vec3 tilting = vec3_cross(plane->turn, plane->normal);
    far_vec3 across = vec3_cross(mover->turn, plane->normal);
    float tilt = vec3_length(tilting);
    float acceleration = mover->turn_metres * vec3_length(across);
    if (tilt > 0) {
        float distance = vec3_length(travel);
        acceleration +=
            tilt * (vec3_length(plane->turn) * (vec3_length(offset) + distance + vec3_length(half)) +
                    2 * (distance + mover->turn_metres) + mover->turn_metres * vec3_length(mover->turn));
    }
    float rolling = roll_along(mover, now, plane->normal);
    if (rolling < mover->roll_metres / 2) {
        acceleration += mover->roll_metres * (vec3_length(across) + tilt);
    } else {
        rolling = mover->roll_metres;
    }
    float closing =
        vec3_dot(plane->normal, travel) + vec3_dot(tilting, offset) + rolling + plane->wobble_metres;
    // Each half edge is taken the way that leads to the deepest corner. Going the other way along it gives a
    // corner that is higher by `heights`, and closes faster by `gains`.
    float heights[3];
    float gains[3];
#pragma GCC unroll 3
    FOR_AXES (axis) {
        float depth = vec3_dot(plane->normal, now->axes.axis[axis]);
        float rate = vec3_dot(vec3_sub(tilting, across), now->axes.axis[axis]) * vec3_axis(half, axis);
        rate = depth < 0 ? -rate : rate;
        heights[axis] = float_max(2 * float_abs(depth) * vec3_axis(half, axis) - plane->hollow_metres, 0);
        gains[axis] = -2 * rate;
        closing += rate;
    }
    // Whichever corner is deepest at the end of a step may have come through sooner, and shortens it.
    float time = 1;
    for (int tries = 0; tries < 4; tries++) {
        float height = room;
        float own_closing = closing;
#pragma GCC unroll 3
        FOR_AXES (axis) {
            bool deeper = gains[axis] * time > heights[axis];
            height += deeper ? heights[axis] : 0;
            own_closing += deeper ? gains[axis] : 0;
        }
        if (height * 1.0001f >= time * (own_closing + time * acceleration / 2)) {
            break;
        }
        time = time_to_fall(height, own_closing, acceleration);
    }
    return time;
}

float time_to_surface(const moving_shape *mover, const placed_shape *now, const manifold *touch, float room) {
    float hollow = 0;
    for (uint32_t i = 0; i < touch->count; i++) {
        const manifold_point *point = &touch->points[i];
        float surface = vec3_dot(touch->normal, vec3_sub(point->point, now->centre)) + point->separation / 2;
        hollow = float_max(hollow, shape_extent(now, touch->normal) + least_separation(touch) - surface);
    }
    return time_to_moving_plane(mover, now, &(moving_plane){.normal = touch->normal, .hollow_metres = hollow},
                                room);
}

static moving_plane plane_on(const moving_shape *carrier, const placed_shape *now, far_vec3 normal) {
    return (moving_plane){normal, now->centre, carrier->travel,
                          carrier->turn_metres > 0 ? carrier->turn : vec3(0, 0, 0),
                          roll_along(carrier, now, normal)};
}

// `normal` leads from a to b.
static float time_apart(const moving_shape *a, const moving_shape *b, const placed_shape now[2],
                        far_vec3 normal, float room, float enough) {
    const moving_plane on_b = plane_on(b, &now[1], normal);
    float time = time_to_moving_plane(a, &now[0], &on_b, room);
    // No other plane would do much better than one that lets travel alone close most of the room.
    float straight = vec3_dot(normal, vec3_sub(a->travel, b->travel));
    if (time >= enough || b->turn_metres == 0 || time * straight >= 0.7f * room) {
        return time;
    }
    const moving_plane on_a = plane_on(a, &now[0], vec3_negate(normal));
    time = float_max(time, time_to_moving_plane(b, &now[1], &on_a, room));
    // Small shapes that spin very fast do better with a plane that does not turn at all.
    float closing = straight + a->turn_metres + a->roll_metres + b->turn_metres + b->roll_metres;
    return room >= closing ? 1 : float_max(time, room / closing);
}

// The times between which something is true. There are none when `from` is past `to`.
typedef struct {
    float from, to;
} time_span;

static time_span while_spheres_overlap(far_vec3 offset, far_vec3 travel, float radii) {
    float squared = vec3_dot(travel, travel);
    if (squared < 1e-12f) {
        return (time_span){0, vec3_dot(offset, offset) <= radii * radii ? 1 : -1};
    }
    float nearest = vec3_dot(offset, travel) / squared;
    far_vec3 miss = vec3_add_scaled(offset, travel, -nearest);
    float inside = radii * radii - vec3_dot(miss, miss);
    if (inside < 0) {
        return (time_span){1, 0};
    }
    float half = float_sqrt(inside / squared);
    return (time_span){float_max(nearest - half, 0), float_min(nearest + half, 1)};
}

// Narrows `span` to when a sphere is within the bounds of a shape that does not turn.
static time_span while_within_bounds(time_span span, const placed_shape *still, far_vec3 offset,
                                     far_vec3 travel, float radius) {
    FOR_AXES (axis) {
        float at = vec3_dot(offset, still->axes.axis[axis]);
        float rate = vec3_dot(travel, still->axes.axis[axis]);
        float reach = vec3_axis(still->form.half_extents, axis) + still->form.radius + radius;
        if (float_abs(rate) > 1e-6f) {
            float middle = at / rate;
            float half = reach / float_abs(rate);
            span = (time_span){float_max(span.from, middle - half), float_min(span.to, middle + half)};
        } else if (float_abs(at) > reach) {
            return (time_span){1, 0};
        }
    }
    return span;
}

bool sphere_may_reach(const placed_shape *still, far_vec3 from, far_vec3 travel, float radius) {
    const time_span span =
        while_within_bounds((time_span){0, 1}, still, vec3_sub(still->centre, from), travel, radius);
    return span.from <= span.to;
}

// The sphere around a car reaches the road under it, though the car does not. This measures the shape itself
// along each axis of `still`, with all that its turning may add, and says whether it stays less than `depth`
// in on any.
static bool stays_outside(const moving_shape *mover, const placed_shape *still, far_vec3 offset,
                          far_vec3 travel, float depth) {
    const placed_shape *start = &mover->start;
    float beyond = start->form.radius + still->form.radius + mover->turn_metres + mover->roll_metres - depth;
    bool outside = false;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        far_vec3 along = still->axes.axis[axis];
        float at = vec3_dot(offset, along);
        float closing = float_max(at < 0 ? -vec3_dot(travel, along) : vec3_dot(travel, along), 0);
        float reach = vec3_dot(vec3_abs(basis_to_local(&start->axes, along)), start->form.half_extents);
        outside |= float_abs(at) - vec3_axis(still->form.half_extents, axis) > reach + beyond + closing;
    }
    return outside;
}

bool cast_turning_to_hit(const moving_shape *a, const moving_shape *b, overlap_limit limit,
                         turning_hit *hit) {
    far_vec3 offset = vec3_sub(b->start.centre, a->start.centre);
    far_vec3 travel = vec3_sub(a->travel, b->travel);
    // Shapes that overlap by some depth have bounds that overlap by as much.
    float radius = shape_outer_radius(&a->start.form) - (limit.depth - limit.tolerance);
    time_span span = while_spheres_overlap(offset, travel, radius + shape_outer_radius(&b->start.form));
    float swing_of_b = b->turn_metres + b->roll_metres;
    if (span.from <= span.to && swing_of_b == 0) {
        if (stays_outside(a, &b->start, offset, travel, limit.depth - limit.tolerance)) {
            return false;
        }
        span = while_within_bounds(span, &b->start, offset, travel, radius);
    }
    float speed = vec3_length(travel) + a->turn_metres + a->roll_metres + swing_of_b;
    uint32_t steps = turning_steps_max(vec3_length(a->turn) + vec3_length(b->turn));
    for (float time = span.from; time <= span.to; steps--) {
        hit->time = time;
        hit->shapes[0] = moving_shape_at(a, time);
        hit->shapes[1] = moving_shape_at(b, time);
        if (!collide_shapes(&hit->shapes[1], &hit->shapes[0], speed * (span.to - time) + limit.tolerance,
                            &hit->touch)) {
            return false;
        }
        hit->touch.normal = vec3_negate(hit->touch.normal);
        float separation = least_separation(&hit->touch);
        limit = time == 0 ? limit_from(limit, separation) : limit;
        float room = separation + limit.depth;
        if (room <= limit.tolerance || steps == 0) {
            return true;
        }
        float step = time_apart(a, b, hit->shapes, hit->touch.normal, room, span.to - time);
        if (step >= span.to - time) {
            return false;
        }
        // The step is shorter than a float can hold only where they all but touch.
        if (time + step == time) {
            return true;
        }
        time += step;
    }
    return false;
}
