// What an application can ask about the terrain, and rays against what is in view.
#include "common/terrain/terrain_collide.h"
#include "protocol/client/client_state.h"

_Static_assert((int)FAR_TERRAIN_FLAT == TERRAIN_FLAT && (int)FAR_TERRAIN_HILLS == TERRAIN_HILLS &&
                   (int)FAR_TERRAIN_VOXEL == TERRAIN_VOXEL &&
                   (int)FAR_TERRAIN_HEIGHTMAP == TERRAIN_HEIGHTMAP && (int)FAR_TERRAIN_GAME == TERRAIN_GAME &&
                   FAR_CHUNK_VOXELS == CHUNK_VOXELS && sizeof(far_voxel) == sizeof(voxel) &&
                   sizeof((far_material){0}.name) == MATERIAL_NAME_BYTES,
               "the public header repeats these");

static bool is_connected(const far_client *client) {
    return far_client_get_state(client) == FAR_CLIENT_CONNECTED;
}

bool far_client_get_terrain(const far_client *client, far_terrain_info *info) {
    if (!is_connected(client)) {
        return false;
    }
    const landscape *land = &client->session->land;
    return copy_sized(info,
                      &(far_terrain_info){.size = sizeof *info,
                                          .type = (far_terrain_type)client->session->world.ground.type,
                                          .available = land->ground != NULL,
                                          .edits_complete = land->placed && land->edits_complete &&
                                                            chunk_equal(land->centre, land->edits_centre),
                                          .window_columns = client->session->world.window.columns,
                                          .window_slots = window_shape_size(land->form),
                                          .window_centre = {land->centre.along[0], land->centre.along[1],
                                                            land->centre.along[2]}});
}

bool far_client_get_material(const far_client *client, uint16_t id, far_material *found) {
    if (!is_connected(client)) {
        return false;
    }
    material entry = material_find(&client->session->world.materials, id);
    far_material whole = {sizeof whole,
                          id,
                          entry.solid,
                          entry.friction,
                          entry.restitution,
                          entry.grip,
                          .rolling_resistance = entry.rolling_resistance};
    memcpy(whole.name, entry.name, sizeof whole.name);
    return copy_sized(found, &whole);
}

bool far_client_find_material(const far_client *client, const char *name, far_material *found) {
    uint16_t id = 0;
    return is_connected(client) && material_id_of_name(&client->session->world.materials, name, &id) &&
           far_client_get_material(client, id, found);
}

static bool check_connected(far_client *client) {
    return is_connected(client) || client_refuse(client, "the client is not connected");
}

static bool check_terrain(far_client *client) {
    if (!check_connected(client)) {
        return false;
    }
    return client->session->land.ground ||
           client_refuse(client, client->session->world.ground.type == TERRAIN_GAME
                                     ? "rules: this world's terrain needs the game's generator"
                                     : "terrain_file: this world's heightmap needs that callback");
}

bool far_client_voxel(far_client *client, const int64_t metres[3], far_voxel *value) {
    FOR_AXES (axis) {
        if (metres[axis] < -METRE_LIMIT || metres[axis] >= METRE_LIMIT) {
            return client_refuse(client, "metres: outside the world");
        }
    }
    if (!check_terrain(client)) {
        return false;
    }
    voxel found = terrain_voxel(client->session->land.reader, metres);
    *value = (far_voxel){found.material, found.game};
    return true;
}

bool far_client_read_chunk(far_client *client, const int64_t chunk[3], far_voxel *voxels) {
    if (!chunk_is_in_range(chunk_from_array(chunk))) {
        return client_refuse(client, "chunk: outside the world");
    }
    if (!check_terrain(client)) {
        return false;
    }
    // The two types are alike, but C does not let one be written through the other.
    voxel *read = memory_alloc(CHUNK_VOXELS * sizeof *read);
    terrain_read_chunk(client->session->land.reader, chunk_from_array(chunk), read);
    memcpy(voxels, read, CHUNK_VOXELS * sizeof *read);
    memory_free(read);
    return true;
}

bool far_client_chunk_is_edited(const far_client *client, const int64_t chunk[3]) {
    return is_connected(client) && client->session->land.ground &&
           chunk_is_in_range(chunk_from_array(chunk)) &&
           terrain_chunk_digest(client->session->land.ground, chunk_from_array(chunk)) != 0;
}

