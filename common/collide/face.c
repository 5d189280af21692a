// Where a point stands to one face.
#include "common/collide/face.h"

#include "common/collide/geometry.h"

#include <float.h>

bool face_covers(const face *surface, far_vec3 point, float slack) {
    for (uint32_t edge = 0; edge < 3; edge++) {
        far_vec3 outward = face_edge_outward(surface, edge);
        float beyond = vec3_dot(outward, vec3_sub(point, surface->corners[edge].at));
        if (beyond > 0 && beyond * beyond > slack * slack * vec3_dot(outward, outward)) {
            return false;
        }
    }
    return true;
}

far_vec3 face_nearest_on_edge(const face *surface, uint32_t edge, far_vec3 point) {
    far_vec3 from = surface->corners[edge].at;
    far_vec3 to = surface->corners[next_corner(edge)].at;
    return vec3_lerp(from, to, segment_nearest(from, to, point));
}

far_vec3 face_nearest(const face *surface, far_vec3 point) {
    if (face_covers(surface, point, 0)) {
        return vec3_add_scaled(point, surface->normal, -face_height(surface, point));
    }
    far_vec3 nearest = surface->corners[0].at;
    float least = FLT_MAX;
    for (uint32_t edge = 0; edge < 3; edge++) {
        far_vec3 on_edge = face_nearest_on_edge(surface, edge, point);
        far_vec3 apart = vec3_sub(point, on_edge);
        if (vec3_dot(apart, apart) < least) {
            least = vec3_dot(apart, apart);
            nearest = on_edge;
        }
    }
    return nearest;
}
