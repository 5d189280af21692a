// A manifold with one piece of a larger surface may have a normal that the surface has not: that of a side
// which a neighbour buries, or of an edge where the surface does not bend away. Three rules remove those.
//
// Burial. Manifolds are taken in the order in which they touch. One whose face is buried, or whose edge has a
// neighbour that rises past its plane, waits until the others are done.
//
// Shelter. The solver holds the shape in front of an accepted manifold's plane for the whole tick, so nothing
// behind that plane can be reached, however the pieces join, and even across a crack. A manifold whose points
// are all behind one is kept only if its face rises out of the plane, as a ramp's does. Otherwise the piece
// is met by the face that is turned the plane's way. A buried manifold with no such shelter means that the
// shape has sunk in, and it leaves by the nearest face that is open.
//
// Joining. Faces that lie in one plane give one manifold, with the points that a single face would give. So
// the shape is no stiffer on many pieces than on one, and does not tip towards the first that is solved.
#include "common/collide/seams.h"

#include "common/collide/cast.h"
#include "common/collide/geometry.h"
#include "common/shapes/operations.h"

#include <float.h>

enum {
    // Each of these is compared with every piece. Further manifolds are only sheltered, or kept as they are.
    SURFACES_MAX = 32,
    BURIAL_TESTS_MAX = 256,
    PATCH_POINTS_MAX = 64
};

// Normals this close are the same.
#define SAME_RADIANS 0.002f
#define OPPOSED_COSINE (-0.9f)
// The radii of the balls that find what rises past an edge. A larger one finds gentler rises, but the ground
// is not convex, and may rise for other reasons further off.
#define PROBE_METRES 32.0f
#define GROUND_PROBE_METRES 0.5f
// The larger ball finds a level neighbour of an edge whose normal leans at least this far from the face's.
#define PROBE_RADIANS 0.01f
// How far the ground is followed, to see whether it rises out of a plane.
#define CLIMB_METRES 0.5f

// An accepted manifold's plane. As everywhere below, the normal points out of the piece.
typedef struct {
    far_vec3 normal;
    float height;
    uint32_t piece;
} surface;

typedef struct {
    const seam_query *query;
    seam_piece *pieces;
    uint32_t count;
    float weld; // surfaces this close are flush
    float step; // a point this far in front of a plane is still sheltered by it
    bool is_ball;
    surface surfaces[SURFACES_MAX];
    uint32_t surface_count, burial_tests;
} joiner;

typedef struct {
    int axis;
    float side;
} box_face;

static inline bool same_direction(far_vec3 a, far_vec3 b) {
    far_vec3 apart = vec3_sub(a, b);
    return vec3_dot(apart, apart) < SAME_RADIANS * SAME_RADIANS;
}

static inline bool is_box(const seam_piece *piece) {
    return !piece->is_ground && shape_core(&piece->solid.form) == CORE_BOX;
}

static inline far_vec3 outward(const seam_piece *piece) {
    return vec3_negate(piece->touch.normal);
}

static inline box_face face_towards(const placed_shape *box, far_vec3 direction) {
    far_vec3 local = basis_to_local(&box->axes, direction);
    int axis = largest_axis(local);
    return (box_face){axis, vec3_axis(local, axis) < 0 ? -1 : 1};
}

static inline far_vec3 face_normal(const placed_shape *box, box_face face) {
    return vec3_scale(box->axes.axis[face.axis], face.side);
}

static inline far_vec3 face_middle(const placed_shape *box, box_face face) {
    return vec3_add_scaled(box->centre, face_normal(box, face), vec3_axis(box->form.half_extents, face.axis));
}

static inline float height_over(const placed_shape *box, box_face face, far_vec3 point) {
    return vec3_dot(face_normal(box, face), vec3_sub(point, face_middle(box, face)));
}

static bool touches_by_face(const seam_piece *piece, box_face *face) {
    if (!is_box(piece)) {
        return false;
    }
    *face = face_towards(&piece->solid, outward(piece));
    return same_direction(face_normal(&piece->solid, *face), outward(piece));
}

static placed_shape ball_at(far_vec3 centre, float radius) {
    return (placed_shape){shape_sphere(radius), centre, basis_of(QUAT_IDENTITY)};
}

