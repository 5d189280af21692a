// The sections of a save, in the order in which they come. docs/state-format.md gives their layouts.
#pragma once

#include <stdint.h>

#define SECTION_TAG(a, b, c, d)                                                                              \
    ((uint32_t)(a) | (uint32_t)(b) << 8 | (uint32_t)(c) << 16 | (uint32_t)(d) << 24)

enum {
    SECTION_WORLD = SECTION_TAG('W', 'R', 'L', 'D'),
    SECTION_IDS = SECTION_TAG('N', 'E', 'X', 'T'),
    SECTION_VOXELS = SECTION_TAG('V', 'O', 'X', 'L'),
    SECTION_ENTITIES = SECTION_TAG('E', 'N', 'T', 'S'),
    SECTION_MOVERS = SECTION_TAG('M', 'O', 'V', 'E'),
    SECTION_SESSIONS = SECTION_TAG('S', 'E', 'S', 'S'),
    SECTION_VIEW_TIMES = SECTION_TAG('V', 'I', 'E', 'W'),
    SECTION_PAST_POSES = SECTION_TAG('P', 'A', 'S', 'T'),
    SECTION_CONTACTS = SECTION_TAG('C', 'O', 'N', 'T'),
    SECTION_GAME = SECTION_TAG('G', 'A', 'M', 'E'),
    SECTION_FIELDS = SECTION_TAG('F', 'L', 'D', 'S'),
    SECTION_TIMERS = SECTION_TAG('T', 'I', 'M', 'E'),
    SECTION_MARKS = SECTION_TAG('M', 'A', 'R', 'K'),
    SECTION_BACKLOGS = SECTION_TAG('M', 'A', 'I', 'L'),
};

enum {
    SECTION_VERSION = 1
};
