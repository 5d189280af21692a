// Reads the samples of a raw heightmap, and notices when they were meant to be read in another way.
#pragma once

#include "common/terrain/heightmap.h"
#include "server/os/file_image.h"

typedef struct {
    sample_type sample;
    bool big_endian;
} raw_layout;

static inline float raw_sample(const file_image *file, raw_layout layout, size_t index) {
    unsigned width = sample_type_bytes(layout.sample);
    const uint8_t *bytes = file->data + index * width;
    uint32_t bits = 0;
    for (unsigned i = 0; i < width; i++) {
        bits = bits << 8 | bytes[layout.big_endian ? i : width - 1 - i];
    }
    if (layout.sample != SAMPLE_F32) {
        return layout.sample == SAMPLE_I16 ? (float)(int16_t)bits : (float)bits;
    }
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// `declared`, unless another layout makes ground of what that makes noise of. Ground that is rough however it
// is read keeps its layout. `columns` is 0 when the file's length does not suit `declared`.
raw_layout raw_layout_likely(const file_image *file, raw_layout declared, uint32_t columns);
