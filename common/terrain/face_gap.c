// Nearest points for spheres and capsules, and separating axes for boxes.
#include "common/terrain/face_gap.h"

#include <float.h>

// Cosines within which an axis gives way to a simpler one, whose contact has more than one point.
#define EDGE_AXIS_SAME_AS_FACE 0.9995f
#define BOX_AXIS_SAME_AS_NORMAL 0.99995f
#define AXIS_BIAS_METRES 1e-4f
// A box that overlaps an edge by less than this slides past it, as over a trench or into a shaft its own
// size.
#define GRAZE_METRES 0.002f

bool face_covers(const face *ground, far_vec3 point, float slack) {
    for (uint32_t edge = 0; edge < ground->outline.count; edge++) {
        far_vec3 outward = face_edge_outward(ground, edge);
        float beyond = vec3_dot(outward, vec3_sub(point, ground->outline.corners[edge]));
        if (beyond > 0 && beyond * beyond > slack * slack * vec3_dot(outward, outward)) {
            return false;
        }
    }
    return true;
}

void face_clip(const face *ground, polygon *outline, float slack) {
    bool covered = true;
    for (uint32_t i = 0; covered && i < outline->count; i++) {
        covered = face_covers(ground, outline->corners[i], slack);
    }
    for (uint32_t edge = 0; !covered && outline->count && edge < ground->outline.count; edge++) {
        far_vec3 outward = face_edge_outward(ground, edge);
        polygon_clip(outline, outward,
                     vec3_dot(outward, ground->outline.corners[edge]) + slack * vec3_length(outward));
    }
}

// The edge that comes nearest to the segment from `a` to `b`, or to `a` alone. The normal is left unscaled.
static face_gap nearest_edge(const face *ground, far_vec3 a, far_vec3 b, bool is_point) {
    const polygon *outline = &ground->outline;
    face_gap gap = {GAP_AT_EDGE};
    float least = FLT_MAX;
    for (uint32_t edge = 0; edge < outline->count; edge++) {
        far_vec3 from = outline->corners[edge];
        far_vec3 to = outline->corners[edge + 1 == outline->count ? 0 : edge + 1];
        float along_core = 0;
        float along_edge = 0;
        if (is_point) {
            along_edge = segment_nearest(from, to, a);
        } else {
            segments_nearest(a, b, from, to, &along_core, &along_edge);
        }
        far_vec3 on_ground = vec3_lerp(from, to, along_edge);
        far_vec3 apart = vec3_sub(vec3_lerp(a, b, along_core), on_ground);
        if (vec3_dot(apart, apart) < least) {
            least = vec3_dot(apart, apart);
            gap = (face_gap){GAP_AT_EDGE, apart, 0, on_ground, edge};
        }
    }
    gap.separation = float_sqrt(least);
    return gap;
}

far_vec3 face_nearest(const face *ground, far_vec3 point) {
    return face_covers(ground, point, 0) ? vec3_add_scaled(point, ground->normal, -face_height(ground, point))
                                         : nearest_edge(ground, point, point, true).on_ground;
}

uint16_t face_material(const locale *here, dvec3 centre, const face *ground, far_vec3 point) {
    const float depth = 0.001f;
    far_vec3 sum = {0};
    for (uint32_t i = 0; i < ground->outline.count; i++) {
        sum = vec3_add(sum, ground->outline.corners[i]);
    }
    far_vec3 inward =
        vec3_limit(vec3_sub(vec3_scale(sum, 1 / (float)ground->outline.count), point), 10 * depth);
    far_vec3 probe = vec3_add_scaled(vec3_add(point, inward), ground->normal, -depth);
    uint16_t id = locale_material(here, dvec3_add(centre, dvec3_of(probe)));
    // Smooth ground can be thinner than the probe is deep.
    return material_is_solid(here->ground, id) ? id : here->ground->def.material;
}

