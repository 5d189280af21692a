// The samples of smooth ground under a shape, laid out for the kernel that turns them into faces.
#pragma once

#include "common/collide/face_batch.h"

// Sample (i, j) is `levels[j · width + i]`, and lies at `first` + (i · spacing, level · unit, j · spacing)
// from the shape's centre. Levels are whole numbers, so it is known exactly which edges bend. There are
// zeros for a row before them, and for GRID_PADDING and a row after them.
typedef struct {
    const float *levels;
    uint32_t width, rows;
    far_vec3 first;
    float spacing, unit;
} height_grid;

enum {
    GRID_PADDING = FACE_LANES_MAX + 2
};

// Adds the triangles that may come within the probe's reach, row by row. Each starts at its cell's lowest X
// and Z, and the one on the side of higher X goes along the diagonal first.
#define DECLARE_GRID_KERNEL(width)                                                                           \
    void add_grid_faces_##width(const height_grid *grid, const face_probe *probe, face_array *faces)

DECLARE_GRID_KERNEL(1);
DECLARE_GRID_KERNEL(4);
DECLARE_GRID_KERNEL(8);
