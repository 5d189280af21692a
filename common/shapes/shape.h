// The convex shapes. Each is a core (a point, a segment along Y, or a box) swollen by a radius.
#pragma once

#include "common/base/failure.h"
#include "common/math/rotation.h"
#include "common/space/position.h"

// Limits on a radius or half extent. A capsule's half height may also be 0.
#define SHAPE_MIN_METRES 0.005f
#define SHAPE_MAX_METRES 4096.0f

// Files and packets hold these numbers.
typedef enum {
    SHAPE_SPHERE = 1,
    SHAPE_CAPSULE = 2,
    SHAPE_BOX = 3
} shape_type;

typedef struct {
    shape_type type;
    far_vec3 half_extents; // of the core: 0 for a sphere, (0, half height, 0) for a capsule
    float radius;          // 0 for a box
} shape;

// A shape in a frame whose axes are the world's and whose origin is some nearby point.
typedef struct {
    shape form;
    far_vec3 centre;
    basis axes;
} placed_shape;

static inline shape shape_sphere(float radius) {
    return (shape){SHAPE_SPHERE, {0, 0, 0}, radius};
}

static inline shape shape_capsule(float radius, float half_height) {
    return (shape){SHAPE_CAPSULE, {0, half_height, 0}, radius};
}

static inline shape shape_box(far_vec3 half_extents) {
    return (shape){SHAPE_BOX, half_extents, 0};
}

// The radius of the largest sphere inside it.
static inline float shape_inner_radius(const shape *form) {
    return form->radius +
           float_min(form->half_extents.x, float_min(form->half_extents.y, form->half_extents.z));
}

// The radius of the smallest sphere around it.
static inline float shape_outer_radius(const shape *form) {
    return form->radius + vec3_length(form->half_extents);
}

// Half the size of its bounds along the world's axes.
static inline far_vec3 shape_reach(const shape *form, const basis *axes) {
    basis spread = {{vec3_abs(axes->axis[0]), vec3_abs(axes->axis[1]), vec3_abs(axes->axis[2])}};
    return vec3_add(basis_to_world(&spread, form->half_extents),
                    vec3(form->radius, form->radius, form->radius));
}

// With every surface moved in by `depth`, which must be under the inner radius.
shape shape_shrunk(const shape *form, float depth);

// Names the field at fault: "radius", "half_height", "half_extents" or "type".
bool shape_check(const shape *form, failure *why);
float shape_volume(const shape *form);
// The diagonal of the inertia tensor, divided by the mass.
far_vec3 shape_unit_inertia(const shape *form);

// The type, the length of what follows, then that type's sizes, so that new types fit the format.
// A shape that does not pass its check fails `reader`.
void write_shape(byte_writer *writer, const shape *form);
shape read_shape(byte_reader *reader);

// Places a shape in the frame whose origin is `frame`. A float cannot hold a point 2 km from a
// floor's centre finely enough, so a large box or capsule is first cut down, in doubles, to a piece
// that has the same surface within `reach` metres of `frame`.
placed_shape shape_place_near(const shape *form, const far_position *at, far_quat rotation,
                              const far_position *frame, float reach);
