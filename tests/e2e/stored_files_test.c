// A data directory owns what its world needs, and nothing depends on the user's files once they are read.
#include "common/base/bytes.h"
#include "common/base/memory.h"
#include "farfield/client.h"
#include "server/sim/world.h"
#include "tests/support/live_server.h"
#include "tests/support/test.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KEPT "tests/upgrade/0.1.0/served"

enum {
    SIDE = 64 // so that the heights fill several pages
};

typedef struct {
    const char *world, *heights, *materials, *module;
} release;

// Floats that rise by `slope` for each metre along X, from -3.
static void write_heights(const release *files, float slope) {
    byte_writer bytes = {0};
    for (int i = 0; i < SIDE * SIDE; i++) {
        write_f32(&bytes, slope * (float)(i % SIDE) - 3);
    }
    scratch_write(files->heights, bytes.data, bytes.size);
    writer_free(&bytes);
}

static void write_world(const release *files, const char *more_terrain) {
    const char *text =
        scratch_text("{\"terrain\": {\"type\": \"heightmap\", \"file\": \"map.r32\", \"sample\": \"f32\", "
                     "\"material_file\": \"paint.r8\"%s}, \"game\": {\"module\": \"game.so\"}, \"player\": "
                     "{\"character\": {}},"
                     " \"entities\": [{\"position\": [20, 9, 20]}]}",
                     more_terrain);
    scratch_write(files->world, text, strlen(text));
}

// With only the world file.
static release make_bare_release(void) {
    const char *folder = scratch_directory();
    const release files = {scratch_text("%s/world.json", folder), scratch_text("%s/map.r32", folder),
                           scratch_text("%s/paint.r8", folder), scratch_text("%s/game.so", folder)};
    write_world(&files, "");
    return files;
}

static release make_release(void) {
    const release files = make_bare_release();
    write_heights(&files, 0.5f);
    uint8_t paint[SIDE * SIDE];
    memset(paint, 4, sizeof paint);
    scratch_write(files.materials, paint, sizeof paint);
    size_t size = 0;
    const char *image = scratch_read(built_file("tests/modules/tripwire.so"), &size);
    scratch_write(files.module, image, size);
    return files;
}

static void remove_release(const release *files) {
    assert_true(unlink(files->heights) == 0 && unlink(files->materials) == 0 && unlink(files->module) == 0);
}

static void assert_ground_is_as_made(const live_server *server) {
    const cJSON *hit = live_post(server, "/v1/raycast",
                                 "{\"from\": [50, 100, 60], \"direction\": [0, -1, 0], \"distance\": 200}");
    assert_near(answer_number(hit, "distance"), 100 - (0.5 * 50 - 3), 0.01);
    assert_near(answer_number(hit, "material"), 4, 0);
}

static const char *step(const live_server *server) {
    return answer_text(live_post(server, "/v1/step", "{\"ticks\": 60}"), "hash");
}

static const char *replayed_hash(const char *path) {
    return answer_text(RUN_FARFIELD_JSON("replay", path, "--trust", "--json"), "hash");
}

// NULL unless there is exactly one.
static const char *only_file(const char *directory, const char *pattern) {
    glob_t found = {0};
    (void)glob(scratch_text("%s/%s", directory, pattern), 0, NULL, &found);
    const char *path = found.gl_pathc == 1 ? scratch_text("%s", found.gl_pathv[0]) : NULL;
    globfree(&found);
    return path;
}

TEST(nothing_that_happens_to_the_files_reaches_a_running_world) {
    const release files = make_release();
    live_server server = live_server_start(files.world, NULL, ARGUMENTS("--paused"));
    write_heights(&files, 2);
    assert_ground_is_as_made(&server);
    assert_true(truncate(files.heights, 0) == 0 && truncate(files.materials, 0) == 0);
    assert_ground_is_as_made(&server);
    remove_release(&files);
    const char *hash = step(&server);
    live_server_stop(&server);
    assert_string_equal(replayed_hash(server.directory), hash);
}

