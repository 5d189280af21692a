// Bodies that are held up from outside the solver, as a vehicle is by its wheels. Their carrier has
// already counted gravity, so for one step they take a profile without it.
#include "common/dynamics/scene_state.h"

void scene_carry(scene *physics, uint32_t slot, far_vec3 velocity, far_vec3 spin, bool may_sleep) {
    island_wake(physics, slot);
    body_row row = row_open(physics, slot);
    row_set_velocity(row, velocity, spin);
    row.block->still_ticks[row.lane] *= may_sleep;
    row_close(physics, slot, FAT_BOX_KEEP);
    ARRAY_PUSH(physics->carried, (carried_body){.slot = slot});
}

void scene_set_reach(scene *physics, uint32_t slot, float metres) {
    if (metres == slot_reach_metres(physics, slot)) {
        return;
    }
    while (physics->reaches_metres.count <= slot) {
        ARRAY_PUSH(physics->reaches_metres, 0);
    }
    physics->reaches_metres.items[slot] = metres;
    physics->longest_reach_metres = float_max(physics->longest_reach_metres, metres);
}

void carried_begin(scene *physics) {
    for (size_t i = 0; i < physics->carried.count; i++) {
        carried_body *body = &physics->carried.items[i];
        if (!store_has(&physics->bodies, body->slot)) {
            continue;
        }
        body_def weightless = slot_profile(physics, body->slot)->def;
        weightless.gravity_scale = 0;
        body_row row = row_open(physics, body->slot);
        body->own_profile = row.block->profile[row.lane];
        row.block->profile[row.lane] =
            profile_acquire(&physics->bodies.profiles, &weightless, &physics->timing);
        row.block->flags[row.lane] |= ROW_CARRIED;
        row_close(physics, body->slot, FAT_BOX_KEEP);
    }
}

void carried_end(scene *physics) {
    while (physics->carried.count) {
        carried_body body = physics->carried.items[--physics->carried.count];
        if (body.own_profile) {
            body_row row = row_open(physics, body.slot);
            profile_release(&physics->bodies.profiles, row.block->profile[row.lane]);
            row.block->profile[row.lane] = body.own_profile;
            row.block->flags[row.lane] &= ~(uint32_t)ROW_CARRIED;
            row_close(physics, body.slot, FAT_BOX_KEEP);
        }
    }
}
