// Release 0.1.0 wrote version 1 of the trace format. This folder holds all that knows that release's forms,
// and turns each into today's as it is read, so that the rest of the server knows one format.
//
// Both versions frame records and sections alike. What is translated is the payload of a header, a record's
// list of commands, and the sections of a keyframe. docs/format.md lists the differences.
#pragma once

#include "server/sim/save/save.h"

enum {
    LEGACY_FORMAT_VERSION = 1
};

// These read `old` to its end, append today's bytes to `out`, and fail `old` when it is malformed.
void legacy_translate_header(byte_reader *old, byte_writer *out);
void legacy_translate_commands(byte_reader *old, byte_writer *out);

// Copies of a keyframe's sections, which are translated together because they refer to one another. Zero is
// empty.
typedef ARRAY(save_section) legacy_keyframe;

// Refuses, as damage, a section that 0.1.0 did not write.
bool legacy_section_is_known(uint32_t tag, uint32_t version, failure *why);
bool legacy_keyframe_add(legacy_keyframe *keyframe, const save_section *section, failure *why);
// Gives `restore` the same state in today's sections.
bool legacy_keyframe_restore(const legacy_keyframe *keyframe, world_restore *restore, failure *why);
void legacy_keyframe_free(legacy_keyframe *keyframe);
