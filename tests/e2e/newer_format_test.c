// Every command refuses a file that a later release wrote, and leaves it as it was.
#include "server/os/real_disk.h"
#include "server/trace/format.h"
#include "server/trace/reader.h"
#include "server/trace/writer.h"
#include "tests/support/process.h"
#include "tests/support/test.h"
#include "tests/support/trace_rewrite.h"

#include <xxhash.h>

static uint64_t digest_of_folder(const char *directory) {
    real_disk files;
    disk_entry_array entries = {0};
    assert_true(real_disk_init(&files, directory, NULL) &&
                files.store.list(files.store.context, &entries, NULL));
    uint64_t digest = 0;
    for (size_t i = 0; i < entries.count; i++) {
        const char *path = scratch_text("%s/%s", directory, entries.items[i].name);
        size_t size = 0;
        const char *bytes = scratch_read(path, &size);
        digest += XXH3_64bits_withSeed(bytes, size, XXH3_64bits(path, strlen(path)));
    }
    ARRAY_FREE(entries);
    return digest;
}

static void assert_refused_untouched(void (*make_newer)(const char *trace), const char *reason) {
    const char *world_path = scratch_file("world.json", "{\"entities\": [{}]}");
    const char *sound = scratch_path("sound.trace");
    const char *directory = scratch_path("data");
    assert_exit(RUN_FARFIELD("run", world_path, "--ticks", "3", "--trace", sound), 0);
    assert_exit(RUN_FARFIELD("trace", "branch", sound, "--data", directory), 0);
    const char *newer = NULL;
    for (int i = 1; path_exists(scratch_text("%s/%010d.trace", directory, i)); i++) {
        newer = scratch_text("%s/%010d.trace", directory, i);
        make_newer(newer);
    }
    const uint64_t before = digest_of_folder(directory);
    const char *out = scratch_path("out");
    const char *const *const commands[] = {
        ARGUMENTS("serve", world_path, "--data", directory, "--bind", "127.0.0.1:0", "--admin",
                  "127.0.0.1:0"),
        ARGUMENTS("replay", directory, "--dump", out),
        ARGUMENTS("replay", newer),
        ARGUMENTS("diff", sound, newer),
        ARGUMENTS("diff", newer, newer),
        ARGUMENTS("trace", "cut", newer, "--out", out),
        ARGUMENTS("trace", "branch", newer, "--data", out),
        ARGUMENTS("trace", "info", directory),
        ARGUMENTS("trace", "export", newer, "--out", out),
        ARGUMENTS("trace", "repair", newer, "--out", out),
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        process_result result = process_wait(process_start(commands[i]));
        assert_exit(result, 2);
        assert_contains(result.err, reason);
        assert_false(path_exists(out));
        assert_int_equal(digest_of_folder(directory), before);
    }
}

static void raise_format(const char *trace) {
    size_t size = 0;
    const char *original = scratch_read(trace, &size);
    uint8_t *bytes = scratch_keep(memcpy(memory_alloc(size), original, size), memory_free);
    store_little_endian(bytes + TRACE_SIGNATURE_BYTES, TRACE_FORMAT_VERSION + 1, 4);
    scratch_write(trace, bytes, size);
}

static bool holds_entities(uint8_t type, const uint8_t *payload, size_t size) {
    return type == RECORD_SECTION && size > 4 && memcmp(payload, "ENTS", 4) == 0;
}

static void raise_version(uint8_t type, uint8_t *payload, size_t size) {
    if (holds_entities(type, payload, size)) {
        payload[4]++;
    }
}

static void change_tag(uint8_t type, uint8_t *payload, size_t size) {
    if (holds_entities(type, payload, size)) {
        payload[0] = 'X';
    }
}

static void raise_section_version(const char *trace) {
    (void)rewrite_trace(trace, raise_version, trace);
}

static void add_unknown_section(const char *trace) {
    (void)rewrite_trace(trace, change_tag, trace);
}

// Settings end with a varint that has a bit for each of their optional parts, and then those parts.
static size_t optional_settings_bytes(const char *trace) {
    real_disk files;
    assert_true(real_disk_init(&files, "", NULL));
    trace_reader *reader = trace_reader_open(&files.store, trace, NULL);
    assert_non_null(reader);
    const world_settings *whole = trace_reader_settings(reader);
    const world_settings plain = {.ground = whole->ground,
                                  .materials = whole->materials,
                                  .player = whole->player,
                                  .window = whole->window,
                                  .lag_compensation = whole->lag_compensation};
    byte_writer with = {0};
    byte_writer without = {0};
    write_world_settings(&with, whole);
    write_world_settings(&without, &plain);
    size_t bytes = with.size - without.size;
    writer_free(&with);
    writer_free(&without);
    trace_reader_close(reader);
    return bytes;
}

static void add_unknown_setting(const char *trace) {
    size_t size = 0;
    const char *original = scratch_read(trace, &size);
    byte_reader in = reader_over(original, size);
    byte_writer out = {0};
    write_bytes(&out, reader_take(&in, TRACE_PREAMBLE_BYTES), TRACE_PREAMBLE_BYTES);
    size_t start = record_begin(&out, (record_type)read_u8(&in));
    size_t optional_bytes = optional_settings_bytes(trace);
    size_t kept_bytes = (size_t)read_varint(&in) - optional_bytes - 1;
    write_bytes(&out, reader_take(&in, kept_bytes), kept_bytes);
    write_varint(&out, read_u8(&in) | (uint64_t)1 << 40);
    write_bytes(&out, reader_take(&in, optional_bytes), optional_bytes);
    record_end(&out, start);
    (void)read_u32(&in);
    write_bytes(&out, original + in.offset, reader_left(&in));
    scratch_write(trace, out.data, out.size);
    writer_free(&out);
}

TEST(a_newer_format_version_is_refused_untouched) {
    assert_refused_untouched(raise_format, "use a newer one");
}

TEST(a_newer_or_unknown_section_is_refused_untouched) {
    assert_refused_untouched(raise_section_version, "that this release does not know");
    assert_refused_untouched(add_unknown_section, "that this release does not know");
}

TEST(an_unknown_setting_is_refused_untouched) {
    assert_refused_untouched(add_unknown_setting, "that this release does not know");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_newer_format_version_is_refused_untouched),
        cmocka_unit_test(a_newer_or_unknown_section_is_refused_untouched),
        cmocka_unit_test(an_unknown_setting_is_refused_untouched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
