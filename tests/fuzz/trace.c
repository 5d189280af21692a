// Traces: the reader, every section of a keyframe, commands, replay and repair.
// Each step is a record's type and payload. This frames it, and may compress it or break it.
#include "tests/fuzz/fuzz.h"

#include "server/trace/repair.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/specimens.h"
#include "tests/support/fake_disk.h"

#include <stdlib.h>
#include <zstd.h>

// Steps that are not records, in a range of types that no trace has.
enum {
    STEP_STORED = 16,     // u32 tag, slab, plain data: a section
    STEP_COMPRESSED = 17, // the same
    STEP_REPEATED = 18,   // u8 power of two first: the same, with that many copies of the data
    STEP_END = 19,        // of the keyframe, with the right count
    STEP_UNFRAMED = 20,   // bytes for the file as they are
    STEP_NO_MODULE = 21,  // the game is not attached, so the trace can be read but not played
};

enum {
    TICKS_MAX = 8,
    REPEATS_MAX_POWER = 12,
    HEADER_HASH_OFFSET = 4 + 1 + 8,
    WORLD_HASH_OFFSET = 8,
};

static const char name[] = "0000000002.trace";

typedef struct {
    byte_writer bytes;
    uint64_t sections;
    bool no_module;
    const uint64_t *hash; // in place of the keyframe's own, or NULL
} trace_file;

static void put_hash(const trace_file *file, byte_writer *payload, size_t offset) {
    if (file->hash && payload->size >= offset + 8) {
        store_little_endian(payload->data + offset, *file->hash, 8);
    }
}

static void write_section(trace_file *file, uint8_t kind, byte_reader *step) {
    byte_writer *out = &file->bytes;
    size_t copies = kind == STEP_REPEATED ? (size_t)1 << read_u8(step) % (REPEATS_MAX_POWER + 1) : 1;
    uint32_t tag = read_u32(step);
    size_t start = record_begin(out, RECORD_SECTION);
    write_u32(out, tag);
    write_varint(out, SECTION_VERSION);
    FOR_AXES (axis) {
        write_signed_varint(out, read_signed_varint(step));
    }
    byte_writer plain = {0};
    for (size_t i = 0; i < copies; i++) {
        write_bytes(&plain, step->data + step->offset, reader_left(step));
    }
    if (tag == section_tag("WRLD")) {
        put_hash(file, &plain, WORLD_HASH_OFFSET);
    }
    write_varint(out, plain.size);
    write_u8(out, kind == STEP_STORED ? SECTION_STORED : SECTION_ZSTD);
    if (kind == STEP_STORED) {
        write_bytes(out, plain.data, plain.size);
    } else {
        size_t room = ZSTD_compressBound(plain.size);
        size_t packed = ZSTD_compress(writer_extend(out, room), room, plain.data, plain.size, 1);
        out->size -= room - packed;
    }
    record_end(out, start);
    writer_free(&plain);
}

static void write_step(trace_file *file, byte_reader *step) {
    byte_writer *out = &file->bytes;
    uint8_t kind = read_u8(step);
    bool is_section = kind >= STEP_STORED && kind <= STEP_REPEATED;
    file->sections += is_section || kind == RECORD_SECTION;
    if (is_section) {
        write_section(file, kind, step);
    } else if (kind == STEP_UNFRAMED) {
        write_bytes(out, step->data + 1, reader_left(step));
    } else if (kind == STEP_NO_MODULE) {
        file->no_module = true;
    } else if (kind == STEP_END) {
        size_t start = record_begin(out, RECORD_KEYFRAME_END);
        write_varint(out, file->sections);
        record_end(out, start);
    } else {
        size_t start = record_begin(out, (record_type)kind);
        size_t payload = out->size;
        write_bytes(out, step->data + step->offset, reader_left(step));
        if (kind == RECORD_HEADER) {
            put_hash(file, out, payload + HEADER_HASH_OFFSET);
        }
        record_end(out, start);
    }
}

// Returns whether the game is to be left out.
static bool put_trace(fake_disk *storage, byte_reader input, const uint64_t *hash) {
    trace_file file = {.hash = hash};
    if (reader_left(&input) == 0 || input.data[0] != STEP_UNFRAMED) {
        write_bytes(&file.bytes, TRACE_SIGNATURE, TRACE_SIGNATURE_BYTES);
        write_u32(&file.bytes, TRACE_FORMAT_VERSION);
    }
    byte_reader step;
    while (next_step(&input, &step)) {
        write_step(&file, &step);
    }
    fake_disk_put(storage, name, file.bytes.data, file.bytes.size);
    writer_free(&file.bytes);
    return file.no_module;
}

