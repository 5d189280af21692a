// Heightmaps as terrain tools export them, and as they are given by mistake.
#include "common/base/random.h"
#include "common/terrain/heightmap.h"
#include "server/assets/terrain_files.h"
#include "server/config/terrain_json.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#include <math.h>
#include <png.h>

enum {
    SIDE = 64,
    SAMPLES = SIDE * SIDE
};

typedef struct {
    double at[SAMPLES]; // from 0 to 1
} relief;

static double lattice(uint64_t seed, int x, int z) {
    return (double)(mix_in(mix_in(mix64(seed), (uint64_t)x), (uint64_t)z) >> 11) * 0x1p-53;
}

// Octaves of value noise, each `gain` times as strong as the one before. 0.5 is hilly, and above 1 is rubble.
static relief make_relief(uint64_t seed, double gain) {
    relief ground = {0};
    double low = HUGE_VAL;
    double high = 0;
    for (int i = 0; i < SAMPLES; i++) {
        double strength = 1;
        for (int cell = SIDE / 2; cell > 0; cell /= 2) {
            int x = i % SIDE / cell;
            int z = i / SIDE / cell;
            double along[2] = {(double)(i % SIDE % cell) / cell, (double)(i / SIDE % cell) / cell};
            for (int corner = 0; corner < 4; corner++) {
                ground.at[i] += strength *
                                lattice(seed * SIDE + (uint64_t)cell, x + corner % 2, z + corner / 2) *
                                fabs(1 - corner % 2 - along[0]) * fabs((corner < 2) - along[1]);
            }
            strength *= gain;
        }
        low = fmin(low, ground.at[i]);
        high = fmax(high, ground.at[i]);
    }
    for (int i = 0; i < SAMPLES; i++) {
        ground.at[i] = (ground.at[i] - low) / (high - low);
    }
    return ground;
}

typedef struct {
    const char *sample, *order;
    double low, high; // of its values
} raw_form;

static double exported_value(const relief *ground, const raw_form *how, int index) {
    double value = how->low + ground->at[index] * (how->high - how->low);
    return how->sample[0] == 'f' ? (double)(float)value : round(value);
}

static const char *write_raw(const relief *ground, const raw_form *how) {
    size_t width = how->sample[0] == 'f' ? 4 : how->sample[1] == '8' ? 1 : 2;
    uint8_t bytes[4 * SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        float value = (float)exported_value(ground, how, i);
        uint32_t bits = 0;
        memcpy(&bits, &value, sizeof bits);
        bits = width == 4 ? bits : (uint32_t)(int32_t)value;
        for (size_t k = 0; k < width; k++) {
            bytes[(size_t)i * width + (how->order[0] == 'b' ? width - 1 - k : k)] = (uint8_t)(bits >> 8 * k);
        }
    }
    const char *path = scratch_path("map.raw");
    scratch_write(path, bytes, width * SAMPLES);
    return path;
}

// `keys` is empty, or begins with a comma.
static bool attach(const char *path, const char *keys, terrain_def *def, failure *why) {
    const char *text = scratch_text("{\"type\": \"heightmap\", \"file\": \"%s\"%s}", path, keys);
    json_document *document = json_parse(text, strlen(text), (json_limits){1 << 20, 100}, NULL, NULL);
    assert_true(document && json_read_terrain(json_root(document), NULL, def, NULL));
    json_free(document);
    return terrain_files_attach(def, "world.json", NULL, why);
}

static terrain_def attached(const char *path, const char *keys) {
    terrain_def def;
    failure why;
    if (!attach(path, keys, &def, &why)) {
        fail_msg("refused with%s: %s", keys, why.message);
    }
    return def;
}

static const char *refusal(const char *path, const char *keys) {
    terrain_def def;
    failure why;
    if (attach(path, keys, &def, &why)) {
        fail_msg("%s was accepted with%s", path, keys);
    }
    assert_int_equal(why.code, FAILURE_INVALID);
    return scratch_text("%s: %s", why.field, why.message);
}

