// The client's terrain, window and rays, against the real server's over a fake network.
#include "common/base/random.h"
#include "common/terrain/heightmap.h"
#include "server/sim/query.h"
#include "tests/support/fake_game.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#include <stdlib.h>

static const link_faults LOSSY = {0.05f, 0.05f, 40 * NS_PER_MS, 20 * NS_PER_MS};
static const int64_t FAR_OFF = 1000000000000000;

// What the one client of a test has been told.
static struct {
    size_t entered, left, changed, entities;
    int64_t slots[405][3];
    bool taken[405];
    int64_t changed_distances[512];
    double entity_distances[5001];
} heard;

static void on_event(void *context, far_client *client, const far_event *event) {
    fake_player *player = context;
    far_terrain_info info = {sizeof info};
    (void)far_client_get_terrain(client, &info);
    if (event->type == FAR_EVENT_CHUNK_ENTERED) {
        assert_in_range(event->chunk_slot, 0, info.window_slots - 1);
        assert_false(heard.taken[event->chunk_slot]);
        heard.taken[event->chunk_slot] = true;
        memcpy(heard.slots[event->chunk_slot], event->chunk, sizeof event->chunk);
        heard.entered++;
    } else if (event->type == FAR_EVENT_CHUNK_LEFT) {
        assert_memory_equal(heard.slots[event->chunk_slot], event->chunk, sizeof event->chunk);
        heard.taken[event->chunk_slot] = false;
        heard.left++;
    } else if (event->type == FAR_EVENT_CHUNK_CHANGED) {
        int64_t squared = 0;
        FOR_AXES (axis) {
            int64_t apart = event->chunk[axis] - info.window_centre[axis];
            squared += apart * apart;
        }
        heard.changed_distances[heard.changed++ % COUNT_OF(heard.changed_distances)] = squared;
    } else if (event->type == FAR_EVENT_ENTITY_ENTERED) {
        heard.entity_distances[heard.entities++ % COUNT_OF(heard.entity_distances)] = position_distance(
            &world_get_settings(player->game->sim)->player.state.position, &event->entity->position);
    } else if (event->type == FAR_EVENT_DISCONNECTED) {
        player->reason = event->reason;
        strncpy(player->text, event->text, sizeof player->text - 1);
    }
}

// The avatar floats 80 m above the origin, and touches nothing.
static world_settings settings_at(int64_t x, terrain_type type) {
    world_settings settings = world_settings_default();
    settings.gravity = vec3(0, 0, 0);
    settings.origin[0] = x;
    settings.ground = terrain_def_default(type);
    settings.player.body.mask = 0;
    settings.player_spread = 0;
    settings.player.state.position = position_of_metres((int64_t[]){x + 16, 80, 16});
    return settings;
}

static fake_game *start(world_settings settings) {
    memset(&heard, 0, sizeof heard);
    fake_game *game = fake_game_create(&settings, NULL, 5);
    world_settings_free(&settings);
    return game;
}

static fake_player *join(fake_game *game, link_faults link) {
    fake_player *player = fake_game_join(game, 1, &(far_client_config){.on_event = on_event});
    player->port.up = player->port.down = link;
    return player;
}

static far_terrain_info terrain_of(const fake_player *player) {
    far_terrain_info info = {sizeof info};
    (void)far_client_get_terrain(player->client, &info);
    return info;
}

static void fill(fake_game *game, int64_t x, int64_t y, int64_t z, int64_t side, voxel value) {
    fake_game_apply(game,
                    &(command){COMMAND_FILL_VOXELS,
                               .fill = {{{x, y, z}, {x + side - 1, y + side - 1, z + side - 1}}, value}});
}

static void teleport(fake_game *game, const fake_player *player, int64_t x, int64_t y, int64_t z) {
    entity_change wanted = {CHANGE_POSITION, entity_def_default()};
    command move = {COMMAND_CHANGE, far_client_avatar(player->client), .change = &wanted};
    wanted.to.state.position = position_of_metres((int64_t[]){x, y, z});
    fake_game_apply(game, &move);
}

static uint16_t material_at(const fake_player *player, int64_t x, int64_t y, int64_t z) {
    far_voxel value;
    assert_true(far_client_voxel(player->client, (int64_t[]){x, y, z}, &value));
    return value.material;
}