// Where a point of its manifold is on the piece.
static inline far_vec3 point_on(const seam_piece *piece, uint32_t index) {
    const manifold *touch = &piece->touch;
    const manifold_point *point = &touch->points[index];
    far_vec3 midway = vec3_add(point->point, piece->travelled);
    if (!piece->has_turned) {
        return vec3_add_scaled(midway, touch->normal,
                               (point->separation - vec3_dot(touch->normal, piece->travelled)) / 2);
    }
    if (piece->is_ground) {
        return midway;
    }
    // A turned shape's separations are not distances, so the piece itself is asked.
    const placed_shape dot = ball_at(midway, 0);
    shape_gap outside = shape_distance(&piece->solid, &dot);
    if (outside.distance > 0) {
        return outside.on_a;
    }
    float depth = vec3_dot(touch->normal, vec3_sub(midway, piece->solid.centre)) +
                  shape_extent(&piece->solid, touch->normal);
    return vec3_add_scaled(midway, touch->normal, -float_max(depth, 0));
}

static far_vec3 deepest_point_on(const seam_piece *piece) {
    uint32_t deepest = 0;
    for (uint32_t i = 1; i < piece->touch.count; i++) {
        deepest = piece->touch.points[i].separation < piece->touch.points[deepest].separation ? i : deepest;
    }
    far_vec3 point = point_on(piece, deepest);
    for (uint32_t i = 0; i < piece->touch.count && piece->has_turned; i++) {
        far_vec3 other = point_on(piece, i);
        point = vec3_dot(piece->touch.normal, vec3_sub(other, point)) < 0 ? other : point;
    }
    return point;
}

// How far `a` moves against `b` during the tick, at a point.
static inline far_vec3 slip_at(const seam_piece *a, const seam_piece *b, far_vec3 point) {
    return vec3_add(vec3_sub(a->travel, b->travel), vec3_cross(vec3_sub(a->turn, b->turn), point));
}

static inline bool move_together(const joiner *join, const seam_piece *a, const seam_piece *b,
                                 far_vec3 point) {
    far_vec3 slip = slip_at(a, b, point);
    return vec3_dot(slip, slip) <= join->weld * join->weld;
}

static bool may_share_manifold(const joiner *join, const seam_piece *a, const seam_piece *b, far_vec3 point) {
    return vec3_is_zero(vec3_sub(a->feel, b->feel)) && move_together(join, a, b, point) &&
           move_together(join, a, b, vec3(0, 0, 0));
}

// Past the end of the tick, the set may or may not hold a piece that has no manifold.
static bool is_neighbour(const seam_piece *piece, const seam_piece *other) {
    return other != piece && !other->is_ground && (other->touch.count || piece->time <= 1);
}

// A ball that stands on the centre of `probe`, and that only something higher than `probe` reaches.
static placed_shape ball_above(const placed_shape *probe, far_vec3 up, float radius) {
    return ball_at(vec3_add_scaled(probe->centre, up, radius), radius - probe->form.radius);
}

// Whether a neighbour overlaps the probe and, unless `up` is zero, rises from that ball in that direction.
static bool neighbour_overlaps(const joiner *join, const seam_piece *piece, const placed_shape *probe,
                               far_vec3 up) {
    const placed_shape above = ball_above(probe, up, PROBE_METRES);
    const placed_shape above_ground = ball_above(probe, up, GROUND_PROBE_METRES);
    manifold unused;
    const seam_piece *ground = NULL;
    for (uint32_t i = 0; i < join->count; i++) {
        const seam_piece *other = &join->pieces[i];
        ground = other->is_ground && !piece->is_ground ? other : ground;
        if (is_neighbour(piece, other) && collide_shapes(&other->solid, probe, 0, &unused) &&
            move_together(join, piece, other, probe->centre) &&
            (vec3_is_zero(up) || collide_shapes(&other->solid, &above, 0, &unused))) {
            return true;
        }
    }
    const seam_query *query = join->query;
    return ground && move_together(join, piece, ground, probe->centre) &&
           query->ground_overlaps(query->context, probe) &&
           (vec3_is_zero(up) || query->ground_overlaps(query->context, &above_ground));
}

