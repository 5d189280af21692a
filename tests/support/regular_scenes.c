// The benchmark scenes of like bodies in regular rows, each of which loads one phase of the tick.
#include "tests/support/scene_parts.h"

#include "common/base/memory.h"
#include "common/base/random.h"

#include <math.h>
#include <stdio.h>

static scene_body sphere_at(double x, double y, double z) {
    return (scene_body){.form = SCENE_SPHERE, .radius = 0.5f, .start.position = {x, y, z}};
}

static scene_body capsule_at(double x, double y, double z) {
    return (scene_body){
        .form = SCENE_CAPSULE, .radius = 0.25f, .half_extents = {0, 0.25f, 0}, .start.position = {x, y, z}};
}

static scene_body box_at(double x, double y, double z) {
    return (scene_body){.form = SCENE_BOX, .half_extents = {0.5f, 0.5f, 0.5f}, .start.position = {x, y, z}};
}

static double distance_moved(const scene_motion *start, const scene_motion *end) {
    return hypot(hypot(end->position[0] - start->position[0], end->position[1] - start->position[1]),
                 end->position[2] - start->position[2]);
}

static void build_drift(const bench_scene *self, scene_body_array *bodies) {
    rng random = {1};
    for (uint32_t x = 0; x < self->size[0]; x++) {
        for (uint32_t y = 0; y < self->size[1]; y++) {
            for (uint32_t z = 0; z < self->size[2]; z++) {
                scene_body body =
                    sphere_at(scene_centred(x, self->size[0], 8), scene_centred(y, self->size[1], 8),
                              scene_centred(z, self->size[2], 8));
                FOR_AXES (axis) {
                    body.start.velocity[axis] = rng_symmetric(&random, 10);
                }
                ARRAY_PUSH(*bodies, body);
            }
        }
    }
}

static scene_verdict judge_drift(const bench_scene *self, const scene_body_array *bodies,
                                 const scene_motion *ends) {
    (void)self;
    size_t deflected = 0;
    size_t stuck = 0;
    for (size_t i = 0; i < bodies->count; i++) {
        const scene_motion *start = &bodies->items[i].start;
        float change = 0;
        FOR_AXES (axis) {
            change += float_abs(ends[i].velocity[axis] - start->velocity[axis]);
        }
        deflected += change > 0.01f;
        stuck += !(distance_moved(start, &ends[i]) > 0.001);
    }
    // Spheres this dense and this fast meet about 0.08 times a second, so a tenth is a low bar.
    scene_verdict verdict = {.met = deflected >= bodies->count / 10 && stuck == 0};
    (void)snprintf(verdict.figures, sizeof verdict.figures, "%zu collided, %zu did not move", deflected,
                   stuck);
    return verdict;
}

static const double pile_spacing = 1.25;

// To the inner face of a wall: 21 m for rows of 32.
static float bin_half_width(const bench_scene *self) {
    return (float)(pile_spacing * self->size[1] / 2 + 1);
}

static void build_pile(const bench_scene *self, scene_body_array *bodies) {
    static scene_body (*const makers[])(double, double, double) = {box_at, sphere_at, capsule_at};
    scene_add_bin(bodies, bin_half_width(self), -1);
    rng random = {1};
    uint32_t row = self->size[1];
    for (uint32_t i = 0; i < self->size[0]; i++) {
        uint32_t layer = i / (row * row);
        double x = scene_centred(i % row, row, pile_spacing) + (double)rng_symmetric(&random, 0.1f);
        double z = scene_centred(i / row % row, row, pile_spacing) + (double)rng_symmetric(&random, 0.1f);
        ARRAY_PUSH(*bodies, makers[i % 3](x, 1 + pile_spacing * layer, z));
    }
}

static scene_verdict judge_pile(const bench_scene *self, const scene_body_array *bodies,
                                const scene_motion *ends) {
    scene_tally tally = scene_tally_in_bin(bodies, ends, (double)bin_half_width(self));
    return scene_tally_verdict(tally, tally.mean_height >= 2.8);
}

static void add_pyramid(scene_body_array *bodies, uint32_t base, double x, double z) {
    for (uint32_t level = 0; level < base; level++) {
        for (uint32_t i = 0; i < base - level; i++) {
            ARRAY_PUSH(*bodies, box_at(x + scene_centred(i, base - level, 1), level + 0.5, z));
        }
    }
}

