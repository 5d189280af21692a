// Writes out what was read, and reads it again.
#include "tests/fuzz/checks.h"

#include "common/base/ensure.h"
#include "server/config/command_json.h"
#include "server/config/entity_json.h"
#include "server/trace/replay.h"

#include <stdio.h>

void check_accepted(bool accepted, const failure *why) {
    if (!accepted) {
        (void)fprintf(stderr, "refused what must be accepted: %s: %s\n", why->field, why->message);
    }
    ENSURE(accepted);
}

void check_refusal(const failure *why) {
    ENSURE(why->code != FAILURE_NONE && why->message[0]);
}

static json_document *parse_own_text(const void *text, size_t size) {
    failure why;
    json_document *document = json_parse(text, size, (json_limits){size, size}, NULL, &why);
    if (!document) {
        (void)fprintf(stderr, "%.*s\n", (int)size, (const char *)text);
    }
    check_accepted(document != NULL, &why);
    return document;
}

void check_is_json(const void *text, size_t size) {
    json_free(parse_own_text(text, size));
}

void check_command(const command *cmd) {
    failure why;
    byte_writer first = {0};
    byte_writer second = {0};
    write_command(&first, cmd);
    byte_reader reader = reader_over(first.data, first.size);
    timed_command copy = {0};
    byte_writer room = {0};
    check_accepted(read_command(&reader, &copy.cmd, &room, &why), &why);

    json_writer line = {0};
    json_put_command(&line, &copy);
    json_document *document = parse_own_text(line.bytes.data, line.bytes.size);
    check_accepted(json_read_command(json_root(document), &copy, &room, &why), &why);
    write_command(&second, &copy.cmd);
    if (first.size != second.size || memcmp(first.data, second.data, first.size) != 0) {
        (void)fprintf(stderr, "%s\n", json_writer_text(&line));
    }
    ENSURE(first.size == second.size && memcmp(first.data, second.data, first.size) == 0);
    json_free(document);
    json_writer_free(&line);
    writer_free(&room);
    writer_free(&first);
    writer_free(&second);
}

void check_world(const world *sim) {
    failure why;
    world *restored = world_through_save(sim, world_get_settings(sim), NULL, &why);
    check_accepted(restored != NULL, &why);
    world_destroy(restored);

    u64_array ids = {0};
    world_list_entities(sim, 0, 4, &ids);
    for (size_t i = 0; i < ids.count; i++) {
        entity_report record;
        json_writer line = {0};
        ENSURE(entity_record_take(sim, ids.items[i], &record));
        json_put_entity(&line, NULL, &record);
        check_is_json(line.bytes.data, line.bytes.size);
        json_writer_free(&line);
        entity_record_free(&record);
    }
    ARRAY_FREE(ids);
}

bool fill_is_cheap(const voxel_fill *fill) {
    uint64_t voxels = 1;
    FOR_AXES (axis) {
        voxels *= (uint64_t)(fill->box.max[axis] - fill->box.min[axis]) + 1;
    }
    return voxels <= PLAYED_VOXELS_MAX;
}
