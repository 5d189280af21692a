// Roll number n is bytes 8 n to 8 n + 7 of the key stream.
#include "server/sim/dice.h"

#include "common/base/random.h"

enum {
    ROLLS_PER_BLOCK = CHACHA20_BLOCK_WORDS / 2
};

static uint64_t roll(dice *chance) {
    if (chance->secret->source == SECRET_NONE) {
        rng open = {chance->counter};
        uint64_t bits = rng_next(&open);
        chance->counter = open.state;
        return bits >> 32 << 32;
    }
    uint64_t block_number = chance->counter / ROLLS_PER_BLOCK;
    if (!chance->has_block || chance->block_number != block_number) {
        chacha20_block(chance->secret->key, chance->purpose, block_number, chance->block);
        chance->block_number = block_number;
        chance->has_block = true;
    }
    const uint32_t *words = &chance->block[2 * (chance->counter++ % ROLLS_PER_BLOCK)];
    return (uint64_t)words[1] << 32 | words[0];
}

// The top 32 bits of a 96-bit product.
uint32_t dice_below(dice *chance, uint32_t bound) {
    uint64_t bits = roll(chance);
    return (uint32_t)(((bits >> 32) * bound + ((bits & UINT32_MAX) * bound >> 32)) >> 32);
}

float dice_unit(dice *chance) {
    return (float)(roll(chance) >> 40) * 0x1p-24f;
}
