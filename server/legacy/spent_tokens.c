// Gives each old token no client and no time to return.
#include "server/legacy/spent_tokens.h"

enum {
    MAGIC_BYTES = 8,
    OLD_RECORD_BYTES = 16 + 8 // the MAC and the expiry
};

void legacy_translate_spent_tokens(byte_writer *contents) {
    byte_reader old = reader_over(contents->data, contents->size);
    if (old.size < MAGIC_BYTES || memcmp(reader_take(&old, MAGIC_BYTES), "FARSPNT1", MAGIC_BYTES) != 0) {
        return;
    }
    byte_writer out = {0};
    write_bytes(&out, "FARSPNT2", MAGIC_BYTES);
    while (reader_left(&old) >= OLD_RECORD_BYTES) {
        write_bytes(&out, reader_take(&old, OLD_RECORD_BYTES), OLD_RECORD_BYTES);
        write_u64(&out, 0);
        write_u32(&out, 0);
    }
    writer_free(contents);
    *contents = out;
}
