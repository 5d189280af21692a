// Draws shapes and bodies over the whole range that the physics promises to handle.
#include "tests/support/random_bodies.h"

#include "tests/support/scratch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

uint64_t first_seed(void) {
    const char *chosen = getenv("PROPERTY_SEEDS");
    return chosen ? strtoull(chosen, NULL, 10) : 1;
}

uint64_t last_seed(uint64_t usual) {
    const char *chosen = getenv("PROPERTY_SEEDS");
    if (!chosen) {
#ifdef SANITIZED
        usual = (usual + 2) / 3;
#endif
        return usual;
    }
    const char *dash = strchr(chosen, '-');
    return strtoull(dash ? dash + 1 : chosen, NULL, 10);
}

float random_between(rng *random, float least, float most) {
    return least + (most - least) * rng_unit(random);
}

float random_scale(rng *random, float least, float most) {
    float part = random_between(random, -0.05f, 1.05f);
    return float_min(float_max(least * powf(most / least, part), least), most);
}

shape random_shape_of_length(rng *random, float length, float aspect_max) {
    float half = length / 2;
    float thinnest = float_max(half / random_scale(random, 1, aspect_max), RANDOM_LENGTH_MIN / 2);
    uint32_t kind = rng_below(random, 5);
    if (kind == 0) {
        return shape_sphere(half);
    }
    if (kind < 3) {
        return shape_capsule(thinnest, float_max(half - thinnest, 0));
    }
    // A rod, a plank or a plate, along any of its own axes.
    const float sizes[3] = {half, random_scale(random, thinnest, half), thinnest};
    uint32_t first = rng_below(random, 3);
    uint32_t step = 1 + rng_below(random, 2);
    return shape_box(vec3(sizes[first], sizes[(first + step) % 3], sizes[(first + 2 * step) % 3]));
}

shape random_body_shape(rng *random) {
    float length = random_scale(random, RANDOM_LENGTH_MIN, RANDOM_LENGTH_MAX);
    return random_shape_of_length(random, length, RANDOM_ASPECT_MAX);
}

entity_def random_body(rng *random, const world *sim, shape form, double x, double y, double z) {
    entity_def def = sandbox_body(sim, form, x, y, z);
    def.state.rotation = random_awkward_rotation(random);
    if (rng_below(random, 2)) {
        def.body.density = random_scale(random, 100, 10000);
    }
    if (rng_below(random, 2)) {
        def.body.friction = float_max(random_between(random, -0.4f, 2), 0);
    }
    if (rng_below(random, 2)) {
        def.body.restitution = float_min(random_between(random, 0, 1.3f), 1);
    }
    return def;
}

uint32_t random_tick_rate(rng *random) {
    static const uint32_t rates[] = {10, 20, 30, 50, 60, 60, 60, 60, 128, 240};
    return rates[rng_below(random, sizeof rates / sizeof *rates)];
}

const char *shape_text(const shape *form) {
    dvec3 half = dvec3_of(form->half_extents);
    if (form->type == SHAPE_BOX) {
        return scratch_text("box %g x %g x %g", half.x, half.y, half.z);
    }
    if (form->type == SHAPE_CAPSULE) {
        return scratch_text("capsule %g x %g", (double)form->radius, half.y);
    }
    return scratch_text("sphere %g", (double)form->radius);
}
