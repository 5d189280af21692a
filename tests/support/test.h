// CMocka with the headers that it needs, and the assertions that every test shares.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

// CMocka 2 deprecates assertions for which CMocka 1 has no successor, and takes the name `stop`. Its 2.0.1
// misspells the switch.
#define CMOCKA_DISABLE_DEPRECTATION_WARNINGS
#define CMOCKA_DISABLE_DEPRECATION_WARNINGS
#include <cmocka.h>
#undef stop

// Defines a test that takes no fixture.
#define TEST(name) static void name(void **fixture __attribute__((unused)))

// Fails on NaN too.
#define assert_near(actual, expected, tolerance)                                                             \
    do {                                                                                                     \
        double got_ = (double)(actual);                                                                      \
        double wanted_ = (double)(expected);                                                                 \
        if (!(__builtin_fabs(got_ - wanted_) <= (double)(tolerance))) {                                      \
            fail_msg("%s is %.9g, not %.9g within %g", #actual, got_, wanted_, (double)(tolerance));         \
        }                                                                                                    \
    } while (0)
