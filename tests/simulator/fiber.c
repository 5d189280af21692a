// Switches stacks with the C library's contexts, and tells AddressSanitizer.
#include "tests/simulator/fiber.h"

#include "common/base/ensure.h"
#include "common/base/memory.h"

#include <sys/mman.h>
#include <ucontext.h>

enum {
    STACK_BYTES = 2 << 20,
    GUARD_BYTES = 64 << 10
};

// These exist only under the sanitizer.
// NOLINTBEGIN(bugprone-reserved-identifier)
__attribute__((weak)) void __sanitizer_start_switch_fiber(void **saved, const void *bottom, size_t size);
__attribute__((weak)) void __sanitizer_finish_switch_fiber(void *saved, const void **bottom, size_t *size);
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *start, size_t size);
// NOLINTEND(bugprone-reserved-identifier)

struct fiber {
    ucontext_t registers;
    const void *stack;
    size_t stack_bytes;
    void (*body)(void *context);
    void *context;
};

static fiber outside;
static fiber *running;

static void finish_switch(void *saved) {
    if (__sanitizer_finish_switch_fiber) {
        __sanitizer_finish_switch_fiber(saved, running ? &outside.stack : NULL,
                                        running ? &outside.stack_bytes : NULL);
    }
}

// Not swapcontext, which the sanitizer intercepts with a warning.
static void switch_stacks(fiber *from, const fiber *to) {
    void *saved = NULL;
    volatile bool is_back = false;
    ENSURE(getcontext(&from->registers) == 0);
    if (!is_back) {
        is_back = true;
        if (__sanitizer_start_switch_fiber) {
            __sanitizer_start_switch_fiber(&saved, to->stack, to->stack_bytes);
        }
        (void)setcontext(&to->registers);
    }
    finish_switch(saved);
}

static void enter(void) {
    finish_switch(NULL);
    running->body(running->context);
    ensure_failed("a fiber's body returned", __FILE__, __LINE__);
}

fiber *fiber_create(void (*body)(void *context), void *context) {
    void *stack =
        mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    ENSURE(stack != MAP_FAILED && mprotect(stack, GUARD_BYTES, PROT_NONE) == 0);
    fiber *thread = memory_alloc(sizeof *thread);
    *thread = (fiber){.stack = stack, .stack_bytes = STACK_BYTES, .body = body, .context = context};
    ENSURE(getcontext(&thread->registers) == 0);
    thread->registers.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    makecontext(&thread->registers, enter, 0);
    return thread;
}

void fiber_destroy(fiber *thread) {
    if (!thread) {
        return;
    }
    if (__asan_unpoison_memory_region) {
        __asan_unpoison_memory_region(thread->stack, STACK_BYTES);
    }
    ENSURE(munmap((void *)thread->stack, STACK_BYTES) == 0);
    memory_free(thread);
}

void fiber_resume(fiber *thread) {
    running = thread;
    switch_stacks(&outside, thread);
}

void fiber_yield(void) {
    fiber *self = running;
    running = NULL;
    switch_stacks(self, &outside);
}