static double height_at(const terrain_def *def, int index) {
    const heightmap *map = def->map.samples;
    return (double)def->height + heightmap_sample(map, index % (int)map->columns, index / (int)map->columns) *
                                     (double)def->map.height_scale / 65535;
}

static const char *keys_of(const raw_form *how) {
    return scratch_text(", \"sample\": \"%s\"%s", how->sample,
                        how->order[0] == 'b' ? ", \"byte_order\": \"big\"" : "");
}

TEST(every_raw_type_gives_its_heights_to_half_a_step) {
    const struct {
        raw_form how;
        const char *keys;
        double unit_metres, tolerance;
    } cases[] = {
        {{"u8", "little", 0, 255}, ", \"height_scale\": 51", 0.2, 1e-5},
        {{"u16", "big", 0, 65535}, ", \"height_scale\": 655.35", 0.01, 1e-4},
        {{"i16", "big", -420, 8848}, "", 1, 0},
        {{"i16", "little", -32768, 32767}, ", \"height_scale\": 655.35", 0.01, 1e-4},
        {{"f32", "little", 0, 1}, ", \"height_scale\": 600", 600, 600 / 131000.0},
        {{"f32", "big", -35.5, 1200}, "", 1, 1236 / 130000.0},
        {{"f32", "little", 3000, 3010}, ", \"height_scale\": 0.3048", 0.3048, 2e-4},
        {{"f32", "little", 12.5, 12.5}, "", 1, 0},
    };
    const relief ground = make_relief(1, 0.5);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const raw_form *how = &cases[i].how;
        terrain_def def = attached(write_raw(&ground, how),
                                   scratch_text("%s%s, \"height\": -7", keys_of(how), cases[i].keys));
        for (int k = 0; k < SAMPLES; k++) {
            assert_near(height_at(&def, k), exported_value(&ground, how, k) * cases[i].unit_metres - 7,
                        cases[i].tolerance);
        }
    }
}

static const raw_form raw_forms[] = {
    {"u8", "little", 0, 255},      {"u8", "little", 20, 90},     {"u16", "little", 0, 65535},
    {"u16", "big", 0, 65535},      {"u16", "big", 31000, 34000}, {"u16", "little", 100, 900},
    {"i16", "little", -300, 2500}, {"i16", "big", -300, 2500},   {"i16", "little", -30000, 30000},
    {"f32", "little", 0, 1},       {"f32", "big", -35, 1200},    {"f32", "little", 400, 900},
};

TEST(a_raw_file_that_is_not_as_declared_is_refused_with_the_key_that_mends_it) {
    static const raw_form declarations[] = {
        {"u16", "little"}, {"u16", "big"}, {"u8", "little"}, {"i16", "little"}, {"f32", "little"}};
    for (uint64_t round = 0; round < 3 * COUNT_OF(raw_forms); round++) {
        const raw_form *how = &raw_forms[round % COUNT_OF(raw_forms)];
        const relief ground = make_relief(round, 0.5);
        const char *path = write_raw(&ground, how);
        for (size_t i = 0; i < COUNT_OF(declarations); i++) {
            const raw_form *told = &declarations[i];
            bool same_type = strcmp(told->sample, how->sample) == 0;
            bool same_order = strcmp(told->order, how->order) == 0;
            // Values that both signs share are the same ground under either.
            bool either_sign =
                told->sample[1] == '1' && how->sample[1] == '1' && how->low >= 0 && how->high < 32768;
            if ((same_type || either_sign) && same_order) {
                continue;
            }
            // With one side given, the length suits any width.
            const char *keys = i == 1 ? ", \"byte_order\": \"big\"" : i ? keys_of(told) : "";
            const char *message =
                refusal(path, scratch_text(", \"columns\": %d, \"height_scale\": 1%s", SIDE, keys));
            if (!same_type && !either_sign) {
                assert_contains(message, scratch_text("\"sample\": \"%s\"", how->sample));
            }
            if (!same_order && how->sample[1] != '8') {
                assert_contains(message, scratch_text("\"byte_order\": \"%s\"", how->order));
            }
        }
    }
}

