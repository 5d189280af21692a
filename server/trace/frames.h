// Splits a file into checked records, and tells a torn tail from damage.
#pragma once

#include "server/trace/disk.h"
#include "server/trace/format.h"

typedef struct {
    const disk *store;
    char name[DISK_NAME_BYTES];
    int file;
    uint32_t version;   // of the format
    byte_writer window; // the bytes from window_offset on
    uint64_t window_offset;
    uint64_t offset; // of the next record
    // Once the end has been seen it stays the end, so a file that is growing reads as it was then.
    bool saw_end;
} frame_reader;

typedef struct {
    uint8_t type;
    uint64_t offset;
    byte_reader payload; // valid until the next call
} frame;

typedef enum {
    FRAME_WHOLE,
    FRAME_END,    // no bytes are left
    FRAME_BROKEN, // cut short, or failing its checksum
    FRAME_FAILED, // the disk could not be read
} frame_status;

// Checks the signature and the version.
bool frames_open(frame_reader *reader, const disk *store, const char *name, failure *why);
void frames_close(frame_reader *reader);
void frames_seek(frame_reader *reader, uint64_t offset);
// Stays where it is unless the record is whole.
frame_status frames_next(frame_reader *reader, frame *next, failure *why);
// Moves from a broken record past the next barrier, or else to the end of the file, where `found` is false.
bool frames_find_barrier(frame_reader *reader, uint64_t lineage, bool *found, failure *why);
// "PATH is damaged at byte OFFSET: WHAT". Returns false.
bool frames_refuse(const frame_reader *reader, uint64_t offset, const char *what, failure *why);

// A keyframe may decompress to SAVE_SECTION_MAX_BYTES and this many times its size, so that a small file
// cannot fill memory. A writer stores a section as it is when compressing it would pass that.
enum {
    KEYFRAME_EXPANSION_MAX = 64
};

typedef struct {
    uint64_t plain_bytes, stored_bytes;
} keyframe_tally;

// False, with nothing added, for a section that would pass the limit.
bool keyframe_tally_add(keyframe_tally *tally, size_t plain_bytes, size_t stored_bytes);