bool far_client_ground(far_client *client, const far_position *at, far_ground *ground) {
    if (!position_is_valid(at)) {
        return client_refuse(client, "at: not a valid position");
    }
    if (!check_terrain(client)) {
        return false;
    }
    // It is asked from the origin's level, since `at` may be too far above or below for an exact answer.
    terrain_view *reader = client->session->land.reader;
    far_position surface = *at;
    const far_position level = position_of_metres(client->session->world.origin);
    surface.chunk[1] = level.chunk[1];
    ground_sample sample;
    if (!terrain_ground_at(reader, &surface, &sample)) {
        return client_refuse(client, "this terrain has no smooth ground");
    }
    (void)position_move_lattice(&surface,
                                (int64_t[3]){0, (int64_t)(sample.height * (double)LATTICE_PER_METRE), 0});
    double offset[3];
    position_offset_double(at, &surface, offset);
    return copy_sized(ground,
                      &(far_ground){sizeof *ground, sample.material, surface, offset[1], sample.normal}) ||
           client_refuse(client, "size: set it to sizeof(far_ground)");
}

static bool take_ray(far_client *client, const far_ray *given, far_ray *ray) {
    if (!copy_sized(ray, given)) {
        return client_refuse(client, "size: set it to sizeof(far_ray)");
    }
    if (!position_is_valid(&ray->from)) {
        return client_refuse(client, "from: not a valid position");
    }
    if (!float_within(ray->distance, 0, TERRAIN_MAX_TRAVEL_METRES)) {
        return client_refuse(client, "distance: must be from 0 to 100,000");
    }
    const double parts[3] = {(double)ray->direction.x, (double)ray->direction.y, (double)ray->direction.z};
    double length = __builtin_sqrt(parts[0] * parts[0] + parts[1] * parts[1] + parts[2] * parts[2]);
    if (!__builtin_isfinite(length) || length == 0) {
        return client_refuse(client, "direction: must be finite, and not 0");
    }
    ray->direction = vec3((float)(parts[0] / length), (float)(parts[1] / length), (float)(parts[2] / length));
    return ray->ignore_terrain ? check_connected(client) : check_terrain(client);
}

static void offer_hit(far_ray_hit *best, far_id entity, const far_position *frame, float distance,
                      const cast_hit *hit) {
    if (!best->hit || distance < best->distance) {
        *best = (far_ray_hit){sizeof *best,
                              true,
                              hit->started_inside,
                              hit->material,
                              entity,
                              distance,
                              position_moved(*frame, hit->point),
                              hit->normal};
    }
}

// Only the stretch of the ray that passes the body is tested, so that floats stay fine at any range.
static void cast_at_entity(const far_client *client, const far_ray *ray, const snapshot_entity *known,
                           far_ray_hit *best) {
    const shape *form = &known->def->body.form;
    body_state drawn = picture_pose(client, known).state;
    far_vec3 offset = position_offset(&ray->from, &drawn.position);
    float along = vec3_dot(offset, ray->direction);
    float reach = shape_outer_radius(form) + 1;
    float start = float_max(along - reach, 0);
    float length = float_min(along + reach, best->hit ? best->distance : ray->distance) - start;
    if (length < 0 || vec3_length(vec3_add_scaled(offset, ray->direction, -along)) > reach) {
        return;
    }
    far_position frame = position_moved(ray->from, vec3_scale(ray->direction, start));
    placed_shape target = shape_place_near(form, &drawn.position, drawn.rotation, &frame, length + 1);
    cast_hit hit = {0};
    if (cast_ray(vec3(0, 0, 0), vec3_scale(ray->direction, length), &target, &hit)) {
        offer_hit(best, known->id, &frame, start + hit.fraction * length, &hit);
    }
}

bool far_client_raycast(far_client *client, const far_ray *ray, far_ray_hit *hit) {
    far_ray cast = {.size = sizeof cast};
    if (!take_ray(client, ray, &cast)) {
        return false;
    }
    const client_session *session = client->session;
    far_ray_hit best = {.size = sizeof best};
    cast_hit ground;
    if (!cast.ignore_terrain && terrain_cast_ray(session->land.reader, &cast.from,
                                                 vec3_scale(cast.direction, cast.distance), &ground)) {
        offer_hit(&best, 0, &cast.from, ground.fraction * cast.distance, &ground);
    }
    for (size_t i = 0; !cast.ignore_entities && i < far_client_entity_count(client); i++) {
        const snapshot_entity *known = entity_in_view_at(client, i);
        if (known->id != cast.ignore_entity && !known->def->body.sensor) {
            cast_at_entity(client, &cast, known, &best);
        }
    }
    return copy_sized(hit, &best) || client_refuse(client, "size: set it to sizeof(far_ray_hit)");
}
