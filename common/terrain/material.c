// Looks up, checks and stores materials.
#include "common/terrain/material.h"

#include "common/math/vec3.h"

#include <stdio.h>

// Of a stored material.
enum {
    MATERIAL_FLAG_SOLID = 1,
    MATERIAL_FLAG_ROLLING_RESISTANCE = 2 // it is not the default, and follows
};

#define UNLISTED(number, text)                                                                               \
    {                                                                                                        \
        .id = (number), .name = {text}, .friction = 0.6f, .grip = 1, .solid = (number) != MATERIAL_AIR,      \
        .rolling_resistance = ROLLING_RESISTANCE_DEFAULT                                                     \
    }

static const material built_in_materials[MATERIALS_BUILT_IN] = {UNLISTED(0, "air"),  UNLISTED(1, "stone"),
                                                                UNLISTED(2, "dirt"), UNLISTED(3, "grass"),
                                                                UNLISTED(4, "sand"), UNLISTED(5, "snow")};

static const material *find_listed(const material_table *table, uint16_t id) {
    size_t low = 0;
    size_t high = table->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (table->items[middle].id == id) {
            return &table->items[middle];
        }
        if (table->items[middle].id < id) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return NULL;
}

float material_grip(const material_table *table, uint16_t id) {
    const material *listed = find_listed(table, id);
    return listed ? listed->grip : 1;
}

material material_find(const material_table *table, uint16_t id) {
    const material *listed = find_listed(table, id);
    if (listed) {
        return *listed;
    }
    return id < MATERIALS_BUILT_IN ? built_in_materials[id] : (material)UNLISTED(id, "");
}

bool material_id_of_name(const material_table *table, const char *name, uint16_t *id) {
    for (size_t i = 0; name[0] && i < table->count; i++) {
        if (strcmp(table->items[i].name, name) == 0) {
            *id = table->items[i].id;
            return true;
        }
    }
    for (uint16_t built_in = 0; name[0] && built_in < MATERIALS_BUILT_IN; built_in++) {
        if (strcmp(material_find(table, built_in).name, name) == 0) {
            *id = built_in;
            return true;
        }
    }
    return false;
}

bool material_check(const material *entry, failure *why) {
    if (entry->id == MATERIAL_AIR) {
        return refuse(why, FAILURE_INVALID, "id", "material 0 is air, and cannot be redefined");
    }
    if (!memchr(entry->name, 0, sizeof entry->name)) {
        return refuse(why, FAILURE_TOO_LARGE, "name", "must be at most %d bytes", MATERIAL_NAME_BYTES - 1);
    }
    if (!float_within(entry->friction, 0, MATERIAL_MAX_FRICTION)) {
        return refuse(why, FAILURE_INVALID, "friction", "must be from 0 to %g",
                      (double)MATERIAL_MAX_FRICTION);
    }
    if (!float_within(entry->restitution, 0, 1)) {
        return refuse(why, FAILURE_INVALID, "restitution", "must be from 0 to 1");
    }
    if (!float_within(entry->grip, 0, MATERIAL_MAX_GRIP)) {
        return refuse(why, FAILURE_INVALID, "grip", "must be from 0 to %g", (double)MATERIAL_MAX_GRIP);
    }
    if (!float_within(entry->rolling_resistance, 0, 1)) {
        return refuse(why, FAILURE_INVALID, "rolling_resistance", "must be from 0 to 1");
    }
    return true;
}

static bool entry_check(const material_table *table, size_t index, failure *why) {
    const material *entry = &table->items[index];
    if (!material_check(entry, why)) {
        return false;
    }
    if (index > 0 && entry->id <= entry[-1].id) {
        return refuse(why, FAILURE_INVALID, "id", "material %u is listed twice, or out of order", entry->id);
    }
    for (size_t i = 0; entry->name[0] && i < index; i++) {
        if (strcmp(table->items[i].name, entry->name) == 0) {
            return refuse(why, FAILURE_INVALID, "name", "materials %u and %u have the same name",
                          table->items[i].id, entry->id);
        }
    }
    return true;
}

bool material_table_check(const material_table *table, failure *why) {
    if (table->count > MATERIALS_MAX) {
        return refuse(why, FAILURE_TOO_LARGE, "", "at most %d materials can be listed", MATERIALS_MAX);
    }
    for (size_t i = 0; i < table->count; i++) {
        if (!entry_check(table, i, why)) {
            char item[16];
            (void)snprintf(item, sizeof item, "[%u]", (unsigned)i);
            return refuse_within(why, item);
        }
    }
    return true;
}

material_table material_table_copy(const material_table *table) {
    material_table copy = {0};
    for (size_t i = 0; i < table->count; i++) {
        ARRAY_PUSH(copy, table->items[i]);
    }
    return copy;
}

void write_material_table(byte_writer *writer, const material_table *table) {
    write_varint(writer, table->count);
    for (size_t i = 0; i < table->count; i++) {
        const material *entry = &table->items[i];
        write_u16(writer, entry->id);
        write_text(writer, entry->name);
        write_f32(writer, entry->friction);
        write_f32(writer, entry->restitution);
        write_f32(writer, entry->grip);
        bool unusual = entry->rolling_resistance != ROLLING_RESISTANCE_DEFAULT;
        write_varint(writer, (entry->solid ? MATERIAL_FLAG_SOLID : 0u) |
                                 (unusual ? MATERIAL_FLAG_ROLLING_RESISTANCE : 0u));
        if (unusual) {
            write_f32(writer, entry->rolling_resistance);
        }
    }
}

material_table read_material_table(byte_reader *reader) {
    material_table table = {0};
    uint64_t count = read_varint_up_to(reader, MATERIALS_MAX);
    for (uint64_t i = 0; i < count && !reader->failed; i++) {
        material entry = {.id = read_u16(reader)};
        read_text(reader, entry.name, sizeof entry.name);
        entry.friction = read_f32(reader);
        entry.restitution = read_f32(reader);
        entry.grip = read_f32(reader);
        uint64_t flags = read_known_varint(reader, MATERIAL_FLAG_SOLID | MATERIAL_FLAG_ROLLING_RESISTANCE);
        entry.solid = flags & MATERIAL_FLAG_SOLID;
        entry.rolling_resistance =
            flags & MATERIAL_FLAG_ROLLING_RESISTANCE ? read_f32(reader) : ROLLING_RESISTANCE_DEFAULT;
        ARRAY_PUSH(table, entry);
    }
    if (!material_table_check(&table, NULL)) {
        reader->failed = true;
    }
    return table;
}
