// Replication decides what each client is sent, and when. It only reads the world, so no link can change a
// result. protocol/snapshot/packet.c draws the packets that it fills.
//
// Time here is counted in rounds. A snapshot period has up to four, and each client takes its turn in one of
// them, so that every tick bears a like share of the work. A round first does what all clients need, and then
// what each one does:
//
//   once     tracker.c    samples the entities near any client, and rounds their motions into history.c
//            interest.c   tells the clients around an entity that it came, went or crossed into another chunk
//            scan.c       moves each due client's view after its window; sight.c has the rules
//            deltas.c     codes ahead the deltas that many clients are about to need
//   each     flow.c       takes in the client's acknowledgements, and says how many bytes it may be sent
//            plan.c       finds what the client lacks, and chooses by priority when not all of it fits
//            compose.c    lays those records out in packets, and notes what each packet holds
//
// No packet is ever sent again. The server instead knows what each client holds, because a client
// acknowledges a packet only once it has applied all of it, and each snapshot says whatever differs from
// that. This is the method of Quake III. Here snapshot 8 is lost, and nothing waits for it:
//
//   server                                              client
//     snapshot 7: A enters, B is a delta from 5   --->    keeps both motions as baselines
//     snapshot 8: A enters, B is a delta from 5   --x
//                                                 <---    acknowledges 7
//     snapshot 9: A and B are deltas from 7       --->    drops the baselines before 7
//
// So an entity goes through a client's view (view.c) in phases, and each phase's record repeats until a
// packet that holds it is acknowledged: it is entering, then held, and then leaving or destroyed. One that is
// held and at rest has nothing to repeat, and is not looked at until an event names it.
//
// Baselines are not kept for each client. The history holds the last 24 snapshot periods of everyone's
// motions, and a client has only the round that it acknowledged for each entity. Clients with like round
// trips therefore need the very same deltas, and share them. Cost follows what changes and who sees it.
//
// Voxel edits and the game's fields are too large or too rare for snapshots. edit_feed.c and field_feed.c
// send them over the reliable stream by the same rule: they remember what the client has, and not what
// happened.
#include "server/replication/replication.h"

#include "common/base/ensure.h"
#include "common/base/prefetch.h"
#include "server/replication/compose.h"
#include "server/replication/deltas.h"
#include "server/replication/scan.h"
#include "server/replication/sight.h"

_Static_assert((int)REPLICATION_PACKETS_MAX == (int)SNAPSHOT_PARTS_MAX, "a packet is one part");
_Static_assert((int)ENTITY_KIND_BYTES <= (int)SNAPSHOT_KIND_BYTES, "clients must hold any kind");

enum {
    // A first view costs far more than keeping one up. When a crowd joins at once, these make the newcomers
    // take turns, so that ticks stay on time for those who are playing.
    FIRST_VIEW_ENTITIES_PER_SECOND = 120000,
    FIRST_VIEW_ENTITIES_AT_ONCE = 16384,
    PREFETCH_BLOCKS_MAX = 32,
    PREFETCH_CLIENTS = 4,
};

// Each on cache lines of its own, since workers write to them at once.
typedef struct {
    _Alignas(64) snapshot_plan plan;
} worker_scratch;

struct replication {
    replication_settings settings;
    entity_tracker tracker;
    interest_index interest;
    uint32_t rounds_per_second;
    uint32_t round_clock; // a round begins each time that this passes the tick rate
    client_array phases[PHASES_MAX];
    int64_t first_view_credit; // in entities
    client_array due;
    worker_scratch *scratch;
};

