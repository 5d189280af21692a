// Rotations, as unit quaternions and as the three axes that they turn.
#pragma once

#include "common/math/vec3.h"

#define QUAT_IDENTITY ((far_quat){0, 0, 0, 1})

// A body's own X, Y and Z axes, in world directions.
typedef struct {
    far_vec3 axis[3];
} basis;

// Member by member, so `q` and its negation differ.
static inline bool quat_equal(far_quat a, far_quat b) {
    return a.x == b.x && a.y == b.y && a.z == b.z && a.w == b.w;
}

// `b` first, then `a`.
static inline far_quat quat_mul(far_quat a, far_quat b) {
    return (far_quat){
        a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y, a.w * b.y + a.y * b.w + a.z * b.x - a.x * b.z,
        a.w * b.z + a.z * b.w + a.x * b.y - a.y * b.x, a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z};
}

static inline far_quat quat_inverse(far_quat q) {
    return (far_quat){-q.x, -q.y, -q.z, q.w};
}

static inline float quat_dot(far_quat a, far_quat b) {
    return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

// `q` must not be zero.
static inline far_quat quat_normalize(far_quat q) {
    float length = float_sqrt(quat_dot(q, q));
    return (far_quat){q.x / length, q.y / length, q.z / length, q.w / length};
}

static inline far_vec3 quat_rotate(far_quat q, far_vec3 v) {
    far_vec3 imaginary = vec3(q.x, q.y, q.z);
    far_vec3 twice = vec3_scale(vec3_cross(imaginary, v), 2);
    return vec3_add(vec3_add_scaled(v, twice, q.w), vec3_cross(imaginary, twice));
}

static inline basis basis_of(far_quat q) {
    float x = q.x + q.x;
    float y = q.y + q.y;
    float z = q.z + q.z;
    return (basis){{
        {1 - (q.y * y + q.z * z), q.x * y + q.w * z, q.x * z - q.w * y},
        {q.x * y - q.w * z, 1 - (q.x * x + q.z * z), q.y * z + q.w * x},
        {q.x * z + q.w * y, q.y * z - q.w * x, 1 - (q.x * x + q.y * y)},
    }};
}

static inline far_vec3 basis_to_world(const basis *axes, far_vec3 v) {
    return vec3_add_scaled(vec3_add_scaled(vec3_scale(axes->axis[0], v.x), axes->axis[1], v.y), axes->axis[2],
                           v.z);
}

static inline far_vec3 basis_to_local(const basis *axes, far_vec3 v) {
    return vec3(vec3_dot(axes->axis[0], v), vec3_dot(axes->axis[1], v), vec3_dot(axes->axis[2], v));
}
