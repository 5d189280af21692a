// Remembers each peer's packet information (RFC 3542), and attaches it to what is sent back.
#include "server/serve/reply_source.h"

#include "common/base/bytes.h"
#include "common/base/memory.h"
#include "common/base/random.h"
#include "server/os/clock.h"

enum {
    SETS = 8192,
    WAYS = 8
};

typedef struct {
    net_address peer;
    union {
        struct in_pktinfo ipv4;
        struct in6_pktinfo ipv6;
    } local;
} entry;

struct reply_sources {
    int level, type;
    size_t local_bytes;
    uint64_t seed;
    uint32_t evictions;
    entry sets[SETS][WAYS];
};

reply_sources *reply_sources_create(int descriptor, bool ipv6) {
    reply_sources *sources = memory_zeroed(1, sizeof *sources);
    sources->level = ipv6 ? IPPROTO_IPV6 : IPPROTO_IP;
    sources->type = ipv6 ? IPV6_PKTINFO : IP_PKTINFO;
    sources->local_bytes = ipv6 ? sizeof(struct in6_pktinfo) : sizeof(struct in_pktinfo);
    sources->seed = clock_now_ns();
    (void)setsockopt(descriptor, sources->level, ipv6 ? IPV6_RECVPKTINFO : IP_PKTINFO, &(int){1},
                     sizeof(int));
    return sources;
}

void reply_sources_destroy(reply_sources *sources) {
    memory_free(sources);
}

static entry *set_of(reply_sources *sources, const net_address *peer) {
    uint64_t hash = mix_in(sources->seed ^ peer->port, load_little_endian(peer->bytes, 8));
    return sources->sets[mix_in(hash, load_little_endian(peer->bytes + 8, 8)) % SETS];
}

// The peer's entry, or else an unused one, or else NULL.
static entry *find(entry *set, const net_address *peer) {
    for (entry *way = set; way < set + WAYS; way++) {
        if (way->peer.family == ADDRESS_NONE || address_equal(&way->peer, peer)) {
            return way;
        }
    }
    return NULL;
}

void reply_sources_learn(reply_sources *sources, const net_address *peer, struct msghdr *received) {
    const struct cmsghdr *control = CMSG_FIRSTHDR(received);
    if (!control || control->cmsg_level != sources->level || control->cmsg_type != sources->type) {
        return;
    }
    entry *set = set_of(sources, peer);
    entry *known = find(set, peer);
    known = known ? known : &set[sources->evictions++ % WAYS];
    known->peer = *peer;
    memcpy(&known->local, CMSG_DATA(control), sources->local_bytes);
    // The way out is left to the routes, except on a link-local address, which means nothing without it.
    if (sources->level == IPPROTO_IP) {
        known->local.ipv4.ipi_ifindex = 0;
    } else if (!IN6_IS_ADDR_LINKLOCAL(&known->local.ipv6.ipi6_addr)) {
        known->local.ipv6.ipi6_ifindex = 0;
    }
}

void reply_sources_apply(reply_sources *sources, const net_address *peer, struct msghdr *to_send,
                         control_buffer *control) {
    const entry *known = find(set_of(sources, peer), peer);
    if (!known || known->peer.family == ADDRESS_NONE) {
        return;
    }
    struct cmsghdr header = {
        .cmsg_len = CMSG_LEN(sources->local_bytes), .cmsg_level = sources->level, .cmsg_type = sources->type};
    *control = (control_buffer){0};
    memcpy(control->bytes, &header, sizeof header);
    memcpy(control->bytes + CMSG_LEN(0), &known->local, sources->local_bytes);
    to_send->msg_control = control->bytes;
    to_send->msg_controllen = CMSG_SPACE(sources->local_bytes);
}
