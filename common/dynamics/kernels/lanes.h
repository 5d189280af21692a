// The lane type: LANES floats or integers that are computed together. Kernels are written once over
// it, and give the same bits at every width. One lane is the scalar reference.
#pragma once

#include "common/base/bytes.h"

#ifndef LANES
#define LANES 1
#endif

#if LANES > 1 && defined(__SSE2__)
#include <immintrin.h>
#define LANES_X86 1
#elif LANES > 1 && defined(__aarch64__)
#include <arm_neon.h>
#define LANES_NEON 1
#endif

#if LANES == 8
#define X86(operation) _mm256_##operation##_ps
#else
#define X86(operation) _mm_##operation##_ps
#endif

// Unoptimised code, or a sanitizer's checks, copied to every use would be very slow to compile.
#if defined(SANITIZED) || !defined(__OPTIMIZE__)
#define LANE_INLINE static inline
#else
#define LANE_INLINE static inline __attribute__((always_inline))
#endif

#define LANE_PASTE(name, width) name##_##width
#define LANE_EXPAND(name, width) LANE_PASTE(name, width)
// Gives a kernel one name for each width.
#define LANE_NAME(name) LANE_EXPAND(name, LANES)

// A mask is a lane_u whose lanes are all ones or all zeros.
#if LANES == 1
typedef float lane_f;
typedef uint32_t lane_u;
typedef int32_t lane_i;
#define LANE_MASK(comparison) (0u - (uint32_t)(comparison))
#define LANE_CONVERT(value, type) ((type)(value))
#else
typedef float lane_f __attribute__((vector_size(4 * LANES)));
typedef uint32_t lane_u __attribute__((vector_size(4 * LANES)));
typedef int32_t lane_i __attribute__((vector_size(4 * LANES)));
#define LANE_MASK(comparison) ((lane_u)(comparison))
#define LANE_CONVERT(value, type) __builtin_convertvector(value, type)
#endif

LANE_INLINE lane_f lane_load(const void *from) {
    lane_f value;
    memcpy(&value, from, sizeof value);
    return value;
}

LANE_INLINE lane_u lane_load_u(const void *from) {
    lane_u value;
    memcpy(&value, from, sizeof value);
    return value;
}

LANE_INLINE void lane_store(void *to, lane_f value) {
    memcpy(to, &value, sizeof value);
}

LANE_INLINE void lane_store_u(void *to, lane_u value) {
    memcpy(to, &value, sizeof value);
}

LANE_INLINE lane_u lane_bits(lane_f value) {
    return lane_load_u(&value);
}

LANE_INLINE lane_f lane_from_bits(lane_u bits) {
    return lane_load(&bits);
}

LANE_INLINE lane_u lane_all_u(uint32_t value) {
    return (lane_u){0} + value;
}

LANE_INLINE lane_f lane_all(float value) {
    return lane_from_bits(lane_all_u(float_bits(value)));
}

// One bit a lane, the first lowest.
LANE_INLINE uint32_t lane_mask_bits(lane_u mask) {
#if defined(LANES_X86)
    return (uint32_t)X86(movemask)(lane_from_bits(mask));
#else
    uint32_t lanes[LANES];
    uint32_t bits = 0;
    lane_store_u(lanes, mask);
    for (int i = 0; i < LANES; i++) {
        bits |= (lanes[i] & 1) << i;
    }
    return bits;
#endif
}

LANE_INLINE lane_u lane_select_u(lane_u mask, lane_u when_set, lane_u otherwise) {
    return (mask & when_set) | (~mask & otherwise);
}

LANE_INLINE lane_f lane_select(lane_u mask, lane_f when_set, lane_f otherwise) {
#if LANES == 8
    return _mm256_blendv_ps(otherwise, when_set, lane_from_bits(mask));
#else
    return lane_from_bits(lane_select_u(mask, lane_bits(when_set), lane_bits(otherwise)));
#endif
}

LANE_INLINE lane_f lane_min(lane_f a, lane_f b) {
#if defined(LANES_X86)
    return X86(min)(a, b);
#else
    return lane_select(LANE_MASK(a < b), a, b);
#endif
}

LANE_INLINE lane_f lane_max(lane_f a, lane_f b) {
#if defined(LANES_X86)
    return X86(max)(a, b);
#else
    return lane_select(LANE_MASK(a > b), a, b);
#endif
}

LANE_INLINE lane_f lane_abs(lane_f value) {
    return lane_from_bits(lane_bits(value) & 0x7fffffffu);
}

LANE_INLINE lane_f lane_sqrt(lane_f value) {
#if defined(LANES_X86)
    return X86(sqrt)(value);
#elif defined(LANES_NEON)
    return vsqrtq_f32(value);
#else
    float lanes[LANES];
    lane_store(lanes, value);
    for (int i = 0; i < LANES; i++) {
        lanes[i] = __builtin_sqrtf(lanes[i]);
    }
    return lane_load(lanes);
#endif
}

// These two take values within ±2^31, and give two's complement.
LANE_INLINE lane_u lane_truncate(lane_f value) {
    return (lane_u)LANE_CONVERT(value, lane_i);
}

// To the nearest, with ties to even: adding 2^23 leaves no room for a fraction.
LANE_INLINE lane_u lane_round(lane_f value) {
#if LANES == 8
    return (lane_u)_mm256_cvtps_epi32(value);
#elif defined(LANES_X86)
    return (lane_u)_mm_cvtps_epi32(value);
#else
    lane_f shift = lane_from_bits((lane_bits(value) & 0x80000000u) | float_bits(0x1p23f));
    return lane_truncate(lane_select(LANE_MASK(lane_abs(value) < 0x1p23f), (value + shift) - shift, value));
#endif
}

LANE_INLINE lane_f lane_from_integer(lane_u value) {
    return LANE_CONVERT((lane_i)value, lane_f);
}

LANE_INLINE uint32_t lane_sum_u(lane_u value) {
    uint32_t lanes[LANES];
    uint32_t sum = 0;
    lane_store_u(lanes, value);
    for (int i = 0; i < LANES; i++) {
        sum += lanes[i];
    }
    return sum;
}
