// What the wheel solver works on. It finds the velocity with which a chassis ends a tick, given what its
// wheels stand on and are asked to do. Impulses are divided by the chassis's mass, which makes them changes
// of velocity. A wheel pushes in three directions, which come in the order right, up, forward.
// Members come in fours, as the kernel gathers them. The method is at the top of kernels/solve_wheels.c.
#pragma once

#include "farfield/types.h"

enum {
    CHASSIS_WHEELS_MAX = 8
};

enum {
    WHEEL_NEAR_GROUND = 1,
    WHEEL_LOCKED = 2,
    WHEEL_DRIVEN = 4
};

// Zero is a wheel that does nothing.
typedef struct {
    far_vec3 point;    // on the ground, from the chassis's centre
    float compression; // of the suspension; below 0 in the air, and above its travel past the bump stop
    far_vec3 normal;
    float friction; // with the material's grip
    far_vec3 ground_velocity;
    uint32_t flags;
    far_vec3 ground_give; // the speed that a unit impulse in each direction gives the ground
    uint32_t partner;     // across the anti-roll bar; itself for none
    far_vec3 heading;     // where it points, of any length
    float unused_heading;
    far_vec3 impulse;    // in, the last tick's; out, this one's
    float rolling_speed; // out
    far_vec3 right;      // out: the direction
    float side_speed;    // out
    uint32_t spinning;   // out: not 0 when the engine asked for more than the tyre had
    float unused_spinning[3];
} solver_wheel;

typedef struct {
    far_vec3 velocity;  // in, as it would end the tick with no wheels; out, with them
    float nominal_load; // the impulse that a wheel bears at this speed on level ground
    far_vec3 spin;      // in and out, likewise
    float pull;         // the engine's impulse, for all the wheels together
    far_vec3 right;
    float braking; // the same for the brakes
    far_vec3 up;
    float yaw_low; // stability keeps the rate of yaw between these,
    far_vec3 back;
    float yaw_high;
    far_vec3 inverse_inertia; // about its own axes, times its mass
    float yaw_effort;         // with this impulse at most
    // How far it has moved and turned from where its tyres should hold it.
    far_vec3 strayed;
    float lean;
    far_vec3 turned;
    float slip_angle;
    // Each wheel's impulse for a metre of compression, for a metre a second, and for a metre more than its
    // partner has.
    float spring, damper, bar;
    float travel;
    float stop_speed; // the fastest that a bump stop lifts it
    uint32_t wheel_count;
    solver_wheel wheels[CHASSIS_WHEELS_MAX];
} solver_chassis;
