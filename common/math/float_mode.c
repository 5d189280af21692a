// Sets the control register directly where it can, since <fenv.h> would bring in libm.
#include "common/math/float_mode.h"

#include "common/base/ensure.h"

bool float_mode_is_standard(void) {
    volatile float one = 1;
    volatile float small = 0x1p-30f;
    volatile float least_normal = FLT_MIN;
    volatile float subnormal = least_normal / 4;
    return one + small == 1 && one - small == 1 && subnormal * 4 == FLT_MIN;
}

void float_mode_reset(void) {
#if defined(__SSE2__)
    const uint32_t standard = 0x1f80;
    const uint32_t status_flags = 0x3f;
    if ((__builtin_ia32_stmxcsr() & ~status_flags) == standard) {
        return;
    }
    __builtin_ia32_ldmxcsr(standard);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, xzr");
#elif defined(__s390x__)
    __asm__ volatile("sfpc %0" : : "d"(0));
#endif
    ENSURE(float_mode_is_standard());
}

uint64_t float_mode_borrow(void) {
    uint64_t mode = 0;
#if defined(__SSE2__)
    mode = __builtin_ia32_stmxcsr();
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
#elif defined(__s390x__)
    __asm__ volatile("efpc %0" : "+d"(mode));
#endif
    float_mode_reset();
    return mode;
}

void float_mode_restore(uint64_t mode) {
    (void)mode;
#if defined(__SSE2__)
    __builtin_ia32_ldmxcsr((uint32_t)mode);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
#elif defined(__s390x__)
    __asm__ volatile("sfpc %0" : : "d"(mode));
#endif
}
