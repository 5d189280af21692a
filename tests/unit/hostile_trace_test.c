// Traces whose checksums are right and whose contents are not.
#include "server/trace/frames.h"
#include "server/trace/repair.h"
#include "tests/support/game_rig.h"
#include "tests/support/journal_rig.h"
#include "tests/support/test.h"

#include <zstd.h>

static bool to_memory(void *context, const void *data, size_t size, failure *why) {
    (void)why;
    write_bytes(context, data, size);
    return true;
}

enum {
    EMPTY_WORLD_SECTIONS = 2 // the totals, and the counter of ids
};

// Destroys `sim`.
static byte_writer save_of(world *sim) {
    byte_writer bytes = {0};
    trace_header header = trace_header_of(sim);
    assert_true(trace_write_world((trace_sink){to_memory, &bytes}, &header, sim, NULL));
    world_destroy(sim);
    return bytes;
}

// With no KEYFRAME_END, which is a type, a size, a count and a checksum.
static byte_writer unfinished_save(void) {
    byte_writer bytes = save_of(game_rig_world(NULL));
    bytes.size -= 3 + TRACE_CHECKSUM_BYTES;
    return bytes;
}

static void add_record(byte_writer *out, record_type type, const void *payload, size_t size) {
    size_t start = record_begin(out, type);
    write_bytes(out, payload, size);
    record_end(out, start);
}

static void add_compressed_section(byte_writer *out, uint32_t tag, const byte_writer *plain) {
    size_t start = record_begin(out, RECORD_SECTION);
    write_u32(out, tag);
    write_bytes(out, (uint8_t[]){SECTION_VERSION, 0, 0, 0}, 4);
    write_varint(out, plain->size);
    write_u8(out, SECTION_ZSTD);
    size_t room = ZSTD_compressBound(plain->size);
    size_t packed = ZSTD_compress(writer_extend(out, room), room, plain->data, plain->size, 1);
    out->size -= room - packed;
    record_end(out, start);
}

// Both free `bytes`.
static fake_disk *disk_with(byte_writer *bytes) {
    fake_disk *fake = fake_disk_create(1);
    fake_disk_put(fake, "a.trace", bytes->data, bytes->size);
    writer_free(bytes);
    return fake;
}

static world *load(byte_writer *bytes, failure *why) {
    fake_disk *fake = disk_with(bytes);
    trace_reader *reader = trace_reader_open(&fake->store, "a.trace", why);
    world *sim = trace_reader_load(reader, NULL, (trace_assets){0}, why);
    trace_reader_close(reader);
    fake_disk_destroy(fake);
    return sim;
}

static void assert_damaged(byte_writer *bytes, const char *cause) {
    failure why;
    assert_null(load(bytes, &why));
    assert_int_equal(why.code, FAILURE_DAMAGED);
    if (!strstr(why.message, cause)) {
        fail_msg("%s", why.message);
    }
}

TEST(a_tick_whose_hash_is_malformed_is_left_out_of_a_repair) {
    world *stepped = game_rig_world(NULL);
    world_step(stepped, NULL, 0);
    byte_writer bytes = save_of(game_rig_world(NULL));
    record_hash(&bytes, world_hash(stepped));
    world_destroy(stepped);
    size_t good_bytes = bytes.size;
    record_tick(&bytes, NULL, 0);
    add_record(&bytes, RECORD_HASH, "nine bytes", 9);
    fake_disk *fake = disk_with(&bytes);
    repair_report report;
    assert_true(trace_repair(&fake->store, "a.trace", &(repair_options){0}, (trace_sink){to_memory, &bytes},
                             &report, NULL));
    assert_true(report.damaged);
    assert_int_equal(report.tick, 1);
    assert_int_equal(report.kept_bytes, good_bytes);
    writer_free(&bytes);
    fake_disk_destroy(fake);
}

TEST(a_keyframe_whose_end_is_malformed_is_not_passed_off_as_repaired) {
    byte_writer bytes = unfinished_save();
    add_record(&bytes, RECORD_KEYFRAME_END, (uint8_t[]){EMPTY_WORLD_SECTIONS, 0}, 2);
    fake_disk *fake = disk_with(&bytes);
    failure why;
    assert_false(trace_repair(&fake->store, "a.trace", &(repair_options){0}, (trace_sink){to_memory, &bytes},
                              &(repair_report){0}, &why));
    assert_non_null(strstr(why.message, "a record is malformed"));
    writer_free(&bytes);
    fake_disk_destroy(fake);
}

// A spawn with no name and the kind "p": its type, length and id, those two texts, and then its shape's type.
enum {
    SPAWN_SHAPE_OFFSET = 6
};

static byte_writer spawn_bytes(void) {
    entity_def def = entity_def_default();
    command spawn = {COMMAND_SPAWN, 9, .spawn = &def};
    memcpy(def.kind, "p\0\0", 4);
    byte_writer bytes = {0};
    write_command(&bytes, &spawn);
    assert_int_equal(bytes.data[SPAWN_SHAPE_OFFSET], SHAPE_SPHERE);
    return bytes;
}