static bool attach(void *no_module, world_settings *settings, failure *why) {
    return (*(bool *)no_module && settings->ground.type != TERRAIN_HEIGHTMAP) ||
           specimen_attach(settings, why);
}

// The state's hash is a checksum too. The refusal names the right one, and a second try carries it.
static trace_replay *open_past_hash(fake_disk *storage, const byte_reader *input,
                                    const replay_options *options) {
    static const char lead[] = "has the hash ";
    const trace_source source = {&storage->store, name};
    failure why;
    trace_replay *replay = replay_open(source, options, &why);
    const char *told = replay ? NULL : strstr(why.message, lead);
    if (told) {
        uint64_t hash = strtoull(told + strlen(lead), NULL, 16);
        (void)put_trace(storage, *input, &hash);
        replay = replay_open(source, options, &why);
        reach("a keyframe with another hash", replay);
    }
    if (!replay) {
        check_refusal(&why);
    }
    return replay;
}

typedef struct {
    bool readable, cheap;
    uint64_t ticks;
} survey;

static survey read_through(const disk *store, const char *file_name) {
    failure why;
    survey found = {.cheap = true};
    trace_reader *reader = trace_reader_open(store, file_name, &why);
    trace_entry entry = {.type = ENTRY_CLOCK};
    while (reader && entry.type != ENTRY_END && trace_reader_next(reader, &entry, &why)) {
        found.ticks += entry.type == ENTRY_TICK;
        found.readable = entry.type == ENTRY_END;
        for (size_t i = 0; i < entry.count; i++) {
            const command *cmd = &entry.commands[i];
            found.cheap &= cmd->type != COMMAND_FILL_VOXELS || fill_is_cheap(&cmd->fill);
        }
    }
    trace_reader_close(reader);
    return found;
}

static bool append(void *bytes, const void *data, size_t size, failure *why) {
    (void)why;
    write_bytes(bytes, data, size);
    return true;
}

// What repair saves has no damage, and every tick that could be read; or after a divergence, it is a save.
static void repair(fake_disk *storage, const replay_options *options, survey before) {
    byte_writer saved = {0};
    repair_report report;
    failure why;
    if (trace_repair(&storage->store, name, &(repair_options){true, *options}, (trace_sink){append, &saved},
                     &report, &why)) {
        fake_disk_put(storage, "repaired", saved.data, saved.size);
        survey after = read_through(&storage->store, "repaired");
        ENSURE(after.readable && after.ticks == (report.diverged ? 0 : before.ticks));
        reach("a repair", report.later_changes_kept);
    }
    writer_free(&saved);
}

// The recorded hashes are wrong as soon as anything is changed, so it plays on through each divergence.
static void play(trace_replay *replay) {
    uint64_t end = world_tick(replay_world(replay)) + TICKS_MAX;
    failure why;
    replay_status status = REPLAY_DIVERGED;
    while (status == REPLAY_DIVERGED) {
        status = replay_until(replay, end, &why);
    }
    reach("a replay with a game",
          replay_get_totals(replay).ticks_checked > 1 && world_game_summary(replay_world(replay)).started);
}

static void run(byte_reader *input) {
    fake_disk *storage = fake_disk_create(0);
    bool no_module = put_trace(storage, *input, NULL);
    const replay_options options = {.assets = {attach, &no_module}};
    survey found = read_through(&storage->store, name);
    if (!found.readable && found.cheap) {
        repair(storage, &options, found);
    }
    trace_replay *replay = open_past_hash(storage, input, &options);
    if (replay) {
        if (!no_module && found.cheap && world_entity_count(replay_world(replay)) <= PLAYED_ENTITIES_MAX) {
            play(replay);
        }
        check_world(replay_world(replay));
    }
    replay_close(replay);
    fake_disk_destroy(storage);
}

static bool seed_section(void *seed, const save_section *section) {
    byte_writer body = {0};
    write_u32(&body, section->tag);
    FOR_AXES (axis) {
        write_signed_varint(&body, section->slab[axis]);
    }
    write_bytes(&body, section->data, section->size);
    seed_step(seed, section->tag == section_tag("SESS") ? STEP_COMPRESSED : STEP_STORED, body.data,
              body.size);
    writer_free(&body);
    return true;
}

