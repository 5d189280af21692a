// Terrain and materials as a world file gives them, and heightmaps as tools export them.
#include "server/assets/terrain_files.h"
#include "server/config/terrain_json.h"
#include "tests/support/scratch.h"
#include "tests/support/shape_oracle.h"
#include "tests/support/terrain_plot.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <unistd.h>

static void free_document(void *document) {
    json_free(document);
}

static const json *parsed(const char *text) {
    json_document *document = json_parse(text, strlen(text), (json_limits){1 << 20, 1000}, NULL, NULL);
    assert_non_null(document);
    return json_root(scratch_keep(document, free_document));
}

static terrain_def def_of(const char *text) {
    terrain_def def;
    assert_true(json_read_terrain(parsed(text), NULL, &def, NULL));
    return def;
}

TEST(materials_are_sorted_stored_and_found_by_name) {
    material_table table = {0};
    assert_true(
        json_read_materials(parsed("[{\"id\": 40, \"name\": \"ice\", \"friction\": 0.02, \"grip\": 0.1},"
                                   " {\"id\": 9, \"name\": \"water\", \"solid\": false}, "
                                   " {\"id\": 4, \"rolling_resistance\": 0.3}]"),
                            &table, NULL));
    byte_writer stored = {0};
    write_material_table(&stored, &table);
    ARRAY_FREE(table);
    byte_reader reader = reader_over(stored.data, stored.size);
    table = read_material_table(&reader);
    assert_true(!reader.failed && reader_left(&reader) == 0);
    assert_true(material_find(&table, 40).friction == 0.02f && material_find(&table, 41).friction == 0.6f);
    assert_true(!material_find(&table, 9).solid && !material_find(&table, 0).solid &&
                material_find(&table, 4).solid);
    assert_true(material_find(&table, 4).rolling_resistance == 0.3f &&
                material_find(&table, 40).rolling_resistance == 0.02f);
    const char *names[] = {"\"ice\"", "\"sand\"", "\"air\"", "13"};
    const uint16_t ids[] = {40, MATERIAL_SAND, MATERIAL_AIR, 13};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        voxel_fill fill;
        const char *box =
            scratch_text("{\"min\": [1, 2, 3], \"max\": [\"4\", 5, 6], \"material\": %s}", names[i]);
        failure why;
        if (!json_read_voxel_box(parsed(box), (int64_t[3]){100, 0, 0}, &table, &fill, &why)) {
            fail_msg("%s: %s", why.field, why.message);
        }
        assert_true(fill.value.material == ids[i] && fill.box.min[0] == 101 && fill.box.max[0] == 104);
    }
    writer_free(&stored);
    ARRAY_FREE(table);
}

TEST(bad_settings_are_refused_with_their_key) {
    const char *terrains[][2] = {
        {"{}", "type"},
        {"{\"type\": \"hill\"}", "type"},
        {"{\"type\": \"flat\", \"caves\": true}", "caves"},
        {"{\"type\": \"flat\", \"height\": 1e30}", "height"},
        {"{\"type\": \"flat\", \"material\": \"air\"}", "material"},
        {"{\"type\": \"flat\", \"material\": \"cheese\"}", "material"},
        {"{\"type\": \"hills\", \"wavelength\": 100}", "wavelength"},
        {"{\"type\": \"voxel\", \"amplitude\": -1}", "amplitude"},
        {"{\"type\": \"voxel\", \"version\": 99}", "version"},
        {"{\"type\": \"heightmap\"}", "file"},
        {"{\"type\": \"heightmap\", \"file\": \"a\", \"spacing\": 0}", "spacing"},
        {"{\"type\": \"heightmap\", \"file\": \"a\", \"corner\": [0, 0.5]}", "corner[1]"},
    };
    failure why;
    for (size_t i = 0; i < COUNT_OF(terrains); i++) {
        terrain_def def;
        assert_false(json_read_terrain(parsed(terrains[i][0]), NULL, &def, &why));
        assert_string_equal(why.field, terrains[i][1]);
    }
    const char *tables[][2] = {
        {"[{\"id\": 0}]", "[0].id"},
        {"[{\"id\": 7}, {\"id\": 7}]", "[1].id"},
        {"[{\"id\": 7, \"name\": \"a\"}, {\"id\": 6, \"name\": \"a\"}]", "[1].name"},
        {"[{\"id\": 7, \"restitution\": 2}]", "[0].restitution"},
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        material_table table = {0};
        assert_false(json_read_materials(parsed(tables[i][0]), &table, &why));
        assert_string_equal(why.field, tables[i][1]);
    }
}

