// The manifold of two boxes: the best of the fifteen separating axes, then a face of one clipped to a
// face of the other, or the crossing of two edges.
#include "common/collide/cast.h"
#include "common/collide/geometry.h"
#include "common/collide/pairings.h"
#include "common/shapes/box.h"

// An axis replaces an earlier one only when it is better by this much, so that rounding and settling
// do not flip the choice. It shrinks with the smallest box.
#define BIAS_METRES 0.0005f
#define BIAS_PER_HALF_EXTENT 0.01f
// Crossed edges whose normal is this near a face's are a flat rest that overhangs.
#define NEARLY_FACE_COSINE 0.9f

// One box as seen along the axes of the other.
typedef struct {
    const placed_shape *own;
    float half[3], other_half[3];
    float centre[3];  // of the other
    float turn[3][3]; // own axis i times the other's axis j
} box_view;

typedef struct {
    float gap;
    int axis, other_axis;
} separating_axis;

static const int next_axis[4] = {1, 2, 0, 1};

static inline void set_axes(float to[3], far_vec3 v) {
    to[0] = v.x;
    to[1] = v.y;
    to[2] = v.z;
}

static inline float sign_of(float value) {
    return value < 0 ? -1.0f : 1.0f;
}

// Y comes first, so that boxes in the very same place part upwards.
static inline separating_axis best_face(const box_view *view) {
    float gaps[3];
#pragma GCC unroll 3
    FOR_AXES (i) {
        const float *turn = view->turn[i];
        gaps[i] = float_abs(view->centre[i]) - view->half[i] -
                  (float_abs(turn[0]) * view->other_half[0] + float_abs(turn[1]) * view->other_half[1] +
                   float_abs(turn[2]) * view->other_half[2]);
    }
    int axis = gaps[0] > gaps[1] ? 0 : 1;
    axis = gaps[2] > gaps[axis] ? 2 : axis;
    return (separating_axis){gaps[axis], axis, -1};
}

// The best pair of edges whose gap is above `to_beat`, or an axis of -1.
static inline separating_axis best_edges(const box_view *view, float to_beat) {
    const float *half = view->half;
    const float *other = view->other_half;
    float apart = float_abs(view->centre[0]) + float_abs(view->centre[1]) + float_abs(view->centre[2]);
    separating_axis best = {to_beat, -1, -1};
    float best_square = to_beat * float_abs(to_beat);
#pragma GCC unroll 3
    FOR_AXES (i) {
        int i1 = next_axis[i];
        int i2 = next_axis[i + 1];
#pragma GCC unroll 3
        FOR_AXES (j) {
            int j1 = next_axis[j];
            int j2 = next_axis[j + 1];
            float first = view->turn[i1][j];
            float second = view->turn[i2][j];
            float gap = float_abs(view->centre[i2] * first - view->centre[i1] * second) -
                        (half[i1] * float_abs(second) + half[i2] * float_abs(first)) -
                        (other[j1] * float_abs(view->turn[i][j2]) + other[j2] * float_abs(view->turn[i][j1]));
            float length_squared = first * first + second * second;
            if (gap * float_abs(gap) <= best_square * length_squared) {
                continue;
            }
            // Nearly parallel edges divide rounding errors by a small length, so those are taken off.
            gap -= 3e-7f * (apart + half[i1] + half[i2] + other[j1] + other[j2]);
            if (gap * float_abs(gap) > best_square * length_squared && length_squared > 1e-10f) {
                best = (separating_axis){gap / float_sqrt(length_squared), i, j};
                best_square = best.gap * float_abs(best.gap);
            }
        }
    }
    return best;
}

