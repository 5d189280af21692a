// Locks a data directory, and runs its journal's two lanes on threads of their own.
#include "server/storage/data_dir.h"

#include "common/base/ensure.h"
#include "server/journal/journal_drive.h"
#include "server/modules/game_module.h"
#include "server/os/clock.h"
#include "server/os/folders.h"
#include "server/os/heap_trim.h"
#include "server/os/real_disk.h"
#include "server/storage/dir_copy.h"
#include "server/storage/dir_files.h"
#include "server/storage/dir_recovery.h"
#include "server/storage/kept_program.h"
#include "server/storage/manifest_guard.h"
#include "server/storage/trace_files.h"
#include "server/trace/recording.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <unistd.h>

enum {
    CRASH_WAIT_MS = 2000,
    CRASH_POLL_MS = 5,
};

// An eventfd, because a signal handler may ring it.
typedef struct {
    int bell;
    pthread_t thread;
} lane_thread;

struct data_dir {
    real_disk files;
    dir_lock lock; // not held while the directory does not exist
    manifest stated;
    manifest_guard guard;
    recovery_report report;

    journal_writer *journal;
    pthread_mutex_t mutex;
    lane_thread records, keyframe;
    void (*wake_tick)(void *context);
    void *wake_context;
    atomic_bool running, crashing, flushed;
};

