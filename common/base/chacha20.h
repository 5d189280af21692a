// The block function of ChaCha20, by Daniel J. Bernstein, in its first form: a 64-bit counter and a 64-bit
// nonce. It is here because the simulation links no library on some of its targets.
#pragma once

#include <stdint.h>

enum {
    CHACHA20_KEY_BYTES = 32,
    CHACHA20_BLOCK_WORDS = 16
};

// The key stream's block of that number, as the little-endian words that make it up.
void chacha20_block(const uint8_t key[CHACHA20_KEY_BYTES], uint64_t nonce, uint64_t counter,
                    uint32_t block[CHACHA20_BLOCK_WORDS]);
