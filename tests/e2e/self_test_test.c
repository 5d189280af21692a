// The self-test, on real programs in which one object was compiled with fast-math. See tests/golden/rules.mk.
#include "tests/support/process.h"
#include "tests/support/test.h"

#include <stdlib.h>
#include <string.h>

static process_result run_miscompiled(const char *name, const char *const *arguments) {
    const char *sound = getenv("FARFIELD");
    assert_non_null(sound);
    const char *program =
        scratch_text("%.*s/miscompiled/%s", (int)(strrchr(sound, '/') - sound), sound, name);
    return process_wait(process_start_program(program, arguments));
}

static void assert_refused(process_result result) {
    assert_exit(result, 1);
    assert_contains(result.err, "this build computes differently");
}

TEST(a_miscompiled_build_simulates_nothing_and_writes_nothing) {
    const char *world_path = scratch_file("world.json", "{}");
    const char *trace = scratch_path("sound.trace");
    assert_exit(RUN_FARFIELD("run", world_path, "--ticks", "3", "--trace", trace), 0);
    const char *out = scratch_path("out");
    const char *const *const commands[] = {
        ARGUMENTS("serve", world_path, "--data", out, "--bind", "127.0.0.1:0", "--admin", "127.0.0.1:0"),
        ARGUMENTS("run", world_path, "--ticks", "3", "--trace", out),
        ARGUMENTS("replay", trace, "--dump", out),
        ARGUMENTS("diff", trace, trace),
        ARGUMENTS("trace", "cut", trace, "--from", "1", "--out", out),
        ARGUMENTS("bots", "--data", out, "--count", "1", "--seconds", "1"),
    };
    for (size_t i = 0; i < sizeof commands / sizeof commands[0]; i++) {
        assert_refused(run_miscompiled("vehicle", commands[i]));
        assert_false(path_exists(out));
    }
    process_result result = run_miscompiled("vehicle", ARGUMENTS("replay", trace, "--json"));
    assert_contains(answer_text(answer_parse(result.out), "error.message"), "fast-math");
}

TEST(it_still_does_what_needs_no_simulation) {
    assert_exit(run_miscompiled("vehicle", ARGUMENTS("--version")), 0);
    assert_exit(run_miscompiled("vehicle", ARGUMENTS("run", "--help")), 0);
    assert_exit(run_miscompiled("vehicle", ARGUMENTS("check", scratch_file("world.json", "{}"))), 0);
}

TEST(the_kernels_in_use_are_the_ones_that_are_tested) {
    const char *world_path = scratch_file("world.json", "{}");
    assert_exit(run_miscompiled("scalar-kernel", ARGUMENTS("run", world_path, "--ticks", "1")), 0);
    process_result result =
        run_miscompiled("scalar-kernel", ARGUMENTS("run", world_path, "--ticks", "1", "--simd", "scalar"));
    assert_refused(result);
    assert_contains(result.err, "on the scalar kernels");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_miscompiled_build_simulates_nothing_and_writes_nothing),
        cmocka_unit_test(it_still_does_what_needs_no_simulation),
        cmocka_unit_test(the_kernels_in_use_are_the_ones_that_are_tested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
