// `farfield terrain`: writes a world's heightmap as clients need it.
#include "common/terrain/heightmap.h"
#include "server/cli/commands.h"
#include "server/cli/load_world.h"
#include "server/os/file_image.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

// A file that is right already is left alone, as the world's own raw file is in the world's own folder.
static bool write_if_different(const char *path, const void *bytes, size_t size, failure *why) {
    file_image existing;
    bool same = file_image_read(&existing, path, size, NULL) && existing.size == size &&
                memcmp(existing.data, bytes, size) == 0;
    file_image_free(&existing);
    return same || file_write_atomic(path, bytes, size, FILE_MODE_PUBLIC, why);
}

static bool write_files(const cli_call *call, const heightmap_def *map, failure *why) {
    const char *folder = cli_text(call, "--out");
    size_t samples = (size_t)map->columns * map->rows;
    bool has_materials = map->material_file[0] != 0;
    char heights[PATH_BYTES];
    char materials[PATH_BYTES];
    if (mkdir(folder, ACCESSPERMS) != 0 && errno != EEXIST) {
        return refuse_errno(why, "create", folder);
    }
    if (!path_join(heights, folder, basename(map->file), why) ||
        !path_join(materials, folder, basename(map->material_file), why) ||
        !write_if_different(heights, map->samples->heights, 2 * samples, why) ||
        (has_materials && !write_if_different(materials, map->samples->materials, samples, why))) {
        return false;
    }
    if (!cli_wants_json(call)) {
        (void)printf("%s\n", heights);
        (void)(has_materials && printf("%s\n", materials));
        return true;
    }
    json_writer out = {0};
    json_begin_object(&out, NULL);
    json_put_text(&out, "heightmap", heights);
    if (has_materials) {
        json_put_text(&out, "material_map", materials);
    }
    json_end_object(&out);
    cli_print_json(&out);
    return true;
}

static int run_terrain(const cli_call *call) {
    const char *path = cli_text(call, "WORLD");
    world_file file;
    failure why;
    if (!load_world(path, &file, &why)) {
        return cli_fail(call, &why);
    }
    const terrain_def *ground = &file.settings.ground;
    bool written = ground->type == TERRAIN_HEIGHTMAP
                       ? write_files(call, &ground->map, &why)
                       : refuse(&why, FAILURE_INVALID, "WORLD",
                                "%s has no heightmap, so its clients need no terrain files", path);
    world_file_free(&file);
    return written ? STATUS_OK : cli_fail(call, &why);
}

static const cli_option options[] = {
    {"WORLD", .required = true, .help = "the world file"},
    {"--out", OPTION_TEXT, "DIR", "where to write them; made if missing", .required = true},
};

const cli_command terrain_command = {
    .name = "terrain",
    .summary = "write the heightmap files to ship with a game's client",
    .details =
        "They have the names and the bytes that the client library asks for, whatever kind of file the "
        "world file names.",
    .example = "farfield terrain world.json --out client/assets",
    CLI_OPTIONS(options),
    .run = run_terrain,
};
