// Builds, hashes and stores the strips of one chunk.
#include "common/terrain/edit_chunk.h"

#include "common/base/random.h"
#include "common/terrain/generator.h"

void edit_chunk_release(edit_chunk *chunk) {
    if (chunk && atomic_fetch_sub(&chunk->holders, 1) == 1) {
        memory_free(chunk);
    }
}

uint64_t edit_chunk_bytes(const edit_chunk *chunk) {
    return chunk ? EDIT_CHUNK_BYTES + (uint64_t)chunk->count * EDIT_STRIP_BYTES : 0;
}

static uint32_t heights_of(const chunk_part *part) {
    return bits_below(part->max[1] + 1) & ~bits_below(part->min[1]);
}

bool edit_chunk_touches(const edit_chunk *chunk, const chunk_part *part) {
    uint32_t heights = heights_of(part);
    for (int x = part->min[0]; x <= part->max[0]; x++) {
        int last = x * FAR_CHUNK_METRES + part->max[2];
        for (uint32_t i = edit_chunk_seek(chunk, x * FAR_CHUNK_METRES + part->min[2]);
             i < chunk->count && chunk->strips[i].first <= last; i++) {
            if (chunk->strips[i].heights & heights) {
                return true;
            }
        }
    }
    return false;
}

static uint32_t value_key(voxel value) {
    return (uint32_t)value.material << 16 | value.game;
}

// Each voxel adds hash(x, z, value) · hash(y), so a strip needs only one hash a column.
static uint64_t digest_of(const edit_strip_array *strips, const uint64_t corner[3]) {
    uint64_t height_hashes[FAR_CHUNK_METRES];
    for (uint64_t y = 0; y < FAR_CHUNK_METRES; y++) {
        height_hashes[y] = mix_in(1, corner[1] + y) | 1;
    }
    uint64_t digest = 0;
    for (size_t i = 0; i < strips->count; i++) {
        const edit_strip *strip = &strips->items[i];
        uint64_t heights = 0;
        for (uint32_t left = strip->heights; left; left &= left - 1) {
            heights += height_hashes[__builtin_ctz(left)];
        }
        uint64_t value = mix_in(2, value_key(strip->value));
        for (uint64_t column = strip->first; column <= strip->last; column++) {
            uint64_t hash = mix_in(value, corner[0] + column / FAR_CHUNK_METRES);
            digest += heights * (mix_in(hash, corner[2] + column % FAR_CHUNK_METRES) | 1);
        }
    }
    return digest;
}

static size_t index_length(size_t strips) {
    return (size_t)(CHUNK_COLUMNS >> edit_span_bits((uint32_t)strips)) + 1;
}

static void fill_index(edit_chunk *chunk) {
    _Static_assert(CHUNK_COLUMNS * FAR_CHUNK_METRES <= UINT16_MAX, "an index can name every strip");
    uint16_t *index = (uint16_t *)&chunk->strips[chunk->count];
    uint32_t strip = 0;
    for (size_t span = 0; span < index_length(chunk->count); span++) {
        while (strip < chunk->count && chunk->strips[strip].last < span << edit_span_bits(chunk->count)) {
            strip++;
        }
        index[span] = (uint16_t)strip;
    }
}

// Frees `strips`.
static edit_chunk *chunk_of_strips(edit_strip_array *strips, const uint64_t corner[3]) {
    edit_chunk *chunk = NULL;
    if (strips->count) {
        chunk = memory_alloc(sizeof *chunk + strips->count * sizeof(edit_strip) +
                             index_length(strips->count) * sizeof(uint16_t));
        atomic_init(&chunk->holders, 1);
        chunk->count = (uint32_t)strips->count;
        chunk->digest = digest_of(strips, corner);
        memcpy(chunk->strips, strips->items, strips->count * sizeof(edit_strip));
        fill_index(chunk);
    }
    ARRAY_FREE(*strips);
    return chunk;
}

// The strips from `start` on are a new run. Joins it to the run before, if it only continues that.
static bool join_run(edit_strip_array *strips, size_t start) {
    size_t count = strips->count - start;
    if (count == 0 || start < count) {
        return false;
    }
    edit_strip *run = strips->items + start;
    edit_strip *before = run - count;
    if (start > count && before[-1].first == before->first) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (before[i].last + 1 != run[i].first || before[i].heights != run[i].heights ||
            value_key(before[i].value) != value_key(run[i].value)) {
            return false;
        }
    }
    for (size_t i = 0; i < count; i++) {
        before[i].last = run[i].last;
    }
    strips->count = start;
    return true;
}