TEST(a_length_that_suits_another_type_names_it) {
    const relief ground = make_relief(2, 0.5);
    assert_contains(refusal(write_raw(&ground, &raw_forms[0]), ""), "64 by 64 with \"sample\": \"u8\"");
    assert_contains(refusal(write_raw(&ground, &raw_forms[9]), ""), "64 by 64 with \"sample\": \"f32\"");
    assert_contains(
        refusal(write_raw(&ground, &raw_forms[2]), ", \"sample\": \"f32\", \"columns\": 64, \"rows\": 64"),
        "64 by 64 with \"sample\": \"u16\"");
}

// Rubble, white noise, terraces, sheer cliffs with rough tops, a maze, an island, and 8 bits stretched to 16.
static void roughen(relief *ground, uint64_t style) {
    for (int i = 0; i < SAMPLES; i++) {
        double *value = &ground->at[i];
        const double styles[] = {*value,
                                 lattice(style, i, 0),
                                 round(*value * 5) / 5,
                                 (*value > 0.5 ? 0.9 : 0) + lattice(style, i, 1) * 0.1,
                                 *value > 0.5,
                                 fmax(0, *value * 3 - 2),
                                 round(*value * 255) / 255,
                                 round(*value * 255) * 256 / 65535,
                                 *value > 0.6 ? 1 : *value / 100};
        *value = styles[style % COUNT_OF(styles)];
    }
}

TEST(real_ground_is_never_refused_however_rough) {
    for (uint64_t round = 0; round < 45; round++) {
        relief ground = make_relief(round, 0.3 + 0.3 * (double)(round % 5));
        roughen(&ground, round);
        for (size_t i = 0; i < COUNT_OF(raw_forms); i++) {
            // Stating both keys would end all doubt.
            const raw_form *how = &raw_forms[i];
            if (how->order[0] == 'l' || strcmp(how->sample, "u16") == 0) {
                (void)attached(write_raw(&ground, how),
                               scratch_text("%s, \"height_scale\": 1", how->order[0] == 'l'
                                                                           ? keys_of(how)
                                                                           : ", \"byte_order\": \"big\""));
            }
        }
        terrain_files_release_all();
    }
}

TEST(stating_both_keys_settles_it) {
    const relief ground = make_relief(3, 0.5);
    const char *path = write_raw(&ground, &raw_forms[3]);
    assert_contains(refusal(path, ""), "state both \"sample\" and \"byte_order\"");
    (void)attached(path, ", \"sample\": \"u16\", \"byte_order\": \"little\"");
}

TEST(holes_and_floats_of_an_unclear_unit_are_named) {
    relief ground = make_relief(4, 0.5);
    const raw_form metres = {"f32", "little", 0, 1000};
    const double holes[] = {(double)NAN, HUGE_VAL, -3.4028234e38, -9999, -32768};
    for (size_t i = 0; i < COUNT_OF(holes); i++) {
        relief holed = ground;
        holed.at[3 * SIDE + 5] = holes[i] / 1000;
        assert_contains(refusal(write_raw(&holed, &metres), keys_of(&metres)), "column 5, row 3");
    }
    assert_contains(refusal(write_raw(&ground, &metres), ", \"sample\": \"f32\", \"height_scale\": 1000"),
                    "leave it out");
    assert_contains(refusal(write_raw(&ground, &raw_forms[9]), ", \"sample\": \"f32\""),
                    "terrain.height_scale:");
    assert_contains(
        refusal(write_raw(&ground, &(raw_form){"f32", "little", 0, 1e5}), ", \"sample\": \"f32\""),
        "span at most 65535 m");
    ground.at[7] = -32.768;
    const raw_form survey = {"i16", "big", 0, 1000};
    assert_contains(refusal(write_raw(&ground, &survey), keys_of(&survey)), "-32768 at column 7, row 0");
}

