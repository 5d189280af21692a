// Trigonometry against libm's doubles.
#include "common/base/bytes.h"
#include "common/base/random.h"
#include "common/math/rotation.h"
#include "common/math/trig.h"
#include "tests/support/test.h"

#include <float.h>
#include <math.h>

static void assert_within_an_ulp(float actual, double exact) {
    float size = fabsf((float)exact);
    assert_near(actual, exact, nextafterf(size, INFINITY) - size);
}

static void assert_angle(float angle) {
    assert_within_an_ulp(float_sin(angle), sin((double)angle));
    assert_within_an_ulp(float_cos(angle), cos((double)angle));
}

TEST(sine_and_cosine_are_within_an_ulp_over_the_whole_range) {
    for (uint32_t bits = 0; bits <= float_bits(TRIG_MAX_ANGLE); bits += 4099) {
        assert_angle(float_from_bits(bits));
        assert_angle(-float_from_bits(bits));
    }
    // Beside a zero, the result is all that is left of a large cancellation.
    for (int quarters = 1; quarters < 10000000; quarters += 1 + quarters / 20000) {
        assert_angle((float)(quarters * M_PI_2));
    }
    assert_true(float_sin(0) == 0 && float_cos(0) == 1);
    assert_true(float_sin(FLT_MAX) == 0 && float_cos(-FLT_MAX) == 1);
}

TEST(atan2_is_within_an_ulp_in_every_quadrant) {
    rng random = {1};
    for (int round = 0; round < 300000; round++) {
        float y = rng_symmetric(&random, 1);
        float x = rng_symmetric(&random, 1);
        if (round % 2) {
            y = ldexpf(y, (int)rng_below(&random, 240) - 120);
            x = ldexpf(x, (int)rng_below(&random, 240) - 120);
        }
        assert_within_an_ulp(float_atan2(y, x), atan2((double)y, (double)x));
    }
}

TEST(atan2_ignores_the_sign_of_zero) {
    assert_int_equal(float_bits(float_atan2(-0.0f, -0.0f)), 0);
    assert_true(float_atan2(0, -1) == FLOAT_PI && float_atan2(-0.0f, -1) == FLOAT_PI);
    assert_true(float_atan2(-2, -0.0f) == -FLOAT_PI / 2);
}

// Stored runs depend on every bit, so a change here needs a new simulation revision.
TEST(results_are_frozen) {
    rng random = {2};
    uint64_t hash = 0;
    for (int round = 0; round < 10000; round++) {
        float a = rng_symmetric(&random, 100);
        float b = rng_symmetric(&random, 100);
        hash = mix_in(mix_in(hash, float_bits(float_sin(a))), float_bits(float_cos(b)));
        hash = mix_in(hash, float_bits(float_atan2(a, b)));
    }
    assert_int_equal(hash, 0xa704e7dea60e0a0c);
}

TEST(a_quaternion_turns_as_rodrigues_formula_says) {
    rng random = {3};
    for (int round = 0; round < 1000; round++) {
        float values[7];
        for (int i = 0; i < 7; i++) {
            values[i] = rng_symmetric(&random, 1);
        }
        far_vec3 pole = vec3_normalize_or(vec3(values[0], values[1], values[2]), vec3(0, 1, 0));
        far_vec3 v = vec3(values[3], values[4], values[5]);
        float angle = 10 * values[6];
        far_vec3 expected = vec3_add_scaled(vec3_scale(v, cosf(angle)), vec3_cross(pole, v), sinf(angle));
        expected = vec3_add_scaled(expected, pole, vec3_dot(pole, v) * (1 - cosf(angle)));
        far_quat turn = quat_from_axis_angle(pole, angle);
        basis axes = basis_of(turn);
        assert_near(vec3_length(vec3_sub(quat_rotate(turn, v), expected)), 0, 3e-6);
        assert_near(vec3_length(vec3_sub(basis_to_world(&axes, v), expected)), 0, 3e-6);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sine_and_cosine_are_within_an_ulp_over_the_whole_range),
        cmocka_unit_test(atan2_is_within_an_ulp_in_every_quadrant),
        cmocka_unit_test(atan2_ignores_the_sign_of_zero),
        cmocka_unit_test(results_are_frozen),
        cmocka_unit_test(a_quaternion_turns_as_rodrigues_formula_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
