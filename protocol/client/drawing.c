// From split coordinates to the floats and doubles that engines use.
#include "farfield/client.h"

#include "common/math/rotation.h"
#include "common/space/lattice.h"

enum {
    SLAB_METRES = FAR_SLAB_CHUNKS * FAR_CHUNK_METRES
};

bool far_position_move(far_position *position, far_vec3 step) {
    far_position moved = *position;
    if (!__builtin_isfinite((double)step.x + (double)step.y + (double)step.z) ||
        position_move(&moved, step)) {
        return false;
    }
    *position = moved;
    return true;
}

far_vec3 far_camera_relative(const far_position *camera, const far_position *position) {
    return position_offset(camera, position);
}

far_vec3 far_chunk_relative(const int64_t chunk[3], const far_position *position) {
    return position_offset(&(far_position){{chunk[0], chunk[1], chunk[2]}}, position);
}

static void fill_matrix(far_quat rotation, far_vec3 translation, float matrix[16]) {
    basis axes = basis_of(rotation);
    for (int column = 0; column < 4; column++) {
        FOR_AXES (row) {
            matrix[4 * column + row] = vec3_axis(column < 3 ? axes.axis[column] : translation, row);
        }
        matrix[4 * column + 3] = column < 3 ? 0 : 1;
    }
}

void far_model_matrix(const far_position *camera, const far_position *position, far_quat rotation,
                      float matrix[16]) {
    fill_matrix(rotation, position_offset(camera, position), matrix);
}

void far_view_matrix(far_quat camera_rotation, float matrix[16]) {
    fill_matrix(quat_inverse(camera_rotation), vec3(0, 0, 0), matrix);
}

static far_position corner_of(const far_origin *origin) {
    far_position corner = {0};
    FOR_AXES (axis) {
        corner.chunk[axis] = origin->slab[axis] * FAR_SLAB_CHUNKS;
    }
    return corner;
}

// The world is 2^52 slabs wide, so a double holds any difference exactly.
void far_origin_shift(const far_origin *from, const far_origin *to, double shift[3]) {
    FOR_AXES (axis) {
        shift[axis] = (double)(from->slab[axis] - to->slab[axis]) * SLAB_METRES;
    }
}

// The nearest corner is never over 1,774 m away, so the camera must go 274 m more before the next move.
bool far_origin_follow(far_origin *origin, const far_position *camera, double shift[3]) {
    far_origin before = *origin;
    far_position corner = corner_of(origin);
    bool moves = position_distance(&corner, camera) > SLAB_METRES;
    for (int axis = 0; moves && axis < 3; axis++) {
        origin->slab[axis] = slab_of_chunk(camera->chunk[axis] + FAR_SLAB_CHUNKS / 2);
    }
    far_origin_shift(&before, origin, shift);
    return moves;
}

far_vec3 far_origin_relative(const far_origin *origin, const far_position *position) {
    far_position corner = corner_of(origin);
    return position_offset(&corner, position);
}

bool far_origin_position(const far_origin *origin, far_vec3 offset, far_position *position) {
    far_position corner = corner_of(origin);
    return position_normalize(corner.chunk, (double[3]){(double)offset.x, (double)offset.y, (double)offset.z},
                              position);
}

// It keeps no cursor, so objects may come, go and change places between frames.
size_t far_rebase(const far_origin *to, far_origin *first, size_t count, size_t stride, size_t budget,
                  void (*move)(void *context, size_t index, const double shift[3]), void *context) {
    size_t behind = 0;
    for (size_t i = 0; i < count; i++) {
        far_origin *own = (far_origin *)((char *)first + i * stride);
        if (memcmp(own, to, sizeof *to) != 0 && behind++ < budget) {
            double shift[3];
            far_origin_shift(own, to, shift);
            *own = *to;
            move(context, i, shift);
        }
    }
    return behind > budget ? behind - budget : 0;
}

far_conversion far_position_from_doubles(const double metres[3], far_position *position) {
    if (!position_normalize((int64_t[3]){0}, metres, position)) {
        return FAR_CONVERSION_REFUSED;
    }
    bool rounded = false;
    FOR_AXES (axis) {
        bool exact = false;
        (void)lattice_of_double(metres[axis], &exact);
        rounded |= !exact;
    }
    return rounded ? FAR_CONVERSION_ROUNDED : FAR_CONVERSION_EXACT;
}

far_conversion far_position_to_doubles(const far_position *position, double metres[3]) {
    if (!position_is_valid(position)) {
        return FAR_CONVERSION_REFUSED;
    }
    bool rounded = false;
    FOR_AXES (axis) {
        bool exact = false;
        metres[axis] = lattice_to_double(lattice_of_axis(position, axis), &exact);
        rounded |= !exact;
    }
    return rounded ? FAR_CONVERSION_ROUNDED : FAR_CONVERSION_EXACT;
}
