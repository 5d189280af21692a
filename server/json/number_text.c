// Writes numbers as decimal text.
#include "server/json/number_text.h"

#include "common/base/bytes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// Every power of ten that a double holds exactly.
static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

size_t unsigned_to_text(uint64_t value, char *text) {
    char digits[20];
    size_t count = 0;
    do {
        digits[sizeof digits - ++count] = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0);
    memcpy(text, digits + sizeof digits - count, count);
    return count;
}

size_t signed_to_text(int64_t value, char text[NUMBER_TEXT_BYTES]) {
    size_t sign = value < 0;
    text[0] = '-';
    return sign + unsigned_to_text(sign ? 0 - (uint64_t)value : (uint64_t)value, text + sign);
}

// `digits` / 10^`places`, with an exponent where that would begin with many zeros.
static size_t place_point(uint64_t digits, size_t places, char *text) {
    char figures[20];
    size_t count = unsigned_to_text(digits, figures);
    size_t exponent = places >= count + 6 ? places - count + 1 : 0;
    places -= exponent;
    size_t whole = count > places ? count - places : 0;
    char *end = text;
    *end = '0';
    memcpy(end, figures, whole);
    end += whole > 0 ? whole : 1;
    if (places > 0) {
        *end++ = '.';
        memset(end, '0', places);
        end += places;
        memcpy(end - (count - whole), figures + whole, count - whole);
    }
    if (exponent > 0) {
        *end++ = 'e';
        *end++ = '-';
        end += unsigned_to_text(exponent, end);
    }
    return (size_t)(end - text);
}

// Tries ever more decimal places. One division of exact doubles is correctly rounded, so when its result
// is strictly between the midpoints around `value`, the decimal itself is too. 0 when none fits.
static size_t positive_float_to_text(float value, char *text) {
    double exact = (double)value;
    double low = (exact + (double)float_from_bits(float_bits(value) - 1)) / 2;
    double high = (exact + (double)float_from_bits(float_bits(value) + 1)) / 2;
    for (size_t places = 0; places < sizeof powers / sizeof *powers; places++) {
        int64_t digits = (int64_t)(exact * powers[places] + 0.5); // NOLINT(bugprone-incorrect-roundings)
        double read_back = (double)digits / powers[places];
        if (read_back > low && read_back < high) {
            return place_point((uint64_t)digits, places, text);
        }
    }
    return 0;
}

size_t float_to_text(float value, char text[NUMBER_TEXT_BYTES]) {
    size_t sign = float_bits(value) >> 31;
    float size = fabsf(value);
    text[0] = '-';
    if (size == 0) {
        text[sign] = '0';
        return sign + 1;
    }
    size_t length = size < 0x1p24f ? positive_float_to_text(size, text + sign) : 0;
    for (int digits = 1; length == 0; digits++) {
        int written = snprintf(text + sign, NUMBER_TEXT_BYTES - 1, "%.*g", digits, (double)size);
        double read_back = strtod(text + sign, NULL);
        if (digits == 9 ||
            (read_back < 0x1.ffffffp127 && (float)read_back == size && strtof(text + sign, NULL) == size)) {
            length = (size_t)written;
        }
    }
    return sign + length;
}

size_t double_to_text(double value, char text[NUMBER_TEXT_BYTES]) {
    // %g drops trailing zeros, so 15 digits also covers every shorter form of a normal double.
    for (int digits = 15;; digits++) {
        int written = snprintf(text, NUMBER_TEXT_BYTES, "%.*g", digits, value);
        if (digits == 17 || strtod(text, NULL) == value) {
            return (size_t)written;
        }
    }
}
