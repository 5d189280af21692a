// A world's whole state as tagged, versioned sections. Restoring them and going on equals never
// having stopped. The same state always gives the same bytes.
#pragma once

#include "server/sim/world.h"

// No section is larger: a crowded slab is written as several.
enum {
    SAVE_SECTION_MAX_BYTES = 64 << 20
};

enum {
    SECTION_VERSION = 1
};

static inline uint32_t section_tag(const char letters[4]) {
    return (uint32_t)load_little_endian((const uint8_t *)letters, 4);
}

typedef struct {
    uint32_t tag; // see section_tag
    uint32_t version;
    int64_t slab[3]; // zero for a section that has no place
    const uint8_t *data;
    size_t size;
} save_section;

// Return false to stop.
typedef bool save_sink(void *context, const save_section *section);

// A staging copy of the state. Taking one is little more than a memory copy, and is fastest into a
// capture that was used before. It can then be written on another thread while the world goes on.
typedef struct world_capture world_capture;

world_capture *world_capture_create(void);
void world_capture_destroy(world_capture *capture);
void world_capture_take(world_capture *capture, const world *sim);
// Fresh memory makes a take ten times slower. This touches a little more of what a take would need now, in
// well under a millisecond, so call it on every tick. What the capture held is lost.
void world_capture_prepare(world_capture *capture, const world *sim);
// False when the sink stopped it. Settings are not among the sections.
bool world_capture_write(world_capture *capture, save_sink *sink, void *context);

// Refuses, with FAILURE_NEWER_FORMAT, a section that only a later release can read.
bool save_section_is_known(uint32_t tag, uint32_t version, failure *why);

typedef struct world_restore world_restore;

// `settings` may differ from those of the saved world, as far as world_settings_check_upgrade allows.
// Under a `revision` other than this build's, the saved hash is not checked.
world_restore *world_restore_begin(const world_settings *settings, const world_options *options,
                                   uint32_t revision);
// Sections must come in the order in which they were written.
bool world_restore_section(world_restore *restore, const save_section *section, failure *why);
// Both of these free `restore`. NULL when the sections do not make a whole world.
world *world_restore_finish(world_restore *restore, failure *why);
void world_restore_abandon(world_restore *restore);
