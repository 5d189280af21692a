// The benchmark scenes that look like games: rough ground, mixed sizes and masses, cars, and projectiles.
#include "tests/support/scene_parts.h"

#include "common/base/memory.h"
#include "common/base/random.h"

#include <math.h>
#include <stdio.h>

// In [-reach, reach), with no rounding to a float.
static double draw(rng *random, double reach) {
    return (double)rng_symmetric(random, 1) * reach;
}

static scene_body box_of(double x, double y, double z) {
    return (scene_body){.form = SCENE_BOX, .half_extents = {(float)x, (float)y, (float)z}};
}

static scene_body sphere_of(double radius) {
    return (scene_body){.form = SCENE_SPHERE, .radius = (float)radius};
}

static scene_body capsule_of(double radius, double half_height) {
    return (scene_body){
        .form = SCENE_CAPSULE, .radius = (float)radius, .half_extents = {0, (float)half_height, 0}};
}

static double speed_of(const scene_motion *motion) {
    const float *velocity = motion->velocity;
    return hypot(hypot((double)velocity[0], (double)velocity[1]), (double)velocity[2]);
}

static double rough_height(double x, double z) {
    return 8 + 2 * sin(0.1 * x) * cos(0.13 * z) + 0.3 * sin(0.9 * x + 0.4 * z);
}

static const scene_ground rough = {.height_at = rough_height, .side = 513, .range = 16};

static scene_verdict judge_height(const bench_scene *self, scene_tally tally) {
    return scene_tally_verdict(tally, fabs(tally.mean_height - self->mean_height) <= 0.05);
}

static void build_scatter(const bench_scene *self, scene_body_array *bodies) {
    uint32_t side = self->size[0];
    double size = self->size[1];
    const scene_body forms[] = {box_of(size / 2, size / 2, size / 2), sphere_of(size / 2),
                                capsule_of(size / 4, 0.4 * size)};
    rng random = {5};
    for (uint32_t x = 0; x < side; x++) {
        for (uint32_t z = 0; z < side; z++) {
            scene_body body = forms[(x + z) % 3];
            const double place[3] = {4 * size * (x - side / 2.0), 12 + size, 4 * size * (z - side / 2.0)};
            FOR_AXES (axis) {
                body.start.position[axis] = place[axis] + draw(&random, 1);
            }
            FOR_AXES (axis) {
                body.spin[axis] = rng_symmetric(&random, 2);
            }
            ARRAY_PUSH(*bodies, body);
        }
    }
}

static scene_verdict judge_scatter(const bench_scene *self, const scene_body_array *bodies,
                                   const scene_motion *ends) {
    return judge_height(self, scene_tally_on_ground(bodies, ends, self->ground));
}

static const double junk_spacing = 1.4;

// To the inner face of a wall: 13.5 m for rows of 18.
static float junk_half_width(const bench_scene *self) {
    return (float)(junk_spacing * self->size[1] / 2 + 0.9);
}

static void build_junk(const bench_scene *self, scene_body_array *bodies) {
    static const float densities[] = {300, 1000, 7800};
    scene_add_bin(bodies, junk_half_width(self), 1);
    uint32_t row = self->size[1];
    rng random = {9};
    for (uint32_t i = 0; i < self->size[0]; i++) {
        double root = draw(&random, 1);
        double size = 0.15 + 0.5 * root * root;
        double height = size * (0.4 + fabs(draw(&random, 0.6)));
        double depth = size * (0.4 + fabs(draw(&random, 0.6)));
        const scene_body forms[] = {box_of(size, height, depth), sphere_of(size),
                                    capsule_of(size / 2, size / 2)};
        scene_body body = forms[i % 3];
        uint32_t layer = i / (row * row);
        body.density = densities[i / 3 % 3];
        body.start.position[0] = scene_centred(i % row, row, junk_spacing) + draw(&random, 0.03);
        body.start.position[1] = 1 + junk_spacing * layer;
        body.start.position[2] = scene_centred(i / row % row, row, junk_spacing) + draw(&random, 0.03);
        ARRAY_PUSH(*bodies, body);
    }
}

static scene_verdict judge_junk(const bench_scene *self, const scene_body_array *bodies,
                                const scene_motion *ends) {
    return judge_height(self, scene_tally_in_bin(bodies, ends, (double)junk_half_width(self)));
}

static void build_traffic(const bench_scene *self, scene_body_array *bodies) {
    uint32_t row = self->size[1];
    for (uint32_t i = 0; i < self->size[0]; i++) {
        uint32_t rank = i / row;
        double x = 12 * (i % row - row / 2.0);
        double z = 12 * (rank - row / 2.0);
        ARRAY_PUSH(*bodies,
                   (scene_body){.form = SCENE_CAR, .start.position = {x, rough_height(x, z) + 1.2, z}});
    }
}