// The point of a face that is nearest to another, but a little way in from the rim, where a flush neighbour
// leaves no doubt.
static far_vec3 point_in_face(const joiner *join, const placed_shape *box, box_face face, far_vec3 near) {
    float inset = 4 * join->weld;
    far_vec3 inner = vec3_sub(box->form.half_extents, vec3(inset, inset, inset));
    far_vec3 local = basis_to_local(&box->axes, vec3_sub(near, box->centre));
    far_vec3 point = vec3_add(
        box->centre, basis_to_world(&box->axes, vec3_min(vec3_max(local, vec3_negate(inner)), inner)));
    return vec3_add_scaled(point, face_normal(box, face), -height_over(box, face, point));
}

static bool has_flush_neighbour(const joiner *join, const seam_piece *piece, box_face face, far_vec3 near) {
    far_vec3 point = point_in_face(join, &piece->solid, face, near);
    const placed_shape ball =
        ball_at(vec3_add_scaled(point, face_normal(&piece->solid, face), 2 * join->weld), join->weld / 2);
    return neighbour_overlaps(join, piece, &ball, vec3(0, 0, 0));
}

// Whether a face is buried where it is nearest to the shape.
static bool is_shut(const joiner *join, const seam_piece *piece, box_face face) {
    return has_flush_neighbour(join, piece, face, vec3(0, 0, 0));
}

// Boxes that make a hollow curve meet at its surface and part behind it, where a fast shape's straight path
// leads. So a face is also buried in a crack that is too narrow for the shape, and is shut on the shape's
// side.
static bool face_is_buried(const joiner *join, const seam_piece *piece, box_face face, far_vec3 near) {
    if (has_flush_neighbour(join, piece, face, near)) {
        return true;
    }
    if (!is_shut(join, piece, face)) {
        return false;
    }
    const placed_shape *box = &piece->solid;
    float half[3] = {join->weld / 2, join->weld / 2, join->weld / 2};
    half[face.axis] = shape_inner_radius(&join->query->body.form) / 2;
    const placed_shape feeler = {shape_box(vec3(half[0], half[1], half[2])),
                                 vec3_add_scaled(point_in_face(join, box, face, near), face_normal(box, face),
                                                 half[face.axis] + 2 * join->weld),
                                 box->axes};
    return neighbour_overlaps(join, piece, &feeler, vec3(0, 0, 0));
}

// Where a box's edge or corner bears its manifold. The points of shapes that overlap are only near that
// place, so each is put on the sides that it is close to and that the normal leans towards.
static far_vec3 bearing_point(const joiner *join, const seam_piece *piece) {
    const placed_shape *box = &piece->solid;
    const far_vec3 half = box->form.half_extents;
    const far_vec3 normal = basis_to_local(&box->axes, outward(piece));
    float close = join->query->slop + float_max(-least_separation(&piece->touch), 0);
    far_vec3 highest = vec3(0, 0, 0);
    for (uint32_t i = 0; i < piece->touch.count; i++) {
        far_vec3 local = basis_to_local(&box->axes, vec3_sub(point_on(piece, i), box->centre));
        float on[3];
        FOR_AXES (axis) {
            float lean = vec3_axis(normal, axis);
            float side = lean < 0 ? -vec3_axis(half, axis) : vec3_axis(half, axis);
            bool bears =
                float_abs(lean) > SAME_RADIANS / 2 && float_abs(side - vec3_axis(local, axis)) <= close;
            on[axis] = bears ? side : vec3_axis(local, axis);
        }
        far_vec3 point = vec3_min(vec3_max(vec3(on[0], on[1], on[2]), vec3_negate(half)), half);
        highest = i == 0 || vec3_dot(normal, vec3_sub(point, highest)) > 0 ? point : highest;
    }
    return vec3_add(box->centre, basis_to_world(&box->axes, highest));
}

