// The keys of a world file.
#include "server/config/world_file.h"

#include "common/base/random.h"
#include "server/config/entity_json.h"
#include "server/config/game_json.h"
#include "server/config/terrain_json.h"
#include "server/sim/crowding.h"

#include <math.h>
#include <xxhash.h>

#define GRID_MAX_SPACING_METRES 1e6

size_t world_entry_copies(const world_entry *entry) {
    return (size_t)entry->count[0] * entry->count[1] * entry->count[2];
}

bool world_entry_position(const world_entry *entry, size_t copy, far_position *at) {
    int64_t steps[3];
    FOR_AXES (axis) {
        steps[axis] = llrint((double)(copy % entry->count[axis]) * entry->spacing[axis] * 0x1p19);
        copy /= entry->count[axis];
    }
    *at = entry->def.state.position;
    return position_move_lattice(at, steps) == 0;
}

// `count` whole numbers.
static bool read_small_integers(const json *value, size_t count, int32_t min, int32_t max, int32_t *results,
                                failure *why) {
    if (!json_check_array(value, count, count, why)) {
        return false;
    }
    for (const json *item = json_first(value); item; item = json_next(item)) {
        int64_t number = 0;
        if (!json_read_signed(item, min, max, &number, why)) {
            return false;
        }
        *results++ = (int32_t)number;
    }
    return true;
}

static bool read_grid_count(const json *value, void *member, const void *origin, failure *why) {
    (void)origin;
    int32_t count[3] = {0};
    if (!read_small_integers(value, 3, 1, ENTITIES_MAX, count, why)) {
        return false;
    }
    memcpy(member, count, sizeof count);
    return (double)count[0] * count[1] * count[2] <= ENTITIES_MAX ||
           refuse(why, FAILURE_TOO_LARGE, NULL, "too many entities; the limit is %d", ENTITIES_MAX);
}

static bool read_grid_spacing(const json *value, void *member, const void *origin, failure *why) {
    (void)origin;
    double *spacing = member;
    return json_read_three_doubles(value, spacing, why) &&
           (fmax(fabs(spacing[0]), fmax(fabs(spacing[1]), fabs(spacing[2]))) <= GRID_MAX_SPACING_METRES ||
            refuse(why, FAILURE_INVALID, NULL, "expected at most %.0f m either way",
                   GRID_MAX_SPACING_METRES));
}

static const json_field grid_fields[] = {
    {"count", FIELD_CUSTOM, MEMBER(world_entry, count), .read = read_grid_count, .required = true,
     .schema = TUPLE_OF(3, SCHEMA(SCHEMA_INTEGER, .min = 1, .max = ENTITIES_MAX)),
     .help = "How many along each axis."},
    {"spacing", FIELD_CUSTOM, MEMBER(world_entry, spacing), .read = read_grid_spacing, .required = true,
     .schema =
         TUPLE_OF(3, SCHEMA(SCHEMA_NUMBER, .min = -GRID_MAX_SPACING_METRES, .max = GRID_MAX_SPACING_METRES)),
     .help = "Metres from one to the next."},
};
static const json_table grid_table = {grid_fields, COUNT_OF(grid_fields)};
static const json_field entry_fields[] = {
    {"grid", FIELD_OBJECT, .table = &grid_table, .help = "Repeats the entity, starting at its position."},
};
static const json_table entry_table = {entry_fields, COUNT_OF(entry_fields), &entity_table};

static void *entry_defaults(const json_schema *schema) {
    (void)schema;
    return schema_copy(&(world_entry){.def = entity_def_default()}, sizeof(world_entry));
}

const json_schema world_entry_schema = {SCHEMA_OBJECT, "NewEntity", .table = &entry_table,
                                        .defaults = entry_defaults};

// All copies in a cube as wide as the inner radius overlap.
static uint32_t overlapping_copies(const world_entry *entry) {
    double radius = (double)shape_inner_radius(&entry->def.body.form);
    double overlapping = 1;
    FOR_AXES (axis) {
        double spacing = fabs(entry->spacing[axis]);
        overlapping *=
            spacing * entry->count[axis] <= radius ? entry->count[axis] : floor(radius / spacing) + 1;
    }
    return overlapping < ENTITIES_MAX ? (uint32_t)overlapping : ENTITIES_MAX;
}

