// The section of what movers remember, and of steering. Their settings are saved with their entities.
#include "server/sim/save/section.h"
#include "server/sim/world_state.h"

static uint64_t digest_movers(const world *sim) {
    return sim->movers.digest;
}

static void capture_movers(void *copy, const world *sim) {
    movers_capture(sim, copy);
}

static void write_movers(void *copy, section_writer *out) {
    const saved_mover_array *movers = copy;
    for (size_t i = 0; i < movers->count; i++) {
        section_place(out, captured_slab_of(out, movers->items[i].id), movers->items[i].id, i);
    }
    size_t index = 0;
    for (byte_writer *bytes; (bytes = section_next_placed(out, &index));) {
        write_saved_mover(bytes, &movers->items[index]);
    }
}

static bool read_mover(world_restore *restore, byte_reader *reader) {
    return movers_read_saved(restore->sim, reader);
}

// A save makes no difference between its zeros.
static void visit_character(far_id id, const character_state *state, hidden_walk *walk) {
    const far_vec3 zero = {0};
    hidden_begin(walk, id, "character");
    hidden_vec3(walk, "own_velocity", vec3_add(state->velocity, zero));
    hidden_vec3(walk, "carried_velocity", vec3_add(state->carried, zero));
    hidden_vec3(walk, "ground_normal", vec3_add(state->ground_normal, zero));
    hidden_float(walk, "ground_depth", state->ground_depth + 0.0f);
}

static void visit_vehicle(far_id id, const vehicle_state *state, hidden_walk *walk) {
    hidden_begin(walk, id, "vehicle");
    hidden_float(walk, "steering", state->steering);
    hidden_number(walk, "held", state->held);
    hidden_number(walk, "parked", state->parked);
    if (state->anchored) {
        hidden_begin(walk, id, "vehicle.anchor");
        hidden_pose(walk, &state->anchor, state->anchor_rotation);
    }
}

static void visit_steering(far_id id, const entity_steering *steering, hidden_walk *walk) {
    const player_input *input = &steering->input;
    hidden_begin(walk, id, "steer");
    hidden_number(walk, "ticks", steering->ticks);
    hidden_float(walk, "right", input->right);
    hidden_float(walk, "forward", input->forward);
    hidden_float(walk, "pitch", input->pitch);
    hidden_number(walk, "yaw", input->yaw);
    hidden_number(walk, "buttons", input->buttons);
    hidden_number(walk, "view_lag", input->view_lag);
    hidden_put(walk, "game", HIDDEN_BYTES, input->game_size, input->game);
}

static void visit_movers(const world *sim, hidden_walk *walk) {
    saved_mover_array movers = {0};
    movers_capture(sim, &movers);
    for (size_t i = 0; i < movers.count; i++) {
        const saved_mover *mover = &movers.items[i];
        if (mover->steering.ticks) {
            visit_steering(mover->id, &mover->steering, walk);
        }
        if (mover->def.type == MOVER_CHARACTER) {
            visit_character(mover->id, &mover->state.character, walk);
        } else if (mover->def.type == MOVER_VEHICLE) {
            visit_vehicle(mover->id, &mover->state.vehicle, walk);
        }
        if (mover->def.custom) {
            hidden_begin(walk, mover->id, "custom_step");
            hidden_put(walk, "state", HIDDEN_BYTES, MOVER_CUSTOM_BYTES, mover->state.custom);
        }
    }
    ARRAY_FREE(movers);
}

static void destroy_movers(world *sim) {
    movers_free(&sim->movers);
}

const state_section movers_section = {
    .tag = "MOVE",
    .holds = "movers",
    .digest = digest_movers,
    .sum = SUM_OF_BODIES,
    .copy_bytes = sizeof(saved_mover_array),
    .capture = capture_movers,
    .write = write_movers,
    .free_copy = free_array_copy,
    .read_item = read_mover,
    .visit = visit_movers,
    .destroy = destroy_movers,
};
