// Each type of shape has its keys and its defaults here, named after it. The rest follows from SHAPE_TYPES.
#include "server/config/shape_json.h"

#define SIZES .min = (double)SHAPE_MIN_METRES, .max = (double)SHAPE_MAX_METRES

static const shape sphere_defaults = {.type = SHAPE_SPHERE, .radius = 0.5f};
static const json_field sphere_fields[] = {
    {"radius", FIELD_FLOAT, MEMBER(shape, radius), SIZES, .help = "In metres."},
};

static const shape capsule_defaults = {.type = SHAPE_CAPSULE, .half_extents.y = 0.5f, .radius = 0.5f};
static const json_field capsule_fields[] = {
    {"radius", FIELD_FLOAT, MEMBER(shape, radius), SIZES, .help = "In metres."},
    {"half_height", FIELD_FLOAT, MEMBER(shape, half_extents.y), .max = (double)SHAPE_MAX_METRES,
     .help = "Of the straight part, along Y."},
};

static const shape box_defaults = {.type = SHAPE_BOX, .half_extents = {0.5f, 0.5f, 0.5f}};
static const json_field box_fields[] = {
    {"half_extents", FIELD_VEC3, MEMBER(shape, half_extents), SIZES,
     .help = "Half its size along each axis."},
};

#define NAME(constant, number, name, title) [constant] = #name,
static const char *const shape_names[] = {"", SHAPE_TYPES(NAME) NULL};

static const json_field type_fields[] = {
    {"type", FIELD_IGNORED, .required = true, .choices = shape_names, .help = "Which shape it is."},
};
static const json_table type_table = {type_fields, COUNT_OF(type_fields)};

#define FORM(constant, number, name, title)                                                                  \
    [constant] = {&name##_defaults, {name##_fields, COUNT_OF(name##_fields), &type_table}},
static const struct {
    const shape *defaults;
    json_table table;
} shape_forms[] = {SHAPE_TYPES(FORM)};

static void *copy_defaults(const json_schema *schema) {
    return schema_copy(shape_forms[schema->variant].defaults, sizeof(shape));
}

#define OPTION(constant, number, name, title)                                                                \
    SCHEMA(SCHEMA_OBJECT, title, .table = &shape_forms[constant].table, .defaults = copy_defaults,           \
           .is_variant = true, .variant = (constant)),
const json_schema shape_schema = {SCHEMA_EITHER, "Shape",
                                  .options = (const json_schema *const[]){SHAPE_TYPES(OPTION) NULL}};

bool json_read_shape(const json *value, void *member, const void *origin, failure *why) {
    const json *type = json_get(value, "type");
    size_t index = SHAPE_SPHERE;
    if (type && !json_read_choice(type, shape_names, &index, why)) {
        return json_refuse_in_key(why, "type");
    }
    // Without a type, the keys are judged as the shape that they fit, so that the complaint is the true one.
    if (!type) {
        index = json_get(value, "half_extents") ? SHAPE_BOX : SHAPE_CAPSULE;
    }
    *(shape *)member = *shape_forms[index].defaults;
    return json_read_fields(value, shape_forms[index].table, member, origin, why);
}

void json_put_body_shape(json_writer *out, const char *key, const shape *form) {
    const json_table *table = &shape_forms[form->type].table;
    json_begin_object(out, key);
    json_put_text(out, "type", shape_names[form->type]);
    for (size_t i = 0; i < table->count; i++) {
        json_put_field(out, &table->fields[i], form);
    }
    json_end_object(out);
}
