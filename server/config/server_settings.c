// The defaults and the keys of the server's settings.
#include "server/config/server_settings.h"

#include "server/sim/command.h"
#include "server/sim/settings.h"

server_settings server_settings_default(void) {
    return (server_settings){
        .max_clients = 256,
        .snapshot_rate = 20,
        .client_bytes_per_second = 64000,
        .journal = journal_settings_default(),
    };
}

static const json_field journal_fields[] = {
    {"sync_interval_ms", FIELD_UNSIGNED, MEMBER(journal_settings, sync_interval_ms), .min = 0, .max = 60000,
     .help = "The most play that a crash may lose."},
    {"checkpoint_work_ms", FIELD_UNSIGNED, MEMBER(journal_settings, checkpoint_work_ms), .min = 1,
     .max = 3600000, .help = "Time spent stepping between keyframes, which bounds recovery."},
    {"checkpoint_seconds", FIELD_UNSIGNED, MEMBER(journal_settings, checkpoint_seconds), .min = 1, .max = 1e7,
     .help = "The longest time between keyframes, unless nothing has happened."},
    {"keep_bytes", FIELD_UNSIGNED, MEMBER(journal_settings, keep_bytes), .min = 0, .max = 1e15,
     .help = "How much of old traces to keep."},
    {"keep_seconds", FIELD_UNSIGNED, MEMBER(journal_settings, keep_seconds), .min = 0, .max = 1e10,
     .help = "How long to keep an old trace; 0 is no limit."},
    {"buffer_bytes", FIELD_UNSIGNED, MEMBER(journal_settings, buffer_bytes), .min = 1 << 20, .max = 1 << 30,
     .help = "How much may wait in memory for a slow disk before recording pauses."},
};

static const json_table journal_table = {journal_fields, COUNT_OF(journal_fields)};

static const json_field fields[] = {
    {"max_clients", FIELD_UNSIGNED, MEMBER(server_settings, max_clients), .min = 1, .max = SESSIONS_MAX,
     .help = "How many clients may be connected at once."},
    {"snapshot_rate", FIELD_UNSIGNED, MEMBER(server_settings, snapshot_rate), .min = 1, .max = TICK_RATE_MAX,
     .help = "Snapshots a second for each client, up to the tick rate."},
    {"client_bytes_per_second", FIELD_UNSIGNED, MEMBER(server_settings, client_bytes_per_second), .min = 1000,
     .max = 1e9, .help = "The most that is sent to one client."},
    {"journal", FIELD_OBJECT, MEMBER(server_settings, journal), .table = &journal_table,
     .help = "How the world is recorded, and how much of its past is kept."},
};

const json_table server_settings_table = {fields, COUNT_OF(fields)};
