// What both ends of the voxel edit messages agree on. docs/protocol.md specifies them.
//
//   edit window   centre | complete
//   chunk edits   chunk | the columns that changed
#pragma once

#include "common/space/window.h"

// Edits outside this box are forgotten. It is a chunk wider than the window, so that stepping over a border
// and back sends nothing twice.
static inline chunk_box edited_chunks_kept(const window_shape *form, chunk_coord centre) {
    return chunk_box_grown(window_shape_bounds(form, centre), 1);
}
