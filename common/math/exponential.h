// Exponentials and logarithms that give the same bits on every target, which libm's do not.
// Each result is within one unit in the last place. One that is too large is infinite.
#pragma once

// Arguments must be finite, and `value` and `base` above 0.
float float_exp(float exponent);
float float_log(float value);
float float_pow(float base, float exponent);
