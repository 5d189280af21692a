// Faces across lanes, and the cheap test that turns most of them away.
#pragma once

#include "common/collide/face_batch.h"
#include "common/dynamics/kernels/lane_math.h"

_Static_assert(LANES <= FACE_LANES_MAX, "a grid is padded for the widest kernel");

// A loop over the corners or edges of a face, or the axes of a box, that leaves no index behind.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name
#define FOR_THREE(index) _Pragma("GCC unroll 3") for (int index = 0; (index) < 3; (index)++)

typedef struct {
    lane_vec3 corners[3];
    lane_f falls[3];
    lane_vec3 normal;
    lane_f height;
} lane_face;

typedef struct {
    lane_vec3 axis[3];
} lane_basis;

LANE_INLINE lane_u lane_numbers(void) {
    static const uint32_t numbers[FACE_LANES_MAX] = {0, 1, 2, 3, 4, 5, 6, 7};
    return lane_load_u(numbers);
}

LANE_INLINE lane_u lanes_before(size_t first, size_t end) {
    return LANE_MASK((lane_i)lane_numbers() < (int32_t)(end - first));
}

LANE_INLINE lane_f lv_axis(lane_vec3 v, int axis) {
    return axis % 3 == 0 ? v.x : axis % 3 == 1 ? v.y : v.z;
}

LANE_INLINE lane_f lane_clamp(lane_f value, float low, float high) {
    return lane_min(lane_max(value, lane_all(low)), lane_all(high));
}

LANE_INLINE lane_f lane_negate_where(lane_u mask, lane_f value) {
    return lane_from_bits(lane_bits(value) ^ (mask & 0x80000000u));
}

LANE_INLINE lane_f lane_keep_where(lane_u mask, lane_f value) {
    return lane_from_bits(lane_bits(value) & mask);
}

LANE_INLINE lane_vec3 lv_to_local(const basis *axes, lane_vec3 v) {
    return (lane_vec3){lv_dot(lv_all(axes->axis[0]), v), lv_dot(lv_all(axes->axis[1]), v),
                       lv_dot(lv_all(axes->axis[2]), v)};
}

// Lanes past the end repeat the last face.
LANE_INLINE void point_at_faces(const face_array *faces, size_t first, void *records[LANES]) {
    size_t last = faces->count - 1;
#pragma GCC unroll 16
    for (size_t lane = 0; lane < LANES; lane++) {
        records[lane] = &faces->items[first + lane < last ? first + lane : last];
    }
}

LANE_INLINE void gather_plane(void *const records[LANES], lane_face *faces) {
    lane_quad plane = lane_gather(records, offsetof(face, normal));
    faces->normal = plane.v;
    faces->height = plane.w;
}

LANE_INLINE void gather_corners(void *const records[LANES], lane_face *faces) {
    FOR_THREE(k) {
        lane_quad corner = lane_gather(records, (size_t)k * sizeof(face_corner));
        faces->corners[k] = corner.v;
        faces->falls[k] = corner.w;
    }
}

LANE_INLINE void scatter_faces(void *const records[LANES], const lane_face *faces) {
    FOR_THREE(k) {
        lane_scatter(records, (size_t)k * sizeof(face_corner),
                     (lane_quad){faces->corners[k], faces->falls[k]});
    }
    lane_scatter(records, offsetof(face, normal), (lane_quad){faces->normal, faces->height});
}

LANE_INLINE lane_vec3 edge_of(const lane_face *faces, int edge) {
    return lv_sub(faces->corners[(edge + 1) % 3], faces->corners[edge]);
}

LANE_INLINE lane_f least_along(const lane_face *faces, lane_vec3 direction) {
    return lane_min(lane_min(lv_dot(direction, faces->corners[0]), lv_dot(direction, faces->corners[1])),
                    lv_dot(direction, faces->corners[2]));
}

// How far the core of a shape comes along a direction, anywhere on its path.
LANE_INLINE lane_f swept_extent(const face_probe *probe, bool thin, lane_vec3 direction) {
    const placed_shape *body = &probe->body;
    lane_f extent =
        thin ? lane_abs(lv_dot(lv_all(body->axes.axis[1]), direction)) * body->form.half_extents.y
             : lv_dot(lv_abs(lv_to_local(&body->axes, direction)), lv_all(body->form.half_extents));
    return extent + lane_max(lv_dot(lv_all(probe->path), direction), lane_all(0));
}

// Those whose planes come within `reach` of the core. Normals need not have unit length, and are `length`
// long.
LANE_INLINE lane_u planes_in_reach(const face_probe *probe, bool thin, float reach, const lane_face *faces,
                                   lane_f length) {
    return LANE_MASK(faces->height - swept_extent(probe, thin, lv_sub(lv_zero(), faces->normal)) <=
                     length * reach);
}

// Those that are not kept further than `reach` from the core by an axis: for a thin core, the one towards the
// face's middle, and for another, those of its bounds.
LANE_INLINE lane_u corners_in_reach(const face_probe *probe, bool thin, float reach, const lane_face *faces) {
    const placed_shape *body = &probe->body;
    if (thin) {
        lane_vec3 middle = lv_add(lv_add(faces->corners[0], faces->corners[1]), faces->corners[2]);
        lane_vec3 core = lv_all(body->axes.axis[1]);
        float half = 3 * body->form.half_extents.y;
        lane_vec3 towards = lv_sub_scaled(middle, core, lane_clamp(lv_dot(middle, core), -half, half));
        lane_f clear =
            lane_max(least_along(faces, towards) - swept_extent(probe, true, towards), lane_all(0));
        return LANE_MASK(clear * clear <= lv_dot(towards, towards) * (reach * reach));
    }
    lane_u within = lane_all_u(UINT32_MAX);
    FOR_THREE(axis) {
        lane_vec3 along = lv_all(body->axes.axis[axis]);
        lane_f a = lv_dot(along, faces->corners[0]);
        lane_f b = lv_dot(along, faces->corners[1]);
        lane_f c = lv_dot(along, faces->corners[2]);
        float half = vec3_axis(body->form.half_extents, axis) + reach;
        float gone = vec3_dot(body->axes.axis[axis], probe->path);
        within &= LANE_MASK(lane_min(lane_min(a, b), c) <= half + float_max(gone, 0)) &
                  LANE_MASK(lane_max(lane_max(a, b), c) >= float_min(gone, 0) - half);
    }
    return within;
}
