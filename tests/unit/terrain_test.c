// Generators, voxel edits and their stored forms.
#include "common/terrain/generator.h"
#include "tests/support/shape_oracle.h"
#include "tests/support/terrain_plot.h"
#include "tests/support/test.h"

#include <pthread.h>

static voxel chunk_voxels[CHUNK_VOXELS];

static const int64_t far_places[] = {0, -31000, 1000000000000000, METRE_LIMIT - 100000};

static double height_at(const plot *place, int64_t x, int64_t z) {
    far_position at = position_of_metres((int64_t[3]){x, 0, z});
    ground_sample sample;
    assert_true(terrain_ground_at(place->view, &at, &sample));
    return sample.height;
}

// If one of these fails, the ground under saved worlds has moved. Add a version instead.
TEST(version_1_of_the_generators_never_changes) {
    terrain_def hills_def = terrain_def_default(TERRAIN_HILLS);
    terrain_def voxel_def = terrain_def_default(TERRAIN_VOXEL);
    hills_def.generator.version = voxel_def.generator.version = 1;
    plot hills = plot_of_def(&hills_def, NULL);
    plot voxels = plot_of_def(&voxel_def, NULL);
    uint64_t hills_hash = 0;
    uint64_t voxel_hash = 0;
    for (size_t i = 0; i < COUNT_OF(far_places); i++) {
        for (int64_t k = 0; k < 1000; k++) {
            hills_hash = mix_in(
                hills_hash,
                (uint64_t)(int64_t)(height_at(&hills, far_places[i] + k * 7, -far_places[i] - k) * 65536));
        }
        for (int64_t y = -5; y < 1; y++) {
            terrain_read_chunk(voxels.view, chunk_at(far_places[i] / 32, y, -far_places[i] / 32),
                               chunk_voxels);
            for (size_t k = 0; k < CHUNK_VOXELS; k++) {
                voxel_hash = mix_in(voxel_hash, chunk_voxels[k].material);
            }
        }
    }
    assert_int_equal(hills_hash, 0xffa23b78599e5b35);
    assert_int_equal(voxel_hash, 0x91bcb67bcc62e260);
    plot_free(&hills);
    plot_free(&voxels);
}

TEST(hills_are_smooth_bounded_and_as_varied_at_any_distance) {
    terrain_def def = terrain_def_default(TERRAIN_HILLS);
    ground_generator source = generator_of(&def, 7);
    plot place = plot_of_def(&def, NULL);
    assert_true(height_at(&place, 0, 0) == 0);
    double at_origin = 0;
    for (size_t i = 0; i < COUNT_OF(far_places); i++) {
        double squares = 0;
        for (int64_t k = -1500; k < 1500; k++) {
            int64_t x = far_places[i] + k * 31;
            int64_t z = far_places[i] + k * 17;
            double height = height_at(&place, x, z);
            double ahead = height_at(&place, x + 1, z);
            squares += height * height / 3000;
            assert_near(height, 0, def.generator.amplitude);
            assert_near(ahead, height, generator_steepest(&source));
            assert_near(ahead + height_at(&place, x - 1, z), 2 * height, 0.03);
        }
        at_origin = i == 0 ? squares : at_origin;
        assert_true(squares > 9);
        assert_near(squares, at_origin, at_origin / 4);
    }
    plot_free(&place);
}

TEST(voxel_ground_has_caves_and_every_material_at_any_distance) {
    terrain_def def = terrain_def_default(TERRAIN_VOXEL);
    plot place = plot_of_def(&def, NULL);
    for (size_t i = 0; i < COUNT_OF(far_places); i++) {
        int counts[MATERIALS_BUILT_IN] = {0};
        int cave_voxels = 0;
        for (int64_t k = 0; k < 1000; k++) {
            for (int64_t y = -72; y < 32; y++) {
                uint16_t id =
                    terrain_voxel(place.view, (int64_t[3]){far_places[i] + k * 11, y, far_places[i] + k * 5})
                        .material;
                counts[id]++;
                cave_voxels += y < -32 && id == MATERIAL_AIR;
            }
        }
        for (int id = 0; id < MATERIALS_BUILT_IN; id++) {
            assert_true(counts[id] > 10);
        }
        assert_in_range(cave_voxels, 40000 / 200, 40000 / 10);
    }
    plot_free(&place);
}

