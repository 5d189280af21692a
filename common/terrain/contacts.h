// Finds the points at which a shape meets the ground, before they are gathered into manifolds.
#pragma once

#include "common/terrain/face_gap.h"

// How far past a shape and its margin faces are listed, so that no cut edge comes within reach.
#define FACE_PADDING_METRES 0.01

typedef struct {
    const locale *here;
    dvec3 centre;      // of the shape, in the locale
    placed_shape body; // at the origin
    float margin;
} contact_query;

static inline contact_query contact_query_of(const locale *here, dvec3 frame, const placed_shape *body,
                                             float margin) {
    return (contact_query){
        here, dvec3_add(frame, dvec3_of(body->centre)), {body->form, {0}, body->axes}, margin};
}

// Half the size of the region whose faces matter.
static inline dvec3 contact_reach(const contact_query *query) {
    double extra = (double)query->margin + FACE_PADDING_METRES;
    return dvec3_add(dvec3_of(shape_reach(&query->body.form, &query->body.axes)),
                     (dvec3){extra, extra, extra});
}

// Lists in the view's `faces` those that may come within the margin.
void find_near_faces(const contact_query *query);
// Fills the view's `contacts` from its `faces`. The shape's centre must be out of the ground.
void find_contacts(const contact_query *query);
