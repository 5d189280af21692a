// This build gives the committed hashes for the golden scenes. `make golden-targets` asks the same of others.
#include "tests/golden/golden.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

static void assert_golden(byte_writer *report) {
    write_u8(report, 0);
    const char *found = (const char *)report->data;
    const char *wanted = scratch_read("tests/golden/hashes.txt", NULL);
    while (*found || *wanted) {
        int length = (int)strcspn(found, "\n");
        if (strncmp(found, wanted, (size_t)length + 1) != 0) {
            fail_msg("results have changed (see docs/determinism.md):\n  found  %.*s\n  wanted %.*s", length,
                     found, (int)strcspn(wanted, "\n"), wanted);
        }
        found += length + 1;
        wanted += length + 1;
    }
    writer_free(report);
}

static void play_and_resume(world_options first, world_options second) {
    byte_writer report = {0};
    byte_writer saves = {0};
    golden_play(&first, &report, &saves);
    assert_golden(&report);
    byte_reader reader = reader_over(saves.data, saves.size);
    failure why;
    if (!golden_resume(&second, &reader, &report, &why)) {
        fail_msg("a save was refused: %s", why.message);
    }
    assert_golden(&report);
    writer_free(&saves);
}

TEST(scalar_kernels_give_the_golden_hashes_and_the_baseline_goes_on_from_their_saves) {
    play_and_resume((world_options){.simd = SIMD_SCALAR}, (world_options){.simd = SIMD_BASELINE});
}

TEST(the_widest_kernels_on_three_threads_give_them_too) {
    workers *pool = workers_create(3);
    play_and_resume((world_options){.pool = pool}, (world_options){0});
    workers_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalar_kernels_give_the_golden_hashes_and_the_baseline_goes_on_from_their_saves),
        cmocka_unit_test(the_widest_kernels_on_three_threads_give_them_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
