// Knows a PNG by its signature, and takes anything else for raw samples unless it is plainly something else.
#include "server/assets/heightmap_file.h"

#include "server/assets/png_file.h"
#include "server/assets/raw_layout.h"
#include "server/config/terrain_json.h"

#include <inttypes.h>
#include <math.h>

enum {
    NO_DATA_GAP_METRES = 1000, // below all other ground
    MAX_UNIT_METRES = 10,      // of floats that are not fractions: feet, or an exaggeration
};

#define SIGNATURE(bytes, format)                                                                             \
    { bytes, sizeof(bytes) - 1, format }

// NULL for a file that has no signature that we know.
static const char *foreign_format(const file_image *file) {
    static const struct {
        const char *bytes;
        size_t size;
        const char *format;
    } signatures[] = {
        SIGNATURE("II*\0", "a TIFF"),
        SIGNATURE("MM\0*", "a TIFF"),
        SIGNATURE("II+\0\x08\0", "a TIFF"),
        SIGNATURE("MM\0+\0\x08", "a TIFF"),
        SIGNATURE("v/1\x01", "an OpenEXR image"),
        SIGNATURE("\xff\xd8\xff", "a JPEG"),
        SIGNATURE("GIF8", "a GIF"),
        SIGNATURE("DDS ", "a DDS texture"),
        SIGNATURE("8BPS", "a Photoshop document"),
        SIGNATURE("RIFF", "a WebP image or another RIFF file"),
        SIGNATURE("P5\n", "a PGM image"),
        SIGNATURE("TERRAGEN", "a Terragen file"),
        SIGNATURE("\x93NUMPY", "a NumPy array"),
        SIGNATURE("ncols", "an ASCII grid"),
        SIGNATURE("NCOLS", "an ASCII grid"),
        SIGNATURE("PK\x03\x04", "a ZIP archive"),
        SIGNATURE("\x1f\x8b\x08", "compressed with gzip"),
        SIGNATURE("version https://git-lfs", "a Git LFS pointer to a file that has not been fetched"),
    };
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        if (file->size >= signatures[i].size &&
            memcmp(file->data, signatures[i].bytes, signatures[i].size) == 0) {
            return signatures[i].format;
        }
    }
    byte_reader header = reader_over(file->data, file->size);
    return read_u16(&header) == ('B' | 'M' << 8) && read_u32(&header) == file->size ? "a BMP image" : NULL;
}

static bool refuse_format(const char *path, const char *format, const char *field, failure *why) {
    return refuse(why, FAILURE_INVALID, field,
                  "%.300s is %s; give a greyscale PNG, or raw samples with no header", path, format);
}

static bool refuse_layout(const heightmap_def *def, raw_layout likely, failure *why) {
    const char *name = sample_type_names[likely.sample];
    const char *order = likely.big_endian ? "big" : "little";
    const char *settle = "If it really is as given, state both \"sample\" and \"byte_order\"";
    if (likely.sample == def->source.sample) {
        return refuse(why, FAILURE_INVALID, "byte_order",
                      "%.300s seems to be %s-endian, and is noise otherwise; set \"byte_order\": \"%s\". %s",
                      def->file, order, order, settle);
    }
    return refuse(why, FAILURE_INVALID, "sample",
                  "%.300s seems to hold %s rather than %s; set \"sample\": \"%s\"%s. %s", def->file,
                  (const char *[]){"unsigned 16-bit samples", "8-bit samples", "signed 16-bit samples",
                                   "32-bit floats"}[likely.sample],
                  sample_type_names[def->source.sample], name,
                  likely.big_endian == def->big_endian || likely.sample == SAMPLE_U8 ? ""
                  : likely.big_endian ? " and \"byte_order\": \"big\""
                                      : " and \"byte_order\": \"little\"",
                  settle);
}

// Adds to the refusal the types whose width would suit the file's length.
static bool suggest_width(const heightmap_def *def, size_t file_bytes, raw_layout likely, failure *why) {
    const sample_type types[] = {likely.sample, SAMPLE_U16, SAMPLE_F32, SAMPLE_U8};
    for (size_t i = 0; why && i < COUNT_OF(types); i++) {
        heightmap_def other = *def;
        other.source.sample = types[i];
        if (heightmap_settle_size(&other, file_bytes, NULL)) {
            return refuse(why, why->code, why->field, "%s. It would be %u by %u with \"sample\": \"%s\"",
                          why->message, other.columns, other.rows, sample_type_names[types[i]]);
        }
    }
    return false;
}