replication *replication_create(const world *sim, const replication_settings *settings) {
    ENSURE(replication_settings_check(settings, NULL));
    replication *rep = memory_zeroed(1, sizeof *rep);
    rep->settings = *settings;
    rep->first_view_credit = FIRST_VIEW_ENTITIES_AT_ONCE;
    uint32_t tick_rate = world_get_settings(sim)->tick_rate;
    uint32_t snapshot_rate = settings->snapshot_rate < tick_rate ? settings->snapshot_rate : tick_rate;
    uint32_t phases = tick_rate / snapshot_rate < PHASES_MAX ? tick_rate / snapshot_rate : PHASES_MAX;
    rep->rounds_per_second = snapshot_rate * phases;
    tracker_init(&rep->tracker, sim, &rep->settings, phases);
    interest_init(&rep->interest, &rep->tracker);
    rep->scratch =
        memset(memory_aligned(WORKERS_MAX * sizeof *rep->scratch), 0, WORKERS_MAX * sizeof *rep->scratch);
    return rep;
}

void replication_destroy(replication *rep) {
    if (!rep) {
        return;
    }
    while (rep->interest.clients.count) {
        replication_remove_client(rep, rep->interest.clients.items[0]);
    }
    for (size_t worker = 0; worker < WORKERS_MAX; worker++) {
        plan_free(&rep->scratch[worker].plan);
    }
    memory_free(rep->scratch);
    interest_free(&rep->interest);
    tracker_free(&rep->tracker);
    ARRAY_FREE(rep->due);
    memory_free(rep);
}

replication_client *replication_add_client(replication *rep, uint64_t client_id, void *owner) {
    replication_client *client = memory_zeroed(1, sizeof *client);
    client->client_id = client_id;
    client->owner = owner;
    // The least busy phase; of equal ones, the one that comes soonest.
    uint32_t phases = rep->tracker.phases;
    uint64_t next_round = rep->tracker.round + 1;
    client->first_round = next_round;
    for (uint64_t round = next_round; round < next_round + phases; round++) {
        if (rep->phases[round % phases].count < rep->phases[client->first_round % phases].count) {
            client->first_round = round;
        }
    }
    client->phase = (uint32_t)(client->first_round % phases);
    ARRAY_PUSH(rep->phases[client->phase], client);
    flow_init(&client->flow, rep->settings.client_bytes_per_second, rep->rounds_per_second);
    client->flow.credit = INT32_MAX; // its first turn has a whole turn's budget
    interest_add_client(&rep->interest, client);
    return client;
}

void replication_remove_client(replication *rep, replication_client *client) {
    clients_drop(&rep->phases[client->phase], client);
    interest_remove_client(&rep->interest, client);
    view_free(&client->view, &rep->tracker);
    flow_free(&client->flow);
    memory_free(client);
}

void *replication_client_owner(const replication_client *client) {
    return client->owner;
}

bool replication_mark(replication *rep, replication_client *client, far_id entity, relevance mark) {
    return interest_mark(&rep->interest, client, entity, mark);
}

bool replication_client_sees(const replication_client *client, far_id entity) {
    // The view follows a new mark only on the client's next turn.
    return view_find(&client->view, entity) != NO_HANDLE &&
           sight_relevance(client, entity) != RELEVANCE_NEVER;
}

far_id replication_next_in_view(const replication_client *client, size_t *cursor) {
    while (*cursor < client->view.entries.count) {
        const view_entry *entry = &client->view.entries.items[(*cursor)++];
        if (entry_in_view(entry)) {
            return entry->id;
        }
    }
    return 0;
}

uint64_t replication_view_changes(const replication_client *client) {
    return client->view.changes;
}

void replication_observe(replication *rep) {
    size_t count;
    const world_event *events = world_events(rep->tracker.sim, &count);
    interest_observe(&rep->interest, events, count);
}

// False when it must wait for its first view.
static bool take_turn(replication *rep, replication_client *client) {
    bool is_new = !client->placed;
    if (is_new && rep->first_view_credit <= 0) {
        return false;
    }
    scan_follow_session(&rep->interest, client);
    rep->first_view_credit -= is_new ? client->view.in_view : 0;
    return true;
}

