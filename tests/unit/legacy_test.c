// The translation of release 0.1.0's forms, where the tests that open its files whole do not reach.
#include "server/legacy/trace.h"
#include "server/os/real_disk.h"
#include "server/storage/spent_tokens.h"
#include "server/trace/repair.h"
#include "tests/support/fake_disk.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"
#include "tests/support/trace_rewrite.h"

#define KEPT "tests/upgrade/0.1.0"

static bool to_memory(void *context, const void *data, size_t size, failure *why) {
    (void)why;
    write_bytes(context, data, size);
    return true;
}

typedef struct {
    uint32_t format;
    uint64_t first_hash_offset;
    size_t changes;
    byte_writer last_change; // its commands, in today's coding
} trace_contents;

static trace_contents read_contents(fake_disk *fake, const char *name) {
    trace_reader *reader = trace_reader_open(&fake->store, name, NULL);
    assert_non_null(reader);
    trace_contents found = {.format = trace_reader_header(reader)->format};
    for (trace_entry entry = {.type = ENTRY_CLOCK}; entry.type != ENTRY_END;) {
        assert_true(trace_reader_next(reader, &entry, NULL));
        if (entry.type == ENTRY_TICK && !found.first_hash_offset) {
            found.first_hash_offset = trace_reader_progress(reader).whole_bytes - TRACE_CHECKSUM_BYTES;
        }
        if (entry.type == ENTRY_CHANGE || entry.type == ENTRY_OPEN_CHANGE) {
            found.changes++;
            found.last_change.size = 0;
            record_tick(&found.last_change, entry.commands, entry.count);
        }
    }
    trace_reader_close(reader);
    return found;
}

TEST(a_repair_of_an_old_trace_stays_in_its_format_with_the_changes_after_the_damage) {
    size_t size = 0;
    const char *kept = scratch_read(KEPT "/crashed/0000000002.trace", &size);
    fake_disk *fake = fake_disk_create(1);
    fake_disk_put(fake, "old.trace", kept, size);
    trace_contents before = read_contents(fake, "old.trace");
    fake_disk_bytes(fake, "old.trace")->data[before.first_hash_offset] ^= 1;

    byte_writer repaired = {0};
    repair_report report;
    assert_true(trace_repair(&fake->store, "old.trace", &(repair_options){.later_changes = true},
                             (trace_sink){to_memory, &repaired}, &report, NULL));
    assert_true(report.damaged && report.later_changes_kept > 0);
    fake_disk_put(fake, "new.trace", repaired.data, repaired.size);
    trace_contents after = read_contents(fake, "new.trace");
    assert_int_equal(after.format, LEGACY_FORMAT_VERSION);
    assert_int_equal(after.changes, before.changes);
    assert_int_equal(after.last_change.size, before.last_change.size);
    assert_memory_equal(after.last_change.data, before.last_change.data, after.last_change.size);
    writer_free(&before.last_change);
    writer_free(&after.last_change);
    writer_free(&repaired);
    fake_disk_destroy(fake);
}

static void rename_timers(uint8_t type, uint8_t *payload, size_t size) {
    if (type == RECORD_SECTION && size > 4 && memcmp(payload, "TIME", 4) == 0) {
        store_little_endian(payload, load_little_endian((const uint8_t *)"MAIL", 4), 4);
    }
}

TEST(an_old_trace_with_a_section_that_its_release_did_not_write_is_damaged) {
    real_disk files;
    assert_true(real_disk_init(&files, "", NULL));
    const char *path = rewrite_trace(KEPT "/save.trace", rename_timers, scratch_path("save"));
    trace_reader *reader = trace_reader_open(&files.store, path, NULL);
    assert_non_null(reader);
    failure why;
    assert_null(trace_reader_load(reader, NULL, (trace_assets){0}, &why));
    assert_int_equal(why.code, FAILURE_DAMAGED);
    assert_contains(why.message, "format version 1 has no section");
    trace_reader_close(reader);
}

static size_t bytes_before_flip;
static bool flipped;

static void flip_a_bit(uint8_t type, uint8_t *payload, size_t size) {
    (void)type;
    if (!flipped && bytes_before_flip < size) {
        payload[bytes_before_flip] ^= (uint8_t)(1u << bytes_before_flip % 8);
        flipped = true;
    }
    bytes_before_flip -= size;
}

// Checksums are made good again, so the damage reaches the translation.
TEST(an_old_save_with_a_byte_changed_is_refused_or_opens) {
    real_disk files;
    assert_true(real_disk_init(&files, "", NULL));
    const char *path = scratch_path("save");
    size_t opened = 0;
    size_t tried = 0;
    for (flipped = true; flipped; tried++) {
        bytes_before_flip = tried * 5;
        flipped = false;
        failure why;
        trace_reader *reader =
            trace_reader_open(&files.store, rewrite_trace(KEPT "/save.trace", flip_a_bit, path), &why);
        world *sim = reader ? trace_reader_load(reader, NULL, (trace_assets){0}, &why) : NULL;
        assert_true(sim || (flipped && (why.code == FAILURE_DAMAGED || why.code == FAILURE_NEWER_FORMAT)));
        opened += sim != NULL;
        world_destroy(sim);
        trace_reader_close(reader);
    }
    assert_in_range(opened, 1, tried * 3 / 4);
}

static bool take_token(void *context, const spent_token *token) {
    assert_true(token->client_id == 0 && token->return_s == 0);
    write_bytes(context, token->mac, sizeof token->mac);
    write_u64(context, token->expires_unix_s);
    return false;
}

TEST(old_spent_tokens_stay_spent_and_a_torn_one_is_left_out) {
    byte_writer old = {0};
    write_bytes(&old, "FARSPNT1", 8);
    for (uint8_t i = 1; i <= 3; i++) {
        memset(writer_extend(&old, NETCODE_MAC_BYTES), i, NETCODE_MAC_BYTES);
        write_u64(&old, ((uint64_t)1 << 40) + i);
    }
    const char *directory = scratch_directory();
    scratch_write(scratch_text("%s/" SPENT_TOKENS_FILE, directory), old.data, old.size - 1);
    real_disk files;
    assert_true(real_disk_init(&files, directory, NULL));
    spent_tokens *store = spent_tokens_open(&files, &(failure){0});
    assert_non_null(store);
    byte_writer found = {0};
    spent_tokens_start(store, take_token, &found);
    spent_tokens_close(store);
    assert_int_equal(found.size, 2 * (NETCODE_MAC_BYTES + 8));
    assert_memory_equal(found.data, old.data + 8, found.size);
    writer_free(&found);
    writer_free(&old);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_repair_of_an_old_trace_stays_in_its_format_with_the_changes_after_the_damage),
        cmocka_unit_test(an_old_trace_with_a_section_that_its_release_did_not_write_is_damaged),
        cmocka_unit_test(an_old_save_with_a_byte_changed_is_refused_or_opens),
        cmocka_unit_test(old_spent_tokens_stay_spent_and_a_torn_one_is_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
