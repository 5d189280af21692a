// Splits off a power of two and sums a series for the rest. Working in doubles leaves an error far below
// the one rounding to float.
#include "common/math/exponential.h"

#include <stdint.h>
#include <string.h>

#define LOG_OF_TWO 0x1.62e42fefa39efp-1
#define ROOT_OF_TWO 0x1.6a09e667f3bcdp0
// Beyond this, the nearest float is zero or infinite.
#define EXPONENT_MAX 110.0

enum {
    FRACTION_BITS = 52,
    EXPONENT_BIAS = 1023
};

static double two_to_the(int32_t exponent) {
    uint64_t bits = (uint64_t)(exponent + EXPONENT_BIAS) << FRACTION_BITS;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

static double wide_exp(double exponent) {
    double x = exponent < -EXPONENT_MAX ? -EXPONENT_MAX : exponent > EXPONENT_MAX ? EXPONENT_MAX : exponent;
    int32_t doublings = (int32_t)(x / LOG_OF_TWO + (x < 0 ? -0.5 : 0.5));
    double rest = x - doublings * LOG_OF_TWO;
    double sum = 1;
    for (int term = 11; term > 0; term--) {
        sum = 1 + sum * (rest / term);
    }
    return sum * two_to_the(doublings);
}

// Uses log(x) = 2 artanh((x - 1) / (x + 1)), for x between sqrt(1/2) and sqrt(2).
static double wide_log(double value) {
    double shifted = value * ROOT_OF_TWO;
    uint64_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    int32_t doublings = (int32_t)(bits >> FRACTION_BITS) - EXPONENT_BIAS;
    double rest = value * two_to_the(-doublings);
    double ratio = (rest - 1) / (rest + 1);
    double sum = 0;
    for (int odd = 17; odd > 0; odd -= 2) {
        sum = 1.0 / odd + ratio * ratio * sum;
    }
    return doublings * LOG_OF_TWO + 2 * ratio * sum;
}

float float_exp(float exponent) {
    return (float)wide_exp((double)exponent);
}

float float_log(float value) {
    return (float)wide_log((double)value);
}

float float_pow(float base, float exponent) {
    return (float)wide_exp((double)exponent * wide_log((double)base));
}
