// Sweeps a shape through the faces along its way. Most hits are on the inside of a face and come in closed
// form; only a face that could still be met sooner, at its rim, needs a general convex cast.
#include "common/terrain/terrain_collide.h"

#include "common/collide/convex.h"
#include "common/collide/geometry.h"
#include "common/terrain/faces.h"
#include "common/terrain/route.h"

#define LEG_METRES 4.0
#define STOPPING_GAP_METRES (CAST_TOLERANCE / 2)

// One leg, in the frame of the shape's centre at its start.
typedef struct {
    const placed_shape *body;
    far_vec3 travel;
    float slack;
    const face *struck; // NULL until there is a hit
    cast_hit hit;
} terrain_cast;

// When the shape comes within the stopping gap of the face's plane, or more than 1 if it cannot hit it.
static float plane_time(const terrain_cast *moving, const face *ground) {
    float closing = -vec3_dot(ground->normal, moving->travel);
    float height = ground->height;
    float extent = shape_extent(moving->body, ground->normal);
    float gap = height - extent;
    bool sliding = closing <= moving->slack / 2 && gap - closing > -moving->slack;
    if (closing <= 0 || sliding || gap - closing > STOPPING_GAP_METRES || height + extent < 0) {
        return 2;
    }
    return float_clamp((gap - STOPPING_GAP_METRES) / closing, 0, 1);
}

static void keep_faces_ahead(const terrain_cast *moving, face_array *faces) {
    size_t kept = 0;
    for (size_t i = 0; i < faces->count; i++) {
        if (plane_time(moving, &faces->items[i]) <= 1) {
            faces->items[kept++] = faces->items[i];
        }
    }
    faces->count = kept;
}

// Keeps what is over or under the face.
static void face_clip(const face *ground, polygon *outline, float slack) {
    bool covered = true;
    for (uint32_t i = 0; covered && i < outline->count; i++) {
        covered = face_covers(ground, outline->corners[i], slack);
    }
    for (uint32_t edge = 0; !covered && outline->count && edge < 3; edge++) {
        far_vec3 outward = face_edge_outward(ground, edge);
        polygon_clip(outline, outward,
                     vec3_dot(outward, ground->corners[edge].at) + slack * vec3_length(outward));
    }
}

static bool is_sooner(const terrain_cast *moving, float fraction) {
    return !moving->struck || fraction < moving->hit.fraction;
}

static void hit_inside(terrain_cast *moving, const face *ground) {
    float fraction = plane_time(moving, ground);
    if (!is_sooner(moving, fraction) || face_plane_gap(ground, moving->body) < -moving->slack) {
        return;
    }
    polygon underside;
    underside.count = shape_underside(moving->body, ground->normal, underside.corners);
    for (uint32_t i = 0; i < underside.count; i++) {
        underside.corners[i] = vec3_add_scaled(underside.corners[i], moving->travel, fraction);
    }
    if (underside.count == 2) {
        // A standing capsule can touch with its lower end alone.
        float rise = vec3_dot(ground->normal, vec3_sub(underside.corners[1], underside.corners[0]));
        if (float_abs(rise) > moving->body->form.half_extents.y) {
            underside.corners[0] = underside.corners[rise < 0];
            underside.count = 1;
            if (!face_covers(ground, underside.corners[0], moving->slack)) {
                return;
            }
        }
    }
    face_clip(ground, &underside, face_tuning_of(&moving->body->form).sweep_slacks * moving->slack);
    far_vec3 sum = {0};
    float touching = 0;
    for (uint32_t i = 0; i < underside.count; i++) {
        float height = face_height(ground, underside.corners[i]);
        if (height - moving->body->form.radius <= 0.75f * CAST_TOLERANCE) {
            sum = vec3_add(sum, vec3_add_scaled(underside.corners[i], ground->normal, -height));
            touching++;
        }
    }
    if (touching > 0) {
        moving->struck = ground;
        moving->hit = (cast_hit){fraction, vec3_scale(sum, 1 / touching), ground->normal};
    }
}

// True when the whole face stays behind the shape, along a unit direction, until `fraction`.
static bool stays_behind(const terrain_cast *moving, const face *ground, far_vec3 direction, float fraction) {
    float rear = float_min(0, vec3_dot(direction, moving->travel) * fraction) -
                 shape_extent(moving->body, direction) + moving->slack;
    for (uint32_t i = 0; i < 3; i++) {
        if (vec3_dot(direction, ground->corners[i].at) > rear) {
            return false;
        }
    }
    return true;
}

