// The keys of a vehicle and its wheels. Their ranges are vehicle_def_check's.
#include "server/config/vehicle_json.h"

static const json_field wheel_fields[] = {
    {"position", FIELD_VEC3, MEMBER(wheel_def, position), .required = true,
     .help = "of its centre at full compression, in the chassis's frame"},
    {"radius", FIELD_FLOAT, MEMBER(wheel_def, radius), .help = "in metres"},
    {"steer", FIELD_FLOAT, MEMBER(wheel_def, steer), .help = "its share of the steering, from -1 to 1"},
    {"grip", FIELD_FLOAT, MEMBER(wheel_def, grip), .help = "times the vehicle's"},
    {"driven", FIELD_BOOL, MEMBER(wheel_def, driven), .help = "whether the engine turns it"},
    {"handbrake", FIELD_BOOL, MEMBER(wheel_def, handbrake), .help = "whether the handbrake locks it"},
};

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
    SETTING(top_speed, "in m/s"),
    SETTING(reverse_speed, "in m/s"),
    SETTING(acceleration, "from a standstill, in m/s^2"),
    SETTING(braking, "in m/s^2, where grip allows"),
    SETTING(rolling, "the resistance when coasting, in m/s^2"),
    SETTING(hold_speed, "slower than this with no throttle, the wheels lock"),
    SETTING(grip, "the tyres' coefficient of friction"),
    SETTING(slip_angle, "at which a tyre has all its grip, in radians"),
    SETTING(steer_angle, "at a standstill, in radians"),
    SETTING(steer_rate, "full locks a second"),
    SETTING(stability, "how hard a spin is resisted, from 0 to 1"),
    SETTING(lean, "the part of the tyres' leverage that tilts the chassis"),
    SETTING(suspension_travel, "in metres"),
    SETTING(suspension_hertz, "the springs' natural frequency"),
    SETTING(suspension_damping, "1 is critical"),
    SETTING(anti_roll, "the bar's stiffness over a spring's"),
    SETTING(drag, "in m/s^2 for each (m/s)^2"),
    SETTING(downforce, "in m/s^2 for each (m/s)^2"),
    SETTING(air_damping, "of spin, per second, while no wheel touches"),
    {"wheels", FIELD_CUSTOM, .read = read_wheels, .help = "none puts four at the corners"},
};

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
