// A world's queries: the scene's, with filters that know about entities.
#include "server/sim/query.h"

#include "server/sim/world_state.h"

typedef struct {
    const world *sim;
    query_filter wanted;
    uint16_t kind;

} filter_context;

static bool accept_entity(const void *context, uint32_t slot, const body_def *def) {
    const filter_context *filter = context;
    const query_filter *wanted = &filter->wanted;
    return (wanted->ignore_layers == 0 || (def->layer & ~wanted->ignore_layers)) &&

           (wanted->include_sensors || !def->sensor) &&
           (!wanted->kind || filter->sim->records.items[slot].kind == filter->kind) &&
           world_entity_in_slot(filter->sim, slot) != wanted->ignore_entity;
}

static bool is_rewound(const void *context, uint32_t slot) {
    const filter_context *filter = context;
    return pose_history_displaces(&filter->sim->history, slot);
}

static scene_filter make_filter(world *sim, const query_filter *wanted, filter_context *storage) {
    *storage = (filter_context){.sim = sim, .wanted = wanted ? *wanted : (query_filter){0}};
    wanted = &storage->wanted;
    bool no_such_kind = wanted->kind && !world_find_kind(sim, wanted->kind, &storage->kind);
    const posed_body_array *seen = wanted->seen_by ? pose_history_rewind(sim, *wanted->seen_by) : NULL;
    return (scene_filter){.ignore_terrain = wanted->ignore_terrain || (wanted->ignore_layers & LAYER_TERRAIN),
                          .ignore_bodies = wanted->ignore_bodies || no_such_kind,
                          .accept = accept_entity,
                          .posed = seen ? seen->items : NULL,
                          .posed_count = seen ? seen->count : 0,
                          .is_absent = seen ? is_rewound : NULL,
                          .context = storage};
}

bool query_check_travel(far_vec3 direction, float distance, failure *why) {
    if (!float_within(vec3_length(direction), 1e-9f, 1e18f)) {
        return refuse(why, FAILURE_INVALID, "direction", "direction must be finite and not zero");
    }
    return check_range(distance, 0, QUERY_MAX_METRES, "distance", why);
}

bool world_cast_shape(world *sim, const shape *form, const far_position *from, far_quat rotation,
                      far_vec3 direction, float distance, const query_filter *filter, query_hit *hit) {
    filter_context storage;
    scene_filter accepting = make_filter(sim, filter, &storage);
    const scene_cast_def cast = {form, *from, quat_normalize(rotation),
                                 vec3_normalize_or(direction, vec3(0, -1, 0)), distance};
    return scene_cast(sim->physics, 0, &cast, &accepting, hit);
}

bool world_cast_ray(world *sim, const far_position *from, far_vec3 direction, float distance,
                    const query_filter *filter, query_hit *hit) {
    return world_cast_shape(sim, NULL, from, QUAT_IDENTITY, direction, distance, filter, hit);
}

static bool is_kind_of_avatars(const world *sim, const char *kind) {
    bool found = strcmp(sim->settings.player.kind, kind) == 0;
    for (size_t i = 0; !found && i < sim->sessions.count; i++) {
        far_id avatar = sim->sessions.items[i].shown.avatar;
        found = entity_exists(sim, avatar) &&
                strcmp(world_kind_name(sim, entity_kind_number(sim, avatar)), kind) == 0;
    }
    return found;
}

bool world_check_rewind(const world *sim, const query_filter *filter, failure *why) {
    const rewind_settings *rewinding = &sim->settings.lag_compensation;
    if (!rewind_is_on(rewinding)) {
        return refuse(why, FAILURE_INVALID, "client",
                      "nothing is rewound, because the world file turns lag_compensation off");
    }
    if (filter->ignore_bodies) {
        return refuse(why, FAILURE_INVALID, "client",
                      "the query ignores entities, and terrain is not rewound");
    }
    return !filter->kind || rewind_lists_kind(rewinding, filter->kind) ||
           (rewinding->avatars && is_kind_of_avatars(sim, filter->kind)) ||
           refuse(why, FAILURE_INVALID, "kind",
                  "the kind \"%.40s\" is not rewound; list it in the world file's lag_compensation.kinds",
                  filter->kind);
}

bool world_cast_ray_as_seen(world *sim, uint64_t client_id, const far_position *from, far_vec3 direction,
                            float distance, const query_filter *filter, query_hit *hit) {
    query_filter rewound = filter ? *filter : (query_filter){0};
    rewound.seen_by = &client_id;
    return world_cast_ray(sim, from, direction, distance, &rewound, hit);
}

void world_overlap(world *sim, const shape *form, const far_position *at, far_quat rotation,
                   const query_filter *filter, u64_array *ids) {
    filter_context storage;
    scene_filter accepting = make_filter(sim, filter, &storage);
    scene_overlap(sim->physics, 0, form, at, quat_normalize(rotation), &accepting, ids);
}

void world_nearest(world *sim, const far_position *at, float radius, size_t limit, const query_filter *filter,
                   query_neighbour_array *found) {
    filter_context storage;
    scene_filter accepting = make_filter(sim, filter, &storage);
    scene_nearest(sim->physics, 0, at, float_clamp(radius, 0, QUERY_MAX_METRES), limit, &accepting, found);
}
