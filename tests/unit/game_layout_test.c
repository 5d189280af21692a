// Where version 1 of the game interface has each member on 64-bit machines. Built modules depend on it.
// Never change a number here. A new member goes at or past its struct's size as given here, and never into
// padding: an older module leaves that unset, and has the same `size`.
#include "farfield/game.h"
#include "tests/support/test.h"

#include <string.h>

typedef struct {
    const char *name;
    size_t offset, released_offset;
} member;

#define AT(name, released_offset)                                                                            \
    { #name, offsetof(subject, name), released_offset }

#define ASSERT_LAYOUT(type, released_bytes, ...)                                                             \
    {                                                                                                        \
        typedef type subject;                                                                                \
        static const member members[] = {__VA_ARGS__, {NULL}};                                               \
        assert_layout(#type, sizeof(type), released_bytes, members);                                         \
    }

// Only a struct that begins with its size may grow.
static void assert_layout(const char *type, size_t bytes, size_t released_bytes, const member *members) {
    if (strcmp(members->name, "size") == 0 ? bytes < released_bytes : bytes != released_bytes) {
        fail_msg("%s had %zu bytes, and has %zu", type, released_bytes, bytes);
    }
    for (const member *one = members; one->name; one++) {
        if (one->offset != one->released_offset) {
            fail_msg("%s.%s has moved from %zu to %zu", type, one->name, one->released_offset, one->offset);
        }
    }
}

TEST(no_member_that_a_built_module_uses_has_moved) {
    if (sizeof(void *) != 8) {
        skip();
    }
    ASSERT_LAYOUT(far_position, 40, AT(chunk, 0), AT(local, 24));
    ASSERT_LAYOUT(far_input, 56, AT(size, 0), AT(right, 4), AT(forward, 8), AT(yaw, 12), AT(pitch, 16),
                  AT(buttons, 20), AT(game_size, 22), AT(game, 24));
    ASSERT_LAYOUT(far_owner, 40, AT(scope, 0), AT(id, 8), AT(chunk, 16));
    ASSERT_LAYOUT(far_maths, 128, AT(size, 0), AT(sine, 8), AT(cosine, 16), AT(angle_of, 24),
                  AT(square_root, 32), AT(turn, 40), AT(combine, 48), AT(rotate, 56), AT(offset, 64),
                  AT(moved, 72), AT(corner_of, 80), AT(voxel_of, 88), AT(hash, 96), AT(exponential, 104),
                  AT(logarithm, 112), AT(power, 120));
    ASSERT_LAYOUT(far_column, 128, AT(size, 0), AT(maths, 8), AT(seed, 16), AT(x, 24), AT(y, 32), AT(z, 40),
                  AT(height, 48), AT(amplitude, 52), AT(wavelength, 56), AT(materials, 60));
    ASSERT_LAYOUT(far_cast_hit, 80, AT(size, 0), AT(entity, 8), AT(distance, 16), AT(position, 24),
                  AT(normal, 64), AT(material, 76), AT(started_inside, 78));
    ASSERT_LAYOUT(far_move, 200, AT(size, 0), AT(maths, 8), AT(seconds, 16), AT(gravity, 20),
                  AT(position, 32), AT(sweep, 72), AT(ray, 80), AT(input, 88), AT(rotation, 96),
                  AT(velocity, 112), AT(angular_velocity, 124), AT(state, 136));
    ASSERT_LAYOUT(far_rules, 24, AT(size, 0), AT(terrain_version, 4), AT(generate, 8), AT(move, 16));
    ASSERT_LAYOUT(far_field_def, 24, AT(name, 0), AT(type, 8), AT(visibility, 12), AT(offset, 16),
                  AT(bytes, 20));
    ASSERT_LAYOUT(far_record_def, 40, AT(scope, 0), AT(kind, 8), AT(bytes, 16), AT(fields, 24),
                  AT(field_count, 32));
    ASSERT_LAYOUT(far_old_field, 72, AT(size, 0), AT(owner, 8), AT(name, 48), AT(type, 56), AT(count, 60),
                  AT(values, 64));
    ASSERT_LAYOUT(far_body, 248, AT(size, 0), AT(kind, 8), AT(name, 16), AT(position, 24), AT(rotation, 64),
                  AT(velocity, 80), AT(angular_velocity, 92), AT(shape, 104), AT(radius, 108),
                  AT(half_height, 112), AT(half_extents, 116), AT(motion, 128), AT(density, 132),
                  AT(friction, 136), AT(restitution, 140), AT(gravity_scale, 144), AT(linear_damping, 148),
                  AT(angular_damping, 152), AT(layer, 156), AT(mask, 160), AT(sensor, 164), AT(mover, 168),
                  AT(custom, 172), AT(move_state, 173), AT(mass, 240), AT(asleep, 244), AT(grounded, 245));
    ASSERT_LAYOUT(far_contact, 64, AT(size, 0), AT(entity, 8), AT(other, 16), AT(began, 24), AT(offset, 28),
                  AT(normal, 40), AT(impulse, 52), AT(material, 56));
    ASSERT_LAYOUT(far_query, 128, AT(size, 0), AT(from, 8), AT(direction, 48), AT(distance, 60),
                  AT(shape, 64), AT(radius, 68), AT(half_height, 72), AT(half_extents, 76), AT(rotation, 88),
                  AT(kind, 104), AT(ignore_entity, 112), AT(ignore_layers, 120), AT(ignore_terrain, 124),
                  AT(ignore_entities, 125), AT(include_sensors, 126));
    ASSERT_LAYOUT(far_ids, 16, AT(items, 0), AT(count, 8));
    ASSERT_LAYOUT(far_owners, 16, AT(items, 0), AT(count, 8));
    ASSERT_LAYOUT(far_session, 304, AT(size, 0), AT(avatar, 8), AT(viewpoint, 16), AT(window_centre, 24),
                  AT(user_data, 48));
    ASSERT_LAYOUT(far_world, 416, AT(size, 0), AT(tick_rate, 4), AT(tick, 8), AT(seed, 16), AT(origin, 24),
                  AT(settings, 64), AT(maths, 72), AT(error_text, 80), AT(world_fields, 88),
                  AT(entity_fields, 96), AT(chunk_fields, 104), AT(player_fields, 112), AT(list_owners, 120),
                  AT(default_body, 128), AT(find_room, 136), AT(spawn, 144), AT(remove, 152), AT(get, 160),
                  AT(set, 168), AT(push, 176), AT(steer, 184), AT(get_setting, 192), AT(set_setting, 200),
                  AT(list_entities, 208), AT(list_active_chunks, 216), AT(cast, 224), AT(cast_as_seen, 232),
                  AT(overlap, 240), AT(nearest, 248), AT(get_voxel, 256), AT(fill_voxels, 264),
                  AT(list_clients, 272), AT(get_session, 280), AT(control, 288), AT(spawn_avatar, 296),
                  AT(kick, 304), AT(set_relevance, 312), AT(send, 320), AT(log, 328), AT(report, 336),
                  AT(answer, 344), AT(json_number, 352), AT(json_text, 360), AT(start_timer, 368),
                  AT(cancel_timer, 376), AT(random_below, 384), AT(random_unit, 392),
                  AT(overlap_as_seen, 400), AT(nearest_as_seen, 408));
    ASSERT_LAYOUT(far_game, 160, AT(size, 0), AT(version, 4), AT(id, 8), AT(build, 16), AT(records, 24),
                  AT(record_count, 32), AT(rules, 40), AT(start, 48), AT(old_field, 56), AT(migrate, 64),
                  AT(join, 72), AT(leave, 80), AT(message, 88), AT(command, 96), AT(input, 104),
                  AT(timer, 112), AT(tick, 120), AT(contact, 128), AT(sensor, 136), AT(crossed, 144),
                  AT(chunk, 152));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_member_that_a_built_module_uses_has_moved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
