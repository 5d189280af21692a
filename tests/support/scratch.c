// Keeps what tests make, and removes it when the program ends.
#include "tests/support/scratch.h"

#include "common/base/memory.h"
#include "server/os/files.h"
#include "tests/support/test.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct {
    void *block;
    void (*release)(void *);
} kept_block;

static ARRAY(kept_block) kept;

// Newest first, so that a child process ends before the folder that it works in goes.
static void release_all(void) {
    while (kept.count > 0) {
        kept_block last = kept.items[--kept.count];
        last.release(last.block);
    }
    ARRAY_FREE(kept);
}

void *scratch_keep(void *block, void (*release)(void *)) {
    if (kept.capacity == 0) {
        assert_int_equal(atexit(release_all), 0);
    }
    ARRAY_PUSH(kept, (kept_block){block, release});
    return block;
}

const char *scratch_text(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    assert_true(length >= 0);
    return scratch_keep(text, free);
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *place) {
    (void)about, (void)type, (void)place;
    (void)remove(path);
    return 0;
}

static void remove_tree(void *path) {
    (void)nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    memory_free(path);
}

const char *scratch_directory(void) {
    const char *parent = getenv("TMPDIR");
    char *path = memory_copy_text(scratch_text("%s/farfield-test-XXXXXX", parent ? parent : "/tmp"));
    assert_non_null(mkdtemp(path));
    return scratch_keep(path, remove_tree);
}

const char *scratch_path(const char *name) {
    return scratch_text("%s/%s", scratch_directory(), name);
}

const char *scratch_file(const char *name, const char *text) {
    const char *path = scratch_path(name);
    scratch_write(path, text, strlen(text));
    return path;
}

const char *scratch_read(const char *path, size_t *size) {
    byte_writer contents = {0};
    failure why;
    if (!file_read(path, SIZE_MAX, &contents, &why)) {
        fail_msg("%s", why.message);
    }
    if (size) {
        *size = contents.size;
    }
    return scratch_keep(memory_resize(contents.data, contents.size + 1), memory_free);
}

void scratch_write(const char *path, const void *data, size_t size) {
    failure why;
    if (!file_write_atomic(path, data, size, FILE_MODE_PUBLIC, &why)) {
        fail_msg("%s", why.message);
    }
}

bool path_exists(const char *path) {
    struct stat about;
    return lstat(path, &about) == 0;
}

void assert_contains_at(const char *text, const char *part, const char *file, int line) {
    if (!text || !strstr(text, part)) {
        fail_msg("%s:%d: \"%s\" is not in: %s", file, line, part, text ? text : "(null)");
    }
}
