// The keys of a vehicle and its wheels. Their ranges are vehicle_def_check's.
#include "server/config/vehicle_json.h"

static const json_field wheel_fields[] = {
    {"position", FIELD_VEC3, MEMBER(wheel_def, position), .required = true, .min = -64, .max = 64,
     .help = "Of its centre at full compression, in the chassis's frame."},
    {"radius", FIELD_FLOAT, MEMBER(wheel_def, radius), .min = 0.01, .max = 8, .help = "In metres."},
    {"steer", FIELD_FLOAT, MEMBER(wheel_def, steer), .min = -1, .max = 1,
     .help = "Its share of the steering."},
    {"grip", FIELD_FLOAT, MEMBER(wheel_def, grip), .max = 10, .help = "Multiplies the vehicle's."},
    {"driven", FIELD_BOOL, MEMBER(wheel_def, driven), .help = "Whether the engine turns it."},
    {"handbrake", FIELD_BOOL, MEMBER(wheel_def, handbrake), .help = "Whether the handbrake locks it."},
};

static void *wheel_defaults(const json_schema *schema) {
    (void)schema;
    wheel_def usual = wheel_def_default();
    return schema_copy(&usual, sizeof usual);
}

static const json_schema wheel_schema = {SCHEMA_OBJECT, "Wheel", KEYS(wheel_fields),
                                         .defaults = wheel_defaults};

static bool read_wheels(const json *value, void *member, const void *context, failure *why) {
    (void)context;
    vehicle_def *def = member;
    if (!json_check_array(value, 0, VEHICLE_WHEELS_MAX, why)) {
        return false;
    }
    memset(def->wheels, 0, sizeof def->wheels);
    def->wheel_count = 0;
    for (const json *item = json_first(value); item; item = json_next(item), def->wheel_count++) {
        wheel_def *wheel = &def->wheels[def->wheel_count];
        *wheel = wheel_def_default();
        if (!json_read_fields(item, JSON_TABLE(wheel_fields), wheel, NULL, why)) {
            return json_refuse_in_item(why, def->wheel_count);
        }
    }
    return true;
}

#define SETTING(name, text)                                                                                  \
    { #name, FIELD_FLOAT, MEMBER(vehicle_def, name), .help = (text) }

static const json_field vehicle_fields[] = {
    SETTING(top_speed, "In m/s."),
    SETTING(reverse_speed, "In m/s."),
    SETTING(acceleration, "From a standstill, in m/s^2."),
    SETTING(braking, "In m/s^2, where grip allows."),
    SETTING(rolling, "The resistance when coasting, in m/s^2."),
    SETTING(hold_speed, "In m/s; slower than this with no throttle, the wheels lock."),
    SETTING(grip, "The tyres' coefficient of friction."),
    SETTING(slip_angle, "At which a tyre has all its grip, in radians."),
    SETTING(steer_angle, "At a standstill, in radians."),
    SETTING(steer_rate, "Full locks a second."),
    SETTING(stability, "How hard a spin is resisted, from 0 to 1."),
    SETTING(lean, "The part of the tyres' leverage that tilts the chassis."),
    SETTING(suspension_travel, "In metres."),
    SETTING(suspension_hertz, "The springs' natural frequency."),
    SETTING(suspension_damping, "A ratio, where 1 is critical."),
    SETTING(anti_roll, "The bar's stiffness over a spring's."),
    SETTING(drag, "In m/s^2 for each (m/s)^2."),
    SETTING(downforce, "In m/s^2 for each (m/s)^2."),
    SETTING(air_damping, "Of spin, per second, while no wheel touches."),
    {"wheels", FIELD_CUSTOM, .read = read_wheels,
     .schema = SCHEMA(SCHEMA_ARRAY, .max = VEHICLE_WHEELS_MAX, .item = &wheel_schema), .fallback = "[]",
     .help = "None puts four at the corners."},
};

static void *vehicle_defaults(const json_schema *schema) {
    (void)schema;
    vehicle_def usual = vehicle_def_default();
    return schema_copy(&usual, sizeof usual);
}

const json_schema vehicle_schema = {SCHEMA_OBJECT, "Vehicle", KEYS(vehicle_fields),
                                    .defaults = vehicle_defaults, .ranges = &vehicle_settings};

bool vehicle_def_from_json(const json *object, vehicle_def *def, failure *why) {
    return json_read_fields(object, JSON_TABLE(vehicle_fields), def, NULL, why) &&
           vehicle_def_check(def, why);
}

static void put_fields(json_writer *out, json_table table, const void *source) {
    for (size_t i = 0; i < table.count; i++) {
        json_put_field(out, &table.fields[i], source);
    }
}

void json_put_vehicle_def(json_writer *out, const char *key, const vehicle_def *def) {
    json_begin_object(out, key);
    put_fields(out, JSON_TABLE(vehicle_fields), def);
    json_begin_array(out, "wheels");
    for (uint32_t i = 0; i < def->wheel_count; i++) {
        json_begin_object(out, NULL);
        put_fields(out, JSON_TABLE(wheel_fields), &def->wheels[i]);
        json_end_object(out);
    }
    json_end_array(out);
    json_end_object(out);
}

static const json_field wheel_state_keys[] = {
    KEY("contact", &bool_schema, "Whether it touches anything."),
    KEY("material", &count_schema, "Of the terrain under it; 0 on a body or in the air."),
    KEY("suspension_length", &number_schema, "Metres from full compression."),
    KEY("steering", &number_schema, "In radians."),
    KEY("rotation", &number_schema, "About its axle, in radians."),
    KEY("spin", &number_schema, "In radians a second."),
    KEY("slip", &number_schema, "Metres a second at which the tyre slides."),
    KEY("push", &vec3_schema, "The last tick's acceleration from it: right, up and forwards."),
};
const json_schema wheel_state_schema = {SCHEMA_OBJECT, "WheelState", KEYS(wheel_state_keys)};

void json_put_wheel_states(json_writer *out, const char *key, const vehicle_state *state) {
    json_begin_array(out, key);
    for (uint32_t i = 0; i < state->wheel_count; i++) {
        const wheel_state *wheel = &state->wheels[i];
        json_begin_object(out, NULL);
        json_put_bool(out, "contact", wheel->contact);
        json_put_unsigned(out, "material", wheel->material);
        json_put_float(out, "suspension_length", wheel->suspension_length);
        json_put_float(out, "steering", wheel->steering);
        json_put_float(out, "rotation", wheel->rotation);
        json_put_float(out, "spin", wheel->spin);
        json_put_float(out, "slip", wheel->slip);
        json_put_vec3(out, "push", wheel->push);
        json_end_object(out);
    }
    json_end_array(out);
}
