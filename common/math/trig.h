// Trigonometry that gives the same bits on every target, which libm's does not. Angles are radians.
// Each result is within one unit in the last place. Arguments must be finite.
#pragma once

#include "common/math/vec3.h"

#define FLOAT_PI 3.14159265358979323846f

// Beyond this, floats are over a radian apart, and an angle is taken as 0.
#define TRIG_MAX_ANGLE 0x1p24f

float float_sin(float angle);
float float_cos(float angle);
void float_sin_cos(float angle, float *sine, float *cosine);

// In [-pi, pi]. The sign of a zero is ignored, and (0, 0) gives 0.
float float_atan2(float y, float x);

// Turns anticlockwise, seen from the tip of `axis`, which must have length 1.
far_quat quat_from_axis_angle(far_vec3 axis, float angle);
// To and from a rotation vector, whose length is the angle. The second goes the shorter way round.
far_quat quat_from_turn(far_vec3 turn);
far_vec3 turn_from_quat(far_quat rotation);
