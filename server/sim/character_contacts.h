// The contact events of characters with terrain and with static and kinematic bodies, for which the solver
// has no contacts.
#pragma once

#include "common/move/character.h"
#include "server/sim/world.h"

// What a character's events have said that it touches.
typedef struct {
    uint32_t count;
    far_id ids[CHARACTER_TOUCHES_MAX]; // in order; 0 is terrain
} touched_ids;

// For a character's step to bring up to date.
void list_touches(const touched_ids *known, touch_list *list);
bool touches_differ(const touched_ids *known, const touch_list *now);
// Appends the events that take `*known` to `now`, in order of the other's id.
void report_touches(far_id character, touched_ids *known, const touch_list *now, event_array *events);

// A contact that begins and ends at once.
void report_blow(far_id character, const character_blow *blow, event_array *events);

// Moves `touches` to their places among the events that scene_step appended from `first` on.
void merge_touch_events(event_array *events, size_t first, event_array *touches, keyed_array *scratch);
