#include "tests/support/character_rig.h"

#include <math.h>

entity_def character_at(const world *sim, double x, double feet, double z) {
    entity_def def = sandbox_body(sim, UNIT_BOX, x, feet + STANDING, z);
    const mover_def mover = mover_def_default(MOVER_CHARACTER);
    entity_def_set_mover(&def, &mover);
    return def;
}

far_id add_character(world *sim, double x, double feet, double z) {
    return sandbox_spawn(sim, character_at(sim, x, feet, z));
}

far_id add_block(world *sim, far_vec3 half, far_vec3 at, far_quat rotation, body_motion motion) {
    entity_def def = sandbox_body(sim, shape_box(half), (double)at.x, (double)at.y, (double)at.z);
    def.body.motion = motion;
    def.state.rotation = rotation;
    return sandbox_spawn(sim, def);
}

far_quat tilt(double degrees) {
    return (far_quat){0, 0, (float)sin(degrees * M_PI / 360), (float)cos(degrees * M_PI / 360)};
}

void hold(world *sim, far_id id, player_input input, uint32_t ticks) {
    world_apply(sim, &(command){.type = COMMAND_STEER, .entity = id, .steer = {input, ticks}}, 1);
}

bool grounded(const world *sim, far_id id) {
    return world_entity_mover_state(sim, id)->character.grounded;
}

double feet(const world *sim, far_id id) {
    return sandbox_place(sim, id).y - STANDING;
}

int go(world *sim, far_id id, player_input input, int ticks) {
    int airborne = 0;
    hold(sim, id, input, (uint32_t)ticks);
    for (int tick = 0; tick < ticks; tick++) {
        sandbox_run(sim, 1);
        airborne += !grounded(sim, id);
    }
    return airborne;
}

world *flat_world(void) {
    return sandbox_create((sandbox_def){TERRAIN_FLAT});
}

far_id add_car(world *sim, double x, double z) {
    entity_def def = sandbox_body(sim, UNIT_BOX, x, 0.6, z);
    def.body = vehicle_default_body();
    def.mover = mover_def_default(MOVER_VEHICLE);
    return sandbox_spawn(sim, def);
}
