// The pieces that several shapes make their operations from.
#pragma once

#include "common/math/precise.h"
#include "common/shapes/shape.h"

#define SHAPE_PI 3.14159265f

static inline bool shape_check_size(float size, float least, const char *field, failure *why) {
    return float_within(size, least, SHAPE_MAX_METRES) ||
           refuse(why, FAILURE_INVALID, field, "%s must be from %g to %g metres, not %g", field,
                  (double)least, (double)SHAPE_MAX_METRES, (double)size);
}

static inline size_t shape_encode_floats(const float *values, size_t count, uint8_t *bytes) {
    for (size_t i = 0; i < count; i++) {
        store_little_endian(bytes + i * sizeof(float), float_bits(values[i]), sizeof(float));
    }
    return count * sizeof(float);
}

// The corner of the core's bounds that is furthest along `direction`. Both are along the shape's own axes.
static inline dvec3 bounds_corner(const shape *form, dvec3 direction) {
    dvec3 half = dvec3_of(form->half_extents);
    return (dvec3){direction.x < 0 ? -half.x : half.x, direction.y < 0 ? -half.y : half.y,
                   direction.z < 0 ? -half.z : half.z};
}

// From the shape's centre to a side of its core's bounds. `axis` wraps round.
static inline far_vec3 half_edge(const placed_shape *body, int axis) {
    return vec3_scale(body->axes.axis[axis % 3], vec3_axis(body->form.half_extents, axis % 3));
}

static inline int largest_axis(far_vec3 v) {
    far_vec3 size = vec3_abs(v);
    return size.y >= size.x && size.y >= size.z ? 1 : size.x >= size.z ? 0 : 2;
}

// As a float that is never beyond the true place, so that a long sweep cannot end inside.
static inline float fraction_rounded_down(double fraction) {
    float rounded = (float)fraction;
    return (double)rounded > fraction ? float_from_bits(float_bits(rounded) - 1) : rounded;
}

static inline far_vec3 against_travel(far_vec3 travel) {
    return vec3_normalize_or(vec3_negate(travel), vec3(0, 1, 0));
}

static inline bool ray_starts_inside(far_vec3 from, far_vec3 travel, cast_hit *hit) {
    *hit = (cast_hit){.point = from, .normal = against_travel(travel), .started_inside = true};
    return true;
}