static void assert_not_repaired(record_type type, const byte_writer *payload) {
    byte_writer bytes = save_of(game_rig_world(NULL));
    add_record(&bytes, type, payload->data, payload->size);
    fake_disk *fake = disk_with(&bytes);
    repair_report report;
    failure why;
    assert_false(trace_repair(&fake->store, "a.trace", &(repair_options){0}, (trace_sink){to_memory, &bytes},
                              &report, &why));
    assert_int_equal(why.code, FAILURE_NEWER_FORMAT);
    writer_free(&bytes);
    fake_disk_destroy(fake);
}

TEST(what_a_later_release_may_add_is_not_taken_for_damage) {
    byte_writer spawn = spawn_bytes();
    assert_not_repaired(RECORD_CLOSED + 1, &spawn);
    const size_t places[] = {0, SPAWN_SHAPE_OFFSET, spawn.size - 1}; // the last has the optional parts
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        spawn.data[places[i]] ^= 64;
        assert_not_repaired(RECORD_TICK, &spawn);
        spawn.data[places[i]] ^= 64;
    }

    // After its type and length, a spawn begins as an item of the entities' section does.
    spawn.data[SPAWN_SHAPE_OFFSET] = SHAPE_BOX + 1;
    byte_writer bytes = unfinished_save();
    add_compressed_section(&bytes, section_tag("NEXT"), &(byte_writer){(uint8_t[]){10, 0, 0}, 3});
    add_compressed_section(&bytes, section_tag("ENTS"), &(byte_writer){spawn.data + 2, spawn.size - 2});
    failure why;
    assert_null(load(&bytes, &why));
    assert_int_equal(why.code, FAILURE_NEWER_FORMAT);
    writer_free(&spawn);
}

TEST(a_small_file_cannot_expand_without_limit) {
    world *sim = game_rig_world(NULL);
    trace_header header = trace_header_of(sim);
    byte_writer bytes = {0};
    assert_true(trace_write_world((trace_sink){to_memory, &bytes}, &header, sim, NULL));
    world_destroy(sim);
    bytes.size -= 3 + TRACE_CHECKSUM_BYTES;
    byte_writer ones = {0};
    while (ones.size < 1 << 20) {
        write_bytes(&ones, (uint8_t[]){1, 0, 0}, 3);
    }
    for (size_t i = 0; i < 66; i++) {
        add_compressed_section(&bytes, section_tag("NEXT"), &ones);
    }
    add_record(&bytes, RECORD_KEYFRAME_END, (uint8_t[]){EMPTY_WORLD_SECTIONS + 66}, 1);
    assert_in_range(bytes.size, 0, 16 << 10);
    assert_damaged(&bytes, "expands to more than its size allows");
    writer_free(&ones);
}

enum {
    SHEET_BYTES = 60000,
    SHEETS = 1200,
};

static void fill_sheets(const far_world *calls) {
    for (uint64_t player = 1; player <= SHEETS; player++) {
        memset(calls->player_fields(calls, player, SHEET_BYTES), 1, SHEET_BYTES);
    }
}

TEST(a_world_that_compresses_past_that_limit_is_still_saved_readably) {
    static const far_field_def sheet = {"sheet", FAR_BYTES, FAR_TO_NO_ONE, 0, SHEET_BYTES};
    static const far_record_def record = {FAR_SCOPE_PLAYER, NULL, SHEET_BYTES, &sheet, 1};
    static const far_game game = {GAME_RIG_TABLE, .records = &record, .record_count = 1,
                                  .command = game_rig_run_script};
    world *sim = game_rig_world(&game);
    game_rig_play(sim, fill_sheets);
    uint64_t hash = world_hash(sim);
    byte_writer bytes = save_of(sim);
    assert_in_range(bytes.size, (SHEETS * SHEET_BYTES - SAVE_SECTION_MAX_BYTES) / KEYFRAME_EXPANSION_MAX,
                    2 << 20);
    sim = load(&bytes, NULL);
    assert_non_null(sim);
    assert_int_equal(world_hash(sim), hash);
    world_destroy(sim);
}

static byte_writer save_with_fields(size_t count) {
    byte_writer game = {0};
    write_bytes(&game, (uint8_t[1 + 8 + 1 + 8 + 1 + 1]){0}, 20);
    write_window_def(&game, &(window_def){0});
    write_varint(&game, count);
    for (size_t i = 0; i < count; i++) {
        write_field_def(&game, &(field_def){.name = "a", .type = FAR_BOOL, .count = 1});
    }
    byte_writer bytes = unfinished_save();
    add_compressed_section(&bytes, section_tag("GAME"), &game);
    add_record(&bytes, RECORD_KEYFRAME_END, (uint8_t[]){EMPTY_WORLD_SECTIONS + 1}, 1);
    writer_free(&game);
    return bytes;
}

TEST(a_save_declares_only_so_many_fields) {
    byte_writer bytes = save_with_fields(262144);
    world *sim = load(&bytes, NULL);
    assert_non_null(sim);
    world_destroy(sim);
    bytes = save_with_fields(262145);
    assert_damaged(&bytes, "the section of the game is malformed");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tick_whose_hash_is_malformed_is_left_out_of_a_repair),
        cmocka_unit_test(a_keyframe_whose_end_is_malformed_is_not_passed_off_as_repaired),
        cmocka_unit_test(what_a_later_release_may_add_is_not_taken_for_damage),
        cmocka_unit_test(a_small_file_cannot_expand_without_limit),
        cmocka_unit_test(a_world_that_compresses_past_that_limit_is_still_saved_readably),
        cmocka_unit_test(a_save_declares_only_so_many_fields),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
