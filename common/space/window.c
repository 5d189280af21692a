// Moves windows. A shape lists its leading edge for each of the 26 one-chunk steps, so such a step
// costs only the chunks that change. Any other move tests every offset.
#include "common/space/window.h"

#include "common/base/ensure.h"
#include "common/base/memory.h"

enum {
    UNIT_STEPS = 27
};

typedef struct {
    int16_t along[3];
} chunk_offset;

typedef ARRAY(chunk_offset) offset_array;

struct window_shape {
    bool columns, is_box;
    int64_t min[3], max[3];
    offset_array offsets;
    cell_map listed;                // the offsets again, unless it is a box
    offset_array edges[UNIT_STEPS]; // the offsets that such a step takes out of the shape
};

struct window {
    const window_shape *form;
    bool placed;
    chunk_coord centre;
    cell_map slots; // chunk to slot + 1
    u32_array free_slots;
};

static bool shape_has(const window_shape *form, const int64_t offset[3]) {
    return cell_is_within(offset, form->min, form->max) &&
           (form->is_box || cell_map_find(&form->listed, offset) != 0);
}

static bool stays_in_shape(const window_shape *form, chunk_offset offset, const int64_t step[3]) {
    const int64_t stepped[3] = {offset.along[0] + step[0], offset.along[1] + step[1],
                                offset.along[2] + step[2]};
    return shape_has(form, stepped);
}

static void add_offset(window_shape *form, int64_t x, int64_t y, int64_t z) {
    ARRAY_PUSH(form->offsets, (chunk_offset){{(int16_t)x, (int16_t)y, (int16_t)z}});
}

static void fill_box(window_shape *form, const int32_t radius[3]) {
    FOR_AXES (axis) {
        form->max[axis] = axis == 1 && form->columns ? 0 : radius[axis];
        form->min[axis] = -form->max[axis];
    }
    for (int64_t z = form->min[2]; z <= form->max[2]; z++) {
        for (int64_t y = form->min[1]; y <= form->max[1]; y++) {
            for (int64_t x = form->min[0]; x <= form->max[0]; x++) {
                add_offset(form, x, y, z);
            }
        }
    }
}

// An offset that is listed twice counts once.
static void fill_list(window_shape *form, const window_def *def) {
    for (uint32_t i = 0; i < def->offset_count; i++) {
        const int64_t offset[3] = {def->offsets[i][0], form->columns ? 0 : def->offsets[i][1],
                                   def->offsets[i][2]};
        if (cell_map_find(&form->listed, offset)) {
            continue;
        }
        cell_map_insert(&form->listed, offset, 1);
        add_offset(form, offset[0], offset[1], offset[2]);
        FOR_AXES (axis) {
            form->min[axis] = i == 0 || offset[axis] < form->min[axis] ? offset[axis] : form->min[axis];
            form->max[axis] = i == 0 || offset[axis] > form->max[axis] ? offset[axis] : form->max[axis];
        }
    }
}

window_shape *window_shape_create(const window_def *def) {
    ENSURE(window_def_check(def, NULL));
    window_shape *form = memory_zeroed(1, sizeof *form);
    form->columns = def->columns;
    form->is_box = def->offset_count == 0;
    if (form->is_box) {
        fill_box(form, def->radius);
    } else {
        fill_list(form, def);
    }
    for (int index = 0; index < UNIT_STEPS; index++) {
        const int64_t step[3] = {index % 3 - 1, index / 3 % 3 - 1, index / 9 - 1};
        if (form->columns && step[1] != 0) {
            continue;
        }
        for (size_t i = 0; i < form->offsets.count; i++) {
            if (!stays_in_shape(form, form->offsets.items[i], step)) {
                ARRAY_PUSH(form->edges[index], form->offsets.items[i]);
            }
        }
    }
    return form;
}

void window_shape_destroy(window_shape *form) {
    if (!form) {
        return;
    }
    for (int index = 0; index < UNIT_STEPS; index++) {
        ARRAY_FREE(form->edges[index]);
    }
    ARRAY_FREE(form->offsets);
    cell_map_free(&form->listed);
    memory_free(form);
}

