// Writes and reads server.json.
#include "server/storage/server_file.h"

#include "server/json/json.h"
#include "server/json/json_writer.h"
#include "server/os/files.h"

enum {
    SERVER_FILE_MAX_BYTES = 65536
};

bool server_file_write(const real_disk *directory, const server_file *about, failure *why) {
    json_writer out = {0};
    json_begin_object(&out, NULL);
    json_put_signed(&out, "pid", about->pid);
    json_put_text(&out, "game", about->game);
    json_put_text(&out, "admin", about->admin);
    json_begin_array(&out, "public");
    for (size_t i = 0; i < about->public_count; i++) {
        json_put_text(&out, NULL, about->public_addresses[i]);
    }
    json_end_array(&out);
    if (about->heightmap[0]) {
        json_put_text(&out, "heightmap", about->heightmap);
        json_put_text(&out, "material_map", about->material_map);
    }
    json_end_object(&out);
    json_end_line(&out);
    bool written =
        real_disk_replace(directory, SERVER_FILE, out.bytes.data, out.bytes.size, FILE_MODE_PUBLIC, why);
    json_writer_free(&out);
    return written;
}

static bool read_fields(const json *root, server_file *about) {
    *about = (server_file){0};
    (void)json_read_text(json_get(root, "heightmap"), about->heightmap, HEIGHTMAP_PATH_BYTES, NULL);
    (void)json_read_text(json_get(root, "material_map"), about->material_map, HEIGHTMAP_PATH_BYTES, NULL);
    const json *list = json_get(root, "public");
    if (!json_check_array(list, 1, SERVER_PUBLIC_MAX, NULL)) {
        return false;
    }
    for (const json *item = json_first(list); item; item = json_next(item)) {
        if (!json_read_text(item, about->public_addresses[about->public_count++], SERVER_ADDRESS_BYTES,
                            NULL)) {
            return false;
        }
    }
    return json_read_signed(json_get(root, "pid"), 1, INT32_MAX, &about->pid, NULL) &&
           json_read_text(json_get(root, "game"), about->game, SERVER_ADDRESS_BYTES, NULL) &&
           json_read_text(json_get(root, "admin"), about->admin, SERVER_ADDRESS_BYTES, NULL);
}

bool server_file_read(const char *directory, server_file *about, failure *why) {
    char path[PATH_BYTES];
    byte_writer contents = {0};
    bool found = path_join(path, directory, SERVER_FILE, why) &&
                 file_read(path, SERVER_FILE_MAX_BYTES, &contents, why);
    if (found) {
        json_limits limits = {SERVER_FILE_MAX_BYTES, SERVER_FILE_MAX_BYTES};
        json_document *document = json_parse(contents.data, contents.size, limits, NULL, NULL);
        found = (document && read_fields(json_root(document), about)) ||
                refuse(why, FAILURE_DAMAGED, NULL, "%s is not as a server writes it", path);
        json_free(document);
    } else if (why && why->code == FAILURE_NOT_FOUND) {
        refuse(why, FAILURE_NOT_FOUND, NULL, "no server is running on %s: it has no " SERVER_FILE, directory);
    }
    writer_free(&contents);
    return found;
}

void server_file_remove(const real_disk *directory) {
    (void)directory->store.remove(directory->store.context, SERVER_FILE, NULL);
}
