// Breaks compact JSON into lines.
#include "server/json/json_indent.h"

#include <string.h>

enum {
    LINE_VALUE_MAX_BYTES = 200
};

// Past one string, or past one byte of anything else.
static const char *skip_token(const char *at) {
    if (*at == '"') {
        for (at++; *at != '"'; at++) {
            at += *at == '\\';
        }
    }
    return at + 1;
}

static bool fits_a_line(const char *opener) {
    int depth = 0;
    for (const char *at = opener; at - opener < LINE_VALUE_MAX_BYTES; at = skip_token(at)) {
        depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        if (depth == 0) {
            return true;
        }
    }
    return false;
}

static void break_line(byte_writer *out, int depth) {
    write_u8(out, '\n');
    for (int i = 0; i < 2 * depth; i++) {
        write_u8(out, ' ');
    }
}

byte_writer json_indent(json_writer *compact) {
    byte_writer out = {0};
    int depth = 0;
    int spread = 0; // how many of the open containers take several lines
    for (const char *at = json_writer_text(compact); *at; at = skip_token(at)) {
        if ((*at == ']' || *at == '}') && depth-- == spread) {
            break_line(&out, --spread);
        }
        write_bytes(&out, at, (size_t)(skip_token(at) - at));
        if ((*at == '[' || *at == '{') && depth++ == spread && !fits_a_line(at)) {
            break_line(&out, ++spread);
        } else if (*at == ',' && depth == spread) {
            break_line(&out, spread);
        } else if (*at == ',' || *at == ':') {
            write_u8(&out, ' ');
        }
    }
    write_bytes(&out, "\n", 2);
    out.size--;
    return out;
}
