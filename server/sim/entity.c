// Checks, writes and reads entity definitions.
#include "server/sim/entity.h"

#include "common/base/utf8.h"

entity_def entity_def_default(void) {
    return (entity_def){.kind = "prop", .body = body_def_default(), .state.rotation = QUAT_IDENTITY};
}

void entity_def_set_mover(entity_def *def, const mover_def *mover) {
    def->mover = *mover;
    mover_shape_body(mover, &def->body);
    if (mover->type == MOVER_CHARACTER) {
        def->state.rotation = upright_rotation(def->state.rotation);
        def->state.angular_velocity = vec3(0, 0, 0);
    }
}

bool entity_def_check(const entity_def *def, failure *why) {
    if (!utf8_is_valid(def->name, sizeof def->name)) {
        return refuse(why, FAILURE_INVALID, "name", "name must be UTF-8 of at most %d bytes",
                      ENTITY_NAME_BYTES - 1);
    }
    if (!def->kind[0] || !utf8_is_valid(def->kind, sizeof def->kind)) {
        return refuse(why, FAILURE_INVALID, "kind", "kind must be UTF-8 of 1 to %d bytes",
                      ENTITY_KIND_BYTES - 1);
    }
    if (!mover_def_check(&def->mover, &def->body, why) || !body_def_check(&def->body, why) ||
        !body_state_check(&def->state, why)) {
        return false;
    }
    bool moves = !vec3_is_zero(def->state.velocity);
    if (def->body.motion == MOTION_STATIC && (moves || !vec3_is_zero(def->state.angular_velocity))) {
        return refuse(why, FAILURE_INVALID, moves ? "velocity" : "angular_velocity",
                      "a static body cannot move; make it kinematic or dynamic");
    }
    return true;
}

void write_entity_def(byte_writer *writer, const entity_def *def) {
    write_text(writer, def->name);
    write_text(writer, def->kind);
    write_body_def(writer, &def->body);
    write_body_state(writer, &def->state);
    bool has_mover = def->mover.type != MOVER_NONE;
    write_varint(writer, has_mover); // a bit for each optional part that follows
    if (has_mover) {
        write_mover_def(writer, &def->mover);
    }
}

entity_def read_entity_def(byte_reader *reader) {
    entity_def def = {0};
    read_text(reader, def.name, sizeof def.name);
    read_text(reader, def.kind, sizeof def.kind);
    def.body = read_body_def(reader);
    def.state = read_body_state(reader);
    if (read_known_varint(reader, 1)) {
        def.mover = read_mover_def(reader);
    }
    reader->failed = reader->failed || !entity_def_check(&def, NULL);
    return def;
}