static bool edge_is_buried(const joiner *join, const seam_piece *piece, box_face nearest) {
    far_vec3 flat = face_normal(&piece->solid, nearest);
    far_vec3 lean = vec3_sub(outward(piece), flat);
    far_vec3 up = vec3_add_scaled(flat, lean, float_max(PROBE_RADIANS / vec3_length(lean), 1));
    const placed_shape probe = ball_at(bearing_point(join, piece), join->weld);
    return neighbour_overlaps(join, piece, &probe, vec3_scale(up, 1 / vec3_length(up)));
}

static bool is_buried(const joiner *join, const seam_piece *piece) {
    box_face face;
    if (touches_by_face(piece, &face)) {
        for (uint32_t i = 0; i < piece->touch.count; i++) {
            if (!face_is_buried(join, piece, face, point_on(piece, i))) {
                return false;
            }
        }
        return true;
    }
    if (is_box(piece)) {
        return edge_is_buried(join, piece, face_towards(&piece->solid, outward(piece)));
    }
    const placed_shape probe = ball_at(deepest_point_on(piece), join->weld);
    return neighbour_overlaps(join, piece, &probe, outward(piece));
}

// The part of the shape's core that faces a plane, with the shape moved by `travelled`.
static polygon underside_of(const joiner *join, far_vec3 normal, far_vec3 travelled) {
    polygon underside;
    underside.count = shape_underside(&join->query->body, normal, underside.corners);
    for (uint32_t i = 0; i < underside.count; i++) {
        underside.corners[i] = vec3_add(underside.corners[i], travelled);
    }
    return underside;
}

// Keeps what is over a face. The face goes on without end where it runs down behind `shelter`, if that is
// not zero.
static void clip_to_face(const placed_shape *box, box_face face, far_vec3 shelter, float slack,
                         polygon *outline) {
    far_vec3 uphill =
        vec3_add_scaled(shelter, face_normal(box, face), -vec3_dot(shelter, face_normal(box, face)));
    float downhill = -0.7f * vec3_length(uphill);
    for (int i = 0; i < 4 && outline->count; i++) {
        const box_face rim = {(face.axis + 1 + i / 2) % 3, i % 2 ? -1 : 1};
        far_vec3 normal = face_normal(box, rim);
        if (vec3_dot(normal, uphill) >= downhill) {
            polygon_clip(outline, normal, vec3_dot(normal, face_middle(box, rim)) + slack);
        }
    }
}

// The points of a manifold in the making.
typedef struct {
    manifold_point points[PATCH_POINTS_MAX];
    uint32_t count;
} patch;

static void patch_add(patch *found, far_vec3 normal, manifold_point point, float weld) {
    for (uint32_t i = 0; i < found->count; i++) {
        far_vec3 apart = vec3_sub(found->points[i].point, point.point);
        if (vec3_dot(apart, apart) < 16 * weld * weld) {
            found->points[i] = point.separation < found->points[i].separation ? point : found->points[i];
            return;
        }
    }
    if (found->count == PATCH_POINTS_MAX) {
        manifold reduced = {.normal = normal};
        manifold_reduce(found->points, found->count, &reduced);
        memcpy(found->points, reduced.points, sizeof reduced.points);
        found->count = reduced.count;
    }
    found->points[found->count++] = point;
}

// Adds a point of the moved core, if it is within `margin` of a face.
static bool patch_add_over(const joiner *join, patch *found, const placed_shape *box, box_face face,
                           far_vec3 corner, far_vec3 travelled, float margin) {
    far_vec3 normal = face_normal(box, face);
    float radius = join->query->body.form.radius;
    float gap = height_over(box, face, corner) - radius;
    if (gap <= margin) {
        far_vec3 point = vec3_add_scaled(vec3_sub(corner, travelled), normal, -radius - gap / 2);
        patch_add(found, normal, (manifold_point){point, gap - vec3_dot(normal, travelled)}, join->weld);
    }
    return gap <= margin;
}

