// Moves a client's entries through their phases.
#include "server/replication/view.h"

#include "common/base/prefetch.h"

void view_free(client_view *view, entity_tracker *tracker) {
    for (size_t handle = 0; handle < view->entries.count; handle++) {
        if (entry_in_view(&view->entries.items[handle])) {
            tracker->entities.items[view->entries.items[handle].record].watchers--;
        }
    }
    ARRAY_FREE(view->entries);
    ARRAY_FREE(view->nearness);
    ARRAY_FREE(view->active);
    ARRAY_FREE(view->current);
    ARRAY_FREE(view->tracks);
    ARRAY_FREE(view->blocks);
    handle_map_free(&view->handles);
}

size_t view_memory_bytes(const client_view *view) {
    return view->entries.capacity * sizeof(view_entry) + view->nearness.capacity * sizeof(float) +
           view->tracks.capacity * sizeof(uint32_t) +
           (view->active.capacity + view->current.capacity) * sizeof(uint64_t) +
           view->blocks.capacity * sizeof(handle_block) + handle_map_bytes(&view->handles);
}

void view_reserve(client_view *view, size_t entries) {
    ARRAY_RESERVE(view->entries, entries);
    ARRAY_RESERVE(view->nearness, entries);
    ARRAY_RESERVE(view->tracks, entries);
}

uint16_t view_find(const client_view *view, far_id id) {
    uint16_t handle = handle_map_find(&view->handles, id);
    return handle != NO_HANDLE && entry_in_view(&view->entries.items[handle]) ? handle : NO_HANDLE;
}

static size_t block_with_room(client_view *view, bool awake) {
    bool can_grow = view->entries.count <= SNAPSHOT_ENTITIES_MAX;
    for (size_t block = 0; block < view->blocks.count; block++) {
        if (view->blocks.items[block].unused && (view->blocks.items[block].for_awake == awake || !can_grow)) {
            return block;
        }
    }
    size_t first = view->entries.count;
    ARRAY_RESIZE(view->entries, first + 64);
    ARRAY_RESIZE(view->nearness, first + 64);
    ARRAY_RESIZE(view->tracks, first + 64);
    memset(&view->entries.items[first], 0, 64 * sizeof(view_entry));
    ARRAY_PUSH(view->active, 0);
    ARRAY_PUSH(view->current, 0);
    // The very last number is NO_HANDLE.
    ARRAY_PUSH(view->blocks, (handle_block){UINT64_MAX >> (first + 63 == NO_HANDLE), awake});
    return view->blocks.count - 1;
}

static uint16_t take_handle(client_view *view, uint32_t max_in_view, bool awake) {
    if (view->handles.count >= 2 * max_in_view || view->handles.count >= SNAPSHOT_ENTITIES_MAX) {
        return NO_HANDLE;
    }
    size_t block = block_with_room(view, awake);
    uint64_t *unused = &view->blocks.items[block].unused;
    size_t handle = block * 64 + (size_t)__builtin_ctzll(*unused);
    *unused &= *unused - 1;
    view->entries.items[handle] = (view_entry){0};
    return (uint16_t)handle;
}

static void free_handle(client_view *view, uint16_t handle) {
    view_entry *entry = &view->entries.items[handle];
    handle_map_remove(&view->handles, entry->id);
    entry->phase = ENTRY_FREE;
    view_deactivate(view, handle);
    view->blocks.items[handle / 64].unused |= (uint64_t)1 << handle % 64;
}

