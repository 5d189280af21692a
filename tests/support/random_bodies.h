// Seeded shapes and bodies for the property tests of the physics. The same seed gives the same body.
// Vectors, directions and rotations are in shape_oracle.h.
#pragma once

#include "tests/support/sandbox.h"
#include "tests/support/shape_oracle.h"

// A length is a shape's longest dimension, and an aspect ratio is that over its shortest.
#define RANDOM_LENGTH_MIN 0.01f
#define RANDOM_LENGTH_MAX 60.0f
#define RANDOM_ASPECT_MAX 100.0f

// Runs the statement after it for seeds 1 to `usual`. PROPERTY_SEEDS=N in the environment picks one seed
// instead, and PROPERTY_SEEDS=FIRST-LAST a range. A failure should print its seed. Under sanitizers, which
// make these tests about eight times slower, the first third of the usual seeds run.
// NOLINTBEGIN(bugprone-macro-parentheses): it declares `seed`
#define FOR_SEEDS(seed, usual)                                                                               \
    for (uint64_t seed = first_seed(), seed##_last_ = last_seed(usual); seed <= seed##_last_; seed++)
// NOLINTEND(bugprone-macro-parentheses)
uint64_t first_seed(void);
uint64_t last_seed(uint64_t usual);

// Evenly from `least` to `most`.
float random_between(rng *random, float least, float most);
// Evenly in its logarithm, and now and then one of the two ends exactly. Both must be positive.
float random_scale(rng *random, float least, float most);

// Of any type. Nothing is thinner than RANDOM_LENGTH_MIN, so a short shape is stout.
shape random_shape_of_length(rng *random, float length, float aspect_max);
// Of any type, length and aspect ratio.
shape random_body_shape(rng *random);
// A dynamic body at rest, with any rotation, density, friction and restitution. Each of the last three is
// often its default, and friction and restitution are sometimes 0 and 1.
entity_def random_body(rng *random, const world *sim, shape form, double x, double y, double z);
// From 10 to 240 Hz, and most often 60.
uint32_t random_tick_rate(rng *random);

// Such as "capsule 0.03 x 0.6", for a failure's message. It lasts until the program ends.
const char *shape_text(const shape *form);