// A turned shape's underside is not known here, so its points stay, and close on the face at their own rates.
static void add_turned_points(const joiner *join, const seam_piece *piece, box_face face, patch *found) {
    far_vec3 normal = face_normal(&piece->solid, face);
    for (uint32_t i = 0; i < piece->touch.count; i++) {
        far_vec3 arm = piece->touch.points[i].point;
        far_vec3 point = vec3_add(arm, piece->travelled);
        far_vec3 own = vec3_add(join->query->travel, vec3_cross(join->query->turn, arm));
        float closing =
            vec3_dot(normal, vec3_sub(vec3_add(piece->travel, vec3_cross(piece->turn, point)), own));
        float height = height_over(&piece->solid, face, point);
        if (closing > 0 && float_abs(height) <= 3 * join->query->slop) {
            patch_add(found, normal, (manifold_point){arm, float_max(height + closing * piece->time, 0)},
                      join->weld);
        }
    }
}

// Gives a box the manifold of one of its faces. False, with nothing changed, if that has no points.
static bool touch_face(const joiner *join, seam_piece *piece, box_face face, far_vec3 shelter) {
    far_vec3 normal = face_normal(&piece->solid, face);
    patch found;
    found.count = 0;
    if (piece->has_turned) {
        add_turned_points(join, piece, face, &found);
    } else {
        polygon underside = underside_of(join, normal, piece->travelled);
        clip_to_face(&piece->solid, face, shelter, join->weld / 2, &underside);
        for (uint32_t i = 0; i < underside.count; i++) {
            (void)patch_add_over(join, &found, &piece->solid, face, underside.corners[i], piece->travelled,
                                 piece->margin);
        }
    }
    if (found.count) {
        piece->touch.normal = vec3_negate(normal);
        manifold_reduce(found.points, found.count, &piece->touch);
        piece->altered = true;
    }
    return found.count > 0;
}

static bool is_sheltered_by(const joiner *join, const seam_piece *piece, const surface *plane) {
    const seam_piece *owner = &join->pieces[plane->piece];
    for (uint32_t i = 0; i < piece->touch.count; i++) {
        far_vec3 point = point_on(piece, i);
        if (vec3_dot(plane->normal, point) > plane->height + join->step ||
            vec3_dot(plane->normal, slip_at(piece, owner, point)) > join->weld) {
            return false;
        }
    }
    // Two that face each other have the shape squeezed between them, and neither holds it clear.
    return !(piece->is_ground && owner->is_ground) &&
           vec3_dot(plane->normal, outward(piece)) > OPPOSED_COSINE;
}

static bool face_rises(const joiner *join, const placed_shape *box, box_face face, const surface *plane) {
    far_vec3 normal = face_normal(box, face);
    float across = vec3_axis(box->form.half_extents, face.axis) * float_abs(vec3_dot(normal, plane->normal));
    float highest =
        vec3_dot(plane->normal, face_middle(box, face)) + shape_extent(box, plane->normal) - across;
    return highest > plane->height + join->step;
}

// These three are for a sheltered piece, and say whether it still has a manifold.
static bool mend_box(const joiner *join, seam_piece *piece, const surface *plane) {
    const placed_shape *box = &piece->solid;
    far_vec3 local = basis_to_local(&box->axes, outward(piece));
    box_face best = face_towards(box, plane->normal);
    float best_share = SAME_RADIANS;
    FOR_AXES (axis) {
        const box_face face = {axis, vec3_axis(local, axis) < 0 ? -1 : 1};
        if (float_abs(vec3_axis(local, axis)) > best_share && face_rises(join, box, face, plane)) {
            best = face;
            best_share = float_abs(vec3_axis(local, axis));
        }
    }
    if (same_direction(face_normal(box, best), outward(piece))) {
        return true;
    }
    bool rises = face_rises(join, box, best, plane);
    bool faces_the_shape = height_over(box, best, piece->travelled) > 0;
    return faces_the_shape && (rises || !join->is_ball) &&
           touch_face(join, piece, best, rises ? plane->normal : vec3(0, 0, 0));
}

