// libpng decodes a row at a time, and each pixel goes straight to its place, so interlacing needs no second
// copy.
#include "server/assets/png_file.h"

#include "common/terrain/terrain_def.h"

#include <png.h>

enum {
    SIGNATURE_BYTES = 8,
    DEFLATE_MAX_RATIO = 1032,
};

// libpng leaves by longjmp, so all that changes meanwhile is in here.
typedef struct {
    png_structp png;
    png_infop info;
    byte_reader bytes;
    const char *path;
    png_file_use use;
    png_grid *grid;
    uint8_t *row;
    size_t channels, channel_bytes;
    failure *why;
} decoder;

bool png_file_is_one(const file_image *file) {
    return file->size >= SIGNATURE_BYTES && png_sig_cmp(file->data, 0, SIGNATURE_BYTES) == 0;
}

static void on_error(png_structp png, const char *message) {
    const decoder *in = png_get_error_ptr(png);
    (void)refuse(in->why, FAILURE_INVALID, NULL, "%.300s is a damaged PNG: %s", in->path, message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *message) {
    (void)png, (void)message;
}

static void on_read(png_structp png, uint8_t *to, size_t size) {
    decoder *in = png_get_io_ptr(png);
    read_bytes(&in->bytes, to, size);
    if (in->bytes.failed) {
        png_error(png, "it is cut short");
    }
}

static bool has_coloured_palette(const decoder *in) {
    png_colorp palette = NULL;
    int count = 0;
    bool coloured = false;
    if (png_get_color_type(in->png, in->info) == PNG_COLOR_TYPE_PALETTE) {
        (void)png_get_PLTE(in->png, in->info, &palette, &count);
    }
    for (int i = 0; i < count; i++) {
        coloured |= palette[i].red != palette[i].green || palette[i].red != palette[i].blue;
    }
    return coloured;
}

static bool read_header(decoder *in, size_t file_bytes) {
    png_set_user_limits(in->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_read_info(in->png, in->info);
    png_grid *grid = in->grid;
    grid->columns = png_get_image_width(in->png, in->info);
    grid->rows = png_get_image_height(in->png, in->info);
    if (grid->columns < 2 || grid->rows < 2 || grid->columns > HEIGHTMAP_MAX_SIDE_SAMPLES ||
        grid->rows > HEIGHTMAP_MAX_SIDE_SAMPLES) {
        return refuse(in->why, FAILURE_INVALID, NULL,
                      "%.300s has %u by %u pixels, but a side must have from 2 to %d", in->path,
                      grid->columns, grid->rows, HEIGHTMAP_MAX_SIDE_SAMPLES);
    }
    if ((uint64_t)png_get_rowbytes(in->png, in->info) * grid->rows / DEFLATE_MAX_RATIO > file_bytes) {
        png_error(in->png, "it is cut short");
    }
    if (in->use == PNG_FILE_MATERIAL_IDS && png_get_bit_depth(in->png, in->info) == 16) {
        return refuse(in->why, FAILURE_INVALID, NULL,
                      "%.300s has 16 bits a pixel, but material ids have 8; save it with 8", in->path);
    }
    if (in->use == PNG_FILE_MATERIAL_IDS && has_coloured_palette(in)) {
        png_set_packing(in->png);
    } else {
        png_set_expand(in->png);
    }
    png_read_update_info(in->png, in->info);
    in->channels = png_get_channels(in->png, in->info);
    in->channel_bytes = png_get_bit_depth(in->png, in->info) / 8;
    in->row = memory_alloc(png_get_rowbytes(in->png, in->info));
    return file_image_create(&grid->samples,
                             (uint64_t)grid->columns * grid->rows * (in->use == PNG_FILE_HEIGHTS ? 2 : 1),
                             in->path, in->why);
}

// A byte counts as both halves, which takes 255 to 65535.
static uint16_t channel_value(const decoder *in, const uint8_t *pixel, size_t channel) {
    const uint8_t *bytes = pixel + channel * in->channel_bytes;
    return (uint16_t)(bytes[0] << 8 | bytes[in->channel_bytes - 1]);
}

static bool take_pixel(const decoder *in, const uint8_t *pixel, uint32_t column, uint32_t row) {
    bool heights = in->use == PNG_FILE_HEIGHTS;
    uint16_t grey = channel_value(in, pixel, 0);
    if (in->channels >= 3 && (channel_value(in, pixel, 1) != grey || channel_value(in, pixel, 2) != grey)) {
        return refuse(in->why, FAILURE_INVALID, NULL, "%.300s has colour at column %u, row %u; save %s",
                      in->path, column, row,
                      heights ? "the heights as 16-bit greyscale"
                              : "the material ids as grey levels, or with a palette whose indices they are");
    }
    bool transparent = in->channels % 2 == 0 && channel_value(in, pixel, in->channels - 1) == 0;
    if (transparent && heights) {
        return refuse(in->why, FAILURE_INVALID, NULL,
                      "%.300s is transparent at column %u, row %u, which means that it has no height there; "
                      "fill such holes, or save it without transparency",
                      in->path, column, row);
    }
    size_t width = heights ? 2 : 1;
    store_little_endian(in->grid->samples.data + ((size_t)row * in->grid->columns + column) * width,
                        transparent ? 0 : grey, width);
    return true;
}

// Every `step`th pixel from `first`, along each axis.
static bool read_pass(const decoder *in, const uint32_t first[2], const uint32_t step[2]) {
    const png_grid *grid = in->grid;
    for (uint32_t row = first[1]; first[0] < grid->columns && row < grid->rows; row += step[1]) {
        png_read_row(in->png, in->row, NULL);
        const uint8_t *pixel = in->row;
        for (uint32_t column = first[0]; column < grid->columns; column += step[0]) {
            if (!take_pixel(in, pixel, column, row)) {
                return false;
            }
            pixel += in->channels * in->channel_bytes;
        }
    }
    return true;
}

static bool read_pixels(const decoder *in) {
    if (png_get_interlace_type(in->png, in->info) == PNG_INTERLACE_NONE) {
        return read_pass(in, (uint32_t[2]){0, 0}, (uint32_t[2]){1, 1});
    }
    bool good = true;
    for (int pass = 0; good && pass < PNG_INTERLACE_ADAM7_PASSES; pass++) {
        good = read_pass(
            in, (uint32_t[2]){(uint32_t)PNG_PASS_START_COL(pass), (uint32_t)PNG_PASS_START_ROW(pass)},
            (uint32_t[2]){(uint32_t)PNG_PASS_COL_OFFSET(pass), (uint32_t)PNG_PASS_ROW_OFFSET(pass)});
    }
    return good;
}

static bool decode(decoder *in, size_t file_bytes) {
    if (setjmp(png_jmpbuf(in->png))) {
        return false;
    }
    png_set_read_fn(in->png, in, on_read);
    if (!read_header(in, file_bytes) || !read_pixels(in)) {
        return false;
    }
    png_read_end(in->png, NULL);
    return true;
}

bool png_file_read(const file_image *file, const char *path, png_file_use use, png_grid *grid, failure *why) {
    *grid = (png_grid){0};
    decoder in = {
        .bytes = reader_over(file->data, file->size), .path = path, .use = use, .grid = grid, .why = why};
    in.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &in, on_error, on_warning);
    in.info = png_create_info_struct(in.png);
    bool decoded =
        in.info ? decode(&in, file->size) : refuse(why, FAILURE_SYSTEM, NULL, "libpng cannot start");
    png_destroy_read_struct(&in.png, &in.info, NULL);
    memory_free(in.row);
    if (!decoded) {
        file_image_free(&grid->samples);
    }
    return decoded;
}
