// Finds the points at which a shape meets a batch of faces, with one face in each lane.
//
// When. The distance from a shape on a straight path to one face is a convex function of time, so Newton's
// method never overshoots its first zero (Mirtich's conservative advancement). Each lane moves its own copy
// of the shape until that touches its face, or until the face is seen to be passed. Its contacts are made
// there, so they have the normal of the moment of touching, and their separations are taken back to now.
//
// Where. Each face is met on its own, as pairs of features. A normal that is not the face's own is doubted:
// it counts only where the surface really bends away from it on all sides. That is why the edges between
// faces cannot be felt. A source that knows an edge to be flat or hollow says so, which saves asking.
//
// Contacts come in order of face and then of feature, so the number of lanes changes nothing.
#include "common/collide/kernels/box_features.h"
#include "common/collide/kernels/face_neighbours.h"
#include "common/collide/kernels/round_features.h"

enum {
    ADVANCES_MAX = 10
};

// Of the normals on either side of a rim that is not sharp.
#define GENTLE_COSINE 0.99f
// A normal at the tip of a notch is as near as the first to that of some face there, as far as the second
// from another's, and no further than the third from any.
#define NOTCH_FACING_COSINE 0.6f
#define NOTCH_SHARP_COSINE 0.5f
#define NOTCH_AWAY_COSINE (-0.5f)

typedef struct {
    face_batch *batch;
    const face_probe *probe;
    local_probe local;
    float touching;     // a gap this small ends the advance
    float aim;          // the gap that each step of it aims for
    float deepest;      // of the contacts so far
    face_contact spare; // the face that is nearest now, whatever its neighbours say
    far_vec3 judged_point, judged_normal;
} contact_search;

LANE_INLINE local_probe local_probe_of(const face_probe *probe, core_type core) {
    const shape *form = &probe->body.form;
    return (local_probe){.half = form->half_extents,
                         .path = core == CORE_POINT ? probe->path
                                                    : basis_to_local(&probe->body.axes, probe->path),
                         .radius = form->radius,
                         .margin = probe->margin,
                         .slack = shape_slack(form),
                         .graze = graze_of(form)};
}

LANE_INLINE void load_faces(const face_batch *batch, const face_probe *probe, core_type core, size_t first,
                            lane_face *faces, lane_vec3 outwards[3]) {
    void *records[LANES];
    point_at_faces(&batch->faces, first, records);
    gather_plane(records, faces);
    gather_corners(records, faces);
    if (core != CORE_POINT) {
        faces->normal = lv_to_local(&probe->body.axes, faces->normal);
        FOR_THREE(k) {
            faces->corners[k] = lv_to_local(&probe->body.axes, faces->corners[k]);
        }
    }
    FOR_THREE(edge) {
        outwards[edge] = outward_of(faces, edge);
    }
}

LANE_INLINE void gap_of(const local_probe *probe, core_type core, const lane_face *faces,
                        const lane_vec3 outwards[3], lane_gap *gap) {
    if (core == CORE_BOX) {
        box_gap(probe, faces, gap);
    } else {
        round_gap(probe, core == CORE_POINT, faces, outwards, gap);
    }
}

// Leaves the faces as the shape sees them when it meets them.
LANE_INLINE void advance(const contact_search *search, core_type core, lane_face *faces,
                         const lane_vec3 outwards[3], lane_gap *gap, feature_pairs *found) {
    lane_vec3 path = lv_all(search->local.path);
    for (int step = 0;; step++) {
        gap_of(&search->local, core, faces, outwards, gap);
        lane_f closing = -lv_dot(gap->normal, path);
        lane_u apart = LANE_MASK(gap->separation > search->touching);
        lane_u grazes = LANE_MASK(found->when > 0) & LANE_MASK(gap->separation > 0.9f * search->aim);
        lane_u closes = (core == CORE_BOX ? apart | grazes : apart) & found->in_front &
                        LANE_MASK(lane_max(gap->separation, lane_all(0)) < closing * (1.0f - found->when));
        if (!lane_mask_bits(closes) || step == ADVANCES_MAX) {
            found->passed = apart & ~closes;
            return;
        }
        lane_f share = lane_min((gap->separation - search->aim) / lane_select(closes, closing, lane_all(1)),
                                1.0f - found->when);
        found->when += lane_keep_where(closes, share);
        FOR_THREE(k) {
            faces->corners[k] =
                lv_select(closes, lv_sub_scaled(faces->corners[k], path, share), faces->corners[k]);
        }
        faces->height =
            lane_select(closes, faces->height + lv_dot(faces->normal, path) * share, faces->height);
    }
}

