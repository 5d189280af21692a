// Lists, admits and removes clients for an operator.
#include "server/host/host_state.h"

#include "protocol/netcode/token.h"

#include <inttypes.h>
#include <stdlib.h>

bool host_kick(host *server, uint64_t client_id, const char *reason, failure *why) {
    server->newly_asked = true;
    return gateway_kick(server->gate, client_id, reason, host_net_time(server)) ||
           refuse(why, FAILURE_NOT_FOUND, NULL, "client %" PRIu64 " is not connected", client_id);
}

bool host_mint_token(host *server, uint64_t client_id, uint32_t expires_seconds, const uint8_t *user_data,
                     size_t user_data_size, uint8_t token[HOST_TOKEN_BYTES], failure *why) {
    const gateway_options *network = &server->options.network;
    size_t named = server->options.token_address_count;
    token_request request = {.client_id = client_id,
                             .addresses = network->public_addresses,
                             .address_count = named ? named : network->public_address_count,
                             .now_unix_s = host_net_time(server).unix_s,
                             .expires_s = expires_seconds,
                             .user_data = user_data,
                             .user_data_size = user_data_size};
    return token_mint(&request, network->private_key, token, why);
}

size_t host_player_count(const host *server) {
    return gateway_places_taken(server->gate);
}

static int compare_client_ids(const void *a, const void *b) {
    uint64_t first = ((const host_client *)a)->client_id;
    uint64_t second = ((const host_client *)b)->client_id;
    return (first > second) - (first < second);
}

void host_list_clients(const host *server, host_client_array *clients) {
    uint64_t now_ns = host_now(server).monotonic_ns;
    size_t count = gateway_client_count(server->gate);
    for (size_t i = 0; i < count; i++) {
        gateway_client link = gateway_client_at(server->gate, i);
        host_client *client = ARRAY_ADD(*clients);
        *client = (host_client){.client_id = link.client_id,
                                .avatar = link.avatar,
                                .connected_seconds = (double)(now_ns - link.connected_ns) * 1e-9,
                                .round_trip_ms = (double)link.round_trip_ms,
                                .loss = (double)link.loss,
                                .sent_bytes_per_second = (double)link.sent_bytes_per_second,
                                .received_bytes_per_second = (double)link.received_bytes_per_second};
        address_format(&link.address, client->address);
    }
    if (count > 1) {
        qsort(clients->items + clients->count - count, count, sizeof(host_client), compare_client_ids);
    }
}
