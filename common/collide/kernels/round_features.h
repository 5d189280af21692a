// A sphere or a capsule against faces, by nearest points. Its core lies along Y.
#pragma once

#include "common/collide/kernels/face_features.h"

// A core within this slope of a face or an edge lies along it, and is held at both ends of what they share.
#define ALONG_SLOPE 0.03f

LANE_INLINE lane_vec3 on_core(lane_f y) {
    return (lane_vec3){lane_all(0), y, lane_all(0)};
}

LANE_INLINE void nearest_edge(const local_probe *probe, bool is_point, const lane_face *faces,
                              lane_gap *gap) {
    float half = probe->half.y;
    lane_f least = lane_all(FLT_MAX);
    gap->normal = gap->point = gap->edge_start = gap->edge = lv_zero();
    gap->on_rim = lane_all_u(0);
    FOR_THREE(edge) {
        lane_vec3 from = faces->corners[edge];
        lane_vec3 along = edge_of(faces, edge);
        lane_f across = along.x * along.x + along.z * along.z;
        lane_f ahead = -(from.x * along.x + from.z * along.z);
        lane_f y = lane_all(0);
        if (!is_point) {
            y = lane_clamp(from.y + along.y * lane_clamp(ahead / (across + 1e-30f), 0, 1), -half, half);
        }
        lane_f share =
            lane_clamp((ahead + (y - from.y) * along.y) / (across + along.y * along.y + 1e-30f), 0, 1);
        lane_vec3 point = lv_add_scaled(from, along, share);
        lane_vec3 apart = lv_sub(on_core(is_point ? y : lane_clamp(point.y, -half, half)), point);
        lane_f square = lv_dot(apart, apart);
        lane_u nearer = LANE_MASK(square < least);
        least = lane_min(square, least);
        gap->normal = lv_select(nearer, apart, gap->normal);
        gap->point = lv_select(nearer, point, gap->point);
        gap->on_rim = lane_select_u(
            nearer, LANE_MASK(faces->falls[edge] > 0) | LANE_MASK(share == 0) | LANE_MASK(share == 1),
            gap->on_rim);
        if (!is_point) {
            gap->edge_start = lv_select(nearer, from, gap->edge_start);
            gap->edge = lv_select(nearer, along, gap->edge);
        }
    }
    gap->separation = lane_sqrt(least);
}

LANE_INLINE void round_gap(const local_probe *probe, bool is_point, const lane_face *faces,
                           const lane_vec3 outwards[3], lane_gap *gap) {
    lane_f height = faces->height;
    lane_f lowest = lane_all(0);
    if (!is_point) {
        // The core's lowest point, or where it goes through the plane.
        lane_f slope = lane_abs(faces->normal.y);
        lane_f down = lane_clamp(height / (slope + 1e-30f), -probe->half.y, probe->half.y);
        lowest = lane_negate_where(LANE_MASK(faces->normal.y > 0), down);
        height -= slope * probe->half.y;
    }
    lane_u covered = lane_all_u(UINT32_MAX);
    FOR_THREE(edge) {
        covered &= LANE_MASK(outwards[edge].y * lowest - lv_dot(outwards[edge], faces->corners[edge]) <=
                             probe->slack);
    }
    nearest_edge(probe, is_point, faces, gap);
    lane_f distance = gap->separation;
    gap->on_face = covered | LANE_MASK(distance < probe->slack);
    gap->normal = lv_select(gap->on_face, faces->normal, lv_scale(gap->normal, 1.0f / (distance + 1e-30f)));
    gap->point = lv_select(covered, lv_sub_scaled(on_core(lowest), faces->normal, height), gap->point);
    gap->separation = lane_select(covered, height, distance) - probe->radius;
}