LANE_INLINE far_vec3 vec3_in_lane(const contact_search *search, core_type core, const float parts[3][LANES],
                                  int lane) {
    far_vec3 local = vec3(parts[0][lane], parts[1][lane], parts[2][lane]);
    return core == CORE_POINT ? local : basis_to_world(&search->probe->body.axes, local);
}

// Where two sharp rims meet in a notch, each rises past the other's contact. A box that is wedged there
// crosses both close to the tip, and once it has sunk a little, the tip is all that it meets. So the tip
// holds it.
static bool is_tip_of_notch(contact_search *search, const face_contact *contact, bend_query query) {
    const face *surface = &search->batch->faces.items[contact->face_index];
    bool at_sharp_corner = false;
    for (uint32_t i = 0; i < 3; i++) {
        const face_corner *corner = &surface->corners[next_corner(i)];
        far_vec3 apart = vec3_sub(corner->at, contact->on_surface);
        at_sharp_corner |= vec3_dot(apart, apart) <= 9 * query.slack * query.slack &&
                           float_max(corner->fall, surface->corners[i].fall) >= FALL_SHARP;
    }
    if (!at_sharp_corner) {
        return false;
    }
    query.alike_cosine = -2; // so that nothing rises, and every face is looked at
    const bend there = bend_at(search->batch, &query);
    // A box that has sunk flat into one of the faces, and only brushes the tip, is sliding past.
    return there.most_cosine > NOTCH_FACING_COSINE && there.least_cosine < NOTCH_SHARP_COSINE &&
           there.least_cosine > NOTCH_AWAY_COSINE &&
           (there.squarest_cosine > ROUND_RISE || contact->separation < -query.slack);
}

static bool is_outward(contact_search *search, const face_contact *contact) {
    const face_tuning tuning = face_tuning_of(&search->probe->body.form);
    const bend_query query = {.point = contact->on_surface,
                              .normal = contact->normal,
                              .own_normal = search->batch->faces.items[contact->face_index].normal,
                              .slope = tuning.rise,
                              .alike_cosine = 2,
                              .slack = search->local.slack};
    const bend there = bend_at(search->batch, &query);
    if (there.rises) {
        return tuning.flat_sided && contact->when == 0 && contact->separation < search->local.graze &&
               is_tip_of_notch(search, contact, query);
    }
    // A crease, too, stays behind a normal that points into the solid.
    return there.bends && there.least_cosine + there.most_cosine > 0;
}

// Each face around an edge or a corner offers it again.
static bool is_new_and_outward(contact_search *search, const face_contact *contact) {
    far_vec3 moved = vec3_sub(contact->on_surface, search->judged_point);
    far_vec3 turned = vec3_sub(contact->normal, search->judged_normal);
    float slack = search->local.slack;
    if (vec3_dot(moved, moved) <= slack * slack && vec3_dot(turned, turned) <= 1e-10f) {
        return false;
    }
    search->judged_point = contact->on_surface;
    search->judged_normal = contact->normal;
    return is_outward(search, contact);
}

// False when the surface falls away steeply past a rim that is nearer than the contact is deep.
static bool goes_on_past_rims(contact_search *search, const face_contact *contact) {
    const face *surface = &search->batch->faces.items[contact->face_index];
    float near = float_max(-contact->separation, 0) + 2 * search->local.graze;
    for (uint32_t edge = 0; edge < 3; edge++) {
        far_vec3 outward = face_edge_outward(surface, edge);
        float within = vec3_dot(outward, vec3_sub(surface->corners[edge].at, contact->on_surface));
        if (surface->corners[edge].fall < FALL_SHARP || within > near * vec3_length(outward)) {
            continue;
        }
        // To fall is to rise against the normal.
        const bend_query query = {.point = face_nearest_on_edge(surface, edge, contact->on_surface),
                                  .normal = vec3_negate(surface->normal),
                                  .own_normal = surface->normal,
                                  .slope = ROUND_RISE,
                                  .alike_cosine = GENTLE_COSINE,
                                  .slack = search->local.slack};
        if (bend_at(search->batch, &query).rises) {
            return false;
        }
    }
    return true;
}

