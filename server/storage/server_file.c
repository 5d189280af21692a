// Writes and reads server.json.
#include "server/storage/server_file.h"

#include "common/base/ensure.h"
#include "server/os/files.h"

#include <cJSON.h>
#include <stdio.h>

enum {
    SERVER_FILE_MAX_BYTES = 65536
};

bool server_file_write(const real_disk *directory, const server_file *about, failure *why) {
    cJSON *root = cJSON_CreateObject();
    cJSON_AddNumberToObject(root, "pid", (double)about->pid);
    cJSON_AddStringToObject(root, "game", about->game);
    cJSON_AddStringToObject(root, "admin", about->admin);
    cJSON *list = cJSON_AddArrayToObject(root, "public");
    for (size_t i = 0; i < about->public_count; i++) {
        cJSON_AddItemToArray(list, cJSON_CreateString(about->public_addresses[i]));
    }
    if (about->heightmap[0]) {
        cJSON_AddStringToObject(root, "heightmap", about->heightmap);
        cJSON_AddStringToObject(root, "material_map", about->material_map);
    }
    char text[6 * sizeof *about]; // an escape takes up to six bytes
    ENSURE(cJSON_PrintPreallocated(root, text, (int)sizeof text, false));
    cJSON_Delete(root);
    size_t size = strlen(text);
    text[size++] = '\n';
    return real_disk_replace(directory, SERVER_FILE, text, size, FILE_MODE_PUBLIC, why);
}

static bool copy_address(const cJSON *item, char address[SERVER_ADDRESS_BYTES]) {
    return cJSON_IsString(item) &&
           snprintf(address, SERVER_ADDRESS_BYTES, "%s", item->valuestring) < SERVER_ADDRESS_BYTES;
}

static void copy_path(const cJSON *root, const char *key, char path[HEIGHTMAP_PATH_BYTES]) {
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(root, key));
    (void)snprintf(path, HEIGHTMAP_PATH_BYTES, "%s", text ? text : "");
}

static bool read_fields(const cJSON *root, server_file *about) {
    double pid = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(root, "pid"));
    if (!(pid >= 1 && pid <= INT32_MAX)) {
        return false;
    }
    *about = (server_file){.pid = (int64_t)pid};
    copy_path(root, "heightmap", about->heightmap);
    copy_path(root, "material_map", about->material_map);
    const cJSON *list = cJSON_GetObjectItemCaseSensitive(root, "public");
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next) {
        if (about->public_count == SERVER_PUBLIC_MAX ||
            !copy_address(item, about->public_addresses[about->public_count++])) {
            return false;
        }
    }
    return about->public_count > 0 &&
           copy_address(cJSON_GetObjectItemCaseSensitive(root, "game"), about->game) &&
           copy_address(cJSON_GetObjectItemCaseSensitive(root, "admin"), about->admin);
}

bool server_file_read(const char *directory, server_file *about, failure *why) {
    char path[PATH_BYTES];
    byte_writer contents = {0};
    bool found = path_join(path, directory, SERVER_FILE, why) &&
                 file_read(path, SERVER_FILE_MAX_BYTES, &contents, why);
    if (found) {
        cJSON *root = cJSON_ParseWithLength((const char *)contents.data, contents.size);
        found = read_fields(root, about) ||
                refuse(why, FAILURE_DAMAGED, NULL, "%s is not as a server writes it", path);
        cJSON_Delete(root);
    } else if (why && why->code == FAILURE_NOT_FOUND) {
        refuse(why, FAILURE_NOT_FOUND, NULL, "no server is running on %s: it has no " SERVER_FILE, directory);
    }
    writer_free(&contents);
    return found;
}

void server_file_remove(const real_disk *directory) {
    (void)directory->store.remove(directory->store.context, SERVER_FILE, NULL);
}
