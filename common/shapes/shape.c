// Checks, measures, stores and places shapes.
#include "common/shapes/shape.h"

#include "common/collide/precise.h"

#define PI 3.14159265f
// Up to this half extent, floats place a surface to about a lattice step.
#define UNCUT_METRES 8.0f

shape shape_shrunk(const shape *form, float depth) {
    shape shrunk = *form;
    if (form->type == SHAPE_BOX) {
        shrunk.half_extents = vec3_sub(form->half_extents, vec3(depth, depth, depth));
    } else {
        shrunk.radius -= depth;
    }
    return shrunk;
}

static bool check_size(float size, float least, const char *field, failure *why) {
    return float_within(size, least, SHAPE_MAX_METRES) ||
           refuse(why, FAILURE_INVALID, field, "%s must be from %g to %g metres, not %g", field,
                  (double)least, (double)SHAPE_MAX_METRES, (double)size);
}

bool shape_check(const shape *form, failure *why) {
    far_vec3 half = form->half_extents;
    switch (form->type) {
    case SHAPE_SPHERE:
        return check_size(form->radius, SHAPE_MIN_METRES, "radius", why) &&
               (vec3_is_zero(half) ||
                refuse(why, FAILURE_INVALID, "half_extents", "a sphere has only a radius"));
    case SHAPE_CAPSULE:
        return check_size(form->radius, SHAPE_MIN_METRES, "radius", why) &&
               check_size(half.y, 0, "half_height", why) &&
               ((half.x == 0 && half.z == 0) || refuse(why, FAILURE_INVALID, "half_extents",
                                                       "a capsule has only a radius and a half height"));
    case SHAPE_BOX:
        FOR_AXES (axis) {
            if (!check_size(vec3_axis(half, axis), SHAPE_MIN_METRES, "half_extents", why)) {
                return false;
            }
        }
        return form->radius == 0 || refuse(why, FAILURE_INVALID, "radius", "a box has no radius");
    }
    return refuse(why, FAILURE_INVALID, "type", "a shape must be a sphere, a capsule or a box");
}

float shape_volume(const shape *form) {
    far_vec3 half = form->half_extents;
    if (form->type == SHAPE_BOX) {
        return 8 * half.x * half.y * half.z;
    }
    return PI * form->radius * form->radius * (4.0f / 3 * form->radius + 2 * half.y);
}

far_vec3 shape_unit_inertia(const shape *form) {
    far_vec3 squares = vec3_mul(form->half_extents, form->half_extents);
    if (form->type == SHAPE_BOX) {
        return vec3((squares.y + squares.z) / 3, (squares.x + squares.z) / 3, (squares.x + squares.y) / 3);
    }
    // A cylinder and two half balls, each by its share of the mass.
    float radius = form->radius;
    float half_height = form->half_extents.y;
    float cylinder = half_height / (half_height + 2.0f / 3 * radius);
    float caps = 1 - cylinder;
    float ball = 0.4f * radius * radius;
    float along = cylinder * radius * radius / 2 + caps * ball;
    float across = cylinder * (radius * radius / 4 + squares.y / 3) +
                   caps * (ball + squares.y + 0.75f * half_height * radius);
    return vec3(across, along, across);
}

void write_shape(byte_writer *writer, const shape *form) {
    float sizes[3] = {form->radius, form->half_extents.y, form->half_extents.z};
    size_t count = form->type == SHAPE_SPHERE ? 1 : 2;
    if (form->type == SHAPE_BOX) {
        sizes[0] = form->half_extents.x;
        count = 3;
    }
    write_varint(writer, form->type);
    write_varint(writer, count * sizeof(float));
    for (size_t i = 0; i < count; i++) {
        write_f32(writer, sizes[i]);
    }
}

shape read_shape(byte_reader *reader) {
    uint64_t type = read_known_varint(reader, SHAPE_BOX);
    size_t bytes = (size_t)read_varint_up_to(reader, reader_left(reader));
    const uint8_t *data = reader_take(reader, bytes);
    byte_reader sizes = reader_over(data, data ? bytes : 0);
    shape form = {0};
    if (type == SHAPE_SPHERE) {
        form = shape_sphere(read_f32(&sizes));
    } else if (type == SHAPE_CAPSULE) {
        float radius = read_f32(&sizes);
        form = shape_capsule(radius, read_f32(&sizes));
    } else if (type == SHAPE_BOX) {
        float x = read_f32(&sizes);
        float y = read_f32(&sizes);
        form = shape_box(vec3(x, y, read_f32(&sizes)));
    }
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
    if (float_max(half->x, float_max(half->y, half->z)) <= float_max(UNCUT_METRES, 2 * reach)) {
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
