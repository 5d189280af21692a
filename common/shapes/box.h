// The box's operations, which operations.h describes. It is its own core.
#pragma once

#include "common/shapes/parts.h"

static inline shape box_of_sizes(const shape_sizes *sizes) {
    return shape_box(sizes->half_extents);
}

static inline shape_sizes box_sizes(const shape *form) {
    return (shape_sizes){.half_extents = form->half_extents};
}

static inline bool box_check(const shape *form, failure *why) {
    FOR_AXES (axis) {
        if (!shape_check_size(vec3_axis(form->half_extents, axis), SHAPE_MIN_METRES, "half_extents", why)) {
            return false;
        }
    }
    return form->radius == 0 || refuse(why, FAILURE_INVALID, "radius", "a box has no radius");
}

static inline size_t box_encode(const shape *form, uint8_t *bytes) {
    far_vec3 half = form->half_extents;
    return shape_encode_floats((float[]){half.x, half.y, half.z}, 3, bytes);
}

static inline shape box_decode(byte_reader *reader) {
    float x = read_f32(reader);
    float y = read_f32(reader);
    return shape_box(vec3(x, y, read_f32(reader)));
}

static inline float box_volume(const shape *form) {
    far_vec3 half = form->half_extents;
    return 8 * half.x * half.y * half.z;
}

static inline far_vec3 box_unit_inertia(const shape *form) {
    far_vec3 squares = vec3_mul(form->half_extents, form->half_extents);
    return vec3((squares.y + squares.z) / 3, (squares.x + squares.z) / 3, (squares.x + squares.y) / 3);
}

static inline float box_inner_radius(const shape *form) {
    return float_min(form->half_extents.x, float_min(form->half_extents.y, form->half_extents.z));
}

static inline shape box_shrunk(const shape *form, float depth) {
    shape shrunk = *form;
    shrunk.half_extents = vec3_sub(form->half_extents, vec3(depth, depth, depth));
    return shrunk;
}

static inline core_type box_core(const shape *form) {
    (void)form;
    return CORE_BOX;
}

static inline dvec3 box_support(const shape *form, dvec3 direction) {
    return bounds_corner(form, direction);
}

static inline float box_extent(const placed_shape *body, far_vec3 direction) {
    return vec3_dot(body->form.half_extents, vec3_abs(basis_to_local(&body->axes, direction)));
}

static inline uint32_t box_underside(const placed_shape *body, far_vec3 normal, far_vec3 *corners) {
    far_vec3 local = basis_to_local(&body->axes, normal);
    int axis = largest_axis(local);
    far_vec3 middle = vec3_scale(half_edge(body, axis), vec3_axis(local, axis) > 0 ? -1 : 1);
    far_vec3 across = half_edge(body, axis + 1);
    far_vec3 along = half_edge(body, axis + 2);
    for (int k = 0; k < 4; k++) {
        corners[k] = vec3_add_scaled(vec3_add_scaled(middle, across, k == 1 || k == 2 ? 1 : -1), along,
                                     k >= 2 ? 1 : -1);
    }
    return 4;
}

static inline bool box_ray(far_vec3 from, far_vec3 travel, const placed_shape *box, cast_hit *hit) {
    dvec3 start = dvec3_to_local(&box->axes, dvec3_between(box->centre, from));
    dvec3 heading = dvec3_to_local(&box->axes, dvec3_of(travel));
    double enter = -1;
    double leave = 1;
    int face = -1;
    bool on_boundary = false;
    FOR_AXES (axis) {
        double half = (double)vec3_axis(box->form.half_extents, axis);
        double speed = double_abs(dvec3_axis(heading, axis));
        // Mirrored, so that the ray goes the positive way.
        double at = dvec3_axis(heading, axis) < 0 ? -dvec3_axis(start, axis) : dvec3_axis(start, axis);
        if (speed == 0) {
            if (double_abs(at) > half) {
                return false;
            }
            on_boundary |= double_abs(at) == half;
            continue;
        }
        if (at >= half) {
            return false;
        }
        leave = double_min(leave, (half - at) / speed);
        if (at <= -half && (-half - at) / speed > enter) {
            enter = (-half - at) / speed;
            face = axis;
        }
    }
    if (enter > leave || (enter <= 0 && on_boundary)) {
        return false;
    }
    if (face < 0) {
        return ray_starts_inside(from, travel, hit);
    }
    *hit = (cast_hit){.fraction = fraction_rounded_down(enter),
                      .point = dvec3_rounded(dvec3_add_scaled(dvec3_of(from), dvec3_of(travel), enter)),
                      .normal = vec3_scale(box->axes.axis[face], dvec3_axis(heading, face) < 0 ? 1 : -1)};
    return true;
}
