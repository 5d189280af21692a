// The specimen worlds, and commands for them.
#include "tests/fuzz/specimens.h"

#include "common/base/ensure.h"
#include "common/terrain/heightmap.h"

const char *const specimen_worlds[SPECIMEN_WORLDS] = {
    "{\"seed\":3,\"terrain\":{\"type\":\"flat\",\"material\":\"ice\"},\"window\":{\"radius\":[1,0,1]},"
    "\"materials\":[{\"id\":9,\"name\":\"ice\",\"friction\":0.1,\"grip\":0.5,\"solid\":true}],"
    "\"game\":{\"module\":\"specimen.so\",\"settings\":{\"a\":[1,\"b\"]}},"
    "\"voxels\":[{\"min\":[3,0,3],\"max\":[4,1,5],\"material\":1,\"game\":2}],"
    "\"lag_compensation\":{\"kinds\":[\"player\",\"dial\"]},"
    "\"player\":{\"character\":{\"step_height\":0.5},\"position\":[8,1,8],\"spread\":2},"
    "\"entities\":[{\"name\":\"one\",\"kind\":\"dial\",\"position\":[8,0.5,6],\"velocity\":[1,0,0]},"
    "{\"shape\":{\"type\":\"box\"},\"position\":[6,0.5,8],"
    "\"grid\":{\"count\":[1,2,1],\"spacing\":[0,1,0]}}]}",

    "{\"terrain\":{\"type\":\"game\",\"amplitude\":4},\"game\":{\"module\":\"specimen.so\"},"
    "\"window\":{\"offsets\":[[0,0],[0,-1]]},"
    "\"player\":{\"character\":{},\"custom_step\":true,\"position\":[8,1,8],\"spread\":0},"
    "\"entities\":[{\"kind\":\"dial\",\"position\":[8,0.5,6]},{\"position\":[2,0.5,2]}]}",

    "{\"origin\":[\"1000000000000000\",0,-31000],\"terrain\":{\"type\":\"hills\",\"amplitude\":1},"
    "\"window\":{\"radius\":[1,1]},\"player\":{\"vehicle\":{},\"position\":[0,1,0],\"spread\":0},"
    "\"server\":{\"position_bits\":19,\"rotation_bits\":6,\"kinds\":{\"car\":{\"range\":200,\"priority\":4}}}"
    ","
    "\"entities\":[{\"kind\":\"car\",\"vehicle\":{},\"position\":[6,0.8,0]},"
    "{\"shape\":{\"type\":\"capsule\"},\"position\":[0,1,4],\"angular_velocity\":[3,0,1]}]}",

    "{\"gravity\":[0,0,0],\"sleep\":false,\"tick_rate\":120,\"window\":{\"radius\":[0,0,0]},"
    "\"entities\":[{\"position\":{\"chunk\":[0,0,0],\"local\":[31.9,1,1]},\"velocity\":[9,0,0]},"
    "{\"motion\":\"kinematic\",\"rotation\":[0,1,0,1],\"position\":[3,3,3],\"angular_velocity\":[0,1,0]},"
    "{\"motion\":\"static\",\"sensor\":true,\"layer\":3,\"position\":[31.5,1,1]}]}",

    "{\"terrain\":{\"type\":\"voxel\",\"amplitude\":2,\"caves\":false},\"window\":{\"radius\":[0,1,0]},"
    "\"player\":{\"position\":[8,3,8],\"spread\":0},"
    "\"entities\":[{\"position\":[1,1,1]},{\"character\":{},\"position\":[4,2,4]}]}",

    "{\"terrain\":{\"type\":\"heightmap\",\"file\":\"map.r16\",\"spacing\":2,\"height_scale\":1},"
    "\"window\":{\"radius\":[0,0]},\"player\":{\"position\":[8,2,8],\"spread\":0},"
    "\"entities\":[{\"position\":[1,1,1]},{\"position\":[4,1,4]}]}",
};

const uint8_t *specimen_heightmap(void) {
    static uint8_t samples[SPECIMEN_HEIGHTMAP_BYTES];
    for (size_t i = 0; i < sizeof samples; i++) {
        samples[i] = (uint8_t)(i * 7);
    }
    return samples;
}

static bool attach_heightmap(heightmap_def *def, failure *why) {
    static heightmap *maps[2];
    if (!heightmap_settle_size(def, SPECIMEN_HEIGHTMAP_BYTES, why)) {
        return false;
    }
    heightmap_destroy(maps[1]);
    maps[1] = maps[0];
    maps[0] = heightmap_create(def, specimen_heightmap(), *def->material_file ? specimen_heightmap() : NULL);
    def->hash = def->material_hash = 0;
    return heightmap_attach(def, maps[0], why);
}

bool specimen_attach(world_settings *settings, failure *why) {
    return (!game_def_is_set(&settings->game) || world_settings_attach_game(settings, &specimen_game, why)) &&
           (settings->ground.type != TERRAIN_HEIGHTMAP || attach_heightmap(&settings->ground.map, why));
}

world_file specimen_file(size_t index) {
    world_file file;
    failure why;
    const char *text = specimen_worlds[index];
    ENSURE(world_file_parse(text, strlen(text), "specimen", &file, &why));
    ENSURE(specimen_attach(&file.settings, &why));
    return file;
}

world *specimen_world(size_t index) {
    world_file file = specimen_file(index);
    world *sim = world_create(&file.settings, NULL);
    world_file_populate(&file, sim);
    world_file_free(&file);
    return sim;
}

void specimen_commands(uint64_t tick, command_list *commands) {
    const player_input input = {.forward = 9000, .yaw = 7, .buttons = 1, .game_size = 1, .view_lag = 300};
    entity_def def = entity_def_default();
    def.state.position = position_of_metres((int64_t[3]){5, 3, 5});
    if (tick == 0) {
        command_list_add(commands, &(command){COMMAND_JOIN, .client_id = 7, .data = "ticket", .size = 6});
        command_list_add(commands, &(command){COMMAND_SPAWN, .spawn = &def});
        command_list_add(commands,
                         &(command){COMMAND_FILL_VOXELS, .fill = {{{-1, 0, 0}, {1, 1, 1}}, {2, 0}}});
    } else if (tick == 1) {
        command_list_add(commands, &(command){COMMAND_INPUT, .client_id = 7, .input = input});
        command_list_add(commands, &(command){COMMAND_STEER, 1, .steer = {input, 50}});
        command_list_add(commands,
                         &(command){COMMAND_PUSH, 1, .push = {.impulse = {1, 2, 3}, .torque = {0, 1, 0}}});
        command_list_add(commands, &(command){COMMAND_MESSAGE, .client_id = 7, .data = "hello", .size = 5});
    } else if (tick == 2) {
        command_list_add(commands,
                         &(command){COMMAND_CHANGE, 1, .change = &(entity_change){CHANGE_POSITION, def}});
        command_list_add(commands, &(command){COMMAND_REMOVE, 2});
        const command for_game = command_for_game("{\"path\":\"a.0\",\"a\":[\"\\u00e9\"]}");
        command_list_add(commands, &for_game);
    } else {
        command_list_add(commands, &(command){COMMAND_LEAVE, .client_id = 7});
    }
}
