// The snapshot coder. A snapshot tells one client what has changed among the entities in its view.
// docs/snapshots.md specifies every bit; this is the plan of it.
//
// A snapshot is up to 32 packets. Any of them may be lost, repeated or late, and none is ever sent again. So
// each packet decodes alone, given only what the client has acknowledged, and a client applies all of a
// packet or none of it. A packet is a header of whole bytes, and then records packed as bits:
//
//   header    1 byte     the part's number, and whether it is the last and the snapshot is complete
//             varint     the snapshot's number
//             varint     the tick
//             3 axes     the chunk at the centre of the client's window; other chunks are relative to it
//             sections   each a tag, a length and its bytes, and then a tag of 0
//                          1  the precision, tick rate and gravity, until they are acknowledged
//                          2  the avatar to the bit, with what prediction needs (avatar_state.h)
//
//   records   head       the type, and how many handles were skipped since the record before
//               ENTER    the id | an index in the table of definitions | the definition, if new | a state
//               STATE    an exact pose for an entity at rest, or else a whole motion
//               DELTA    the baseline's age | how many more deltas share this head | residuals for each
//               LEFT or DESTROYED, with nothing more
//             ...
//             END, and zeros up to a whole byte
//
// Four things keep it small. An entity goes by a handle, a small number that is this client's own, and its id
// is sent only as it enters. Alike entities share one definition (definition.h). An entity at rest is sent
// exactly, and then costs nothing. A moving one is rounded to a motion (motion.h) and sent as a delta: both
// ends take a baseline, which is its motion in a snapshot that the client acknowledged, and carry that
// forward by its velocity, its spin and gravity. Only the error of that guess is written (state_code.c). The
// guess is made in integers, so the two ends agree on any machine, and errors never add up.
//
// This file writes and reads the headers, heads and introductions. server/replication chooses the records.
// store.c applies them at the client, and baselines.h keeps the motions that later deltas may name.
#include "protocol/snapshot/packet.h"

#include "common/base/ensure.h"
#include "protocol/channel/payload.h"

enum {
    SECTION_END = 0,
    SECTION_PARAMETERS = 1,
    SECTION_OWN = 2,
    SECTION_BYTES_MAX = SNAPSHOT_OWN_EXTRA_BYTES + 128,
    OWN_FLOATS = 10,
    ID_LENGTH_BITS = 6,
};

static void write_section(byte_writer *writer, uint8_t tag, const byte_writer *contents) {
    ENSURE(!contents->failed);
    write_u8(writer, tag);
    write_part(writer, contents->data, contents->size);
}

// Floats whose bits are all 0 are left out, as many of a character's are.
static void write_own(byte_writer *section, const snapshot_own *own) {
    far_quat q = own->state.rotation;
    far_vec3 v = own->state.velocity;
    far_vec3 spin = own->state.angular_velocity;
    const float values[OWN_FLOATS] = {q.x, q.y, q.z, q.w, v.x, v.y, v.z, spin.x, spin.y, spin.z};
    unsigned mask = (unsigned)own->asleep << OWN_FLOATS;
    for (int i = 0; i < OWN_FLOATS; i++) {
        mask |= (unsigned)(float_bits(values[i]) != 0) << i;
    }
    write_varint(section, own->id);
    write_position(section, &own->state.position);
    write_u16(section, (uint16_t)mask);
    for (int i = 0; i < OWN_FLOATS; i++) {
        if (mask >> i & 1) {
            write_f32(section, values[i]);
        }
    }
    write_bytes(section, own->extra, own->extra_bytes);
}

