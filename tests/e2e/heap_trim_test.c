// The real server's size, as its clients come and go.
#include "tests/support/live_server.h"
#include "tests/support/test.h"

#include <signal.h>

enum {
    CROWD = 50,
    CROWD_LEAST_BYTES = 6 << 20,
};

// Elsewhere the crowd only comes and goes.
#if defined(__GLIBC__) && !defined(SANITIZED)
static const bool TRIMS = true;
#else
static const bool TRIMS = false;
#endif

static const char WORLD[] = "{\"terrain\": {\"type\": \"flat\"},"
                            " \"player\": {\"character\": {}, \"position\": [0, 1, 0], \"spread\": 20},"
                            " \"entities\": [{\"position\": [-20, 0.5, 40], \"grid\": {\"count\": [40, 1, "
                            "40], \"spacing\": [2, 1, 2]}}],"
                            " \"server\": {\"journal\": {\"checkpoint_seconds\": 1}}}";

static double clients(const live_server *server) {
    return answer_number(live_get(server, "/v1/status"), "clients");
}

static double resident_bytes(const live_server *server) {
    return live_metric(server, "process_resident_memory_bytes");
}

static process *start_bots(const live_server *server, int count) {
    return process_start(ARGUMENTS("bots", "--data", server->directory, "--count", scratch_text("%d", count),
                                   "--predict", "0", "--seconds", "100"));
}

static void stop_bots(process *bots) {
    process_signal(bots, SIGTERM);
    assert_exit(process_wait(bots), 0);
}

TEST(the_memory_of_clients_that_left_goes_back_to_the_system) {
    live_server server = live_server_start(scratch_file("world.json", WORLD), NULL, NULL);
    process *first = start_bots(&server, 1);
    WAIT_UNTIL(clients(&server) == 1 && live_metric(&server, "farfield_journal_checkpoints_total") >= 2);
    double quiet_bytes = resident_bytes(&server);
    process *crowd = start_bots(&server, CROWD);
    WAIT_UNTIL(clients(&server) == 1 + CROWD &&
               (!TRIMS || resident_bytes(&server) > quiet_bytes + CROWD_LEAST_BYTES));
    // A latecomer's blocks lie above the crowd's, so the heap cannot simply shrink.
    process *last = start_bots(&server, 1);
    WAIT_UNTIL(clients(&server) == 2 + CROWD);
    double busy_bytes = resident_bytes(&server);
    stop_bots(crowd);
    WAIT_UNTIL(clients(&server) == 2 && (!TRIMS || resident_bytes(&server) < (quiet_bytes + busy_bytes) / 2));
    stop_bots(first);
    stop_bots(last);
    live_server_stop(&server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_memory_of_clients_that_left_goes_back_to_the_system),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
