// Builds a world from the sections of a save, trusting nothing in them.
#include "server/sim/save/section.h"
#include "server/sim/world_state.h"

#include <inttypes.h>

world_restore *world_restore_begin(const world_settings *settings, const world_options *options,
                                   uint32_t revision) {
    world_restore *restore = memory_alloc(sizeof *restore);
    *restore = (world_restore){.sim = world_create(settings, options),
                               .same_revision = revision == SIMULATION_REVISION};
    return restore;
}

static size_t index_of_section(uint32_t tag) {
    size_t index = 0;
    while (index < STATE_SECTION_COUNT && section_tag(state_sections[index]->tag) != tag) {
        index++;
    }
    return index;
}

bool save_section_is_known(uint32_t tag, uint32_t version, failure *why) {
    return (index_of_section(tag) < STATE_SECTION_COUNT && version == SECTION_VERSION) ||
           refuse(why, FAILURE_NEWER_FORMAT, NULL,
                  "the save has a section (tag %08x, version %u) that this release does not know; use a "
                  "newer one",
                  (unsigned)tag, (unsigned)version);
}

static bool finish_sections_before(world_restore *restore, size_t index, failure *why) {
    for (; restore->index < index; restore->index++) {
        const state_section *section = state_sections[restore->index];
        if (section->finish && !section->finish(restore)) {
            return refuse(why, FAILURE_DAMAGED, NULL, "the save's %s are incomplete, or do not fit together",
                          section->holds);
        }
        restore->items_read = restore->pending.count = 0;
    }
    return true;
}

static bool refuse_item(const world_restore *restore, const byte_reader *reader, size_t offset,
                        failure *why) {
    const char *holds = state_sections[restore->index]->holds;
    if (restore->cause.code != FAILURE_NONE) {
        return refuse(why, restore->cause.code, NULL, "%s", restore->cause.message);
    }
    if (reader->unknown) {
        return refuse(why, FAILURE_NEWER_FORMAT, NULL,
                      "the section of %s holds something that this release does not know; use a newer one",
                      holds);
    }
    return refuse(why, FAILURE_DAMAGED, NULL, "the section of %s is malformed at its byte %zu", holds,
                  offset);
}

bool world_restore_section(world_restore *restore, const save_section *section, failure *why) {
    if (!save_section_is_known(section->tag, section->version, why)) {
        return false;
    }
    size_t index = index_of_section(section->tag);
    if (index < restore->index) {
        return refuse(why, FAILURE_DAMAGED, NULL, "the section of %s is out of order",
                      state_sections[index]->holds);
    }
    if (!finish_sections_before(restore, index, why)) {
        return false;
    }
    memcpy(restore->slab.along, section->slab, sizeof section->slab);
    byte_reader reader = reader_over(section->data, section->size);
    do {
        size_t offset = reader.offset;
        if (!state_sections[index]->read_item(restore, &reader) || reader.failed) {
            return refuse_item(restore, &reader, offset, why);
        }
        restore->items_read++;
    } while (reader_left(&reader));
    return true;
}

static bool complete(world_restore *restore, failure *why) {
    world *sim = restore->sim;
    if (!finish_sections_before(restore, STATE_SECTION_COUNT, why)) {
        return false;
    }
    bool same_laws = restore->totals.laws == laws_digest(&sim->settings);
    if (!same_laws) {
        scene_disturb_all(sim->physics);
    }
    sim->events.count = 0;
    world_update_hash(sim);
    return !same_laws || !restore->same_revision || sim->hash == restore->totals.hash ||
           refuse(why, FAILURE_DAMAGED, NULL,
                  "the restored world has the hash %016" PRIx64 ", but was saved with %016" PRIx64, sim->hash,
                  restore->totals.hash);
}

world *world_restore_finish(world_restore *restore, failure *why) {
    world *sim = NULL;
    if (complete(restore, why)) {
        sim = restore->sim;
        restore->sim = NULL;
    }
    world_restore_abandon(restore);
    return sim;
}

void world_restore_abandon(world_restore *restore) {
    world_destroy(restore->sim);
    ARRAY_FREE(restore->pending);
    memory_free(restore);
}