TEST(another_format_is_named) {
    const char *cases[][2] = {{"II*", "a TIFF"},
                              {"\xff\xd8\xff\xe0", "a JPEG"},
                              {"v/1\x01", "OpenEXR"},
                              {"ncols 64", "an ASCII grid"},
                              {"version https://git-lfs", "Git LFS"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char bytes[2 * SAMPLES + 2 * SIDE] = {0};
        memcpy(bytes, cases[i][0], strlen(cases[i][0]));
        const char *path = scratch_path("map");
        scratch_write(path, bytes, sizeof bytes);
        assert_contains(refusal(path, ""), cases[i][1]);
        assert_contains(refusal(path, ", \"columns\": 64"), cases[i][1]);
        scratch_write(path, bytes, 2 * (size_t)SAMPLES);
        (void)attached(path, "");
    }
}

enum {
    PNG_COLUMNS = 13, // so that interlacing leaves ragged passes
    PNG_ROWS = 3,
    PNG_PIXELS = PNG_COLUMNS * PNG_ROWS,
};

typedef struct {
    int colour_type, depth, interlace;
    bool tinted, holed; // at the last pixel, or in the palette
} png_form;

static unsigned level_of(const png_form *form, int pixel) {
    return (unsigned)mix64((uint64_t)pixel) & ((1u << form->depth) - 1);
}

// Its palette runs from white to black, and its gamma would change every level if it were applied.
static const char *write_png(const png_form *form) {
    const char *path = scratch_path("map.png");
    FILE *file = fopen(path, "wb");
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, file);
    png_set_IHDR(png, info, PNG_COLUMNS, PNG_ROWS, form->depth, form->colour_type, form->interlace, 0, 0);
    png_set_gAMA_fixed(png, info, 30000);
    png_color palette[256];
    for (int i = 0; i < 256; i++) {
        palette[i] = (png_color){(uint8_t)~i, (uint8_t)~i, form->tinted ? 9 : (uint8_t)~i};
    }
    if (form->colour_type == PNG_COLOR_TYPE_PALETTE) {
        png_set_PLTE(png, info, palette, 256);
    }
    png_write_info(png, info);
    png_set_packing(png);
    size_t channels = png_get_channels(png, info);
    size_t width = form->depth == 16 ? 2 : 1;
    uint8_t bytes[8 * PNG_PIXELS];
    for (size_t i = 0; i < PNG_PIXELS * channels; i++) {
        bool last = i / channels == PNG_PIXELS - 1;
        unsigned value = level_of(form, (int)(i / channels)) ^ (last && form->tinted && i % channels == 1);
        if (channels % 2 == 0 && i % channels == channels - 1) {
            value = last && form->holed ? 0 : 100;
        }
        bytes[i * width] = (uint8_t)(value >> 8);
        bytes[i * width + width - 1] = (uint8_t)value;
    }
    uint8_t *rows[PNG_ROWS];
    for (size_t i = 0; i < PNG_ROWS; i++) {
        rows[i] = bytes + i * PNG_COLUMNS * channels * width;
    }
    png_write_image(png, rows);
    png_write_end(png, NULL);
    png_destroy_write_struct(&png, &info);
    assert_int_equal(fclose(file), 0);
    return path;
}

