// Captures a world, and writes the capture as sections.
#include "server/sim/save/section.h"

#include <stdlib.h>

// A list goes on in a new section once it passes this.
enum {
    SECTION_TARGET_BYTES = 1 << 20
};

#define LIST_SECTION(name) &(name),
const state_section *const state_sections[STATE_SECTION_COUNT] = {STATE_SECTIONS(LIST_SECTION)};

struct world_capture {
    void *copies[STATE_SECTION_COUNT];
};

typedef struct {
    slab_coord slab;
    far_id id;
    size_t index;
} placed_item;

struct section_writer {
    const world_capture *capture;
    save_sink *sink;
    void *context;
    save_section section;
    byte_writer bytes;
    bool stopped;
    ARRAY(placed_item) placed;
    size_t placed_written;
};

world_capture *world_capture_create(void) {
    world_capture *capture = memory_alloc(sizeof *capture);
    for (size_t i = 0; i < STATE_SECTION_COUNT; i++) {
        size_t bytes = state_sections[i]->copy_bytes;
        capture->copies[i] = bytes ? memory_zeroed(1, bytes) : NULL;
    }
    return capture;
}

void world_capture_destroy(world_capture *capture) {
    for (size_t i = 0; capture && i < STATE_SECTION_COUNT; i++) {
        if (state_sections[i]->free_copy) {
            state_sections[i]->free_copy(capture->copies[i]);
        }
        memory_free(capture->copies[i]);
    }
    memory_free(capture);
}

void free_array_copy(void *copy) {
    void *items = NULL;
    memcpy((void *)&items, copy, sizeof items);
    memory_free(items);
}

void world_capture_prepare(world_capture *capture, const world *sim) {
    for (size_t i = 0; i < STATE_SECTION_COUNT; i++) {
        if (state_sections[i]->prepare) {
            state_sections[i]->prepare(capture->copies[i], sim);
        }
    }
}

void world_capture_take(world_capture *capture, const world *sim) {
    for (size_t i = 0; i < STATE_SECTION_COUNT; i++) {
        if (state_sections[i]->capture) {
            state_sections[i]->capture(capture->copies[i], sim);
        }
    }
}

void *section_copy(const section_writer *out, const state_section *section) {
    size_t index = 0;
    while (state_sections[index] != section) {
        index++;
    }
    return out->capture->copies[index];
}

void section_end(section_writer *out) {
    if (out->bytes.size && !out->stopped) {
        out->section.data = out->bytes.data;
        out->section.size = out->bytes.size;
        out->stopped = !out->sink(out->context, &out->section);
    }
    out->bytes.size = 0;
}

byte_writer *section_item_in(section_writer *out, slab_coord slab) {
    if (!cells_equal(slab.along, out->section.slab) || out->bytes.size >= SECTION_TARGET_BYTES) {
        section_end(out);
        memcpy(out->section.slab, slab.along, sizeof slab.along);
    }
    return &out->bytes;
}

byte_writer *section_item(section_writer *out) {
    return section_item_in(out, (slab_coord){{0}});
}

void section_place(section_writer *out, slab_coord slab, far_id id, size_t index) {
    ARRAY_PUSH(out->placed, (placed_item){slab, id, index});
}

static int compare_places(const void *first, const void *second) {
    const placed_item *a = first;
    const placed_item *b = second;
    if (!cells_equal(a->slab.along, b->slab.along)) {
        return cells_compare(a->slab.along, b->slab.along);
    }
    if (a->id != b->id) {
        return a->id < b->id ? -1 : 1;
    }
    return (a->index > b->index) - (a->index < b->index);
}

byte_writer *section_next_placed(section_writer *out, size_t *index) {
    if (out->placed_written == out->placed.count || out->stopped) {
        return NULL;
    }
    if (out->placed_written == 0) {
        qsort(out->placed.items, out->placed.count, sizeof(placed_item), compare_places);
    }
    const placed_item *next = &out->placed.items[out->placed_written++];
    *index = next->index;
    return section_item_in(out, next->slab);
}

bool world_capture_write(world_capture *capture, save_sink *sink, void *context) {
    section_writer out = {.capture = capture, .sink = sink, .context = context};
    for (size_t i = 0; i < STATE_SECTION_COUNT && !out.stopped; i++) {
        out.section = (save_section){.tag = section_tag(state_sections[i]->tag), .version = SECTION_VERSION};
        out.placed.count = out.placed_written = 0;
        state_sections[i]->write(capture->copies[i], &out);
        section_end(&out);
    }
    writer_free(&out.bytes);
    ARRAY_FREE(out.placed);
    return !out.stopped;
}
