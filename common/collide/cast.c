// Sweeps of one shape against another, or against a triangle.
#include "common/collide/manifold.h"
#include "common/collide/nearest.h"

// Sweeps aim to stop this far short, and an overlap this shallow at the start still counts as touching.
#define SKIN_METRES (0.5 * (double)CAST_TOLERANCE)
// Travel closes a gap only by more than this share of its length: less is rounding in a slide.
#define SLIDE_SINE 1e-6

// Each step at least halves the gap or the rate of closing, so this is never reached from 100 km.
enum {
    MAX_ADVANCES = 96
};

// The manifold gives the way out. Its points give a place on the target.
static bool start_inside(const convex *mover, far_vec3 travel, const convex *target, dvec3 near,
                         cast_hit *hit) {
    *hit = (cast_hit){.point = dvec3_rounded(near), .normal = against_travel(travel), .started_inside = true};
    manifold touch;
    if (mover->body && target->body && collide_shapes(target->body, mover->body, 0, &touch)) {
        hit->normal = touch.normal;
        hit->point = vec3_add_scaled(touch.points[0].point, touch.normal, -touch.points[0].separation / 2);
    }
    return true;
}

// Two boxes are apart exactly when they are apart along one of fifteen axes, so they meet during the
// times that they overlap along all of them.
typedef struct {
    dvec3 offset, travel; // of the mover, from the target
    double slide_metres;
    double enter, leave; // the times of real overlap
    double stop;         // when the last axis comes within the skin
    dvec3 normal;
    bool apart;
} box_sweep;

// `reach` is the sum of both boxes' reaches along `axis`, and is scaled by `length` as `axis` is.
// False when that axis shows a miss.
static inline bool sweep_along(box_sweep *sweep, dvec3 axis, double length, double reach) {
    double at = dvec3_dot(sweep->offset, axis);
    double rate = dvec3_dot(sweep->travel, axis);
    double gap = double_abs(at) - reach;
    double closing = at < 0 ? rate : -rate;
    double skin = SKIN_METRES * length;
    if (gap >= -skin) {
        if (closing <= gap || (gap <= 2 * skin && closing <= sweep->slide_metres * length)) {
            return false;
        }
        if (!sweep->apart || gap > sweep->enter * closing) {
            sweep->enter = gap / closing;
            sweep->normal = dvec3_scale(axis, (at < 0 ? -1 : 1) / length);
        }
        sweep->apart = true;
        sweep->stop = double_max(sweep->stop, (gap - skin) / closing);
    }
    double to_far_side = reach - (rate < 0 ? -at : at);
    if (to_far_side < sweep->leave * double_abs(rate)) {
        sweep->leave = to_far_side / double_abs(rate);
    }
    return !sweep->apart || sweep->enter < sweep->leave;
}

static inline double reach_along(const dvec3 arms[3], dvec3 axis) {
    return double_abs(dvec3_dot(arms[0], axis)) + double_abs(dvec3_dot(arms[1], axis)) +
           double_abs(dvec3_dot(arms[2], axis));
}

static bool sweep_all_axes(box_sweep *sweep, const placed_shape *mover, const placed_shape *target) {
    dvec3 axes[6];
    dvec3 arms[6];
    FOR_AXES (i) {
        axes[i] = dvec3_of(target->axes.axis[i]);
        axes[3 + i] = dvec3_of(mover->axes.axis[i]);
        arms[i] = dvec3_scale(axes[i], (double)vec3_axis(target->form.half_extents, i));
        arms[3 + i] = dvec3_scale(axes[3 + i], (double)vec3_axis(mover->form.half_extents, i));
    }
    for (int i = 0; i < 6; i++) {
        if (!sweep_along(sweep, axes[i], 1, reach_along(arms, axes[i]) + reach_along(arms + 3, axes[i]))) {
            return false;
        }
    }
    for (int i = 0; i < 9; i++) {
        dvec3 axis = dvec3_cross(axes[i / 3], axes[3 + i % 3]);
        double length = dvec3_length(axis);
        if (length > 1e-6 &&
            !sweep_along(sweep, axis, length, reach_along(arms, axis) + reach_along(arms + 3, axis))) {
            return false;
        }
    }
    return true;
}

