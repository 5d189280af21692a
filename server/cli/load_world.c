// Loads world files from disk.
#include "server/cli/load_world.h"

#include "server/io/files.h"
#include "server/io/game_module.h"
#include "server/io/terrain_files.h"

static bool attach_files(const char *path, const byte_writer *text, world_file *file, failure *why) {
    if (terrain_files_attach_beside(&file->settings.ground, path, why) &&
        game_module_attach(&file->settings, path, why)) {
        return true;
    }
    world_file_free(file);
    json_limits limits = {WORLD_FILE_MAX_BYTES, WORLD_FILE_MAX_VALUES};
    json_document *document = json_parse(text->data, text->size, limits, NULL, NULL);
    (void)json_explain(why, path, document ? json_locate(document, why->field) : (json_place){1, 1});
    json_free(document);
    return false;
}

bool load_world(const char *path, world_file *file, failure *why) {
    byte_writer text = {0};
    bool loaded = file_read(path, WORLD_FILE_MAX_BYTES, &text, why) &&
                  world_file_parse(text.data, text.size, path, file, why) &&
                  attach_files(path, &text, file, why);
    writer_free(&text);
    // A path that names a folder, or a file that may not be read, is bad input like any other.
    if (!loaded && why->code == FAILURE_SYSTEM) {
        why->code = FAILURE_INVALID;
    }
    return loaded;
}
