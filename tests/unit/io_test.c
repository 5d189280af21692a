// Files, logs, secrets and addresses, as a server keeps them.
#include "common/base/memory.h"
#include "server/os/clock.h"
#include "server/os/files.h"
#include "server/os/log.h"
#include "server/serve/server_addresses.h"
#include "server/storage/secrets.h"
#include "server/storage/spent_tokens.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static struct stat about_file(const char *path) {
    struct stat about;
    assert_int_equal(lstat(path, &about), 0);
    return about;
}

static const real_disk *folder_at(const char *path) {
    static real_disk files;
    assert_true(real_disk_init(&files, path, NULL));
    return &files;
}

TEST(a_file_is_read_up_to_its_limit_and_no_further) {
    const char *path = scratch_file("five", "12345");
    byte_writer contents = {0};
    failure why;
    assert_true(file_read(path, 5, &contents, &why));
    assert_string_equal((const char *)contents.data, "12345");
    assert_false(file_read(path, 4, &contents, &why));
    assert_int_equal(why.code, FAILURE_TOO_LARGE);
    assert_false(file_read("/dev/zero", 100000, &contents, &why));
    assert_int_equal(why.code, FAILURE_TOO_LARGE);
    assert_false(file_read(scratch_path("absent"), 5, &contents, &why));
    assert_int_equal(why.code, FAILURE_NOT_FOUND);
    assert_contains(why.message, "absent");
    writer_free(&contents);
}

TEST(a_reader_of_the_old_file_is_not_disturbed_by_an_atomic_write) {
    const char *path = scratch_file("name", "old");
    int reader = open(path, O_RDONLY);
    assert_true(file_write_atomic(path, "newer", 5, FILE_MODE_PRIVATE, NULL));
    char seen[8] = "";
    assert_int_equal(read(reader, seen, sizeof seen - 1), 3);
    assert_string_equal(seen, "old");
    assert_string_equal(scratch_read(path, NULL), "newer");
    assert_int_equal(about_file(path).st_mode & 0777, 0600);
    assert_int_equal(close(reader), 0);
}

TEST(writing_through_a_link_keeps_the_link_and_a_secret_private) {
    const char *target = scratch_file("target", "old");
    const char *link = scratch_path("link");
    assert_int_equal(symlink(target, link), 0);
    assert_true(file_write_atomic(link, "new", 3, FILE_MODE_PRIVATE, NULL));
    assert_true(S_ISLNK(about_file(link).st_mode));
    assert_string_equal(scratch_read(target, NULL), "new");
    assert_int_equal(about_file(target).st_mode & 0777, 0600);
}

TEST(text_in_a_log_cannot_start_a_line_or_steer_a_terminal) {
    char escaped[LOG_ESCAPED_BYTES];
    log_escape("a\nb\x1b[2J \xc3\xa9 \xff \xc2\x9b \xe2\x80\xae\"", escaped);
    assert_string_equal(escaped, "a\\u000ab\\u001b[2J \xc3\xa9 \\ufffd \\u009b \\u202e\"");
    char controls[2 * LOG_MESSAGE_BYTES] = "";
    memset(controls, 1, sizeof controls - 1);
    log_escape(controls, escaped);
    assert_int_equal(strlen(escaped), 6 * (LOG_MESSAGE_BYTES - 1));
}

static int redirect_log(int to) {
    int saved = dup(STDERR_FILENO);
    assert_int_equal(dup2(to, STDERR_FILENO), STDERR_FILENO);
    assert_int_equal(close(to), 0);
    return saved;
}

