// Decodes records, pairs each tick with its hash, and follows proposals until they are settled.
#include "server/trace/reader.h"

#include "common/base/ensure.h"
#include "server/legacy/trace.h"
#include "server/sim/game.h"
#include "server/trace/frames.h"

#include <inttypes.h>
#include <zstd.h>

typedef struct {
    uint64_t change, offset;
    command_list commands;
} proposal;

struct trace_reader {
    frame_reader frames;
    trace_header header;
    world_settings settings;
    trace_progress progress;
    uint64_t stop_after, left_out;
    bool ended;
    byte_writer translated; // a payload of format version 1, in today's form

    command_list commands;
    byte_writer room; // for read_command
    bool in_tick;
    uint64_t tick_offset; // of the commands that await their hash, or 0
    ARRAY(proposal) proposals;
    size_t proposed_weight;
};

// What is unknown under a good checksum comes from a later release, and a repair must not cut it off.
static bool damaged(const trace_reader *reader, const frame *at, const char *what, failure *why) {
    if (at->payload.unknown) {
        return refuse(why, FAILURE_NEWER_FORMAT, NULL,
                      "%s%s holds something at byte %" PRIu64
                      " that this release does not know; use a newer one",
                      reader->frames.store->prefix, reader->frames.name, at->offset);
    }
    return frames_refuse(&reader->frames, at->offset, what, why);
}

static bool used_up(const trace_reader *reader, const frame *at, failure *why) {
    return (!at->payload.failed && reader_left(&at->payload) == 0) ||
           damaged(reader, at, "a record is malformed", why);
}

// A trace gets its name only once its keyframe is whole, so nothing here can be a torn tail.
static bool next_keyframe_frame(trace_reader *reader, frame *next, failure *why) {
    frame_status status = frames_next(&reader->frames, next, why);
    return status == FRAME_WHOLE ||
           (status != FRAME_FAILED &&
            damaged(reader, next, "the keyframe is cut short or fails its checksum", why));
}

static bool is_legacy(const trace_reader *reader) {
    return reader->frames.version == LEGACY_FORMAT_VERSION;
}

// Puts today's form in the place of what is left of an old payload.
static void translate(trace_reader *reader, frame *at, void (*translator)(byte_reader *, byte_writer *)) {
    if (is_legacy(reader) && !at->payload.failed) {
        reader->translated.size = 0;
        translator(&at->payload, &reader->translated);
        bool failed = at->payload.failed;
        at->payload = reader_over(reader->translated.data, reader->translated.size);
        at->payload.failed = failed;
    }
}

static bool read_header(trace_reader *reader, failure *why) {
    frame first;
    if (!next_keyframe_frame(reader, &first, why)) {
        return false;
    }
    translate(reader, &first, legacy_translate_header);
    byte_reader *in = &first.payload;
    trace_header *header = &reader->header;
    header->format = reader->frames.version;
    header->revision = read_u32(in);
    header->cause = (keyframe_cause)read_known_varint(in, CAUSE_REPAIR);
    header->lineage = read_u64(in);
    header->hash = read_u64(in);
    header->sequence = read_varint(in);
    header->previous_records = read_varint(in);
    header->tick = read_varint_up_to(in, TRACE_TICK_MAX);
    header->entities = read_varint(in);
    header->unix_ms = (int64_t)read_varint_up_to(in, TRACE_UNIX_MS_MAX);
    header->last_event = read_varint(in);
    header->numbering = read_event_ids(in);
    reader->progress.tick = header->tick;
    if (first.type != RECORD_HEADER || in->failed || !read_world_settings(in, &reader->settings, NULL)) {
        reader->settings = (world_settings){0};
        return damaged(reader, &first, "the header is malformed", why);
    }
    return used_up(reader, &first, why);
}

