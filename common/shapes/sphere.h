// The sphere's operations, which operations.h describes. Its core is a point.
#pragma once

#include "common/shapes/capsule.h"

static inline shape sphere_of_sizes(const shape_sizes *sizes) {
    return shape_sphere(sizes->radius);
}

static inline shape_sizes sphere_sizes(const shape *form) {
    return (shape_sizes){.radius = form->radius};
}

static inline bool sphere_check(const shape *form, failure *why) {
    if (!shape_check_size(form->radius, SHAPE_MIN_METRES, "radius", why)) {
        return false;
    }
    return vec3_is_zero(form->half_extents) ||
           refuse(why, FAILURE_INVALID, "half_extents", "a sphere has only a radius");
}

static inline size_t sphere_encode(const shape *form, uint8_t *bytes) {
    return shape_encode_floats(&form->radius, 1, bytes);
}

static inline shape sphere_decode(byte_reader *reader) {
    return shape_sphere(read_f32(reader));
}

static inline float sphere_volume(const shape *form) {
    return capsule_volume(form);
}

static inline far_vec3 sphere_unit_inertia(const shape *form) {
    float moment = 0.4f * form->radius * form->radius;
    return vec3(moment, moment, moment);
}

static inline float sphere_inner_radius(const shape *form) {
    return form->radius;
}

static inline shape sphere_shrunk(const shape *form, float depth) {
    return capsule_shrunk(form, depth);
}

static inline core_type sphere_core(const shape *form) {
    (void)form;
    return CORE_POINT;
}

static inline dvec3 sphere_support(const shape *form, dvec3 direction) {
    return bounds_corner(form, direction);
}

static inline float sphere_extent(const placed_shape *body, far_vec3 direction) {
    (void)direction;
    return body->form.radius;
}

static inline uint32_t sphere_underside(const placed_shape *body, far_vec3 normal, far_vec3 *corners) {
    return capsule_underside(body, normal, corners);
}

static inline bool sphere_ray(far_vec3 from, far_vec3 travel, const placed_shape *target, cast_hit *hit) {
    return ray_hits_round(from, travel, target, hit);
}
