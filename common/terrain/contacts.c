// Turns faces into contact points. Each face is met on its own, and then a normal that is not the face's
// own counts only where the ground really bends away from it on all sides. That test looks at the faces
// around the point rather than at a mesh's links, so it holds however the faces were cut.
#include "common/terrain/contacts.h"

#include "common/terrain/faces.h"

#include <float.h>

enum {
    // With more faces than this, searching afresh around a point is cheaper than going through them.
    FACES_WORTH_SCANNING = 64
};

#define GENTLE_COSINE 0.99f
#define NEARLY_FACING_COSINE 0.9f
#define EDGE_ALONG_CORE_COSINE 0.9995f

typedef struct {
    const contact_query *query;
    terrain_view *view;
    float slack;
    uint32_t face_index;
    const face *ground;
    float deepest;            // of the contacts so far
    ground_contact set_aside; // the deepest that was not outward
} contact_search;

// True when a sphere or capsule is further than `reach` from the face for being off to one side of it.
// Most faces under a character are.
static bool passes_beside(const face *ground, const placed_shape *body, float reach) {
    far_vec3 half = vec3_scale(body->axes.axis[1], body->form.half_extents.y);
    float lowest =
        float_max(face_height(ground, vec3(0, 0, 0)) - float_abs(vec3_dot(half, ground->normal)), 0);
    float allowed = (body->form.radius + reach) * (body->form.radius + reach) - lowest * lowest;
    for (uint32_t edge = 0; edge < ground->outline.count; edge++) {
        far_vec3 outward = face_edge_outward(ground, edge);
        float beyond = -vec3_dot(outward, ground->outline.corners[edge]) - float_abs(vec3_dot(outward, half));
        if (beyond > 0 && beyond * beyond > allowed * vec3_dot(outward, outward)) {
            return true;
        }
    }
    return false;
}

static void keep_near_face(void *context, const face *found) {
    const contact_query *query = context;
    const placed_shape *body = &query->body;
    float reach = query->margin + 20 * shape_slack(&body->form);
    if (face_plane_gap(found, body) <= reach &&
        (!core_is_thin(shape_core(&body->form)) || !passes_beside(found, body, reach))) {
        ARRAY_PUSH(query->here->view->faces, *found);
    }
}

void find_near_faces(const contact_query *query) {
    contact_query context = *query;
    query->here->view->faces.count = 0;
    find_faces(&(face_search){query->here, aabb_around(query->centre, contact_reach(query)), query->centre,
                              keep_near_face, &context});
}

static void keep_face(void *context, const face *found) {
    face_array *faces = context;
    ARRAY_PUSH(*faces, *found);
}

static const face_array *faces_around(const contact_search *search, far_vec3 point) {
    terrain_view *view = search->view;
    if (view->faces.count <= FACES_WORTH_SCANNING) {
        return &view->faces;
    }
    const contact_query *query = search->query;
    dvec3 reach = {FACE_PADDING_METRES, FACE_PADDING_METRES, FACE_PADDING_METRES};
    view->neighbours.count = 0;
    find_faces(&(face_search){query->here, aabb_around(dvec3_add(query->centre, dvec3_of(point)), reach),
                              query->centre, keep_face, &view->neighbours});
    return &view->neighbours;
}

static bool rises_past(const face *ground, far_vec3 point, far_vec3 normal, float slope, float slack) {
    for (uint32_t i = 0; i < ground->outline.count; i++) {
        far_vec3 away = vec3_sub(ground->outline.corners[i], point);
        float rise = vec3_dot(away, normal) - slack;
        if (rise > 0 && rise * rise > slope * slope * vec3_dot(away, away)) {
            return true;
        }
    }
    return false;
}

typedef struct {
    bool outward; // the ground bends here, and all of it stays behind the normal
    bool sharp;   // it falls away steeply from the face that is being met
} bend;

