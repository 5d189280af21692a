// A shape's limits, measures and stored form, and the cutting down of large ones.
#include "common/base/memory.h"
#include "common/collide/manifold.h"
#include "tests/support/shape_oracle.h"
#include "tests/support/test.h"

#include <math.h>

static void assert_refused(shape form, const char *field) {
    failure why;
    assert_false(shape_check(&form, &why));
    assert_string_equal(why.field, field);
}

TEST(bad_sizes_are_refused_by_name) {
    const float bad[] = {-1, 0.004f, 4097, 1e30f, INFINITY, NAN, 0};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_refused(shape_sphere(bad[i]), "radius");
        assert_refused(shape_capsule(bad[i], 1), "radius");
        assert_refused(shape_box(vec3(1, 1, bad[i])), "half_extents");
    }
    assert_refused(shape_capsule(1, -1), "half_height");
    assert_refused(shape_capsule(1, NAN), "half_height");
    assert_refused((shape){0}, "type");
    assert_refused((shape){SHAPE_SPHERE, {0, 1, 0}, 1}, "half_extents");
    assert_refused((shape){SHAPE_BOX, {1, 1, 1}, 1}, "radius");
    shape least = shape_capsule(SHAPE_MIN_METRES, 0);
    assert_true(shape_check(&least, NULL));
}

TEST(volume_and_inertia_match_a_sum_over_small_cells) {
    const shape forms[] = {shape_sphere(0.9f), shape_capsule(0.4f, 0.55f), shape_box(vec3(0.3f, 0.6f, 0.9f))};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        placed_shape body = placed_at(forms[i], vec3(0, 0, 0), QUAT_IDENTITY);
        double cells = 0;
        dvec3 squares = {0};
        for (int cell = 0; cell < 1000000; cell++) {
            int index[3] = {cell % 100, cell / 100 % 100, cell / 10000};
            dvec3 at = {index[0] * 0.02 - 0.99, index[1] * 0.02 - 0.99, index[2] * 0.02 - 0.99};
            if (oracle_point_distance(at, &body) < 0) {
                cells++;
                squares = dvec3_add(squares, (dvec3){at.x * at.x, at.y * at.y, at.z * at.z});
            }
        }
        far_vec3 inertia = shape_unit_inertia(&forms[i]);
        assert_near(shape_volume(&forms[i]), cells * 8e-6, 0.006);
        assert_near(inertia.x, (squares.y + squares.z) / cells, 0.001);
        assert_near(inertia.y, (squares.x + squares.z) / cells, 0.001);
        assert_near(inertia.z, (squares.x + squares.y) / cells, 0.001);
    }
}

static bool reads(const uint8_t *bytes, size_t size) {
    byte_reader reader = reader_over(bytes, size);
    (void)read_shape(&reader);
    return !reader.failed;
}

TEST(shapes_read_back_and_damaged_ones_do_not) {
    const shape forms[] = {shape_sphere(1), shape_capsule(1, 2), shape_box(vec3(1, 2, 3))};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        uint8_t bytes[32];
        byte_writer writer = writer_over(bytes, sizeof bytes);
        write_shape(&writer, &forms[i]);
        const uint8_t start[] = {(uint8_t)(i + 1), (uint8_t)(4 * i + 4), 0, 0, 0x80, 0x3f};
        assert_memory_equal(bytes, start, sizeof start);
        byte_reader reader = reader_over(bytes, writer.size);
        shape again = read_shape(&reader);
        assert_memory_equal(&again, &forms[i], sizeof again);
        for (size_t size = 0; size < writer.size; size++) {
            assert_false(reads(bytes, size));
        }
    }
    assert_false(reads((const uint8_t[]){9, 4, 0, 0, 0x80, 0x3f}, 6));
    assert_false(reads((const uint8_t[]){1, 4, 0, 0, 0x80, 0xbf}, 6));
    assert_false(reads((const uint8_t[]){1, 5, 0, 0, 0x80, 0x3f, 0}, 7));
}

static manifold pebble_against(shape form, far_quat rotation, dvec3 offset) {
    far_position centre = position_of_metres((const int64_t[]){1000000000000000, 0, -31000});
    far_position frame = centre;
    (void)position_move_lattice(&frame,
                                (const int64_t[]){llround(offset.x * 0x1p19), llround(offset.y * 0x1p19),
                                                  llround(offset.z * 0x1p19)});
    placed_shape piece = shape_place_near(&form, &centre, rotation, &frame, 0.1f);
    placed_shape pebble = placed_at(shape_sphere(0.025f), vec3(0, 0, 0), QUAT_IDENTITY);
    manifold touch;
    assert_true(collide_shapes(&piece, &pebble, 0.02f, &touch));
    return touch;
}

TEST(a_tilted_floor_is_exact_kilometres_from_its_centre) {
    rng random = {1};
    for (int i = 0; i < 500; i++) {
        far_quat turn = turn_about(vec3(0, 0, 1), (double)rng_symmetric(&random, 1));
        double angle = 2 * atan2((double)turn.z, (double)turn.w);
        dvec3 along = {cos(angle), sin(angle), 0};
        dvec3 up = {-sin(angle), cos(angle), 0};
        dvec3 place = dvec3_of(random_vector(&random, 2000));
        dvec3 offset = dvec3_add_scaled(dvec3_add_scaled((dvec3){0, 0, place.z}, along, place.x), up, 50.026);
        assert_near(pebble_against(shape_box(vec3(2000, 50, 2000)), turn, offset).points[0].separation, 0.001,
                    4e-6);
        offset = dvec3_add_scaled(dvec3_scale(up, place.y), along, 0.526);
        assert_near(pebble_against(shape_capsule(0.5f, 2000), turn, offset).points[0].separation, 0.001,
                    4e-6);
    }
}

TEST(the_way_out_of_a_large_box_is_through_a_real_face) {
    manifold touch = pebble_against(shape_box(vec3(2000, 50, 2000)), QUAT_IDENTITY, (dvec3){700, -10, 900});
    assert_near(touch.normal.y, -1, 0);
    assert_near(touch.points[0].separation, -40.025, 1e-5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_sizes_are_refused_by_name),
        cmocka_unit_test(volume_and_inertia_match_a_sum_over_small_cells),
        cmocka_unit_test(shapes_read_back_and_damaged_ones_do_not),
        cmocka_unit_test(a_tilted_floor_is_exact_kilometres_from_its_centre),
        cmocka_unit_test(the_way_out_of_a_large_box_is_through_a_real_face),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
