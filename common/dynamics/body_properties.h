// A body's plain properties. A row gives a property its member of body_def, default, check, bytes, digest,
// equality, change bit, JSON and schema, and copies it to and from the member of far_body that has its name.
#pragma once

#include "common/base/bytes.h"
#include "common/terrain/material.h"

// ROW(type, name, NAME, change bit, flag, default, low, high, help)
//
// The type is float, uint32_t or bool. `low` and `high` bound a float, and are 0 for the others. CHANGE_NAME
// is 1 << the change bit, which traces hold.
//
// The flag is a bit of the body's flags, which is set when the property differs from its default. Only then
// is the value stored and hashed, so give a new row the next free flag, and what is already stored keeps its
// bytes and its hash. The rows with a flag of 0 are stored for every body.
#define BODY_PROPERTIES(ROW)                                                                                 \
    ROW(float, density, DENSITY, 8, 0, 1000, 0.01, 1e6, "In kilograms a cubic metre.")                       \
    ROW(float, friction, FRICTION, 9, 0, 0.6, 0, 100, "A pair uses the geometric mean.")                     \
    ROW(float, restitution, RESTITUTION, 10, 0, 0, 0, 1, "How well it bounces.")                             \
    ROW(float, gravity_scale, GRAVITY_SCALE, 11, 0, 1, -100, 100, "Multiplies the world's gravity.")         \
    ROW(float, linear_damping, LINEAR_DAMPING, 12, 0, 0, 0, 1000, "Per second.")                             \
    ROW(float, angular_damping, ANGULAR_DAMPING, 13, 0, 0, 0, 1000, "Per second.")                           \
    ROW(uint32_t, layer, LAYER, 14, 0, 1, 0, 0, "A bit for each layer that it is on.")                       \
    ROW(uint32_t, mask, MASK, 15, 0, UINT32_MAX, 0, 0, "A bit for each layer that it meets.")                \
    ROW(bool, sensor, SENSOR, 16, 1, false, 0, 0, "Reports overlaps, and pushes nothing.")                   \
    ROW(float, rolling_resistance, ROLLING_RESISTANCE, 18, 8, ROLLING_RESISTANCE_DEFAULT, 0, 1,              \
        "The steepest gradient on which a ball stays still. A pair uses the geometric mean.")

// The flags that are no row's, since they follow from a character's settings.
enum {
    BODY_FLAG_CHARACTER = 2,
    BODY_FLAG_PASSES_CHARACTERS = 4,
};

#define BODY_PROPERTY_INDEX(type, name, NAME, ...) BODY_PROPERTY_##NAME,
enum {
    BODY_PROPERTIES(BODY_PROPERTY_INDEX) BODY_PROPERTY_COUNT
};

typedef enum {
    PROPERTY_FLOAT,
    PROPERTY_UNSIGNED,
    PROPERTY_BOOL
} property_type;

// A row as data, for the code that walks them all.
typedef struct {
    const char *name;
    property_type type;
    size_t offset; // in a body_def
    uint32_t change, flag;
    float low, high;
} body_property;

extern const body_property body_properties[BODY_PROPERTY_COUNT];
