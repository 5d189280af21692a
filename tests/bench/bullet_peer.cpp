// Builds and steps a scene through Bullet's C++ interface.
#include "tests/bench/bullet_peer.h"

#include <btBulletDynamicsCommon.h>

#include <array>
#include <cmath>
#include <map>
#include <memory>
#include <vector>

// The world comes last so that it is destroyed first, while its bodies still exist.
struct bullet_peer {
    std::map<std::array<float, 5>, std::unique_ptr<btCollisionShape>> shapes;
    std::vector<std::unique_ptr<btRigidBody>> bodies;
    btDefaultCollisionConfiguration configuration;
    btCollisionDispatcher dispatcher{&configuration};
    btDbvtBroadphase broad_phase;
    btSequentialImpulseConstraintSolver solver;
    btDiscreteDynamicsWorld world{&dispatcher, &broad_phase, &solver, &configuration};
};

namespace {

btCollisionShape *new_shape(const scene_body &body) {
    const float *half = body.half_extents;
    switch (body.form) {
    case SCENE_SPHERE:
        return new btSphereShape(body.radius);
    case SCENE_CAPSULE:
        return new btCapsuleShape(body.radius, 2 * half[1]);
    default:
        return new btBoxShape(btVector3(half[0], half[1], half[2]));
    }
}

// Equal bodies share one shape, as Bullet's manual advises.
btCollisionShape *shared_shape(bullet_peer &peer, const scene_body &body) {
    const float *half = body.half_extents;
    auto &shape = peer.shapes[{static_cast<float>(body.form), body.radius, half[0], half[1], half[2]}];
    if (!shape) {
        shape.reset(new_shape(body));
    }
    return shape.get();
}

float volume_of(const scene_body &body) {
    const float *half = body.half_extents;
    if (body.form == SCENE_BOX) {
        return 8 * half[0] * half[1] * half[2];
    }
    return SIMD_PI * body.radius * body.radius * (4 * body.radius / 3 + 2 * half[1]);
}

void add_body(bullet_peer &peer, const scene_body &body) {
    btCollisionShape *shape = shared_shape(peer, body);
    float mass = body.fixed ? 0 : SCENE_DENSITY * volume_of(body);
    btVector3 inertia(0, 0, 0);
    if (!body.fixed) {
        shape->calculateLocalInertia(mass, inertia);
    }
    btRigidBody::btRigidBodyConstructionInfo info(mass, nullptr, shape, inertia);
    // Bullet multiplies the two bodies' values.
    info.m_friction = std::sqrt(SCENE_FRICTION);
    for (int axis = 0; axis < 3; axis++) {
        info.m_startWorldTransform.getOrigin()[axis] = static_cast<float>(body.start.position[axis]);
    }
    peer.bodies.emplace_back(new btRigidBody(info));
    btRigidBody *made = peer.bodies.back().get();
    if (!body.fixed) {
        const float *velocity = body.start.velocity;
        made->setLinearVelocity(btVector3(velocity[0], velocity[1], velocity[2]));
        made->setActivationState(DISABLE_DEACTIVATION);
    }
    peer.world.addRigidBody(made);
}

} // namespace

bullet_peer *bullet_peer_create(const bench_scene *chosen, const scene_body_array *bodies) {
    auto *peer = new bullet_peer;
    peer->world.setGravity(btVector3(0, chosen->gravity, 0));
    for (size_t i = 0; i < bodies->count; i++) {
        add_body(*peer, bodies->items[i]);
    }
    return peer;
}

void bullet_peer_destroy(bullet_peer *peer) {
    // Bullet scans every pair for each body that it removes, so the pairs go first.
    btOverlappingPairCache *pairs = peer->broad_phase.getOverlappingPairCache();
    while (pairs->getNumOverlappingPairs() > 0) {
        const btBroadphasePair &last = pairs->getOverlappingPairArray()[pairs->getNumOverlappingPairs() - 1];
        pairs->removeOverlappingPair(last.m_pProxy0, last.m_pProxy1, &peer->dispatcher);
    }
    delete peer;
}

void bullet_peer_step(bullet_peer *peer) {
    peer->world.stepSimulation(1.0f / SCENE_TICK_RATE, 0);
}

void bullet_peer_read_motions(const bullet_peer *peer, scene_motion *motions) {
    for (const auto &body : peer->bodies) {
        for (int axis = 0; axis < 3; axis++) {
            motions->position[axis] = static_cast<double>(body->getCenterOfMassPosition()[axis]);
            motions->velocity[axis] = body->getLinearVelocity()[axis];
        }
        motions++;
    }
}
