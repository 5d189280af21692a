// Applies, finds, checks, writes and reads changes.
#include "server/sim/entity_change.h"

#include "common/base/memory.h"

#define PART(bit, member)                                                                                    \
    { bit, offsetof(entity_def, member), sizeof((entity_def *)0)->member }
#define PROPERTY_PART(type, name, NAME, ...) PART(CHANGE_##NAME, body.name),

static const struct {
    uint32_t bit;
    size_t offset, bytes;
} parts[] = {PART(CHANGE_NAME, name),
             PART(CHANGE_KIND, kind),
             PART(CHANGE_POSITION, state.position),
             PART(CHANGE_ROTATION, state.rotation),
             PART(CHANGE_VELOCITY, state.velocity),
             PART(CHANGE_ANGULAR_VELOCITY, state.angular_velocity),
             PART(CHANGE_SHAPE, body.form),
             PART(CHANGE_MOTION, body.motion),
             BODY_PROPERTIES(PROPERTY_PART)};

void entity_change_apply(const entity_change *change, entity_def *def) {
    if ((change->parts & CHANGE_MOTION) && change->to.body.motion == MOTION_STATIC) {
        def->state.velocity = def->state.angular_velocity = vec3(0, 0, 0);
    }
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (change->parts & parts[i].bit) {
            memcpy((char *)def + parts[i].offset, (const char *)&change->to + parts[i].offset,
                   parts[i].bytes);
        }
    }
    if (change->parts & CHANGE_MOVER) {
        const mover_def *to = &change->to.mover;
        if (def->mover.type == MOVER_CHARACTER && to->type == MOVER_CHARACTER &&
            !(change->parts & CHANGE_POSITION)) {
            float growth = to->character.height - def->mover.character.height;
            def->state.position = position_moved(def->state.position, vec3(0, growth / 2, 0));
        }
        // A character that becomes a vehicle turns dynamic, unless the change says what it is to be.
        def->body.character = def->body.character && !(change->parts & CHANGE_MOTION);
        entity_def_set_mover(def, to);
    }
}

static bool movers_equal(const mover_def *a, const mover_def *b) {
    uint8_t bytes[2][MOVER_DEF_MAX_BYTES];
    byte_writer first = writer_over(bytes[0], sizeof bytes[0]);
    byte_writer second = writer_over(bytes[1], sizeof bytes[1]);
    write_mover_def(&first, a);
    write_mover_def(&second, b);
    return first.size == second.size && memcmp(bytes[0], bytes[1], first.size) == 0;
}

// Those that a change to a character's mover would alter by itself, so they are named even when they stay.
static uint32_t parts_to_pin(const mover_def *from, const mover_def *to) {
    if (from->type != MOVER_CHARACTER) {
        return 0;
    }
    if (to->type == MOVER_CHARACTER) {
        return to->character.height != from->character.height ? CHANGE_POSITION : 0;
    }
    return to->type == MOVER_VEHICLE ? CHANGE_MOTION : 0;
}

entity_change entity_change_between(const entity_def *from, const entity_def *to) {
    entity_change change = {parts_to_pin(&from->mover, &to->mover), entity_def_default()};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *wanted = (const char *)to + parts[i].offset;
        // A position has padding.
        bool differs = parts[i].bit == CHANGE_POSITION
                           ? !position_equal(&from->state.position, &to->state.position)
                           : memcmp((const char *)from + parts[i].offset, wanted, parts[i].bytes) != 0;
        if (differs || (change.parts & parts[i].bit)) {
            change.parts |= parts[i].bit;
            memcpy((char *)&change.to + parts[i].offset, wanted, parts[i].bytes);
        }
    }
    if (!movers_equal(&from->mover, &to->mover)) {
        change.parts |= CHANGE_MOVER;
        change.to.mover = to->mover;
    }
    return change;
}

// A change is checked and stored as a whole entity. That one is kinematic unless the change says
// otherwise, since a kinematic body may have any size and any velocity.
static entity_def change_as_entity(const entity_change *change) {
    entity_def def = entity_def_default();
    def.body.motion = MOTION_KINEMATIC;
    entity_change_apply(change, &def);
    return def;
}

bool entity_change_check(const entity_change *change, failure *why) {
    if (change->parts > CHANGE_ALL) {
        return refuse(why, FAILURE_INVALID, NULL, "the change names an unknown part");
    }
    const entity_def def = change_as_entity(change);
    return entity_def_check(&def, why);
}

void write_entity_change(byte_writer *writer, const entity_change *change) {
    const entity_def def = change_as_entity(change);
    write_varint(writer, change->parts);
    write_entity_def(writer, &def);
}

entity_change read_entity_change(byte_reader *reader) {
    entity_change stored = {.parts = (uint32_t)read_known_varint(reader, CHANGE_ALL)};
    stored.to = read_entity_def(reader);
    entity_change change = {stored.parts, entity_def_default()};
    entity_change_apply(&stored, &change.to);
    return change;
}
