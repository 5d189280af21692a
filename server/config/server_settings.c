// The defaults and the keys of the server's settings.
#include "server/config/server_settings.h"

#include "protocol/snapshot/store.h"
#include "server/json/json_schema.h"
#include "server/sim/command.h"
#include "server/sim/settings.h"

server_settings server_settings_default(void) {
    return (server_settings){
        .max_clients = 256,
        .rejoin_grace_ms = UINT32_MAX,
        .replication = replication_settings_default(),
        .hang_seconds = 10,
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

static const json_field kind_fields[] = {
    {"range", FIELD_FLOAT, MEMBER(kind_replication, range), .min = 0, .max = REPLICATION_RANGE_MAX_METRES,
     .help = "Entities of this kind are also seen this many metres off along each axis."},
    {"priority", FIELD_FLOAT, MEMBER(kind_replication, priority), .min = 0.01, .max = 100,
     .help = "Their share of a tight budget; other kinds have 1."},
};

static const kind_replication usual_kind = {.priority = 1};

static void *kind_defaults(const json_schema *schema) {
    (void)schema;
    return schema_copy(&usual_kind, sizeof usual_kind);
}

static const json_schema kinds_schema = {
    SCHEMA_MAP, .max = REPLICATION_KINDS_MAX,
    .item = SCHEMA(SCHEMA_OBJECT, KEYS(kind_fields), .defaults = kind_defaults)};

static bool read_kind(const json *value, kind_replication *rule, failure *why) {
    size_t length = strlen(json_key(value));
    if (length == 0 || length >= sizeof rule->kind) {
        return refuse(why, FAILURE_INVALID, NULL, "a kind has from 1 to %d bytes", ENTITY_KIND_BYTES - 1);
    }
    *rule = usual_kind;
    memcpy(rule->kind, json_key(value), length);
    return json_read_fields(value, JSON_TABLE(kind_fields), rule, NULL, why);
}

static bool read_kinds(const json *value, void *member, const void *context, failure *why) {
    (void)context;
    replication_settings *settings = member;
    if (json_type_of(value) != JSON_OBJECT) {
        return json_refuse_type(value, "an object with a key for each kind", why);
    }
    if (json_count(value) > REPLICATION_KINDS_MAX) {
        return refuse(why, FAILURE_TOO_LARGE, NULL, "may list at most %d kinds", REPLICATION_KINDS_MAX);
    }
    settings->kind_count = 0;
    for (const json *kind = json_first(value); kind; kind = json_next(kind)) {
        if (!read_kind(kind, &settings->kinds[settings->kind_count++], why)) {
            return json_refuse_in_key(why, json_key(kind));
        }
    }
    return true;
}

static const json_field fields[] = {
    {"max_clients", FIELD_UNSIGNED, MEMBER(server_settings, max_clients), .min = 1, .max = SESSIONS_MAX,
     .help = "How many clients may be connected at once."},
    {"snapshot_rate", FIELD_UNSIGNED, MEMBER(server_settings, replication.snapshot_rate), .min = 1,
     .max = TICK_RATE_MAX, .help = "Snapshots a second for each client, up to the tick rate."},
    {"client_bytes_per_second", FIELD_UNSIGNED, MEMBER(server_settings, replication.client_bytes_per_second),
     .min = 1000, .max = REPLICATION_BYTES_PER_SECOND_MAX, .help = "The most that is sent to one client."},
    {"position_bits", FIELD_UNSIGNED, MEMBER(server_settings, replication.position_bits),
     .min = POSITION_BITS_MIN, .max = LATTICE_BITS,
     .help = "Moving bodies are sent to 2^-bits m; 19 is exact."},
    {"rotation_bits", FIELD_UNSIGNED, MEMBER(server_settings, replication.rotation_bits),
     .min = ROTATION_BITS_MIN, .max = ROTATION_BITS_MAX,
     .help = "Bits for each component of a moving body's rotation."},
    {"max_entities_in_view", FIELD_UNSIGNED, MEMBER(server_settings, replication.max_entities_in_view),
     .min = 1, .max = SNAPSHOT_ENTITIES_MAX, .help = "Past this many, a client is sent the nearest."},
    {"kinds", FIELD_CUSTOM, MEMBER(server_settings, replication), .read = read_kinds, .schema = &kinds_schema,
     .help = "A range and a priority for some kinds of entity, by kind."},
    {"rejoin_grace_ms", FIELD_UNSIGNED, MEMBER(server_settings, rejoin_grace_ms), .min = 0, .max = 86400000,
     .help =
         "How long a player's session waits after a time-out or a restart. Without it, the time-out of the "
         "player's token for each address in it, plus 30 s."},
    {"hang_seconds", FIELD_UNSIGNED, MEMBER(server_settings, hang_seconds), .min = 1, .max = 86400,
     .help = "How long one tick of a game may take before the server ends itself."},
    {"journal", FIELD_OBJECT, MEMBER(server_settings, journal), .table = &journal_table,
     .help = "How the world is recorded, and how much of its past is kept."},
};

const json_table server_settings_table = {fields, COUNT_OF(fields)};
