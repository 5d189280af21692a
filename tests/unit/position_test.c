// Split coordinates against 128-bit integers.
#include "tests/support/test.h"
#include "tests/support/wide.h"

#include <math.h>

enum {
    ROUNDS = 100000
};

// Of every size from subnormal to 2^70, often with few bits so that ties occur.
static float random_step(rng *random) {
    float step = rng_symmetric(random, 1);
    if (rng_below(random, 2)) {
        step = floorf(step * 64) / 64;
    }
    int exponent = rng_below(random, 16) ? (int)rng_below(random, 96) - 25 : -(int)rng_below(random, 150);
    return ldexpf(step, exponent);
}

static far_vec3 random_steps(rng *random) {
    float x = random_step(random);
    float y = random_step(random);
    return vec3(x, y, random_step(random));
}

static wide nearest_steps(double metres) {
    return (wide)nearbyint(ldexp(metres, 19));
}

static void assert_moved(const far_position *from, const far_position *to, unsigned stopped, int axis,
                         wide step) {
    wide unbounded = wide_of_axis(from, axis) + step;
    assert_true(position_is_valid(to));
    assert_true(wide_of_axis(to, axis) == wide_clamped(unbounded));
    assert_int_equal(stopped >> axis & 1, unbounded != wide_clamped(unbounded));
}

TEST(chunks_are_anchored_at_their_minimum_corner) {
    const struct {
        float x;
        int64_t chunk;
        float local;
    } cases[] = {{-0.5f, -1, 31.5f}, {-32, -1, 0}, {-33, -2, 31}, {32, 1, 0}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        far_position moved = position_moved((far_position){0}, vec3(cases[i].x, 0, 0));
        assert_int_equal(moved.chunk[0], cases[i].chunk);
        assert_int_equal(float_bits(moved.local[0]), float_bits(cases[i].local));
        far_position normalized;
        assert_true(position_normalize((int64_t[3]){0}, (double[3]){(double)cases[i].x}, &normalized));
        assert_true(position_equal(&moved, &normalized));
    }
    assert_int_equal(slab_of_chunk(-1), -1);
    assert_int_equal(slab_of_chunk(-65), -2);
    assert_int_equal(slab_of_chunk(968), 15);
}

TEST(a_tiny_step_back_from_a_border_stays_on_it) {
    far_position at = position_moved((far_position){0}, vec3(-1e-7f, -0.0f, -1e-30f));
    const double local[3] = {(double)at.local[0], (double)at.local[1], (double)at.local[2]};
    far_position again;
    assert_true(position_normalize(at.chunk, local, &again));
    FOR_AXES (axis) {
        assert_int_equal(at.chunk[axis] | again.chunk[axis], 0);
        assert_int_equal(float_bits(at.local[axis]) | float_bits(again.local[axis]), 0);
    }
}

TEST(float_moves_round_to_even_and_stop_at_the_edge) {
    rng random = {1};
    for (int round = 0; round < ROUNDS; round++) {
        far_position from = random_wide_position(&random);
        far_vec3 step = random_steps(&random);
        far_position to = from;
        unsigned stopped = position_move(&to, step);
        FOR_AXES (axis) {
            assert_moved(&from, &to, stopped, axis, nearest_steps((double)vec3_axis(step, axis)));
        }
        if (!stopped) {
            to = position_moved(to, vec3_negate(step));
            assert_true(position_equal(&from, &to));
        }
    }
    far_position at = {0};
    assert_int_equal(position_move(&at, vec3(3e38f, 0, -3e38f)), 5);
    assert_true(wide_of_axis(&at, 0) == WIDE_EDGE && wide_of_axis(&at, 2) == -WIDE_EDGE);
}

TEST(integer_moves_are_exact_for_any_int64) {
    rng random = {2};
    for (int round = 0; round < ROUNDS; round++) {
        far_position from = random_wide_position(&random);
        int64_t amounts[3] = {round % 2 ? INT64_MIN : INT64_MAX};
        amounts[1] = (int64_t)random_wide(&random);
        amounts[2] = (int64_t)random_wide(&random);
        far_position by_steps = from;
        far_position by_metres = from;
        unsigned steps_stopped = position_move_lattice(&by_steps, amounts);
        unsigned metres_stopped = position_move_metres(&by_metres, amounts);
        far_position corner = position_of_metres(amounts);
        FOR_AXES (axis) {
            assert_moved(&from, &by_steps, steps_stopped, axis, amounts[axis]);
            assert_moved(&from, &by_metres, metres_stopped, axis, amounts[axis] * WIDE_METRE);
            assert_true(wide_of_axis(&corner, axis) == wide_clamped(amounts[axis] * WIDE_METRE));
        }
    }
}

TEST(offsets_are_correctly_rounded_at_any_distance) {
    rng random = {3};
    for (int round = 0; round < ROUNDS; round++) {
        far_position from = random_wide_position(&random);
        far_position to = random_wide_position(&random);
        // X gets a chosen separation, so that ties occur far from the origin too.
        wide x = wide_clamped(wide_of_axis(&from, 0) + random_wide(&random));
        to = position_of_wide(x, wide_of_axis(&to, 1), wide_of_axis(&to, 2));
        far_vec3 offset = position_offset(&from, &to);
        double precise[3];
        position_offset_double(&from, &to, precise);
        FOR_AXES (axis) {
            wide steps = wide_of_axis(&to, axis) - wide_of_axis(&from, axis);
            assert_int_equal(float_bits(vec3_axis(offset, axis)), float_bits(ldexpf((float)steps, -19)));
            assert_true(precise[axis] == ldexp((double)steps, -19));
        }
        double distance = hypot(hypot(precise[0], precise[1]), precise[2]);
        assert_near(position_distance(&from, &to), distance, distance * 1e-15);
    }
}

