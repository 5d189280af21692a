// Chunk coordinates: the order and the bytes that saves depend on, and boxes against brute force.
#include "common/base/random.h"
#include "common/space/chunk.h"
#include "tests/support/test.h"

TEST(chunks_are_ordered_by_x_then_y_then_z_over_the_whole_range) {
    const int64_t rising[] = {-CHUNK_LIMIT, 0, CHUNK_LIMIT - 1};
    for (int i = 0; i < 27; i++) {
        for (int j = 0; j < 27; j++) {
            chunk_coord a = chunk_at(rising[i / 9], rising[i / 3 % 3], rising[i % 3]);
            chunk_coord b = chunk_at(rising[j / 9], rising[j / 3 % 3], rising[j % 3]);
            assert_int_equal(chunk_compare(a, b), (i > j) - (i < j));
            assert_int_equal(chunk_equal(a, b), i == j);
        }
    }
}

TEST(a_chunk_is_three_signed_varints_and_one_out_of_range_is_refused) {
    byte_writer writer = {0};
    write_chunk_coord(&writer, chunk_at(-1, 2, 64));
    assert_int_equal(writer.size, 4);
    assert_memory_equal(writer.data, "\x01\x04\x80\x01", 4);
    const int64_t edges[] = {-CHUNK_LIMIT, CHUNK_LIMIT - 1, -CHUNK_LIMIT - 1, CHUNK_LIMIT};
    for (int i = 0; i < 12; i++) {
        chunk_coord chunk = {0};
        chunk.along[i % 3] = edges[i / 3];
        writer.size = 0;
        write_chunk_coord(&writer, chunk);
        byte_reader reader = reader_over(writer.data, writer.size);
        assert_true(chunk_equal(read_chunk_coord(&reader), chunk));
        assert_int_equal(reader.failed, i >= 6);
    }
    writer_free(&writer);
}

static chunk_coord random_chunk(rng *random) {
    chunk_coord chunk;
    FOR_AXES (axis) {
        chunk.along[axis] = (int)rng_below(random, 3) - 1;
    }
    return chunk;
}

TEST(an_intersection_holds_what_both_boxes_do) {
    rng random = {1};
    int occupied = 0;
    for (int round = 0; round < 2000; round++) {
        chunk_box boxes[2];
        for (int i = 0; i < 2; i++) {
            boxes[i].min = random_chunk(&random);
            boxes[i].max = chunk_moved(random_chunk(&random), 1, 1, 1);
        }
        const chunk_box both = chunk_box_intersection(boxes[0], boxes[1]);
        bool any = false;
        for (int i = 0; i < 64; i++) {
            chunk_coord chunk = chunk_at(i % 4 - 1, i / 4 % 4 - 1, i / 16 - 1);
            bool held = chunk_box_holds(&boxes[0], chunk) && chunk_box_holds(&boxes[1], chunk);
            assert_int_equal(chunk_box_holds(&both, chunk), held);
            any |= held;
        }
        assert_int_equal(chunk_box_is_empty(both), !any);
        occupied += any;
    }
    assert_in_range(occupied, 200, 1800);
}

static void assert_box(chunk_box box, chunk_coord min, chunk_coord max) {
    assert_true(chunk_equal(box.min, min) && chunk_equal(box.max, max));
}

TEST(boxes_round_down_and_stop_at_the_edge) {
    assert_box(chunks_of_voxels(&(metre_box){{-33, -32, -1}, {0, 31, 32}}), chunk_at(-2, -1, -1),
               chunk_at(0, 0, 1));
    assert_box(chunks_of_slab(slab_holding(chunk_at(-1, 63, 64))), chunk_at(-64, 0, 64),
               chunk_at(-1, 63, 127));
    const chunk_coord corner = chunk_at(-CHUNK_LIMIT, 0, CHUNK_LIMIT - 2);
    assert_box(chunk_box_grown((chunk_box){corner, corner}, 2), chunk_at(-CHUNK_LIMIT, -2, CHUNK_LIMIT - 4),
               chunk_at(2 - CHUNK_LIMIT, 2, CHUNK_LIMIT - 1));
    assert_box(chunk_box_union((chunk_box){chunk_at(0, 5, 0), chunk_at(1, 6, 9)},
                               (chunk_box){chunk_at(3, -2, 4), chunk_at(4, -1, 5)}),
               chunk_at(0, -2, 0), chunk_at(4, 6, 9));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chunks_are_ordered_by_x_then_y_then_z_over_the_whole_range),
        cmocka_unit_test(a_chunk_is_three_signed_varints_and_one_out_of_range_is_refused),
        cmocka_unit_test(an_intersection_holds_what_both_boxes_do),
        cmocka_unit_test(boxes_round_down_and_stop_at_the_edge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
