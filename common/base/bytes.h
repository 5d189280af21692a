// Explicit little-endian values in byte strings, for files, packets and hashes.
// Neither side checks each call: one that runs past its end sets `failed` and does nothing more.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// Zero is an empty writer that grows; free it with writer_free. writer_over makes a fixed one.
typedef struct {
    uint8_t *data;
    size_t size, capacity;
    bool fixed, failed;
} byte_writer;

typedef struct {
    const uint8_t *data;
    size_t size, offset;
    bool failed;
    bool unknown; // it failed on a type or a flag that a later release may have added
} byte_reader;

static inline uint32_t float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline void store_little_endian(uint8_t *to, uint64_t value, size_t bytes) {
#pragma GCC unroll 8
    for (size_t i = 0; i < bytes; i++) {
        to[i] = (uint8_t)(value >> (8 * i));
    }
}

static inline uint64_t load_little_endian(const uint8_t *from, size_t bytes) {
    uint64_t value = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < bytes; i++) {
        value |= (uint64_t)from[i] << (8 * i);
    }
    return value;
}

typedef union {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
} any_number;

// These two are for an unsigned integer of 1, 2, 4 or 8 bytes in the machine's own order.
static inline uint64_t load_native(const void *from, size_t bytes) {
    any_number number = {.u64 = 0};
    memcpy(&number, from, bytes);
    return bytes == 1 ? number.u8 : bytes == 2 ? number.u16 : bytes == 4 ? number.u32 : number.u64;
}

static inline void store_native(void *to, uint64_t bits, size_t bytes) {
    any_number number = bytes == 1   ? (any_number){.u8 = (uint8_t)bits}
                        : bytes == 2 ? (any_number){.u16 = (uint16_t)bits}
                        : bytes == 4 ? (any_number){.u32 = (uint32_t)bits}
                                     : (any_number){.u64 = bits};
    memcpy(to, &number, bytes);
}

static inline uint64_t zigzag(int64_t value) {
    return ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0);
}

static inline int64_t unzigzag(uint64_t coded) {
    return (int64_t)((coded >> 1) ^ (0 - (coded & 1)));
}

static inline byte_writer writer_over(void *buffer, size_t capacity) {
    return (byte_writer){.data = buffer, .capacity = capacity, .fixed = true};
}

void writer_free(byte_writer *writer);

// Appends `bytes` unset bytes and returns them, or NULL when a fixed writer has no room.
uint8_t *writer_extend(byte_writer *writer, size_t bytes);

void write_bytes(byte_writer *writer, const void *data, size_t bytes);
void write_u8(byte_writer *writer, uint8_t value);
void write_u16(byte_writer *writer, uint16_t value);
void write_u32(byte_writer *writer, uint32_t value);
void write_u64(byte_writer *writer, uint64_t value);
void write_f32(byte_writer *writer, float value);
// LEB128: seven bits a byte, lowest first. The signed form is zigzag coded first.
void write_varint(byte_writer *writer, uint64_t value);
void write_signed_varint(byte_writer *writer, int64_t value);
// A varint length, then the bytes with no terminator.
void write_text(byte_writer *writer, const char *text);
// What is written between these two gets its length before it, as a varint. Give the second what the first
// returned.
size_t writer_begin_sized(byte_writer *writer);
void writer_end_sized(byte_writer *writer, size_t start);

static inline byte_reader reader_over(const void *data, size_t size) {
    return (byte_reader){.data = data, .size = size};
}

static inline size_t reader_left(const byte_reader *reader) {
    return reader->size - reader->offset;
}

// Passes over `bytes` bytes and returns them, or NULL when fewer are left.
const uint8_t *reader_take(byte_reader *reader, size_t bytes);

// After a failure these give zeros.
void read_bytes(byte_reader *reader, void *to, size_t bytes);
uint8_t read_u8(byte_reader *reader);
uint16_t read_u16(byte_reader *reader);
uint32_t read_u32(byte_reader *reader);
uint64_t read_u64(byte_reader *reader);
// Fails on NaN and infinity, which no stored or sent value may hold.
float read_f32(byte_reader *reader);
uint64_t read_varint(byte_reader *reader);
int64_t read_signed_varint(byte_reader *reader);
// A varint that fails above `most`.
uint64_t read_varint_up_to(byte_reader *reader, uint64_t most);
// The same for a type or for flags, to which later releases may add: above `newest` it also sets `unknown`.
uint64_t read_known_varint(byte_reader *reader, uint64_t newest);
// That check, for a value that has been read already.
uint64_t reader_expect_known(byte_reader *reader, uint64_t value, uint64_t newest);
// Fails when the text holds a zero byte or does not fit with its terminator. Zeroes the rest of `to`.
void read_text(byte_reader *reader, char *to, size_t capacity);
