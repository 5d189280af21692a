// Version 1 codes commands as version 2 does.
#include "server/legacy/trace.h"

void legacy_translate_commands(byte_reader *old, byte_writer *out) {
    size_t bytes = reader_left(old);
    write_bytes(out, reader_take(old, bytes), bytes);
}
