// Meets a shape with the ground: as one plane where it is that, and otherwise face by face. Also finds the
// way out for a shape that is buried.
#include "common/terrain/terrain_collide.h"

#include "common/terrain/faces.h"

#include <float.h>

// How far a buried shape looks for the nearest open space before it settles for going straight up.
#define ESCAPE_SEARCH_METRES 8.0f

// `height` is that of the shape's centre above the plane, which is known for the first `known` of the path.
static uint32_t touch_plane(const face_probe *probe, far_vec3 normal, float height, float known,
                            manifold *touch) {
    far_vec3 corners[MANIFOLD_MAX_POINTS];
    uint32_t count = shape_underside(&probe->body, normal, corners);
    float radius = probe->body.form.radius;
    float closing = float_max(-vec3_dot(normal, probe->path), 0);
    *touch = (manifold){.normal = vec3_sub(vec3(0, 0, 0), normal)};
    bool reached = false;
    bool reached_past_known = false;
    for (uint32_t i = 0; i < count; i++) {
        float separation = height + vec3_dot(normal, corners[i]) - radius;
        if (separation - closing <= probe->margin) {
            touch->points[touch->count++] = (manifold_point){
                vec3_add_scaled(corners[i], normal, -radius - least_gap(separation, closing) / 2),
                separation};
            reached |= separation <= known * closing + CAST_TOLERANCE;
            reached_past_known |= separation < closing;
        }
    }
    return touch->count > 0 && (reached || !reached_past_known);
}

static uint32_t touch_smooth_plane(const face_search *search, const ground_plane *plane, float known,
                                   manifold *touch) {
    dvec3 normal = plane_normal(plane);
    dvec3 centre = search->centre;
    double height = (centre.y - plane_height(plane, centre.x, centre.z)) * normal.y;
    uint32_t count = touch_plane(&search->probe, dvec3_rounded(normal),
                                 float_max((float)height, -2 * TERRAIN_MAX_SHAPE_METRES), known, touch);
    touch->material = ground_material_at(search->here, centre.x, centre.z);
    return count;
}

static far_vec3 middle_of(const manifold *touch) {
    far_vec3 sum = {0};
    for (uint32_t i = 0; i < touch->count; i++) {
        sum = vec3_add(sum, touch->points[i].point);
    }
    return vec3_scale(sum, 1 / (float)touch->count);
}

// Its material is that under the middle of the points, when the lowest of them lands.
static uint32_t touch_voxel_floor(const face_search *search, int32_t floor_height, float known,
                                  manifold *touch) {
    const face_probe *probe = &search->probe;
    if (!touch_plane(probe, vec3(0, 1, 0), (float)(search->centre.y - floor_height), known, touch)) {
        return 0;
    }
    float gap = least_separation(touch);
    float when = gap > probe->margin && probe->path.y < 0 ? float_min(gap / -probe->path.y, known) : 0;
    dvec3 under = dvec3_add(search->centre, dvec3_of(vec3_add_scaled(middle_of(touch), probe->path, when)));
    under.y = floor_height - 0.5;
    touch->material = locale_material(search->here, under);
    return 1;
}

typedef struct {
    far_vec3 point, normal;
    float distance;
} way_out;

static void keep_nearest_way_out(way_out *nearest, const face *found) {
    if (found->height > 0.001f || -found->height > nearest->distance) {
        return;
    }
    far_vec3 point = face_nearest(found, vec3(0, 0, 0));
    // Upwards wins a tie.
    float distance = vec3_length(point) - 1e-4f * found->normal.y;
    if (distance < nearest->distance) {
        bool straight = vec3_length(point) < 1e-4f - found->height;
        *nearest =
            (way_out){point, straight ? found->normal : vec3_normalize_or(point, found->normal), distance};
    }
}

// For a shape whose centre is in the ground.
static uint32_t touch_way_out(const face_search *search, const far_position *centre, manifold *touch) {
    const locale *here = search->here;
    const face_array *faces = &here->view->batch.faces;
    way_out nearest = {.distance = FLT_MAX};
    bool found = false;
    for (int shift = 2; !found && shift >= 0; shift--) {
        float reach = ESCAPE_SEARCH_METRES / (float)(1 << 2 * shift);
        const placed_shape ball = {shape_sphere(reach), {0}, basis_of(QUAT_IDENTITY)};
        const face_search around = face_search_around(here, search->centre, &ball, 0);
        find_faces(&around);
        for (size_t i = 0; i < faces->count; i++) {
            keep_nearest_way_out(&nearest, &faces->items[i]);
        }
        found = nearest.distance < reach;
    }
    if (!found) {
        far_position above = *centre;
        terrain_lift_to_surface(here->view, &above);
        float depth = float_min(position_axis_offset(centre, &above, 1), 2 * TERRAIN_MAX_SHAPE_METRES);
        nearest = (way_out){{0, depth, 0}, {0, 1, 0}};
    }
    uint32_t count =
        touch_plane(&search->probe, nearest.normal, -vec3_dot(nearest.normal, nearest.point), 1, touch);
    touch->material = locale_material(here, search->centre);
    return count;
}

