// Loads world files from disk.
#include "server/cli/load_world.h"

#include "server/assets/terrain_files.h"
#include "server/cli/rewound_kinds.h"
#include "server/journal/recovery.h"
#include "server/modules/game_module.h"
#include "server/os/folders.h"
#include "server/storage/dir_files.h"

static bool attach_files(const char *path, const byte_writer *text, const stored_world *stored,
                         world_file *file, failure *why) {
    if (terrain_files_attach(&file->settings.ground, path, stored, why) &&
        game_module_attach(&file->settings, path, stored, why) && check_rewound_kinds(file, NULL, why)) {
        return true;
    }
    world_file_free(file);
    json_limits limits = {WORLD_FILE_MAX_BYTES, WORLD_FILE_MAX_VALUES};
    json_document *document = json_parse(text->data, text->size, limits, NULL, NULL);
    (void)json_explain(why, path, document ? json_locate(document, why->field) : (json_place){1, 1});
    json_free(document);
    return false;
}

static bool parse_file(const char *path, byte_writer *text, world_file *file, failure *why) {
    return file_read(path, WORLD_FILE_MAX_BYTES, text, why) &&
           world_file_parse(text->data, text->size, path, file, why);
}

// A path that names a folder, or a file that may not be read, is bad input like any other.
static bool as_input(bool loaded, failure *why) {
    if (!loaded && why->code == FAILURE_SYSTEM) {
        why->code = FAILURE_INVALID;
    }
    return loaded;
}

static bool load(const char *path, const stored_world *stored, byte_writer *text, world_file *file,
                 failure *why) {
    return as_input(parse_file(path, text, file, why) && attach_files(path, text, stored, file, why), why);
}

bool load_world(const char *path, world_file *file, failure *why) {
    byte_writer text = {0};
    bool loaded = load(path, NULL, &text, file, why);
    writer_free(&text);
    return loaded;
}

// Its paths meant something only where it first lay, so the game and the ground are the stored ones.
static bool load_kept(const char *directory, const stored_world *stored, byte_writer *text, world_file *file,
                      failure *why) {
    char path[PATH_BYTES];
    if (!stored || !folder_has(stored->folder, KEPT_WORLD_FILE)) {
        return refuse(why, FAILURE_INVALID, "WORLD",
                      "WORLD is needed, since %s keeps no world file to go on with", directory);
    }
    if (!path_join(path, directory, KEPT_WORLD_FILE, why) || !parse_file(path, text, file, why)) {
        return false;
    }
    world_settings *settings = &file->settings;
    settings->ground = stored->settings->ground;
    game_def_free(&settings->game);
    settings->game = game_def_copy(&stored->settings->game);
    if (terrain_files_attach_recorded(&settings->ground, stored->folder, why) &&
        game_module_attach_recorded(settings, stored->folder, true, why)) {
        return true;
    }
    world_file_free(file);
    return false;
}

// The directory is not locked yet. Recovery reports what is wrong with it, and compares the ground again.
bool load_world_to_serve(const char *path, const char *directory, byte_writer *text, world_file *file,
                         failure *why) {
    real_disk folder;
    failure unreadable = {0};
    trace_reader *newest =
        real_disk_init(&folder, directory, NULL) ? open_newest_trace(&folder.store, &unreadable) : NULL;
    if (!path && !newest && unreadable.code != FAILURE_NOT_FOUND) {
        return refuse(why, unreadable.code, NULL, "%s", unreadable.message);
    }
    const stored_world *stored = newest ? &(stored_world){&folder, trace_reader_settings(newest)} : NULL;
    bool loaded = path ? load(path, stored, text, file, why)
                       : as_input(load_kept(directory, stored, text, file, why), why);
    trace_reader_close(newest);
    return loaded;
}