TEST(a_stored_definition_is_the_same_ground_and_no_other) {
    const terrain_def defs[] = {
        def_of("{\"type\": \"none\"}"),
        def_of("{\"type\": \"flat\"}"),
        def_of("{\"type\": \"flat\", \"height\": 2}"),
        def_of("{\"type\": \"hills\"}"),
        def_of("{\"type\": \"hills\", \"amplitude\": 3}"),
        def_of("{\"type\": \"voxel\"}"),
        def_of("{\"type\": \"voxel\", \"caves\": false}"),
        def_of("{\"type\": \"heightmap\", \"file\": \"maps/a\", \"spacing\": 0.3}"),
        def_of("{\"type\": \"heightmap\", \"file\": \"maps/a\", \"spacing\": 0.3, \"byte_order\": \"big\"}"),
    };
    for (size_t i = 0; i < COUNT_OF(defs); i++) {
        byte_writer stored = {0};
        terrain_def bare = terrain_def_without_folders(&defs[i]);
        write_terrain_def(&stored, &bare);
        for (size_t size = 0; size <= stored.size; size++) {
            byte_reader reader = reader_over(stored.data, size);
            bare = read_terrain_def(&reader);
            assert_int_equal(reader.failed, size < stored.size);
        }
        assert_null(strchr(bare.map.file, '/'));
        for (size_t k = 0; k < COUNT_OF(defs); k++) {
            assert_int_equal(terrain_def_same_ground(&bare, &defs[k]), i == k);
        }
        writer_free(&stored);
    }
}

// Each sample is 300 column + row, where the row counts from the lowest Z.
static const char *write_map(const char *name, int columns, int rows, bool big_endian, bool rows_reversed) {
    byte_writer bytes = {0};
    for (int i = 0; i < columns * rows; i++) {
        uint16_t sample =
            (uint16_t)(300 * (i % columns) + (rows_reversed ? rows - 1 - i / columns : i / columns));
        write_u16(&bytes, big_endian ? __builtin_bswap16(sample) : sample);
    }
    const char *path = scratch_path(name);
    scratch_write(path, bytes.data, bytes.size);
    writer_free(&bytes);
    return path;
}

static ground_sample sample_at(const plot *place, float x, float z) {
    far_position at = plot_point(place, vec3(x, 0, z));
    ground_sample sample;
    assert_true(terrain_ground_at(place->view, &at, &sample));
    return sample;
}

TEST(every_layout_gives_the_same_ground_which_goes_on_past_its_edge) {
    for (int layout = 0; layout < 4; layout++) {
        const char *path = write_map("map.r16", 200, 300, layout & 1, layout & 2);
        terrain_def def =
            def_of(scratch_text("{\"type\": \"heightmap\", \"file\": \"map.r16\", \"columns\": 200, "
                                "\"spacing\": 2.5, \"height\": -7,"
                                " \"height_scale\": 655.35, \"corner\": [-10, 20], \"byte_order\": \"%s\", "
                                "\"row_order\": \"%s\"}",
                                layout & 1 ? "big" : "little", layout & 2 ? "z_descending" : "z_ascending"));
        assert_false(terrain_def_is_ready(&def));
        assert_true(terrain_files_attach(&def, path, NULL, NULL));
        plot place = plot_of_def(&def, (int64_t[3]){-1000000000000, 0, 77});
        rng random = {1};
        for (int round = 0; round < 500; round++) {
            far_vec3 at = random_vector(&random, round % 10 ? 800 : 1e15f);
            float column = float_clamp((at.x + 10) / 2.5f, 0, 199);
            float row = float_clamp((at.z - 20) / 2.5f, 0, 299);
            float height = 3 * column + row / 100 - 7;
            assert_near(sample_at(&place, at.x, at.z).height, height, 1e-3);
            far_position frame = plot_point(&place, vec3(at.x, 1000, at.z));
            cast_hit hit;
            assert_true(terrain_cast_ray(place.view, &frame, vec3(0, -2000, 0), &hit));
            assert_near(1000 + hit.point.y, height, 1e-3);
        }
        plot_free(&place);
    }
}

TEST(a_layer_paints_the_nearest_sample) {
    const char *layer = scratch_path("paint.r8");
    scratch_write(layer, (uint8_t[4]){0, 20, PLOT_WATER, 22}, 4);
    terrain_def def =
        def_of(scratch_text("{\"type\": \"heightmap\", \"file\": \"%s\", \"material_file\": \"%s\","
                            " \"spacing\": 10, \"material\": \"sand\"}",
                            write_map("map.r16", 2, 2, false, false), layer));
    assert_true(terrain_files_attach(&def, "world.json", NULL, NULL));
    plot place = plot_of_def(&def, NULL);
    assert_int_equal(sample_at(&place, 4.9f, 1).material, MATERIAL_SAND);
    assert_int_equal(sample_at(&place, 5.1f, 1).material, 20);
    assert_int_equal(sample_at(&place, 1, 9).material, MATERIAL_SAND);
    assert_int_equal(sample_at(&place, 500, 500).material, 22);
    plot_free(&place);
    scratch_write(layer, "12345", 5);
    failure why;
    assert_false(terrain_files_attach(&def, "world.json", NULL, &why));
    assert_string_equal(why.field, "terrain.material_file");
    assert_contains(why.message, "has 5 bytes");
}

