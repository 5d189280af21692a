// Files that are named by their contents.
#include "server/assets/content_store.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#include <sys/stat.h>
#include <unistd.h>

static const content_kind note_kind = {"note", ".txt", FILE_MODE_PUBLIC, 100};
static const content_kind tool_kind = {"tool", "", 0700, 100};

static content_id put(const real_disk *folder, const content_kind *kind, const char *text) {
    content_id id = content_id_of(text, strlen(text));
    assert_true(content_store_put(folder, kind, &id, text, strlen(text), NULL));
    return id;
}

static const char *path_of(const real_disk *folder, const content_kind *kind, content_id id) {
    char name[DISK_NAME_BYTES];
    return scratch_text("%s%s", folder->prefix, content_name(kind, &id, name));
}

TEST(a_file_is_named_as_b2sum_would_name_it_and_has_its_kinds_mode) {
    real_disk folder;
    assert_true(real_disk_init(&folder, scratch_directory(), NULL));
    content_id id = put(&folder, &tool_kind, "abc");
    const char *name = "tool-bddd813c634239723171ef3fee98579b94964e3bb1cb3e427262c8c068d52319";
    struct stat about;
    assert_int_equal(stat(scratch_text("%s%s", folder.prefix, name), &about), 0);
    assert_int_equal(about.st_mode & ALLPERMS, 0700);

    content_id parsed;
    assert_true(content_name_parse(&tool_kind, name, &parsed));
    assert_true(content_id_equal(&parsed, &id));
    assert_false(content_name_parse(&note_kind, name, &parsed));
    assert_false(content_name_parse(&tool_kind, scratch_text("%s.bak", name), &parsed));
    assert_false(content_name_parse(&tool_kind, "tool-bddd813c63423972", &parsed));
}

TEST(damage_is_named_when_read_and_mended_by_the_next_put) {
    real_disk folder;
    assert_true(real_disk_init(&folder, scratch_directory(), NULL));
    content_id id = content_id_of("hills", 5);
    file_image image;
    failure why;
    assert_false(content_store_get(&folder, &note_kind, &id, &image, &why));
    assert_int_equal(why.code, FAILURE_NOT_FOUND);

    const char *damaged[] = {"halls", "hill", "hills!", ""};
    for (size_t i = 0; i < COUNT_OF(damaged); i++) {
        scratch_write(path_of(&folder, &note_kind, id), damaged[i], strlen(damaged[i]));
        assert_false(content_store_get(&folder, &note_kind, &id, &image, &why));
        assert_int_equal(why.code, FAILURE_DAMAGED);
        put(&folder, &note_kind, "hills");
        assert_true(content_store_get(&folder, &note_kind, &id, &image, &why));
        assert_int_equal(truncate(path_of(&folder, &note_kind, id), 0), 0);
        assert_int_equal(image.size, 5);
        assert_memory_equal(image.data, "hills", 5);
        file_image_free(&image);
    }
}

TEST(dropping_takes_only_the_unkept_files_of_one_kind) {
    real_disk folder;
    assert_true(real_disk_init(&folder, scratch_directory(), NULL));
    content_id kept = put(&folder, &note_kind, "kept");
    const char *dropped = path_of(&folder, &note_kind, put(&folder, &note_kind, "dropped"));
    const char *tool = path_of(&folder, &tool_kind, put(&folder, &tool_kind, "dropped"));
    const char *partial = scratch_text("%s.0badf00d.partial", path_of(&folder, &note_kind, kept));
    const char *users_own = scratch_text("%s.bak", dropped);
    scratch_write(partial, "ke", 2);
    scratch_write(users_own, "dropped", 7);

    content_store_drop_others(&folder, &note_kind, &kept, 1);
    assert_true(path_exists(path_of(&folder, &note_kind, kept)));
    assert_true(path_exists(tool));
    assert_true(path_exists(users_own));
    assert_false(path_exists(dropped));
    assert_false(path_exists(partial));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_is_named_as_b2sum_would_name_it_and_has_its_kinds_mode),
        cmocka_unit_test(damage_is_named_when_read_and_mended_by_the_next_put),
        cmocka_unit_test(dropping_takes_only_the_unkept_files_of_one_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
