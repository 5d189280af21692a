// The world file's "server" object: settings that cannot affect results.
// A new setting is a member here, and a default and a row in server_settings.c.
#pragma once

#include "server/journal/journal.h"
#include "server/json/json_fields.h"
#include "server/replication/settings.h"

typedef struct {
    uint32_t max_clients;
    uint32_t rejoin_grace_ms; // UINT32_MAX, which is the gateway's REJOIN_GRACE_BY_TOKEN, when not given
    replication_settings replication;
    uint32_t hang_seconds;
    journal_settings journal;
} server_settings;

server_settings server_settings_default(void);
extern const json_table server_settings_table;
