// Reads a PNG as a grid of numbers. Gamma and colour profiles are about light, so they are not applied.
#pragma once

#include "server/os/file_image.h"

typedef enum {
    PNG_FILE_HEIGHTS,      // grey levels, widened to 16 bits, little-endian
    PNG_FILE_MATERIAL_IDS, // a byte each: the grey level, or the index in a palette that has colours
} png_file_use;

typedef struct {
    file_image samples;
    uint32_t columns, rows;
} png_grid;

bool png_file_is_one(const file_image *file);
// Refuses pixels that have a colour or are wholly transparent. Messages name `path`.
bool png_file_read(const file_image *file, const char *path, png_file_use use, png_grid *grid, failure *why);
