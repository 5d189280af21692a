// Lets a request say how late, and by which server, it may still be carried out. A caller that has given up
// on a change then knows that a server which hung, or another in its place, will not make it after all.
//
// Clocks and deadlines are written "INSTANCE/MILLISECONDS". The instance is drawn anew at each start.
#pragma once

#include "common/base/failure.h"

#include <stdint.h>

enum {
    INSTANCE_TEXT_BYTES = 17
};

void instance_draw(char instance[INSTANCE_TEXT_BYTES]);

// Refuses a deadline that is malformed, or that is for another instance.
bool deadline_read(const char *text, const char *instance, uint64_t *deadline_ms, failure *why);
// Refuses once it has passed. 0 is no deadline.
bool deadline_check(uint64_t deadline_ms, uint64_t now_ms, failure *why);