// A capsule's side is its face. Where that rises out of the plane, it is met as if it began further back.
static bool mend_round(const joiner *join, seam_piece *piece, const surface *plane) {
    placed_shape longer = piece->solid;
    far_vec3 axis = longer.axes.axis[1];
    bool has_side = longer.form.half_extents.y > 0;
    if (has_side && float_abs(vec3_dot(axis, piece->touch.normal)) < SAME_RADIANS) {
        return true;
    }
    if (vec3_dot(plane->normal, longer.centre) + shape_extent(&longer, plane->normal) <=
        plane->height + join->step) {
        return !join->is_ball && vec3_dot(piece->touch.normal, piece->travelled) <= 0 && !has_side;
    }
    if (!has_side || piece->has_turned) {
        return true;
    }
    placed_shape body = join->query->body;
    body.centre = piece->travelled;
    float extra = shape_outer_radius(&body.form);
    longer.form.half_extents.y += extra;
    longer.centre = vec3_add_scaled(longer.centre, axis, vec3_dot(axis, plane->normal) > 0 ? -extra : extra);
    manifold touch;
    if (!collide_shapes(&body, &longer, piece->margin, &touch)) {
        return false;
    }
    piece->touch = manifold_moved_back(&touch, piece->travelled);
    piece->altered = true;
    return true;
}

// The ground's faces are not known here, so its surface is followed uphill to see whether it is still there.
static bool mend_ground(const joiner *join, const seam_piece *piece, const surface *plane) {
    far_vec3 point = deepest_point_on(piece);
    far_vec3 normal = outward(piece);
    far_vec3 uphill = vec3_add_scaled(plane->normal, normal, -vec3_dot(plane->normal, normal));
    float rise = plane->height + join->step + 2 * join->weld - vec3_dot(plane->normal, point);
    if (rise >= CLIMB_METRES * vec3_length(uphill)) {
        return vec3_dot(plane->normal, point) < plane->height - join->step;
    }
    const placed_shape ball =
        ball_at(vec3_add_scaled(point, uphill, rise / vec3_dot(uphill, uphill)), join->weld);
    return join->query->ground_overlaps(join->query->context, &ball);
}

// A shape that has sunk into a buried face leaves by the nearest open one. With none, it keeps its manifold.
// False when it is not over that face, and is no more than a graze into the piece.
static bool leave_by_open_face(const joiner *join, seam_piece *piece) {
    const placed_shape *box = &piece->solid;
    const placed_shape centre = ball_at(piece->travelled, join->weld);
    manifold unused;
    bool inside = collide_shapes(box, &centre, 0, &unused);
    box_face best = {-1, 0};
    float best_gap = -FLT_MAX;
    for (int i = 0; i < 6; i++) {
        const box_face face = {i / 2, i % 2 ? -1 : 1};
        float height = height_over(box, face, piece->travelled);
        float gap = height - shape_extent(&join->query->body, face_normal(box, face));
        bool in_front = height > 0 || height_over(box, face, vec3(0, 0, 0)) > 0;
        if (gap > best_gap && (in_front || inside) &&
            !face_is_buried(join, piece, face, deepest_point_on(piece))) {
            best = face;
            best_gap = gap;
        }
    }
    return best.axis < 0 || touch_face(join, piece, best, vec3(0, 0, 0)) ||
           least_separation(&piece->touch) < -join->query->slop;
}

static bool is_over_face(const placed_shape *box, box_face face, far_vec3 point, float slack) {
    far_vec3 beyond =
        vec3_sub(vec3_abs(basis_to_local(&box->axes, vec3_sub(point, box->centre))), box->form.half_extents);
    return vec3_axis(beyond, (face.axis + 1) % 3) <= slack && vec3_axis(beyond, (face.axis + 2) % 3) <= slack;
}

// The faces that lie in a leader's plane, and what of the shape is over them.
typedef struct {
    seam_piece *leader;
    far_vec3 normal, point;
    polygon underside;
    uint32_t covered; // a bit for each corner of the underside
    patch found;
} footprint;

static bool has_level_face(const joiner *join, const footprint *print, const seam_piece *other,
                           box_face *face) {
    const seam_piece *leader = print->leader;
    if (!is_neighbour(leader, other) || !is_box(other) ||
        (other->carrier != SEAM_NO_PIECE && other->carrier != leader->carrier)) {
        return false;
    }
    *face = face_towards(&other->solid, print->normal);
    return same_direction(face_normal(&other->solid, *face), print->normal) &&
           float_abs(height_over(&other->solid, *face, print->point)) <= join->weld &&
           may_share_manifold(join, leader, other, print->point);
}

