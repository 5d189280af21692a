// One frame of the entities around a point, as view.c copies it and view_json.c writes it.
#pragma once

#include "common/base/sort.h"
#include "server/admin/view_routes.h"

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