static void build_pyramids(const bench_scene *self, scene_body_array *bodies) {
    uint32_t base = self->size[1];
    float spacing = (float)base + 5;
    far_vec3 floor_half =
        vec3(spacing * (float)self->size[0] / 2 + 5, 1, spacing * (float)self->size[2] / 2 + 5);
    ARRAY_PUSH(*bodies, scene_fixed_box(vec3(0, -1, 0), floor_half));
    for (uint32_t x = 0; x < self->size[0]; x++) {
        for (uint32_t z = 0; z < self->size[2]; z++) {
            add_pyramid(bodies, base, scene_centred(x, self->size[0], (double)spacing),
                        scene_centred(z, self->size[2], (double)spacing));
        }
    }
}

static scene_verdict judge_pyramids(const bench_scene *self, const scene_body_array *bodies,
                                    const scene_motion *ends) {
    double most_mm = 0;
    for (size_t i = 0; i < bodies->count; i++) {
        const scene_motion *start = &bodies->items[i].start;
        double moved_mm = 1000 * distance_moved(start, &ends[i]);
        if (start->position[1] > self->size[1] - 1 && (moved_mm > most_mm || isnan(moved_mm))) {
            most_mm = moved_mm;
        }
    }
    scene_verdict verdict = {.met = most_mm <= 7.5};
    (void)snprintf(verdict.figures, sizeof verdict.figures, "top boxes moved up to %.2f mm", most_mm);
    return verdict;
}

static double hill_height(double x, double z) {
    return 2 * sin(0.1 * x) * cos(0.13 * z);
}

static const scene_ground hills = {.height_at = hill_height, .side = 257, .lowest = -2, .range = 4};

static double hill_secant(double x, double z) {
    return hypot(1, hypot(0.2 * cos(0.1 * x) * cos(0.13 * z), 0.26 * sin(0.1 * x) * sin(0.13 * z)));
}

double scene_hill_gap(const double centre[3]) {
    return (centre[1] - 0.6 - hill_height(centre[0], centre[2])) / hill_secant(centre[0], centre[2]) - 0.3;
}

static void build_crowd(const bench_scene *self, scene_body_array *bodies) {
    for (uint32_t i = 0; i < self->size[0] * self->size[2]; i++) {
        double x = scene_centred(i % self->size[0], self->size[0], 4);
        double z = scene_centred(i / self->size[0], self->size[2], 4);
        double y = hill_height(x, z) + 0.6 + 0.305 * hill_secant(x, z);
        ARRAY_PUSH(*bodies,
                   (scene_body){.form = SCENE_CHARACTER,
                                .start = {{x, y, z}, {(float)(4 * cos(i)), 0, (float)(4 * sin(i))}}});
    }
}

static scene_verdict judge_crowd(const bench_scene *self, const scene_body_array *bodies,
                                 const scene_motion *ends) {
    (void)self;
    double least = HUGE_VAL;
    double gap = 0;
    for (size_t i = 0; i < bodies->count; i++) {
        const double *start = bodies->items[i].start.position;
        least = fmin(least, hypot(ends[i].position[0] - start[0], ends[i].position[2] - start[2]));
        gap = fmax(gap, ends[i].worst_gap);
    }
    scene_verdict verdict = {.met = least >= 19.8 && gap <= 0.015};
    (void)snprintf(verdict.figures, sizeof verdict.figures,
                   "covered at least %.2f m, at most %.1f mm from the ground", least, 1000 * gap);
    return verdict;
}

#define DRIFT_CONDITIONS "a tenth or more collide, and every body moves"

const bench_scene regular_scenes[] = {
    {.name = "drift",
     .conditions = DRIFT_CONDITIONS,
     .size = {100, 10, 100},
     .ticks = 300,
     .peer_ticks = 100,
     .build = build_drift,
     .judge = judge_drift},
    {.name = "pile",
     .conditions = "none escapes, and the mean height is at least 2.8 m",
     .size = {10000, 32},
     .ticks = 600,
     .peer_ticks = 300,
     .gravity = -9.81f,
     .build = build_pile,
     .judge = judge_pile},
    {.name = "pyramids",
     .conditions = "no top box moves over 7.5 mm",
     .size = {10, 10, 10},
     .ticks = 600,
     .peer_ticks = 200,
     .gravity = -9.81f,
     .build = build_pyramids,
     .judge = judge_pyramids},
    {.name = "crowd",
     .conditions = "all cover 19.8 m and stay within 15 mm of the ground",
     .size = {50, 1, 40},
     .ticks = 300,
     .gravity = -9.81f,
     .ground = &hills,
     .build = build_crowd,
     .judge = judge_crowd},
    {.name = "drift-large",
     .conditions = DRIFT_CONDITIONS,
     .size = {316, 10, 316},
     .ticks = 300,
     .peer_ticks = 30,
     .on_request = true,
     .build = build_drift,
     .judge = judge_drift},
    {0},
};
