// Lists the boundary of the ground within a region, as convex faces. Nothing buried is listed. Where faces
// are cut depends on the region and the ground alone.
#pragma once

#include "common/terrain/locale.h"

typedef void face_visitor(void *context, const face *found);

typedef struct {
    const locale *here;
    aabb area;    // faces may stop at its sides, or go on past them
    dvec3 centre; // faces are relative to this point
    face_visitor *visit;
    void *context;
} face_search;

void find_faces(const face_search *search);

// The rest is shared by the two halves of the search.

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
// The smooth surface, less whatever lies in edited voxels.
void find_surface_faces(const face_search *search, bool edited);
