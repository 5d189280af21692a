// Descriptions of the routes' answers, for /openapi.json.
#pragma once

#include "server/json/json_schema.h"

extern const json_schema error_schema, health_schema, role_schema, status_schema, progress_schema;
extern const json_schema entity_page_schema, spawned_schema, removal_schema, removal_count_schema,
    filled_schema;
extern const json_schema chunk_page_schema, chunk_members_schema, hit_schema;
extern const json_schema client_page_schema, kick_schema, token_schema;
extern const json_schema game_answer_schema, game_refusal_schema, game_state_schema, field_page_schema;
extern const json_schema player_page_schema, player_schema, event_schema;
