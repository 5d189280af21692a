// The Python client in tests/decoder, written from the protocol's pages alone, against the real server.
#include "tests/support/live_server.h"
#include "tests/support/test.h"

static void play_in_python(const char *scene, const char *world_json, const char *expected) {
    live_server server = live_server_start(scratch_file("world.json", world_json), NULL, NULL);
    process_result result = process_wait(process_start_program(
        "/usr/bin/python3", ARGUMENTS("-B", "tests/decoder/check.py", server.directory, scene)));
    assert_exit(result, 0);
    assert_contains(result.out, expected);
    (void)live_server_stop(&server);
}

TEST(another_implementation_decodes_what_the_admin_api_shows) {
    play_in_python("bodies",
                   "{\"origin\": [-31000, 0, 4000000000000000000], \"terrain\": {\"type\": \"flat\"},"
                   " \"player\": {\"position\": [0, 1, 0], \"spread\": 0}}",
                   "states match, with 11 and 10 bits");
}

TEST(a_world_file_can_ask_for_exact_positions) {
    play_in_python("bodies",
                   "{\"terrain\": {\"type\": \"flat\"}, \"player\": {\"position\": [0, 1, 0], \"spread\": 0},"
                   " \"server\": {\"position_bits\": 19, \"rotation_bits\": 15, \"snapshot_rate\": 30,"
                   " \"client_bytes_per_second\": 1e9}}",
                   "states match, with 19 and 15 bits");
}

#define AMONG_MOVERS(player)                                                                                 \
    "{\"terrain\": {\"type\": \"flat\"}, \"player\": {" player "\"position\": [0, 2, 0], \"spread\": 0},"    \
    " \"entities\": [{\"shape\": {\"type\": \"box\", \"half_extents\": [9, 0.25, 9]}, \"position\": [0, "    \
    "0.5, 0],"                                                                                               \
    " \"motion\": \"kinematic\", \"velocity\": [0.02, 0, 0]},"                                               \
    " {\"character\": {}, \"position\": [30, 1, 0]}, {\"vehicle\": {}, \"position\": [-30, 1, 0]}]}"

TEST(a_plain_avatars_state_has_its_platform_and_contact) {
    play_in_python("movers", AMONG_MOVERS(""), "avatar states match");
}

TEST(a_characters_state_has_its_settings_and_footing) {
    play_in_python("movers", AMONG_MOVERS("\"character\": {\"run_speed\": 9}, "), "avatar states match");
}

TEST(a_vehicles_state_has_its_settings_and_wheels) {
    play_in_python("movers", AMONG_MOVERS("\"vehicle\": {\"top_speed\": 85}, "), "avatar states match");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_implementation_decodes_what_the_admin_api_shows),
        cmocka_unit_test(a_world_file_can_ask_for_exact_positions),
        cmocka_unit_test(a_plain_avatars_state_has_its_platform_and_contact),
        cmocka_unit_test(a_characters_state_has_its_settings_and_footing),
        cmocka_unit_test(a_vehicles_state_has_its_settings_and_wheels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