static bool check_grid_crowding(const world_entry *entry, failure *why) {
    uint32_t copies = overlapping_copies(entry);
    crowd_tally crowd = {0};
    bool apart = copies == 1 || crowd_tally_add(&crowd, NULL, &entry->def, copies, "grid.spacing", why);
    crowd_tally_free(&crowd);
    return apart;
}

bool json_read_world_entry(const json *value, const int64_t origin[3], world_entry *entry, failure *why) {
    *entry = (world_entry){.def = entity_def_default(), .count = {1, 1, 1}};
    if (origin) {
        entry->def.state.position = position_of_metres(origin);
    }
    far_position last;
    return json_read_fields(value, entry_table, entry, origin, why) &&
           json_finish_entity(value, origin, &entry->def, why) && check_grid_crowding(entry, why) &&
           (world_entry_position(entry, world_entry_copies(entry) - 1, &last) ||
            refuse(why, FAILURE_INVALID, "grid",
                   "the grid reaches past the edge of the world, 2^62 m from 0"));
}

typedef struct {
    char names[ENTITY_KINDS_MAX][ENTITY_KIND_BYTES];
    size_t count;
} kind_set;

static bool add_kind(kind_set *kinds, const char kind[ENTITY_KIND_BYTES], failure *why) {
    for (size_t i = kinds->count; i-- > 0;) {
        if (strcmp(kinds->names[i], kind) == 0) {
            return true;
        }
    }
    if (kinds->count == ENTITY_KINDS_MAX) {
        return refuse(why, FAILURE_TOO_LARGE, "kind",
                      "too many kinds; the limit is %d, the player's included", ENTITY_KINDS_MAX);
    }
    memcpy(kinds->names[kinds->count++], kind, ENTITY_KIND_BYTES);
    return true;
}

// A grid whose copies are apart adds at most one body to any place, so its first stands for it.
static bool tally_entry(crowd_tally *crowd, const world_entry *entry, failure *why) {
    size_t copies = overlapping_copies(entry) > 1 ? world_entry_copies(entry) : 1;
    entity_def def = entry->def;
    for (size_t copy = 0; copy < copies; copy++) {
        (void)world_entry_position(entry, copy, &def.state.position);
        if (!crowd_tally_add(crowd, NULL, &def, 1, "position", why)) {
            return false;
        }
    }
    return true;
}

static bool check_entries_apart(const world_file *file, failure *why) {
    crowd_tally crowd = {0};
    size_t apart = 0;
    while (apart < file->entries.count && tally_entry(&crowd, &file->entries.items[apart], why)) {
        apart++;
    }
    crowd_tally_free(&crowd);
    return apart == file->entries.count || json_refuse_in_item(why, apart);
}

static bool read_entities(const json *value, void *target, const void *origin, failure *why) {
    world_file *file = target;
    kind_set kinds = {.count = 0};
    if (!json_check_array(value, 0, ENTITIES_MAX, why) ||
        !add_kind(&kinds, file->settings.player.kind, why)) {
        return false;
    }
    for (const json *item = json_first(value); item; item = json_next(item)) {
        world_entry entry;
        if (!json_read_world_entry(item, origin, &entry, why) || !add_kind(&kinds, entry.def.kind, why)) {
            return json_refuse_in_item(why, file->entries.count);
        }
        file->entity_count += world_entry_copies(&entry);
        if (file->entity_count > ENTITIES_MAX) {
            (void)refuse(why, FAILURE_TOO_LARGE, NULL, "too many entities; the limit is %d", ENTITIES_MAX);
            return json_refuse_in_item(why, file->entries.count);
        }
        ARRAY_PUSH(file->entries, entry);
    }
    return check_entries_apart(file, why);
}

static bool read_voxels(const json *value, void *target, const void *origin, failure *why) {
    world_file *file = target;
    int64_t total = 0;
    if (!json_check_array(value, 0, WORLD_FILE_MAX_VALUES, why)) {
        return false;
    }
    for (const json *item = json_first(value); item; item = json_next(item)) {
        voxel_fill fill;
        if (!json_read_voxel_box(item, origin, &file->settings.materials, &fill, why)) {
            return json_refuse_in_item(why, file->voxels.count);
        }
        const metre_box *box = &fill.box;
        total += (box->max[0] - box->min[0] + 1) * (box->max[1] - box->min[1] + 1) *
                 (box->max[2] - box->min[2] + 1);
        if (total > WORLD_FILE_MAX_VOXELS) {
            (void)refuse(why, FAILURE_TOO_LARGE, NULL, "the boxes fill too many voxels; the limit is %d",
                         WORLD_FILE_MAX_VOXELS);
            return json_refuse_in_item(why, file->voxels.count);
        }
        ARRAY_PUSH(file->voxels, fill);
    }
    return true;
}