static bend bend_at(const contact_search *search, far_vec3 point, far_vec3 normal) {
    const face *own = search->ground;
    float slope = face_tuning_of(&search->query->body.form).rise;
    const face_array *faces = faces_around(search, point);
    bool bends = false;
    bool blocked = false;
    bool sharp = false;
    for (size_t i = 0; i < faces->count; i++) {
        const face *other = &faces->items[i];
        if (float_abs(face_height(other, point)) > 3 * search->slack ||
            !face_covers(other, point, 3 * search->slack)) {
            continue;
        }
        far_vec3 turn = vec3_sub(other->normal, own->normal);
        bends |= vec3_dot(turn, turn) > 1e-10f;
        blocked = blocked || rises_past(other, point, normal, slope, search->slack) ||
                  vec3_dot(normal, vec3_add(own->normal, other->normal)) < -slope;
        sharp = sharp || (vec3_dot(other->normal, own->normal) < GENTLE_COSINE &&
                          rises_past(other, point, vec3_negate(own->normal), ROUND_RISE, search->slack));
    }
    return (bend){bends && !blocked, sharp};
}

static void add_contact(contact_search *search, far_vec3 normal, far_vec3 on_ground, float separation,
                        bool on_face) {
    if (separation <= search->query->margin) {
        ARRAY_PUSH(search->view->contacts,
                   (ground_contact){normal, on_ground, separation, search->face_index, on_face});
        search->deepest = float_min(search->deepest, separation);
    }
}

// Points of the shape's core, each against the face's plane.
static void add_over_face(contact_search *search, const polygon *points, float least_separation) {
    const face *ground = search->ground;
    for (uint32_t i = 0; i < points->count; i++) {
        float height = face_height(ground, points->corners[i]);
        add_contact(search, ground->normal, vec3_add_scaled(points->corners[i], ground->normal, -height),
                    float_max(height - search->query->body.form.radius, least_separation), true);
    }
}

static void add_underside(contact_search *search, float least_separation) {
    polygon underside;
    underside.count = shape_underside(&search->query->body, search->ground->normal, underside.corners);
    face_clip(search->ground, &underside, search->slack);
    add_over_face(search, &underside, least_separation);
}

// A shape that leans on an edge may also be about to touch the face itself.
static void add_corners_over_face(contact_search *search, float least_separation) {
    polygon corners;
    corners.count = shape_underside(&search->query->body, search->ground->normal, corners.corners);
    uint32_t count = 0;
    for (uint32_t i = 0; i < corners.count; i++) {
        if (face_covers(search->ground, corners.corners[i], 0)) {
            corners.corners[count++] = corners.corners[i];
        }
    }
    corners.count = count;
    add_over_face(search, &corners, least_separation);
}

// The points of the ground that the gap's normal acts on, the deepest first.
typedef struct {
    polygon points;
    float separations[POLYGON_MAX_CORNERS];
} gap_points;

static void points_under_box_side(const contact_search *search, const face_gap *gap, gap_points *found) {
    const placed_shape *body = &search->query->body;
    found->points = search->ground->outline;
    for (int side = 0; side < 4; side++) {
        int axis = (gap->box_axis + 1 + side / 2) % 3;
        polygon_clip(&found->points, vec3_scale(body->axes.axis[axis], side % 2 ? -1 : 1),
                     vec3_axis(body->form.half_extents, axis));
    }
    far_vec3 *corners = found->points.corners;
    for (uint32_t i = 1; i < found->points.count; i++) {
        if (vec3_dot(gap->normal, corners[i]) > vec3_dot(gap->normal, corners[0])) {
            far_vec3 deeper = corners[i];
            corners[i] = corners[0];
            corners[0] = deeper;
        }
    }
    for (uint32_t i = 0; i < found->points.count; i++) {
        found->separations[i] =
            -vec3_dot(gap->normal, corners[i]) - vec3_axis(body->form.half_extents, gap->box_axis);
    }
}

