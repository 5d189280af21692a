// Decimal text and doubles against 128-bit integers and the C library.
#include "common/space/position_text.h"
#include "farfield/client.h"
#include "tests/support/test.h"
#include "tests/support/wide.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum {
    ROUNDS = 30000
};

static void assert_reads(const char *text, int64_t origin, conversion expected, wide steps) {
    const wide untouched = 12345;
    far_position at = position_of_wide(1, untouched, 2);
    conversion outcome = position_axis_from_text(text, strlen(text), origin, 1, &at);
    bool succeeds = expected == CONVERSION_EXACT || expected == CONVERSION_ROUNDED;
    far_position wanted = position_of_wide(1, succeeds ? steps : untouched, 2);
    if (outcome != expected || !position_equal(&at, &wanted) || !position_is_valid(&at)) {
        fail_msg("\"%s\" gave outcome %d, chunk %" PRId64 ", local %.9g", text, outcome, at.chunk[1],
                 (double)at.local[1]);
    }
}

// `quarters` is in quarters of a lattice step. The C library prints the fraction's 21 places exactly.
static void print_quarters(char text[64], wide quarters) {
    wide size = quarters < 0 ? -quarters : quarters;
    char fraction[32];
    (void)snprintf(fraction, sizeof fraction, "%.21f", ldexp((double)(size % (4 * WIDE_METRE)), -21));
    (void)snprintf(text, 64, "%s%" PRIu64 "%.22s", quarters < 0 ? "-" : "",
                   (uint64_t)(size / (4 * WIDE_METRE)), fraction + 1);
}

TEST(text_is_the_exact_value_without_trailing_zeros) {
    rng random = {1};
    for (int round = 0; round < ROUNDS; round++) {
        wide steps = random_wide(&random);
        char expected[64];
        print_quarters(expected, 4 * steps);
        size_t length = strlen(expected);
        while (expected[length - 1] == '0') {
            length--;
        }
        expected[length - (expected[length - 1] == '.')] = '\0';
        far_position at = position_of_wide(0, 0, steps);
        char text[COORDINATE_TEXT_BYTES];
        position_axis_to_text(&at, 2, text);
        assert_string_equal(text, expected);
        assert_reads(text, 0, CONVERSION_EXACT, steps);
    }
}

TEST(text_rounds_to_even_and_adds_the_origin_before_the_range_check) {
    rng random = {2};
    for (int round = 0; round < ROUNDS; round++) {
        wide below = random_wide(&random) * 2;
        uint32_t quarter = rng_below(&random, 4);
        int64_t origin = (int64_t)(random_wide(&random) / WIDE_METRE);
        wide steps =
            below + (round & 1) + (quarter == 3 || (quarter == 2 && (round & 1))) + origin * WIDE_METRE;
        char text[64];
        print_quarters(text, 4 * (below + (round & 1)) + quarter);
        conversion in_range = quarter ? CONVERSION_ROUNDED : CONVERSION_EXACT;
        assert_reads(text, origin, steps == wide_clamped(steps) ? in_range : CONVERSION_OUT_OF_RANGE, steps);
    }
}

TEST(a_digit_far_down_breaks_a_tie) {
    assert_reads("0.00000095367431640625", 0, CONVERSION_ROUNDED, 0);
    assert_reads("0.000000953674316406250000000000000000000000000001", 0, CONVERSION_ROUNDED, 1);
    assert_reads("-0.000000953674316406250000000000000000000000000001", 0, CONVERSION_ROUNDED, -1);
    assert_reads("31.9999999999", 0, CONVERSION_ROUNDED, WIDE_CHUNK);
}

TEST(exponents_signs_and_padding_do_not_change_the_value) {
    const char *const same[] = {"31000.5",
                                "+31000.50",
                                "3.10005e4",
                                "3.10005E+04",
                                "310005e-1",
                                "00000000000000000000000031000.500000000000000000000000000",
                                "0.000000000000000000000000000000310005e35"};
    for (size_t i = 0; i < sizeof same / sizeof *same; i++) {
        assert_reads(same[i], 0, CONVERSION_EXACT, 62001 * WIDE_METRE / 2);
    }
    assert_reads("1e15", 0, CONVERSION_EXACT, 1000000000000000 * WIDE_METRE);
    assert_reads("9007199254740993.25", 0, CONVERSION_EXACT, 9007199254740993 * WIDE_METRE + WIDE_METRE / 4);
    assert_reads("-0", 0, CONVERSION_EXACT, 0);
    assert_reads("0e99999999999999999999999999", 0, CONVERSION_EXACT, 0);
    assert_reads("1e-99999999999999999999999999", 0, CONVERSION_ROUNDED, 0);
}

TEST(bad_text_is_refused_and_changes_nothing) {
    const char *const malformed[] = {"",    "-",   "+-1",  ".5", "5.", "1e",  "1e+",   "1.2.3",
                                     "nan", "inf", "0x10", " 1", "1 ", "1,5", "1e1.5", "\xe2\x88\x92"};
    for (size_t i = 0; i < sizeof malformed / sizeof *malformed; i++) {
        assert_reads(malformed[i], 0, CONVERSION_MALFORMED, 0);
    }
    const char *const too_far[] = {"4611686018427387904",         "-4611686018427387904",
                                   "4611686018427387903.9999999", "18446744073709551617",
                                   "9999999999999999999",         "1e30",
                                   "1e99999999999999999999999999"};
    for (size_t i = 0; i < sizeof too_far / sizeof *too_far; i++) {
        assert_reads(too_far[i], 0, CONVERSION_OUT_OF_RANGE, 0);
    }
    far_position at = {0};
    assert_int_equal(position_axis_from_text("12junk", 2, 0, 0, &at), CONVERSION_EXACT);
    assert_true(at.local[0] == 12);
}

TEST(doubles_convert_both_ways_and_say_when_they_round) {
    rng random = {3};
    for (int round = 0; round < ROUNDS; round++) {
        wide steps = random_wide(&random);
        far_position at = position_of_wide(steps, 0, 0);
        double metres[3];
        far_conversion outcome = far_position_to_doubles(&at, metres);
        assert_true(metres[0] == ldexp((double)steps, -19));
        assert_int_equal(outcome,
                         (wide)(double)steps == steps ? FAR_CONVERSION_EXACT : FAR_CONVERSION_ROUNDED);

        double fine_steps = (double)steps / 4;
        outcome = far_position_from_doubles((double[3]){ldexp(fine_steps, -19)}, &at);
        assert_true(position_is_valid(&at) && wide_of_axis(&at, 0) == (wide)nearbyint(fine_steps));
        assert_int_equal(outcome,
                         nearbyint(fine_steps) == fine_steps ? FAR_CONVERSION_EXACT : FAR_CONVERSION_ROUNDED);
    }
    far_position at = {0};
    const double refused[] = {(double)NAN, -(double)INFINITY, -0x1p62, 1e300};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
        assert_int_equal(far_position_from_doubles((double[3]){1, 2, refused[i]}, &at),
                         FAR_CONVERSION_REFUSED);
    }
    assert_true(position_equal(&at, &(far_position){0}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_the_exact_value_without_trailing_zeros),
        cmocka_unit_test(text_rounds_to_even_and_adds_the_origin_before_the_range_check),
        cmocka_unit_test(a_digit_far_down_breaks_a_tie),
        cmocka_unit_test(exponents_signs_and_padding_do_not_change_the_value),
        cmocka_unit_test(bad_text_is_refused_and_changes_nothing),
        cmocka_unit_test(doubles_convert_both_ways_and_say_when_they_round),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
