// In ground, however rough, neighbours are more alike than samples that are far apart. Each wrong reading
// spoils that in a way of its own:
//
//   too narrow or too wide a sample   neighbours are as unlike as any two samples
//   the other byte order              steps are 256 times too large, and wrap round
//   the other sign                    the ground jumps by the whole range wherever it crosses zero
//   bytes read in pairs               the low byte follows the high one, where it should be the noisier
//
// A verdict needs the right reading to be smooth as well as the wrong one rough, so noise is left alone.
#include "server/assets/raw_layout.h"

#include "common/base/memory.h"
#include "common/base/random.h"

#include <math.h>
#include <stdlib.h>

enum {
    MIN_FILE_BYTES = 128, // fewer can look like anything
    RUN_SAMPLES = 1024,
    MAX_RUNS = 256,
    MAX_SIGN_RUNS = 64 * MAX_RUNS, // very little ground may be below zero
    HALF_RANGE = 1 << 15,
    MIN_BYTE_GROUPS = 32,
    BYTE_CLIFF = 64,
};

// Of roughness, which is 1 for white noise.
#define SMOOTH 0.5

typedef struct {
    const file_image *file;
    uint32_t columns; // of 16-bit samples; 0 when unknown
} raw_grid;

// Goes through a small file whole, and through evenly spread runs of a large one.
static size_t next_index(size_t index, size_t count, size_t runs) {
    size_t period = count / runs;
    return period > RUN_SAMPLES && (index + 1) % period == RUN_SAMPLES ? index + 1 + period - RUN_SAMPLES
                                                                       : index + 1;
}

// The next sample along a row or a column; `count` when there is none.
static size_t neighbour(const raw_grid *grid, size_t index, size_t count, bool along_row) {
    size_t next = along_row ? index + 1 : index + grid->columns;
    bool exists = along_row ? !grid->columns || next % grid->columns != 0 : grid->columns != 0;
    return exists && next < count ? next : count;
}

static bool is_plausible_height(float value) {
    return fabsf(value) > 1e-12f && fabsf(value) < 1e7f;
}

static double plausible_sample(const raw_grid *grid, raw_layout layout, size_t index) {
    float value = raw_sample(grid->file, layout, index);
    return is_plausible_height(value) ? (double)value : 0;
}

typedef struct {
    raw_layout layout;
    double step;      // the mean difference between neighbours
    double roughness; // that, over the mean difference between samples anywhere
    size_t tears;     // steps of over half of a 16-bit range
} reading;

static reading read_as(const raw_grid *grid, raw_layout layout) {
    size_t count = grid->file->size / sample_type_bytes(layout.sample);
    reading result = {layout};
    double spread = 0;
    size_t steps = 0;
    size_t plausible = 0;
    size_t absurd = 0;
    size_t holes = 0; // values that may stand for no data
    for (size_t i = 0; i < count; i = next_index(i, count, MAX_RUNS)) {
        float raw = raw_sample(grid->file, layout, i);
        plausible += is_plausible_height(raw);
        absurd += !is_plausible_height(raw) && raw != 0 && raw > -1e38f;
        holes += !(raw > -1e38f);
        double here = plausible_sample(grid, layout, i);
        for (size_t k = 0; k < 2; k++) {
            size_t next = neighbour(grid, i, count, k);
            if (next < count) {
                double step = fabs(plausible_sample(grid, layout, next) - here);
                result.step += step;
                result.tears += step > HALF_RANGE;
                spread += fabs(plausible_sample(grid, layout, mix64(++steps) % count) - here);
            }
        }
    }
    result.roughness = absurd > plausible || (holes && !plausible) ? HUGE_VAL
                       : spread > 0                                ? result.step / spread
                                                                   : 0;
    result.step /= (double)steps;
    return result;
}

static reading smoother_order(const raw_grid *grid, sample_type sample) {
    reading little = read_as(grid, (raw_layout){sample, false});
    reading big = read_as(grid, (raw_layout){sample, true});
    return big.roughness < little.roughness ? big : little;
}

// Between 16 and 32 bits, and between the byte orders of floats.
static raw_layout likely_width(const raw_grid *grid, raw_layout declared) {
    reading narrow = smoother_order(grid, SAMPLE_U16);
    reading wide = smoother_order(grid, SAMPLE_F32);
    const reading *best = 2 * wide.roughness < narrow.roughness ? &wide : &narrow;
    bool is_better = best->roughness < SMOOTH && 3 * best->roughness < read_as(grid, declared).roughness;
    return is_better && (best == &wide || sample_type_bytes(declared.sample) != 2) ? best->layout : declared;
}