static voxel recorded_voxel(const plot *place, const int64_t metres[3]) {
    for (size_t i = place->fills.count; i-- > 0;) {
        const voxel_fill *fill = &place->fills.items[i];
        bool within = true;
        FOR_AXES (axis) {
            int64_t offset = metres[axis] - place->origin[axis];
            within = within && offset >= fill->box.min[axis] && offset <= fill->box.max[axis];
        }
        if (within) {
            return fill->value;
        }
    }
    return terrain_voxel(place->unedited_view, metres);
}

TEST(voxels_read_back_as_they_were_filled) {
    for (plot_kind kind = 0; kind < PLOT_KINDS; kind++) {
        plot place = plot_of(kind, (int64_t[3]){2050, 3, -1});
        plot_scatter(&place, kind, 100);
        plot_fill(&place, (metre_box){{-40, -2, 3}, {40, 1, 4}}, 600);
        const chunk_coord chunk = chunk_at(63 + kind % 2, 0, 0);
        terrain_read_chunk(place.view, chunk, chunk_voxels);
        for (int i = 0; i < CHUNK_VOXELS; i++) {
            int64_t metres[3] = {chunk.along[0] * 32 + i % 32, i / 32 % 32, i / 1024};
            assert_int_equal(chunk_voxels[i].material, recorded_voxel(&place, metres).material);
            assert_int_equal(chunk_voxels[i].material, terrain_voxel(place.view, metres).material);
        }
        plot_free(&place);
    }
}

TEST(the_digest_and_the_size_depend_only_on_what_the_edits_leave) {
    for (plot_kind kind = 0; kind < PLOT_KINDS; kind++) {
        plot whole = plot_of(kind, NULL);
        plot piecemeal = plot_of(kind, NULL);
        plot_fill(&whole, (metre_box){{-8, -4, -8}, {6, 3, 6}}, MATERIAL_DIRT);
        plot_scatter(&piecemeal, kind, 100);
        for (int64_t x = 6; x >= -8; x--) {
            assert_int_not_equal(terrain_edits_digest(whole.ground), terrain_edits_digest(piecemeal.ground));
            plot_fill(&piecemeal, (metre_box){{x, -4, -8}, {x, 3, 6}}, MATERIAL_DIRT);
        }
        assert_int_equal(terrain_edits_digest(whole.ground), terrain_edits_digest(piecemeal.ground));
        assert_int_equal(terrain_edit_bytes(whole.ground), terrain_edit_bytes(piecemeal.ground));
        terrain_fill(whole.ground, &(voxel_fill){{{0, 0, 0}, {0, 0, 0}}, {MATERIAL_DIRT, 1}});
        assert_int_not_equal(terrain_edits_digest(whole.ground), terrain_edits_digest(piecemeal.ground));
        assert_int_equal(terrain_voxel(whole.view, (int64_t[3]){0, 0, 0}).game, 1);
        plot_free(&whole);
        plot_free(&piecemeal);
    }
}

TEST(edits_are_small_and_vanish_when_undone) {
    for (plot_kind kind = 0; kind < PLOT_KINDS; kind++) {
        plot place = plot_of(kind, NULL);
        const voxel_fill filled = {{{0, 64, 0}, {31, 95, 31}}, {MATERIAL_STONE}};
        const voxel_fill lone = {{{5, 100, 5}, {5, 100, 5}}, {MATERIAL_STONE}};
        terrain_fill(place.ground, &(voxel_fill){{{0, 60, 0}, {0, 60, 0}}});
        uint64_t before = memory_usage_now().live_bytes;
        terrain_fill(place.ground, &filled);
        terrain_fill(place.ground, &lone);
        // Generated ground may have set up its cache as well.
        assert_true(kind == PLOT_VOXEL || memory_usage_now().live_bytes - before < 512);
        assert_true(terrain_edit_bytes(place.ground) < 256 && !terrain_is_empty(place.ground));
        terrain_fill(place.ground, &(voxel_fill){{{0, 50, 0}, {40, 120, 40}}});
        assert_int_equal(terrain_edit_bytes(place.ground), 0);
        assert_int_equal(terrain_edits_digest(place.ground), 0);
        assert_int_equal(terrain_is_empty(place.ground), kind == PLOT_EMPTY);
        plot_free(&place);
    }
}

