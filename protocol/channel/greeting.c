// The welcome's larger parts are tagged and sized, so that a client can pass over those it has no use for.
#include "protocol/channel/greeting.h"

#include "common/dynamics/body_def.h"

enum {
    SECTION_TERRAIN = 1,
    SECTION_MATERIALS = 2,
    SECTION_WINDOW = 3,
    SECTION_FIELDS = 8,
    RATE_MAX = 1000,
};

bool set_game_name(char name[GAME_NAME_BYTES], const char *text) {
    size_t length = text ? strlen(text) : 0;
    if (length >= GAME_NAME_BYTES) {
        return false;
    }
    memcpy(name, text ? text : "", length + 1);
    return true;
}

static uint32_t read_count(byte_reader *reader, uint32_t least, uint32_t most) {
    uint32_t value = (uint32_t)read_varint_up_to(reader, most);
    reader->failed |= value < least;
    return value;
}

void write_hello(byte_writer *writer, const hello *greeting) {
    write_varint(writer, greeting->version);
    write_text(writer, greeting->game_id);
    write_text(writer, greeting->game_build);
}

hello read_hello(byte_reader *reader) {
    hello greeting = {.version = read_count(reader, 0, UINT32_MAX)};
    if (greeting.version != PROTOCOL_VERSION) {
        return greeting;
    }
    read_text(reader, greeting.game_id, sizeof greeting.game_id);
    read_text(reader, greeting.game_build, sizeof greeting.game_build);
    return greeting;
}

// Empties `section`.
static void write_section(byte_writer *writer, uint8_t tag, byte_writer *section) {
    write_varint(writer, tag);
    write_varint(writer, section->size);
    write_bytes(writer, section->data, section->size);
    section->size = 0;
}

void write_welcome(byte_writer *writer, const welcome *greeting) {
    write_u64(writer, greeting->client_id);
    write_varint(writer, greeting->first_sequence);
    write_text(writer, greeting->game_id);
    write_text(writer, greeting->game_build);
    write_varint(writer, greeting->simulation_revision);
    write_varint(writer, greeting->tick_rate);
    write_varint(writer, greeting->snapshot_rate);
    write_u64(writer, greeting->seed);
    FOR_AXES (axis) {
        write_signed_varint(writer, greeting->origin[axis]);
    }
    write_vec3(writer, greeting->gravity);
    write_u8(writer, greeting->sleep);

    byte_writer section = {0};
    write_terrain_def(&section, &greeting->ground);
    write_section(writer, SECTION_TERRAIN, &section);
    write_material_table(&section, &greeting->materials);
    write_section(writer, SECTION_MATERIALS, &section);
    write_window_def(&section, &greeting->window);
    write_section(writer, SECTION_WINDOW, &section);
    for (size_t i = 0; i < greeting->fields.count; i++) {
        write_field_def(&section, &greeting->fields.items[i]);
    }
    if (section.size > 0) {
        write_section(writer, SECTION_FIELDS, &section);
    }
    writer_free(&section);
}

static void read_field_table(byte_reader *section, field_def_array *fields) {
    while (reader_left(section) > 0 && !section->failed) {
        ARRAY_PUSH(*fields, read_field_def(section));
        section->failed |= fields->count > FIELDS_MAX;
    }
}

static void read_sections(byte_reader *reader, welcome *greeting) {
    uint64_t previous = 0;
    while (reader_left(reader) > 0 && !reader->failed) {
        uint64_t tag = read_varint(reader);
        size_t size = (size_t)read_varint_up_to(reader, reader_left(reader));
        byte_reader section = reader_over(reader_take(reader, size), size);
        if (reader->failed || tag <= previous) {
            reader->failed = true;
            return;
        }
        previous = tag;
        if (tag == SECTION_TERRAIN) {
            greeting->ground = read_terrain_def(&section);
        } else if (tag == SECTION_MATERIALS) {
            greeting->materials = read_material_table(&section);
        } else if (tag == SECTION_WINDOW) {
            greeting->window = read_window_def(&section);
        } else if (tag == SECTION_FIELDS) {
            read_field_table(&section, &greeting->fields);
        }
        reader->failed = section.failed;
    }
}

welcome read_welcome(byte_reader *reader) {
    welcome greeting = {.client_id = read_u64(reader)};
    greeting.first_sequence = read_varint(reader);
    read_text(reader, greeting.game_id, sizeof greeting.game_id);
    read_text(reader, greeting.game_build, sizeof greeting.game_build);
    greeting.simulation_revision = read_count(reader, 0, UINT32_MAX);
    greeting.tick_rate = read_count(reader, 1, RATE_MAX);
    greeting.snapshot_rate = read_count(reader, 1, RATE_MAX);
    greeting.seed = read_u64(reader);
    FOR_AXES (axis) {
        greeting.origin[axis] = read_signed_varint(reader);
        reader->failed |= greeting.origin[axis] < -METRE_LIMIT || greeting.origin[axis] > METRE_LIMIT;
    }
    greeting.gravity = read_vec3(reader);
    reader->failed |= !check_length(greeting.gravity, GRAVITY_MAX, "m/s^2", "gravity", NULL);
    greeting.sleep = read_count(reader, 0, 1);
    read_sections(reader, &greeting);
    return greeting;
}

void welcome_free(welcome *greeting) {
    ARRAY_FREE(greeting->materials);
    ARRAY_FREE(greeting->fields);
    window_def_free(&greeting->window);
    *greeting = (welcome){0};
}