TEST(a_flood_of_one_message_is_cut_and_hides_no_other) {
    const char *path = scratch_file("log", "");
    int saved = redirect_log(open(path, O_WRONLY));
    log_configure(LOG_LEVEL_INFO, LOG_FORM_JSON);
    log_start_thread();
    uint64_t began_ns = clock_now_ns();
    log_debug("too quiet");
    for (int i = 0; i < 1000; i++) {
        log_info("flood %d", i);
    }
    log_error("said %s", "\"a\\b\"\n\xe2\x80\xae\xff");
    uint64_t seconds = (clock_now_ns() - began_ns) / NS_PER_SECOND;
    log_stop_thread();
    assert_int_equal(close(redirect_log(saved)), 0);

    size_t lines = 0;
    const cJSON *last = NULL;
    for (const char *line = scratch_read(path, NULL); *line; line += strcspn(line, "\n") + 1, lines++) {
        last = answer_parse(scratch_text("%.*s", (int)strcspn(line, "\n"), line));
    }
    assert_in_range(lines, LOG_BURST_LINES + 1, LOG_BURST_LINES + 1 + seconds);
    assert_string_equal(answer_text(last, "level"), "error");
    assert_string_equal(answer_text(last, "message"), "said \"a\\b\"\n\xe2\x80\xae\xef\xbf\xbd");
    assert_non_null(strstr(scratch_read(path, NULL), "\\u202e"));
}

TEST(a_full_pipe_holds_up_nobody_who_logs) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    char filling[4096] = "";
    int capacity = fcntl(ends[1], F_GETPIPE_SZ);
    for (int filled = 0; filled < capacity; filled += (int)sizeof filling) {
        assert_true(file_write_all(ends[1], filling, sizeof filling));
    }
    int saved = redirect_log(ends[1]);
    log_start_thread();
    log_error("first");
    log_error("second");
    for (int left = capacity; left > 0;) {
        left -= (int)read(ends[0], filling, sizeof filling);
    }
    log_stop_thread();
    assert_int_equal(close(redirect_log(saved)), 0);
    assert_true(read(ends[0], filling, sizeof filling - 1) > 0);
    assert_contains(filling, "second");
    assert_int_equal(close(ends[0]), 0);
}

TEST(secrets_are_made_once_and_kept_private) {
    const char *directory = scratch_directory();
    secrets first;
    secrets again;
    secrets other;
    failure why;
    assert_true(secrets_obtain(folder_at(directory), &first, &why));
    assert_true(secrets_obtain(folder_at(directory), &again, &why));
    assert_true(secrets_obtain(folder_at(scratch_directory()), &other, &why));
    assert_memory_equal(&first, &again, sizeof first);
    assert_string_not_equal(first.admin_token, other.admin_token);
    assert_memory_not_equal(first.private_key, other.private_key, PRIVATE_KEY_BYTES);
    assert_int_equal(about_file(scratch_text("%s/admin.token", directory)).st_mode & 0777, 0600);
    assert_int_equal(about_file(scratch_text("%s/read.token", directory)).st_mode & 0777, 0600);
    assert_int_equal(about_file(scratch_text("%s/mint.token", directory)).st_mode & 0777, 0600);
    assert_int_equal(about_file(scratch_text("%s/metrics.token", directory)).st_mode & 0777, 0600);
    assert_int_equal(about_file(scratch_text("%s/private.key", directory)).st_mode & 0777, 0600);
}

TEST(a_secret_from_the_environment_is_checked_and_never_stored) {
    const char *directory = scratch_directory();
    secrets found;
    failure why;
    setenv(PRIVATE_KEY_VARIABLE, "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=", 1);
    setenv(ADMIN_TOKEN_VARIABLE, "hunter2", 1);
    assert_false(secrets_check(directory, &why));
    assert_contains(why.message, ADMIN_TOKEN_VARIABLE);
    assert_null(strstr(why.message, "hunter2"));

    setenv(ADMIN_TOKEN_VARIABLE, "sixteen-letters!\r\n", 1);
    setenv(READ_TOKEN_VARIABLE, "for-the-dashboard", 1);
    setenv(METRICS_TOKEN_VARIABLE, "for-the-scraper-alone", 1);
    setenv(MINT_TOKEN_VARIABLE, "sixteen-letters!", 1);
    assert_false(secrets_check(directory, &why));
    assert_contains(why.message, ADMIN_TOKEN_VARIABLE " and " MINT_TOKEN_VARIABLE " hold the same token");
    setenv(MINT_TOKEN_VARIABLE, "for-the-backend-alone", 1);
    assert_true(secrets_check(directory, &why));
    assert_true(secrets_obtain(folder_at(directory), &found, &why));
    assert_string_equal(found.admin_token, "sixteen-letters!");
    assert_string_equal(found.read_token, "for-the-dashboard");
    assert_string_equal(found.mint_token, "for-the-backend-alone");
    for (size_t i = 0; i < PRIVATE_KEY_BYTES; i++) {
        assert_int_equal(found.private_key[i], i);
    }
    assert_int_equal(rmdir(directory), 0);
    unsetenv(PRIVATE_KEY_VARIABLE);
    unsetenv(READ_TOKEN_VARIABLE);
    unsetenv(MINT_TOKEN_VARIABLE);
    unsetenv(METRICS_TOKEN_VARIABLE);
    unsetenv(ADMIN_TOKEN_VARIABLE);
}

