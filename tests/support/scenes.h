// The benchmark scenes as plain data, so that any engine can run them and be judged alike.
// All run at 60 Hz with friction 0.6, restitution 0, density 1000, no damping and no sleep.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SCENE_TICK_RATE 60
#define SCENE_FRICTION 0.6f
#define SCENE_DENSITY 1000.0f

typedef enum {
    SCENE_SPHERE,
    SCENE_CAPSULE,
    SCENE_BOX,
    SCENE_CHARACTER // the default one, which passes through others and walks at its starting velocity
} scene_shape;

typedef struct {
    double position[3]; // from the scene's origin
    float velocity[3];
    double worst_gap; // in metres, between a character and the hills, on any tick so far
} scene_motion;

// No body starts turned or spinning.
typedef struct {
    scene_shape form;
    bool fixed;
    float radius;
    float half_extents[3]; // a capsule's half height is the second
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

// Copy one and change `size` for a smaller scene of the same kind. Its verdict may not suit that.
typedef struct bench_scene bench_scene;
struct bench_scene {
    const char *name;
    const char *conditions;
    uint32_t size[3];    // drift: spheres per axis; pile: bodies, row length; pyramids: X, base, Z
    uint32_t ticks;      // the conditions hold after this many
    uint32_t peer_ticks; // a slower engine is compared over the first this many
    float gravity;       // along Y
    bool on_request;     // too large to run by default
    bool on_hills;       // the ground is scene_hill_height, sampled every metre
    void (*build)(const bench_scene *self, scene_body_array *bodies);
    // `ends` has an item for each body.
    scene_verdict (*judge)(const bench_scene *self, const scene_body_array *bodies, const scene_motion *ends);
};

double scene_hill_height(double x, double z);
// From the hills to the foot of a character whose centre is there.
double scene_hill_gap(const double centre[3]);

// NULL past the last.
const bench_scene *scene_at(size_t index);
const bench_scene *scene_named(const char *name);

// Free the result with ARRAY_FREE.
scene_body_array scene_build(const bench_scene *chosen);