TEST(a_bad_box_is_refused_with_its_corner_named) {
    const struct {
        metre_box box;
        failure_code code;
        const char *field;
    } cases[] = {
        {{{0, 1, 0}, {0, 0, 0}}, FAILURE_INVALID, "max"},
        {{{INT64_MIN, 0, 0}, {0, 0, 0}}, FAILURE_INVALID, "min"},
        {{{0, 0, 0}, {0, 0, METRE_LIMIT}}, FAILURE_INVALID, "max"},
        {{{0, 0, 0}, {255, 255, 256}}, FAILURE_TOO_LARGE, "max"},
        {{{0, 0, 0}, {1023, 0, 1024}}, FAILURE_TOO_LARGE, "max"},
        {{{-METRE_LIMIT, 0, 0}, {METRE_LIMIT - 1, 0, 0}}, FAILURE_TOO_LARGE, "max"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        failure why;
        assert_false(voxel_fill_check(&(voxel_fill){cases[i].box}, &why));
        assert_int_equal(why.code, cases[i].code);
        assert_string_equal(why.field, cases[i].field);
    }
    assert_true(voxel_fill_check(&(voxel_fill){{{0, 0, 0}, {255, 255, 255}}}, NULL));
}

TEST(a_fill_never_adds_more_than_was_allowed_for_it) {
    plot place = plot_of(PLOT_VOXEL, NULL);
    rng random = {3};
    uint64_t pending = 0;
    voxel_fill fill;
    for (int round = 0; round < 300; round++) {
        FOR_AXES (axis) {
            fill.box.min[axis] = (int64_t)rng_below(&random, 40) - 30;
            fill.box.max[axis] = fill.box.min[axis] + rng_below(&random, 20);
        }
        fill.value = (voxel){(uint16_t)rng_below(&random, 30)};
        pending = 0;
        assert_true(terrain_fill_fits(place.ground, &fill, &pending, NULL));
        uint64_t before = terrain_edit_bytes(place.ground);
        terrain_fill(place.ground, &fill);
        assert_true(terrain_edit_bytes(place.ground) <= before + pending);
    }
    failure why;
    pending = TERRAIN_MAX_EDIT_BYTES - terrain_edit_bytes(place.ground);
    assert_false(terrain_fill_fits(place.ground, &fill, &pending, &why));
    assert_int_equal(why.code, FAILURE_TOO_LARGE);
    plot_free(&place);
}

typedef struct {
    terrain_capture *capture;
    terrain *into;
    bool whole;
} restoring;

static void *restore(void *context) {
    restoring *job = context;
    job->whole = true;
    for (size_t i = 0; i < terrain_capture_piece_count(job->capture); i++) {
        byte_writer piece = {0};
        slab_coord slab = terrain_capture_write_piece(job->capture, i, &piece);
        byte_reader reader = reader_over(piece.data, piece.size);
        job->whole = job->whole && terrain_read_piece(job->into, slab, &reader, NULL);
        writer_free(&piece);
    }
    terrain_capture_free(job->capture);
    return NULL;
}

TEST(a_capture_keeps_its_moment_while_the_terrain_changes) {
    plot place = plot_of(PLOT_HILLS, NULL);
    plot_scatter(&place, 1, 200);
    plot_fill(&place, (metre_box){{-METRE_LIMIT, METRE_LIMIT - 1, 0}, {-METRE_LIMIT, METRE_LIMIT - 1, 0}}, 3);
    uint64_t digest = terrain_edits_digest(place.ground);
    restoring job = {terrain_capture_take(place.ground), place.unedited};
    plot_scatter(&place, 2, 20);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, restore, &job), 0);
    plot_scatter(&place, 3, 200);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_true(job.whole);
    assert_int_equal(terrain_edits_digest(place.unedited), digest);
    assert_int_not_equal(terrain_edits_digest(place.ground), digest);
    plot_free(&place);
}

// A piece is refused, leaving nothing behind, or it is exactly what the resulting edits are written as.
static bool piece_loads(slab_coord slab, const uint8_t *data, size_t size) {
    plot place = plot_of(PLOT_EMPTY, NULL);
    byte_reader reader = reader_over(data, size);
    failure why;
    bool loaded = terrain_read_piece(place.ground, slab, &reader, &why);
    assert_true(loaded || (why.code == FAILURE_DAMAGED && terrain_is_empty(place.ground)));
    if (loaded) {
        terrain_capture *capture = terrain_capture_take(place.ground);
        byte_writer again = {0};
        (void)terrain_capture_write_piece(capture, 0, &again);
        assert_true(again.size < size || (again.size == size && memcmp(again.data, data, size) == 0));
        writer_free(&again);
        terrain_capture_free(capture);
        reader = reader_over(data, size);
        assert_false(terrain_read_piece(place.ground, slab, &reader, NULL));
    }
    plot_free(&place);
    return loaded;
}

