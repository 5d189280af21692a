// Picks out the pairs whose bounds overlap, as boxes and as spheres.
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

// Takes LANES pairs, and appends to `kept`.
LANE_INLINE uint64_t *keep_lanes(swept_bounds *bounds, const uint64_t *pairs, const uint64_t *later,
                                 uint32_t wanted, uint64_t *kept) {
    void *lows[LANES];
    void *highs[LANES];
#pragma GCC unroll 8
    for (size_t i = 0; i < LANES; i++) {
        lows[i] = &bounds[pair_low(pairs[i])];
        highs[i] = &bounds[pair_high(pairs[i])];
        prefetch(&bounds[pair_high(later[i])]);
    }
    uint32_t near = near_lanes(lows, highs) & wanted;
    if (near) {
        // One more than is kept may be written, but never past the place of the last that is wanted.
#pragma GCC unroll 8
        for (size_t i = 0; i < LANES; i++) {
            if (wanted >> i & 1) {
                *kept = pairs[i];
                kept += near >> i & 1;
            }
        }
    }
    return kept;
}

size_t LANE_NAME(keep_near)(swept_bounds *bounds, const uint64_t *pairs, size_t count, uint64_t *kept) {
    uint64_t *end = kept;
    size_t first = 0;
    for (; first + LANES <= count; first += LANES) {
        size_t later = first + PREFETCH_PAIRS + LANES <= count ? first + PREFETCH_PAIRS : first;
        end = keep_lanes(bounds, pairs + first, pairs + later, UINT32_MAX, end);
    }
    if (first < count) {
        uint64_t rest[LANES];
        for (size_t i = 0; i < LANES; i++) {
            rest[i] = pairs[first + i < count ? first + i : first];
        }
        end = keep_lanes(bounds, rest, rest, (1u << (count - first)) - 1, end);
    }
    return (size_t)(end - kept);
}
