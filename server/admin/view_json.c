// Writes a frame as columns of integers, with each chunk and shape named once.
#include "server/admin/view_frame.h"

#include "common/space/cell_map.h"
#include "server/config/shape_json.h"

#include <math.h>
#include <stdlib.h>

#define ROTATION_UNITS 32767.0f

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