static void add_strip(edit_strip_array *strips, const edit_strip *run, uint32_t heights, voxel value) {
    if (heights) {
        ARRAY_PUSH(*strips, (edit_strip){run->first, run->last, heights, value});
    }
}

// Adds the run of `added`: the `count` strips of `old` less the heights in `cleared`, and `added` itself.
static void add_run(edit_strip_array *strips, const edit_strip *old, size_t count, uint32_t cleared,
                    edit_strip added) {
    size_t start = strips->count;
    size_t i = 0;
    for (; i < count && value_key(old[i].value) < value_key(added.value); i++) {
        add_strip(strips, &added, old[i].heights & ~cleared, old[i].value);
    }
    if (i < count && value_key(old[i].value) == value_key(added.value)) {
        added.heights |= old[i++].heights & ~cleared;
    }
    add_strip(strips, &added, added.heights, added.value);
    for (; i < count; i++) {
        add_strip(strips, &added, old[i].heights & ~cleared, old[i].value);
    }
    (void)join_run(strips, start);
}

// The first column of `part` that is not before `column`.
static int next_column_in(const chunk_part *part, int column) {
    int x = column / FAR_CHUNK_METRES;
    int z = column % FAR_CHUNK_METRES;
    if (x < part->min[0] || z > part->max[2]) {
        x = x < part->min[0] ? part->min[0] : x + 1;
        z = 0;
    }
    return x > part->max[0] ? CHUNK_COLUMNS : x * FAR_CHUNK_METRES + (z < part->min[2] ? part->min[2] : z);
}

static size_t run_length(const edit_chunk *chunk, size_t start) {
    size_t end = start;
    while (end < chunk->count && chunk->strips[end].first == chunk->strips[start].first) {
        end++;
    }
    return end - start;
}

edit_chunk *edit_chunk_filled(const edit_chunk *chunk, const uint64_t corner[3], const chunk_part *part,
                              voxel value, natural_heights *natural, void *context) {
    edit_strip_array strips = {0};
    size_t next = 0;
    for (int column = 0; column < CHUNK_COLUMNS;) {
        const edit_strip *old = chunk && next < chunk->count ? &chunk->strips[next] : NULL;
        size_t count = old && old->first <= column ? run_length(chunk, next) : 0;
        int end = count ? old->last + 1 : old ? old->first : CHUNK_COLUMNS;
        int filled = next_column_in(part, column);
        edit_strip added = {.first = (uint16_t)column, .value = value};
        uint32_t cleared = 0;
        if (filled == column) {
            cleared = heights_of(part);
            added.heights = cleared & ~natural(context, column / FAR_CHUNK_METRES, column % FAR_CHUNK_METRES);
            column++;
        } else {
            column = filled < end ? filled : end;
        }
        added.last = (uint16_t)(column - 1);
        add_run(&strips, old, count, cleared, added);
        next += column == end ? count : 0;
    }
    return chunk_of_strips(&strips, corner);
}

static void write_strip(byte_writer *writer, const edit_strip *strip) {
    write_varint(writer, strip->value.material);
    write_varint(writer, strip->value.game);
    write_u32(writer, strip->heights);
}

// Each run is its count of strips, the columns skipped before it and its columns less one; then each
// strip's material, game bits and heights. A count of 0 ends the chunk.
void write_edit_chunk(byte_writer *writer, const edit_chunk *chunk) {
    unsigned column = 0;
    for (size_t i = 0; chunk && i < chunk->count;) {
        size_t count = run_length(chunk, i);
        write_varint(writer, count);
        write_varint(writer, chunk->strips[i].first - column);
        write_varint(writer, (unsigned)(chunk->strips[i].last - chunk->strips[i].first));
        column = chunk->strips[i].last + 1U;
        for (; count > 0; count--, i++) {
            write_strip(writer, &chunk->strips[i]);
        }
    }
    write_varint(writer, 0);
}

