// `farfield schema`: prints the description of world files or of the admin API.
#include "server/admin/openapi.h"
#include "server/cli/commands.h"
#include "server/config/world_file.h"
#include "server/json/json_indent.h"

#include <stdio.h>

static const char *const subjects[] = {"world", "api", NULL};
static void (*const describers[])(json_writer *out) = {json_put_world_schema, json_put_openapi};

static int run_schema(const cli_call *call) {
    json_writer out = {0};
    describers[cli_choice(call, "WHAT")](&out);
    if (cli_wants_json(call)) {
        cli_print_json(&out);
        return STATUS_OK;
    }
    byte_writer text = json_indent(&out);
    (void)fwrite(text.data, 1, text.size, stdout);
    writer_free(&text);
    json_writer_free(&out);
    return STATUS_OK;
}

static const cli_option options[] = {
    {"WHAT", OPTION_CHOICE, .required = true, .choices = subjects, .help = "world or api"},
};

const cli_command schema_command = {
    .name = "schema",
    .summary = "print a JSON Schema of world files, or the admin API as OpenAPI",
    .details =
        "An editor completes and checks a world file that names the schema with \"$schema\". A running "
        "server also gives the API's description at /openapi.json.",
    .example = "farfield schema world >world.schema.json\n"
               "farfield schema api >openapi.json",
    CLI_OPTIONS(options),
    .run = run_schema,
};
