// Makes traces that no release would write, with checksums that hold.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef void record_edit(uint8_t type, uint8_t *payload, size_t size);

// Copies a trace to `path`, which may be its own, with each record edited. A torn tail stays. Returns `path`.
const char *rewrite_trace(const char *trace, record_edit *edit, const char *path);

// Makes it a trace of the simulation revision after this build's.
record_edit raise_revision;
