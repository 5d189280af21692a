// The three ways that an entity's state is written: exact, whole, or as a difference from a baseline.
// Readers fail on a value out of range.
#pragma once

#include "protocol/snapshot/bits.h"
#include "protocol/snapshot/motion.h"

enum {
    STATE_CODE_BYTES_MAX = 128 // of any one of them
};

// Chunks are written relative to `centre`. Velocities are not written, and read as 0.
void put_exact_pose(bit_writer *writer, chunk_coord centre, const body_state *state);
void take_exact_pose(bit_reader *reader, chunk_coord centre, body_state *state);

void put_whole_motion(bit_writer *writer, const snapshot_parameters *parameters, chunk_coord centre,
                      chunk_coord chunk, const quantised_motion *motion);
void take_whole_motion(bit_reader *reader, const snapshot_parameters *parameters, chunk_coord centre,
                       chunk_coord *chunk, quantised_motion *motion);

// False, with nothing written, when `now` is too far from its prediction, or only one has a stance.
bool put_motion_delta(bit_writer *writer, const snapshot_parameters *parameters, const quantised_motion *base,
                      uint32_t ticks, const quantised_motion *now);
void take_motion_delta(bit_reader *reader, const snapshot_parameters *parameters,
                       const quantised_motion *base, uint32_t ticks, quantised_motion *now);
