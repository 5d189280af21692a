// Entities are compared as JSON, so that every field that a dump shows is covered, and by its own name.
#include "server/cli/diff/state_diff.h"

#include "server/cli/diff/hidden_diff.h"
#include "server/config/entity_json.h"
#include "server/config/game_json.h"

#include <inttypes.h>
#include <math.h>

enum {
    DUMP_LINE_MAX_BYTES = 1 << 20,
    PATH_TEXT_BYTES = sizeof((state_difference *)0)->field,
};

// One side's entities in order of id.
typedef struct {
    const state_view *view;
    u64_array ids;
    size_t taken;      // ids, or lines
    const char *ahead; // the rest of a dump
    json_writer made;

    far_id id; // 0 at the end
    const char *text;
    size_t size;
    json_document *parsed;
} entity_cursor;

static const json *parse_entity(entity_cursor *cursor, failure *why) {
    if (!cursor->parsed) {
        json_limits limits = {DUMP_LINE_MAX_BYTES, DUMP_LINE_MAX_BYTES};
        cursor->parsed = json_parse(cursor->text, cursor->size, limits, NULL, why);
    }
    return cursor->parsed ? json_root(cursor->parsed) : NULL;
}

static bool advance_dump(entity_cursor *cursor, failure *why) {
    far_id previous = cursor->id;
    cursor->id = 0;
    while (*cursor->ahead && cursor->id == 0) {
        cursor->text = cursor->ahead;
        cursor->size = strcspn(cursor->text, "\n");
        cursor->ahead += cursor->size + (cursor->text[cursor->size] == '\n');
        cursor->taken++;
        if (strspn(cursor->text, " \t\r") >= cursor->size) {
            continue;
        }
        const json *root = parse_entity(cursor, why);
        const json *id = root && json_type_of(root) == JSON_OBJECT ? json_get(root, "id") : NULL;
        if (!id || !json_read_unsigned(id, 1, UINT64_MAX, &cursor->id, why) || cursor->id <= previous) {
            return refuse(why, FAILURE_INVALID, NULL, "%s:%zu: neither a trace nor a dump: %s",
                          cursor->view->dump_name, cursor->taken,
                          root ? "each line must be an entity, in order of id" : why->message);
        }
    }
    return true;
}

static void forget_entity(entity_cursor *cursor) {
    if (cursor->parsed) {
        json_free(cursor->parsed);
    }
    cursor->parsed = NULL;
}

static bool advance(entity_cursor *cursor, failure *why) {
    forget_entity(cursor);
    if (!cursor->view->sim) {
        return advance_dump(cursor, why);
    }
    entity_report record;
    cursor->id = cursor->taken < cursor->ids.count ? cursor->ids.items[cursor->taken++] : 0;
    if (cursor->id && entity_record_take(cursor->view->sim, cursor->id, &record)) {
        json_writer_clear(&cursor->made);
        json_put_entity(&cursor->made, NULL, &record);
        entity_record_free(&record);
        cursor->text = json_writer_text(&cursor->made);
        cursor->size = cursor->made.bytes.size;
    }
    return true;
}

// Numbers are floats, however another program has spelled them since. Only a game's fields hold wider ones.
static bool same_leaf(const char *path, const json *a, const json *b) {
    double wide[2];
    if (strstr(path, "fields.") && json_type_of(a) == JSON_NUMBER && json_read_double(a, &wide[0], NULL) &&
        json_read_double(b, &wide[1], NULL)) {
        return wide[0] == wide[1] && !signbit(wide[0]) == !signbit(wide[1]);
    }
    float numbers[2];
    bool truths[2];
    if (json_type_of(a) == JSON_NUMBER && json_read_float(a, &numbers[0], NULL) &&
        json_read_float(b, &numbers[1], NULL)) {
        return float_bits(numbers[0]) == float_bits(numbers[1]);
    }
    if (json_read_bool(a, &truths[0], NULL) && json_read_bool(b, &truths[1], NULL)) {
        return truths[0] == truths[1];
    }
    return json_type_of(a) == JSON_NULL || strcmp(json_text(a), json_text(b)) == 0;
}

