// Copies a scene's state out, and puts a saved one back.
#pragma once

#include "common/dynamics/contact.h"
#include "common/dynamics/scene.h"

// What a body's state has besides its definition, pose and velocities.
typedef struct {
    uint32_t still_ticks;
    uint32_t island_next; // a slot; 0 unless it sleeps
} sleep_state;

// Zero is empty. Copying into one again reuses its memory.
typedef struct {
    body_store bodies;
    ARRAY(whole_contact) contacts;
    size_t awake_contacts; // those after them are held by sleepers
} scene_copy;

void scene_copy_take(scene_copy *copy, const scene *physics);
void scene_copy_free(scene_copy *copy);
sleep_state store_sleep_state(const body_store *bodies, uint32_t slot);

// For copying one body's part of a settled scene. Any number of threads may ask at once.
// Appends, in no order, the other bodies that may be within `metres` of it or met it on the last tick.
void scene_list_around(const scene *physics, uint32_t slot, float metres, u32_array *slots);
// Copies up to `most` of one pair's contacts, awake or held, and returns how many.
size_t scene_pair_contacts(const scene *physics, uint64_t pair, whole_contact *found, size_t most);

// The indices of the contacts, in order of pair.
void scene_copy_order_contacts(scene_copy *copy, u32_array *order);
// All but its pair.
void write_contact(byte_writer *writer, const whole_contact *touch, bool held);

// To restore: scene_add every body, then give each its sleep state, check the islands, read the
// contacts, and settle. Each returns false for what no scene could hold.
bool scene_restore_sleep(scene *physics, uint32_t slot, sleep_state sleep);
bool scene_check_islands(scene *physics);
// `first` and `second` are the ids of what were its pair's low and high bodies. Pairs may come in any order,
// but the contacts of one pair keep theirs.
bool scene_read_contact(scene *physics, far_id first, far_id second, byte_reader *reader);
// Wakes every body and has every manifold made again, for when the laws that they rested under changed.
void scene_disturb_all(scene *physics);
