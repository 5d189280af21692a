// Puts the ends of ranges in place of single values. libFuzzer's own mutations seldom do, because a varint
// or a number in text changes its length as it grows.
#include "tests/fuzz/fuzz.h"

#include "common/base/random.h"

#include <float.h>
#include <stdio.h>

static void write_extreme_varint(byte_writer *out, rng *chance) {
    uint32_t power = rng_below(chance, 65);
    write_varint(out, (power < 64 ? UINT64_C(1) << power : 0) + rng_below(chance, 4) - 2);
}

static float extreme_float(rng *chance) {
    static const float values[] = {0,   1e-45f, FLT_MIN, 1e-20f, 0.005f, 0.01f, 1,     32,    64,     100,
                                   200, 1000,   4096,    65535,  1e6f,   1e10f, 1e19f, 1e30f, FLT_MAX};
    float value = values[rng_below(chance, COUNT_OF(values))];
    return rng_below(chance, 3) ? value : -value;
}

static void write_extreme_number(byte_writer *out, rng *chance) {
    char text[32];
    if (rng_below(chance, 2)) {
        (void)snprintf(text, sizeof text, "%g", (double)extreme_float(chance));
    } else {
        uint32_t power = rng_below(chance, 65);
        unsigned long long value = (power < 64 ? 1ull << power : 0) - rng_below(chance, 2);
        (void)snprintf(text, sizeof text, "%s%llu", rng_below(chance, 3) ? "" : "-", value);
    }
    write_bytes(out, text, strlen(text));
}

static bool is_in_number(uint8_t byte) {
    return (byte >= '0' && byte <= '9') || byte == '.' || byte == '-';
}

size_t mutate_value(uint8_t *data, size_t size, size_t capacity, bool is_text, uint64_t seed) {
    rng chance = {seed};
    uint8_t bytes[32];
    byte_writer value = writer_over(bytes, sizeof bytes);
    size_t start = rng_below(&chance, (uint32_t)size);
    size_t end = start;
    if (is_text) {
        for (; start < size && !is_in_number(data[start]); start++) {
        }
        for (end = start; end < size && is_in_number(data[end]); end++) {
        }
        write_extreme_number(&value, &chance);
    } else if (rng_below(&chance, 2)) {
        while (end < size && data[end++] >= 0x80) {
        }
        write_extreme_varint(&value, &chance);
    } else {
        end += 4;
        write_f32(&value, extreme_float(&chance));
    }
    if (end == start || end > size || size - (end - start) + value.size > capacity) {
        return 0;
    }
    memmove(data + start + value.size, data + end, size - end);
    memcpy(data + start, bytes, value.size);
    return size - (end - start) + value.size;
}
