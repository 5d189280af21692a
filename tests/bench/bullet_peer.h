// A benchmark scene in Bullet, with its default broad phase and solver.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include "tests/support/scenes.h"

typedef struct bullet_peer bullet_peer;

bullet_peer *bullet_peer_create(const bench_scene *chosen, const scene_body_array *bodies);
void bullet_peer_destroy(bullet_peer *peer);
void bullet_peer_step(bullet_peer *peer);
// `motions` gets an item for each body.
void bullet_peer_read_motions(const bullet_peer *peer, scene_motion *motions);

#ifdef __cplusplus
}
#endif
