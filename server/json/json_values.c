// Reads numbers, text and choices out of JSON values, exactly and within ranges.
#include "server/json/json.h"

#include "common/base/ensure.h"
#include "server/json/suggest.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

// [+-]digits[.digits][e[+-]digits], taken apart.
typedef struct {
    bool negative;
    const char *digits, *digits_end; // with the point, if there is one
    long whole_digits;               // how many of them the exponent leaves before the point
} number_parts;

static size_t digit_run(const char *text) {
    size_t count = 0;
    while (text[count] >= '0' && text[count] <= '9') {
        count++;
    }
    return count;
}

static bool split_decimal(const char *text, number_parts *parts) {
    parts->negative = *text == '-';
    parts->digits = text + (*text == '-' || *text == '+');
    size_t whole = digit_run(parts->digits);
    const char *end = parts->digits + whole;
    if (*end == '.' && digit_run(end + 1) > 0) {
        end += 1 + digit_run(end + 1);
    }
    parts->digits_end = end;
    parts->whole_digits = (long)whole;
    if (*end == 'e' || *end == 'E') {
        const char *digits = end + 1 + (end[1] == '-' || end[1] == '+');
        long exponent = strtol(end + 1, NULL, 10);
        long most = 10L * JSON_MAX_NUMBER_BYTES;
        parts->whole_digits += exponent > most ? most : exponent < -most ? -most : exponent;
        end = digit_run(digits) > 0 ? digits + digit_run(digits) : end;
    }
    return parts->digits_end > parts->digits && !*end && end - text <= JSON_MAX_NUMBER_BYTES;
}

// False when it has a fraction or does not fit.
static bool whole_magnitude(const number_parts *parts, uint64_t *magnitude) {
    uint64_t sum = 0;
    const char *next = parts->digits;
    for (long place = 0; next < parts->digits_end || (place < parts->whole_digits && sum > 0); place++) {
        next += next < parts->digits_end && *next == '.';
        uint64_t digit = next < parts->digits_end ? (uint64_t)(*next++ - '0') : 0;
        if (place >= parts->whole_digits ? digit != 0 : sum > (UINT64_MAX - digit) / 10) {
            return false;
        }
        sum = place < parts->whole_digits ? sum * 10 + digit : sum;
    }
    *magnitude = sum;
    return true;
}

bool text_to_signed(const char *text, int64_t min, int64_t max, int64_t *result, failure *why) {
    number_parts parts;
    uint64_t magnitude;
    if (split_decimal(text, &parts) && whole_magnitude(&parts, &magnitude) &&
        magnitude <= (uint64_t)INT64_MAX + parts.negative) {
        int64_t value = (int64_t)(parts.negative ? 0 - magnitude : magnitude);
        if (value >= min && value <= max) {
            *result = value;
            return true;
        }
    }
    return refuse(why, FAILURE_INVALID, NULL,
                  "expected a whole number from %" PRId64 " to %" PRId64 ", not '%.48s'", min, max, text);
}

bool text_to_unsigned(const char *text, uint64_t min, uint64_t max, uint64_t *result, failure *why) {
    number_parts parts;
    uint64_t value;
    if (split_decimal(text, &parts) && whole_magnitude(&parts, &value) && (!parts.negative || value == 0) &&
        value >= min && value <= max) {
        *result = value;
        return true;
    }
    return refuse(why, FAILURE_INVALID, NULL,
                  "expected a whole number from %" PRIu64 " to %" PRIu64 ", not '%.48s'", min, max, text);
}

bool text_to_double(const char *text, double *result, failure *why) {
    number_parts parts;
    double value = split_decimal(text, &parts) ? strtod(text, NULL) : (double)NAN;
    if (!isfinite(value)) {
        return refuse(why, FAILURE_INVALID, NULL, "expected a finite number, not '%.48s'", text);
    }
    *result = value;
    return true;
}

bool text_to_choice(const char *text, const char *const *choices, size_t *index, failure *why) {
    for (size_t i = 0; choices[i]; i++) {
        if (choices[i][0] && strcmp(text, choices[i]) == 0) {
            *index = i;
            return true;
        }
    }
    suggestion search = {.typed = text};
    for (size_t i = 0; choices[i]; i++) {
        if (choices[i][0]) {
            suggestion_offer(&search, choices[i]);
        }
    }
    return refuse(why, FAILURE_INVALID, NULL, "unknown value \"%.64s\"; %s", text,
                  suggestion_advice(&search));
}

static bool has_type(const json *value, json_type type) {
    return value && json_type_of(value) == type;
}

static bool check_whole_type(const json *value, bool wide, failure *why) {
    return has_type(value, JSON_NUMBER) || (wide && has_type(value, JSON_TEXT)) ||
           json_refuse_type(value, "a whole number", why);
}

