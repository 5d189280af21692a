// `farfield check`: validates a world file, and says what it holds.
#include "common/terrain/heightmap.h"
#include "server/cli/commands.h"
#include "server/cli/game_exercise.h"
#include "server/cli/load_world.h"

#include <stdio.h>

// Of the lowest sample and the highest, in metres above the origin.
static void find_heights(const terrain_def *ground, double heights[2]) {
    const heightmap_def *map = &ground->map;
    sample_range range =
        heightmap_range(map->samples, (int64_t[2]){0, 0}, (int64_t[2]){map->columns, map->rows});
    double step = (double)map->height_scale / UINT16_MAX;
    heights[0] = (double)ground->height + range.low * step;
    heights[1] = (double)ground->height + range.high * step;
}

static void put_heightmap(json_writer *out, const terrain_def *ground) {
    double heights[2];
    find_heights(ground, heights);
    json_begin_object(out, "heightmap");
    json_put_unsigned(out, "columns", ground->map.columns);
    json_put_unsigned(out, "rows", ground->map.rows);
    json_put_double(out, "lowest", heights[0]);
    json_put_double(out, "highest", heights[1]);
    json_put_hash(out, "hash", ground->map.hash);
    json_end_object(out);
}

static void print_heightmap(const terrain_def *ground) {
    const heightmap_def *map = &ground->map;
    double heights[2];
    find_heights(ground, heights);
    (void)printf("its heightmap has %u by %u samples, from %.2f m to %.2f m in steps of %.3g m\n",
                 map->columns, map->rows, heights[0], heights[1], (double)map->height_scale / UINT16_MAX);
    if (map->source.converted) {
        (void)printf("clients need it as %s, which \"farfield terrain\" writes\n", basename(map->file));
    }
}

static bool check_voxels_fit(const world_file *file, failure *why) {
    world_file voxels_alone = *file;
    voxels_alone.entries.count = 0;
    world *sim = world_create(&file->settings, NULL);
    *why = world_file_populate(&voxels_alone, sim);
    world_destroy(sim);
    return why->code == FAILURE_NONE;
}

static int run_check(const cli_call *call) {
    const char *path = cli_text(call, "WORLD");
    world_file file;
    failure why;
    if (!load_world(path, &file, &why)) {
        return cli_fail(call, &why);
    }
    if (!check_voxels_fit(&file, &why) || !exercise_game(&file, &why)) {
        world_file_free(&file);
        return cli_fail(call, &why);
    }
    const char *terrain_name = terrain_type_names[file.settings.ground.type];
    bool has_heightmap = file.settings.ground.type == TERRAIN_HEIGHTMAP;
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
        if (has_heightmap) {
            put_heightmap(&out, &file.settings.ground);
        }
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
        if (has_heightmap) {
            print_heightmap(&file.settings.ground);
        }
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
    .details =
        "Reads the file and those that it names exactly as serve and run do, and changes none of them. The "
        "first fault is reported with its line, column and key, and the exit status is then 2. A game is "
        "also played for a moment with made-up players, and fails if it keeps state outside its fields.",
    .example = "farfield check world.json",
    CLI_OPTIONS(options),
    .run = run_check,
};
