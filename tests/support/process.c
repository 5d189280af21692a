// Starts, signals and reaps child processes. Their output goes to files, so no pipe can fill.
#include "tests/support/process.h"

#include "common/base/memory.h"
#include "server/os/clock.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ARGUMENTS_MAX = 64,
    STATUS_NOT_STARTED = 127,
    MOMENT_NS = 5000000,
};

// Each test program, with its children, starts as a user who has never run a game module.
__attribute__((constructor)) static void leave_home_alone(void) {
    (void)setenv("XDG_STATE_HOME", scratch_directory(), 1);
}

static void end_child(void *block) {
    process *child = block;
    if (!child->ended) {
        (void)kill(child->pid, SIGKILL);
        (void)waitpid(child->pid, NULL, 0);
    }
    memory_free(child);
}

static bool redirect(int descriptor, const char *path, int flags) {
    return dup2(open(path, flags | O_CLOEXEC, 0600), descriptor) >= 0;
}

// A developer's own settings must not reach the program under test.
static void forget_settings(void) {
    char **kept = environ;
    for (char **entry = environ; *entry; entry++) {
        if (strncmp(*entry, "FARFIELD_", strlen("FARFIELD_")) != 0 &&
            strncmp(*entry, "AGONES_", strlen("AGONES_")) != 0) {
            *kept++ = *entry;
        }
    }
    *kept = NULL;
}

static _Noreturn void become(const char *program, const process *child, pid_t parent,
                             const char *const *arguments) {
    forget_settings();
    // Some tests crash it on purpose.
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    char *words[ARGUMENTS_MAX + 2] = {(char *)program};
    for (; *arguments && **arguments != '-' && strchr(*arguments, '='); arguments++) {
        (void)putenv((char *)*arguments);
    }
    for (size_t i = 0; i < ARGUMENTS_MAX && arguments[i]; i++) {
        words[i + 1] = (char *)arguments[i];
    }
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
        redirect(STDIN_FILENO, "/dev/null", O_RDONLY) && redirect(STDOUT_FILENO, child->out_path, O_WRONLY) &&
        redirect(STDERR_FILENO, child->err_path, O_WRONLY)) {
        execv(words[0], words);
    }
    _exit(STATUS_NOT_STARTED);
}

process *process_start(const char *const *arguments) {
    const char *program = getenv("FARFIELD");
    return process_start_program(program ? program : "build/farfield", arguments);
}

process *process_start_program(const char *program, const char *const *arguments) {
    const char *directory = scratch_directory();
    process *child = memory_zeroed(1, sizeof *child);
    child->out_path = scratch_text("%s/out", directory);
    child->err_path = scratch_text("%s/err", directory);
    assert_int_equal(close(creat(child->out_path, 0600)), 0);
    assert_int_equal(close(creat(child->err_path, 0600)), 0);
    pid_t parent = getpid();
    child->pid = fork();
    assert_true(child->pid >= 0);
    if (child->pid == 0) {
        become(program, child, parent, arguments);
    }
    return scratch_keep(child, end_child);
}

bool process_has_ended(process *child) {
    int status = 0;
    if (!child->ended && waitpid(child->pid, &status, WNOHANG) == child->pid) {
        child->ended = true;
        child->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return child->ended;
}

void process_signal(process *child, int signal_number) {
    if (!process_has_ended(child)) {
        assert_int_equal(kill(child->pid, signal_number), 0);
    }
}

process_result process_wait(process *child) {
    WAIT_UNTIL(process_has_ended(child));
    if (child->status == STATUS_NOT_STARTED) {
        fail_msg("could not run the program; set FARFIELD to its path");
    }
    return (process_result){child->status, scratch_read(child->out_path, NULL),
                            scratch_read(child->err_path, NULL)};
}

void assert_exit_at(process_result result, int expected, const char *file, int line) {
    if (result.status != expected) {
        print_error("%s", result.out);
        (void)!write(STDERR_FILENO, result.err, strlen(result.err));
        fail_msg("%s:%d: exit status %d, not %d", file, line, result.status, expected);
    }
}

const cJSON *process_json(process_result result) {
    assert_exit(result, 0);
    return answer_parse(result.out);
}

void wait_a_moment(uint64_t *began_ns, const char *condition) {
    uint64_t now_ns = clock_now_ns();
    *began_ns = *began_ns ? *began_ns : now_ns;
    if ((now_ns - *began_ns) / 1000000000 >= PATIENCE_SECONDS) {
        fail_msg("gave up waiting until %s", condition);
    }
    clock_sleep_until(now_ns + MOMENT_NS);
}

const char *copy_of_folder(const char *path) {
    const char *copy = scratch_path("copy");
    assert_exit(process_wait(process_start_program("/bin/cp", ARGUMENTS("-a", path, copy))), 0);
    return copy;
}

const char *folder_contents(const char *path) {
    const char *script = "cd \"$0\" && { find . -type d && find . -type f -exec cksum {} +; } | sort";
    process_result listed = process_wait(process_start_program("/bin/sh", ARGUMENTS("-c", script, path)));
    assert_exit(listed, 0);
    return listed.out;
}

const char *built_file(const char *name) {
    const char *program = getenv("FARFIELD");
    assert_non_null(program);
    return scratch_text("%.*s/%s", (int)(strrchr(program, '/') - program), program, name);
}
