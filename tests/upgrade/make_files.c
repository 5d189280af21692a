// Makes the files that later releases must open: save.trace, run.trace and the data directory crashed/.
// It writes them into the current folder. See docs/format.md.
#include "common/base/ensure.h"
#include "server/journal/journal_drive.h"
#include "server/os/real_disk.h"
#include "server/sim/game.h"
#include "server/trace/writer.h"
#include "tests/upgrade/ledger.h"

#include <stdio.h>
#include <sys/stat.h>

#define CLIENT UINT64_C(0x8000000000000005)
#define LINEAGE UINT64_C(0x5eed5eed5eed5eed)
#define BEGAN_UNIX_MS INT64_C(1800000000000)

enum {
    SAVE_TICK = 80,
    CRATE = 1,
    BALL = 2,
    WALKER = 4,
    CAR = 5,
    SPARE = 8
};

static const int64_t origin[3] = {((int64_t)1 << 60) + 3, -40, -31000};

static entity_def entity(const char *name, shape form, far_vec3 offset) {
    entity_def def = entity_def_default();
    (void)snprintf(def.name, sizeof def.name, "%s", name);
    def.body.form = form;
    def.state.position = position_moved(position_of_metres(origin), vec3_add(offset, vec3(0, 100, 0)));
    return def;
}

static entity_def mover(const char *name, mover_type type, bool custom, far_vec3 offset) {
    entity_def def = entity(name, shape_sphere(1), offset);
    def.body = type == MOVER_VEHICLE ? vehicle_default_body() : def.body;
    mover_def moving = mover_def_default(type);
    moving.custom = custom;
    entity_def_set_mover(&def, &moving);
    return def;
}

// Its payload lasts to the end of the enclosing block.
#define SPAWN(def) ((command){.type = COMMAND_SPAWN, .spawn = (entity_def[]){def}})

static entity_def marker(const char *name) {
    entity_def def = entity(name, shape_sphere(0.25f), vec3(3, 30, 3));
    def.body.motion = MOTION_STATIC;
    return def;
}

static command fill(int64_t reach, int64_t height, voxel value) {
    const metre_box box = {{origin[0] - reach, origin[1] + height, origin[2] - reach},
                           {origin[0] + reach, origin[1] + height, origin[2] + reach}};
    return (command){.type = COMMAND_FILL_VOXELS, .fill = {box, value}};
}

static command input(void) {
    return (command){.type = COMMAND_INPUT,
                     .client_id = CLIENT,
                     .input = {900, -20000, 40000, -300, INPUT_RUN, 2, {3, 4}, 700}};
}

static world *create_world(void) {
    world_settings settings = world_settings_default();
    settings.seed = 7;
    memcpy(settings.origin, origin, sizeof origin);
    settings.ground = terrain_def_default(TERRAIN_HILLS);
    ARRAY_PUSH(settings.materials, (material){20, "ice", 0.05f, 0.1f, 0.2f, true});
    settings.player = mover("", MOVER_CHARACTER, false, vec3(0, 1, 6));
    settings.player_spread = 1;
    settings.window = window_def_copy(
        &(window_def){true, .offsets = (int32_t[][3]){{0, 0, 0}, {1, 0, -1}}, .offset_count = 2});
    settings.lag_compensation = (rewind_settings){1, {"prop"}, 50};
    settings.game =
        (game_def){"ledger.so", LEDGER_MODULE_HASH, .settings = memory_copy_text("{\"rounds\":3}")};
    bool attached = world_settings_attach_game(&settings, far_game_entry(), NULL);
    ENSURE(attached && world_settings_check(&settings, NULL));
    world *sim = world_create(&settings, NULL);
    world_settings_free(&settings);
    return sim;
}

