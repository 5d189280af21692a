// Records a game's events, and holds each until it is durable, since only then may anyone hear of it.
#include "server/journal/journal_state.h"

static uint64_t queue_event(journal_writer *journal, const world *sim, const game_event *event) {
    record_event(&journal->front.record, event);
    return journal_enqueue(journal, sim, QUEUE_URGENT);
}

// Those that are queued need no limit here, because the queue has one.
void journal_note_events(journal_writer *journal, const world *sim) {
    size_t count = 0;
    const game_output *outputs = world_game_outputs(sim, &count);
    for (size_t i = 0; i < count; i++) {
        if (outputs[i].type != GAME_OUTPUT_REPORT) {
            continue;
        }
        const game_event event = {world_tick(sim), outputs[i]};
        uint64_t position = queue_event(journal, sim, &event);
        if (position != POSITION_NOWHERE || !event_backlog_is_full(&journal->front.events)) {
            event_backlog_add(&journal->front.events, &event, position);
        }
    }
}

void journal_repeat_events(journal_writer *journal, const world *sim) {
    uint64_t durable = journal_look(journal).durable;
    for (size_t i = 0; i < journal->front.events.held.count; i++) {
        held_event *held = &journal->front.events.held.items[i];
        if (held->position > durable) {
            held->position = queue_event(journal, sim, &held->event);
        }
    }
}

void journal_release_events(journal_writer *journal, event_listener *listener, void *context) {
    event_backlog *backlog = &journal->front.events;
    uint64_t durable = backlog->held.count ? journal_look(journal).durable : 0;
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
