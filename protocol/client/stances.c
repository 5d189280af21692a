// How characters and vehicles stand, as the public header presents it: the avatar exactly, others coarsely.
#include "protocol/client/client_state.h"

static bool find_stance(const far_client *client, far_id id, entity_stance *stance) {
    const snapshot_entity *known = find_entity_in_view(client, id);
    const mover_state *state = NULL;
    const avatar_settings *own = predictor_avatar(client, id, &state);
    *stance = own ? stance_of(&own->mover, state) : known ? known->stance : (entity_stance){0};
    return stance->form != STANCE_NONE && stance->form != STANCE_UNKNOWN;
}

bool far_client_get_stance(const far_client *client, far_id id, far_stance *stance) {
    entity_stance coarse;
    if (!find_stance(client, id, &coarse)) {
        return false;
    }
    far_stance all = {.size = sizeof all,
                      .grounded = coarse.form == STANCE_GROUNDED,
                      .wheel_count = stance_wheel_count(&coarse),
                      .steering = (float)coarse.steering / STANCE_STEERING_STEPS};
    for (unsigned i = 0; i < all.wheel_count; i++) {
        all.grounded |= stance_wheel(&coarse, i) != 0;
    }
    const mover_state *state = NULL;
    all.exact = predictor_avatar(client, id, &state) != NULL;
    if (all.exact && all.wheel_count) {
        all.steering = state->vehicle.steering;
    } else if (all.exact) {
        all.ground = state->character.ground;
        all.ground_normal = state->character.ground_normal;
    }
    return copy_sized(stance, &all);
}

static void describe_exactly(const avatar_settings *own, const wheel_state *state, uint32_t index,
                             far_wheel_state *wheel) {
    wheel_def wheels[VEHICLE_WHEELS_MAX] = {0};
    (void)vehicle_wheels(&own->mover.vehicle, &own->body.form, wheels);
    wheel->compression = wheel_compression(&own->mover.vehicle, state);
    wheel->material = state->material;
    wheel->position = vec3_sub(wheels[index].position, vec3(0, state->suspension_length, 0));
    wheel->radius = wheels[index].radius;
    wheel->steering = state->steering;
    wheel->rotation = state->rotation;
    wheel->spin = state->spin;
    wheel->slip = state->slip;
}

bool far_client_get_wheel(const far_client *client, far_id id, uint32_t index, far_wheel_state *wheel) {
    entity_stance coarse;
    if (!find_stance(client, id, &coarse) || index >= stance_wheel_count(&coarse)) {
        return false;
    }
    unsigned code = stance_wheel(&coarse, index);
    unsigned level = code & STANCE_COMPRESSION_MASK;
    far_wheel_state all = {.size = sizeof all,
                           .contact = level != 0,
                           .skidding = code & STANCE_SKIDDING,
                           .compression = level ? (float)(level - 1) / (STANCE_COMPRESSION_MASK - 1) : 0};
    const mover_state *state = NULL;
    const avatar_settings *own = predictor_avatar(client, id, &state);
    if (own) {
        describe_exactly(own, &state->vehicle.wheels[index], index, &all);
    }
    return copy_sized(wheel, &all);
}
