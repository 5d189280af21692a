// Connections, and the sessions that they stand for.
#include "server/gateway/gateway_state.h"

#include "common/base/ensure.h"

#define PAUSE_AFTER_NS (250 * NS_PER_MS)

static gateway_client describe_peer(const gateway *gate, const peer *client) {
    const world_session *session = client->joined ? world_find_session(gate->sim, client->client_id) : NULL;
    netcode_traffic traffic = netcode_server_traffic(gate->transport, client->client_index);
    return (gateway_client){
        .client_id = client->client_id,
        .address = client->address,
        .playing = client->welcomed,
        .avatar = session ? session->avatar : 0,
        .connected_ns = client->connected_ns,
        .round_trip_ms = (float)client->acks.round_trip_ns / (float)NS_PER_MS,
        .loss = client->acks.loss,
        .sent_bytes_per_second = client->sent_bytes_per_second,
        .received_bytes_per_second = client->received_bytes_per_second,
        .sent_bytes = traffic.sent_bytes,
        .received_bytes = traffic.received_bytes,
        .inputs_applied = client->inputs.applied,
        .inputs_missed = client->inputs.missed,
    };
}

static void report_peer(const gateway *gate, const peer *client, const char *reason) {
    if (gate->options.client_changed) {
        gateway_client description = describe_peer(gate, client);
        gate->options.client_changed(gate->options.context, &description, reason);
    }
}

static void send_datagram(void *context, const net_address *to, const uint8_t *data, size_t size) {
    gateway *gate = context;
    gate->counters.sent_datagrams++;
    gate->counters.sent_bytes += size;
    gate->options.send(gate->options.context, to, data, size);
}

static void add_peer(void *context, uint32_t client_index, const applicant *who) {
    gateway *gate = context;
    if (gate->options.token_spent) {
        gate->options.token_spent(gate->options.context, &who->token);
    }
    peer *client = memory_zeroed(1, sizeof *client);
    client->client_index = client_index;
    client->first_sequence = netcode_server_next_sequence(gate->transport, client_index);
    client->list_index = gate->peers.count;
    client->client_id = who->client_id;
    client->address = who->address;
    client->return_s = who->token.return_s;
    client->connected_ns = gate->now_ns;
    client->metered_ns = gate->now_ns;
    client->acks.listener = settle_packet;
    client->acks.context = client;
    memcpy(client->user_data, who->user_data, sizeof client->user_data);
    ENSURE(client_index < gate->options.max_clients && !gate->peer_at_index[client_index]);
    gate->peer_at_index[client_index] = client;
    ARRAY_PUSH(gate->peers, client);
    lookup_set(&gate->index_of_client, key_of_id(client->client_id), client_index);
    lookup_remove(&gate->awaited, key_of_id(client->client_id));
    client->token_number = ++gate->counters.connections;
    report_peer(gate, client, NULL);
}

static bool can_store_tokens(void *context) {
    const gateway_options *options = &((const gateway *)context)->options;
    return !options->can_store_tokens || options->can_store_tokens(options->context);
}

static token_storage storage_of_token(void *context, uint32_t client_index) {
    const gateway *gate = context;
    if (!gate->options.tokens_stored || gate->options.tokens_stored(gate->options.context) >=
                                            gate->peer_at_index[client_index]->token_number) {
        return TOKEN_STORED;
    }
    return can_store_tokens(context) ? TOKEN_PENDING : TOKEN_NOT_STORED;
}

static size_t count_places_kept(void *context, uint64_t client_id) {
    const gateway *gate = context;
    return lookup_find(&gate->awaited, key_of_id(client_id)) ? 0 : gate->awaited.count;
}

static void free_peer(gateway *gate, peer *client) {
    if (client->view) {
        replication_remove_client(gate->replicator, client->view);
    }
    edit_feed_free(&client->edits);
    field_feed_free(&client->fields);
    writer_free(&client->inbox);
    writer_free(&client->mail);
    stream_sender_free(&client->outgoing);
    stream_receiver_free(&client->incoming);
    lookup_remove(&gate->index_of_client, key_of_id(client->client_id));
    ENSURE(gate->peers.items[client->list_index] == client);
    gate->peer_at_index[client->client_index] = NULL;
    peer *last = gate->peers.items[--gate->peers.count];
    last->list_index = client->list_index;
    gate->peers.items[client->list_index] = last;
    memory_free(client);
}