TEST(a_raw_file_that_needs_no_converting_is_copied_too) {
    const char *map = scratch_path("map.r16");
    uint8_t samples[2 * SIDE * SIDE] = {0};
    scratch_write(map, samples, sizeof samples);
    const char *world_path = scratch_file(
        "world.json", scratch_text("{\"terrain\": {\"type\": \"heightmap\", \"file\": \"%s\"}}", map));
    live_server server = live_server_start(world_path, NULL, NULL);
    assert_true(truncate(map, 0) == 0 && truncate(only_file(server.directory, "heightmap-*"), 0) == 0);
    const char *ray = "{\"from\": [50, 100, 60], \"direction\": [0, -1, 0], \"distance\": 200}";
    assert_near(answer_number(live_post(&server, "/v1/raycast", ray), "distance"), 100, 0.01);
    live_server_stop(&server);

    assert_contains(RUN_FARFIELD("replay", server.directory).err, "is damaged");
    scratch_write(map, samples, sizeof samples);
    server = live_server_start(world_path, server.directory, NULL);
    live_server_stop(&server);
    assert_int_equal(unlink(map), 0);
    assert_exit(RUN_FARFIELD("replay", server.directory), 0);
}

TEST(a_crashed_directory_and_a_branch_open_where_none_of_the_files_are) {
    const release files = make_release();
    live_server server = live_server_start(files.world, NULL, ARGUMENTS("--paused"));
    const char *hash = step(&server);
    live_server_kill(&server);
    const char *branch = scratch_path("branch");
    assert_exit(RUN_FARFIELD("trace", "branch", server.directory, "--data", branch), 0);
    remove_release(&files);

    const release elsewhere = make_bare_release();
    for (const char *const *directory = ARGUMENTS(server.directory, branch); *directory; directory++) {
        const char *moved = scratch_path("moved");
        assert_int_equal(rename(*directory, moved), 0);
        assert_string_equal(replayed_hash(moved), hash);
        for (int start = 0; start < 2; start++) {
            live_server again = live_server_start(elsewhere.world, moved, ARGUMENTS("--paused"));
            assert_ground_is_as_made(&again);
            const char *log = live_server_stop(&again).err;
            assert_contains(log, "map.r32 is missing, so the copy that is stored in");
            assert_contains(log, "game.so is missing, so the copy that is stored in");
            assert_true(*directory == branch || !strstr(log, "have changed")); // a branch draws its own seed
        }
    }
}

static const char *refusal_to_serve(const release *files, const char *directory, int status) {
    return live_server_refusal(getenv("FARFIELD"), files->world, directory, status, NULL);
}

TEST(changed_ground_is_refused_with_the_ways_on) {
    const release files = make_release();
    live_server server = live_server_start(files.world, NULL, ARGUMENTS("--paused"));
    live_server_stop(&server);

    write_heights(&files, -0.5f);
    const char *said = refusal_to_serve(&files, server.directory, 1);
    assert_contains(said, "map.r32 has changed");
    assert_contains(said, "move the file away");
    write_heights(&files, 2); // the same samples, over another range
    assert_contains(refusal_to_serve(&files, server.directory, 1), "use a new data directory");
    assert_int_equal(truncate(files.heights, 100), 0);
    assert_contains(refusal_to_serve(&files, server.directory, 2), "move the file away");

    assert_int_equal(unlink(files.heights), 0);
    for (const char *const *key = ARGUMENTS(", \"height\": 1", ", \"height_scale\": 2", ", \"spacing\": 2",
                                            ", \"columns\": 32", ", \"row_order\": \"z_descending\"");
         *key; key++) {
        write_world(&files, *key);
        assert_contains(refusal_to_serve(&files, server.directory, 1), "would move the ground");
    }
    write_world(&files, ", \"columns\": 64");
    server = live_server_start(files.world, server.directory, ARGUMENTS("--paused"));
    assert_ground_is_as_made(&server);
    live_server_stop(&server);
    assert_contains(refusal_to_serve(&files, scratch_directory(), 2), "map.r32: No such file");
}

