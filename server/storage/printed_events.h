// Reads back the lines that `farfield replay --events` prints.
#pragma once

#include "server/os/real_disk.h"
#include "server/trace/event_notes.h"

// Adds those with ids above `after`.
bool read_printed_events(const real_disk *folder, const char *name, uint64_t after, event_backlog *events,
                         failure *why);
