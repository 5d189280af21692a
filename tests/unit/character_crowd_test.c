// Many in one place: characters that overlap come apart sideways, and newcomers are given room.
#include "server/config/world_file.h"
#include "server/sim/query.h"
#include "tests/support/character_rig.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    MEMBERS_MAX = 128
};

static void assert_apart_on_floor(const world *sim, const far_id *ids, int count, double floor) {
    for (int i = 0; i < count; i++) {
        assert_near(feet(sim, ids[i]), floor, 0.002);
        for (int j = 0; j < i; j++) {
            assert_true(dvec3_length(dvec3_sub(sandbox_place(sim, ids[i]), sandbox_place(sim, ids[j]))) >
                        0.6);
        }
    }
}

TEST(any_number_at_one_spot_come_apart_and_then_sleep) {
    const int counts[] = {2, 3, 5, 19, MEMBERS_MAX};
    for (size_t trial = 0; trial < 4 * COUNT_OF(counts); trial++) {
        int count = counts[trial / 4];
        world *sim = sandbox_create((sandbox_def){trial % 2 ? TERRAIN_NONE : TERRAIN_FLAT});
        if (trial % 2) {
            add_block(sim, vec3(200, 1, 200), vec3(0, -1, 0), QUAT_IDENTITY, MOTION_STATIC);
        }
        far_id ids[MEMBERS_MAX];
        for (int i = 0; i < count; i++) {
            ids[i] = add_character(sim, 20 + i, 0, 0);
        }
        // All at once, or one by one and out of order, on the ground and from above.
        for (int i = 0; i < count; i++) {
            sandbox_teleport(sim, ids[i * 7 % count], 0, STANDING + (trial % 4 == 3 ? 2 : 0), 0);
            sandbox_run(sim, trial % 4 > 1 ? 30 / count + 1 : 0);
        }
        sandbox_run(sim, 600);
        assert_apart_on_floor(sim, ids, count, 0);
        for (int i = 0; i < count; i++) {
            assert_true(sandbox_is_asleep(sim, ids[i]));
        }
        world_destroy(sim);
    }
}

TEST(a_heap_in_a_narrow_passage_spreads_along_it) {
    world *sim = flat_world();
    sandbox_fill(sim, (metre_box){{-20, 0, -1}, {20, 2, 1}}, 1);
    sandbox_fill(sim, (metre_box){{0, 0, 0}, {19, 1, 0}}, 0);
    far_id ids[12];
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        ids[i] = add_character(sim, 0.5, 0, 0.5);
    }
    sandbox_run(sim, 1200);
    assert_apart_on_floor(sim, ids, COUNT_OF(ids), 0);
    world_destroy(sim);
}

typedef struct {
    const char *terrain, *player;
    double floor;
    int length, width, height; // of the space, which is centred on the position
    int joiners;
    enum {
        ROOM_OF_BOXES,
        ROOM_OF_VOXELS,
        TOP_OF_TOWER
    } kind;
} lobby;

static void build_lobby(world *sim, const lobby *room) {
    far_vec3 half = {(float)room->length / 2, (float)room->height / 2, (float)room->width / 2};
    if (room->kind == ROOM_OF_VOXELS) {
        const metre_box air = {
            {-room->length / 2, (int64_t)room->floor, -room->width / 2},
            {room->length / 2 - 1, (int64_t)room->floor + room->height - 1, room->width / 2 - 1}};
        sandbox_fill(sim,
                     (metre_box){{air.min[0] - 1, air.min[1] - 1, air.min[2] - 1},
                                 {air.max[0] + 1, air.max[1] + 1, air.max[2] + 1}},
                     1);
        sandbox_fill(sim, air, 0);
        return;
    }
    for (int side = 0; side < (room->kind == TOP_OF_TOWER ? 1 : 6); side++) {
        far_vec3 axis = {side / 2 == 1, side / 2 == 0, side / 2 == 2};
        float across = vec3_dot(half, axis);
        far_vec3 at = vec3_add_scaled(vec3(0, (float)room->floor + half.y, 0), axis,
                                      (side % 2 ? 1.0f : -1.0f) * (across + 0.05f));
        add_block(sim, vec3_add_scaled(half, axis, 0.05f - across), at, QUAT_IDENTITY, MOTION_STATIC);
    }
}

TEST(newcomers_stay_on_the_floor_of_a_room_a_tunnel_a_cave_or_a_tower) {
    const char *walker = "\"character\": {}, \"spread\": 0";
    const lobby rooms[] = {{"flat", walker, 0, 10, 10, 3, 3, ROOM_OF_BOXES},
                           {"flat", walker, 0, 10, 10, 3, 100, ROOM_OF_BOXES},
                           {"flat", walker, 0, 4, 4, 9, 28, ROOM_OF_BOXES},
                           {"flat", "\"character\": {}", 0, 10, 10, 3, 60, ROOM_OF_BOXES},
                           {"flat", walker, -9, 80, 2, 2, 60, ROOM_OF_VOXELS},
                           {"voxel", walker, -80, 8, 8, 4, 40, ROOM_OF_VOXELS},
                           {"voxel", "\"character\": {}", -80, 8, 8, 4, 10, ROOM_OF_VOXELS},
                           {"voxel", "\"character\": {}", 90, 8, 8, 4, 10, ROOM_OF_VOXELS},
                           {"flat", "\"spread\": 0", 0, 10, 10, 3, 30, ROOM_OF_BOXES},
                           {"flat", walker, 30, 10, 10, 3, 30, TOP_OF_TOWER},
                           {"flat", "\"vehicle\": {}, \"spread\": 0", 0, 30, 30, 3, 25, ROOM_OF_BOXES},
                           {"flat", "\"vehicle\": {}", -9, 8, 120, 4, 10, ROOM_OF_VOXELS}};
    for (const lobby *room = rooms; room < rooms + COUNT_OF(rooms); room++) {
        char text[256];
        (void)snprintf(text, sizeof text,
                       "{\"terrain\": {\"type\": \"%s\"}, \"player\": {%s, \"position\": [0, %g, 0]}}",
                       room->terrain, room->player, room->floor + 1);
        world_file file;
        failure why;
        assert_true(world_file_parse(text, strlen(text), "world.json", &file, &why));
        world *sim = world_create(&file.settings, NULL);
        build_lobby(sim, room);
        far_id ids[MEMBERS_MAX];
        for (int i = 0; i < room->joiners; i++) {
            world_apply(sim, &(command){.type = COMMAND_JOIN, .client_id = (uint64_t)i + 1}, 1);
            ids[i] = world_find_session(sim, (uint64_t)i + 1)->avatar;
        }
        sandbox_run(sim, 240);
        for (int i = 0; i < room->joiners; i++) {
            dvec3 at = sandbox_place(sim, ids[i]);
            assert_true(fabs(at.x) < room->length / 2.0 && fabs(at.z) < room->width / 2.0);
            assert_near(at.y, room->floor + 0.7, 0.25);
        }
        if (world_entity_body(sim, ids[0])->character) {
            assert_apart_on_floor(sim, ids, room->joiners, room->floor);
        }
        world_destroy(sim);
        world_file_free(&file);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_number_at_one_spot_come_apart_and_then_sleep),
        cmocka_unit_test(a_heap_in_a_narrow_passage_spreads_along_it),
        cmocka_unit_test(newcomers_stay_on_the_floor_of_a_room_a_tunnel_a_cave_or_a_tower),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
