// Vectors and quaternions across lanes, and moving them between lanes and one record a lane.
#pragma once

#include "common/dynamics/kernels/lanes.h"
#include "farfield/types.h"

typedef struct {
    lane_f x, y, z;
} lane_vec3;

// Four floats that stand together in a record: a quaternion, or a vector and one more value.
typedef struct {
    lane_vec3 v;
    lane_f w;
} lane_quad;

LANE_INLINE lane_vec3 lv_all(far_vec3 v) {
    return (lane_vec3){lane_all(v.x), lane_all(v.y), lane_all(v.z)};
}

LANE_INLINE lane_vec3 lv_zero(void) {
    return lv_all((far_vec3){0, 0, 0});
}

LANE_INLINE lane_vec3 lv_add(lane_vec3 a, lane_vec3 b) {
    return (lane_vec3){a.x + b.x, a.y + b.y, a.z + b.z};
}

LANE_INLINE lane_vec3 lv_sub(lane_vec3 a, lane_vec3 b) {
    return (lane_vec3){a.x - b.x, a.y - b.y, a.z - b.z};
}

LANE_INLINE lane_vec3 lv_scale(lane_vec3 v, lane_f factor) {
    return (lane_vec3){v.x * factor, v.y * factor, v.z * factor};
}

LANE_INLINE lane_vec3 lv_add_scaled(lane_vec3 a, lane_vec3 b, lane_f factor) {
    return lv_add(a, lv_scale(b, factor));
}

LANE_INLINE lane_vec3 lv_sub_scaled(lane_vec3 a, lane_vec3 b, lane_f factor) {
    return lv_sub(a, lv_scale(b, factor));
}

LANE_INLINE lane_vec3 lv_abs(lane_vec3 v) {
    return (lane_vec3){lane_abs(v.x), lane_abs(v.y), lane_abs(v.z)};
}

LANE_INLINE lane_f lv_dot(lane_vec3 a, lane_vec3 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

LANE_INLINE lane_f lv_length(lane_vec3 v) {
    return lane_sqrt(lv_dot(v, v));
}

LANE_INLINE lane_vec3 lv_cross(lane_vec3 a, lane_vec3 b) {
    return (lane_vec3){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

LANE_INLINE lane_vec3 lv_select(lane_u mask, lane_vec3 when_set, lane_vec3 otherwise) {
    return (lane_vec3){lane_select(mask, when_set.x, otherwise.x), lane_select(mask, when_set.y, otherwise.y),
                       lane_select(mask, when_set.z, otherwise.z)};
}

LANE_INLINE lane_u lv_is_zero(lane_vec3 v) {
    return LANE_MASK(((lane_bits(v.x) | lane_bits(v.y) | lane_bits(v.z)) << 1) == 0);
}

#if LANES == 1

LANE_INLINE lane_quad lane_gather(void *const records[LANES], size_t offset) {
    lane_quad quad;
    memcpy(&quad, (const char *)records[0] + offset, sizeof quad);
    return quad;
}

LANE_INLINE void lane_scatter(void *const records[LANES], size_t offset, lane_quad quad) {
    memcpy((char *)records[0] + offset, &quad, sizeof quad);
}

#else

#if LANES == 4
#define SHUFFLE(a, b, i, j, k, l) __builtin_shufflevector(a, b, i, j, (k) + 4, (l) + 4)
#define INTERLEAVE(a, b, i) __builtin_shufflevector(a, b, i, (i) + 4, (i) + 1, (i) + 5)

LANE_INLINE lane_f load_record(void *const records[LANES], int index, size_t offset) {
    return lane_load((const char *)records[index] + offset);
}

LANE_INLINE void store_record(void *const records[LANES], int index, size_t offset, lane_f value) {
    lane_store((char *)records[index] + offset, value);
}
#else
// Eight lanes are two sets of four side by side, since shuffles within a half are the cheap ones.
#define SHUFFLE(a, b, i, j, k, l)                                                                            \
    __builtin_shufflevector(a, b, i, j, (k) + 8, (l) + 8, (i) + 4, (j) + 4, (k) + 12, (l) + 12)
#define INTERLEAVE(a, b, i)                                                                                  \
    __builtin_shufflevector(a, b, i, (i) + 8, (i) + 1, (i) + 9, (i) + 4, (i) + 12, (i) + 5, (i) + 13)

LANE_INLINE lane_f load_record(void *const records[LANES], int index, size_t offset) {
    return _mm256_loadu2_m128((const float *)((const char *)records[index + 4] + offset),
                              (const float *)((const char *)records[index] + offset));
}

LANE_INLINE void store_record(void *const records[LANES], int index, size_t offset, lane_f value) {
    _mm256_storeu2_m128((float *)((char *)records[index + 4] + offset),
                        (float *)((char *)records[index] + offset), value);
}
#endif

LANE_INLINE lane_quad transpose(lane_f a, lane_f b, lane_f c, lane_f d) {
    lane_f low_ab = INTERLEAVE(a, b, 0);
    lane_f low_cd = INTERLEAVE(c, d, 0);
    lane_f high_ab = INTERLEAVE(a, b, 2);
    lane_f high_cd = INTERLEAVE(c, d, 2);
    return (lane_quad){{SHUFFLE(low_ab, low_cd, 0, 1, 0, 1), SHUFFLE(low_ab, low_cd, 2, 3, 2, 3),
                        SHUFFLE(high_ab, high_cd, 0, 1, 0, 1)},
                       SHUFFLE(high_ab, high_cd, 2, 3, 2, 3)};
}

// Reads the four floats at `offset` in each lane's record.
LANE_INLINE lane_quad lane_gather(void *const records[LANES], size_t offset) {
    return transpose(load_record(records, 0, offset), load_record(records, 1, offset),
                     load_record(records, 2, offset), load_record(records, 3, offset));
}

LANE_INLINE void lane_scatter(void *const records[LANES], size_t offset, lane_quad quad) {
    lane_quad rows = transpose(quad.v.x, quad.v.y, quad.v.z, quad.w);
    store_record(records, 0, offset, rows.v.x);
    store_record(records, 1, offset, rows.v.y);
    store_record(records, 2, offset, rows.v.z);
    store_record(records, 3, offset, rows.w);
}

#endif
