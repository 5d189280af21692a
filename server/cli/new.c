// `farfield new`: writes a starter game. Its files are built into the program, so none has to be found.
#include "common/base/memory.h"
#include "server/cli/commands.h"
#include "server/os/files.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

// The Makefile lists these paths too, so that a change to one rebuilds this file.
#define EMBED_TEXT(name, path)                                                                               \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");                  \
    extern const char(name)[] __attribute__((visibility("hidden")))

EMBED_TEXT(starter_source, "server/examples/starter/game.c");
EMBED_TEXT(starter_world, "server/examples/starter/world.json");
EMBED_TEXT(starter_schema, "configs/world.schema.json");
EMBED_TEXT(starter_makefile, "server/examples/starter/Makefile");
EMBED_TEXT(starter_game_header, "server/include/farfield/game.h");
EMBED_TEXT(starter_rules_header, "common/include/farfield/rules.h");
EMBED_TEXT(starter_types_header, "common/include/farfield/types.h");

static const struct {
    const char *name;
    const char *text; // NULL for a folder
} entries[] = {
    {"game.c", starter_source},
    {"world.json", starter_world},
    {"world.schema.json", starter_schema},
    {"Makefile", starter_makefile},
    {".gitignore", "/game.so\n/data/\n"},
    {"include", NULL},
    {"include/farfield", NULL},
    {"include/farfield/game.h", starter_game_header},
    {"include/farfield/rules.h", starter_rules_header},
    {"include/farfield/types.h", starter_types_header},
};

static bool make_folders(const char *directory, failure *why) {
    char path[PATH_BYTES];
    if (!path_join(path, directory, "", why)) {
        return false;
    }
    for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST) {
            return refuse_errno(why, "make", path);
        }
    }
    return true;
}

static bool check_empty(const char *directory, failure *why) {
    DIR *folder = opendir(directory);
    if (!folder) {
        return errno == ENOTDIR ? refuse(why, FAILURE_INVALID, "DIR", "%s is not a directory", directory)
                                : refuse_errno(why, "read", directory);
    }
    bool is_empty = true;
    for (const struct dirent *entry; is_empty && (entry = readdir(folder)) != NULL;) {
        is_empty = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
    }
    (void)closedir(folder);
    return is_empty ||
           refuse(why, FAILURE_INVALID, "DIR", "%s is not empty; name a new or empty directory", directory);
}

static bool write_entry(const char *directory, size_t index, failure *why) {
    char path[PATH_BYTES];
    const char *text = entries[index].text;
    return path_join(path, directory, entries[index].name, why) &&
           (text ? file_write_atomic(path, text, strlen(text), FILE_MODE_PUBLIC, why)
                 : make_folders(path, why));
}

// A failure leaves the directory empty, so the command can be tried again.
static bool write_entries(const char *directory, failure *why) {
    size_t written = 0;
    while (written < COUNT_OF(entries) && write_entry(directory, written, why)) {
        written++;
    }
    if (written == COUNT_OF(entries)) {
        return true;
    }
    while (written-- > 0) {
        char path[PATH_BYTES];
        failure ignored;
        if (path_join(path, directory, entries[written].name, &ignored)) {
            (void)remove(path);
        }
    }
    return false;
}

static int run_new(const cli_call *call) {
    const char *directory = cli_text(call, "DIR");
    failure why;
    if (!make_folders(directory, &why) || !check_empty(directory, &why) || !write_entries(directory, &why)) {
        return cli_fail(call, &why);
    }
    if (!cli_wants_json(call)) {
        (void)printf("Wrote a game in %s. Its rules are in game.c. In that directory, try:\n"
                     "  make\n"
                     "  farfield serve world.json --data data\n",
                     directory);
        return STATUS_OK;
    }
    json_writer out = {0};
    json_begin_object(&out, NULL);
    json_put_text(&out, "directory", directory);
    json_begin_array(&out, "files");
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        if (entries[i].text) {
            json_put_text(&out, NULL, entries[i].name);
        }
    }
    json_end_array(&out);
    json_end_object(&out);
    cli_print_json(&out);
    return STATUS_OK;
}

static const cli_option options[] = {
    {"DIR", .required = true, .help = "a new or empty directory"},
};

const cli_command new_command = {
    .name = "new",
    .summary = "write a starter game, with its world file and a Makefile",
    .details = "The game gets its own copy of the headers, so building it needs only make and a C compiler.",
    .example = "farfield new coins\n"
               "make -C coins\n"
               "farfield serve coins/world.json --data coins/data",
    CLI_OPTIONS(options),
    .run = run_new,
};
