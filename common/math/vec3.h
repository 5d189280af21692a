// Scalars and vectors, from operations that round alike on every target.
#pragma once

#include "farfield/types.h"

#include <stdbool.h>

#define FOR_AXES(axis) for (int axis = 0; axis < 3; axis++) // NOLINT(bugprone-macro-parentheses)

// fminf and fmaxf treat zeros and NaN differently from target to target.
static inline float float_min(float a, float b) {
    return a < b ? a : b;
}

static inline float float_max(float a, float b) {
    return a > b ? a : b;
}

static inline float float_clamp(float value, float low, float high) {
    return float_min(float_max(value, low), high);
}

static inline float float_abs(float value) {
    return __builtin_fabsf(value);
}

static inline float float_sqrt(float value) {
    return __builtin_sqrtf(value);
}

// False for NaN.
static inline bool float_within(float value, float low, float high) {
    return value >= low && value <= high;
}

// `value` must be within ±2^31.
static inline int32_t float_floor(float value) {
    int32_t whole = (int32_t)value;
    return whole - ((float)whole > value);
}

static inline far_vec3 vec3(float x, float y, float z) {
    return (far_vec3){x, y, z};
}

static inline float vec3_axis(far_vec3 v, int axis) {
    return axis == 0 ? v.x : axis == 1 ? v.y : v.z;
}

static inline far_vec3 vec3_add(far_vec3 a, far_vec3 b) {
    return vec3(a.x + b.x, a.y + b.y, a.z + b.z);
}

static inline far_vec3 vec3_sub(far_vec3 a, far_vec3 b) {
    return vec3(a.x - b.x, a.y - b.y, a.z - b.z);
}

static inline far_vec3 vec3_mul(far_vec3 a, far_vec3 b) {
    return vec3(a.x * b.x, a.y * b.y, a.z * b.z);
}

static inline far_vec3 vec3_scale(far_vec3 v, float factor) {
    return vec3(v.x * factor, v.y * factor, v.z * factor);
}

static inline far_vec3 vec3_add_scaled(far_vec3 a, far_vec3 b, float factor) {
    return vec3_add(a, vec3_scale(b, factor));
}

static inline far_vec3 vec3_lerp(far_vec3 from, far_vec3 to, float share) {
    return vec3_add_scaled(from, vec3_sub(to, from), share);
}

static inline far_vec3 vec3_negate(far_vec3 v) {
    return vec3(-v.x, -v.y, -v.z);
}

static inline far_vec3 vec3_abs(far_vec3 v) {
    return vec3(float_abs(v.x), float_abs(v.y), float_abs(v.z));
}

static inline far_vec3 vec3_min(far_vec3 a, far_vec3 b) {
    return vec3(float_min(a.x, b.x), float_min(a.y, b.y), float_min(a.z, b.z));
}

static inline far_vec3 vec3_max(far_vec3 a, far_vec3 b) {
    return vec3(float_max(a.x, b.x), float_max(a.y, b.y), float_max(a.z, b.z));
}

static inline float vec3_dot(far_vec3 a, far_vec3 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline far_vec3 vec3_cross(far_vec3 a, far_vec3 b) {
    return vec3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

static inline float vec3_length(far_vec3 v) {
    return float_sqrt(vec3_dot(v, v));
}

static inline bool vec3_is_zero(far_vec3 v) {
    return v.x == 0 && v.y == 0 && v.z == 0;
}

// `fallback` stands in when `v` is too short to have a direction.
static inline far_vec3 vec3_normalize_or(far_vec3 v, far_vec3 fallback) {
    float length = vec3_length(v);
    return length > 1e-12f ? vec3(v.x / length, v.y / length, v.z / length) : fallback;
}

static inline far_vec3 vec3_limit(far_vec3 v, float most) {
    float length = vec3_length(v);
    return length > most ? vec3_scale(v, most / length) : v;
}
