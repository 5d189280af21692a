// Cutting and repairing.
#include "server/trace/excerpt.h"

#include <inttypes.h>

enum {
    PIECE_BYTES = 1 << 20
};

static bool hand_over(byte_writer *out, size_t least_bytes, trace_sink sink, failure *why) {
    size_t size = out->size;
    if (size < least_bytes) {
        return true;
    }
    out->size = 0;
    return sink.write(sink.context, out->data, size, why);
}

static bool close_trace(byte_writer *out, bool whole, uint64_t lineage, trace_sink sink, failure *why) {
    record_mark(out, RECORD_CLOSED, lineage);
    whole = whole && hand_over(out, 0, sink, why);
    writer_free(out);
    return whole;
}

static bool copy_entry(replay *player, const trace_entry *entry, byte_writer *out, failure *why) {
    const trace_header *header = trace_reader_header(replay_reader(player));
    if (entry->type == ENTRY_KEYFRAME && header->cause != CAUSE_CHECKPOINT &&
        header->cause != CAUSE_RESTART) {
        return refuse(why, FAILURE_INVALID, NULL,
                      "one trace cannot span the %s at tick %" PRIu64 "; cut each side of it separately",
                      keyframe_cause_name(header->cause), header->tick);
    }
    if (entry->type == ENTRY_TICK && header->revision != SIMULATION_REVISION) {
        return refuse(why, FAILURE_OTHER_REVISION, NULL,
                      "ticks of simulation revision %" PRIu32
                      " cannot be cut by revision %d; give --from and "
                      "--to the same tick for a save",
                      header->revision, SIMULATION_REVISION);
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

bool trace_cut(replay *player, uint64_t to, trace_sink sink, failure *why) {
    trace_header header = trace_header_of(replay_world(player));
    header.unix_ms = replay_unix_ms(player);
    byte_writer out = {0};
    bool going = trace_write_world(sink, &header, replay_world(player), why);
    while (going) {
        trace_entry entry;
        replay_status status = replay_next(player, to, &entry, why);
        if (status == REPLAY_ENDED || status == REPLAY_STOPPED) {
            if (entry.type == ENTRY_OPEN_TICK && entry.tick < to) {
                record_tick(&out, entry.commands, entry.count);
            }
            break;
        }
        going = status != REPLAY_FAILED && copy_entry(player, &entry, &out, why) &&
                hand_over(&out, PIECE_BYTES, sink, why);
    }
    return close_trace(&out, going, 0, sink, why);
}

static bool copy_start(const disk *store, const char *name, uint64_t size, trace_sink sink, failure *why) {
    int file = -1;
    if (!store->open(store->context, name, false, &file, why)) {
        return false;
    }
    uint8_t *piece = memory_alloc(PIECE_BYTES);
    bool copied = true;
    for (uint64_t offset = 0; copied && offset < size; offset += PIECE_BYTES) {
        size_t wanted = size - offset < PIECE_BYTES ? (size_t)(size - offset) : PIECE_BYTES;
        size_t got = 0;
        copied =
            store->read(store->context, file, offset, piece, wanted, &got, why) &&
            (got == wanted || refuse(why, FAILURE_SYSTEM, NULL, "%s%s has shrunk", store->prefix, name)) &&
            sink.write(sink.context, piece, got, why);
    }
    memory_free(piece);
    store->close(store->context, file);
    return copied;
}

// Reads up to the end or the first damage.
static bool survey(trace_reader *reader, repair_report *report, failure *why) {
    trace_entry entry = {.type = ENTRY_CLOCK};
    while (!report->damaged && entry.type != ENTRY_END) {
        report->damaged = !trace_reader_next(reader, &entry, &report->damage);
    }
    trace_progress progress = trace_reader_progress(reader);
    report->tick = progress.tick;
    report->kept_bytes = progress.settled_bytes;
    report->torn_bytes = progress.torn_bytes;
    if (report->damaged && report->damage.code != FAILURE_DAMAGED) {
        return refuse(why, report->damage.code, NULL, "%s", report->damage.message);
    }
    return progress.keyframe_bytes != 0 ||
           refuse(why, FAILURE_DAMAGED, NULL,
                  "%s; nothing can be saved without the keyframe, so use the trace before it",
                  report->damage.message);
}

// Half of a reader's limits is left to the proposals that are open where the damage begins.
static bool gather_later_changes(trace_reader *reader, bool keep, byte_writer *out, repair_report *report,
                                 failure *why) {
    size_t commands = 0;
    trace_entry entry = {.type = ENTRY_CLOCK};
    failure cause;
    trace_reader_skip_damage(reader);
    for (;;) {
        if (!trace_reader_next(reader, &entry, &cause)) {
            if (cause.code != FAILURE_DAMAGED) {
                return refuse(why, cause.code, NULL, "%s", cause.message);
            }
            trace_reader_skip_damage(reader);
        } else if (entry.type == ENTRY_END) {
            return true;
        } else if (entry.type == ENTRY_CHANGE || entry.type == ENTRY_OPEN_CHANGE) {
            commands += entry.count;
            if (++report->later_changes <= TRACE_OPEN_PROPOSALS_MAX / 2 &&
                commands <= TRACE_OPEN_COMMANDS_MAX / 2 && keep) {
                // Under its own number, so that one whose proposal was copied is not applied twice.
                uint64_t change = entry.change ? entry.change : UINT64_MAX - report->later_changes;
                record_propose(out, change, entry.commands, entry.count);
                report->later_changes_kept++;
            }
        }
    }
}

bool trace_repair(const disk *store, const char *name, bool later_changes, trace_sink sink,
                  repair_report *report, failure *why) {
    *report = (repair_report){0};
    trace_reader *reader = trace_reader_open(store, name, why);
    if (!reader) {
        return false;
    }
    byte_writer out = {0};
    bool saved = survey(reader, report, why) && copy_start(store, name, report->kept_bytes, sink, why) &&
                 (!report->damaged || gather_later_changes(reader, later_changes, &out, report, why));
    saved = close_trace(&out, saved, trace_reader_header(reader)->lineage, sink, why);
    trace_reader_close(reader);
    return saved;
}
