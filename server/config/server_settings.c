// The defaults and the keys of the server's settings.
#include "server/config/server_settings.h"

#include "server/sim/command.h"
#include "server/sim/settings.h"

server_settings server_settings_default(void) {
    return (server_settings){
        .max_clients = 256,
        .snapshot_rate = 20,
        .client_bytes_per_second = 64000,
    };
}

static const json_field fields[] = {
    {"max_clients", FIELD_UNSIGNED, MEMBER(server_settings, max_clients), .min = 1, .max = SESSIONS_MAX,
     .help = "How many clients may be connected at once."},
    {"snapshot_rate", FIELD_UNSIGNED, MEMBER(server_settings, snapshot_rate), .min = 1, .max = TICK_RATE_MAX,
     .help = "Snapshots a second for each client, up to the tick rate."},
    {"client_bytes_per_second", FIELD_UNSIGNED, MEMBER(server_settings, client_bytes_per_second), .min = 1000,
     .max = 1e9, .help = "The most that is sent to one client."},
};

const json_table server_settings_table = {fields, COUNT_OF(fields)};
