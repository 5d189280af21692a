// Counted allocation, and growable arrays on top of it.
// Nothing here returns NULL: every input has a limit, so running out of memory ends the process,
// and the next start recovers from the trace. Only ARRAY_TRY_RESERVE lets its caller refuse instead.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

void *memory_alloc(size_t bytes);
void *memory_zeroed(size_t count, size_t item_bytes);
void *memory_resize(void *block, size_t bytes);
void memory_free(void *block);
void memory_free_all(void *const blocks[], size_t count);
char *memory_copy_text(const char *text);

// Starts on a cache line, for vector kernels. Resize and free it like any other block.
void *memory_aligned(size_t bytes);

typedef struct {
    uint64_t live_bytes;
    uint64_t allocations; // calls that allocated or resized, since the process began
} memory_usage;

memory_usage memory_usage_now(void);

// Fills fresh memory with `byte` from now on (-1 stops), to expose reads of unset values.
void memory_set_fill(int byte);

// Says that there was no memory for `what`, and aborts. For libraries that allocate by themselves.
_Noreturn void memory_exhausted(const char *what);

// For tests. Either may be NULL. Set them before any thread starts.
typedef struct {
    bool (*denies)(void);                 // asked before each allocation, which fails if it says so
    void (*exhausted)(const char *cause); // takes the place of the message and the abort, and never returns
} memory_faults;

void memory_set_faults(memory_faults hooks);

// A growable array. Zero is empty. Name one with typedef to pass it around.
#define ARRAY(type)                                                                                          \
    struct {                                                                                                 \
        type *items;                                                                                         \
        size_t count, capacity;                                                                              \
    }

// Returns `items` with room for `wanted`, and updates `capacity`. The macros below call it.
void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_bytes);
// The same, but changes nothing when there is no memory.
void *array_try_grow(void *items, size_t *capacity, size_t wanted, size_t item_bytes);

// False when there is no memory. For a large request that can be refused as a whole.
#define ARRAY_TRY_RESERVE(array, wanted)                                                                     \
    ((size_t)(wanted) <= (array).capacity ||                                                                 \
     ((array).items = array_try_grow((array).items, &(array).capacity, (wanted), sizeof *(array).items),     \
      (size_t)(wanted) <= (array).capacity))
#define ARRAY_RESERVE(array, wanted)                                                                         \
    ((size_t)(wanted) > (array).capacity                                                                     \
         ? (void)((array).items =                                                                            \
                      array_grow((array).items, &(array).capacity, (wanted), sizeof *(array).items))         \
         : (void)0)
// New items are unset.
#define ARRAY_RESIZE(array, wanted) (ARRAY_RESERVE(array, wanted), (void)((array).count = (wanted)))
// A pointer to one more item, which is unset.
#define ARRAY_ADD(array) (ARRAY_RESERVE(array, (array).count + 1), &(array).items[(array).count++])
#define ARRAY_PUSH(array, ...)                                                                               \
    (ARRAY_RESERVE(array, (array).count + 1), (array).items[(array).count] = (__VA_ARGS__),                  \
     (void)(array).count++)
#define ARRAY_APPEND(array, first, how_many)                                                                 \
    (ARRAY_RESERVE(array, (array).count + (how_many)),                                                       \
     (how_many) ? (void)memcpy((array).items + (array).count, first, (how_many) * sizeof *(array).items)     \
                : (void)0,                                                                                   \
     (void)((array).count += (how_many)))
// These two keep the order of the other items, and read their arguments more than once.
#define ARRAY_INSERT(array, index, ...)                                                                      \
    (ARRAY_RESERVE(array, (array).count + 1),                                                                \
     memmove((array).items + (index) + 1, (array).items + (index),                                           \
             ((array).count - (index)) * sizeof *(array).items),                                             \
     (array).items[index] = (__VA_ARGS__), (void)(array).count++)
#define ARRAY_REMOVE(array, index)                                                                           \
    (memmove((array).items + (index), (array).items + (index) + 1,                                           \
             ((array).count - (index)-1) * sizeof *(array).items),                                           \
     (void)(array).count--)
#define ARRAY_COPY(to, from) ((to).count = 0, ARRAY_APPEND(to, (from).items, (from).count))
#define ARRAY_FREE(array)                                                                                    \
    (memory_free((array).items), (array).items = NULL, (void)((array).count = (array).capacity = 0))

#define COUNT_OF(fixed_array) (sizeof(fixed_array) / sizeof((fixed_array)[0]))

typedef ARRAY(uint32_t) u32_array;
typedef ARRAY(uint64_t) u64_array;
