// The random numbers that players must not foresee: a game's rolls, and where a body is placed.
//
// They are ChaCha20's key stream under the world's secret seed. The only state is a counter, which is in the
// hash and is no secret. The key is in the settings, and in no hash. A world that has no secret, such as an
// offline run, takes SplitMix64 over the same counter instead.
#pragma once

#include "common/base/chacha20.h"

#include <stdbool.h>

// Traces hold these numbers.
typedef enum {
    SECRET_NONE = 0,
    SECRET_FIXED = 1, // by a world file, or by the recording that a data directory was branched from
    SECRET_DRAWN = 2, // by a server, for its data directory alone
} secret_source;

typedef struct {
    secret_source source;
    uint8_t key[CHACHA20_KEY_BYTES];
} secret_seed;

// Each is a nonce, so no two share a number.
typedef enum {
    DICE_FOR_GAME = 0,
    DICE_FOR_JOINS = 1
} dice_purpose;

// Set the first three, and leave the rest zero.
typedef struct {
    const secret_seed *secret; // borrowed
    dice_purpose purpose;
    uint64_t counter;

    bool has_block;
    uint64_t block_number;
    uint32_t block[CHACHA20_BLOCK_WORDS];
} dice;

// Draw once a statement: compilers evaluate arguments in different orders.
// In [0, bound).
uint32_t dice_below(dice *chance, uint32_t bound);
// In [0, 1).
float dice_unit(dice *chance);
