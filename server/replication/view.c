// Moves a client's entries through their phases.
#include "server/replication/view.h"

void view_free(client_view *view, entity_tracker *tracker) {
    for (size_t handle = 0; handle < view->entries.count; handle++) {
        if (entry_in_view(&view->entries.items[handle])) {
            tracker->entities.items[view->entries.items[handle].record].watchers--;
        }
    }
    ARRAY_FREE(view->entries);
    ARRAY_FREE(view->active);
    handle_map_free(&view->handles);
}

size_t view_memory_bytes(const client_view *view) {
    return view->entries.capacity * sizeof(view_entry) + view->active.capacity * sizeof(uint64_t) +
           handle_map_bytes(&view->handles);
}

uint16_t view_find(const client_view *view, far_id id) {
    uint16_t handle = handle_map_find(&view->handles, id);
    return handle != NO_HANDLE && entry_in_view(&view->entries.items[handle]) ? handle : NO_HANDLE;
}

// The lowest, because records are cheapest to address when their handles are close together.
static uint16_t take_handle(client_view *view, uint32_t max_in_view) {
    if (view->handles.count >= 2 * max_in_view || view->handles.count >= SNAPSHOT_ENTITIES_MAX) {
        return NO_HANDLE;
    }
    uint32_t handle = view->handles.count == view->entries.count ? view->handles.count : view->lowest_free;
    while (handle < view->entries.count && view->entries.items[handle].phase != ENTRY_FREE) {
        handle++;
    }
    if (handle == view->entries.count) {
        ARRAY_RESIZE(view->entries, handle + 1);
        if (handle % 64 == 0) {
            ARRAY_PUSH(view->active, 0);
        }
    }
    view->lowest_free = handle + 1;
    view->entries.items[handle] = (view_entry){0};
    return (uint16_t)handle;
}

static void free_handle(client_view *view, uint16_t handle) {
    view_entry *entry = &view->entries.items[handle];
    handle_map_remove(&view->handles, entry->id);
    entry->phase = ENTRY_FREE;
    view_deactivate(view, handle);
    view->lowest_free = handle < view->lowest_free ? handle : view->lowest_free;
}

bool view_enter(client_view *view, entity_tracker *tracker, uint32_t record) {
    tracked_entity *entity = &tracker->entities.items[record];
    uint16_t handle = handle_map_find(&view->handles, entity->id);
    if (handle == NO_HANDLE) {
        handle = take_handle(view, tracker->settings->max_entities_in_view);
        if (handle == NO_HANDLE) {
            return false;
        }
        handle_map_add(&view->handles, entity->id, handle);
    }
    view_entry *entry = &view->entries.items[handle];
    entry->id = entity->id;
    entry->record = record;
    entry->phase = ENTRY_ENTERING;
    entry->phase_round = tracker->round;
    view_activate(view, handle);
    view->in_view++;
    entity->watchers++;
    return true;
}

void view_leave(client_view *view, entity_tracker *tracker, uint16_t handle, bool destroyed) {
    view_entry *entry = &view->entries.items[handle];
    tracker->entities.items[entry->record].watchers--;
    view->in_view--;
    if (!entry->ever_sent) {
        free_handle(view, handle);
        return;
    }
    entry->phase = destroyed ? ENTRY_DESTROYED : ENTRY_LEAVING;
    entry->phase_round = tracker->round;
    view_activate(view, handle);
}

// A slot that this round has used keeps its meaning, since the round's packets may arrive in any order.
uint32_t view_choose_def_slot(client_view *view, uint64_t hash, uint64_t round, bool *first_use) {
    uint32_t chosen = 0;
    for (uint32_t slot = 0; slot < DEF_SLOTS && view->defs[chosen].hash != hash; slot++) {
        if (view->defs[slot].hash == hash || view->defs[slot].used_round < view->defs[chosen].used_round) {
            chosen = slot;
        }
    }
    def_slot *slot = &view->defs[chosen];
    *first_use = slot->hash != hash || slot->used_round != round;
    if (slot->hash != hash) {
        if (slot->used_round == round) {
            return DEF_SLOTS;
        }
        *slot = (def_slot){.hash = hash, .assigned_round = round};
    }
    slot->used_round = round;
    return chosen;
}

void view_acknowledge(client_view *view, const sent_packet *packet) {
    uint64_t round = packet->round;
    view->has_parameters = true;
    for (uint64_t slots = packet->defs; slots; slots &= slots - 1) {
        def_slot *slot = &view->defs[__builtin_ctzll(slots)];
        slot->acknowledged |= round >= slot->assigned_round;
    }
    for (uint32_t i = 0; i < packet->record_count; i++) {
        __builtin_prefetch(&view->entries.items[packet->records[i].handle].acknowledged_round, 1);
    }
    for (uint32_t i = 0; i < packet->record_count; i++) {
        sent_record sent = packet->records[i];
        view_entry *entry = &view->entries.items[sent.handle];
        if (round < entry->phase_round || round < entry->acknowledged_round || entry->phase == ENTRY_FREE) {
            continue;
        }
        if (entry_in_view(entry)) {
            entry->phase = ENTRY_HELD;
            entry->acknowledged_round = round;
            entry->baseline_index = sent.frame_index;
        } else {
            free_handle(view, sent.handle);
        }
    }
}