static bool differs_at(const char *path, const json *a, const json *b, state_difference *first);

static bool member_differs(const char *path, const char *key, const json *a, const json *b,
                           state_difference *first) {
    char inner[PATH_TEXT_BYTES];
    (void)snprintf(inner, sizeof inner, "%.80s%s%.40s", path, path[0] ? "." : "", key);
    return differs_at(inner, json_get(a, key), json_get(b, key), first);
}

static bool members_differ(const char *path, const json *a, const json *b, state_difference *first) {
    // A position says more than the slab, chunk or offset that it is made of, which come before it.
    bool differs = member_differs(path, "position", a, b, first);
    for (const json *member = json_first(a); member && !differs; member = json_next(member)) {
        differs = member_differs(path, json_key(member), a, b, first);
    }
    for (const json *member = json_first(b); member && !differs; member = json_next(member)) {
        differs = !json_get(a, json_key(member)) && member_differs(path, json_key(member), a, b, first);
    }
    return differs;
}

static bool items_differ(const char *path, const json *a, const json *b, state_difference *first) {
    a = json_first(a);
    b = json_first(b);
    for (size_t i = 0; a || b; i++) {
        char inner[PATH_TEXT_BYTES];
        (void)snprintf(inner, sizeof inner, "%.100s[%zu]", path, i);
        if (differs_at(inner, a, b, first)) {
            return true;
        }
        a = json_next(a);
        b = json_next(b);
    }
    return false;
}

// Fills `first` unless it already holds a difference.
static bool differs_at(const char *path, const json *a, const json *b, state_difference *first) {
    if (a && b && json_type_of(a) == json_type_of(b)) {
        if (json_type_of(a) == JSON_OBJECT || json_type_of(a) == JSON_ARRAY) {
            return (json_type_of(a) == JSON_OBJECT ? members_differ : items_differ)(path, a, b, first);
        }
        if (same_leaf(path, a, b)) {
            return false;
        }
    }
    if ((a || b) && !first->found) {
        first->found = true;
        (void)snprintf(first->field, sizeof first->field, "%s", path);
        json_put_value(&first->values[0], NULL, a);
        json_put_value(&first->values[1], NULL, b);
    }
    return a || b;
}

static void note_absence(state_difference *first, const char *field, bool in_a) {
    first->found = true;
    (void)snprintf(first->field, sizeof first->field, "%s", field);
    json_put_bool(&first->values[0], NULL, in_a);
    json_put_bool(&first->values[1], NULL, !in_a);
}

// Either cursor is NULL when its side lacks the entity.
static void compare_entity(entity_cursor *a, entity_cursor *b, state_difference *first) {
    if (a && b && a->size == b->size && memcmp(a->text, b->text, a->size) == 0) {
        return;
    }
    failure unused;
    if (a && b && !differs_at("", parse_entity(a, &unused), parse_entity(b, &unused), first)) {
        return;
    }
    if (!first->found) {
        note_absence(first, "exists", a != NULL);
    }
    entity_cursor *either = a ? a : b;
    if (first->entities++ == 0) {
        const char *name = json_text(json_get(parse_entity(either, &unused), "name"));
        first->entity = either->id;
        (void)snprintf(first->name, sizeof first->name, "%s", name ? name : "");
    }
}

static void put_session(json_writer *out, const world_session *session) {
    if (!session) {
        json_put_null(out, NULL);
        return;
    }
    json_begin_object(out, NULL);
    json_put_id(out, "avatar", session->avatar);
    json_put_id(out, "viewpoint", session->viewpoint);
    json_put_indices(out, "window_centre", session->window_centre.along);
    json_put_hex(out, "user_data", session->user_data, sizeof session->user_data);
    json_end_object(out);
}

// Keeps the two values that have been written if they differ.
static void note_values(state_difference *first, const char *field) {
    first->found = strcmp(json_writer_text(&first->values[0]), json_writer_text(&first->values[1])) != 0;
    if (first->found) {
        (void)snprintf(first->field, sizeof first->field, "%s", field);
    } else {
        json_writer_clear(&first->values[0]);
        json_writer_clear(&first->values[1]);
    }
}

