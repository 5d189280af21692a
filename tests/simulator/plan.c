// Turns a seed into a world file and fault rates. Each kind of fault is off in some runs, so that it cannot
// always hide the others.
#include "tests/simulator/simulation.h"

#include <stdarg.h>

typedef const char *text;

__attribute__((format(printf, 2, 3))) static void add(byte_writer *out, const char *format, ...) {
    char piece[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(piece, sizeof piece, format, arguments);
    va_end(arguments);
    write_bytes(out, piece, strlen(piece));
}

static text any_mover(simulation *run) {
    return ONE_OF(run, text, "\"character\": {}", "\"vehicle\": {}", "\"restitution\": 0.2");
}

static void add_entity(simulation *run, byte_writer *out) {
    uint32_t spread = ONE_OF(run, uint32_t, 3, 20, 120);
    int x = (int)below(run, 2 * spread) - (int)spread;
    int z = (int)below(run, 2 * spread) - (int)spread;
    add(out, "{\"position\": [%d, %u, %d], ", x, 3 + below(run, 6), z);
    add(out, "\"kind\": \"%s\", ", ONE_OF(run, text, "prop", "prop", "crate", "beacon"));
    if (chance(run, 0.15f)) {
        add(out, "%s},\n", any_mover(run));
        return;
    }
    add(out, "\"shape\": %s, ",
        ONE_OF(run, text, "{\"type\": \"sphere\"}", "{\"type\": \"box\"}", "{\"type\": \"capsule\"}",
               "{\"type\": \"box\", \"half_extents\": [3, 0.25, 2]}"));
    add(out, "%s},\n",
        ONE_OF(run, text, "\"friction\": 1", "\"linear_damping\": 2", "\"velocity\": [25, 3, -14]",
               "\"motion\": \"static\"", "\"motion\": \"static\", \"sensor\": true",
               "\"motion\": \"kinematic\", \"velocity\": [-6, 0, 0]",
               "\"gravity_scale\": 0, \"velocity\": [-9, 0, 30], \"angular_velocity\": [1, 2, 3]",
               "\"linear_damping\": 1, \"grid\": {\"count\": [1, 3, 1], \"spacing\": [0, 2.1, 0]}"));
}

static void add_physics(simulation *run, byte_writer *out) {
    add(out, "\"seed\": %u, ", below(run, 1000000));
    add(out, "\"tick_rate\": %u, ", ONE_OF(run, uint32_t, 10, 20, 20, 30, 30, 60));
    add(out, "\"sleep\": %s, ", chance(run, 0.85f) ? "true" : "false");
    add(out, "\"origin\": %s,\n",
        ONE_OF(run, text, "[0, 0, 0]", "[31000, -7, 13]", "[2048, 2048, -2048]",
               "[\"4000000000000000000\", \"-9007199254740993\", \"-4000000000000000017\"]"));
    add(out, "%s,\n",
        ONE_OF(run, text, "\"gravity\": [0, 0, 0]", "\"terrain\": {\"type\": \"flat\"}",
               "\"terrain\": {\"type\": \"flat\", \"height\": 0.3}",
               "\"terrain\": {\"type\": \"hills\", \"amplitude\": 2, \"wavelength\": 32}",
               "\"terrain\": {\"type\": \"voxel\", \"amplitude\": 2, \"caves\": false}"));
    add(out, "\"window\": %s,\n",
        ONE_OF(run, text, "{\"radius\": [1, 1, 1]}", "{\"radius\": [2, 1, 2]}", "{\"radius\": [1, 1]}",
               "{\"radius\": [0, 0, 0]}", "{\"offsets\": [[0, 0, 0], [0, -1, 0], [-1, 0, 0], [0, 0, 2]]}"));
    add(out, "\"player\": {\"position\": [0, 4, 0], %s},\n", any_mover(run));
    if (chance(run, 0.25f)) {
        add(out, "\"lag_compensation\": {\"kinds\": [\"player\", \"prop\"]},\n");
    }
    if (run->plan.has_game) {
        add(out, "\"game\": {\"module\": \"simulated.so\"},\n");
    }
    add(out, "\"entities\": [\n");
    for (uint64_t count = any_scale(run, 24); count > 0; count--) {
        add_entity(run, out);
    }
    add(out, "],\n");
}

static void add_server(simulation *run, byte_writer *out) {
    add(out, "\"server\": {\"max_clients\": %d, ", PLAYERS_MAX);
    add(out, "\"snapshot_rate\": %u, ", ONE_OF(run, uint32_t, 5, 10, 20, 60));
    add(out, "\"client_bytes_per_second\": %u, ", ONE_OF(run, uint32_t, 4000, 16000, 64000));
    add(out, "\"position_bits\": %u, ", ONE_OF(run, uint32_t, 4, 11, 11, 19));
    add(out, "\"rejoin_grace_ms\": %u,\n", ONE_OF(run, uint32_t, 0, 1000, 10000));
    if (chance(run, 0.5f)) {
        add(out, "\"kinds\": {\"beacon\": {\"range\": 128, \"priority\": 4}},\n");
    }
    add(out, "\"journal\": {\"sync_interval_ms\": %u, ", ONE_OF(run, uint32_t, 50, 250, 250, 1000));
    add(out, "\"checkpoint_work_ms\": %u, ", ONE_OF(run, uint32_t, 2, 10, 4000));
    add(out, "\"checkpoint_seconds\": %u, ", ONE_OF(run, uint32_t, 1, 3, 600));
    add(out, "\"keep_bytes\": %u, ", ONE_OF(run, uint32_t, 0, 30000, 1 << 30, 1 << 30));
    add(out, "\"keep_seconds\": %u}}", ONE_OF(run, uint32_t, 0, 0, 0, 5));
}

static void choose_world(simulation *run) {
    run_plan *plan = &run->plan;
    plan->has_game = chance(run, 0.5f);
    byte_writer out = {0};
    add(&out, "{");
    add_physics(run, &out);
    add_server(run, &out);
    add(&out, "}");
    narrate(run, "the world file is\n%.*s", (int)out.size, (const char *)out.data);
    failure why;
    REQUIRE(run, world_file_parse(out.data, out.size, "world", &plan->file, &why), "%s", why.message);
    REQUIRE(run, game_assets().attach(NULL, &plan->file.settings, &why), "%s", why.message);
    writer_free(&out);
    // Far less than a world file may ask for, so that so small a world can fill it.
    plan->has_tiny_buffer = chance(run, 0.25f);
    plan->file.server.journal.buffer_bytes = plan->has_tiny_buffer ? 2048 : 1 << 20;
}

// Faults spread evenly over time would seldom meet the rare operations, let alone twice in a row.
static void choose_weak_actions(simulation *run) {
    run_plan *plan = &run->plan;
    bool has_errors = chance(run, 0.5f);
    bool has_crashes = chance(run, 0.4f);
    plan->read_error = has_errors ? ONE_OF(run, float, 0, 0.03f) : 0;
    for (size_t action = 0; action < ACTION_COUNT; action++) {
        float often = action == ACTION_APPEND ? 0.03f : action == ACTION_SYNC ? 0.1f : 0.35f;
        plan->action_error[action] = has_errors ? ONE_OF(run, float, 0, 0.01f, often) : 0;
        plan->crash_after[action] = has_crashes ? ONE_OF(run, float, 0, 0, often) : 0;
        plan->crash_after[action] /= action == ACTION_APPEND || action == ACTION_SYNC ? 5 : 1;
    }
}

void plan_run(simulation *run) {
    choose_world(run);
    run_plan *plan = &run->plan;
    plan->player_count = ONE_OF(run, uint32_t, 0, 1, 1, 2, 2, 3, PLAYERS_MAX);
    plan->frame_ns = ONE_OF(run, uint64_t, 16, 33, 45) * NS_PER_MS;
    // The setting holds while a sync takes under a quarter of it.
    plan->sync_ns =
        plan->file.server.journal.sync_interval_ms * NS_PER_MS / ONE_OF(run, uint64_t, 5, 5, 25, 200);
    plan->capacity_bytes = ONE_OF(run, uint64_t, 40000, UINT64_MAX, UINT64_MAX, UINT64_MAX);
    plan->request_rate = ONE_OF(run, float, 0.5f, 3, 8);
    plan->crash_rate = ONE_OF(run, float, 0, 0.2f, 0.6f);
    plan->disk_fault_rate = ONE_OF(run, float, 0, 0, 0.3f, 1);
    choose_weak_actions(run);
    plan->allocation_fault_rate = ONE_OF(run, float, 0, 0, 0.2f, 0.6f);
    plan->link_fault_rate = ONE_OF(run, float, 0, 0.3f, 1);
    plan->churn_rate = ONE_OF(run, float, 0, 0.1f, 0.5f);
    plan->hiccup_rate = ONE_OF(run, float, 0, 0, 0.3f);
    plan->preemption = ONE_OF(run, float, 0, 0.02f, 0.2f);
    plan->crash_on_answer = ONE_OF(run, float, 0, 0, 0.03f, 0.15f);
    plan->race_join = ONE_OF(run, float, 0, 0.3f);
    plan->race_checkpoint = ONE_OF(run, float, 0, 0.7f);
    plan->start_fault = ONE_OF(run, float, 0, 0.2f, 0.5f);
}
