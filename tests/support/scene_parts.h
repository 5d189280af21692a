// What the layouts and the conditions of several benchmark scenes have in common.
#pragma once

#include "common/math/vec3.h"
#include "tests/support/scenes.h"

// Each ends with a scene that has no name.
extern const bench_scene regular_scenes[], gameplay_scenes[];

// Where item `index` of a row of `count` lies, when they are `spacing` apart and centred on 0.
static inline double scene_centred(uint32_t index, uint32_t count, double spacing) {
    return spacing * (index - (count - 1) / 2.0);
}

scene_body scene_fixed_box(far_vec3 centre, far_vec3 half);
// A floor at height 0, and four walls of 20 m whose inner faces are `inner` from the middle. The walls on
// the side `first_side`, which is 1 or -1, come first.
void scene_add_bin(scene_body_array *bodies, float inner, int first_side);

// Of the bodies that are not fixed.
typedef struct {
    size_t escaped;
    double mean_height;
} scene_tally;

scene_tally scene_tally_in_bin(const scene_body_array *bodies, const scene_motion *ends, double inner);
scene_tally scene_tally_on_ground(const scene_body_array *bodies, const scene_motion *ends,
                                  const scene_ground *ground);
// Met when none escaped and the height is right.
scene_verdict scene_tally_verdict(scene_tally tally, bool height_is_right);
