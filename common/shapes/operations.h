// Chooses an operation by a shape's type. Each type has a header of its own, which defines these, with the
// type's name in front (box_volume, for example):
//
//   of_sizes, sizes   to and from the sizes that users give; of_sizes also sets the bounds
//   check             whether the sizes are allowed
//   encode, decode    its bytes in files and packets
//   volume, unit_inertia, inner_radius, shrunk, ray
//                     as shape.h describes them
//   core, support, extent, underside
//                     as this file describes them
//
// A type that lacks a case here, or an operation there, does not compile. Nor does one that lacks a case in
// the switches on what it meets: collide_shapes for other shapes, find_face_contacts and face_tuning_of for
// faces. Operations are inline and are chosen by a switch, so that the narrow phase makes no indirect call.
#pragma once

#include "common/shapes/box.h"
#include "common/shapes/capsule.h"
#include "common/shapes/sphere.h"

// Returns what the type's operation does. Only a value that is no type goes on to the next statement.
#define RETURN_OPERATION(type, operation, ...)                                                               \
    switch (type) {                                                                                          \
    case SHAPE_SPHERE:                                                                                       \
        return sphere_##operation(__VA_ARGS__);                                                              \
    case SHAPE_CAPSULE:                                                                                      \
        return capsule_##operation(__VA_ARGS__);                                                             \
    case SHAPE_BOX:                                                                                          \
        return box_##operation(__VA_ARGS__);                                                                 \
    }

enum {
    SHAPE_ENCODED_BYTES_MAX = 64
};

// The rest are for the inner loops of collision, so their shapes must have a type.

static inline core_type shape_core(const shape *form) {
    RETURN_OPERATION(form->type, core, form)
    __builtin_unreachable();
}

static inline bool core_is_thin(core_type core) {
    return core == CORE_POINT || core == CORE_SEGMENT;
}

// The point of its core that is furthest along `direction`. Both are along the shape's own axes.
static inline dvec3 shape_support(const shape *form, dvec3 direction) {
    RETURN_OPERATION(form->type, support, form, direction)
    __builtin_unreachable();
}

// How far the shape reaches from its centre, along a unit direction or against it.
static inline float shape_extent(const placed_shape *body, far_vec3 direction) {
    RETURN_OPERATION(body->form.type, extent, body, direction)
    __builtin_unreachable();
}

// The part of its core that faces a plane with this normal, from its centre: a point, a segment or a side.
// Returns the number of corners, which is at most four.
static inline uint32_t shape_underside(const placed_shape *body, far_vec3 normal, far_vec3 *corners) {
    RETURN_OPERATION(body->form.type, underside, body, normal, corners)
    __builtin_unreachable();
}
