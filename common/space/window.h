// A set of chunk offsets that follows a centre, and reports the chunks that enter and leave it.
#pragma once

#include "common/base/failure.h"
#include "common/space/chunk.h"

enum {
    WINDOW_MAX_CHUNKS = 65536,
    WINDOW_MAX_REACH_CHUNKS = 1024
};

typedef struct {
    bool columns;          // Y is ignored, and each offset stands for a whole column
    int32_t radius[3];     // a box, used when there are no offsets
    int32_t (*offsets)[3]; // any list; owned by whoever owns the definition
    uint32_t offset_count;
} window_def;

bool window_def_check(const window_def *def, failure *why);
window_def window_def_copy(const window_def *def);
void window_def_free(window_def *def);
void write_window_def(byte_writer *writer, const window_def *def);
// A definition that does not pass its check fails `reader`. Free the result either way.
window_def read_window_def(byte_reader *reader);

// What all windows of one definition share. It must outlive them.
typedef struct window_shape window_shape;

window_shape *window_shape_create(const window_def *def);
void window_shape_destroy(window_shape *form);
uint32_t window_shape_size(const window_shape *form);
bool window_shape_contains(const window_shape *form, chunk_coord centre, chunk_coord chunk);
// The box of chunks that holds the window. Columns span the whole range in Y.
chunk_box window_shape_bounds(const window_shape *form, chunk_coord centre);

typedef struct window window;

// `slot` is below window_shape_size, and stays the chunk's own until it leaves. A column has Y = 0.
typedef void window_listener(void *context, chunk_coord chunk, uint32_t slot, bool entered);

// A new window holds no chunks.
window *window_create(const window_shape *form);
void window_destroy(window *follower);

// Reports the chunks that leave, then those that enter and take over their slots, in an order that
// depends only on the shape and the move. A NULL `centre` empties the window. Allocates nothing.
void window_move(window *follower, const chunk_coord *centre, window_listener *listener, void *context);
