// How a shape stands to one face of the ground. The shape's centre is the origin of their frame.
#pragma once

#include "common/shapes/operations.h"
#include "common/terrain/locale.h"

// Lengths under this are rounding, for a shape of this size.
static inline float shape_slack(const shape *form) {
    return 1e-5f +
           1e-6f * (form->radius + form->half_extents.x + form->half_extents.y + form->half_extents.z);
}

// The allowances with which a type of shape meets the ground.
typedef struct {
    // The slope at which ground may still rise past a contact's plane. A box is allowed more, because a side
    // that rests on an edge is never quite parallel to it.
    float rise;
    // Normals within this angle share a manifold. A round shape's must pass through its core, or the contact
    // would resist rolling.
    float group_radians;
    // How far past a face a sweep still hits it, in units of slack. For a box it is negative, so that a face
    // which it only brushes with its side does not stop it.
    float sweep_slacks;
    // It rests on flat sides, and its separations come from axes rather than from nearest points.
    bool flat_sided;
} face_tuning;

#define ROUND_RISE 0.001f

static inline face_tuning face_tuning_of(const shape *form) {
    switch (form->type) {
    case SHAPE_SPHERE:
    case SHAPE_CAPSULE:
        return (face_tuning){.rise = ROUND_RISE, .group_radians = 0.002f, .sweep_slacks = 1};
    case SHAPE_BOX:
        return (face_tuning){.rise = 0.03f, .group_radians = 0.015f, .sweep_slacks = -2, .flat_sided = true};
    }
    __builtin_unreachable();
}

// Of a point above the face's plane.
static inline float face_height(const face *ground, far_vec3 point) {
    return vec3_dot(ground->normal, vec3_sub(point, ground->outline.corners[0]));
}

static inline float face_plane_gap(const face *ground, const placed_shape *body) {
    return face_height(ground, vec3(0, 0, 0)) - shape_extent(body, ground->normal);
}

// Points away from the face, in its plane, and is as long as the edge.
static inline far_vec3 face_edge_outward(const face *ground, uint32_t edge) {
    const polygon *outline = &ground->outline;
    far_vec3 next = outline->corners[edge + 1 == outline->count ? 0 : edge + 1];
    return vec3_cross(vec3_sub(next, outline->corners[edge]), ground->normal);
}

// True when the point is over or under the face, or within `slack` of being so.
bool face_covers(const face *ground, far_vec3 point, float slack);
// Keeps what is over or under the face.
void face_clip(const face *ground, polygon *outline, float slack);
far_vec3 face_nearest(const face *ground, far_vec3 point);
// What is just behind a point of the face. `centre` is the frame's origin, in the locale.
uint16_t face_material(const locale *here, dvec3 centre, const face *ground, far_vec3 point);

typedef enum {
    GAP_ALONG_FACE_NORMAL,
    GAP_ALONG_BOX_AXIS,
    GAP_AT_EDGE,
} gap_kind;

typedef struct {
    gap_kind kind;
    far_vec3 normal;    // from the face to the shape
    float separation;   // for a box that is clear of the face, it may be less than their distance
    far_vec3 on_ground; // at an edge
    uint32_t edge;
    int box_axis;
    bool grazing; // a box that also all but clears the face sideways
} face_gap;

// The shape's centre must not be behind the face.
face_gap face_gap_of(const face *ground, const placed_shape *body);
// True when they overlap by more than rounding. A face that has the centre behind it leaves that to others.
bool face_cuts_shape(const face *ground, const placed_shape *body);
