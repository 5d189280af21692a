// The keys of materials, terrain types and voxel boxes.
#include "server/config/terrain_json.h"

#include <stdlib.h>

static const json_field material_fields[] = {
    {"id", FIELD_UNSIGNED, MEMBER(material, id), .required = true, .min = 1, .max = UINT16_MAX,
     .help = "What voxels store."},
    {"name", FIELD_TEXT, MEMBER(material, name), .help = "May stand for the id."},
    {"friction", FIELD_FLOAT, MEMBER(material, friction), .max = (double)MATERIAL_MAX_FRICTION,
     .help = "Against bodies."},
    {"restitution", FIELD_FLOAT, MEMBER(material, restitution), .max = 1,
     .help = "How well bodies bounce on it."},
    {"rolling_resistance", FIELD_FLOAT, MEMBER(material, rolling_resistance), .max = 1,
     .help = "Against balls and capsules."},
    {"grip", FIELD_FLOAT, MEMBER(material, grip), .max = (double)MATERIAL_MAX_GRIP,
     .help = "Scales what tyres can do on it."},
    {"solid", FIELD_BOOL, MEMBER(material, solid), .help = "False lets everything pass through."},
};

static void *material_defaults(const json_schema *schema) {
    (void)schema;
    material usual = material_find(&(material_table){0}, UINT16_MAX);
    return schema_copy(&usual, sizeof usual);
}

const json_schema materials_schema = {
    SCHEMA_ARRAY, .max = MATERIALS_MAX,
    .item = SCHEMA(SCHEMA_OBJECT, "Material", KEYS(material_fields), .defaults = material_defaults)};

static bool read_material(const json *value, const material_table *earlier, material *entry, failure *why) {
    const material_table none = {0};
    *entry = material_find(&none, UINT16_MAX);
    if (!json_read_fields(value, JSON_TABLE(material_fields), entry, NULL, why) ||
        !material_check(entry, why)) {
        return false;
    }
    if (!json_get(value, "name")) {
        memcpy(entry->name, material_find(&none, entry->id).name, sizeof entry->name);
    }
    for (size_t i = 0; i < earlier->count; i++) {
        if (earlier->items[i].id == entry->id) {
            return refuse(why, FAILURE_INVALID, "id", "material %u is listed twice", entry->id);
        }
        if (entry->name[0] && strcmp(earlier->items[i].name, entry->name) == 0) {
            return refuse(why, FAILURE_INVALID, "name", "material %u is already called \"%s\"",
                          earlier->items[i].id, entry->name);
        }
    }
    return true;
}

static int compare_materials(const void *a, const void *b) {
    return ((const material *)a)->id - ((const material *)b)->id;
}

bool json_read_materials(const json *value, material_table *table, failure *why) {
    if (!json_check_array(value, 0, MATERIALS_MAX, why)) {
        return false;
    }
    material_table read = {0};
    for (const json *item = json_first(value); item; item = json_next(item)) {
        material entry;
        if (!read_material(item, &read, &entry, why)) {
            size_t index = read.count;
            ARRAY_FREE(read);
            return json_refuse_in_item(why, index);
        }
        ARRAY_PUSH(read, entry);
    }
    if (read.count > 1) {
        qsort(read.items, read.count, sizeof *read.items, compare_materials);
    }
    ARRAY_FREE(*table);
    *table = read;
    return true;
}

typedef struct {
    const material_table *materials;
    const int64_t *origin;
} surroundings;

#define MATERIAL_ID(lowest)                                                                                  \
    .read = read_material_id, .fallback = "1",                                                               \
    .schema = SCHEMA(SCHEMA_EITHER,                                                                          \
                     OPTIONS(SCHEMA(SCHEMA_INTEGER, .min = (lowest), .max = UINT16_MAX), &text_schema))

static bool read_material_id(const json *value, void *member, const void *context, failure *why) {
    const material_table none = {0};
    const material_table *table = ((const surroundings *)context)->materials;
    if (json_type_of(value) == JSON_TEXT) {
        const char *text = json_text(value);
        return material_id_of_name(table ? table : &none, text, member) ||
               refuse(why, FAILURE_INVALID, "", "no material is called \"%.40s\"; give its id as a number",
                      text);
    }
    uint64_t id = 0;
    if (!json_read_unsigned(value, 0, UINT16_MAX, &id, why)) {
        return false;
    }
    *(uint16_t *)member = (uint16_t)id;
    return true;
}