uint32_t window_shape_size(const window_shape *form) {
    return (uint32_t)form->offsets.count;
}

bool window_shape_contains(const window_shape *form, chunk_coord centre, chunk_coord chunk) {
    if (!chunk_is_in_range(chunk)) {
        return false;
    }
    const int64_t offset[3] = {chunk.along[0] - centre.along[0],
                               form->columns ? 0 : chunk.along[1] - centre.along[1],
                               chunk.along[2] - centre.along[2]};
    return shape_has(form, offset);
}

chunk_box window_shape_bounds(const window_shape *form, chunk_coord centre) {
    chunk_box bounds = {chunk_moved(centre, form->min[0], form->min[1], form->min[2]),
                        chunk_moved(centre, form->max[0], form->max[1], form->max[2])};
    if (form->columns) {
        bounds.min.along[1] = INT64_MIN;
        bounds.max.along[1] = INT64_MAX;
    }
    return chunk_box_intersection(bounds, ALL_CHUNKS);
}

window *window_create(const window_shape *form) {
    window *follower = memory_zeroed(1, sizeof *follower);
    follower->form = form;
    cell_map_reserve(&follower->slots, form->offsets.count);
    ARRAY_RESERVE(follower->free_slots, form->offsets.count);
    for (uint32_t slot = window_shape_size(form); slot > 0; slot--) {
        ARRAY_PUSH(follower->free_slots, slot - 1);
    }
    return follower;
}

void window_destroy(window *follower) {
    if (follower) {
        cell_map_free(&follower->slots);
        ARRAY_FREE(follower->free_slots);
        memory_free(follower);
    }
}

static uint32_t take_slot(window *follower, chunk_coord chunk) {
    uint32_t slot = follower->free_slots.items[--follower->free_slots.count];
    cell_map_insert(&follower->slots, chunk.along, slot + 1);
    return slot;
}

static uint32_t release_slot(window *follower, chunk_coord chunk) {
    uint32_t slot = cell_map_remove(&follower->slots, chunk.along) - 1;
    ARRAY_PUSH(follower->free_slots, slot);
    return slot;
}

// The edge for a one-chunk step, or else every offset.
static const offset_array *offsets_to_test(const window_shape *form, const int64_t step[3]) {
    FOR_AXES (axis) {
        if (step[axis] < -1 || step[axis] > 1) {
            return &form->offsets;
        }
    }
    return &form->edges[(step[0] + 1) + 3 * (step[1] + 1) + 9 * (step[2] + 1)];
}

// Reports the chunks that are in the window around `centre` but not in the one around `other`.
static void report_difference(window *follower, chunk_coord centre, const chunk_coord *other, bool entered,
                              window_listener *listener, void *context) {
    int64_t step[3];
    FOR_AXES (axis) {
        step[axis] = other ? centre.along[axis] - other->along[axis] : CHUNK_LIMIT;
    }
    const offset_array *offsets = offsets_to_test(follower->form, step);
    for (size_t i = 0; i < offsets->count; i++) {
        const int16_t *offset = offsets->items[i].along;
        chunk_coord chunk = chunk_moved(centre, offset[0], offset[1], offset[2]);
        if (!chunk_is_in_range(chunk) || stays_in_shape(follower->form, offsets->items[i], step)) {
            continue;
        }
        uint32_t slot = entered ? take_slot(follower, chunk) : release_slot(follower, chunk);
        if (listener) {
            listener(context, chunk, slot, entered);
        }
    }
}

void window_move(window *follower, const chunk_coord *centre, window_listener *listener, void *context) {
    chunk_coord to = centre ? *centre : chunk_at(0, 0, 0);
    to.along[1] = follower->form->columns ? 0 : to.along[1];
    if (follower->placed) {
        report_difference(follower, follower->centre, centre ? &to : NULL, false, listener, context);
    }
    if (centre) {
        report_difference(follower, to, follower->placed ? &follower->centre : NULL, true, listener, context);
    }
    follower->placed = centre != NULL;
    follower->centre = to;
}
