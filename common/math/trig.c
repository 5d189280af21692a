// Reduces an argument to a short range and sums its Taylor series there. Working in doubles leaves
// an error far below the one rounding to float.
#include "common/math/trig.h"

#define HALF_PI 0x1.921fb54442d18p0
// pi/2 in three pieces. The first two have at most 28 bits, so their products with a count of
// quarter turns are exact.
#define HALF_PI_HIGH 0x1.921fb54p0
#define HALF_PI_MIDDLE 0x1.10b461p-30
#define HALF_PI_LOW 0x1.a62633145c06ep-58

// For |x| up to pi/4.
static double sine_series(double x) {
    double square = x * x;
    double sum = 1.0 / 362880 - square * (1.0 / 39916800);
    sum = -1.0 / 5040 + square * sum;
    sum = 1.0 / 120 + square * sum;
    sum = -1.0 / 6 + square * sum;
    return x + x * square * sum;
}

static double cosine_series(double x) {
    double square = x * x;
    double sum = 1.0 / 40320 - square * (1.0 / 3628800);
    sum = -1.0 / 720 + square * sum;
    sum = 1.0 / 24 + square * sum;
    sum = -1.0 / 2 + square * sum;
    return 1 + square * sum;
}

void float_sin_cos(float angle, float *sine, float *cosine) {
    double x = float_within(angle, -TRIG_MAX_ANGLE, TRIG_MAX_ANGLE) ? (double)angle : 0;
    int32_t quarters = (int32_t)(x * (1 / HALF_PI) + (x < 0 ? -0.5 : 0.5));
    double rest = ((x - quarters * HALF_PI_HIGH) - quarters * HALF_PI_MIDDLE) - quarters * HALF_PI_LOW;
    float rest_sine = (float)sine_series(rest);
    float rest_cosine = (float)cosine_series(rest);
    const float by_quarter[4] = {rest_sine, rest_cosine, -rest_sine, -rest_cosine};
    *sine = by_quarter[(uint32_t)quarters % 4];
    *cosine = by_quarter[((uint32_t)quarters + 1) % 4];
}

float float_sin(float angle) {
    float sine;
    float cosine;
    float_sin_cos(angle, &sine, &cosine);
    return sine;
}

float float_cos(float angle) {
    float sine;
    float cosine;
    float_sin_cos(angle, &sine, &cosine);
    return cosine;
}

// For |x| up to tan(pi/8).
static double arctangent_series(double x) {
    static const double terms[] = {1.0 / 21, -1.0 / 19, 1.0 / 17, -1.0 / 15, 1.0 / 13, -1.0 / 11,
                                   1.0 / 9,  -1.0 / 7,  1.0 / 5,  -1.0 / 3,  1};
    double sum = 0;
    for (unsigned i = 0; i < sizeof terms / sizeof *terms; i++) {
        sum = terms[i] + x * x * sum;
    }
    return x * sum;
}

// The angle of (run, rise), for 0 <= rise <= run.
static double first_octant_angle(double rise, double run) {
    const double tan_eighth_pi = 0.41421356237309503;
    if (rise <= run * tan_eighth_pi) {
        return rise == 0 ? 0 : arctangent_series(rise / run);
    }
    return HALF_PI / 2 + arctangent_series((rise - run) / (rise + run));
}

float float_atan2(float y, float x) {
    double rise = (double)float_abs(y);
    double run = (double)float_abs(x);
    double angle = rise <= run ? first_octant_angle(rise, run) : HALF_PI - first_octant_angle(run, rise);
    if (x < 0) {
        angle = 2 * HALF_PI - angle;
    }
    return (float)(y < 0 ? -angle : angle);
}

far_quat quat_from_axis_angle(far_vec3 axis, float angle) {
    float sine;
    float cosine;
    float_sin_cos(angle / 2, &sine, &cosine);
    return (far_quat){axis.x * sine, axis.y * sine, axis.z * sine, cosine};
}

far_quat quat_from_turn(far_vec3 turn) {
    float square = vec3_dot(turn, turn) / 4;
    if (square > 3) {
        float angle = vec3_length(turn);
        return quat_from_axis_angle(vec3_scale(turn, 1 / angle), angle);
    }
    // The series for sin(x) / 2x and cos(x) need no root, and floats are enough for a rotation.
    float fourth = square * square;
    float sine =
        (0.5f - square * (1.0f / 12)) +
        fourth * ((1.0f / 240 - square * (1.0f / 10080)) +
                  fourth * ((1.0f / 725760 - square * (1.0f / 79833600)) + fourth * (1 / 12454041600.0f)));
    float cosine =
        (1 - square * 0.5f) +
        fourth * ((1.0f / 24 - square * (1.0f / 720)) +
                  fourth * ((1.0f / 40320 - square * (1.0f / 3628800)) + fourth * (1.0f / 479001600)));
    return (far_quat){turn.x * sine, turn.y * sine, turn.z * sine, cosine};
}

far_vec3 turn_from_quat(far_quat rotation) {
    far_vec3 axis = vec3_scale(vec3(rotation.x, rotation.y, rotation.z), rotation.w < 0 ? -1 : 1);
    float sine = vec3_length(axis);
    return sine > 0 ? vec3_scale(axis, 2 * float_atan2(sine, float_abs(rotation.w)) / sine) : axis;
}
