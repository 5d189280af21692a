// The self-test's world: a heap of every shape on rough ground, with a character, a car and fast bodies.
#include "server/sim/self_test.h"

#include "common/base/random.h"
#include "common/dynamics/kernels.h"
#include "common/rules/maths.h"
#include "server/sim/query.h"

#include <inttypes.h>

// `make golden-hashes` rewrites this.
#define EXPECTED_DIGEST UINT64_C(0x1c278342d9fc8794)

enum {
    HEAP_BODIES = 12,
    TICKS = 6
};

static far_vec3 random_vector(rng *chance, float reach) {
    float x = rng_symmetric(chance, reach);
    float y = rng_symmetric(chance, reach);
    return vec3(x, y, rng_symmetric(chance, reach));
}

static far_position place(const world *sim, far_vec3 offset) {
    return position_moved(position_of_metres(world_get_settings(sim)->origin), offset);
}

static entity_def random_body(const world *sim, rng *chance, uint32_t index, far_vec3 near) {
    const shape forms[] = {shape_box(vec3(0.5f, 0.3f, 0.7f)), shape_capsule(0.3f, 0.6f), shape_sphere(0.45f)};
    entity_def def = entity_def_default();
    def.body.form = forms[index % COUNT_OF(forms)];
    def.body.restitution = 0.4f * rng_unit(chance);
    def.body.angular_damping = rng_unit(chance);
    def.state.position = place(sim, vec3_add(near, vec3_mul(random_vector(chance, 1.1f), vec3(1, 0.4f, 1))));
    def.state.rotation = game_maths.turn(random_vector(chance, 1), (float)index);
    def.state.velocity = random_vector(chance, 3);
    def.state.angular_velocity = random_vector(chance, 5);
    return def;
}

static void spawn(world *sim, const entity_def *def) {
    world_apply(sim, &(command){.type = COMMAND_SPAWN, .spawn = def}, 1);
}

static void add_mover(world *sim, mover_type type, far_vec3 at) {
    entity_def def = entity_def_default();
    def.body = type == MOVER_VEHICLE ? vehicle_default_body() : def.body;
    def.state.position = place(sim, at);
    def.state.velocity = vec3(1.3f, -2, -4.1f);
    mover_def mover = mover_def_default(type);
    entity_def_set_mover(&def, &mover);
    spawn(sim, &def);
    const player_input input = {.right = 11111, .forward = 30000, .yaw = 5000};
    const command steer = {COMMAND_STEER, world_entity_count(sim), .steer = {input, TICKS}};
    world_apply(sim, &steer, 1);
}

static void populate(world *sim, rng *chance) {
    const int64_t *origin = world_get_settings(sim)->origin;
    const metre_box block = {{origin[0] + 1, origin[1], origin[2] - 1},
                             {origin[0] + 1, origin[1], origin[2]}};
    world_apply(sim, &(command){.type = COMMAND_FILL_VOXELS, .fill = {block, {MATERIAL_STONE}}}, 1);
    for (uint32_t i = 0; i < HEAP_BODIES; i++) {
        entity_def def = random_body(sim, chance, i, vec3(0, 0.7f, 0));
        spawn(sim, &def);
    }
    for (uint32_t i = 0; i < 3; i++) {
        entity_def def = random_body(sim, chance, i, vec3(3 * (float)i, i < 2 ? 7 : 27, 0));
        def.state.velocity.y = -170.3f;
        spawn(sim, &def);
    }
    add_mover(sim, MOVER_CHARACTER, vec3(0.4f, 1, 2));
    add_mover(sim, MOVER_VEHICLE, vec3(-5, 0.6f, 0));
}

static uint64_t digest_queries(world *sim, rng *chance) {
    entity_def probe = random_body(sim, chance, (uint32_t)world_tick(sim), vec3(0, 3, 0));
    const far_vec3 down = vec3_add(random_vector(chance, 0.3f), vec3(0, -1, 0));
    query_hit hits[3] = {{0}, {0}, {0}};
    (void)world_cast_ray(sim, &probe.state.position, down, 9, NULL, &hits[0]);
    (void)world_cast_ray(sim, &probe.state.position, down, 9, &(query_filter){.ignore_bodies = true},
                         &hits[1]);
    (void)world_cast_shape(sim, &probe.body.form, &probe.state.position, probe.state.rotation, down, 9, NULL,
                           &hits[2]);
    uint64_t digest = 0;
    for (size_t i = 0; i < COUNT_OF(hits); i++) {
        digest = mix_in(digest, (uint64_t)float_bits(hits[i].distance) << 32 | float_bits(hits[i].normal.x));
    }
    digest = mix_in(digest, float_bits(game_maths.power(hits[0].distance, down.x)));
    return mix_in(digest, float_bits(game_maths.angle_of(down.x, down.z)));
}

uint64_t self_test_digest(simd_choice simd) {
    world_settings settings = world_settings_default();
    memcpy(settings.origin, (int64_t[3]){((int64_t)1 << 61) + 9, -21, -((int64_t)1 << 33) + 14},
           sizeof settings.origin);
    settings.ground = terrain_def_default(TERRAIN_HILLS);
    settings.ground.generator.amplitude = 0.3f;
    settings.ground.generator.wavelength = TERRAIN_MIN_WAVELENGTH_METRES;
    settings.window = (window_def){0};
    world *sim = world_create(&settings, &(world_options){.simd = simd});
    world_settings_free(&settings);
    rng chance = {1};
    populate(sim, &chance);
    uint64_t digest = 0;
    for (int tick = 0; tick < TICKS; tick++) {
        world_step(sim, NULL, 0);
        digest = mix_in(mix_in(digest, world_hash(sim)), digest_queries(sim, &chance));
    }
    world_destroy(sim);
    return digest;
}

bool self_test_passes(simd_choice simd, failure *why) {
    uint64_t digest = self_test_digest(simd);
    return digest == EXPECTED_DIGEST ||
           refuse(
               why, FAILURE_SYSTEM, NULL,
               "this build computes differently from other builds of simulation revision %d, so its traces "
               "would not replay: the self-test gave %016" PRIx64 " on the %s kernels, not %016" PRIx64
               ". Build it again with the project's Makefile, without fast-math or fused multiply-adds "
               "(as from -Ofast or -mcpu=native)",
               SIMULATION_REVISION, digest, kernels_choose(simd)->name, EXPECTED_DIGEST);
}
