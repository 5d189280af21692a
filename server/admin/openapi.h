// The admin API's description.
#pragma once

#include "server/json/json_writer.h"

// An OpenAPI 3.1 document, from the table of routes.
void json_put_openapi(json_writer *out);
