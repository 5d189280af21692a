// Takes admin changes, saves and syncs from being asked for to being answered.
//
// A change is proposed with the ids that it would get, and applied once that record is durable. Recovery
// applies a proposal that was never settled, so the change is safe at once, after a single sync. Only
// when the outcome is not the one proposed (a join took an id, or the change no longer applies) must the
// record of that outcome be durable too.
#include "server/journal/journal_state.h"

#include "server/trace/writer.h"

_Static_assert((int)JOURNAL_CHANGE_COMMANDS_MAX <= (int)TRACE_COMMANDS_MAX &&
                   (int)JOURNAL_TICKETS_MAX <= (int)TRACE_OPEN_PROPOSALS_MAX,
               "a reader must accept whatever the journal writes");

static void set_refusal(journal_ticket *ticket, const failure *refusal) {
    if (refusal) {
        ticket->refusal = memcpy(memory_alloc(sizeof *refusal), refusal, sizeof *refusal);
    }
}

static bool has_room(const journal_writer *journal, failure *why) {
    return journal->front.tickets.count < JOURNAL_TICKETS_MAX ||
           refuse(why, FAILURE_SYSTEM, NULL, "%d requests are already waiting for the disk",
                  JOURNAL_TICKETS_MAX);
}

static bool refuse_unrecorded(const journal_shared *seen, failure *why) {
    return refuse(why, FAILURE_SYSTEM, NULL, "the world is not being recorded: %s", seen->error.message);
}

static bool can_take_change(journal_writer *journal, size_t weight, failure *why) {
    journal_shared seen = journal_look(journal);
    if (weight > JOURNAL_CHANGE_COMMANDS_MAX) {
        return refuse(why, FAILURE_TOO_LARGE, NULL, "a change may have %d commands, not %zu",
                      JOURNAL_CHANGE_COMMANDS_MAX, weight);
    }
    if (!seen.accepting || seen.holding) {
        return refuse_unrecorded(&seen, why);
    }
    if (seen.queue.size > journal->settings.buffer_bytes / 2 ||
        journal->front.proposed_weight + weight > TRACE_OPEN_COMMANDS_MAX) {
        return refuse(why, FAILURE_SYSTEM, NULL, "too much is waiting for the disk; try again shortly");
    }
    return has_room(journal, why);
}

// Gives the ticket its commands, and the ids that its spawns get if nothing but the earlier proposals comes
// first. False when there is no memory for that.
static bool fill_ticket(journal_writer *journal, const world *sim, const command *commands,
                        journal_ticket *ticket) {
    ARRAY(command) all = {0};
    if (!ARRAY_TRY_RESERVE(all, journal->front.proposed_weight + ticket->count) ||
        !command_list_try_copy(&ticket->commands, commands, ticket->count)) {
        ARRAY_FREE(all);
        return false;
    }
    for (size_t i = 0; i < journal->front.tickets.count; i++) {
        const command_list *earlier = &journal->front.tickets.items[i].commands;
        ARRAY_APPEND(all, earlier->items, earlier->count);
    }
    ARRAY_APPEND(all, commands, ticket->count);
    world_assign_ids(sim, all.items, all.count);
    for (size_t i = all.count - ticket->count; i < all.count; i++) {
        ARRAY_PUSH(ticket->promised_ids, all.items[i].entity);
    }
    ARRAY_FREE(all);
    return true;
}

static void swap_ids(journal_ticket *ticket) {
    for (size_t i = 0; i < ticket->count; i++) {
        far_id other = ticket->commands.items[i].entity;
        ticket->commands.items[i].entity = ticket->promised_ids.items[i];
        ticket->promised_ids.items[i] = other;
    }
}

static uint64_t queue_proposal(journal_writer *journal, const world *sim, journal_ticket *ticket) {
    swap_ids(ticket);
    record_propose(&journal->front.record, ticket->change, ticket->commands.items, ticket->count);
    swap_ids(ticket);
    return journal_enqueue(journal, sim, QUEUE_URGENT);
}

