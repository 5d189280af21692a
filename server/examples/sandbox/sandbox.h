// What the sandbox and its clients agree on, besides the names of fields.
#pragma once

#include <farfield/rules.h>

#define SANDBOX_ID "sandbox"

// Held in far_input.buttons. Each acts along the input's yaw and pitch, from the eyes.
enum {
    BUTTON_DIG = 1 << 8,
    BUTTON_BUILD = 1 << 9,
    BUTTON_SHOOT = 1 << 10
};

#define EYE_METRES 0.6f // above a character's centre
#define REACH_METRES 5.0f
#define SHOT_METRES 80.0f

// The world file names these.
enum {
    MATERIAL_AIR = 0,
    MATERIAL_STONE = 1,
    MATERIAL_DIRT = 2,
    MATERIAL_GRASS = 3,
    MATERIAL_BRICK = 10,
    MATERIAL_BEDROCK = 11
};

extern const far_rules sandbox_rules;