// On level ground a car would cover 36 m. Those that start uphill cover much less.
static scene_verdict judge_traffic(const bench_scene *self, const scene_body_array *bodies,
                                   const scene_motion *ends) {
    size_t off_wheels = 0;
    double least = HUGE_VAL;
    double mean = 0;
    for (size_t i = 0; i < bodies->count; i++) {
        const double *start = bodies->items[i].start.position;
        const double *at = ends[i].position;
        double clearance = at[1] - self->ground->height_at(at[0], at[2]);
        off_wheels += !(ends[i].tilt < 0.6f && clearance > 0.3 && clearance < 1);
        double covered = hypot(at[0] - start[0], at[2] - start[2]);
        least = fmin(least, covered);
        mean += covered / (double)bodies->count;
    }
    scene_verdict verdict = {.met = off_wheels == 0 && least >= 3 && mean >= 27};
    (void)snprintf(verdict.figures, sizeof verdict.figures,
                   "%zu off their wheels, covered %.1f m on average and at least %.1f m", off_wheels, mean,
                   least);
    return verdict;
}

static const float ricochet_speed = 250;

static void build_ricochet(const bench_scene *self, scene_body_array *bodies) {
    float reach = (float)self->size[1];
    FOR_AXES (axis) {
        for (int side = 1; side >= -1; side -= 2) {
            scene_body wall = scene_fixed_box(vec3(0, 0, 0), vec3(reach, reach, reach));
            wall.half_extents[axis] = 0.2f;
            wall.start.position[axis] = side * (double)reach;
            wall.restitution = 1;
            ARRAY_PUSH(*bodies, wall);
        }
    }
    const scene_body forms[] = {sphere_of(0.5), box_of(0.25, 0.5, 0.5), capsule_of(0.125, 0.5)};
    rng random = {2};
    for (uint32_t i = 0; i < self->size[0]; i++) {
        scene_body body = forms[i % 3];
        body.restitution = 1;
        FOR_AXES (axis) {
            body.start.velocity[axis] = rng_symmetric(&random, 1);
        }
        double drawn_speed = speed_of(&body.start);
        FOR_AXES (axis) {
            float *velocity = &body.start.velocity[axis];
            *velocity = (float)((double)ricochet_speed * (double)*velocity / drawn_speed);
            body.start.position[axis] = draw(&random, (double)reach - 5);
        }
        for (size_t part = 0; part < COUNT_OF(body.rotation); part++) {
            body.rotation[part] = rng_symmetric(&random, 1);
        }
        ARRAY_PUSH(*bodies, body);
    }
}

// Friction takes speed at each bounce, and turns more of it into spin, so under a third is left at the end.
// Bodies that did not bounce would keep almost none.
static scene_verdict judge_ricochet(const bench_scene *self, const scene_body_array *bodies,
                                    const scene_motion *ends) {
    size_t escaped = 0;
    double mean_speed = 0;
    for (size_t i = 0; i < bodies->count; i++) {
        if (!bodies->items[i].fixed) {
            bool inside = true;
            FOR_AXES (axis) {
                inside = inside && fabs(ends[i].position[axis]) < self->size[1];
            }
            escaped += !inside;
            mean_speed += speed_of(&ends[i]) / self->size[0];
        }
    }
    scene_verdict verdict = {.met = escaped == 0 && mean_speed >= 60 && mean_speed <= (double)ricochet_speed};
    (void)snprintf(verdict.figures, sizeof verdict.figures, "%zu escaped, mean speed %.1f m/s", escaped,
                   mean_speed);
    return verdict;
}

const bench_scene gameplay_scenes[] = {
    {.name = "scatter",
     .conditions = "none passes through the ground, and the mean height is within 5 cm of 7.82 m",
     .size = {70, 1},
     .ticks = 300,
     .peer_ticks = 300,
     .gravity = -9.81f,
     .ground = &rough,
     .mean_height = 7.82,
     .never_steady = true,
     .build = build_scatter,
     .judge = judge_scatter},
    {.name = "boulders",
     .conditions = "none passes through the ground, and the mean height is within 5 cm of 8.65 m",
     .size = {30, 3},
     .ticks = 300,
     .peer_ticks = 300,
     .gravity = -9.81f,
     .ground = &rough,
     .mean_height = 8.65,
     .never_steady = true,
     .build = build_scatter,
     .judge = judge_scatter},
    {.name = "junk",
     .conditions = "none escapes, and the mean height is within 5 cm of 0.65 m",
     .size = {4000, 18},
     .ticks = 400,
     .peer_ticks = 400,
     .gravity = -9.81f,
     .mean_height = 0.65,
     .never_steady = true,
     .build = build_junk,
     .judge = judge_junk},
    {.name = "traffic",
     .conditions = "all stay on their wheels and cover 3 m, and they cover 27 m on average",
     .size = {1000, 32},
     .ticks = SCENE_DRIVING_TICKS,
     .gravity = -9.81f,
     .ground = &rough,
     .never_steady = true,
     .build = build_traffic,
     .judge = judge_traffic},
    {.name = "ricochet",
     .conditions = "none escapes, and the mean speed is from 60 to 250 m/s",
     .size = {5000, 50},
     .ticks = 100,
     .peer_ticks = 100,
     .gravity = -9.81f,
     .sleep = true,
     .never_steady = true,
     .build = build_ricochet,
     .judge = judge_ricochet},
    {0},
};
