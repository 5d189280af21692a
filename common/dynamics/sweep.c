// The last guard against tunnelling. Contacts look ahead along the path that a body starts the tick
// on, but the solver may send it along another. So a fast body's core is swept along the move that it
// is about to make, against terrain and whatever stands still, and the move ends where the core hits.
#include "common/dynamics/pair_manifolds.h"
#include "common/dynamics/scene_query.h"

enum {
    SWEEP_GRAIN = 256
};

// Of a body's inner radius: both the size of the core and the move that counts as fast.
#define CORE_SHARE 0.5f

typedef struct {
    const scene *physics;
    const body_def *mover;
} sweeper;

static bool stands_in_the_way(const void *context, uint32_t slot, const body_def *def) {
    const sweeper *sweep = context;
    if (def->motion == MOTION_DYNAMIC || def->sensor || !may_collide(sweep->mover, def)) {
        return false;
    }
    body_row row = store_row(&sweep->physics->bodies, slot);
    return vec3_is_zero(row_vec3(row.block->velocity, row.lane)) &&
           vec3_is_zero(row_vec3(row.block->spin, row.lane));
}

static float clear_distance(const scene *physics, uint32_t worker, const near_body *body, far_vec3 direction,
                            float distance) {
    const sweeper sweep = {physics, &body->profile->def};
    const collision_filter fixed = {sweep.mover->layer, sweep.mover->mask,
                                    COLLIDERS_SOLID & ~COLLIDER_DYNAMIC};
    const scene_filter filter = {.ignore_terrain = !(sweep.mover->mask & LAYER_TERRAIN),
                                 .ignore_bodies = physics->obstacles == 0,
                                 .ignore_overlaps = true,
                                 .among = &fixed,
                                 .accept = stands_in_the_way,
                                 .context = &sweep};
    const shape core = shape_sphere(CORE_SHARE * body->profile->inner_radius);
    scene_cast_def cast = {&core, body->position, QUAT_IDENTITY, direction, distance};
    query_hit hit;
    cast.distance = scene_cast(physics, worker, &cast, &filter, &hit) ? hit.distance : distance;
    // The core says nothing about what it starts inside, so the centre is held back from that.
    cast.form = NULL;
    return cast.distance > 0 && scene_cast(physics, worker, &cast, &filter, &hit) ? hit.distance / 2
                                                                                  : cast.distance;
}

static void sweep_task(void *context, size_t begin, size_t end, uint32_t worker) {
    scene *physics = context;
    for (size_t i = begin; i < end; i++) {
        const near_body *body = &physics->near_bodies.items[i];
        far_vec3 *moved = &physics->solving.moves.items[i].moved;
        float distance = vec3_length(*moved);
        if (distance <= CORE_SHARE * body->profile->inner_radius ||
            body->profile->def.motion != MOTION_DYNAMIC || body->profile->def.sensor) {
            continue;
        }
        float clear = clear_distance(physics, worker, body, vec3_scale(*moved, 1 / distance), distance);
        if (clear < distance) {
            *moved = vec3_scale(*moved, clear / distance);
        }
    }
}

void sweep_fast_bodies(scene *physics) {
    if (physics->obstacles || !terrain_is_empty(physics->ground)) {
        workers_run(physics->options.pool, physics->near_bodies.count, SWEEP_GRAIN, sweep_task, physics);
    }
}
