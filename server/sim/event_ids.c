// Makes, finds and codes the jumps in a world's event ids.
#include "server/sim/event_ids.h"

// A clock that is set past this, in the year 2250, must still leave room for events.
#define JUMP_UNIX_MS_MAX INT64_C(8836000000000)
// How far ids jump when the clock is behind them.
#define JUMP_WITHOUT_CLOCK ((uint64_t)1 << 32)

uint64_t event_ids_jump(event_ids *ids, int64_t unix_ms) {
    uint64_t now = unix_ms > 0 && unix_ms < JUMP_UNIX_MS_MAX ? (uint64_t)unix_ms * 1000 : 0;
    const event_jump jump = {ids->fork, now > ids->fork ? now : ids->fork + JUMP_WITHOUT_CLOCK};
    ids->forked = false;
    ids->fork = 0;
    if (jump.to > EVENT_ID_MAX) {
        return 0;
    }
    if (ids->jump_count == EVENT_JUMPS_MAX) {
        memmove(ids->jumps, ids->jumps + 1, --ids->jump_count * sizeof *ids->jumps);
    }
    ids->jumps[ids->jump_count++] = jump;
    ids->offset += jump.to - jump.from;
    return jump.to - jump.from;
}

const event_jump *event_ids_next_jump(const event_ids *ids, uint64_t id) {
    for (uint32_t i = 0; i < ids->jump_count; i++) {
        if (ids->jumps[i].to > id) {
            return &ids->jumps[i];
        }
    }
    return NULL;
}

const event_jump *event_ids_jump_over(const event_ids *ids, uint64_t id) {
    const event_jump *jump = event_ids_next_jump(ids, id);
    return jump && jump->from < id ? jump : NULL;
}

void write_event_ids(byte_writer *writer, const event_ids *ids) {
    write_varint(writer, ids->offset);
    write_varint(writer, ids->forked ? ids->fork + 1 : 0);
    write_varint(writer, ids->jump_count);
    for (uint32_t i = 0; i < ids->jump_count; i++) {
        write_varint(writer, ids->jumps[i].from);
        write_varint(writer, ids->jumps[i].to);
    }
}

event_ids read_event_ids(byte_reader *reader) {
    event_ids ids = {.offset = read_varint_up_to(reader, EVENT_ID_MAX)};
    uint64_t fork = read_varint_up_to(reader, EVENT_ID_MAX);
    ids.forked = fork > 0;
    ids.fork = fork - ids.forked;
    ids.jump_count = (uint32_t)read_varint_up_to(reader, EVENT_JUMPS_MAX);
    uint64_t least = 0;
    for (event_jump *jump = ids.jumps; jump < ids.jumps + ids.jump_count; jump++) {
        jump->from = read_varint(reader);
        jump->to = read_varint_up_to(reader, EVENT_ID_MAX);
        reader->failed |= jump->from < least || jump->to <= jump->from;
        least = jump->to;
    }
    reader->failed |= ids.forked && ids.fork < least;
    return ids;
}