// Gives how many of the window's chunks have edits.
static size_t assert_edited_chunks_match(const fake_game *game, const fake_player *player) {
    static voxel there[CHUNK_VOXELS];
    static far_voxel here[FAR_CHUNK_VOXELS];
    terrain_view *view = terrain_view_create(world_terrain(game->sim));
    size_t edited = 0;
    for (size_t slot = 0; slot < terrain_of(player).window_slots; slot++) {
        const int64_t *chunk = heard.slots[slot];
        bool is_edited = terrain_chunk_digest(world_terrain(game->sim), chunk_from_array(chunk)) != 0;
        assert_int_equal(far_client_chunk_is_edited(player->client, chunk), is_edited);
        if (is_edited) {
            terrain_read_chunk(view, chunk_from_array(chunk), there);
            assert_true(far_client_read_chunk(player->client, chunk, here));
            assert_true(memcmp(here, there, sizeof here) == 0);
            edited++;
        }
    }
    terrain_view_destroy(view);
    return edited;
}

static int64_t draw(rng *random, int64_t low, int64_t high) {
    return low + (int64_t)(rng_next(random) % (uint64_t)(high - low + 1));
}

TEST(five_thousand_entities_and_fifty_thousand_edits_arrive_nearest_first_within_the_budget) {
    fake_game *game = start(settings_at(FAR_OFF, TERRAIN_NONE));
    rng random = {1};
    for (int i = 0; i < 55000; i++) {
        int64_t x = FAR_OFF + draw(&random, -128, 159);
        int64_t y = draw(&random, 0, 159);
        int64_t z = draw(&random, -128, 159);
        entity_def def = entity_def_default();
        command spawn = {COMMAND_SPAWN, .spawn = &def};
        def.body.motion = MOTION_STATIC;
        def.state.position = position_of_metres((int64_t[]){x, y, z});
        if (i < 5000) {
            fake_game_apply(game, &spawn);
        } else {
            fill(game, x, y, z, 1, (voxel){(uint16_t)(1 + i % 9), (uint16_t)(i % 3)});
        }
    }
    // The fake network fails the test on any datagram over 1,200 bytes.
    fake_player *player = join(game, LOSSY);
    for (int second = 0; !terrain_of(player).edits_complete || heard.entities < 5001; second++) {
        assert_true(second < 30);
        uint64_t before = gateway_get_counters(game->gate).sent_bytes;
        fake_game_run(game, 1000);
        assert_in_range(gateway_get_counters(game->gate).sent_bytes - before, 0, 64000 * 105 / 100);
    }
    assert_int_equal(assert_edited_chunks_match(game, player), 405);
    // Edits that overtake the first snapshot are already there when their chunks enter.
    assert_in_range(heard.changed, 395, 405);
    for (size_t i = 1; i < heard.changed; i++) {
        assert_true(heard.changed_distances[i - 1] <= heard.changed_distances[i]);
    }
    double fifths[5] = {0};
    for (size_t i = 0; i < 5000; i++) {
        fifths[i / 1000] += heard.entity_distances[i];
    }
    assert_true(fifths[0] < fifths[1] && fifths[1] < fifths[2] && fifths[2] < fifths[3] &&
                fifths[3] < fifths[4]);
    fake_game_destroy(game);
}

TEST(random_building_digging_and_travel_leave_the_client_with_the_servers_voxels) {
    world_settings settings = settings_at(-FAR_OFF, TERRAIN_VOXEL);
    settings.window = (window_def){.radius = {1, 1, 1}};
    fake_game *game = start(settings);
    fake_player *player = join(game, LOSSY);
    FAKE_RUN_UNTIL(game, far_client_avatar(player->client), 5000);
    rng random = {2};
    size_t compared = 0;
    for (int round = 0; round < 12; round++) {
        for (int i = 0; i < 40; i++) {
            int64_t x = -FAR_OFF + draw(&random, -90, 90);
            int64_t y = draw(&random, -30, 30);
            int64_t z = draw(&random, -30, 30);
            int64_t side = draw(&random, 1, i % 8 ? 4 : 40);
            if (i % 13 == 0) {
                teleport(game, player, x, y, z);
            }
            fill(game, x, y, z, side, (voxel){(uint16_t)draw(&random, 0, 3)});
            fake_game_run(game, 12);
        }
        fake_game_run(game, 2500);
        assert_true(terrain_of(player).edits_complete);
        compared += assert_edited_chunks_match(game, player);
    }
    assert_true(compared > 100);
    fake_game_destroy(game);
}

