// `farfield check`: validates a world file, and says what it holds.
#include "server/cli/commands.h"
#include "server/cli/load_world.h"

#include <stdio.h>

static int run_check(const cli_call *call) {
    const char *path = cli_text(call, "WORLD");
    world_file file;
    failure why;
    if (!load_world(path, &file, &why)) {
        return cli_fail(call, &why);
    }
    const char *terrain_name = terrain_type_names[file.settings.ground.type];
    const game_def *game = &file.settings.game;
    if (cli_wants_json(call)) {
        json_writer out = {0};
        json_begin_object(&out, NULL);
        json_put_bool(&out, "valid", true);
        json_put_unsigned(&out, "entities", file.entity_count);
        json_put_unsigned(&out, "voxel_boxes", file.voxels.count);
        json_put_text(&out, "terrain", terrain_name);
        json_put_unsigned(&out, "tick_rate", file.settings.tick_rate);
        json_put_indices(&out, "origin", file.settings.origin);
        if (game_def_is_set(game)) {
            json_begin_object(&out, "game");
            json_put_text(&out, "id", game->id);
            json_put_text(&out, "build", game->build);
            json_put_hash(&out, "module_hash", game->module_hash);
            json_end_object(&out);
        }
        json_end_object(&out);
        cli_print_json(&out);
    } else {
        (void)printf("%s is valid: %zu %s, %zu %s of voxels, terrain %s, %u ticks a second\n", path,
                     file.entity_count, file.entity_count == 1 ? "entity" : "entities", file.voxels.count,
                     file.voxels.count == 1 ? "box" : "boxes", terrain_name,
                     (unsigned)file.settings.tick_rate);
        if (game_def_is_set(game)) {
            (void)printf("its game is %s, build %s\n", game->id, game->build);
        }
    }
    world_file_free(&file);
    return STATUS_OK;
}

static const cli_option options[] = {
    {"WORLD", .required = true, .help = "the world file"},
};

const cli_command check_command = {
    .name = "check",
    .summary = "validate a world file",
    .details = "Reads the file and those that it names exactly as serve and run do, and changes nothing. The "
               "first fault is reported with its line, column and key, and the exit status is then 2.",
    .example = "farfield check world.json",
    CLI_OPTIONS(options),
    .run = run_check,
};