// The wait allows for the client's own time-out even when the server's has just passed, since a link can fail
// in one direction before the other. A `return_s` of 0 stands for a token such as the server mints.
static void await_return(gateway *gate, uint64_t client_id, uint64_t return_s) {
    uint64_t wait_ms = gate->options.rejoin_grace_ms;
    if (wait_ms == REJOIN_GRACE_BY_TOKEN) {
        return_s = return_s ? return_s : TOKEN_DEFAULT_TIMEOUT_S * gate->options.public_address_count;
        wait_ms = 1000 * return_s + GATEWAY_REJOIN_SLACK_MS;
    }
    lookup_set(&gate->departures, key_of_id(client_id), gate->now_ns + wait_ms * NS_PER_MS);
    if (wait_ms > 0) {
        lookup_set(&gate->awaited, key_of_id(client_id), 0);
    }
}

void note_session_ended(gateway *gate, uint64_t client_id) {
    lookup_remove(&gate->departures, key_of_id(client_id));
    lookup_remove(&gate->awaited, key_of_id(client_id));
    if (gate->options.session_ended) {
        gate->options.session_ended(gate->options.context, client_id);
    }
}

// Whether the link or the server is to blame, rather than a decision of either end.
static bool may_return(const peer *client, netcode_ending cause) {
    bool hello_was_lost = !client->welcomed && client->goodbye.cause == FAREWELL_BROKEN_PROTOCOL;
    return cause != ENDING_BY_CLIENT && (cause != ENDING_BY_SERVER || hello_was_lost);
}

static void remove_peer(void *context, uint32_t client_index, netcode_ending cause) {
    gateway *gate = context;
    peer *client = gate->peer_at_index[client_index];
    if (cause == ENDING_TIMED_OUT) {
        client->goodbye = farewell_of(FAREWELL_TIMED_OUT, "the server stopped hearing from this client");
    } else if (cause == ENDING_REPLACED) {
        client->goodbye = farewell_of(FAREWELL_REPLACED, "this client id has connected again");
    } else if (cause == ENDING_NOT_STORED) {
        client->goodbye = farewell_of(FAREWELL_TURNED_AWAY, "the use of its token cannot be stored");
        gate->counters.drops[DROP_TOKEN_NOT_STORED]++;
    }
    if (cause != ENDING_BY_CLIENT) {
        send_farewell(gate, client);
    }
    if (!world_find_session(gate->sim, client->client_id)) {
        note_session_ended(gate, client->client_id);
    } else if (may_return(client, cause)) {
        await_return(gate, client->client_id, client->return_s);
    } else if (client->goodbye.cause != FAREWELL_SHUTDOWN) {
        lookup_set(&gate->departures, key_of_id(client->client_id), 0);
    }
    report_peer(gate, client, cause == ENDING_BY_CLIENT ? "the client left" : client->goodbye.text);
    free_peer(gate, client);
}

void dismiss_peer(gateway *gate, peer *client, farewell_cause cause, const char *text) {
    client->goodbye = farewell_of(cause, text);
    netcode_server_disconnect(gate->transport, client->client_index, gate->now_ns);
}

static uint32_t at_most(uint32_t value, uint32_t limit) {
    return value < limit ? value : limit;
}

static welcome describe_world(const gateway_options *options, const world_settings *settings) {
    welcome greeting = {
        .simulation_revision = SIMULATION_REVISION,
        .tick_rate = settings->tick_rate,
        .snapshot_rate = at_most(options->snapshot_rate, settings->tick_rate),
        .seed = settings->seed,
        .origin = {settings->origin[0], settings->origin[1], settings->origin[2]},
        .gravity = settings->gravity,
        .sleep = settings->sleep,
        .ground = terrain_def_without_folders(&settings->ground),
        .materials = settings->materials,
        .window = settings->window,
    };
    const game_def *game = &settings->game;
    ENSURE(set_game_name(greeting.game_id, game_def_is_set(game) ? game->id : options->game_id));
    ENSURE(set_game_name(greeting.game_build, game_def_is_set(game) ? game->build : options->game_build));
    return greeting;
}

