// The dedicated server as a process: it takes a data directory and two ports, and runs until it is told
// to stop. Its threads are the caller's (HTTP and signals), the tick's, UDP's, those that write files,
// and one that reports to Agones.
#pragma once

#include "server/config/world_file.h"
#include "server/serve/server_addresses.h"

typedef struct {
    const world_file *file;
    byte_writer *file_text; // which it frees once the directory has a copy
    const char *directory;
    const char *recover_with; // the program that is to close a crashed trace, or NULL
    net_address game, admin;
    address_list public_addresses; // may be empty; port 0 means the game's
    uint32_t threads;
    bool paused;
    uint16_t agones_port; // of the sidecar, or 0 without one
    uint32_t agones_wait_seconds;
    // Called once, when clients can connect.
    void (*ready)(void *context, const server_file *about, uint64_t tick, bool resumed);
    void *context;
} service_options;

// True after a clean stop, with the world saved. A start that is refused for its directory, its ports or
// its secrets has written nothing. Call it before any other thread exists: it takes over signals.
bool service_run(const service_options *options, failure *why);