// The ends of the stretch of the core that is over the face. Where a flat edge cuts it, the next face goes
// on.
LANE_INLINE void offer_core_over_face(const local_probe *probe, const lane_face *faces,
                                      const lane_vec3 outwards[3], const lane_gap *gap,
                                      feature_pairs *found) {
    lane_f ends[2] = {lane_all(-probe->half.y), lane_all(probe->half.y)};
    lane_u may_end[2] = {lane_all_u(UINT32_MAX), lane_all_u(UINT32_MAX)};
    lane_u lies_on = gap->on_face | LANE_MASK(lane_abs(faces->normal.y) < ALONG_SLOPE);
    FOR_THREE(edge) {
        lane_u leaves = LANE_MASK(outwards[edge].y >= 0);
        lane_f room = lv_dot(outwards[edge], faces->corners[edge]) + probe->slack;
        lane_f y = lane_negate_where(~leaves, room / (lane_abs(outwards[edge].y) + 1e-20f));
        lane_u cuts[2] = {~leaves & LANE_MASK(y > ends[0]), leaves & LANE_MASK(y < ends[1])};
        for (int end = 0; end < 2; end++) {
            ends[end] = lane_select(cuts[end], y, ends[end]);
            may_end[end] =
                lane_select_u(cuts[end], lies_on & LANE_MASK(faces->falls[edge] > 0), may_end[end]);
        }
    }
    for (int end = 0; end < 2; end++) {
        lane_f height = faces->height + faces->normal.y * ends[end];
        offer_pair(probe, found, end,
                   &(feature_pair){.wanted = LANE_MASK(ends[0] <= ends[1]) & may_end[end] &
                                             (gap->on_face | LANE_MASK(height > 0)),
                                   .on_face = lane_all_u(UINT32_MAX),
                                   .normal = faces->normal,
                                   .point = lv_sub_scaled(on_core(ends[end]), faces->normal, height),
                                   .separation = height - probe->radius});
    }
}

LANE_INLINE void offer_core_along_edge(const local_probe *probe, const lane_gap *gap, feature_pairs *found) {
    lane_vec3 along = gap->edge;
    lane_f square = lv_dot(along, along) + 1e-30f;
    lane_u wanted =
        ~gap->on_face & gap->on_rim & LANE_MASK(along.y * along.y > square * (1 - ALONG_SLOPE * ALONG_SLOPE));
    if (!lane_mask_bits(wanted)) {
        return;
    }
    lane_vec3 normal = lv_sub_scaled(gap->normal, along, lv_dot(gap->normal, along) / square);
    lane_f length = lv_length(normal);
    wanted &= LANE_MASK(length > NEARLY_FACING_COSINE);
    normal = lv_scale(normal, 1.0f / (length + 1e-30f));
    lane_f rise = lane_select(wanted, along.y, lane_all(1));
    lane_f shares[2] = {lane_clamp((-probe->half.y - gap->edge_start.y) / rise, 0, 1),
                        lane_clamp((probe->half.y - gap->edge_start.y) / rise, 0, 1)};
    for (int end = 0; end < 2; end++) {
        lane_vec3 point = lv_add_scaled(gap->edge_start, along, shares[end]);
        offer_pair(
            probe, found, 3 + end,
            &(feature_pair){.wanted = wanted & LANE_MASK(shares[0] != shares[1]),
                            .doubted = wanted,
                            .normal = normal,
                            .point = point,
                            .separation = lane_sqrt(point.x * point.x + point.z * point.z) - probe->radius});
    }
}

LANE_INLINE void offer_round_features(const local_probe *probe, bool is_point, const lane_face *faces,
                                      const lane_vec3 outwards[3], const lane_gap *gap,
                                      feature_pairs *found) {
    lane_u wanted = ~gap->on_face & gap->on_rim;
    if (is_point) {
        wanted |= gap->on_face;
    } else {
        offer_core_over_face(probe, faces, outwards, gap, found);
        offer_core_along_edge(probe, gap, found);
    }
    offer_pair(probe, found, 2,
               &(feature_pair){.wanted = wanted,
                               .on_face = gap->on_face,
                               .doubted = ~gap->on_face,
                               .normal = gap->normal,
                               .point = gap->point,
                               .separation = gap->separation});
}
