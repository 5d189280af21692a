// Moves, subtracts, checks and stores split coordinates.
#include "common/space/position.h"

#include "common/space/lattice.h"

enum {
    STORED_STEPS_BYTES = CHUNK_LATTICE_BITS / 8
};

static lattice_length axis_difference(const far_position *from, const far_position *to, int axis) {
    return lattice_add(lattice_of_axis(to, axis), lattice_negate(lattice_of_axis(from, axis)));
}

float position_axis_offset_far(const far_position *from, const far_position *to, int axis) {
    return lattice_to_float(axis_difference(from, to, axis));
}

void position_offset_double(const far_position *from, const far_position *to, double offset[3]) {
    FOR_AXES (axis) {
        offset[axis] = lattice_to_double(axis_difference(from, to, axis), NULL);
    }
}

double position_distance(const far_position *a, const far_position *b) {
    double offset[3];
    position_offset_double(a, b, offset);
    return __builtin_sqrt(offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2]);
}

bool position_is_valid(const far_position *at) {
    FOR_AXES (axis) {
        float local = at->local[axis];
        // As integers, the bits of NaN, of -0 and of every negative value are above those of 32.
        if (float_bits(local) >= float_bits(FAR_CHUNK_METRES)) {
            return false;
        }
        lattice_length length = lattice_of_axis(at, axis);
        if ((float)length.steps * LATTICE_METRES != local || !lattice_in_range(length)) {
            return false;
        }
    }
    return true;
}

bool position_equal(const far_position *a, const far_position *b) {
    FOR_AXES (axis) {
        if (a->chunk[axis] != b->chunk[axis] || a->local[axis] != b->local[axis]) {
            return false;
        }
    }
    return true;
}

// Gives the axis's bit when the move stopped at the edge.
static inline unsigned move_axis(far_position *at, int axis, lattice_length step) {
    lattice_length moved = lattice_add(lattice_of_axis(at, axis), step);
    bool stopped = !lattice_in_range(moved);
    if (stopped) {
        moved = moved.chunks < 0 ? (lattice_length){-CHUNK_LIMIT, 1}
                                 : (lattice_length){CHUNK_LIMIT - 1, CHUNK_LATTICE_MASK};
    }
    lattice_store(moved, axis, at);
    return (unsigned)stopped << axis;
}

// Twice the width of the world: a longer step ends at the same edge.
static float limit_step(float metres) {
    return float_clamp(metres, -0x1p64f, 0x1p64f);
}

unsigned position_move(far_position *at, far_vec3 step) {
    unsigned stopped = 0;
    FOR_AXES (axis) {
        stopped |= move_axis(at, axis, lattice_of_double((double)limit_step(vec3_axis(step, axis)), NULL));
    }
    return stopped;
}

unsigned position_move_lattice(far_position *at, const int64_t steps[3]) {
    unsigned stopped = 0;
    FOR_AXES (axis) {
        stopped |= move_axis(at, axis, lattice_carry(0, steps[axis]));
    }
    return stopped;
}

unsigned position_move_metres(far_position *at, const int64_t metres[3]) {
    unsigned stopped = 0;
    FOR_AXES (axis) {
        stopped |= move_axis(at, axis, lattice_of_metres(metres[axis]));
    }
    return stopped;
}

far_position position_of_metres(const int64_t metres[3]) {
    far_position at = {0};
    (void)position_move_metres(&at, metres);
    return at;
}

bool position_normalize(const int64_t chunk[3], const double local[3], far_position *at) {
    far_position made = {0};
    FOR_AXES (axis) {
        if (!(__builtin_fabs(local[axis]) <= 0x1p67)) {
            return false;
        }
        lattice_length length = lattice_of_double(local[axis], NULL);
        if (__builtin_add_overflow(length.chunks, chunk[axis], &length.chunks) || !lattice_in_range(length)) {
            return false;
        }
        lattice_store(length, axis, &made);
    }
    *at = made;
    return true;
}

// The voxel that holds the point `offset` along one axis. It is exact: the offset is rounded down
// to the lattice, which cannot carry it over a voxel's border.
static int64_t metre_at_offset(const far_position *at, int axis, float offset) {
    double metres = (double)limit_step(offset);
    lattice_length step = lattice_of_double(metres, NULL);
    // An offset that was rounded is under 16 m, so this sum is exact whenever it matters.
    double rounded = (double)step.chunks * FAR_CHUNK_METRES + (double)step.steps * (double)LATTICE_METRES;
    far_position moved = *at;
    (void)move_axis(&moved, axis, lattice_carry(step.chunks, step.steps - (rounded > metres)));
    return position_metre(&moved, axis);
}

metre_box metre_box_around(const far_position *at, far_vec3 low, far_vec3 high) {
    metre_box box;
    FOR_AXES (axis) {
        box.min[axis] = metre_at_offset(at, axis, vec3_axis(low, axis));
        box.max[axis] = metre_at_offset(at, axis, vec3_axis(high, axis));
    }
    return box;
}

void write_position(byte_writer *writer, const far_position *at) {
    FOR_AXES (axis) {
        uint8_t steps[STORED_STEPS_BYTES];
        store_little_endian(steps, (uint64_t)position_lattice(at, axis), sizeof steps);
        write_signed_varint(writer, at->chunk[axis]);
        write_bytes(writer, steps, sizeof steps);
    }
}

far_position read_position(byte_reader *reader) {
    far_position at = {0};
    FOR_AXES (axis) {
        int64_t chunk = read_signed_varint(reader);
        uint8_t steps[STORED_STEPS_BYTES];
        read_bytes(reader, steps, sizeof steps);
        lattice_length length = {chunk, (int32_t)load_little_endian(steps, sizeof steps)};
        if (reader->failed || !lattice_in_range(length)) {
            reader->failed = true;
            return (far_position){0};
        }
        lattice_store(length, axis, &at);
    }
    return at;
}
