// Stands between the server and the fake disk. Operations take time, while other threads run, and may
// fail or be the last thing that the process does.
#include "tests/simulator/simulation.h"

static const uint64_t WRITE_MAX_NS = 50000;
static const uint64_t TROUBLE_MAX_MS = 3000;

static const char *const ACTION_NAMES[ACTION_COUNT] = {"create",    "append", "truncate", "sync",
                                                       "rename to", "remove", "sync"};

static const disk *inner(const simulation *run) {
    return &run->storage.fake->store;
}

static void note_failure(simulation *run, tally_kind kind) {
    note(run, kind);
    run->storage.failures++;
    run->storage.troubled_ns = run->network.now_ns;
}

static bool is_last_operation(simulation *run) {
    return run->life.disk_operations_left && --run->life.disk_operations_left == 0;
}

static void take_time(simulation *run, uint64_t most_ns) {
    simulated_disk *storage = &run->storage;
    lane_sleep(run, chance(run, 0.5f) ? most_ns : any_scale(run, most_ns));
    while (storage->stalled_until_ns > run->network.now_ns) {
        note(run, FAULT_DISK_STALL);
        storage->troubled_ns = storage->stalled_until_ns;
        lane_sleep(run, storage->stalled_until_ns - run->network.now_ns);
    }
}

// Each operation that changes something lies between these two.
static void begin_change(simulation *run, disk_action action, uint64_t room_bytes) {
    simulated_disk *storage = &run->storage;
    take_time(run, action == ACTION_SYNC || action == ACTION_SYNC_NAMES ? run->plan.sync_ns : WRITE_MAX_NS);
    disk_condition condition = run->network.now_ns < storage->heals_ns ? storage->condition : DISK_HEALTHY;
    if (run->storming && chance(run, run->plan.action_error[action])) {
        condition = DISK_FAILS_ONCE;
    } else if (condition == DISK_HEALTHY && inner(run)->free_bytes(storage->fake) < room_bytes) {
        condition = DISK_FULL;
    }
    storage->fake->condition = condition;
    storage->fake->unix_ms = time_now(run).unix_ms;
    run->shields++;
}

static bool end_change(simulation *run, bool done, disk_action action, const char *name) {
    run->shields--;
    narrate(run, "disk: %s %s%s", ACTION_NAMES[action], name, done ? "" : " FAILS");
    if (!done) {
        note_failure(run, run->storage.fake->condition == DISK_FULL ? FAULT_DISK_FULL : FAULT_DISK_ERROR);
    }
    if (is_last_operation(run) || (run->storming && chance(run, run->plan.crash_after[action]))) {
        lane_crash(run);
    }
    return done;
}

static bool may_read(simulation *run, failure *why) {
    take_time(run, WRITE_MAX_NS);
    if (is_last_operation(run)) {
        lane_crash(run);
    }
    if (run->storming && chance(run, run->plan.read_error)) {
        narrate(run, "disk: read FAILS");
        note_failure(run, FAULT_READ_ERROR);
        return refuse(why, FAILURE_SYSTEM, NULL, "Input/output error");
    }
    return true;
}

static bool list(void *context, disk_entry_array *entries, failure *why) {
    return may_read(context, why) && inner(context)->list(inner(context)->context, entries, why);
}

static bool open_file(void *context, const char *name, bool create, int *file, failure *why) {
    simulation *run = context;
    if (!create) {
        *file = -1;
        return may_read(run, why) && inner(run)->open(run->storage.fake, name, false, file, why);
    }
    begin_change(run, ACTION_CREATE, 1);
    return end_change(run, inner(run)->open(run->storage.fake, name, true, file, why), ACTION_CREATE, name);
}

static void close_file(void *context, int file) {
    inner(context)->close(inner(context)->context, file);
}

static bool read_file(void *context, int file, uint64_t offset, void *to, size_t size, size_t *got,
                      failure *why) {
    return may_read(context, why) &&
           inner(context)->read(inner(context)->context, file, offset, to, size, got, why);
}

