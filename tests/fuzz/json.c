// Every reader of text. The first byte picks one, and the rest is its text.
#include "tests/fuzz/fuzz.h"

#include "common/space/position_text.h"
#include "protocol/netcode/address.h"
#include "server/config/command_json.h"
#include "server/config/entity_json.h"
#include "server/config/game_json.h"
#include "server/json/number_text.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/specimens.h"

#include <stdlib.h>

typedef enum {
    READ_WORLD,
    READ_COMMANDS,
    READ_ENTITY,
    READ_ANY_JSON,
    READ_AS_GAME,
    READ_NUMBERS,
    READ_ADDRESS,
    READERS,
} reader_kind;

static const json_limits limits = {1 << 16, 1 << 16};

static bool is_cheap(const world_file *file) {
    bool cheap = file->entity_count <= PLAYED_ENTITIES_MAX;
    for (size_t i = 0; i < file->voxels.count; i++) {
        cheap &= fill_is_cheap(&file->voxels.items[i]);
    }
    return cheap;
}

static void check_settings(const world_settings *settings) {
    failure why;
    byte_writer bytes = {0};
    write_world_settings(&bytes, settings);
    byte_reader reader = reader_over(bytes.data, bytes.size);
    world_settings stored;
    check_accepted(read_world_settings(&reader, &stored, &why), &why);
    ENSURE(world_settings_equal(settings, &stored));
    world_settings_free(&stored);
    writer_free(&bytes);
}

static void read_world(const uint8_t *data, size_t size) {
    world_file file;
    failure why;
    if (!world_file_parse(data, size, "world", &file, &why)) {
        check_refusal(&why);
        return;
    }
    check_settings(&file.settings);
    if (is_cheap(&file) && specimen_attach(&file.settings, &why)) {
        world *sim = world_create(&file.settings, NULL);
        world_file_populate(&file, sim);
        world_step(sim, &(command){COMMAND_JOIN, .client_id = 1}, 1);
        check_world(sim);
        reach("a world", world_entity_count(sim) > 1);
        world_destroy(sim);
    }
    world_file_free(&file);
}

static void read_commands(const uint8_t *data, size_t size) {
    failure why;
    command_lines *lines = command_lines_open(data, size, "commands", &why);
    timed_command timed;
    while (lines && command_lines_next(lines, &timed, &why)) {
        check_command(&timed.cmd);
        reach("a command", true);
    }
    command_lines_close(lines);
}

static void read_entity(const json *value) {
    failure why;
    entity_def def = entity_def_default();
    command spawn = {COMMAND_SPAWN, .spawn = &def};
    if (json_read_entity(value, NULL, &def, &why)) {
        check_command(&spawn);
    }
    entity_change parts;
    command change = {COMMAND_CHANGE, 1, .change = &parts};
    if (json_read_entity_change(value, &parts, &why) && command_check(&change, &why)) {
        check_command(&change);
        reach("a change", true);
    }
}

static void read_document(const uint8_t *data, size_t size, void (*use)(const json *value)) {
    failure why;
    json_place place;
    json_document *document = json_parse(data, size, limits, &place, &why);
    if (document) {
        use(json_root(document));
        json_free(document);
    } else {
        check_refusal(&why);
    }
}

// A trace can hand a game text that no other reader has seen.
static bool game_takes(const char *text) {
    world_settings settings = world_settings_default();
    settings.window = (window_def){0};
    settings.game = (game_def){.module = "specimen.so"};
    ENSURE(specimen_attach(&settings, NULL));
    world *sim = world_create(&settings, NULL);
    const command cmd = command_for_game(text);
    world_apply(sim, &cmd, 1);
    bool taken = false;
    size_t count = 0;
    const game_output *outputs = world_game_outputs(sim, &count);
    for (size_t i = 0; i < count; i++) {
        if (outputs[i].type == GAME_OUTPUT_REPORT) {
            json_writer line = {0};
            json_put_report(&line, 0, &outputs[i]);
            ENSURE(!strchr(json_writer_text(&line), '\n'));
            json_writer_free(&line);
            taken = true;
        }
    }
    world_destroy(sim);
    world_settings_free(&settings);
    return taken;
}

// The game's own scanner must take whatever the server's reader hands it.
static void read_any_json(const json *value) {
    failure why;
    char *text = json_text_for_game(value, &why);
    if (text) {
        check_is_json(text, strlen(text));
        ENSURE(game_takes(text));
        reach("text for a game", true);
    }
    memory_free(text);
}

static void read_coordinate(const char *text, int64_t origin_metres) {
    far_position at = {0};
    far_position again = {0};
    if (text_to_coordinate(text, origin_metres, 0, &at, &(failure){0})) {
        char exact[COORDINATE_TEXT_BYTES];
        position_axis_to_text(&at, 0, exact);
        ENSURE(position_axis_from_text(exact, strlen(exact), 0, 0, &again) == CONVERSION_EXACT);
        ENSURE(at.chunk[0] == again.chunk[0] && at.local[0] == again.local[0]);
    }
}

