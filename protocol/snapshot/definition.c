// A property is sent only when it differs from its default, so a new one costs other bodies nothing.
#include "protocol/snapshot/definition.h"

#include "common/base/ensure.h"
#include "common/base/utf8.h"

// Packets hold these numbers. A row of BODY_PROPERTIES has the number of its change bit as its tag.
enum {
    TAG_MOTION = 1,
    TAG_CHARACTER = 2,
    TAG_PASSES_CHARACTERS = 3,
};

enum {
    PROPERTIES_BYTES_MAX = (TAG_PASSES_CHARACTERS + BODY_PROPERTY_COUNT) * (2 + sizeof(uint32_t))
};

void write_part(byte_writer *writer, const uint8_t *data, size_t size) {
    write_varint(writer, size);
    if (size) {
        write_bytes(writer, data, size);
    }
}

byte_reader read_part(byte_reader *reader) {
    size_t size = (size_t)read_varint_up_to(reader, reader_left(reader));
    const uint8_t *data = reader_take(reader, size);
    return reader_over(data, reader->failed ? 0 : size);
}

static uint64_t tag_of(const body_property *property) {
    return (uint64_t)__builtin_ctz(property->change);
}

static void write_property(byte_writer *writer, uint64_t tag, uint32_t value, uint32_t usual) {
    if (value == usual) {
        return;
    }
    uint8_t bytes[sizeof value];
    size_t size = 0;
    for (; value; value >>= 8) {
        bytes[size++] = (uint8_t)value;
    }
    write_varint(writer, tag);
    write_part(writer, bytes, size);
}

void write_wire_body(byte_writer *writer, const body_def *body) {
    const basis unturned = basis_of(QUAT_IDENTITY);
    write_vec3(writer, shape_reach(&body->form, &unturned));
    write_shape(writer, &body->form);

    uint8_t bytes[PROPERTIES_BYTES_MAX];
    byte_writer properties = writer_over(bytes, sizeof bytes);
    const body_def usual = body_def_default();
    write_property(&properties, TAG_MOTION, body->motion, usual.motion);
    write_property(&properties, TAG_CHARACTER, body->character, usual.character);
    write_property(&properties, TAG_PASSES_CHARACTERS, body->passes_characters, usual.passes_characters);
    for (size_t i = 0; i < BODY_PROPERTY_COUNT; i++) {
        const body_property *row = &body_properties[i];
        write_property(&properties, tag_of(row), body_property_get(row, body),
                       body_property_get(row, &usual));
    }
    ENSURE(!properties.failed);
    write_part(writer, properties.data, properties.size);
}

static const body_property *property_of_tag(uint64_t tag) {
    for (size_t i = 0; i < BODY_PROPERTY_COUNT; i++) {
        if (tag_of(&body_properties[i]) == tag) {
            return &body_properties[i];
        }
    }
    return NULL;
}

// False when it is malformed.
static bool take_property(uint64_t tag, byte_reader value, body_def *body, unknown_parts *unknown) {
    const body_property *row = property_of_tag(tag);
    if (!row && tag > TAG_PASSES_CHARACTERS) {
        unknown->property = true;
        return true;
    }
    if (tag == 0 || value.size > sizeof(uint32_t)) {
        return false;
    }
    uint32_t word = (uint32_t)load_little_endian(value.data, value.size);
    if (row) {
        body_property_set(row, body, word);
        return row->type != PROPERTY_BOOL || word <= 1;
    }
    if (tag == TAG_MOTION) {
        unknown->property |= word > MOTION_KINEMATIC;
        body->motion = word > MOTION_KINEMATIC ? MOTION_KINEMATIC : (body_motion)word;
        return true;
    }
    *(tag == TAG_CHARACTER ? &body->character : &body->passes_characters) = word;
    return word <= 1;
}

// Leaves `form` alone when it is not known, and returns its type then; otherwise 0.
static uint16_t take_shape(byte_reader *reader, shape *form) {
    byte_reader attempt = *reader;
    shape known = read_shape(&attempt);
    uint16_t type = (uint16_t)read_varint_up_to(reader, UINT16_MAX);
    (void)read_part(reader);
    if (attempt.unknown) {
        return type;
    }
    reader->failed |= attempt.failed;
    *form = known;
    return 0;
}

static float within_shape_limits(float metres) {
    return float_clamp(metres, SHAPE_MIN_METRES, SHAPE_MAX_METRES);
}

body_def read_wire_body(byte_reader *reader, unknown_parts *unknown) {
    body_def body = body_def_default();
    far_vec3 bounds = read_vec3(reader);
    reader->failed |= bounds.x < 0 || bounds.y < 0 || bounds.z < 0;
    *unknown = (unknown_parts){.shape = take_shape(reader, &body.form)};
    byte_reader properties = read_part(reader);
    while (!reader->failed && reader_left(&properties) > 0) {
        uint64_t tag = read_varint(&properties);
        byte_reader value = read_part(&properties);
        reader->failed = properties.failed || !take_property(tag, value, &body, unknown);
    }
    reader->failed = reader->failed || !body_def_check(&body, NULL);
    // Only after the check, since the box around a dynamic body may reach further than such a body can.
    if (unknown->shape) {
        body.form = shape_box(vec3(within_shape_limits(bounds.x), within_shape_limits(bounds.y),
                                   within_shape_limits(bounds.z)));
    }
    return body;
}

void write_snapshot_def(byte_writer *writer, const char *kind, const body_def *body) {
    write_wire_body(writer, body);
    write_text(writer, kind);
}

snapshot_def read_snapshot_def(byte_reader *reader) {
    snapshot_def def = {0};
    def.body = read_wire_body(reader, &def.unknown);
    read_text(reader, def.kind, sizeof def.kind);
    reader->failed |= !def.kind[0] || !utf8_is_valid(def.kind, sizeof def.kind);
    return def;
}

bool snapshot_defs_equal(const snapshot_def *a, const snapshot_def *b) {
    return strcmp(a->kind, b->kind) == 0 && body_defs_equal(&a->body, &b->body) &&
           a->unknown.shape == b->unknown.shape && a->unknown.property == b->unknown.property;
}
