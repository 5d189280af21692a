// Reliable, ordered messages. They are joined into one stream of bytes, which is cut into numbered
// segments as they are sent, so small messages share a packet and large ones span many.
#pragma once

#include "common/base/bytes.h"

enum {
    SEGMENT_BYTES = 1024,
    STREAM_WINDOW_SEGMENTS = 64,
    MESSAGE_TO_CLIENT_MAX_BYTES = 1 << 20,
    MESSAGE_TO_SERVER_MAX_BYTES = 1 << 16,
    STREAM_BACKLOG_MAX_BYTES = 2 << 20,
};

typedef struct stream_segment stream_segment;

// Zero is a new stream.
typedef struct {
    byte_writer backlog; // from `cut` on, not yet in a segment
    size_t cut;
    uint32_t oldest, end;                           // of the segments in the window
    uint32_t lost;                                  // how many of them must be sent again
    stream_segment *window[STREAM_WINDOW_SEGMENTS]; // NULL once it has arrived
} stream_sender;

void stream_sender_free(stream_sender *stream);
// False, with nothing queued, when the backlog would pass its limit.
bool stream_queue(stream_sender *stream, uint8_t type, const void *body, size_t size);
bool stream_has_segment(const stream_sender *stream);
// Writes the segment that stream_has_segment promised, and returns its number.
uint32_t stream_write_segment(stream_sender *stream, byte_writer *writer);
void stream_segment_settled(stream_sender *stream, uint32_t number, bool arrived);
// What is queued, and not yet in a segment.
size_t stream_backlog_bytes(const stream_sender *stream);

// Zero is a new stream.
typedef struct {
    byte_writer joined; // from `taken` on, not yet returned as messages
    size_t taken;
    uint32_t next;
    stream_segment *early[STREAM_WINDOW_SEGMENTS];
} stream_receiver;

typedef struct {
    uint8_t type;
    byte_reader body; // valid until the stream is next used
} stream_message;

typedef enum {
    STREAM_WAITING,
    STREAM_MESSAGE,
    STREAM_BROKEN, // a message is too long, and nothing after it can be found
} stream_result;

void stream_receiver_free(stream_receiver *stream);
// Takes the rest of `reader`. False when it is malformed or beyond the window. Memory stays bounded as
// long as each call is followed by stream_next_message until that is waiting.
bool stream_read_segment(stream_receiver *stream, byte_reader *reader);
stream_result stream_next_message(stream_receiver *stream, size_t limit_bytes, stream_message *message);
