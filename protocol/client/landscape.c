// Builds the client's terrain, follows its window, and takes in voxel edits.
#include "common/rules/rules.h"
#include "common/terrain/heightmap.h"
#include "protocol/client/client_state.h"

// The name comes from the server, and an application is likely to open it.
static bool is_plain_name(const char *name) {
    for (const char *at = name; *at; at++) {
        if (*at == '/' || *at == '\\' || *at == ':' || (unsigned char)*at < ' ') {
            return false;
        }
    }
    return strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

static const void *fetch_file(far_client *client, const char *name, uint64_t wanted_bytes) {
    failure *why = &client->session->land.refusal;
    if (!is_plain_name(name)) {
        (void)refuse(why, FAILURE_INVALID, "", "the server's heightmap does not have a plain file name");
        return NULL;
    }
    size_t size = 0;
    const void *bytes = client->config.terrain_file(client->config.context, name, &size);
    if (!bytes) {
        (void)refuse(why, FAILURE_INVALID, "", "the server's terrain needs %.100s, which is missing", name);
    } else if (size != wanted_bytes) {
        (void)refuse(why, FAILURE_INVALID, "", "%.100s has %llu bytes here, but %llu on the server", name,
                     (unsigned long long)size, (unsigned long long)wanted_bytes);
    }
    return size == wanted_bytes ? bytes : NULL;
}

static bool same_hash(const char *name, uint64_t here, uint64_t there, failure *why) {
    return here == there || refuse(why, FAILURE_INVALID, "",
                                   "%.100s differs from the server's: its hash is %016llx, not %016llx", name,
                                   (unsigned long long)here, (unsigned long long)there);
}

static bool attach_heightmap(far_client *client, heightmap_def *def) {
    landscape *land = &client->session->land;
    uint64_t samples = (uint64_t)def->columns * def->rows;
    // A server's map has its size settled.
    const void *heights = samples ? fetch_file(client, def->file, 2 * samples) : NULL;
    const void *materials =
        heights && *def->material_file ? fetch_file(client, def->material_file, samples) : NULL;
    if (!heights || (*def->material_file && !materials)) {
        return false;
    }
    land->map = heightmap_create(def, heights, materials);
    return same_hash(def->file, land->map->hash, def->hash, &land->refusal) &&
           same_hash(def->material_file, land->map->material_hash, def->material_hash, &land->refusal) &&
           heightmap_attach(def, land->map, &land->refusal);
}

bool landscape_open(far_client *client) {
    landscape *land = &client->session->land;
    welcome *told = &client->session->world;
    land->form = window_shape_create(&told->window);
    land->follower = window_create(land->form);
    if (told->ground.type == TERRAIN_HEIGHTMAP && client->attach_terrain) {
        if (!client->attach_terrain(client->config.context, &told->ground, &land->refusal)) {
            return false;
        }
    } else if (told->ground.type == TERRAIN_HEIGHTMAP) {
        if (!client->config.terrain_file) {
            return true;
        }
        if (!attach_heightmap(client, &told->ground.map)) {
            return false;
        }
    }
    if (!rules_give_terrain(&client->rules, &told->ground)) {
        return true;
    }
    if (told->ground.type == TERRAIN_GAME &&
        told->ground.generator.version != client->rules.terrain_version) {
        return refuse(&land->refusal, FAILURE_INVALID, "",
                      "the game's terrain generator has version %u here, but %u on the server",
                      client->rules.terrain_version, told->ground.generator.version);
    }
    land->ground = terrain_create(&told->ground, &told->materials, told->seed, told->origin);
    land->reader = terrain_view_create(land->ground);
    return true;
}

void landscape_free(landscape *land) {
    terrain_view_destroy(land->reader);
    terrain_destroy(land->ground);
    heightmap_destroy(land->map);
    window_destroy(land->follower);
    window_shape_destroy(land->form);
}

static void report(far_client *client, far_event_type type, chunk_coord chunk, uint32_t chunk_slot) {
    if (client->config.on_event) {
        ARRAY_PUSH(client->events, (queued_event){.type = type, .place = {chunk, chunk_slot}});
    }
}

static void on_window_change(void *context, chunk_coord chunk, uint32_t chunk_slot, bool entered) {
    report(context, entered ? FAR_EVENT_CHUNK_ENTERED : FAR_EVENT_CHUNK_LEFT, chunk, chunk_slot);
}

void landscape_move_window(far_client *client, const chunk_coord *centre) {
    landscape *land = &client->session->land;
    if (centre ? land->placed && chunk_equal(*centre, land->centre) : !land->placed) {
        return;
    }
    window_move(land->follower, centre, on_window_change, client);
    land->placed = centre != NULL;
    if (centre) {
        land->centre = *centre;
    }
}

static void report_change(far_client *client, chunk_coord chunk) {
    const landscape *land = &client->session->land;
    if (land->placed && window_shape_contains(land->form, land->centre, chunk)) {
        report(client, FAR_EVENT_CHUNK_CHANGED, chunk, 0);
    }
}

static bool take_edit_window(far_client *client, byte_reader *body) {
    landscape *land = &client->session->land;
    land->edits_centre = read_chunk_coord(body);
    land->edits_complete = read_varint_up_to(body, 1);
    if (body->failed) {
        return false;
    }
    edited_chunk_array held = {0};
    if (land->ground) {
        terrain_list_edited_chunks(land->ground, land->kept, &held);
    }
    land->kept = edited_chunks_kept(land->form, land->edits_centre);
    for (size_t i = 0; i < held.count; i++) {
        if (!chunk_box_holds(&land->kept, held.items[i].chunk)) {
            terrain_forget_chunk_edits(land->ground, held.items[i].chunk);
            report_change(client, held.items[i].chunk);
        }
    }
    ARRAY_FREE(held);
    return true;
}

static bool take_chunk_edits(far_client *client, byte_reader *body) {
    landscape *land = &client->session->land;
    chunk_coord chunk = read_chunk_coord(body);
    if (body->failed || !chunk_box_holds(&land->kept, chunk) ||
        (land->ground && !terrain_read_chunk_patch(land->ground, chunk, body, NULL))) {
        return false;
    }
    if (land->ground) {
        report_change(client, chunk);
    }
    return true;
}

bool landscape_take_message(far_client *client, stream_message *message) {
    switch (message->type) {
    case MESSAGE_EDIT_WINDOW:
        return client->session->welcomed && take_edit_window(client, &message->body);
    case MESSAGE_CHUNK_EDITS:
        return client->session->welcomed && take_chunk_edits(client, &message->body);
    default:
        return true;
    }
}
