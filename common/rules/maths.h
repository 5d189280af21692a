// The deterministic maths that games are given.
#pragma once

#include "common/math/vec3.h"
#include "farfield/rules.h"

#include <float.h>

extern const far_maths game_maths;
// The function of a game's that this thread is inside ("generate", "tick"), or NULL. For a crash report.
extern _Thread_local const char *volatile game_code_running;

static inline bool float_is_finite(float value) {
    return float_within(value, -FLT_MAX, FLT_MAX);
}

static inline bool vec3_is_finite(far_vec3 v) {
    return float_is_finite(v.x) && float_is_finite(v.y) && float_is_finite(v.z);
}

static inline bool quat_is_finite(far_quat q) {
    return vec3_is_finite(vec3(q.x, q.y, q.z)) && float_is_finite(q.w);
}
