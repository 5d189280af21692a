// Walks a trace's records without understanding them.
#include "tests/support/trace_rewrite.h"

#include "server/trace/writer.h"
#include "tests/support/scratch.h"

const char *rewrite_trace(const char *trace, record_edit *edit, const char *path) {
    size_t size = 0;
    const char *bytes = scratch_read(trace, &size);
    byte_reader in = reader_over(bytes, size);
    byte_writer out = {0};
    write_bytes(&out, reader_take(&in, TRACE_PREAMBLE_BYTES), TRACE_PREAMBLE_BYTES);
    while (reader_left(&in) && !in.failed) {
        size_t offset = in.offset;
        uint8_t type = read_u8(&in);
        size_t payload_bytes = (size_t)read_varint(&in);
        const uint8_t *payload = reader_take(&in, payload_bytes);
        (void)read_u32(&in);
        if (in.failed) {
            write_bytes(&out, bytes + offset, size - offset);
        } else {
            size_t start = record_begin(&out, (record_type)type);
            write_bytes(&out, payload, payload_bytes);
            edit(type, out.data + out.size - payload_bytes, payload_bytes);
            record_end(&out, start);
        }
    }
    scratch_write(path, out.data, out.size);
    writer_free(&out);
    return path;
}

void raise_revision(uint8_t type, uint8_t *payload, size_t size) {
    if (type == RECORD_HEADER && size > 4) {
        store_little_endian(payload, SIMULATION_REVISION + 1, 4);
    }
}