static face_gap round_gap(const face *ground, const placed_shape *body) {
    far_vec3 high = half_edge(body, 1);
    if (vec3_dot(high, ground->normal) < 0) {
        high = vec3_negate(high);
    }
    far_vec3 low = vec3_negate(high);
    float low_height = face_height(ground, low);
    float high_height = face_height(ground, high);
    float slack = shape_slack(&body->form);
    // The core's lowest point, or where it goes through the plane.
    far_vec3 lowest = low_height < 0 && high_height > 0
                          ? vec3_lerp(low, high, low_height / (low_height - high_height))
                          : low;
    face_gap on_face = {GAP_ALONG_FACE_NORMAL, ground->normal, low_height - body->form.radius};
    if (face_covers(ground, lowest, slack)) {
        return on_face;
    }
    // When the whole face is past the core's low end, no other point of the core can be nearer.
    bool past_end = true;
    for (uint32_t i = 0; past_end && i < ground->outline.count; i++) {
        past_end = vec3_dot(high, vec3_sub(ground->outline.corners[i], low)) <= 0;
    }
    face_gap gap = nearest_edge(ground, low, high, past_end);
    if (gap.separation < slack) {
        on_face.separation = -body->form.radius;
        return on_face;
    }
    gap.normal = vec3_scale(gap.normal, 1 / gap.separation);
    gap.separation -= body->form.radius;
    return gap;
}

// The face in the box's own frame, and how far the box is from it along each of its own axes.
typedef struct {
    face ground;
    far_vec3 half;
    float axis_gaps[3], axis_signs[3];
} face_in_box_frame;

static void view_from_box(const face *ground, const placed_shape *body, face_in_box_frame *seen) {
    seen->ground.normal = basis_to_local(&body->axes, ground->normal);
    seen->ground.outline.count = ground->outline.count;
    seen->half = body->form.half_extents;
    far_vec3 low = vec3(FLT_MAX, FLT_MAX, FLT_MAX);
    far_vec3 high = vec3_negate(low);
    for (uint32_t i = 0; i < ground->outline.count; i++) {
        far_vec3 corner = basis_to_local(&body->axes, ground->outline.corners[i]);
        seen->ground.outline.corners[i] = corner;
        low = vec3_min(low, corner);
        high = vec3_max(high, corner);
    }
    FOR_AXES (axis) {
        bool from_below = -vec3_axis(high, axis) >= vec3_axis(low, axis);
        seen->axis_signs[axis] = from_below ? 1 : -1;
        seen->axis_gaps[axis] =
            (from_below ? -vec3_axis(high, axis) : vec3_axis(low, axis)) - vec3_axis(seen->half, axis);
    }
}

static far_vec3 unit_axis(int axis) {
    return vec3(axis == 0, axis == 1, axis == 2);
}

// In the box's frame.
static face_gap widest_edge_gap(const face_in_box_frame *seen) {
    const polygon *outline = &seen->ground.outline;
    face_gap gap = {GAP_AT_EDGE, .separation = -FLT_MAX};
    for (uint32_t edge = 0; edge < outline->count; edge++) {
        far_vec3 from = outline->corners[edge];
        far_vec3 along = vec3_sub(outline->corners[edge + 1 == outline->count ? 0 : edge + 1], from);
        far_vec3 outward = vec3_cross(along, seen->ground.normal);
        far_vec3 crossings[3] = {{0, -along.z, along.y}, {along.z, 0, -along.x}, {-along.y, along.x, 0}};
        FOR_AXES (axis) {
            far_vec3 across = crossings[axis];
            float square = vec3_dot(across, across);
            if (square < 1e-6f * vec3_dot(along, along)) {
                continue;
            }
            // Nearly along the face's normal, rounding could pick the side that the box is not on.
            float lean = vec3_dot(across, outward);
            lean = lean * lean > 1e-10f * square * square ? lean : -vec3_dot(across, from);
            far_vec3 normal = vec3_scale(across, (lean < 0 ? -1 : 1) / float_sqrt(square));
            float separation = -vec3_dot(normal, from) - vec3_dot(vec3_abs(normal), seen->half);
            if (separation > gap.separation) {
                gap = (face_gap){GAP_AT_EDGE, normal, separation, .edge = edge, .box_axis = axis};
            }
        }
    }
    return gap;
}