// These two say whether the face gave the footprint a point.
static bool cover_corners(const joiner *join, footprint *print, const placed_shape *box, box_face face) {
    uint32_t before = print->found.count;
    for (uint32_t i = 0; i < print->underside.count; i++) {
        far_vec3 corner = print->underside.corners[i];
        if (!(print->covered >> i & 1) && is_over_face(box, face, corner, join->weld / 2)) {
            print->covered |= 1u << i;
            (void)patch_add_over(join, &print->found, box, face, corner, print->leader->travelled,
                                 print->leader->margin);
        }
    }
    return print->found.count != before;
}

static bool cover_outline(const joiner *join, footprint *print, const placed_shape *box, box_face face) {
    polygon over = print->underside;
    clip_to_face(box, face, vec3(0, 0, 0), join->weld / 2, &over);
    bool any = false;
    for (uint32_t i = 0; i < over.count; i++) {
        any |= patch_add_over(join, &print->found, box, face, over.corners[i], print->leader->travelled,
                              print->leader->margin);
    }
    return any;
}

// Makes `leader`, which touches by `own_face`, the carrier of the boxes that have a face in the same plane.
// Where the shape overhangs none of them, its corners are all the points that it needs.
static void join_level_faces(const joiner *join, seam_piece *leader, box_face own_face) {
    footprint print;
    print.leader = leader;
    print.normal = outward(leader);
    print.point = deepest_point_on(leader);
    print.covered = print.found.count = 0;
    bool has_level = false;
    bool widened = false;
    box_face face;
    for (uint32_t i = 0; i < join->count; i++) {
        seam_piece *other = &join->pieces[i];
        if (!has_level_face(join, &print, other, &face)) {
            continue;
        }
        other->carrier = other->touch.count ? leader->carrier : SEAM_NO_PIECE;
        if (!has_level && !join->is_ball) {
            has_level = true;
            print.underside = underside_of(join, print.normal, leader->travelled);
            (void)cover_corners(join, &print, &leader->solid, own_face);
        }
        widened |= has_level && cover_corners(join, &print, &other->solid, face);
    }
    if (has_level && print.covered + 1 != 1u << print.underside.count) {
        (void)cover_outline(join, &print, &leader->solid, own_face);
        for (uint32_t i = 0; i < join->count; i++) {
            widened |= has_level_face(join, &print, &join->pieces[i], &face) &&
                       cover_outline(join, &print, &join->pieces[i].solid, face);
        }
    }
    if (widened) {
        manifold_reduce(print.found.points, print.found.count, &leader->touch);
        leader->altered = true;
    }
}

// For a piece with a plane's own normal. False when it needs a manifold of its own.
static bool join_to_surface(const joiner *join, seam_piece *piece, const surface *plane) {
    seam_piece *leader = &join->pieces[plane->piece];
    far_vec3 point = deepest_point_on(piece);
    bool level = float_abs(vec3_dot(plane->normal, point) - plane->height) <= join->weld;
    if (!join->is_ball && !(level && may_share_manifold(join, leader, piece, point))) {
        return false;
    }
    piece->carrier = plane->piece;
    // The levers of a turning shape hold for one moment only.
    bool same_moment =
        !(piece->has_turned || leader->has_turned) || float_abs(piece->time - leader->time) < 0.02f;
    if (!join->is_ball && same_moment) {
        patch found;
        found.count = 0;
        for (uint32_t i = 0; i < leader->touch.count + piece->touch.count; i++) {
            const manifold_point *added = i < leader->touch.count
                                              ? &leader->touch.points[i]
                                              : &piece->touch.points[i - leader->touch.count];
            patch_add(&found, plane->normal, *added, join->weld);
        }
        manifold_reduce(found.points, found.count, &leader->touch);
        leader->altered = true;
    }
    return true;
}

typedef enum {
    SHELTER_NONE,
    SHELTER_MENDED, // it has a manifold that the joined surface would give
    SHELTER_SPENT   // it needs none
} shelter_outcome;