// The material under the middle of the points, or if there is a gap there, under the deepest.
static uint16_t material_under(const face_search *search, const manifold *touch, const face_contact *leader) {
    const locale *here = search->here;
    if (leader->on_face) {
        far_vec3 middle = vec3_add_scaled(middle_of(touch), search->probe.path, leader->when);
        float height = vec3_dot(leader->normal, vec3_sub(middle, leader->on_surface));
        far_vec3 under = vec3_add_scaled(middle, leader->normal, -height - 0.01f);
        uint16_t id = locale_material(here, dvec3_add(search->centre, dvec3_of(under)));
        if (material_is_solid(here->ground, id)) {
            return id;
        }
    }
    return face_material(search, &here->view->batch.faces.items[leader->face_index], leader->on_surface);
}

static uint32_t touch_faces(const face_search *search, bool has_voxels,
                            manifold touches[TERRAIN_MAX_MANIFOLDS]) {
    const terrain_def *def = &search->here->ground->def;
    bool one_material = !has_voxels && (def->type != TERRAIN_HEIGHTMAP || !def->map.samples->materials);
    const face_contact *leaders[TERRAIN_MAX_MANIFOLDS];
    uint32_t count = faces_collide(&search->here->view->batch, &search->probe, touches, leaders);
    for (uint32_t i = 0; i < count; i++) {
        touches[i].material = one_material ? def->material : material_under(search, &touches[i], leaders[i]);
    }
    return count;
}

// The search's area covers the first `known` of the path.
static uint32_t touch_ground(const face_search *search, float known, const far_position *frame,
                             far_vec3 centre, manifold touches[TERRAIN_MAX_MANIFOLDS]) {
    const locale *here = search->here;
    here->view->batch.faces.count = 0;
    if (locale_has_voxels(here, &search->area)) {
        const voxel_layout layout = add_voxel_faces(search, true);
        if (layout.kind == VOXELS_OPEN) {
            return 0;
        }
        if (layout.kind == VOXELS_FLOOR) {
            return touch_voxel_floor(search, layout.floor_height, known, touches);
        }
        if (locale_is_solid(here, search->centre)) {
            far_position buried = position_moved(*frame, centre);
            return touch_way_out(search, &buried, touches);
        }
        return touch_faces(search, true, touches);
    }
    if (!here->ground->firm || search->area.low.y > here->ground->highest - here->altitude) {
        return 0;
    }
    ground_patch patch = read_surface(search);
    if (search->area.low.y > patch.high) {
        return 0;
    }
    if (patch.planar) {
        return touch_smooth_plane(search, &patch.plane, known, touches);
    }
    if (search->centre.y < patch.high) {
        ground_plane plane = ground_plane_at(here, search->centre.x, search->centre.z);
        if (search->centre.y < plane_height(&plane, search->centre.x, search->centre.z)) {
            return touch_smooth_plane(search, &plane, known, touches);
        }
    }
    add_surface_faces(search, &patch, false);
    return touch_faces(search, false, touches);
}

uint32_t terrain_collide_moving(terrain_view *view, const far_position *frame, const placed_shape *body,
                                far_vec3 path, float margin, manifold touches[TERRAIN_MAX_MANIFOLDS]) {
    dvec3 point;
    locale here = locale_of(view, frame, &point);
    face_search search = face_search_around(&here, point, body, margin);
    search.probe.path = path;
    float square = vec3_dot(path, path);
    float known = square > TERRAIN_LOOK_AHEAD_METRES * TERRAIN_LOOK_AHEAD_METRES
                      ? TERRAIN_LOOK_AHEAD_METRES / float_sqrt(square)
                      : 1;
    far_vec3 ahead = vec3_scale(path, known);
    search.area.low = dvec3_add(search.area.low, dvec3_of(vec3_min(ahead, vec3(0, 0, 0))));
    search.area.high = dvec3_add(search.area.high, dvec3_of(vec3_max(ahead, vec3(0, 0, 0))));
    uint32_t count = touch_ground(&search, known, frame, body->centre, touches);
    for (uint32_t i = 0; !vec3_is_zero(body->centre) && i < count; i++) {
        for (uint32_t k = 0; k < touches[i].count; k++) {
            touches[i].points[k].point = vec3_add(touches[i].points[k].point, body->centre);
        }
    }
    return count;
}

uint32_t terrain_collide(terrain_view *view, const far_position *frame, const placed_shape *body,
                         float margin, manifold touches[TERRAIN_MAX_MANIFOLDS]) {
    return terrain_collide_moving(view, frame, body, vec3(0, 0, 0), margin, touches);
}

bool terrain_overlaps(terrain_view *view, const far_position *frame, const placed_shape *body) {
    dvec3 point;
    locale here = locale_of(view, frame, &point);
    const face_search search = face_search_around(&here, point, body, 0);
    if (locale_is_solid(&here, search.centre)) {
        return true;
    }
    find_faces(&search);
    return faces_cut_shape(&view->batch, &search.probe.body);
}
