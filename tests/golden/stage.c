// Notes what a golden scene shows, and builds its bodies. Every draw has a statement of its own.
#include "tests/golden/stage.h"

#include "server/sim/game.h"
#include "server/sim/query.h"

void stage_note(stage *set, uint64_t value) {
    set->trail = mix_in(set->trail, value);
}

void stage_note_vector(stage *set, far_vec3 value) {
    FOR_AXES (axis) {
        stage_note(set, float_bits(vec3_axis(value, axis)));
    }
}

void stage_note_position(stage *set, const far_position *at) {
    FOR_AXES (axis) {
        stage_note(set, (uint64_t)at->chunk[axis]);
        stage_note(set, float_bits(at->local[axis]));
    }
}

static void note_event(stage *set, const world_event *event) {
    stage_note(set, event->type);
    stage_note(set, event->entity);
    if (event->type == EVENT_CONTACT_BEGAN) {
        stage_note(set, event->contact.other);
        stage_note_vector(set, event->contact.offset);
        stage_note_vector(set, event->contact.normal);
        stage_note(set, float_bits(event->contact.impulse));
        stage_note(set, event->contact.material);
    }
}

void stage_note_step(stage *set) {
    stage_note(set, world_hash(set->sim));
    size_t count;
    const world_event *events = world_events(set->sim, &count);
    for (size_t i = 0; i < count; i++) {
        note_event(set, &events[i]);
    }
    const game_output *outputs = world_game_outputs(set->sim, &count);
    for (size_t i = 0; i < count; i++) {
        stage_note(set, outputs[i].type);
        stage_note(set, outputs[i].client_id);
        for (size_t at = 0; at < outputs[i].size; at++) {
            stage_note(set, (uint8_t)outputs[i].data[at]);
        }
    }
}

far_vec3 stage_random_vector(stage *set, float reach) {
    float x = rng_symmetric(&set->chance, reach);
    float y = rng_symmetric(&set->chance, reach);
    return vec3(x, y, rng_symmetric(&set->chance, reach));
}

far_quat stage_random_rotation(stage *set) {
    far_vec3 axis = stage_random_vector(set, 1);
    return quat_normalize((far_quat){axis.x, axis.y, axis.z, 0.1f + rng_unit(&set->chance)});
}

shape stage_random_shape(stage *set, uint32_t index, float size) {
    far_vec3 sizes = vec3_add(vec3(size, size, size), stage_random_vector(set, 0.4f * size));
    return index % 3 == 0   ? shape_box(sizes)
           : index % 3 == 1 ? shape_sphere(sizes.x)
                            : shape_capsule(0.6f * sizes.x, sizes.y);
}

far_id stage_random_entity(stage *set) {
    u64_array ids = {0};
    world_list_entities(set->sim, 0, rng_below(&set->chance, (uint32_t)world_entity_count(set->sim) + 1),
                        &ids);
    far_id id = ids.count ? ids.items[ids.count - 1] : 0;
    ARRAY_FREE(ids);
    return id;
}

player_input stage_wandering_input(const stage *set, uint64_t player) {
    rng whim = {mix_in(player, (set->tick + 7 * player) / 40)};
    player_input input = {.yaw = (uint16_t)rng_next(&whim), .game_size = 1, .game = {(uint8_t)set->tick}};
    input.right = (int16_t)rng_symmetric(&whim, INPUT_AXIS_MAX);
    input.forward = (int16_t)(rng_below(&whim, 5) ? INPUT_AXIS_MAX : -INPUT_AXIS_MAX / 2);
    input.pitch = (int16_t)rng_symmetric(&whim, 4000);
    input.view_lag = (uint16_t)rng_below(&whim, 9000);
    input.buttons = (uint16_t)(rng_below(&whim, 3) ? INPUT_RUN : rng_below(&whim, 1 << 10));
    return input;
}

far_position stage_place(const stage *set, far_vec3 offset) {
    return position_moved(position_of_metres(world_get_settings(set->sim)->origin), offset);
}

far_position stage_place_on_ground(stage *set, far_vec3 offset) {
    far_position sky = stage_place(set, vec3(offset.x, 100, offset.z));
    query_hit hit;
    return world_cast_ray(set->sim, &sky, vec3(0, -1, 0), 200, &(query_filter){.ignore_bodies = true}, &hit)
               ? position_moved(hit.position, vec3(0, offset.y, 0))
               : stage_place(set, offset);
}

entity_def stage_body(const stage *set, shape form, body_motion motion, far_vec3 offset) {
    entity_def def = entity_def_default();
    def.body.form = form;
    def.body.motion = motion;
    def.state.position = stage_place(set, offset);
    return def;
}

entity_def stage_mover(mover_type type, far_position at) {
    entity_def def = entity_def_default();
    def.body = type == MOVER_VEHICLE ? vehicle_default_body() : def.body;
    def.state.position = at;
    mover_def mover = mover_def_default(type);
    entity_def_set_mover(&def, &mover);
    return def;
}