static shelter_outcome apply_shelter(const joiner *join, seam_piece *piece) {
    shelter_outcome outcome = SHELTER_NONE;
    for (uint32_t i = 0; i < join->surface_count; i++) {
        const surface *plane = &join->surfaces[i];
        if (!is_sheltered_by(join, piece, plane)) {
            continue;
        }
        if (!same_direction(outward(piece), plane->normal)) {
            bool mended = piece->is_ground ? mend_ground(join, piece, plane)
                          : is_box(piece)  ? mend_box(join, piece, plane)
                                           : mend_round(join, piece, plane);
            if (!mended) {
                piece->carrier = plane->piece;
                return SHELTER_SPENT;
            }
        }
        if (same_direction(outward(piece), plane->normal) && join_to_surface(join, piece, plane)) {
            return SHELTER_SPENT;
        }
        outcome = SHELTER_MENDED;
    }
    return outcome;
}

static void accept(joiner *join, uint32_t index) {
    seam_piece *piece = &join->pieces[index];
    piece->carrier = index;
    if (join->surface_count == SURFACES_MAX) {
        return;
    }
    join->surfaces[join->surface_count++] =
        (surface){outward(piece), vec3_dot(outward(piece), deepest_point_on(piece)), index};
    box_face face;
    if (!piece->has_turned && touches_by_face(piece, &face)) {
        join_level_faces(join, piece, face);
    }
}

// By time, and then by depth. A box's face wins a near tie, and the ground loses one.
static void order_pieces(const joiner *join, seam_set *set) {
    set->order.count = 0;
    for (uint32_t i = 0; i < join->count; i++) {
        seam_piece *piece = &join->pieces[i];
        piece->altered = false;
        piece->carrier = SEAM_NO_PIECE;
        if (piece->touch.count == 0) {
            continue;
        }
        box_face face;
        float gap = least_separation(&piece->touch) - (touches_by_face(piece, &face) ? join->weld / 8 : 0);
        float rank = piece->time > 0 ? 1024 + 1024 * piece->time : float_min(gap, 1024);
        uint32_t bits;
        memcpy(&bits, &rank, sizeof bits);
        ARRAY_PUSH(set->order, (uint64_t)(bits >> 31 ? ~bits : bits | 1u << 31) << 32 | i);
    }
    sort_u64(set->order.items, set->order.count, &set->sort_spare);
}

void seams_join(seam_set *set, const seam_query *query) {
    core_type core = shape_core(&query->body.form);
    joiner join;
    join.query = query;
    join.pieces = set->pieces.items;
    join.count = (uint32_t)set->pieces.count;
    join.weld = 0.00005f + 0.1f * query->slop;
    join.step = core_is_thin(core) ? join.weld : query->slop;
    join.is_ball = core == CORE_POINT;
    join.surface_count = join.burial_tests = 0;
    order_pieces(&join, set);
    // The buried go to the back of the queue.
    for (size_t at = 0, firsts = set->order.count; at < set->order.count; at++) {
        uint32_t index = (uint32_t)set->order.items[at];
        seam_piece *piece = &join.pieces[index];
        shelter_outcome shelter =
            piece->carrier == SEAM_NO_PIECE ? apply_shelter(&join, piece) : SHELTER_SPENT;
        if (shelter == SHELTER_NONE && at < firsts && join.burial_tests++ < BURIAL_TESTS_MAX &&
            is_buried(&join, piece)) {
            ARRAY_PUSH(set->order, index);
            continue;
        }
        // Further round a hollow curve, a face rises out of the plane that shelters it, and is still buried.
        box_face face;
        bool buried = shelter == SHELTER_NONE ? at >= firsts && is_box(piece)
                                              : shelter == SHELTER_MENDED && touches_by_face(piece, &face) &&
                                                    join.burial_tests++ < BURIAL_TESTS_MAX &&
                                                    is_shut(&join, piece, face) && is_buried(&join, piece);
        if (buried && !leave_by_open_face(&join, piece)) {
            continue;
        }
        if (shelter != SHELTER_SPENT) {
            accept(&join, index);
        }
    }
}

void seam_set_free(seam_set *set) {
    ARRAY_FREE(set->pieces);
    ARRAY_FREE(set->order);
    ARRAY_FREE(set->sort_spare);
}
