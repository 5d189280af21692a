// Admits a request, finds its route, and takes the call through its three parts.
#include "server/admin/call.h"

#include "common/base/ensure.h"
#include "server/admin/deadline.h"
#include "server/json/suggest.h"

#include <inttypes.h>
#include <math.h>
#include <sodium.h>
#include <stdio.h>
#include <strings.h>

typedef struct {
    bool exists;
    // Digests are compared, so the time taken tells nothing of the token, not even its length.
    uint8_t digest[crypto_generichash_BYTES];
    double requests_left, refilled_seconds;
} credential;

struct admin {
    admin_options options;
    credential credentials[ROLE_COUNT];
    char instance[INSTANCE_TEXT_BYTES];
    change_line changes;
    ground_reader ground;
};

const char *const admin_role_names[ROLE_COUNT + 1] = {
    [ROLE_ADMIN] = "admin", [ROLE_READ] = "read", [ROLE_MINT] = "mint", [ROLE_METRICS] = "metrics"};

static void digest_of(const char *token, size_t length, uint8_t digest[crypto_generichash_BYTES]) {
    (void)crypto_generichash(digest, crypto_generichash_BYTES, (const uint8_t *)token, length, NULL, 0);
}

admin *admin_create(const admin_options *options) {
    ENSURE(options->token[0] && sodium_init() >= 0);
    admin *api = memory_alloc(sizeof *api);
    *api = (admin){.options = *options};
    instance_draw(api->instance);
    api->options.token = api->options.read_token = api->options.mint_token = api->options.metrics_token =
        NULL;
    const char *tokens[ROLE_COUNT] = {[ROLE_ADMIN] = options->token,
                                      [ROLE_READ] = options->read_token,
                                      [ROLE_MINT] = options->mint_token,
                                      [ROLE_METRICS] = options->metrics_token};
    for (size_t role = 0; role < ROLE_COUNT; role++) {
        if (tokens[role] && tokens[role][0]) {
            api->credentials[role] = (credential){true, .requests_left = ADMIN_REQUESTS_PER_SECOND};
            digest_of(tokens[role], strlen(tokens[role]), api->credentials[role].digest);
        }
    }
    return api;
}

void admin_destroy(admin *api) {
    terrain_view_destroy(api->ground.view);
    memory_free(api);
}

// ROLE_COUNT when the header carries none of the tokens.
static admin_role role_of(const admin *api, const char *authorization) {
    static const char scheme[] = "Bearer ";
    if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0) {
        return ROLE_COUNT;
    }
    const char *token = authorization + strlen(scheme);
    token += strspn(token, " ");
    size_t length = strlen(token);
    while (length > 0 && strchr(" \t", token[length - 1])) {
        length--;
    }
    uint8_t digest[crypto_generichash_BYTES];
    digest_of(token, length, digest);
    admin_role found = ROLE_COUNT;
    for (size_t role = 0; role < ROLE_COUNT; role++) {
        const credential *known = &api->credentials[role];
        if (known->exists && sodium_memcmp(digest, known->digest, sizeof digest) == 0) {
            found = (admin_role)role;
        }
    }
    return found;
}

bool admin_is_authorized(const admin *api, const char *authorization) {
    return role_of(api, authorization) != ROLE_COUNT;
}

void admin_format_clock(const admin *api, uint64_t now_ns, char text[ADMIN_CLOCK_BYTES]) {
    (void)snprintf(text, ADMIN_CLOCK_BYTES, "%s/%" PRIu64, api->instance, now_ns / 1000000);
}

static bool is_in_time(const admin_call *call, failure *why) {
    return !call->deadline_ms ||
           deadline_check(call->deadline_ms, host_clock_ns(call->server) / 1000000, why);
}

static unsigned status_for(failure_code code) {
    switch (code) {
    case FAILURE_INVALID:
        return 400;
    case FAILURE_NOT_FOUND:
        return 404;
    case FAILURE_CONFLICT:
        return 409;
    case FAILURE_TOO_LARGE:
        return 413;
    case FAILURE_SYSTEM:
    case FAILURE_IN_DOUBT:
        return 503;
    default:
        return 500;
    }
}

void *call_wait(admin_call *call) {
    call->waiting = true;
    return call;
}

bool call_submit(admin_call *call, host_done *applied, host_done *ended, failure *why) {
    const world *sim = host_world(call->server);
    if (!call->waiting) {
        call->turn = pacing_join(call->line, sim, &call->commands);
        call->waiting = true;
    }
    if (!pacing_is_next(call->line, &call->turn)) {
        return true;
    }
    pacing_begin(call->line, &call->turn);
    if (!is_in_time(call, why) ||
        (!host_is_paused(call->server) && !pacing_check_size(sim, &call->commands, why))) {
        pacing_end(call->line, &call->turn);
        return false;
    }
    host_change(call->server, call->commands.items, call->commands.count, applied, ended, call);
    return true;
}