static bool check_raw(heightmap_def *def, const file_image *file, bool doubt, failure *why) {
    const heightmap_source *source = &def->source;
    const char *format = foreign_format(file);
    const raw_layout declared = {source->sample, def->big_endian};
    bool fits = heightmap_settle_size(def, file->size, why);
    if (fits && (!doubt || (source->states_sample && source->states_byte_order))) {
        return true;
    }
    // Samples may begin as a signature does, but a file with a header is seldom a square by chance.
    if (format && !(fits && (source->states_sample || def->columns == def->rows))) {
        return refuse_format(def->file, format, "file", why);
    }
    raw_layout likely = raw_layout_likely(file, declared, fits ? def->columns : 0);
    if (!fits) {
        return suggest_width(def, file->size, likely, why);
    }
    return (likely.sample == declared.sample && likely.big_endian == declared.big_endian) ||
           refuse_layout(def, likely, why);
}

static bool refuse_hole(const heightmap_def *def, size_t index, float value, failure *why) {
    return refuse(why, FAILURE_INVALID, "file",
                  "%.300s has %g at column %zu, row %zu, which stands for no data; fill such holes, as "
                  "gdal_fillnodata does, or check \"sample\" and \"byte_order\"",
                  def->file, (double)value, index % def->columns, index / def->columns);
}

// Metres for a difference of 1 between signed or floating-point samples.
static double unit_metres(const heightmap_def *def) {
    return !def->source.states_height_scale   ? 1
           : def->source.sample == SAMPLE_I16 ? (double)def->height_scale / UINT16_MAX
                                              : (double)def->height_scale;
}

static bool find_range(heightmap_def *def, const file_image *file, failure *why) {
    const raw_layout layout = {def->source.sample, def->big_endian};
    float low = INFINITY;
    float next_lowest = INFINITY;
    float high = -INFINITY;
    size_t lowest_index = 0;
    for (size_t i = 0; i < (size_t)def->columns * def->rows; i++) {
        float value = raw_sample(file, layout, i);
        if (!(fabsf(value) < 1e30f)) {
            return refuse_hole(def, i, value, why);
        }
        if (value < low) {
            next_lowest = low;
            low = value;
            lowest_index = i;
        } else if (value > low && value < next_lowest) {
            next_lowest = value;
        }
        high = value > high ? value : high;
    }
    double gap = (double)(next_lowest - low) * (layout.sample == SAMPLE_I16 ? unit_metres(def) : 1);
    if ((low == -32768 || low == -32767 || low == -9999 || low == -99999) && gap > NO_DATA_GAP_METRES) {
        return refuse_hole(def, lowest_index, low, why);
    }
    def->source.low = low;
    def->source.high = layout.sample == SAMPLE_I16 ? low + UINT16_MAX : high;
    return true;
}

// Floats keep their order, and move by at most half of a step. Integers lose nothing.
static bool convert_raw(heightmap_def *def, file_image *file, failure *why) {
    heightmap_source *source = &def->source;
    const raw_layout layout = {source->sample, def->big_endian};
    size_t count = (size_t)def->columns * def->rows;
    source->high = UINT8_MAX;
    file_image samples;
    if ((source->sample != SAMPLE_U8 && !find_range(def, file, why)) ||
        !file_image_create(&samples, 2 * count, def->file, why)) {
        return false;
    }
    double range = (double)source->high - (double)source->low;
    for (size_t i = 0; range > 0 && i < count; i++) {
        double above = (double)raw_sample(file, layout, i) - (double)source->low;
        store_little_endian(samples.data + 2 * i, (uint64_t)(above * UINT16_MAX / range + 0.5), 2);
    }
    file_image_free(file);
    *file = samples;
    return true;
}

