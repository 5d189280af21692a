// Picks out the pairs whose bounds overlap, as boxes and as spheres, and those whose courses may meet.
#include "common/dynamics/kernels.h"
#include "common/dynamics/kernels/lane_math.h"

enum {
    PREFETCH_PAIRS = 32
};

// Adds the square of the distance on this axis to `squares`, and flags the lanes that are apart on it.
LANE_INLINE lane_u apart_on_axis(lane_f packed_a, lane_f packed_b, lane_u *squares) {
    lane_u a = lane_bits(packed_a);
    lane_u b = lane_bits(packed_b);
    lane_i distance = (lane_i)(a - (b & 0xffff0000u)) >> 16;
    lane_i reach = (lane_i)((a & 0xffffu) + (b & 0xffffu));
    *squares += (lane_u)(distance * distance);
    return (lane_u)(((reach - distance) | (reach + distance)) >> 31);
}

LANE_INLINE uint32_t near_lanes(void *const lows[LANES], void *const highs[LANES]) {
    lane_quad a = lane_gather(lows, 0);
    lane_quad b = lane_gather(highs, 0);
    lane_u squares = lane_all_u(0);
    lane_u apart = apart_on_axis(a.v.x, b.v.x, &squares);
    apart |= apart_on_axis(a.v.y, b.v.y, &squares);
    apart |= apart_on_axis(a.v.z, b.v.z, &squares);
    lane_u radius_a = lane_bits(a.w) >> BOUNDS_RADIUS_SHIFT;
    lane_u radius_b = lane_bits(b.w) >> BOUNDS_RADIUS_SHIFT;
    lane_u radii = (radius_a + radius_b) * 2u;
    const uint32_t unbounded = BOUNDS_RADIUS_MAX;
    return lane_mask_bits(~apart & (LANE_MASK(squares <= radii * radii) | LANE_MASK(radius_a == unbounded) |
                                    LANE_MASK(radius_b == unbounded)));
}

// Whether B's course comes within reach of A's, from the time at which A's begins.
LANE_INLINE uint32_t converging_lanes(void *const lows[LANES], void *const highs[LANES],
                                      const step_timing *timing) {
    const lane_quad place_a = lane_gather(lows, offsetof(body_course, lattice));
    const lane_quad place_b = lane_gather(highs, offsetof(body_course, lattice));
    const lane_quad motion_a = lane_gather(lows, offsetof(body_course, velocity));
    const lane_quad motion_b = lane_gather(highs, offsetof(body_course, velocity));
    const lane_u stamps_apart = lane_bits(motion_a.w) - lane_bits(motion_b.w);
    const lane_f seconds = lane_from_integer(stamps_apart) * (timing->tick_seconds / 2);
    const lane_f falling = lane_select(LANE_MASK((lane_bits(motion_a.w) & 1u) != 0), seconds, lane_all(0));
    const lane_vec3 gravity = lv_all(timing->gravity);
    const lane_vec3 steps = {lane_from_integer(lane_bits(place_b.v.x) - lane_bits(place_a.v.x)),
                             lane_from_integer(lane_bits(place_b.v.y) - lane_bits(place_a.v.y)),
                             lane_from_integer(lane_bits(place_b.v.z) - lane_bits(place_a.v.z))};
    const lane_vec3 offset =
        lv_add_scaled(lv_add_scaled(lv_scale(steps, lane_all(LATTICE_METRES)), motion_b.v, seconds), gravity,
                      falling * (seconds + timing->substep_seconds) * 0.5f);
    const lane_vec3 closing = lv_sub(motion_a.v, lv_add_scaled(motion_b.v, gravity, falling));
    const lane_f reach = place_a.w + place_b.w;
    const lane_f beyond = lv_dot(offset, offset) - reach * reach;
    const lane_f approach = lv_dot(offset, closing);
    // The least distance on the way is more than the reach. The factor is for rounding.
    return lane_mask_bits(
        ~(LANE_MASK(beyond > 0) & LANE_MASK((stamps_apart & 1u) == 0) &
          LANE_MASK(approach * lane_abs(approach) * 1.00001f <= beyond * lv_dot(closing, closing))));
}

// What a pair is tested by: records by slot, which are courses if there is a timing, and otherwise bounds.
typedef struct {
    char *records;
    size_t record_bytes;
    const step_timing *timing;
} pair_test;

// Takes LANES pairs, and appends to `kept`.
LANE_INLINE uint64_t *keep_lanes(pair_test test, const uint64_t *pairs, const uint64_t *later,
                                 uint32_t wanted, uint64_t *kept) {
    void *lows[LANES];
    void *highs[LANES];
#pragma GCC unroll 8
    for (size_t i = 0; i < LANES; i++) {
        lows[i] = test.records + pair_low(pairs[i]) * test.record_bytes;
        highs[i] = test.records + pair_high(pairs[i]) * test.record_bytes;
        prefetch(test.records + pair_high(later[i]) * test.record_bytes);
    }
    uint32_t passed =
        (test.timing ? converging_lanes(lows, highs, test.timing) : near_lanes(lows, highs)) & wanted;
    if (passed) {
        // One more than is kept may be written, but never past the place of the last that is wanted.
#pragma GCC unroll 8
        for (size_t i = 0; i < LANES; i++) {
            if (wanted >> i & 1) {
                *kept = pairs[i];
                kept += passed >> i & 1;
            }
        }
    }
    return kept;
}

LANE_INLINE size_t keep_passing(pair_test test, const uint64_t *pairs, size_t count, uint64_t *kept) {
    uint64_t *end = kept;
    size_t first = 0;
    for (; first + LANES <= count; first += LANES) {
        size_t later = first + PREFETCH_PAIRS + LANES <= count ? first + PREFETCH_PAIRS : first;
        end = keep_lanes(test, pairs + first, pairs + later, UINT32_MAX, end);
    }
    if (first < count) {
        uint64_t rest[LANES];
        for (size_t i = 0; i < LANES; i++) {
            rest[i] = pairs[first + i < count ? first + i : first];
        }
        end = keep_lanes(test, rest, rest, (1u << (count - first)) - 1, end);
    }
    return (size_t)(end - kept);
}

size_t LANE_NAME(keep_near)(swept_bounds *bounds, const uint64_t *pairs, size_t count, uint64_t *kept) {
    return keep_passing((pair_test){(char *)bounds, sizeof *bounds, NULL}, pairs, count, kept);
}

size_t LANE_NAME(keep_converging)(body_course *courses, const step_timing *timing, uint64_t *pairs,
                                  size_t count) {
    const step_timing own = *timing;
    return keep_passing((pair_test){(char *)courses, sizeof *courses, &own}, pairs, count, pairs);
}
