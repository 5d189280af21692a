// Folders, files and text that last until the test program ends. Anything that goes wrong fails the test.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// A new, empty folder.
const char *scratch_directory(void);
// A path in a new folder; nothing is there yet.
const char *scratch_path(const char *name);
// A new file that holds `text`.
const char *scratch_file(const char *name, const char *text);

const char *scratch_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
// Calls `release` on `block` when the program ends. Returns `block`.
void *scratch_keep(void *block, void (*release)(void *));

// The whole file, with a terminator. `size` may be NULL.
const char *scratch_read(const char *path, size_t *size);
void scratch_write(const char *path, const void *data, size_t size);
bool path_exists(const char *path);

#define assert_contains(text, part) assert_contains_at((text), (part), __FILE__, __LINE__)
void assert_contains_at(const char *text, const char *part, const char *file, int line);
