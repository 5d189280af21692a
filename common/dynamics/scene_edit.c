// Changes to a scene between ticks.
#include "common/base/ensure.h"
#include "common/dynamics/scene_state.h"

static void make_room_for(scene *physics, uint32_t slot) {
    while (physics->bounds.count <= slot) {
        ARRAY_PUSH(physics->bounds, (swept_bounds){0});
        ARRAY_PUSH(physics->courses, (body_course){0});
    }
    while (physics->refitted.flags.count <= slot) {
        ARRAY_PUSH(physics->refitted.flags, false);
        ARRAY_PUSH(physics->disturbed.flags, false);
    }
}

// While a scene has none of these, every pair with an awake body may collide.
static bool filters_pairs(const body_def *def) {
    return def->motion == MOTION_KINEMATIC || def->sensor || def->layer != LAYER_TERRAIN ||
           def->mask != UINT32_MAX;
}

// Fills an open row that has no profile and no fat box, and closes it.
static void fill_row(scene *physics, uint32_t slot, const body_def *def, const body_state *state) {
    body_row row = store_row(&physics->bodies, slot);
    row.block->profile[row.lane] = profile_acquire(&physics->bodies.profiles, def, &physics->timing);
    row.block->still_ticks[row.lane] = 0;
    row_add_to_seed(row, row_profile(&physics->bodies, row)->digest);
    row_set_position(&physics->bodies, row, &state->position);
    row_set_motion(row, state->rotation, vec3(0, 0, 0), vec3(0, 0, 0));
    if (def->motion != MOTION_STATIC) {
        row_set_velocity(row, state->velocity, state->angular_velocity);
    }
    row_close(physics, slot, FAT_BOX_ABSENT);
    physics->obstacles += def->motion != MOTION_DYNAMIC;
    physics->filtering += filters_pairs(def);
    // An awake body wakes what it touches by itself.
    if (def->motion == MOTION_STATIC) {
        islands_wake_around(physics, slot);
    }
}

// The reverse, after waking the body and all that may have leant on it.
static void empty_row(scene *physics, uint32_t slot) {
    island_wake(physics, slot);
    if (slot_profile(physics, slot)->def.motion != MOTION_DYNAMIC) {
        islands_wake_around(physics, slot);
        physics->obstacles--;
    }
    physics->filtering -= filters_pairs(&slot_profile(physics, slot)->def);
    body_row row = row_open(physics, slot);
    row_drop_fat_box(physics, row);
    row_add_to_seed(row, 0 - row_profile(&physics->bodies, row)->digest);
    profile_release(&physics->bodies.profiles, row.block->profile[row.lane]);
    slot_set_add(&physics->disturbed, slot);
    scene_set_reach(physics, slot, 0);
}

void scene_add(scene *physics, uint32_t slot, far_id id, uint64_t label, const body_def *def,
               const body_state *state) {
    ENSURE(slot > 0 && slot < BOUNDS_INDEX_MASK && !store_has(&physics->bodies, slot) &&
           !slot_set_has(&physics->disturbed, slot));
    make_room_for(physics, slot);
    row_add_to_seed(store_add_row(&physics->bodies, slot, id, def->motion != MOTION_STATIC), label);
    fill_row(physics, slot, def, state);
}

void scene_remove(scene *physics, uint32_t slot) {
    empty_row(physics, slot);
    store_remove_row(&physics->bodies, slot);
}

void scene_relabel(scene *physics, uint32_t slot, uint64_t old_label, uint64_t new_label) {
    row_add_to_seed(row_open(physics, slot), new_label - old_label);
    row_close(physics, slot, FAT_BOX_KEEP);
}

void scene_replace(scene *physics, uint32_t slot, const body_def *def, const body_state *state) {
    empty_row(physics, slot);
    if (store_is_awake(&physics->bodies, slot) != (def->motion != MOTION_STATIC)) {
        (void)store_switch_table(&physics->bodies, slot);
    }
    fill_row(physics, slot, def, state);
}