static far_vec3 edge_crossing(const face *ground, const placed_shape *body, const face_gap *local) {
    far_vec3 middle = {0};
    for (int axis = local->box_axis + 1; axis <= local->box_axis + 2; axis++) {
        middle =
            vec3_add_scaled(middle, half_edge(body, axis), vec3_axis(local->normal, axis % 3) > 0 ? -1 : 1);
    }
    far_vec3 half = half_edge(body, local->box_axis);
    far_vec3 from = ground->outline.corners[local->edge];
    far_vec3 to = ground->outline.corners[(local->edge + 1) % ground->outline.count];
    float along_box = 0;
    float along_edge = 0;
    segments_nearest(vec3_sub(middle, half), vec3_add(middle, half), from, to, &along_box, &along_edge);
    return vec3_lerp(from, to, along_edge);
}

static face_gap box_axis_gap(const face_in_box_frame *seen, int axis) {
    return (face_gap){GAP_ALONG_BOX_AXIS, vec3_scale(unit_axis(axis), seen->axis_signs[axis]),
                      seen->axis_gaps[axis], .box_axis = axis};
}

// In the box's frame.
static face_gap widest_gap(const face_in_box_frame *seen, float plane_gap) {
    face_gap gap = {GAP_ALONG_FACE_NORMAL, seen->ground.normal, plane_gap};
    FOR_AXES (axis) {
        if (seen->axis_gaps[axis] > gap.separation + AXIS_BIAS_METRES) {
            gap = box_axis_gap(seen, axis);
        }
    }
    face_gap edge = widest_edge_gap(seen);
    if (edge.separation > gap.separation + AXIS_BIAS_METRES) {
        gap = edge;
        face_gap side = box_axis_gap(seen, largest_axis(edge.normal));
        float like_side = vec3_dot(edge.normal, side.normal);
        float like_face = vec3_dot(edge.normal, seen->ground.normal);
        if (float_max(like_side, like_face) > EDGE_AXIS_SAME_AS_FACE) {
            gap = like_side > like_face ? side : (face_gap){GAP_ALONG_FACE_NORMAL, seen->ground.normal};
            gap.separation = edge.separation;
        }
    }
    if (gap.kind == GAP_ALONG_BOX_AXIS &&
        vec3_dot(gap.normal, seen->ground.normal) > BOX_AXIS_SAME_AS_NORMAL) {
        gap = (face_gap){GAP_ALONG_FACE_NORMAL, seen->ground.normal, gap.separation};
    }
    return gap;
}

static face_gap box_gap(const face *ground, const placed_shape *body) {
    face_in_box_frame seen;
    view_from_box(ground, body, &seen);
    face_gap gap = widest_gap(&seen, face_plane_gap(ground, body));
    float graze = float_min(GRAZE_METRES, box_inner_radius(&body->form) / 10);
    FOR_AXES (axis) {
        gap.grazing |= seen.axis_gaps[axis] > -graze && float_abs(vec3_axis(gap.normal, axis)) < 0.02f;
    }
    if (gap.kind == GAP_AT_EDGE) {
        gap.on_ground = edge_crossing(ground, body, &gap);
    }
    gap.normal = gap.kind == GAP_ALONG_FACE_NORMAL ? ground->normal : basis_to_world(&body->axes, gap.normal);
    return gap;
}

face_gap face_gap_of(const face *ground, const placed_shape *body) {
    switch (body->form.type) {
    case SHAPE_SPHERE:
    case SHAPE_CAPSULE:
        return round_gap(ground, body);
    case SHAPE_BOX:
        return box_gap(ground, body);
    }
    __builtin_unreachable();
}

bool face_cuts_shape(const face *ground, const placed_shape *body) {
    float slack = shape_slack(&body->form);
    return face_plane_gap(ground, body) < -slack && face_height(ground, vec3(0, 0, 0)) >= -slack &&
           face_gap_of(ground, body).separation < -slack;
}
