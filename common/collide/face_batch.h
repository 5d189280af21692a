// Meets a shape with a batch of faces, wherever they came from. They need no links to each other, and may
// be cut in any way.
#pragma once

#include "common/collide/face.h"
#include "common/collide/manifold.h"

enum {
    FACE_MANIFOLDS_MAX = 8,
    FACE_LANES_MAX = 8
};

// One point of a future manifold.
typedef struct {
    far_vec3 normal; // out of the solid
    float separation;
    far_vec3 on_surface;
    float when; // the share of the path after which the shape touches there
    uint32_t face_index;
    uint16_t group;
    bool on_face; // the normal is the face's own
} face_contact;

typedef struct {
    far_vec3 low, high;
} face_bounds;

// The caller sets `lanes`, which changes no result, and fills `faces`. The rest is working space.
typedef struct {
    uint32_t lanes;
    face_array faces;
    ARRAY(face_bounds) tree;
    ARRAY(face_contact) contacts;
    ARRAY(manifold_point) points;
} face_batch;

void face_batch_free(face_batch *batch);

// One manifold for each surface that is within the margin or that the path leads into, with normals from the
// shape into the solid. One that lies ahead has its normal and its points as they will be when the shape
// touches it, from where the shape's centre will be, and its separations as they are now. What the path only
// passes never stands in its way. The shape's centre must be out of the solid.
// `leaders` gets the deepest contact of each, which lasts until the next call. Returns how many there are.
uint32_t faces_collide(face_batch *batch, const face_probe *probe, manifold touches[FACE_MANIFOLDS_MAX],
                       const face_contact *leaders[FACE_MANIFOLDS_MAX]);
// True when a face overlaps the shape by more than rounding. One that has the centre behind it leaves that to
// others.
bool faces_cut_shape(const face_batch *batch, const placed_shape *body);

// The kernel of a name for a number of lanes.
#if defined(__x86_64__)
#define FACE_KERNEL(name, lanes) ((lanes) >= 8 ? name##_8 : (lanes) == 4 ? name##_4 : name##_1)
#else
#define FACE_KERNEL(name, lanes) ((lanes) == 4 ? name##_4 : name##_1)
#endif

// `find_face_contacts` fills the batch's contacts.
#define DECLARE_FACE_KERNELS(width)                                                                          \
    void find_face_contacts_##width(face_batch *batch, const face_probe *probe);                             \
    bool any_face_cuts_##width(const face_batch *batch, const face_probe *probe)

DECLARE_FACE_KERNELS(1);
DECLARE_FACE_KERNELS(4);
DECLARE_FACE_KERNELS(8);
