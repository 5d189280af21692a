// Builds and drives vehicles through a world's public interface.
#include "tests/support/test_cars.h"

#include "tests/support/test.h"

entity_def sandbox_car(const world *sim, float scale, uint32_t axles, double x, double y, double z) {
    body_def body = vehicle_default_body();
    body.form = shape_box(vec3_scale(body.form.half_extents, scale));
    entity_def def = sandbox_body(sim, body.form, x, y, z);
    def.body = body;
    mover_def mover = mover_def_default(MOVER_VEHICLE);
    vehicle_def *car = &mover.vehicle;
    car->suspension_travel *= scale;
    car->suspension_hertz /= float_sqrt(scale);
    wheel_def wheels[VEHICLE_WHEELS_MAX];
    uint32_t corners = vehicle_wheels(car, &body.form, wheels);
    memcpy(car->wheels, wheels, corners * sizeof *wheels);
    car->wheel_count = 2 * axles;
    for (uint32_t i = corners; i < car->wheel_count; i++) {
        car->wheels[i] = wheels[2 + i % 2];
        car->wheels[i].position.z *= i < 6 ? 0.45f : -0.1f;
    }
    entity_def_set_mover(&def, &mover);
    return def;
}

void sandbox_drive(world *sim, far_id id, player_input input, uint32_t ticks) {
    const command steer = {.type = COMMAND_STEER, .entity = id, .steer = {input, ticks}};
    assert_true(command_check(&steer, NULL));
    world_apply(sim, &steer, 1);
}

const vehicle_state *sandbox_car_state(const world *sim, far_id id) {
    return &world_entity_mover_state(sim, id)->vehicle;
}