// Leaves something in every kind of section.
static void live_until_the_save(world *sim) {
    entity_def crate = entity("cr\xc3\xa2te", shape_box(vec3(0.5f, 0.4f, 0.3f)), vec3(-4, 0.4f, 0));
    memcpy(crate.kind, "crate", sizeof "crate");
    entity_def ball = entity("ball", shape_sphere(0.5f), vec3(-2, 0.5f, -3));
    ball.state.velocity.x = 1.5f;
    ball.body = (body_def){ball.body.form, MOTION_DYNAMIC, 450, 0.3f, 0.2f, 0.9f, 0.01f, 0.02f, 5, 7};
    entity_def gate = entity("gate", shape_capsule(0.3f, 1), vec3(5000, 0, 0));
    gate.body.motion = MOTION_KINEMATIC;
    gate.body.sensor = true;
    gate.state.angular_velocity.z = 0.5f;
    entity_def car = mover("car", MOVER_VEHICLE, false, vec3(6, 0.8f, 0));
    const vehicle_def usual = car.mover.vehicle;
    car.mover.vehicle.wheel_count = vehicle_wheels(&usual, &car.body.form, car.mover.vehicle.wheels);
    const command first[] = {
        fill(12, 99, (voxel){20, 0xbeef}),
        SPAWN(crate),
        SPAWN(ball),
        SPAWN(gate),
        SPAWN(mover("walker", MOVER_CHARACTER, true, vec3(-8, 1, 4))),
        SPAWN(car),
        SPAWN(marker("gone")),
        {.type = COMMAND_JOIN, .client_id = CLIENT, .data = "ticket", .size = 6},
        SPAWN(marker("spare")),
        {.type = COMMAND_STEER, .entity = WALKER, .steer = {{.forward = 9000}, 1000}},
    };
    for (size_t i = 0; i < COUNT_OF(first); i++) {
        ENSURE(world_check_commands(sim, &first[i], 1, NULL, NULL));
        world_apply(sim, &first[i], 1);
    }
    world_step(sim, &(command){.type = COMMAND_REMOVE, .entity = 6}, 1);
    while (world_tick(sim) < SAVE_TICK) {
        const command cmd = input();
        world_step(sim, &cmd, 1);
    }
}

static bool append(void *bytes, const void *data, size_t size, failure *why) {
    (void)why;
    write_bytes(bytes, data, size);
    return true;
}

static byte_writer keyframe_of(const world *sim) {
    byte_writer bytes = {0};
    const trace_header header = trace_header_of(sim);
    bool written = trace_write_world((trace_sink){append, &bytes}, &header, sim, NULL);
    ENSURE(written);
    return bytes;
}

static void put_file(const char *path, const char *mode, byte_writer *bytes) {
    FILE *file = fopen(path, mode);
    bool written = file && fwrite(bytes->data, 1, bytes->size, file) == bytes->size && fclose(file) == 0;
    ENSURE(written);
    writer_free(bytes);
}

static void record_step(byte_writer *out, world *sim, command *commands, size_t count) {
    world_assign_ids(sim, commands, count);
    record_tick(out, commands, count);
    world_step(sim, commands, count);
    record_hash(out, world_hash(sim));
}

static command_list every_command(void) {
    entity_def changed = entity("moved", shape_capsule(0.2f, 0.4f), vec3(0, 3, -6));
    const uint8_t letter[260] = {[256] = 0xfa, 0, 0x12, 0xff};
    const command plain[] = {
        SPAWN(marker("late")),
        {.type = COMMAND_REMOVE, .entity = SPARE},
        {.type = COMMAND_CHANGE, .entity = BALL, .change = &(entity_change){CHANGE_ALL, changed}},
        {.type = COMMAND_PUSH,
         .entity = CRATE,
         .push = {{100, 0, 0}, {0, 200, 0}, {0, 0, 0.1f}, {4, 0, 0}, {0, 5, 0}}},
        fill(0, 110, (voxel){MATERIAL_SAND, 9}),
        {.type = COMMAND_JOIN, .client_id = 6, .data = "guest", .size = 5},
        input(),
        {.type = COMMAND_STEER, .entity = CAR, .steer = {{.right = -7000, .forward = 12000}, 15}},
        {.type = COMMAND_LEAVE, .client_id = 6},
        {.type = COMMAND_MESSAGE, .client_id = CLIENT, .data = letter, .size = sizeof letter},
        command_for_game("{\"bonus\":0.1}"),
    };
    command_list commands = {0};
    for (size_t i = 0; i < COUNT_OF(plain); i++) {
        command_list_add(&commands, &plain[i]);
    }
    return commands;
}