bool json_read_signed(const json *value, int64_t min, int64_t max, int64_t *result, failure *why) {
    return check_whole_type(value, min < INT32_MIN || max > UINT32_MAX, why) &&
           text_to_signed(json_text(value), min, max, result, why);
}

bool json_read_unsigned(const json *value, uint64_t min, uint64_t max, uint64_t *result, failure *why) {
    return check_whole_type(value, max > UINT32_MAX, why) &&
           text_to_unsigned(json_text(value), min, max, result, why);
}

bool json_read_float(const json *value, float *result, failure *why) {
    if (!has_type(value, JSON_NUMBER)) {
        return json_refuse_type(value, "a number", why);
    }
    float number = strtof(json_text(value), NULL);
    if (!isfinite(number)) {
        return refuse(why, FAILURE_INVALID, NULL, "%.48s is too large to be finite", json_text(value));
    }
    *result = number;
    return true;
}

bool json_read_double(const json *value, double *result, failure *why) {
    return has_type(value, JSON_NUMBER) ? text_to_double(json_text(value), result, why)
                                        : json_refuse_type(value, "a number", why);
}

bool json_check_array(const json *value, size_t min, size_t max, failure *why) {
    if (!has_type(value, JSON_ARRAY)) {
        return json_refuse_type(value, "an array", why);
    }
    size_t count = json_count(value);
    if (count >= min && count <= max) {
        return true;
    }
    if (min == max) {
        return refuse(why, FAILURE_INVALID, NULL, "expected %zu items, not %zu", min, count);
    }
    // Past a handful, an upper bound is a limit on size rather than a matter of form.
    return refuse(why, count > max && max > 4 ? FAILURE_TOO_LARGE : FAILURE_INVALID, NULL,
                  "expected %zu to %zu items, not %zu", min, max, count);
}

bool json_read_floats(const json *value, size_t count, float *results, failure *why) {
    float numbers[4];
    ENSURE(count <= 4);
    if (!json_check_array(value, count, count, why)) {
        return false;
    }
    const json *item = json_first(value);
    for (size_t i = 0; i < count; i++, item = json_next(item)) {
        if (!json_read_float(item, &numbers[i], why)) {
            return false;
        }
    }
    memcpy(results, numbers, count * sizeof *numbers);
    return true;
}

bool json_read_vec3(const json *value, far_vec3 *result, failure *why) {
    float numbers[3] = {0};
    if (!json_read_floats(value, 3, numbers, why)) {
        return false;
    }
    *result = vec3(numbers[0], numbers[1], numbers[2]);
    return true;
}

bool json_read_three_doubles(const json *value, double results[3], failure *why) {
    double numbers[3];
    if (!json_check_array(value, 3, 3, why)) {
        return false;
    }
    const json *item = json_first(value);
    for (int axis = 0; axis < 3; axis++, item = json_next(item)) {
        if (!json_read_double(item, &numbers[axis], why)) {
            return false;
        }
    }
    memcpy(results, numbers, sizeof numbers);
    return true;
}

bool json_read_text(const json *value, char *result, size_t capacity, failure *why) {
    if (!has_type(value, JSON_TEXT)) {
        return json_refuse_type(value, "a string", why);
    }
    size_t bytes = strlen(json_text(value));
    if (bytes >= capacity) {
        return refuse(why, FAILURE_INVALID, NULL, "expected at most %zu bytes, not %zu", capacity - 1, bytes);
    }
    memset(result, 0, capacity);
    memcpy(result, json_text(value), bytes + 1);
    return true;
}

bool json_read_choice(const json *value, const char *const *choices, size_t *index, failure *why) {
    return has_type(value, JSON_TEXT) ? text_to_choice(json_text(value), choices, index, why)
                                      : json_refuse_type(value, "a string", why);
}

bool json_read_hex(const json *value, uint8_t *result, size_t capacity, size_t *size, failure *why) {
    if (!has_type(value, JSON_TEXT)) {
        return json_refuse_type(value, "a string of hexadecimal digits", why);
    }
    const char *text = json_text(value);
    size_t digits = strspn(text, "0123456789abcdefABCDEF");
    if (text[digits] || digits % 2 != 0 || digits / 2 > capacity) {
        return refuse(why, FAILURE_INVALID, NULL,
                      "expected two hexadecimal digits a byte, for up to %zu bytes", capacity);
    }
    *size = digits / 2;
    for (size_t i = 0; i < *size; i++) {
        char pair[3] = {text[2 * i], text[2 * i + 1]};
        result[i] = (uint8_t)strtoul(pair, NULL, 16);
    }
    return true;
}