TEST(one_voxel_in_a_crowded_chunk_arrives_at_once_and_costs_a_few_bytes) {
    fake_game *game = start(settings_at(0, TERRAIN_NONE));
    for (int i = 0; i < 2048; i++) {
        fill(game, i % 32, i / 1024, i / 32 % 32, 1, (voxel){(uint16_t)(i + 1)});
    }
    fake_player *player = join(game, (link_faults){.delay_ns = 20 * NS_PER_MS});
    FAKE_RUN_UNTIL(game, terrain_of(player).edits_complete, 5000);
    fake_game_run(game, 1000);
    size_t changes = heard.changed;
    uint64_t bytes = gateway_get_counters(game->gate).sent_bytes;
    fill(game, 0, 1, 0, 1, (voxel){0});
    fill(game, 31, 5, 31, 1, (voxel){7});
    fake_game_run(game, 44);
    assert_int_equal(heard.changed, changes + 1);
    assert_int_equal(material_at(player, 0, 1, 0), 0);
    assert_int_equal(material_at(player, 31, 5, 31), 7);
    assert_in_range(gateway_get_counters(game->gate).sent_bytes - bytes, 1, 500);
    fake_game_destroy(game);
}

TEST(only_the_windows_difference_enters_and_leaves_and_far_edits_are_forgotten) {
    world_settings settings = settings_at(0, TERRAIN_NONE);
    settings.window = (window_def){.columns = true, .radius = {1, 0, 1}};
    fake_game *game = start(settings);
    fill(game, -20, 5000, 0, 1, (voxel){1});
    fill(game, 5000, 0, 0, 1, (voxel){2});
    fake_player *player = join(game, LOSSY);
    const struct {
        int64_t x, z;
        size_t entered;
        uint16_t near, far;
    } steps[] = {
        {16, 16, 9, 1, 0}, {48, 16, 12, 1, 0}, {80, 48, 17, 0, 0}, {5000, 0, 26, 0, 2}, {0, 0, 35, 1, 0}};
    FAKE_RUN_UNTIL(game, far_client_avatar(player->client), 5000);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        teleport(game, player, steps[i].x, 80, steps[i].z);
        fake_game_run(game, 1500);
        assert_int_equal(heard.entered, steps[i].entered);
        assert_int_equal(heard.left, steps[i].entered - 9);
        assert_int_equal(material_at(player, -20, 5000, 0), steps[i].near);
        assert_int_equal(material_at(player, 5000, 0, 0), steps[i].far);
    }
    far_client_disconnect(player->client);
    assert_int_equal(heard.left, heard.entered);
    fake_game_destroy(game);
}

TEST(a_client_that_stops_reading_costs_no_more_memory_however_much_is_built) {
    fake_game *game = start(settings_at(0, TERRAIN_NONE));
    fake_player *player = join(game, (link_faults){0});
    FAKE_RUN_UNTIL(game, terrain_of(player).edits_complete, 5000);
    player->frozen = true;
    uint64_t settled_bytes = 0;
    for (int i = 0; i < 600; i++) {
        fill(game, 1, 1, 1, 30, (voxel){(uint16_t)(i + 1)});
        fake_game_run(game, 16);
        settled_bytes = i == 300 ? memory_usage_now().live_bytes : settled_bytes;
    }
    assert_true(memory_usage_now().live_bytes < settled_bytes + 16384);
    player->frozen = false;
    FAKE_RUN_UNTIL(game, material_at(player, 9, 9, 9) == 600, 10000);
    fake_game_destroy(game);
}

