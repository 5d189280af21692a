// Makes manifolds from the ground's contact points, and finds the way out for a shape that is buried.
#include "common/terrain/terrain_collide.h"

#include "common/terrain/contacts.h"
#include "common/terrain/faces.h"

#include <float.h>

enum {
    NO_GROUP = TERRAIN_MAX_MANIFOLDS,
    POINTS_CHECKED_FOR_REPEATS = 16,
};

// A point this far above the deepest counts for half as much.
#define CARRYING_METRES 0.0001f
#define SAME_POINT_METRES 0.0005f
// How far a buried shape looks for the nearest open space before it settles for going straight up.
#define ESCAPE_SEARCH_METRES 8.0

// `height` is that of the shape's centre above the plane.
static uint32_t touch_plane(const contact_query *query, far_vec3 normal, float height, manifold *touch) {
    polygon underside;
    underside.count = shape_underside(&query->body, normal, underside.corners);
    float radius = query->body.form.radius;
    *touch = (manifold){.normal = vec3_sub(vec3(0, 0, 0), normal)};
    for (uint32_t i = 0; i < underside.count; i++) {
        float separation = height + vec3_dot(normal, underside.corners[i]) - radius;
        if (separation <= query->margin) {
            touch->points[touch->count++] = (manifold_point){
                vec3_add_scaled(underside.corners[i], normal, -radius - separation / 2), separation};
        }
    }
    return touch->count > 0;
}

static uint32_t touch_smooth_plane(const contact_query *query, const ground_plane *plane, manifold *touch) {
    dvec3 normal = plane_normal(plane);
    dvec3 centre = query->centre;
    double height = (centre.y - plane_height(plane, centre.x, centre.z)) * normal.y;
    uint32_t count = touch_plane(query, dvec3_rounded(normal),
                                 float_max((float)height, -2 * TERRAIN_MAX_SHAPE_METRES), touch);
    touch->material = ground_material_at(query->here, centre.x, centre.z);
    return count;
}

typedef struct {
    far_vec3 point, normal;
    float distance;
} way_out;

static void keep_nearest_way_out(void *context, const face *found) {
    way_out *nearest = context;
    float height = face_height(found, vec3(0, 0, 0));
    if (height > 0.001f || -height > nearest->distance) {
        return;
    }
    far_vec3 point = face_nearest(found, vec3(0, 0, 0));
    // Upwards wins a tie.
    float distance = vec3_length(point) - 1e-4f * found->normal.y;
    if (distance < nearest->distance) {
        bool straight = vec3_length(point) < 1e-4f - height;
        *nearest =
            (way_out){point, straight ? found->normal : vec3_normalize_or(point, found->normal), distance};
    }
}

// For a shape whose centre is in the ground.
static uint32_t touch_way_out(const contact_query *query, const far_position *centre, manifold *touch) {
    way_out nearest = {.distance = FLT_MAX};
    bool found = false;
    for (int shift = 2; !found && shift >= 0; shift--) {
        double reach = ESCAPE_SEARCH_METRES / (1 << 2 * shift);
        find_faces(&(face_search){query->here, aabb_around(query->centre, (dvec3){reach, reach, reach}),
                                  query->centre, keep_nearest_way_out, &nearest});
        found = (double)nearest.distance < reach;
    }
    if (!found) {
        far_position above = *centre;
        terrain_lift_to_surface(query->here->view, &above);
        float depth = float_min(position_axis_offset(centre, &above, 1), 2 * TERRAIN_MAX_SHAPE_METRES);
        nearest = (way_out){{0, depth, 0}, {0, 1, 0}};
    }
    uint32_t count = touch_plane(query, nearest.normal, -vec3_dot(nearest.normal, nearest.point), touch);
    touch->material = locale_material(query->here, query->centre);
    return count;
}

// The deepest contact that has no group, or NULL. A face's own normal wins a tie.
static const ground_contact *next_leader(const terrain_view *view) {
    const ground_contact *leader = NULL;
    float least = FLT_MAX;
    for (size_t i = 0; i < view->contacts.count; i++) {
        const ground_contact *contact = &view->contacts.items[i];
        float rank = contact->separation - (contact->on_face ? 1e-4f : 0);
        if (contact->group == NO_GROUP && rank < least) {
            leader = contact;
            least = rank;
        }
    }
    return leader;
}

