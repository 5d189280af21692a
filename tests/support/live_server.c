// Starts servers for tests, and speaks just enough HTTP/1.1 to them.
#include "tests/support/live_server.h"

#include "common/base/bytes.h"
#include "common/base/memory.h"
#include "tests/support/test.h"

#include <netdb.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static bool is_among(const char *const *words, const char *word) {
    while (words && *words && strcmp(*words, word) != 0) {
        words++;
    }
    return words && *words;
}

// A killed server leaves its file behind, so the file must name this child.
static const cJSON *read_when_ready(process *child, const char *path) {
    if (process_has_ended(child)) {
        fail_msg("the server ended with status %d: %s", child->status, process_wait(child).err);
    }
    const cJSON *about = path_exists(path) ? answer_parse(scratch_read(path, NULL)) : NULL;
    return about && (pid_t)answer_number(about, "pid") == child->pid ? about : NULL;
}

static process *start_serving(const char *program, const char *world_path, const char *directory,
                              const char *const *more) {
    const char *words[32] = {"serve", "--data", directory, world_path};
    size_t count = world_path ? 4 : 3;
    for (const char *const *option = ARGUMENTS("--bind", "--admin"); *option; option++) {
        if (!is_among(more, *option)) {
            words[count++] = *option;
            words[count++] = "127.0.0.1:0";
        }
    }
    for (; more && *more && count + 1 < COUNT_OF(words); more++) {
        words[count++] = *more;
    }
    return program ? process_start_program(program, words) : process_start(words);
}

live_server live_server_start(const char *world_path, const char *directory, const char *const *more) {
    return live_server_start_program(NULL, world_path, directory, more);
}

const char *live_server_refusal(const char *program, const char *world_path, const char *directory,
                                int status, const char *const *more) {
    const char *before = folder_contents(directory);
    process_result result = process_wait(start_serving(program, world_path, directory, more));
    assert_exit(result, status);
    assert_string_equal(folder_contents(directory), before);
    return result.err;
}

void live_server_kill(live_server *server) {
    process_signal(server->child, SIGKILL);
    (void)process_wait(server->child);
}

live_server live_server_start_program(const char *program, const char *world_path, const char *directory,
                                      const char *const *more) {
    live_server server = {.directory = directory ? directory : scratch_path("data")};
    server.child = start_serving(program, world_path, server.directory, more);
    const char *path = scratch_text("%s/server.json", server.directory);
    const cJSON *about = NULL;
    WAIT_UNTIL((about = read_when_ready(server.child, path)));
    server.game = answer_text(about, "game");
    server.admin = answer_text(about, "admin");
    const char *token = scratch_read(scratch_text("%s/admin.token", server.directory), NULL);
    server.token = scratch_text("%.*s", (int)strcspn(token, "\r\n"), token);
    return server;
}

process_result live_server_stop(live_server *server) {
    process_signal(server->child, SIGTERM);
    process_result result = process_wait(server->child);
    assert_exit(result, 0);
    return result;
}

bool machine_has_ipv6(void) {
    int probe = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (probe < 0) {
        return false;
    }
    struct sockaddr_in6 loopback = {.sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    bool bound = bind(probe, (struct sockaddr *)&loopback, sizeof loopback) == 0;
    (void)close(probe);
    return bound;
}

int http_connect(const char *address) {
    const char *colon = strrchr(address, ':');
    int bracket = address[0] == '[';
    const char *name = scratch_text("%.*s", (int)(colon - address) - 2 * bracket, address + bracket);
    struct addrinfo *found = NULL;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
    assert_int_equal(getaddrinfo(name, colon + 1, &hints, &found), 0);
    int connection = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    (void)setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    (void)setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    int status = connect(connection, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    assert_int_equal(status, 0);
    return connection;
}

// A server may answer and close before it has read everything, so a failed send is no fault.
void http_send(int connection, const char *text) {
    ssize_t sent = 0;
    for (size_t left = strlen(text); left > 0 && (sent = send(connection, text, left, MSG_NOSIGNAL)) > 0;) {
        text += sent;
        left -= (size_t)sent;
    }
}

http_reply http_receive(int connection) {
    byte_writer bytes = {0};
    char piece[16384];
    for (ssize_t got; (got = recv(connection, piece, sizeof piece, 0)) > 0;) {
        write_bytes(&bytes, piece, (size_t)got);
    }
    (void)close(connection);
    write_u8(&bytes, 0);
    char *text = scratch_keep(bytes.data, memory_free);
    char *gap = strstr(text, "\r\n\r\n");
    if (!gap) {
        return (http_reply){.headers = "", .body = ""};
    }
    gap[2] = '\0';
    http_reply reply = {.status = (int)strtol(text + strlen("HTTP/1.1"), NULL, 10),
                        .headers = text,
                        .body = gap + 4,
                        .body_size = bytes.size - 1 - (size_t)(gap + 4 - text)};
    if (reply.body_size > 0 && strcasestr(text, "Content-Type: application/json")) {
        reply.json = answer_parse(reply.body);
    }
    return reply;
}

http_reply http_request(const char *address, const char *token, const char *method, const char *path,
                        const char *body) {
    int connection = http_connect(address);
    http_send(
        connection,
        scratch_text("%s %s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n%sContent-Length: %zu\r\n\r\n%s",
                     method, path, address, token ? scratch_text("Authorization: Bearer %s\r\n", token) : "",
                     body ? strlen(body) : 0, body ? body : ""));
    return http_receive(connection);
}

http_reply live_request(const live_server *server, const char *method, const char *path, const char *body) {
    return http_request(server->admin, server->token, method, path, body);
}

static const cJSON *require_success(const live_server *server, const char *method, const char *path,
                                    const char *body) {
    http_reply reply = live_request(server, method, path, body);
    if (reply.status / 100 != 2) {
        fail_msg("%s %s gave %d: %s", method, path, reply.status, reply.body);
    }
    return reply.json;
}

const cJSON *live_get(const live_server *server, const char *path) {
    return require_success(server, "GET", path, NULL);
}

const cJSON *live_post(const live_server *server, const char *path, const char *body) {
    return require_success(server, "POST", path, body);
}

double live_metric(const live_server *server, const char *name) {
    const char *key = scratch_text("\n%s ", name);
    const char *line = strstr(live_request(server, "GET", "/metrics", NULL).body, key);
    if (!line) {
        fail_msg("there is no metric %s", name);
        return 0;
    }
    return strtod(line + strlen(key), NULL);
}
