// What the tests of each type of shape against faces share. All of it is along the shape's own axes.
#pragma once

#include "common/collide/kernels/lane_face.h"

#include <float.h>

enum {
    FEATURES_MAX = 13
};

// A face cannot hold a shape much deeper than it would take to move clear of it.
#define HOLDING_METRES 0.02f
#define NEARLY_FACING_COSINE 0.9f

typedef struct {
    far_vec3 half, path;
    float radius, margin, slack, graze;
} local_probe;

// How far a shape is from each face, or less for a box that is clear of it, and in which direction.
typedef struct {
    lane_vec3 normal; // from the face to the shape
    lane_f separation;
    lane_vec3 point; // on the face, or near it
    lane_u on_face;  // the normal is the face's own
    // For a capsule, the nearest edge.
    lane_vec3 edge_start, edge;
    lane_u on_rim;
    // For a box, each edge's best axis across one of the box's own.
    struct {
        lane_vec3 normal, box_edge;
        lane_f separation, rise;
    } crossings[3];
} lane_gap;

// Pairs of features, one of the shape and one of a face, that may make a contact. A lane has a bit a pair.
typedef struct {
    lane_f when;     // the share of the path at which the face is met
    lane_u in_front; // the shape's centre is
    lane_u passed;   // the path does not lead into the face
    lane_u offered;
    lane_u on_face; // the normal is the face's own
    lane_u doubted; // it depends on the faces around
    struct {
        float normal[3][LANES], point[3][LANES], separation[LANES];
    } pairs[FEATURES_MAX];
} feature_pairs;

typedef struct {
    lane_u wanted, on_face, doubted;
    lane_vec3 normal, point; // the point is on the face
    lane_f separation;       // when the face is met
} feature_pair;

// Unit, away from the face and in its plane.
LANE_INLINE lane_vec3 outward_of(const lane_face *faces, int edge) {
    lane_vec3 outward = lv_cross(edge_of(faces, edge), faces->normal);
    return lv_scale(outward, 1.0f / lane_sqrt(lv_dot(outward, outward) + 1e-30f));
}

// Keeps the lanes that come within the margin, but none that would stand in the way for a face that is
// passed.
LANE_INLINE void offer_pair(const local_probe *probe, feature_pairs *found, int index,
                            const feature_pair *pair) {
    const lane_f zero = lane_all(0);
    lane_f closing = -lv_dot(pair->normal, lv_all(probe->path));
    lane_f now = pair->separation + found->when * closing;
    lane_f least = now - lane_max(closing, zero);
    lane_u kept = pair->wanted & found->in_front & LANE_MASK(least <= probe->margin) &
                  ~(found->passed & LANE_MASK(least < -probe->slack)) &
                  ~(LANE_MASK(found->when > 0) & LANE_MASK(now < -probe->slack));
    found->offered |= kept & 1u << index;
    found->on_face |= pair->on_face & 1u << index;
    found->doubted |= pair->doubted & 1u << index;
    FOR_THREE(axis) {
        lane_store(found->pairs[index].normal[axis], lv_axis(pair->normal, axis));
        lane_store(found->pairs[index].point[axis], lv_axis(pair->point, axis));
    }
    lane_store(found->pairs[index].separation, now);
}
