// A square of sixteen words is stirred ten times along its columns and its diagonals, and added to itself.
#include "common/base/chacha20.h"

#include "common/base/bytes.h"

static uint32_t rotate_left(uint32_t word, int bits) {
    return word << bits | word >> (32 - bits);
}

static inline void quarter_round(uint32_t *square, int a, int b, int c, int d) {
    square[a] += square[b];
    square[d] = rotate_left(square[d] ^ square[a], 16);
    square[c] += square[d];
    square[b] = rotate_left(square[b] ^ square[c], 12);
    square[a] += square[b];
    square[d] = rotate_left(square[d] ^ square[a], 8);
    square[c] += square[d];
    square[b] = rotate_left(square[b] ^ square[c], 7);
}

void chacha20_block(const uint8_t key[CHACHA20_KEY_BYTES], uint64_t nonce, uint64_t counter,
                    uint32_t block[CHACHA20_BLOCK_WORDS]) {
    uint32_t start[CHACHA20_BLOCK_WORDS] = {
        [12] = (uint32_t)counter, (uint32_t)(counter >> 32), (uint32_t)nonce, (uint32_t)(nonce >> 32)};
    for (size_t i = 0; i < 4; i++) {
        start[i] = (uint32_t)load_little_endian((const uint8_t *)"expand 32-byte k" + 4 * i, 4);
    }
    for (size_t i = 0; i < 8; i++) {
        start[4 + i] = (uint32_t)load_little_endian(key + 4 * i, 4);
    }
    memcpy(block, start, sizeof start);
    for (int double_round = 0; double_round < 10; double_round++) {
        for (int i = 0; i < 4; i++) {
            quarter_round(block, i, 4 + i, 8 + i, 12 + i);
        }
        for (int i = 0; i < 4; i++) {
            quarter_round(block, i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4);
        }
    }
    for (size_t i = 0; i < CHACHA20_BLOCK_WORDS; i++) {
        block[i] += start[i];
    }
}