bool journal_propose(journal_writer *journal, const world *sim, journal_time now, const command *commands,
                     size_t count, uint64_t ticket, size_t *culprit, failure *why) {
    journal_front *front = &journal->front;
    front->now = now;
    if (!world_check_commands(sim, commands, count, culprit, why)) {
        return false;
    }
    *culprit = count;
    size_t weight = commands_weight(commands, count);
    if (!can_take_change(journal, weight, why)) {
        return false;
    }
    journal_ticket made = {.name = ticket, .count = count, .culprit = count};
    if (!fill_ticket(journal, sim, commands, &made)) {
        return refuse(why, FAILURE_SYSTEM, NULL, "out of memory for a change of %zu commands", count);
    }
    made.change = ++front->changes;
    journal_note_clock(journal, sim);
    made.awaits = queue_proposal(journal, sim, &made);
    front->proposed_weight += weight;
    ARRAY_PUSH(front->tickets, made);
    return true;
}

void journal_repeat_proposals(journal_writer *journal, const world *sim) {
    for (size_t i = 0; i < journal->front.tickets.count; i++) {
        if (journal->front.tickets.items[i].state == TICKET_PROPOSED) {
            (void)queue_proposal(journal, sim, &journal->front.tickets.items[i]);
        }
    }
}

bool journal_save(journal_writer *journal, uint64_t ticket, failure *why) {
    if (!has_room(journal, why)) {
        return false;
    }
    ARRAY_PUSH(journal->front.tickets, (journal_ticket){.name = ticket, .state = TICKET_SAVE_WANTED});
    journal_wake(journal, LANE_TICK);
    return true;
}

bool journal_sync(journal_writer *journal, uint64_t ticket, failure *why) {
    if (!has_room(journal, why)) {
        return false;
    }
    journal_lock(journal);
    journal_shared seen = journal->shared;
    bool is_recording = seen.accepting && !seen.holding;
    journal->shared.urgent |= is_recording && seen.durable < seen.queued;
    journal_unlock(journal);
    if (!is_recording) {
        return refuse_unrecorded(&seen, why);
    }
    ARRAY_PUSH(journal->front.tickets,
               (journal_ticket){.name = ticket, .state = TICKET_SYNC, .awaits = seen.queued});
    journal_wake(journal, seen.durable < seen.queued ? LANE_RECORDS : LANE_TICK);
    return true;
}

bool journal_has_ticket(const journal_writer *journal, ticket_state first, ticket_state last) {
    for (size_t i = 0; i < journal->front.tickets.count; i++) {
        if (journal->front.tickets.items[i].state >= first && journal->front.tickets.items[i].state <= last) {
            return true;
        }
    }
    return false;
}

void journal_advance_saves(journal_writer *journal, ticket_state from, const failure *refusal) {
    for (size_t i = 0; i < journal->front.tickets.count; i++) {
        journal_ticket *ticket = &journal->front.tickets.items[i];
        if (ticket->state == from) {
            ticket->state = (ticket_state)(from + 1);
            set_refusal(ticket, refusal);
        }
    }
}

// Moves the commands to where they outlive the ticket, until the next event.
static void release_commands(journal_writer *journal, journal_ticket *ticket) {
    journal->front.proposed_weight -= commands_weight(ticket->commands.items, ticket->commands.count);
    command_list_free(&journal->front.lent);
    journal->front.lent = ticket->commands;
    ticket->commands = (command_list){0};
    ARRAY_FREE(ticket->promised_ids);
}

static void remove_ticket(journal_writer *journal, size_t index) {
    journal_ticket *ticket = &journal->front.tickets.items[index];
    release_commands(journal, ticket);
    memory_free(ticket->refusal);
    ARRAY_REMOVE(journal->front.tickets, index);
}

void journal_free_tickets(journal_writer *journal) {
    while (journal->front.tickets.count) {
        remove_ticket(journal, journal->front.tickets.count - 1);
    }
    ARRAY_FREE(journal->front.tickets);
    command_list_free(&journal->front.lent);
}

