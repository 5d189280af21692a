// Where a ball comes to rest on open ground: smooth terrain with no voxels and nothing steep. There
// the ground is one height for each point, so this is far cheaper than contacts and sweeps.
#pragma once

#include "common/terrain/terrain.h"

typedef struct {
    far_vec3 low, high; // in the frame: the box that must be open, which holds the ball
    float x, z, radius; // of the ball
    float steepest;     // rise over run
} open_ground_query;

typedef struct {
    float height;    // of the ball's centre, in the frame
    far_vec3 normal; // from where it touches to its centre
} ball_rest;

// False when the ground under the box is not open, or has too many cells to be worth reading.
bool terrain_rest_on_open_ground(terrain_view *view, const far_position *frame,
                                 const open_ground_query *query, ball_rest *rest);