// `columns` and `rows` are what it must have, or 0.
static bool decode_png(file_image *file, const char *path, png_file_use use, uint32_t *columns,
                       uint32_t *rows, failure *why) {
    const char *field = use == PNG_FILE_HEIGHTS ? "file" : "material_file";
    png_grid grid;
    if (!png_file_read(file, path, use, &grid, why)) {
        return refuse_within(why, field);
    }
    file_image_free(file);
    *file = grid.samples;
    if ((*columns && *columns != grid.columns) || (*rows && *rows != grid.rows)) {
        return refuse(
            why, FAILURE_INVALID, field, "%.300s has %u by %u pixels, %s", path, grid.columns, grid.rows,
            use == PNG_FILE_HEIGHTS ? "which is not what \"columns\" and \"rows\" say; a PNG needs neither"
                                    : "but needs one for each sample of the heights");
    }
    *columns = grid.columns;
    *rows = grid.rows;
    return true;
}

bool heightmap_file_decode(heightmap_def *def, file_image *file, bool doubt, failure *why) {
    if (png_file_is_one(file)) {
        def->source.sample = SAMPLE_U16;
        def->source.converted = true;
        return decode_png(file, def->file, PNG_FILE_HEIGHTS, &def->columns, &def->rows, why);
    }
    def->source.converted = def->source.sample != SAMPLE_U16;
    return check_raw(def, file, doubt, why) && (!def->source.converted || convert_raw(def, file, why));
}

bool material_file_decode(const heightmap_def *def, file_image *file, failure *why) {
    uint32_t size[2] = {def->columns, def->rows};
    if (png_file_is_one(file)) {
        return decode_png(file, def->material_file, PNG_FILE_MATERIAL_IDS, &size[0], &size[1], why);
    }
    if (file->size == (size_t)def->columns * def->rows) {
        return true;
    }
    const char *format = foreign_format(file);
    return format ? refuse_format(def->material_file, format, "material_file", why)
                  : refuse(why, FAILURE_INVALID, "material_file",
                           "%.300s has %zu bytes, but needs one for each of the %u by %u samples",
                           def->material_file, file->size, def->columns, def->rows);
}

// Tools export floats as metres or as fractions of a range, and the file does not say which.
static bool check_float_unit(const heightmap_def *def, failure *why) {
    double low = (double)def->source.low;
    double high = (double)def->source.high;
    double largest = fmax(fabs(low), fabs(high));
    if (!def->source.states_height_scale && largest > 0 && largest <= 1) {
        return refuse(why, FAILURE_INVALID, "height_scale",
                      "the samples of %.300s run from %g to %g, as fractions do; set \"height_scale\" to the "
                      "metres that 1.0 stands for, which is 1 if they are metres",
                      def->file, low, high);
    }
    return largest <= MAX_UNIT_METRES || unit_metres(def) <= MAX_UNIT_METRES ||
           refuse(why, FAILURE_INVALID, "height_scale",
                  "the samples of %.300s run from %g to %g, as metres do, and \"height_scale\" would "
                  "multiply them by %g; leave it out",
                  def->file, low, high, unit_metres(def));
}

bool heightmap_place_samples(terrain_def *def, failure *why) {
    heightmap_def *map = &def->map;
    const heightmap_source *source = &map->source;
    map->big_endian = map->big_endian && !source->converted;
    if (source->sample == SAMPLE_U16 || source->sample == SAMPLE_U8) {
        return true;
    }
    if (source->sample == SAMPLE_F32 && !check_float_unit(map, why)) {
        return false;
    }
    double lowest = (double)def->height + (double)source->low * unit_metres(map);
    double range = ((double)source->high - (double)source->low) * unit_metres(map);
    if (!(fabs(lowest) <= TERRAIN_MAX_HEIGHT_METRES && (float)range <= HEIGHTMAP_MAX_SCALE_METRES)) {
        return refuse(
            why, FAILURE_INVALID, "height_scale",
            "%.300s gives ground from %g m to %g m, but it must begin within %d m of the origin and "
            "span at most %d m; set \"height_scale\" to the metres that 1.0 stands for",
            map->file, lowest, lowest + range, TERRAIN_MAX_HEIGHT_METRES, HEIGHTMAP_MAX_SCALE_METRES);
    }
    def->height = (float)lowest;
    map->height_scale = fmaxf((float)range, 0.001f);
    return true;
}
