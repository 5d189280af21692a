// Plays the golden scenes. It needs only common/, server/sim/ and the C library, so it runs on any target.
#pragma once

#include "server/sim/world.h"

// A scene is played in parts, each of which gives a line of a report: its name, the tick, the world's hash,
// and a digest of every hash, event and answer in that part. hashes.txt is the first halves' report, which
// begins with the simulation revision and the self-test's digest, and then the second halves'.
enum {
    GOLDEN_PARTS = 4
};

// Plays the first half of each scene and saves it. Unless `second_report` is NULL, it then plays on.
void golden_play(const world_options *options, byte_writer *report, byte_writer *saves,
                 byte_writer *second_report);

// Plays the second halves from the saves.
bool golden_resume(const world_options *options, byte_reader *saves, byte_writer *report, failure *why);
