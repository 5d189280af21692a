#include "server/cli/output_guard.h"

#include "server/os/real_disk.h"
#include "server/storage/dir_files.h"
#include "server/trace/recording.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LINKS_MAX = 40 // as many as Linux follows
};

static bool are_same(const char *first, const char *second, mode_t type) {
    struct stat a;
    struct stat b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && (a.st_mode & S_IFMT) == type &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool holds_traces(const char *folder) {
    real_disk files;
    uint64_t newest = 0;
    return real_disk_init(&files, folder, NULL) && newest_trace_sequence(&files.store, &newest, NULL) &&
           newest;
}

// `path` is `output`, or where a link leads from it.
static bool check_name(const char *path, const char *output, failure *why) {
    char folder[PATH_BYTES];
    const char *name = path_split(path, folder);
    struct stat about;
    bool exists = lstat(path, &about) == 0;
    dir_file_role role = dir_file_role_of(name);
    if (exists && (role == DIR_FILE_CONTENT || role == DIR_FILE_SECRET)) {
        return refuse(why, FAILURE_INVALID, NULL,
                      "writing %s would destroy a file that a server or a trace needs; name a new file",
                      output);
    }
    return role == DIR_FILE_OTHER || role == DIR_FILE_CONTENT || !holds_traces(folder) ||
           refuse(why, FAILURE_INVALID, NULL,
                  "writing %s %s: the numbered traces there make that folder a data directory; choose "
                  "another name",
                  output,
                  exists ? "would destroy a server's file"
                         : "would add a file that a server takes for its own");
}

// One link at a time, since the last may lead to a file that is not there yet. False when it is no link.
static bool follow_link(char path[PATH_BYTES]) {
    char target[PATH_BYTES] = "";
    char folder[PATH_BYTES];
    (void)path_split(path, folder);
    return readlink(path, target, sizeof target - 1) > 0 &&
           path_join(path, target[0] == '/' ? "" : folder, target, NULL);
}

bool check_is_no_servers_file(const char *output, failure *why) {
    char path[PATH_BYTES];
    (void)snprintf(path, sizeof path, "%s", output);
    bool allowed = check_name(path, output, why);
    for (int links = 0; allowed && links < LINKS_MAX && follow_link(path); links++) {
        allowed = check_name(path, output, why);
    }
    return allowed;
}

static bool check_is_another_file(const char *output, const char *input, failure *why) {
    return !are_same(output, input, S_IFREG) ||
           refuse(why, FAILURE_INVALID, NULL, "writing %s would destroy %s; name a new file", output, input);
}

// A trace may be a link to a file of another name, which nothing else would know for one.
static bool check_is_no_trace_in(const char *output, const char *directory, failure *why) {
    real_disk files;
    disk_entry_array traces = {0};
    bool distinct = real_disk_init(&files, directory, why) && list_traces(&files.store, &traces, why);
    for (size_t i = 0; distinct && i < traces.count; i++) {
        char trace[PATH_BYTES];
        distinct = path_join(trace, directory, traces.items[i].name, why) &&
                   check_is_another_file(output, trace, why);
    }
    ARRAY_FREE(traces);
    return distinct;
}

bool check_distinct_files(const char *output, const char *input, failure *why) {
    struct stat about;
    if (!output || !input || stat(input, &about) != 0) {
        return true;
    }
    return S_ISDIR(about.st_mode) ? check_is_no_trace_in(output, input, why)
                                  : check_is_another_file(output, input, why);
}

static void find_destination(const char *output, char path[PATH_BYTES]) {
    (void)snprintf(path, PATH_BYTES, "%s", strcmp(output, "-") == 0 ? "/dev/stdout" : output);
    for (int links = 0; links < LINKS_MAX && access(path, F_OK) != 0 && follow_link(path); links++) {
    }
}

// "-", pipes and devices may be shared.
static bool are_one_output(const char *first, const char *second) {
    if (!first || !second || (strcmp(first, "-") == 0 && strcmp(second, "-") == 0)) {
        return false;
    }
    char paths[2][PATH_BYTES];
    find_destination(first, paths[0]);
    find_destination(second, paths[1]);
    if (access(paths[0], F_OK) == 0) {
        return are_same(paths[0], paths[1], S_IFREG);
    }
    char folders[2][PATH_BYTES];
    return strcmp(path_split(paths[0], folders[0]), path_split(paths[1], folders[1])) == 0 &&
           are_same(folders[0], folders[1], S_IFDIR);
}

bool check_outputs(const char *const outputs[], size_t output_count, const char *const inputs[],
                   size_t input_count, failure *why) {
    for (size_t i = 0; i < output_count; i++) {
        for (size_t j = 0; j < input_count; j++) {
            if (!check_distinct_files(outputs[i], inputs[j], why)) {
                return false;
            }
        }
        for (size_t j = 0; j < i; j++) {
            if (are_one_output(outputs[i], outputs[j])) {
                return refuse(why, FAILURE_INVALID, NULL,
                              "%s and %s are one file; each output needs a file of its own", outputs[j],
                              outputs[i]);
            }
        }
    }
    return true;
}
