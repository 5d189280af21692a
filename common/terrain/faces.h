// Lists the boundary of the ground around a shape, as triangles. Nothing buried is listed. Where faces are
// cut depends on the region and the ground alone.
#pragma once

#include "common/terrain/locale.h"

// How far past a shape and its margin faces are listed, so that no cut edge comes within reach.
#define FACE_PADDING_METRES 0.01f

typedef struct {
    const locale *here;
    aabb area;        // faces may stop at its sides, or go on past them
    dvec3 centre;     // of the shape, in the locale; faces are relative to it
    face_probe probe; // faces that stay out of its reach may be left out
} face_search;

// Half the size of the region whose faces matter to a shape that stands still.
static inline dvec3 reach_around(const placed_shape *body, float margin) {
    float extra = margin + FACE_PADDING_METRES;
    return dvec3_of(vec3_add(shape_reach(&body->form, &body->axes), vec3(extra, extra, extra)));
}

// For a shape that stands still. `frame` is the origin of its frame, in the locale.
static inline face_search face_search_around(const locale *here, dvec3 frame, const placed_shape *body,
                                             float margin) {
    dvec3 centre = dvec3_add(frame, dvec3_of(body->centre));
    return (face_search){.here = here,
                         .area = aabb_around(centre, reach_around(body, margin)),
                         .centre = centre,
                         .probe = {.body = {body->form, {0}, body->axes}, .margin = margin}};
}

// Fills the faces of the view's batch.
void find_faces(const face_search *search);
// What is just behind a point of a face.
uint16_t face_material(const face_search *search, const face *ground, far_vec3 point);

// The steps of that search, each of which adds to the faces.

// Reads the samples of smooth ground under the search into the view.
ground_patch read_surface(const face_search *search);
// The smooth surface, less whatever lies in edited voxels. `patch` must be the last that was read.
void add_surface_faces(const face_search *search, const ground_patch *patch, bool edited);

typedef struct {
    enum {
        VOXELS_UNEVEN,
        VOXELS_OPEN,
        VOXELS_FLOOR
    } kind;
    int32_t floor_height; // above the anchor
} voxel_layout;

// The same with the walls of voxels, for a search that has some. Most small shapes among voxels are in the
// air or on a level floor, and need no faces. So with `unless_even` it adds none, and says so, when the area
// is all open, or solid up to one height below the centre and open above it.
voxel_layout add_voxel_faces(const face_search *search, bool unless_even);

// A flat box between voxels, with `axis` across it.
typedef struct {
    voxel_range corners; // in metres; min equals max on `axis`
    int axis;
    int sign; // of the normal
} voxel_wall;

void offer_wall(const face_search *search, const voxel_wall *wall);
// The part of a wall between an edited voxel and smooth ground that is not buried: above the surface when
// the edit is solid, and below it when the edit is a hole.
void offer_wall_part(const face_search *search, const voxel_wall *wall, bool above);
