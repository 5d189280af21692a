// The public headers and the client library against tests/interface/released.txt, which says what built
// programs and modules depend on. docs/compatibility.md says how that list may change.
#include "tests/support/process.h"
#include "tests/support/test.h"

#include <string.h>

// Both texts begin and end with a newline.
static size_t print_lines_missing(const char *lines, const char *from, const char *label) {
    size_t missing = 0;
    for (const char *end = NULL; (end = strchr(lines + 1, '\n')); lines = end) {
        if (!memmem(from, strlen(from), lines, (size_t)(end - lines) + 1)) {
            print_message("%s: %.*s", label, (int)(end - lines), lines + 1);
            missing++;
        }
    }
    return missing;
}

TEST(every_public_name_type_value_and_offset_is_as_released) {
    if (sizeof(void *) != 8) {
        skip();
    }
    process_result described = process_wait(process_start_program(
        "/usr/bin/python3", ARGUMENTS("-B", "tests/interface/describe.py", scratch_directory())));
    assert_exit(described, 0);
    const char *now = scratch_text("\n%s", described.out);
    const char *released = scratch_text("\n%s", scratch_read("tests/interface/released.txt", NULL));
    size_t broken = print_lines_missing(released, now, "promised, but gone or changed");
    size_t added = print_lines_missing(now, released, "new, and to be added to released.txt");
    assert_int_equal(broken, 0);
    assert_int_equal(added, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_public_name_type_value_and_offset_is_as_released),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