trace_reader *trace_reader_open(const disk *store, const char *name, failure *why) {
    trace_reader *reader = memory_zeroed(1, sizeof *reader);
    reader->stop_after = UINT64_MAX;
    if (!frames_open(&reader->frames, store, name, why)) {
        memory_free(reader);
        return NULL;
    }
    if (!read_header(reader, why)) {
        trace_reader_close(reader);
        return NULL;
    }
    return reader;
}

static void drop_proposal(trace_reader *reader, size_t index) {
    proposal *open = &reader->proposals.items[index];
    reader->proposed_weight -= commands_weight(open->commands.items, open->commands.count);
    command_list_free(&open->commands);
    ARRAY_REMOVE(reader->proposals, index);
}

static void forget_what_is_open(trace_reader *reader) {
    reader->in_tick = false;
    while (reader->proposals.count) {
        drop_proposal(reader, reader->proposals.count - 1);
    }
}

void trace_reader_close(trace_reader *reader) {
    if (reader) {
        forget_what_is_open(reader);
        frames_close(&reader->frames);
        world_settings_free(&reader->settings);
        writer_free(&reader->translated);
        command_list_free(&reader->commands);
        writer_free(&reader->room);
        ARRAY_FREE(reader->proposals);
        memory_free(reader);
    }
}

const char *trace_reader_name(const trace_reader *reader) {
    return reader->frames.name;
}

const trace_header *trace_reader_header(const trace_reader *reader) {
    return &reader->header;
}

const world_settings *trace_reader_settings(const trace_reader *reader) {
    return &reader->settings;
}

trace_progress trace_reader_progress(const trace_reader *reader) {
    trace_progress progress = reader->progress;
    progress.settled_bytes = reader->tick_offset ? reader->tick_offset : progress.whole_bytes;
    return progress;
}

bool trace_reader_is_offline(const trace_reader *reader) {
    return reader->header.lineage == 0 || reader->header.numbering.forked || reader->progress.repaired;
}

void trace_reader_stop_after(trace_reader *reader, uint64_t records) {
    reader->stop_after = records;
}

void trace_reader_leave_out(trace_reader *reader, uint64_t count) {
    reader->left_out = count;
}

typedef struct {
    world_restore *restore;
    ZSTD_DCtx *decompressor;
    byte_writer plain;
    keyframe_tally tally;
    legacy_keyframe old;
} keyframe_loader;

static bool refuse_state(const trace_reader *reader, uint64_t offset, const failure *cause, failure *why) {
    if (cause->code == FAILURE_NEWER_FORMAT) {
        return refuse(why, cause->code, NULL, "%s%s: %s", reader->frames.store->prefix, reader->frames.name,
                      cause->message);
    }
    return frames_refuse(&reader->frames, offset, cause->message, why);
}

static bool load_section(const trace_reader *reader, keyframe_loader *loader, frame *at, failure *why) {
    byte_reader *in = &at->payload;
    save_section section = {.tag = read_u32(in)};
    section.version = (uint32_t)read_varint_up_to(in, UINT32_MAX);
    for (size_t axis = 0; axis < 3; axis++) {
        section.slab[axis] = read_signed_varint(in);
    }
    section.size = (size_t)read_varint_up_to(in, SAVE_SECTION_MAX_BYTES);
    bool packed = read_known_varint(in, SECTION_ZSTD) == SECTION_ZSTD;
    size_t size = reader_left(in);
    section.data = reader_take(in, size);
    if (!in->failed && !keyframe_tally_add(&loader->tally, section.size, size)) {
        return damaged(reader, at, "the keyframe expands to more than its size allows", why);
    }
    if (packed && !in->failed) {
        // Decoding in one call uses the output as its window, so the stated size bounds all memory.
        loader->plain.size = 0;
        uint8_t *plain = writer_extend(&loader->plain, section.size);
        size = ZSTD_decompressDCtx(loader->decompressor, plain, section.size, section.data, size);
        section.data = plain;
    }
    if (in->failed || size != section.size) {
        return damaged(reader, at, "a keyframe section is malformed", why);
    }
    failure cause;
    bool taken = is_legacy(reader) ? legacy_keyframe_add(&loader->old, &section, &cause)
                                   : world_restore_section(loader->restore, &section, &cause);
    return taken || refuse_state(reader, at->offset, &cause, why);
}

