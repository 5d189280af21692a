// Finds the entities nearest a point, a slice at a time, and then copies them all from one tick. The
// answer is columns of integers, with each chunk and shape named once.
#include "server/admin/route_parts.h"

#include "common/base/sort.h"
#include "common/space/cell_map.h"
#include "server/admin/view_inputs.h"
#include "server/config/shape_json.h"
#include "server/trace/playback.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define ROTATION_UNITS 32767.0f

// Answers hold these numbers.
enum {
    VIEW_ASLEEP = 1,
    VIEW_STATIC = 2,
    VIEW_KINEMATIC = 4,
    VIEW_SENSOR = 8,
    VIEW_CHARACTER = 16,
    VIEW_VEHICLE = 32,
};

typedef struct {
    far_id id;
    far_position position;
    far_quat rotation;
    shape form;
    float distance; // from the centre to the sphere around it; -1 for the entity that is followed
    uint16_t kind;
    uint8_t flags, wheel_count;
    uint32_t first_wheel;
} view_body;

typedef struct {
    far_vec3 centre; // in the chassis's frame
    float radius, steering, rotation;
    bool contact;
} view_wheel;

typedef struct {
    bool has_near, follows;
    far_id followed;
    far_position centre;
    float radius;
    size_t limit, scanned;

    keyed_array candidates; // the bits of a distance, which sort as integers, and an id
    keyed_value ceiling;    // no candidate at or past this can be among the nearest
    bool scanned_all, more;

    uint64_t tick, hash, edits;
    bool paused;
    kind_name_array kinds;
    ARRAY(view_body) bodies;
    ARRAY(view_wheel) wheels;
} view_frame;

static void free_frame(void *state) {
    view_frame *frame = state;
    void *blocks[] = {frame->candidates.items, frame->bodies.items, frame->wheels.items, frame->kinds.items};
    memory_free_all(blocks, COUNT_OF(blocks));
}

const route_state view_state = {sizeof(view_frame), free_frame};

bool parse_view(admin_call *call, failure *why) {
    view_frame *frame = call->state;
    uint64_t limit = VIEW_DEFAULT_ENTITIES;
    double radius = VIEW_DEFAULT_RADIUS_METRES;
    frame->has_near = call_query(call, "near") != NULL;
    frame->follows = call_query(call, "follow") != NULL;
    if (frame->has_near && frame->follows) {
        return refuse(why, FAILURE_INVALID, "follow", "give near or follow, not both");
    }
    if (!call_read_near(call, &frame->centre, why) ||
        !call_read_count(call, "follow", 0, UINT64_MAX, &frame->followed, why) ||
        !call_read_radius(call, VIEW_RADIUS_MAX_METRES, &radius, why) ||
        !call_read_count(call, "limit", 1, VIEW_MAX_ENTITIES, &limit, why)) {
        return false;
    }
    frame->limit = (size_t)limit;
    frame->radius = (float)radius;
    frame->ceiling.key = UINT64_MAX;
    return true;
}

static bool find_centre(view_frame *frame, const world *sim, failure *why) {
    entity_status status;
    if (frame->follows) {
        if (!world_entity_status(sim, frame->followed, &status)) {
            return refuse(why, FAILURE_NOT_FOUND, "follow", "there is no entity %" PRIu64, frame->followed);
        }
        frame->centre = status.state.position;
    } else if (!frame->has_near) {
        frame->centre = position_of_metres(world_get_settings(sim)->origin);
    }
    return true;
}

// To the sphere around it, so that a floor is in view wherever its own centre lies.
static float distance_to(const view_frame *frame, const far_position *at, const shape *form) {
    return float_max(vec3_length(position_offset(&frame->centre, at)) - shape_outer_radius(form), 0);
}

static int compare_candidates(const void *first, const void *second) {
    const keyed_value *a = first;
    const keyed_value *b = second;
    return a->key != b->key ? compare_u64(&a->key, &b->key) : compare_u64(&a->value, &b->value);
}