TEST(damaged_pieces_are_refused_and_change_nothing) {
    plot place = plot_of(PLOT_EMPTY, (int64_t[3]){32, 32, 32});
    plot_scatter(&place, 4, 25);
    terrain_capture *capture = terrain_capture_take(place.ground);
    byte_writer piece = {0};
    slab_coord slab = terrain_capture_write_piece(capture, 0, &piece);
    assert_true(piece_loads(slab, piece.data, piece.size));
    assert_false(piece_loads((slab_coord){{0, INT64_MAX, 0}}, piece.data, piece.size));
    for (size_t i = 0; i < piece.size; i++) {
        assert_false(piece_loads(slab, piece.data, i));
        for (int bit = 0; bit < 8; bit++) {
            piece.data[i] ^= (uint8_t)(1 << bit);
            (void)piece_loads(slab, piece.data, piece.size);
            piece.data[i] ^= (uint8_t)(1 << bit);
        }
    }
    write_u8(&piece, 0);
    assert_false(piece_loads(slab, piece.data, piece.size));
    writer_free(&piece);
    terrain_capture_free(capture);
    plot_free(&place);
}

TEST(listed_chunks_carry_the_edits_to_another_terrain) {
    plot place = plot_of(PLOT_EMPTY, NULL);
    rng random = {8};
    for (int i = 0; i < 500; i++) {
        far_position at = plot_point(&place, random_vector(&random, 4000));
        plot_fill(&place, metre_box_around(&at, vec3(0, 0, 0), vec3(1, 1, 1)), MATERIAL_SAND);
    }
    edited_chunk_array all = {0};
    terrain_list_edited_chunks(place.ground, ALL_CHUNKS, &all);
    const chunk_box box = {chunk_at(-70, -10, -100), chunk_at(64, 90, 3)};
    size_t within = 0;
    for (size_t i = 0; i < all.count; i++) {
        chunk_coord chunk = all.items[i].chunk;
        within += chunk_box_holds(&box, chunk);
        byte_writer edits = {0};
        chunk_copy copy = {0};
        terrain_write_chunk_patch(place.ground, chunk, &copy, &edits);
        chunk_copy_free(&copy);
        byte_reader reader = reader_over(edits.data, edits.size);
        assert_true(terrain_read_chunk_patch(place.unedited, chunk, &reader, NULL));
        assert_int_equal(terrain_chunk_digest(place.unedited, chunk), all.items[i].digest);
        writer_free(&edits);
    }
    assert_int_equal(terrain_edits_digest(place.unedited), terrain_edits_digest(place.ground));
    all.count = 0;
    terrain_list_edited_chunks(place.ground, box, &all);
    assert_true(within > 20 && all.count == within);
    terrain_forget_chunk_edits(place.unedited, all.items[0].chunk);
    assert_int_equal(terrain_chunk_digest(place.unedited, all.items[0].chunk), 0);
    ARRAY_FREE(all);
    plot_free(&place);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_of_the_generators_never_changes),
        cmocka_unit_test(hills_are_smooth_bounded_and_as_varied_at_any_distance),
        cmocka_unit_test(voxel_ground_has_caves_and_every_material_at_any_distance),
        cmocka_unit_test(voxels_read_back_as_they_were_filled),
        cmocka_unit_test(the_digest_and_the_size_depend_only_on_what_the_edits_leave),
        cmocka_unit_test(edits_are_small_and_vanish_when_undone),
        cmocka_unit_test(a_bad_box_is_refused_with_its_corner_named),
        cmocka_unit_test(a_fill_never_adds_more_than_was_allowed_for_it),
        cmocka_unit_test(a_capture_keeps_its_moment_while_the_terrain_changes),
        cmocka_unit_test(damaged_pieces_are_refused_and_change_nothing),
        cmocka_unit_test(listed_chunks_carry_the_edits_to_another_terrain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
