// Lists a world's hidden state: first what the hash covers, then what only decides later ticks.
#include "server/sim/save/hidden_walk.h"

#include "common/dynamics/scene_save.h"
#include "server/sim/world_state.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void hidden_begin(hidden_walk *walk, far_id entity, const char *format, ...) {
    walk->entity = entity;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(walk->item, sizeof walk->item, format, arguments);
    va_end(arguments);
}

void hidden_put(hidden_walk *walk, const char *member, hidden_type type, uint64_t number, const void *data) {
    char field[sizeof walk->item + 32];
    (void)snprintf(field, sizeof field, "%s%s%s", walk->item, member[0] ? "." : "", member);
    walk->visit(walk->context, &(hidden_value){walk->entity, field, type, number, data});
}

static void put_float(hidden_walk *walk, const char *member, float value) {
    hidden_put(walk, member, HIDDEN_FLOATS, 1, &value);
}

static void put_vec3(hidden_walk *walk, const char *member, far_vec3 value) {
    hidden_put(walk, member, HIDDEN_FLOATS, 3, (const float[]){value.x, value.y, value.z});
}

static void put_pose(hidden_walk *walk, const far_position *at, far_quat turn) {
    hidden_put(walk, "position", HIDDEN_POSITION, 0, at);
    hidden_put(walk, "rotation", HIDDEN_FLOATS, 4, (const float[]){turn.x, turn.y, turn.z, turn.w});
}

static void visit_history(const world *sim, hidden_walk *walk) {
    static const char *const changes[] = {
        [PAST_MOVED] = "moved", [PAST_TELEPORTED] = "teleported", [PAST_SPAWNED] = "spawned"};
    for (size_t i = sim->history.first; i < sim->history.log.count; i++) {
        const past_pose *past = &sim->history.log.items[i];
        hidden_begin(walk, past->id, "past_poses[%" PRIu64 "]", past->tick);
        put_pose(walk, &past->position, past->rotation);
        hidden_put(walk, "then", HIDDEN_TEXT, 0, changes[past->change]);
    }
    for (size_t i = 0; i < sim->sessions.count; i++) {
        hidden_begin(walk, 0, "sessions[%" PRIu64 "]", sim->sessions.items[i].shown.client_id);
        hidden_number(walk, "view_time", sim->sessions.items[i].view_time);
    }
}

// A save makes no difference between its zeros.
static void visit_character(far_id id, const character_state *state, hidden_walk *walk) {
    const far_vec3 zero = {0};
    hidden_begin(walk, id, "character");
    put_vec3(walk, "own_velocity", vec3_add(state->velocity, zero));
    put_vec3(walk, "carried_velocity", vec3_add(state->carried, zero));
    put_vec3(walk, "ground_normal", vec3_add(state->ground_normal, zero));
    put_float(walk, "ground_depth", state->ground_depth + 0.0f);
}

static void visit_vehicle(far_id id, const vehicle_state *state, hidden_walk *walk) {
    hidden_begin(walk, id, "vehicle");
    put_float(walk, "steering", state->steering);
    hidden_number(walk, "held", state->held);
    hidden_number(walk, "parked", state->parked);
    if (state->anchored) {
        hidden_begin(walk, id, "vehicle.anchor");
        put_pose(walk, &state->anchor, state->anchor_rotation);
    }
}

