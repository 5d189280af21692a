// Movers to and from JSON.
#include "server/config/mover_json.h"

#include "server/config/vehicle_json.h"

#define SETTING(name, text)                                                                                  \
    { #name, FIELD_FLOAT, MEMBER(character_def, name), .help = (text) }

// The ranges are character_def_check's.
static const json_field character_fields[] = {
    SETTING(radius, "Of its capsule, in metres."),
    SETTING(height, "Of the whole capsule, in metres."),
    SETTING(walk_speed, "In metres a second."),
    SETTING(run_speed, "In metres a second."),
    SETTING(jump_speed, "Upwards, in metres a second."),
    SETTING(acceleration, "On the ground, in metres a second squared."),
    SETTING(air_acceleration, "In the air, in metres a second squared."),
    SETTING(step_height, "The highest step that it walks up or down, in metres."),
    SETTING(max_slope, "The steepest ground that it stands on, in radians."),
    SETTING(mass, "In kilograms."),
    SETTING(push_force, "The most that it pushes bodies with, in newtons."),
    {"collide_with_characters", FIELD_BOOL, MEMBER(character_def, collide_with_characters),
     .help = "Two characters collide when both have it."},
};

static void *character_defaults(const json_schema *schema) {
    (void)schema;
    character_def usual = character_def_default();
    return schema_copy(&usual, sizeof usual);
}

const json_schema character_schema = {SCHEMA_OBJECT, "Character", KEYS(character_fields),
                                      .defaults = character_defaults, .ranges = &character_settings};

static bool take_away(entity_def *def, mover_type type) {
    if (def->mover.type == type) {
        entity_def_set_mover(def, &(mover_def){0});
    }
    return true;
}

static mover_def settings_to_change(const entity_def *def, mover_type type) {
    return def->mover.type == type ? def->mover : mover_def_default(type);
}

bool json_read_character(const json *value, void *member, const void *context, failure *why) {
    (void)context;
    entity_def *def = member;
    if (json_type_of(value) == JSON_NULL) {
        return take_away(def, MOVER_CHARACTER);
    }
    mover_def mover = settings_to_change(def, MOVER_CHARACTER);
    if (!json_read_fields(value, JSON_TABLE(character_fields), &mover.character, NULL, why) ||
        !character_def_check(&mover.character, why)) {
        return false;
    }
    entity_def_set_mover(def, &mover);
    return true;
}

bool json_read_vehicle(const json *value, void *member, const void *context, failure *why) {
    (void)context;
    entity_def *def = member;
    if (json_type_of(value) == JSON_NULL) {
        return take_away(def, MOVER_VEHICLE);
    }
    if (def->mover.type == MOVER_CHARACTER) {
        return refuse(why, FAILURE_INVALID, NULL,
                      "a character cannot also be a vehicle; leave out \"character\", or set it to null");
    }
    if (def->mover.type != MOVER_VEHICLE) {
        def->body = vehicle_default_body();
    }
    def->mover = settings_to_change(def, MOVER_VEHICLE);
    return vehicle_def_from_json(value, &def->mover.vehicle, why);
}

void json_put_mover_def(json_writer *out, const mover_def *def) {
    if (def->type == MOVER_CHARACTER) {
        json_begin_object(out, "character");
        for (size_t i = 0; i < COUNT_OF(character_fields); i++) {
            json_put_field(out, &character_fields[i], &def->character);
        }
        json_end_object(out);
    } else if (def->type == MOVER_VEHICLE) {
        json_put_vehicle_def(out, "vehicle", &def->vehicle);
    }
    if (def->type != MOVER_NONE) {
        json_put_bool(out, "custom_step", def->custom);
    }
}

void json_put_mover_state(json_writer *out, const mover_def *def, const mover_state *state) {
    if (def->type == MOVER_CHARACTER) {
        json_put_bool(out, "grounded", state->character.grounded);
        json_put_id_or_null(out, "ground", state->character.ground);
    } else if (def->type == MOVER_VEHICLE) {
        json_put_wheel_states(out, "wheels", &state->vehicle);
    }
}
