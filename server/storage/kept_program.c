// A kept program runs from memory: its bytes have then been checked, and the disk need not allow programs.
#include "server/storage/kept_program.h"

#include "server/journal/recovery.h"
#include "server/modules/game_module.h"
#include "server/os/folders.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 900, // a game that hangs must not hold up the start for good
    NOT_STARTED_STATUS = 127,
    COMPLAINT_BYTES = 300,
};

const content_kind PROGRAM_CONTENT = {"program", "", 0755, 1 << 30};

static bool read_own_program(file_image *image, content_id *id, failure *why) {
    if (!file_image_read(image, "/proc/self/exe", PROGRAM_CONTENT.max_bytes, why)) {
        return false;
    }
    *id = content_id_of(image->data, image->size);
    return true;
}

bool kept_program_put(const real_disk *folder, content_id *id, failure *why) {
    file_image image = {0};
    bool kept = read_own_program(&image, id, why) &&
                content_store_put(folder, &PROGRAM_CONTENT, id, image.data, image.size, why);
    file_image_free(&image);
    return kept;
}

void kept_program_drop_others(const real_disk *folder, const content_id *id) {
    content_store_drop_others(folder, &PROGRAM_CONTENT, id, 1);
}

// A start that was cut short leaves its own copy beside the older one, so the oldest wrote the trace.
static bool find_other_program(const real_disk *folder, content_id *found, failure *why) {
    file_image image = {0};
    content_id own = {0};
    disk_entry_array files = {0};
    bool listed =
        read_own_program(&image, &own, why) && folder->store.list(folder->store.context, &files, why);
    file_image_free(&image);
    int64_t oldest_ms = INT64_MAX;
    for (size_t i = 0; listed && i < files.count; i++) {
        content_id id;
        if (content_name_parse(&PROGRAM_CONTENT, files.items[i].name, &id) && !content_id_equal(&id, &own) &&
            files.items[i].changed_unix_ms < oldest_ms) {
            oldest_ms = files.items[i].changed_unix_ms;
            *found = id;
        }
    }
    ARRAY_FREE(files);
    return listed && (oldest_ms != INT64_MAX ||
                      refuse(why, FAILURE_NOT_FOUND, NULL, "%s keeps no other program", folder->prefix));
}

// A directory that has been restored or moved is not sealed yet. The program that named a module by its
// contents is one that asks for trust, and one that did not would refuse the option.
static const char *trust_option(const real_disk *folder) {
    trace_reader *newest = open_newest_trace(&folder->store, NULL);
    bool asks = newest && content_id_is_set(&trace_reader_settings(newest)->game.module_id);
    trace_reader_close(newest);
    return asks ? TRUST_OPTION_NAME : NULL;
}

static _Noreturn void become_program(const real_disk *folder, const char *path, const char *const *arguments,
                                     int output) {
    sigset_t none;
    sigemptyset(&none);
    (void)sigprocmask(SIG_SETMASK, &none, NULL);
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    (void)alarm(PATIENCE_SECONDS);
    if (dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0 && fchdir(folder->folder) == 0) {
        (void)execvp(path, (char *const *)arguments);
    }
    const char *cause = strerrordesc_np(errno);
    (void)file_write_all(output, cause, strlen(cause));
    _exit(NOT_STARTED_STATUS);
}

static const char *last_line_of(int output, char text[COMPLAINT_BYTES]) {
    off_t size = lseek(output, 0, SEEK_END);
    ssize_t got =
        pread(output, text, COMPLAINT_BYTES - 1, size < COMPLAINT_BYTES ? 0 : size - (COMPLAINT_BYTES - 1));
    size_t length = got > 0 ? (size_t)got : 0;
    text[length - (length && text[length - 1] == '\n')] = '\0';
    const char *before = strrchr(text, '\n');
    return before ? before + 1 : text;
}

static bool run_at(const real_disk *folder, const char *path, const char *name, const char *const *arguments,
                   failure *why) {
    int output = memfd_create("farfield-output", MFD_CLOEXEC);
    pid_t child = output < 0 ? -1 : fork();
    if (child == 0) {
        become_program(folder, path, arguments, output);
    }
    int status = 0;
    bool ran = (child > 0 && waitpid(child, &status, 0) == child) || refuse_errno(why, "run", name);
    char text[COMPLAINT_BYTES];
    if (ran && status != 0) {
        ran = refuse(why, FAILURE_INVALID, NULL, "%s could not close the trace: %s", name,
                     WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : last_line_of(output, text));
    }
    if (output >= 0) {
        (void)close(output);
    }
    return ran;
}

static bool run_kept_program(const real_disk *folder, const char *const *arguments, failure *why) {
    content_id id;
    file_image image = {0};
    if (!find_other_program(folder, &id, why) ||
        !content_store_get(folder, &PROGRAM_CONTENT, &id, &image, why)) {
        return false;
    }
    int program = memfd_create("farfield", MFD_CLOEXEC);
    bool ran = (program >= 0 && file_write_all(program, image.data, image.size)) ||
               refuse_errno(why, "load", "the kept program");
    file_image_free(&image);
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", program);
    ran = ran && run_at(folder, path, "the kept program", arguments, why);
    if (program >= 0) {
        (void)close(program);
    }
    return ran;
}

static bool run_program(const real_disk *folder, const char *path, const char *const *arguments,
                        failure *why) {
    char absolute[PATH_BYTES];
    return path ? run_at(folder, realpath(path, absolute) ? absolute : path, path, arguments, why)
                : run_kept_program(folder, arguments, why);
}

bool program_close_trace(const real_disk *folder, const char *path, failure *why) {
    const char *const arguments[] = {"farfield",           "trace", "branch", ".", "--data", CLOSED_FOLDER,
                                     trust_option(folder), NULL};
    return folder_remove(folder, CLOSED_FOLDER, why) && run_program(folder, path, arguments, why);
}

bool program_print_events(const real_disk *folder, const char *path, const char *trace, failure *why) {
    const char *out = CLOSED_EVENTS;
    const char *const arguments[] = {"farfield",           "replay", trace, "--events", out,
                                     trust_option(folder), NULL};
    return run_program(folder, path, arguments, why);
}