enum {
    PLAYING_CLIENT_ID = 7
};

static bool sum_first_bytes(void *sum, const spent_token *token) {
    *(unsigned *)sum += token->mac[0] + token->return_s;
    return token->client_id == PLAYING_CLIENT_ID;
}

// Opens the store as a new run would, adds one token, and returns the sum of the marks that it held.
static unsigned run_store(const char *directory, spent_token token) {
    failure why;
    spent_tokens *store = spent_tokens_open(folder_at(directory), &why);
    assert_non_null(store);
    unsigned sum = 0;
    spent_tokens_start(store, sum_first_bytes, &sum);
    spent_tokens_add(store, &token);
    WAIT_UNTIL(spent_tokens_stored(store) == 1);
    size_t size = 0;
    const char *file = scratch_read(scratch_text("%s/" SPENT_TOKENS_FILE, directory), &size);
    assert_non_null(memmem(file, size, token.mac, sizeof token.mac));
    spent_tokens_close(store);
    return sum;
}

TEST(spent_tokens_outlast_a_restart_and_a_torn_write_but_not_their_expiry) {
    const char *directory = scratch_directory();
    const char *path = scratch_text("%s/" SPENT_TOKENS_FILE, directory);
    uint64_t later_s = clock_wall_ms() / 1000 + 3600;
    assert_int_equal(run_store(directory, (spent_token){{1}, later_s}), 0);
    assert_int_equal(run_store(directory, (spent_token){{2}, 1000}), 1);
    assert_int_equal(run_store(directory, (spent_token){{4}, later_s}), 1 + 2);
    assert_int_equal(truncate(path, about_file(path).st_size + 7), 0);
    assert_int_equal(run_store(directory, (spent_token){{8}, later_s}), 1 + 4);
    assert_int_equal(run_store(directory, (spent_token){{16}, later_s}), 1 + 4 + 8);

    scratch_write(path, "something else", 14);
    failure why;
    assert_null(spent_tokens_open(folder_at(directory), &why));
    assert_int_equal(why.code, FAILURE_DAMAGED);
}

TEST(the_last_token_of_a_session_is_kept_past_its_expiry) {
    const char *directory = scratch_directory();
    (void)run_store(directory, (spent_token){{1}, 1000, PLAYING_CLIENT_ID, 600});
    assert_int_equal(run_store(directory, (spent_token){{2}, 1000, 8, 300}), 601);
    assert_int_equal(run_store(directory, (spent_token){{4}, 1000, PLAYING_CLIENT_ID, 100}), 601 + 302);
    assert_int_equal(run_store(directory, (spent_token){{8}, 1000}), 104);
}

TEST(spent_tokens_of_the_first_format_stay_spent) {
    const char *directory = scratch_directory();
    // Two tokens that expire in 2106.
    static const uint8_t file[8 + 2 * 24] = {'F', 'A', 'R',     'S',      'P',      'N',
                                             'T', '1', [8] = 1, [28] = 1, [32] = 2, [52] = 1};
    scratch_write(scratch_text("%s/" SPENT_TOKENS_FILE, directory), file, sizeof file);
    assert_int_equal(run_store(directory, (spent_token){{4}, UINT32_MAX}), 1 + 2);
    assert_int_equal(run_store(directory, (spent_token){{8}, UINT32_MAX}), 1 + 2 + 4);
}

