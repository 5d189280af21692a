// Writes and reads the parts of a payload that have no state.
#include "protocol/channel/payload.h"

enum {
    TIMING_PAUSED = 1,
    TIMING_HAS_ARRIVAL = 2
};

void write_timing(byte_writer *writer, const server_timing *timing) {
    write_varint(writer, timing->tick << 2 | (timing->paused ? TIMING_PAUSED : 0) |
                             (timing->has_arrival ? TIMING_HAS_ARRIVAL : 0));
    if (timing->has_arrival) {
        write_signed_varint(writer, timing->arrival);
    }
    write_u8(writer, timing->missed);
}

server_timing read_timing(byte_reader *reader) {
    uint64_t word = read_varint_up_to(reader, 4 * TICK_LIMIT - 1);
    server_timing timing = {
        .tick = word >> 2, .paused = word & TIMING_PAUSED, .has_arrival = word & TIMING_HAS_ARRIVAL};
    if (timing.has_arrival) {
        int64_t arrival = read_signed_varint(reader);
        reader->failed |= arrival < INT32_MIN || arrival > INT32_MAX;
        timing.arrival = reader->failed ? 0 : (int32_t)arrival;
    }
    timing.missed = read_u8(reader);
    return timing;
}

void write_input_run(byte_writer *writer, const input_run *run) {
    size_t start = writer->size;
    for (size_t first = 0; first <= run->count; first++) {
        writer->size = start;
        writer->failed = false;
        write_varint(writer, run->newest_tick);
        write_varint(writer, run->count - first);
        for (size_t i = first; i < run->count; i++) {
            write_input(writer, &run->inputs[i], i > first ? &run->inputs[i - 1] : NULL);
        }
        if (!writer->failed) {
            return;
        }
    }
}

void read_input_run(byte_reader *reader, input_run *run) {
    run->newest_tick = read_varint_up_to(reader, TICK_LIMIT - 1);
    run->count = (size_t)read_varint_up_to(reader, INPUTS_PER_PACKET_MAX);
    reader->failed |= run->count > run->newest_tick;
    for (size_t i = 0; i < run->count; i++) {
        run->inputs[i] = read_input(reader, i > 0 ? &run->inputs[i - 1] : NULL);
    }
}

farewell farewell_of(farewell_cause cause, const char *text) {
    farewell goodbye = {.cause = (uint8_t)cause};
    size_t length = strlen(text);
    if (length >= sizeof goodbye.text) {
        length = sizeof goodbye.text - 1;
        while (length > 0 && ((uint8_t)text[length] & 0xc0) == 0x80) {
            length--;
        }
    }
    memcpy(goodbye.text, text, length);
    return goodbye;
}

void write_farewell(byte_writer *writer, const farewell *goodbye) {
    write_u8(writer, goodbye->cause);
    write_text(writer, goodbye->text);
}

farewell read_farewell(byte_reader *reader) {
    farewell goodbye = {.cause = read_u8(reader)};
    read_text(reader, goodbye.text, sizeof goodbye.text);
    return goodbye;
}