static void visit_steering(far_id id, const entity_steering *steering, hidden_walk *walk) {
    const player_input *input = &steering->input;
    hidden_begin(walk, id, "steer");
    hidden_number(walk, "ticks", steering->ticks);
    put_float(walk, "right", input->right);
    put_float(walk, "forward", input->forward);
    put_float(walk, "pitch", input->pitch);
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

static void visit_ids(const entity_ids *ids, hidden_walk *walk) {
    hidden_begin(walk, 0, "ids");
    hidden_put(walk, "next", HIDDEN_ID, ids->next, NULL);
    for (size_t i = 0; i < ids->skipped.count; i++) {
        hidden_begin(walk, 0, "ids.skipped[%zu]", i);
        hidden_put(walk, "first", HIDDEN_ID, ids->skipped.items[i].first, NULL);
        hidden_put(walk, "end", HIDDEN_ID, ids->skipped.items[i].end, NULL);
    }
}

static void visit_entities(const world *sim, hidden_walk *walk) {
    u64_array ids = {0};
    world_list_entities(sim, 0, ENTITIES_MAX, &ids);
    for (size_t i = 0; i < ids.count; i++) {
        sleep_state sleep =
            store_sleep_state(scene_bodies(sim->physics), world_entity_slot(sim, ids.items[i]));
        hidden_begin(walk, ids.items[i], "sleep");
        hidden_number(walk, "still_ticks", sleep.still_ticks);
        hidden_put(walk, "next_in_island", HIDDEN_ID, world_entity_in_slot(sim, sleep.island_next), NULL);
    }
    ARRAY_FREE(ids);
    for (size_t i = 0; i < sim->kinds.count; i++) {
        hidden_begin(walk, 0, "kinds[%zu]", i);
        hidden_put(walk, "", HIDDEN_TEXT, 0, sim->kinds.items[i].name);
    }
}

// It belongs to the higher id, since the lower may be the terrain's.
static void visit_contact(const world *sim, const whole_contact *touch, bool held, hidden_walk *walk) {
    const contact_data *data = &touch->data;
    far_id own = world_entity_in_slot(sim, pair_high(touch->head.pair));
    far_id other = world_entity_in_slot(sim, pair_low(touch->head.pair));
    hidden_begin(walk, own, "contacts[%" PRIu64 "]", other);
    hidden_number(walk, "point_count", touch->head.points);
    hidden_number(walk, "flags", touch->head.flags);
    hidden_number(walk, "asleep", held);
    hidden_number(walk, "sub_shape", touch->head.part);
    hidden_number(walk, "material", touch->head.material);
    put_float(walk, "drift", touch->head.drift_metres);
    put_vec3(walk, "normal", data->normal);
    put_vec3(walk, "offset", data->offset);
    put_vec3(walk, "friction_impulse", data->friction_impulse);
    put_float(walk, "twist_impulse", data->twist_impulse);
    put_float(walk, "friction", data->friction);
    put_float(walk, "restitution", data->restitution);
    for (uint32_t i = 0; i < touch->head.points; i++) {
        hidden_begin(walk, own, "contacts[%" PRIu64 "].points[%" PRIu32 "]", other, i);
        put_vec3(walk, "offset", data->points[i].from_a);
        put_float(walk, "separation", data->points[i].separation);
        put_float(walk, "impulse", data->impulse[i]);
    }
}

static void visit_contacts(const world *sim, hidden_walk *walk) {
    scene_copy copy = {0};
    u32_array order = {0};
    scene_copy_take(&copy, sim->physics);
    scene_copy_order_contacts(&copy, &order);
    for (size_t i = 0; i < order.count; i++) {
        visit_contact(sim, &copy.contacts.items[order.items[i]], order.items[i] >= copy.awake_contacts, walk);
    }
    ARRAY_FREE(order);
    scene_copy_free(&copy);
}

static void visit_backlogs(const world *sim, hidden_walk *walk) {
    for (size_t i = 0; i < sim->sessions.count; i++) {
        const session *member = &sim->sessions.items[i];
        if (member->message_backlog) {
            hidden_begin(walk, 0, "message_backlog[%" PRIu64 "]", member->shown.client_id);
            hidden_number(walk, "", member->message_backlog);
        }
    }
    if (sim->broadcast_backlog) {
        hidden_begin(walk, 0, "message_backlog[everyone]");
        hidden_number(walk, "", sim->broadcast_backlog);
    }
}

void world_visit_hidden_state(const world *sim, hidden_visitor *visit, void *context) {
    hidden_walk walk = {visit, context};
    visit_movers(sim, &walk);
    visit_history(sim, &walk);
    if (sim->game) {
        game_visit_hidden_state(sim->game, &walk);
        visit_backlogs(sim, &walk);
    }
    visit_ids(&sim->ids, &walk);
    visit_entities(sim, &walk);
    visit_contacts(sim, &walk);
    hidden_begin(&walk, 0, "hash");
    hidden_put(&walk, "", HIDDEN_HASH, sim->hash, NULL);
}
