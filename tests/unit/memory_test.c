// Counted allocation and growable arrays.
#include "common/base/memory.h"
#include "common/base/random.h"
#include "tests/support/test.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(usage_counts_live_bytes_and_calls) {
    memory_usage before = memory_usage_now();
    void *block = memory_resize(memory_alloc(100), 40);
    char *text = memory_copy_text("abc");
    assert_string_equal(text, "abc");
    assert_int_equal(memory_usage_now().live_bytes - before.live_bytes, 44);
    memory_free(block);
    memory_free(text);
    memory_free(NULL);
    assert_int_equal(memory_usage_now().live_bytes, before.live_bytes);
    assert_int_equal(memory_usage_now().allocations - before.allocations, 3);
}

TEST(an_aligned_block_keeps_its_alignment_and_contents_when_resized) {
    rng random = {1};
    uint8_t *block = memory_aligned(0);
    size_t size = 0;
    for (int round = 0; round < 300; round++) {
        uint32_t bound = 2u << rng_below(&random, 18);
        size_t resized = rng_below(&random, bound);
        block = memory_resize(block, resized);
        assert_int_equal((uintptr_t)block % 64, 0);
        for (size_t i = 0; i < resized; i++) {
            if (i < size && block[i] != i % 251) {
                fail_msg("byte %zu changed on going from %zu to %zu bytes", i, size, resized);
            }
            block[i] = (uint8_t)(i % 251);
        }
        size = resized;
    }
    memory_free(block);
}

TEST(the_fill_covers_only_fresh_bytes) {
    memory_set_fill(0xa5);
    uint8_t *block = memory_alloc(2);
    block[0] = 1;
    memory_set_fill(0x5a);
    block = memory_resize(block, 4);
    uint8_t *zeroed = memory_zeroed(2, 2);
    memory_set_fill(-1);
    assert_memory_equal(block, "\x01\xa5\x5a\x5a", 4);
    assert_memory_equal(zeroed, "\0\0\0", 4);
    memory_free(block);
    memory_free(zeroed);
}

TEST(a_large_array_grows_in_few_steps_with_little_slack) {
    const uint32_t count = 1000000;
    memory_usage before = memory_usage_now();
    u32_array numbers = {0};
    for (uint32_t i = 0; i < count; i++) {
        ARRAY_PUSH(numbers, i);
    }
    for (uint32_t i = 0; i < count; i += 997) {
        assert_int_equal(numbers.items[i], i);
    }
    assert_in_range(numbers.capacity, count, count + count / 16);
    assert_in_range(memory_usage_now().allocations - before.allocations, 1, 64);
    ARRAY_FREE(numbers);
    assert_true(!numbers.items && numbers.count == 0 && numbers.capacity == 0);
    assert_int_equal(memory_usage_now().live_bytes, before.live_bytes);
}

TEST(an_array_of_vector_sized_items_starts_on_a_cache_line) {
    typedef struct {
        float lanes[8];
    } vector;
    ARRAY(vector) vectors = {0};
    for (int i = 0; i < 1000; i++) {
        *ARRAY_ADD(vectors) = (vector){{(float)i}};
        assert_int_equal((uintptr_t)vectors.items % 64, 0);
    }
    assert_true(vectors.items[1].lanes[0] == 1 && vectors.items[999].lanes[0] == 999);
    ARRAY_FREE(vectors);
}

static bool deny_all(void) {
    return true;
}

TEST(an_array_that_cannot_grow_stays_as_it_was) {
    u32_array numbers = {0};
    ARRAY_PUSH(numbers, 7);
    u32_array before = numbers;
    memory_set_faults((memory_faults){.denies = deny_all});
    bool kept = ARRAY_TRY_RESERVE(numbers, before.capacity);
    bool grew = ARRAY_TRY_RESERVE(numbers, 1000);
    memory_set_faults((memory_faults){0});
    assert_true(kept && !grew);
    assert_true(numbers.items == before.items && numbers.capacity == before.capacity);
    assert_true(ARRAY_TRY_RESERVE(numbers, 1000));
    assert_true(numbers.capacity >= 1000 && numbers.count == 1 && numbers.items[0] == 7);
    ARRAY_FREE(numbers);
}

TEST(running_out_of_memory_aborts_and_names_the_cause) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        (void)dup2(ends[1], STDERR_FILENO);
        (void)memory_alloc(3 << 20);
        memory_set_faults((memory_faults){.denies = deny_all});
        (void)memory_alloc(12345);
        _exit(0);
    }
    (void)close(ends[1]);
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    char said[200] = {0};
    assert_true(read(ends[0], said, sizeof said - 1) > 0);
    (void)close(ends[0]);
    assert_string_equal(said, "farfield: out of memory: could not allocate 12345 bytes, with 3 MiB in use\n");
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usage_counts_live_bytes_and_calls),
        cmocka_unit_test(an_aligned_block_keeps_its_alignment_and_contents_when_resized),
        cmocka_unit_test(the_fill_covers_only_fresh_bytes),
        cmocka_unit_test(a_large_array_grows_in_few_steps_with_little_slack),
        cmocka_unit_test(an_array_of_vector_sized_items_starts_on_a_cache_line),
        cmocka_unit_test(an_array_that_cannot_grow_stays_as_it_was),
        cmocka_unit_test(running_out_of_memory_aborts_and_names_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
