// A real host, journal and clients on a fake clock, disk and network, all on one thread.
#pragma once

#include "farfield/client.h"
#include "protocol/channel/payload.h"
#include "server/host/host_drive.h"
#include "server/journal/journal_drive.h"
#include "tests/support/fake_disk.h"
#include "tests/support/fake_network.h"

enum {
    RIG_PLAYERS_MAX = 8
};

typedef struct host_rig host_rig;

typedef struct {
    fake_port port;
    far_client *client;
    uint64_t clock_ns;
    uint64_t clock_percent; // how fast its clock runs; an honest one has 100
    bool floods;            // it sends its inputs in a new packet at every update
    far_reason reason;      // of its last disconnection
    char text[FAREWELL_TEXT_BYTES];
} rig_player;

struct host_rig {
    fake_network network; // its clock is the host's too
    fake_port port;
    uint64_t updated_ns;
    uint64_t frame_ns;      // between the clients' updates
    uint64_t clock_read_ns; // what each look at the clock costs the host, which stands for its work
    uint64_t send_ns;       // likewise, the first datagram that it sends after each tick
    uint64_t sent_tick;
    bool disk_stalled;   // the journal's threads make no progress
    double lost_seconds; // as the host reported them
    uint64_t reports;    // of the game's, passed on as durable

    world *sim;
    fake_disk *storage;
    journal_writer *journal;
    host *server;
    rig_player players[RIG_PLAYERS_MAX];
    size_t player_count;
};

// `world_json` is a world file's text.
host_rig *host_rig_create(const char *world_json, bool paused);
// For a world file that names a module, with that module's table.
host_rig *host_rig_create_game(const char *world_json, bool paused, const far_game *table);
void host_rig_destroy(host_rig *rig);

// Returns once the client is connected.
rig_player *host_rig_connect(host_rig *rig, uint64_t client_id);
// Lets that much time pass, waking the host exactly at its deadlines.
void host_rig_run(host_rig *rig, uint64_t duration_ns);
host_status host_rig_status(const host_rig *rig);

// What a start on the disk as it stands would recover. The caller owns it.
world *host_rig_recover(host_rig *rig);
