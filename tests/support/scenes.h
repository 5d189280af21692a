// The benchmark scenes as plain data, so that any engine can run them and be judged alike.
// All run at 60 Hz with friction 0.6 and no damping.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SCENE_TICK_RATE 60
#define SCENE_FRICTION 0.6f
#define SCENE_DENSITY 1000.0f
#define SCENE_DRIVING_TICKS 300

typedef enum {
    SCENE_SPHERE,
    SCENE_CAPSULE,
    SCENE_BOX,
    SCENE_CHARACTER, // the default one, which passes through others and walks at its starting velocity
    SCENE_CAR        // the default one, which drives a gentle curve for SCENE_DRIVING_TICKS
} scene_shape;

typedef struct {
    double position[3]; // from the scene's origin
    float velocity[3];
    float tilt;       // in radians, of its own +Y from the world's
    double worst_gap; // in metres, between a character and the hills, on any tick so far
} scene_motion;

typedef struct {
    scene_shape form;
    bool fixed;
    float radius;
    float half_extents[3]; // a capsule's half height is the second
    float density;         // 0 is SCENE_DENSITY
    float restitution;
    float rotation[4]; // a quaternion x, y, z, w of any length; all 0 is not turned
    float spin[3];
    scene_motion start;
} scene_body;

typedef struct {
    scene_body *items;
    size_t count, capacity;
} scene_body_array;

typedef struct {
    bool met;
    char figures[96];
} scene_verdict;

// A square heightmap, centred on the origin, with a sample of 16 bits every metre.
typedef struct {
    double (*height_at)(double x, double z);
    uint32_t side;       // in samples; odd
    float lowest, range; // the heights that the samples can hold
} scene_ground;

// Copy one and change `size` for a smaller scene of the same kind. Its verdict may not suit that.
//
//   drift, crowd        bodies along X, Y and Z
//   pyramids            pyramids along X, boxes in a base, pyramids along Z
//   pile, junk, traffic bodies, bodies in a row
//   scatter, boulders   bodies in a row, a body's size in metres
//   ricochet            bodies, metres from the middle to a wall
typedef struct bench_scene bench_scene;
struct bench_scene {
    const char *name;
    const char *conditions;
    uint32_t size[3];
    uint32_t ticks; // the conditions hold after this many
    uint32_t
        peer_ticks;  // a slower engine is compared over the first this many; 0 when it cannot run the scene
    float gravity;   // along Y
    bool on_request; // too large to run by default
    bool sleep;
    bool never_steady;          // its contacts reach new peaks until the end, so arrays may still grow
    const scene_ground *ground; // may be NULL
    double mean_height;         // at the end, where the conditions name one
    void (*build)(const bench_scene *self, scene_body_array *bodies);
    // `ends` has an item for each body.
    scene_verdict (*judge)(const bench_scene *self, const scene_body_array *bodies, const scene_motion *ends);
};

// X varies fastest.
uint16_t scene_ground_sample(const scene_ground *ground, size_t index);
// From the crowd's hills to the foot of a character whose centre is there.
double scene_hill_gap(const double centre[3]);

// NULL past the last.
const bench_scene *scene_at(size_t index);
const bench_scene *scene_named(const char *name);

// Free the result with ARRAY_FREE.
scene_body_array scene_build(const bench_scene *chosen);