static void make_run(world *sim) {
    byte_writer out = keyframe_of(sim);
    record_clock(&out, BEGAN_UNIX_MS);
    command_list commands = every_command();
    record_step(&out, sim, commands.items, commands.count);
    command_list_free(&commands);

    command change = SPAWN(marker("withdrawn"));
    world_assign_ids(sim, &change, 1);
    record_propose(&out, 1, &change, 1);
    record_withdraw(&out, 1);
    change = SPAWN(marker("applied"));
    world_assign_ids(sim, &change, 1);
    record_propose(&out, 2, &change, 1);
    record_barrier(&out, RECORD_SYNCED, 0);
    world_apply(sim, &change, 1);
    record_apply(&out, 2, world_hash(sim), &change, 1);

    size_t note = record_begin(&out, (record_type)255);
    write_text(&out, "a note that no release knows");
    record_end(&out, note);
    while (world_tick(sim) < SAVE_TICK + 20) {
        record_step(&out, sim, NULL, 0);
    }
    record_barrier(&out, RECORD_CLOSED, 0);
    put_file("run.trace", "wb", &out);
}

static journal_time time_of(const world *sim) {
    const uint64_t ms = world_tick(sim) * 1000 / 60;
    return (journal_time){ms * 1000000, BEGAN_UNIX_MS + (int64_t)ms};
}

static void serve_ticks(journal_writer *journal, world *sim, int ticks) {
    for (int i = 0; i < ticks; i++) {
        journal_event event;
        while (journal_poll(journal, sim, time_of(sim), &event)) {
            ENSURE(event.type != JOURNAL_FAILED);
        }
        command cmd = input();
        journal_begin_tick(journal, sim, time_of(sim), &cmd, 1);
        world_step(sim, &cmd, 1);
        journal_end_tick(journal, sim, 0);
        journal_work_keyframe(journal);
        (void)journal_work_records(journal, time_of(sim).monotonic_ns, true);
    }
}

static void propose_marker(journal_writer *journal, const world *sim, const char *name, uint64_t ticket) {
    const command change = SPAWN(marker(name));
    size_t culprit;
    bool taken = journal_propose(journal, sim, time_of(sim), &change, 1, ticket, &culprit, NULL);
    ENSURE(taken);
}

// The real journal, stopped after a checkpoint with a change durable but not applied, a tick begun, and a
// record half written.
static void make_crashed_directory(world *sim) {
    real_disk files;
    const journal_settings settings = journal_settings_default();
    bool ready = mkdir("crashed", 0777) == 0 && real_disk_init(&files, "crashed", NULL);
    journal_writer *journal = ready ? journal_start(&files.store, sim, &(recovery_report){.lineage = LINEAGE},
                                                    &settings, (journal_threads){0}, time_of(sim), NULL)
                                    : NULL;
    ENSURE(journal);
    serve_ticks(journal, sim, 5);
    bool asked = journal_save(journal, 1, NULL);
    ENSURE(asked);
    serve_ticks(journal, sim, 5);
    propose_marker(journal, sim, "acknowledged", 2);
    serve_ticks(journal, sim, 10);
    propose_marker(journal, sim, "durable", 3);
    command cmd = input();
    journal_begin_tick(journal, sim, time_of(sim), &cmd, 1);
    (void)journal_work_records(journal, time_of(sim).monotonic_ns, true);
    journal_abandon(journal);

    byte_writer torn = {0};
    record_hash(&torn, 1);
    torn.size -= 5;
    put_file("crashed/0000000002.trace", "ab", &torn);
}

int main(void) {
    world *sim = create_world();
    live_until_the_save(sim);
    byte_writer save = keyframe_of(sim);
    record_barrier(&save, RECORD_CLOSED, 0);
    put_file("save.trace", "wb", &save);
    make_run(sim);
    make_crashed_directory(sim);
    world_destroy(sim);
    return 0;
}
