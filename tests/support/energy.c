// Works from a rotation's exact matrix, since a thin body's energy magnifies any error in its axes.
#include "tests/support/energy.h"

#include "tests/support/test.h"

static body_def def_of(const world *sim, far_id id) {
    entity_def def;
    assert_true(world_entity_def(sim, id, &def));
    return def.body;
}

// `sense` is 1 to turn by `q`, and -1 to turn back.
static dvec3 rotated(far_quat q, double sense, dvec3 v) {
    dvec3 axis = dvec3_scale(dvec3_of(vec3(q.x, q.y, q.z)), sense);
    double real = (double)q.w;
    dvec3 across = dvec3_scale(dvec3_cross(axis, v), 2 / (dvec3_dot(axis, axis) + real * real));
    return dvec3_add(dvec3_add_scaled(v, across, real), dvec3_cross(axis, across));
}

double mass_of(const world *sim, far_id id) {
    const body_def def = def_of(sim, id);
    return (double)body_def_mass(&def);
}

dvec3 angular_momentum(const world *sim, far_id id) {
    const body_def def = def_of(sim, id);
    const body_state state = sandbox_state(sim, id);
    dvec3 moments = dvec3_scale(dvec3_of(shape_unit_inertia(&def.form)), (double)body_def_mass(&def));
    dvec3 spin = rotated(state.rotation, -1, dvec3_of(state.angular_velocity));
    return rotated(state.rotation, 1, (dvec3){moments.x * spin.x, moments.y * spin.y, moments.z * spin.z});
}

double kinetic_energy(const world *sim, far_id id) {
    double speed = sandbox_speed(sim, id);
    dvec3 spin = dvec3_of(sandbox_state(sim, id).angular_velocity);
    return (mass_of(sim, id) * speed * speed + dvec3_dot(angular_momentum(sim, id), spin)) / 2;
}

double potential_energy(const world *sim, far_id id) {
    return mass_of(sim, id) * SANDBOX_GRAVITY * sandbox_place(sim, id).y;
}