void scene_set_motion(scene *physics, uint32_t slot, far_quat rotation, far_vec3 velocity, far_vec3 spin) {
    if (slot_profile(physics, slot)->def.motion == MOTION_STATIC) {
        return;
    }
    island_wake(physics, slot);
    body_row row = row_open(physics, slot);
    row_set_motion(row, rotation, vec3(0, 0, 0), vec3(0, 0, 0));
    row_set_velocity(row, velocity, spin);
    row.block->still_ticks[row.lane] = 0;
    row_close(physics, slot, FAT_BOX_KEEP);
}

void scene_set_velocity(scene *physics, uint32_t slot, far_vec3 velocity, far_vec3 spin) {
    scene_set_motion(physics, slot, row_rotation(store_row(&physics->bodies, slot)), velocity, spin);
}

// Keeps a product of large values finite, so that a sum of them is never NaN.
static far_vec3 bounded(far_vec3 v) {
    const far_vec3 most = vec3(1e30f, 1e30f, 1e30f);
    return vec3_min(vec3_max(v, vec3_negate(most)), most);
}

void scene_push(scene *physics, uint32_t slot, far_vec3 impulse, far_vec3 angular_impulse) {
    const body_profile *profile = slot_profile(physics, slot);
    if (profile->def.motion != MOTION_DYNAMIC) {
        return;
    }
    body_state state = row_state(&physics->bodies, store_row(&physics->bodies, slot));
    basis axes = basis_of(state.rotation);
    far_vec3 turn = basis_to_world(
        &axes, bounded(vec3_mul(basis_to_local(&axes, angular_impulse), profile->inverse_inertia)));
    scene_set_velocity(physics, slot, vec3_add_scaled(state.velocity, impulse, profile->inverse_mass),
                       vec3_add(state.angular_velocity, turn));
}

static bool body_is_near(const scene *physics, uint32_t slot, const metre_box *box) {
    near_body body = near_body_of(physics, slot);
    float margin = SPIN_MARGIN_MAX_METRES + 2 * CONTACT_MARGIN_METRES +
                   (slot_is_asleep(physics, slot) ? slot_reach_metres(physics, slot) : 0);
    far_vec3 reach = vec3_add(shape_reach(&body.profile->def.form, &body.axes), vec3(margin, margin, margin));
    metre_box own = metre_box_around(&body.position, vec3_negate(reach), reach);
    bool near = body.profile->def.motion == MOTION_DYNAMIC;
    FOR_AXES (axis) {
        near = near && own.min[axis] <= box->max[axis] && own.max[axis] >= box->min[axis];
    }
    return near;
}

void scene_ground_changed(scene *physics, const metre_box *box) {
    grid_box around = {.chunk = chunk_of_voxel(box->min)};
    int32_t margin = 1 + (int32_t)(physics->longest_reach_metres + 1);
    FOR_AXES (axis) {
        int64_t corner = chunk_metre(around.chunk, axis);
        around.low[axis] = (int32_t)(box->min[axis] - corner - margin) * GRID_UNITS_PER_METRE;
        around.high[axis] = (int32_t)(box->max[axis] - corner + 1 + margin) * GRID_UNITS_PER_METRE;
    }
    u32_array *found = &physics->workers.items[0].found;
    found->count = 0;
    (void)broad_phase_query(physics->grid, &around, NULL, SIZE_MAX, found);
    (void)store_sort_by_id(&physics->bodies, found->items, found->count, &physics->by_id);
    for (size_t i = 0; i < found->count; i++) {
        uint32_t slot = found->items[i];
        slot_set_add(&physics->refitted, slot);
        if (body_is_near(physics, slot, box)) {
            island_wake(physics, slot);
            slot_set_add(&physics->disturbed, slot);
        }
    }
}

void scene_settle(scene *physics) {
    contacts_take_in_woken(physics);
    if (physics->disturbed.slots.count) {
        contacts_forget_disturbed(physics);
        slot_set_clear(&physics->disturbed);
    }
}