gateway *gateway_create(const gateway_options *options, const world *sim, net_time time) {
    gateway *gate = memory_zeroed(1, sizeof *gate);
    gate->options = *options;
    gate->sim = sim;
    gate->now_ns = time.now_ns;
    gate->barred_until_ns = time.now_ns + options->barred_ms * NS_PER_MS;
    gate->greeting = describe_world(options, world_get_settings(sim));
    gate->ledger = field_ledger_create(sim);
    gate->greeting.fields = field_ledger_table(gate->ledger);
    gate->peer_at_index = memory_zeroed(options->max_clients, sizeof(peer *));
    gate->door =
        admission_create(options->private_key, options->public_addresses, options->public_address_count);
    gate->transport = netcode_server_create(&(netcode_server_options){.max_clients = options->max_clients,
                                                                      .send = send_datagram,
                                                                      .connected = add_peer,
                                                                      .storage_of = storage_of_token,
                                                                      .can_store = can_store_tokens,
                                                                      .places_kept = count_places_kept,
                                                                      .ending = remove_peer,
                                                                      .received = receive_payload,
                                                                      .context = gate},
                                            gate->door);

    replication_settings settings =
        options->replication ? *options->replication : replication_settings_default();
    settings.snapshot_rate = gate->greeting.snapshot_rate;
    settings.client_bytes_per_second = options->client_bytes_per_second;
    gate->replicator = replication_create(sim, &settings);
    for (size_t i = 0; i < world_session_count(sim); i++) {
        await_return(gate, world_session_at(sim, i)->client_id, 0);
    }
    return gate;
}

void gateway_destroy(gateway *gate) {
    if (!gate) {
        return;
    }
    for (size_t i = gate->peers.count; i-- > 0;) {
        free_peer(gate, gate->peers.items[i]);
    }
    for (size_t i = 0; i < WORKERS_MAX; i++) {
        writer_free(&gate->outboxes[i]);
    }
    field_ledger_destroy(gate->ledger);
    replication_destroy(gate->replicator);
    netcode_server_destroy(gate->transport);
    admission_destroy(gate->door);
    lookup_free(&gate->index_of_client);
    lookup_free(&gate->departures);
    lookup_free(&gate->awaited);
    ARRAY_FREE(gate->peers);
    memory_free(gate->peer_at_index);
    memory_free(gate);
}

bool tick_clock_runs(const gateway *gate, uint64_t now_ns) {
    uint64_t patience_ns = PAUSE_AFTER_NS + NS_PER_SECOND / gate->greeting.tick_rate;
    return gate->tick > 0 && !has_elapsed(now_ns, gate->tick_due_ns, patience_ns) &&
           !has_elapsed(gate->tick_due_ns, now_ns, patience_ns);
}

void gateway_observe(gateway *gate) {
    replication_observe(gate->replicator);
    observe_game(gate);
    size_t count = 0;
    const world_event *events = world_events(gate->sim, &count);
    for (size_t event = 0; event < count; event++) {
        for (size_t i = 0; events[event].type == EVENT_VOXELS_CHANGED && i < gate->peers.count; i++) {
            edit_feed_notice(&gate->peers.items[i]->edits, &events[event].voxels);
        }
    }
}

bool gateway_is_idle(const gateway *gate) {
    return gate->peers.count == 0 && admission_is_idle(gate->door) && !gateway_is_parting(gate);
}

bool gateway_is_parting(const gateway *gate) {
    return netcode_server_is_parting(gate->transport);
}

size_t gateway_places_taken(const gateway *gate) {
    return gate->peers.count + gate->awaited.count;
}

size_t gateway_client_count(const gateway *gate) {
    return gate->peers.count;
}

gateway_client gateway_client_at(const gateway *gate, size_t index) {
    return describe_peer(gate, gate->peers.items[index]);
}

peer *find_peer(const gateway *gate, uint64_t client_id) {
    const uint64_t *client_index = lookup_find(&gate->index_of_client, key_of_id(client_id));
    return client_index ? gate->peer_at_index[*client_index] : NULL;
}

gateway_counters gateway_get_counters(const gateway *gate) {
    return gate->counters;
}

bool gateway_kick(gateway *gate, uint64_t client_id, const char *text, net_time time) {
    gate->now_ns = time.now_ns;
    peer *client = find_peer(gate, client_id);
    if (!client) {
        return false;
    }
    dismiss_peer(gate, client, FAREWELL_KICKED, text && *text ? text : "kicked by the server");
    return true;
}

void gateway_shutdown(gateway *gate, const char *text, net_time time) {
    gate->now_ns = time.now_ns;
    netcode_server_close(gate->transport);
    for (size_t i = gate->peers.count; i-- > 0;) {
        dismiss_peer(gate, gate->peers.items[i], FAREWELL_SHUTDOWN,
                     text && *text ? text : "the server is shutting down");
    }
}

bool gateway_add_spent_token(gateway *gate, const spent_token *token) {
    admission_spend(gate->door, *token);
    bool has_session = world_find_session(gate->sim, token->client_id) != NULL;
    if (has_session) {
        await_return(gate, token->client_id, token->return_s);
    }
    return has_session;
}