// Makes steps of up to `count` framed records, and empties `records`.
static void seed_records(byte_writer *seed, byte_writer *records, size_t offset, size_t count) {
    byte_reader reader = {records->data, records->size, offset};
    for (; count > 0 && reader_left(&reader) > 0; count--) {
        uint8_t type = read_u8(&reader);
        size_t size = (size_t)read_varint(&reader);
        seed_step(seed, type, reader_take(&reader, size + TRACE_CHECKSUM_BYTES), size);
    }
    writer_free(records);
}

static void seed_keyframe(byte_writer *seed, const world *sim, bool wrong_hash) {
    byte_writer whole = {0};
    trace_header header = trace_header_of(sim);
    header.hash += wrong_hash;
    ENSURE(trace_write_world((trace_sink){append, &whole}, &header, sim, NULL));
    seed_records(seed, &whole, TRACE_PREAMBLE_BYTES, 1);
    world_capture *capture = world_capture_create();
    world_capture_take(capture, sim);
    (void)world_capture_write(capture, seed_section, seed);
    world_capture_destroy(capture);
    seed_step(seed, STEP_END, "", 0);
}

static void record_specimen_tick(byte_writer *records, world *sim, uint64_t tick) {
    command_list commands = {0};
    specimen_commands(tick, &commands);
    world_assign_ids(sim, commands.items, commands.count);
    record_tick(records, commands.items, commands.count);
    world_step(sim, commands.items, commands.count);
    record_hash(records, world_hash(sim));
    command_list_free(&commands);
}

// The keyframe is taken after `idle_ticks`, in which bodies fall asleep, and `played_ticks` of commands.
static void seed_world(size_t index, uint64_t idle_ticks, uint64_t played_ticks, bool damaged) {
    world *sim = specimen_world(index);
    byte_writer seed = {0};
    byte_writer records = {0};
    for (uint64_t tick = 0; tick < idle_ticks; tick++) {
        world_step(sim, NULL, 0);
    }
    for (uint64_t tick = 0; tick < SPECIMEN_TICKS; tick++) {
        if (tick == played_ticks) {
            seed_keyframe(&seed, sim, damaged);
            records.size = 0;
        }
        record_specimen_tick(&records, sim, tick);
    }
    record_clock(&records, 1700000000000);
    seed_records(&seed, &records, 0, SIZE_MAX);
    if (damaged) {
        seed_step(&seed, STEP_UNFRAMED, "\5\1damage", 8);
    }
    const command change = {COMMAND_REMOVE, 1};
    record_barrier(&records, RECORD_SYNCED, 0);
    record_propose(&records, 1, &change, 1);
    record_withdraw(&records, 1);
    record_apply(&records, 2, 0, &change, 1);
    const entity_def def = entity_def_default();
    record_propose(&records, 3, &(command){COMMAND_SPAWN, .spawn = &def}, 1);
    seed_records(&seed, &records, 0, SIZE_MAX);
    seed_finish(&seed);
    world_destroy(sim);
}

static void make_seeds(void) {
    for (size_t index = 0; index < SPECIMEN_WORLDS; index++) {
        seed_world(index, 0, 0, index == SPECIMEN_WEIGHTLESS);
        seed_world(index, 90, 2, false);
    }
    seed_world(0, 0, 3, true);

    // A file just as the writer makes it, for the framing and for zstd's own format.
    world *sim = specimen_world(SPECIMEN_WEIGHTLESS);
    byte_writer seed = {0};
    write_u8(&seed, STEP_UNFRAMED);
    trace_header header = trace_header_of(sim);
    ENSURE(trace_write_world((trace_sink){append, &seed}, &header, sim, NULL));
    byte_writer records = {0};
    write_bytes(&records, seed.data + 1, seed.size - 1);
    seed_finish(&seed);
    seed_records(&seed, &records, TRACE_PREAMBLE_BYTES, SIZE_MAX);
    seed_step(&seed, STEP_NO_MODULE, "", 0);
    seed_finish(&seed);
    world_destroy(sim);
}

const fuzz_target trace_target = {
    "trace", run, make_seeds, {"a repair", "a keyframe with another hash", "a replay with a game"}};
