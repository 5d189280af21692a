// Records a game's events, and holds each until it is durable, since only then may anyone hear of it.
#include "server/journal/journal_state.h"

static uint64_t queue_event(journal *log, const world *sim, const game_event *event) {
    record_event(&log->front.record, event);
    return journal_enqueue(log, sim, QUEUE_URGENT);
}

// Those that are queued need no limit here, because the queue has one.
void journal_note_events(journal *log, const world *sim) {
    size_t count = 0;
    const game_output *outputs = world_game_outputs(sim, &count);
    for (size_t i = 0; i < count; i++) {
        if (outputs[i].type != GAME_OUTPUT_REPORT) {
            continue;
        }
        const game_event event = {world_tick(sim), outputs[i]};
        uint64_t position = queue_event(log, sim, &event);
        if (position != POSITION_NOWHERE || !event_backlog_is_full(&log->front.events)) {
            event_backlog_add(&log->front.events, &event, position);
        }
    }
}

void journal_repeat_events(journal *log, const world *sim) {
    uint64_t durable = journal_look(log).durable;
    for (size_t i = 0; i < log->front.events.held.count; i++) {
        held_event *held = &log->front.events.held.items[i];
        if (held->position > durable) {
            held->position = queue_event(log, sim, &held->event);
        }
    }
}

void journal_release_events(journal *log, event_listener *listener, void *context) {
    event_backlog *backlog = &log->front.events;
    uint64_t durable = backlog->held.count ? journal_look(log).durable : 0;
    uint64_t last_id = 0;
    for (size_t i = 0; i < backlog->held.count && backlog->held.items[i].position <= durable; i++) {
        const game_event *event = &backlog->held.items[i].event;
        if (listener) {
            listener(context, event->tick, &event->report);
        }
        last_id = event->report.number;
    }
    event_backlog_drop_up_to(backlog, last_id);
}
