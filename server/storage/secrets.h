// A server's secrets. Each comes from the environment when it is set there, and otherwise from a
// file in the data directory that its owner alone can read.
#pragma once

#include "server/admin/admin.h"
#include "server/os/real_disk.h"

#define ADMIN_TOKEN_FILE "admin.token"
#define ADMIN_TOKEN_VARIABLE "FARFIELD_ADMIN_TOKEN"
#define READ_TOKEN_FILE "read.token"
#define READ_TOKEN_VARIABLE "FARFIELD_READ_TOKEN"
#define MINT_TOKEN_FILE "mint.token"
#define MINT_TOKEN_VARIABLE "FARFIELD_MINT_TOKEN"
#define METRICS_TOKEN_FILE "metrics.token"
#define METRICS_TOKEN_VARIABLE "FARFIELD_METRICS_TOKEN"
#define PRIVATE_KEY_FILE "private.key"
#define PRIVATE_KEY_VARIABLE "FARFIELD_PRIVATE_KEY"

enum {
    ADMIN_TOKEN_MIN_LENGTH = 16,
    ADMIN_TOKEN_BYTES = 257, // visible ASCII, and a terminator
    PRIVATE_KEY_BYTES = 32,  // written as 64 hexadecimal digits, or in base64
};

typedef struct {
    char admin_token[ADMIN_TOKEN_BYTES], read_token[ADMIN_TOKEN_BYTES], mint_token[ADMIN_TOKEN_BYTES];
    char metrics_token[ADMIN_TOKEN_BYTES];
    uint8_t private_key[PRIVATE_KEY_BYTES]; // seals connect tokens
} secrets;

// For commands that talk to a server. `directory` may be NULL, which leaves the environment.
bool secrets_read_token(admin_role role, const char *directory, char token[ADMIN_TOKEN_BYTES], failure *why);
bool secrets_read_private_key(const char *directory, uint8_t key[PRIVATE_KEY_BYTES], failure *why);

// Refuses a secret that is there but malformed, and one token for two roles, so that a server can do so
// before it writes anything.
bool secrets_check(const char *directory, failure *why);
// For the server: generates and stores whichever is in neither place.
bool secrets_obtain(const real_disk *directory, secrets *found, failure *why);
