// Makes one surface of the pieces that a shape meets. It knows nothing of where the pieces come from.
#pragma once

#include "common/base/memory.h"
#include "common/base/sort.h"
#include "common/collide/manifold.h"

// All in the frame of the shape's centre, as it is now.
typedef struct {
    placed_shape solid;
    bool is_ground;        // it is one surface of the ground, and has no `solid`
    far_vec3 travel, turn; // during the tick, of the point that is at the frame's origin
    far_vec3 feel;         // pieces share a manifold only if this is equal: friction and the like
    float margin;

    // From the shape towards the piece, with no points if they do not meet. It is made with the shape moved
    // by `travelled`, but its points are from the shape's centre, and its separations are as they are now.
    manifold touch;
    far_vec3 travelled;
    float time;      // of that move, as a share of the tick
    bool has_turned; // the shape was also turned for it

    // Results.
    bool altered;     // its manifold depends on other pieces
    uint32_t carrier; // the piece whose manifold stands for this one's: itself, another, or SEAM_NO_PIECE
} seam_piece;

#define SEAM_NO_PIECE UINT32_MAX

typedef struct {
    ARRAY(seam_piece) pieces;
    u64_array order, sort_spare;
} seam_set;

typedef struct {
    placed_shape body;
    far_vec3 travel, turn; // during the tick
    float slop;            // a flat side passes over a step this low
    // Whether a shape overlaps the ground. Only a set with a piece of ground needs it.
    bool (*ground_overlaps)(void *context, const placed_shape *probe);
    void *context;
} seam_query;

// Afterwards the manifolds that count are those of the pieces that are their own carriers. A piece that
// the shape cannot reach during the tick changes nothing.
void seams_join(seam_set *set, const seam_query *query);
void seam_set_free(seam_set *set);
