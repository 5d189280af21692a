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

TEST(the_widest_kernels_on_three_threads_give_the_golden_hashes) {
    const world_options options = {.pool = workers_create(3)};
    byte_writer report = {0};
    byte_writer saves = {0};
    byte_writer second_report = {0};
    golden_play(&options, &report, &saves, &second_report);
    write_bytes(&report, second_report.data, second_report.size);
    assert_golden(&report);
    writer_free(&saves);
    writer_free(&second_report);
    workers_destroy(options.pool);
}

// Returns the saves.
static byte_writer hand_over(world_options first, world_options second) {
    byte_writer report = {0};
    byte_writer saves = {0};
    golden_play(&first, &report, &saves, NULL);
    byte_reader reader = reader_over(saves.data, saves.size);
    failure why;
    if (!golden_resume(&second, &reader, &report, &why)) {
        fail_msg("a save was refused: %s", why.message);
    }
    assert_golden(&report);
    return saves;
}

TEST(other_kernels_and_other_slots_give_them_too_and_go_on_from_each_others_saves) {
    byte_writer plain = hand_over((world_options){.simd = SIMD_SCALAR},
                                  (world_options){.simd = SIMD_BASELINE, .slot_seed = 1});
    byte_writer scrambled = hand_over((world_options){.simd = SIMD_BASELINE, .slot_seed = 2},
                                      (world_options){.simd = SIMD_SCALAR});
    assert_int_equal(scrambled.size, plain.size);
    assert_memory_equal(scrambled.data, plain.data, plain.size);
    writer_free(&plain);
    writer_free(&scrambled);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_widest_kernels_on_three_threads_give_the_golden_hashes),
        cmocka_unit_test(other_kernels_and_other_slots_give_them_too_and_go_on_from_each_others_saves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