static bool append(void *context, int file, const void *data, size_t size, failure *why) {
    simulation *run = context;
    begin_change(run, ACTION_APPEND, size);
    digest_bytes(run, data, size);
    bool is_cut_short = run->life.disk_operations_left == 1 && chance(run, 0.5f);
    size = is_cut_short ? below(run, (uint32_t)size) : size;
    char text[48];
    (void)snprintf(text, sizeof text, "%zu bytes to file %d", size, file);
    return end_change(run, inner(run)->append(run->storage.fake, file, data, size, why), ACTION_APPEND, text);
}

static bool truncate_file(void *context, int file, uint64_t size, failure *why) {
    simulation *run = context;
    begin_change(run, ACTION_TRUNCATE, 0);
    bool done = inner(run)->truncate(run->storage.fake, file, size, why);
    return end_change(run, done, ACTION_TRUNCATE, "the trace");
}

static bool sync_file(void *context, int file, failure *why) {
    simulation *run = context;
    begin_change(run, ACTION_SYNC, 0);
    bool done = inner(run)->sync(run->storage.fake, file, why);
    char text[32];
    (void)snprintf(text, sizeof text, "file %d", file);
    return end_change(run, done, ACTION_SYNC, text);
}

static bool rename_file(void *context, const char *from, const char *to, failure *why) {
    simulation *run = context;
    begin_change(run, ACTION_RENAME, 0);
    bool done = inner(run)->rename(run->storage.fake, from, to, why);
    run->counts->of[PLAY_CHECKPOINT] += done;
    return end_change(run, done, ACTION_RENAME, to);
}

static bool remove_file(void *context, const char *name, failure *why) {
    simulation *run = context;
    begin_change(run, ACTION_REMOVE, 0);
    bool done = inner(run)->remove(run->storage.fake, name, why);
    if (done && trace_sequence_of(name)) {
        note(run, PLAY_TRACE_DROPPED);
        run->storage.dropped_trace = true;
    }
    return end_change(run, done, ACTION_REMOVE, name);
}

static bool sync_names(void *context, failure *why) {
    simulation *run = context;
    begin_change(run, ACTION_SYNC_NAMES, 0);
    return end_change(run, inner(run)->sync_names(run->storage.fake, why), ACTION_SYNC_NAMES, "names");
}

static uint64_t free_bytes(void *context) {
    return inner(context)->free_bytes(inner(context)->context);
}

void storage_prepare(simulation *run) {
    run->storage = (simulated_disk){
        .fake = fake_disk_create(rng_next(&run->random)),
        .store = {run, "data/", list, open_file, close_file, read_file, append, truncate_file, sync_file,
                  rename_file, remove_file, sync_names, free_bytes},
    };
}

void storage_misbehave(simulation *run) {
    simulated_disk *storage = &run->storage;
    uint64_t until_ns = run->network.now_ns + any_scale(run, TROUBLE_MAX_MS) * NS_PER_MS;
    if (chance(run, 0.3f)) {
        storage->stalled_until_ns = until_ns;
    } else {
        storage->condition = chance(run, 0.6f) ? DISK_FULL : DISK_DEAD;
        storage->heals_ns = until_ns;
    }
}

void storage_heal(simulation *run) {
    run->storage.heals_ns = run->storage.stalled_until_ns = 0;
    run->storage.fake->capacity_bytes = UINT64_MAX;
}

void storage_crash(simulation *run, crash_kind kind) {
    fake_disk *fake = run->storage.fake;
    fake->shortened_files = fake->torn_sectors = fake->lost_name_changes = 0;
    fake_disk_crash(fake, kind);
    run->counts->of[FAULT_LOST_WRITE] += fake->shortened_files;
    run->counts->of[FAULT_TORN_SECTOR] += fake->torn_sectors;
    run->counts->of[FAULT_LOST_NAME] += fake->lost_name_changes;
}
