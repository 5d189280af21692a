// Writes and reads packet headers, record heads and introductions.
#include "protocol/snapshot/packet.h"

#include "common/base/ensure.h"
#include "common/base/utf8.h"

enum {
    SECTION_END = 0,
    SECTION_PARAMETERS = 1,
    SECTION_OWN = 2,
    SECTION_BYTES_MAX = SNAPSHOT_OWN_EXTRA_BYTES + 128,
    ID_LOW_BITS = 24,
    ID_LOW_ORDER = 14,
};

static void write_section(byte_writer *writer, uint8_t tag, const byte_writer *contents) {
    ENSURE(!contents->failed);
    write_u8(writer, tag);
    write_varint(writer, contents->size);
    write_bytes(writer, contents->data, contents->size);
}

void write_packet_header(byte_writer *writer, const packet_header *header) {
    write_u8(writer, header->part | header->flags);
    write_varint(writer, header->number);
    write_varint(writer, header->tick);
    FOR_AXES (axis) {
        write_signed_varint(writer, slab_of_chunk(header->centre[axis]));
        write_u8(writer, (uint8_t)(header->centre[axis] & (FAR_SLAB_CHUNKS - 1)));
    }
    uint8_t room[SECTION_BYTES_MAX];
    if (header->has_parameters) {
        byte_writer section = writer_over(room, sizeof room);
        write_varint(&section, header->parameters.position_bits);
        write_varint(&section, header->parameters.rotation_bits);
        write_varint(&section, header->parameters.tick_rate);
        FOR_AXES (axis) {
            write_signed_varint(&section, header->parameters.gravity[axis]);
        }
        write_section(writer, SECTION_PARAMETERS, &section);
    }
    if (header->has_own) {
        byte_writer section = writer_over(room, sizeof room);
        write_varint(&section, header->own.id);
        write_body_state(&section, &header->own.state);
        write_u8(&section, header->own.asleep);
        write_bytes(&section, header->own.extra, header->own.extra_bytes);
        write_section(writer, SECTION_OWN, &section);
    }
    write_u8(writer, SECTION_END);
}

static int64_t read_signed_within(byte_reader *reader, int64_t least, int64_t most) {
    int64_t value = read_signed_varint(reader);
    reader->failed |= value < least || value > most;
    return reader->failed ? 0 : value;
}

static void read_parameters(byte_reader *section, snapshot_parameters *parameters) {
    parameters->position_bits = (uint32_t)read_varint_up_to(section, LATTICE_BITS);
    parameters->rotation_bits = (uint32_t)read_varint_up_to(section, 15);
    parameters->tick_rate = (uint32_t)read_varint_up_to(section, UINT16_MAX);
    FOR_AXES (axis) {
        parameters->gravity[axis] =
            (int32_t)read_signed_within(section, -GRAVITY_STEPS_MAX, GRAVITY_STEPS_MAX);
    }
    section->failed |=
        parameters->position_bits < 4 || parameters->rotation_bits < 6 || !parameters->tick_rate;
}

// The state is taken as it is, for a client's prediction must start from the very same bits.
static void read_own(byte_reader *section, snapshot_own *own) {
    own->id = read_varint(section);
    own->state.position = read_position(section);
    far_vec3 imaginary = read_vec3(section);
    own->state.rotation = (far_quat){imaginary.x, imaginary.y, imaginary.z, read_f32(section)};
    own->state.velocity = read_vec3(section);
    own->state.angular_velocity = read_vec3(section);
    own->asleep = read_varint_up_to(section, 1);
    section->failed |= !own->id || reader_left(section) > SNAPSHOT_OWN_EXTRA_BYTES;
    own->extra_bytes = section->failed ? 0 : (uint16_t)reader_left(section);
    read_bytes(section, own->extra, own->extra_bytes);
}

