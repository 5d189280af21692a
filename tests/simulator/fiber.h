// Stands in for a thread: it has a stack of its own, but runs only from fiber_resume to its next fiber_yield.
// So a seed decides how threads interleave, and a crash can leave one anywhere.
#pragma once

typedef struct fiber fiber;

// `body` starts at the first fiber_resume, and must never return.
fiber *fiber_create(void (*body)(void *context), void *context);
// Wherever it stands. What it allocated stays allocated. Takes NULL.
void fiber_destroy(fiber *thread);

// From outside any fiber.
void fiber_resume(fiber *thread);
void fiber_yield(void);
