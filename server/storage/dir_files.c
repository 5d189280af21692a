#include "server/storage/dir_files.h"

#include "server/modules/module_trust.h"
#include "server/storage/dir_lock.h"
#include "server/storage/kept_program.h"
#include "server/storage/manifest.h"
#include "server/storage/secrets.h"
#include "server/storage/server_file.h"
#include "server/storage/spent_tokens.h"
#include "server/storage/trace_files.h"
#include "server/trace/format.h"

static const struct {
    const char *name;
    dir_file_role role;
} fixed_names[] = {
    {MANIFEST_FILE, DIR_FILE_RECORD},    {KEPT_WORLD_FILE, DIR_FILE_RECORD},
    {ADMIN_TOKEN_FILE, DIR_FILE_SECRET}, {READ_TOKEN_FILE, DIR_FILE_SECRET},
    {MINT_TOKEN_FILE, DIR_FILE_SECRET},  {METRICS_TOKEN_FILE, DIR_FILE_SECRET},
    {PRIVATE_KEY_FILE, DIR_FILE_SECRET}, {SPENT_TOKENS_FILE, DIR_FILE_SECRET},
    {LOCK_FILE, DIR_FILE_LOCAL},         {SERVER_FILE, DIR_FILE_LOCAL},
    {MODULE_SEAL_FILE, DIR_FILE_LOCAL},
};

dir_file_role dir_file_role_of(const char *name) {
    for (size_t i = 0; i < COUNT_OF(fixed_names); i++) {
        if (strcmp(name, fixed_names[i].name) == 0) {
            return fixed_names[i].role;
        }
    }
    if (trace_sequence_of(name)) {
        return DIR_FILE_TRACE;
    }
    bool is_content =
        trace_files_is_copy(name) || content_name_parse(&PROGRAM_CONTENT, name, &(content_id){0});
    return is_content ? DIR_FILE_CONTENT : DIR_FILE_OTHER;
}
