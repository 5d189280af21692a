// Turns a file as people save it into checked UTF-8.
#include "server/json/json_scan.h"

#include "common/base/utf8.h"

typedef enum {
    ENCODING_UTF8,
    ENCODING_UTF16_LITTLE,
    ENCODING_UTF16_BIG,
    ENCODING_UTF32
} encoding;

static bool starts_with(const uint8_t *data, size_t size, const char *prefix, size_t prefix_size) {
    return size >= prefix_size && memcmp(data, prefix, prefix_size) == 0;
}

// JSON begins with an ASCII character, so without a mark the zeros around it tell the encoding.
static encoding encoding_of(const uint8_t *data, size_t size) {
    if (starts_with(data, size, "\xff\xfe\0\0", 4) || starts_with(data, size, "\0\0\xfe\xff", 4) ||
        (size >= 4 && !data[1] && !data[2] && !data[0] != !data[3])) {
        return ENCODING_UTF32;
    }
    if (starts_with(data, size, "\xff\xfe", 2) || (size >= 2 && data[0] && !data[1])) {
        return ENCODING_UTF16_LITTLE;
    }
    if (starts_with(data, size, "\xfe\xff", 2) || (size >= 2 && !data[0] && data[1])) {
        return ENCODING_UTF16_BIG;
    }
    return ENCODING_UTF8;
}

static void write_character(byte_writer *text, uint32_t code) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned more = (unsigned)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    write_u8(text, (uint8_t)(leads[more] | code >> (6 * more)));
    while (more-- > 0) {
        write_u8(text, (uint8_t)(0x80 | ((code >> (6 * more)) & 0x3f)));
    }
}

static uint32_t unit_at(const uint8_t *data, bool big) {
    return big ? (uint32_t)data[0] << 8 | data[1] : (uint32_t)data[1] << 8 | data[0];
}

static bool decode_utf16(const uint8_t *data, size_t size, bool big, byte_writer *text, failure *why) {
    for (size_t at = 0; at + 1 < size; at += 2) {
        uint32_t code = unit_at(data + at, big);
        if ((code & 0xfc00) == 0xd800 && at + 3 < size && (unit_at(data + at + 2, big) & 0xfc00) == 0xdc00) {
            at += 2;
            code = 0x10000 + ((code & 0x3ff) << 10) + (unit_at(data + at, big) & 0x3ff);
        } else if ((code & 0xf800) == 0xd800) {
            return refuse(why, FAILURE_INVALID, NULL, "the text is UTF-16, but has half a surrogate pair");
        }
        if (code != 0xfeff || text->size > 0) {
            write_character(text, code);
        }
    }
    return size % 2 == 0 ||
           refuse(why, FAILURE_INVALID, NULL, "the text begins as UTF-16, but has an odd number of bytes");
}

// Cuts `text` off at its first fault.
static bool check_utf8(byte_writer *text, failure *why) {
    for (size_t at = 0; at < text->size;) {
        uint8_t lead = text->data[at];
        size_t bytes =
            lead < 0x80 ? lead != 0 : utf8_character_bytes((char *)text->data + at, text->size - at);
        if (bytes == 0) {
            text->size = at;
            return lead ? refuse(why, FAILURE_INVALID, NULL,
                                 "byte 0x%02x is not valid UTF-8; save the text as UTF-8", lead)
                        : refuse(why, FAILURE_INVALID, NULL, "the text holds a NUL byte");
        }
        at += bytes;
    }
    return true;
}

static bool transcode(const uint8_t *data, size_t size, byte_writer *text, failure *why) {
    encoding found = encoding_of(data, size);
    if (found == ENCODING_UTF32) {
        return refuse(why, FAILURE_INVALID, NULL, "the text looks like UTF-32; save it as UTF-8");
    }
    if (found != ENCODING_UTF8) {
        return decode_utf16(data, size, found == ENCODING_UTF16_BIG, text, why);
    }
    while (starts_with(data, size, "\xef\xbb\xbf", 3)) {
        data += 3;
        size -= 3;
    }
    if (size > 0) {
        write_bytes(text, data, size);
    }
    return true;
}

bool json_decode(const void *data, size_t size, byte_writer *text, json_place *place, failure *why) {
    *text = (byte_writer){0};
    bool decoded = transcode(data, size, text, why) && check_utf8(text, why);
    write_u8(text, 0);
    text->size--;
    if (!decoded && place) {
        *place = json_place_of((const char *)text->data, text->size);
    }
    return decoded;
}

json_place json_place_of(const char *text, size_t offset) {
    json_place place = {1, 1};
    for (size_t at = 0; at < offset; at++) {
        if (text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n')) {
            place = (json_place){place.line + 1, 1};
        } else if (((uint8_t)text[at] & 0xc0) != 0x80) {
            place.column++;
        }
    }
    return place;
}