static const void *read_shipped_file(void *folder, const char *name, size_t *size) {
    return scratch_read(scratch_text("%s/%s", (const char *)folder, name), size);
}

TEST(clients_get_the_files_under_the_names_and_with_the_bytes_that_the_server_has) {
    const release files = make_release();
    assert_contains(RUN_FARFIELD("check", files.world).out, "64 by 64 samples, from -3.00 m to 28.50 m");
    const char *out = scratch_path("assets");
    const cJSON *written = RUN_FARFIELD_JSON("terrain", files.world, "--out", out, "--json");
    assert_string_equal(answer_text(written, "heightmap"), scratch_text("%s/map.r32.r16", out));
    assert_string_equal(answer_text(written, "material_map"), scratch_text("%s/paint.r8", out));

    live_server server = live_server_start(files.world, NULL, NULL);
    far_client_config config = {sizeof config, (void *)out, .terrain_file = read_shipped_file};
    far_udp *driver = far_udp_create(NULL, &config);
    const char *token = scratch_path("token");
    assert_exit(RUN_FARFIELD("token", "--data", server.directory, "--client-id", "1", "--out", token), 0);
    far_client *client = far_udp_client(driver);
    assert_true(far_client_connect(client, scratch_read(token, NULL), FAR_TOKEN_BYTES));
    WAIT_UNTIL(
        (far_udp_poll(driver), far_client_get_prediction(client, &(far_prediction){sizeof(far_prediction)})));
    far_udp_destroy(driver);
    live_server_stop(&server);
}

TEST(a_directory_of_the_first_release_takes_its_heightmap_in_at_its_first_start) {
#ifndef __x86_64__
    skip(); // it holds its module as that was built
#endif
    const char *folder = copy_of_folder(KEPT);
    const char *directory = scratch_text("%s/clean", folder);
    const char *world_path = scratch_text("%s/world.json", folder);
    assert_contains(RUN_FARFIELD("replay", directory, "--trust").err, "ground.r16");
    assert_int_equal(setenv("XDG_STATE_HOME", "/dev/null", 1), 0); // so that only the directory vouches

    live_server server = live_server_start(world_path, directory, ARGUMENTS("--paused"));
    live_server_stop(&server);
    assert_non_null(only_file(directory, "heightmap-*.r16"));
    assert_non_null(only_file(directory, "materials-*.r8"));
    assert_true(unlink(scratch_text("%s/ground.r16", folder)) == 0 &&
                unlink(scratch_text("%s/ground.r8", folder)) == 0);
    server = live_server_start(world_path, directory, ARGUMENTS("--paused"));
    live_server_stop(&server);
    // Its first traces find the copies too.
    assert_exit(RUN_FARFIELD("replay", directory), (int)SIMULATION_REVISION == 1 ? 0 : 3);

    assert_non_null(only_file(directory, "module-????????????????.so"));
    for (int i = 1; i <= 3; i++) {
        assert_int_equal(unlink(scratch_text("%s/%010d.trace", directory, i)), 0);
    }
    server = live_server_start(world_path, directory, ARGUMENTS("--paused"));
    live_server_stop(&server);
    assert_null(only_file(directory, "module-????????????????.so"));
    assert_exit(RUN_FARFIELD("replay", directory), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_that_happens_to_the_files_reaches_a_running_world),
        cmocka_unit_test(a_raw_file_that_needs_no_converting_is_copied_too),
        cmocka_unit_test(a_crashed_directory_and_a_branch_open_where_none_of_the_files_are),
        cmocka_unit_test(changed_ground_is_refused_with_the_ways_on),
        cmocka_unit_test(clients_get_the_files_under_the_names_and_with_the_bytes_that_the_server_has),
        cmocka_unit_test(a_directory_of_the_first_release_takes_its_heightmap_in_at_its_first_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
