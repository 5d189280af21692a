// Makes a trace that stands alone out of part of a recording.
#pragma once

#include "server/trace/replay.h"
#include "server/trace/writer.h"

// Writes the player's world as a keyframe, and then what it plays up to tick `to`. The hashes are the
// recorded ones, so a divergence, or a last tick that crashed, is kept. With no ticks it is a save.
bool trace_cut(trace_replay *replay, uint64_t to, trace_sink sink, failure *why);