static void take_turns(replication *rep, const client_array *clients) {
    for (size_t i = 0; i < clients->count; i++) {
        if (i + PREFETCH_CLIENTS < clients->count) {
            replication_prefetch_client(clients->items[i + PREFETCH_CLIENTS]);
            scan_prefetch(&rep->interest, clients->items[i + PREFETCH_CLIENTS / 2]);
        }
        if (take_turn(rep, clients->items[i])) {
            clients->items[i]->due_round = rep->tracker.round;
            ARRAY_PUSH(rep->due, clients->items[i]);
        }
    }
}

static void code_common_deltas(const replication *rep, workers *pool) {
    uint32_t demand[BASELINE_AGE_MAX + 1] = {0};
    for (size_t i = 0; i < rep->due.count; i++) {
        const replication_client *client = rep->due.items[i];
        uint64_t age = (rep->tracker.round - client->flow.delivered_round) / rep->tracker.phases;
        if (age <= BASELINE_AGE_MAX) {
            demand[age] += client->records_sent;
        }
    }
    deltas_code_ahead(&rep->tracker, demand, pool);
}

replication_client *const *replication_prepare(replication *rep, workers *pool, size_t *due_count) {
    entity_tracker *tracker = &rep->tracker;
    rep->due.count = 0;
    rep->round_clock += rep->rounds_per_second;
    if (rep->round_clock >= tracker->parameters.tick_rate) {
        rep->round_clock -= tracker->parameters.tick_rate;
        tracker_begin_round(tracker);
        interest_spread_news(&rep->interest);
        int64_t credit = rep->first_view_credit + FIRST_VIEW_ENTITIES_PER_SECOND / rep->rounds_per_second;
        rep->first_view_credit = credit < FIRST_VIEW_ENTITIES_AT_ONCE ? credit : FIRST_VIEW_ENTITIES_AT_ONCE;
        take_turns(rep, &rep->phases[tracker->round % tracker->phases]);
        code_common_deltas(rep, pool);
    }
    *due_count = rep->due.count;
    return rep->due.items;
}

size_t replication_write(const replication *rep, replication_client *client,
                         const replication_output *output) {
    ENSURE(client->due_round && client->due_round == rep->tracker.round && output->worker < WORKERS_MAX);
    client->due_round = 0;
    return compose_snapshot(&rep->scratch[output->worker].plan, &rep->tracker, client, output);
}

void replication_prefetch_client(const replication_client *client) {
    prefetch_bytes(client, offsetof(replication_client, view.defs));
}

void replication_prefetch_view(const replication_client *client) {
    const client_view *view = &client->view;
    flow_prefetch(&client->flow);
    for (size_t block = 0; block < view->active.count && block < PREFETCH_BLOCKS_MAX; block += 8) {
        prefetch(&view->active.items[block]);
        prefetch(&view->current.items[block]);
    }
}

void replication_packet_acknowledged(replication_client *client, uint32_t receipt) {
    packet_in_flight *packet = flow_find(&client->flow, receipt);
    if (packet) {
        client->has_settings |= packet->has_avatar_state && packet->round >= client->settings_round;
        flow_settle(&client->flow, packet, true);
    }
}

void replication_packet_lost(replication_client *client, uint32_t receipt) {
    packet_in_flight *packet = flow_find(&client->flow, receipt);
    if (packet) {
        flow_settle(&client->flow, packet, false);
    }
}

uint32_t replication_charge(replication_client *client, size_t bytes) {
    client->flow.credit -= (int64_t)bytes * client->flow.rounds_per_second;
    return flow_bytes_per_second(&client->flow);
}

bool replication_charge_idle(replication_client *client, size_t bytes) {
    return flow_take_idle(&client->flow, bytes);
}

replication_stats replication_client_stats(const replication_client *client) {
    replication_stats stats = client->stats;
    stats.in_view = client->view.in_view;
    stats.bytes_per_second = flow_bytes_per_second(&client->flow);
    stats.memory_bytes = sizeof *client + view_memory_bytes(&client->view) +
                         flow_memory_bytes(&client->flow) + client->marks.capacity * sizeof(client_mark);
    return stats;
}