TEST(a_token_counts_as_stored_only_once_its_file_can_be_written) {
    const char *directory = scratch_directory();
    const char *path = scratch_text("%s/" SPENT_TOKENS_FILE, directory);
    failure why;
    spent_tokens *store = spent_tokens_open(folder_at(directory), &why);
    spent_tokens_start(store, NULL, NULL);
    spent_tokens_add(store, &(spent_token){{1}, UINT32_MAX, 1});
    WAIT_UNTIL(spent_tokens_stored(store) == 1);
    assert_int_equal(unlink(path), 0);
    assert_int_equal(mkdir(path, 0700), 0);
    spent_tokens_add(store, &(spent_token){{2}, UINT32_MAX, 2});
    WAIT_UNTIL(!spent_tokens_are_writable(store, &why));
    assert_non_null(strstr(why.message, SPENT_TOKENS_FILE));
    assert_int_equal(spent_tokens_stored(store), 1);
    assert_int_equal(rmdir(path), 0);
    WAIT_UNTIL(spent_tokens_are_writable(store, NULL));
    assert_int_equal(spent_tokens_stored(store), 2);
    spent_tokens_close(store);
    assert_int_equal(run_store(directory, (spent_token){{4}, UINT32_MAX}), 1 + 2);
}

TEST(public_addresses_take_the_bound_port_and_survive_the_server_file) {
    address_list given;
    failure why;
    assert_true(address_list_parse("127.0.0.2:0, [::1]:7", &given, &why));
    bound_socket game = {0};
    bound_socket listener = {0};
    assert_true(address_parse("0.0.0.0:5", &game.address, &why));
    assert_true(address_parse("[::1]:6", &listener.address, &why));
    server_addresses chosen = server_addresses_choose(&game, &given);
    server_file written = server_addresses_describe(&chosen, &game, &listener);

    const char *directory = scratch_directory();
    server_file found;
    assert_true(server_file_write(folder_at(directory), &written, &why));
    assert_true(server_file_read(directory, &found, &why));
    assert_int_equal(found.pid, getpid());
    assert_string_equal(found.game, "127.0.0.1:5");
    assert_string_equal(found.admin, "[::1]:6");
    assert_int_equal(found.public_count, 2);
    assert_string_equal(found.public_addresses[0], "127.0.0.2:5");
    assert_string_equal(found.public_addresses[1], "[::1]:7");
    server_file_remove(folder_at(directory));
    assert_false(server_file_read(directory, &found, &why));
    assert_contains(why.message, "no server is running");
}

TEST(a_public_address_that_no_client_could_use_is_refused) {
    const char *const lists[] = {"", "0.0.0.0:5", "[::]:5", "127.0.0.1", "127.0.0.1:5,", "127.0.0.256:5"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        address_list given;
        failure why;
        assert_false(address_list_parse(lists[i], &given, &why));
        assert_int_equal(why.code, FAILURE_INVALID);
    }
}

int main(void) {
    unsetenv(PRIVATE_KEY_VARIABLE);
    unsetenv(ADMIN_TOKEN_VARIABLE);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_is_read_up_to_its_limit_and_no_further),
        cmocka_unit_test(a_reader_of_the_old_file_is_not_disturbed_by_an_atomic_write),
        cmocka_unit_test(writing_through_a_link_keeps_the_link_and_a_secret_private),
        cmocka_unit_test(text_in_a_log_cannot_start_a_line_or_steer_a_terminal),
        cmocka_unit_test(a_flood_of_one_message_is_cut_and_hides_no_other),
        cmocka_unit_test(a_full_pipe_holds_up_nobody_who_logs),
        cmocka_unit_test(secrets_are_made_once_and_kept_private),
        cmocka_unit_test(a_secret_from_the_environment_is_checked_and_never_stored),
        cmocka_unit_test(spent_tokens_outlast_a_restart_and_a_torn_write_but_not_their_expiry),
        cmocka_unit_test(the_last_token_of_a_session_is_kept_past_its_expiry),
        cmocka_unit_test(spent_tokens_of_the_first_format_stay_spent),
        cmocka_unit_test(a_token_counts_as_stored_only_once_its_file_can_be_written),
        cmocka_unit_test(public_addresses_take_the_bound_port_and_survive_the_server_file),
        cmocka_unit_test(a_public_address_that_no_client_could_use_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
