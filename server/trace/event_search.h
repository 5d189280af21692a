// Reads events back from a data directory's traces, a stretch at a time. Its server may be running.
#pragma once

#include "server/trace/disk.h"
#include "server/trace/event_notes.h"

// Where the last stretch ended. Zero is nowhere yet. It holds no file and no memory.
typedef struct {
    uint64_t sequence; // of a trace
    uint64_t lineage;
    uint64_t offset; // 0 once that trace has been read to its end
} event_bookmark;

typedef struct {
    uint64_t after, last;  // the ids that are wanted
    uint64_t budget_bytes; // of records to read, which one record may exceed
    // Gets each event once, in order of id.
    void (*found)(void *context, const game_event *event);
    void *context;
} event_query;

typedef enum {
    EVENT_SEARCH_PAUSED,   // ask again, after the last that was found
    EVENT_SEARCH_FINISHED, // the traces have no more of them
    EVENT_SEARCH_FAILED,   // the disk could not be read
} event_search_status;

// Passes over damage, and over traces that have been dropped.
event_search_status event_search(const disk *store, event_query query, event_bookmark *place, failure *why);