static void read_numbers(const char *text) {
    failure why;
    read_coordinate(text, 0);
    read_coordinate(text, 1 - METRE_LIMIT);
    int64_t whole = 0;
    uint64_t natural = 0;
    double real = 0;
    bool is_real = text_to_double(text, &real, &why);
    ENSURE(!text_to_signed(text, INT64_MIN, INT64_MAX, &whole, &why) || !is_real || (double)whole == real);
    ENSURE(!text_to_unsigned(text, 0, UINT64_MAX, &natural, &why) || !is_real || (double)natural == real);
    char shortest[NUMBER_TEXT_BYTES + 1] = "";
    (void)double_to_text(real, shortest);
    ENSURE(strtod(shortest, NULL) == real);
    text_triple parts;
    if (text_to_triple(text, &parts, &why)) {
        read_coordinate(parts.axis[2], METRE_LIMIT - 1);
    }
}

static void read_address(const char *text) {
    net_address address;
    net_address again;
    failure why;
    char formatted[ADDRESS_TEXT_BYTES];
    if (address_parse(text, &address, &why)) {
        check_accepted(address_parse(address_format(&address, formatted), &again, &why), &why);
        ENSURE(address_equal(&address, &again));
    }
}

static void run(byte_reader *input) {
    reader_kind kind = (reader_kind)(read_u8(input) % READERS);
    if (input->failed) {
        return;
    }
    if (kind >= READ_AS_GAME) {
        char *text = take_text(input, '\0');
        if (kind == READ_AS_GAME) {
            (void)game_takes(text);
        } else {
            (kind == READ_NUMBERS ? read_numbers : read_address)(text);
        }
        memory_free(text);
        return;
    }
    size_t size = 0;
    uint8_t *data = copy_rest(input, &size);
    if (kind == READ_WORLD) {
        read_world(data, size);
    } else if (kind == READ_COMMANDS) {
        read_commands(data, size);
    } else {
        read_document(data, size, kind == READ_ENTITY ? read_entity : read_any_json);
    }
    memory_free(data);
}

static void seed_entities(const world *sim) {
    entity_report record;
    for (far_id id = 1; entity_record_take(sim, id, &record); id++) {
        json_writer out = {0};
        json_put_entity(&out, NULL, &record);
        seed_text(READ_ENTITY, json_writer_text(&out));
        json_writer_free(&out);
        entity_record_free(&record);
    }
}

static void seed_commands(uint64_t tick) {
    command_list commands = {0};
    specimen_commands(tick, &commands);
    json_writer out = {0};
    for (size_t i = 0; i < commands.count; i++) {
        json_put_command(&out, &(timed_command){tick, i == 0, commands.items[i]});
        json_end_line(&out);
    }
    seed_text(READ_COMMANDS, json_writer_text(&out));
    json_writer_free(&out);
    command_list_free(&commands);
}

static void make_seeds(void) {
    for (size_t i = 0; i < SPECIMEN_WORLDS; i++) {
        seed_text(READ_WORLD, specimen_worlds[i]);
        world *sim = specimen_world(i);
        seed_entities(sim);
        world_destroy(sim);
    }
    for (uint64_t tick = 0; tick < SPECIMEN_TICKS; tick++) {
        seed_commands(tick);
    }
    seed_text(READ_WORLD,
              "{\"$schema\":\"\",\"server\":{\"max_clients\":2,\"snapshot_rate\":20,\"journal\":{}},"
              "\"terrain\":{\"type\":\"heightmap\",\"file\":\"a\",\"material_file\":\"b\",\"columns\":8,"
              "\"corner\":[1,2],\"byte_order\":\"big\",\"row_order\":\"z_descending\","
              "\"hash\":\"0123456789abcdef\"}}");
    static const char nested[] =
        "{\"path\":\"a.1.b\",\"a\":[-1.5e3,{\"b\":\"\\ud83d\\ude00\\n\"},true,null]}";
    seed_text(READ_AS_GAME, nested);
    seed_text(READ_AS_GAME, "{\"path\":\"n\",\"n\":12.5e-1}");
    seed_text(READ_ANY_JSON, nested);
    seed_text(READ_ANY_JSON, "\xef\xbb\xbf// one\r\n[1, /* two */ \"\xc3\xa9\",]");
    byte_writer wide = {0};
    seed_step(&wide, READ_ANY_JSON, "\xff\xfe[\0\"\0\x3d\xd8\x00\xde\"\0]\0", 14);
    seed_finish(&wide);
    seed_text(READ_NUMBERS, "-9007199254740993.25e-1");
    seed_text(READ_NUMBERS, "1, 2.5, 6e1");
    seed_text(READ_ADDRESS, "192.0.2.1:7777");
    seed_text(READ_ADDRESS, "[2001:db8::1]:7777");
    seed_text(READ_ADDRESS, "[::ffff:192.0.2.1]:1");
}

const fuzz_target json_target = {
    "json", run, make_seeds, {"a world", "a command", "a change", "text for a game"}, true};
