// Packs, checks and unpacks the values of a game's fields.
#include "common/rules/field.h"

#include "common/base/utf8.h"
#include "common/space/position.h"

enum {
    STORED_POSITION_BYTES = 33
};

static const struct {
    const char *name;
    uint8_t bytes;
} types[] = {
    [FAR_BOOL] = {"bool", 1},
    [FAR_INT8] = {"int8", 1},
    [FAR_UINT8] = {"uint8", 1},
    [FAR_INT16] = {"int16", 2},
    [FAR_UINT16] = {"uint16", 2},
    [FAR_INT32] = {"int32", 4},
    [FAR_UINT32] = {"uint32", 4},
    [FAR_INT64] = {"int64", 8},
    [FAR_UINT64] = {"uint64", 8},
    [FAR_FLOAT] = {"float", 4},
    [FAR_DOUBLE] = {"double", 8},
    [FAR_TEXT] = {"text", 1},
    [FAR_BYTES] = {"bytes", 1},
    [FAR_ID] = {"id", 8},
    [FAR_POSITION] = {"position", sizeof(far_position)},
};

size_t field_element_bytes(far_field_type type) {
    return (size_t)type < COUNT_OF(types) ? types[type].bytes : 0;
}

const char *field_type_name(far_field_type type) {
    return field_element_bytes(type) ? types[type].name : "unknown";
}

const char *field_scope_name(far_scope scope) {
    static const char *const names[] = {"world", "entity", "chunk", "player"};
    return (size_t)scope < COUNT_OF(names) ? names[scope] : "unknown";
}

static size_t stored_bytes(far_field_type type) {
    return type == FAR_POSITION ? STORED_POSITION_BYTES : field_element_bytes(type);
}

bool field_name_is_valid(const char *name) {
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    return length > 0 && length < FIELD_NAME_BYTES && name[length] == 0;
}

static bool field_def_is_valid(const field_def *def) {
    size_t bytes = stored_bytes(def->type);
    return (unsigned)def->scope <= FAR_SCOPE_PLAYER &&
           (def->scope == FAR_SCOPE_ENTITY) == (def->kind[0] != 0) &&
           utf8_is_valid(def->kind, sizeof def->kind) && utf8_is_valid(def->name, sizeof def->name) &&
           field_name_is_valid(def->name) && bytes && def->count >= 1 &&
           def->count <= FIELD_MAX_BYTES / bytes && (unsigned)def->visibility <= FIELD_TO_EVERYONE;
}

void write_field_def(byte_writer *writer, const field_def *def) {
    write_u8(writer, (uint8_t)def->scope);
    write_text(writer, def->kind);
    write_text(writer, def->name);
    write_u8(writer, (uint8_t)def->type);
    write_varint(writer, def->count);
    write_u8(writer, (uint8_t)def->visibility);
    write_u8(writer, def->retired);
}

field_def read_field_def(byte_reader *reader) {
    field_def def = {.scope = (far_scope)read_u8(reader)};
    read_text(reader, def.kind, sizeof def.kind);
    read_text(reader, def.name, sizeof def.name);
    def.type = (far_field_type)reader_expect_known(reader, read_u8(reader), FAR_POSITION);
    def.count = (uint32_t)read_varint_up_to(reader, FIELD_MAX_BYTES);
    def.visibility = (field_visibility)read_u8(reader);
    def.retired = read_varint_up_to(reader, 1);
    reader->failed = reader->failed || !field_def_is_valid(&def);
    return def;
}

static bool number_is_valid(far_field_type type, uint64_t bits) {
    return type == FAR_FLOAT    ? (bits >> 23 & 0xff) != 0xff
           : type == FAR_DOUBLE ? (bits >> 52 & 0x7ff) != 0x7ff
                                : type != FAR_BOOL || bits <= 1;
}

static bool pack_element(far_field_type type, const uint8_t *element, uint8_t *to) {
    if (type == FAR_POSITION) {
        far_position at;
        memcpy(&at, element, sizeof at);
        bool valid = position_is_valid(&at);
        FOR_AXES (axis) {
            store_little_endian(to + 8 * axis, valid ? (uint64_t)at.chunk[axis] : 0, 8);
            store_little_endian(to + 24 + 3 * axis, valid ? (uint32_t)position_lattice(&at, axis) : 0, 3);
        }
        return valid;
    }
    uint64_t bits = load_native(element, types[type].bytes);
    bits = type == FAR_BOOL ? bits != 0 : bits;
    bool valid = number_is_valid(type, bits);
    store_little_endian(to, valid ? bits : 0, types[type].bytes);
    return valid;
}

// How many of the first `size` bytes are whole characters before any terminator.
static size_t text_bytes(const char *text, size_t size) {
    size_t length = 0;
    for (size_t step = 1; step && length < size && text[length]; length += step) {
        step = utf8_character_bytes(text + length, size - length);
    }
    return length;
}

bool field_pack(const field_def *def, const void *elements, byte_writer *writer) {
    const uint8_t *from = elements;
    if (def->type == FAR_TEXT) {
        size_t length = text_bytes(elements, def->count - 1);
        write_bytes(writer, from, length);
        return from[length] == 0;
    }
    size_t start = writer->size;
    size_t stride = stored_bytes(def->type);
    uint8_t *to = writer_extend(writer, stride * def->count);
    bool valid = to != NULL;
    for (size_t i = 0; to && i < def->count; i++) {
        valid = pack_element(def->type, from + i * types[def->type].bytes, to + i * stride) && valid;
    }
    while (writer->size > start && writer->data[writer->size - 1] == 0) {
        writer->size--;
    }
    return valid;
}

void field_unpack_element(const field_def *def, field_value value, uint32_t index, void *element) {
    size_t stride = stored_bytes(def->type);
    size_t start = index * stride;
    uint8_t stored[STORED_POSITION_BYTES] = {0};
    if (start < value.size) {
        memcpy(stored, value.data + start, value.size - start < stride ? value.size - start : stride);
    }
    if (def->type != FAR_POSITION) {
        store_native(element, load_little_endian(stored, stride), stride);
        return;
    }
    far_position at;
    memset(&at, 0, sizeof at);
    FOR_AXES (axis) {
        at.chunk[axis] = (int64_t)load_little_endian(stored + 8 * axis, 8);
        at.local[axis] = (float)(int32_t)load_little_endian(stored + 24 + 3 * axis, 3) * LATTICE_METRES;
    }
    memcpy(element, &at, sizeof at);
}

void field_unpack(const field_def *def, field_value value, void *elements) {
    size_t bytes = types[def->type].bytes;
    memset(elements, 0, bytes * def->count);
    for (uint32_t i = 0; i < def->count && i * stored_bytes(def->type) < value.size; i++) {
        field_unpack_element(def, value, i, (uint8_t *)elements + i * bytes);
    }
}

bool field_value_is_valid(const field_def *def, field_value value) {
    size_t stride = stored_bytes(def->type);
    if (value.size > stride * def->count || (value.size && value.data[value.size - 1] == 0)) {
        return false;
    }
    if (def->type == FAR_TEXT) {
        return value.size < def->count && text_bytes((const char *)value.data, value.size) == value.size;
    }
    bool valid = true;
    for (uint32_t i = 0; valid && i * stride < value.size; i++) {
        far_position element;
        field_unpack_element(def, value, i, &element);
        valid = def->type == FAR_POSITION
                    ? position_is_valid(&element)
                    : number_is_valid(def->type, load_native((uint8_t *)&element, stride));
    }
    return valid;
}