// The middle of the patch where the boxes meet, with the mover's centre at `offset` from the target's.
static far_vec3 impact_point(const placed_shape *mover, dvec3 offset, const placed_shape *target) {
    placed_shape moved = *mover;
    placed_shape centred = *target;
    moved.centre = dvec3_rounded(offset);
    centred.centre = vec3(0, 0, 0);
    manifold touch;
    if (!collide_shapes(&centred, &moved, 2 * CAST_TOLERANCE, &touch)) {
        return vec3_add(target->centre, shape_distance(&centred, &moved).on_a);
    }
    far_vec3 sum = {0};
    for (uint32_t i = 0; i < touch.count; i++) {
        sum = vec3_add(sum,
                       vec3_add_scaled(touch.points[i].point, touch.normal, -touch.points[i].separation / 2));
    }
    return vec3_add_scaled(target->centre, sum, 1 / (float)touch.count);
}

static bool cast_boxes(const convex *mover, far_vec3 travel, const convex *target, cast_hit *hit) {
    box_sweep sweep = {.offset = dvec3_between(target->body->centre, mover->body->centre),
                       .travel = dvec3_of(travel),
                       .slide_metres = SLIDE_SINE * dvec3_length(dvec3_of(travel)),
                       .leave = 1};
    if (!sweep_all_axes(&sweep, mover->body, target->body)) {
        return false;
    }
    if (!sweep.apart) {
        return start_inside(mover, travel, target, dvec3_of(mover->body->centre), hit);
    }
    dvec3 offset = dvec3_add_scaled(sweep.offset, sweep.travel, double_max(sweep.enter, 0));
    *hit = (cast_hit){.fraction = fraction_rounded_down(sweep.stop),
                      .point = impact_point(mover->body, offset, target->body),
                      .normal = dvec3_rounded(sweep.normal)};
    return true;
}

// A sphere against a sphere or capsule, either way round, is a ray against the sum of the two. Returns
// a time at which they are a skin apart, or 0 when there is none to be had this way.
static double time_by_ray(const convex *mover, dvec3 travel, const convex *target) {
    core_type core_a = convex_core(mover);
    core_type core_b = convex_core(target);
    if (!(core_a == CORE_POINT && core_is_thin(core_b)) && !(core_b == CORE_POINT && core_is_thin(core_a))) {
        return 0;
    }
    const placed_shape *a = mover->body;
    const placed_shape *b = target->body;
    line_segment sum = {dvec3_of(b->centre), core_segment(core_a == CORE_SEGMENT ? a : b).half};
    double radius = convex_radius(mover) + convex_radius(target) + SKIN_METRES;
    double fraction;
    return ray_enters_round(dvec3_of(a->centre), travel, &sum, radius, &fraction) ? fraction : 0;
}

// The gap between convex things is a convex function of time, so following its tangent down to the skin
// never overshoots, and a tangent that stays above 0 proves a miss. `cores` is their gap at the start,
// and `radii` is how far the surfaces are beyond the cores.
static bool advance(const convex *mover, dvec3 travel, const convex *target, core_gap cores, double radii,
                    cast_hit *hit) {
    double time = 0;
    for (int step = 0;; step++) {
        double distance = dvec3_length(cores.between);
        dvec3 towards = dvec3_scale(cores.between, 1 / double_max(distance, CORES_TOUCH_METRES));
        // Axes held in floats make a distance wrong by up to a few parts in 10^7.
        double gap = (distance - radii) * (1 - 1e-6);
        double closing = dvec3_dot(towards, travel);
        if (closing <= 0 || gap >= closing * (1 - time)) {
            return false;
        }
        if (gap <= 1.5 * SKIN_METRES || step == MAX_ADVANCES) {
            if (step == 0 && closing <= SLIDE_SINE * dvec3_length(travel)) {
                return false;
            }
            *hit = (cast_hit){
                .fraction = fraction_rounded_down(time),
                .point = dvec3_rounded(dvec3_add_scaled(cores.on_b, towards, -convex_radius(target))),
                .normal = dvec3_rounded(dvec3_scale(towards, -1))};
            return true;
        }
        time += (gap - SKIN_METRES) / closing;
        if (step == 0) {
            time = double_clamp(time_by_ray(mover, travel, target), time, 1);
        }
        cores = cores_nearest(mover, dvec3_scale(travel, time), target);
    }
}

static bool has_solid_core(const convex *thing) {
    return thing->body && !core_is_thin(convex_core(thing));
}