static bool check_section(const trace_reader *reader, frame *at, failure *why) {
    uint32_t tag = read_u32(&at->payload);
    uint32_t version = (uint32_t)read_varint_up_to(&at->payload, UINT32_MAX);
    if (at->payload.failed) {
        return damaged(reader, at, "a keyframe section is malformed", why);
    }
    failure cause;
    bool known = (is_legacy(reader) ? legacy_section_is_known : save_section_is_known)(tag, version, &cause);
    return known || refuse_state(reader, at->offset, &cause, why);
}

// Without a loader, only the sections' checksums and versions are checked.
static bool pass_keyframe(trace_reader *reader, keyframe_loader *loader, failure *why) {
    frame next;
    for (uint64_t sections = 0; next_keyframe_frame(reader, &next, why); sections++) {
        if (next.type != RECORD_SECTION) {
            if (next.type != RECORD_KEYFRAME_END || read_varint(&next.payload) != sections) {
                return damaged(reader, &next, "the keyframe lacks a section", why);
            }
            if (!used_up(reader, &next, why)) {
                return false;
            }
            reader->progress.keyframe_bytes = reader->progress.whole_bytes = reader->frames.offset;
            return true;
        }
        if (!(loader ? load_section(reader, loader, &next, why) : check_section(reader, &next, why))) {
            break;
        }
    }
    return false;
}

static bool matches_header(const trace_header *header, const world *sim, bool other_game) {
    return world_tick(sim) == header->tick && world_entity_count(sim) == header->entities &&
           (header->revision != SIMULATION_REVISION || other_game || world_hash(sim) == header->hash);
}

world *trace_reader_load(trace_reader *reader, const world_options *options, trace_assets assets,
                         failure *why) {
    ENSURE(reader->progress.keyframe_bytes == 0);
    if (assets.attach && !assets.attach(assets.context, &reader->settings, why)) {
        return NULL;
    }
    uint64_t offset = reader->frames.offset;
    keyframe_loader loader = {
        .restore = world_restore_begin(&reader->settings, options, reader->header.revision),
        .decompressor = ZSTD_createDCtx(),
    };
    if (!loader.decompressor) {
        memory_exhausted("a decompressor");
    }
    failure cause;
    bool whole = pass_keyframe(reader, &loader, why);
    if (whole && is_legacy(reader) && !legacy_keyframe_restore(&loader.old, loader.restore, &cause)) {
        whole = refuse_state(reader, offset, &cause, why);
    }
    legacy_keyframe_free(&loader.old);
    (void)ZSTD_freeDCtx(loader.decompressor);
    writer_free(&loader.plain);
    if (!whole) {
        world_restore_abandon(loader.restore);
        return NULL;
    }
    world *sim = world_restore_finish(loader.restore, &cause);
    if (!sim) {
        (void)refuse_state(reader, offset, &cause, why);
    } else if (!matches_header(&reader->header, sim, assets.other_game)) {
        (void)refuse(&cause, FAILURE_DAMAGED, NULL,
                     "the keyframe is not the state that the header names: it has the hash %016" PRIx64
                     ", at tick %" PRIu64,
                     world_hash(sim), world_tick(sim));
        (void)refuse_state(reader, offset, &cause, why);
        world_destroy(sim);
        sim = NULL;
    } else {
        world_set_event_ids(sim, &reader->header.numbering);
    }
    return sim;
}

