// The child has none of the parent's threads, so it steps alone. A byte in a pipe says that it came through.
#include "server/modules/trial.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void try_in_child(world *sim, world_advance *advance, const command *commands, size_t count,
                                   int verdict) {
    // It shares the data directory's lock, so it must not outlive the server. Nor is its core of any use.
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    (void)prctl(PR_SET_DUMPABLE, 0);
    world_set_options(sim, &(world_options){0});
    advance(sim, commands, count);
    _exit(write(verdict, "", 1) != 1);
}

bool trial_survives(world *sim, world_advance *advance, const command *commands, size_t count,
                    uint32_t patience_seconds, failure *why) {
    int verdict[2];
    if (pipe2(verdict, O_CLOEXEC) != 0) {
        return true;
    }
    pid_t child = fork();
    if (child == 0) {
        try_in_child(sim, advance, commands, count, verdict[1]);
    }
    (void)close(verdict[1]);
    char byte = 0;
    int status = 0;
    bool hung = poll(&(struct pollfd){verdict[0], POLLIN}, 1, (int)patience_seconds * 1000) == 0;
    bool survived = child < 0 || (!hung && read(verdict[0], &byte, 1) == 1);
    (void)close(verdict[0]);
    if (child > 0) {
        (void)(hung && kill(child, SIGKILL));
        (void)waitpid(child, &status, 0);
    }
    if (survived) {
        return true;
    }
    if (hung) {
        return refuse(why, FAILURE_CONFLICT, NULL, "hangs (for over %u s)", (unsigned)patience_seconds);
    }
    return WIFSIGNALED(status)
               ? refuse(why, FAILURE_CONFLICT, NULL, "crashes (%s)", strsignal(WTERMSIG(status)))
               : refuse(why, FAILURE_CONFLICT, NULL, "crashes (exit status %d)", WEXITSTATUS(status));
}
