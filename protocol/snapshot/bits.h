// Strings of bits, lowest first in each byte, and the variable-length codes that snapshots use.
// Both sides touch eight bytes at a time, so a buffer needs BITS_SLACK_BYTES beyond its contents.
#pragma once

#include "common/base/bytes.h"

enum {
    BITS_SLACK_BYTES = 8,
    BITS_AT_ONCE = 56
};

// The caller makes sure of the room. Copy one to remember a place, and assign it back to undo.
typedef struct {
    uint8_t *data;
    size_t count;     // bits written
    uint64_t partial; // those in the last, unfinished byte
} bit_writer;

// Past the end it sets `failed` and gives zeros.
typedef struct {
    const uint8_t *data;
    size_t count, offset;
    bool failed;
} bit_reader;

static inline unsigned bit_length(uint64_t value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static inline uint64_t low_bits(uint64_t value, unsigned count) {
    return value & (((uint64_t)1 << count) - 1);
}

// One instruction where the processor allows, which compilers do not find in the portable form.
static inline uint64_t load_word(const uint8_t *from) {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    uint64_t word;
    memcpy(&word, from, sizeof word);
    return word;
#else
    return load_little_endian(from, 8);
#endif
}

static inline void store_word(uint8_t *to, uint64_t word) {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    memcpy(to, &word, sizeof word);
#else
    store_little_endian(to, word, 8);
#endif
}

// `value` must fit in `count` bits, and `count` in BITS_AT_ONCE.
static inline void put_bits(bit_writer *writer, uint64_t value, unsigned count) {
    unsigned used = writer->count & 7;
    uint64_t word = writer->partial | value << used;
    uint8_t *to = writer->data + writer->count / 8;
    writer->partial = word >> ((used + count) & 56);
    writer->count += count;
    store_word(to, word);
}

static inline void put_wide_bits(bit_writer *writer, uint64_t value, unsigned count) {
    unsigned first = count < 32 ? count : 32;
    put_bits(writer, low_bits(value, first), first);
    put_bits(writer, value >> first, count - first);
}

// Appends the first `count` bits of another buffer.
static inline void put_bit_string(bit_writer *writer, const uint8_t *from, size_t count) {
    for (size_t done = 0; done < count; done += BITS_AT_ONCE) {
        unsigned piece = count - done < BITS_AT_ONCE ? (unsigned)(count - done) : BITS_AT_ONCE;
        put_bits(writer, low_bits(load_word(from + done / 8), piece), piece);
    }
}

// The part of `value` above its `plain` low bits in unary, then those bits.
static inline void put_rice(bit_writer *writer, uint64_t value, unsigned plain) {
    unsigned zeros = (unsigned)(value >> plain);
    put_bits(writer, (low_bits(value, plain) << 1 | 1) << zeros, zeros + 1 + plain);
}

// That many zeros, then a one. At most 55.
static inline void put_unary(bit_writer *writer, unsigned zeros) {
    put_bits(writer, (uint64_t)1 << zeros, zeros + 1);
}

// Exp-Golomb code of the given order, for values below 2^62.
static inline void put_golomb(bit_writer *writer, uint64_t value, unsigned order) {
    uint64_t biased = value + ((uint64_t)1 << order);
    unsigned zeros = bit_length(biased >> (order + 1));
    unsigned tail = zeros + order;
    if (zeros + 1 + tail <= BITS_AT_ONCE) {
        put_bits(writer, (low_bits(biased, tail) << 1 | 1) << zeros, zeros + 1 + tail);
        return;
    }
    put_wide_bits(writer, (uint64_t)1 << zeros, zeros + 1);
    put_wide_bits(writer, low_bits(biased, tail), tail);
}

// The next BITS_AT_ONCE bits or more, which may run past the end.
static inline uint64_t peek_bits(const bit_reader *reader) {
    return load_word(reader->data + reader->offset / 8) >> (reader->offset & 7);
}

static inline bool skip_bits(bit_reader *reader, unsigned count) {
    if (count > reader->count - reader->offset) {
        reader->failed = true;
        reader->offset = reader->count;
        return false;
    }
    reader->offset += count;
    return true;
}

static inline uint64_t take_bits(bit_reader *reader, unsigned count) {
    uint64_t word = peek_bits(reader);
    return skip_bits(reader, count) ? low_bits(word, count) : 0;
}

static inline uint64_t take_wide_bits(bit_reader *reader, unsigned count) {
    unsigned first = count < 32 ? count : 32;
    uint64_t low = take_bits(reader, first);
    return low | take_bits(reader, count - first) << first;
}

// Fails on more than `most` zeros.
static inline unsigned take_unary(bit_reader *reader, unsigned most) {
    unsigned zeros = 0;
    while (!reader->failed && zeros <= most) {
        unsigned run = (unsigned)__builtin_ctzll(peek_bits(reader) | (uint64_t)1 << 32);
        zeros += run;
        (void)skip_bits(reader, run < 32 ? run + 1 : run);
        if (run < 32) {
            break;
        }
    }
    reader->failed |= zeros > most;
    return reader->failed ? 0 : zeros;
}

static inline uint64_t take_rice(bit_reader *reader, unsigned plain, unsigned most_zeros) {
    uint64_t word = peek_bits(reader);
    unsigned zeros = (unsigned)__builtin_ctzll(word | (uint64_t)1 << BITS_AT_ONCE);
    if (zeros <= most_zeros && zeros + 1 + plain <= BITS_AT_ONCE) {
        return skip_bits(reader, zeros + 1 + plain)
                   ? (uint64_t)zeros << plain | low_bits(word >> (zeros + 1), plain)
                   : 0;
    }
    uint64_t high = take_unary(reader, most_zeros);
    return high << plain | take_bits(reader, plain);
}

// Fails above `most`.
static inline uint64_t take_golomb(bit_reader *reader, unsigned order, uint64_t most) {
    unsigned tail = take_unary(reader, 62 - order) + order;
    uint64_t value = ((uint64_t)1 << tail | take_wide_bits(reader, tail)) - ((uint64_t)1 << order);
    reader->failed |= value > most;
    return reader->failed ? 0 : value;
}