void call_end(admin_call *call, const failure *refusal) {
    if (call->done) {
        return;
    }
    call->done = true;
    call->status_code = refusal ? status_for(refusal->code) : 200;
    if (refusal) {
        call->refusal = *refusal;
        call->error_code = failure_code_name(refusal->code);
    }
}

// For the refusals that only HTTP has, each of which comes with a header. Returns false.
static bool turn_away(admin_call *call, unsigned status, const char *code, const char *message,
                      const char *header_name, const char *header_value) {
    call->done = true;
    call->status_code = status;
    call->error_code = code;
    call->header_name = header_name;
    (void)snprintf(call->header_value, sizeof call->header_value, "%s", header_value);
    return refuse(&call->refusal, FAILURE_INVALID, NULL, "%s", message);
}

// `value` and `length` get the segment that stands for the pattern's {name}.
static bool path_matches(const char *pattern, const char *path, const char **value, size_t *length) {
    size_t before = strcspn(pattern, "{");
    *value = path;
    *length = 0;
    if (!pattern[before]) {
        return strcmp(pattern, path) == 0;
    }
    if (strncmp(pattern, path, before) != 0) {
        return false;
    }
    *value = path + before;
    *length = strcspn(*value, "/");
    return *length > 0 && strcmp(strchr(pattern, '}') + 1, *value + *length) == 0;
}

// Sets the call's route when one fits, and lists the methods that the path has.
static void find_route(admin_call *call, char *methods, size_t capacity) {
    const char *method = strcmp(call->request->method, "HEAD") == 0 ? "GET" : call->request->method;
    for (const admin_route *route = admin_routes; route < admin_routes + admin_route_count; route++) {
        const char *value;
        size_t length;
        if (!path_matches(route->path, call->request->path, &value, &length) ||
            length >= sizeof call->path_value) {
            continue;
        }
        size_t used = strlen(methods);
        (void)snprintf(methods + used, capacity - used, "%s%s", used ? ", " : "", route->method);
        if (strcmp(route->method, method) == 0) {
            call->route = route;
            memcpy(call->path_value, value, length);
        }
    }
}

static bool take_turn(credential *holder, double now_seconds) {
    double earned = fmax(now_seconds - holder->refilled_seconds, 0) * ADMIN_REQUESTS_PER_SECOND;
    holder->requests_left = fmin(holder->requests_left + earned, ADMIN_REQUESTS_PER_SECOND);
    holder->refilled_seconds = now_seconds;
    if (holder->requests_left < 1) {
        return false;
    }
    holder->requests_left--;
    return true;
}

static bool refuse_unknown_path(const char *path, failure *why) {
    suggestion search = {.typed = path};
    for (size_t i = 0; i < admin_route_count; i++) {
        suggestion_offer(&search, admin_routes[i].path);
    }
    return refuse(why, FAILURE_NOT_FOUND, NULL, "there is no route %.100s%s%s", path, search.best ? "; " : "",
                  search.best ? suggestion_advice(&search) : "");
}

static bool forbid(admin_call *call, failure *why) {
    const admin_route *route = call->route;
    (void)refuse(why, FAILURE_INVALID, NULL, "this is the %s token, and %s %s needs the %sadmin token",
                 admin_role_names[call->role], route->method, route->path,
                 route->roles & FOR_METRICS ? "metrics, the read or the "
                 : route->roles & FOR_READ  ? "read or the "
                 : route->roles & FOR_MINT  ? "mint or the "
                                            : "");
    return turn_away(call, 403, "forbidden", why->message, "WWW-Authenticate",
                     "Bearer error=\"insufficient_scope\"");
}

// Each token has a rate of its own, so that neither strangers nor a dashboard can lock the operator out.
static bool admit(admin *api, admin_call *call, failure *why) {
    const admin_request *request = call->request;
    char methods[sizeof call->header_value] = "";
    find_route(call, methods, sizeof methods);
    if (call->route && call->route->open) {
        return true;
    }
    call->role = role_of(api, request->authorization);
    if (call->role == ROLE_COUNT) {
        return turn_away(call, 401, "unauthorized",
                         request->authorization ? "that is not this server's admin token"
                                                : "send the admin token as \"Authorization: Bearer TOKEN\"",
                         "WWW-Authenticate", "Bearer");
    }
    if (!take_turn(&api->credentials[call->role], request->now_seconds)) {
        return turn_away(call, 429, "too_many_requests", "too many requests; try again in a second",
                         "Retry-After", "1");
    }
    if (call->route) {
        return route_allows(call->route, call->role) || forbid(call, why);
    }
    if (!methods[0]) {
        return refuse_unknown_path(request->path, why);
    }
    (void)refuse(why, FAILURE_INVALID, NULL, "this route takes %s, not %.16s", methods, request->method);
    return turn_away(call, 405, "method_not_allowed", why->message, "Allow", methods);
}

