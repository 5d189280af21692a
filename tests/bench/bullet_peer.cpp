// Builds and steps a scene through Bullet's C++ interface.
#include "tests/bench/bullet_peer.h"

#include <BulletCollision/CollisionShapes/btHeightfieldTerrainShape.h>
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
    std::vector<float> heights;
    std::unique_ptr<btCollisionShape> ground_shape;
    btCollisionObject ground;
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

// Bullet puts the middle of a height field's range at its origin.
void add_ground(bullet_peer &peer, const scene_ground &ground) {
    for (size_t i = 0; i < size_t{ground.side} * ground.side; i++) {
        peer.heights.push_back(ground.range * static_cast<float>(scene_ground_sample(&ground, i)) /
                               UINT16_MAX);
    }
    int side = static_cast<int>(ground.side);
    peer.ground_shape.reset(new btHeightfieldTerrainShape(side, side, peer.heights.data(), 1, 0, ground.range,
                                                          1, PHY_FLOAT, false));
    peer.ground.setCollisionShape(peer.ground_shape.get());
    peer.ground.getWorldTransform().getOrigin().setY(ground.lowest + ground.range / 2);
    peer.ground.setFriction(std::sqrt(SCENE_FRICTION));
    peer.world.addCollisionObject(&peer.ground);
}

btVector3 vector_of(const float parts[3]) {
    return {parts[0], parts[1], parts[2]};
}

// Bullet sweeps only the bodies that ask for it, and sweeps a sphere in their place.
void sweep_if_fast(btRigidBody &made, const scene_body &body) {
    const btVector3 half = vector_of(body.half_extents);
    float inner_radius = body.form == SCENE_BOX ? half[half.minAxis()] : body.radius;
    if (made.getLinearVelocity().length() / SCENE_TICK_RATE > 2 * inner_radius) {
        made.setCcdMotionThreshold(inner_radius);
        made.setCcdSweptSphereRadius(0.8f * inner_radius);
    }
}

void add_body(bullet_peer &peer, const scene_body &body) {
    btCollisionShape *shape = shared_shape(peer, body);
    float mass = body.fixed ? 0 : (body.density > 0 ? body.density : SCENE_DENSITY) * volume_of(body);
    btVector3 inertia(0, 0, 0);
    if (!body.fixed) {
        shape->calculateLocalInertia(mass, inertia);
    }
    btRigidBody::btRigidBodyConstructionInfo info(mass, nullptr, shape, inertia);
    // Bullet multiplies the two bodies' values.
    info.m_friction = std::sqrt(SCENE_FRICTION);
    info.m_restitution = std::sqrt(body.restitution);
    btQuaternion turn(body.rotation[0], body.rotation[1], body.rotation[2], body.rotation[3]);
    if (turn.length2() > 0) {
        info.m_startWorldTransform.setRotation(turn.normalized());
    }
    for (int axis = 0; axis < 3; axis++) {
        info.m_startWorldTransform.getOrigin()[axis] = static_cast<float>(body.start.position[axis]);
    }
    peer.bodies.emplace_back(new btRigidBody(info));
    btRigidBody *made = peer.bodies.back().get();
    if (!body.fixed) {
        made->setLinearVelocity(vector_of(body.start.velocity));
        made->setAngularVelocity(vector_of(body.spin));
        sweep_if_fast(*made, body);
        made->setActivationState(DISABLE_DEACTIVATION);
    }
    peer.world.addRigidBody(made);
}

} // namespace

bullet_peer *bullet_peer_create(const bench_scene *chosen, const scene_body_array *bodies) {
    auto *peer = new bullet_peer;
    peer->world.setGravity(btVector3(0, chosen->gravity, 0));
    if (chosen->ground) {
        add_ground(*peer, *chosen->ground);
    }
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
