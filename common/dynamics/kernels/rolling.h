// Resistance to rolling and to spinning on the spot, where one of two bodies is round.
//
// A real ball touches over a small patch, and not at a point. When it rolls, the pressure is greater at the
// patch's front, so the load acts a little ahead of its centre and holds it back. When it spins, friction
// rubs all round the patch. Each torque is at most the load times an arm, and each arm is a share of the
// pair's radius of curvature, so the surface of a ball slows at the same rate whatever its size. Neither acts
// without friction.
//
// The impulse starts each tick from zero, and needs no warm start: it is solved just before friction, whose
// own warm start has given the body exactly the spin that is to be resisted. So it holds a ball on a slope.
#pragma once

#include "common/dynamics/contact.h"
#include "common/dynamics/kernels/lane_math.h"

typedef struct {
    lane_vec3 impulse;
    lane_f mass; // about the easiest axes, so that one mass serves for every direction
    lane_f spinning_arm, rolling_arm;
} constraint_rolling;

LANE_INLINE void prepare_rolling(constraint_rolling *rolling, void *const data[LANES], lane_f friction) {
    lane_vec3 pair = lane_gather(data, offsetof(contact_data, rolling)).v;
    lane_u round = LANE_MASK(pair.y > 0);
    lane_f radius = lane_select(round, 1.0f / lane_select(round, pair.y, lane_all(1)), lane_all(0));
    *rolling = (constraint_rolling){.impulse = lv_zero(),
                                    .mass = 1.0f / pair.z,
                                    .spinning_arm = radius * friction * CONTACT_PATCH_SHARE,
                                    .rolling_arm = radius * lane_min(lane_sqrt(pair.x), friction)};
}

// The rolling arm is zero wherever the spinning one is.
LANE_INLINE bool any_rolling(const constraint_rolling *rolling) {
    return lane_mask_bits(LANE_MASK(rolling->spinning_arm > 0)) != 0;
}

// Returns the angular impulse to add to B and take from A. `spin` is B's less A's.
LANE_INLINE lane_vec3 resist_rolling(constraint_rolling *rolling, lane_vec3 normal, lane_vec3 spin,
                                     lane_f load) {
    lane_vec3 wanted = lv_sub_scaled(rolling->impulse, spin, rolling->mass);
    lane_f twist = lv_dot(wanted, normal);
    lane_vec3 roll = lv_sub_scaled(wanted, normal, twist);
    lane_f most_twist = load * rolling->spinning_arm;
    lane_f share = load * rolling->rolling_arm / lane_sqrt(lv_dot(roll, roll) + 1e-36f);
    lane_vec3 impulse = lv_add_scaled(lv_scale(roll, lane_min(share, lane_all(1))), normal,
                                      lane_min(lane_max(twist, -most_twist), most_twist));
    lane_vec3 change = lv_sub(impulse, rolling->impulse);
    rolling->impulse = impulse;
    return change;
}