journal_time journal_time_now(void) {
    return (journal_time){clock_now_ns(), (int64_t)clock_wall_ms()};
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

// Whoever serves a directory has taken it for their own, wherever it came from.
static bool attach_module(void *context, world_settings *settings, failure *why) {
    return game_module_attach_recorded(settings, &((const data_dir *)context)->files, true, why);
}

static bool lock_and_check(data_dir *dir, failure *why) {
    return dir_lock_take(&dir->lock, &dir->files, why) && dir_copy_check_settled(&dir->files, why) &&
           manifest_read(&dir->files, &dir->stated, why) &&
           manifest_check_traces(&dir->stated, &dir->files.store, why);
}

static bool recover(data_dir *dir, const data_dir_recovery *how, world **sim, failure *why) {
    game_recovery game = {{attach_module, dir}, how->hooks, how->unrecorded, dir->stated.restored_trace};
    return recover_directory(&dir->files, how->recover_with, how->settings, &how->computing, &game, sim,
                             &dir->report, why);
}

data_dir *data_dir_open(const char *path, const data_dir_recovery *how, world **sim, recovery_report *report,
                        failure *why) {
    *sim = NULL;
    data_dir *dir = data_dir_at(path, why);
    if (!dir) {
        return NULL;
    }
    bool opened = real_disk_pin(&dir->files, why) ? lock_and_check(dir, why) && recover(dir, how, sim, why)
                                                  : why->code == FAILURE_NOT_FOUND;
    if (!opened) {
        (void)data_dir_close(dir, NULL, NULL);
        return NULL;
    }
    if (dir->stated.lineage != dir->report.lineage) {
        dir->stated = (manifest){0};
    }
    *report = dir->report;
    return dir;
}

const real_disk *data_dir_files(const data_dir *dir) {
    return &dir->files;
}

uint64_t data_dir_contents_digest(const data_dir *dir) {
    return dir->stated.contents_digest;
}

static bool create_and_lock(data_dir *dir, failure *why) {
    uint64_t newest = 0;
    return folder_make(&dir->files, FOLDER_MODE_PUBLIC, why) && dir_lock_take(&dir->lock, &dir->files, why) &&
           newest_trace_sequence(&dir->files.store, &newest, why) &&
           (newest == 0 ||
            refuse(why, FAILURE_CONFLICT, NULL, "%s already holds a world", dir->files.prefix));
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
        uint64_t deadline_ns = journal_work_records(dir->journal, clock_now_ns(), crashing);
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
        journal_work_keyframe(dir->journal);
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
    return dir->lock.held || create_and_lock(dir, why);
}

// It is private, since it may hold a secret seed.
static bool keep_world_file(const real_disk *files, const byte_writer *text, failure *why) {
    byte_writer kept = {0};
    bool same = real_disk_read(files, KEPT_WORLD_FILE, text->size, &kept, NULL) && kept.size == text->size &&
                memcmp(kept.data, text->data, kept.size) == 0;
    writer_free(&kept);
    return same || real_disk_replace(files, KEPT_WORLD_FILE, text->data, text->size, FILE_MODE_PRIVATE, why);
}

journal_writer *data_dir_start(data_dir *dir, const world *sim, const data_dir_recording *how, failure *why) {
    ENSURE(!dir->journal);
    dir->wake_tick = how->wake;
    dir->wake_context = how->context;
    if (!prepare(dir, why)) {
        return NULL;
    }
    if (!trace_files_stock(&dir->files, world_get_settings(sim), why)) {
        return NULL;
    }
    content_id program = {0};
    if (how->world_text && !(kept_program_put(&dir->files, &program, why) &&
                             keep_world_file(&dir->files, how->world_text, why))) {
        return NULL;
    }
    dir->stated.lineage = dir->report.lineage;
    dir->stated.contents_digest =
        dir->stated.contents_digest ? dir->stated.contents_digest : how->contents_digest;
    manifest_guard_open(&dir->guard, &dir->files, &dir->stated);
    journal_threads threads = {dir, lock_journal, unlock_journal, wake_lane};
    dir->journal = journal_start(&dir->guard.files.store, sim, &dir->report, &how->journal, threads,
                                 journal_time_now(), why);
    if (dir->journal) {
        kept_program_drop_others(&dir->files, &program);
        atomic_store(&dir->running, true);
        start_lane(dir, &dir->records, run_records, "journal");
        start_lane(dir, &dir->keyframe, run_keyframes, "keyframe");
    }
    return dir->journal;
}

bool data_dir_close(data_dir *dir, world *sim, failure *why) {
    bool saved = true;
    if (dir->journal) {
        atomic_store(&dir->running, false);
        ring(&dir->records);
        ring(&dir->keyframe);
        ENSURE(pthread_join(dir->records.thread, NULL) == 0 && pthread_join(dir->keyframe.thread, NULL) == 0);
        saved = journal_finish(dir->journal, sim, journal_time_now(), why);
    }
    int descriptors[] = {dir->records.bell, dir->keyframe.bell};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++) {
        if (descriptors[i] >= 0) {
            (void)close(descriptors[i]);
        }
    }
    manifest_guard_close(&dir->guard);
    dir_lock_release(&dir->lock, &dir->files, !dir->journal);
    real_disk_unpin(&dir->files);
    (void)pthread_mutex_destroy(&dir->mutex);
    memory_free(dir);
    return saved;
}

static bool take_up(data_dir *dir, const recovery_report *after, failure *why) {
    dir->report = *after;
    return real_disk_pin(&dir->files, why) && lock_and_check(dir, why);
}

static bool store_world(const char *path, world *sim, const recovery_report *after, failure *why) {
    world_fork_event_ids(sim);
    data_dir_recording how = {.journal = journal_settings_default()};
    how.journal.keep_bytes = UINT64_MAX;
    data_dir *dir = data_dir_at(path, why);
    bool started = dir && (!after || take_up(dir, after, why)) && data_dir_start(dir, sim, &how, why);
    return dir && data_dir_close(dir, sim, why) && started;
}

// Players may have seen what the old secret rolls next, so whichever server takes this up must draw its own.
bool data_dir_create(const char *path, world *sim, const recovery_report *after, failure *why) {
    world_settings settings = *world_get_settings(sim); // borrows its tables
    if (settings.secret.source != SECRET_DRAWN) {
        return store_world(path, sim, after, why);
    }
    settings.secret.source = SECRET_FIXED;
    world *fixed = world_through_save(sim, &settings, NULL, why);
    bool made = fixed && store_world(path, fixed, after, why);
    world_destroy(fixed);
    return made;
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
