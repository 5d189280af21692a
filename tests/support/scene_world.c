// Turns a scene's bodies into spawn commands.
#include "tests/support/scene_world.h"

#include "common/base/ensure.h"
#include "common/terrain/heightmap.h"

#include <math.h>

// Small, so that the buffers that a world keeps for commands and events do not count as bodies' memory.
enum {
    SPAWN_BATCH = 1024
};

typedef struct {
    const scene_ground *ground;
    terrain_def def;
} sampled_ground;

// The samples last as long as the process.
static terrain_def terrain_of(const scene_ground *ground) {
    static ARRAY(sampled_ground) known;
    for (size_t i = 0; i < known.count; i++) {
        if (known.items[i].ground == ground) {
            return known.items[i].def;
        }
    }
    uint32_t side = ground->side;
    int32_t corner = -(int32_t)(side / 2);
    terrain_def def = terrain_def_default(TERRAIN_HEIGHTMAP);
    def.height = ground->lowest;
    def.map = (heightmap_def){"ground.raw", "", side, side, 1, ground->range, {corner, corner}};
    uint8_t *samples = memory_zeroed((size_t)side * side, 2);
    for (size_t i = 0; i < (size_t)side * side; i++) {
        store_little_endian(&samples[2 * i], scene_ground_sample(ground, i), 2);
    }
    ENSURE(heightmap_attach(&def.map, heightmap_create(&def.map, samples, NULL), NULL));
    ARRAY_PUSH(known, (sampled_ground){ground, def});
    return def;
}

world_settings scene_settings(const bench_scene *chosen, const int64_t origin_metres[3]) {
    world_settings settings = world_settings_default();
    settings.tick_rate = SCENE_TICK_RATE;
    settings.gravity = vec3(0, chosen->gravity, 0);
    settings.sleep = chosen->sleep;
    if (chosen->ground) {
        settings.ground = terrain_of(chosen->ground);
    }
    if (origin_metres) {
        memcpy(settings.origin, origin_metres, sizeof settings.origin);
        (void)position_move_metres(&settings.player.state.position, origin_metres);
    }
    return settings;
}

static shape shape_of(const scene_body *body) {
    switch (body->form) {
    case SCENE_SPHERE:
        return shape_sphere(body->radius);
    case SCENE_CAPSULE:
        return shape_capsule(body->radius, body->half_extents[1]);
    default:
        return shape_box(vec3(body->half_extents[0], body->half_extents[1], body->half_extents[2]));
    }
}

static entity_def entity_of(const world *sim, const scene_body *body) {
    static const int64_t first_chunk[3] = {0};
    const float *velocity = body->start.velocity;
    entity_def def = entity_def_default();
    def.body.form = shape_of(body);
    def.body.motion = body->fixed ? MOTION_STATIC : MOTION_DYNAMIC;
    def.body.friction = SCENE_FRICTION;
    def.body.density = body->density > 0 ? body->density : SCENE_DENSITY;
    def.body.restitution = body->restitution;
    const float *turn = body->rotation;
    if (turn[0] != 0 || turn[1] != 0 || turn[2] != 0 || turn[3] != 0) {
        def.state.rotation = (far_quat){turn[0], turn[1], turn[2], turn[3]};
    }
    def.state.angular_velocity = vec3(body->spin[0], body->spin[1], body->spin[2]);
    def.state.velocity = vec3(velocity[0], velocity[1], velocity[2]);
    ENSURE(position_normalize(first_chunk, body->start.position, &def.state.position));
    ENSURE(position_move_metres(&def.state.position, world_get_settings(sim)->origin) == 0);
    if (body->form == SCENE_CHARACTER) {
        mover_def mover = mover_def_default(MOVER_CHARACTER);
        mover.character.collide_with_characters = false;
        entity_def_set_mover(&def, &mover);
        def.state.velocity = vec3(0, 0, 0);
    } else if (body->form == SCENE_CAR) {
        mover_def mover = mover_def_default(MOVER_VEHICLE);
        def.body = vehicle_default_body();
        entity_def_set_mover(&def, &mover);
    }
    return def;
}

