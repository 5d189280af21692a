// What one collision does to the velocities of its bodies.
#pragma once

#include "common/dynamics/kernels.h"

// A symmetric matrix.
typedef struct {
    far_vec3 diagonal, products; // yz, xz, xy
} symmetric3;

// One of the points that meet at the same moment.
typedef struct {
    uint32_t contact;
    solver_body *a, *b;
    const contact_data *data;
    far_vec3 from_a;
    float hidden_closing; // a speed that the bodies' velocities do not show
    far_vec3 impulse;     // out: on B
    // The law's own.
    far_vec3 first_velocity;
    float rebound;
    symmetric3 response; // the change of velocity that an impulse gives
} collision_point;

// Keeps momentum and angular momentum, and makes no energy.
void collide_at_points(collision_point *points, size_t count);