static bool read_corner(const json *value, void *member, const void *context, failure *why) {
    (void)context;
    if (!json_check_array(value, 2, 2, why)) {
        return false;
    }
    size_t index = 0;
    for (const json *item = json_first(value); item; item = json_next(item), index++) {
        int64_t metres = 0;
        if (!json_read_signed(item, -HEIGHTMAP_MAX_CORNER_METRES, HEIGHTMAP_MAX_CORNER_METRES, &metres,
                              why)) {
            return json_refuse_in_item(why, index);
        }
        ((int32_t *)member)[index] = (int32_t)metres;
    }
    return true;
}

static bool read_hash(const json *value, void *member, const void *context, failure *why) {
    (void)context;
    const char *text = json_type_of(value) == JSON_TEXT ? json_text(value) : "";
    if (strlen(text) != 16 || strspn(text, "0123456789abcdefABCDEF") != 16) {
        return refuse(why, FAILURE_INVALID, "", "expected a string of 16 hexadecimal digits");
    }
    *(uint64_t *)member = strtoull(text, NULL, 16);
    return true;
}

const char *const sample_type_names[] = {"u16", "u8", "i16", "f32", NULL};
static const char *const byte_orders[] = {"little", "big", NULL};
static const char *const row_orders[] = {"z_ascending", "z_descending", NULL};

// A row's tag holds the types that have the key.
enum {
    FLAT = 1 << TERRAIN_FLAT,
    HILLS = 1 << TERRAIN_HILLS,
    VOXEL = 1 << TERRAIN_VOXEL,
    MAP = 1 << TERRAIN_HEIGHTMAP,
    GAME = 1 << TERRAIN_GAME,
};

#define GROUND(member) MEMBER(terrain_def, member)
static const json_field terrain_fields[] = {
    {"type", FIELD_CHOICE, GROUND(type), .choices = terrain_type_names, .required = true, .tag = UINT32_MAX,
     .help = "Which kind of ground it is."},
    {"height", FIELD_FLOAT, GROUND(height), .tag = FLAT | HILLS | VOXEL | MAP | GAME,
     .min = -TERRAIN_MAX_HEIGHT_METRES, .max = TERRAIN_MAX_HEIGHT_METRES, .help = "Metres above the origin."},
    {"material", FIELD_CUSTOM, GROUND(material), MATERIAL_ID(1), .tag = FLAT | HILLS | MAP,
     .help = "An id or a name."},
    {"version", FIELD_UNSIGNED, GROUND(generator.version), .tag = HILLS | VOXEL,
     .schema = SCHEMA(SCHEMA_INTEGER, .min = 1, .max = TERRAIN_GENERATOR_VERSION),
     .help = "Of the generator."},
    {"amplitude", FIELD_FLOAT, GROUND(generator.amplitude), .tag = HILLS | VOXEL | GAME,
     .max = TERRAIN_MAX_AMPLITUDE_METRES, .help = "Metres up or down."},
    {"wavelength", FIELD_UNSIGNED, GROUND(generator.wavelength), .tag = HILLS | VOXEL | GAME,
     .min = TERRAIN_MIN_WAVELENGTH_METRES, .max = TERRAIN_MAX_WAVELENGTH_METRES,
     .help = "In metres; a power of two."},
    {"caves", FIELD_BOOL, GROUND(generator.caves), .tag = VOXEL,
     .help = "Whether the ground has caves in it."},
    {"file", FIELD_TEXT, GROUND(map.file), .tag = MAP, .min = 1,
     .help = "Heights, as a PNG or raw samples, relative to this file."},
    {"sample", FIELD_CHOICE, GROUND(map.source.sample), .choices = sample_type_names, .tag = MAP,
     .help = "The type of each sample in a raw file."},
    {"material_file", FIELD_TEXT, GROUND(map.material_file), .tag = MAP,
     .help = "Material ids, as a PNG or raw bytes, relative to this file."},
    {"columns", FIELD_UNSIGNED, GROUND(map.columns), .min = 2, .max = HEIGHTMAP_MAX_SIDE_SAMPLES, .tag = MAP,
     .help = "Samples along X; a square map needs neither this nor rows."},
    {"rows", FIELD_UNSIGNED, GROUND(map.rows), .min = 2, .max = HEIGHTMAP_MAX_SIDE_SAMPLES, .tag = MAP,
     .help = "Samples along Z."},
    {"spacing", FIELD_FLOAT, GROUND(map.spacing), .tag = MAP, .min = HEIGHTMAP_MIN_SPACING_METRES,
     .max = HEIGHTMAP_MAX_SPACING_METRES, .help = "Metres between samples."},
    {"height_scale", FIELD_FLOAT, GROUND(map.height_scale), .tag = MAP, .min = 0.001,
     .max = HEIGHTMAP_MAX_SCALE_METRES,
     .help =
         "Metres from sample 0 to the largest value, or to 1.0 of f32. Without it, i16 and f32 are metres."},
    {"corner", FIELD_CUSTOM, GROUND(map.corner), .read = read_corner, .tag = MAP, .fallback = "[0,0]",
     .schema = TUPLE_OF(
         2, SCHEMA(SCHEMA_INTEGER, .min = -HEIGHTMAP_MAX_CORNER_METRES, .max = HEIGHTMAP_MAX_CORNER_METRES)),
     .help = "The lowest X and Z, in metres from the origin."},
    {"byte_order", FIELD_CHOICE, GROUND(map.big_endian), .choices = byte_orders, .tag = MAP,
     .help = "Of each sample in a raw file."},
    {"row_order", FIELD_CHOICE, GROUND(map.rows_reversed), .choices = row_orders, .tag = MAP,
     .help = "Which way Z runs through the file."},
    {"hash", FIELD_CUSTOM, GROUND(map.hash), .read = read_hash, .tag = MAP,
     .schema = SCHEMA(SCHEMA_TEXT, .pattern = "^[0-9a-fA-F]{16}$"), .help = "Refuses any other file."},
};

