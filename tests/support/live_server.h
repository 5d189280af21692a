// A real `farfield serve` on free loopback ports, and HTTP requests to it.
#pragma once

#include "tests/support/process.h"

typedef struct {
    process *child;
    const char *directory;
    const char *game, *admin; // "host:port"
    const char *token;        // the admin token, when it is in its file
} live_server;

// Returns once the server is ready. A NULL `directory` is a new one; `more` is NULL or ARGUMENTS(...),
// and may name --bind or --admin.
live_server live_server_start(const char *world_path, const char *directory, const char *const *more);
// The same for another program than $FARFIELD. A NULL `world_path` is left out.
live_server live_server_start_program(const char *program, const char *world_path, const char *directory,
                                      const char *const *more);
// For a start that must be refused: requires that exit status, and that the directory stays as it was.
// `program` may be NULL. Returns standard error.
const char *live_server_refusal(const char *program, const char *world_path, const char *directory,
                                int status, const char *const *more);
void live_server_kill(live_server *server);
// Sends SIGTERM, and requires exit status 0.
process_result live_server_stop(live_server *server);

// Containers often have none, and a test of it is then skipped.
bool machine_has_ipv6(void);

// Everything in it lasts until the program ends.
typedef struct {
    int status;
    const char *headers;
    const char *body;
    size_t body_size;
    const cJSON *json; // NULL unless the Content-Type says JSON
} http_reply;

// With the server's token. `body` may be NULL.
http_reply live_request(const live_server *server, const char *method, const char *path, const char *body);
// These require a status from 200 to 299.
const cJSON *live_get(const live_server *server, const char *path);
const cJSON *live_post(const live_server *server, const char *path, const char *body);
// Requires that /metrics has it.
double live_metric(const live_server *server, const char *name);

// `token` and `body` may be NULL.
http_reply http_request(const char *address, const char *token, const char *method, const char *path,
                        const char *body);

// For requests that are slow, unfinished or malformed: a socket, bytes as they are, and then the reply.
int http_connect(const char *address);
void http_send(int connection, const char *text);
// Reads until the server closes the connection, then closes it too. Status 0 means that nothing came.
http_reply http_receive(int connection);
