// Distances by searching along every edge, and overlaps by trying every axis.
#include "tests/support/shape_oracle.h"

#include <math.h>

placed_shape placed_at(shape form, far_vec3 centre, far_quat rotation) {
    return (placed_shape){form, centre, basis_of(rotation)};
}

far_quat turn_about(far_vec3 axis, double radians) {
    far_vec3 part =
        dvec3_rounded(dvec3_scale(dvec3_of(axis), sin(radians / 2) / dvec3_length(dvec3_of(axis))));
    return (far_quat){part.x, part.y, part.z, (float)cos(radians / 2)};
}

far_vec3 random_vector(rng *random, float reach) {
    float x = rng_symmetric(random, reach);
    float y = rng_symmetric(random, reach);
    return vec3(x, y, rng_symmetric(random, reach));
}

far_vec3 random_direction(rng *random) {
    return vec3_normalize_or(random_vector(random, 1), vec3(1, 0, 0));
}

far_quat random_rotation(rng *random) {
    far_vec3 part = random_vector(random, 1);
    return quat_normalize((far_quat){part.x, part.y, part.z, rng_symmetric(random, 1)});
}

far_quat random_awkward_rotation(rng *random) {
    static const far_vec3 axes[] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    uint32_t kind = rng_below(random, 6);
    if (kind < 2) {
        return random_rotation(random);
    }
    far_vec3 axis = axes[rng_below(random, 3)];
    far_quat turn = turn_about(axis, rng_below(random, 4) * M_PI / 2);
    if (kind == 2) {
        turn = quat_mul(turn_about(axes[1], (double)rng_symmetric(random, 3)), turn);
    }
    if (rng_below(random, 2)) {
        axis = random_direction(random);
        turn = quat_mul(turn_about(axis, pow(10, -1 - 6 * (double)rng_unit(random))), turn);
    }
    return quat_normalize(turn);
}

shape random_shape(rng *random, shape_type type, float least, float most) {
    float sizes[3];
    FOR_AXES (axis) {
        sizes[axis] = least * powf(most / least, rng_unit(random));
    }
    if (type == SHAPE_BOX) {
        return shape_box(vec3(sizes[0], sizes[1], sizes[2]));
    }
    return type == SHAPE_SPHERE ? shape_sphere(sizes[0]) : shape_capsule(sizes[0], sizes[1]);
}

double least_of_convex(double (*function)(const void *context, double at), const void *context,
                       double *where) {
    const double golden = 0.6180339887498949;
    double low = 0;
    double high = 1;
    double left = function(context, 1 - golden);
    double right = function(context, golden);
    for (int i = 0; i < 50; i++) {
        if (left <= right) {
            high = low + golden * (high - low);
            right = left;
            left = function(context, high - golden * (high - low));
        } else {
            low = high - golden * (high - low);
            left = right;
            right = function(context, low + golden * (high - low));
        }
    }
    *where = (low + high) / 2;
    return function(context, *where);
}

static double distance_to_core(dvec3 local, far_vec3 half) {
    dvec3 out = {fabs(local.x) - (double)half.x, fabs(local.y) - (double)half.y,
                 fabs(local.z) - (double)half.z};
    double most = double_max(out.x, double_max(out.y, out.z));
    return most < 0 ? most
                    : dvec3_length((dvec3){double_max(out.x, 0), double_max(out.y, 0), double_max(out.z, 0)});
}

static dvec3 local_point(dvec3 point, const placed_shape *body) {
    return dvec3_to_local(&body->axes, dvec3_sub(point, dvec3_of(body->centre)));
}

double oracle_point_distance(dvec3 point, const placed_shape *body) {
    return distance_to_core(local_point(point, body), body->form.half_extents) - (double)body->form.radius;
}

typedef struct {
    dvec3 from, along;
    far_vec3 half;
} edge_and_core;

static double distance_from_edge(const void *context, double at) {
    const edge_and_core *pair = context;
    return distance_to_core(dvec3_add_scaled(pair->from, pair->along, at), pair->half);
}

static dvec3 corner_of(const placed_shape *body, unsigned corner) {
    dvec3 half = dvec3_of(body->form.half_extents);
    dvec3 local = {corner & 1 ? half.x : -half.x, corner & 2 ? half.y : -half.y,
                   corner & 4 ? half.z : -half.z};
    return dvec3_add(dvec3_of(body->centre), dvec3_to_world(&body->axes, local));
}

static double least_from_edges(const placed_shape *body, dvec3 shift, const placed_shape *other) {
    double least = HUGE_VAL;
    for (unsigned corner = 0; corner < 8; corner++) {
        for (unsigned step = 1; step < 8; step *= 2) {
            bool repeats = body->form.type != SHAPE_BOX && (corner != 0 || step != 2);
            if (corner & step || repeats) {
                continue;
            }
            dvec3 from = local_point(dvec3_add(corner_of(body, corner), shift), other);
            dvec3 to = local_point(dvec3_add(corner_of(body, corner | step), shift), other);
            edge_and_core pair = {from, dvec3_sub(to, from), other->form.half_extents};
            double where;
            least = double_min(least, least_of_convex(distance_from_edge, &pair, &where));
        }
    }
    return least;
}

static double reach_along(const placed_shape *body, dvec3 direction) {
    dvec3 local = dvec3_to_local(&body->axes, direction);
    return dvec3_dot((dvec3){fabs(local.x), fabs(local.y), fabs(local.z)},
                     dvec3_of(body->form.half_extents)) +
           (double)body->form.radius;
}

double oracle_gap_along(const placed_shape *a, const placed_shape *b, dvec3 direction) {
    return dvec3_dot(dvec3_between(a->centre, b->centre), direction) - reach_along(a, direction) -
           reach_along(b, direction);
}

double oracle_distance(const placed_shape *a, dvec3 shift_of_a, const placed_shape *b) {
    double cores =
        double_min(least_from_edges(a, shift_of_a, b), least_from_edges(b, dvec3_scale(shift_of_a, -1), a));
    if (cores > 1e-6) {
        return cores - (double)a->form.radius - (double)b->form.radius;
    }
    dvec3 between = dvec3_sub(dvec3_between(a->centre, b->centre), shift_of_a);
    const far_vec3 axes[6] = {a->axes.axis[0], a->axes.axis[1], a->axes.axis[2],
                              b->axes.axis[0], b->axes.axis[1], b->axes.axis[2]};
    double best = -HUGE_VAL;
    for (int i = 0; i < 6; i++) {
        for (int j = 0; j < i; j++) {
            dvec3 direction = dvec3_cross(dvec3_of(axes[i]), dvec3_of(axes[j]));
            double length = dvec3_length(direction);
            if (length > 1e-9) {
                double gap = fabs(dvec3_dot(between, direction));
                direction = dvec3_scale(direction, 1 / length);
                best = double_max(best, gap / length - reach_along(a, direction) - reach_along(b, direction));
            }
        }
    }
    return best;
}