static void keep_nearest(view_frame *frame, size_t room) {
    if (frame->candidates.count > room) {
        qsort(frame->candidates.items, frame->candidates.count, sizeof(keyed_value), compare_candidates);
        frame->ceiling = frame->candidates.items[room];
        frame->candidates.count = room;
        frame->more = true;
    }
}

static void consider(view_frame *frame, const world *sim, uint32_t slot) {
    far_id id = world_entity_in_slot(sim, slot);
    entity_status status;
    if (id == frame->followed || !world_entity_status(sim, id, &status)) {
        return;
    }
    float distance = distance_to(frame, &status.state.position, &world_entity_body(sim, id)->form);
    uint32_t bits = 0;
    memcpy(&bits, &distance, sizeof bits);
    const keyed_value candidate = {bits, id};
    if (distance <= frame->radius && compare_candidates(&candidate, &frame->ceiling) < 0) {
        ARRAY_PUSH(frame->candidates, candidate);
    }
}

static void scan_slice(view_frame *frame, const world *sim) {
    size_t slots = world_slot_limit(sim);
    for (size_t end = frame->scanned + SCAN_SLICE; frame->scanned < end && frame->scanned < slots;
         frame->scanned++) {
        consider(frame, sim, (uint32_t)frame->scanned);
    }
    size_t room = frame->limit - frame->follows;
    frame->scanned_all = frame->scanned >= slots;
    if (frame->scanned_all || frame->candidates.count > 2 * room) {
        keep_nearest(frame, room);
    }
}

static void copy_wheels(view_frame *frame, view_body *body, const vehicle_def *def,
                        const vehicle_state *state) {
    wheel_def wheels[VEHICLE_WHEELS_MAX];
    body->first_wheel = (uint32_t)frame->wheels.count;
    body->wheel_count = (uint8_t)vehicle_wheels(def, &body->form, wheels);
    for (size_t i = 0; i < body->wheel_count; i++) {
        const wheel_state *now = &state->wheels[i];
        ARRAY_PUSH(frame->wheels,
                   (view_wheel){vec3_sub(wheels[i].position, vec3(0, now->suspension_length, 0)),
                                wheels[i].radius, now->steering, now->rotation, now->contact});
    }
}

static void copy_body(view_frame *frame, const world *sim, far_id id) {
    entity_status status;
    if (!world_entity_status(sim, id, &status)) {
        return;
    }
    const body_def *def = world_entity_body(sim, id);
    const mover_def *mover = world_entity_mover(sim, id);
    bool is_vehicle = mover && mover->type == MOVER_VEHICLE;
    view_body body = {id,
                      status.state.position,
                      status.state.rotation,
                      def->form,
                      id == frame->followed ? -1 : distance_to(frame, &status.state.position, &def->form),
                      status.kind,
                      (uint8_t)(status.asleep * VIEW_ASLEEP | (def->motion == MOTION_STATIC) * VIEW_STATIC |
                                (def->motion == MOTION_KINEMATIC) * VIEW_KINEMATIC |
                                def->sensor * VIEW_SENSOR | def->character * VIEW_CHARACTER |
                                is_vehicle * VIEW_VEHICLE)};
    if (body.distance > frame->radius) {
        return;
    }
    if (is_vehicle) {
        copy_wheels(frame, &body, &mover->vehicle, &world_entity_mover_state(sim, id)->vehicle);
    }
    ARRAY_PUSH(frame->bodies, body);
}

// Ticks may have run since a candidate was found, so each is measured again.
static void copy_frame(admin_call *call, view_frame *frame, const world *sim) {
    frame->tick = world_tick(sim);
    frame->hash = world_hash(sim);
    frame->edits = terrain_edits_digest(world_terrain(sim));
    frame->paused = call->playback ? playback_is_paused(call->playback) : host_is_paused(call->server);
    take_kinds(&frame->kinds, sim);
    ARRAY_RESERVE(frame->bodies, frame->candidates.count + 1);
    copy_body(frame, sim, frame->followed);
    for (size_t i = 0; i < frame->candidates.count; i++) {
        copy_body(frame, sim, frame->candidates.items[i].value);
    }
}

