// Where a line first meets a rounded segment. For this folder's own use.
#pragma once

#include "common/collide/nearest.h"

// `from` must not be inside. `fraction` may come out above 1.
bool ray_enters_round(dvec3 from, dvec3 travel, const line_segment *core, double radius, double *fraction);

// As a float that is never beyond the true place, so that a long sweep cannot end inside.
static inline float fraction_rounded_down(double fraction) {
    float rounded = (float)fraction;
    return (double)rounded > fraction ? float_from_bits(float_bits(rounded) - 1) : rounded;
}

static inline far_vec3 against_travel(far_vec3 travel) {
    return vec3_normalize_or(vec3_negate(travel), vec3(0, 1, 0));
}
