// Reads the status of a GameServer. As in any protobuf JSON, an unset field may be absent, null or empty,
// and keys that are not known here are passed over.
#include "server/serve/agones_address.h"

#include "server/json/json.h"
#include "server/os/sockets.h"

#include <stdio.h>
#include <string.h>

#define GAME_PORT_NAME "game"

enum {
    HOST_BYTES = 256
};

// `*member` is NULL when it is unset.
static bool find_member(const json *object, const char *key, json_type type, const char *wanted,
                        const json **member, failure *why) {
    *member = json_get(object, key);
    if (*member && json_type_of(*member) == JSON_NULL) {
        *member = NULL;
    }
    return !*member || json_type_of(*member) == type || json_refuse_type(*member, wanted, why) ||
           json_refuse_in_key(why, key);
}

static const json *find_item(const json *list, const char *key, const char *value) {
    const json *item = list && json_type_of(list) == JSON_ARRAY ? json_first(list) : NULL;
    for (; item; item = json_next(item)) {
        const char *text = json_text(json_get(item, key));
        if (text && strcmp(text, value) == 0) {
            break;
        }
    }
    return item;
}

static bool read_port(const json *status, uint64_t *port, failure *why) {
    const json *ports = NULL;
    if (!find_member(status, "ports", JSON_ARRAY, "an array", &ports, why)) {
        return false;
    }
    const json *named = find_item(ports, "name", GAME_PORT_NAME);
    const json *number = json_get(named ? named : json_first(ports), "port");
    return !number || json_read_unsigned(number, 0, UINT16_MAX, port, why) ||
           json_refuse_in_key(why, "ports");
}

static const char *join(const char *host, uint64_t port, char text[HOST_BYTES + 16]) {
    bool is_ipv6 = strchr(host, ':') != NULL;
    (void)snprintf(text, HOST_BYTES + 16, "%s%.*s%s:%u", is_ipv6 ? "[" : "", HOST_BYTES, host,
                   is_ipv6 ? "]" : "", (unsigned)port);
    return text;
}

// Agones prefers a node's DNS name, but inside a cloud that may resolve to an address that players cannot
// reach. So a name is looked up only when the node has no external IP.
static bool read_status(const json *status, agones_need need, net_address *assigned, failure *why) {
    const json *host = NULL;
    uint64_t port = 0;
    if (!find_member(status, "address", JSON_TEXT, "a string", &host, why) ||
        !read_port(status, &port, why)) {
        return false;
    }
    if (need == AGONES_NEEDS_PORT && port != 0) {
        assigned->port = (uint16_t)port;
        return true;
    }
    if (!host || !json_text(host)[0] || port == 0) {
        return refuse(why, FAILURE_NOT_FOUND, NULL, "the GameServer has no %s yet",
                      port == 0 ? "port" : "address");
    }
    const json *external = find_item(json_get(status, "addresses"), "type", "ExternalIP");
    const char *external_ip = json_text(json_get(external, "address"));
    char text[HOST_BYTES + 16];
    bool found = address_parse(join(json_text(host), port, text), assigned, NULL) ||
                 address_resolve(external_ip ? join(external_ip, port, text) : text, assigned, why);
    return (found && (!address_is_any(assigned) ||
                      refuse(why, FAILURE_INVALID, NULL, "no client can connect to %s", text))) ||
           json_refuse_in_key(why, "address");
}

static bool read_game_server(const json *root, agones_need need, net_address *assigned, failure *why) {
    const json *status = NULL;
    if (json_type_of(root) != JSON_OBJECT) {
        return json_refuse_type(root, "an object", why);
    }
    return find_member(root, "status", JSON_OBJECT, "an object", &status, why) &&
           (need == AGONES_NEEDS_NOTHING || read_status(status, need, assigned, why) ||
            json_refuse_in_key(why, "status"));
}

bool agones_read_address(const void *answer, size_t size, agones_need need, net_address *assigned,
                         failure *why) {
    json_place place = {1, 1};
    json_limits limits = {AGONES_ANSWER_MAX_BYTES, AGONES_ANSWER_MAX_BYTES};
    json_document *document = json_parse(size ? answer : "", size, limits, &place, why);
    bool read = document && read_game_server(json_root(document), need, assigned, why);
    if (!read && why->code != FAILURE_NOT_FOUND) {
        (void)json_explain(why, "/gameserver", document ? json_locate(document, why->field) : place);
    }
    json_free(document);
    return read;
}
