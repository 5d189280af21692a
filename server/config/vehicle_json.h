// A vehicle's settings and wheels as JSON.
#pragma once

#include "common/move/vehicle.h"
#include "server/json/json_schema.h"

// Reads the object under "vehicle" over what `def` holds, and checks the result. A "wheels" key replaces
// all the wheels.
bool vehicle_def_from_json(const json *object, vehicle_def *def, failure *why);
// Writes an object that vehicle_def_from_json reads back the same.
void json_put_vehicle_def(json_writer *out, const char *key, const vehicle_def *def);
// Writes an array with an object for each wheel.
void json_put_wheel_states(json_writer *out, const char *key, const vehicle_state *state);

extern const json_schema vehicle_schema, wheel_state_schema;
