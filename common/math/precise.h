// Vectors of doubles, for the steps that subtract large lengths to find small ones.
#pragma once

#include "common/math/rotation.h"

typedef struct {
    double x, y, z;
} dvec3;

static inline double double_min(double a, double b) {
    return a < b ? a : b;
}

static inline double double_max(double a, double b) {
    return a > b ? a : b;
}

static inline double double_clamp(double value, double low, double high) {
    return double_min(double_max(value, low), high);
}

static inline double double_abs(double value) {
    return __builtin_fabs(value);
}

static inline double double_sqrt(double value) {
    return __builtin_sqrt(value);
}

static inline dvec3 dvec3_of(far_vec3 v) {
    return (dvec3){(double)v.x, (double)v.y, (double)v.z};
}

static inline far_vec3 dvec3_rounded(dvec3 v) {
    return vec3((float)v.x, (float)v.y, (float)v.z);
}

static inline double dvec3_axis(dvec3 v, int axis) {
    return axis == 0 ? v.x : axis == 1 ? v.y : v.z;
}

static inline dvec3 dvec3_add(dvec3 a, dvec3 b) {
    return (dvec3){a.x + b.x, a.y + b.y, a.z + b.z};
}

static inline dvec3 dvec3_sub(dvec3 a, dvec3 b) {
    return (dvec3){a.x - b.x, a.y - b.y, a.z - b.z};
}

static inline dvec3 dvec3_scale(dvec3 v, double factor) {
    return (dvec3){v.x * factor, v.y * factor, v.z * factor};
}

static inline dvec3 dvec3_add_scaled(dvec3 a, dvec3 b, double factor) {
    return dvec3_add(a, dvec3_scale(b, factor));
}

static inline double dvec3_dot(dvec3 a, dvec3 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline dvec3 dvec3_cross(dvec3 a, dvec3 b) {
    return (dvec3){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static inline double dvec3_length(dvec3 v) {
    return double_sqrt(dvec3_dot(v, v));
}

// `to` - `from`, without rounding to a float.
static inline dvec3 dvec3_between(far_vec3 from, far_vec3 to) {
    return dvec3_sub(dvec3_of(to), dvec3_of(from));
}

static inline dvec3 dvec3_to_local(const basis *axes, dvec3 v) {
    return (dvec3){dvec3_dot(dvec3_of(axes->axis[0]), v), dvec3_dot(dvec3_of(axes->axis[1]), v),
                   dvec3_dot(dvec3_of(axes->axis[2]), v)};
}

static inline dvec3 dvec3_to_world(const basis *axes, dvec3 v) {
    dvec3 sum = dvec3_add_scaled(dvec3_scale(dvec3_of(axes->axis[0]), v.x), dvec3_of(axes->axis[1]), v.y);
    return dvec3_add_scaled(sum, dvec3_of(axes->axis[2]), v.z);
}