TEST(normalising_carries_any_offset_or_refuses) {
    rng random = {4};
    for (int round = 0; round < ROUNDS; round++) {
        const int64_t chunk[3] = {(int64_t)random_wide(&random)};
        double local = ldexp((double)random_wide(&random), -24);
        if (round % 4 == 0) {
            local -= (double)chunk[0] * 32 * (chunk[0] > -CHUNK_LIMIT * 8 && chunk[0] < CHUNK_LIMIT * 8);
        }
        wide expected = chunk[0] * WIDE_CHUNK + nearest_steps(local);
        far_position at = {0};
        bool in_range = position_normalize(chunk, (double[3]){local}, &at);
        assert_int_equal(in_range, expected == wide_clamped(expected));
        assert_true(position_is_valid(&at) && wide_of_axis(&at, 0) == (in_range ? expected : 0));
    }
    const double refused[] = {(double)NAN, (double)INFINITY, -1e30, 0x1p62, -0x1p62, 0x1p67};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
        assert_false(position_normalize((int64_t[3]){0}, (double[3]){0, 0, refused[i]}, &(far_position){0}));
    }
}

TEST(only_normalised_lattice_points_in_range_are_valid) {
    const float refused[] = {-0.0f, -1, 32, 1e30f, NAN, INFINITY, 0x1p-20f, 0.1f, 0x1p-149f};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
        assert_false(position_is_valid(&(far_position){.local = {0, refused[i], 0}}));
    }
    assert_false(position_is_valid(&(far_position){.chunk = {CHUNK_LIMIT}}));
    assert_false(position_is_valid(&(far_position){.chunk = {-CHUNK_LIMIT}}));
    assert_false(position_is_valid(&(far_position){.chunk = {INT64_MIN}, .local = {1}}));
    assert_true(position_is_valid(&(far_position){.chunk = {-CHUNK_LIMIT}, .local = {0x1p-19f}}));
}

static int64_t metre_reached(const far_position *at, int axis, float offset) {
    wide steps = wide_of_axis(at, axis) + (wide)floor(ldexp((double)offset, 19));
    return (int64_t)wide_floor_divide(wide_clamped(steps), WIDE_METRE);
}

TEST(a_box_touches_exactly_the_voxels_under_its_corners) {
    rng random = {5};
    for (int round = 0; round < ROUNDS; round++) {
        far_position at = random_wide_position(&random);
        far_vec3 low = random_steps(&random);
        far_vec3 high = random_steps(&random);
        metre_box box = metre_box_around(&at, low, high);
        FOR_AXES (axis) {
            assert_int_equal(position_metre(&at, axis), metre_reached(&at, axis, 0));
            assert_int_equal(box.min[axis], metre_reached(&at, axis, vec3_axis(low, axis)));
            assert_int_equal(box.max[axis], metre_reached(&at, axis, vec3_axis(high, axis)));
        }
    }
}

TEST(the_stored_form_is_fixed_and_reads_back) {
    const uint8_t expected[] = {0x90, 0x0f, 0, 0, 0xc0, 0, 0, 0, 0x04, 0x01, 0, 0, 0xfc};
    byte_writer writer = {0};
    write_position(&writer, &(far_position){{968, 0, -1}, {24, 0.5f, 31.5f}});
    assert_int_equal(writer.size, sizeof expected);
    assert_memory_equal(writer.data, expected, sizeof expected);
    rng random = {6};
    for (int round = 0; round < ROUNDS / 10; round++) {
        far_position at = random_wide_position(&random);
        writer.size = 0;
        write_position(&writer, &at);
        byte_reader reader = reader_over(writer.data, writer.size);
        far_position back = read_position(&reader);
        assert_true(!reader.failed && reader_left(&reader) == 0 && position_equal(&at, &back));
        reader = reader_over(writer.data, rng_below(&random, (uint32_t)writer.size));
        back = read_position(&reader);
        assert_true(reader.failed && position_is_valid(&back));
    }
    writer.size = 0;
    write_position(&writer, &(far_position){.chunk = {0, CHUNK_LIMIT, 0}});
    byte_reader reader = reader_over(writer.data, writer.size);
    (void)read_position(&reader);
    assert_true(reader.failed);
    writer_free(&writer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chunks_are_anchored_at_their_minimum_corner),
        cmocka_unit_test(a_tiny_step_back_from_a_border_stays_on_it),
        cmocka_unit_test(float_moves_round_to_even_and_stop_at_the_edge),
        cmocka_unit_test(integer_moves_are_exact_for_any_int64),
        cmocka_unit_test(offsets_are_correctly_rounded_at_any_distance),
        cmocka_unit_test(normalising_carries_any_offset_or_refuses),
        cmocka_unit_test(only_normalised_lattice_points_in_range_are_valid),
        cmocka_unit_test(a_box_touches_exactly_the_voxels_under_its_corners),
        cmocka_unit_test(the_stored_form_is_fixed_and_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
