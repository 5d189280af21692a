// Finds the velocity with which a chassis ends a tick, given what its wheels stand on and are asked to
// do. Springs and tyres are implicit, so they are stable at any tick rate. Impulses are divided by the
// chassis's mass, which makes them changes of velocity.
#pragma once

#include "common/move/vehicle.h"

// One direction in which a wheel pushes.
typedef struct {
    far_vec3 direction;
    far_vec3 lever;     // the torque of a unit push
    far_vec3 turn;      // the spin that a unit impulse gives
    float give;         // the speed along `direction` that a unit impulse gives
    float ground_speed; // along `direction`
    float impulse;
} wheel_row;

typedef struct {
    bool near_ground, locked, driven;
    wheel_row right, up, forward;
    float length;     // of the suspension; below 0 past the bump stop, and above its travel in the air
    float friction;   // with the material's grip
    uint32_t partner; // across the anti-roll bar; itself for none
    bool spinning;    // out: the engine asked for more than the tyre had
} solver_wheel;

typedef struct {
    const vehicle_def *def;
    float seconds;
    float nominal_load;  // the impulse that a wheel bears at this speed on level ground
    float pull, braking; // impulses, for all the wheels together
    far_vec3 velocity, spin;
    // The bounds that stability keeps the rate of yaw in, and the most impulse that it may use.
    wheel_row yaw;
    float yaw_low, yaw_high, yaw_effort;
    uint32_t wheel_count;
    solver_wheel wheels[VEHICLE_WHEELS_MAX];
} vehicle_solver;

// How fast the chassis moves along the row, over the ground.
static inline float row_speed(const vehicle_solver *solver, const wheel_row *row) {
    return vec3_dot(solver->velocity, row->direction) + vec3_dot(solver->spin, row->lever) -
           row->ground_speed;
}

// Starts from the impulses that the rows hold.
void vehicle_solve(vehicle_solver *solver);