bool take_view(admin_call *call, world *sim, failure *why) {
    view_frame *frame = call->state;
    if (!find_centre(frame, sim, why)) {
        return false;
    }
    call->has_work = !frame->scanned_all;
    if (frame->scanned_all) {
        copy_frame(call, frame, sim);
    } else {
        scan_slice(frame, sim);
    }
    return true;
}

static int compare_bodies(const void *a, const void *b) {
    const view_body *first = a;
    const view_body *second = b;
    return first->distance != second->distance ? (first->distance > second->distance ? 1 : -1)
                                               : (first->id > second->id) - (first->id < second->id);
}

// Numbers each key by its first use. True when this is that use.
static bool add_index(cell_map *known, const int64_t key[3], u32_array *indices) {
    uint32_t found = cell_map_find(known, key);
    if (!found) {
        cell_map_insert(known, key, (uint32_t)known->count + 1);
    }
    ARRAY_PUSH(*indices, (found ? found : (uint32_t)known->count) - 1);
    return !found;
}

static void put_tables(json_writer *out, const view_frame *frame, u32_array *shapes, u32_array *chunks) {
    cell_map known = {0};
    json_begin_array(out, "shapes");
    for (size_t i = 0; i < frame->bodies.count; i++) {
        const shape *form = &frame->bodies.items[i].form;
        int64_t key[3] = {0};
        _Static_assert(sizeof *form <= sizeof key, "a whole shape is its own key");
        memcpy(key, form, sizeof *form);
        if (add_index(&known, key, shapes)) {
            json_put_body_shape(out, NULL, form);
        }
    }
    json_end_array(out);
    cell_map_free(&known);
    known = (cell_map){0};
    json_begin_array(out, "chunks");
    for (size_t i = 0; i < frame->bodies.count; i++) {
        const int64_t *chunk = frame->bodies.items[i].position.chunk;
        if (add_index(&known, chunk, chunks)) {
            json_put_indices(out, NULL, chunk);
        }
    }
    json_end_array(out);
    cell_map_free(&known);
}

static void put_index_column(json_writer *out, const char *key, const u32_array *indices) {
    json_begin_array(out, key);
    for (size_t i = 0; i < indices->count; i++) {
        json_put_unsigned(out, NULL, indices->items[i]);
    }
    json_end_array(out);
}

static void put_column(json_writer *out, const char *key, const view_frame *frame,
                       void (*put_cell)(json_writer *out, const view_body *body)) {
    json_begin_array(out, key);
    for (size_t i = 0; i < frame->bodies.count; i++) {
        put_cell(out, &frame->bodies.items[i]);
    }
    json_end_array(out);
}

static void put_id(json_writer *out, const view_body *body) {
    json_put_id(out, NULL, body->id);
}

static void put_kind(json_writer *out, const view_body *body) {
    json_put_unsigned(out, NULL, body->kind);
}

static void put_local(json_writer *out, const view_body *body) {
    FOR_AXES (axis) {
        json_put_signed(out, NULL, position_lattice(&body->position, axis));
    }
}

static void put_rotation(json_writer *out, const view_body *body) {
    const float parts[] = {body->rotation.x, body->rotation.y, body->rotation.z, body->rotation.w};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        json_put_signed(out, NULL, lrintf(parts[i] * ROTATION_UNITS));
    }
}

static void put_flags(json_writer *out, const view_body *body) {
    json_put_unsigned(out, NULL, body->flags);
}

static void put_wheels(json_writer *out, const view_frame *frame) {
    json_begin_array(out, "wheels");
    for (size_t row = 0; row < frame->bodies.count; row++) {
        const view_body *body = &frame->bodies.items[row];
        for (size_t i = 0; i < body->wheel_count; i++) {
            const view_wheel *wheel = &frame->wheels.items[body->first_wheel + i];
            json_begin_object(out, NULL);
            json_put_unsigned(out, "entity", row);
            json_put_vec3(out, "centre", wheel->centre);
            json_put_float(out, "radius", wheel->radius);
            json_put_float(out, "steering", wheel->steering);
            json_put_float(out, "rotation", wheel->rotation);
            json_put_bool(out, "contact", wheel->contact);
            json_end_object(out);
        }
    }
    json_end_array(out);
}

