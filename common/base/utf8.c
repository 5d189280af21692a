// Checks UTF-8.
#include "common/base/utf8.h"

#include <stdint.h>
#include <string.h>

size_t utf8_character_bytes(const char *text, size_t size) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (size == 0) {
        return 0;
    }
    uint8_t lead = (uint8_t)text[0];
    if (lead < 0x80) {
        return 1;
    }
    size_t bytes = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead > 0xf4 || bytes > size) {
        return 0;
    }
    uint32_t code = lead & (0x7fu >> bytes);
    for (size_t i = 1; i < bytes; i++) {
        if (((uint8_t)text[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | ((uint8_t)text[i] & 0x3fu);
    }
    return code < least[bytes] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ? 0 : bytes;
}

bool utf8_is_valid(const char *text, size_t capacity) {
    const char *end = memchr(text, 0, capacity);
    while (end && text < end) {
        size_t bytes = utf8_character_bytes(text, (size_t)(end - text));
        if (bytes == 0) {
            return false;
        }
        text += bytes;
    }
    return end != NULL;
}

void utf8_mend(char *text) {
    for (const char *end = text + strlen(text); text < end;) {
        size_t bytes = utf8_character_bytes(text, (size_t)(end - text));
        if (bytes == 0) {
            *text++ = '?';
        }
        text += bytes;
    }
}
