// What operators ask for. Operations are taken in order, and answered once the journal has made them durable.
// What concerns only clients is done at once.
#include "server/host/host_state.h"

#include "common/base/ensure.h"
#include "common/base/sort.h"
#include "protocol/netcode/token.h"

#include <inttypes.h>
#include <stdlib.h>

static const char STOPPING[] = "the server is shutting down";

static void notify(host_done *callback, const operation *asked, const failure *refusal, size_t culprit) {
    if (callback) {
        callback(asked->context, &(host_outcome){.refusal = refusal,
                                                 .culprit = culprit,
                                                 .commands = asked->commands.items,
                                                 .command_count = asked->commands.count});
    }
}

// Answers an operation and takes it off the list.
static void finish(host *server, operation *asked, const failure *refusal, size_t culprit) {
    operation taken = *asked;
    operation *end = server->operations.items + --server->operations.count;
    memmove(asked, asked + 1, (size_t)(end - asked) * sizeof *asked);
    notify(taken.done, &taken, refusal, culprit);
    command_list_free(&taken.commands);
    if (server->stopping && server->operations.count == 0) {
        server->stopped = true;
    }
}

// A pause or a step has happened whatever the disk says, so only the journal's health tells of that.
static void finish_after_disk(host *server, operation *asked, const failure *refusal, size_t culprit) {
    bool needs_disk = asked->type != OPERATION_PAUSE && asked->type != OPERATION_STEP;
    finish(server, asked, needs_disk ? refusal : NULL, culprit);
}

static void hear_from_journal(host *server, const journal_event *event) {
    operation *asked = server->operations.items;
    operation *end = asked + server->operations.count;
    while (asked < end && asked->ticket != event->ticket) {
        asked++;
    }
    ENSURE(asked < end);
    if (event->type == JOURNAL_APPLIED) {
        observe_world(server);
        ENSURE(event->count == asked->commands.count);
        for (size_t i = 0; i < event->count; i++) {
            asked->commands.items[i].entity = event->commands[i].entity;
        }
        asked->stage = STAGE_SYNCING;
        notify(asked->applied, asked, NULL, event->count);
    } else if (event->type == JOURNAL_SAFE) {
        finish_after_disk(server, asked, NULL, asked->commands.count);
    } else {
        finish_after_disk(server, asked, &event->why, event->culprit);
    }
}

// Each of these gives false when it has already answered the operation.

static bool propose(host *server, operation *asked) {
    failure why;
    size_t culprit = asked->commands.count;
    asked->stage = STAGE_PROPOSED;
    if (journal_propose(server->journal, server->sim, host_now(server), asked->commands.items,
                        asked->commands.count, asked->ticket, &culprit, &why)) {
        return true;
    }
    finish(server, asked, &why, culprit);
    return false;
}

static bool await_disk(host *server, operation *asked,
                       bool (*request)(journal_writer *, uint64_t, failure *)) {
    failure why;
    asked->stage = STAGE_SYNCING;
    if (request(server->journal, asked->ticket, &why)) {
        return true;
    }
    finish_after_disk(server, asked, &why, 0);
    return false;
}

static bool begin_stepping(host *server, operation *asked) {
    if (server->paused && !server->stopping) {
        asked->stage = STAGE_STEPPING;
        server->steps_left = asked->ticks;
        return true;
    }
    failure why;
    refuse(&why, FAILURE_CONFLICT, NULL, "%s",
           server->stopping ? STOPPING : "the world is running; pause it before stepping");
    finish(server, asked, &why, 0);
    return false;
}

static bool begin(host *server, operation *asked) {
    switch (asked->type) {
    case OPERATION_CHANGE:
        return propose(server, asked);
    case OPERATION_PAUSE:
        server->paused = true;
        return await_disk(server, asked, journal_sync);
    case OPERATION_RESUME:
        if (server->paused) {
            server->paused = false;
            server->plan = schedule_start(server->plan.rate, host_now(server).monotonic_ns);
        }
        finish(server, asked, NULL, 0);
        return false;
    case OPERATION_STEP:
        return begin_stepping(server, asked);
    case OPERATION_SAVE:
    case OPERATION_SHUTDOWN:
        break;
    }
    return await_disk(server, asked, journal_save);
}

// Changes may follow each other to the disk, to share a sync. Anything else waits until they apply.
static void begin_waiting_operations(host *server) {
    bool behind_change = false;
    for (size_t i = 0; i < server->operations.count;) {
        operation *asked = &server->operations.items[i];
        bool remains = true;
        if (asked->stage == STAGE_QUEUED) {
            if (behind_change && asked->type != OPERATION_CHANGE) {
                return;
            }
            remains = begin(server, asked);
        } else if (asked->stage == STAGE_STEPPING && server->steps_left == 0) {
            remains = await_disk(server, asked, journal_sync);
        }
        if (remains && asked->stage == STAGE_STEPPING) {
            return;
        }
        behind_change |= remains && asked->stage == STAGE_PROPOSED;
        i += remains;
    }
}

static bool hear_all_from_journal(host *server) {
    bool heard = false;
    journal_event event;
    while (journal_poll(server->journal, server->sim, host_now(server), &event)) {
        hear_from_journal(server, &event);
        heard = true;
    }
    return heard;
}

void operations_advance(host *server) {
    do {
        begin_waiting_operations(server);
    } while (hear_all_from_journal(server));
    journal_release_events(server->journal, server->options.report_durable, server->options.network.context);
}

