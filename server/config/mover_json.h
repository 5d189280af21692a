// The keys of an entity that make it a character or a vehicle.
#pragma once

#include "server/json/json_schema.h"
#include "server/sim/entity.h"

// Each reads over the settings of the entity_def that is its target, and null takes that mover away.
json_field_reader json_read_character, json_read_vehicle;
extern const json_schema character_schema;

// "character" or "vehicle", and "custom_step". Nothing for MOVER_NONE.
void json_put_mover_def(json_writer *out, const mover_def *def);
// "grounded" and "ground", or "wheels".
void json_put_mover_state(json_writer *out, const mover_def *def, const mover_state *state);