static bool read_origin(const json *value, void *target, const void *origin, failure *why) {
    (void)origin;
    world_settings *settings = target;
    if (!json_read_metres(value, NULL, settings->origin, why)) {
        return false;
    }
    settings->player.state.position = position_of_metres(settings->origin);
    return true;
}

static bool read_materials(const json *value, void *member, const void *origin, failure *why) {
    (void)origin;
    return json_read_materials(value, member, why);
}

static bool read_terrain(const json *value, void *target, const void *origin, failure *why) {
    (void)origin;
    world_settings *settings = target;
    return json_read_terrain(value, &settings->materials, &settings->ground, why);
}

static bool read_rewound_kinds(const json *value, void *target, const void *origin, failure *why) {
    (void)origin;
    rewind_settings *rewinding = target;
    if (!json_check_array(value, 0, REWIND_KINDS_MAX, why)) {
        return false;
    }
    for (const json *item = json_first(value); item; item = json_next(item), rewinding->kind_count++) {
        if (!json_read_text(item, rewinding->kinds[rewinding->kind_count], ENTITY_KIND_BYTES, why)) {
            return json_refuse_in_item(why, rewinding->kind_count);
        }
    }
    return true;
}

static const json_field rewind_fields[] = {
    {"kinds", FIELD_CUSTOM, .read = read_rewound_kinds, .fallback = "[]",
     .schema = SCHEMA(SCHEMA_ARRAY, .max = REWIND_KINDS_MAX,
                      .item = SCHEMA(SCHEMA_TEXT, .max = ENTITY_KIND_BYTES - 1)),
     .help = "The kinds that are rewound besides avatars."},
    {"avatars", FIELD_BOOL, MEMBER(rewind_settings, avatars),
     .help = "Whether whatever a player controls is rewound, of any kind."},
    {"max_rewind_ms", FIELD_UNSIGNED, MEMBER(rewind_settings, max_rewind_ms), .max = REWIND_MAX_MS,
     .help = "The longest rewind; 0 turns lag compensation off."},
};
static const json_table rewind_table = {rewind_fields, COUNT_OF(rewind_fields)};

typedef struct {
    entity_def def;
    float spread;
} player_entry;

static const json_field player_fields[] = {
    {"spread", FIELD_FLOAT, MEMBER(player_entry, spread), .max = 1e5,
     .help = "How far from the position, horizontally, a player may be placed."},
};
static const json_table player_table = {player_fields, COUNT_OF(player_fields), &entity_table};

static void *player_defaults(const json_schema *schema) {
    (void)schema;
    world_settings usual = world_settings_default();
    return schema_copy(&(player_entry){usual.player, usual.player_spread}, sizeof(player_entry));
}

static const json_schema avatar_schema = {SCHEMA_OBJECT, "Player", .table = &player_table,
                                          .defaults = player_defaults};

static bool read_player(const json *value, void *target, const void *origin, failure *why) {
    world_settings *settings = target;
    player_entry entry = {settings->player, settings->player_spread};
    if (!json_read_fields(value, player_table, &entry, origin, why) ||
        !json_finish_entity(value, origin, &entry.def, why)) {
        return false;
    }
    settings->player = entry.def;
    settings->player_spread = entry.spread;
    return true;
}

// Two numbers are X and Z.
static bool read_window_cell(const json *value, bool columns, int32_t min, int32_t cell[3], failure *why) {
    if (!read_small_integers(value, columns ? 2 : 3, min, WINDOW_MAX_REACH_CHUNKS, cell, why)) {
        return false;
    }
    if (columns) {
        cell[2] = cell[1];
        cell[1] = 0;
    }
    return true;
}

static bool read_window_radius(const json *value, void *target, const void *origin, failure *why) {
    (void)origin;
    window_def *def = target;
    def->columns = json_count(value) == 2;
    return json_check_array(value, 2, 3, why) && read_window_cell(value, def->columns, 0, def->radius, why);
}

