// A box against faces. Separating axes say how far apart they are. They touch where a corner of the box is
// over a face, where a rim passes under a side of the box, and where a rim crosses an edge of the box.
#pragma once

#include "common/collide/kernels/face_features.h"

// An axis must be this much better to take the place of a simpler one.
#define AXIS_BIAS_METRES 1e-4f
// Within these, a side of the box takes the place of two crossing edges, and a face that of a side. The first
// is well within BOX_RISE, so that the side is taken wherever the edges would have been.
#define CROSSING_AS_SIDE_COSINE 0.99995f
#define SIDE_AS_FACE_COSINE 0.9999f
#define SIDE_ON_GENTLE_FACE_COSINE 0.99955f
// An axis of the box is across a normal when it has less than this part in it.
#define ACROSS_SINE 0.02f
// A corner that runs into a crease meets the next face a little before it is over it.
#define CREASE_METRES 0.01f

// `first` is along `axis`, and the others along the next two.
LANE_INLINE lane_vec3 lv_from_axis(int axis, lane_f first, lane_f second, lane_f third) {
    return axis == 0   ? (lane_vec3){first, second, third}
           : axis == 1 ? (lane_vec3){third, first, second}
                       : (lane_vec3){second, third, first};
}

// The axis along which a vector is largest.
typedef struct {
    lane_u is_x, is_y;
} lane_axis;

LANE_INLINE lane_axis largest_axis_of(lane_vec3 v) {
    lane_vec3 size = lv_abs(v);
    lane_u is_y = LANE_MASK(size.y >= lane_max(size.x, size.z));
    return (lane_axis){~is_y & LANE_MASK(size.x >= size.z), is_y};
}

// The part of `v` along that axis, or along one that follows it.
LANE_INLINE lane_f part_along(lane_axis axis, int following, lane_vec3 v) {
    return lane_select(axis.is_x, lv_axis(v, following),
                       lane_select(axis.is_y, lv_axis(v, following + 1), lv_axis(v, following + 2)));
}

// The same part, as a vector.
LANE_INLINE lane_vec3 only_along(lane_axis axis, int following, lane_vec3 v) {
    lane_u masks[3] = {axis.is_x, axis.is_y, ~(axis.is_x | axis.is_y)};
    return (lane_vec3){lane_keep_where(masks[(3 - following) % 3], v.x),
                       lane_keep_where(masks[(4 - following) % 3], v.y),
                       lane_keep_where(masks[(5 - following) % 3], v.z)};
}

// The corner of a box that is furthest against a normal.
LANE_INLINE lane_vec3 lowest_corner(lane_vec3 half, lane_vec3 normal) {
    return (lane_vec3){lane_negate_where(LANE_MASK(normal.x > 0), half.x),
                       lane_negate_where(LANE_MASK(normal.y > 0), half.y),
                       lane_negate_where(LANE_MASK(normal.z > 0), half.z)};
}

// The box's half extents, less `by` along each axis that is across the normal.
LANE_INLINE lane_vec3 narrowed(far_vec3 half, far_vec3 by, lane_vec3 normal) {
    lane_vec3 size = lv_abs(normal);
    return (lane_vec3){half.x - lane_keep_where(LANE_MASK(size.x < ACROSS_SINE), lane_all(by.x)),
                       half.y - lane_keep_where(LANE_MASK(size.y < ACROSS_SINE), lane_all(by.y)),
                       half.z - lane_keep_where(LANE_MASK(size.z < ACROSS_SINE), lane_all(by.z))};
}

LANE_INLINE void widen_gap(lane_gap *gap, lane_vec3 normal, lane_f separation) {
    lane_u wider = LANE_MASK(separation > gap->separation + AXIS_BIAS_METRES);
    gap->normal = lv_select(wider, normal, gap->normal);
    gap->separation = lane_select(wider, separation, gap->separation);
}

