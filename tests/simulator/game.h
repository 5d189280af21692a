// The game that some simulated worlds run. It has fields of every scope and visibility.
#pragma once

#include "farfield/game.h"

enum {
    CHANGES_MAX = 512 // that an operator asks for in one run
};

typedef struct {
    uint32_t beats;
    uint8_t commands[CHANGES_MAX]; // how often the admin command {"change": N} has run
} world_record;

typedef struct {
    uint32_t joins;
    int32_t secret;
} player_record;

typedef struct {
    uint32_t visits;
} chunk_record;

// Of the kind "prop".
typedef struct {
    uint32_t knocks;
    char label[16];
} prop_record;

// It sends each client's message straight back.
extern const far_game SIMULATED_GAME;