void read_packet_header(byte_reader *reader, packet_header *header) {
    uint8_t first = read_u8(reader);
    header->part = first & (SNAPSHOT_PARTS_MAX - 1);
    header->flags = first ^ header->part;
    header->number = read_varint(reader);
    header->tick = read_varint(reader);
    reader->failed |= !header->number || (header->flags && header->flags != PACKET_LAST &&
                                          header->flags != (PACKET_LAST | PACKET_COMPLETE));
    FOR_AXES (axis) {
        int64_t slab =
            read_signed_within(reader, slab_of_chunk(-CHUNK_LIMIT), slab_of_chunk(CHUNK_LIMIT - 1));
        header->centre[axis] =
            slab * FAR_SLAB_CHUNKS + (int64_t)read_varint_up_to(reader, FAR_SLAB_CHUNKS - 1);
    }
    header->has_parameters = header->has_own = false;
    for (uint8_t tag = read_u8(reader); tag != SECTION_END; tag = read_u8(reader)) {
        size_t bytes = (size_t)read_varint_up_to(reader, SNAPSHOT_PACKET_BYTES);
        byte_reader section = reader_over(reader_take(reader, bytes), bytes);
        section.failed = reader->failed;
        if (tag == SECTION_PARAMETERS) {
            header->has_parameters = true;
            read_parameters(&section, &header->parameters);
        } else if (tag == SECTION_OWN) {
            header->has_own = true;
            header->own.tick = header->tick;
            read_own(&section, &header->own);
        }
        reader->failed |= section.failed;
    }
}

record_type take_record_head(bit_reader *reader, record_cursor *cursor) {
    uint64_t type = RECORD_DELTA;
    uint32_t gap = 0;
    if (take_bits(reader, 1)) {
        reader->failed |= !cursor->age;
    } else if (take_bits(reader, 1)) {
        reader->failed |= !cursor->age;
        gap = 1 + (uint32_t)take_golomb(reader, 2, SNAPSHOT_ENTITIES_MAX);
    } else {
        type = take_bits(reader, RECORD_END_BITS - 2);
        if (type == RECORD_END) {
            return RECORD_END;
        }
        gap = (uint32_t)take_golomb(reader, 1, SNAPSHOT_ENTITIES_MAX);
        if (type == RECORD_DELTA) {
            cursor->age = 1 + (uint32_t)take_golomb(reader, 1, BASELINE_AGE_MAX - 1);
        }
    }
    cursor->next_handle += gap + 1;
    reader->failed |= type > RECORD_DESTROYED || cursor->next_handle > SNAPSHOT_ENTITIES_MAX;
    return reader->failed ? RECORD_END : (record_type)type;
}

void introduction_define(introduction *intro, const char *kind, const body_def *body) {
    byte_writer writer = writer_over(intro->def, DEF_BYTES_MAX);
    write_text(&writer, kind);
    write_body_def(&writer, body);
    ENSURE(!writer.failed);
    intro->def_bytes = (uint8_t)writer.size;
    memset(intro->def + writer.size, 0, BITS_SLACK_BYTES);
}

bool introduction_read_def(const introduction *intro, snapshot_def *def) {
    byte_reader reader = reader_over(intro->def, intro->def_bytes);
    read_text(&reader, def->kind, sizeof def->kind);
    def->body = read_body_def(&reader);
    return !reader.failed && def->kind[0] && utf8_is_valid(def->kind, sizeof def->kind);
}

void put_introduction(bit_writer *writer, const introduction *intro) {
    put_golomb(writer, low_bits(intro->id, ID_LOW_BITS), ID_LOW_ORDER);
    put_golomb(writer, intro->id >> ID_LOW_BITS, 0);
    put_golomb(writer, intro->def_slot, 1);
    put_golomb(writer, intro->def_bytes, 0);
    put_bit_string(writer, intro->def, (size_t)intro->def_bytes * 8);
}

void take_introduction(bit_reader *reader, introduction *intro) {
    intro->id = take_golomb(reader, ID_LOW_ORDER, low_bits(UINT64_MAX, ID_LOW_BITS));
    intro->id |= take_golomb(reader, 0, UINT64_MAX >> ID_LOW_BITS) << ID_LOW_BITS;
    intro->def_slot = (uint32_t)take_golomb(reader, 1, DEF_SLOTS);
    intro->def_bytes = (uint8_t)take_golomb(reader, 0, DEF_BYTES_MAX);
    for (size_t i = 0; i < intro->def_bytes; i++) {
        intro->def[i] = (uint8_t)take_bits(reader, 8);
    }
    reader->failed |= !intro->id || (intro->def_slot == DEF_SLOTS && !intro->def_bytes);
}
