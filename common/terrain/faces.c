// Chooses where the faces around a shape come from, and says what they are made of.
#include "common/terrain/faces.h"

void find_faces(const face_search *search) {
    search->here->view->batch.faces.count = 0;
    if (locale_has_voxels(search->here, &search->area)) {
        (void)add_voxel_faces(search, false);
    } else if (search->here->ground->firm) {
        ground_patch patch = read_surface(search);
        add_surface_faces(search, &patch, false);
    }
}

uint16_t face_material(const face_search *search, const face *ground, far_vec3 point) {
    const float depth = 0.001f;
    const locale *here = search->here;
    far_vec3 sum = vec3_add(vec3_add(ground->corners[0].at, ground->corners[1].at), ground->corners[2].at);
    far_vec3 inward = vec3_limit(vec3_sub(vec3_scale(sum, 1.0f / 3), point), 10 * depth);
    far_vec3 probe = vec3_add_scaled(vec3_add(point, inward), ground->normal, -depth);
    uint16_t id = locale_material(here, dvec3_add(search->centre, dvec3_of(probe)));
    // Smooth ground can be thinner than the probe is deep.
    return material_is_solid(here->ground, id) ? id : here->ground->def.material;
}