static bool is_out_of_the_way(const terrain_cast *moving, const face *ground) {
    float fraction = moving->struck ? moving->hit.fraction : 1;
    if (moving->struck && stays_behind(moving, ground, moving->hit.normal, fraction)) {
        return true;
    }
    for (uint32_t edge = 0; edge < 3; edge++) {
        far_vec3 outward = vec3_normalize_or(face_edge_outward(ground, edge), ground->normal);
        if (stays_behind(moving, ground, outward, fraction)) {
            return true;
        }
    }
    return false;
}

static bool cast_at_triangle(const terrain_cast *moving, const convex *target, cast_hit *hit) {
    convex mover = convex_of_shape(moving->body);
    if (!convex_cast(&mover, moving->travel, target, hit)) {
        return false;
    }
    if (!hit->started_inside) {
        return true;
    }
    // They touch, which is allowed. A slightly smaller shape tells whether the travel goes deeper.
    placed_shape smaller = *moving->body;
    smaller.form =
        shape_shrunk(&smaller.form, float_min(3 * moving->slack, shape_inner_radius(&smaller.form) / 2));
    mover = convex_of_shape(&smaller);
    bool struck = convex_cast(&mover, moving->travel, target, hit);
    hit->started_inside = false;
    return struck;
}

static void hit_rim(terrain_cast *moving, const face *ground) {
    if (ground == moving->struck || !is_sooner(moving, plane_time(moving, ground)) ||
        is_out_of_the_way(moving, ground)) {
        return;
    }
    convex target = convex_of_triangle(ground->corners[0].at, ground->corners[1].at, ground->corners[2].at);
    cast_hit hit;
    if (cast_at_triangle(moving, &target, &hit) && is_sooner(moving, hit.fraction)) {
        moving->struck = ground;
        moving->hit = hit;
    }
}

static bool report_inside(terrain_view *view, const far_position *frame, const placed_shape *mover,
                          far_vec3 travel, cast_hit *hit) {
    manifold touches[TERRAIN_MAX_MANIFOLDS];
    *hit = (cast_hit){0, mover->centre, vec3_normalize_or(vec3_negate(travel), vec3(0, 1, 0)), true,
                      .material = view->ground->def.material};
    if (terrain_collide(view, frame, mover, 0, touches) > 0) {
        const manifold_point *point = &touches[0].points[0];
        hit->point = vec3_add_scaled(point->point, touches[0].normal, point->separation / 2);
        hit->normal = vec3_sub(vec3(0, 0, 0), touches[0].normal);
        hit->material = touches[0].material;
    }
    return true;
}

bool terrain_cast_shape(terrain_view *view, const far_position *frame, const placed_shape *mover,
                        far_vec3 travel, cast_hit *hit) {
    dvec3 point;
    locale here = locale_of(view, frame, &point);
    face_search search = face_search_around(&here, point, mover, CAST_TOLERANCE);
    if (locale_is_solid(&here, search.centre)) {
        return report_inside(view, frame, mover, travel, hit);
    }
    dvec3 reach = reach_around(mover, 0);
    route way = route_of(&here, search.centre, dvec3_of(travel), reach,
                         double_max(LEG_METRES, double_max(reach.x, double_max(reach.y, reach.z))));
    for (route_leg leg; route_next(&way, &leg);) {
        search.area = leg.area;
        search.centre = dvec3_add_scaled(way.start, way.travel, leg.from);
        search.probe.path = dvec3_rounded(dvec3_scale(way.travel, leg.to - leg.from));
        find_faces(&search);
        if (leg.from == 0 && faces_cut_shape(&view->batch, &search.probe.body)) {
            return report_inside(view, frame, mover, travel, hit);
        }
        terrain_cast moving = {&search.probe.body, search.probe.path, shape_slack(&mover->form)};
        face_array *faces = &view->batch.faces;
        keep_faces_ahead(&moving, faces);
        for (size_t i = 0; i < faces->count; i++) {
            hit_inside(&moving, &faces->items[i]);
        }
        for (size_t i = 0; i < faces->count; i++) {
            hit_rim(&moving, &faces->items[i]);
        }
        if (moving.struck) {
            *hit = (cast_hit){
                (float)(leg.from + (leg.to - leg.from) * (double)moving.hit.fraction),
                dvec3_rounded(dvec3_add(dvec3_sub(search.centre, point), dvec3_of(moving.hit.point))),
                moving.hit.normal, .material = face_material(&search, moving.struck, moving.hit.point)};
            return true;
        }
    }
    return false;
}