// A shape such as a box has no radius to keep its core off a triangle that it rests on, so it is given a thin
// one.
static bool advance_from_touching_solid(const convex *mover, far_vec3 travel, const convex *target,
                                        cast_hit *hit) {
    bool solid_moves = has_solid_core(mover);
    placed_shape solid = *(solid_moves ? mover : target)->body;
    solid.form = shape_shrunk(&solid.form, (float)SKIN_METRES);
    solid.form.radius = (float)SKIN_METRES;
    convex rounded = convex_of_shape(&solid);
    const convex *a = solid_moves ? &rounded : mover;
    const convex *b = solid_moves ? target : &rounded;
    core_gap cores = cores_nearest(a, (dvec3){0}, b);
    if (dvec3_length(cores.between) <= CORES_TOUCH_METRES) {
        return start_inside(mover, travel, target, cores.on_b, hit);
    }
    // They touch already, so any closing at all is a hit.
    return advance(a, dvec3_of(travel), b, cores, 2 * SKIN_METRES, hit);
}

typedef enum {
    FACES_MISSED,
    FACES_HIT,
    FACES_UNDECIDED
} faces_outcome;

// Most sweeps of a sphere or a capsule at a box are settled by the planes of its faces. One that stays beyond
// any plane misses. Otherwise nothing can meet before the last plane is reached, and if the end that reaches
// it is over the face, that is the hit. What is left passes an edge or a corner, or starts within the skin.
static faces_outcome cast_at_faces(const placed_shape *mover, far_vec3 travel, const placed_shape *box,
                                   cast_hit *hit) {
    const line_segment core = core_segment(mover);
    const line_segment line = segment_in_box(&core, box);
    const dvec3 way = dvec3_to_local(&box->axes, dvec3_of(travel));
    const dvec3 half = dvec3_of(box->form.half_extents);
    double radii = (double)mover->form.radius + (double)box->form.radius;
    double time = 0;
    double side = 0;
    int last = 0;
#pragma GCC unroll 3
    FOR_AXES (axis) {
        double at = dvec3_axis(line.centre, axis);
        double gap =
            double_abs(at) - double_abs(dvec3_axis(line.half, axis)) - dvec3_axis(half, axis) - radii;
        double closing = at < 0 ? dvec3_axis(way, axis) : -dvec3_axis(way, axis);
        if (gap >= 0 && closing <= gap) {
            return FACES_MISSED;
        }
        if (gap > 1.5 * SKIN_METRES && gap - SKIN_METRES > time * closing) {
            time = (gap - SKIN_METRES) / closing;
            side = at < 0 ? -1 : 1;
            last = axis;
        }
    }
    if (side == 0) {
        return FACES_UNDECIDED;
    }
    double place = side * dvec3_axis(line.half, last) < 0 ? 1 : -1;
    dvec3 end = dvec3_add_scaled(segment_at(&line, place), way, time);
    for (int turn = 1; turn < 3; turn++) {
        if (double_abs(dvec3_axis(end, (last + turn) % 3)) > dvec3_axis(half, (last + turn) % 3)) {
            return FACES_UNDECIDED;
        }
    }
    dvec3 normal = dvec3_scale(dvec3_of(box->axes.axis[last]), side);
    dvec3 nearest = dvec3_add_scaled(segment_at(&core, place), dvec3_of(travel), time);
    *hit = (cast_hit){
        .fraction = fraction_rounded_down(time),
        .point = dvec3_rounded(dvec3_add_scaled(nearest, normal, -(double)mover->form.radius - SKIN_METRES)),
        .normal = dvec3_rounded(normal)};
    return FACES_HIT;
}

bool convex_cast(const convex *mover, far_vec3 travel, const convex *target, cast_hit *hit) {
    if (convex_core(mover) == CORE_BOX && convex_core(target) == CORE_BOX) {
        return cast_boxes(mover, travel, target, hit);
    }
    if (core_is_thin(convex_core(mover)) && convex_core(target) == CORE_BOX) {
        faces_outcome outcome = cast_at_faces(mover->body, travel, target->body, hit);
        if (outcome != FACES_UNDECIDED) {
            return outcome == FACES_HIT;
        }
    }
    core_gap cores = cores_nearest(mover, (dvec3){0}, target);
    double distance = dvec3_length(cores.between);
    double radii = convex_radius(mover) + convex_radius(target);
    if (radii == 0 && distance < 0.1 * SKIN_METRES && (has_solid_core(mover) || has_solid_core(target))) {
        return advance_from_touching_solid(mover, travel, target, hit);
    }
    if (distance <= CORES_TOUCH_METRES || distance - radii < -SKIN_METRES) {
        return start_inside(mover, travel, target, cores.on_b, hit);
    }
    return advance(mover, dvec3_of(travel), target, cores, radii, hit);
}

bool cast_shape(const placed_shape *mover, far_vec3 travel, const placed_shape *target, cast_hit *hit) {
    convex moving = convex_of_shape(mover);
    convex still = convex_of_shape(target);
    return convex_cast(&moving, travel, &still, hit);
}