static void start_steering(world *sim, far_id id, const scene_body *body) {
    command steer = {.type = COMMAND_STEER, .entity = id};
    if (body->form == SCENE_CHARACTER) {
        const float *velocity = body->start.velocity;
        double turns = atan2((double)-velocity[0], (double)-velocity[2]) / (2 * M_PI);
        steer.steer = (entity_steering){{.forward = INPUT_AXIS_MAX, .yaw = (uint16_t)lround(65536 * turns)},
                                        STEER_MAX_TICKS};
    } else if (body->form == SCENE_CAR) {
        steer.steer = (entity_steering){{.forward = 12000, .right = 1600}, SCENE_DRIVING_TICKS};
    } else {
        return;
    }
    world_apply(sim, &steer, 1);
}

void scene_spawn(world *sim, const scene_body_array *bodies, far_id *ids) {
    command *batch = memory_alloc(SPAWN_BATCH * sizeof *batch);
    entity_def *defs = memory_alloc(SPAWN_BATCH * sizeof *defs);
    for (size_t first = 0; first < bodies->count; first += SPAWN_BATCH) {
        size_t count = bodies->count - first < SPAWN_BATCH ? bodies->count - first : SPAWN_BATCH;
        for (size_t i = 0; i < count; i++) {
            defs[i] = entity_of(sim, &bodies->items[first + i]);
            batch[i] = (command){.type = COMMAND_SPAWN, .spawn = &defs[i]};
        }
        world_assign_ids(sim, batch, count);
        world_apply(sim, batch, count);
        for (size_t i = 0; i < count; i++) {
            ids[first + i] = batch[i].entity;
            start_steering(sim, batch[i].entity, &bodies->items[first + i]);
        }
    }
    memory_free(defs);
    memory_free(batch);
}

void scene_read_motions(const world *sim, const far_id *ids, size_t count, scene_motion *motions) {
    far_position origin = position_of_metres(world_get_settings(sim)->origin);
    for (size_t i = 0; i < count; i++) {
        entity_status status;
        ENSURE(world_entity_status(sim, ids[i], &status));
        position_offset_double(&origin, &status.state.position, motions[i].position);
        far_quat turn = status.state.rotation;
        motions[i].tilt = 2 * atan2f(hypotf(turn.x, turn.z), hypotf(turn.y, turn.w));
        const mover_def *mover = world_entity_mover(sim, ids[i]);
        if (mover && mover->type == MOVER_CHARACTER) {
            motions[i].worst_gap = fmax(motions[i].worst_gap, fabs(scene_hill_gap(motions[i].position)));
        }
        FOR_AXES (axis) {
            motions[i].velocity[axis] = vec3_axis(status.state.velocity, axis);
        }
    }
}

bool scene_add_sleepers(world *sim, uint32_t count) {
    const uint32_t row = 316;
    command_list batch = {0};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t layer = i / (row * row);
        scene_body body = {.form = SCENE_SPHERE,
                           .radius = 0.5f,
                           .start.position = {8.0 * (i % row), -2000 - 8.0 * layer, 8.0 * (i / row % row)}};
        entity_def def = entity_of(sim, &body);
        def.body.gravity_scale = 0;
        command_list_add(&batch, &(command){.type = COMMAND_SPAWN, .spawn = &def});
        if (batch.count == SPAWN_BATCH || i + 1 == count) {
            world_apply(sim, batch.items, batch.count);
            command_list_clear(&batch);
        }
    }
    command_list_free(&batch);
    for (int tick = 0; tick < 10 * SCENE_TICK_RATE && world_awake_count(sim) > 0; tick++) {
        world_step(sim, NULL, 0);
    }
    // Falling asleep is paid for on the next tick, when their pairs are looked up once more.
    if (count) {
        world_step(sim, NULL, 0);
    }
    return world_awake_count(sim) == 0;
}
