// Checks, copies and stores the definition of a window.
#include "common/base/memory.h"
#include "common/space/window.h"

static bool axis_counts(const window_def *def, int axis) {
    return axis != 1 || !def->columns;
}

static bool check_radius(const window_def *def, failure *why) {
    unsigned long long chunks = 1;
    FOR_AXES (axis) {
        if (!axis_counts(def, axis)) {
            continue;
        }
        int32_t radius = def->radius[axis];
        if (radius < 0 || radius > WINDOW_MAX_REACH_CHUNKS) {
            return refuse(why, FAILURE_INVALID, "radius", "a radius must be from 0 to %d chunks, not %ld",
                          WINDOW_MAX_REACH_CHUNKS, (long)radius);
        }
        chunks *= 2 * (unsigned long long)radius + 1;
    }
    if (chunks > WINDOW_MAX_CHUNKS) {
        return refuse(why, FAILURE_TOO_LARGE, "radius", "this window has %llu %s, and the limit is %d",
                      chunks, def->columns ? "columns" : "chunks", WINDOW_MAX_CHUNKS);
    }
    return true;
}

bool window_def_check(const window_def *def, failure *why) {
    if (def->offset_count == 0) {
        return check_radius(def, why);
    }
    if (def->offset_count > WINDOW_MAX_CHUNKS) {
        return refuse(why, FAILURE_TOO_LARGE, "offsets", "this window has %lu offsets, and the limit is %d",
                      (unsigned long)def->offset_count, WINDOW_MAX_CHUNKS);
    }
    for (uint32_t i = 0; i < def->offset_count; i++) {
        FOR_AXES (axis) {
            int32_t offset = def->offsets[i][axis];
            if (axis_counts(def, axis) &&
                (offset < -WINDOW_MAX_REACH_CHUNKS || offset > WINDOW_MAX_REACH_CHUNKS)) {
                return refuse(why, FAILURE_INVALID, "offsets",
                              "an offset must be within %d chunks of the centre, not %ld",
                              WINDOW_MAX_REACH_CHUNKS, (long)offset);
            }
        }
    }
    return true;
}

window_def window_def_copy(const window_def *def) {
    window_def copy = *def;
    size_t bytes = def->offset_count * sizeof *def->offsets;
    copy.offsets = bytes ? memcpy(memory_alloc(bytes), def->offsets, bytes) : NULL;
    return copy;
}

void window_def_free(window_def *def) {
    memory_free(def->offsets);
    def->offsets = NULL;
    def->offset_count = 0;
}

// An ignored Y is left out, so that equal windows give equal bytes.
static void write_offset(byte_writer *writer, const window_def *def, const int32_t offset[3]) {
    FOR_AXES (axis) {
        if (axis_counts(def, axis)) {
            write_signed_varint(writer, offset[axis]);
        }
    }
}

static void read_offset(byte_reader *reader, const window_def *def, int32_t offset[3]) {
    FOR_AXES (axis) {
        int64_t value = axis_counts(def, axis) ? read_signed_varint(reader) : 0;
        if (value < INT32_MIN || value > INT32_MAX) {
            reader->failed = true;
            value = 0;
        }
        offset[axis] = (int32_t)value;
    }
}

void write_window_def(byte_writer *writer, const window_def *def) {
    write_u8(writer, def->columns);
    write_varint(writer, def->offset_count);
    if (def->offset_count == 0) {
        write_offset(writer, def, def->radius);
    }
    for (uint32_t i = 0; i < def->offset_count; i++) {
        write_offset(writer, def, def->offsets[i]);
    }
}

window_def read_window_def(byte_reader *reader) {
    window_def def = {0};
    def.columns = read_varint_up_to(reader, 1) != 0;
    def.offset_count = (uint32_t)read_varint_up_to(reader, WINDOW_MAX_CHUNKS);
    if (def.offset_count == 0) {
        read_offset(reader, &def, def.radius);
    } else {
        def.offsets = memory_zeroed(def.offset_count, sizeof *def.offsets);
    }
    for (uint32_t i = 0; i < def.offset_count; i++) {
        read_offset(reader, &def, def.offsets[i]);
    }
    if (!window_def_check(&def, NULL)) {
        reader->failed = true;
    }
    return def;
}