TEST(a_wrong_file_is_refused_with_the_cause) {
    const char *oblong = write_map("map.r16", 3, 5, false, false);
    const char *cases[][3] = {
        {oblong, "", "give \"columns\" and \"rows\""},
        {oblong, ", \"columns\": 4, \"rows\": 4", "has 30 bytes, but 4 by 4 samples of 16 bits take 32"},
        {oblong, ", \"rows\": 4", "not a whole number"},
        {oblong, ", \"rows\": 15", "1 by 15"},
        {oblong, ", \"rows\": 5, \"hash\": \"00000000000000ff\"", "not 00000000000000ff"},
        {scratch_file("empty.r16", ""), "", "is empty"},
        {scratch_directory(), "", "not a regular file"},
        {scratch_path("missing.r16"), "", "No such file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        terrain_def def =
            def_of(scratch_text("{\"type\": \"heightmap\", \"file\": \"%s\"%s}", cases[i][0], cases[i][1]));
        failure why;
        assert_false(terrain_files_attach(&def, scratch_path("world.json"), NULL, &why));
        assert_string_equal(why.field, "terrain.file");
        assert_contains(why.message, cases[i][2]);
        assert_false(terrain_def_is_ready(&def));
    }
}

TEST(a_stored_definition_finds_its_moved_file_and_refuses_a_changed_one) {
    const char *path = write_map("map.r16", 257, 257, false, false);
    terrain_def def = def_of("{\"type\": \"heightmap\", \"file\": \"map.r16\"}");
    assert_true(terrain_files_attach(&def, path, NULL, NULL));
    // Stored worlds hold this hash, so the way that it is computed can never change.
    assert_int_equal(def.map.hash, 0x5a660c99a083ad4c);
    byte_writer stored = {0};
    write_terrain_def(&stored, &def);
    byte_reader reader = reader_over(stored.data, stored.size);
    terrain_def loaded = read_terrain_def(&reader);
    writer_free(&stored);

    size_t size = 0;
    const char *bytes = scratch_read(path, &size);
    const char *moved = scratch_path("map.r16");
    assert_int_equal(rename(path, moved), 0);
    real_disk folder;
    assert_true(
        real_disk_init(&folder, scratch_text("%.*s", (int)(strrchr(moved, '/') - moved), moved), NULL));
    terrain_files_release_all();
    terrain_def found = loaded;
    assert_true(terrain_files_attach_recorded(&found, &folder, NULL));
    assert_true(terrain_def_is_ready(&found) && terrain_def_same_ground(&found, &def));

    byte_writer changed = {0};
    write_bytes(&changed, bytes, size);
    changed.data[size - 1] ^= 1;
    scratch_write(moved, changed.data, size);
    writer_free(&changed);
    failure why;
    terrain_files_release_all();
    assert_false(terrain_files_attach_recorded(&loaded, &folder, &why));
    assert_contains(why.message, "map.r16 differs from the one that the trace names");
}

TEST(a_ray_crosses_an_80_km_map_to_its_one_peak) {
    // 20 m apart keeps the test quick. The file is sparse.
    const off_t side = 4001;
    const char *path = scratch_path("plain.r16");
    FILE *file = fopen(path, "wb");
    assert_true(file && ftruncate(fileno(file), 2 * side * side) == 0);
    assert_true(fseeko(file, 2 * (3990 * side + 3990), SEEK_SET) == 0 && fputs("\xff\xff", file) >= 0);
    assert_int_equal(fclose(file), 0);
    terrain_def def =
        def_of("{\"type\": \"heightmap\", \"file\": \"plain.r16\", \"spacing\": 20, \"height_scale\": 20}");
    assert_true(terrain_files_attach(&def, path, NULL, NULL));
    plot place = plot_of_def(&def, NULL);
    far_position frame = plot_point(&place, vec3(0, 5, 79800));
    cast_hit hit;
    assert_true(terrain_cast_ray(place.view, &frame, vec3(100000, 0, 0), &hit));
    assert_near(hit.point.x, 79785, 0.01);
    plot_free(&place);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(materials_are_sorted_stored_and_found_by_name),
        cmocka_unit_test(bad_settings_are_refused_with_their_key),
        cmocka_unit_test(a_stored_definition_is_the_same_ground_and_no_other),
        cmocka_unit_test(every_layout_gives_the_same_ground_which_goes_on_past_its_edge),
        cmocka_unit_test(a_layer_paints_the_nearest_sample),
        cmocka_unit_test(a_wrong_file_is_refused_with_the_cause),
        cmocka_unit_test(a_stored_definition_finds_its_moved_file_and_refuses_a_changed_one),
        cmocka_unit_test(a_ray_crosses_an_80_km_map_to_its_one_peak),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    terrain_files_release_all();
    return failed;
}