void operations_abandon(host *server) {
    while (server->operations.count > 0) {
        operation *asked = server->operations.items;
        bool may_be_on_disk = asked->type == OPERATION_CHANGE && asked->stage != STAGE_QUEUED;
        failure why;
        refuse(&why, may_be_on_disk ? FAILURE_IN_DOUBT : FAILURE_CONFLICT, NULL, "%s", STOPPING);
        finish(server, asked, &why, asked->commands.count);
    }
    ARRAY_FREE(server->operations);
}

static void cut_steps_short(host *server) {
    for (size_t i = 0; i < server->operations.count;) {
        operation *asked = &server->operations.items[i];
        if (asked->type != OPERATION_STEP || asked->stage == STAGE_SYNCING) {
            i++;
            continue;
        }
        failure why;
        refuse(&why, FAILURE_CONFLICT, NULL,
               "another request ended the step after %" PRIu64 " of %" PRIu64 " ticks",
               asked->stage == STAGE_STEPPING ? asked->ticks - server->steps_left : 0, asked->ticks);
        finish(server, asked, &why, 0);
    }
    server->steps_left = 0;
}

static bool check_room(const host *server, failure *why) {
    if (server->stopping) {
        return refuse(why, FAILURE_CONFLICT, NULL, "%s", STOPPING);
    }
    return server->operations.count < HOST_WAITING_MAX ||
           refuse(why, FAILURE_CONFLICT, NULL, "%d operations are already waiting", HOST_WAITING_MAX);
}

static operation *enqueue(host *server, operation_type type, host_done *done, void *context) {
    server->newly_asked = true;
    operation *asked = ARRAY_ADD(server->operations);
    *asked = (operation){.type = type, .ticket = ++server->last_ticket, .done = done, .context = context};
    return asked;
}

static void turn_away(const failure *why, host_done *done, void *context) {
    notify(done, &(operation){.context = context}, why, 0);
}

static bool check_change(const command *commands, size_t count, size_t *culprit, failure *why) {
    if (count > HOST_CHANGE_MAX_COMMANDS) {
        return refuse(why, FAILURE_TOO_LARGE, NULL, "a change may have at most %d commands",
                      HOST_CHANGE_MAX_COMMANDS);
    }
    for (*culprit = 0; *culprit < count; ++*culprit) {
        if (!command_has(&commands[*culprit], FROM_ADMIN)) {
            return refuse(why, FAILURE_INVALID, "type", "only a client can send a %s",
                          command_type_name(commands[*culprit].type));
        }
    }
    return true;
}

static bool copy_change(const command *commands, size_t count, command_list *copy, failure *why) {
    return command_list_try_copy(copy, commands, count) ||
           refuse(why, FAILURE_SYSTEM, NULL, "out of memory for a change of %zu commands", count);
}

void host_change(host *server, const command *commands, size_t count, host_done *applied, host_done *done,
                 void *context) {
    failure why;
    host_outcome outcome = {.culprit = count, .commands = commands, .command_count = count};
    command_list copy = {0};
    if (!check_room(server, &why) || !check_change(commands, count, &outcome.culprit, &why) ||
        !copy_change(commands, count, &copy, &why)) {
        outcome.refusal = &why;
    } else if (count > 0) {
        operation *asked = enqueue(server, OPERATION_CHANGE, done, context);
        asked->applied = applied;
        asked->commands = copy;
        begin_waiting_operations(server);
        return;
    } else if (applied) {
        applied(context, &outcome);
    }
    if (done) {
        done(context, &outcome);
    }
}

static void ask(host *server, operation_type type, uint64_t ticks, host_done *done, void *context) {
    failure why;
    if (!check_room(server, &why)) {
        turn_away(&why, done, context);
        return;
    }
    if (type == OPERATION_PAUSE || type == OPERATION_RESUME) {
        cut_steps_short(server);
    }
    enqueue(server, type, done, context)->ticks = ticks;
    begin_waiting_operations(server);
}

void host_pause(host *server, host_done *done, void *context) {
    ask(server, OPERATION_PAUSE, 0, done, context);
}

void host_resume(host *server, host_done *done, void *context) {
    ask(server, OPERATION_RESUME, 0, done, context);
}

void host_save(host *server, host_done *done, void *context) {
    ask(server, OPERATION_SAVE, 0, done, context);
}

void host_step(host *server, uint64_t ticks, host_done *done, void *context) {
    if (ticks < 1 || ticks > HOST_STEP_MAX_TICKS) {
        failure why;
        refuse(&why, FAILURE_INVALID, "ticks", "must be from 1 to %d", HOST_STEP_MAX_TICKS);
        turn_away(&why, done, context);
        return;
    }
    ask(server, OPERATION_STEP, ticks, done, context);
}

// It needs no room, and clients hear of it at once, so that a stuck disk cannot keep them waiting.
void host_shutdown(host *server, host_done *done, void *context) {
    failure why;
    if (server->stopping && !check_room(server, &why)) {
        turn_away(&why, done, context);
        return;
    }
    cut_steps_short(server);
    server->stopping = true;
    gateway_shutdown(server->gate, STOPPING, host_net_time(server));
    enqueue(server, OPERATION_SHUTDOWN, done, context);
    begin_waiting_operations(server);
}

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
    return compare_u64(&((const host_client *)a)->client_id, &((const host_client *)b)->client_id);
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
