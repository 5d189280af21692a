// The JSON reader and the writer.
#include "tests/support/test.h"

#include "common/base/memory.h"
#include "common/base/random.h"
#include "server/json/json.h"
#include "server/json/json_writer.h"
#include "tests/support/answer.h"
#include "tests/support/scratch.h"

#include <cjson/cJSON.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const json_limits roomy = {1 << 24, 1 << 22};

static void release(void *document) {
    json_free(document);
}

static const json *parsed_bytes(const void *data, size_t size) {
    failure why;
    json_document *document = json_parse(data, size, roomy, NULL, &why);
    if (!document) {
        fail_msg("refused: %s", why.message);
    }
    return json_root(scratch_keep(document, release));
}

static const json *parsed(const char *text) {
    return parsed_bytes(text, strlen(text));
}

static const char *refusal(const void *data, size_t size, json_limits limits) {
    failure why;
    json_place place;
    assert_null(json_parse(data, size, limits, &place, &why));
    (void)json_explain(&why, "f", place);
    return scratch_text("%s", why.message);
}

TEST(malformed_text_is_refused_with_its_place_and_cause) {
    static const char *const cases[][2] = {
        {"", "f:1:1: the text is empty"},
        {"{} x", "f:1:4: expected nothing after"},
        {"{}\n{}", "f:2:1: expected nothing after"},
        {"{\"a\": 1,\r\n \"b\": 2, \"a\": 3}", "f:2:10: a: duplicate key \"a\""},
        {"{\"a\": [0, {\"k\": 1, \"\\u006b\": 2}]}", "f:1:20: a[1].k: duplicate key"},
        {"{\"v\": [1, NaN]}", "f:1:11: v[1]: expected a JSON value, not 'NaN'"},
        {"{\"v\": -Infinity}", "f:1:7: v: expected a finite number"},
        {"[01]", "not '01'"},
        {"[1.]", "not '1.'"},
        {"[.5]", "not '.5'"},
        {"[0x10]", "not '0x10'"},
        {"[1 2]", "f:1:4: expected ',' or ']'"},
        {"[1,,2]", "f:1:4: [1]: expected a JSON value"},
        {"[,]", "expected a JSON value"},
        {"{,}", "expected a key"},
        {"[1}", "expected ',' or ']'"},
        {"{\"a\" 1}", "expected ':'"},
        {"{\"a\":}", "a: expected a JSON value"},
        {"{'a': 1}", "plain double quotes"},
        {"[True]", "not 'True'"},
        {"{\"a\": [1", "ends too soon"},
        {"[\"a\nb\"]", "f:1:2: [0]: this string has no closing quote"},
        {"[\"a\\u0000b\"]", "\\u0000"},
        {"[\"\\ud800x\"]", "half a surrogate pair"},
        {"[\"\\udc00\"]", "half a surrogate pair"},
        {"[\"C:\\maps\"]", "write a backslash as"},
        {"[\"\xc3\xa9\xe9\"]", "f:1:4: byte 0xe9 is not valid UTF-8"},
        {"[\"\xc0\x80\"]", "not valid UTF-8"},
        {"[1] /* open", "never closed"},
        {"\r\r[x]", "f:3:2:"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_contains(refusal(cases[i][0], strlen(cases[i][0]), roomy), cases[i][1]);
    }
    assert_contains(refusal("{}\0{}", 5, roomy), "f:1:3: the text holds a NUL");
    assert_contains(refusal("{\0\0\0}\0\0\0", 8, roomy), "UTF-32");
    assert_contains(refusal("\xff\xfe\0\0{\0\0\0}\0\0\0", 12, roomy), "UTF-32");
    assert_contains(refusal("\xff\xfe{\0}\0 ", 7, roomy), "f:1:3: the text begins as UTF-16, but has an odd");
    assert_contains(refusal("\xff\xfe\"\0\0\xd8\"\0", 8, roomy),
                    "f:1:2: the text begins as UTF-16, but has half");
}

TEST(comments_and_trailing_commas_are_passed_over_outside_strings_only) {
    const json *root = parsed("// a\r\n{/**/\"u\"/* : */:\"http://x/*y*/,]\", \"n\": [1,/*2,*/],// b\r}// c");
    assert_string_equal(json_text(json_get(root, "u")), "http://x/*y*/,]");
    assert_int_equal(json_count(json_get(root, "n")), 1);
    assert_int_equal(json_count(root), 2);
}

TEST(every_encoding_gives_the_same_text) {
    static const uint16_t units[] = {0xfeff, '[', '"', 0xe9, 0x20ac, 0xd83d, 0xde00, '"', ']'};
    const char *wanted = "\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80";
    for (size_t big = 0; big < 2; big++) {
        uint8_t bytes[sizeof units];
        for (size_t i = 0; i < COUNT_OF(units); i++) {
            bytes[2 * i + big] = (uint8_t)units[i];
            bytes[2 * i + 1 - big] = (uint8_t)(units[i] >> 8);
        }
        assert_string_equal(json_text(json_first(parsed_bytes(bytes, sizeof bytes))), wanted);
        assert_contains(refusal(bytes + 2, sizeof bytes - 2, roomy), "UTF-16 without a byte-order mark");
    }
    assert_string_equal(json_text(parsed("\xef\xbb\xbf\"\\u00e9\\u20AC\\ud83d\\ude00\"")), wanted);
}

TEST(limits_hold_exactly) {
    char nested[2 * JSON_MAX_DEPTH + 2];
    memset(nested, '[', JSON_MAX_DEPTH + 1);
    memset(nested + JSON_MAX_DEPTH + 1, ']', JSON_MAX_DEPTH + 1);
    assert_non_null(parsed_bytes(nested + 1, sizeof nested - 2));
    assert_contains(refusal(nested, sizeof nested, roomy), "nested too deeply");
    assert_contains(refusal("[1,2]", 5, (json_limits){4, 9}), "the limit is 4 bytes");
    assert_contains(refusal("[1,2]", 5, (json_limits){5, 2}), "the limit is 2 values");
    const char *long_number = scratch_text("0.%0*d", JSON_MAX_NUMBER_BYTES - 1, 1);
    assert_contains(refusal(long_number, strlen(long_number), roomy), "at most 400 characters");
}

static bool is_plain(const char *text) {
    size_t end;
    return json_scan(text, (json_scan_options){JSON_PLAIN, SIZE_MAX}, &end, NULL);
}

TEST(what_games_may_read_is_the_standard_and_no_more) {
    assert_true(is_plain(" {\"a\": 1, \"a\": [\"\\u0000\\ud800\"]}\r\n"));
    assert_true(is_plain(scratch_text("0.%0*d", 2 * JSON_MAX_NUMBER_BYTES, 1)));
    static const char *const refused[] = {"[1,]",           "{\"a\":1,}", "[1/**/]", "1//",
                                          "\xef\xbb\xbf[]", "\"\\u12\"",  ""};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_false(is_plain(refused[i]));
    }
    char opening[JSON_PLAIN_MAX_DEPTH + 1] = "";
    char closing[JSON_PLAIN_MAX_DEPTH + 1] = "";
    memset(opening, '[', JSON_PLAIN_MAX_DEPTH);
    memset(closing, ']', JSON_PLAIN_MAX_DEPTH);
    assert_true(is_plain(scratch_text("%s[]%s", opening, closing)));
    assert_false(is_plain(scratch_text("%s[0]%s", opening, closing)));
    char contents[32];
    json_unescape("\"\\u0000\\ud800\\u0041\\udc00\"", contents);
    assert_string_equal(contents, "\xef\xbf\xbd\xef\xbf\xbd"
                                  "A\xef\xbf\xbd");
}