static void compare_chunk(terrain_view *const views[2], chunk_coord chunk, state_difference *first) {
    voxel *voxels = memory_alloc(2 * sizeof *voxels * CHUNK_VOXELS);
    const voxel *sides[2] = {voxels, voxels + CHUNK_VOXELS};
    terrain_read_chunk(views[0], chunk, voxels);
    terrain_read_chunk(views[1], chunk, voxels + CHUNK_VOXELS);
    int64_t index = 0;
    while (index < CHUNK_VOXELS && memcmp(&sides[0][index], &sides[1][index], sizeof *voxels) == 0) {
        index++;
    }
    if (index < CHUNK_VOXELS) {
        bool same_material = sides[0][index].material == sides[1][index].material;
        for (size_t i = 0; i < 2; i++) {
            json_put_unsigned(&first->values[i], NULL,
                              same_material ? sides[i][index].game : sides[i][index].material);
        }
        const int64_t side = FAR_CHUNK_METRES;
        char field[PATH_TEXT_BYTES];
        (void)snprintf(field, sizeof field, "voxels[%" PRId64 ",%" PRId64 ",%" PRId64 "].%s",
                       chunk_metre(chunk, 0) + index % side, chunk_metre(chunk, 1) + index / side % side,
                       chunk_metre(chunk, 2) + index / side / side, same_material ? "game" : "material");
        note_values(first, field);
    }
    memory_free(voxels);
}

static void compare_voxels(const terrain *a, const terrain *b, state_difference *first) {
    edited_chunk_array chunks = {0};
    terrain_list_edited_chunks(a, ALL_CHUNKS, &chunks);
    terrain_list_edited_chunks(b, ALL_CHUNKS, &chunks);
    terrain_view *views[2] = {terrain_view_create(a), terrain_view_create(b)};
    for (size_t i = 0; !first->found && i < chunks.count; i++) {
        chunk_coord chunk = chunks.items[i].chunk;
        if (terrain_chunk_digest(a, chunk) != terrain_chunk_digest(b, chunk)) {
            compare_chunk(views, chunk, first);
        }
    }
    terrain_view_destroy(views[0]);
    terrain_view_destroy(views[1]);
    ARRAY_FREE(chunks);
}

static void compare_owner(const world *const sims[2], const far_owner *owner, state_difference *first) {
    char path[PATH_TEXT_BYTES] = "world.fields";
    if (owner->scope == FAR_SCOPE_PLAYER) {
        (void)snprintf(path, sizeof path, "players[%" PRIu64 "].fields", owner->id);
    } else if (owner->scope == FAR_SCOPE_CHUNK) {
        (void)snprintf(path, sizeof path, "chunks[%" PRId64 ",%" PRId64 ",%" PRId64 "].fields",
                       owner->chunk[0], owner->chunk[1], owner->chunk[2]);
    }
    json_document *sides[2];
    for (size_t i = 0; i < 2; i++) {
        char *fields = fields_to_json(sims[i], owner);
        const char *text = fields ? fields : "{}";
        sides[i] = json_parse(text, strlen(text), (json_limits){strlen(text), strlen(text)}, NULL, NULL);
        memory_free(fields);
    }
    if (sides[0] && sides[1]) {
        (void)differs_at(path, json_root(sides[0]), json_root(sides[1]), first);
    }
    json_free(sides[0]);
    json_free(sides[1]);
}

static void compare_games(const world *const sims[2], state_difference *first) {
    const game_summary games[2] = {world_game_summary(sims[0]), world_game_summary(sims[1])};
    owner_array owners = {0};
    ARRAY_PUSH(owners, (far_owner){FAR_SCOPE_WORLD});
    for (size_t side = 0; side < 2 && !first->found && games[0].fields_digest != games[1].fields_digest;
         side++) {
        world_field_owners(sims[side], FAR_SCOPE_PLAYER, &owners);
        world_field_owners(sims[side], FAR_SCOPE_CHUNK, &owners);
    }
    for (size_t i = 0; i < owners.count && !first->found; i++) {
        compare_owner(sims, &owners.items[i], first);
    }
    ARRAY_FREE(owners);
}

