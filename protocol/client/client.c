// A client's life across sessions: its configuration, its events, and reconnecting.
#include "common/rules/rules.h"
#include "protocol/client/client_state.h"
#include "protocol/client/public_address.h"

#include <stdio.h>

#define FIRST_RETRY_NS (250 * NS_PER_MS)
#define LONGEST_RETRY_NS (8 * NS_PER_SECOND)

enum {
    DEFAULT_RECONNECT_ATTEMPTS = 8,
    DEFAULT_PACKETS_PER_SECOND = 64,
    EVENTS_KEPT_MAX = 128, // room for a whole window of chunks is seldom needed again
};

static _Thread_local char creation_error[CLIENT_ERROR_BYTES];

uint32_t far_client_version(void) {
    return FAR_CLIENT_VERSION;
}

bool client_refuse(far_client *client, const char *text) {
    (void)snprintf(client ? client->error : creation_error, CLIENT_ERROR_BYTES, "%.*s",
                   CLIENT_ERROR_BYTES - 1, text);
    return false;
}

const char *far_client_error(const far_client *client) {
    return client ? client->error : creation_error;
}

const char *far_reason_name(far_reason reason) {
    static const char *const names[] = {
        [FAR_REASON_NONE] = "none",
        [FAR_REASON_LEFT] = "left",
        [FAR_REASON_TOKEN_EXPIRED] = "token_expired",
        [FAR_REASON_NO_ANSWER] = "no_answer",
        [FAR_REASON_DENIED] = "denied",
        [FAR_REASON_OTHER_PROTOCOL] = "other_protocol",
        [FAR_REASON_OTHER_GAME] = "other_game",
        [FAR_REASON_KICKED] = "kicked",
        [FAR_REASON_SHUTDOWN] = "shutdown",
        [FAR_REASON_REPLACED] = "replaced",
        [FAR_REASON_TIMED_OUT] = "timed_out",
        [FAR_REASON_PROTOCOL_ERROR] = "protocol_error",
        [FAR_REASON_CLOSED] = "closed",
        [FAR_REASON_TURNED_AWAY] = "turned_away",
        [FAR_REASON_OTHER_TERRAIN] = "other_terrain",
    };
    return (size_t)reason < COUNT_OF(names) ? names[reason] : "unknown";
}

static bool take_config(const far_client_config *given, far_client_config *config, hello *greeting) {
    if (!given || !copy_sized(config, given)) {
        return client_refuse(NULL, "size: set it to sizeof(far_client_config)");
    }
    if (!config->send) {
        return client_refuse(NULL, "send: a client needs this callback");
    }
    if (!set_game_name(greeting->game_id, config->game_id)) {
        return client_refuse(NULL, "game_id: longer than 127 bytes");
    }
    if (!set_game_name(greeting->game_build, config->game_build)) {
        return client_refuse(NULL, "game_build: longer than 127 bytes");
    }
    if (config->reconnect_attempts == 0) {
        config->reconnect_attempts = DEFAULT_RECONNECT_ATTEMPTS;
    }
    if (config->packets_per_second == 0) {
        config->packets_per_second = DEFAULT_PACKETS_PER_SECOND;
    }
    return true;
}

far_client *far_client_create(const far_client_config *config) {
    far_client_config known = {.size = sizeof known};
    hello greeting = {.version = PROTOCOL_VERSION};
    if (!take_config(config, &known, &greeting)) {
        return NULL;
    }
    far_client *client = memory_zeroed(1, sizeof *client);
    client->config = known;
    client->rules = rules_known(known.rules);
    client->greeting = greeting;
    return client;
}

void far_client_destroy(far_client *client) {
    if (client) {
        session_destroy(client->session);
        ARRAY_FREE(client->events);
        memory_free(client);
    }
}

// Events wait until the client is in a settled state, so that a callback may call back in.
static void dispatch_events(far_client *client) {
    if (client->is_dispatching) {
        return;
    }
    client->is_dispatching = true;
    for (size_t i = 0; i < client->events.count && client->config.on_event; i++) {
        queued_event queued = client->events.items[i];
        bool has_entity =
            queued.type >= FAR_EVENT_ENTITY_ENTERED && queued.type <= FAR_EVENT_ENTITY_DESTROYED;
        far_event event = {.size = sizeof event,
                           .type = queued.type,
                           .entity = has_entity ? &queued.entity : NULL,
                           .reason = queued.reason,
                           .will_reconnect = queued.will_reconnect,
                           .text = queued.type == FAR_EVENT_DISCONNECTED ? queued.text : ""};
        if (queued.type >= FAR_EVENT_CHUNK_ENTERED && queued.type <= FAR_EVENT_CHUNK_CHANGED) {
            chunk_to_array(queued.place.chunk, event.chunk);
            event.chunk_slot = queued.place.chunk_slot;
        }
        uint8_t *message = queued.type == FAR_EVENT_MESSAGE ? queued.message.data : NULL;
        if (message) {
            event.message = message;
            event.message_bytes = queued.message.size;
        } else if (queued.type == FAR_EVENT_FIELD_CHANGED) {
            event.owner = queued.change.owner;
            event.field = queued.change.name;
        }
        client->config.on_event(client->config.context, client, &event);
        memory_free(message);
    }
    client->events.count = 0;
    if (client->events.capacity > EVENTS_KEPT_MAX) {
        ARRAY_FREE(client->events);
    }
    client->is_dispatching = false;
}

