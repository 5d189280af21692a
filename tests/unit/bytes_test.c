// Byte strings against known encodings.
#include "common/base/bytes.h"
#include "common/base/random.h"
#include "tests/support/test.h"

TEST(values_have_their_little_endian_and_leb128_forms) {
    const uint8_t expected[] = {1, 3, 2,    7,    6,    5,    4,    8,    7,    6, 5, 4,   3,
                                2, 1, 0x00, 0x00, 0xc0, 0xbf, 0xe5, 0x8e, 0x26, 3, 2, 'h', 'i'};
    byte_writer writer = {0};
    write_u8(&writer, 1);
    write_u16(&writer, 0x0203);
    write_u32(&writer, 0x04050607);
    write_u64(&writer, 0x0102030405060708);
    write_f32(&writer, -1.5f);
    write_varint(&writer, 624485);
    write_signed_varint(&writer, -2);
    write_text(&writer, "hi");
    assert_int_equal(writer.size, sizeof expected);
    assert_memory_equal(writer.data, expected, sizeof expected);
    writer_free(&writer);

    byte_reader reader = reader_over(expected, sizeof expected);
    assert_int_equal(read_u8(&reader), 1);
    assert_int_equal(read_u16(&reader), 0x0203);
    assert_int_equal(read_u32(&reader), 0x04050607);
    assert_int_equal(read_u64(&reader), 0x0102030405060708);
    assert_true(read_f32(&reader) == -1.5f);
    assert_int_equal(read_varint(&reader), 624485);
    assert_int_equal(read_signed_varint(&reader), -2);
    char text[4] = "xxx";
    read_text(&reader, text, sizeof text);
    assert_memory_equal(text, "hi\0", sizeof text);
    assert_true(!reader.failed && reader_left(&reader) == 0);
}

TEST(varints_of_every_length_read_back) {
    for (int bit = 0; bit < 64; bit++) {
        for (uint64_t value = ((uint64_t)1 << bit) - 1; value <= (uint64_t)1 << bit; value++) {
            uint8_t buffer[30];
            byte_writer writer = writer_over(buffer, sizeof buffer);
            write_varint(&writer, value);
            write_signed_varint(&writer, (int64_t)value);
            write_signed_varint(&writer, (int64_t)~value);
            byte_reader reader = reader_over(buffer, writer.size);
            assert_int_equal(read_varint(&reader), value);
            assert_int_equal(read_signed_varint(&reader), value);
            assert_int_equal(read_signed_varint(&reader), ~value);
            assert_true(!reader.failed && reader_left(&reader) == 0);
        }
    }
}

TEST(a_fixed_writer_stops_at_its_end_and_stays_failed) {
    uint8_t buffer[6] = {0};
    byte_writer writer = writer_over(buffer, 5);
    write_u32(&writer, UINT32_MAX);
    write_u16(&writer, UINT16_MAX);
    write_u8(&writer, UINT8_MAX);
    assert_true(writer.failed);
    assert_int_equal(writer.size, 4);
    assert_int_equal(buffer[4] | buffer[5], 0);
}

TEST(a_reader_past_its_end_gives_zeros_and_stays_failed) {
    byte_reader reader = reader_over("\xff\xff\xff", 3);
    assert_int_equal(read_u32(&reader), 0);
    assert_int_equal(read_u8(&reader), 0);
    uint8_t copy[2] = {1, 1};
    read_bytes(&reader, copy, sizeof copy);
    assert_true(reader.failed && copy[0] == 0 && copy[1] == 0);
    reader = reader_over("ab", 2);
    assert_null(reader_take(&reader, SIZE_MAX));
}

static bool varint_fails(const char *bytes, uint64_t most) {
    byte_reader reader = reader_over(bytes, strlen(bytes));
    return read_varint_up_to(&reader, most) == 0 && reader.failed;
}

static bool text_fails(const char *bytes, size_t size) {
    char text[4];
    byte_reader reader = reader_over(bytes, size);
    read_text(&reader, text, sizeof text);
    return reader.failed && text[3] == '\0';
}

TEST(values_that_no_writer_makes_are_refused) {
    assert_true(varint_fails("\x80", UINT64_MAX));
    assert_true(varint_fails("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02", UINT64_MAX));
    assert_false(varint_fails("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", UINT64_MAX));
    assert_true(varint_fails("\x06", 5));
    assert_false(varint_fails("\x05", 5));
    assert_true(text_fails("\4wxyz", 5));
    assert_true(text_fails("\3x\0z", 4));
    assert_true(text_fails("\3xy", 3));
    assert_false(text_fails("\3xyz", 4));
    const char *const not_finite[] = {"\0\0\x80\x7f", "\0\0\x80\xff", "\0\0\xc0\x7f"};
    for (size_t i = 0; i < 3; i++) {
        byte_reader reader = reader_over(not_finite[i], 4);
        assert_true(read_f32(&reader) == 0 && reader.failed);
    }
}

TEST(the_generator_gives_splitmix64s_published_values) {
    rng random = {1234567};
    assert_int_equal(rng_next(&random), 6457827717110365317u);
    assert_int_equal(rng_next(&random), 3203168211198807973u);
    assert_int_equal(rng_next(&random), 9817491932198370423u);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_have_their_little_endian_and_leb128_forms),
        cmocka_unit_test(varints_of_every_length_read_back),
        cmocka_unit_test(a_fixed_writer_stops_at_its_end_and_stays_failed),
        cmocka_unit_test(a_reader_past_its_end_gives_zeros_and_stays_failed),
        cmocka_unit_test(values_that_no_writer_makes_are_refused),
        cmocka_unit_test(the_generator_gives_splitmix64s_published_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
