// Finds a benchmark scene, and holds the parts that several of them share.
#include "tests/support/scene_parts.h"

#include "common/base/memory.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

scene_body scene_fixed_box(far_vec3 centre, far_vec3 half) {
    return (scene_body){.form = SCENE_BOX,
                        .fixed = true,
                        .half_extents = {half.x, half.y, half.z},
                        .start.position = {(double)centre.x, (double)centre.y, (double)centre.z}};
}

void scene_add_bin(scene_body_array *bodies, float inner, int first_side) {
    ARRAY_PUSH(*bodies, scene_fixed_box(vec3(0, -1, 0), vec3(inner + 2, 1, inner + 2)));
    for (int i = 0; i < 2; i++) {
        float middle = (float)(i == 0 ? first_side : -first_side) * (inner + 1);
        ARRAY_PUSH(*bodies, scene_fixed_box(vec3(middle, 10, 0), vec3(1, 10, inner + 2)));
        ARRAY_PUSH(*bodies, scene_fixed_box(vec3(0, 10, middle), vec3(inner + 2, 10, 1)));
    }
}

// Without `ground`, the floor is at height 0.
static scene_tally tally_within(const scene_body_array *bodies, const scene_motion *ends, double half_width,
                                const scene_ground *ground) {
    scene_tally tally = {0};
    double count = 0;
    for (size_t i = 0; i < bodies->count; i++) {
        if (!bodies->items[i].fixed) {
            const double *at = ends[i].position;
            double floor_height = ground ? ground->height_at(at[0], at[2]) : 0;
            tally.escaped += !(fabs(at[0]) < half_width && fabs(at[2]) < half_width && at[1] > floor_height);
            tally.mean_height += at[1];
            count++;
        }
    }
    tally.mean_height /= count;
    return tally;
}

scene_tally scene_tally_in_bin(const scene_body_array *bodies, const scene_motion *ends, double inner) {
    return tally_within(bodies, ends, inner, NULL);
}

scene_tally scene_tally_on_ground(const scene_body_array *bodies, const scene_motion *ends,
                                  const scene_ground *ground) {
    return tally_within(bodies, ends, (ground->side - 1) / 2.0, ground);
}

scene_verdict scene_tally_verdict(scene_tally tally, bool height_is_right) {
    scene_verdict verdict = {.met = tally.escaped == 0 && height_is_right};
    (void)snprintf(verdict.figures, sizeof verdict.figures, "%zu escaped, mean height %.3f m", tally.escaped,
                   tally.mean_height);
    return verdict;
}

uint16_t scene_ground_sample(const scene_ground *ground, size_t index) {
    double half = (ground->side - 1) / 2.0;
    size_t row = index / ground->side;
    double height = ground->height_at((double)(index % ground->side) - half, (double)row - half);
    return (uint16_t)lround((height - (double)ground->lowest) / (double)ground->range * UINT16_MAX);
}

const bench_scene *scene_at(size_t index) {
    const bench_scene *const lists[] = {regular_scenes, gameplay_scenes};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const bench_scene *listed = lists[i]; listed->name; listed++) {
            if (index-- == 0) {
                return listed;
            }
        }
    }
    return NULL;
}

const bench_scene *scene_named(const char *name) {
    size_t index = 0;
    while (scene_at(index) && strcmp(scene_at(index)->name, name) != 0) {
        index++;
    }
    return scene_at(index);
}

scene_body_array scene_build(const bench_scene *chosen) {
    scene_body_array bodies = {0};
    chosen->build(chosen, &bodies);
    return bodies;
}