static void points_on_edge(const contact_search *search, const face_gap *gap, gap_points *found) {
    const placed_shape *body = &search->query->body;
    found->points.count = 1;
    found->points.corners[0] = gap->on_ground;
    found->separations[0] = gap->separation;
    if (shape_core(&body->form) != CORE_SEGMENT) {
        return;
    }
    // A capsule that lies along the edge needs both ends of the stretch that they share.
    const polygon *outline = &search->ground->outline;
    polygon stretch = {2, {outline->corners[gap->edge], outline->corners[(gap->edge + 1) % outline->count]}};
    far_vec3 core = body->axes.axis[1];
    far_vec3 along = vec3_sub(stretch.corners[1], stretch.corners[0]);
    if (float_abs(vec3_dot(core, along)) < EDGE_ALONG_CORE_COSINE * vec3_length(along)) {
        return;
    }
    polygon_clip(&stretch, core, body->form.half_extents.y);
    polygon_clip(&stretch, vec3_negate(core), body->form.half_extents.y);
    for (uint32_t i = 0; i < stretch.count; i++) {
        far_vec3 apart = vec3_sub(vec3_scale(core, vec3_dot(core, stretch.corners[i])), stretch.corners[i]);
        found->points.corners[found->points.count] = stretch.corners[i];
        found->separations[found->points.count++] = vec3_length(apart) - body->form.radius;
    }
}

static void touch_at_edge(contact_search *search, const face_gap *gap) {
    gap_points found;
    (gap->kind == GAP_AT_EDGE ? points_on_edge : points_under_box_side)(search, gap, &found);
    bend there = found.points.count ? bend_at(search, found.points.corners[0], gap->normal) : (bend){0};
    float facing = vec3_dot(gap->normal, search->ground->normal);
    // A face cannot hold the shape much deeper than it would take to move clear of it.
    float least_separation = gap->separation - 0.02f;
    bool has_one_point = shape_core(&search->query->body.form) == CORE_POINT;
    if (there.outward) {
        for (uint32_t i = 0; i < found.points.count; i++) {
            add_contact(search, gap->normal, found.points.corners[i], found.separations[i], false);
        }
        if (!has_one_point && facing > NEARLY_FACING_COSINE) {
            add_corners_over_face(search, least_separation);
        }
        return;
    }
    if (!has_one_point && (!there.sharp || facing > GENTLE_COSINE)) {
        add_underside(search, least_separation);
    }
    float separation = found.points.count ? float_max(found.separations[0], gap->separation) : FLT_MAX;
    if (separation < search->set_aside.separation) {
        search->set_aside =
            (ground_contact){gap->normal, found.points.corners[0], separation, search->face_index};
    }
}

void find_contacts(const contact_query *query) {
    terrain_view *view = query->here->view;
    contact_search search = {query, view, shape_slack(&query->body.form), .deepest = FLT_MAX,
                             .set_aside.separation = FLT_MAX};
    view->contacts.count = 0;
    for (; search.face_index < view->faces.count; search.face_index++) {
        search.ground = &view->faces.items[search.face_index];
        if (face_height(search.ground, vec3(0, 0, 0)) < -search.slack) {
            continue;
        }
        face_gap gap = face_gap_of(search.ground, &query->body);
        if (gap.separation > query->margin || gap.grazing) {
            continue;
        }
        if (gap.kind == GAP_ALONG_FACE_NORMAL) {
            add_underside(&search, -FLT_MAX);
        } else {
            touch_at_edge(&search, &gap);
        }
    }
    // The nearest point of all is outward by definition, even when rounding says otherwise.
    const ground_contact *spare = &search.set_aside;
    float limit = face_tuning_of(&query->body.form).flat_sided ? float_min(search.deepest, 0) - 0.001f
                                                               : search.deepest - 5 * search.slack;
    if (spare->separation < limit) {
        search.face_index = spare->face_index;
        add_contact(&search, spare->normal, spare->on_ground, spare->separation, false);
    }
}
