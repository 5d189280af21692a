// What the race and its clients agree on, besides the names of fields.
#pragma once

#define RACE_ID "race"
// The one message that a client sends: put my car back at the last gate.
#define RACE_RECOVER "recover"

enum {
    RACE_GATES_MAX = 32,
    RACE_RACERS_MAX = 32
};

// The world's field "phase".
typedef enum {
    RACE_LOBBY,
    RACE_COUNTDOWN,
    RACE_RUNNING,
    RACE_RESULTS
} race_phase;
