// Keeps reading from connections that were answered before their request had all arrived. Closing one
// with unread data resets it, and its client, still sending, would never see the answer.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    LINGERING_MAX = 8,
    LINGERING_SECONDS = 5,
};

// Zero is empty.
typedef struct {
    struct {
        int descriptor;
        uint64_t until_ns;
    } sockets[LINGERING_MAX];
    size_t count;
} lingering;

// Holds the socket open by a descriptor of its own. Does nothing when there are too many already.
void lingering_add(lingering *set, int descriptor, uint64_t now_ns);
// Throws away what has arrived, and closes those that have ended or whose time is up. Call it often.
void lingering_drain(lingering *set, uint64_t now_ns);
