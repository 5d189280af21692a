// Copies entries as they are played.
#include "server/trace/cut.h"

#include <inttypes.h>

static bool copy_entry(trace_replay *replay, const trace_entry *entry, byte_writer *out, failure *why) {
    const trace_header *header = trace_reader_header(replay_reader(replay));
    if (entry->type == ENTRY_KEYFRAME && header->cause != CAUSE_CHECKPOINT &&
        header->cause != CAUSE_RESTART) {
        return refuse(why, FAILURE_INVALID, NULL,
                      "one trace cannot span the %s at tick %" PRIu64 "; cut each side of it separately",
                      keyframe_cause_name(header->cause), header->tick);
    }
    if (entry->unix_ms) {
        record_clock(out, entry->unix_ms);
    } else if (entry->type == ENTRY_CHANGE) {
        record_apply(out, 0, entry->hash, entry->commands, entry->count);
    } else if (entry->type == ENTRY_TICK) {
        record_tick(out, entry->commands, entry->count);
        record_hash(out, entry->hash);
    }
    return true;
}

bool trace_cut(trace_replay *replay, uint64_t to, trace_sink sink, failure *why) {
    trace_header header = trace_header_of(replay_world(replay));
    header.unix_ms = replay_unix_ms(replay);
    byte_writer out = {0};
    bool going = trace_write_world(sink, &header, replay_world(replay), why);
    while (going) {
        trace_entry entry;
        replay_status status = replay_next(replay, to, &entry, why);
        if (status == REPLAY_ENDED || status == REPLAY_STOPPED) {
            if (entry.type == ENTRY_OPEN_TICK && entry.tick < to) {
                record_tick(&out, entry.commands, entry.count);
            }
            break;
        }
        // A desync is worth keeping, but another revision's hashes would pass for one.
        bool foreign = trace_reader_header(replay_reader(replay))->revision != SIMULATION_REVISION;
        going = status != REPLAY_FAILED && !(status == REPLAY_DIVERGED && foreign) &&
                copy_entry(replay, &entry, &out, why) && trace_hand_over(&out, TRACE_PIECE_BYTES, sink, why);
    }
    return trace_close(&out, going, 0, sink, why);
}
