// Defaults and limits of the replication settings.
#include "server/replication/settings.h"

#include "protocol/snapshot/store.h"
#include "server/sim/settings.h"

replication_settings replication_settings_default(void) {
    return (replication_settings){.snapshot_rate = 20,
                                  .client_bytes_per_second = 64000,
                                  .position_bits = 11,
                                  .rotation_bits = 10,
                                  .max_entities_in_view = 32768};
}

static bool check_whole(uint32_t value, uint32_t least, uint32_t most, const char *field, failure *why) {
    return (value >= least && value <= most) ||
           refuse(why, FAILURE_INVALID, field, "must be from %u to %u, not %u", least, most, value);
}

static bool check_kind(const replication_settings *settings, uint32_t index, failure *why) {
    const kind_replication *rule = &settings->kinds[index];
    if (!rule->kind[0] || !memchr(rule->kind, 0, sizeof rule->kind)) {
        return refuse(why, FAILURE_INVALID, "kind", "must have from 1 to %d bytes", ENTITY_KIND_BYTES - 1);
    }
    for (uint32_t earlier = 0; earlier < index; earlier++) {
        if (strcmp(settings->kinds[earlier].kind, rule->kind) == 0) {
            return refuse(why, FAILURE_INVALID, "kind", "\"%s\" is listed twice", rule->kind);
        }
    }
    if (!float_within(rule->range, 0, REPLICATION_RANGE_MAX_METRES)) {
        return refuse(why, FAILURE_INVALID, "range", "must be from 0 to %d m", REPLICATION_RANGE_MAX_METRES);
    }
    return float_within(rule->priority, 0.01f, 100) ||
           refuse(why, FAILURE_INVALID, "priority", "must be from 0.01 to 100");
}

bool replication_settings_check(const replication_settings *settings, failure *why) {
    if (!check_whole(settings->snapshot_rate, 1, TICK_RATE_MAX, "snapshot_rate", why) ||
        !check_whole(settings->client_bytes_per_second, 1000, REPLICATION_BYTES_PER_SECOND_MAX,
                     "client_bytes_per_second", why) ||
        !check_whole(settings->position_bits, POSITION_BITS_MIN, LATTICE_BITS, "position_bits", why) ||
        !check_whole(settings->rotation_bits, ROTATION_BITS_MIN, ROTATION_BITS_MAX, "rotation_bits", why) ||
        !check_whole(settings->max_entities_in_view, 1, SNAPSHOT_ENTITIES_MAX, "max_entities_in_view", why)) {
        return false;
    }
    if (settings->kind_count > REPLICATION_KINDS_MAX) {
        return refuse(why, FAILURE_TOO_LARGE, "kinds", "may list at most %d kinds", REPLICATION_KINDS_MAX);
    }
    for (uint32_t index = 0; index < settings->kind_count; index++) {
        if (!check_kind(settings, index, why)) {
            return refuse_within(why, "kinds");
        }
    }
    return true;
}
