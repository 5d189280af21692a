// Hands each call on to the character's, the vehicle's or the game's own code.
#include "common/move/mover.h"

#include "common/move/plain_body.h"

mover_def mover_def_default(mover_type type) {
    mover_def def;
    memset(&def, 0, sizeof def);
    def.type = type;
    if (type == MOVER_CHARACTER) {
        def.character = character_def_default();
    } else if (type == MOVER_VEHICLE) {
        def.vehicle = vehicle_def_default();
    }
    return def;
}

static bool suits_character(const character_def *def, const body_def *body, failure *why) {
    body_def wanted = *body;
    character_shape_body(def, &wanted);
    if (body->form.type != wanted.form.type || body->form.radius != wanted.form.radius ||
        body->form.half_extents.y != wanted.form.half_extents.y) {
        return refuse(why, FAILURE_INVALID, "shape",
                      "a character's shape is the capsule that its radius and height give; set those");
    }
    return (body->motion == wanted.motion && body_def_flags(body) == body_def_flags(&wanted)) ||
           refuse(why, FAILURE_INVALID, "motion", "a character's motion must be kinematic");
}

bool mover_def_check(const mover_def *def, const body_def *body, failure *why) {
    if (def->type == MOVER_CHARACTER) {
        return (character_def_check(&def->character, why) || refuse_within(why, "character")) &&
               suits_character(&def->character, body, why);
    }
    if (def->type == MOVER_NONE && def->custom) {
        return refuse(why, FAILURE_INVALID, "custom_step",
                      "only a character or a vehicle can have a custom step");
    }
    if (body->character || body->passes_characters || def->type > MOVER_VEHICLE) {
        return refuse(why, FAILURE_INVALID, "character", "the body does not suit its mover");
    }
    // A vehicle that is not dynamic is frozen, which is a way to hold it on a starting grid.
    return def->type == MOVER_NONE || vehicle_def_check(&def->vehicle, why) || refuse_within(why, "vehicle");
}

void mover_shape_body(const mover_def *def, body_def *body) {
    if (body->character && def->type == MOVER_VEHICLE) {
        body->motion = MOTION_DYNAMIC;
    }
    body->character = body->passes_characters = false;
    if (def->type == MOVER_CHARACTER) {
        character_shape_body(&def->character, body);
    }
}

mover_state mover_state_start(const mover_def *def, const body_state *body) {
    mover_state state;
    memset(&state, 0, sizeof state);
    mover_take_velocity(def, &state, body->velocity);
    return state;
}

void mover_take_velocity(const mover_def *def, mover_state *state, far_vec3 velocity) {
    if (def->type == MOVER_CHARACTER) {
        character_state *own = &state->character;
        far_vec3 relative = vec3_limit(vec3_sub(velocity, own->carried), BODY_MAX_SPEED);
        if (own->grounded && relative.y <= 0) {
            own->velocity = vec3(relative.x, 0, relative.z);
            own->knocked = vec3(0, 0, 0);
        } else {
            *own = (character_state){.velocity = vec3_limit(velocity, BODY_MAX_SPEED)};
        }
    }
}

void write_mover_def(byte_writer *writer, const mover_def *def) {
    write_varint(writer, (uint64_t)def->type << 1 | def->custom);
    if (def->type == MOVER_CHARACTER) {
        write_character_def(writer, &def->character);
    } else if (def->type == MOVER_VEHICLE) {
        write_vehicle_def(writer, &def->vehicle);
    }
}

mover_def read_mover_def(byte_reader *reader) {
    uint64_t head = read_known_varint(reader, MOVER_VEHICLE << 1 | 1);
    mover_def def = mover_def_default(MOVER_NONE);
    def.type = (mover_type)(head >> 1);
    def.custom = head & 1;
    if (def.type == MOVER_CHARACTER) {
        def.character = read_character_def(reader);
    } else if (def.type == MOVER_VEHICLE) {
        def.vehicle = read_vehicle_def(reader);
    }
    reader->failed = reader->failed || head == 1;
    return def;
}

void write_mover_state(byte_writer *writer, const mover_def *def, const mover_state *state) {
    if (def->type == MOVER_CHARACTER) {
        write_character_state(writer, &state->character);
    } else if (def->type == MOVER_VEHICLE) {
        write_vehicle_state(writer, &state->vehicle);
    }
    if (def->custom) {
        write_bytes(writer, state->custom, sizeof state->custom);
    }
}