LANE_INLINE void cross_edge(const local_probe *probe, const lane_face *faces, int edge, lane_gap *gap) {
    const lane_f zero = lane_all(0);
    lane_vec3 from = faces->corners[edge];
    lane_vec3 along = edge_of(faces, edge);
    lane_vec3 inward = lv_sub(faces->corners[(edge + 2) % 3], from);
    lane_f shortest = lv_dot(along, along) * 1e-6f;
    lane_f widest = lane_all(-1e30f);
    lane_f best_rise = zero;
    lane_vec3 normal = lv_zero();
    lane_vec3 box_edge = lv_zero();
    FOR_THREE(axis) {
        lane_f u = -lv_axis(along, axis + 2);
        lane_f v = lv_axis(along, axis + 1);
        lane_f square = u * u + v * v;
        lane_f offset = u * lv_axis(from, axis + 1) + v * lv_axis(from, axis + 2);
        lane_f scale = lane_negate_where(LANE_MASK(offset > 0), 1.0f / lane_sqrt(square + 1e-30f));
        u *= scale;
        v *= scale;
        lane_f rise = lane_max(u * lv_axis(inward, axis + 1) + v * lv_axis(inward, axis + 2), zero);
        lane_f separation = -(offset * scale + rise) - (lane_abs(u) * vec3_axis(probe->half, (axis + 1) % 3) +
                                                        lane_abs(v) * vec3_axis(probe->half, (axis + 2) % 3));
        lane_u wider = LANE_MASK(separation > widest) & LANE_MASK(square > shortest);
        widest = lane_select(wider, separation, widest);
        best_rise = lane_select(wider, rise, best_rise);
        normal = lv_select(wider, lv_from_axis(axis, zero, u, v), normal);
        box_edge = lv_select(wider, lv_from_axis(axis, lane_all(1), zero, zero), box_edge);
    }
    gap->crossings[edge].normal = normal;
    gap->crossings[edge].box_edge = box_edge;
    gap->crossings[edge].separation = widest + best_rise;
    gap->crossings[edge].rise = best_rise;
    widen_gap(gap, normal, widest);
}

LANE_INLINE void box_gap(const local_probe *probe, const lane_face *faces, lane_gap *gap) {
    const lane_f zero = lane_all(0);
    gap->normal = faces->normal;
    gap->separation = faces->height - lv_dot(lv_abs(faces->normal), lv_all(probe->half));
    FOR_THREE(axis) {
        lane_f a = lv_axis(faces->corners[0], axis);
        lane_f b = lv_axis(faces->corners[1], axis);
        lane_f c = lv_axis(faces->corners[2], axis);
        lane_f above = lane_min(lane_min(a, b), c);
        lane_f below = -lane_max(lane_max(a, b), c);
        widen_gap(gap,
                  lv_from_axis(axis, lane_negate_where(LANE_MASK(above > below), lane_all(1)), zero, zero),
                  lane_max(above, below) - vec3_axis(probe->half, axis));
    }
    FOR_THREE(edge) {
        cross_edge(probe, faces, edge, gap);
    }
    gap->point = lowest_corner(narrowed(probe->half, probe->half, gap->normal), gap->normal);
}

// A normal that is far from the way out of the face must be about as short a way.
LANE_INLINE lane_u can_hold(const local_probe *probe, const lane_gap *gap, lane_vec3 normal,
                            lane_f separation) {
    lane_u facing = LANE_MASK(lv_dot(normal, gap->normal) > NEARLY_FACING_COSINE);
    return LANE_MASK(separation >=
                     gap->separation - lane_select(facing, lane_all(HOLDING_METRES), lane_all(probe->graze)));
}

