// Locks a data directory, and runs its journal's two lanes on threads of their own.
#include "server/io/data_dir.h"

#include "common/base/ensure.h"
#include "server/io/clock.h"
#include "server/io/game_module.h"
#include "server/io/heap_trim.h"
#include "server/io/real_disk.h"
#include "server/trace/journal_drive.h"
#include "server/trace/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CRASH_WAIT_MS = 2000,
    CRASH_POLL_MS = 5,
    DIRECTORY_MODE = 0755,
};

// An eventfd, because a signal handler may ring it.
typedef struct {
    int bell;
    pthread_t thread;
} lane_thread;

struct data_dir {
    real_disk files;
    bool locked; // false while the directory does not exist
    recovery_report report;

    journal *log;
    pthread_mutex_t mutex;
    lane_thread records, keyframe;
    void (*wake_tick)(void *context);
    void *wake_context;
    atomic_bool running, crashing, flushed;
};

journal_time journal_time_now(void) {
    return (journal_time){clock_now_ns(), (int64_t)clock_wall_ms()};
}

static bool lock_directory(data_dir *dir, bool must_exist, failure *why) {
    const char *path = dir->files.prefix;
    failure cause;
    if (!real_disk_pin(&dir->files, &cause)) {
        return (cause.code == FAILURE_NOT_FOUND && !must_exist) ||
               refuse(why, cause.code, NULL, "%s", cause.message);
    }
    dir->locked = flock(dir->files.folder, LOCK_EX | LOCK_NB) == 0;
    if (dir->locked) {
        return true;
    }
    return errno == EWOULDBLOCK ? refuse(why, FAILURE_CONFLICT, NULL,
                                         "the data directory %s is in use by another server", path)
                                : refuse_errno(why, "lock", path);
}

static data_dir *data_dir_at(const char *path, failure *why) {
    data_dir *dir = memory_zeroed(1, sizeof *dir);
    dir->records.bell = dir->keyframe.bell = -1;
    ENSURE(pthread_mutex_init(&dir->mutex, NULL) == 0);
    if (real_disk_init(&dir->files, path, why) &&
        (path[0] || refuse(why, FAILURE_INVALID, NULL, "the data directory's path is empty"))) {
        return dir;
    }
    (void)data_dir_close(dir, NULL, NULL);
    return NULL;
}

static bool attach_module(void *context, world_settings *settings, failure *why) {
    return game_module_attach_recorded(settings, ((const data_dir *)context)->files.prefix, why);
}

data_dir *data_dir_open(const char *path, const world_settings *settings, const world_options *options,
                        const replay_hooks *hooks, world **sim, recovery_report *report, failure *why) {
    *sim = NULL;
    data_dir *dir = data_dir_at(path, why);
    if (!dir) {
        return NULL;
    }
    game_recovery game = {{attach_module, dir}, hooks ? *hooks : (replay_hooks){0}};
    if (!lock_directory(dir, false, why) ||
        (dir->locked &&
         !recover_world(&dir->files.store, settings, options, &game, sim, &dir->report, why))) {
        (void)data_dir_close(dir, NULL, NULL);
        return NULL;
    }
    *report = dir->report;
    return dir;
}

const real_disk *data_dir_files(const data_dir *dir) {
    return &dir->files;
}

// A new directory lasts only once the one that holds it has been synced.
static bool make_directory(const char *path, failure *why) {
    if (mkdir(path, DIRECTORY_MODE) != 0) {
        int error = errno;
        struct stat about;
        bool exists = stat(path, &about) == 0;
        errno = error;
        return exists || refuse_errno(why, "create", path);
    }
    char above[PATH_BYTES];
    real_disk parent;
    if (path_join(above, path, "..", NULL) && real_disk_init(&parent, above, NULL)) {
        (void)parent.store.sync_names(parent.store.context, NULL); // it may be one that we cannot read
    }
    return true;
}

static bool create_and_lock(data_dir *dir, failure *why) {
    char path[PATH_BYTES];
    memcpy(path, dir->files.prefix, sizeof path);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (!make_directory(path, why)) {
            return false;
        }
        *slash = '/';
    }
    disk_entry_array traces = {0};
    bool ours = lock_directory(dir, true, why) && list_traces(&dir->files.store, &traces, why) &&
                (traces.count == 0 ||
                 refuse(why, FAILURE_CONFLICT, NULL, "%s already holds a world", dir->files.prefix));
    ARRAY_FREE(traces);
    return ours;
}

static void ring(const lane_thread *lane) {
    uint64_t one = 1;
    (void)!write(lane->bell, &one, sizeof one);
}

static void wait_for_bell(const lane_thread *lane, uint64_t deadline_ns) {
    uint64_t now_ns = clock_now_ns();
    uint64_t wait_ns = deadline_ns > now_ns ? deadline_ns - now_ns : 0;
    struct timespec wait = {(time_t)(wait_ns / 1000000000), (long)(wait_ns % 1000000000)};
    struct pollfd bell = {.fd = lane->bell, .events = POLLIN};
    uint64_t rings = 0;
    if (ppoll(&bell, 1, deadline_ns == JOURNAL_NEVER ? NULL : &wait, NULL) > 0) {
        (void)!read(lane->bell, &rings, sizeof rings);
    }
}