static bool check_parameter(const admin_call *call, const admin_parameter *given, failure *why) {
    suggestion search = {.typed = given->name};
    for (size_t i = 0; i < route_input_count(call->route); i++) {
        const route_input *input = &call->route->inputs[i];
        if (input->place != IN_QUERY) {
            continue;
        }
        if (strcmp(input->name, given->name) == 0) {
            return (given->value && call_query(call, given->name) == given->value) ||
                   refuse(why, FAILURE_INVALID, given->name, "give %s once, with a value", given->name);
        }
        suggestion_offer(&search, input->name);
    }
    return refuse(why, FAILURE_INVALID, given->name, "unknown parameter \"%.64s\"; %s", given->name,
                  suggestion_advice(&search));
}

static bool check_query(const admin_call *call, failure *why) {
    const admin_request *request = call->request;
    if (request->query_count > ADMIN_MAX_PARAMETERS) {
        return refuse(why, FAILURE_INVALID, NULL, "a query may have at most %d parameters",
                      ADMIN_MAX_PARAMETERS);
    }
    for (size_t i = 0; i < request->query_count; i++) {
        if (request->query[i].name[0] && !check_parameter(call, &request->query[i], why)) {
            return false;
        }
    }
    return true;
}

static bool parse_body(admin_call *call, failure *why) {
    const admin_request *request = call->request;
    size_t limit = call->role == ROLE_ADMIN ? ADMIN_MAX_BODY_BYTES : ADMIN_LESSER_BODY_BYTES;
    if (request->body_size > limit) {
        return refuse(why, FAILURE_TOO_LARGE, NULL, "the body is too large; the limit is %zu bytes", limit);
    }
    if (request->body_size == 0 || call->route->method[0] != 'P') {
        return true;
    }
    json_place place;
    call->document = json_parse(request->body, request->body_size,
                                (json_limits){ADMIN_MAX_BODY_BYTES, ADMIN_MAX_BODY_VALUES}, &place, why);
    return call->document || json_explain(why, "body", place);
}

static bool parse_deadline(const admin *api, admin_call *call, failure *why) {
    const admin_request *request = call->request;
    return !request->deadline ||
           (deadline_read(request->deadline, api->instance, &call->deadline_ms, why) &&
            deadline_check(call->deadline_ms, (uint64_t)(request->now_seconds * 1e3), why));
}

static bool parse_inputs(admin_call *call, failure *why) {
    const admin_route *route = call->route;
    call->state = route->state ? memory_zeroed(1, route->state->bytes) : NULL;
    return !route->parse || route->parse(call, why);
}

admin_call *admin_begin(admin *api, const admin_request *request) {
    admin_call *call = memory_zeroed(1, sizeof *call);
    call->options = &api->options;
    call->ground = &api->ground;
    call->line = &api->changes;
    call->request = request;
    failure why = {0};
    // Probes add parameters of their own to an open route.
    bool ready = admit(api, call, &why) &&
                 (call->route->open ||
                  (parse_deadline(api, call, &why) && check_query(call, &why) && parse_body(call, &why))) &&
                 parse_inputs(call, &why);
    if (!ready || !(call->route->run || call->route->read)) {
        call_end(call, ready ? NULL : &why);
    }
    call->request = NULL;
    return call;
}

bool admin_is_done(const admin_call *call) {
    return call->done;
}

bool admin_has_work(const admin_call *call) {
    return !call->done && (!call->started || call->has_work || pacing_is_next(call->line, &call->turn));
}

bool admin_advance(admin_call *call, host *server) {
    if (admin_has_work(call)) {
        failure why;
        call->server = server;
        if (!call->started && !is_in_time(call, &why)) {
            call_end(call, &why);
            return true;
        }
        call->started = true;
        call->has_work = false;
        bool ran = call->route->read ? call->route->read(call, host_world(server), &why)
                                     : call->route->run(call, server, &why);
        if (!ran || !(call->waiting || call->has_work)) {
            call_end(call, ran ? NULL : &why);
        }
    }
    return call->done;
}

void admin_abandon(admin_call *call) {
    call_end(call, &(failure){.code = FAILURE_SYSTEM, .message = "the server is stopping"});
}

admin_response admin_finish(admin_call *call) {
    ENSURE(call->done);
    if (!call->error_code && call->route->streams) {
        return (admin_response){200, "text/event-stream", .streams = true, .after_event = call->after_event};
    }
    const char *other_type = call->error_code ? NULL : call->route->content_type;
    if (call->answer.bytes.size == 0) {
        if (call->error_code) {
            json_put_error(&call->answer, call->error_code, call->refusal.message, call->refusal.field);
        } else {
            call->route->format(call, &call->answer);
        }
        if (!other_type) {
            json_end_line(&call->answer);
        }
    }
    return (admin_response){.status = call->status_code,
                            .content_type = other_type ? other_type : "application/json",
                            .header_name = call->header_name,
                            .header_value = call->header_name ? call->header_value : NULL,
                            .body = call->answer.bytes.data,
                            .body_size = call->answer.bytes.size};
}

void admin_call_free(admin_call *call) {
    if (!call) {
        return;
    }
    if (call->state && call->route->state->release) {
        call->route->state->release(call->state);
    }
    memory_free(call->state);
    json_free(call->document);
    command_list_free(&call->commands);
    json_writer_free(&call->answer);
    memory_free(call);
}