LANE_INLINE void keep_pairs(contact_search *search, core_type core, size_t first,
                            const feature_pairs *found) {
    uint32_t offered[LANES];
    uint32_t on_face[LANES];
    uint32_t doubted[LANES];
    float when[LANES];
    lane_store_u(offered, found->offered);
    lane_store_u(on_face, found->on_face);
    lane_store_u(doubted, found->doubted);
    lane_store(when, found->when);
    face_batch *batch = search->batch;
    ARRAY_RESERVE(batch->contacts, batch->contacts.count + (size_t)LANES * FEATURES_MAX + 1);
    for (uint32_t lanes = lane_mask_bits(LANE_MASK(found->offered != 0)); lanes; lanes &= lanes - 1) {
        int lane = __builtin_ctz(lanes);
        for (uint32_t pairs = offered[lane]; pairs; pairs &= pairs - 1) {
            int index = __builtin_ctz(pairs);
            face_contact *contact = &batch->contacts.items[batch->contacts.count];
            contact->face_index = (uint32_t)first + (uint32_t)lane;
            contact->on_face = on_face[lane] >> index & 1;
            contact->normal = contact->on_face ? batch->faces.items[contact->face_index].normal
                                               : vec3_in_lane(search, core, found->pairs[index].normal, lane);
            contact->on_surface = vec3_add_scaled(vec3_in_lane(search, core, found->pairs[index].point, lane),
                                                  search->probe->path, when[lane]);
            contact->separation = found->pairs[index].separation[lane];
            contact->when = when[lane];
            if (!(doubted[lane] >> index & 1) ||
                (contact->on_face ? goes_on_past_rims : is_new_and_outward)(search, contact)) {
                batch->contacts.count++;
                search->deepest = float_min(search->deepest, contact->separation);
            }
        }
    }
}

// A face is spare when it is nearer than every contact by more than rounding, or for a box, than a graze.
LANE_INLINE float spare_limit(const contact_search *search, core_type core) {
    if (core == CORE_BOX) {
        return float_min(search->deepest, 0) - 1.25f * search->local.graze;
    }
    return float_min(search->deepest - 5 * search->local.slack, search->local.margin);
}

LANE_INLINE void keep_spare(contact_search *search, core_type core, size_t first, const lane_gap *gap,
                            const feature_pairs *found) {
    uint32_t lanes = lane_mask_bits(found->in_front & LANE_MASK(found->when == 0) &
                                    LANE_MASK(gap->separation < spare_limit(search, core)));
    for (; lanes; lanes &= lanes - 1) {
        int lane = __builtin_ctz(lanes);
        float normal[3][LANES];
        float point[3][LANES];
        float separations[LANES];
        lane_store(separations, gap->separation);
        if (separations[lane] < search->spare.separation) {
            FOR_THREE(axis) {
                lane_store(normal[axis], lv_axis(gap->normal, axis));
                lane_store(point[axis], lv_axis(gap->point, axis));
            }
            search->spare =
                (face_contact){.normal = vec3_in_lane(search, core, (const float(*)[LANES])normal, lane),
                               .separation = separations[lane],
                               .on_surface = vec3_in_lane(search, core, (const float(*)[LANES])point, lane),
                               .face_index = (uint32_t)first + (uint32_t)lane};
        }
    }
}

// A side of a box may be far longer than the face, so if the face's highest corner is in the box, they meet
// there.
static far_vec3 place_of_spare(const contact_search *search, core_type core, const face *surface) {
    const face_contact *spare = &search->spare;
    far_vec3 place = face_nearest(surface, spare->on_surface);
    for (uint32_t i = 0; i < 3 && core == CORE_BOX; i++) {
        far_vec3 corner = surface->corners[i].at;
        far_vec3 beyond =
            vec3_sub(vec3_abs(basis_to_local(&search->probe->body.axes, corner)), search->local.half);
        if (vec3_dot(vec3_sub(corner, place), spare->normal) > search->local.graze &&
            float_max(float_max(beyond.x, beyond.y), beyond.z) <= search->local.graze) {
            place = corner;
        }
    }
    return place;
}

