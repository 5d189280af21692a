// Leaky buckets, in bytes.
#include "server/sim/message_allowance.h"

#include "common/base/random.h"
#include "server/sim/save/section.h"
#include "server/sim/world_state.h"

#include <inttypes.h>

static uint32_t *backlog_of(world *sim, uint64_t client_id) {
    if (client_id == FAR_EVERYONE) {
        return &sim->broadcast_backlog;
    }
    session *member = session_find(sim, client_id);
    return member ? &member->message_backlog : NULL;
}

bool allowance_take(world *sim, uint64_t client_id, size_t bytes) {
    uint32_t cost = (uint32_t)bytes + MESSAGE_OVERHEAD_BYTES;
    uint32_t *backlog = backlog_of(sim, client_id);
    if (*backlog + cost > MESSAGE_BACKLOG_MAX_BYTES) {
        return false;
    }
    *backlog += cost;
    for (size_t i = 0; client_id == FAR_EVERYONE && i < sim->sessions.count; i++) {
        sim->sessions.items[i].message_backlog += cost;
    }
    return true;
}

static void drain(uint32_t *backlog, uint32_t bytes) {
    *backlog -= *backlog < bytes ? *backlog : bytes;
}

void allowance_drain(world *sim) {
    uint64_t rate = sim->settings.message_bytes_per_second;
    uint64_t ticks = sim->settings.tick_rate;
    uint64_t phase = sim->tick % ticks;
    uint32_t bytes = (uint32_t)(rate * (phase + 1) / ticks - rate * phase / ticks);
    drain(&sim->broadcast_backlog, bytes);
    for (size_t i = 0; i < sim->sessions.count; i++) {
        drain(&sim->sessions.items[i].message_backlog, bytes);
    }
}

static uint64_t digest_of(uint64_t client_id, uint32_t backlog) {
    return backlog ? mix_in(mix_in('m', client_id), backlog) : 0;
}

static uint64_t digest_backlogs(const world *sim) {
    uint64_t digest = digest_of(FAR_EVERYONE, sim->broadcast_backlog);
    for (size_t i = 0; sim->game && i < sim->sessions.count; i++) {
        const session *member = &sim->sessions.items[i];
        digest += digest_of(member->shown.client_id, member->message_backlog);
    }
    return digest;
}

static void capture_backlogs(void *copy, const world *sim) {
    *(uint32_t *)copy = sim->broadcast_backlog;
}

static void write_backlog(section_writer *out, uint64_t client_id, uint32_t backlog) {
    if (backlog) {
        byte_writer *bytes = section_item(out);
        write_varint(bytes, client_id);
        write_varint(bytes, backlog);
    }
}

static void write_backlogs(void *copy, section_writer *out) {
    const session_array *sessions = section_copy(out, &sessions_section);
    for (size_t i = 0; i < sessions->count; i++) {
        write_backlog(out, sessions->items[i].shown.client_id, sessions->items[i].message_backlog);
    }
    write_backlog(out, FAR_EVERYONE, *(const uint32_t *)copy);
}

static bool read_backlog(world_restore *restore, byte_reader *reader) {
    uint32_t *backlog = restore->sim->game ? backlog_of(restore->sim, read_varint(reader)) : NULL;
    if (backlog) {
        *backlog = (uint32_t)read_varint_up_to(reader, INT32_MAX);
    }
    return backlog != NULL;
}

static void visit_backlogs(const world *sim, hidden_walk *walk) {
    for (size_t i = 0; i < sim->sessions.count; i++) {
        const session *member = &sim->sessions.items[i];
        if (member->message_backlog) {
            hidden_begin(walk, 0, "message_backlog[%" PRIu64 "]", member->shown.client_id);
            hidden_number(walk, "", member->message_backlog);
        }
    }
    if (sim->broadcast_backlog) {
        hidden_begin(walk, 0, "message_backlog[everyone]");
        hidden_number(walk, "", sim->broadcast_backlog);
    }
}

const state_section backlogs_section = {
    .tag = "MAIL",
    .holds = "backlogs of messages",
    .digest = digest_backlogs,
    .copy_bytes = sizeof(uint32_t),
    .capture = capture_backlogs,
    .write = write_backlogs,
    .read_item = read_backlog,
    .visit = visit_backlogs,
};
