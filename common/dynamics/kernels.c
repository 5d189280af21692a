// Picks the kernels of one lane width.
#include "common/dynamics/kernels.h"

#define KERNEL_SET(name, width)                                                                              \
    {                                                                                                        \
        name, width, move_rows_##width, fit_rows_##width, keep_near_##width, keep_converging_##width,        \
            run_bodies_##width, run_contacts_##width, constraint_bytes_##width, solve_wheels_##width         \
    }

#if defined(__SSE2__)
#define BASELINE_NAME "sse2"
#elif defined(__aarch64__)
#define BASELINE_NAME "neon"
#else
#define BASELINE_NAME "generic"
#endif

const kernel_set *kernels_choose(simd_choice choice) {
    static const kernel_set scalar = KERNEL_SET("scalar", 1);
    static const kernel_set baseline = KERNEL_SET(BASELINE_NAME, 4);
#if defined(__x86_64__)
    static const kernel_set avx2 = KERNEL_SET("avx2", 8);
    if (choice == SIMD_AUTO && __builtin_cpu_supports("avx2")) {
        return &avx2;
    }
#endif
    return choice == SIMD_SCALAR ? &scalar : &baseline;
}