static bool read_window_offsets(const json *value, void *target, const void *origin, failure *why) {
    (void)origin;
    window_def *def = target;
    if (!json_check_array(value, 1, WINDOW_MAX_CHUNKS, why)) {
        return false;
    }
    *def = (window_def){.columns = json_count(json_first(value)) == 2,
                        .offsets = memory_zeroed(json_count(value), sizeof *def->offsets)};
    for (const json *item = json_first(value); item; item = json_next(item), def->offset_count++) {
        if (!read_window_cell(item, def->columns, -WINDOW_MAX_REACH_CHUNKS, def->offsets[def->offset_count],
                              why)) {
            return json_refuse_in_item(why, def->offset_count);
        }
    }
    return true;
}

#define WINDOW_CELL(lowest)                                                                                  \
    SCHEMA(SCHEMA_ARRAY, .min = 2, .max = 3,                                                                 \
           .item = SCHEMA(SCHEMA_INTEGER, .min = (lowest), .max = WINDOW_MAX_REACH_CHUNKS))

static const json_field window_fields[] = {
    {"radius", FIELD_CUSTOM, .read = read_window_radius, .schema = WINDOW_CELL(0), .fallback = "[4,2,4]",
     .help = "Chunks each way along X, Y and Z; or along X and Z, for whole columns."},
    {"offsets", FIELD_CUSTOM, .read = read_window_offsets,
     .schema = SCHEMA(SCHEMA_ARRAY, .min = 1, .max = WINDOW_MAX_CHUNKS,
                      .item = WINDOW_CELL(-WINDOW_MAX_REACH_CHUNKS)),
     .help = "Any list of chunk or column offsets."},
};

static const json_schema window_schema = {SCHEMA_OBJECT, KEYS(window_fields),
                                          .rules = "\"not\":{\"required\":[\"radius\",\"offsets\"]}"};

static bool read_window(const json *value, void *member, const void *origin, failure *why) {
    if (json_get(value, "radius") && json_get(value, "offsets")) {
        return refuse(why, FAILURE_INVALID, "offsets", "give either \"radius\" or \"offsets\", not both");
    }
    return json_read_fields(value, JSON_TABLE(window_fields), member, origin, why);
}

static bool read_game(const json *value, void *member, const void *origin, failure *why) {
    (void)origin;
    return json_read_game(value, member, why);
}

// A refusal does not quote the value, which may be nearly the secret.
static bool read_secret_seed(const json *value, void *member, const void *origin, failure *why) {
    (void)origin;
    secret_seed *secret = member;
    secret->source = SECRET_FIXED;
    size_t bytes = 0;
    if (json_read_hex(value, secret->key, sizeof secret->key, &bytes, NULL) && bytes == sizeof secret->key) {
        return true;
    }
    uint64_t number = 0;
    if (!json_read_unsigned(value, 0, UINT64_MAX, &number, NULL)) {
        return refuse(why, FAILURE_INVALID, NULL,
                      "expected a whole number below 2^64, or a string of 64 hexadecimal digits");
    }
    memset(secret->key, 0, sizeof secret->key);
    store_little_endian(secret->key, number, sizeof number);
    return true;
}

