// Writes the table of routes as OpenAPI 3.1.
#include "server/admin/openapi.h"

#include "common/base/ensure.h"
#include "server/admin/answers.h"
#include "server/admin/route_parts.h"
#include "server/config/release.h"

#include <ctype.h>
#include <stdio.h>

// What a route has that can go wrong, after the bits of its `refusals`.
enum {
    HAS_EFFECT = 1 << 7,
    HAS_NO_EFFECT = 1 << 8,
    NEEDS_TOKEN = 1 << 9,
    SHUTS_OUT_A_ROLE = 1 << 10,
};

static const struct {
    const char *status;
    unsigned when;
    const char *meaning;
    const json_schema *schema;
} refusals[] = {
    {"400", NEEDS_TOKEN, "Malformed, an unknown key or parameter, or a value out of range.", &error_schema},
    {"401", NEEDS_TOKEN, "The token is missing or wrong.", &error_schema},
    {"403", SHUTS_OUT_A_ROLE, "The token's role does not allow it.", &error_schema},
    {"404", MAY_BE_MISSING, "What it names does not exist.", &error_schema},
    {"409", MAY_CONFLICT, "Not possible in the present state.", &error_schema},
    {"413", NEEDS_TOKEN, "Past a limit of size.", &error_schema},
    {"422", MAY_BE_REFUSED, "The game refused the command.", &game_refusal_schema},
    {"429", NEEDS_TOKEN, "Past the limit of rate.", &error_schema},
    {"503", HAS_NO_EFFECT, "The disk is failing, or the server has stalled, is busy or is stopping.",
     &error_schema},
    {"503", HAS_EFFECT,
     "The disk is failing, or the server is busy or is stopping. With the code system, a change was not "
     "made. With "
     "in_doubt it may have been, or may yet be after a restart: look before sending it again.",
     &error_schema},
};

static const char *const role_meanings[ROLE_COUNT] = {
    [ROLE_ADMIN] = "From admin.token or FARFIELD_ADMIN_TOKEN. It may do anything.",
    [ROLE_READ] = "From read.token or FARFIELD_READ_TOKEN. It may only look.",
    [ROLE_MINT] = "From mint.token or FARFIELD_MINT_TOKEN. It may only mint connect tokens.",
    [ROLE_METRICS] = "From metrics.token or FARFIELD_METRICS_TOKEN. It may only read the metrics.",
};

// The table's phrases are written for ctl's help.
static void put_sentence(json_writer *out, const char *key, const char *phrase) {
    char sentence[256];
    (void)snprintf(sentence, sizeof sentence, "%c%s.", toupper((unsigned char)phrase[0]), phrase + 1);
    json_put_text(out, key, sentence);
}

static void put_content(schema_writer *writer, const char *type, const json_schema *schema) {
    json_begin_object(writer->out, "content");
    json_begin_object(writer->out, type ? type : "application/json");
    schema_put(writer, "schema", schema);
    json_end_object(writer->out);
    json_end_object(writer->out);
}

static void put_parameters(schema_writer *writer, const admin_route *route) {
    json_writer *out = writer->out;
    json_begin_array(out, "parameters");
    for (const route_input *input = route->inputs; input < route->inputs + route_input_count(route);
         input++) {
        if (input->place == IN_PATH || input->place == IN_QUERY) {
            json_begin_object(out, NULL);
            json_put_text(out, "name", input->name);
            json_put_text(out, "in", input->place == IN_PATH ? "path" : "query");
            put_sentence(out, "description", input->help);
            json_put_bool(out, "required", input->required);
            schema_put(writer, "schema", input->schema ? input->schema : &text_schema);
            json_end_object(out);
        }
    }
    json_end_array(out);
}

static void put_body(schema_writer *writer, const admin_route *route) {
    bool required = false;
    for (const route_input *input = route->inputs; input < route->inputs + route_input_count(route);
         input++) {
        bool in_body = input->place == IN_BODY || input->place == IN_BODY_KEY;
        ENSURE(route->body || !in_body);
        required |= in_body && input->required;
    }
    if (route->body) {
        json_begin_object(writer->out, "requestBody");
        json_put_bool(writer->out, "required", required);
        put_content(writer, NULL, route->body);
        json_end_object(writer->out);
    }
}