// A corner that is sunk into a crease, or runs into one, is over neither face, so it may be a little beside
// them. Near a sharp rim, the faces around must say whether that is a crease or a way out.
LANE_INLINE void offer_corners(const local_probe *probe, const lane_face *faces, const lane_vec3 outwards[3],
                               const lane_gap *gap, feature_pairs *found) {
    const lane_f zero = lane_all(0);
    lane_vec3 normal = faces->normal;
    lane_axis down = largest_axis_of(normal);
    lane_vec3 lowest = lowest_corner(lv_all(probe->half), normal);
    lane_vec3 inset =
        lowest_corner(narrowed(probe->half, vec3(probe->graze, probe->graze, probe->graze), normal), normal);
    lane_f closing = -lv_dot(normal, lv_all(probe->path));
    lane_f ahead = lane_max(closing, zero) * (1.0f - found->when) + lane_max(-closing, zero) * found->when;
    lane_u facing = LANE_MASK(lv_dot(normal, gap->normal) > NEARLY_FACING_COSINE);
    float crease = float_min(CREASE_METRES, 5 * probe->graze);
    lane_f deepest = faces->height + lv_dot(normal, lowest);
    for (int corner = 0; corner < 4; corner++) {
        lane_f separation = faces->height + lv_dot(normal, lowest);
        lane_u wanted = LANE_MASK(separation - ahead <= probe->margin) & found->in_front;
        // Where the box leans far over a rim, the rim carries it, and a corner may only be about to land.
        wanted &= LANE_MASK(separation < deepest + HOLDING_METRES) |
                  LANE_MASK(separation > lane_max(closing, zero) + probe->slack);
        if (lane_mask_bits(wanted)) {
            lane_f beyond = lane_all(-FLT_MAX);
            lane_f beyond_sharp = beyond;
            FOR_THREE(edge) {
                lane_f past = lv_dot(outwards[edge], lv_sub(inset, faces->corners[edge]));
                beyond = lane_max(beyond, past);
                beyond_sharp = lane_select(LANE_MASK(faces->falls[edge] >= FALL_SHARP),
                                           lane_max(beyond_sharp, past), beyond_sharp);
            }
            lane_f depth = lane_max(-separation, zero);
            lane_u runs_in = LANE_MASK(closing > lane_max(separation, lane_all(probe->graze)));
            lane_f beside = lane_min(depth * 4.0f, lane_all(HOLDING_METRES)) +
                            lane_keep_where(runs_in, lane_all(crease)) + probe->slack;
            lane_u sure = LANE_MASK(beyond_sharp <= lane_select(facing, lane_all(probe->slack), -depth));
            // Where sharp rims may be near, a corner that is much deeper than the way out is round one of
            // them.
            wanted &= facing | LANE_MASK(beyond_sharp == -FLT_MAX) |
                      LANE_MASK(separation >= gap->separation - probe->graze);
            offer_pair(probe, found, corner,
                       &(feature_pair){.wanted = wanted & LANE_MASK(beyond <= beside),
                                       .on_face = wanted,
                                       .doubted = ~sure,
                                       .normal = normal,
                                       .point = lv_sub_scaled(lowest, normal, separation),
                                       .separation = lane_max(separation, gap->separation - HOLDING_METRES)});
        }
        // On round the side that faces the plane.
        lowest = lv_sub_scaled(lowest, corner % 2 ? only_along(down, 2, lowest) : only_along(down, 1, lowest),
                               lane_all(2));
        inset = lv_sub_scaled(inset, corner % 2 ? only_along(down, 2, inset) : only_along(down, 1, inset),
                              lane_all(2));
    }
}

// Those that the box overlaps by more than a graze along one of its axes, where it is `half` wide.
LANE_INLINE lane_u overlap_along(const local_probe *probe, const lane_f corners[3], lane_f half) {
    lane_f above = lane_min(lane_min(corners[0], corners[1]), corners[2]);
    lane_f below = -lane_max(lane_max(corners[0], corners[1]), corners[2]);
    return LANE_MASK(lane_max(above, below) < half - probe->graze);
}

