// Between an entity's definition and the far_body that a game reads and writes.
#include "common/move/setting_table.h"
#include "server/sim/game/state.h"

// So a setting's row finds it in either struct.
_Static_assert(offsetof(far_character_settings, push_force) == offsetof(character_def, push_force) &&
                   offsetof(far_vehicle_settings, wheel_count) == offsetof(vehicle_def, wheel_count) &&
                   FAR_VEHICLE_MAX_WHEELS == VEHICLE_WHEELS_MAX,
               "the public header repeats these");

// Each property has one name and one type in far_body and in body_def.
#define GIVE_PROPERTY(type, name, ...) whole.name = body->name;
#define TAKE_PROPERTY(type, name, ...) def->body.name = body->name;
#define OR_NOT_FINITE(type, name, ...) || !float_is_finite((float)body->name)

// Returns whether any is not zero.
static bool copy_settings(setting_table table, void *to, const void *from) {
    bool any = false;
    for (size_t i = 0; i < table.count; i++) {
        float value = setting_value(&table.rows[i], from);
        setting_store(&table.rows[i], to, value);
        any = any || value != 0;
    }
    return any;
}

static bool settings_are_finite(setting_table table, const void *def) {
    bool finite = true;
    for (size_t i = 0; i < table.count; i++) {
        finite = finite && float_is_finite(setting_value(&table.rows[i], def));
    }
    return finite;
}

static void give_mover(const mover_def *mover, far_body *body) {
    if (mover->type == MOVER_CHARACTER) {
        (void)copy_settings(character_settings, &body->character, &mover->character);
        body->character.collide_with_characters = mover->character.collide_with_characters;
    } else if (mover->type == MOVER_VEHICLE) {
        (void)copy_settings(vehicle_settings, &body->vehicle, &mover->vehicle);
        body->vehicle.wheel_count = mover->vehicle.wheel_count;
        for (uint32_t i = 0; i < mover->vehicle.wheel_count; i++) {
            const wheel_def *wheel = &mover->vehicle.wheels[i];
            body->vehicle.wheels[i] = (far_wheel_settings){wheel->position, wheel->radius, wheel->steer,
                                                           wheel->grip,     wheel->driven, wheel->handbrake};
        }
    }
}

// False when the body leaves its mover's settings zero.
static bool take_mover(const far_body *body, mover_def *mover) {
    *mover = mover_def_default((mover_type)body->mover);
    if (mover->type == MOVER_CHARACTER) {
        mover->character.collide_with_characters = body->character.collide_with_characters;
        return copy_settings(character_settings, &mover->character, &body->character) ||
               body->character.collide_with_characters;
    }
    if (mover->type != MOVER_VEHICLE) {
        return false;
    }
    mover->vehicle.wheel_count = body->vehicle.wheel_count;
    for (uint32_t i = 0; i < body->vehicle.wheel_count && i < VEHICLE_WHEELS_MAX; i++) {
        const far_wheel_settings *wheel = &body->vehicle.wheels[i];
        mover->vehicle.wheels[i] = (wheel_def){wheel->position, wheel->radius, wheel->steer,
                                               wheel->grip,     wheel->driven, wheel->handbrake};
    }
    return copy_settings(vehicle_settings, &mover->vehicle, &body->vehicle) || body->vehicle.wheel_count;
}

static bool mover_is_finite(const mover_def *mover) {
    if (mover->type != MOVER_VEHICLE) {
        return mover->type == MOVER_NONE || settings_are_finite(character_settings, &mover->character);
    }
    bool finite = settings_are_finite(vehicle_settings, &mover->vehicle);
    for (size_t i = 0; i < VEHICLE_WHEELS_MAX; i++) {
        const wheel_def *wheel = &mover->vehicle.wheels[i];
        finite = finite && vec3_is_finite(wheel->position) &&
                 vec3_is_finite(vec3(wheel->radius, wheel->steer, wheel->grip));
    }
    return finite;
}

shape shape_from_game(far_shape type, float radius, float half_height, far_vec3 half_extents) {
    const shape_sizes sizes = {.radius = radius, .half_height = half_height, .half_extents = half_extents};
    return shape_of_sizes((shape_type)type, &sizes);
}

far_body body_for_game(const entity_def *def) {
    const body_def *body = &def->body;
    const shape_sizes sizes = shape_sizes_of(&body->form);
    far_body whole = {.size = sizeof(far_body),
                      .kind = def->kind,
                      .name = def->name,
                      .position = def->state.position,
                      .rotation = def->state.rotation,
                      .velocity = def->state.velocity,
                      .angular_velocity = def->state.angular_velocity,
                      .shape = (far_shape)body->form.type,
                      .radius = sizes.radius,
                      .half_height = sizes.half_height,
                      .half_extents = sizes.half_extents,
                      .motion = (far_motion)body->motion,
                      .mover = (far_mover)def->mover.type,
                      .custom_step = def->mover.custom,
                      .mass = def->mover.type == MOVER_CHARACTER ? def->mover.character.mass
                                                                 : body_def_mass(body)};
    BODY_PROPERTIES(GIVE_PROPERTY)
    give_mover(&def->mover, &whole);
    return whole;
}

// Text that does not fit is left with no terminator, for the check to refuse.
static void copy_label(char *to, size_t capacity, const char *text) {
    const char *end = memchr(text, 0, capacity);
    size_t length = end ? (size_t)(end - text) : capacity;
    memmove(to, text, length);
    memset(to + length, 0, capacity - length);
}

far_result body_from_game(game_state *game, const far_body *given, far_body *body, entity_def *def) {
    TRY(need_argument(game, given, true, "body"));
    copy_sized(body, given);
    TRY(need_position(game, &body->position));
    if (!quat_is_finite(body->rotation) || !vec3_is_finite(body->velocity) ||
        !vec3_is_finite(body->angular_velocity) || !vec3_is_finite(body->half_extents) ||
        !float_is_finite(body->radius) ||
        !float_is_finite(body->half_height) BODY_PROPERTIES(OR_NOT_FINITE)) {
        return call_fails(game, FAR_ERROR_NOT_FINITE, "the body has a number that is not finite");
    }
    if ((unsigned)body->mover > FAR_MOVER_VEHICLE || (body->custom_step && !body->mover)) {
        return call_fails(game, FAR_ERROR_INVALID,
                          "mover: unknown, or custom_step without a character or a vehicle");
    }
    copy_label(def->kind, sizeof def->kind, body->kind ? body->kind : "");
    copy_label(def->name, sizeof def->name, body->name ? body->name : "");
    def->state = (body_state){body->position, body->rotation, body->velocity, body->angular_velocity};
    def->body.form = shape_from_game(body->shape, body->radius, body->half_height, body->half_extents);
    def->body.motion = (body_motion)body->motion;
    BODY_PROPERTIES(TAKE_PROPERTY)
    if (body->motion == FAR_MOTION_STATIC) {
        def->state.velocity = def->state.angular_velocity = vec3(0, 0, 0);
    }
    mover_def mover;
    if (take_mover(body, &mover)) {
        // A character that becomes a vehicle turns dynamic, unless the body describes that vehicle.
        def->body.character = false;
    } else {
        mover = mover.type == def->mover.type ? def->mover : mover_def_default(mover.type);
    }
    if (!mover_is_finite(&mover)) {
        return call_fails(game, FAR_ERROR_NOT_FINITE, "the body's mover has a setting that is not finite");
    }
    mover.custom = body->custom_step;
    entity_def_set_mover(def, &mover);
    return entity_def_check(def, &game->error) ? FAR_OK : call_refused(game);
}
