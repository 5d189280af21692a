// A module is known by the contents of its file, and is loaded through a descriptor of its own.
#include "server/modules/game_module.h"

#include "common/base/ensure.h"
#include "common/math/float_mode.h"
#include "server/legacy/files.h"
#include "server/modules/module_trust.h"
#include "server/os/log.h"
#include "server/sim/game.h"

#include <dlfcn.h>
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
    content_id id;
    uint64_t hash;
    file_image image;
    instance code;
} module;

// As the loader's own list is, this is the process's.
static ARRAY(module) loaded;
static instance fresh;

// The loader maps what the headers promise, so a file that is cut short would end the process.
static bool check_image(const file_image *image, const char *path, failure *why) {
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

static bool open_library(const file_image *image, const char *path, instance *code, failure *why) {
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

static bool instantiate(const file_image *image, const char *path, instance *code, failure *why) {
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
    if (file_image_read(&found->image, path, module_kind.max_bytes, &cause)) {
        found->id = content_id_of(found->image.data, found->image.size);
        found->hash = XXH3_64bits(found->image.data, found->image.size);
        return true;
    }
    return cause.code == FAILURE_NOT_FOUND
               ? refuse(why, cause.code, FIELD, "the game module %s is missing", path)
               : refuse(why, FAILURE_INVALID, FIELD, "%s", cause.message);
}

static const module *find_loaded(const recorded_file *file) {
    for (size_t i = 0; i < loaded.count; i++) {
        const module *known = &loaded.items[i];
        if (content_id_is_set(&file->id) ? content_id_equal(&known->id, &file->id)
                                         : known->hash == file->hash) {
            return known;
        }
    }
    return NULL;
}

file_image game_module_image(const game_def *game) {
    const recorded_file file = recorded_module(game);
    const module *known = find_loaded(&file);
    return known ? known->image : (file_image){0};
}

// Takes over `found`.
static bool load_and_attach(module *found, const char *path, world_settings *settings, failure *why) {
    const recorded_file file = {.id = found->id};
    if (!find_loaded(&file) && instantiate(&found->image, path, &found->code, why)) {
        ARRAY_PUSH(loaded, *found);
        module_trust_remember(&found->id);
    } else {
        file_image_free(&found->image);
    }
    const module *ready = find_loaded(&file);
    return ready && world_settings_attach_game(settings, ready->code.table, why);
}

static bool read_recorded(const game_def *game, const real_disk *folder, module *found, failure *why) {
    recorded_file file = recorded_module(game);
    failure cause;
    *found = (module){0};
    if (!recorded_file_read(&file, folder, &found->image, &cause)) {
        return refuse(why, cause.code, FIELD,
                      "%s (the game \"%s\", build \"%s\"); \"replay --module PATH\" tries another",
                      cause.message, game->id, game->build);
    }
    found->id = file.id;
    found->hash = XXH3_64bits(found->image.data, found->image.size);
    return true;
}

// Another name is more likely a mistake in a new release's world file than a directory that has been moved.
static bool read_stored_instead(game_def *game, const stored_world *stored, module *found) {
    const game_def *last = stored ? &stored->settings->game : NULL;
    if (!last || strcmp(basename(last->module), basename(game->module)) != 0 ||
        !read_recorded(last, stored->folder, found, NULL)) {
        return false;
    }
    log_warning("%s is missing, so the copy that is stored in %s is used", game->module,
                stored->folder->prefix);
    memcpy(game->module, last->module, sizeof game->module);
    return true;
}

bool game_module_attach(world_settings *settings, const char *world_path, const stored_world *stored,
                        failure *why) {
    game_def *game = &settings->game;
    if (!game_def_is_set(game)) {
        return true;
    }
    char folder[PATH_BYTES];
    (void)path_split(world_path, folder);
    char path[PATH_BYTES + GAME_PATH_BYTES];
    char absolute[PATH_BYTES];
    (void)snprintf(path, sizeof path, "%s%s", game->module[0] == '/' ? "" : folder, game->module);
    module found;
    failure cause;
    if (!read_module(path, &found, &cause) &&
        !(cause.code == FAILURE_NOT_FOUND && read_stored_instead(game, stored, &found))) {
        return refuse(why, cause.code, cause.field, "%s", cause.message);
    }
    if (realpath(path, absolute) && strlen(absolute) < sizeof game->module) {
        memset(game->module, 0, sizeof game->module);
        memcpy(game->module, absolute, strlen(absolute));
    }
    game->module_hash = found.hash;
    game->module_id = found.id;
    return load_and_attach(&found, path, settings, why);
}

bool game_module_attach_recorded(world_settings *settings, const real_disk *folder, bool trust,
                                 failure *why) {
    game_def *game = &settings->game;
    if (!game_def_is_set(game)) {
        return true;
    }
    const recorded_file file = recorded_module(game);
    const module *ready = find_loaded(&file);
    if (ready) {
        game->module_id = ready->id;
        return world_settings_attach_game(settings, ready->code.table, why);
    }
    module found;
    if (!read_recorded(game, folder, &found, why)) {
        return false;
    }
    if (!trust && !module_is_trusted(&found.id, folder) &&
        (content_id_is_set(&file.id) || !legacy_directory_is_ours(folder))) {
        char name[DISK_NAME_BYTES];
        file_image_free(&found.image);
        return refuse(
            why, FAILURE_INVALID, TRUST_OPTION_NAME,
            "the trace needs the game module %.200s (%s), which you have never run. It is native code, "
            "and would run with your rights: add " TRUST_OPTION_NAME " if you trust whoever made it",
            game->module, content_name(&module_kind, &found.id, name));
    }
    game->module_id = found.id;
    return load_and_attach(&found, game->module, settings, why);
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
    const module *original = loaded.items;
    while (original < loaded.items + loaded.count && original->code.table != recorded.table) {
        original++;
    }
    ENSURE(original < loaded.items + loaded.count);
    unload(&fresh);
    if (!instantiate(&original->image, recorded.module, &fresh, why) ||
        !world_settings_attach_game(settings, fresh.table, why)) {
        return false;
    }
    restore_names(&settings->game, &recorded);
    return true;
}