static bool read_run(byte_reader *reader, uint64_t count, uint64_t *column, edit_strip_array *strips) {
    uint64_t first = *column + read_varint_up_to(reader, CHUNK_COLUMNS);
    uint64_t last = first + read_varint_up_to(reader, CHUNK_COLUMNS);
    uint32_t taken = 0;
    for (uint64_t i = 0; i < count; i++) {
        edit_strip strip = {(uint16_t)first, (uint16_t)last};
        strip.value.material = (uint16_t)read_varint_up_to(reader, UINT16_MAX);
        strip.value.game = (uint16_t)read_varint_up_to(reader, UINT16_MAX);
        strip.heights = read_u32(reader);
        if (!strip.heights || (strip.heights & taken) ||
            (i > 0 && value_key(strip.value) <= value_key(strips->items[strips->count - 1].value))) {
            return false;
        }
        taken |= strip.heights;
        ARRAY_PUSH(*strips, strip);
    }
    *column = last + 1;
    return last < CHUNK_COLUMNS;
}

edit_chunk *read_edit_chunk(byte_reader *reader, const uint64_t corner[3]) {
    edit_strip_array strips = {0};
    uint64_t column = 0;
    for (uint64_t count = 0; (count = read_varint_up_to(reader, FAR_CHUNK_METRES)) > 0;) {
        size_t start = strips.count;
        if (!read_run(reader, count, &column, &strips) || join_run(&strips, start)) {
            reader->failed = true;
        }
    }
    if (reader->failed) {
        strips.count = 0;
    }
    return chunk_of_strips(&strips, corner);
}

// What a column holds, and the first column after it that holds something else.
typedef struct {
    const edit_strip *strips;
    size_t count;
    int end;
} column_run;

static column_run run_at(const edit_chunk *chunk, int column) {
    uint32_t start = chunk ? edit_chunk_seek(chunk, column) : 0;
    if (!chunk || start == chunk->count) {
        return (column_run){.end = CHUNK_COLUMNS};
    }
    const edit_strip *strip = &chunk->strips[start];
    return strip->first > column ? (column_run){.end = strip->first}
                                 : (column_run){strip, run_length(chunk, start), strip->last + 1};
}

static bool runs_hold_the_same(const column_run *a, const column_run *b) {
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++) {
        same = a->strips[i].heights == b->strips[i].heights &&
               value_key(a->strips[i].value) == value_key(b->strips[i].value);
    }
    return same;
}

// As write_edit_chunk, but each count is one higher, so that a run can be empty.
void write_edit_patch(byte_writer *writer, const edit_chunk *from, const edit_chunk *to) {
    for (int column = 0, written = 0; column < CHUNK_COLUMNS;) {
        column_run old = run_at(from, column);
        column_run run = run_at(to, column);
        if (runs_hold_the_same(&old, &run)) {
            column = old.end < run.end ? old.end : run.end;
            continue;
        }
        write_varint(writer, run.count + 1);
        write_varint(writer, (unsigned)(column - written));
        write_varint(writer, (unsigned)(run.end - column - 1));
        for (size_t i = 0; i < run.count; i++) {
            write_strip(writer, &run.strips[i]);
        }
        column = written = run.end;
    }
    write_varint(writer, 0);
}

static void copy_columns(edit_strip_array *strips, const edit_chunk *chunk, int column, int end) {
    while (column < end) {
        column_run run = run_at(chunk, column);
        int stop = run.end < end ? run.end : end;
        add_run(strips, run.strips, run.count, 0, (edit_strip){(uint16_t)column, (uint16_t)(stop - 1)});
        column = stop;
    }
}

edit_chunk *read_edit_patch(byte_reader *reader, const edit_chunk *from, const uint64_t corner[3]) {
    edit_strip_array strips = {0};
    uint64_t column = 0;
    for (uint64_t count = 0; (count = read_varint_up_to(reader, FAR_CHUNK_METRES + 1)) > 0;) {
        byte_reader ahead = *reader;
        uint64_t first = column + read_varint_up_to(&ahead, CHUNK_COLUMNS - column);
        copy_columns(&strips, from, (int)column, (int)first);
        size_t start = strips.count;
        if (!read_run(reader, count - 1, &column, &strips)) {
            reader->failed = true;
        } else {
            (void)join_run(&strips, start);
        }
    }
    if (reader->failed) {
        strips.count = 0;
    } else {
        copy_columns(&strips, from, (int)column, CHUNK_COLUMNS);
    }
    return chunk_of_strips(&strips, corner);
}