bool view_enter(client_view *view, entity_tracker *tracker, uint32_t record) {
    tracked_entity *entity = &tracker->entities.items[record];
    uint16_t handle = handle_map_find(&view->handles, entity->id);
    if (handle == NO_HANDLE) {
        handle =
            take_handle(view, tracker->settings->max_entities_in_view, entity->mover_index != NOT_TRACKED);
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
    view->nearness.items[handle] = 0;
    view_activate(view, handle);
    view->in_view++;
    view->changes++;
    entity->watchers++;
    return true;
}

void view_leave(client_view *view, entity_tracker *tracker, uint16_t handle, bool destroyed) {
    view_entry *entry = &view->entries.items[handle];
    tracker->entities.items[entry->record].watchers--;
    view_single_out(view, handle);
    view->in_view--;
    view->changes++;
    if (!entry->ever_sent) {
        free_handle(view, handle);
        return;
    }
    entry->phase = destroyed ? ENTRY_DESTROYED : ENTRY_LEAVING;
    entry->phase_round = tracker->round;
    view_activate(view, handle);
}

// An index that this round has used keeps its meaning, since the round's packets may arrive in any order.
uint32_t view_choose_def_index(client_view *view, uint64_t hash, uint64_t round, bool *first_use) {
    uint32_t chosen = 0;
    for (uint32_t index = 0; index < DEF_TABLE_SIZE && view->defs[chosen].hash != hash; index++) {
        if (view->defs[index].hash == hash || view->defs[index].used_round < view->defs[chosen].used_round) {
            chosen = index;
        }
    }
    def_entry *entry = &view->defs[chosen];
    *first_use = entry->hash != hash || entry->used_round != round;
    if (entry->hash != hash) {
        if (entry->used_round == round) {
            return DEF_TABLE_SIZE;
        }
        *entry = (def_entry){.hash = hash, .assigned_round = round};
    }
    entry->used_round = round;
    return chosen;
}

void view_begin_receipts(const client_view *view, view_receipts *batch, uint64_t newest_round) {
    batch->round = newest_round > view->current_round ? newest_round : view->current_round;
    ARRAY_RESIZE(batch->held, view->current.count);
    for (size_t block = 0; block < batch->held.count; block++) {
        batch->held.items[block] = batch->round == view->current_round ? view->current.items[block] : 0;
    }
}

void view_receive_packet(client_view *view, uint64_t round, uint64_t defs) {
    view->has_parameters = true;
    for (; defs; defs &= defs - 1) {
        def_entry *entry = &view->defs[__builtin_ctzll(defs)];
        entry->acknowledged |= round >= entry->assigned_round;
    }
}

// True when the client now holds the entity as it was in that round. The entry must not be current.
static bool acknowledge_entry(client_view *view, uint16_t handle, uint64_t round) {
    view_entry *entry = &view->entries.items[handle];
    if (round < entry->phase_round || round < entry->acknowledged_round || entry->phase == ENTRY_FREE) {
        return false;
    }
    if (!entry_in_view(entry)) {
        free_handle(view, handle);
        return false;
    }
    entry->phase = ENTRY_HELD;
    entry->acknowledged_round = round;
    return true;
}

void view_receive_block(client_view *view, view_receipts *batch, uint64_t round, const sent_block *sent) {
    uint64_t *held = &batch->held.items[sent->block];
    uint64_t known = sent->handles & view->current.items[sent->block];
    if (round == batch->round) {
        *held |= known;
    } else if (round > view->current_round) {
        known &= *held;
    }
    uint32_t first = sent->block * 64;
    for (uint64_t bits = sent->handles & ~known; bits; bits &= bits - 1) {
        touch(&view->entries.items[first + (uint32_t)__builtin_ctzll(bits)]);
    }
    for (uint64_t bits = sent->handles & ~known; bits; bits &= bits - 1) {
        uint32_t handle = first + (uint32_t)__builtin_ctzll(bits);
        view_single_out(view, handle);
        if (acknowledge_entry(view, (uint16_t)handle, round) && round == batch->round &&
            view->tracks.items[handle] != NO_TRACK) {
            *held |= bits & -bits;
        }
    }
}

void view_end_receipts(client_view *view, const view_receipts *batch) {
    for (uint32_t block = 0; block < view->current.count; block++) {
        for (uint64_t bits = view->current.items[block] & ~batch->held.items[block]; bits; bits &= bits - 1) {
            view_single_out(view, block * 64 + (uint32_t)__builtin_ctzll(bits));
        }
        view->current.items[block] = batch->held.items[block];
    }
    view->current_round = batch->round;
}
