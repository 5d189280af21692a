// Plays the golden scenes. It needs only common/, server/sim/ and the C library, so it runs on any target.
#pragma once

#include "server/sim/world.h"

// A scene is played in parts, each of which gives a line: its name, the tick, the world's hash, and a digest
// of every hash, event and answer in that part. The first line of all is the simulation revision.
enum {
    GOLDEN_PARTS = 4
};

// Appends the lines to `report`, and a save from the middle of each scene to `saves`.
void golden_play(const world_options *options, byte_writer *report, byte_writer *saves);

// Plays the second half of each scene from its save. The first half's lines are kept with the save, so the
// report is the same.
bool golden_resume(const world_options *options, byte_reader *saves, byte_writer *report, failure *why);
