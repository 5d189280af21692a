// Puts a world's files into a folder's store, and finds out which of those there are still wanted.
#include "server/storage/trace_files.h"

#include "common/terrain/heightmap.h"
#include "server/legacy/files.h"
#include "server/modules/game_module.h"
#include "server/modules/module_trust.h"
#include "server/trace/recording.h"

#include <stdio.h>
#include <sys/stat.h>

static const content_kind *const kinds[] = {&module_kind, &heightmap_kind, &material_map_kind};

typedef struct {
    recorded_file file;
    const void *data; // NULL unless it is attached
    size_t size;
} named_file;

typedef struct {
    named_file items[COUNT_OF(kinds)];
    size_t count;
} named_files;

static named_files list_named(const world_settings *settings) {
    named_files named = {0};
    if (game_def_is_set(&settings->game)) {
        file_image image = game_module_image(&settings->game);
        named.items[named.count++] = (named_file){recorded_module(&settings->game), image.data, image.size};
    }
    const heightmap_def *map = &settings->ground.map;
    const heightmap *attached = map->samples ? map->samples : &(heightmap){0};
    size_t samples = (size_t)map->columns * map->rows;
    if (settings->ground.type == TERRAIN_HEIGHTMAP) {
        named.items[named.count++] = (named_file){recorded_heights(map), attached->heights, 2 * samples};
    }
    if (settings->ground.type == TERRAIN_HEIGHTMAP && map->material_file[0]) {
        named.items[named.count++] = (named_file){recorded_materials(map), attached->materials, samples};
    }
    return named;
}

// Fills in an id that is missing.
static bool keep(named_file *named, const real_disk *source, const real_disk *folder, failure *why) {
    recorded_file *file = &named->file;
    if (named->data && content_id_is_set(&file->id)) {
        return content_store_put(folder, file->kind, &file->id, named->data, named->size, why);
    }
    file_image image = {0};
    bool kept = recorded_file_read(file, source ? source : folder, &image, why) &&
                content_store_put(folder, file->kind, &file->id, image.data, image.size, why);
    file_image_free(&image);
    return kept;
}

bool trace_files_keep(const world_settings *settings, const real_disk *source, const char *path,
                      failure *why) {
    struct stat about;
    if (lstat(path, &about) != 0 || !S_ISREG(about.st_mode)) {
        return true;
    }
    char prefix[PATH_BYTES];
    (void)path_split(path, prefix);
    real_disk folder;
    named_files named = list_named(settings);
    bool kept = real_disk_init(&folder, prefix, why);
    for (size_t i = 0; kept && i < named.count; i++) {
        const recorded_file *file = &named.items[i].file;
        char name[DISK_NAME_BYTES];
        kept = keep(&named.items[i], source, &folder, why);
        if (kept) {
            (void)fprintf(stderr, "farfield: hand on the trace together with %s%s\n", prefix,
                          content_name(file->kind, &file->id, name));
        }
    }
    return kept;
}

// What the traces in a data directory name.
typedef struct {
    content_id_array files;
    content_id_array own_modules; // of the world's own traces, and not of others that were put there
    u64_array taken_in;           // hashes of modules that were named without an id
    bool has_unknown;             // a trace that cannot be read might name anything
    bool has_legacy_module;
} inventory;

static void add_once(content_id_array *ids, const content_id *id) {
    for (size_t i = ids->count; i-- > 0;) {
        if (content_id_equal(&ids->items[i], id)) {
            return;
        }
    }
    ARRAY_PUSH(*ids, *id);
}

// Gives a module that was named without an id its place in the store, where it can be sealed.
static void take_in_module(inventory *stock, named_file *module, const real_disk *directory) {
    for (size_t i = 0; i < stock->taken_in.count; i++) {
        if (stock->taken_in.items[i] == module->file.hash) {
            return;
        }
    }
    ARRAY_PUSH(stock->taken_in, module->file.hash);
    stock->has_unknown |= !keep(module, NULL, directory, NULL);
}

static void note_named(inventory *stock, const world_settings *settings, bool is_own,
                       const real_disk *directory) {
    named_files named = list_named(settings);
    for (size_t i = 0; i < named.count; i++) {
        const recorded_file *file = &named.items[i].file;
        if (file->kind == &module_kind && !content_id_is_set(&file->id)) {
            stock->has_legacy_module = true;
            take_in_module(stock, &named.items[i], directory);
        }
        add_once(&stock->files, &file->id);
        if (file->kind == &module_kind && is_own) {
            add_once(&stock->own_modules, &file->id);
        }
    }
}

// A save or a cut that someone has written there needs its copies too, so every file is tried. The world's
// own traces come first.
static void note_traces(inventory *stock, const real_disk *directory) {
    const disk *store = &directory->store;
    disk_entry_array files = {0};
    stock->has_unknown |= !store->list(store->context, &files, NULL);
    for (size_t i = 0; i < 2 * files.count; i++) {
        const char *name = files.items[i % files.count].name;
        bool is_own = trace_sequence_of(name) != 0;
        if (is_own != (i < files.count)) {
            continue;
        }
        trace_reader *reader = trace_reader_open(store, name, NULL);
        if (reader) {
            note_named(stock, trace_reader_settings(reader), is_own, directory);
        }
        stock->has_unknown |= is_own && !reader;
        trace_reader_close(reader);
    }
    ARRAY_FREE(files);
}

bool trace_files_stock(const real_disk *directory, const world_settings *settings, failure *why) {
    inventory stock = {0};
    note_named(&stock, settings, true, directory);
    note_traces(&stock, directory);
    for (size_t i = 0; !stock.has_unknown && i < COUNT_OF(kinds); i++) {
        content_store_drop_others(directory, kinds[i], stock.files.items, stock.files.count);
    }
    if (!stock.has_unknown && !stock.has_legacy_module) {
        legacy_drop_module_copies(directory);
    }
    named_files named = list_named(settings);
    bool kept = true;
    for (size_t i = 0; kept && i < named.count; i++) {
        kept = keep(&named.items[i], NULL, directory, why);
    }
    if (kept) {
        module_trust_seal(directory, stock.own_modules.items, stock.own_modules.count);
    }
    ARRAY_FREE(stock.files);
    ARRAY_FREE(stock.own_modules);
    ARRAY_FREE(stock.taken_in);
    return kept;
}

bool trace_files_is_copy(const char *name) {
    bool is_copy = legacy_is_copy(name);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        content_id id;
        is_copy |= content_name_parse(kinds[i], name, &id);
    }
    return is_copy;
}
