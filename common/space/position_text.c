// Converts coordinates to and from decimal text and doubles.
#include "common/space/position_text.h"

#include "common/space/lattice.h"

enum {
    WHOLE_DIGITS = 19, // 10^19 m is out of range whatever the origin
    // Half a lattice step has this many decimal places, so later ones can only break a tie.
    FRACTION_DIGITS = LATTICE_BITS + 1,
};

// The parts of a number as it was written.
typedef struct {
    bool negative;
    const char *digits, *digits_end; // may hold a point
    int64_t first_place;             // the power of ten that the first digit stands for
} written_number;

// Its size, by decimal place.
typedef struct {
    uint64_t whole;
    uint8_t fraction[FRACTION_DIGITS];
    bool more; // a later digit is not 0
} decimal_magnitude;

static bool take_char(const char **next, const char *end, char wanted) {
    bool found = *next < end && **next == wanted;
    *next += found;
    return found;
}

static bool take_sign(const char **next, const char *end) {
    return !take_char(next, end, '+') && take_char(next, end, '-');
}

static size_t take_digits(const char **next, const char *end) {
    const char *start = *next;
    while (*next < end && **next >= '0' && **next <= '9') {
        ++*next;
    }
    return (size_t)(*next - start);
}

static bool take_exponent(const char **next, const char *end, int64_t *exponent) {
    // Longer than any text, so a larger exponent would give the same result.
    const int64_t saturated = (int64_t)1 << 56;
    bool negative = take_sign(next, end);
    const char *digits = *next;
    size_t count = take_digits(next, end);
    int64_t size = 0;
    for (size_t i = 0; i < count && size < saturated; i++) {
        size = size * 10 + (digits[i] - '0');
    }
    *exponent = negative ? -size : size;
    return count > 0;
}

static bool scan_number(const char *next, const char *end, written_number *number) {
    number->negative = take_sign(&next, end);
    number->digits = next;
    size_t whole_digits = take_digits(&next, end);
    if (whole_digits == 0 || (take_char(&next, end, '.') && take_digits(&next, end) == 0)) {
        return false;
    }
    number->digits_end = next;
    int64_t exponent = 0;
    if ((take_char(&next, end, 'e') || take_char(&next, end, 'E')) && !take_exponent(&next, end, &exponent)) {
        return false;
    }
    number->first_place = (int64_t)whole_digits - 1 + exponent;
    return next == end;
}

// False when the whole part has too many digits.
static bool place_digits(const written_number *number, decimal_magnitude *size) {
    int64_t place = number->first_place;
    for (const char *next = number->digits; next < number->digits_end; next++) {
        if (*next == '.') {
            continue;
        }
        uint8_t digit = (uint8_t)(*next - '0');
        if (place >= WHOLE_DIGITS && digit != 0) {
            return false;
        }
        if (place >= 0) {
            size->whole = size->whole * 10 + digit;
        } else if (place >= -FRACTION_DIGITS) {
            size->fraction[-place - 1] = digit;
        } else if (digit != 0) {
            size->more = true;
        }
        place--;
    }
    for (; place >= 0 && size->whole != 0; place--) {
        size->whole *= 10;
    }
    return true;
}

static lattice_length round_to_lattice(const decimal_magnitude *size, bool *exact) {
    // Long multiplication by 2^20: what is carried past the point is the count of half steps.
    uint32_t half_steps = 0;
    bool left_over = size->more;
    for (int i = FRACTION_DIGITS - 1; i >= 0; i--) {
        uint32_t product = ((uint32_t)size->fraction[i] << (LATTICE_BITS + 1)) + half_steps;
        left_over = left_over || product % 10 != 0;
        half_steps = product / 10;
    }
    bool half = half_steps & 1;
    uint32_t steps = half_steps >> 1;
    steps += half && (left_over || (steps & 1));
    *exact = !half && !left_over;
    return lattice_carry((int64_t)(size->whole >> CHUNK_METRE_BITS),
                         (int64_t)(size->whole % FAR_CHUNK_METRES << LATTICE_BITS) + steps);
}

static conversion store_converted(lattice_length length, bool exact, int axis, far_position *at) {
    if (!lattice_in_range(length)) {
        return CONVERSION_OUT_OF_RANGE;
    }
    lattice_store(length, axis, at);
    return exact ? CONVERSION_EXACT : CONVERSION_ROUNDED;
}

conversion position_axis_from_text(const char *text, size_t length, int64_t origin_metres, int axis,
                                   far_position *at) {
    written_number number;
    if (length == 0 || !scan_number(text, text + length, &number)) {
        return CONVERSION_MALFORMED;
    }
    decimal_magnitude size = {0};
    if (!place_digits(&number, &size)) {
        return CONVERSION_OUT_OF_RANGE;
    }
    bool exact = false;
    lattice_length value = round_to_lattice(&size, &exact);
    if (number.negative) {
        value = lattice_negate(value);
    }
    return store_converted(lattice_add(value, lattice_of_metres(origin_metres)), exact, axis, at);
}

void position_axis_to_text(const far_position *at, int axis, char text[COORDINATE_TEXT_BYTES]) {
    const int32_t fraction_mask = (1 << LATTICE_BITS) - 1;
    lattice_length size = lattice_of_axis(at, axis);
    if (size.chunks < 0) {
        *text++ = '-';
        size = lattice_negate(size);
    }
    uint64_t whole = (uint64_t)size.chunks * FAR_CHUNK_METRES + (uint64_t)(size.steps >> LATTICE_BITS);
    char reversed[WHOLE_DIGITS + 1];
    int count = 0;
    do {
        reversed[count++] = (char)('0' + whole % 10);
        whole /= 10;
    } while (whole != 0);
    while (count > 0) {
        *text++ = reversed[--count];
    }
    int32_t fraction = size.steps & fraction_mask;
    if (fraction != 0) {
        *text++ = '.';
    }
    for (; fraction != 0; fraction &= fraction_mask) {
        fraction *= 10;
        *text++ = (char)('0' + (fraction >> LATTICE_BITS));
    }
    *text = '\0';
}