TEST(a_duplicate_is_found_among_a_hundred_thousand_keys) {
    json_writer out = {0};
    json_begin_object(&out, NULL);
    for (int i = 0; i <= 100000; i++) {
        char key[16];
        (void)snprintf(key, sizeof key, "k%d", i % 100000);
        json_put_null(&out, key);
    }
    json_end_object(&out);
    assert_contains(refusal(out.bytes.data, out.bytes.size, roomy), "duplicate key \"k0\"");
    json_writer_free(&out);
}

TEST(whole_numbers_are_read_exactly_however_they_are_written) {
    static const struct {
        const char *text;
        int64_t value;
    } cases[] = {{"60.0", 60},
                 {"6e1", 60},
                 {"0.6E+2", 60},
                 {"6000e-2", 60},
                 {"-0", 0},
                 {"0e999999999999999999999", 0},
                 {"9007199254740993", 9007199254740993},
                 {"\"9223372036854775807\"", INT64_MAX},
                 {"-9223372036854775808", INT64_MIN}};
    int64_t value;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(json_read_signed(parsed(cases[i].text), INT64_MIN, INT64_MAX, &value, NULL));
        assert_int_equal(value, cases[i].value);
    }
    static const char *const refused[] = {"60.5",
                                          "60.00000000000000000001",
                                          "1e-1",
                                          "1e19",
                                          "1e999",
                                          "true",
                                          "9223372036854775808",
                                          "\"\"",
                                          "\" 1\"",
                                          "\"1e\"",
                                          "\"-\"",
                                          "[1]"};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_false(json_read_signed(parsed(refused[i]), INT64_MIN, INT64_MAX, &value, NULL));
    }
    uint64_t wide;
    assert_true(json_read_unsigned(parsed("18446744073709551615"), 0, UINT64_MAX, &wide, NULL));
    assert_int_equal(wide, UINT64_MAX);
    assert_false(json_read_unsigned(parsed("18446744073709551616"), 0, UINT64_MAX, &wide, NULL));
    assert_false(json_read_unsigned(parsed("-1"), 0, UINT64_MAX, &wide, NULL));
    assert_false(json_read_unsigned(parsed("\"60\""), 1, 1000, &wide, NULL));
}

