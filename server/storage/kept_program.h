// A data directory keeps the program that is writing its newest trace. After a crash the end of that trace is
// only commands, which no other program need play alike, so a later release has the kept one turn them into a
// keyframe.
#pragma once

#include "server/assets/content_store.h"

extern const content_kind PROGRAM_CONTENT;

// The folder within a data directory where program_close_trace leaves that keyframe.
#define CLOSED_FOLDER "closed.partial"
#define CLOSED_EVENTS CLOSED_FOLDER "/events.jsonl"

// Call it before the first keyframe, and kept_program_drop_others once that is durable.
bool kept_program_put(const real_disk *folder, content_id *id, failure *why);
void kept_program_drop_others(const real_disk *folder, const content_id *id);

// Runs `trace branch` on the pinned `folder`, with the program at `path`. For NULL it is a kept program other
// than this one, and FAILURE_NOT_FOUND says that there is none.
bool program_close_trace(const real_disk *folder, const char *path, failure *why);
// After that, has the same program write the events of one trace to CLOSED_EVENTS.
bool program_print_events(const real_disk *folder, const char *path, const char *trace, failure *why);
