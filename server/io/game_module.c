// A module is known by the hash of its file, and is loaded through a descriptor of its own.
#include "server/io/game_module.h"

#include "common/base/ensure.h"
#include "common/math/float_mode.h"
#include "server/io/files.h"
#include "server/sim/game.h"
#include "server/trace/recording.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#define FIELD "game.module"

typedef struct {
    void *handle;
    const far_game *table;
    int descriptor;
    char name[64]; // as the loader knows it
} instance;

typedef struct {
    uint64_t hash;
    byte_writer image;
    instance code;
} module;

// As the loader's own list is, this is the process's.
static ARRAY(module) loaded;
static instance fresh;

// The loader maps what the headers promise, so a file that is cut short would end the process.
static bool check_image(const byte_writer *image, const char *path, failure *why) {
    ElfW(Ehdr) header;
    if (image->size < sizeof header || memcmp(image->data, ELFMAG, SELFMAG) != 0) {
        return refuse(why, FAILURE_INVALID, FIELD, "the game module %s is not a shared library", path);
    }
    memcpy(&header, image->data, sizeof header);
    ElfW(Phdr) segment;
    bool whole = true;
    // The loader has better words for a file of another kind of machine.
    for (size_t i = 0; whole && header.e_phentsize == sizeof segment && i < header.e_phnum; i++) {
        whole = header.e_phoff <= image->size && (i + 1) * sizeof segment <= image->size - header.e_phoff;
        if (whole) {
            memcpy(&segment, image->data + header.e_phoff + i * sizeof segment, sizeof segment);
            whole = segment.p_offset <= image->size && segment.p_filesz <= image->size - segment.p_offset;
        }
    }
    return whole || refuse(why, FAILURE_INVALID, FIELD, "the game module %s is cut short", path);
}

static void unload(instance *code) {
    if (code->handle) {
        (void)dlclose(code->handle);
    }
    // One that refuses to go keeps its descriptor, or the next would get its name and so its variables.
    if (code->name[0] && !dlopen(code->name, RTLD_NOW | RTLD_NOLOAD)) {
        (void)close(code->descriptor);
    }
    *code = (instance){0};
}

static bool open_library(const byte_writer *image, const char *path, instance *code, failure *why) {
    code->descriptor = memfd_create("farfield-game", MFD_CLOEXEC);
    if (code->descriptor < 0) {
        return refuse_errno(why, "load", path);
    }
    // By number rather than as "self", so that a debugger can read it too.
    char process[24] = "";
    (void)!readlink("/proc/self", process, sizeof process - 1);
    (void)snprintf(code->name, sizeof code->name, "/proc/%s/fd/%d", process, code->descriptor);
    if (!file_write_all(code->descriptor, image->data, image->size)) {
        return refuse_errno(why, "load", path);
    }
    code->handle = dlopen(code->name, RTLD_NOW | RTLD_LOCAL);
    float_mode_reset();
    if (!code->handle) {
        const char *cause = dlerror();
        size_t own = strncmp(cause, code->name, strlen(code->name)) == 0 ? strlen(code->name) + 2 : 0;
        return refuse(why, FAILURE_INVALID, FIELD, "cannot load the game module %s: %s", path, cause + own);
    }
    return true;
}

static bool find_table(const char *path, instance *code, failure *why) {
    const far_game *(*entry)(void) = (const far_game *(*)(void))dlsym(code->handle, "far_game_entry");
    if (!entry) {
        return refuse(why, FAILURE_INVALID, FIELD,
                      "%s is not a game module: it does not export far_game_entry", path);
    }
    failure cause;
    code->table = entry();
    return game_table_check(code->table, &cause) ||
           refuse(why, cause.code, FIELD, "cannot use the game module %s: %s", path, cause.message);
}

static bool instantiate(const byte_writer *image, const char *path, instance *code, failure *why) {
    if (check_image(image, path, why) && open_library(image, path, code, why) &&
        find_table(path, code, why)) {
        return true;
    }
    unload(code);
    return false;
}

static bool read_module(const char *path, module *found, failure *why) {
    failure cause;
    *found = (module){0};
    if (file_read(path, MODULE_MAX_BYTES, &found->image, &cause)) {
        found->hash = XXH3_64bits(found->image.data, found->image.size);
        return true;
    }
    writer_free(&found->image);
    return cause.code == FAILURE_NOT_FOUND
               ? refuse(why, cause.code, FIELD, "the game module %s is missing", path)
               : refuse(why, FAILURE_INVALID, FIELD, "%s", cause.message);
}

static const module *find_loaded(uint64_t hash, const far_game *table) {
    for (size_t i = 0; i < loaded.count; i++) {
        if (table ? loaded.items[i].code.table == table : loaded.items[i].hash == hash) {
            return &loaded.items[i];
        }
    }
    return NULL;
}

// Takes over `found`.
static bool load_and_attach(module *found, const char *path, world_settings *settings, failure *why) {
    if (!find_loaded(found->hash, NULL) && instantiate(&found->image, path, &found->code, why)) {
        ARRAY_PUSH(loaded, *found);
    } else {
        writer_free(&found->image);
    }
    const module *ready = find_loaded(found->hash, NULL);
    return ready && world_settings_attach_game(settings, ready->code.table, why);
}

