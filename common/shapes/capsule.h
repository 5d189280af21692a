// The capsule's operations, which operations.h describes. Its core is a segment along Y.
#pragma once

#include "common/shapes/parts.h"
#include "common/shapes/segment.h"

static inline shape capsule_of_sizes(const shape_sizes *sizes) {
    return shape_capsule(sizes->radius, sizes->half_height);
}

static inline shape_sizes capsule_sizes(const shape *form) {
    return (shape_sizes){.radius = form->radius, .half_height = form->half_extents.y};
}

static inline bool capsule_check(const shape *form, failure *why) {
    far_vec3 half = form->half_extents;
    if (!shape_check_size(form->radius, SHAPE_MIN_METRES, "radius", why) ||
        !shape_check_size(half.y, 0, "half_height", why)) {
        return false;
    }
    return (half.x == 0 && half.z == 0) ||
           refuse(why, FAILURE_INVALID, "half_extents", "a capsule has only a radius and a half height");
}

static inline size_t capsule_encode(const shape *form, uint8_t *bytes) {
    return shape_encode_floats((float[]){form->radius, form->half_extents.y}, 2, bytes);
}

static inline shape capsule_decode(byte_reader *reader) {
    float radius = read_f32(reader);
    return shape_capsule(radius, read_f32(reader));
}

static inline float capsule_volume(const shape *form) {
    return SHAPE_PI * form->radius * form->radius * (4.0f / 3 * form->radius + 2 * form->half_extents.y);
}

// A cylinder and two half balls, each by its share of the mass.
static inline far_vec3 capsule_unit_inertia(const shape *form) {
    float radius = form->radius;
    float half_height = form->half_extents.y;
    float half_squared = half_height * half_height;
    float cylinder = half_height / (half_height + 2.0f / 3 * radius);
    float caps = 1 - cylinder;
    float ball = 0.4f * radius * radius;
    float along = cylinder * radius * radius / 2 + caps * ball;
    float across = cylinder * (radius * radius / 4 + half_squared / 3) +
                   caps * (ball + half_squared + 0.75f * half_height * radius);
    return vec3(across, along, across);
}

static inline float capsule_inner_radius(const shape *form) {
    return form->radius;
}

static inline shape capsule_shrunk(const shape *form, float depth) {
    shape shrunk = *form;
    shrunk.radius -= depth;
    return shrunk;
}

static inline core_type capsule_core(const shape *form) {
    (void)form;
    return CORE_SEGMENT;
}

static inline dvec3 capsule_support(const shape *form, dvec3 direction) {
    return bounds_corner(form, direction);
}

static inline float capsule_extent(const placed_shape *body, far_vec3 direction) {
    return body->form.radius + body->form.half_extents.y * float_abs(vec3_dot(body->axes.axis[1], direction));
}

static inline uint32_t capsule_underside(const placed_shape *body, far_vec3 normal, far_vec3 *corners) {
    (void)normal;
    corners[1] = half_edge(body, 1);
    corners[0] = vec3_negate(corners[1]);
    return body->form.half_extents.y > 0 ? 2 : 1;
}

static inline bool capsule_ray(far_vec3 from, far_vec3 travel, const placed_shape *target, cast_hit *hit) {
    return ray_hits_round(from, travel, target, hit);
}