// False when the angle leaves too many groups.
static bool group_contacts(terrain_view *view, float radians, const ground_contact *leaders[],
                           uint32_t *count) {
    for (size_t i = 0; i < view->contacts.count; i++) {
        view->contacts.items[i].group = NO_GROUP;
    }
    *count = 0;
    for (const ground_contact *leader = next_leader(view); leader; leader = next_leader(view)) {
        if (*count == TERRAIN_MAX_MANIFOLDS) {
            return false;
        }
        for (size_t i = 0; i < view->contacts.count; i++) {
            ground_contact *contact = &view->contacts.items[i];
            far_vec3 turn = vec3_sub(contact->normal, leader->normal);
            if (contact == leader ||
                (contact->group == NO_GROUP && vec3_dot(turn, turn) <= radians * radians)) {
                contact->group = *count;
            }
        }
        leaders[(*count)++] = leader;
    }
    return true;
}

static void add_point(terrain_view *view, const ground_contact *contact) {
    manifold_point added = {vec3_add_scaled(contact->on_ground, contact->normal, contact->separation / 2),
                            contact->separation};
    for (size_t i = 0; i < view->points.count && i < POINTS_CHECKED_FOR_REPEATS; i++) {
        far_vec3 apart = vec3_sub(view->points.items[i].point, added.point);
        if (vec3_dot(apart, apart) < SAME_POINT_METRES * SAME_POINT_METRES) {
            return;
        }
    }
    ARRAY_PUSH(view->points, added);
}

// The material under the middle of the points, or if there is a gap there, under the deepest.
static uint16_t material_under(const contact_query *query, const manifold *touch,
                               const ground_contact *leader) {
    const locale *here = query->here;
    far_vec3 sum = {0};
    for (uint32_t i = 0; i < touch->count; i++) {
        const manifold_point *point = &touch->points[i];
        sum = vec3_add(sum, vec3_add_scaled(point->point, touch->normal, point->separation / 2 + 0.01f));
    }
    uint16_t id = locale_material(here, dvec3_add_scaled(query->centre, dvec3_of(sum), 1.0 / touch->count));
    if (!material_is_solid(here->ground, id) || !leader->on_face) {
        id = face_material(here, query->centre, &here->view->faces.items[leader->face_index],
                           leader->on_ground);
    }
    return id;
}

// How much a point would add to the reach of the one, two or three that `touch` has.
static float reach_gained(const manifold *touch, far_vec3 point) {
    float twice_area = 0;
    float signed_sum = 0;
    for (uint32_t i = 0; i < touch->count; i++) {
        far_vec3 from = vec3_sub(touch->points[i].point, point);
        far_vec3 to = vec3_sub(touch->points[(i + 1) % touch->count].point, point);
        float part = touch->count == 1 ? vec3_dot(from, from) : vec3_dot(vec3_cross(from, to), touch->normal);
        twice_area += float_abs(part);
        signed_sum += touch->count == 1 ? 0 : part;
    }
    return twice_area - float_abs(signed_sum);
}

// On ground that is nearly but not quite flat, the widest points are often a hair above it. A box that
// was given those would rock between them and the ones that carry it, so depth counts as well as spread.
static void choose_points(const manifold_point *points, uint32_t count, manifold *touch) {
    touch->points[0] = points[0];
    for (touch->count = 1; touch->count < MANIFOLD_MAX_POINTS; touch->count++) {
        uint32_t best = 0;
        float to_beat = 0;
        for (uint32_t i = 1; i < count; i++) {
            float above =
                float_max(points[i].separation - float_max(points[0].separation, 0), 0) / CARRYING_METRES;
            float gain = reach_gained(touch, points[i].point);
            if (gain > 1e-6f && gain / (1 + above * above) > to_beat) {
                best = i;
                to_beat = gain / (1 + above * above);
            }
        }
        if (best == 0) {
            return;
        }
        touch->points[touch->count] = points[best];
    }
}