// In a file of bytes, the two of a pair are alike, about as much as those of adjoining pairs, and both vary.
// Level ground, cliffs and the ends of rows are left out.
static bool holds_single_bytes(const file_image *file) {
    size_t count = file->size / 2 - 1;
    double within = 0;
    double between = 0;
    double spread = 0;
    double lanes[2] = {0, 0};
    size_t groups = 0;
    size_t cliffs = 0;
    for (size_t i = 0; i < count; i = next_index(i, count, MAX_RUNS)) {
        const uint8_t *byte = file->data + 2 * i;
        int steps[3] = {abs(byte[1] - byte[0]), abs(byte[2] - byte[1]), abs(byte[3] - byte[2])};
        int largest = steps[0] | steps[1] | steps[2];
        if (largest > 0 && largest < BYTE_CLIFF) {
            within += (steps[0] + steps[2]) / 2.0;
            between += steps[1];
            spread += abs(file->data[mix64(i) % file->size] - byte[0]);
            lanes[0] += abs(byte[2] - byte[0]);
            lanes[1] += abs(byte[3] - byte[1]);
            groups++;
        }
        cliffs += largest >= BYTE_CLIFF;
    }
    return groups >= MIN_BYTE_GROUPS && groups > 2 * cliffs && within < SMOOTH * spread &&
           3 * within > between && 3 * between > within && 2 * lanes[0] > lanes[1] && 2 * lanes[1] > lanes[0];
}

static raw_layout likely_order(const raw_grid *grid, raw_layout declared) {
    reading given = read_as(grid, declared);
    raw_layout swapped = {declared.sample, !declared.big_endian};
    reading others[2] = {read_as(grid, (raw_layout){SAMPLE_U16, swapped.big_endian}),
                         read_as(grid, (raw_layout){SAMPLE_I16, swapped.big_endian})};
    const reading *other = &others[others[1].step < others[0].step];
    bool is_swapped = 2 * other->tears < given.tears && 2 * other->step < given.step &&
                      2 * other->roughness < given.roughness;
    return is_swapped ? swapped : declared;
}

// By the high bytes alone, which spares most files a closer look.
static bool may_have_tears(const raw_grid *grid, raw_layout layout) {
    const uint8_t *high = grid->file->data + !layout.big_endian;
    const size_t strides[2] = {2, 2 * (size_t)grid->columns};
    int sign = layout.sample == SAMPLE_I16 ? 0x80 : 0;
    for (size_t k = 0; k < COUNT_OF(strides); k++) {
        for (size_t at = 0; at + strides[k] + 1 < grid->file->size; at += 2) {
            if (abs((high[at] ^ sign) - (high[at + strides[k]] ^ sign)) >= HALF_RANGE >> 8) {
                return true;
            }
        }
    }
    return false;
}

// A true cliff from the bottom of the range to the top is no ordinary step under the other sign, or else has
// level ground on one side. A coast may be steeper than the rest, but only smooth ground can show that.
static raw_layout likely_sign(const raw_grid *grid, raw_layout declared) {
    raw_layout other = {declared.sample == SAMPLE_U16 ? SAMPLE_I16 : SAMPLE_U16, declared.big_endian};
    size_t count = grid->file->size / 2;
    struct {
        double count, sum;
    } tears = {0}, sides[2] = {{0}};
    double other_tears = 0;
    for (size_t pair = 0; pair < 2 * count;
         pair = pair % 2 ? 2 * next_index(pair / 2, count, MAX_SIGN_RUNS) : pair + 1) {
        size_t i = pair / 2;
        size_t next = neighbour(grid, i, count, pair % 2);
        if (next == count) {
            continue;
        }
        float here = raw_sample(grid->file, declared, i);
        double step = fabs((double)(raw_sample(grid->file, other, next) - raw_sample(grid->file, other, i)));
        other_tears += step > HALF_RANGE;
        if (fabsf(raw_sample(grid->file, declared, next) - here) > HALF_RANGE) {
            tears.count++;
            tears.sum += step;
        } else if (step > 0) {
            size_t side = here >= (declared.sample == SAMPLE_U16 ? HALF_RANGE : 0);
            sides[side].count++;
            sides[side].sum += step;
        }
    }
    if (tears.count < 2 + 4 * other_tears || sides[0].count == 0 || sides[1].count == 0) {
        return declared;
    }
    double crossing = tears.sum / tears.count;
    double ordinary = (sides[0].sum + sides[1].sum) / (sides[0].count + sides[1].count);
    double steepest = read_as(grid, other).roughness < SMOOTH / 2 ? 6 * ordinary : 2.2 * ordinary;
    bool wraps = crossing < fmin(steepest, HALF_RANGE / 4.0);
    return wraps ? other : declared;
}

raw_layout raw_layout_likely(const file_image *file, raw_layout declared, uint32_t columns) {
    if (file->size < MIN_FILE_BYTES) {
        return declared;
    }
    raw_layout layout = likely_width(&(raw_grid){file}, declared);
    if (sample_type_bytes(layout.sample) != 2) {
        return layout;
    }
    if (holds_single_bytes(file)) {
        return (raw_layout){SAMPLE_U8, declared.big_endian};
    }
    const raw_grid grid = {file, columns};
    layout = likely_order(&grid, layout);
    return may_have_tears(&grid, layout) ? likely_sign(&grid, layout) : layout;
}
