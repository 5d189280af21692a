// Entities as JSON. What is written can be read back, as a new entity or as a change.
#pragma once

#include "server/json/json_schema.h"
#include "server/json/json_writer.h"
#include "server/sim/world.h"

// A copy of all that is shown of an entity, so that it can be formatted away from the world.
typedef struct {
    far_id id;
    entity_def def;
    bool asleep;
    mover_state mover; // unset for a plain body
    char *fields;      // the game's, as JSON; NULL when its kind has none
} entity_report;

// False when no living entity has that id.
bool entity_record_take(const world *sim, far_id id, entity_report *record);
// The same in two parts, since fields may be large. The second gives their size.
bool entity_record_take_body(const world *sim, far_id id, entity_report *record);
size_t entity_record_take_fields(const world *sim, entity_report *record);
void entity_record_free(entity_report *record);

// One object, as the admin API and dumps show it.
void json_put_entity(json_writer *out, const char *key, const entity_report *record);
// An object with only the given CHANGE_ parts.
void json_put_entity_parts(json_writer *out, const char *key, const entity_def *def, uint32_t parts);

// Reads over what `def` holds, and checks the result. `origin` is added to a position; NULL is zero.
bool json_read_entity(const json *value, const int64_t origin[3], entity_def *def, failure *why);
bool json_read_entity_change(const json *value, entity_change *change, failure *why);
// The same, where the settings that a "character" or a "vehicle" leaves out are those of `mover`, if any.
bool json_read_change_over(const json *value, const mover_def *mover, entity_change *change, failure *why);

// The keys of an entity, as the base of a table whose target begins with an entity_def. The context is
// the origin. Follow json_read_fields with json_finish_entity, which checks the result.
extern const json_table entity_table;
bool json_finish_entity(const json *value, const int64_t origin[3], entity_def *def, failure *why);

// What json_put_entity writes, and what json_read_entity_change reads.
extern const json_schema entity_schema, entity_change_schema;
