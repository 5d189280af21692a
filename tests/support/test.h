// CMocka with the headers that it needs, and the assertions that every test shares.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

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
