// Writes and reads little-endian values.
#include "common/base/bytes.h"

#include "common/base/memory.h"

void writer_free(byte_writer *writer) {
    if (!writer->fixed) {
        memory_free(writer->data);
    }
    *writer = (byte_writer){0};
}

uint8_t *writer_extend(byte_writer *writer, size_t bytes) {
    if (!writer->fixed && (!writer->data || bytes > writer->capacity - writer->size)) {
        writer->data = array_grow(writer->data, &writer->capacity, writer->size + bytes, 1);
    }
    if (writer->failed || bytes > writer->capacity - writer->size) {
        writer->failed = true;
        return NULL;
    }
    writer->size += bytes;
    return writer->data + writer->size - bytes;
}

void write_bytes(byte_writer *writer, const void *data, size_t bytes) {
    uint8_t *to = writer_extend(writer, bytes);
    if (to && bytes) {
        memcpy(to, data, bytes);
    }
}

static inline void write_integer(byte_writer *writer, uint64_t value, size_t bytes) {
    uint8_t *to = writer_extend(writer, bytes);
    if (to) {
        store_little_endian(to, value, bytes);
    }
}

void write_u8(byte_writer *writer, uint8_t value) {
    write_integer(writer, value, 1);
}

void write_u16(byte_writer *writer, uint16_t value) {
    write_integer(writer, value, 2);
}

void write_u32(byte_writer *writer, uint32_t value) {
    write_integer(writer, value, 4);
}

void write_u64(byte_writer *writer, uint64_t value) {
    write_integer(writer, value, 8);
}

void write_f32(byte_writer *writer, float value) {
    write_integer(writer, float_bits(value), 4);
}

void write_varint(byte_writer *writer, uint64_t value) {
    for (; value >= 0x80; value >>= 7) {
        write_u8(writer, (uint8_t)(value | 0x80));
    }
    write_u8(writer, (uint8_t)value);
}

void write_signed_varint(byte_writer *writer, int64_t value) {
    write_varint(writer, zigzag(value));
}

void write_text(byte_writer *writer, const char *text) {
    size_t length = strlen(text);
    write_varint(writer, length);
    write_bytes(writer, text, length);
}

size_t writer_begin_sized(byte_writer *writer) {
    write_u8(writer, 0); // room for most lengths
    return writer->size;
}

void writer_end_sized(byte_writer *writer, size_t start) {
    size_t bytes = writer->size - start;
    if (bytes < 0x80 && !writer->failed) {
        writer->data[start - 1] = (uint8_t)bytes;
        return;
    }
    uint8_t digits[10];
    byte_writer length = writer_over(digits, sizeof digits);
    write_varint(&length, bytes);
    if (writer_extend(writer, length.size - 1)) {
        memmove(writer->data + start + length.size - 1, writer->data + start, bytes);
        memcpy(writer->data + start - 1, digits, length.size);
    }
}

const uint8_t *reader_take(byte_reader *reader, size_t bytes) {
    if (reader->failed || bytes > reader_left(reader)) {
        reader->failed = true;
        return NULL;
    }
    reader->offset += bytes;
    return reader->data ? reader->data + reader->offset - bytes : (const uint8_t *)"";
}

void read_bytes(byte_reader *reader, void *to, size_t bytes) {
    const uint8_t *from = reader_take(reader, bytes);
    if (from) {
        memcpy(to, from, bytes);
    } else {
        memset(to, 0, bytes);
    }
}

static inline uint64_t read_integer(byte_reader *reader, size_t bytes) {
    const uint8_t *from = reader_take(reader, bytes);
    return from ? load_little_endian(from, bytes) : 0;
}

uint8_t read_u8(byte_reader *reader) {
    return (uint8_t)read_integer(reader, 1);
}

uint16_t read_u16(byte_reader *reader) {
    return (uint16_t)read_integer(reader, 2);
}

uint32_t read_u32(byte_reader *reader) {
    return (uint32_t)read_integer(reader, 4);
}

uint64_t read_u64(byte_reader *reader) {
    return read_integer(reader, 8);
}

float read_f32(byte_reader *reader) {
    const uint32_t exponent = 0x7f800000;
    uint32_t bits = read_u32(reader);
    if ((bits & exponent) == exponent) {
        reader->failed = true;
        return 0;
    }
    return float_from_bits(bits);
}

uint64_t read_varint(byte_reader *reader) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = read_u8(reader);
        if (reader->failed || (shift == 63 && byte > 1)) {
            break;
        }
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    reader->failed = true;
    return 0;
}

int64_t read_signed_varint(byte_reader *reader) {
    return unzigzag(read_varint(reader));
}

uint64_t read_varint_up_to(byte_reader *reader, uint64_t most) {
    uint64_t value = read_varint(reader);
    if (value > most) {
        reader->failed = true;
        return 0;
    }
    return value;
}

uint64_t reader_expect_known(byte_reader *reader, uint64_t value, uint64_t newest) {
    if (value > newest) {
        reader->unknown |= !reader->failed;
        reader->failed = true;
        return 0;
    }
    return value;
}

uint64_t read_known_varint(byte_reader *reader, uint64_t newest) {
    return reader_expect_known(reader, read_varint(reader), newest);
}

void read_text(byte_reader *reader, char *to, size_t capacity) {
    memset(to, 0, capacity);
    size_t length = (size_t)read_varint_up_to(reader, capacity - 1);
    read_bytes(reader, to, length);
    if (strlen(to) != length) {
        reader->failed = true;
    }
}