void format_view(admin_call *call, json_writer *out) {
    view_frame *frame = call->state;
    qsort(frame->bodies.items, frame->bodies.count, sizeof(view_body), compare_bodies);
    json_begin_object(out, NULL);
    json_put_unsigned(out, "tick", frame->tick);
    json_put_hash(out, "hash", frame->hash);
    json_put_bool(out, "paused", frame->paused);
    json_put_hash(out, "edits", frame->edits);
    json_begin_object(out, "centre");
    json_put_indices(out, "chunk", frame->centre.chunk);
    json_put_floats(out, "local", frame->centre.local, 3);
    json_end_object(out);
    json_put_bool(out, "more", frame->more);
    put_kinds(out, &frame->kinds);
    u32_array shapes = {0};
    u32_array chunks = {0};
    put_tables(out, frame, &shapes, &chunks);
    json_begin_object(out, "entities");
    put_column(out, "id", frame, put_id);
    put_column(out, "kind", frame, put_kind);
    put_index_column(out, "shape", &shapes);
    put_index_column(out, "chunk", &chunks);
    put_column(out, "local", frame, put_local);
    put_column(out, "rotation", frame, put_rotation);
    put_column(out, "flags", frame, put_flags);
    json_end_object(out);
    put_wheels(out, frame);
    json_end_object(out);
    ARRAY_FREE(shapes);
    ARRAY_FREE(chunks);
}

static const json_field centre_keys[] = {
    KEY("chunk", &indices_schema, "Its chunk."),
    KEY("local", &vec3_schema, "Metres from the chunk's minimum corner."),
};
static const json_field column_keys[] = {
    KEY("id", LIST_OF(&id_schema), "Nearest first."),
    KEY("kind", LIST_OF(&count_schema), "Indices into kinds."),
    KEY("shape", LIST_OF(&count_schema), "Indices into shapes."),
    KEY("chunk", LIST_OF(&count_schema), "Indices into chunks."),
    KEY("local", LIST_OF(&count_schema), "Three each, in 2^-19 m from the chunk's minimum corner."),
    KEY("rotation", LIST_OF(SCHEMA(SCHEMA_INTEGER)), "Four each: x, y, z and w, times 32767."),
    KEY("flags", LIST_OF(&count_schema),
        "1 asleep, 2 static, 4 kinematic, 8 sensor, 16 character, 32 vehicle."),
};
static const json_field wheel_keys[] = {
    KEY("entity", &count_schema, "Its vehicle's row."),
    KEY("centre", &vec3_schema, "In the chassis's frame, as the suspension holds it now."),
    KEY("radius", &number_schema, "In metres."),
    KEY("steering", &number_schema, "Radians about the chassis's Y, to the left."),
    KEY("rotation", &number_schema, "Radians rolled forwards."),
    KEY("contact", &bool_schema, "Whether it touches anything."),
};
static const json_field view_keys[] = {
    KEY("tick", &count_schema, "The whole frame is from this tick."),
    KEY("hash", &hash_schema, "Of the world's state."),
    KEY("paused", &bool_schema, "Whether ticks have stopped."),
    KEY("edits", &hash_schema, "It changes whenever any voxel does."),
    KEY("centre", SCHEMA(SCHEMA_OBJECT, KEYS(centre_keys)), "Where distances are measured from."),
    KEY("more", &bool_schema, "Whether the limit left some out."),
    KEY("kinds", LIST_OF(&text_schema), "For this frame only."),
    KEY("shapes", LIST_OF(&shape_schema), "For this frame only."),
    KEY("chunks", LIST_OF(&indices_schema), "For this frame only."),
    KEY("entities", SCHEMA(SCHEMA_OBJECT, KEYS(column_keys)), "Columns, with a row for each entity."),
    KEY("wheels", LIST_OF(SCHEMA(SCHEMA_OBJECT, KEYS(wheel_keys))), "Of the vehicles among them."),
};
const json_schema view_schema = {SCHEMA_OBJECT, "View", KEYS(view_keys)};