// Read in this order, so the origin and the materials come before what uses them.
static const json_field file_fields[] = {
    {"$schema", FIELD_IGNORED, .help = "Where an editor finds this file's schema; the server ignores it."},
    {"seed", FIELD_UNSIGNED, MEMBER(world_file, settings.seed),
     .help = "Of the terrain. Clients are told it."},
    {"secret_seed", FIELD_CUSTOM, MEMBER(world_file, settings.secret), .read = read_secret_seed,
     .schema =
         SCHEMA(SCHEMA_EITHER,
                OPTIONS(&count_schema, SCHEMA(SCHEMA_TEXT, .pattern = "^([0-9]{1,20}|[0-9a-fA-F]{64})$"))),
     .help = "Fixes the game's random numbers and where players appear. Without it, a server draws its own."},
    {"tick_rate", FIELD_UNSIGNED, MEMBER(world_file, settings.tick_rate), .min = TICK_RATE_MIN,
     .max = TICK_RATE_MAX, .help = "Ticks a second."},
    {"gravity", FIELD_VEC3, MEMBER(world_file, settings.gravity), .min = -1000, .max = 1000,
     .help = "In metres a second squared."},
    {"sleep", FIELD_BOOL, MEMBER(world_file, settings.sleep), .help = "Whether bodies at rest go to sleep."},
    {"origin", FIELD_CUSTOM, MEMBER(world_file, settings), .read = read_origin, .schema = &metres_schema,
     .fallback = "[0,0,0]", .help = "Whole metres that are added to every position in the file."},
    {"materials", FIELD_CUSTOM, MEMBER(world_file, settings.materials), .read = read_materials,
     .schema = &materials_schema, .help = "The surfaces of terrain and voxels."},
    {"terrain", FIELD_CUSTOM, MEMBER(world_file, settings), .read = read_terrain, .schema = &terrain_schema,
     .help = "The ground."},
    {"player", FIELD_CUSTOM, MEMBER(world_file, settings), .read = read_player, .schema = &avatar_schema,
     .help = "The entity that each joining client gets."},
    {"window", FIELD_CUSTOM, MEMBER(world_file, settings.window), .read = read_window,
     .schema = &window_schema, .help = "The chunks around each player that are active and in view."},
    {"lag_compensation", FIELD_OBJECT, MEMBER(world_file, settings.lag_compensation), .table = &rewind_table,
     .help = "Rays against the world as a client saw it."},
    {"game", FIELD_CUSTOM, MEMBER(world_file, settings.game), .read = read_game, .schema = &game_schema,
     .help = "The module that holds the game's rules, and its settings."},
    {"server", FIELD_OBJECT, MEMBER(world_file, server), .table = &server_settings_table,
     .help = "How the world is served and recorded."},
    {"voxels", FIELD_CUSTOM, .read = read_voxels, .schema = LIST_OF(&voxel_fill_schema),
     .help = "Boxes of voxels that a new world starts with."},
    {"entities", FIELD_CUSTOM, .read = read_entities, .schema = LIST_OF(&world_entry_schema),
     .help = "The entities that a new world starts with."},
};

static void *file_defaults(const json_schema *schema) {
    (void)schema;
    return schema_copy(
        &(world_file){.settings = world_settings_default(), .server = server_settings_default()},
        sizeof(world_file));
}

void json_put_world_schema(json_writer *out) {
    schema_writer writer = {out, "#/definitions/"};
    json_begin_object(out, NULL);
    json_put_text(out, "$schema", "http://json-schema.org/draft-07/schema#");
    json_put_text(out, "$comment", "Written by `farfield schema world`.");
    json_put_text(out, "title", "A Farfield world file");
    // Editors built on VS Code's JSON service read these two.
    json_put_bool(out, "allowComments", true);
    json_put_bool(out, "allowTrailingCommas", true);
    schema_put_keywords(&writer, SCHEMA(SCHEMA_OBJECT, KEYS(file_fields), .defaults = file_defaults));
    schema_put_definitions(&writer, "definitions");
    json_end_object(out);
}

static uint64_t digest_text(uint64_t digest, const char *text) {
    return text ? XXH3_64bits_withSeed(text, strlen(text), digest) : digest;
}

static uint64_t digest_value(uint64_t digest, const json *value) {
    if (!value) {
        return digest;
    }
    bool truth = false;
    if (json_type_of(value) == JSON_BOOL) {
        (void)json_read_bool(value, &truth, NULL);
    }
    digest = digest_text(digest_text(mix_in(digest, truth), json_key(value)), json_text(value));
    for (const json *child = json_first(value); child; child = json_next(child)) {
        digest = digest_value(digest, child);
    }
    return mix_in(digest, json_type_of(value));
}

bool world_file_parse(const void *data, size_t size, const char *name, world_file *file, failure *why) {
    *file = (world_file){.settings = world_settings_default(), .server = server_settings_default()};
    json_place place = {1, 1};
    json_document *document =
        json_parse(data, size, (json_limits){WORLD_FILE_MAX_BYTES, WORLD_FILE_MAX_VALUES}, &place, why);
    bool read =
        document &&
        json_read_fields(json_root(document), JSON_TABLE(file_fields), file, file->settings.origin, why) &&
        world_settings_check(&file->settings, why);
    if (read) {
        const json *root = json_root(document);
        file->contents_digest =
            digest_value(digest_value(0, json_get(root, "voxels")), json_get(root, "entities")) | 1;
    } else {
        world_file_free(file);
        (void)json_explain(why, name, document && why ? json_locate(document, why->field) : place);
    }
    file->settings.message_bytes_per_second =
        message_rate_within(file->server.replication.client_bytes_per_second);
    json_free(document);
    return read;
}

void world_file_free(world_file *file) {
    world_settings_free(&file->settings);
    ARRAY_FREE(file->voxels);
    ARRAY_FREE(file->entries);
}
