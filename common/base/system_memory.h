// The blocks under memory.h. Large ones lie on huge pages where the system has those: a tick streams and
// hops through arrays of many megabytes, and would otherwise wait on page-table walks.
#pragma once

#include <stddef.h>

// As realloc, for a caller that knows the old size.
void *system_memory_resize(void *block, size_t old_bytes, size_t bytes);
void system_memory_free(void *block, size_t bytes);