TEST(a_position_that_a_double_would_move_must_be_quoted) {
    far_position at;
    failure why;
    assert_true(json_read_position(parsed("[-0.5, 1e15, \"9007199254740993.25\"]"), NULL, &at, &why));
    far_position wanted = {{-1, 31250000000000, 281474976710656}, {31.5f, 0, 1.25f}};
    assert_true(position_equal(&at, &wanted));
    assert_false(json_read_position(parsed("[0, 0, 9007199254740993.25]"), NULL, &at, &why));
    assert_contains(why.message, "quote it");
    assert_false(json_read_position(parsed("[1e30, 0, 0]"), NULL, &at, &why));
    assert_contains(why.message, "out of range");
    assert_false(json_read_position(parsed("[\"NaN\", 0, 0]"), NULL, &at, &why));
    assert_true(position_equal(&at, &wanted));
}

static const char *float_text(json_writer *out, float value) {
    json_writer_clear(out);
    json_put_float(out, NULL, value);
    return json_writer_text(out);
}

static int significant_digits(const char *text) {
    const char *first = text + strspn(text, "-0.");
    int count = 0;
    int seen = 0;
    for (const char *at = first; *at && *at != 'e'; at++) {
        seen += *at != '.';
        count = *at > '0' ? seen : count;
    }
    return count;
}