static void compare_the_rest(const world *const sims[2], state_difference *first) {
    char field[PATH_TEXT_BYTES];
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; !first->found && i < world_session_count(sims[side]); i++) {
            uint64_t client_id = world_session_at(sims[side], i)->client_id;
            put_session(&first->values[0], world_find_session(sims[0], client_id));
            put_session(&first->values[1], world_find_session(sims[1], client_id));
            (void)snprintf(field, sizeof field, "sessions[%" PRIu64 "]", client_id);
            note_values(first, field);
        }
    }
    if (!first->found) {
        compare_voxels(world_terrain(sims[0]), world_terrain(sims[1]), first);
    }
    if (!first->found) {
        json_put_unsigned(&first->values[0], NULL, world_tick(sims[0]));
        json_put_unsigned(&first->values[1], NULL, world_tick(sims[1]));
        note_values(first, "tick");
    }
    compare_games(sims, first);
    if (!first->found) {
        diff_hidden_state(sims, first);
    }
}

bool diff_states(const state_view views[2], state_difference *difference, failure *why) {
    *difference = (state_difference){0};
    entity_cursor cursors[2] = {{&views[0], .ahead = views[0].dump}, {&views[1], .ahead = views[1].dump}};
    bool readable = true;
    for (size_t i = 0; i < 2; i++) {
        if (views[i].sim) {
            world_list_entities(views[i].sim, 0, ENTITIES_MAX, &cursors[i].ids);
        }
        readable = readable && advance(&cursors[i], why);
    }
    while (readable && (cursors[0].id || cursors[1].id)) {
        // Subtracting 1 puts the 0 that marks an end after every id.
        entity_cursor *a = cursors[0].id - 1 <= cursors[1].id - 1 ? &cursors[0] : NULL;
        entity_cursor *b = cursors[1].id - 1 <= cursors[0].id - 1 ? &cursors[1] : NULL;
        compare_entity(a, b, difference);
        readable = (!a || advance(a, why)) && (!b || advance(b, why));
    }
    if (views[0].sim && views[1].sim) {
        compare_the_rest((const world *[]){views[0].sim, views[1].sim}, difference);
    }
    for (size_t i = 0; i < 2; i++) {
        forget_entity(&cursors[i]);
        ARRAY_FREE(cursors[i].ids);
        json_writer_free(&cursors[i].made);
    }
    return readable;
}

void state_difference_free(state_difference *difference) {
    json_writer_free(&difference->values[0]);
    json_writer_free(&difference->values[1]);
}

void json_put_difference(json_writer *out, state_difference *difference) {
    if (difference->entity) {
        json_put_id(out, "entity", difference->entity);
        json_put_text(out, "name", difference->name);
    }
    if (difference->found) {
        json_put_text(out, "field", difference->field);
        json_put_raw(out, "a", json_writer_text(&difference->values[0]));
        json_put_raw(out, "b", json_writer_text(&difference->values[1]));
        json_put_unsigned(out, "entities_differing", difference->entities);
    }
}

void print_difference(FILE *to, state_difference *difference, const char *const labels[2]) {
    if (!difference->found) {
        return;
    }
    // Quoted as JSON, since names and a dump's keys may hold anything.
    json_writer quoted = {0};
    if (difference->entity) {
        json_put_text(&quoted, NULL, difference->name);
        (void)fprintf(to, "entity %" PRIu64 "%s%s, ", difference->entity, difference->name[0] ? " " : "",
                      difference->name[0] ? json_writer_text(&quoted) : "");
        json_writer_clear(&quoted);
    }
    json_put_text(&quoted, NULL, difference->field);
    (void)fprintf(to, "field %s:\n", json_writer_text(&quoted));
    json_writer_free(&quoted);
    for (size_t i = 0; i < 2; i++) {
        (void)fprintf(to, "  %s: %s\n", labels[i], json_writer_text(&difference->values[i]));
    }
    if (difference->entities > 1) {
        (void)fprintf(to, "%zu entities differ in all\n", difference->entities);
    }
}
