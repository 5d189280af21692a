// Loads world files from disk.
#include "server/cli/load_world.h"

#include "server/cli/rewound_kinds.h"
#include "server/io/files.h"
#include "server/io/game_module.h"
#include "server/io/terrain_files.h"
#include "server/trace/recovery.h"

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

static bool load(const char *path, const stored_world *stored, world_file *file, failure *why) {
    byte_writer text = {0};
    bool loaded = file_read(path, WORLD_FILE_MAX_BYTES, &text, why) &&
                  world_file_parse(text.data, text.size, path, file, why) &&
                  attach_files(path, &text, stored, file, why);
    writer_free(&text);
    // A path that names a folder, or a file that may not be read, is bad input like any other.
    if (!loaded && why->code == FAILURE_SYSTEM) {
        why->code = FAILURE_INVALID;
    }
    return loaded;
}

bool load_world(const char *path, world_file *file, failure *why) {
    return load(path, NULL, file, why);
}

// The directory is not locked yet. Recovery reports what is wrong with it, and compares the ground again.
bool load_world_to_serve(const char *path, const char *directory, world_file *file, failure *why) {
    real_disk folder;
    trace_reader *newest =
        real_disk_init(&folder, directory, NULL) ? open_newest_trace(&folder.store, NULL) : NULL;
    bool loaded =
        load(path, newest ? &(stored_world){&folder, trace_reader_settings(newest)} : NULL, file, why);
    trace_reader_close(newest);
    return loaded;
}