// Both ends of the stretch of each rim that is under the side which faces the gap.
LANE_INLINE void offer_rims_under_side(const local_probe *probe, const lane_face *faces, const lane_gap *gap,
                                       feature_pairs *found) {
    const lane_f zero = lane_all(0);
    lane_axis down = largest_axis_of(gap->normal);
    lane_vec3 half = lv_all(probe->half);
    lane_vec3 normal = only_along(down, 0, lowest_corner(lv_all(vec3(-1, -1, -1)), gap->normal));
    lane_f thickness = part_along(down, 0, half);
    lane_f separations[3];
    FOR_THREE(k) {
        separations[k] = -lv_dot(normal, faces->corners[k]) - thickness;
    }
    lane_f least = lane_min(lane_min(separations[0], separations[1]), separations[2]);
    lane_vec3 highest =
        lv_select(LANE_MASK(separations[0] == least), faces->corners[0],
                  lv_select(LANE_MASK(separations[1] == least), faces->corners[1], faces->corners[2]));
    lane_f facing = lv_dot(normal, faces->normal);
    lane_f widths[2];
    lane_f places[2][3];
    lane_u overlap = found->in_front;
#pragma GCC unroll 2
    for (int side = 0; side < 2; side++) {
        widths[side] = part_along(down, side + 1, half);
        FOR_THREE(k) {
            places[side][k] = part_along(down, side + 1, faces->corners[k]);
        }
        overlap &= overlap_along(probe, places[side], widths[side]);
    }
    FOR_THREE(edge) {
        lane_vec3 from = faces->corners[edge];
        lane_vec3 along = edge_of(faces, edge);
        lane_f shares[2] = {zero, lane_all(1)};
#pragma GCC unroll 2
        for (int side = 0; side < 2; side++) {
            lane_f step = places[side][(edge + 1) % 3] - places[side][edge];
            lane_f start = lane_negate_where(LANE_MASK(step < 0), places[side][edge]);
            lane_f per_metre = 1.0f / (lane_abs(step) + 1e-20f);
            shares[0] = lane_max(shares[0], (-widths[side] - start) * per_metre);
            shares[1] = lane_min(shares[1], (widths[side] - start) * per_metre);
        }
        lane_u under = LANE_MASK(shares[0] <= shares[1]) & LANE_MASK(faces->falls[edge] > 0) & overlap;
        if (!lane_mask_bits(under)) {
            continue;
        }
        lane_u gentle = LANE_MASK(faces->falls[edge] < FALL_SHARP);
        lane_u on_face = ~gentle & LANE_MASK(facing > SIDE_AS_FACE_COSINE);
        lane_u sure = on_face | (gentle & LANE_MASK(facing > SIDE_ON_GENTLE_FACE_COSINE));
#pragma GCC unroll 2
        for (int end = 0; end < 2; end++) {
            lane_f share = lane_keep_where(under, shares[end]);
            lane_vec3 point = lv_add_scaled(from, along, share);
            lane_f separation = separations[edge] + (separations[(edge + 1) % 3] - separations[edge]) * share;
            lane_vec3 to_highest = lv_sub(highest, point);
            lane_f rise = lane_max(separation - least - probe->slack, zero);
            // The next edge starts where this one ends.
            lane_u wanted = under & (end ? LANE_MASK(share < 1) : under) &
                            can_hold(probe, gap, normal, separation) &
                            LANE_MASK(rise * rise <= lv_dot(to_highest, to_highest) * (BOX_RISE * BOX_RISE));
            offer_pair(probe, found, 4 + 2 * edge + end,
                       &(feature_pair){.wanted = wanted,
                                       .on_face = on_face,
                                       .doubted = ~sure,
                                       .normal = lv_select(on_face, faces->normal, normal),
                                       .point = point,
                                       .separation = separation});
        }
    }
}

LANE_INLINE void offer_crossings(const local_probe *probe, const lane_face *faces, const lane_gap *gap,
                                 feature_pairs *found) {
    FOR_THREE(edge) {
        lane_vec3 normal = gap->crossings[edge].normal;
        lane_vec3 box_edge = gap->crossings[edge].box_edge;
        lane_f separation = gap->crossings[edge].separation;
        lane_f rise = gap->crossings[edge].rise;
        lane_vec3 from = faces->corners[edge];
        lane_vec3 inward = lv_sub(faces->corners[(edge + 2) % 3], from);
        lane_vec3 size = lv_abs(normal);
        lane_u wanted = LANE_MASK(faces->falls[edge] > 0) & can_hold(probe, gap, normal, separation) &
                        LANE_MASK(lane_max(lane_max(size.x, size.y), size.z) < CROSSING_AS_SIDE_COSINE) &
                        LANE_MASK(rise * rise <= lv_dot(inward, inward) * (BOX_RISE * BOX_RISE));
        if (!lane_mask_bits(wanted & found->in_front)) {
            continue;
        }
        lane_vec3 along = edge_of(faces, edge);
        lane_vec3 across = lv_sub_scaled(along, box_edge, lv_dot(along, box_edge));
        lane_f share = lv_dot(lv_sub(lowest_corner(lv_all(probe->half), normal), from), across) /
                       (lv_dot(across, across) + 1e-30f);
        lane_vec3 point = lv_add_scaled(from, along, lane_clamp(share, 0, 1));
        lane_f half = lv_dot(lv_all(probe->half), box_edge);
        lane_f places[3];
        FOR_THREE(k) {
            places[k] = lv_dot(faces->corners[k], box_edge);
        }
        // A crossing just past the end of either edge still counts, so that none falls between two features.
        lane_f past_end = lane_max(lane_abs(share - 0.5f) - 0.5f, lane_all(0));
        wanted &= LANE_MASK(past_end * past_end * lv_dot(across, across) <= probe->slack * probe->slack) &
                  LANE_MASK(lane_abs(lv_dot(point, box_edge)) <= half + probe->graze) &
                  overlap_along(probe, places, half);
        offer_pair(probe, found, 10 + edge,
                   &(feature_pair){.wanted = wanted,
                                   .doubted = wanted,
                                   .normal = normal,
                                   .point = point,
                                   .separation = separation});
    }
}