TEST(every_grey_png_gives_its_levels_untouched) {
    const png_form forms[] = {{PNG_COLOR_TYPE_GRAY, 16},       {PNG_COLOR_TYPE_GRAY, 8},
                              {PNG_COLOR_TYPE_GRAY, 4},        {PNG_COLOR_TYPE_GRAY, 1},
                              {PNG_COLOR_TYPE_GRAY_ALPHA, 16}, {PNG_COLOR_TYPE_RGB, 16},
                              {PNG_COLOR_TYPE_RGB_ALPHA, 8},   {PNG_COLOR_TYPE_PALETTE, 8}};
    for (size_t i = 0; i < 2 * COUNT_OF(forms); i++) {
        png_form form = forms[i / 2];
        form.interlace = i % 2 ? PNG_INTERLACE_ADAM7 : PNG_INTERLACE_NONE;
        terrain_def def = attached(write_png(&form), ", \"height_scale\": 100, \"byte_order\": \"big\"");
        assert_true(def.map.columns == PNG_COLUMNS && def.map.rows == PNG_ROWS);
        assert_contains(def.map.file, "/map.png.r16");
        for (int k = 0; k < PNG_PIXELS; k++) {
            double level = (double)level_of(&form, k) / ((1 << form.depth) - 1);
            assert_near(height_at(&def, k),
                        100 * (form.colour_type == PNG_COLOR_TYPE_PALETTE ? 1 - level : level), 1e-9);
        }
    }
}

TEST(a_png_of_materials_gives_grey_levels_or_a_coloured_palettes_indices) {
    const char *heights = write_png(&(png_form){PNG_COLOR_TYPE_GRAY, 16});
    const png_form forms[] = {{PNG_COLOR_TYPE_GRAY, 8}, {PNG_COLOR_TYPE_PALETTE, 8, .tinted = true}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        terrain_def def =
            attached(heights, scratch_text(", \"material_file\": \"%s\"", write_png(&forms[i])));
        assert_contains(def.map.material_file, "/map.png.r8");
        for (int k = 0; k < PNG_PIXELS; k++) {
            assert_int_equal(def.map.samples->materials[k], level_of(&forms[i], k));
        }
    }
    assert_contains(refusal(heights, scratch_text(", \"material_file\": \"%s\"", heights)),
                    "terrain.material_file:");
}

TEST(a_png_that_is_not_whole_or_not_heights_is_refused) {
    assert_contains(refusal(write_png(&(png_form){PNG_COLOR_TYPE_RGB, 8, .tinted = true}), ""),
                    "colour at column 12, row 2");
    assert_contains(refusal(write_png(&(png_form){PNG_COLOR_TYPE_GRAY_ALPHA, 16, .holed = true}), ""),
                    "transparent at column 12, row 2");
    const char *path = write_png(&(png_form){PNG_COLOR_TYPE_GRAY, 16});
    assert_contains(refusal(path, ", \"columns\": 12"), "has 13 by 3 pixels");
    size_t size = 0;
    char *bytes = (char *)scratch_read(path, &size);
    for (size_t kept = 8; kept < size; kept++) {
        scratch_write(path, bytes, kept);
        assert_contains(refusal(path, ""), "cut short");
    }
    bytes[size - 30] ^= 1;
    scratch_write(path, bytes, size);
    assert_contains(refusal(path, ""), "damaged PNG");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_raw_type_gives_its_heights_to_half_a_step),
        cmocka_unit_test(a_raw_file_that_is_not_as_declared_is_refused_with_the_key_that_mends_it),
        cmocka_unit_test(a_length_that_suits_another_type_names_it),
        cmocka_unit_test(real_ground_is_never_refused_however_rough),
        cmocka_unit_test(stating_both_keys_settles_it),
        cmocka_unit_test(holes_and_floats_of_an_unclear_unit_are_named),
        cmocka_unit_test(another_format_is_named),
        cmocka_unit_test(every_grey_png_gives_its_levels_untouched),
        cmocka_unit_test(a_png_of_materials_gives_grey_levels_or_a_coloured_palettes_indices),
        cmocka_unit_test(a_png_that_is_not_whole_or_not_heights_is_refused),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    terrain_files_release_all();
    return failed;
}
