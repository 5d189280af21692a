// Drives a terminal with the few sequences that all of today's share.
#include "server/cli/ctl/terminal.h"

#include "common/base/ensure.h"
#include "common/base/memory.h"
#include "server/os/clock.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

// The alternate screen, with no cursor and no wrapping.
static const char ENTER[] = "\033[?1049h\033[?25l\033[?7l";
static const char LEAVE[] = "\033[?7h\033[?25h\033[?1049l";

bool terminal_is_present(void) {
    const char *kind = getenv("TERM");
    return isatty(STDOUT_FILENO) && kind && kind[0] && strcmp(kind, "dumb") != 0;
}

static void enter(terminal *screen) {
    screen->has_keys = tcgetattr(STDIN_FILENO, &screen->before) == 0;
    if (screen->has_keys) {
        struct termios keys = screen->before;
        keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        keys.c_cc[VMIN] = 1;
        (void)tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    }
    (void)fputs(ENTER, stdout);
}

static void leave(const terminal *screen) {
    if (screen->has_keys) {
        (void)tcsetattr(STDIN_FILENO, TCSANOW, &screen->before);
    }
    (void)fputs(LEAVE, stdout);
    (void)fflush(stdout);
}

void terminal_take(terminal *screen) {
    static const int watched[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(watched); i++) {
        sigaddset(&signals, watched[i]);
    }
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    screen->signals = signalfd(-1, &signals, SFD_CLOEXEC);
    ENSURE(screen->signals >= 0);
    enter(screen);
}

void terminal_give_back(terminal *screen) {
    leave(screen);
    (void)close(screen->signals);
}

terminal_size terminal_measure(void) {
    struct winsize size = {0};
    (void)ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return (terminal_size){size.ws_row ? size.ws_row : 24, size.ws_col ? size.ws_col : 80};
}

void terminal_draw(const byte_writer *lines) {
    terminal_size size = terminal_measure();
    size_t next = 0;
    for (size_t row = 1; row <= size.rows; row++, next++) {
        (void)printf("\033[%zu;1H\033[K", row);
        for (size_t column = 0; next < lines->size && lines->data[next] != '\n'; next++) {
            column += (lines->data[next] & 0xc0) != 0x80;
            if (column <= size.columns) {
                (void)putchar(lines->data[next]);
            }
        }
    }
    (void)fflush(stdout);
}

static terminal_event take_signal(terminal *screen) {
    struct signalfd_siginfo about = {0};
    if (read(screen->signals, &about, sizeof about) == sizeof about && about.ssi_signo == SIGTSTP) {
        leave(screen);
        (void)raise(SIGSTOP);
        enter(screen);
    }
    return about.ssi_signo == SIGTSTP || about.ssi_signo == SIGWINCH ? TERMINAL_REDRAW : TERMINAL_QUIT;
}

terminal_event terminal_wait(terminal *screen, uint64_t until_ns) {
    for (;;) {
        uint64_t now_ns = clock_now_ns();
        struct pollfd sources[] = {{screen->signals, POLLIN}, {screen->has_keys ? STDIN_FILENO : -1, POLLIN}};
        if (poll(sources, COUNT_OF(sources), now_ns < until_ns ? (int)((until_ns - now_ns) / 1000000) : 0) ==
            0) {
            return TERMINAL_TIME_IS_UP;
        }
        if (sources[0].revents) {
            return take_signal(screen);
        }
        char key = 0;
        if (sources[1].revents && (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q')) {
            return TERMINAL_QUIT;
        }
    }
}
