// A game's fields as the server stores them and as clients are sent them.
//
// A stored value is the field's elements one after another, little-endian, without its trailing zero bytes,
// so a value of all zeros is empty. A position takes 33 bytes: three of 8 for the chunk, then three of 3
// for the lattice steps. Equal values have equal bytes.
#pragma once

#include "common/base/bytes.h"
#include "common/base/memory.h"
#include "farfield/types.h"

enum {
    FIELD_NAME_BYTES = 32,
    FIELD_MAX_BYTES = 1 << 16, // of a whole struct of fields too
    FIELDS_MAX = 4096,         // that a module declares
};

// As far_visibility numbers them.
typedef enum {
    FIELD_TO_NO_ONE = 0,
    FIELD_TO_OWNER = 1,
    FIELD_TO_EVERYONE = 2
} field_visibility;

typedef struct {
    far_scope scope;
    char kind[FIELD_NAME_BYTES]; // empty unless the scope is entities
    char name[FIELD_NAME_BYTES];
    far_field_type type;
    uint32_t count; // of elements; for text, of bytes with the terminator
    field_visibility visibility;
    bool retired; // no field of the module has taken its values, which are kept and sent to no one
} field_def;

typedef ARRAY(field_def) field_def_array;

typedef struct {
    const uint8_t *data;
    size_t size;
} field_value;

// Room for one element of any type.
typedef union {
    bool truth;
    int8_t i8;
    uint8_t u8;
    int16_t i16;
    uint16_t u16;
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
    float f32;
    double f64;
    far_position at;
} any_element;

// "int32", "text", "position"; "world", "entity", "chunk", "player".
const char *field_type_name(far_field_type type);
const char *field_scope_name(far_scope scope);
// Of one element as C holds it. 0 for an unknown type.
size_t field_element_bytes(far_field_type type);

// 1 to 31 letters, digits and underscores.
bool field_name_is_valid(const char *name);
void write_field_def(byte_writer *writer, const field_def *def);
// An invalid one fails `reader`.
field_def read_field_def(byte_reader *reader);

// Appends the stored form of `count` elements as C holds them. A number that is not finite and a position
// that is not valid become zero, and text is cut where it stops being UTF-8: false when any of that happened.
bool field_pack(const field_def *def, const void *elements, byte_writer *writer);
// Whether field_pack could have written this. Check what comes from outside before unpacking it.
bool field_value_is_valid(const field_def *def, field_value value);
// Fills all `count` elements, or just one of them.
void field_unpack(const field_def *def, field_value value, void *elements);
void field_unpack_element(const field_def *def, field_value value, uint32_t index, void *element);
