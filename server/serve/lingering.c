// A lingering close: reads and discards for a while, and only then closes.
#include "server/serve/lingering.h"

#include "protocol/netcode/netcode.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    READ_BYTES = 65536,
    READS_A_TURN = 64
};

void lingering_add(lingering *set, int descriptor, uint64_t now_ns) {
    int copy = set->count < LINGERING_MAX ? fcntl(descriptor, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy >= 0) {
        set->sockets[set->count].descriptor = copy;
        set->sockets[set->count++].until_ns = now_ns + LINGERING_SECONDS * NS_PER_SECOND;
    }
}

// False at the end of the stream.
static bool discard_input(int descriptor) {
    char discarded[READ_BYTES];
    ssize_t got = 1;
    for (int reads = 0; got > 0 && reads < READS_A_TURN; reads++) {
        got = recv(descriptor, discarded, sizeof discarded, MSG_DONTWAIT);
    }
    return got > 0 || (got < 0 && errno == EAGAIN);
}

void lingering_drain(lingering *set, uint64_t now_ns) {
    for (size_t i = 0; i < set->count;) {
        if (now_ns < set->sockets[i].until_ns && discard_input(set->sockets[i].descriptor)) {
            i++;
        } else {
            (void)close(set->sockets[i].descriptor);
            set->sockets[i] = set->sockets[--set->count];
        }
    }
}