TEST(a_damaged_patch_is_refused_or_gives_a_chunk_that_can_be_stored) {
    terrain_def none = terrain_def_default(TERRAIN_NONE);
    const chunk_coord zero = {0};
    terrain *ground = terrain_create(&none, &(material_table){0}, 1, (int64_t[3]){0});
    for (int64_t i = 0; i < 9; i++) {
        terrain_fill(ground, &(voxel_fill){{{i, i, 3 * i}, {i + 1, 20, 31}}, {(uint16_t)(1 + i % 3)}});
    }
    byte_writer patch = {0};
    chunk_copy copy = {0};
    terrain_write_chunk_patch(ground, zero, &copy, &patch);
    size_t refused = 0;
    for (size_t bit = 0; bit < 8 * patch.size; bit++) {
        patch.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        byte_reader reader = reader_over(patch.data, patch.size);
        uint64_t digest = terrain_edits_digest(ground);
        if (!terrain_read_chunk_patch(ground, zero, &reader, NULL)) {
            assert_int_equal(terrain_edits_digest(ground), digest);
            refused++;
        }
        patch.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        byte_writer whole = {0};
        chunk_copy fresh = {0};
        terrain_write_chunk_patch(ground, zero, &fresh, &whole);
        chunk_copy_free(&fresh);
        terrain_forget_chunk_edits(ground, zero);
        reader = reader_over(whole.data, whole.size);
        assert_true(terrain_read_chunk_patch(ground, zero, &reader, NULL));
        writer_free(&whole);
    }
    assert_in_range(refused, 1, 8 * patch.size - 1);
    chunk_copy_free(&copy);
    writer_free(&patch);
    terrain_destroy(ground);
}

TEST(local_rays_ground_and_materials_agree_with_the_server) {
    world_settings settings = settings_at(FAR_OFF, TERRAIN_HILLS);
    ARRAY_PUSH(settings.materials, (material){9, "ice", 0.05f, 0, 0.2f, true, 0.005f});
    fake_game *game = start(settings);
    fill(game, FAR_OFF + 30, 50, 0, 20, (voxel){9});
    entity_def def = entity_def_default();
    command spawn = {COMMAND_SPAWN, .spawn = &def};
    def.body.motion = MOTION_STATIC;
    def.body.form = shape_box(vec3(9, 2, 14));
    def.state = (body_state){position_of_metres((int64_t[]){FAR_OFF, 60, 16}), {0.6f, 0, 0, 0.8f}};
    fake_game_apply(game, &spawn);
    fake_player *player = join(game, LOSSY);
    FAKE_RUN_UNTIL(game, terrain_of(player).edits_complete && heard.entities == 2, 5000);

    far_ray ray = {sizeof ray, position_of_metres((int64_t[]){FAR_OFF + 16, 90, 30}), .distance = 900};
    far_ray_hit hit = {sizeof hit};
    assert_false(far_client_raycast(player->client, &ray, &hit));
    assert_contains(far_client_error(player->client), "direction");
    size_t on_box = 0;
    size_t on_ice = 0;
    for (int i = 0; i < 400; i++) {
        ray.direction = vec3((float)(i % 20 - 10), -10, (float)(i - i % 20 - 200) / 20);
        assert_true(far_client_raycast(player->client, &ray, &hit));
        query_hit truth;
        assert_true(world_cast_ray(game->sim, &ray.from, vec3_normalize_or(ray.direction, ray.direction),
                                   ray.distance, &(query_filter){0}, &truth));
        assert_true(hit.hit);
        assert_int_equal(hit.entity, truth.entity);
        assert_near(hit.distance, truth.distance, 0.002);
        assert_near(position_distance(&hit.position, &truth.position), 0, 0.002);
        on_box += hit.entity == spawn.entity;
        on_ice += hit.material == 9;
    }
    assert_true(on_box > 10 && on_ice > 10);

    far_ground ground = {sizeof ground};
    assert_true(far_client_ground(player->client, &ray.from, &ground));
    ray.direction = vec3(0, -1, 0);
    assert_true(far_client_raycast(player->client, &ray, &hit));
    assert_near(ground.height, -hit.distance, 0.001);
    assert_near(position_distance(&ground.position, &hit.position), 0, 0.001);
    far_material ice = {sizeof ice};
    assert_true(far_client_find_material(player->client, "ice", &ice));
    assert_true(ice.id == 9 && ice.grip == 0.2f && ice.solid && ice.rolling_resistance == 0.005f);
    assert_false(far_client_find_material(player->client, "lava", &ice));
    assert_false(far_client_voxel(player->client, (int64_t[]){INT64_MAX, 0, 0}, &(far_voxel){0}));
    fake_game_destroy(game);
}

static uint8_t supplied_map[32];
static size_t supplied_bytes;

static const void *supply_map(void *context, const char *name, size_t *size) {
    (void)context;
    assert_string_equal(name, "track.r16");
    *size = supplied_bytes;
    return supplied_bytes ? supplied_map : NULL;
}