bool game_module_attach(world_settings *settings, const char *world_path, failure *why) {
    game_def *game = &settings->game;
    if (!game_def_is_set(game)) {
        return true;
    }
    const char *slash = game->module[0] == '/' ? NULL : strrchr(world_path, '/');
    char path[PATH_BYTES + GAME_PATH_BYTES];
    char absolute[PATH_BYTES];
    (void)snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - world_path) : 0, world_path,
                   game->module);
    module found;
    if (!read_module(path, &found, why)) {
        return false;
    }
    if (realpath(path, absolute) && strlen(absolute) < sizeof game->module) {
        memset(game->module, 0, sizeof game->module);
        memcpy(game->module, absolute, strlen(absolute));
    }
    game->module_hash = found.hash;
    return load_and_attach(&found, path, settings, why);
}

bool game_module_attach_recorded(world_settings *settings, const char *prefix, failure *why) {
    const game_def *game = &settings->game;
    const module *ready = find_loaded(game->module_hash, NULL);
    if (!game_def_is_set(game) || ready) {
        return !ready || world_settings_attach_game(settings, ready->code.table, why);
    }
    const char *slash = strrchr(game->module, '/');
    char paths[3][PATH_BYTES + GAME_PATH_BYTES];
    (void)snprintf(paths[0], sizeof paths[0], "%s" MODULE_COPY_NAME, prefix, game->module_hash);
    (void)snprintf(paths[1], sizeof paths[1], "%s", game->module);
    (void)snprintf(paths[2], sizeof paths[2], "%s%s", prefix, slash ? slash + 1 : game->module);
    (void)refuse(
        why, FAILURE_NOT_FOUND, FIELD,
        "the game module that the trace names (\"%s\", build \"%s\") is missing: it is at neither %s "
        "nor %s",
        game->id, game->build, paths[1], paths[0]);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        module found;
        if (!read_module(paths[i], &found, NULL)) {
            continue;
        }
        if (found.hash == game->module_hash) {
            return load_and_attach(&found, paths[i], settings, why);
        }
        writer_free(&found.image);
        (void)refuse(
            why, FAILURE_INVALID, FIELD,
            "the game module %s differs from the one that the trace names (\"%s\", build \"%s\"): its "
            "hash is %016" PRIx64 ", not %016" PRIx64
            ". Put that one at %s, or try another on purpose with \"replay --module PATH\"",
            paths[i], game->id, game->build, found.hash, game->module_hash, paths[0]);
    }
    return false;
}

// A world migrates when the build differs, which a recorded one did not.
static void restore_names(game_def *game, const game_def *recorded) {
    memcpy(game->id, recorded->id, sizeof game->id);
    memcpy(game->build, recorded->build, sizeof game->build);
}

bool game_module_attach_instead(world_settings *settings, const char *path, failure *why) {
    game_def recorded = settings->game;
    if (!game_def_is_set(&recorded)) {
        return refuse(why, FAILURE_INVALID, "--module", "--module: the trace was recorded without a game");
    }
    module found;
    if (!read_module(path, &found, why) || !load_and_attach(&found, path, settings, why)) {
        return false;
    }
    restore_names(&settings->game, &recorded);
    return true;
}

bool game_module_attach_afresh(world_settings *settings, failure *why) {
    game_def recorded = settings->game;
    if (!game_def_is_set(&recorded)) {
        return true;
    }
    const module *original = find_loaded(0, recorded.table);
    ENSURE(original);
    unload(&fresh);
    if (!instantiate(&original->image, recorded.module, &fresh, why) ||
        !world_settings_attach_game(settings, fresh.table, why)) {
        return false;
    }
    restore_names(&settings->game, &recorded);
    return true;
}

bool game_module_keep(const world_settings *settings, const char *prefix, failure *why) {
    const module *running = settings->game.table ? find_loaded(0, settings->game.table) : NULL;
    if (!running) {
        return true;
    }
    char path[PATH_BYTES + DISK_NAME_BYTES];
    (void)snprintf(path, sizeof path, "%s" MODULE_COPY_NAME, prefix, running->hash);
    module copy;
    bool kept = read_module(path, &copy, NULL) && copy.hash == running->hash;
    writer_free(&copy.image);
    return kept || file_write_atomic(path, running->image.data, running->image.size, FILE_MODE_PUBLIC, why);
}

// False when a trace cannot be read, since it might name any.
static bool list_named_modules(const disk *store, u64_array *hashes) {
    disk_entry_array traces = {0};
    bool known = list_traces(store, &traces, NULL);
    for (size_t i = 0; known && i < traces.count; i++) {
        trace_reader *reader = trace_reader_open(store, traces.items[i].name, NULL);
        known = reader != NULL;
        if (reader) {
            ARRAY_PUSH(*hashes, trace_reader_settings(reader)->game.module_hash);
        }
        trace_reader_close(reader);
    }
    ARRAY_FREE(traces);
    return known;
}

static bool is_unused_copy(const char *name, const u64_array *named) {
    const char *dash = strchr(name, '-');
    uint64_t hash = dash ? strtoull(dash + 1, NULL, 16) : 0;
    char ours[DISK_NAME_BYTES];
    (void)snprintf(ours, sizeof ours, MODULE_COPY_NAME, hash);
    bool unused = strcmp(name, ours) == 0;
    for (size_t i = 0; unused && i < named->count; i++) {
        unused = named->items[i] != hash;
    }
    return unused;
}

void game_module_drop_unused(const disk *store) {
    disk_entry_array files = {0};
    u64_array named = {0};
    bool known = store->list(store->context, &files, NULL) && list_named_modules(store, &named);
    for (size_t i = 0; known && i < files.count; i++) {
        if (is_unused_copy(files.items[i].name, &named)) {
            (void)store->remove(store->context, files.items[i].name, NULL);
        }
    }
    ARRAY_FREE(files);
    ARRAY_FREE(named);
}