static void *run_records(void *context) {
    data_dir *dir = context;
    while (atomic_load(&dir->running)) {
        bool crashing = atomic_load(&dir->crashing);
        uint64_t deadline_ns = journal_work_records(dir->log, clock_now_ns(), crashing);
        atomic_store(&dir->flushed, crashing);
        wait_for_bell(&dir->records, deadline_ns);
    }
    return NULL;
}

static void *run_keyframes(void *context) {
    data_dir *dir = context;
    // A batch thread gets its fair share, but does not take the processor from the tick that wakes it.
    (void)pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    while (atomic_load(&dir->running)) {
        journal_work_keyframe(dir->log);
        heap_trim();
        wait_for_bell(&dir->keyframe, JOURNAL_NEVER);
    }
    return NULL;
}

static void lock_journal(void *context) {
    ENSURE(pthread_mutex_lock(&((data_dir *)context)->mutex) == 0);
}

static void unlock_journal(void *context) {
    ENSURE(pthread_mutex_unlock(&((data_dir *)context)->mutex) == 0);
}

static void wake_lane(void *context, journal_lane lane) {
    data_dir *dir = context;
    if (lane != LANE_TICK) {
        ring(lane == LANE_RECORDS ? &dir->records : &dir->keyframe);
    } else if (dir->wake_tick) {
        dir->wake_tick(dir->wake_context);
    }
}

static void start_lane(data_dir *dir, lane_thread *lane, void *(*run)(void *), const char *name) {
    ENSURE(pthread_create(&lane->thread, NULL, run, dir) == 0);
    (void)pthread_setname_np(lane->thread, name);
}

static bool prepare(data_dir *dir, failure *why) {
    uint64_t *lineage = &dir->report.lineage;
    if (*lineage == 0 && getrandom(lineage, sizeof *lineage, 0) != (ssize_t)sizeof *lineage) {
        return refuse_errno(why, "draw a random number for", dir->files.prefix);
    }
    dir->records.bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    dir->keyframe.bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (dir->records.bell < 0 || dir->keyframe.bell < 0) {
        return refuse_errno(why, "start the journal of", dir->files.prefix);
    }
    // A limit on the size of files is one more kind of full disk, and must not end the process.
    (void)signal(SIGXFSZ, SIG_IGN);
    return dir->locked || create_and_lock(dir, why);
}

journal *data_dir_start(data_dir *dir, const world *sim, const journal_settings *settings,
                        void (*wake)(void *context), void *context, failure *why) {
    ENSURE(!dir->log);
    dir->wake_tick = wake;
    dir->wake_context = context;
    if (!prepare(dir, why)) {
        return NULL;
    }
    game_module_drop_unused(&dir->files.store);
    if (!game_module_keep(world_get_settings(sim), dir->files.prefix, why)) {
        return NULL;
    }
    journal_threads threads = {dir, lock_journal, unlock_journal, wake_lane};
    dir->log =
        journal_start(&dir->files.store, sim, &dir->report, settings, threads, journal_time_now(), why);
    if (dir->log) {
        atomic_store(&dir->running, true);
        start_lane(dir, &dir->records, run_records, "journal");
        start_lane(dir, &dir->keyframe, run_keyframes, "keyframe");
    }
    return dir->log;
}

bool data_dir_close(data_dir *dir, world *sim, failure *why) {
    bool saved = true;
    if (dir->log) {
        atomic_store(&dir->running, false);
        ring(&dir->records);
        ring(&dir->keyframe);
        ENSURE(pthread_join(dir->records.thread, NULL) == 0 && pthread_join(dir->keyframe.thread, NULL) == 0);
        saved = journal_finish(dir->log, sim, journal_time_now(), why);
    }
    int descriptors[] = {dir->records.bell, dir->keyframe.bell};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++) {
        if (descriptors[i] >= 0) {
            (void)close(descriptors[i]);
        }
    }
    real_disk_unpin(&dir->files);
    (void)pthread_mutex_destroy(&dir->mutex);
    memory_free(dir);
    return saved;
}

bool data_dir_create(const char *path, world *sim, failure *why) {
    data_dir *dir = data_dir_at(path, why);
    journal_settings settings = journal_settings_default();
    bool started = dir && data_dir_start(dir, sim, &settings, NULL, NULL, why);
    return dir && data_dir_close(dir, sim, why) && started;
}

void data_dir_flush_before_crash(data_dir *dir) {
    if (!atomic_load(&dir->running)) {
        return;
    }
    atomic_store(&dir->crashing, true);
    ring(&dir->records);
    for (int waited_ms = 0; waited_ms < CRASH_WAIT_MS && !atomic_load(&dir->flushed);
         waited_ms += CRASH_POLL_MS) {
        (void)poll(NULL, 0, CRASH_POLL_MS);
    }
}