TEST(a_heightmap_that_is_missing_or_differs_is_refused_by_name) {
    uint8_t heights[sizeof supplied_map];
    memset(heights, 0x40, sizeof heights);
    world_settings settings = settings_at(0, TERRAIN_HEIGHTMAP);
    heightmap_def *def = &settings.ground.map;
    strcpy(def->file, "/maps/track.r16");
    def->height_scale = 65535.0f / 1024;
    assert_true(heightmap_settle_size(def, sizeof heights, NULL));
    heightmap *map = heightmap_create(def, heights, NULL);
    assert_true(heightmap_attach(def, map, NULL));
    fake_game *game = start(settings);

    memcpy(supplied_map, heights, sizeof heights);
    supplied_map[7] ^= 1;
    const char *const complaints[] = {"track.r16, which is missing", "16 bytes here, but 32",
                                      "track.r16 differs"};
    far_client_config config = {.terrain_file = supply_map};
    for (size_t i = 0; i < COUNT_OF(complaints); i++) {
        supplied_bytes = 16 * i;
        fake_player *refused = fake_game_join(game, i + 1, &config);
        FAKE_RUN_UNTIL(game, refused->reason == FAR_REASON_OTHER_TERRAIN, 2000);
        assert_contains(refused->text, complaints[i]);
        assert_int_equal(refused->events[FAR_EVENT_CONNECTED], 0);
    }
    supplied_map[7] ^= 1;
    fake_player *player = fake_game_join(game, 8, &config);
    fake_player *without = fake_game_join(game, 9, NULL);
    FAKE_RUN_UNTIL(game, far_client_avatar(player->client) && far_client_avatar(without->client), 2000);
    far_ground ground = {sizeof ground};
    assert_true(far_client_ground(player->client, &(far_position){0}, &ground));
    assert_near(ground.height, 0x4040 / 1024.0, 1e-5);
    assert_false(terrain_of(without).available);
    assert_false(far_client_ground(without->client, &(far_position){0}, &ground));
    assert_contains(far_client_error(without->client), "terrain_file");
    fake_game_destroy(game);
    heightmap_destroy(map);
}

static void generate_stripes(far_column *column) {
    column->materials[0] = column->y == 0 ? (uint16_t)(10 + (column->x & 7)) : 0;
}

TEST(a_games_terrain_needs_its_generator_at_the_same_version) {
    world_settings settings = settings_at(FAR_OFF, TERRAIN_GAME);
    settings.ground.generate = generate_stripes;
    settings.ground.generator.version = 3;
    fake_game *game = start(settings);
    far_rules rules = {sizeof rules, 3, generate_stripes};
    fake_player *player = fake_game_join(game, 1, &(far_client_config){.rules = &rules});
    rules.terrain_version = 2;
    fake_player *outdated = fake_game_join(game, 2, &(far_client_config){.rules = &rules});
    fake_player *without = fake_game_join(game, 3, NULL);
    fake_game_run(game, 1000);
    assert_int_equal(material_at(player, FAR_OFF + 5, 0, 0), 15);
    assert_int_equal(outdated->reason, FAR_REASON_OTHER_TERRAIN);
    assert_contains(outdated->text, "version 2 here, but 3");
    assert_true(far_client_avatar(without->client) && !terrain_of(without).available);
    fake_game_destroy(game);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            five_thousand_entities_and_fifty_thousand_edits_arrive_nearest_first_within_the_budget),
        cmocka_unit_test(random_building_digging_and_travel_leave_the_client_with_the_servers_voxels),
        cmocka_unit_test(one_voxel_in_a_crowded_chunk_arrives_at_once_and_costs_a_few_bytes),
        cmocka_unit_test(only_the_windows_difference_enters_and_leaves_and_far_edits_are_forgotten),
        cmocka_unit_test(a_client_that_stops_reading_costs_no_more_memory_however_much_is_built),
        cmocka_unit_test(a_damaged_patch_is_refused_or_gives_a_chunk_that_can_be_stored),
        cmocka_unit_test(local_rays_ground_and_materials_agree_with_the_server),
        cmocka_unit_test(a_heightmap_that_is_missing_or_differs_is_refused_by_name),
        cmocka_unit_test(a_games_terrain_needs_its_generator_at_the_same_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