mover_state read_mover_state(byte_reader *reader, const mover_def *def) {
    mover_state state;
    memset(&state, 0, sizeof state);
    if (def->type == MOVER_CHARACTER) {
        state.character = read_character_state(reader);
    } else if (def->type == MOVER_VEHICLE) {
        state.vehicle = read_vehicle_state(reader);
    }
    if (def->custom) {
        read_bytes(reader, state.custom, sizeof state.custom);
    }
    return state;
}

static void plan_vehicle(const mover_call *call, const player_input *input, vehicle_state *state,
                         vehicle_plan *plan) {
    vehicle_call own = {
        call->slot, &call->def->vehicle, call->layout, input ? *input : (player_input){0}, state, plan};
    if (call->queue) {
        call->queue->calls[call->queue->count++] = own;
        return;
    }
    const body_store *bodies = scene_bodies(call->physics);
    const vehicle_layout layout =
        vehicle_layout_of(own.def, &row_profile(bodies, store_row(bodies, call->slot))->def.form);
    own.layout = &layout;
    vehicle_plan_ticks(call->physics, call->worker, &own, 1);
}

static void plan_built_in(const mover_call *call, const player_input *input, mover_state *state,
                          mover_plan *plan) {
    const mover_def *def = call->def;
    if (def->type == MOVER_CHARACTER) {
        plan->type = PLAN_CHARACTER;
        character_plan_tick(call->physics, call->worker, call->slot, &def->character, input,
                            &state->character, call->touches, &plan->character);
    } else if (def->type == MOVER_VEHICLE) {
        plan->type = PLAN_VEHICLE;
        plan_vehicle(call, input, &state->vehicle, &plan->vehicle);
    } else if (input) {
        plan->type = PLAN_PUSH;
        plan->push = *input;
    }
}

static bool is_idle(const player_input *input) {
    return !(input->right | input->forward | input->yaw | input->buttons);
}

static void plan_custom(const mover_call *call, const mover_hook *hook, mover_state *state,
                        mover_plan *plan) {
    const body_store *bodies = scene_bodies(call->physics);
    const body_state now = row_state(bodies, store_row(bodies, call->slot));
    player_input input = call->input ? *call->input : (player_input){0};
    custom_move move = {now.rotation, now.velocity, now.angular_velocity};
    if (!hook->step(hook->context, call, &input, state->custom, &move)) {
        bool given = input_is_valid(&input) && (call->input || !is_idle(&input));
        plan_built_in(call, given ? &input : NULL, state, plan);
        return;
    }
    const body_state asked = {now.position, move.rotation, move.velocity, move.angular_velocity};
    if (!body_state_check(&asked, NULL)) {
        return;
    }
    if (!float_within(quat_dot(move.rotation, move.rotation), 0.999999f, 1.000001f)) {
        move.rotation = quat_normalize(move.rotation);
    }
    if (call->def->type == MOVER_CHARACTER) {
        // The built-in step may take over on any tick, and needs the capsule upright.
        move.rotation = upright_rotation(move.rotation);
        move.angular_velocity = vec3(0, 0, 0);
        state->character = (character_state){.velocity = move.velocity};
        if (call->touches) {
            character_follow_touches(call->physics, call->worker, call->slot, &call->def->character,
                                     move.velocity, call->touches);
        }
    }
    plan->type = PLAN_CUSTOM;
    plan->custom = move;
}

far_quat upright_rotation(far_quat rotation) {
    if (rotation.x == 0 && rotation.z == 0) {
        return rotation;
    }
    far_quat twist = {0, rotation.y, 0, rotation.w};
    return quat_dot(twist, twist) > 1e-6f ? quat_normalize(twist) : QUAT_IDENTITY;
}

void mover_plan_tick(const mover_call *call, const mover_hook *hook, mover_state *state, mover_plan *plan) {
    plan->type = PLAN_NOTHING;
    if (call->def->custom && hook && hook->step) {
        plan_custom(call, hook, state, plan);
    } else {
        plan_built_in(call, call->input, state, plan);
    }
}

void mover_apply(scene *physics, uint32_t slot, const mover_plan *plan) {
    switch (plan->type) {
    case PLAN_PUSH:
        push_plain_body(physics, slot, &plan->push);
        break;
    case PLAN_CHARACTER:
        character_apply(physics, slot, &plan->character);
        break;
    case PLAN_VEHICLE:
        vehicle_apply(physics, slot, &plan->vehicle);
        break;
    case PLAN_CUSTOM:
        scene_set_motion(physics, slot, plan->custom.rotation, plan->custom.velocity,
                         plan->custom.angular_velocity);
        break;
    case PLAN_NOTHING:
        break;
    }
}
