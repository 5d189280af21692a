// A message is a type byte, a 32-bit length and a body. A segment is a varint number and its bytes.
#include "protocol/channel/stream.h"

#include "common/base/ensure.h"
#include "common/base/memory.h"

enum {
    MESSAGE_HEADER_BYTES = 5
};

struct stream_segment {
    size_t size;
    bool lost;
    uint8_t data[];
};

static stream_segment *segment_of(const uint8_t *data, size_t size) {
    stream_segment *piece = memory_alloc(sizeof *piece + size);
    piece->size = size;
    piece->lost = false;
    memcpy(piece->data, data, size);
    return piece;
}

static void free_segments(stream_segment *window[STREAM_WINDOW_SEGMENTS]) {
    for (size_t i = 0; i < STREAM_WINDOW_SEGMENTS; i++) {
        memory_free(window[i]);
    }
}

// Waits until half is used up, so that no byte is moved more than once on average.
static void drop_used(byte_writer *bytes, size_t *used) {
    ENSURE(*used <= bytes->size);
    if (*used == bytes->size) {
        writer_free(bytes);
        *used = 0;
    } else if (*used >= bytes->size / 2) {
        bytes->size -= *used;
        memmove(bytes->data, bytes->data + *used, bytes->size);
        *used = 0;
    }
}

void stream_sender_free(stream_sender *stream) {
    writer_free(&stream->backlog);
    free_segments(stream->window);
    *stream = (stream_sender){0};
}

bool stream_queue(stream_sender *stream, uint8_t type, const void *body, size_t size) {
    if (size > STREAM_BACKLOG_MAX_BYTES ||
        stream->backlog.size - stream->cut + MESSAGE_HEADER_BYTES + size > STREAM_BACKLOG_MAX_BYTES) {
        return false;
    }
    write_u8(&stream->backlog, type);
    write_u32(&stream->backlog, (uint32_t)size);
    write_bytes(&stream->backlog, body, size);
    return true;
}

bool stream_has_segment(const stream_sender *stream) {
    return stream->lost > 0 ||
           (stream->cut < stream->backlog.size && stream->end - stream->oldest < STREAM_WINDOW_SEGMENTS);
}

static uint32_t take_lost_segment(stream_sender *stream) {
    for (uint32_t number = stream->oldest;; number++) {
        ENSURE(number != stream->end); // `lost` counts only segments in the window
        stream_segment *piece = stream->window[number % STREAM_WINDOW_SEGMENTS];
        if (piece && piece->lost) {
            piece->lost = false;
            stream->lost--;
            return number;
        }
    }
}

static uint32_t cut_segment(stream_sender *stream) {
    size_t left = stream->backlog.size - stream->cut;
    size_t size = left < SEGMENT_BYTES ? left : SEGMENT_BYTES;
    ENSURE(size > 0 && stream->end - stream->oldest < STREAM_WINDOW_SEGMENTS);
    ENSURE(!stream->window[stream->end % STREAM_WINDOW_SEGMENTS]);
    stream->window[stream->end % STREAM_WINDOW_SEGMENTS] =
        segment_of(stream->backlog.data + stream->cut, size);
    stream->cut += size;
    drop_used(&stream->backlog, &stream->cut);
    return stream->end++;
}

uint32_t stream_write_segment(stream_sender *stream, byte_writer *writer) {
    uint32_t number = stream->lost > 0 ? take_lost_segment(stream) : cut_segment(stream);
    const stream_segment *piece = stream->window[number % STREAM_WINDOW_SEGMENTS];
    write_varint(writer, number);
    write_bytes(writer, piece->data, piece->size);
    return number;
}

void stream_segment_settled(stream_sender *stream, uint32_t number, bool arrived) {
    stream_segment **piece = &stream->window[number % STREAM_WINDOW_SEGMENTS];
    if (number - stream->oldest >= stream->end - stream->oldest || !*piece) {
        return;
    }
    stream->lost -= (*piece)->lost;
    if (!arrived) {
        (*piece)->lost = true;
        stream->lost++;
        return;
    }
    memory_free(*piece);
    *piece = NULL;
    while (stream->oldest != stream->end && !stream->window[stream->oldest % STREAM_WINDOW_SEGMENTS]) {
        stream->oldest++;
    }
    ENSURE(stream->lost <= stream->end - stream->oldest);
}

size_t stream_backlog_bytes(const stream_sender *stream) {
    return stream->backlog.size - stream->cut;
}

void stream_receiver_free(stream_receiver *stream) {
    writer_free(&stream->joined);
    free_segments(stream->early);
    *stream = (stream_receiver){0};
}

bool stream_read_segment(stream_receiver *stream, byte_reader *reader) {
    uint32_t ahead = (uint32_t)read_varint_up_to(reader, UINT32_MAX) - stream->next;
    size_t size = reader_left(reader);
    if (reader->failed || size == 0 || size > SEGMENT_BYTES) {
        return false;
    }
    if (ahead >= STREAM_WINDOW_SEGMENTS) {
        return ahead > UINT32_MAX / 2; // a repeat of one that has been joined already
    }
    stream_segment **place = &stream->early[(stream->next + ahead) % STREAM_WINDOW_SEGMENTS];
    if (!*place) {
        *place = segment_of(reader_take(reader, size), size);
    }
    while (*(place = &stream->early[stream->next % STREAM_WINDOW_SEGMENTS])) {
        write_bytes(&stream->joined, (*place)->data, (*place)->size);
        memory_free(*place);
        *place = NULL;
        stream->next++;
    }
    return true;
}

stream_result stream_next_message(stream_receiver *stream, size_t limit_bytes, stream_message *message) {
    size_t left = stream->joined.size - stream->taken;
    if (left >= MESSAGE_HEADER_BYTES) {
        const uint8_t *header = stream->joined.data + stream->taken;
        size_t size = (size_t)load_little_endian(header + 1, 4);
        if (size > limit_bytes) {
            return STREAM_BROKEN;
        }
        if (left - MESSAGE_HEADER_BYTES >= size) {
            *message = (stream_message){header[0], reader_over(header + MESSAGE_HEADER_BYTES, size)};
            stream->taken += MESSAGE_HEADER_BYTES + size;
            return STREAM_MESSAGE;
        }
    }
    drop_used(&stream->joined, &stream->taken);
    return STREAM_WAITING;
}