// `in_doubt` says that an earlier change's outcome is not yet durable, on which this one's may depend.
static bool apply(journal_writer *journal, world *sim, journal_ticket *ticket, bool in_doubt,
                  journal_event *event) {
    command *commands = ticket->commands.items;
    failure refusal;
    if (!world_check_commands(sim, commands, ticket->count, &ticket->culprit, &refusal)) {
        set_refusal(ticket, &refusal);
        record_withdraw(&journal->front.record, ticket->change);
        ticket->state = TICKET_REJECTED;
        ticket->awaits = journal_enqueue(journal, sim, QUEUE_URGENT);
        release_commands(journal, ticket);
        return false;
    }
    world_assign_ids(sim, commands, ticket->count);
    // What a game makes of a change depends on the tick, and recovery could apply a proposal at an earlier
    // one.
    in_doubt |= game_def_is_set(&world_get_settings(sim)->game);
    for (size_t i = 0; i < ticket->count; i++) {
        in_doubt |= commands[i].entity != ticket->promised_ids.items[i];
    }
    world_apply(sim, commands, ticket->count);
    record_apply(&journal->front.record, ticket->change, world_hash(sim), commands, ticket->count);
    uint64_t position = journal_enqueue(journal, sim, in_doubt ? QUEUE_URGENT : QUEUE_PLAY);
    journal_note_events(journal, sim);
    ticket->state = TICKET_APPLIED;
    ticket->awaits = in_doubt ? position : 0;
    ticket->culprit = ticket->count;
    release_commands(journal, ticket);
    *event = (journal_event){JOURNAL_APPLIED, ticket->name, commands, ticket->count};
    return true;
}

static void answer(journal_writer *journal, size_t index, const journal_shared *seen, journal_event *event) {
    const journal_ticket *ticket = &journal->front.tickets.items[index];
    *event = (journal_event){.type = JOURNAL_FAILED, .ticket = ticket->name, .culprit = ticket->culprit};
    journal->front.outcome_lost |= ticket->awaits > seen->durable && ticket->state != TICKET_SYNC;
    if (ticket->awaits > seen->durable && ticket->state == TICKET_APPLIED) {
        (void)refuse(&event->why, FAILURE_IN_DOUBT, NULL,
                     "the change was applied, but a crash now could give it other results: %s",
                     seen->error.message);
    } else if (ticket->awaits > seen->durable &&
               (ticket->state == TICKET_REJECTED ||
                (ticket->state == TICKET_PROPOSED && seen->tail_may_last))) {
        event->culprit = ticket->count;
        (void)refuse(&event->why, FAILURE_IN_DOUBT, NULL,
                     "the change was not applied, but a crash now could still apply it: %s",
                     seen->error.message);
    } else if (ticket->awaits > seen->durable) {
        (void)refuse_unrecorded(seen, &event->why);
    } else if (ticket->refusal) {
        event->why = *ticket->refusal;
    } else {
        event->type = JOURNAL_SAFE;
    }
    remove_ticket(journal, index);
}

bool journal_next_event(journal_writer *journal, world *sim, journal_event *event) {
    command_list_free(&journal->front.lent);
    bool in_doubt = journal->front.outcome_lost;
    journal_shared seen = journal_look(journal);
    bool stream_is_over = !seen.accepting && seen.durable == seen.queued;
    for (size_t i = 0; i < journal->front.tickets.count; i++) {
        journal_ticket *ticket = &journal->front.tickets.items[i];
        if (ticket->state == TICKET_SAVE_WANTED || ticket->state == TICKET_SAVE_RUNNING) {
            continue;
        }
        if (ticket->state == TICKET_PROPOSED && ticket->awaits <= seen.durable &&
            apply(journal, sim, ticket, in_doubt, event)) {
            return true;
        }
        if (ticket->awaits <= seen.durable || stream_is_over) {
            answer(journal, i, &seen, event);
            return true;
        }
        in_doubt |= ticket->state != TICKET_SYNC;
    }
    return false;
}