static void make_manifold(const contact_query *query, const ground_contact *leader, manifold *touch) {
    terrain_view *view = query->here->view;
    const shape *form = &query->body.form;
    bool has_one_point = shape_core(form) == CORE_POINT;
    far_vec3 turns = {0};
    float members = 0;
    view->points.count = 0;
    add_point(view, leader);
    for (size_t i = 0; !has_one_point && i < view->contacts.count; i++) {
        const ground_contact *contact = &view->contacts.items[i];
        if (contact->group == leader->group) {
            add_point(view, contact);
            turns = vec3_add(turns, vec3_sub(contact->normal, leader->normal));
            members++;
        }
    }
    // The mean does not jump, as the deepest point's normal would, when a box rocks.
    far_vec3 normal =
        face_tuning_of(form).flat_sided && !vec3_is_zero(turns)
            ? vec3_normalize_or(vec3_add_scaled(leader->normal, turns, 1 / members), leader->normal)
            : leader->normal;
    *touch = (manifold){.normal = vec3_sub(vec3(0, 0, 0), normal)};
    bool uneven = !vec3_is_zero(turns) && view->points.count > MANIFOLD_MAX_POINTS;
    (uneven ? choose_points : manifold_reduce)(view->points.items, (uint32_t)view->points.count, touch);
    touch->material = material_under(query, touch, leader);
}

static uint32_t touch_faces(const contact_query *query, manifold touches[TERRAIN_MAX_MANIFOLDS]) {
    find_near_faces(query);
    find_contacts(query);
    const ground_contact *leaders[TERRAIN_MAX_MANIFOLDS];
    uint32_t count = 0;
    float radians = face_tuning_of(&query->body.form).group_radians;
    while (!group_contacts(query->here->view, radians, leaders, &count)) {
        radians *= 1.5f;
    }
    for (uint32_t i = 0; i < count; i++) {
        make_manifold(query, leaders[i], &touches[i]);
    }
    return count;
}

static uint32_t touch_ground(const contact_query *query, const far_position *frame, far_vec3 centre,
                             manifold touches[TERRAIN_MAX_MANIFOLDS]) {
    const locale *here = query->here;
    aabb area = aabb_around(query->centre, contact_reach(query));
    if (locale_has_voxels(here, &area)) {
        if (locale_is_solid(here, query->centre)) {
            far_position buried = position_moved(*frame, centre);
            return touch_way_out(query, &buried, touches);
        }
        return touch_faces(query, touches);
    }
    if (!here->ground->firm || area.low.y > here->ground->highest - here->altitude) {
        return 0;
    }
    ground_patch patch = ground_patch_under(here, &area);
    if (patch.planar) {
        return touch_smooth_plane(query, &patch.plane, touches);
    }
    if (query->centre.y < patch.high) {
        ground_plane plane = ground_plane_at(here, query->centre.x, query->centre.z);
        if (query->centre.y < plane_height(&plane, query->centre.x, query->centre.z)) {
            return touch_smooth_plane(query, &plane, touches);
        }
    }
    return area.low.y > patch.high ? 0 : touch_faces(query, touches);
}

uint32_t terrain_collide(terrain_view *view, const far_position *frame, const placed_shape *body,
                         float margin, manifold touches[TERRAIN_MAX_MANIFOLDS]) {
    dvec3 point;
    locale here = locale_of(view, frame, &point);
    contact_query query = contact_query_of(&here, point, body, margin);
    uint32_t count = touch_ground(&query, frame, body->centre, touches);
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t k = 0; k < touches[i].count; k++) {
            touches[i].points[k].point = vec3_add(touches[i].points[k].point, body->centre);
        }
    }
    return count;
}

bool terrain_overlaps(terrain_view *view, const far_position *frame, const placed_shape *body) {
    dvec3 point;
    locale here = locale_of(view, frame, &point);
    contact_query query = contact_query_of(&here, point, body, 0);
    if (locale_is_solid(&here, query.centre)) {
        return true;
    }
    find_near_faces(&query);
    for (size_t i = 0; i < view->faces.count; i++) {
        if (face_cuts_shape(&view->faces.items[i], &query.body)) {
            return true;
        }
    }
    return false;
}