static bool read_commands(trace_reader *reader, frame *at, failure *why) {
    translate(reader, at, legacy_translate_commands);
    command_list_clear(&reader->commands);
    for (size_t weight = 0; !at->payload.failed && reader_left(&at->payload) > 0;) {
        command cmd;
        failure cause;
        if (!read_command(&at->payload, &cmd, &reader->room, &cause)) {
            return damaged(reader, at, cause.message, why);
        }
        weight += commands_weight(&cmd, 1);
        if (weight > TRACE_COMMANDS_MAX) {
            return damaged(reader, at, "a record holds too many commands", why);
        }
        command_list_add(&reader->commands, &cmd);
    }
    return used_up(reader, at, why);
}

static size_t find_proposal(const trace_reader *reader, uint64_t change) {
    size_t index = 0;
    while (index < reader->proposals.count && reader->proposals.items[index].change != change) {
        index++;
    }
    return index;
}

static void settle_proposal(trace_reader *reader, uint64_t change) {
    size_t index = find_proposal(reader, change);
    if (index < reader->proposals.count) {
        drop_proposal(reader, index);
    }
}

static bool read_proposal(trace_reader *reader, frame *at, failure *why) {
    uint64_t change = read_varint(&at->payload);
    if (!read_commands(reader, at, why)) {
        return false;
    }
    // A checkpoint repeats the open proposals, so the older trace holds them twice.
    if (find_proposal(reader, change) < reader->proposals.count) {
        return true;
    }
    size_t weight = commands_weight(reader->commands.items, reader->commands.count);
    if (reader->proposals.count == TRACE_OPEN_PROPOSALS_MAX ||
        reader->proposed_weight + weight > TRACE_OPEN_COMMANDS_MAX) {
        return damaged(reader, at, "too many changes are proposed at once", why);
    }
    reader->proposed_weight += weight;
    ARRAY_PUSH(reader->proposals, (proposal){change, at->offset, reader->commands});
    reader->commands = (command_list){0};
    return true;
}

// Leaves the entry's type as ENTRY_END for a record that is not an entry by itself.
static bool decode(trace_reader *reader, frame *at, trace_entry *entry, failure *why) {
    if (reader->in_tick && at->type != RECORD_HASH && at->type < RECORD_FIRST_NOTE) {
        return damaged(reader, at, "a tick has no hash", why);
    }
    switch (at->type) {
    case RECORD_TICK:
        reader->in_tick = true;
        reader->tick_offset = at->offset;
        return read_commands(reader, at, why);
    case RECORD_HASH:
        entry->type = ENTRY_TICK;
        entry->hash = read_u64(&at->payload);
        if (!used_up(reader, at, why)) {
            return false; // before the tick counts, or a repair would keep its commands
        }
        if (reader->in_tick) {
            entry->offset = reader->tick_offset;
        } else {
            command_list_clear(&reader->commands);
        }
        reader->in_tick = false;
        reader->tick_offset = 0;
        reader->progress.tick++;
        return true;
    case RECORD_PROPOSE:
        return read_proposal(reader, at, why);
    case RECORD_APPLY:
        entry->type = ENTRY_CHANGE;
        entry->change = read_varint(&at->payload);
        settle_proposal(reader, entry->change);
        entry->hash = read_u64(&at->payload);
        return read_commands(reader, at, why);
    case RECORD_WITHDRAW:
        settle_proposal(reader, read_varint(&at->payload));
        return true;
    case RECORD_CLOCK:
        entry->type = ENTRY_CLOCK;
        entry->unix_ms = (int64_t)read_varint_up_to(&at->payload, TRACE_UNIX_MS_MAX);
        command_list_clear(&reader->commands);
        return true;
    case RECORD_EVENT:
        reader->progress.last_event = read_varint(&at->payload);
        at->payload.offset = at->payload.size;
        return true;
    default:
        reader->progress.repaired |= at->type == RECORD_REPAIRED;
        at->payload.offset = at->payload.size;
        return at->type >= RECORD_FIRST_NOTE || damaged(reader, at, "a record is out of place", why);
    }
}