TEST(floats_are_written_in_the_fewest_digits_that_read_back) {
    json_writer out = {0};
    assert_string_equal(float_text(&out, 0.6f), "0.6");
    assert_string_equal(float_text(&out, -9.81f), "-9.81");
    assert_string_equal(float_text(&out, 1000), "1000");
    assert_string_equal(float_text(&out, 0.005f), "0.005");
    assert_string_equal(float_text(&out, 1.5e-9f), "1.5e-9");
    assert_string_equal(float_text(&out, -0.0f), "-0");
    assert_string_equal(float_text(&out, NAN), "null");
    rng random = {1};
    for (int i = 0; i < 40000; i++) {
        float value = i % 2 ? float_from_bits((uint32_t)rng_next(&random)) : rng_symmetric(&random, 40);
        if (!isfinite(value)) {
            continue;
        }
        const char *text = float_text(&out, value);
        assert_int_equal(float_bits(strtof(text, NULL)), float_bits(value));
        assert_int_equal(float_bits((float)strtod(text, NULL)), float_bits(value));
        char shorter[320];
        int digits = significant_digits(text);
        (void)snprintf(shorter, sizeof shorter, "%.*g", digits - 1, (double)value);
        assert_true(digits <= 1 || strtof(shorter, NULL) != value);
    }
    json_writer_free(&out);
}

TEST(any_bytes_are_written_as_valid_text) {
    json_writer out = {0};
    json_begin_object(&out, NULL);
    json_put_text(&out, "k\"", "a\"\\\n\x1b\xc3\xa9\xff");
    json_put_hash(&out, "hash", 0x0123456789abcdef);
    json_put_indices(&out, "chunk", (int64_t[]){INT64_MIN, 0, 9007199254740993});
    json_end_object(&out);
    const cJSON *read = answer_parse(json_writer_text(&out));
    assert_string_equal(answer_text(read, "k\""), "a\"\\\n\x1b\xc3\xa9\xef\xbf\xbd");
    assert_string_equal(answer_text(read, "hash"), "0123456789abcdef");
    assert_string_equal(answer_text(read, "chunk[0]"), "-9223372036854775808");
    assert_string_equal(answer_text(read, "chunk[2]"), "9007199254740993");
    json_writer_free(&out);
}

TEST(damaged_text_is_accepted_only_when_plain_cjson_agrees) {
    static const char sample[] =
        "{\"a\":[1,-2.5e3,{\"b\":null}],\"c\":\"x\\n\\u00e9\",\"d\":{\"e\":true},\"f\":[]}";
    static const char letters[] = "{}[]\":\\ 0-.eu\xc3";
    rng random = {2};
    int accepted = 0;
    for (int i = 0; i < 20000; i++) {
        char text[sizeof sample];
        memcpy(text, sample, sizeof sample);
        size_t at = rng_below(&random, sizeof sample - 1);
        text[at] = letters[rng_below(&random, sizeof letters - 1)];
        json_document *ours = json_parse(text, strlen(text), roomy, NULL, NULL);
        if (ours) {
            cJSON *theirs = cJSON_ParseWithOpts(text, NULL, 1);
            assert_non_null(theirs);
            assert_int_equal(json_count(json_root(ours)), cJSON_GetArraySize(theirs));
            cJSON_Delete(theirs);
            accepted++;
        }
        json_free(ours);
    }
    assert_in_range(accepted, 1000, 10000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(malformed_text_is_refused_with_its_place_and_cause),
        cmocka_unit_test(comments_and_trailing_commas_are_passed_over_outside_strings_only),
        cmocka_unit_test(every_encoding_gives_the_same_text),
        cmocka_unit_test(limits_hold_exactly),
        cmocka_unit_test(what_games_may_read_is_the_standard_and_no_more),
        cmocka_unit_test(a_duplicate_is_found_among_a_hundred_thousand_keys),
        cmocka_unit_test(whole_numbers_are_read_exactly_however_they_are_written),
        cmocka_unit_test(a_position_that_a_double_would_move_must_be_quoted),
        cmocka_unit_test(floats_are_written_in_the_fewest_digits_that_read_back),
        cmocka_unit_test(any_bytes_are_written_as_valid_text),
        cmocka_unit_test(damaged_text_is_accepted_only_when_plain_cjson_agrees),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