// The other box's face that is turned most towards the own face `axis`, `side`, cut to the sides of that
// face. A corner's x and y lie along the face, and its z is the height above it.
static inline void clip_facing_face(const box_view *view, int axis, float side, float slop,
                                    polygon *outline) {
    int u = next_axis[axis];
    int v = next_axis[axis + 1];
    const float *rise = view->turn[axis];
    int facing = float_abs(rise[0]) > float_abs(rise[1]) ? 0 : 1;
    facing = float_abs(rise[2]) > float_abs(rise[facing]) ? 2 : facing;
    far_vec3 arms[3];
#pragma GCC unroll 3
    FOR_AXES (j) {
        arms[j] = vec3_scale(vec3(view->turn[u][j], view->turn[v][j], side * rise[j]), view->other_half[j]);
    }
    far_vec3 middle = vec3(view->centre[u], view->centre[v], side * view->centre[axis] - view->half[axis]);
    middle = vec3_add_scaled(middle, arms[facing], -sign_of(arms[facing].z));
    far_vec3 first = arms[next_axis[facing]];
    far_vec3 second = arms[next_axis[facing + 1]];
    outline->count = 4;
    outline->corners[0] = vec3_add(vec3_add(middle, first), second);
    outline->corners[1] = vec3_add(vec3_sub(middle, first), second);
    outline->corners[2] = vec3_sub(vec3_sub(middle, first), second);
    outline->corners[3] = vec3_sub(vec3_add(middle, first), second);
    // Flush sides are left uncut: a cut would fall wherever rounding made them cross.
    far_vec3 reach = vec3_add(vec3_abs(first), vec3_abs(second));
    if (middle.x + reach.x > view->half[u] + slop) {
        polygon_clip(outline, vec3(1, 0, 0), view->half[u]);
    }
    if (reach.x - middle.x > view->half[u] + slop) {
        polygon_clip(outline, vec3(-1, 0, 0), view->half[u]);
    }
    if (middle.y + reach.y > view->half[v] + slop) {
        polygon_clip(outline, vec3(0, 1, 0), view->half[v]);
    }
    if (reach.y - middle.y > view->half[v] + slop) {
        polygon_clip(outline, vec3(0, -1, 0), view->half[v]);
    }
}

static inline bool are_together(far_vec3 a, far_vec3 b, float metres) {
    return float_abs(a.x - b.x) + float_abs(a.y - b.y) < metres;
}

// Drops corners above `highest`, and keeps the lower of neighbours that are all but one point.
static inline void keep_low_corners(polygon *outline, float highest, float weld_metres) {
    far_vec3 *corners = outline->corners;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < outline->count; i++) {
        far_vec3 corner = corners[i];
        if (corner.z > highest) {
            continue;
        }
        if (kept == 0 || !are_together(corner, corners[kept - 1], weld_metres)) {
            corners[kept++] = corner;
        } else if (corner.z < corners[kept - 1].z) {
            corners[kept - 1] = corner;
        }
    }
    if (kept > 1 && are_together(corners[0], corners[kept - 1], weld_metres)) {
        kept--;
        corners[0] = corners[kept].z < corners[0].z ? corners[kept] : corners[0];
    }
    outline->count = kept;
}

// `touch->normal` is set, and `cosine` is its part along the own face `axis`, going towards the other
// box. Returns the least separation, which is above `margin` when there are no points.
static float touch_on_face(const box_view *view, int axis, float cosine, float margin, float bias,
                           manifold *touch) {
    float side = sign_of(cosine);
    polygon outline;
    clip_facing_face(view, axis, side, bias, &outline);
    keep_low_corners(&outline, margin, 4 * bias);
    const basis *axes = &view->own->axes;
    far_vec3 along_x = axes->axis[next_axis[axis]];
    far_vec3 along_y = axes->axis[next_axis[axis + 1]];
    far_vec3 up = vec3_scale(axes->axis[axis], side);
    far_vec3 face = vec3_add_scaled(view->own->centre, up, view->half[axis]);
    manifold_point many[POLYGON_MAX_CORNERS];
    manifold_point *points = outline.count > MANIFOLD_MAX_POINTS ? many : touch->points;
    float least = margin + 1;
    for (uint32_t i = 0; i < outline.count; i++) {
        far_vec3 corner = outline.corners[i];
        far_vec3 on_face = vec3_add_scaled(vec3_add_scaled(face, along_x, corner.x), along_y, corner.y);
        points[i] =
            (manifold_point){vec3_add_scaled(on_face, up, corner.z / 2), corner.z * float_abs(cosine)};
        least = float_min(least, points[i].separation);
    }
    touch->count = outline.count;
    if (points == many) {
        manifold_reduce(many, outline.count, touch);
    }
    return least;
}

// The edge along `axis` that reaches furthest in `direction`.
static void leading_edge(const placed_shape *box, int axis, far_vec3 direction, far_vec3 ends[2]) {
    far_vec3 middle = box->centre;
    for (int i = 0; i < 2; i++) {
        far_vec3 side = box->axes.axis[next_axis[axis + i]];
        float half = vec3_axis(box->form.half_extents, next_axis[axis + i]);
        middle = vec3_add_scaled(middle, side, half * sign_of(vec3_dot(side, direction)));
    }
    far_vec3 arm = vec3_scale(box->axes.axis[axis], vec3_axis(box->form.half_extents, axis));
    ends[0] = vec3_sub(middle, arm);
    ends[1] = vec3_add(middle, arm);
}

