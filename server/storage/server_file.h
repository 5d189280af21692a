// DIR/server.json: how other commands find the server that runs on a data directory.
#pragma once

#include "common/base/failure.h"
#include "common/terrain/terrain_def.h"
#include "server/os/real_disk.h"

#include <stddef.h>
#include <stdint.h>

#define SERVER_FILE "server.json"

enum {
    SERVER_ADDRESS_BYTES = 64, // "127.0.0.1:27500" or "[::1]:27500"; always numeric
    SERVER_PUBLIC_MAX = 8,
};

typedef struct {
    int64_t pid;
    // Where this machine reaches the two sockets: loopback, when they are bound to every address.
    char game[SERVER_ADDRESS_BYTES];
    char admin[SERVER_ADDRESS_BYTES];
    // What connect tokens must name: the addresses given with --public, or else `game`. Never empty.
    char public_addresses[SERVER_PUBLIC_MAX][SERVER_ADDRESS_BYTES];
    size_t public_count;
    // Absolute paths, or empty.
    char heightmap[HEIGHTMAP_PATH_BYTES], material_map[HEIGHTMAP_PATH_BYTES];
} server_file;

bool server_file_write(const real_disk *directory, const server_file *about, failure *why);
// FAILURE_NOT_FOUND, saying that no server is running there, when the file is missing.
bool server_file_read(const char *directory, server_file *about, failure *why);
void server_file_remove(const real_disk *directory);
