// Reads records through a sliding window.
#include "server/trace/frames.h"

#include "server/trace/writer.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    READ_PIECE_BYTES = 64 << 10,
    FRAME_HEAD_MAX_BYTES = 11,
};

static byte_reader bytes_ahead(const frame_reader *reader) {
    size_t used = (size_t)(reader->offset - reader->window_offset);
    return reader_over(reader->window.data + used, reader->window.size - used);
}

// The window grows only by bytes that the file really holds, so a false size allocates nothing.
static bool look_ahead(frame_reader *reader, size_t wanted, failure *why) {
    byte_writer *held = &reader->window;
    byte_reader ahead = bytes_ahead(reader);
    if (ahead.size >= wanted || reader->saw_end) {
        return true;
    }
    memmove(held->data, ahead.data, ahead.size);
    held->size = ahead.size;
    reader->window_offset = reader->offset;
    while (held->size < wanted && !reader->saw_end) {
        uint64_t offset = reader->window_offset + held->size;
        size_t got = 0;
        bool readable =
            reader->store->read(reader->store->context, reader->file, offset,
                                writer_extend(held, READ_PIECE_BYTES), READ_PIECE_BYTES, &got, why);
        held->size -= READ_PIECE_BYTES - got;
        if (!readable) {
            return false;
        }
        reader->saw_end = got < READ_PIECE_BYTES;
    }
    return true;
}

bool frames_refuse(const frame_reader *reader, uint64_t offset, const char *what, failure *why) {
    return refuse(why, FAILURE_DAMAGED, NULL, "%s%s is damaged at byte %" PRIu64 ": %s",
                  reader->store->prefix, reader->name, offset, what);
}

static bool read_preamble(frame_reader *reader, failure *why) {
    if (!look_ahead(reader, TRACE_PREAMBLE_BYTES, why)) {
        return false;
    }
    byte_reader ahead = bytes_ahead(reader);
    const uint8_t *signature = reader_take(&ahead, TRACE_SIGNATURE_BYTES);
    uint32_t version = read_u32(&ahead);
    if (version == 0 || memcmp(signature, TRACE_SIGNATURE, TRACE_SIGNATURE_BYTES) != 0) {
        return refuse(why, FAILURE_DAMAGED, NULL, "%s%s is not a Farfield trace, or is damaged at byte 0: %s",
                      reader->store->prefix, reader->name,
                      ahead.size ? "it lacks the signature" : "it is empty");
    }
    if (version > TRACE_FORMAT_VERSION) {
        return refuse(why, FAILURE_NEWER_FORMAT, NULL,
                      "%s%s has format version %" PRIu32 ", and this release reads up to %d; use a newer one",
                      reader->store->prefix, reader->name, version, TRACE_FORMAT_VERSION);
    }
    reader->version = version;
    reader->offset = TRACE_PREAMBLE_BYTES;
    return true;
}

bool frames_open(frame_reader *reader, const disk *store, const char *name, failure *why) {
    *reader = (frame_reader){.store = store};
    (void)snprintf(reader->name, sizeof reader->name, "%s", name);
    if (!store->open(store->context, name, false, &reader->file, why)) {
        return false;
    }
    (void)writer_extend(&reader->window, 0); // so that it always has an address
    if (!read_preamble(reader, why)) {
        frames_close(reader);
        return false;
    }
    return true;
}

void frames_close(frame_reader *reader) {
    reader->store->close(reader->store->context, reader->file);
    writer_free(&reader->window);
}

void frames_seek(frame_reader *reader, uint64_t offset) {
    reader->offset = reader->window_offset = offset;
    reader->window.size = 0;
    reader->saw_end = false;
}

frame_status frames_next(frame_reader *reader, frame *next, failure *why) {
    *next = (frame){.offset = reader->offset};
    if (!look_ahead(reader, FRAME_HEAD_MAX_BYTES, why)) {
        return FRAME_FAILED;
    }
    byte_reader head = bytes_ahead(reader);
    if (head.size == 0) {
        return FRAME_END;
    }
    next->type = read_u8(&head);
    size_t size = (size_t)read_varint_up_to(&head, TRACE_RECORD_MAX_BYTES);
    if (head.failed) {
        return FRAME_BROKEN;
    }
    size_t covered = head.offset + size;
    if (!look_ahead(reader, covered + TRACE_CHECKSUM_BYTES, why)) {
        return FRAME_FAILED;
    }
    byte_reader whole = bytes_ahead(reader);
    const uint8_t *bytes = reader_take(&whole, covered);
    uint32_t checksum = read_u32(&whole);
    if (whole.failed || checksum != trace_checksum(bytes, covered)) {
        return FRAME_BROKEN;
    }
    next->payload = reader_over(bytes + head.offset, size);
    next->payload.unknown = next->type > RECORD_CLOSED && next->type < RECORD_FIRST_NOTE;
    reader->offset += whole.offset;
    return FRAME_WHOLE;
}

// A closing barrier that has lost one bit still counts, so that damage to a file's last record is not taken
// for tearing. A last byte of zero is tearing all the same. Other barriers must be exact: every crash leaves
// one unsynced, and sooner or later a torn one would be a single bit away.
static bool resembles(const uint8_t *bytes, const uint8_t *barrier) {
    int differing = 0;
    for (size_t i = 0; i < TRACE_BARRIER_BYTES && differing <= 1; i++) {
        differing += __builtin_popcount(bytes[i] ^ barrier[i]);
    }
    return differing == 0 ||
           (differing == 1 && (bytes[TRACE_BARRIER_BYTES - 1] || !barrier[TRACE_BARRIER_BYTES - 1]));
}

bool frames_find_barrier(frame_reader *reader, uint64_t lineage, bool *found, failure *why) {
    uint8_t barriers[2 * TRACE_BARRIER_BYTES];
    byte_writer out = writer_over(barriers, sizeof barriers);
    record_barrier(&out, RECORD_SYNCED, lineage);
    record_barrier(&out, RECORD_CLOSED, lineage);
    *found = false;
    while (look_ahead(reader, TRACE_BARRIER_BYTES, why)) {
        byte_reader ahead = bytes_ahead(reader);
        if (ahead.size < TRACE_BARRIER_BYTES) {
            reader->offset += ahead.size;
            return true;
        }
        if (memcmp(ahead.data, barriers, TRACE_BARRIER_BYTES) == 0 ||
            resembles(ahead.data, barriers + TRACE_BARRIER_BYTES)) {
            reader->offset += TRACE_BARRIER_BYTES;
            *found = true;
            return true;
        }
        reader->offset++;
    }
    return false;
}

bool keyframe_tally_add(keyframe_tally *tally, size_t plain_bytes, size_t stored_bytes) {
    keyframe_tally sum = {tally->plain_bytes + plain_bytes, tally->stored_bytes + stored_bytes};
    bool fits = sum.plain_bytes <= SAVE_SECTION_MAX_BYTES + KEYFRAME_EXPANSION_MAX * sum.stored_bytes;
    *tally = fits ? sum : *tally;
    return fits;
}