static bool judge_broken_record(trace_reader *reader, const frame *at, failure *why) {
    bool vouched_for = false;
    if (!frames_find_barrier(&reader->frames, reader->header.lineage, &vouched_for, why)) {
        return false;
    }
    if (vouched_for) {
        return damaged(reader, at, "a record fails its checksum", why);
    }
    reader->progress.torn_bytes = reader->frames.offset - at->offset;
    reader->ended = true;
    return true;
}

static bool read_record(trace_reader *reader, trace_entry *entry, failure *why) {
    frame next;
    frame_status status = frames_next(&reader->frames, &next, why);
    if (status != FRAME_WHOLE) {
        reader->ended = status == FRAME_END;
        return reader->ended || (status == FRAME_BROKEN && judge_broken_record(reader, &next, why));
    }
    reader->progress.closed = next.type == RECORD_CLOSED;
    if (next.type != RECORD_SYNCED && next.type != RECORD_CLOSED) {
        entry->offset = next.offset;
        if (reader->progress.records < reader->stop_after &&
            !(decode(reader, &next, entry, why) && used_up(reader, &next, why))) {
            return false;
        }
        reader->progress.records++;
    }
    reader->progress.whole_bytes = reader->frames.offset;
    return true;
}

static bool take_what_is_open(trace_reader *reader, trace_entry *entry, failure *why) {
    if (reader->stop_after != UINT64_MAX) {
        return reader->progress.records >= reader->stop_after ||
               frames_refuse(&reader->frames, reader->progress.whole_bytes,
                             "it ends before the point where the next trace takes over", why);
    }
    if (reader->proposals.count > reader->left_out) {
        proposal *first = &reader->proposals.items[0];
        entry->type = ENTRY_OPEN_CHANGE;
        entry->change = first->change;
        entry->offset = first->offset;
        entry->commands = first->commands.items;
        entry->count = first->commands.count;
    } else if (reader->in_tick) {
        reader->in_tick = false;
        entry->type = ENTRY_OPEN_TICK;
        entry->offset = reader->tick_offset;
        entry->commands = reader->commands.items;
        entry->count = reader->commands.count;
    }
    return true;
}

bool trace_reader_next(trace_reader *reader, trace_entry *entry, failure *why) {
    *entry = (trace_entry){.tick = reader->progress.tick};
    if (reader->progress.keyframe_bytes == 0 && !pass_keyframe(reader, NULL, why)) {
        return false;
    }
    // After the end, the first proposal is the one that the last call lent out.
    if (reader->ended && reader->proposals.count) {
        drop_proposal(reader, 0);
    }
    while (!reader->ended) {
        if (!read_record(reader, entry, why)) {
            return false;
        }
        if (entry->type != ENTRY_END) {
            entry->commands = reader->commands.items;
            entry->count = reader->commands.count;
            return true;
        }
    }
    return take_what_is_open(reader, entry, why);
}

void trace_reader_skip_damage(trace_reader *reader) {
    // The call that reported the damage has already passed it.
    forget_what_is_open(reader);
}

bool trace_reader_next_change(trace_reader *reader, bool past_damage, trace_entry *entry, failure *why) {
    failure cause;
    do {
        while (!trace_reader_next(reader, entry, &cause)) {
            if (cause.code != FAILURE_DAMAGED) {
                return refuse(why, cause.code, NULL, "%s", cause.message);
            }
            if (!past_damage) {
                entry->type = ENTRY_END;
                return true;
            }
            trace_reader_skip_damage(reader);
        }
    } while (entry->type != ENTRY_END && entry->type != ENTRY_CHANGE && entry->type != ENTRY_OPEN_CHANGE);
    return true;
}

void trace_reader_skip_keyframe(trace_reader *reader, uint64_t keyframe_bytes) {
    frames_seek(&reader->frames, keyframe_bytes);
    reader->progress.keyframe_bytes = reader->progress.whole_bytes = keyframe_bytes;
}