static void put_responses(schema_writer *writer, const admin_route *route) {
    json_writer *out = writer->out;
    json_begin_object(out, "responses");
    json_begin_object(out, "200");
    json_put_text(out, "description",
                  route->streams ? "Server-sent events; the schema is of their data." : "Done.");
    put_content(writer, route->streams ? "text/event-stream" : route->content_type,
                route->answer ? route->answer : &any_schema);
    json_end_object(out);
    unsigned possible = route->refusals | (route->open ? 0 : NEEDS_TOKEN) |
                        (route->open || route->roles == FOR_ALL ? 0 : SHUTS_OUT_A_ROLE) |
                        (route_has_effect(route) ? HAS_EFFECT : HAS_NO_EFFECT);
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        if (possible & refusals[i].when) {
            json_begin_object(out, refusals[i].status);
            json_put_text(out, "description", refusals[i].meaning);
            put_content(writer, NULL, refusals[i].schema);
            json_end_object(out);
        }
    }
    json_end_object(out);
}

static void put_security(json_writer *out, const admin_route *route) {
    json_begin_array(out, "security");
    for (size_t role = 0; role < ROLE_COUNT && !route->open; role++) {
        if (route_allows(route, (admin_role)role)) {
            json_begin_object(out, NULL);
            json_put_raw(out, admin_role_names[role], "[]");
            json_end_object(out);
        }
    }
    json_end_array(out);
}

static void put_operation(schema_writer *writer, const admin_route *route) {
    char method[16] = "";
    for (size_t i = 0; route->method[i]; i++) {
        method[i] = (char)tolower((unsigned char)route->method[i]);
    }
    json_begin_object(writer->out, method);
    json_put_text(writer->out, "operationId", route->verb);
    put_sentence(writer->out, "summary", route->summary);
    put_security(writer->out, route);
    put_parameters(writer, route);
    put_body(writer, route);
    put_responses(writer, route);
    json_end_object(writer->out);
}

static void put_paths(schema_writer *writer) {
    bool written[ROUTES_MAX] = {0};
    json_begin_object(writer->out, "paths");
    for (size_t first = 0; first < admin_route_count; first++) {
        if (written[first]) {
            continue;
        }
        json_begin_object(writer->out, admin_routes[first].path);
        for (size_t i = first; i < admin_route_count; i++) {
            if (strcmp(admin_routes[i].path, admin_routes[first].path) == 0) {
                put_operation(writer, &admin_routes[i]);
                written[i] = true;
            }
        }
        json_end_object(writer->out);
    }
    json_end_object(writer->out);
}

static void put_tokens(json_writer *out) {
    json_begin_object(out, "securitySchemes");
    for (size_t role = 0; role < ROLE_COUNT; role++) {
        json_begin_object(out, admin_role_names[role]);
        json_put_text(out, "type", "http");
        json_put_text(out, "scheme", "bearer");
        json_put_text(out, "description", role_meanings[role]);
        json_end_object(out);
    }
    json_end_object(out);
}

void json_put_openapi(json_writer *out) {
    schema_writer writer = {out, "#/components/schemas/", .for_clients = true};
    json_begin_object(out, NULL);
    json_put_text(out, "openapi", "3.1.0");
    json_begin_object(out, "info");
    json_put_text(out, "title", "Farfield admin API");
    json_put_text(out, "version", FARFIELD_RELEASE);
    json_put_text(out, "description",
                  "Counts and ticks are numbers; ids, hashes and coordinates are strings. A change is all or "
                  "nothing, and is answered once it is applied and on disk. An unknown key in a request is "
                  "refused. A later release may add keys to an answer.");
    json_end_object(out);
    put_paths(&writer);
    json_begin_object(out, "components");
    put_tokens(out);
    schema_put_definitions(&writer, "schemas");
    json_end_object(out);
    json_end_object(out);
}

void format_openapi(admin_call *call, json_writer *out) {
    (void)call;
    json_put_openapi(out);
}
