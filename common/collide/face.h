// A triangle on the boundary of something solid, and a shape that looks for the faces that it may touch.
// Faces are given from the shape's centre.
#pragma once

#include "common/base/memory.h"
#include "common/shapes/operations.h"

// The edge that starts at a corner is a rim if the surface may fall away past it, and `fall` is by what
// slope. It is 0 where the surface is known to go on flat or to rise, and FALL_SHARP where nothing is known.
typedef struct {
    far_vec3 at;
    float fall;
} face_corner;

#define FALL_SHARP 1.0f

// In fours, as kernels gather them.
typedef struct {
    face_corner corners[3]; // anticlockwise about the normal
    far_vec3 normal;        // out of the solid
    float height;           // of the shape's centre above its plane
} face;

typedef ARRAY(face) face_array;

typedef struct {
    placed_shape body; // at the origin
    far_vec3 path;     // how far it is about to move
    float margin;
} face_probe;

// Lengths under this are rounding, for a shape of this size.
static inline float shape_slack(const shape *form) {
    return 1e-5f +
           1e-6f * (form->radius + form->half_extents.x + form->half_extents.y + form->half_extents.z);
}

// A face that never comes this close is of no interest, even as the neighbour of another.
static inline float probe_reach(const face_probe *probe) {
    return probe->margin + 20 * shape_slack(&probe->body.form);
}

// The allowances with which a type of shape meets faces.
typedef struct {
    // The slope at which the surface may still rise past a contact's plane. A box is allowed more, because a
    // side that rests on an edge is never quite parallel to it.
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
#define BOX_RISE 0.03f

static inline face_tuning face_tuning_of(const shape *form) {
    switch (form->type) {
    case SHAPE_SPHERE:
    case SHAPE_CAPSULE:
        return (face_tuning){.rise = ROUND_RISE, .group_radians = 0.002f, .sweep_slacks = 1};
    case SHAPE_BOX:
        return (face_tuning){
            .rise = BOX_RISE, .group_radians = 0.015f, .sweep_slacks = -2, .flat_sided = true};
    }
    __builtin_unreachable();
}

// A box that overlaps an edge by less than this slides past it, as over a trench or into a shaft of its own
// size.
static inline float graze_of(const shape *form) {
    return float_min(0.002f, box_inner_radius(form) / 10);
}

// What is left of a separation when the path has closed it as far as a contact lets it.
static inline float least_gap(float separation, float closing) {
    return float_max(separation - float_max(closing, 0), float_min(separation, 0));
}

static inline uint32_t next_corner(uint32_t corner) {
    return corner == 2 ? 0 : corner + 1;
}

// Of a point above the face's plane.
static inline float face_height(const face *surface, far_vec3 point) {
    return surface->height + vec3_dot(surface->normal, point);
}

static inline float face_plane_gap(const face *surface, const placed_shape *body) {
    return surface->height - shape_extent(body, surface->normal);
}

// Points away from the face, in its plane, and is as long as the edge.
static inline far_vec3 face_edge_outward(const face *surface, uint32_t edge) {
    return vec3_cross(vec3_sub(surface->corners[next_corner(edge)].at, surface->corners[edge].at),
                      surface->normal);
}

// True when the point is over or under the face, or within `slack` of being so.
bool face_covers(const face *surface, far_vec3 point, float slack);
far_vec3 face_nearest_on_edge(const face *surface, uint32_t edge, far_vec3 point);
far_vec3 face_nearest(const face *surface, far_vec3 point);
