// Checks, measures, stores and places shapes.
#include "common/shapes/shape.h"

#include "common/base/memory.h"
#include "common/base/random.h"
#include "common/shapes/operations.h"

// Up to this half extent, floats place a surface to about a lattice step.
#define UNCUT_METRES 8.0f

#define SHAPE_INDEX(constant, ...) constant##_INDEX,
enum {
    SHAPE_TYPES(SHAPE_INDEX) SHAPE_TYPE_COUNT
};

#define SAME_AS_PUBLIC(constant, ...)                                                                        \
    _Static_assert((int)FAR_##constant == (int)(constant), "far_shape repeats shape_type");
SHAPE_TYPES(SAME_AS_PUBLIC)

shape shape_of_sizes(shape_type type, const shape_sizes *sizes) {
    RETURN_OPERATION(type, of_sizes, sizes)
    return (shape){0};
}

shape_sizes shape_sizes_of(const shape *form) {
    RETURN_OPERATION(form->type, sizes, form)
    return (shape_sizes){0};
}

bool shape_check(const shape *form, failure *why) {
    RETURN_OPERATION(form->type, check, form, why)
    return refuse(why, FAILURE_INVALID, "type", "a shape must be a sphere, a capsule or a box");
}

float shape_volume(const shape *form) {
    RETURN_OPERATION(form->type, volume, form)
    return 0;
}

far_vec3 shape_unit_inertia(const shape *form) {
    RETURN_OPERATION(form->type, unit_inertia, form)
    return vec3(0, 0, 0);
}

float shape_inner_radius(const shape *form) {
    RETURN_OPERATION(form->type, inner_radius, form)
    return 0;
}

shape shape_shrunk(const shape *form, float depth) {
    RETURN_OPERATION(form->type, shrunk, form, depth)
    return *form;
}

bool cast_ray(far_vec3 from, far_vec3 travel, const placed_shape *target, cast_hit *hit) {
    RETURN_OPERATION(target->form.type, ray, from, travel, target, hit)
    return false;
}

uint64_t shape_digest(const shape *form) {
    uint32_t words[sizeof *form / sizeof(uint32_t)];
    memcpy(words, form, sizeof words);
    uint64_t digest = 0;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        digest = mix_in(digest, words[i]);
    }
    return digest;
}

static size_t encode(const shape *form, uint8_t bytes[SHAPE_ENCODED_BYTES_MAX]) {
    RETURN_OPERATION(form->type, encode, form, bytes)
    return 0;
}

static shape decode(shape_type type, byte_reader *reader) {
    RETURN_OPERATION(type, decode, reader)
    return (shape){0};
}

void write_shape(byte_writer *writer, const shape *form) {
    uint8_t bytes[SHAPE_ENCODED_BYTES_MAX] = {0};
    size_t size = encode(form, bytes);
    write_varint(writer, form->type);
    write_varint(writer, size);
    write_bytes(writer, bytes, size);
}

shape read_shape(byte_reader *reader) {
    shape_type type = (shape_type)read_known_varint(reader, SHAPE_TYPE_COUNT);
    size_t bytes = (size_t)read_varint_up_to(reader, reader_left(reader));
    const uint8_t *data = reader_take(reader, bytes);
    byte_reader sizes = reader_over(data, data ? bytes : 0);
    shape form = decode(type, &sizes);
    if (reader->failed || sizes.failed || reader_left(&sizes) != 0 || !shape_check(&form, NULL)) {
        reader->failed = true;
        return (shape){0};
    }
    return form;
}

// Divides by the quaternion's length, whose rounding would otherwise bend a floor by 0.2 mm at 2 km.
static dvec3 rotate_precisely(far_quat rotation, dvec3 v) {
    dvec3 imaginary = dvec3_of(vec3(rotation.x, rotation.y, rotation.z));
    double real = (double)rotation.w;
    dvec3 twice = dvec3_scale(dvec3_cross(imaginary, v), 2 / (dvec3_dot(imaginary, imaginary) + real * real));
    return dvec3_add(dvec3_add_scaled(v, twice, real), dvec3_cross(imaginary, twice));
}

// Cuts [-half, half] down to what is within `keep` of its point nearest `at`, and returns the middle.
static double cut_extent(float *half, double at, double keep) {
    double whole = (double)*half;
    double nearest = double_clamp(at, -whole, whole);
    double low = double_max(nearest - keep, -whole);
    double high = double_min(nearest + keep, whole);
    *half = (float)((high - low) / 2);
    // The nearer end stays exactly where it was, however the half extent was rounded.
    return at > 0 ? high - (double)*half : low + (double)*half;
}

placed_shape shape_place_near(const shape *form, const far_position *at, far_quat rotation,
                              const far_position *frame, float reach) {
    placed_shape placed = {.form = *form, .axes = basis_of(rotation)};
    far_vec3 *half = &placed.form.half_extents;
    if (float_max(half->x, float_max(half->y, half->z)) <= float_max(UNCUT_METRES, 2 * reach) ||
        shape_core(form) == CORE_CONVEX) {
        placed.centre = position_offset(frame, at);
        return placed;
    }
    double offset[3];
    position_offset_double(frame, at, offset);
    dvec3 centre = {offset[0], offset[1], offset[2]};
    dvec3 local = rotate_precisely(quat_inverse(rotation), dvec3_scale(centre, -1));
    // Cuts are made further off than the nearest real face, so that none is the shortest way out.
    double depth = (double)SHAPE_MAX_METRES;
    FOR_AXES (axis) {
        depth = double_min(depth, (double)vec3_axis(*half, axis) - double_abs(dvec3_axis(local, axis)));
    }
    double keep = 2 * (double)reach + 1 + double_max(depth, 0);
    dvec3 middle;
    middle.x = cut_extent(&half->x, local.x, keep);
    middle.y = cut_extent(&half->y, local.y, keep);
    middle.z = cut_extent(&half->z, local.z, keep);
    placed.centre = dvec3_rounded(dvec3_add(centre, rotate_precisely(rotation, middle)));
    return placed;
}