// For boxes that are nearest at a corner, or at edges that do not cross: no separating axis measures
// those. `gap` and `touch->normal` are the best axis's, and stand when the boxes overlap after all.
static bool touch_at_nearest(const placed_shape *a, const placed_shape *b, float gap, float margin,
                             manifold *touch) {
    touch->count = 0;
    shape_gap nearest = shape_distance(a, b);
    if (nearest.distance > 0) {
        return nearest.distance <= margin &&
               touch_at_one_point(touch, nearest.normal, nearest.on_a, nearest.distance);
    }
    gap = float_min(gap, 0);
    placed_shape lifted = *b;
    lifted.centre =
        vec3_add_scaled(b->centre, touch->normal, BIAS_METRES - gap + 1e-6f * vec3_length(b->centre));
    return touch_at_one_point(touch, touch->normal, shape_distance(a, &lifted).on_a, gap);
}

static bool touch_on_edges(const box_view views[2], separating_axis edges, float margin, float bias,
                           manifold *touch) {
    const placed_shape *a = views[0].own;
    const placed_shape *b = views[1].own;
    far_vec3 normal = vec3_cross(a->axes.axis[edges.axis], b->axes.axis[edges.other_axis]);
    normal =
        vec3_scale(normal, sign_of(vec3_dot(normal, vec3_sub(b->centre, a->centre))) / vec3_length(normal));
    touch->normal = normal;
    for (int own = 0; own < 2; own++) {
        FOR_AXES (axis) {
            float cosine = vec3_dot(views[own].own->axes.axis[axis], normal) * (own == 0 ? 1.0f : -1.0f);
            if (float_abs(cosine) > NEARLY_FACE_COSINE &&
                touch_on_face(&views[own], axis, cosine, margin, bias, touch) <= edges.gap + bias) {
                return true;
            }
        }
    }
    far_vec3 of_a[2];
    far_vec3 of_b[2];
    leading_edge(a, edges.axis, normal, of_a);
    leading_edge(b, edges.other_axis, vec3_negate(normal), of_b);
    float along_a;
    float along_b;
    segments_nearest(of_a[0], of_a[1], of_b[0], of_b[1], &along_a, &along_b);
    if (along_a == 0 || along_a == 1 || along_b == 0 || along_b == 1) {
        return touch_at_nearest(a, b, edges.gap, margin, touch);
    }
    return touch_at_one_point(touch, normal, vec3_add_scaled(of_a[0], vec3_sub(of_a[1], of_a[0]), along_a),
                              edges.gap);
}

static inline void begin_view(box_view *view, const placed_shape *own, const placed_shape *other) {
    view->own = own;
    set_axes(view->half, own->form.half_extents);
    set_axes(view->other_half, other->form.half_extents);
    set_axes(view->centre, basis_to_local(&own->axes, vec3_sub(other->centre, own->centre)));
}

bool collide_boxes(const placed_shape *a, const placed_shape *b, float margin, manifold *touch) {
    box_view views[2];
#pragma GCC unroll 3
    FOR_AXES (i) {
#pragma GCC unroll 3
        FOR_AXES (j) {
            views[0].turn[i][j] = views[1].turn[j][i] = vec3_dot(a->axes.axis[i], b->axes.axis[j]);
        }
    }
    begin_view(&views[0], a, b);
    separating_axis face = best_face(&views[0]);
    if (face.gap > margin) {
        return false;
    }
    begin_view(&views[1], b, a);
    separating_axis face_of_b = best_face(&views[1]);
    if (face_of_b.gap > margin) {
        return false;
    }
    float thinnest = float_min(box_inner_radius(&a->form), box_inner_radius(&b->form));
    float bias = float_min(BIAS_METRES, BIAS_PER_HALF_EXTENT * thinnest);
    int own = face_of_b.gap > face.gap + bias / 2;
    face = own ? face_of_b : face;
    separating_axis edges = best_edges(&views[0], float_min(face.gap + bias, margin));
    if (edges.axis >= 0) {
        return edges.gap <= margin && touch_on_edges(views, edges, margin, bias, touch);
    }
    float side = sign_of(views[own].centre[face.axis]);
    touch->normal = vec3_scale(views[own].own->axes.axis[face.axis], own ? -side : side);
    float least = touch_on_face(&views[own], face.axis, side, margin, bias, touch);
    if (touch->count > 0 && least <= face.gap + 4 * bias) {
        return true;
    }
    return touch_at_nearest(a, b, face.gap, margin, touch);
}