LANE_INLINE void find_contacts(face_batch *batch, const face_probe *probe, core_type core) {
    contact_search search = {.batch = batch,
                             .probe = probe,
                             .local = local_probe_of(probe, core),
                             .deepest = FLT_MAX,
                             .spare.separation = FLT_MAX};
    const local_probe *local = &search.local;
    search.touching = (core == CORE_BOX ? local->graze / 4 : local->radius / 4000) + 2 * local->slack;
    // A box goes on past a graze, at which no pair of features would count.
    search.aim = core == CORE_BOX ? -1.25f * local->graze : search.touching / 4;
    for (size_t first = 0; first < batch->faces.count; first += LANES) {
        lane_face faces;
        lane_vec3 outwards[3];
        lane_gap gap;
        feature_pairs found;
        load_faces(batch, probe, core, first, &faces, outwards);
        found.when = lane_all(0);
        found.offered = found.on_face = found.doubted = lane_all_u(0);
        lane_f rising = lane_max(lv_dot(faces.normal, lv_all(local->path)), lane_all(0));
        found.in_front =
            lanes_before(first, batch->faces.count) & LANE_MASK(faces.height + rising >= -local->slack);
        advance(&search, core, &faces, outwards, &gap, &found);
        lane_f closing = lane_max(-lv_dot(gap.normal, lv_all(local->path)), lane_all(0));
        found.in_front &= LANE_MASK(faces.height >= -local->slack) &
                          LANE_MASK(gap.separation - closing * (1.0f - found.when) <= local->margin);
        if (!lane_mask_bits(found.in_front)) {
            continue;
        }
        if (core == CORE_BOX) {
            offer_corners(local, &faces, outwards, &gap, &found);
            offer_rims_under_side(local, &faces, &gap, &found);
            offer_crossings(local, &faces, &gap, &found);
        } else {
            offer_round_features(local, core == CORE_POINT, &faces, outwards, &gap, &found);
        }
        keep_pairs(&search, core, first, &found);
        keep_spare(&search, core, first, &gap, &found);
    }
    // The nearest point of all is outward by definition, even when rounding says otherwise. A box's shortest
    // way out of one face may lead into the next, so that face pushes it along its own normal.
    face_contact *spare = &search.spare;
    if (spare->separation < spare_limit(&search, core)) {
        const face *surface = &batch->faces.items[spare->face_index];
        spare->on_surface = place_of_spare(&search, core, surface);
        if (core == CORE_BOX && !is_outward(&search, spare)) {
            spare->normal = surface->normal;
        }
        ARRAY_PUSH(batch->contacts, *spare);
    }
}

// A type of shape that lacks a case here does not compile.
void LANE_NAME(find_face_contacts)(face_batch *batch, const face_probe *probe) {
    batch->contacts.count = batch->tree.count = 0;
    switch (probe->body.form.type) {
    case SHAPE_SPHERE:
        find_contacts(batch, probe, CORE_POINT);
        return;
    case SHAPE_CAPSULE:
        find_contacts(batch, probe, CORE_SEGMENT);
        return;
    case SHAPE_BOX:
        find_contacts(batch, probe, CORE_BOX);
        return;
    }
}

bool LANE_NAME(any_face_cuts)(const face_batch *batch, const face_probe *probe) {
    core_type core = core_is_thin(shape_core(&probe->body.form)) ? CORE_SEGMENT : CORE_BOX;
    const local_probe local = local_probe_of(probe, core);
    for (size_t first = 0; first < batch->faces.count; first += LANES) {
        lane_face faces;
        lane_vec3 outwards[3];
        lane_gap gap;
        load_faces(batch, probe, core, first, &faces, outwards);
        gap_of(&local, core, &faces, outwards, &gap);
        if (lane_mask_bits(LANE_MASK(faces.height >= -local.slack) &
                           LANE_MASK(gap.separation < -local.slack))) {
            return true;
        }
    }
    return false;
}