static void *terrain_defaults(const json_schema *schema) {
    terrain_def usual = terrain_def_default((terrain_type)schema->variant);
    return schema_copy(&usual, sizeof usual);
}

#define FORM(type)                                                                                           \
    SCHEMA_OBJECT, KEYS(terrain_fields), .defaults = terrain_defaults, .is_variant = true, .variant = (type)

const json_schema terrain_schema = {
    SCHEMA_EITHER, "Terrain",
    OPTIONS(SCHEMA(FORM(TERRAIN_NONE)), SCHEMA(FORM(TERRAIN_FLAT)), SCHEMA(FORM(TERRAIN_HILLS)),
            SCHEMA(FORM(TERRAIN_VOXEL)), SCHEMA(FORM(TERRAIN_GAME)),
            SCHEMA(FORM(TERRAIN_HEIGHTMAP), .rules = "\"allOf\":[{\"required\":[\"file\"]}]"))};

bool json_read_terrain(const json *value, const material_table *materials, terrain_def *def, failure *why) {
    size_t type = TERRAIN_NONE;
    const json *named = json_type_of(value) == JSON_OBJECT ? json_get(value, "type") : NULL;
    if (named && !json_read_choice(named, terrain_type_names, &type, why)) {
        return json_refuse_in_key(why, "type");
    }
    terrain_def read = terrain_def_default((terrain_type)type);
    if (!json_read_fields(value, JSON_TABLE(terrain_fields), &read, &(surroundings){materials}, why)) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(terrain_fields); i++) {
        const json_field *row = &terrain_fields[i];
        if (!(row->tag >> type & 1) && json_get(value, row->key)) {
            return refuse(why, FAILURE_INVALID, row->key, "terrain of type \"%s\" has no such setting",
                          terrain_type_names[type]);
        }
    }
    if (!terrain_def_check(&read, why)) {
        return false;
    }
    read.map.source.states_sample = json_get(value, "sample") != NULL;
    read.map.source.states_byte_order = json_get(value, "byte_order") != NULL;
    read.map.source.states_height_scale = json_get(value, "height_scale") != NULL;
    *def = read;
    return true;
}

static bool read_voxel_corner(const json *value, void *member, const void *context, failure *why) {
    return json_read_metres(value, ((const surroundings *)context)->origin, member, why);
}

static const json_field box_fields[] = {
    {"min", FIELD_CUSTOM, MEMBER(voxel_fill, box.min), .read = read_voxel_corner, .required = true,
     .schema = &metres_schema, .help = "The lowest voxel, in whole metres."},
    {"max", FIELD_CUSTOM, MEMBER(voxel_fill, box.max), .read = read_voxel_corner, .required = true,
     .schema = &metres_schema, .help = "The highest, which is filled too."},
    {"material", FIELD_CUSTOM, MEMBER(voxel_fill, value.material), MATERIAL_ID(0),
     .help = "An id or a name; 0 is air."},
    {"game", FIELD_UNSIGNED, MEMBER(voxel_fill, value.game), .fallback = "0",
     .help = "16 bits for the game."},
};

const json_schema voxel_fill_schema = {SCHEMA_OBJECT, "VoxelBox", KEYS(box_fields)};

bool json_read_voxel_box(const json *value, const int64_t origin[3], const material_table *materials,
                         voxel_fill *fill, failure *why) {
    voxel_fill read = {.value.material = MATERIAL_STONE};
    if (!json_read_fields(value, JSON_TABLE(box_fields), &read, &(surroundings){materials, origin}, why) ||
        !voxel_fill_check(&read, why)) {
        return false;
    }
    *fill = read;
    return true;
}
