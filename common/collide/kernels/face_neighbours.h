// How the surface bends at a point. It looks at the faces that hold the point rather than at a mesh's links,
// so it is right however the faces were cut.
#pragma once

#include "common/collide/kernels/lane_face.h"

#include <float.h>

enum {
    // A longer batch is searched through a tree of bounds, whose leaves are runs of this many faces.
    FACES_A_LEAF = 32
};

typedef struct {
    far_vec3 point;
    far_vec3 normal;     // of the contact
    far_vec3 own_normal; // of its face
    float slope;         // at which the surface may rise past the contact's plane
    float alike_cosine;  // faces that are more like its own than this do not count as rising
    float slack;
} bend_query;

typedef struct {
    bool bends; // some face has another normal than the contact's own
    bool rises; // some face passes the contact's plane
    // The cosines between the contact's normal and those of the faces.
    float least_cosine, most_cosine;
    float squarest_cosine; // the size of the one that is nearest to 0
} bend;

LANE_INLINE void bend_among(const face_array *faces, size_t first, size_t end, const bend_query *query,
                            bend *found) {
    lane_vec3 point = lv_all(query->point);
    lane_vec3 normal = lv_all(query->normal);
    float near = 3 * query->slack;
    for (; first < end && !found->rises; first += LANES) {
        void *records[LANES];
        lane_face others;
        point_at_faces(faces, first, records);
        gather_plane(records, &others);
        lane_u holds = LANE_MASK(lane_abs(others.height + lv_dot(others.normal, point)) <= near);
        if (!lane_mask_bits(holds)) {
            continue;
        }
        gather_corners(records, &others);
        lane_u rises = lane_all_u(0);
        FOR_THREE(k) {
            lane_vec3 away = lv_sub(others.corners[k], point);
            lane_vec3 outward = lv_cross(edge_of(&others, k), others.normal);
            lane_f beyond = lane_max(-lv_dot(outward, away), lane_all(0));
            holds &= LANE_MASK(beyond * beyond <= lv_dot(outward, outward) * (near * near));
            lane_f rise = lane_max(lv_dot(away, normal) - query->slack, lane_all(0));
            rises |= LANE_MASK(rise * rise > lv_dot(away, away) * (query->slope * query->slope));
        }
        lane_vec3 turn = lv_sub(others.normal, lv_all(query->own_normal));
        found->bends |= lane_mask_bits(holds & LANE_MASK(lv_dot(turn, turn) > 1e-10f)) != 0;
        rises &= LANE_MASK(lv_dot(others.normal, lv_all(query->own_normal)) < query->alike_cosine);
        float cosines[LANES];
        lane_store(cosines, lv_dot(normal, others.normal));
        for (uint32_t lanes = lane_mask_bits(holds); lanes; lanes &= lanes - 1) {
            found->least_cosine = float_min(found->least_cosine, cosines[__builtin_ctz(lanes)]);
            found->most_cosine = float_max(found->most_cosine, cosines[__builtin_ctz(lanes)]);
            found->squarest_cosine =
                float_min(found->squarest_cosine, float_abs(cosines[__builtin_ctz(lanes)]));
        }
        found->rises |= lane_mask_bits(holds & rises) != 0;
    }
}

// Node 1 is the root, and the children of node i are 2i and 2i + 1.
static void build_tree(face_batch *batch) {
    size_t leaves = 1;
    while (leaves * FACES_A_LEAF < batch->faces.count) {
        leaves *= 2;
    }
    ARRAY_RESIZE(batch->tree, 2 * leaves);
    face_bounds *tree = batch->tree.items;
    for (size_t leaf = 0; leaf < leaves; leaf++) {
        face_bounds bounds = {{FLT_MAX, FLT_MAX, FLT_MAX}, {-FLT_MAX, -FLT_MAX, -FLT_MAX}};
        for (size_t i = leaf * FACES_A_LEAF; i < (leaf + 1) * FACES_A_LEAF && i < batch->faces.count; i++) {
            FOR_THREE(k) {
                far_vec3 at = batch->faces.items[i].corners[k].at;
                bounds = (face_bounds){vec3_min(bounds.low, at), vec3_max(bounds.high, at)};
            }
        }
        tree[leaves + leaf] = bounds;
    }
    for (size_t node = leaves; --node > 0;) {
        tree[node] = (face_bounds){vec3_min(tree[2 * node].low, tree[2 * node + 1].low),
                                   vec3_max(tree[2 * node].high, tree[2 * node + 1].high)};
    }
}

static bool bounds_hold(const face_bounds *bounds, far_vec3 point, float slack) {
    far_vec3 outside = vec3_max(vec3_sub(bounds->low, point), vec3_sub(point, bounds->high));
    return float_max(float_max(outside.x, outside.y), outside.z) <= slack;
}

// The batch's tree must be empty or of its present faces.
static bend bend_at(face_batch *batch, const bend_query *query) {
    const face_array *faces = &batch->faces;
    bend found = {.least_cosine = 1, .most_cosine = -1, .squarest_cosine = 1};
    if (faces->count <= 2 * (size_t)FACES_A_LEAF) {
        bend_among(faces, 0, faces->count, query, &found);
        return found;
    }
    if (batch->tree.count == 0) {
        build_tree(batch);
    }
    size_t leaves = batch->tree.count / 2;
    size_t node = 1;
    do {
        bool within = bounds_hold(&batch->tree.items[node], query->point, 10 * query->slack);
        if (within && node < leaves) {
            node *= 2;
            continue;
        }
        if (within) {
            size_t first = (node - leaves) * FACES_A_LEAF;
            bend_among(faces, first,
                       first + FACES_A_LEAF < faces->count ? first + FACES_A_LEAF : faces->count, query,
                       &found);
        }
        // On to the next subtree to the right.
        node++;
        node >>= __builtin_ctzll(node);
    } while (node > 1);
    return found;
}
