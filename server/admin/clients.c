// Clients: listing them, kicking one, and minting connect tokens.
#include "server/admin/route_parts.h"

#include "protocol/netcode/token.h"

#include <math.h>
#include <sodium.h>

static void free_client_list(void *state) {
    ARRAY_FREE(*(host_client_array *)state);
}

const route_state client_list_state = {sizeof(host_client_array), free_client_list};

bool list_clients(admin_call *call, host *server, failure *why) {
    (void)why;
    host_list_clients(server, call->state);
    return true;
}

bool list_no_clients(admin_call *call, trace_playback *playback, failure *why) {
    (void)call, (void)playback, (void)why;
    return true;
}

void format_clients(admin_call *call, json_writer *out) {
    host_client_array *list = call->state;
    json_begin_object(out, NULL);
    json_begin_array(out, "items");
    for (size_t i = 0; i < list->count; i++) {
        const host_client *client = &list->items[i];
        json_begin_object(out, NULL);
        json_put_id(out, "id", client->client_id);
        json_put_id_or_null(out, "entity", client->avatar);
        json_put_text(out, "address", client->address);
        put_measure(out, "connected_seconds", client->connected_seconds);
        put_measure(out, "round_trip_ms", client->round_trip_ms);
        put_measure(out, "loss", client->loss);
        put_measure(out, "sent_bytes_per_second", round(client->sent_bytes_per_second));
        put_measure(out, "received_bytes_per_second", round(client->received_bytes_per_second));
        json_end_object(out);
    }
    json_end_array(out);
    json_put_null(out, "next");
    json_end_object(out);
}

typedef struct {
    uint64_t client_id;
    char reason[256];
} kick_call;

const route_state kick_state = {sizeof(kick_call)};

bool parse_kick(admin_call *call, failure *why) {
    kick_call *kick = call->state;
    return call_read_id(call, &kick->client_id, why) &&
           call_read_text(call, "reason", kick->reason, sizeof kick->reason, why);
}

bool kick_client(admin_call *call, host *server, failure *why) {
    kick_call *kick = call->state;
    return host_kick(server, kick->client_id, kick->reason[0] ? kick->reason : NULL, why);
}

void format_kick(admin_call *call, json_writer *out) {
    kick_call *kick = call->state;
    json_begin_object(out, NULL);
    json_put_id(out, "id", kick->client_id);
    json_put_bool(out, "kicked", true);
    json_end_object(out);
}

typedef struct {
    uint64_t client_id;
    uint32_t expires_seconds;
    uint8_t user_data[SESSION_USER_DATA_BYTES];
    uint8_t bytes[HOST_TOKEN_BYTES];
} token_call;

const route_state token_state = {sizeof(token_call)};

static bool read_user_base64(const json *value, void *member, const void *context, failure *why) {
    (void)context;
    if (json_type_of(value) != JSON_TEXT) {
        return json_refuse_type(value, "a string of base64", why);
    }
    const char *text = json_text(value);
    return sodium_base642bin(member, SESSION_USER_DATA_BYTES, text, strlen(text), "\r\n", NULL, NULL,
                             sodium_base64_VARIANT_ORIGINAL) == 0 ||
           refuse(why, FAILURE_INVALID, NULL, "expected padded base64 of at most %d bytes",
                  SESSION_USER_DATA_BYTES);
}

static const json_field token_fields[] = {
    {"client_id", FIELD_UNSIGNED, MEMBER(token_call, client_id), .required = true, .help = "Whom it is for."},
    {"expires", FIELD_UNSIGNED, MEMBER(token_call, expires_seconds), .min = 1, .max = HOST_TOKEN_MAX_SECONDS,
     .fallback = "300", .help = "Seconds for which it can start a session."},
    {"user_data", FIELD_CUSTOM, MEMBER(token_call, user_data), .read = read_user_base64,
     .schema = &text_schema, .help = "Up to 256 bytes in base64, which the client cannot read or change."},
};
const json_schema token_request_schema = {SCHEMA_OBJECT, "TokenRequest", KEYS(token_fields)};

bool parse_token_request(admin_call *call, failure *why) {
    token_call *token = call->state;
    token->expires_seconds = TOKEN_DEFAULT_EXPIRES_S;
    return call_read_body(call, JSON_TABLE(token_fields), token, why);
}

bool mint_for_client(admin_call *call, host *server, failure *why) {
    token_call *token = call->state;
    return host_mint_token(server, token->client_id, token->expires_seconds, token->user_data,
                           sizeof token->user_data, token->bytes, why);
}

void format_token(admin_call *call, json_writer *out) {
    token_call *token = call->state;
    char text[sodium_base64_ENCODED_LEN(HOST_TOKEN_BYTES, sodium_base64_VARIANT_ORIGINAL)];
    (void)sodium_bin2base64(text, sizeof text, token->bytes, HOST_TOKEN_BYTES,
                            sodium_base64_VARIANT_ORIGINAL);
    json_begin_object(out, NULL);
    json_put_id(out, "client_id", token->client_id);
    json_put_unsigned(out, "expires", token->expires_seconds);
    json_put_text(out, "token", text);
    json_end_object(out);
}
