// The shapes of bodies. Each is a core swollen by a radius, and carries its bounds, so code that needs only
// those never looks at its type. What each type does is in operations.h.
#pragma once

#include "common/base/failure.h"
#include "common/math/rotation.h"
#include "common/space/position.h"

// Limits on a radius or half extent. A capsule's half height may also be 0.
#define SHAPE_MIN_METRES 0.005f
#define SHAPE_MAX_METRES 4096.0f

// Each type's constant, its number in files and packets, its name in code and JSON, and its name in schemas.
// The numbers have no gaps.
#define SHAPE_TYPES(ROW)                                                                                     \
    ROW(SHAPE_SPHERE, 1, sphere, "Sphere")                                                                   \
    ROW(SHAPE_CAPSULE, 2, capsule, "Capsule")                                                                \
    ROW(SHAPE_BOX, 3, box, "Box")

#define SHAPE_CONSTANT(constant, number, ...) constant = (number),
typedef enum {
    SHAPE_TYPES(SHAPE_CONSTANT)
} shape_type;

// A plain value with no padding, which is copied and compared whole. A type that is too large to be one
// would keep its bounds here, beside a reference to the rest.
typedef struct {
    shape_type type;
    far_vec3 half_extents; // of its core's bounds: 0 for a sphere, (0, half height, 0) for a capsule
    float radius;          // 0 for a box
} shape;

// As world files and the public structs give a shape: each size is 0 unless that type has it.
typedef struct {
    float radius, half_height;
    far_vec3 half_extents;
} shape_sizes;

// The first three fill their bounds, and their nearest points have closed forms.
typedef enum {
    CORE_POINT,
    CORE_SEGMENT, // along Y
    CORE_BOX,
    CORE_CONVEX // known only by its support points
} core_type;

// A shape in a frame whose axes are the world's and whose origin is some nearby point.
typedef struct {
    shape form;
    far_vec3 centre;
    basis axes;
} placed_shape;

typedef struct {
    float fraction;      // of the travel, in [0, 1]
    far_vec3 point;      // on the target's surface, in the frame
    far_vec3 normal;     // unit, out of the target
    bool started_inside; // then `fraction` is 0, and `normal` is the way out or against the travel
    uint32_t part;       // as in a manifold
    uint16_t material;
} cast_hit;

static inline shape shape_sphere(float radius) {
    return (shape){SHAPE_SPHERE, {0, 0, 0}, radius};
}

static inline shape shape_capsule(float radius, float half_height) {
    return (shape){SHAPE_CAPSULE, {0, half_height, 0}, radius};
}

static inline shape shape_box(far_vec3 half_extents) {
    return (shape){SHAPE_BOX, half_extents, 0};
}

// The radius of the smallest sphere around its bounds.
static inline float shape_outer_radius(const shape *form) {
    return form->radius + vec3_length(form->half_extents);
}

// Half the size of its bounds along the world's axes.
static inline far_vec3 shape_reach(const shape *form, const basis *axes) {
    basis spread = {{vec3_abs(axes->axis[0]), vec3_abs(axes->axis[1]), vec3_abs(axes->axis[2])}};
    return vec3_add(basis_to_world(&spread, form->half_extents),
                    vec3(form->radius, form->radius, form->radius));
}

// The radius of the largest sphere inside it.
float shape_inner_radius(const shape *form);
// With every surface moved in by `depth`, which must be under the inner radius.
shape shape_shrunk(const shape *form, float depth);

// When `type` is no type, the shape has none, and fails its check.
shape shape_of_sizes(shape_type type, const shape_sizes *sizes);
shape_sizes shape_sizes_of(const shape *form);

// Names the field at fault: "radius", "half_height", "half_extents" or "type".
bool shape_check(const shape *form, failure *why);
float shape_volume(const shape *form);
// The diagonal of the inertia tensor, divided by the mass.
far_vec3 shape_unit_inertia(const shape *form);

// A ray that starts exactly on the surface hits only if it heads inwards.
bool cast_ray(far_vec3 from, far_vec3 travel, const placed_shape *target, cast_hit *hit);

// Of its bits, so that 0 and -0 stay apart, as they do in a save.
uint64_t shape_digest(const shape *form);

// The type, the length of what follows, then that type's sizes, so that new types fit the format.
// A shape that does not pass its check fails `reader`.
void write_shape(byte_writer *writer, const shape *form);
shape read_shape(byte_reader *reader);

// Places a shape in the frame whose origin is `frame`. A float cannot hold a point 2 km from a
// floor's centre finely enough, so a large box or capsule is first cut down, in doubles, to a piece
// that has the same surface within `reach` metres of `frame`.
placed_shape shape_place_near(const shape *form, const far_position *at, far_quat rotation,
                              const far_position *frame, float reach);
