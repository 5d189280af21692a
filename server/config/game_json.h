// A game as JSON: the world file's "game", the values of fields, and reported events.
#pragma once

#include "server/json/json_schema.h"
#include "server/sim/game.h"

// What json_read_game reads, and what fields_to_json writes.
extern const json_schema game_schema, fields_schema;

bool json_read_game(const json *value, game_def *def, failure *why);
// As strict JSON on one line, which is what a game is given. Free it with memory_free.
char *json_text_for_game(const json *value, failure *why);
// JSON that a game wrote, on one line.
void json_put_game_text(json_writer *out, const char *key, const char *text);

// An object of every field that the owner has, zeros too, or NULL when it has none. Free it with memory_free.
char *fields_to_json(const world *sim, const far_owner *owner);
// One object: the scope, the id or the chunk, and the fields. NULL `fields` are {}.
void json_put_owner(json_writer *out, const char *key, const far_owner *owner, const char *fields);
void json_put_field_def(json_writer *out, const char *key, const field_def *def);

// `tick` is how many had run once it was reported.
void json_put_report(json_writer *out, uint64_t tick, const game_output *report);