void write_packet_header(byte_writer *writer, const packet_header *header) {
    write_u8(writer, header->part | header->flags);
    write_varint(writer, header->number);
    write_varint(writer, header->tick);
    FOR_AXES (axis) {
        write_signed_varint(writer, slab_of_chunk(header->centre.along[axis]));
        write_u8(writer, (uint8_t)(header->centre.along[axis] & (FAR_SLAB_CHUNKS - 1)));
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
        write_own(&section, &header->own);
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

static void read_own(byte_reader *section, snapshot_own *own) {
    own->id = read_varint(section);
    own->state.position = read_position(section);
    uint16_t mask = read_u16(section);
    float v[OWN_FLOATS];
    for (int i = 0; i < OWN_FLOATS; i++) {
        v[i] = mask >> i & 1 ? read_f32(section) : 0;
    }
    own->state.rotation = (far_quat){v[0], v[1], v[2], v[3]};
    own->state.velocity = vec3(v[4], v[5], v[6]);
    own->state.angular_velocity = vec3(v[7], v[8], v[9]);
    own->asleep = mask >> OWN_FLOATS & 1;
    section->failed |= !own->id || reader_left(section) > SNAPSHOT_OWN_EXTRA_BYTES;
    own->extra_bytes = section->failed ? 0 : (uint16_t)reader_left(section);
    read_bytes(section, own->extra, own->extra_bytes);
}

void read_packet_header(byte_reader *reader, packet_header *header) {
    uint8_t first = read_u8(reader);
    header->part = first & (SNAPSHOT_PARTS_MAX - 1);
    header->flags = first ^ header->part;
    header->number = read_varint(reader);
    header->tick = read_varint_up_to(reader, TICK_LIMIT - 1);
    reader->failed |= !header->number || (header->flags && header->flags != PACKET_LAST &&
                                          header->flags != (PACKET_LAST | PACKET_COMPLETE));
    FOR_AXES (axis) {
        int64_t slab =
            read_signed_within(reader, slab_of_chunk(-CHUNK_LIMIT), slab_of_chunk(CHUNK_LIMIT - 1));
        header->centre.along[axis] =
            slab * FAR_SLAB_CHUNKS + (int64_t)read_varint_up_to(reader, FAR_SLAB_CHUNKS - 1);
    }
    header->has_parameters = header->has_own = false;
    for (uint8_t tag = read_u8(reader); tag != SECTION_END; tag = read_u8(reader)) {
        byte_reader section = read_part(reader);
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

record_head take_record_head(bit_reader *reader, record_cursor *cursor) {
    bool usual = take_bits(reader, 1);
    uint64_t type = usual ? RECORD_DELTA : take_bits(reader, RECORD_END_BITS - 1);
    record_head head = {.type = RECORD_END};
    if (type == RECORD_END) {
        return head;
    }
    head.handle = cursor->next_handle + (uint32_t)take_golomb(reader, 1, SNAPSHOT_ENTITIES_MAX);
    if (type == RECORD_DELTA) {
        head.age = usual ? cursor->usual_age : 1 + (uint32_t)take_golomb(reader, 2, BASELINE_AGE_MAX - 1);
        head.more = (uint32_t)take_golomb(reader, 0, SNAPSHOT_ENTITIES_MAX);
        reader->failed |= !head.age;
    }
    reader->failed |= type > RECORD_DESTROYED || head.handle + head.more >= SNAPSHOT_ENTITIES_MAX;
    head.type = reader->failed ? RECORD_END : (entity_record_type)type;
    pass_record_head(cursor, &head);
    return head;
}

void introduction_define(introduction *intro, const char *kind, const body_def *body) {
    byte_writer writer = writer_over(intro->def, DEF_BYTES_MAX);
    write_snapshot_def(&writer, kind, body);
    ENSURE(!writer.failed);
    intro->def_bytes = (uint8_t)writer.size;
    memset(intro->def + writer.size, 0, BITS_SLACK_BYTES);
}

void put_introduction(bit_writer *writer, const introduction *intro) {
    ENSURE(intro->id != 0);
    unsigned below_top = bit_length(intro->id) - 1;
    put_bits(writer, below_top, ID_LENGTH_BITS);
    put_wide_bits(writer, low_bits(intro->id, below_top), below_top);
    put_golomb(writer, intro->def_index, 1);
    put_golomb(writer, intro->def_bytes, 0);
    put_bit_string(writer, intro->def, (size_t)intro->def_bytes * 8);
}

void take_introduction(bit_reader *reader, introduction *intro) {
    unsigned below_top = (unsigned)take_bits(reader, ID_LENGTH_BITS);
    intro->id = (far_id)1 << below_top | take_wide_bits(reader, below_top);
    intro->def_index = (uint32_t)take_golomb(reader, 1, DEF_TABLE_SIZE);
    intro->def_bytes = (uint8_t)take_golomb(reader, 0, DEF_BYTES_MAX);
    for (size_t i = 0; i < intro->def_bytes; i++) {
        intro->def[i] = (uint8_t)take_bits(reader, 8);
    }
    reader->failed |= intro->def_index == DEF_TABLE_SIZE && !intro->def_bytes;
}