static bool may_pass(far_reason reason) {
    return reason == FAR_REASON_TIMED_OUT || reason == FAR_REASON_SHUTDOWN ||
           reason == FAR_REASON_NO_ANSWER || reason == FAR_REASON_DENIED ||
           reason == FAR_REASON_TOKEN_EXPIRED;
}

static void plan_reconnection(far_client *client, far_reason reason) {
    if (!client->config.request_token || !may_pass(reason)) {
        client->attempts_left = 0;
    } else if (client->session->welcomed) {
        client->attempts_left = client->config.reconnect_attempts;
        client->retry_delay_ns = FIRST_RETRY_NS;
    } else if (client->attempts_left > 0) {
        client->attempts_left--;
        client->retry_delay_ns *= client->retry_delay_ns < LONGEST_RETRY_NS ? 2 : 1;
    }
    client->is_waiting = client->attempts_left > 0;
    client->has_asked = false;
    // The token's nonce is random, and spreads out the clients that one restart dropped together.
    uint64_t spread_ns = client->retry_delay_ns / 512 * client->session->transport.token.nonce[0];
    client->retry_ns = client->now_ns + client->retry_delay_ns + spread_ns;
}

void end_session(far_client *client, far_reason reason, const char *text) {
    plan_reconnection(client, reason);
    report_all_entities_left(client);
    landscape_move_window(client, NULL);
    queued_event *event = ARRAY_ADD(client->events);
    *event = (queued_event){FAR_EVENT_DISCONNECTED, reason, client->is_waiting};
    (void)snprintf(event->text, sizeof event->text, "%s", text);
    session_destroy(client->session);
    client->session = NULL;
}

bool far_client_connect(far_client *client, const void *token, size_t size) {
    public_token readable;
    failure why;
    if (!token_read(token, size, &readable, &why)) {
        return client_refuse(client, why.message);
    }
    if (client->session) {
        end_session(client, FAR_REASON_LEFT, "the client is connecting anew");
    }
    client->is_waiting = false;
    client->session = session_create(client, &readable);
    dispatch_events(client);
    return true;
}

void far_client_disconnect(far_client *client) {
    if (client->session) {
        end_session(client, FAR_REASON_LEFT, "the client left");
    }
    client->is_waiting = false;
    client->attempts_left = 0;
    dispatch_events(client);
}

far_client_state far_client_get_state(const far_client *client) {
    if (client->session) {
        return client->session->welcomed ? FAR_CLIENT_CONNECTED : FAR_CLIENT_CONNECTING;
    }
    return client->is_waiting ? FAR_CLIENT_RECONNECTING : FAR_CLIENT_DISCONNECTED;
}

void far_client_receive(far_client *client, const far_address *from, const void *data, size_t size,
                        uint64_t now_ns) {
    client->now_ns = now_ns;
    client->totals.received_bytes += size;
    if (!client->session || !client->session->started) {
        client->totals.dropped_datagrams++;
        return;
    }
    net_address sender = address_from_public(from);
    session_receive(client, &sender, data, size);
    dispatch_events(client);
}

void far_client_update(far_client *client, uint64_t now_ns) {
    client->now_ns = now_ns;
    if (client->is_waiting && !client->has_asked && now_ns >= client->retry_ns) {
        client->has_asked = true;
        client->config.request_token(client->config.context, client);
    }
    if (client->session) {
        session_update(client);
    }
    dispatch_events(client);
}

bool far_client_get_world(const far_client *client, far_world_info *world) {
    if (far_client_get_state(client) != FAR_CLIENT_CONNECTED) {
        return false;
    }
    const welcome *told = &client->session->world;
    return copy_sized(world, &(far_world_info){.size = sizeof *world,
                                               .protocol_version = PROTOCOL_VERSION,
                                               .simulation_revision = told->simulation_revision,
                                               .tick_rate = told->tick_rate,
                                               .snapshot_rate = told->snapshot_rate,
                                               .client_id = told->client_id,
                                               .seed = told->seed,
                                               .origin = {told->origin[0], told->origin[1], told->origin[2]},
                                               .gravity = told->gravity,
                                               .game_id = told->game_id,
                                               .game_build = told->game_build});
}

bool far_client_get_stats(const far_client *client, far_client_stats *stats) {
    far_client_stats all = client->totals;
    all.size = sizeof all;
    const client_session *session = client->session;
    if (session && session->welcomed) {
        all.server_paused = session->timing.paused;
        all.server_tick = session->timing.tick;
        all.snapshot_tick = snapshot_store_progress(session->store)->tick;
        all.input_tick = session->input_tick;
        all.round_trip_ms = (float)session->acks.round_trip_ns / (float)NS_PER_MS;
        all.loss = session->acks.loss;
        all.input_margin_ms = (float)(1000 * session->clock.margin / session->clock.tick_rate);
    }
    return copy_sized(stats, &all);
}
