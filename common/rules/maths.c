// Our maths, made safe for any argument. No result is NaN, whose bits differ between machines.
#include "common/rules/maths.h"

#include "common/base/random.h"
#include "common/math/exponential.h"
#include "common/math/rotation.h"
#include "common/math/trig.h"
#include "common/space/position.h"

_Thread_local const char *volatile game_code_running;

static float sine(float angle) {
    return float_is_finite(angle) ? float_sin(angle) : 0;
}

static float cosine(float angle) {
    return float_is_finite(angle) ? float_cos(angle) : 0;
}

static float angle_of(float y, float x) {
    return float_is_finite(y) && float_is_finite(x) ? float_atan2(y, x) : 0;
}

static float square_root(float value) {
    return float_within(value, 0, FLT_MAX) ? float_sqrt(value) : 0;
}

static far_quat turn(far_vec3 axis, float angle) {
    return float_within(vec3_length(axis), 1e-9f, 1e18f) && float_is_finite(angle)
               ? quat_from_axis_angle(vec3_normalize_or(axis, vec3(0, 1, 0)), angle)
               : QUAT_IDENTITY;
}

static far_quat combine(far_quat second, far_quat first) {
    far_quat both = quat_mul(second, first);
    return quat_is_finite(both) ? both : QUAT_IDENTITY;
}

static far_vec3 rotate(far_quat rotation, far_vec3 vector) {
    far_vec3 turned = quat_rotate(rotation, vector);
    return vec3_is_finite(turned) ? turned : vec3(0, 0, 0);
}

static far_vec3 offset(far_position from, far_position to) {
    return position_is_valid(&from) && position_is_valid(&to) ? position_offset(&from, &to) : vec3(0, 0, 0);
}

static far_position moved(far_position from, far_vec3 step) {
    return position_is_valid(&from) && vec3_is_finite(step) ? position_moved(from, step) : from;
}

static void voxel_of(far_position at, int64_t voxel[3]) {
    FOR_AXES (axis) {
        voxel[axis] = position_is_valid(&at) ? position_metre(&at, axis) : 0;
    }
}

static float exponential(float exponent) {
    return float_is_finite(exponent) ? float_min(float_exp(exponent), FLT_MAX) : 0;
}

static float logarithm(float value) {
    return float_is_finite(value) && value > 0 ? float_log(value) : 0;
}

static float power(float base, float exponent) {
    if (!float_is_finite(base) || !float_is_finite(exponent)) {
        return 0;
    }
    if (base == 0) {
        return exponent == 0 ? 1 : 0;
    }
    float magnitude = float_min(float_pow(float_abs(base), exponent), FLT_MAX);
    // Every float from 2^24 up is even.
    if (base > 0 || float_abs(exponent) >= 0x1p24f) {
        return magnitude;
    }
    int32_t whole = (int32_t)exponent;
    return (float)whole != exponent ? 0 : whole % 2 ? -magnitude : magnitude;
}

const far_maths game_maths = {
    sizeof game_maths, sine,   cosine, angle_of, square_root,        exponential, logarithm, power, turn,
    combine,           rotate, offset, moved,    position_of_metres, voxel_of,    mix_in};
