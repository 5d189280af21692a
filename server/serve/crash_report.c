// The last words of a crashing server. All of it must be safe in a signal handler.
#include "server/serve/crash_report.h"

#include "common/base/ensure.h"
#include "common/rules/maths.h"
#include "server/os/clock.h"
#include "server/os/files.h"
#include "server/sim/game.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const int FATAL_SIGNALS[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};

enum {
    RESERVE_STACK_BYTES = 256 << 10,
    GATHERING_MAX_NS = 1000000000,
    GATHERING_POLL_NS = 100000,
};

typedef const char *volatile running_code;

// Handlers take no context.
static struct {
    _Atomic(data_dir *) dir;
    _Atomic(const char *) path;
    _Atomic(const world *) game;
    atomic_bool offline;
    atomic_uint hung_seconds;
    atomic_uint_fast64_t ticks_done;
    atomic_char trace[TRACE_NAME_BYTES];
    _Atomic(running_code *) workers[WORKERS_MAX]; // each one's game_code_running
    struct sigaction previous[COUNT_OF(FATAL_SIGNALS)];
} watched;

static void add_text(byte_writer *line, const char *text) {
    write_bytes(line, text, strlen(text));
}

static void add_number(byte_writer *line, uint64_t number) {
    char digits[20];
    size_t first = sizeof digits;
    do {
        digits[--first] = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    write_bytes(line, digits + first, sizeof digits - first);
}

static const char *running_callback(void) {
    const world *sim = watched.game;
    const char *callback = sim || watched.offline ? world_game_callback(sim) : NULL;
    // A hang's signal goes to the tick's thread, which may only be waiting for a worker.
    for (size_t i = 0; i < WORKERS_MAX && !callback && watched.hung_seconds; i++) {
        running_code *code = watched.workers[i];
        callback = code ? *code : NULL;
    }
    return callback;
}

static void report_game(void) {
    const char *callback = running_callback();
    const world *sim = atomic_exchange(&watched.game, NULL);
    watched.offline = false;
    char buffer[160];
    byte_writer line = writer_over(buffer, sizeof buffer);
    add_text(&line, callback ? "farfield: the game module " : "farfield: a tick ");
    add_text(&line, watched.hung_seconds ? "hung for " : "crashed");
    if (watched.hung_seconds) {
        add_number(&line, watched.hung_seconds);
        add_text(&line, " s");
    }
    if (callback) {
        add_text(&line, " in its \"");
        add_text(&line, callback);
        add_text(&line, "\" callback");
    }
    add_text(&line, "\n");
    if (callback || (sim && watched.hung_seconds)) {
        (void)file_write_all(STDERR_FILENO, line.data, line.size);
    }
}

static void report(void) {
    report_game();
    data_dir *dir = atomic_exchange(&watched.dir, NULL);
    if (!dir) {
        return;
    }
    char buffer[PATH_BYTES + 256];
    byte_writer line = writer_over(buffer, sizeof buffer);
    add_text(&line, "farfield: crashed after tick ");
    add_number(&line, watched.ticks_done);
    add_text(&line, "; to run it again: farfield replay ");
    add_text(&line, watched.path);
    add_text(&line, "/");
    for (size_t i = 0; i < TRACE_NAME_BYTES && watched.trace[i]; i++) {
        write_u8(&line, (uint8_t)watched.trace[i]);
    }
    add_text(&line, "\n");
    data_dir_flush_before_crash(dir);
    (void)file_write_all(STDERR_FILENO, line.data, line.size);
}

// Then gives the signal to whoever had it before: the kernel, for a core dump, or a sanitizer.
static void on_fatal_signal(int number, siginfo_t *about, void *unused) {
    (void)unused;
    report();
    for (size_t i = 0; i < COUNT_OF(FATAL_SIGNALS); i++) {
        (void)sigaction(FATAL_SIGNALS[i], &watched.previous[i], NULL);
    }
    // A fault comes again by itself when its instruction does; a signal that was sent does not.
    if (about->si_code <= 0) {
        (void)raise(number);
    }
}

// A game may call exit, and its status must not tell a supervisor or a script that all went well.
static void on_process_exit(void) {
    bool by_game = running_callback() != NULL;
    report();
    if (by_game) {
        (void)fflush(NULL);
        _exit(EXIT_FAILURE);
    }
}

void crash_report_install(void) {
    ensure_set_reporter(report);
    (void)atexit(on_process_exit);
    struct sigaction action = {.sa_sigaction = on_fatal_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < COUNT_OF(FATAL_SIGNALS); i++) {
        (void)sigaction(FATAL_SIGNALS[i], &action, &watched.previous[i]);
    }
}

void crash_report_watch(data_dir *dir, const char *path) {
    watched.path = path;
    watched.dir = dir;
}

void crash_report_watch_game(const world *sim) {
    watched.game = sim;
}

static pthread_key_t stack_key;

static void end_thread(void *reserve) {
    for (size_t i = 0; i < WORKERS_MAX; i++) {
        running_code *own = &game_code_running;
        (void)atomic_compare_exchange_strong(&watched.workers[i], &own, NULL);
    }
    stack_t present;
    if (sigaltstack(NULL, &present) == 0 && present.ss_sp == reserve) {
        (void)sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    }
    memory_free(reserve);
}

static void make_stack_key(void) {
    ENSURE(pthread_key_create(&stack_key, end_thread) == 0);
}

void crash_report_reserve_stack(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    ENSURE(pthread_once(&once, make_stack_key) == 0);
    if (pthread_getspecific(stack_key)) {
        return;
    }
    void *reserve = memory_alloc(RESERVE_STACK_BYTES);
    ENSURE(pthread_setspecific(stack_key, reserve) == 0);
    // A sanitizer brings a stack of its own.
    stack_t present;
    if (sigaltstack(NULL, &present) == 0 && (present.ss_flags & SS_DISABLE)) {
        (void)sigaltstack(&(stack_t){.ss_sp = reserve, .ss_size = RESERVE_STACK_BYTES}, NULL);
    }
}

typedef struct {
    atomic_uint missing;
    uint64_t deadline_ns; // a thread that could not be started never comes
} gathering;

// Each waits for the others, so that no thread takes two turns.
static void cover_worker(void *context, size_t begin, size_t end, uint32_t worker) {
    (void)begin, (void)end;
    gathering *all = context;
    if (worker > 0) {
        crash_report_reserve_stack();
        watched.workers[worker] = &game_code_running;
    }
    for (all->missing--; all->missing && clock_now_ns() < all->deadline_ns;) {
        clock_sleep_until(clock_now_ns() + GATHERING_POLL_NS);
    }
}

void crash_report_cover_workers(workers *pool) {
    gathering all = {workers_count(pool), clock_now_ns() + GATHERING_MAX_NS};
    workers_run(pool, workers_count(pool), 1, cover_worker, &all);
}

void crash_report_watch_offline(void) {
    crash_report_install();
    crash_report_reserve_stack();
    watched.offline = true;
}

void crash_report_note_hang(uint32_t seconds) {
    watched.hung_seconds = seconds;
}

void crash_report_note(uint64_t ticks_done, const char *trace) {
    watched.ticks_done = ticks_done;
    for (size_t i = 0; i < TRACE_NAME_BYTES; i++) {
        atomic_store_explicit(&watched.trace[i], *trace, memory_order_relaxed);
        trace += *trace != '\0';
    }
}
